#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "drrec/eval/evaluation.hpp"
#include "drrec/train/trainer.hpp"
#include "drrec/train/training_set.hpp"

namespace drrec {

/// The options of `fit` that suit a family and a catalogue. They have no validation data. If a list holds
/// over a quarter of the catalogue, recall hardly differs between models, so NDCG is monitored, which also
/// depends on the order.
inline FitOptions fit_defaults(Family family, Index items) {
  FitOptions options = family == Family::sequence ? sequence_fit() : FitOptions{};
  if (items < 4 * options.k) options.watch = Watch::ndcg;
  return options;
}

/// The same for the family and the catalogue of a training set.
inline FitOptions fit_defaults(const TrainingSet& data) {
  return fit_defaults(data.options().family, data.whole().events.cols());
}

/// For `train_model`. An empty `epochs`, `eval_every` or `patience` is taken from `fit_defaults`.
struct TrainOptions {
  Settings settings = {};  ///< The model's options.

  /// At most this many. Exactly this many if nothing is validated.
  std::optional<Index> epochs = {};
  /// The number of epochs between validations.
  std::optional<Index> eval_every = {}, patience = {};  ///< `patience` is as in `FitOptions`.

  /// The list lengths at which the validated model is scored. With none, it is not scored again after its
  /// fit.
  std::vector<Index> k = {20};

  /// Which fits to run if a part of the log is held out.
  enum class Stages {
    both,       ///< Stop early on the part, then train on the whole log for the best number of epochs.
    part_only,  ///< Only the first.
    whole_only  ///< Only the second, for `epochs`.
  };
  Stages stages = Stages::both;  ///< It has no effect unless the training set holds out a part.

  /// Where to keep the state of training: a `CheckpointFile`.
  const detail::TrainingKeeper* checkpoint = nullptr;

  FitHooks hooks = {};                              ///< They see each fit.
  std::function<void(Index epochs)> on_refit = {};  ///< Called before the second fit.

  /// Called after each epoch. If it returns true, training ends with the best model so far. For a model with
  /// no epochs, or with parts, there is no model so far, and `train_model` throws `Interrupted`.
  std::function<bool()> interrupted = {};

  /// Called now and then with the share of the epoch that is done, or of the whole fit if there are no
  /// epochs. It may throw `Interrupted`, which ends an epoch early and the fit with it.
  std::function<void(double)> on_progress = {};
  const Tensors* network = nullptr;  ///< For `whole_only`, the tensors of a ranker that was trained before.

  /// With both stages, also choose those of the model's most decisive options that `settings` leaves out.
  /// docs/training.md has the rule.
  bool tune = false;
  /// Called after each trial of that choice, with its options and its monitored metric.
  std::function<void(const Settings&, double)> on_trial = {};
  detail::Memo* memo = nullptr;  ///< For a search's trials on one training set. This is not public API.
};

/// What `train_model` returns.
struct TrainResult {
  TrainedModel model;                 ///< Ready to serve and to save.
  bool whole = true;                  ///< False if `model` was trained without the held-out part.
  std::optional<FitResult> fit = {};  ///< How `model`, or its last part with epochs, was fitted.
  /// A histogram of the model's learned sample weights, in equal bins over [0, 1]. Empty if it has none.
  std::vector<Index> sample_weights = {};

  /// The metrics of the fit that was validated. A run that resumes its second fit has only their summary.
  std::optional<Evaluation> validation = {};
  /// The learning curve of that fit. Empty if it was not run in this call.
  std::vector<EpochReport> validated_history = {};

  Index resumed_at = 0;  ///< The epoch that a checkpoint went on from, or 0.
  /// `validation` is on `Holdout::every_nth_user` of this step. A ranker may have learned from the others.
  Index validation_step = 1;
  std::optional<Settings> chosen = {};  ///< What `TrainOptions::tune` has added to the settings, if it ran.
};

}  // namespace drrec
