#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "drrec/optim/row_gradient.hpp"
#include "support/checks.hpp"

/// What the tests of DESMIL and its parts share. Expected values come from plain loops in double. Only a
/// small function that runs the component is compiled for both scalars, which keeps the tests quick to build.
namespace drrec::test::sequence_tests {

using Dense = HostMatrix<double>;
using Indices = std::vector<Index>;
using Values = std::vector<double>;

enum class Scalar { f32, f64 };

inline double tolerance_of(Scalar scalar) {
  return scalar == Scalar::f32 ? rounding<float> : rounding<double>;
}

inline Dense filled(Index rows, Index cols, double value = 0) {
  Dense matrix(rows, cols);
  std::fill_n(matrix.data(), matrix.size(), value);
  return matrix;
}

inline Index rows_of(const Dense& matrix) {
  return static_cast<Index>(matrix.rows());
}

inline Index cols_of(const Dense& matrix) {
  return static_cast<Index>(matrix.cols());
}

/// Normal draws that a float holds exactly, so that both scalars get the same input.
inline Dense draws(Index rows, Index cols, std::uint64_t seed, double deviation = 1, double mean = 0) {
  Dense matrix = random_matrix<double>(rows, cols, seed, deviation);
  for (Size i = 0; i < matrix.size(); ++i) matrix.data()[i] = static_cast<float>(mean + matrix.data()[i]);
  return matrix;
}

inline Indices draws_below(Index count, Index bound, std::uint64_t seed) {
  Indices indices(count);
  for (Index k = 0; k < count; ++k) indices[k] = random_stream(seed).below(k, bound);
  return indices;
}

/// One row of weights in (0, 1].
inline Dense draw_weights(Index count, std::uint64_t seed) {
  Dense weights(1, count);
  for (Index k = 0; k < count; ++k) weights(0, k) = (random_stream(seed).below(k, 64) + 1) / 64.0;
  return weights;
}

inline Dense shaped(const Values& values, Index cols) {
  Dense matrix(std::ssize(values) / cols, cols);
  std::copy(values.begin(), values.end(), matrix.data());
  return matrix;
}

/// A matrix in the back end whose rows lie apart, with NaN between them.
template <std::floating_point T>
class Strided {
 public:
  explicit Strided(const Dense& values) : rows_(rows_of(values)), cols_(cols_of(values)) {
    std::vector<T> padded(rows_ * stride(), not_a_number<T>);
    for (Index i = 0; i < rows_; ++i) {
      for (Index k = 0; k < cols_; ++k) padded[i * stride() + k] = static_cast<T>(values(i, k));
    }
    memory_ = upload(padded);
  }

  /// For outputs: an entry that nothing writes stays NaN.
  Strided(Index rows, Index cols) : Strided(filled(rows, cols, not_a_number<double>)) {}

  MatrixOn<T, Tested> view() { return {memory_.data(), rows_, cols_, stride()}; }

  /// The first row, as an array.
  SpanOn<T, Tested> row() { return {memory_.data(), cols_}; }

  /// Also checks that nothing was written between the rows.
  [[nodiscard]] Dense read() const {
    const std::vector<T> padded = download(memory_);
    Dense values(rows_, cols_);
    bool gaps_untouched = true;
    for (Index i = 0; i < rows_; ++i) {
      std::copy_n(padded.data() + i * stride(), cols_, values.data() + Size{i} * cols_);
      for (Size k = cols_; k < stride(); ++k) gaps_untouched &= std::isnan(padded[i * stride() + k]);
    }
    REQUIRE(gaps_untouched);
    return values;
  }

 private:
  [[nodiscard]] Size stride() const { return Size{cols_} + 3; }

