#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "drrec/core/detail/random.hpp"
#include "drrec/data/detail/new_events.hpp"
#include "drrec/data/detail/taken.hpp"
#include "drrec/serve/model_facts.hpp"

/// What an update and a check for drift ask of a batch: which of its events are new, and whether it can be
/// from the model's log at all. docs/production.md has the rules.
namespace drrec::detail {

/// False for a model that can tell an old event from a repeat neither by its time nor by its file.
inline bool knows_its_files(const TrainedModel& model) {
  return !model.events.times.empty() || !model.taken.empty();
}

struct Untaken {
  Log log;
  std::vector<Fingerprint> taken;  ///< The model's files, and the log's.
};

/// If the log or the model has no times, the log without the files that the model has taken.
DRREC_COLD inline Untaken untaken(const TrainedModel& model, Log log, const Ids& ids) {
  std::vector<Fingerprint> taken = model.taken;
  if (knows_its_files(model) && (log.times.empty() || model.events.times.empty()))
    drop_marked(log, take_files(log, ids, taken, !model.events.types.names.empty()));
  return {std::move(log), std::move(taken)};
}

/// Why the batch's times do not go on from the model's, if they do not. A few stray rows do no harm, and
/// pass.
DRREC_COLD inline std::optional<std::string> jump_in_time(const TrainedModel& model,
                                                          const TimedEvents& batch) {
  const std::vector<Time>& known = model.events.times;
  if (known.empty() || batch.times.empty()) return std::nullopt;
  const double half_life = half_lives_of(model).front();
  const auto days = [](Time from, Time to) {
    return (static_cast<double>(to) - static_cast<double>(from)) / one_day;
  };
  std::vector<Time> times = batch.times, all = known;
  const auto early = all.begin() + most_strays(std::ssize(all), 50);
  std::nth_element(all.begin(), early, all.end());
  const Time first = *early, present = present_of(known, std::min(half_life, 365.0));
  const double most = std::min(std::max(5 * half_life, 30.0), std::max(days(first, present), 5 * 365.0));
  std::sort(times.begin(), times.end());
  all.insert(all.end(), times.begin(), times.end());
  // Strays that the model has already may add up with the batch's, and so move the present.
  const Time last = std::max(times[(times.size() - 1) / 2], present_of(all, std::min(half_life, 365.0)));
  std::erase_if(all, [&](Time time) { return time <= present || time > last; });
  std::sort(all.begin(), all.end());
  double gap = days(times[times.size() / 2], first);
  const bool is_early = gap > most;
  Time before = present;
  for (const Time time : all) gap = std::max(gap, days(std::exchange(before, time), time));
  if (gap <= most) return std::nullopt;
  return sentence("their times jump by ", fixed(gap, 0),
                  is_early ? " days, to before the model's first" : " days, from the model's latest");
}

struct Joins {
  double distinct = 0, known = 0;
  [[nodiscard]] double share() const { return distinct > 0 ? known / distinct : 0; }
};

/// How many of the users or items of `later` are among those of `earlier`.
inline Joins joins_of(const std::vector<Index>& earlier, const std::vector<Index>& later) {
  Joins joins;
  for (std::size_t n = 0; n < later.size(); ++n) {
    joins.distinct += later[n] > 0 ? 1 : 0;
    joins.known += later[n] > 0 && n < earlier.size() && earlier[n] > 0 ? 1 : 0;
  }
  return joins;
}

/// Why the batch's IDs are not the model's, if they are not: they join under a fifth as often as those of the
/// model's own latest events joined the ones before them.
DRREC_COLD inline std::optional<std::string> failed_join(const TrainedModel& model,
                                                         const TimedEvents& batch) {
  const TimedEvents known = events_of(model);
  const auto counts = [](const Csr& events, bool of_users) {
    std::vector<Index> lengths(events.rows());
    for (Index user = 0; user < events.rows(); ++user)
      lengths[user] = events.offsets()[user + 1] - events.offsets()[user];
    return of_users ? lengths : events.column_counts();
  };
  const Index count = known.items.entries(),
              recent = std::min(std::max(batch.items.entries(), 100), count / 4);
  if (recent == 0) return std::nullopt;
  // With no times, a random sample stands for the latest events. It joins better than later sessions or news
  // would.
  std::vector<Time> times = known.times;
  if (!times.empty()) std::nth_element(times.begin(), times.end() - recent, times.end());
  const Random random(1, Purpose::drift);
  const auto is_recent = [&](Index /*user*/, Index e) {
    return times.empty() ? random.uniform(e) * count < recent : known.times[e] >= times[count - recent];
  };
  const Csr latest = events_where(known, is_recent).items,
            before = events_where(known, std::not_fn(is_recent)).items;
  std::string failed;
  int failures = 0;
  for (const bool of_users : {true, false}) {
    // A table's items are known before they have sold.
    const std::vector<Index> own =
        of_users ? counts(known.items, true) : std::vector<Index>(model.items(), 1);
    const Joins usual = joins_of(counts(before, of_users), counts(latest, of_users)),
                now = joins_of(own, counts(batch.items, of_users));
    if (usual.share() < 0.4 || usual.share() * now.distinct < 10 || 5 * now.share() >= usual.share())
      continue;
    failed += sentence(failures++ > 0 ? ", and " : "", fixed(100 * now.share(), 0), "% of their ",
                       of_users ? "users" : "items", " are known to it, where ",
                       fixed(100 * usual.share(), 0), "% is usual");
  }
  return failures >= (times.empty() ? 2 : 1) ? std::optional(failed) : std::nullopt;
}

/// Why new events cannot be from the model's log, if they cannot.
inline std::optional<std::string> why_foreign(const TrainedModel& model, const TimedEvents& batch) {
  const std::optional<std::string> jump = jump_in_time(model, batch);
  return jump ? jump : failed_join(model, batch);
}

struct NewEvents {
  TimedEvents events;
  std::vector<Fingerprint> taken;  ///< The model's files, and the log's.
  std::optional<std::string> why_foreign = {};
};

/// The events of a log that an update adds. Those that a journal has numbered are new, and were sent to this
/// very model, so only their times are questioned.
DRREC_COLD inline NewEvents new_events(const TrainedModel& model, const Log& log, const Ids& ids,
                                       bool is_graph) {
  const Index count = log.size();
  Log files = log, numbered = log;
  keep_events(files, [&](Index e) { return e < count - log.journalled; });
  keep_events(numbered, [&](Index e) { return e >= count - log.journalled; });
  Untaken rest = untaken(model, std::move(files), ids);
  NewEvents fresh{timed_histories(rest.log), std::move(rest.taken)};
  if (!knows_its_files(model) || (!fresh.events.times.empty() && !model.events.times.empty()))
    fresh.events = without_known(fresh.events, events_of(model));
  // A graph model that has kept only its distinct pairs stays so.
  if (!knows_its_files(model) && is_graph && model.events.items.rows() == 0 && log.journalled == 0)
    fresh.events = {fresh.events.items.without_repeats()};
  fresh.why_foreign = why_foreign(model, fresh.events);
  if (log.journalled == 0) return fresh;
  TimedEvents sure = timed_histories(numbered);
  // A model that was trained from another copy of these events has no position in their journal.
  if (!log.follows_model && !model.events.times.empty() && !sure.times.empty())
    sure = without_known(sure, model.events);
  if (!fresh.why_foreign) fresh.why_foreign = jump_in_time(model, sure);
  fresh.events = fresh.events.items.entries() > 0 ? joined(fresh.events, sure, 0).all : std::move(sure);
  return fresh;
}

}  // namespace drrec::detail
