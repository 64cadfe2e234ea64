#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "drrec/backend/buffer.hpp"
#include "drrec/backend/deferred_sum.hpp"
#include "drrec/sequence/detail/hsic_kernels.hpp"

namespace drrec {

/// How `Hsic` gets the bandwidths of its Gaussian kernels from `sigma_x` and `sigma_y`.
enum class Bandwidth {
  fixed,  ///< The sigmas are the bandwidths.
  median  ///< The sigmas multiply the median non-zero distance among at most 256 evenly spaced observations.
};

/// The Gaussian kernels of an `Hsic`.
struct HsicOptions {
  double sigma_x = 1;  ///< The bandwidth for x, in the units of x, or a factor on the median distance.
  double sigma_y = 1;  ///< The same for y.
  /// Gradients treat a median bandwidth as a constant. On a GPU, computing the median waits for the device.
  Bandwidth bandwidth = Bandwidth::fixed;
};

/// The Hilbert-Schmidt independence criterion (Gretton et al., 2005) of n paired observations, one per row:
///
///   HSIC(x, y) = tr(K P L P) / (n - 1)^2,    K[a,b] = exp(-|x_a - x_b|^2 / sigma_x^2),    L likewise from y
///
/// P is the centring matrix. HSIC tends to 0 if and only if x and y are independent, and is 0 for fewer than
/// two observations. The kernel matrices are computed one tile at a time, so memory is linear in n.
template <Backend B, std::floating_point T = float>
class Hsic {
 public:
  /// Throws `OptionError` unless both sigmas are from 1e-15 to 1e15.
  explicit Hsic(B& backend, HsicOptions options = {}) : backend_(&backend), options_(options) {
    detail::require_bandwidth("sigma_x", options.sigma_x);
    detail::require_bandwidth("sigma_y", options.sigma_y);
  }

  /// HSIC(x, y), with no gradients. Both have a row for each observation, and their widths may differ.
  DeferredSum<B, T> forward(MatrixOn<const T, B> x, MatrixOn<const T, B> y) {
    const Index n = x.rows();
    detail::require_shape("Hsic: x", x, n, x.cols());
    detail::require_shape("Hsic: y", y, n, y.cols());
    if (n < 2) return 0.0;
    prepare(x_, x, options_.sigma_x);
    prepare(y_, y, options_.sigma_y);
    terms_.resize(n);
    each_tile([&](Side of_x, Side of_y, Index row, Index column) {
      backend_->for_each_row(work(of_x), detail::SumKernelTile<T>{of_x, of_y, row, column, terms_.data()});
    });
    backend_->for_each_row(detail::Work<T>{2}, detail::KernelMeans<T>{x_.side(), y_.side()});
    backend_->for_each(n, detail::HsicTerms<T>{x_.side(), y_.side(), terms_.data()});
    return {*backend_, terms_, normalizer(n)};
  }

  /// Also overwrites `d_x` and `d_y`.
  DeferredSum<B, T> forward_backward(MatrixOn<const T, B> x, MatrixOn<const T, B> y, MatrixOn<T, B> d_x,
                                     MatrixOn<T, B> d_y) {
    const Index n = x.rows();
    detail::require_shape("Hsic: d_x", d_x, n, x.cols());
    detail::require_shape("Hsic: d_y", d_y, n, y.cols());
    detail::require_apart("Hsic: d_y", d_y, d_x);
    const DeferredSum<B, T> value = forward(x, y);
    if (n < 2) {
      detail::zero_rows(*backend_, d_x);
      detail::zero_rows(*backend_, d_y);
      return value;
    }
    for (Variable* v : {&x_, &y_}) v->moments.resize(v->shifted.cols(), n);
    each_tile([&](Side of_x, Side of_y, Index row, Index column) {
      backend_->for_each_row(work(of_x), detail::WeighKernelTile<T>{of_x, of_y, row, column});
      add_moments(x_, of_x, row, column);
      add_moments(y_, of_y, row, column);
    });
    const auto finish = [&](const Variable& v, MatrixOn<T, B> gradient) {
      const auto scale = static_cast<T>(4 * normalizer(n) / v.sigma);
      backend_->for_each_row(detail::Work<T>{n, gradient.cols()},
                             detail::ObservationGradient<T>{v.shifted, v.moments, scale, gradient});
    };
    finish(x_, d_x);
    finish(y_, d_y);
    return value;
  }

