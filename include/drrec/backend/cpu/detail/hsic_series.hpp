#pragma once

#include <algorithm>
#include <array>
#include <limits>

#include "drrec/backend/cpu/detail/gather.hpp"

namespace drrec::detail::cpu {

/// The within-sample HSIC with no kernel entries, by the expansion behind the fast Gauss transform. With
/// x = w (m - the middle of m's range) / sigma,
///
///   exp(-(x - y)^2) = sum over p of c_p f_p(x) f_p(y),    f_p(x) = exp(-x^2) x^p,    c_p = 2^p / p!
///
/// So with D[p,q] the product of one interest's centred f_p and another's f_q, (n - 1)^2 HSIC is the sum of
/// c_p c_q D[p,q]^2. And since w df_p/dw = p f_p - 2 f_(p+2), D gives the derivative too.
///
/// Terms are taken until the rest is below rounding. For unit vectors of width 64 that is about 8, against 64
/// entries for each coordinate.
template <std::floating_point T>
class HsicSeries {
  using P = Pack<T>;
  static constexpr Index most_terms = 32, stride = most_terms + 2;

 public:
  /// The work space that `run` needs.
  static Size room(const WithinSampleHsic<T>& task) {
    return Size{task.interests} * most_terms * task.vectors.cols();
  }

  HsicSeries(const WithinSampleHsic<T>& task, Index sample)
      : task_(task),
        sample_(sample),
        n_(task.vectors.cols()),
        scale_(task.weights[sample] * sqrt(task.inverse_sigma_squared)) {
    T widest = 0;
    for (Index j = 0; j < task.interests; ++j) {
      P top = -infinity<T>, bottom = top;
      each_pack<T>(n_, [&](auto at) {
        top = max(top, at.valid_or(at(vector(j)), -infinity<T>));
        bottom = max(bottom, at.valid_or(-at(vector(j)), -infinity<T>));
      });
      middles_[j] = (top.largest() - bottom.largest()) / 2;
      widest = detail::max(widest, (top.largest() + bottom.largest()) / 2);
    }
    // c_p f_p(x)^2 is a Poisson probability with mean 2 x^2. It is compared with that of p = 1, which is the
    // leading term once f_0 is centred. The derivative needs one term more than the value.
    const T mean = 2 * (scale_ * widest) * (scale_ * widest);
    for (T rest = 1; !(rest < std::numeric_limits<T>::epsilon()) && terms_ <= most_terms; ++terms_) {
      rest *= mean / static_cast<T>(terms_);
    }
  }

  /// Estimates whether the series is cheaper than computing the kernel entries.
  [[nodiscard]] bool pays() const {
    const Size packs = ceil_div(n_, P::size), products = Size{task_.interests - 1} * terms_ * terms_ / 2;
    return terms_ <= most_terms && products * (packs + 8) < 16 * packs * n_;
  }

  void run(T* room) const {
    const Rows<T> features(room, task_.interests * terms_, n_);
    Sums sums;
    for (Index j = 0; j < task_.interests; ++j) {
      expand(j, features.middle_rows(j * terms_, terms_));
      for (Index k = 0; k < j; ++k)
        add_pair(features.middle_rows(j * terms_, terms_), features.middle_rows(k * terms_, terms_), sums);
    }
    const T weight = task_.weights[sample_],
            scale = n_ > 1 ? 1 / (static_cast<T>(n_ - 1) * static_cast<T>(n_ - 1)) : T(0);
    task_.values[sample_] = scale * sums.value.sum();
    task_.d_weights[sample_] = 2 * scale * sums.slope.sum() / (weight != 0 ? weight : T(1));
  }

 private:
  struct Sums {
    P value = T(0), slope = T(0);
  };

  struct Constants {
    std::array<T, most_terms> c{1}, p{};
    constexpr Constants() {
      for (Index k = 1; k < most_terms; ++k) {
        p[k] = static_cast<T>(k);
        c[k] = 2 * c[k - 1] / p[k];
      }
    }
  };

  [[nodiscard]] const T* vector(Index j) const { return task_.vectors.row(sample_ * task_.interests + j); }

  /// Stores the centred f_p of one interest in row p.
  void expand(Index j, Rows<T> f) const {
    std::array<P, most_terms> totals;
    std::fill_n(totals.begin(), terms_, P(T(0)));
    each_pack<T>(n_, [&](auto at) {
      const P x = scale_ * (at(vector(j)) - middles_[j]);
      P term = at.valid_or(exp(-(x * x)), 0);
      for (Index p = 0; p < f.rows(); ++p, term = term * at.valid_or(x, 0)) {
        at.store(f.row(p), term);
        totals[p] = totals[p] + term;
      }
    });
    for (Index p = 0; p < f.rows(); ++p) {
      const P mean = totals[p].sum() / static_cast<T>(n_);
      each_pack<T>(n_, [&](auto at) { at.store(f.row(p), at(f.row(p)) - mean); });
    }
  }

  static void add_pair(Rows<const T> f, Rows<const T> g, Sums& sums) {
    static constexpr Constants constants;
    const Index terms = f.rows();
    std::array<std::array<T, stride>, stride> d;
    for (Index p = 0; p < terms + 2; ++p) d[p].fill(0);
    for (Index p = 0; p < terms; ++p) {
      for (Index q = 0; q < terms; ++q) d[p][q] = dot(f.cols(), f.row(p), g.row(q));
    }
    for (Index p = 0; p < terms; ++p) {
      each_pack<T>(terms, [&](auto at) {
        const P here = at(d[p].data()), weighted = constants.c[p] * here * at(constants.c.data());
        const P later = at(d[p + 2].data()) + at(d[p].data() + 2);
        sums.value = madd(weighted, here, sums.value);
        sums.slope =
            madd(weighted, (constants.p[p] + at(constants.p.data())) * here - T(2) * later, sums.slope);
      });
    }
  }

  const WithinSampleHsic<T>& task_;
  Index sample_, n_;
  T scale_;
  std::array<T, most_interests> middles_{};
  Index terms_ = 2;
};

}  // namespace drrec::detail::cpu
