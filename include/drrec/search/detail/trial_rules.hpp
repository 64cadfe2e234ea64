#pragma once

#include <algorithm>
#include <vector>

#include "drrec/train/fit_options.hpp"

/// When the search gives a trial up. No rule here reads a clock.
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

}  // namespace drrec::detail
