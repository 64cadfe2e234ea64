#pragma once

#include <numeric>
#include <string>
#include <vector>

#include "drrec/nn/linear.hpp"
#include "drrec/nn/segments.hpp"
#include "drrec/ops/math.hpp"

namespace drrec {

/// The widths and the direction of a `Gru`.
struct GruOptions {
  Index inputs = 64;     ///< The width of a token's x.
  Index outputs = 64;    ///< The width of the hidden state h.
  bool reverse = false;  ///< Read each history from its newest item.
};

namespace detail {

/// One time step of the histories that are long enough to have it, the longest first. Matrices "by time" have
/// the rows of one step together, and the others a row for each token.
template <std::floating_point T>
struct GruStep {
  const Index* tokens;
  Rows<const T> previous, recurrent;  ///< By time: h, and h U + b.
  Rows<T> gates;                      ///< x W + b, which becomes r, z and c.
  Rows<T> states;
  Rows<T> next;  ///< The next step's `previous`, which may have fewer rows.

  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    const Index n = states.cols(), token = tokens[row];
    T *reset = gates.row(token), *keep = reset + n, *candidate = keep + n;
    const T* u = recurrent.row(row);
    lanes.each(n, [&](auto at) {
      const auto r = ops::math::sigmoid(at(reset) + at(u)), z = ops::math::sigmoid(at(keep) + at(u + n));
      const auto c = ops::math::tanh(at(candidate) + r * at(u + n + n));
      const auto h = c + z * (at(previous.row(row)) - c);
      at.store(reset, r);
      at.store(keep, z);
      at.store(candidate, c);
      at.store(states.row(token), h);
      if (row < next.rows()) at.store(next.row(row), h);
    });
  }
};

template <std::floating_point T>
struct GruStepGradient {
  const Index* tokens;
  Rows<const T> previous, recurrent, gates, d_states, d_next;
  Rows<T> d_previous, d_recurrent, d_gates;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    const Index n = d_states.cols(), token = tokens[row];
    const T* gate = gates.row(token);
    T *d_x = d_gates.row(token), *d_u = d_recurrent.row(row);
    lanes.each(n, [&](auto at) {
      const auto r = at(gate), z = at(gate + n), c = at(gate + n + n);
      const auto d_h = at(d_states.row(token)) + (row < d_next.rows() ? at(d_next.row(row)) : at.zero());
      const auto d_c = d_h * (T(1) - z) * (T(1) - c * c);
      const auto d_r = d_c * at(recurrent.row(row) + n + n) * r * (T(1) - r);
      const auto d_z = d_h * (at(previous.row(row)) - c) * z * (T(1) - z);
      at.store(d_x, d_r);
      at.store(d_x + n, d_z);
      at.store(d_x + n + n, d_c);
      at.store(d_u, d_r);
      at.store(d_u + n, d_z);
      at.store(d_u + n + n, d_c * r);
      at.store(d_previous.row(row), d_h * z);
    });
  }
};

}  // namespace detail

/// A gated recurrent unit (Cho et al., 2014) over packed histories, in the form of cuDNN and PyTorch. From
/// h = 0, for each token's x:
///
///   [x_r x_z x_c] = x W + b,   [u_r u_z u_c] = h U + b'
///   r = sigmoid(x_r + u_r),   z = sigmoid(x_z + u_z),   c = tanh(x_c + r u_c),   h <- z h + (1 - z) c
///
/// Its parameters are those of two `Linear` layers, `name.input` and `name.recurrent`. Each time step is one
/// product for the histories that have it, so nothing is spent on padding.
template <Backend B, std::floating_point T = float>
class Gru {
  using In = MatrixOn<const T, B>;
  using Out = MatrixOn<T, B>;

 public:
  /// What `backward` needs from `forward`.
  class Context {
    friend Gru;
    std::vector<Index> starts_, longer_, host_tokens_;  ///< `starts_` has each step's first row by time.
    Buffer<Index, B> tokens_;
    Matrix<T, B> previous_, recurrent_, gates_;

    [[nodiscard]] Index steps() const { return static_cast<Index>(starts_.size()) - 2; }
    [[nodiscard]] auto rows_at(Index step, auto by_time) const {
      return by_time.middle_rows(starts_[step], starts_[step + 1] - starts_[step]);
    }
  };

  /// Makes its parameters in `parameters`, which must outlive it, or shares those already under `name`.
  Gru(B& backend, Parameters<B, T>& parameters, const std::string& name, GruOptions options)
      : backend_(&backend),
        options_(options),
        input_(backend, parameters, name + ".input", {options.inputs, gate_count(options)}),
        recurrent_(backend, parameters, name + ".recurrent", {options.outputs, gate_count(options)}),
        recurrent_weights_(
            &parameters.get(name + ".recurrent.weights", options.outputs, gate_count(options))) {}

