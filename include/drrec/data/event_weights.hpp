#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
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

namespace detail {

/// The `count` largest of all ranks' values, largest first. There must be that many.
template <Reducible T>
DRREC_COLD std::vector<T> largest_values(std::vector<T> values, Size count, const Ranks& ranks) {
  for (const bool own : {true, false}) {
    const auto end = values.begin() + std::min(count, std::ssize(values));
    std::nth_element(values.begin(), end, values.end(), std::greater());
    values.erase(end, values.end());
    if (own) values = ranks.gather<T>(values);
  }
  std::sort(values.begin(), values.end(), std::greater());
  return values;
}

/// How many of `count` events may be stray rows: one in `share`, but from ten to a million, and under a
/// third.
inline Size most_strays(Size count, Size share) {
  return std::min(std::clamp<Size>(count / share, 10, 1'000'000), (count - 1) / 3);
}

/// The time that ages count from. It is that of the newest event, without the strays: the last thousandth of
/// the events if they come over a half-life after all others, and the last fiftieth if ten days pass before
/// them too.
DRREC_COLD inline Time present_of(const std::vector<Time>& times, double half_life, const Ranks& ranks = {}) {
  const Size count = ranks.sum(std::ssize(times));
  const std::vector<Time> latest = largest_values(times, most_strays(count, 50) + 1, ranks);
  const auto days = [](Time from, Time to) {
    return (static_cast<double>(to) - static_cast<double>(from)) / one_day;
  };
  Size n = std::ssize(latest) - 1;
  while (n > 0 && days(latest[most_strays(count, 1000)], latest[n - 1]) <= half_life &&
         days(latest[n], latest[n - 1]) <= std::max(half_life, 10.0))
    --n;
  return latest[n];
}

/// The log's weights with a mean of 1. So that no mistyped one takes over, none counts for more than ten
/// times the largest but strays.
DRREC_COLD inline std::vector<float> tamed(std::vector<float> weights, const Ranks& ranks) {
  const Size count = ranks.sum(std::ssize(weights));
  const float sure = count > 0 ? largest_values(weights, most_strays(count, 1000) + 1, ranks).back() : 0;
  for (float& weight : weights) weight = sure > 0 ? std::min(weight, 10 * sure) : weight;
  return with_mean_one(std::move(weights), ranks);
}

}  // namespace detail

/// A weight for each entry of `events.items`: the log's own weight, scaled to a mean of 1, times its type's
/// and its decay. It is empty if they would all be 1. The mean and the newest event are those of all `ranks`.
DRREC_COLD inline std::vector<float> event_weights(const TimedEvents& events, EventWeightOptions options = {},
                                                   const Ranks& ranks = {}) {
  detail::require_timed_events(events);
  std::vector<float> weights = detail::tamed(events.weights, ranks);
  if (const EventTypes& types = events.types; !types.weights.empty()) {
    weights.resize(types.of_event.size(), 1);
    for (std::size_t e = 0; e < weights.size(); ++e) weights[e] *= types.weights[types.of_event[e]];
    weights = detail::with_mean_one(std::move(weights), ranks);
  }
  if (options.half_life == no_decay || !ranks.any(events.items.entries() > 0)) return weights;
  detail::require_positive("half_life", options.half_life);
  detail::require<OptionError>(!events.times.empty() || events.items.entries() == 0,
                               "`half_life` needs a log with times; choose their column with `time_column`");
  constexpr double least = 1e-4;
  const auto newest = static_cast<double>(detail::present_of(events.times, options.half_life, ranks));
  weights.resize(events.times.size(), 1);
  for (std::size_t e = 0; e < weights.size(); ++e) {
    const double age = std::max(newest - static_cast<double>(events.times[e]), 0.0) / detail::one_day;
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
