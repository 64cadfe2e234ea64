#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <optional>
#include <vector>

#include "drrec/train/fit_options.hpp"

/// When the search gives a trial up, and how it tunes an option that needs no training. No rule here reads a
/// clock.
namespace drrec::detail {

/// The best validation metric up to an epoch, or 0.
inline double best_by(const std::vector<EpochReport>& history, Size epoch) {
  double best = 0;
  for (Size e = 0; e < std::min(epoch, std::ssize(history)); ++e) {
    best = std::max(best, history[e].validation.value_or(0));
  }
  return best;
}

/// Whether `patience` evaluations have gained under 0.3%. Waiting for such small gains would cost many
/// trials.
inline bool has_levelled(const std::vector<EpochReport>& history, const FitOptions& fit) {
  const Size before = std::ssize(history) - Size{fit.patience} * fit.eval_every;
  return before > 0 && best_by(history, std::ssize(history)) < 1.003 * best_by(history, before);
}

/// Whether a trial, gaining at its latest pace for as long again, would still be below `share` of where
/// `rival` was by then. Learning curves mostly bend down, so that is a generous guess.
inline bool is_behind(const std::vector<EpochReport>& history, const std::vector<EpochReport>& rival,
                      const FitOptions& fit, double share = 0.99) {
  const Size now = std::ssize(history), span = Size{2} * fit.eval_every;
  if (now < 2 * span) return false;
  const double best = best_by(history, now), pace = (best - best_by(history, now - span)) / span;
  return best + pace * now < share * best_by(rival, 2 * now);
}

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
