#pragma once

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "drrec/cluster/detail/dealer.hpp"
#include "drrec/data/split.hpp"

/// `hold_out` for a log whose users are divided among ranks. It holds out the events that one process would.
namespace drrec::detail {

inline void require_divisible(Shift shift) {
  require<OptionError>(
      shift != Shift::popularity && shift != Shift::user_group, "`shift = ", name_of(shift),
      "` needs the whole log on one rank; divide the log with drrec split and pass `valid`, or pass "
      "`epochs`, or another `shift`");
}

/// The parts that the timeline shift gives a rank's events, with no test.
inline std::vector<Part> timeline_parts(const Log& log, const Ranks& ranks) {
  require_times_for_timeline(!log.times.empty() || log.size() == 0);
  const Size kept = Cuts(ranks.sum<Size>(log.size()), {usual_validation_share, 0}).trained();
  std::vector<Size> keys = log.times;
  std::ranges::sort(keys);
  const Size count = ranks.sum<Size>(log.size());
  const Time at_cut = smallest_with(ranks, keys, std::min(kept + 1, count));
  const Size first = ranks.sum<Size>(std::ranges::lower_bound(keys, at_cut) - keys.begin()),
             end = ranks.sum<Size>(std::ranges::upper_bound(keys, at_cut) - keys.begin());
  const bool trains_on_it = beside_moment(kept, first, end, count) == end;
  std::vector<Part> parts(log.size());
  for (Index e = 0; e < log.size(); ++e)
    parts[e] = log.times[e] < at_cut || (log.times[e] == at_cut && trains_on_it) ? Part::train : Part::valid;
  return parts;
}

class DividedSplitter final : public Splitter {
 public:
  /// `places` has each event's number in the whole log.
  DividedSplitter(Ranks ranks, std::vector<Index> places)
      : ranks_(std::move(ranks)), places_(std::move(places)) {}

  /// The split's users are divided among the ranks again, so a user may change rank.
  ValidationSplit hold_out(const Log& log, const Ids& ids, const SplitOptions& options,
                           Ids& split_ids) const override {
    require_log(log);
    require(places_.size() == log.users.size(), "Log: a rank's share cannot be changed");
    const std::vector<Part> parts = parts_of(log, options);
    Dealer dealer(ranks_);
    const auto dealt = [&](Part part) {
      PlacedLog events{log, places_};
      events.keep([&](Index e) { return parts[e] == part; });
      return timed_histories(dealer.deal(std::move(events), ids.users, ids.items, split_ids));
    };
    TimedEvents train = dealt(Part::train);
    TimedEvents valid = dealt(Part::valid);
    ValidationSplit split{std::move(train.items), std::move(valid.items)};
    split.valid_times = std::move(valid.times);
    split.train_times = std::move(train.times);
    split.train_weights = std::move(train.weights);
    PlacedLog dislikes;
    for (Index user = 0; user < log.disliked.rows(); ++user) {
      for (const Index item : log.disliked.row(user)) {
        dislikes.users.push_back(user);
        dislikes.items.push_back(split_ids.items.find(ids.items.id(item)));
      }
    }
    split.disliked = dealer.sets_of(std::move(dislikes), split_ids);
    return split;
  }

 private:
  /// In `split_pairs`, a user's pair with the largest key is never drawn, and the others go by their keys.
  [[nodiscard]] std::vector<Part> by_pairs(const Log& log, Shares shares, std::uint64_t seed) const {
    const std::vector<Index> first = first_of_pair(log);
    const Random random(seed, Purpose::split);
    const auto key_of = [&](Index e) { return std::bit_cast<Size>(random.uniform(places_[e])); };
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
    const Size wanted =
        std::max<Size>(1, std::llround(shares.valid * static_cast<double>(ranks_.sum(pairs))));
    const Size last = smallest_with(ranks_, keys, wanted);
    std::vector<Part> parts(log.size());
    for (Index e = 0; e < log.size(); ++e) {
      const Size key = key_of(first[e]);
      parts[e] = key <= last && key < largest[log.users[e]] ? Part::valid : Part::train;
    }
    return parts;
  }

  [[nodiscard]] std::vector<Part> parts_of(const Log& log, const SplitOptions& options) const {
    require_divisible(options.shift);
    const Shares shares{usual_validation_share, 0};
    if (options.shift == Shift::timeline) return timeline_parts(log, ranks_);
    if (options.shift != Shift::random) return split_parts(log, options, false);
    if (!options.by_user) return by_pairs(log, shares, options.seed);
    const std::vector<Index> users = users_with_events(log);
    std::vector<Part> parts(log.user_count);
    const Run all = ranks_.run_of(std::ssize(users));
    divide_at_random(users, shares, Random(options.seed, Purpose::split), parts, all.first, all.total);
    return parts_of_events(parts, log.users);
  }

  Ranks ranks_;
  std::vector<Index> places_;
};

}  // namespace drrec::detail
