#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "drrec/core/weighted_csr.hpp"
#include "drrec/data/log.hpp"

namespace drrec {

/// Set a half-life to this to let events keep their weight for ever.
inline constexpr double no_decay = std::numeric_limits<double>::infinity();

/// How an event's age and a pair's repeats change its weight. With the defaults, neither does.
struct EventWeightOptions {
  /// In days. An event's weight halves with each half-life between it and the newest event, down to 1e-4.
  double half_life = no_decay;

  /// How much a pair's repeats add to its weight. With 0 it has the weight of its heaviest event, with 1 the
  /// sum of them all, and in general the first times (the second / the first)^repeats.
  double repeats = 0;
};

/// A weight for each entry of `events.items`: the log's own weight, scaled to a mean of 1, times its decay.
/// It is empty if they would all be 1. The mean and the newest event are those of all `ranks`.
DRREC_COLD inline std::vector<float> event_weights(const TimedEvents& events, EventWeightOptions options = {},
                                                   const Ranks& ranks = {}) {
  detail::require_timed_events(events);
  std::vector<float> weights = detail::with_mean_one(events.weights, ranks);
  if (options.half_life == no_decay || !ranks.any(events.items.entries() > 0)) return weights;
  detail::require_positive("half_life", options.half_life);
  detail::require<OptionError>(!events.times.empty() || events.items.entries() == 0,
                               "`half_life` needs a log with times; choose their column with `time_column`");
  constexpr double one_day = 86'400e6, least = 1e-4;
  const auto newest = static_cast<double>(ranks.largest(
      events.times.empty() ? std::numeric_limits<Time>::min() : std::ranges::max(events.times)));
  weights.resize(events.times.size(), 1);
  for (std::size_t e = 0; e < weights.size(); ++e) {
    const double age = (newest - static_cast<double>(events.times[e])) / one_day;
    weights[e] *= static_cast<float>(std::max(std::exp2(-age / options.half_life), least));
  }
  return weights;
}

/// A weight for each entry of `events.items.without_repeats()`. It is empty if the options and the log give
/// no reason for weights.
DRREC_COLD inline std::vector<float> pair_weights(const TimedEvents& events, EventWeightOptions options = {},
                                                  const Ranks& ranks = {}) {
  detail::require_between("repeats", options.repeats, 0, 1);
  const std::vector<float> weights = event_weights(events, options, ranks);
  if (weights.empty() && options.repeats == 0) return {};
  return detail::merged_repeats(events.items, weights, options.repeats);
}

}  // namespace drrec
