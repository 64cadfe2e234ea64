#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "drrec/forms/detail/growth.hpp"
#include "drrec/serve/detail/later_events.hpp"
#include "drrec/train/detail/probe.hpp"
#include "drrec/train/detail/rehearsal.hpp"
#include "drrec/train/forget.hpp"

namespace drrec {

/// For `update_model`. `epochs` and `lr` have no effect on a model that has no epochs.
struct UpdateOptions {
  /// How long training goes on. By default, `Description::warm` and the share of new events decide. A model
  /// with no `start_from` is trained from scratch, and needs this.
  std::optional<Index> epochs = {};
  std::optional<double> lr = {};  ///< The learning rate of a warm start. By default a share of the model's.

  /// Called now and then with the share of a model's training that is done. It may throw `Interrupted`.
  std::function<void(double)> on_progress = {};
  /// Take events that do not seem to be from the model's log, and keep a result that ranks clearly worse.
  bool force = false;
  /// The table that replaces the model's. Make it with that one as `ItemTableOptions::earlier`, and call
  /// `add_items`.
  std::shared_ptr<const ItemTable> table = {};
  /// Then forget the events that are more than this many days older than the latest. Users and items that
  /// are left with none go too, so the others may get new numbers.
  std::optional<double> max_age = {};
};

/// What `update_model` returns.
struct UpdateResult {
  TrainedModel model;    ///< Ready to serve and to save. Its validation metrics are still the old model's.
  Index events = 0;      ///< Those that were added.
  Index duplicates = 0;  ///< Those that the model already had.
  /// The number of users that the old model did not have.
  Index new_users = 0, new_items = 0;  ///< `new_items` is the same for items.
  Index epochs = 0;                    ///< Of the warm training; with parts, the most of any part.
  Index removed_events = 0;            ///< Those past `UpdateOptions::max_age`.
};

namespace detail {

/// One call of `update_model`.
class Update {
 public:
  Update(const Trainer& trainer, const TrainedModel& model, const UpdateOptions& options)
      : trainer_(trainer), model_(model), options_(options), family_(family_of(model, trainer.models())) {
    check(model);
    require_count("epochs", options.epochs.value_or(1), 1);
    require_positive("lr", options.lr.value_or(1));
  }

  DRREC_COLD UpdateResult run(const Log& log, const Ids& ids) {
    add_events(log, ids);
    const Csr disliked = cut_to(events_.all.items, {&model_.disliked, &log.disliked}).as_sets();
    const TimedEvents declined = all_declined(log);
    if (result_.events + result_.new_users + result_.new_items == 0 && !options_.table &&
        declined.items.entries() == model_.declined.items.entries()) {
      result_.model = model_;
      if (disliked.entries() > 0) result_.model.disliked = disliked;
      return std::move(result_);
    }
    const Refit refit(trainer_, model_,
                      {.ids = &ids,
                       .validation = &model_.also_seen,
                       .timed = &events_.all,
                       .disliked = &disliked,
                       .table = options_.table ? options_.table : model_.table,
                       .declined = &declined},
                      options_.on_progress);
    result_.model = refit.model([&](const Description& model, Settings settings, const Form& form) {
      return trained_on(refit, model, std::move(settings), form);
    });
    result_.model.taken = taken_;
    if (!options_.force) require_no_worse();
    return std::move(result_);
  }

 private:
  DRREC_COLD void add_events(const Log& log, const Ids& ids) {
    require_same_numbers(model_, log);
    for (const auto& [own, given] :
         {std::pair(&model_.ids.users, &ids.users), {&model_.ids.items, &ids.items}}) {
      for (Index n = 0; n < own->size(); ++n) {
        require(given->find(own->id(n)) == n,
                "the IDs must start with the model's; read the new events with a copy of its ids");
      }
    }
    const TimedEvents known = events_of(model_);
    require(log.size() == 0 || known.weights.empty() == log.weights.empty(), "the model was trained ",
            known.weights.empty()
                ? "without event weights, and these events have some; leave out `weight_column`"
                : "with event weights, and these events have none; give `weight_column`");
    const auto target_of = [](const EventTypes& types) {
      return types.target != no_index ? shown(types.names[types.target]) : "any type";
    };
    require(log.size() == 0 || known.types.target == no_index || !log.types.names.empty(),
            "the model predicts ", target_of(known.types),
            ", and these events have no types; give `event_column`");
    require(log.types.target == no_index || target_of(log.types) == target_of(known.types),
            "the model predicts ", target_of(known.types), "; to change its `target`, train it anew");
    NewEvents fresh = new_events(model_, log, ids, family_ == Family::graph);
    taken_ = std::move(fresh.taken);
    const TimedEvents& later = fresh.events;
    if (fresh.why_foreign && !options_.force)
      fail("these events do not seem to be from the model's log: ", *fresh.why_foreign,
           "; check their columns and their times, or pass `force`");
    result_.events = later.items.entries();
    result_.duplicates = log.size() - result_.events;
    result_.new_users = log.user_count - model_.users();
    result_.new_items = log.item_count - model_.items();
    events_ = joined(known, later,
                     known.times.empty() || !later.times.empty()
                         ? 0
                         : present_of(known.times, half_lives_of(model_).front()));
  }

  /// Only a ranker keeps these.
  [[nodiscard]] DRREC_COLD TimedEvents all_declined(const Log& log) const {
    TimedEvents later = declined_of(log);
    if (!model_.form().has_network() || later.items.entries() == 0) return model_.declined;
    if (model_.declined.items.entries() == 0) return later;
    const std::vector<Time>& times = model_.declined.times;
    return joined(model_.declined, without_known(later, model_.declined),
                  times.empty() ? 0 : std::ranges::max(times))
        .all;
  }

