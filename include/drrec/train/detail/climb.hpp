#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <optional>
#include <vector>

namespace drrec::detail {

/// Climbs from `x`, whose metric is `best`, by steps that double while they gain and then halve. Each x is a
/// whole number of thousandths. `metric_at` may give nothing, to end the climb. Returns the x that it
/// reached.
template <std::invocable<double> MetricAt>
double climb(double x, double& best, double step, const MetricAt& metric_at) {
  std::vector<double> tried{x};
  const auto gains = [&](double move) {
    const double next = std::round(1000 * (x + move)) / 1000;
    if (std::ranges::count(tried, next) > 0) return false;
    tried.push_back(next);
    const double metric = std::optional<double>(metric_at(next)).value_or(0);
    if (metric <= best) return false;
    x = next;
    best = metric;
    return true;
  };
  if (!gains(step) && !gains(step = -step)) {
    if (!gains(step / 2)) gains(-step / 2);
    return x;
  }
  for (int moves = 0; moves < 8 && gains(step); ++moves) step *= 2;
  if (!gains(step / 3)) gains(-step / 3);
  return x;
}

}  // namespace drrec::detail
