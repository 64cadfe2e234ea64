#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "drrec/data/split.hpp"
#include "drrec/eval/holdout.hpp"
#include "drrec/train/update.hpp"

/// The warnings that the program and the Python package both give. They name options in backticks.
namespace drrec::compiled {

using Doubts = std::vector<std::string>;

/// Many users are new, or much of the truth is out of reach.
inline Doubts doubts_of(const Holdout& holdout, Family family) {
  const auto percent = [](Size part, Size all) {
    return strings::sentence(std::rint(100.0 * part / all), '%');
  };
  const Size users = holdout.queries().size(), unreachable = holdout.unreachable_pairs();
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
  if (shift != Shift::temporal || !log.times.empty()) return {};
  return {"there are no times, so the temporal shift takes each user's rows to be oldest first"};
}

inline Doubts doubts_of(const UpdateResult& result, const TrainedModel& before, const Log& log) {
  const std::string rule = "a pair that the model knows counts as a duplicate";
  if (log.times.empty() && !before.events.times.empty())
    return {"these events have no times, so they get the model's latest, and " + rule +
            "; check `time_column`"};
  if (before.events.times.empty() && result.duplicates > 0)
    return {"the model holds no times, so " + rule + "; to count repeats, train anew on a log with times"};
  return {};
}

}  // namespace drrec::compiled
