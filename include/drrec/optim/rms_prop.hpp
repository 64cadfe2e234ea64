#pragma once

#include <cmath>
#include <string>

#include "drrec/backend/buffer.hpp"
#include "drrec/backend/state.hpp"
#include "drrec/optim/detail/listed_rows.hpp"
#include "drrec/optim/row_gradient.hpp"

namespace drrec {

/// The hyperparameters of `RmsProp`. They mean what they do in `AdamOptions`.
struct RmsPropOptions {
  double lr = 1e-3;       ///< The learning rate.
  double beta2 = 0.999;   ///< The decay of the squared gradient's running mean.
  double epsilon = 1e-8;  ///< Added to the denominator, after the square root.
};

namespace detail {

template <std::floating_point T>
struct RmsPropUpdate {
  struct Now {
    Index step;    ///< Its lower 31 bits.
    T root_scale;  ///< The square's bias correction.
  };
  static constexpr Index step_mask = 0x7FFFFFFF;

  Rows<T> parameters, squares;
  Index* last_steps;
  Stepwise<Now> time;
  T lr, log_beta2, square_rate, epsilon;

  DRREC_HOST_DEVICE void apply(auto lanes, Index row, Index count, auto gradient) const {
    T *p = parameters.row(row), *v = squares.row(row);
    const Now now = time.get();
    const T decay = exp(log_beta2 * static_cast<T>((now.step - (last_steps[row] & step_mask)) & step_mask));
    lanes.each(count, [&](auto at) {
      const auto g = gradient(at), square = decay * at(v) + square_rate * g * g;
      at.store(v, square);
      at.store(p, at(p) - lr * g / (sqrt(square) * now.root_scale + epsilon));
    });
    lanes.set(last_steps + row, now.step);
  }
};

}  // namespace detail

/// `Adam` with a beta1 of 0, for a table with sparse gradients. The time of a step does not grow with the
/// table.
///
///   v = beta2 v + (1 - beta2) g^2,    p -= lr g / (sqrt(v / (1 - beta2^t)) + epsilon)
///
/// A row with no gradient does not move, and its v catches up with the decay when it next has one. So a rare
/// row moves as far for each gradient as under Adam, and at once. Under lazy Adam it moves much less.
template <Backend B, std::floating_point T = float>
class RmsProp {
 public:
  /// For one table of this shape. Throws `OptionError` unless `lr` and `epsilon` are positive and `beta2` is
  /// between 0 and 1.
  RmsProp(B& backend, Index rows, Index cols, RmsPropOptions options = {})
      : backend_(&backend),
        options_(options),
        squares_(backend, rows, cols),
        last_steps_(backend, Size{rows}) {
    detail::require_positive("lr", options.lr);
    detail::require_positive("beta2", options.beta2);
    detail::require_fraction("beta2", options.beta2);
    detail::require_positive("epsilon", options.epsilon);
  }

  /// Updates the rows of `table` that are in the gradient.
  void step(MatrixOn<T, B> table, const RowGradient<B, T>& d_table) {
    using Update = detail::RmsPropUpdate<T>;
    const SpanOn<const Index, B> rows = d_table.rows();
    detail::require_shape("RmsProp: table", table, squares_.rows(), squares_.cols());
    if (!rows.empty()) detail::require_shape("RmsProp: d_table", d_table.values(), rows.size(), table.cols());
    detail::require_indices("RmsProp: d_table", rows, no_index, table.rows());
    // A replay of this step runs nothing else of this class on the host, so this also counts the step.
    const auto time_at = [this, step = steps_ + 1](Size later) {
      steps_ = step + later;
      return typename Update::Now{
          static_cast<Index>(steps_ & Update::step_mask),
          static_cast<T>(1 / std::sqrt(1 - std::pow(options_.beta2, static_cast<double>(steps_))))};
    };
    const Update update{table,
                        squares_,
                        last_steps_.data(),
                        backend_->stepwise(time_at),
                        static_cast<T>(options_.lr),
                        static_cast<T>(std::log(options_.beta2)),
                        static_cast<T>(1 - options_.beta2),
                        static_cast<T>(options_.epsilon)};
    order_.resize(d_table.capacity());
    backend_->sort_by_key(rows, table.rows(), order_.data());
    backend_->for_each_row(
        detail::Work<T>{d_table.values().rows(), 4 * Size{table.cols()}},
        detail::EachListedRow<T, Update>{update, rows.data(), order_.data(), d_table.values()});
  }

  /// Passes its state to the visitor, under names that start with `name`.
  template <StateVisitor<B> Visitor>
  void visit_state(Visitor& visit, const std::string& name) {
    visit(name + ".steps", steps_);
    visit(name + ".squares", squares_.values());
    visit(name + ".last_steps", last_steps_.view());
  }

 private:
  B* backend_;
  RmsPropOptions options_;
  Size steps_ = 0;
  Matrix<T, B> squares_;
  Buffer<Index, B> last_steps_, order_;
};

}  // namespace drrec
