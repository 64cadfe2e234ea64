#pragma once

#include <cmath>
#include <limits>

#include "drrec/backend/concept.hpp"

/// The row functors of the general `Hsic`. They work on K - 1, which gives the same result as K after
/// centring, and is exactly 0 for constant input.
namespace drrec::detail {

/// One set of observations as the functors see it.
template <std::floating_point T>
struct KernelSide {
  /// A squared distance from dot products is off by a few roundings of the squared lengths. Past the first of
  /// these lengths that would show in the kernel, and past the second in the gradient. Below the exponent, an
  /// entry of K is lost beside 1.
  static constexpr T far = 32, very_far = 1e4, least_exponent = sizeof(T) == 4 ? -20 : -40;

  Rows<const T> observations;
  T inverse_sigma;
  Rows<T> shifted;  ///< Each observation less the origin, over sigma, and then a 1.
  T* squared_lengths;
  T* row_sums;   ///< Of K - 1, and after them their mean over all entries.
  Rows<T> tile;  ///< Dot products of some observations with some others, or exponents in a far one's row.
  Rows<T> kept;  ///< Where their K - 1 is stored. It is `tile` unless it is kept for the gradient.

  /// K - 1 for row `a` of the tile, whose first row and column are these observations.
  DRREC_HOST_DEVICE auto kernel(auto at, Index a, Index first_row, Index first_column) const {
    const T length = squared_lengths[first_row + a];
    return minus_one(length > far
                         ? at(tile.row(a))
                         : min(T(2) * at(tile.row(a)) - at(squared_lengths + first_column) - length, T(0)));
  }

  /// exp(exponent) - 1. The part of the exponent that is near 0 goes through a series, which keeps its
  /// digits.
  DRREC_HOST_DEVICE static auto minus_one(auto exponent) {
    const auto near = max(exponent, sizeof(T) == 4 ? T(-1.0 / 64) : T(-1e-4));
    const auto series = near + near * near * (T(1.0 / 6) * near + T(0.5));
    return series + (series + T(1)) * (exp(exponent - near) - T(1));
  }

  [[nodiscard]] DRREC_HOST_DEVICE T difference(Index a, Index b, Index k) const {
    return inverse_sigma * (observations.row(b)[k] - observations.row(a)[k]);
  }

  /// From the observations themselves. It is never much below `least_exponent`.
  [[nodiscard]] DRREC_HOST_DEVICE T exact_exponent(Index a, Index b) const {
    T sum = 0;
    for (Index k = 0; k < observations.cols() && sum > least_exponent; ++k)
      sum -= difference(a, b, k) * difference(a, b, k);
    return sum < least_exponent ? 2 * least_exponent : sum;
  }

  DRREC_HOST_DEVICE auto centred(auto at, auto entry, Index row, Index first_column) const {
    const T inverse_n = 1 / static_cast<T>(shifted.rows());
    return entry - inverse_n * (at(row_sums + first_column) + row_sums[row]) + row_sums[shifted.rows()];
  }
};

/// Distances from dot products lose precision far from the origin, so the data is centred on the median of
/// three observations, which is robust to one outlier. Squared lengths are lowered by about their rounding
/// error, so that equal observations have distance 0 however small the bandwidth.
template <std::floating_point T>
struct ShiftObservations {
  static constexpr T lowered = 1 - 8 * std::numeric_limits<T>::epsilon();

  KernelSide<T> side;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index a) const {
    const Rows<const T> observations = side.observations;
    T* row = side.shifted.row(a);
    const T squared_length = lanes.sum(observations.cols(), [&](auto at) {
      const auto p = at(observations.row(0)), q = at(observations.row(observations.rows() / 2));
      const auto origin = max(min(p, q), min(max(p, q), at(observations.row(observations.rows() - 1))));
      const auto value = side.inverse_sigma * (at(observations.row(a)) - origin);
      at.store(row, value);
      return value * value;
    });
    lanes.set(row + observations.cols(), T(1));
    lanes.set(side.squared_lengths + a, lowered * squared_length);
    lanes.set(side.row_sums + a, T(0));
  }
};

/// In the rows of far observations, replaces the dot products with exponents. Those that may matter are
/// exact.
template <std::floating_point T>
struct FarExponents {
  using Side = KernelSide<T>;
  static constexpr T slack = 1 - 256 * std::numeric_limits<T>::epsilon();

  Side x;
  Side y;
  Index first_row;
  Index first_column;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index a) const {
    const auto replace = [&](const Side& side) {
      const T length = side.squared_lengths[first_row + a];
      if (!(length > Side::far)) return;
      T* row = side.tile.row(a);
      lanes.each_index(side.tile.cols(), [&](Index b) {
        const T at_most = 2 * row[b] - slack * (length + side.squared_lengths[first_column + b]);
        row[b] = at_most < Side::least_exponent ? 2 * Side::least_exponent
                                                : side.exact_exponent(first_row + a, first_column + b);
      });
    };
    replace(x);
    replace(y);
  }
};

