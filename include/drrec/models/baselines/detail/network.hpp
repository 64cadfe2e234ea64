#pragma once

#include <algorithm>
#include <concepts>
#include <optional>
#include <vector>

#include "drrec/models/registry.hpp"
#include "drrec/nn/parameters.hpp"
#include "drrec/nn/segments.hpp"
#include "drrec/ops.hpp"

/// What a sequence baseline's network is, and how a saved one is served.
namespace drrec::baselines {

/// A network's input.
template <Backend B, std::floating_point T>
struct Pass {
  const Segments<B, T>& histories;
  MatrixOn<const T, B> x;    ///< Each token's item vector.
  std::optional<Size> step;  ///< None in serving.
};

/// A network's output has `groups` x `interests` adjacent rows for each history. Each group has its own loss.
/// A causal network has instead a row for each token.
struct Outputs {
  Index interests = 1;
  Index groups = 1;

  [[nodiscard]] Index vectors() const { return groups * interests; }
};

/// `forward` overwrites the output. `backward` follows it, with the same arguments and the output's gradient,
/// which it may overwrite. It adds to the gradients of the parameters and of x.
template <class N, class B, class T>
concept Network = std::constructible_from < N,
        B&, Parameters<B, T>
&, const Settings& > &&requires(N& network, const Pass<B, T>& pass, MatrixOn<T, B> matrix) {
  { N::causal } -> std::convertible_to<bool>;
  { network.outputs() } -> std::same_as<Outputs>;
  network.forward(pass, matrix);
  network.backward(pass, matrix, matrix, matrix);
};

/// Resizes a matrix whose contents are about to be overwritten.
template <std::floating_point T, Backend B>
MatrixOn<T, B> sized(Matrix<T, B>& matrix, Index rows, Index cols) {
  matrix.resize(rows, cols);
  return matrix;
}

template <std::floating_point T, Backend B>
MatrixOn<T, B> sized_like(Matrix<T, B>& matrix, const auto& other) {
  return sized(matrix, other.rows(), other.cols());
}

/// A view of a matrix that has no gaps, with each `count` adjacent rows joined into one.
template <std::copyable View>
View joined_rows(View view, Index count) {
  return {view.data(), view.rows() / count, view.cols() * count};
}

/// Makes `count` segments of one length.
template <Backend B, std::floating_point T>
void assign_equal(Segments<B, T>& segments, Index count, Index length) {
  std::vector<Index> offsets(count + 1);
  for (Index s = 0; s <= count; ++s) offsets[s] = s * length;
  segments.assign(offsets);
}

/// Serves a saved network. Its layers keep what they compute, so each call makes its own.
template <Backend B, std::floating_point T, Network<B, T> Net>
class NetworkEncoder {
 public:
  NetworkEncoder(B& backend, const Settings& settings, const Form& form)
      : settings_(settings), length_(settings["history_length"].as<Index>()), parameters_(backend) {
    const Net network(backend, parameters_, settings_);
    parameters_.visit([&](Parameter<B>& one) { form.restore(backend, one.name, one.values); });
  }

  Matrix<float, B> encode(B& backend, const Csr& histories, MatrixOn<const float, B> items) const {
    Net network(backend, parameters_, settings_);
    const Index each = network.outputs().vectors(), at_once = std::max(1, 4096 / length_);
    Matrix<float, B> all(backend, histories.rows() * each, items.cols()), x, states;
    Segments<B> segments(backend);
    for (Index first = 0; first < histories.rows(); first += at_once) {
      Csr recent(histories.cols());
      for (Index r = first; r < std::min(first + at_once, histories.rows()); ++r) {
        const Size length = std::min<Size>(histories.row(r).size(), length_);
        recent.push_row({histories.row(r).end() - length, length});
      }
      if (recent.entries() == 0) continue;
      segments.assign(recent.offsets());
      const Buffer<Index, B> ids(backend, recent.columns());
      ops::gather_rows(backend, items, ids, sized(x, segments.tokens(), items.cols()));
      const MatrixOn<float, B> out = all.view().middle_rows(first * each, recent.rows() * each);
      network.forward({segments, x, std::nullopt}, Net::causal ? sized_like(states, x) : out);
      if (Net::causal) ops::gather_rows(backend, states, segments.last_tokens(), out);
      backend.synchronize();  // Before `ids` is freed.
    }
    return all;
  }

 private:
  Settings settings_;
  Index length_;
  mutable Parameters<B> parameters_;  ///< The constructor has made them all, so later calls only read.
};

}  // namespace drrec::baselines