  /// Overwrites each token's row of `states` with h after that token. Waits for a GPU.
  void forward(Context& context, const Segments<B, T>& histories, In x, Out states) const {
    Context& c = context;
    detail::require_shape("Gru: x", x, histories.tokens(), options_.inputs);
    detail::require_shape("Gru: states", states, x.rows(), options_.outputs);
    order_by_time(c, histories);
    c.previous_.resize(x.rows(), options_.outputs);
    for (auto* matrix : {&c.recurrent_, &c.gates_}) matrix->resize(x.rows(), input_.outputs());
    input_.forward(x, c.gates_);
    ops::fill(*backend_, 0, c.rows_at(0, c.previous_.view()));
    for (Index step = 0; step < c.steps(); ++step) {
      const Out previous = c.rows_at(step, c.previous_.view()),
                recurrent = c.rows_at(step, c.recurrent_.view());
      recurrent_.forward(previous, recurrent);
      backend_->for_each_row(detail::Work<T>{previous.rows(), 16 * Size{options_.outputs}},
                             detail::GruStep<T>{c.tokens_.data() + c.starts_[step], previous, recurrent,
                                                c.gates_, states, c.rows_at(step + 1, c.previous_.view())});
    }
  }

  /// Adds to the parameters' gradients, and overwrites or adds to `d_x`.
  void backward(const Context& context, In x, In d_states, Out d_x,
                ops::Write write = ops::Write::overwrite) {
    const Context& c = context;
    detail::require(c.previous_.cols() == options_.outputs, "Gru: call forward with this context first");
    detail::require_shape("Gru: x", x, c.previous_.rows(), options_.inputs);
    detail::require_shape("Gru: d_states", d_states, x.rows(), options_.outputs);
    detail::require_shape("Gru: d_x", d_x, x.rows(), options_.inputs);
    d_previous_.resize(x.rows(), options_.outputs);
    for (auto* matrix : {&d_recurrent_, &d_gates_}) matrix->resize(x.rows(), input_.outputs());
    for (Index step = c.steps() - 1; step >= 0; --step) {
      const Out d_previous = c.rows_at(step, d_previous_.view()),
                d_recurrent = c.rows_at(step, d_recurrent_.view());
      backend_->for_each_row(detail::Work<T>{d_previous.rows(), 8 * Size{options_.outputs}},
                             detail::GruStepGradient<T>{
                                 c.tokens_.data() + c.starts_[step], c.rows_at(step, c.previous_.view()),
                                 c.rows_at(step, c.recurrent_.view()), c.gates_, d_states,
                                 c.rows_at(step + 1, d_previous_.view()), d_previous, d_recurrent, d_gates_});
      if (step == 0) break;
      ops::multiply(*backend_, d_recurrent, recurrent_weights_->values, d_previous,
                    {.transpose_b = true, .write = ops::Write::add});
    }
    recurrent_.backward(c.previous_, d_recurrent_);
    input_.backward(x, d_gates_, d_x, write);
  }

 private:
  static Index gate_count(const GruOptions& options) {
    detail::require_count("outputs", options.outputs, 1, 1 << 24);
    return 3 * options.outputs;
  }

  /// A counting sort of the histories by falling length. An empty step follows the last.
  void order_by_time(Context& c, const Segments<B, T>& histories) const {
    const Span<const Index> offsets = histories.host_offsets();
    std::vector<Index>& longer = c.longer_;  // For each length, how many histories are longer.
    longer.assign(Size{histories.longest()} + 1, 0);
    for (Index s = 0; s < histories.size(); ++s) {
      if (offsets[s + 1] > offsets[s]) ++longer[offsets[s + 1] - offsets[s] - 1];
    }
    std::partial_sum(longer.rbegin(), longer.rend(), longer.rbegin());
    c.starts_.assign(longer.size() + 1, 0);
    std::partial_sum(longer.begin(), longer.end(), c.starts_.begin() + 1);
    c.host_tokens_.resize(histories.tokens());
    for (Index s = 0; s < histories.size(); ++s) {
      const Index length = offsets[s + 1] - offsets[s], rank = longer[length]++;
      for (Index step = 0; step < length; ++step)
        c.host_tokens_[c.starts_[step] + rank] = offsets[s] + (options_.reverse ? length - 1 - step : step);
    }
    detail::store(*backend_, c.host_tokens_, c.tokens_);
  }

  B* backend_;
  GruOptions options_;
  Linear<B, T> input_, recurrent_;
  Parameter<B, T>* recurrent_weights_;
  Matrix<T, B> d_previous_, d_recurrent_, d_gates_;
};

}  // namespace drrec
