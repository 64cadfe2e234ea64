#pragma once

#include <algorithm>
#include <functional>
#include <tuple>
#include <utility>
#include <vector>

#include "drrec/data/log.hpp"

/// Sets later events beside those that a model has. The later ones may have more users and more items.
namespace drrec::detail {

/// The first entry of a user's row and the one past it. A user beyond the last row has none.
inline std::pair<Index, Index> entries_of(const Csr& rows, Index user) {
  return user < rows.rows() ? std::pair(rows.offsets()[user], rows.offsets()[user + 1]) : std::pair(0, 0);
}

/// The events for which keeps(user, entry) is true. Every user keeps their row.
DRREC_COLD inline TimedEvents events_where(const TimedEvents& events,
                                           const std::function<bool(Index, Index)>& keeps) {
  TimedEvents kept{Csr(events.items.cols()), {}, {}, events.types.without_events()};
  std::vector<Index> row;
  for (Index user = 0; user < events.items.rows(); ++user) {
    row.clear();
    for (auto [e, end] = entries_of(events.items, user); e < end; ++e) {
      if (!keeps(user, e)) continue;
      row.push_back(events.items.columns()[e]);
      if (!events.times.empty()) kept.times.push_back(events.times[e]);
      if (!events.weights.empty()) kept.weights.push_back(events.weights[e]);
      if (!events.types.of_event.empty()) kept.types.of_event.push_back(events.types.of_event[e]);
    }
    kept.items.push_row(row);
  }
  return kept;
}

/// The events of `later` that `known` does not have. Where both have times, a known event accounts for one
/// later event of the same user, item and time. Otherwise it accounts for all of its user and item. Where
/// both have types, those must be the same too.
DRREC_COLD inline TimedEvents without_known(const TimedEvents& later, const TimedEvents& known) {
  const bool timed = !later.times.empty() && !known.times.empty();
  const bool typed = !later.types.of_event.empty() && !known.types.of_event.empty();
  const EventTypes later_types = typed_like(known.types, later.types, 0);
  const auto key_of = [&](const TimedEvents& events, Index e) {
    const EventTypes& types = &events == &known ? known.types : later_types;
    return std::tuple(events.items.columns()[e], timed ? events.times[e] : 0, typed ? types.of_event[e] : 0);
  };
  std::vector<std::tuple<Index, Time, Index>> keys;
  std::vector<Index> matched;  // For each run of equal keys, at its first: how many later events matched it.
  Index keys_user = no_index;
  return events_where(later, [&](Index user, Index entry) {
    if (std::exchange(keys_user, user) != user) {
      keys.clear();
      for (auto [e, end] = entries_of(known.items, user); e < end; ++e) keys.push_back(key_of(known, e));
      std::sort(keys.begin(), keys.end());
      matched.assign(keys.size(), 0);
    }
    const auto [first, last] = std::equal_range(keys.begin(), keys.end(), key_of(later, entry));
    return first == last || (timed && matched[first - keys.begin()]++ >= last - first);
  });
}

struct JoinedEvents {
  TimedEvents all;
  std::vector<Index> first_added;  ///< For each user, the entry of their first later event, or `no_index`.
};

/// Merges the two, with the users and items of `later`. The result has times and types only if `known` has,
/// and later events with no time then get the time `latest`. Either both inputs have weights, or neither.
DRREC_COLD inline JoinedEvents joined(const TimedEvents& known, const TimedEvents& later, Time latest) {
  const EventTypes types = typed_like(known.types, later.types, later.items.entries());
  JoinedEvents both{{Csr(later.items.cols()), {}, {}, types.without_events()},
                    std::vector<Index>(later.items.rows(), no_index)};
  const bool timed = !known.times.empty();

  const auto time_of = [&](const TimedEvents& events, Index e) {
    return timed && !events.times.empty() ? events.times[e] : latest;
  };
  std::vector<Index> row;
  for (Index user = 0; user < later.items.rows(); ++user) {
    auto [old, old_end] = entries_of(known.items, user);
    auto [added, added_end] = entries_of(later.items, user);
    for (row.clear(); old < old_end || added < added_end;) {
      const bool is_added =
          old == old_end || (added < added_end && time_of(later, added) < time_of(known, old));
      if (is_added && both.first_added[user] == no_index)
        both.first_added[user] = to_index("events", both.all.items.entries() + std::ssize(row));
      const TimedEvents& source = is_added ? later : known;
      const Index e = is_added ? added++ : old++;
      row.push_back(source.items.columns()[e]);
      if (timed) both.all.times.push_back(time_of(source, e));
      if (!source.weights.empty()) both.all.weights.push_back(source.weights[e]);
      if (!types.names.empty())
        both.all.types.of_event.push_back((is_added ? types : known.types).of_event[e]);
    }
    both.all.items.push_row(row);
  }
  return both;
}

}  // namespace drrec::detail
