#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "drrec/core/detail/random.hpp"
#include "drrec/data/detail/user_group.hpp"
#include "drrec/data/id_map.hpp"
#include "drrec/data/log.hpp"

namespace drrec {

/// How held-out events are to differ from training events. Shares are training : validation : test. A cut in
/// time moves to the nearest change of time, so that it divides no basket.
enum class Shift {
  random,      ///< No shift. Pairs 7:1:2, or users 8:1:1.
  popularity,  ///< Pairs 7:1:2, drawn with weight 1 / item degree. Each user and item keeps a training event.
  temporal,    ///< Each user's events 6:2:2, oldest first.
  timeline,    ///< All events 7:1:2, oldest first.
  user_group,  ///< Half the users, who resemble each other, are tested. The others split 8:1.
  leave_one_out  ///< Each user's last event is tested, and the one before it validates.
};

/// The shifts as the program and the manual name them, in the order above.
inline constexpr std::array<const char*, 6> shift_names{"random",   "popularity", "temporal",
                                                        "timeline", "user-group", "leave-one-out"};

/// One of `shift_names`.
inline const char* name_of(Shift shift) {
  return shift_names.at(static_cast<std::size_t>(shift));
}

/// How `split_log` and `hold_out` divide a log.
struct SplitOptions {
  Shift shift = Shift::random;  ///< The rule that picks the held-out events.
  bool by_user = false;         ///< For `random`: draw users, as for sequence models, instead of pairs.
  std::uint64_t seed = 1;       ///< `temporal`, `timeline` and `leave_one_out` draw nothing, and ignore it.

  /// For `timeline` in `split_log`: the events from this time on are the test, and the earlier ones split
  /// 7:1.
  std::optional<Time> at = {};

  /// Told now and then what share of a `user_group` split is done. It may throw.
  std::function<void(double)> on_progress = {};
};

/// Whether an event is for training, for validation or for the test.
enum class Part : std::uint8_t { train, valid, test };

namespace detail {

struct Shares {
  double valid, test;
};

inline constexpr double usual_validation_share = 0.1;

/// Of the two ends of the moment that holds the elements from `first` to before `end`, the one nearer to
/// `cut`. Neither end of all `count` elements will do, if there is a choice.
inline Size beside_moment(Size cut, Size first, Size end, Size count) {
  return first > 0 && (cut - first <= end - cut || end == count) ? first : end;
}

/// Divides a sequence of `count` elements into parts. Training keeps at least one element, and so does the
/// last part if `count` is at least 2.
class Cuts {
 public:
  Cuts(Size count, Shares shares) {
    const auto leaving = [&](double share) {
      const Size kept = std::llround((1 - share) * static_cast<double>(count));
      return std::max<Size>(1, share > 0 ? std::min(kept, count - 1) : count);
    };
    train_end_ = leaving(shares.valid + shares.test);
    valid_end_ = leaving(shares.test);
  }

  /// One element for each held-out part. The test gets its own first.
  static Cuts one_each(Size count, bool with_test) {
    const Size valid_end = with_test ? std::max<Size>(count - 1, 1) : count;
    return {std::max<Size>(valid_end - 1, 1), valid_end};
  }

  /// Moves the cuts so that events of one time stay together. `events` is in the order of time.
  [[nodiscard]] Cuts between_moments(const Log& log, Span<const Index> events) const {
    if (log.times.empty()) return *this;
    const auto moment = [&](Size place) {
      const auto [first, end] =
          std::equal_range(events.begin(), events.end(), events[place],
                           [&](Index a, Index b) { return log.times[a] < log.times[b]; });
      return std::pair<Size, Size>(first - events.begin(), end - events.begin());
    };
    const Size count = events.size();
    const auto moved = [&](Size cut) {
      return cut >= count ? count : beside_moment(cut, moment(cut).first, moment(cut).second, count);
    };
    Cuts cuts(moved(train_end_), moved(valid_end_));
    if (train_end_ == valid_end_ || cuts.train_end_ < cuts.valid_end_) return cuts;
    // Validation has lost its events. It takes the moment before the cut, or else the one after it.
    const Size before = moment(cuts.valid_end_ - 1).first;
    if (before > 0) return {before, cuts.valid_end_};
    const Size after = cuts.valid_end_ < count ? moment(cuts.valid_end_).second : count;
    return after < count ? Cuts(cuts.valid_end_, after) : Cuts(cuts.valid_end_, cuts.valid_end_);
  }

