#pragma once

#include <algorithm>
#include <array>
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
  /// The most entries of each kernel matrix that are kept from the value for the gradient. The others are
  /// computed again, with the same result.
  Size most_kept = 10'000'000;
};

/// The Hilbert-Schmidt independence criterion (Gretton et al., 2005) of n paired observations, one per row:
///
///   HSIC(x, y) = tr(K P L P) / (n - 1)^2,    K[a,b] = exp(-|x_a - x_b|^2 / sigma_x^2),    L likewise from y
///
/// P is the centring matrix. HSIC tends to 0 if and only if x and y are independent, and is 0 for fewer than
/// two observations. The kernel matrices are computed one tile at a time, and only on and above the diagonal.
/// Memory is linear in n, apart from the entries that are kept. Observations that lie many bandwidths from
/// the others are compared one pair at a time, which is slower, and keeps `float` accurate at any scale.
template <Backend B, std::floating_point T = float>
class Hsic {
 public:
  /// Throws `OptionError` unless both sigmas are from 1e-15 to 1e15.
  explicit Hsic(B& backend, HsicOptions options = {}) : backend_(&backend), options_(options) {
    detail::require_bandwidth("sigma_x", options.sigma_x);
    detail::require_bandwidth("sigma_y", options.sigma_y);
  }

  /// HSIC(x, y), with no gradients. Both have a row for each observation, and their widths may differ.
  DeferredSum<B, T> forward(MatrixOn<const T, B> x, MatrixOn<const T, B> y) { return value_of(x, y, false); }

  /// Also overwrites `d_x` and `d_y`.
  DeferredSum<B, T> forward_backward(MatrixOn<const T, B> x, MatrixOn<const T, B> y, MatrixOn<T, B> d_x,
                                     MatrixOn<T, B> d_y) {
    const Index n = x.rows();
    detail::require_shape("Hsic: d_x", d_x, n, x.cols());
    detail::require_shape("Hsic: d_y", d_y, n, y.cols());
    detail::require_apart("Hsic: d_y", d_y, d_x);
    for (const MatrixOn<const T, B>* input : std::array{&x, &y}) {
      detail::require_apart("Hsic: d_x", d_x, *input);
      detail::require_apart("Hsic: d_y", d_y, *input);
    }
    const DeferredSum<B, T> value = value_of(x, y, true);
    detail::zero_rows(*backend_, d_x);
    detail::zero_rows(*backend_, d_y);
    if (n < 2) return value;
    for (Variable* v : {&x_, &y_}) v->moments.resize(v->shifted.cols(), n);
    T *x_totals = x_.moments.view().row(x.cols()), *y_totals = y_.moments.view().row(y.cols());
    each_tile(true, [&](Side of_x, Side of_y, Index row, Index column) {
      if (of_x.kept.data() == of_x.tile.data()) multiply(of_x, of_y, row, column);
      backend_->for_each_row(work(of_x),
                             detail::WeighKernelTile<T>{of_x, of_y, row, column, x_totals, y_totals});
      add_moments(x_, of_x, row, column, d_x);
      add_moments(y_, of_y, row, column, d_y);
    });
    const auto finish = [&](Variable& v, Variable& other, MatrixOn<T, B> gradient) {
      const auto scale = static_cast<T>(4 * normalizer(n) / v.sigma);
      backend_->for_each_row(detail::Work<T>{n, gradient.cols()},
                             detail::ObservationGradient<T>{v.shifted, v.moments, scale, gradient});
      backend_->for_each(n, detail::FarGradient<T>{v.side(), other.side(), scale, gradient});
    };
    finish(x_, y_, d_x);
    finish(y_, x_, d_y);
    return value;
  }

 private:
  using Side = detail::KernelSide<T>;

  struct Variable {
    double sigma = 1;
    detail::Rows<const T> observations;
    Matrix<T, B> shifted, tile, moments;
    Buffer<T, B> squared_lengths, row_sums, kept;
    Side side() {
      return {observations, static_cast<T>(1 / sigma), shifted, squared_lengths.data(), row_sums.data(), tile,
              tile};
    }
  };

  static double normalizer(Index n) { return 1 / ((n - 1.0) * (n - 1.0)); }
  static detail::Work<T> work(Side side) { return {side.tile.rows(), 4 * Size{side.tile.cols()}}; }

  void prepare(Variable& v, MatrixOn<const T, B> observations, double sigma) {
    const Index n = observations.rows();
    v.sigma = sigma * (options_.bandwidth == Bandwidth::median ? median_distance(observations) : 1);
    v.observations = observations;
    v.shifted.resize(n, observations.cols() + 1);
    v.squared_lengths.resize(n);
    v.row_sums.resize(Size{n} + 1);
    backend_->for_each_row(detail::Work<T>{n, observations.cols()}, detail::ShiftObservations<T>{v.side()});
  }