/// Adds a tile to the row sums of K, of L and of their product. In the product, a tile above the diagonal
/// also stands for its mirror image.
template <std::floating_point T>
struct SumKernelTile {
  KernelSide<T> x;
  KernelSide<T> y;
  Index first_row;
  Index first_column;
  T* products;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index a) const {
    const Index row = first_row + a, count = x.tile.cols();
    const auto add_kernel = [&](const KernelSide<T>& side) {
      const T before = side.row_sums[row];
      lanes.set(side.row_sums + row, before + lanes.sum(count, [&](auto at) {
        const auto entry = side.kernel(at, a, first_row, first_column);
        at.store(side.kept.row(a), entry);
        return entry;
      }));
    };
    add_kernel(x);
    add_kernel(y);
    const T before = first_column > first_row ? products[row] : T(0);
    const T copies = first_column > first_row ? 2 : 1;
    lanes.set(products + row, before + copies * lanes.dot(count, x.kept.row(a), y.kept.row(a)));
  }
};

/// Row 0 stores the mean of K - 1, and row 1 that of L - 1.
template <std::floating_point T>
struct KernelMeans {
  KernelSide<T> x;
  KernelSide<T> y;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index which) const {
    const Index n = x.shifted.rows();
    T* sums = which == 0 ? x.row_sums : y.row_sums;
    double total = 0;  // The value is a small difference of such totals.
    for (Index first = 0; first < n; first += 256) {
      total += lanes.sum(min(256, n - first), [&](auto at) { return at(sums + first); });
    }
    lanes.set(sums + n, static_cast<T>(total / n / n));
  }
};

/// tr(K P L P) = <K, L> - 2 <r_K, r_L> / n + s_K s_L / n^2, with r the row sums and s their total.
template <std::floating_point T>
struct HsicTerms {
  KernelSide<T> x;
  KernelSide<T> y;
  T* products;

  DRREC_HOST_DEVICE void operator()(Size a) const {
    const Index n = x.shifted.rows();
    products[a] += x.row_sums[a] * (y.row_sums[n] - 2 * y.row_sums[a] / static_cast<T>(n));
  }
};

/// Leaves W = K (P L P) in x's tile and L (P K P) in y's, entry by entry. A tile above the diagonal also adds
/// its rows' sums to the totals.
template <std::floating_point T>
struct WeighKernelTile {
  KernelSide<T> x;
  KernelSide<T> y;
  Index first_row;
  Index first_column;
  T* x_totals;
  T* y_totals;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index a) const {
    const Index row = first_row + a, count = x.tile.cols();
    const bool is_kept = x.kept.data() != x.tile.data();
    const T x_sum = lanes.sum(count, [&](auto at) {
      const auto k = is_kept ? at(x.kept.row(a)) : x.kernel(at, a, first_row, first_column);
      const auto l = is_kept ? at(y.kept.row(a)) : y.kernel(at, a, first_row, first_column);
      const auto weight = (k + T(1)) * y.centred(at, l, row, first_column);
      at.store(x.tile.row(a), weight);
      at.store(y.tile.row(a), (l + T(1)) * x.centred(at, k, row, first_column));
      return weight;
    });
    if (first_column == first_row) return;
    const T x_before = x_totals[row], y_before = y_totals[row];
    const T y_sum = lanes.sum(count, [&](auto at) { return at(y.tile.row(a)); });
    lanes.set(x_totals + row, x_before + x_sum);
    lanes.set(y_totals + row, y_before + y_sum);
  }
};

/// d_x_a = scale times the sum over b of W_ab (x_b - x_a). `moments` holds (W x)' and then W's row sums,
/// but for a part of W x that `gradient` holds.
template <std::floating_point T>
struct ObservationGradient {
  Rows<const T> shifted;
  Rows<const T> moments;
  T scale;
  Rows<T> gradient;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index a) const {
    const T total = moments.row(gradient.cols())[a];
    lanes.each_index(gradient.cols(), [&](Index k) {
      gradient.row(a)[k] = scale * (gradient.row(a)[k] + moments.row(k)[a] - total * shifted.row(a)[k]);
    });
  }
};

/// For a very far observation, that difference of moments cancels. This overwrites its gradient with the sum
/// over the observations that are near it.
template <std::floating_point T>
struct FarGradient {
  using Side = KernelSide<T>;

  Side own;
  Side other;
  T scale;
  Rows<T> gradient;

  DRREC_HOST_DEVICE void operator()(Size place) const {
    const Index a = static_cast<Index>(place), n = gradient.rows();
    if (!(own.squared_lengths[a] > Side::very_far)) return;
    for (Index k = 0; k < gradient.cols(); ++k) gradient.row(a)[k] = 0;
    for (Index b = 0; b < n; ++b) {
      const T exponent = own.exact_exponent(a, b);
      if (exponent < Side::least_exponent) continue;
      const T centred = std::expm1(other.exact_exponent(a, b)) -
                        (other.row_sums[a] + other.row_sums[b]) / static_cast<T>(n) + other.row_sums[n];
      const T weight = scale * std::exp(exponent) * centred;
      for (Index k = 0; k < gradient.cols(); ++k) gradient.row(a)[k] += weight * own.difference(a, b, k);
    }
  }
};

}  // namespace drrec::detail