  [[nodiscard]] Size trained() const { return train_end_; }

  Part operator()(Size place) const {
    return place < train_end_ ? Part::train : (place < valid_end_ ? Part::valid : Part::test);
  }

 private:
  Cuts(Size train_end, Size valid_end) : train_end_(train_end), valid_end_(valid_end) {}

  Size train_end_, valid_end_;
};

/// `members` are those from `first` on, of `total`.
inline void divide_at_random(const std::vector<Index>& members, Shares shares, const Random& random,
                             std::vector<Part>& parts, Size first = 0, std::optional<Size> total = {}) {
  const auto all = static_cast<Index>(total.value_or(std::ssize(members)));
  const Cuts cuts(all, shares);
  for (Index k = 0; k < std::ssize(members); ++k)
    parts[members[k]] = cuts(random.permuted(static_cast<Index>(first + k), all));
}

inline void require_times_for_timeline(bool has_times) {
  require(has_times,
          "the timeline shift needs times; choose a column with `time_column`, or another `shift`");
}

inline std::vector<Index> users_with_events(const Log& log) {
  std::vector<bool> seen(log.user_count);
  for (const Index user : log.users) seen[user] = true;
  std::vector<Index> users;
  for (Index user = 0; user < log.user_count; ++user) {
    if (seen[user]) users.push_back(user);
  }
  return users;
}

inline std::vector<Part> parts_of_events(const std::vector<Part>& parts, const std::vector<Index>& owners) {
  std::vector<Part> of_events;
  of_events.reserve(owners.size());
  for (const Index owner : owners) of_events.push_back(parts[owner]);
  return of_events;
}

/// Draws distinct pairs without replacement, by Efraimidis and Spirakis's keys. All repeats of a pair go to
/// the same part.
inline std::vector<Part> split_pairs(const Log& log, Shares shares, const SplitOptions& options) {
  const bool weighted = options.shift == Shift::popularity;
  const std::vector<Index> first = first_of_pair(log);
  std::vector<Index> user_degrees(log.user_count), item_degrees(log.item_count);
  std::vector<std::pair<double, Index>> keys;
  for (Index e = 0; e < log.size(); ++e) {
    if (first[e] != e) continue;
    ++user_degrees[log.users[e]];
    ++item_degrees[log.items[e]];
    keys.emplace_back(0, e);
  }
  const Random random(options.seed, Purpose::split);
  for (auto& [key, e] : keys)
    key = -std::log1p(-random.uniform(e)) * (weighted ? item_degrees[log.items[e]] : 1);
  std::ranges::sort(keys);

  const double held_out = shares.valid + shares.test;
  const Size wanted = std::max<Size>(1, std::llround(held_out * static_cast<double>(keys.size())));
  std::vector<Index> drawn;
  for (const auto& [key, e] : keys) {
    if (std::ssize(drawn) == wanted) break;
    if (user_degrees[log.users[e]] == 1 || (weighted && item_degrees[log.items[e]] == 1)) continue;
    --user_degrees[log.users[e]];
    --item_degrees[log.items[e]];
    drawn.push_back(e);
  }
  // Early draws are of rarer items, so the draws are shuffled before validation and test share them.
  const Random shuffle(options.seed, Purpose::split, 1);
  const auto count = static_cast<Index>(drawn.size());
  const Size tested = std::llround(shares.test / held_out * count);
  std::vector<Part> parts(log.size(), Part::train);
  for (Index k = 0; k < count; ++k)
    parts[drawn[k]] = shuffle.permuted(k, count) < tested ? Part::test : Part::valid;
  return parts_of_events(parts, first);
}

/// Cuts each group's events by time. `cuts_of` gives the cuts for a number of events.
inline std::vector<Part> split_in_time(const Log& log, EventGroups events, Index groups,
                                       const std::function<Cuts(Size)>& cuts_of) {
  std::vector<Part> parts(log.size());
  for (Index group = 0; group < groups; ++group) {
    const Span<Index> own = events[group];
    sort_by_time(log, own);
    const Cuts cuts = own.empty() ? cuts_of(0) : cuts_of(own.size()).between_moments(log, own);
    for (Size k = 0; k < own.size(); ++k) parts[own[k]] = cuts(k);
  }
  return parts;
}

inline std::vector<Part> split_user_group(const Log& log, bool with_test, const SplitOptions& options) {
  const std::uint64_t seed = options.seed;
  std::vector<Index> users = users_with_events(log);
  const auto count = static_cast<Index>(users.size());
  const Index first = users[Random(seed, Purpose::split, 1).below(0, count)];
  const std::vector<bool> chosen = UserGroup(log).grow(
      first, with_test ? count / 2 : std::min((count + 9) / 10, count - 1), options.on_progress);
  std::vector<Part> parts(log.user_count, with_test ? Part::test : Part::valid);
  std::erase_if(users, [&](Index user) { return chosen[user]; });
  divide_at_random(users, {with_test ? 1.0 / 9 : 0, 0}, Random(seed, Purpose::split), parts);
  return parts_of_events(parts, log.users);
}

inline std::vector<Part> split_at(const Log& log, Time at) {
  require_no_bare_year("at", at, log);
  std::vector<Index> earlier;
  for (Index e = 0; e < log.size(); ++e) {
    if (log.times[e] < at) earlier.push_back(e);
  }
  require(!earlier.empty() && std::ssize(earlier) < log.size(), "the log has no event ",
          earlier.empty() ? "before" : "from", " the time in `at`; choose one within its span");
  sort_by_time(log, earlier);
  const Cuts cuts = Cuts(std::ssize(earlier), {1.0 / 8, 0}).between_moments(log, earlier);
  std::vector<Part> parts(log.size(), Part::test);
  for (Size k = 0; k < std::ssize(earlier); ++k) parts[earlier[k]] = cuts(k);
  return parts;
}

inline std::vector<Part> split_events(const Log& log, const SplitOptions& options, bool with_test) {
  if (log.size() == 0) return {};
  const auto shares = [&](double valid, double test) { return Shares{valid, with_test ? test : 0}; };
  if (options.shift == Shift::user_group) return split_user_group(log, with_test, options);
  if (options.shift == Shift::temporal || options.shift == Shift::leave_one_out) {
    return split_in_time(log, {log.users, log.user_count}, log.user_count, [&](Size count) {
      return options.shift == Shift::temporal ? Cuts(count, shares(0.2, 0.2))
                                              : Cuts::one_each(count, with_test);
    });
  }
  if (options.shift == Shift::timeline) {
    require_times_for_timeline(!log.times.empty());
    if (options.at) return split_at(log, *options.at);
    return split_in_time(log, {std::vector<Index>(log.size()), 1}, 1,
                         [&](Size count) { return Cuts(count, shares(usual_validation_share, 0.2)); });
  }
  if (options.shift == Shift::popularity || !options.by_user)
    return split_pairs(log, shares(usual_validation_share, 0.2), options);
  std::vector<Part> parts(log.user_count);
  divide_at_random(users_with_events(log), shares(usual_validation_share, 0.1),
                   Random(options.seed, Purpose::split), parts);
  return parts_of_events(parts, log.users);
}

/// Gives each row that is only evidence a part, so that training knows nothing of a held-out event or of what
/// followed it. `parts` has those of the `wanted` events, and the rows from `first_declined` on are declined.
DRREC_COLD inline void follow_targets(const Log& log, const std::vector<bool>& wanted, Index first_declined,
                                      const SplitOptions& options, std::vector<Part>& parts) {
  const bool by_user =
      options.shift == Shift::user_group || (options.shift == Shift::random && options.by_user);
  const bool by_pair = !by_user && (options.shift == Shift::random || options.shift == Shift::popularity);
  constexpr Time never = std::numeric_limits<Time>::max();
  // A row of a group is held out from the moment of the group's first held-out event on.
  const auto follow = [&](const std::vector<Index>& groups, const std::function<Time(Index)>& moment) {
    std::vector<std::array<Time, 3>> starts(std::ranges::max(groups) + 1,
                                            {never, never, options.at.value_or(never)});
    for (Index e = 0; e < log.size(); ++e) {
      Time& start = starts[groups[e]].at(static_cast<std::size_t>(parts[e]));
      if (wanted[e]) start = std::min(start, moment(e));
    }
    for (Index e = 0; e < log.size(); ++e) {
      const auto [train, valid, test] = starts[groups[e]];
      if (!wanted[e])
        parts[e] = std::max(
            parts[e], moment(e) >= test ? Part::test : (moment(e) >= valid ? Part::valid : Part::train));
    }
  };
  const bool is_timed = !log.times.empty();
  if (by_user) return follow(log.users, [](Index /*e*/) { return 0; });
  if (options.shift == Shift::timeline)
    return follow(std::vector<Index>(log.size()), [&](Index e) { return log.times[e]; });
  if (!by_pair)
    follow(log.users, [&](Index e) { return is_timed ? log.times[e] : (e < first_declined ? e : -1); });
  // The impression that led to a held-out event, or its refund, would give it away.
  if (by_pair || !is_timed) {
    follow(first_of_pair(log), [&](Index e) -> Time {
      if (e >= first_declined) return never - 1;
      return is_timed ? log.times[e] : (wanted[e] ? 0 : -1);
    });
  }
}

/// The events and the declined rows of one part. `parts` has one for each event of `with_declined(log)`.
DRREC_COLD inline Log part_of(Log log, const std::vector<Part>& parts, Part part) {
  if (log.declined) {
    Log rows = *log.declined;
    keep_events(rows, [&](Index e) { return parts[Size{log.size()} + e] == part; });
    log.declined = std::make_shared<Log>(std::move(rows));
  }
  keep_events(log, [&](Index e) { return parts[e] == part; });
  return log;
}

/// A part for each event of `with_declined(log)`. The shift's rule divides the events of the target type.
DRREC_ONCE std::vector<Part> split_parts(const Log& log, const SplitOptions& options, bool with_test) {
  require_log(log);
  require<OptionError>(!options.at || (options.shift == Shift::timeline && with_test),
                       "`at` needs `shift = timeline`");
  if (log.types.target == no_index && !log.declined) return split_events(log, options, with_test);
  const Log all = with_declined(log);
  std::vector<bool> wanted(all.size());
  for (Index e = 0; e < log.size(); ++e) wanted[e] = log.types.is_target(e);
  Log targets = log;
  keep_events(targets, [&](Index e) { return wanted[e]; });
  const std::vector<Part> of_targets = split_events(targets, options, with_test);
  std::vector<Part> parts(all.size(), Part::train);
  for (Index e = 0, next = 0; e < log.size(); ++e) parts[e] = wanted[e] ? of_targets[next++] : Part::train;
  if (all.size() > 0) follow_targets(all, wanted, log.size(), options, parts);
  return parts;
}

}  // namespace detail

/// The part that each event falls in. If the log has a target type, the shift's rule divides those events,
/// and docs/event-types.md says where the others go.
inline std::vector<Part> split_log(const Log& log, const SplitOptions& options = {}) {
  std::vector<Part> parts = detail::split_parts(log, options, true);
  parts.resize(log.size());
  return parts;
}

/// The events of one part, numbered as in `log`, and without its declined rows.
inline Log events_of(Log log, const std::vector<Part>& parts, Part part) {
  detail::require_log(log);
  detail::require(std::ssize(parts) == log.size(), "events_of: there must be a part for each event");
  log.declined = nullptr;
  return detail::part_of(std::move(log), parts, part);
}

/// Histories for choosing settings. Users and items are renumbered, those of `train` first.
struct ValidationSplit {
  /// Each user's training items, oldest first.
  Csr train, valid;  ///< `valid` has the held-out items, and may have more users and items than `train`.
  /// For each new user number, the number in the log.
  std::vector<Index> users = {}, items = {};  ///< `items` is the same for the items.
  std::vector<Time> train_times = {};         ///< For each entry of `train`, if the log has times.
  std::vector<float> train_weights = {};      ///< The same, if it has weights.
  Csr disliked = {};                          ///< The log's disliked items, with the new numbers.
  /// For each entry of `train`, if the log has types.
  EventTypes train_types = {}, valid_types = {};  ///< `valid_types` is the same for `valid`.
  TimedEvents declined = {};           ///< The declined rows that go with `train`. It may have no rows.
  std::vector<Time> valid_times = {};  ///< For each entry of `valid`, if the log has times.
};

/// Holds events out of a part of a log, as `hold_out` would of the whole.
struct detail::Splitter {
  virtual ~Splitter() = default;
  /// The split has no numbers in the log, so `split_ids` gets its IDs.
  virtual ValidationSplit hold_out(const Log& log, const Ids& ids, const SplitOptions& options,
                                   Ids& split_ids) const = 0;
};

/// Holds out validation data and no test data: a tenth, a fifth for `temporal`, or each user's last event for
/// `leave_one_out`. For `user_group` the validation users are the group, so that they are shifted as test
/// users would be.
inline ValidationSplit hold_out(const Log& log, const SplitOptions& options = {}) {
  const std::vector<Part> all_parts = detail::split_parts(log, options, false),
                          parts(all_parts.begin(), all_parts.begin() + log.size());
  std::vector<Index> user_numbers(log.user_count, no_index), item_numbers(log.item_count, no_index);
  ValidationSplit split;
  const auto renumber = [](std::vector<Index>& values, std::vector<Index>& numbers, std::vector<Index>& old) {
    for (Index& value : values) {
      if (numbers[value] == no_index) {
        numbers[value] = static_cast<Index>(old.size());
        old.push_back(value);
      }
      value = numbers[value];
    }
    return static_cast<Index>(old.size());
  };
  const auto renumbered = [&](Part part) {
    Log events = events_of(log, parts, part);
    events.disliked = {};
    events.user_count = renumber(events.users, user_numbers, split.users);
    events.item_count = renumber(events.items, item_numbers, split.items);
    return timed_histories(events);
  };
  TimedEvents train = renumbered(Part::train);
  split.train = std::move(train.items);
  split.train_times = std::move(train.times);
  split.train_weights = std::move(train.weights);
  split.train_types = std::move(train.types);
  if (log.declined) {
    Log rows = *log.declined;
    for (Index& user : rows.users) user = user_numbers[user];
    for (Index& item : rows.items) item = item_numbers[item];
    detail::keep_events(rows, [&](Index e) {
      return all_parts[log.size() + e] == Part::train && rows.users[e] != no_index &&
             rows.items[e] != no_index;
    });
    split.declined = detail::declined_of({.user_count = split.train.rows(),
                                          .item_count = split.train.cols(),
                                          .declined = std::make_shared<Log>(std::move(rows))});
  }
  TimedEvents valid = renumbered(Part::valid);
  split.valid = std::move(valid.items);
  split.valid_types = std::move(valid.types);
  split.valid_times = std::move(valid.times);
  split.disliked = Csr(static_cast<Index>(split.items.size()));
  for (Size n = 0; log.disliked.rows() > 0 && n < std::ssize(split.users); ++n) {
    std::vector<Index> row;
    const Index user = split.users[n];
    for (const Index item : user < log.disliked.rows() ? log.disliked.row(user) : Span<const Index>()) {
      if (item_numbers[item] != no_index) row.push_back(item_numbers[item]);
    }
    split.disliked.push_row(row);
  }
  return split;
}

/// The IDs of a split's users and items, given those of its log.
inline Ids ids_of(const ValidationSplit& split, const Ids& of_log) {
  Ids ids;
  for (const Index user : split.users) ids.users.add(of_log.users.id(user));
  for (const Index item : split.items) ids.items.add(of_log.items.id(item));
  return ids;
}

}  // namespace drrec