  /// With `keeps`, the first tiles of K - 1 and L - 1 are kept for the gradient.
  DeferredSum<B, T> value_of(MatrixOn<const T, B> x, MatrixOn<const T, B> y, bool keeps) {
    const Index n = x.rows();
    detail::require_shape("Hsic: x", x, n, x.cols());
    detail::require_shape("Hsic: y", y, n, y.cols());
    if (n < 2) return 0.0;
    prepare(x_, x, options_.sigma_x);
    prepare(y_, y, options_.sigma_y);
    terms_.resize(n);
    for (Variable* v : {&x_, &y_})
      v->kept.resize(keeps ? std::min(std::max<Size>(options_.most_kept, 0),
                                      Size{n} * (Size{n} + std::min(n, Index{B::cache_tile})) / 2)
                           : 0);
    each_tile(keeps, [&](Side of_x, Side of_y, Index row, Index column) {
      multiply(of_x, of_y, row, column);
      backend_->for_each_row(work(of_x), detail::SumKernelTile<T>{of_x, of_y, row, column, terms_.data()});
      if (column == row) return;
      add_column_sums(of_x, row, column);
      add_column_sums(of_y, row, column);
    });
    backend_->for_each_row(detail::Work<T>{2}, detail::KernelMeans<T>{x_.side(), y_.side()});
    backend_->for_each(n, detail::HsicTerms<T>{x_.side(), y_.side(), terms_.data()});
    return {*backend_, terms_, normalizer(n)};
  }

  /// Calls visit(x, y, first row, first column) for each tile on and above the diagonal, row by row.
  void each_tile(bool keeps, const auto& visit) {
    const Index n = x_.shifted.rows(), size = B::cache_tile;
    Size used = 0;
    for (Index row = 0; row < n; row += std::min(size, n - row)) {
      for (Index column = row; column < n; column += std::min(size, n - column)) {
        const Index height = std::min(size, n - row), width = std::min(size, n - column);
        const Size end = used + Size{height} * width;
        const auto side_of = [&](Variable& v) {
          v.tile.resize(height, width);
          Side side = v.side();
          if (keeps && end <= v.kept.size()) side.kept = {v.kept.data() + used, height, width};
          return side;
        };
        visit(side_of(x_), side_of(y_), row, column);
        used = end;
      }
    }
  }

  static detail::Rows<const T> points(Side side, Index first, Index count) {
    return {side.shifted.row(first), count, side.shifted.cols() - 1, side.shifted.stride()};
  }

  /// Overwrites both tiles with what `KernelSide::kernel` reads.
  void multiply(Side of_x, Side of_y, Index row, Index column) {
    const auto of = [&](Side side) {
      backend_->gemm(detail::Gemm<T>{.a = points(side, row, side.tile.rows()),
                                     .b = points(side, column, side.tile.cols()),
                                     .c = side.tile,
                                     .transpose_b = true});
    };
    of(of_x);
    of(of_y);
    backend_->for_each_row(detail::Work<T>{of_x.tile.rows()},
                           detail::FarExponents<T>{of_x, of_y, row, column});
  }

  /// They are the row sums of the tile's mirror image. The last column of `shifted` is all ones.
  void add_column_sums(Side side, Index row, Index column) {
    backend_->gemm(detail::Gemm<T>{
        .a = {side.shifted.row(row) + side.shifted.cols() - 1, side.kept.rows(), 1, side.shifted.stride()},
        .b = side.kept,
        .c = {side.row_sums + column, 1, side.kept.cols()},
        .transpose_a = true,
        .write = detail::Write::add});
  }

  /// The tile's columns get x' W, whose long rows suit SIMD however narrow x is. Above the diagonal its rows
  /// get W x too, in `gradient`.
  void add_moments(Variable& v, Side side, Index row, Index column, MatrixOn<T, B> gradient) {
    backend_->gemm(detail::Gemm<T>{
        .a = side.shifted.middle_rows(row, side.tile.rows()),
        .b = side.tile,
        .c = {v.moments.data() + column, v.moments.rows(), side.tile.cols(), v.moments.stride()},
        .transpose_a = true,
        .write = row == 0 ? detail::Write::overwrite : detail::Write::add});
    if (column == row) return;
    backend_->gemm(detail::Gemm<T>{.a = side.tile,
                                   .b = points(side, column, side.tile.cols()),
                                   .c = gradient.middle_rows(row, side.tile.rows()),
                                   .write = detail::Write::add});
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
