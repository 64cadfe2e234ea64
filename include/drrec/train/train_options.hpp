#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "drrec/eval/evaluation.hpp"
#include "drrec/train/trainer.hpp"
#include "drrec/train/training_set.hpp"

namespace drrec {

/// The options of `fit` that suit a family and a catalogue. They have no validation data. Where a list holds
/// much of the catalogue, every model's recall is near 1, so NDCG is monitored, which still sees the order.
inline FitOptions fit_defaults(Family family, Index items) {
  FitOptions options = family == Family::sequence ? sequence_fit() : FitOptions{};
  if (items < 4 * options.k) options.watch = Watch::ndcg;
  return options;
}

inline FitOptions fit_defaults(const TrainingSet& data) {
  return fit_defaults(data.options().family, data.whole().events.cols());
}

/// What is empty takes the default of the training set's family.
struct TrainOptions {
  Settings settings = {};  ///< The model's options.

  /// At most this many. Exactly this many if nothing is validated.
  std::optional<Index> epochs = {};
  std::optional<Index> eval_every = {}, patience = {};

  /// The list lengths at which the validated model is scored. With none, it is not scored again after its
  /// fit.
  std::vector<Index> k = {20};

  /// Which fits to run if a part of the log is held out.
  enum class Stages {
    both,       ///< Stop early on the part, then train on the whole log for the best number of epochs.
    part_only,  ///< Only the first.
    whole_only  ///< Only the second, for `epochs`.
  };
  Stages stages = Stages::both;

  /// Where to keep the state of training: a `CheckpointFile`.
  const detail::TrainingKeeper* checkpoint = nullptr;

  FitHooks hooks = {};                              ///< They see each fit.
  std::function<void(Index epochs)> on_refit = {};  ///< Called before the second fit.

  /// Asked after each epoch, and true ends with the best so far. A model with no epochs has no such thing, so
  /// it throws `Interrupted`.
  std::function<bool()> interrupted = {};

  /// Told now and then what share of the epoch is done, or of a model with no epochs. It may throw
  /// `Interrupted`, which ends an epoch early and the fit with it.
  std::function<void(double)> on_progress = {};
};

struct TrainResult {
  TrainedModel model;
  bool whole = true;                       ///< False if `model` was trained without the held-out part.
  std::optional<FitResult> fit = {};       ///< How `model`, or its last part with epochs, was fitted.
  std::vector<Index> sample_weights = {};  ///< Their histogram, if the model has any.

  /// The metrics and the learning curve of the fit that was validated. A run that resumes its second fit has
  /// only the summary.
  std::optional<Evaluation> validation = {};
  std::vector<EpochReport> validated_history = {};

  Index resumed_at = 0;  ///< The epoch that a checkpoint went on from, or 0.
};

}  // namespace drrec
