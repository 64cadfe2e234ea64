#pragma once

#include <optional>
#include <string>

#include "arguments.hpp"
#include "drrec/data/split.hpp"
#include "drrec/report/findings.hpp"
#include "reading.hpp"

namespace drrec::cli {

/// A model that `train` has fitted.
struct Outcome {
  Trained model;
  Json valid = {};  ///< Its validation figures, or those of the first of two fits.
  std::optional<Contender> on_valid =
      {};                ///< The same for a report, unless a checkpoint had only the figures.
  bool on_part = false;  ///< Interrupted: it is the first of two fits, and can only be saved.
  Index resumed_at = 0;
};

/// The data of `drrec train`, and its rule of when to stop.
class Fitting {
 public:
  /// Reads all files, so that a bad one does not cost a training run.
  Fitting(const CommonArguments& common, const TrainArguments& arguments);

  Outcome fitted(const Job& job, const std::optional<std::string>& checkpoint);
  Outcome popularity();

  [[nodiscard]] bool chooses_epochs() const { return !arguments_.valid && !arguments_.epochs; }
  [[nodiscard]] std::string shift() const { return arguments_.shift.value_or("random"); }
  [[nodiscard]] const Csr& events() const { return train_; }
  [[nodiscard]] const Holdout* test() const { return test_ ? &*test_ : nullptr; }
  [[nodiscard]] Json files() const { return reader_.to_json(); }
  [[nodiscard]] TrainedModel frozen(const Outcome& outcome) const;

  /// Points `findings` at the validation data, or else at the test.
  void show_held_out(Findings& findings) const;

 private:
  /// The training data, without what is held out of it.
  struct Part {
    ValidationSplit split;
    Holdout holdout;
    Ids ids;
  };

  struct Resumption {
    std::optional<std::string> path;
    bool resume = false;
    std::string notes = {};
  };

  [[nodiscard]] bool keep_seen() const;
  [[nodiscard]] HoldoutOptions validation_options() const;
  [[nodiscard]] Csr for_family(const Csr& events) const;
  const Part& part();
  Outcome fitted_once(Job job, const Csr& events, const Holdout* validation, const Resumption& from) const;
  Outcome fitted_twice(Job job, Resumption from);
  void validate(Outcome& outcome, const Holdout& holdout) const;

  const CommonArguments& common_;
  const TrainArguments& arguments_;
  bool sequence_;
  Reader reader_;
  Ids ids_;
  Log log_;  // Until `part` has been made from it.
  Csr train_, valid_events_;
  std::optional<Holdout> valid_, test_;
  std::optional<Part> part_;
};

}  // namespace drrec::cli
