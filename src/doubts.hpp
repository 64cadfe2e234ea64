#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "drrec/data/split.hpp"
#include "drrec/eval/holdout.hpp"
#include "drrec/serve/drift.hpp"
#include "drrec/train/update.hpp"

/// The warnings that the program and the Python package both give. They name options in backticks.
namespace drrec::compiled {

using Doubts = std::vector<std::string>;

inline Size count_distinct(const std::vector<Index>& numbers, Index bound) {
  std::vector<char> seen(bound);
  for (const Index number : numbers) seen[number] = 1;
  return std::ranges::count(seen, 1);
}

struct LogCounts {
  Size users, items, events;  ///< The first two count those that have an event.
};

inline LogCounts counts_of(const Log& log, const Ranks& ranks = {}) {
  std::vector<Index> seen(log.item_count);
  for (const Index item : log.items) seen[item] = 1;
  ranks.reduce(seen, Ranks::Op::max);
  return {ranks.sum(count_distinct(log.users, log.user_count)), std::ranges::count(seen, 1),
          ranks.sum<Size>(log.size())};
}

/// For a training log, in which this means that a column is not what it seems.
inline Doubts doubts_of(const Log& log, const Ranks& ranks = {}) {
  const auto [users, items, events] = counts_of(log, ranks);
  if (events < 20) return {};
  if (users == events)
    return {"no user has a second event; check `user_column`, and that a row holds one item"};
  if (users == 1) return {"there is only one user; check `user_column`"};
  if (items == 1) return {"there is only one item; check `item_column`"};
  return {};
}

/// Throws if a part is empty. `name` is the log's.
inline Doubts check_split(const std::string& name, const Log& log, const std::vector<Part>& parts,
                          Shift shift) {
  for (const auto& [part, noun] :
       {std::pair(Part::train, "train"), {Part::valid, "valid"}, {Part::test, "test"}}) {
    detail::require(std::ranges::find(parts, part) != parts.end(), name, ": the ",
                    shift_names.at(static_cast<std::size_t>(shift)), " shift leaves no event for ", noun,
                    "; use a log with more events for each user and item, or another `shift`");
  }
  if (log.disliked.entries() == 0) return {};
  return {
      "the parts hold no rows below `min_rating`, so a model of them may recommend what a user rated low; "
      "train on the log itself to leave that out"};
}

/// Many users are new, or much of the truth is out of reach.
inline Doubts doubts_of(const Holdout& holdout, Family family) {
  const auto percent = [](Size part, Size all) {
    return strings::sentence(std::rint(100.0 * part / all), '%');
  };
  const Size users = holdout.ranked_users(), unreachable = holdout.unreachable_pairs();
  Doubts doubts;
  // Sequence models are usually tested on new users alone.
  if (5 * holdout.new_users() > users && (holdout.new_users() < users || family == Family::graph)) {
    doubts.push_back(percent(holdout.new_users(), users) +
                     " of the users are not in training, so 80% of their events here serve as history, which "
                     "often raises the metrics; compare models on the known users, and check the filters and "
                     "the IDs if you expected more of those");
  }
  if (4 * unreachable > holdout.pairs()) {
    doubts.push_back(strings::sentence(
        "no list can hold ", percent(unreachable, holdout.pairs()), " of the pairs",
        unreachable == holdout.pairs() ? ", so every metric is 0: they are " : ": most are ",
        holdout.why_unreachable()));
  }
  if (holdout.repeats_validation())
    doubts.emplace_back("these are the validation events, so the metrics are no independent test");
  return doubts;
}

inline Doubts doubts_of(Shift shift, const Log& log) {
  if ((shift != Shift::temporal && shift != Shift::leave_one_out) || !log.times.empty()) return {};
  return {strings::sentence("there are no times, so the ", shift_names.at(static_cast<std::size_t>(shift)),
                            " shift takes each user's rows to be oldest first")};
}

inline Doubts doubts_of(const UpdateResult& result, const TrainedModel& before, const Log& log) {
  const std::string rule = "a pair that the model knows counts as a duplicate";
  if (log.size() > 0 && log.times.empty() && !before.events.times.empty())
    return {"these events have no times, so they get the model's latest, and " + rule +
            "; check `time_column`"};
  if (before.events.times.empty() && result.duplicates > 0)
    return {"the model holds no times, so " + rule + "; to count repeats, train anew on a log with times"};
  return {};
}

inline Doubts doubts_of(const Drift& drift, const TrainedModel& model, const Log& log) {
  const bool timed = !log.times.empty() && !model.events.times.empty();
  if (timed || 2 * drift.metrics.number_or("seen_pairs", 0) <= drift.events) return {};
  return {
      "most of these pairs are known to the model, and without times, old events cannot be told from new "
      "ones; give only the new ones"};
}

}  // namespace drrec::compiled
