#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

// As in backend/cpu/detail/simd.hpp: g++ 12 warns about its own AVX-512 intrinsics.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <Eigen/Eigenvalues>
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif

#include "drrec/ops/dense.hpp"
#include "drrec/ops/random.hpp"
#include "drrec/ops/sparse.hpp"

namespace drrec::ops {

/// The size and the accuracy of `truncated_svd`.
struct SvdOptions {
  Index rank = 5;           ///< How many singular values to return, from 1 to 4,096.
  Index oversampling = 10;  ///< Further directions, which make the leading ones converge sooner.
  Index rounds = 8;         ///< Of subspace iteration.
  std::uint64_t seed = 1;   ///< For the random start of the iteration.
};

/// A is about left diag(values) right'. The values fall. Past the rank of A they are 0, and so are the
/// columns.
template <Backend B, std::floating_point T = float>
struct Svd {
  /// The left singular vectors, as columns: A's rows x rank.
  Matrix<T, B> left, right;    ///< `right` has the right singular vectors: A's columns x rank.
  std::vector<double> values;  ///< The `rank` singular values, largest first, on the host.
};

}  // namespace drrec::ops

namespace drrec::detail {

/// The right singular vectors and the singular values of a tall matrix, from its Gram matrix.
struct RightFactors {
  Eigen::MatrixXd vectors;
  Eigen::VectorXd values, inverses;
};

template <Backend B, std::floating_point T>
RightFactors right_factors(B& backend, const Matrix<T, B>& tall) {
  const Index width = tall.cols();
  Matrix<T, B> gram(backend, width, width);
  ops::multiply(backend, tall, tall, gram, {.transpose_a = true});
  const std::vector<T> host = to_host(backend, gram.values());
  Eigen::MatrixXd symmetric(width, width);
  std::copy(host.begin(), host.end(), symmetric.data());
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(symmetric);
  RightFactors factors{solver.eigenvectors().rowwise().reverse(), solver.eigenvalues().reverse(),
                       Eigen::VectorXd::Zero(width)};
  const double noise = 64 * std::numeric_limits<T>::epsilon() * factors.values[0];
  for (Index k = 0; k < width; ++k) {
    factors.values[k] = factors.values[k] > noise ? std::sqrt(factors.values[k]) : 0;
    if (factors.values[k] > 0) factors.inverses[k] = 1 / factors.values[k];
  }
  return factors;
}

/// `tall` times the first `count` columns of `vectors`, each times its `scales`.
template <Backend B, std::floating_point T>
Matrix<T, B> rotated(B& backend, const Matrix<T, B>& tall, const Eigen::MatrixXd& vectors,
                     const Eigen::VectorXd& scales, Index count) {
  std::vector<T> host;
  for (Index row = 0; row < tall.cols(); ++row) {
    for (Index k = 0; k < count; ++k) host.push_back(static_cast<T>(vectors(row, k) * scales[k]));
  }
  const Buffer<T, B> rotation(backend, host);
  Matrix<T, B> result(backend, tall.rows(), count);
  ops::multiply(backend, tall, {rotation.view(), count}, result);
  backend.synchronize();  // Before `rotation` is freed.
  return result;
}

}  // namespace drrec::detail

namespace drrec::ops {

/// The leading singular values and vectors of a sparse matrix, by randomised subspace iteration (Halko,
/// Martinsson and Tropp, 2011). It works with squares, so a value below about 0.003 of the largest, in
/// `float`, counts as 0.
template <Backend B, std::floating_point T>
Svd<B, T> truncated_svd(B& backend, const SparseMatrix<B, T>& matrix, SvdOptions options = {}) {
  detail::require_count("rank", options.rank, 1, 4096);
  detail::require_count("oversampling", options.oversampling, 0, 4096);
  detail::require_count("rounds", options.rounds, 1, 1000);
  const Index width = options.rank + options.oversampling;
  Matrix<T, B> left(backend, matrix.rows(), width), right(backend, matrix.cols(), width);
  const detail::Elements<T> start = detail::output_view<B>("truncated_svd", right);
  detail::for_elements(backend, start, 32,
                       detail::DrawElements<T, true>{{options.seed, detail::Purpose::svd}, start});
  detail::RightFactors factors;
  for (Index round = 0; round < options.rounds; ++round) {
    matrix.multiply(right, left);
    factors = detail::right_factors(backend, left);
    left = detail::rotated(backend, left, factors.vectors, factors.inverses, width);
    matrix.multiply_transposed(left, right);
    factors = detail::right_factors(backend, right);
    right = detail::rotated(backend, right, factors.vectors, factors.inverses,
                            round + 1 < options.rounds ? width : options.rank);
  }
  return {detail::rotated(backend, left, factors.vectors, factors.values.cwiseSign(), options.rank),
          std::move(right),
          {factors.values.data(), factors.values.data() + options.rank}};
}

}  // namespace drrec::ops
