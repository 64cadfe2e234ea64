#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include "drrec/core/detail/random.hpp"
#include "drrec/core/view.hpp"

namespace drrec {

/// A difference between two models' means, and its 95% interval.
struct Gain {
  double mean = 0;  ///< In the metric's units. It is positive if our mean is the higher.
  double low = 0;   ///< The lower end of the interval.
  double high = 0;  ///< The upper end of the interval.
};

/// The mean of `ours` minus `theirs`, which hold a metric for the same users in the same order. The interval
/// is a percentile bootstrap over 1,000 resamples of the users. It does not include the variance between
/// training seeds.
inline Gain paired_gain(Span<const double> ours, Span<const double> theirs, std::uint64_t seed = 1) {
  constexpr Index draws = 1000, tail = draws / 40;
  detail::require_size("paired_gain: theirs", theirs, ours.size());
  detail::require(!ours.empty(), "paired_gain: there are no users");
  const Index users = detail::to_index("paired_gain: users", ours.size());
  std::vector<double> differences(users), means(draws);
  for (Index user = 0; user < users; ++user) differences[user] = ours[user] - theirs[user];
  for (Index draw = 0; draw < draws; ++draw) {
    const detail::Random random(seed, detail::Purpose::bootstrap, draw);
    double sum = 0;
    for (Index n = 0; n < users; ++n) sum += differences[random.below(n, users)];
    means[draw] = sum / users;
  }
  std::ranges::sort(means);
  return {std::accumulate(differences.begin(), differences.end(), 0.0) / users, means[tail - 1],
          means[draws - tail]};
}

namespace detail {

/// The standard error of the difference between the means of two figures of the same users.
inline double paired_error(Span<const double> ours, Span<const double> theirs) {
  double sum = 0, squares = 0;
  for (Size n = 0; n < ours.size(); ++n) {
    sum += ours[n] - theirs[n];
    squares += (ours[n] - theirs[n]) * (ours[n] - theirs[n]);
  }
  const auto count = static_cast<double>(ours.size());
  return count < 2 ? 0 : std::sqrt(std::max(0.0, squares - sum * sum / count) / (count - 1) / count);
}

/// Whether the mean of `ours` is above that of `theirs` by more than the standard error of their difference.
/// That is the usual rule for choosing a more complex model over a simpler one.
inline bool clearly_gains(Span<const double> ours, Span<const double> theirs) {
  double sum = 0;
  for (Size n = 0; n < ours.size(); ++n) sum += ours[n] - theirs[n];
  return ours.size() > 1 && sum > paired_error(ours, theirs) * static_cast<double>(ours.size());
}

}  // namespace detail
}  // namespace drrec
