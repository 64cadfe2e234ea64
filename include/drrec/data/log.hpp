#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <memory>
#include <numeric>
#include <vector>

#include "drrec/core/csr.hpp"
#include "drrec/data/event_types.hpp"

namespace drrec {

/// Microseconds since the Unix epoch, in UTC.
using Time = std::int64_t;

namespace detail {
struct Splitter;

/// The events of one file, by which a model knows a file with no times again.
struct Fingerprint {
  Size events = 0, hash = 0;
  bool operator==(const Fingerprint&) const = default;
};

}  // namespace detail

/// Events, in the order of their file: event e is an interaction between `users[e]` and `items[e]`.
struct Log {
  /// All user indices are below this. Some users may have no event.
  Index user_count = 0, item_count = 0;  ///< All item indices are below `item_count`.
  /// The user index of each event.
  std::vector<Index> users = {}, items = {};  ///< `items` has the item index of each event.
  std::vector<Time> times = {};               ///< Empty if the log has no timestamps.
  std::vector<float> weights = {};            ///< Empty if the log has none. They are not negative.

  /// Each user's items that were rated too low to be events. Lists leave them out. It may have no rows.
  Csr disliked = {};

  /// Set by a reader that gives only a part of a log, which cannot be split alone. This is not public API.
  std::shared_ptr<const detail::Splitter> splitter = {};
  /// For each file that it was read from, the number of events up to its end. Empty: it counts as one file.
  std::vector<Index> file_ends = {};
  /// Those files before `min_count` was applied, if they have no times. This is not public API.
  std::vector<detail::Fingerprint> fingerprints = {};
  EventTypes types = {};  ///< Empty if the log has none.
  /// Rows that are no choice of their user's, such as impressions and refunds, or null. They have types, are
  /// numbered as the events are, and are evidence for a ranker.
  std::shared_ptr<const Log> declined = {};
  /// How many of the last events are from a `Journal`. This is not public API.
  Index journalled = 0;
  bool follows_model = false;  ///< Whether those were read from a model's position. Nor is this.

  /// The number of events.
  [[nodiscard]] Index size() const { return static_cast<Index>(users.size()); }

  /// Equal if the events are, in their order, whatever files they came from.
  bool operator==(const Log& other) const {
    return user_count == other.user_count && item_count == other.item_count && users == other.users &&
           items == other.items && times == other.times && weights == other.weights &&
           disliked == other.disliked && types == other.types;
  }
};

/// Each user's events, oldest first, with repeats.
struct TimedEvents {
  Csr items = {};                   ///< A row for each user, with an entry for each event.
  std::vector<Time> times = {};     ///< For each entry of `items`, or empty.
  std::vector<float> weights = {};  ///< The same.
  EventTypes types = {};            ///< The same.

  /// Equal if the items, the times, the weights and the types all are.
  bool operator==(const TimedEvents&) const = default;
};

namespace detail {

inline constexpr Time one_second = 1'000'000, one_day = 86'400 * one_second;

/// Times before this, in 1973, are more likely to be counters than dates.
inline constexpr Time least_likely_time = 100'000'000 * one_second;

/// "2024" parses as a count of seconds, which makes sense only if the log's times are small counters.
inline void require_no_bare_year(const char* option, Time cut, const Log& log) {
  const Time year = cut / one_second;
  const auto is_date = [](Time time) { return time >= least_likely_time; };
  require(year < 1900 || year >= 2100 || std::none_of(log.times.begin(), log.times.end(), is_date), '`',
          option, " = ", year, "` would be seconds since 1970; write the year as ", year, "-01-01");
}

inline void require_times_and_weights(Size events, const std::vector<Time>& times,
                                      const std::vector<float>& weights) {
  require(
      (times.empty() || std::ssize(times) == events) && (weights.empty() || std::ssize(weights) == events),
      "events and any times and weights must be equally long");
  for (const float weight : weights) {
    require(weight >= 0 && weight <= largest_option, "an event's weight must be from 0 to 1e30, not ",
            weight);
  }
}

inline void require_timed_events(const TimedEvents& events) {
  require_times_and_weights(events.items.entries(), events.times, events.weights);
  require_types(events.items.entries(), events.types);
}

inline void require_log(const Log& log) {
  to_index("Log: events", std::ssize(log.users));
  require(log.items.size() == log.users.size() && (log.times.empty() || log.times.size() == log.users.size()),
          "Log: users, items and any times must be equally long");
  require_times_and_weights(log.size(), log.times, log.weights);
  require_types(log.size(), log.types);

  require(log.disliked.rows() <= log.user_count && log.disliked.cols() <= log.item_count,
          "Log: disliked has more users or items than the log");
  require_indices("Log: users", Span<const Index>(log.users), 0, log.user_count);
  require_indices("Log: items", Span<const Index>(log.items), 0, log.item_count);
}

/// Removes the events e for which keeps(e) is false. `keeps` may look at event e and later ones.
template <std::predicate<Index> Keeps>
void keep_events(Log& log, const Keeps& keeps) {
  Index kept = 0;
  auto end = log.file_ends.begin();
  for (Index e = 0; e < log.size(); ++e) {
    while (end != log.file_ends.end() && *end <= e) *end++ = kept;
    if (!keeps(e)) continue;
    log.users[kept] = log.users[e];
    log.items[kept] = log.items[e];
    if (!log.times.empty()) log.times[kept] = log.times[e];
    if (!log.weights.empty()) log.weights[kept] = log.weights[e];
    if (!log.types.of_event.empty()) log.types.of_event[kept] = log.types.of_event[e];
    ++kept;
  }
  std::fill(end, log.file_ends.end(), kept);
  log.users.resize(kept);
  log.items.resize(kept);
  if (!log.times.empty()) log.times.resize(kept);
  if (!log.weights.empty()) log.weights.resize(kept);
  if (!log.types.of_event.empty()) log.types.of_event.resize(kept);
}

/// The events' numbers, grouped by user or item and otherwise in ascending order.
class EventGroups {
 public:
  EventGroups(const std::vector<Index>& keys, Index groups)
      : offsets_(static_cast<std::size_t>(groups) + 1), events_(keys.size()) {
    for (const Index key : keys) ++offsets_[key];
    std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
    for (auto e = static_cast<Index>(keys.size()); e-- > 0;) events_[--offsets_[keys[e]]] = e;
  }

