#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

#include "drrec/data/catalogue.hpp"
#include "drrec/data/detail/taken.hpp"
#include "drrec/data/split.hpp"
#include "drrec/eval/holdout.hpp"
#include "drrec/registry/description.hpp"
#include "drrec/serve/freeze.hpp"

namespace drrec {

/// How a `TrainingSet` reads its log and validates.
struct TrainingSetOptions {
  Family family = Family::graph;  ///< With `graph`, each pair of a user and an item is kept once.

  /// Validation events, numbered as the log is. They count as seen in the trained model.
  const Csr* validation = nullptr;

  /// Without those, a part of the log is held out for validation by this rule, and the final model is trained
  /// on the whole log. With neither, nothing is validated.
  std::optional<Shift> hold_out = {};

  /// Whether lists keep seen items, in validation and in the trained model. By default the model decides.
  std::optional<bool> keep_seen = {};
  Index eval_users = 20000;  ///< The most users that validation ranks.
  std::uint64_t seed = 1;    ///< For the split, the sample of users and the model.

  /// Validate only on held-out users who also have training events, provided that they are most of them.
  bool known_users = false;

  /// Called now and then with the share of a slow split that is done. It may throw.
  std::function<void(double)> on_progress = {};

  /// If there are several, the logs and the IDs are this rank's shares, from a `cluster::LogReader`.
  Ranks ranks = {};
  /// What the items are. `add_items` must have put them into the log's catalogue.
  std::shared_ptr<const ItemTable> table = {};
  /// The end of `validation`. It ranks only the items that the table says were added by then. By default it
  /// is now.
  std::optional<Time> validation_end = {};
};

/// A log, ready for any number of models of one family to train and validate on.
class TrainingSet {
 public:
  /// Events to train on, and what a model that was trained on them keeps.
  struct Stage {
    Csr events;                ///< Each user's items, oldest first, as the family reads them.
    const Ids* ids = nullptr;  ///< The IDs of this stage's numbers. Null: the numbers, as text.
    Csr also_seen = {};      ///< Validation events. They are not trained on, and count as seen in the model.
    TimedEvents timed = {};  ///< `events` with their repeats, times and weights.
    Csr disliked = {};       ///< What each user rated too low, which lists never hold.
    std::optional<ItemFeatures> features = {};  ///< If there is a table of items.
  };

  /// `ids` names the log's users and items, and must outlive it. With none, the IDs are the numbers as text.
  DRREC_COLD TrainingSet(const Log& log, const Ids* ids, const TrainingSetOptions& options = {})
      : TrainingSet(timed_histories(log), ids, options, true) {
    whole_.disliked = log.disliked;
    taken_ = log.fingerprints;
    if (taken_.empty() && log.times.empty() && ids != nullptr && !options.ranks.several())
      detail::take_files(log, *ids, taken_);
    if (options.validation != nullptr || !options.hold_out) return;
    ValidationSplit split = held_out(log, ids, *options.hold_out);
    if (options.table) add_table_to(split);
    if (options.known_users) split.valid = of_known_users(split.valid, split.train.rows());
    part_ = {for_family(options.family, split.train),
             ids != nullptr ? &part_ids_ : nullptr,
             std::move(split.valid),
             {std::move(split.train), std::move(split.train_times), std::move(split.train_weights)},
             std::move(split.disliked)};
    if (options.table) {
      options_.validation_end = detail::end_of(log.times, options.ranks);
      part_->features = features_of(*options.table, part_ids_.items, part_->events.cols());
    }
    validate_on(*part_);
    detail::require(
        validation_->ranked_users() > 0,
        "there is too little data to hold some out for validation; give a longer log, or validation data");
  }

  /// From each user's items, oldest first. Nothing can be held out of these.
  TrainingSet(Csr events, const Ids* ids, const TrainingSetOptions& options = {})
      : TrainingSet(TimedEvents{std::move(events)}, ids, options, false) {}

  TrainingSet(const TrainingSet&) = delete;
  TrainingSet& operator=(const TrainingSet&) = delete;

  /// The options that it was made with. Their `validation` is null, because it has copied those events.
  [[nodiscard]] const TrainingSetOptions& options() const { return options_; }

  /// All events.
  [[nodiscard]] const Stage& whole() const { return whole_; }

  /// Makes a model that was trained on one of this set's stages ready to serve.
  [[nodiscard]] TrainedModel freeze(const Stage& stage, const Settings& settings, const Form& form) const {
    TrainedModel model = drrec::freeze(settings, form, stage.events,
                                       {stage.ids, &stage.also_seen, options_.keep_seen.value_or(false),
                                        &stage.timed, &stage.disliked, options_.ranks, options_.table});
    if (&stage == &whole_) model.taken = taken_;
    return model;
  }

  /// What a model is made from, on one of this set's stages.
  [[nodiscard]] TrainingData training_data(const Stage& stage) const {
    return {.events = stage.events,
            .timed = &stage.timed,
            .family = options_.family,
            .ranks = options_.ranks,
            .features = stage.features ? &*stage.features : nullptr};
  }

  /// Whether a part of the log is held out.
  [[nodiscard]] bool holds_out() const { return part_.has_value(); }

