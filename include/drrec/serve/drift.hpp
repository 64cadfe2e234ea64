#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "drrec/core/detail/value_text.hpp"
#include "drrec/data/catalogue.hpp"
#include "drrec/data/detail/item_shift.hpp"
#include "drrec/eval/evaluation.hpp"
#include "drrec/serve/detail/later_events.hpp"
#include "drrec/serve/recommender.hpp"

namespace drrec {

/// For `measure_drift`.
struct DriftOptions {
  /// The total variation must exceed `by_chance` by at least this to count as drift, even if the difference
  /// is significant.
  double least_shift = 0.05;
  bool by_week = false;      ///< Also fill in `Drift::periods`.
  Index eval_users = 20000;  ///< The most users that are ranked for the accuracy.
  std::uint64_t seed = 1;    ///< For the sample of users, and for the draws that estimate chance.

  /// Called now and then with the share of the users that is ranked, from 0 again for each period. It may
  /// throw.
  std::function<void(double)> on_progress = {};
};

/// How some events differ from those that a model was trained on.
struct DriftMeasures {
  Index events = 0;  ///< The number of events that were measured.
  /// The number of distinct users in those events.
  Index users = 0, items = 0;  ///< `items` is the number of distinct items in them.
  /// The share of those users who have no training event.
  double new_user_share = 0, new_item_share = 0;  ///< `new_item_share` is that of the items the model lacks.

  /// Half the sum, over the items, of the absolute difference between their shares of the model's events and
  /// of these. It runs from 0 to 1. A small sample has a large one even with no drift.
  double total_variation = 0, by_chance = 0;  ///< `by_chance` is its mean over 99 draws with no drift.
  /// Whether `total_variation` is above that of every draw, and at least `least_shift` above their mean.
  bool drifted = false;

  double accuracy = 0;       ///< The model's, by `Drift::metric`.
  NamedValues metrics = {};  ///< The whole summary of that evaluation.
};

/// The new events of one week, or of `Drift::weeks_in_period` weeks.
struct DriftPeriod {
  Time start = 0;          ///< Midnight at the start of its first day, in microseconds since 1970.
  DriftMeasures measures;  ///< Its events, compared with the model's.
};

/// An item's share of the model's events, and of the new ones.
struct ItemChange {
  Index item = 0;  ///< Its number in the IDs that the new events were read with.
  /// Its share of the model's events, from 0 to 1.
  double before = 0, after = 0;  ///< `after` is its share of the new events.
};

/// The result of `measure_drift`. The inherited members measure all new events together.
struct Drift : DriftMeasures {
  Index duplicates = 0;              ///< Events that the model has, by their times. They are left out.
  std::string metric;                ///< The first of the model's validation metrics, or else "ndcg@20".
  std::optional<double> validation;  ///< The model's `metric` on validation data, if it has stored one.
  /// The ten items, or fewer, whose share grew most, the largest change first.
  std::vector<ItemChange> risen, fallen;  ///< `fallen` is the same for the shares that shrank.

  /// With `by_week`, if the events have times. Past two years, a period is several weeks.
  std::vector<DriftPeriod> periods;
  Index weeks_in_period = 1;  ///< The length of each period. It keeps their number to at most 104.

  /// A sentence that says whether the data has drifted.
  std::string verdict, advice;  ///< `advice` says what to do next.
};

namespace detail {

class DriftMeter {
 public:
  DriftMeter(const Recommender& server, const TrainedModel& model, const DriftOptions& options)
      : server_(server), model_(model), options_(options), known_(events_of(model)) {
    require_between("least_shift", options.least_shift, 0, 1);
    if (!known_.times.empty()) latest_ = present_of(known_.times, half_lives_of(model).front());
    reference_ = as_model_counts(known_, 2);
    for (const auto& [name, value] : model.validation) {
      const bool monitored = name.starts_with("ndcg@") || name.starts_with("recall@");
      const Index k = value_in(name.substr(name.find('@') + 1)).as<Index>();
      if (drift_.validation || !monitored || !value.is_number() || k < 1) continue;
      drift_.metric = name;
      drift_.validation = value.as<double>();
      k_ = k;
    }
    if (!drift_.validation) drift_.metric = "ndcg@20";
  }

  DRREC_COLD Drift run(const Log& log) {
    require_same_numbers(model_, log);
    TimedEvents events = timed_histories(log);
    // Without times, a known pair may well be a new purchase.
    if (!events.times.empty() && !known_.times.empty()) events = without_known(events, known_);
    drift_.duplicates = log.size() - events.items.entries();
    static_cast<DriftMeasures&>(drift_) = measured(events);
    find_changes(as_model_counts(events, 3));
    if (options_.by_week && !events.times.empty()) measure_periods(events);
    judge();
    if (const auto cause = why_foreign(model_, events)) {
      drift_.drifted = true;
      drift_.verdict = "These events do not seem to be from the model's log: " + *cause + '.';
      drift_.advice = "Check their columns and their times before you update the model with them.";
    }
    return std::move(drift_);
  }

 private:
  /// A model with a half-life has mostly forgotten old events, so each event is sampled with its weight as
  /// the probability. A model that kept no repeats is compared by distinct pairs.
  [[nodiscard]] DRREC_COLD Csr as_model_counts(const TimedEvents& events, Size stream) const {
    const double half_life = half_lives_of(model_).front() * one_day;
    const Random random(options_.seed, Purpose::drift, stream);
    Csr kept = events_where(events, [&](Index /*user*/, Index e) {
                 if (events.times.empty() || known_.times.empty()) return true;
                 const double age = static_cast<double>(latest_) - static_cast<double>(events.times[e]);
                 return random.uniform(e) < std::exp2(-age / half_life);
               }).items;
    return has_repeats_ ? kept : kept.without_repeats();
  }