  Span<Index> operator[](Index group) {
    return {events_.data() + offsets_[group], offsets_[group + 1] - offsets_[group]};
  }

  Span<const Index> operator[](Index group) const {
    return {events_.data() + offsets_[group], offsets_[group + 1] - offsets_[group]};
  }

 private:
  std::vector<Index> offsets_, events_;
};

/// Sorts events' numbers. Events with equal times keep the file's order.
inline void sort_by_time(const Log& log, Span<Index> events) {
  if (log.times.empty()) return;
  std::sort(events.begin(), events.end(), [&](Index a, Index b) {
    return log.times[a] != log.times[b] ? log.times[a] < log.times[b] : a < b;
  });
}

/// For each event, the first event with the same user and item.
inline std::vector<Index> first_of_pair(const Log& log) {
  EventGroups of_user(log.users, log.user_count);
  std::vector<Index> first(log.size()), latest(log.item_count, no_index);
  for (Index user = 0; user < log.user_count; ++user) {
    for (const Index e : of_user[user]) {
      Index& seen = latest[log.items[e]];
      if (seen == no_index || log.users[seen] != user) seen = e;
      first[e] = seen;
    }
  }
  return first;
}

}  // namespace detail

/// Each user's events, oldest first, with their times and weights. Equal times keep the file's order.
inline TimedEvents timed_histories(const Log& log) {
  detail::require_log(log);
  detail::EventGroups of_user(log.users, log.user_count);
  TimedEvents all{Csr(log.item_count), {}, {}, log.types.without_events()};
  all.times.reserve(log.times.size());
  all.weights.reserve(log.weights.size());
  for (Index user = 0; user < log.user_count; ++user) {
    const Span<Index> row = of_user[user];
    detail::sort_by_time(log, row);
    for (Index& entry : row) {
      if (!log.times.empty()) all.times.push_back(log.times[entry]);
      if (!log.weights.empty()) all.weights.push_back(log.weights[entry]);
      if (!log.types.of_event.empty()) all.types.of_event.push_back(log.types.of_event[entry]);
      entry = log.items[entry];
    }
    all.items.push_row(row);
  }
  return all;
}

/// Each user's items, oldest first, with repeats. Events with equal times keep the file's order.
inline Csr histories(const Log& log) {
  detail::require_log(log);
  if (log.times.empty()) return Csr::from_pairs(log.user_count, log.item_count, log.users, log.items);
  return timed_histories(log).items;
}

namespace detail {

/// The inverse of `timed_histories`.
DRREC_COLD inline Log log_of(const TimedEvents& events) {
  Log log{events.items.rows(),
          events.items.cols(),
          {},
          {events.items.columns().begin(), events.items.columns().end()},
          events.times,
          events.weights};
  for (Index user = 0; user < log.user_count; ++user)
    log.users.insert(log.users.end(), events.items.row(user).size(), user);
  log.types = events.types;
  return log;
}

/// A log's declined rows, with a row for each of its users. There are no rows if it has none.
DRREC_COLD inline TimedEvents declined_of(const Log& log) {
  if (!log.declined || log.declined->size() == 0) return {};
  Log rows = *log.declined;
  rows.user_count = log.user_count;
  rows.item_count = log.item_count;
  return timed_histories(rows);
}

/// The log with its declined rows as further events, after the others. Events with no type get one with no
/// name.
DRREC_COLD inline Log with_declined(Log log) {
  const std::shared_ptr<const Log> more = std::exchange(log.declined, nullptr);
  if (!more) return log;
  require_log(*more);
  if (log.types.names.empty()) log.types.of_event.assign(log.size(), log.types.add(""));
  const EventTypes types = typed_like(log.types, more->types, more->size());
  log.types = {std::move(log.types.of_event), types.names, types.target, types.weights};
  const auto append = [](auto& to, const auto& from) { to.insert(to.end(), from.begin(), from.end()); };
  append(log.users, more->users);
  append(log.items, more->items);
  append(log.times, more->times);
  append(log.types.of_event, types.of_event);
  if (!log.weights.empty()) log.weights.resize(log.size());
  require_log(log);
  return log;
}

/// Each user's items in the events of the target type. `types` are those of the entries of `events`.
DRREC_COLD inline Csr targets_of(const Csr& events, const EventTypes& types) {
  if (types.target == no_index) return events;
  Csr targets(events.cols());
  std::vector<Index> row;
  for (Index user = 0; user < events.rows(); ++user, targets.push_row(std::exchange(row, {}))) {
    for (Index e = events.offsets()[user]; e < events.offsets()[user + 1]; ++e) {
      if (types.is_target(e)) row.push_back(events.columns()[e]);
    }
  }
  return targets;
}

}  // namespace detail

}  // namespace drrec