  /// What a model is trained on to be validated: the log without the held-out part, or else all of it. Its
  /// users and items may be numbered anew.
  [[nodiscard]] const Stage& part() const { return part_ ? *part_ : whole_; }

  /// Null if nothing is validated. It is numbered as `part` is.
  [[nodiscard]] const Holdout* validation() const { return validation_ ? &*validation_ : nullptr; }

  /// The same with seen items kept or not. Held-out repeats stay for either family, so that a new user's
  /// events are cut at the same place.
  [[nodiscard]] Holdout holdout(const Stage& stage, bool keep_seen) const {
    return {stage.events,
            stage.also_seen,
            {.keep_seen = keep_seen,
             .most_users = options_.eval_users,
             .seed = options_.seed,
             .ranks = &options_.ranks,
             .on_offer = options_.table ? options_.table->on_offer(stage.ids->items, stage.events.cols(),
                                                                   options_.validation_end.value_or(0))
                                        : nullptr}};
  }

  /// Throws if every model would score 0 on the validation data, so that it could choose nothing.
  void require_reachable_validation(const Holdout* other = nullptr) const {
    const Holdout* held = other != nullptr ? other : validation();
    if (held == nullptr || held->pairs() == 0) return;
    detail::require(held->unreachable_pairs() < held->pairs(), "every model would score 0, because all ",
                    holds_out() ? "held-out" : "validation", " pairs are out of reach: they are ",
                    held->why_unreachable());
  }

 private:
  DRREC_COLD TrainingSet(TimedEvents events, const Ids* ids, const TrainingSetOptions& options, bool from_log)
      : options_(options), whole_{for_family(options.family, events.items), ids, {}, std::move(events)} {
    detail::require<OptionError>(from_log || !options.hold_out, "`hold_out` needs a Log, not a Csr");
    detail::require(ids != nullptr || !options.ranks.several(),
                    "on several ranks, a training set needs its IDs");
    if (options.table) {
      const IdMap& listed = options.table->items();
      for (Index row = 0; row < listed.size(); ++row) {
        const Index item = ids != nullptr ? ids->items.match(listed.id(row)) : no_index;
        detail::require(item != no_index && item < whole_.events.cols(),
                        "a table of items needs IDs, and its items in the catalogue; call add_items");
      }
      whole_.features = features_of(*options.table, ids->items, whole_.events.cols());
      if (!options.validation_end) options_.validation_end = options.ranks.largest(detail::time_now());
    }
    if (const Csr* validation = std::exchange(options_.validation, nullptr)) {
      options_.hold_out.reset();
      whole_.also_seen = *validation;
      validate_on(whole_);
    }
  }

  /// Fills in `part_ids_` too.
  DRREC_COLD ValidationSplit held_out(const Log& log, const Ids* ids, Shift shift) {
    const SplitOptions rule{
        shift, options_.family == Family::sequence, options_.seed, {}, options_.on_progress};
    if (ids == nullptr) return hold_out(log, rule);
    if (options_.ranks.several()) {
      detail::require(log.splitter != nullptr, "on several ranks, `hold_out` needs a log from a LogReader");
      return log.splitter->hold_out(log, *ids, rule, part_ids_);
    }
    ValidationSplit split = hold_out(log, rule);
    part_ids_ = ids_of(split, *ids);
    return split;
  }

  /// Puts the table's other items into the part's catalogue, after those that it trains on.
  DRREC_COLD void add_table_to(ValidationSplit& split) {
    IdMap items = detail::first_ids(&part_ids_.items, split.train.cols());
    const IdMap& all = whole_.ids->items;
    for (Index item = 0; item < whole_.events.cols(); ++item) {
      if (options_.table->items().match(all.id(item)) != no_index) items.add(all.id(item));
    }
    split.train = Csr(items.size(), split.train.offsets(), split.train.columns());
    std::vector<Index> numbers(part_ids_.items.size());
    for (Index item = 0; item < part_ids_.items.size(); ++item)
      numbers[item] = items.add(part_ids_.items.id(item));
    for (Csr* rows : {&split.valid, &split.disliked}) {
      std::vector<Index> columns(rows->columns().begin(), rows->columns().end());
      for (Index& item : columns) item = numbers[item];
      *rows = Csr(items.size(), rows->offsets(), columns);
    }
    part_ids_.items = std::move(items);
  }

  /// The known users are the first `known` rows, and every later row has events.
  [[nodiscard]] DRREC_COLD Csr of_known_users(const Csr& events, Index known) const {
    Csr kept(events.cols());
    Index with_events = 0;
    for (Index user = 0; user < known; ++user) {
      kept.push_row(events.row(user));
      with_events += events.row(user).empty() ? 0 : 1;
    }
    return options_.ranks.sum(with_events - (events.rows() - known)) > 0 ? kept : events;
  }

  void validate_on(const Stage& stage) { validation_ = holdout(stage, options_.keep_seen.value_or(false)); }

  TrainingSetOptions options_;
  Stage whole_;
  std::vector<detail::Fingerprint> taken_;
  Ids part_ids_;
  std::optional<Stage> part_;
  std::optional<Holdout> validation_;
};

}  // namespace drrec
