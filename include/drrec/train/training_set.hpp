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
  EventTypes validation_types = {};         ///< Those of the entries of `validation`, if it has any.
  std::vector<Time> validation_times = {};  ///< The same.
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
    EventTypes held_types = {};                 ///< Those of `also_seen`.
    TimedEvents declined = {};  ///< The rows that are no events, such as impressions. It may have no rows.
    std::vector<Time> held_times = {};  ///< Those of `also_seen`, or none.
  };

  /// `ids` names the log's users and items, and must outlive it. With none, the IDs are the numbers as text.
  DRREC_COLD TrainingSet(const Log& log, const Ids* ids, const TrainingSetOptions& options = {})
      : TrainingSet(timed_histories(log), ids, options, true) {
    whole_.disliked = log.disliked;
    whole_.declined = detail::declined_of(log);
    taken_ = log.fingerprints;
    if (taken_.empty() && log.times.empty() && ids != nullptr && !options.ranks.several())
      detail::take_files(log, *ids, taken_);
    if (options.validation != nullptr || !options.hold_out) return;
    ValidationSplit split = held_out(log, ids, *options.hold_out);
    if (options.table) add_table_to(split);
    if (options.known_users) keep_known_users(split);
    part_ = {for_family(options.family, split.train),
             ids != nullptr ? &part_ids_ : nullptr,
             std::move(split.valid),
             {std::move(split.train), std::move(split.train_times), std::move(split.train_weights),
              std::move(split.train_types)},
             std::move(split.disliked),
             {},
             std::move(split.valid_types),
             std::move(split.declined),
             std::move(split.valid_times)};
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
    const Csr seen = detail::targets_of(
        stage.also_seen, detail::typed_like(stage.timed.types, stage.held_types, stage.also_seen.entries()));
    TrainedModel model = drrec::freeze(settings, form, stage.events,
                                       {stage.ids, &seen, options_.keep_seen.value_or(false), &stage.timed,
                                        &stage.disliked, options_.ranks, options_.table, &stage.declined});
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
  [[nodiscard]] Holdout holdout(const Stage& stage, bool keep_seen,
                                std::optional<Index> most_users = {}) const {
    return {stage.events,
            stage.also_seen,
            {.keep_seen = keep_seen,
             .most_users = most_users.value_or(options_.eval_users),
             .seed = options_.seed,
             .ranks = &options_.ranks,
             .on_offer = stage.ids != nullptr
                             ? detail::on_offer(options_.table, stage.ids->items, stage.events.cols(),
                                                options_.validation_end.value_or(0))
                             : nullptr,
             .trained = &stage.timed,
             .types = &stage.held_types,
             .times = &stage.held_times}};
  }

  /// Changes the weights of the types of events, for the models that are trained from now on.
  void set_type_weights(const std::vector<float>& weights) {
    if (!weights.empty())
      detail::require_size("set_type_weights: weights", Span<const float>(weights),
                           std::ssize(whole_.timed.types.names));
    whole_.timed.types.weights = weights;
    if (part_) part_->timed.types.weights = weights;
  }

  /// The events of `part`, with some more held out by the same rule. It refers to this set. Null if nothing
  /// is held out, or if they are too few.
  [[nodiscard]] DRREC_COLD std::unique_ptr<TrainingSet> earlier() const {
    if (!part_) return nullptr;
    Log log = detail::log_of(part_->timed);
    if (part_->declined.items.entries() > 0)
      log.declined = std::make_shared<Log>(detail::log_of(part_->declined));
    TrainingSetOptions options = options_;
    options.on_progress = nullptr;
    try {
      return std::make_unique<TrainingSet>(log, part_->ids, options);
    } catch (const Error&) {
      return nullptr;
    }
  }

  /// What a model may go by to fill in its settings.
  [[nodiscard]] DRREC_COLD LogFacts facts(bool keep_seen) const {
    const TimedEvents& events = whole_.timed;
    LogFacts facts{0,
                   !events.times.empty() && options_.hold_out.value_or(Shift::timeline) == Shift::timeline,
                   events.items.cols(),
                   events.items.entries(),
                   options_.table != nullptr,
                   keep_seen || events.types.target != no_index,
                   options_.hold_out == Shift::popularity,
                   options_.hold_out == Shift::user_group};
    if (events.times.empty()) return facts;
    const Time start = detail::largest_values(events.times, facts.events / 10 + 1, {}).back();
    const double days =
        (static_cast<double>(detail::end_of(events.times)) - static_cast<double>(start)) / detail::one_day;
    // Four binary digits are close enough, and print briefly.
    if (days > 0)
      facts.period = std::exp2(std::floor(std::log2(days)) - 3) *
                     std::round(days / std::exp2(std::floor(std::log2(days)) - 3));
    return facts;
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
      whole_.held_types = std::move(options_.validation_types);
      whole_.held_times = std::move(options_.validation_times);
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
    const IdMap& listed = options_.table->items();
    for (Index row = 0; row < listed.size(); ++row) items.add(all.id(all.match(listed.id(row))));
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

  /// Leaves out the held-out users who have no training event, unless they are at least half.
  DRREC_COLD void keep_known_users(ValidationSplit& split) const {
    const Csr targets = detail::targets_of(split.valid, split.valid_types);
    Csr kept(targets.cols());
    Index lead = 0;
    for (Index user = 0; user < targets.rows(); ++user) {
      if (user < split.train.rows()) kept.push_row(split.valid.row(user));
      if (!targets.row(user).empty()) lead += user < split.train.rows() ? 1 : -1;
    }
    if (options_.ranks.sum(lead) <= 0) return;
    split.valid = std::move(kept);
    if (!split.valid_types.of_event.empty()) split.valid_types.of_event.resize(split.valid.entries());
    if (!split.valid_times.empty()) split.valid_times.resize(split.valid.entries());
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