  /// Clearly worse is under half the hits, by more than four standard deviations.
  DRREC_COLD void require_no_worse() const {
    const Probe probe(events_.all, model_.items());
    const Index before = probe.hits(trainer_.serve(model_)),
                after = probe.hits(trainer_.serve(result_.model));
    require(2 * after >= before || before - after <= 4 * std::sqrt(before + after),
            "the updated model ranks clearly worse than the old one: it finds the last item of ", after,
            " of ", probe.users(), " recent users, where that finds ", before,
            "; check the events and any `lr`, or pass `force`");
  }

  /// A model with epochs goes on from where it is.
  DRREC_COLD Form trained_on(const Refit& refit, const Description& model, Settings settings,
                             const Form& form) {
    const auto fitted = [&](Index epochs, const Form* start, const TimedEvents* some = nullptr) {
      result_.epochs = std::max(result_.epochs, epochs);
      return refit.trained(settings, epochs, start, some);
    };
    require<OptionError>(model.can_start_warm || options_.epochs.has_value(), model.title,
                         " has no start_from, so it is trained anew; give `epochs`");
    if (!model.can_start_warm) return fitted(*options_.epochs, nullptr);

    // Each update draws other negatives and batches than the last.
    const std::uint64_t seed =
        (settings.contains("seed") ? settings["seed"].as<std::uint64_t>() : 0) + events_.all.items.entries();
    if (settings.contains("seed")) settings.set("seed", seed);
    if (settings.contains("lr"))
      settings.set("lr", options_.lr.value_or(
                             std::max(settings["lr"].as<double>() * model.warm.lr_share, smallest_option)));
    const Form start = grown(form, events_.all.items, model_.users(), model_.items(), seed);
    // New items with no event get their vectors from their tokens, which needs no training.
    if (result_.events == 0 && !options_.epochs) return fitted(0, &start);
    if (form.kind == FormKind::encoder) {
      const auto context = static_cast<Index>(
          std::max(settings.number_or("history_length", 50), settings.number_or("min_history", 1)));
      const TimedEvents some = rehearsal(events_, context, seed);
      return fitted(options_.epochs.value_or(model.warm.epochs), &start, &some);
    }
    const double percent = 100.0 * result_.events / events_.all.items.entries();
    const auto epochs = static_cast<Index>(std::ceil(model.warm.epochs * std::sqrt(std::max(percent, 0.1))));
    return fitted(options_.epochs.value_or(epochs), &start);
  }

  const Trainer& trainer_;
  const TrainedModel& model_;
  const UpdateOptions& options_;
  Family family_;
  JoinedEvents events_;
  std::vector<Fingerprint> taken_;
  UpdateResult result_;
};

DRREC_COLD inline UpdateResult update_within_age(const Trainer& trainer, const TrainedModel& model, Log log,
                                                 const Ids& ids, const UpdateOptions& options) {
  const double age = options.max_age.value_or(0);
  // Stray rows from the far future must not age the others.
  const auto present = [&](const TrainedModel& own) {
    return present_of(own.events.times, std::min(age, 30.0));
  };
  const auto oldest = [&](const TrainedModel& own) {
    return static_cast<Time>(std::max(static_cast<double>(present(own)) - age * one_day, -9e18));
  };
  // Events that an earlier update has dropped would look new again.
  const Time least = oldest(model);
  const Index first_journalled = log.size() - log.journalled;
  const auto stays = [&](Index e) { return log.times.empty() || log.times[e] >= least; };
  for (Index e = first_journalled; e < log.size(); ++e) log.journalled -= stays(e) ? 0 : 1;
  keep_events(log, stays);

  UpdateResult result = Update(trainer, model, options).run(log, ids);
  const Time before = oldest(result.model);
  const Size left =
      std::ranges::count_if(result.model.events.times, [&](Time time) { return time >= before; });
  require(options.force || before <= present(model) || 10 * left >= model.events.items.entries(),
          "these events are so much later that `max_age` would remove all of the model's own, and leave ",
          left, "; check their times, or pass `force`");
  ForgetResult fewer = forget(trainer, result.model, {.before = before}, options.on_progress);
  result.model = std::move(fewer.model);
  result.removed_events = fewer.events;
  for (const auto side : std::array{&Ids::users, &Ids::items}) {
    Index& added = (side == &Ids::users ? result.new_users : result.new_items) = 0;
    for (Index n = (model.ids.*side).size(); n < (ids.*side).size(); ++n)
      added += (result.model.ids.*side).find((ids.*side).id(n)) != no_index ? 1 : 0;
  }
  return result;
}

}  // namespace detail

/// The same model, having learned from more events. `log` was read into `ids`, which began as a copy of the
/// model's, so users and items keep their numbers. Events that the model already has are left out.
/// It throws for events that cannot be from that log, and for a result that ranks clearly worse.
/// docs/production.md has the method.
inline UpdateResult update_model(const Trainer& trainer, const TrainedModel& model, const Log& log,
                                 const Ids& ids, const UpdateOptions& options = {}) {
  detail::require_positive("max_age", options.max_age.value_or(1));
  detail::require<OptionError>(!options.max_age || !model.events.times.empty(),
                               "`max_age` needs a model that holds times");
  return options.max_age ? detail::update_within_age(trainer, model, log, ids, options)
                         : detail::Update(trainer, model, options).run(log, ids);
}

}  // namespace drrec
