#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "drrec/data/catalogue.hpp"
#include "drrec/forms/detail/growth.hpp"
#include "drrec/serve/detail/later_events.hpp"
#include "drrec/serve/freeze.hpp"
#include "drrec/train/detail/probe.hpp"
#include "drrec/train/detail/rehearsal.hpp"
#include "drrec/train/trainer.hpp"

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
};

/// What `update_model` returns.
struct UpdateResult {
  TrainedModel model;    ///< Ready to serve and to save. Its validation metrics are still the old model's.
  Index events = 0;      ///< Those that were added.
  Index duplicates = 0;  ///< Those that the model already had.
  /// The number of users that the old model did not have.
  Index new_users = 0, new_items = 0;  ///< `new_items` is the same for items.
  Index epochs = 0;                    ///< Of the warm training; with parts, the most of any part.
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
    histories_ = for_family(family_, events_.all.items);
    const auto table = options_.table ? options_.table : model_.table;
    if (table) features_ = features_of(*table, ids.items, histories_.cols());
    counts_ = histories_.column_counts();
    result_.model =
        freeze(model_.settings(), updated(model_.settings(), model_.form()), histories_,
               {&ids, &model_.also_seen, model_.keep_seen, &events_.all, &disliked, {}, table, &declined});
    result_.model.validation = model_.validation;
    result_.model.notes = model_.notes;
    result_.model.reading = model_.reading;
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
    Untaken fresh = untaken(model_, log, ids);
    taken_ = std::move(fresh.taken);
    TimedEvents later = timed_histories(fresh.log);
    if (!knows_its_files(model_) || (!later.times.empty() && !known.times.empty()))
      later = without_known(later, known);
    // A graph model that has kept only its distinct pairs stays so.
    if (!knows_its_files(model_) && family_ == Family::graph && model_.events.items.rows() == 0)
      later = {later.items.without_repeats()};
    if (const auto cause = options_.force ? std::nullopt : why_foreign(model_, later))
      fail("these events do not seem to be from the model's log: ", *cause,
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

  void tell(double done) const {
    if (options_.on_progress) options_.on_progress(done);
  }

  /// A model with no epochs is fitted again, after any parts, and any other goes on from where it is.
  DRREC_COLD Form updated(const Settings& stored, const Form& form) {
    const Description& model = trainer_.models().of(stored);
    // A file may lack an option that was added after it was written.
    Settings settings = trainer_.models().resolve(model.name, stored).settings;
    if (!model.has_epochs) {
      TrainingData data{histories_,
                        &events_.all,
                        family_,
                        [this](double done) { tell(done); },
                        {},
                        form.parts,
                        features_ ? &*features_ : nullptr};
      data.network = form.has_network() ? form.tensors : Tensors();
      for (FormPart& part : data.parts)
        part.form = std::make_shared<Form>(updated(part.settings, *part.form));
      return trainer_.fit({settings, data}).form;
    }
    require<OptionError>(model.can_start_warm || options_.epochs.has_value(), model.title,
                         " has no start_from, so it is trained anew; give `epochs`");
    if (!model.can_start_warm) return fitted(settings, events_.all, histories_, *options_.epochs, nullptr);

    // Each update draws other negatives and batches than the last.
    const std::uint64_t seed =
        (settings.contains("seed") ? settings["seed"].as<std::uint64_t>() : 0) + events_.all.items.entries();
    if (settings.contains("seed")) settings.set("seed", seed);
    if (settings.contains("lr"))
      settings.set("lr", options_.lr.value_or(
                             std::max(settings["lr"].as<double>() * model.warm.lr_share, smallest_option)));
    const Form start = grown(form, events_.all.items, model_.users(), model_.items(), seed);
    // New items with no event get their vectors from their tokens, which needs no training.
    if (result_.events == 0 && !options_.epochs) return fitted(settings, events_.all, histories_, 0, &start);
    if (form.kind == FormKind::encoder) {
      const auto context = static_cast<Index>(
          std::max(settings.number_or("history_length", 50), settings.number_or("min_history", 1)));
      const TimedEvents some = rehearsal(events_, context, seed);
      return fitted(settings, some, for_family(family_, some.items),
                    options_.epochs.value_or(model.warm.epochs), &start);
    }
    const double percent = 100.0 * result_.events / events_.all.items.entries();
    const auto epochs = static_cast<Index>(std::ceil(model.warm.epochs * std::sqrt(std::max(percent, 0.1))));
    return fitted(settings, events_.all, histories_, options_.epochs.value_or(epochs), &start);
  }

  DRREC_COLD Form fitted(const Settings& settings, const TimedEvents& timed, const Csr& events, Index epochs,
                         const Form* start) {
    Index done = 0;
    const FitHooks hooks{.on_epoch = [&](const EpochReport& report) {
      done = report.epoch;
      tell(1.0 * done / epochs);
      return true;
    }};
    const FitOptions fit{.epochs = epochs,
                         .on_progress = [&](double share) { tell((done + share) / epochs); }};
    const std::vector<float> weights =
        TrainingData{.events = histories_, .timed = &events_.all, .family = family_}.weights(settings);
    const std::vector<float> totals = weights.empty() ? weights : column_weights({histories_, weights});
    const TrainingData data{.events = events,
                            .timed = &timed,
                            .family = family_,
                            .features = features_ ? &*features_ : nullptr,
                            .item_counts = counts_,
                            .item_weights = totals};
    Fitted fitted = trainer_.fit({settings, data, fit, {{hooks}}, start});
    if (!fitted.result) return std::move(fitted.form);
    require<Interrupted>(fitted.result->stop != StopReason::callback,
                         "interrupted before the model was updated");
    require(fitted.result->stop != StopReason::diverged, "the update's training diverged; lower `lr`");
    result_.epochs = std::max(result_.epochs, epochs);
    return std::move(fitted.form);
  }

  const Trainer& trainer_;
  const TrainedModel& model_;
  const UpdateOptions& options_;
  Family family_;
  JoinedEvents events_;
  std::vector<Fingerprint> taken_;
  Csr histories_;
  std::vector<Index> counts_;
  std::optional<ItemFeatures> features_;
  UpdateResult result_;
};

}  // namespace detail

/// The same model, having learned from more events. `log` was read into `ids`, which began as a copy of the
/// model's, so users and items keep their numbers. Events that the model already has are left out.
/// It throws for events that cannot be from that log, and for a result that ranks clearly worse.
/// docs/production.md has the method.
inline UpdateResult update_model(const Trainer& trainer, const TrainedModel& model, const Log& log,
                                 const Ids& ids, const UpdateOptions& options = {}) {
  return detail::Update(trainer, model, options).run(log, ids);
}

}  // namespace drrec