  Index rows_;
  Index cols_;
  Buffer<T, Tested> memory_;
};

/// A matrix with no gaps, on the host and in double.
template <std::floating_point T>
Dense fetch(MatrixOn<const T, Tested> view) {
  const std::vector<T> values =
      download(SpanOn<const T, Tested>(view.data(), Size{view.rows()} * view.cols()));
  Dense matrix(view.rows(), view.cols());
  std::copy(values.begin(), values.end(), matrix.data());
  return matrix;
}

template <std::floating_point T>
void store(MatrixOn<T, Tested> target, const Dense& values) {
  REQUIRE(Size{target.rows()} * target.cols() == values.size());
  const std::vector<T> narrowed(values.data(), values.data() + values.size());
  backend().copy(target.data(), narrowed.data(), narrowed.size() * sizeof(T));
  backend().synchronize();
}

/// The gradient of the whole table.
template <std::floating_point T>
Dense scattered(const RowGradient<Tested, T>& gradient, Index rows, Index cols) {
  const Indices owners = download(gradient.rows());
  const Dense values = fetch<T>(gradient.values());
  Dense table = filled(rows, cols);
  for (Index e = 0; e < std::ssize(owners); ++e) {
    for (Index k = 0; k < cols && owners[e] != no_index; ++k) table(owners[e], k) += values(e, k);
  }
  return table;
}

inline double row_dot(const Dense& a, Index i, const Dense& b, Index j) {
  double sum = 0;
  for (Index k = 0; k < a.cols(); ++k) sum += a(i, k) * b(j, k);
  return sum;
}

/// The sum of the entrywise product.
inline double inner(const Dense& a, const Dense& b) {
  double sum = 0;
  for (Index i = 0; i < a.rows(); ++i) sum += row_dot(a, i, b, i);
  return sum;
}

/// A zero row stays zero.
inline Dense with_unit_rows(Dense matrix) {
  for (Index i = 0; i < matrix.rows(); ++i) {
    const double length = std::max(std::sqrt(row_dot(matrix, i, matrix, i)), 1e-12);
    for (Index k = 0; k < matrix.cols(); ++k) matrix(i, k) /= length;
  }
  return matrix;
}

/// Checks a gradient along a few random directions, where one difference for each entry would take too long.
template <std::invocable<const Dense&> Loss>
void require_slopes(const Dense& gradient, const Dense& x, const Loss& loss, double tolerance = 1e-6) {
  constexpr double step = 1e-6;
  for (std::uint64_t seed = 100; seed < 102; ++seed) {
    const Dense direction = draws(rows_of(x), cols_of(x), seed);
    Dense above = x, below = x;
    for (Size i = 0; i < x.size(); ++i) {
      above.data()[i] += step * direction.data()[i];
      below.data()[i] -= step * direction.data()[i];
    }
    require_close(inner(gradient, direction), (loss(above) - loss(below)) / (2 * step), tolerance);
  }
}

/// As `require_close`, with the tolerance relative to the largest expected entry, however small or large.
inline void require_close_to_scale(Dense actual, Dense expected, double tolerance) {
  double scale = 1e-9;
  for (Size i = 0; i < expected.size(); ++i) scale = std::max(scale, std::abs(expected.data()[i]));
  for (Dense* matrix : {&actual, &expected}) {
    for (Size i = 0; i < matrix->size(); ++i) matrix->data()[i] /= scale;
  }
  CAPTURE(scale);
  require_close(actual, expected, tolerance);
}

/// P K P, with K[a,b] = exp(-|x_a - x_b|^2 / sigma^2) and P = I - 1 / n.
inline Dense centred_kernel(const Dense& x, double sigma) {
  const Index n = rows_of(x);
  Dense kernel(n, n);
  Values means(n);
  double mean = 0;
  for (Index a = 0; a < n; ++a) {
    for (Index b = 0; b < n; ++b) {
      double square = 0;
      for (Index k = 0; k < x.cols(); ++k) square += (x(a, k) - x(b, k)) * (x(a, k) - x(b, k));
      kernel(a, b) = std::exp(-square / (sigma * sigma));
      means[a] += kernel(a, b) / n;
    }
    mean += means[a] / n;
  }
  for (Index a = 0; a < n; ++a) {
    for (Index b = 0; b < n; ++b) kernel(a, b) += mean - means[a] - means[b];
  }
  return kernel;
}

/// tr(K P L P) / (n - 1)^2.
inline double plain_hsic(const Dense& x, const Dense& y, double sigma_x, double sigma_y) {
  const double n = rows_of(x);
  return n < 2 ? 0 : inner(centred_kernel(x, sigma_x), centred_kernel(y, sigma_y)) / ((n - 1) * (n - 1));
}

/// The sum over j < k of HSIC(w m_j, w m_k), for `count` interests from row `first` on.
inline double plain_dependence(const Dense& interests, Index first, Index count, double weight,
                               double sigma) {
  const Index n = cols_of(interests);
  std::vector<Dense> kernels;
  double sum = 0;
  for (Index j = 0; j < count && n > 1; ++j) {
    Dense observations(n, 1);
    for (Index a = 0; a < n; ++a) observations(a, 0) = weight * interests(first + j, a);
    const Dense kernel = centred_kernel(observations, sigma);
    for (const Dense& earlier : kernels) sum += inner(earlier, kernel) / ((n - 1.0) * (n - 1.0));
    kernels.push_back(kernel);
  }
  return sum;
}

/// Its derivative by the weight, by central differences.
inline double plain_dependence_slope(const Dense& interests, Index first, Index count, double weight,
                                     double sigma) {
  constexpr double step = 1e-6;
  return (plain_dependence(interests, first, count, weight + step, sigma) -
          plain_dependence(interests, first, count, weight - step, sigma)) /
         (2 * step);
}

}  // namespace drrec::test::sequence_tests