  [[nodiscard]] DRREC_COLD DriftMeasures measured(const TimedEvents& events) const {
    DriftMeasures m{events.items.entries()};
    if (m.events == 0) return m;
    const std::vector<Index> counts = events.items.column_counts();
    for (Index user = 0; user < events.items.rows(); ++user) {
      if (events.items.row(user).empty()) continue;
      ++m.users;
      m.new_user_share += user >= model_.users() || model_.histories.row(user).empty() ? 1 : 0;
    }
    for (Index item = 0; item < events.items.cols(); ++item) {
      if (counts[item] == 0) continue;
      ++m.items;
      m.new_item_share += item >= model_.items() ? 1 : 0;
    }
    m.new_user_share /= m.users;
    m.new_item_share /= m.items;
    const ItemShift shift = item_shift(reference_, as_model_counts(events, 3), options_.seed);
    m.total_variation = shift.total_variation;
    m.by_chance = shift.by_chance;
    m.drifted =
        m.total_variation > shift.most_by_chance && m.total_variation - m.by_chance >= options_.least_shift;
    const Holdout holdout =
        holdout_for(model_, events, {.most_users = options_.eval_users, .seed = options_.seed});
    m.metrics = evaluate_at(server_, holdout, {k_}, 0, options_.on_progress).summary;
    m.accuracy = m.metrics.number_or(drift_.metric, 0);
    return m;
  }

  DRREC_COLD void find_changes(const Csr& later) {
    constexpr std::size_t most = 10;
    if (later.entries() == 0 || reference_.entries() == 0) return;
    std::vector<ItemChange> changes(later.cols());
    const std::vector<Index> before = reference_.column_counts(), after = later.column_counts();
    for (Index item = 0; item < later.cols(); ++item) {
      changes[item] = {item, item < reference_.cols() ? 1.0 * before[item] / reference_.entries() : 0,
                       1.0 * after[item] / later.entries()};
    }
    std::stable_sort(changes.begin(), changes.end(), [](const ItemChange& a, const ItemChange& b) {
      return a.after - a.before > b.after - b.before;
    });
    for (std::size_t n = 0; n < std::min(most, changes.size()); ++n) {
      const ItemChange &up = changes[n], &down = changes[changes.size() - 1 - n];
      if (up.after > up.before) drift_.risen.push_back(up);
      if (down.after < down.before) drift_.fallen.push_back(down);
    }
  }

  /// The first period starts on the day of the first event. One with no events is left out.
  DRREC_COLD void measure_periods(const TimedEvents& events) {
    constexpr Time most_periods = 104;
    const auto day_of = [](Time time) { return time / one_day - (time % one_day < 0 ? 1 : 0); };
    const Time first = day_of(std::ranges::min(events.times)),
               days = day_of(present_of(events.times, 90)) - first + 1;
    drift_.weeks_in_period = static_cast<Index>(ceil_div(days, 7 * most_periods));
    const Time length = Time{7} * drift_.weeks_in_period;
    for (Time start = first; start < first + days; start += length) {
      const TimedEvents some = events_where(events, [&](Index /*user*/, Index e) {
        return day_of(events.times[e]) >= start && day_of(events.times[e]) < start + length;
      });
      if (!some.times.empty()) drift_.periods.push_back({start * one_day, measured(some)});
    }
  }

  DRREC_COLD void judge() {
    const bool has_new = drift_.new_user_share > 0 || drift_.new_item_share > 0;
    if (drift_.events == 0) {
      drift_.verdict = "No drift can be seen: there is no event that the model does not have.";
      drift_.advice = "Give it later events.";
    } else if (drift_.drifted) {
      drift_.verdict = "The data has drifted: people pick other items than the model was trained on.";
      drift_.advice =
          half_lives_of(model_).front() == no_decay
              ? "Update the model with these events. It weighs old events like new ones, so if the "
                "drift lasts, train it again with a half-life, or search under the timeline shift."
              : "Update the model with these events. If the drift lasts, search again under the "
                "timeline shift.";
    } else {
      drift_.verdict = drift_.by_chance > 0.8 || drift_.by_chance == 0
                           ? "No drift can be seen, but these are too few events to show any but the largest."
                           : "No drift: people pick much the same items as the model was trained on.";
      drift_.advice = has_new ? "Update the model with them, so that it can serve the new users and items."
                              : "Nothing needs to be done.";
    }
  }

  const Recommender& server_;
  const TrainedModel& model_;
  const DriftOptions& options_;
  TimedEvents known_;
  bool has_repeats_ = known_.items.without_repeats().entries() < known_.items.entries();
  Time latest_ = 0;
  Csr reference_;
  Index k_ = 20;
  Drift drift_;
};

}  // namespace detail

/// Compares new events with those that a model was trained on. `server` serves that model, and `log` was read
/// with a copy of the model's `ids`. docs/production.md has the method.
inline Drift measure_drift(const Recommender& server, const TrainedModel& model, const Log& log,
                           const DriftOptions& options = {}) {
  return detail::DriftMeter(server, model, options).run(log);
}

}  // namespace drrec
