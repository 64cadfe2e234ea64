#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "drrec/backend/buffer.hpp"
#include "drrec/core/detail/random.hpp"
#include "support/backend.hpp"

/// Test data on the host, and transfers to and from the back end under test.
namespace drrec::test {

template <std::floating_point T>
using HostMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <std::floating_point T>
inline constexpr T not_a_number = std::numeric_limits<T>::quiet_NaN();

inline detail::Random random_stream(std::uint64_t seed) {
  return {seed, detail::Purpose::synthetic};
}

template <std::floating_point T>
HostMatrix<T> random_matrix(Index rows, Index cols, std::uint64_t seed, double deviation = 1) {
  HostMatrix<T> matrix(rows, cols);
  const auto random = random_stream(seed);
  for (Size i = 0; i < matrix.size(); ++i) matrix.data()[i] = static_cast<T>(deviation * random.normal(i));
  return matrix;
}

template <detail::Element T>
Buffer<T, Tested> upload(const std::vector<T>& values) {
  return {backend(), values};
}

template <std::floating_point T>
Matrix<T, Tested> upload(const HostMatrix<T>& host) {
  Matrix<T, Tested> matrix;
  matrix.resize(static_cast<Index>(host.rows()), static_cast<Index>(host.cols()));
  backend().copy(matrix.data(), host.data(), host.size() * sizeof(T));
  backend().synchronize();
  return matrix;
}

/// For outputs: an entry that nothing writes stays NaN.
template <std::floating_point T>
Matrix<T, Tested> nan_matrix(Index rows, Index cols) {
  return upload<T>(HostMatrix<T>(HostMatrix<T>::Constant(rows, cols, not_a_number<T>)));
}

template <detail::Element T>
std::vector<std::remove_const_t<T>> download(SpanOn<T, Tested> values) {
  return to_host(backend(), values);
}

template <detail::Element T>
std::vector<T> download(const Buffer<T, Tested>& values) {
  return download(values.view());
}

template <std::floating_point T>
HostMatrix<std::remove_const_t<T>> download(MatrixOn<T, Tested> view) {
  HostMatrix<std::remove_const_t<T>> host(view.rows(), view.cols());
  for (Index i = 0; i < view.rows(); ++i) {
    backend().copy(host.data() + Size{i} * view.cols(), view.row(i), view.cols() * sizeof(T));
  }
  backend().synchronize();
  return host;
}

template <std::floating_point T>
HostMatrix<T> download(const Matrix<T, Tested>& matrix) {
  return download(matrix.view());
}

}  // namespace drrec::test
