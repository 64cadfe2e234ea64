#pragma once

#include <cmath>

#include "drrec/ops/dense.hpp"
#include "drrec/ops/elementwise.hpp"

namespace drrec {
namespace detail {

template <std::floating_point T>
struct CopyDiagonal {
  Rows<const T> square;
  T* diagonal;
  DRREC_HOST_DEVICE void operator()(Size i) const { diagonal[i] = square.row(static_cast<Index>(i))[i]; }
};

/// Turns a row of dot products into distances.
template <std::floating_point T>
struct DistancesOfRow {
  const T* squares;
  Rows<T> distances;
  T* means;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index i) const {
    T* row = distances.row(i);
    const T total = lanes.sum(distances.cols(), [&](auto at) {
      const auto squared = squares[i] + at(squares) - T(2) * at(row);
      const auto distance = sqrt(if_positive(-squared, at.zero(), squared));
      at.store(row, distance);
      return distance;
    });
    lanes.set(means + i, total / static_cast<T>(distances.cols()));
  }
};

/// A matrix of distances, read with the means of its rows and of its columns taken out.
template <std::floating_point T>
struct CentredDistances {
  Rows<const T> distances;
  const T* means;
  T mean;

  DRREC_HOST_DEVICE auto operator()(auto at, Index i) const {
    return at(distances.row(i)) - at(means) + (mean - means[i]);
  }
};

template <std::floating_point T>
struct CentredProducts {
  CentredDistances<T> a, b;
  T* sums;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index i) const {
    lanes.set(sums + i, lanes.sum(a.distances.cols(), [&](auto at) { return a(at, i) * b(at, i); }));
  }
};

/// A row of the Laplacian whose product with x is x's gradient.
template <std::floating_point T>
struct DistanceGradient {
  CentredDistances<T> own, other;
  T own_factor, other_factor;
  Rows<T> laplacian;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index i) const {
    const T total = lanes.sum(laplacian.cols(), [&](auto at) {
      const auto distance = at(own.distances.row(i));
      const auto pull = if_positive(
          distance, (other_factor * other(at, i) - own_factor * own(at, i)) / distance, at.zero());
      at.store(laplacian.row(i), -pull);
      return pull;
    });
    lanes.set(laplacian.row(i) + i, total);
  }
};

}  // namespace detail

/// Distance correlation (Székely, Rizzo and Bakirov, 2007): from 0, for independent x and y, to 1. With A and
/// B the double-centred matrices of the distances between the rows of each,
///
///   dCor = sqrt(sum A B / sqrt(sum A A  sum B B))
///
/// It holds three rows x rows matrices, so give it a batch.
template <Backend B, std::floating_point T = float>
class DistanceCorrelation {
 public:
  /// Its work space grows to the largest batch that it is given. `backend` must outlive it.
  explicit DistanceCorrelation(B& backend) : backend_(&backend) {}

  /// `x` and `y` have a row for each observation. Overwrites `d_x` and `d_y`, and waits for a GPU. If either
  /// is constant, the result and the gradients are 0.
  double forward_backward(MatrixOn<const T, B> x, MatrixOn<const T, B> y, MatrixOn<T, B> d_x,
                          MatrixOn<T, B> d_y) {
    const Index n = x.rows();
    detail::require_shape("DistanceCorrelation: y", y, n, y.cols());
    detail::require_shape("DistanceCorrelation: d_x", d_x, n, x.cols());
    detail::require_shape("DistanceCorrelation: d_y", d_y, n, y.cols());
    detail::require_apart("DistanceCorrelation: d_x", d_x, x, y);
    detail::require_apart("DistanceCorrelation: d_y", d_y, x, y, d_x);
    sums_.resize(n);
    const detail::Work<T> each_row{n, 2 * Size{n}};
    const Centred a = measure(x, of_x_), b = measure(y, of_y_);
    const auto product = [&](Centred first, Centred second) {
      backend_->for_each_row(each_row, detail::CentredProducts<T>{first, second, sums_.data()});
      return backend_->sum(sums_.data(), n);
    };
    const double both = product(a, b), x_alone = product(a, a), y_alone = product(b, b);
    if (both <= 0 || x_alone <= 0 || y_alone <= 0) {
      ops::fill(*backend_, 0, d_x);
      ops::fill(*backend_, 0, d_y);
      return 0;
    }
    const double correlation = std::sqrt(both / std::sqrt(x_alone * y_alone));
    const auto differentiate = [&](Centred own, Centred other, double alone, auto rows, auto d_rows) {
      laplacian_.resize(n, n);
      backend_->for_each_row(each_row,
                             detail::DistanceGradient<T>{own, other, static_cast<T>(correlation / alone),
                                                         static_cast<T>(correlation / both), laplacian_});
      ops::multiply(*backend_, laplacian_, rows, d_rows);
    };
    differentiate(a, b, x_alone, x, d_x);
    differentiate(b, a, y_alone, y, d_y);
    return correlation;
  }

 private:
  using Centred = detail::CentredDistances<T>;

  struct Distances {
    Matrix<T, B> all;
    Buffer<T, B> means;
  };

  Centred measure(MatrixOn<const T, B> x, Distances& distances) {
    const Index n = x.rows();
    distances.all.resize(n, n);
    distances.means.resize(n);
    ops::multiply(*backend_, x, x, distances.all, {.transpose_b = true});
    backend_->for_each(n, detail::CopyDiagonal<T>{distances.all, sums_.data()});
    backend_->for_each_row(detail::Work<T>{n, 2 * Size{n}},
                           detail::DistancesOfRow<T>{sums_.data(), distances.all, distances.means.data()});
    return {distances.all, distances.means.data(),
            static_cast<T>(backend_->sum(distances.means.data(), n) / detail::max(n, 1))};
  }

  B* backend_;
  Distances of_x_, of_y_;
  Matrix<T, B> laplacian_;
  Buffer<T, B> sums_;
};

}  // namespace drrec
