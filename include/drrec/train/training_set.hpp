#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "drrec/data/split.hpp"
#include "drrec/eval/holdout.hpp"
#include "drrec/models/description.hpp"
#include "drrec/serve/trained_model.hpp"

namespace drrec {

struct TrainingSetOptions {
  Family family = Family::graph;

  /// Validation events, numbered as the log is. They count as seen in the trained model.
  const Csr* validation = nullptr;

  /// Without those, a part of the log is held out for validation by this rule, and the final model is trained
  /// on the whole log. With neither, nothing is validated.
  std::optional<Shift> hold_out = {};

  bool keep_seen = false;    ///< Whether lists keep seen items, in validation and in the trained model.
  Index eval_users = 20000;  ///< The most users that validation ranks.
  std::uint64_t seed = 1;    ///< For the split, the sample of users and the model.
};

/// A log, ready for any number of models of one family to train and validate on.
class TrainingSet {
 public:
  /// Events to train on, and what a model that was trained on them keeps.
  struct Stage {
    Csr events;
    const Ids* ids = nullptr;
    Csr also_seen = {};
  };

  /// `ids` names the log's users and items, and must outlive it. With none, the IDs are the numbers as text.
  TrainingSet(const Log& log, const Ids* ids, const TrainingSetOptions& options = {})
      : TrainingSet(histories(log), ids, options, true) {
    if (options.validation != nullptr || !options.hold_out) return;
    ValidationSplit split =
        hold_out(log, {*options.hold_out, options.family == Family::sequence, options.seed});
    if (ids != nullptr) part_ids_ = ids_of(split, *ids);
    part_ = {for_family(std::move(split.train)), ids != nullptr ? &part_ids_ : nullptr,
             std::move(split.valid)};
    validate_on(*part_);
    detail::require(
        validation_->queries().size() > 0,
        "there is too little data to hold some out for validation; give a longer log, or validation data");
  }

  /// From each user's items, oldest first. Nothing can be held out of these.
  TrainingSet(Csr events, const Ids* ids, const TrainingSetOptions& options = {})
      : TrainingSet(std::move(events), ids, options, false) {}

  TrainingSet(const TrainingSet&) = delete;
  TrainingSet& operator=(const TrainingSet&) = delete;

  /// The options, but for the validation events.
  [[nodiscard]] const TrainingSetOptions& options() const { return options_; }

  /// All events.
  [[nodiscard]] const Stage& whole() const { return whole_; }

  /// Whether a part of the log is held out.
  [[nodiscard]] bool holds_out() const { return part_.has_value(); }

  /// What a model is trained on to be validated: the log without the held-out part, or else all of it. Its
  /// users and items may be numbered anew.
  [[nodiscard]] const Stage& part() const { return part_ ? *part_ : whole_; }

  /// Null if nothing is validated. It is numbered as `part` is.
  [[nodiscard]] const Holdout* validation() const { return validation_ ? &*validation_ : nullptr; }

 private:
  TrainingSet(Csr events, const Ids* ids, const TrainingSetOptions& options, bool from_log)
      : options_(options), whole_{for_family(std::move(events)), ids} {
    detail::require<OptionError>(from_log || !options.hold_out, "`hold_out` needs a Log, not a Csr");
    if (const Csr* validation = std::exchange(options_.validation, nullptr)) {
      options_.hold_out.reset();
      whole_.also_seen = *validation;
      validate_on(whole_);
    }
  }

  [[nodiscard]] Csr for_family(Csr events) const {
    return options_.family == Family::sequence ? std::move(events) : events.without_repeats();
  }

  /// Held-out repeats stay for either family, so that a new user's events are cut at the same place.
  void validate_on(const Stage& stage) {
    validation_.emplace(stage.events, stage.also_seen,
                        HoldoutOptions{options_.keep_seen, nullptr, options_.eval_users, options_.seed});
  }

  TrainingSetOptions options_;
  Stage whole_;
  Ids part_ids_;
  std::optional<Stage> part_;
  std::optional<Holdout> validation_;
};

}  // namespace drrec