 private:
  using Side = detail::KernelSide<T>;

  struct Variable {
    double sigma = 1;
    Matrix<T, B> shifted, tile, moments;
    Buffer<T, B> squared_lengths, row_sums;
    Side side() { return {shifted, squared_lengths.data(), row_sums.data(), tile}; }
  };

  static double normalizer(Index n) { return 1 / ((n - 1.0) * (n - 1.0)); }
  static detail::Work<T> work(Side side) { return {side.tile.rows(), 4 * Size{side.tile.cols()}}; }

  void prepare(Variable& v, MatrixOn<const T, B> observations, double sigma) {
    const Index n = observations.rows();
    v.sigma = sigma * (options_.bandwidth == Bandwidth::median ? median_distance(observations) : 1);
    v.shifted.resize(n, observations.cols() + 1);
    v.squared_lengths.resize(n);
    v.row_sums.resize(Size{n} + 1);
    backend_->for_each_row(detail::Work<T>{n, observations.cols()},
                           detail::ShiftObservations<T>{observations, static_cast<T>(1 / v.sigma), v.side()});
  }

  /// Calls visit(x, y, first row, first column) with the dot products of each tile in place.
  void each_tile(const auto& visit) {
    const Index n = x_.shifted.rows(), size = B::cache_tile;
    for (Index row = 0; row < n; row += std::min(size, n - row)) {
      for (Index column = 0; column < n; column += std::min(size, n - column)) {
        for (Variable* v : {&x_, &y_}) {
          const detail::Rows<const T> all(v->shifted.data(), n, v->shifted.cols() - 1, v->shifted.stride());
          v->tile.resize(std::min(size, n - row), std::min(size, n - column));
          backend_->gemm(detail::Gemm<T>{.a = all.middle_rows(row, v->tile.rows()),
                                         .b = all.middle_rows(column, v->tile.cols()),
                                         .c = v->tile,
                                         .transpose_b = true});
        }
        visit(x_.side(), y_.side(), row, column);
      }
    }
  }

  /// W is symmetric, so x' W serves for W x, and its long rows suit SIMD however narrow x is.
  void add_moments(Variable& v, Side side, Index row, Index column) {
    backend_->gemm(detail::Gemm<T>{
        .a = side.shifted.middle_rows(row, side.tile.rows()),
        .b = side.tile,
        .c = {v.moments.data() + column, v.moments.rows(), side.tile.cols(), v.moments.stride()},
        .transpose_a = true,
        .write = row == 0 ? detail::Write::overwrite : detail::Write::add});
  }

  /// Returns 1 if all the sampled observations are equal.
  double median_distance(MatrixOn<const T, B> observations) {
    const Size count = std::min(observations.rows(), 256), width = observations.cols();
    sample_.resize(count * width);
    for (Size a = 0; a < count; ++a) {
      backend_->copy(sample_.data() + a * width,
                     observations.row(static_cast<Index>(a * observations.rows() / count)),
                     width * sizeof(T));
    }
    backend_->synchronize();
    squares_.clear();
    for (Size a = 0; a < count; ++a) {
      for (Size b = 0; b < a; ++b) {
        double square = 0;
        for (Size k = 0; k < width; ++k)
          square += std::pow(double{sample_[a * width + k]} - sample_[b * width + k], 2);
        if (square > 0) squares_.push_back(square);
      }
    }
    if (squares_.empty()) return 1;
    const auto middle = squares_.begin() + std::ssize(squares_) / 2;
    std::nth_element(squares_.begin(), middle, squares_.end());
    return std::sqrt(*middle);
  }

  B* backend_;
  HsicOptions options_;
  Variable x_, y_;
  Buffer<T, B> terms_;
  std::vector<T> sample_;
  std::vector<double> squares_;
};

}  // namespace drrec
