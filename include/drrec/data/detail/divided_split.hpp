#pragma once

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "drrec/data/detail/dealer.hpp"
#include "drrec/data/split.hpp"

/// `hold_out` for a log whose users are divided among ranks. It holds out the events that one process would.
namespace drrec::detail {

inline void require_divisible(Shift shift) {
  const char* name = shift_names.at(static_cast<std::size_t>(shift));
  require<OptionError>(
      shift != Shift::popularity && shift != Shift::user_group, "`shift = ", name,
      "` needs the whole log on one rank; divide the log with drrec split and pass `valid`, or pass "
      "`epochs`, or another `shift`");
}

/// In `split_pairs`, a user's pair with the largest key is never drawn, and the others go by their keys.
inline std::vector<Part> divided_pairs(const Ranks& ranks, const Log& log, Shares shares,
                                       std::uint64_t seed) {
  const std::vector<Index> first = first_of_pair(log);
  const Random random(seed, Purpose::split);
  const auto key_of = [&](Index e) { return std::bit_cast<Size>(random.uniform(log.places[e])); };
  std::vector<Size> largest(log.user_count, -1), keys;
  Size pairs = 0;
  for (Index e = 0; e < log.size(); ++e) {
    if (first[e] != e) continue;
    ++pairs;
    const Size key = key_of(e), beaten = std::min(key, largest[log.users[e]]);
    largest[log.users[e]] = std::max(key, largest[log.users[e]]);
    if (beaten >= 0) keys.push_back(beaten);
  }
  std::ranges::sort(keys);
  const Size wanted = std::max<Size>(1, std::llround(shares.valid * static_cast<double>(ranks.sum(pairs))));
  const Size last = smallest_with(ranks, keys, wanted);
  std::vector<Part> parts(log.size());
  for (Index e = 0; e < log.size(); ++e) {
    const Size key = key_of(first[e]);
    parts[e] = key <= last && key < largest[log.users[e]] ? Part::valid : Part::train;
  }
  return parts;
}

inline std::vector<Part> divided_timeline(const Ranks& ranks, const Log& log, Shares shares) {
  require_times_for_timeline(!log.times.empty() || log.size() == 0);
  const Size kept = Cuts(ranks.sum<Size>(log.size()), shares).trained();
  std::vector<Size> keys = log.times;
  std::ranges::sort(keys);
  const Time last_time = smallest_with(ranks, keys, kept);
  const Size earlier = ranks.sum<Size>(std::ranges::lower_bound(keys, last_time) - keys.begin());
  keys.clear();
  for (Index e = 0; e < log.size(); ++e) {
    if (log.times[e] == last_time) keys.push_back(log.places[e]);
  }
  std::ranges::sort(keys);
  const std::pair last(last_time, smallest_with(ranks, keys, kept - earlier));
  std::vector<Part> parts(log.size());
  for (Index e = 0; e < log.size(); ++e)
    parts[e] = std::pair(log.times[e], Size{log.places[e]}) <= last ? Part::train : Part::valid;
  return parts;
}

inline std::vector<Part> divided_parts(const Ranks& ranks, const Log& log, const SplitOptions& options) {
  require_divisible(options.shift);
  const Shares shares{usual_validation_share, 0};
  if (options.shift == Shift::timeline) return divided_timeline(ranks, log, shares);
  if (options.shift != Shift::random) return split_parts(log, options, false);
  if (!options.by_user) return divided_pairs(ranks, log, shares, options.seed);
  const std::vector<Index> users = users_with_events(log);
  std::vector<Part> parts(log.user_count);
  divide_at_random(users, shares, Random(options.seed, Purpose::split), parts, ranks);
  return parts_of_events(parts, log.users);
}

/// The users are dealt out anew, so the split has no numbers in the log. `part_ids` gets its IDs.
inline ValidationSplit divided_hold_out(const Ranks& ranks, const Log& log, const Ids& ids,
                                        const SplitOptions& options, Ids& part_ids) {
  require_log(log);
  require(log.places.size() == log.users.size(), "on several ranks, `hold_out` needs a log from a LogReader");
  const std::vector<Part> parts = divided_parts(ranks, log, options);
  Dealer dealer(ranks);
  const auto dealt = [&](Part part) {
    return timed_histories(dealer.deal(events_of(log, parts, part), ids.users, ids.items, part_ids));
  };
  TimedEvents train = dealt(Part::train);
  ValidationSplit split{std::move(train.items), dealt(Part::valid).items};
  split.train_times = std::move(train.times);
  split.train_weights = std::move(train.weights);
  Log dislikes;
  for (Index user = 0; user < log.disliked.rows(); ++user) {
    for (const Index item : log.disliked.row(user)) {
      dislikes.users.push_back(user);
      dislikes.items.push_back(part_ids.items.find(ids.items.id(item)));
    }
  }
  split.disliked = dealer.sets_of(std::move(dislikes), part_ids);
  return split;
}

}  // namespace drrec::detail
