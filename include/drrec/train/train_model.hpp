#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "drrec/eval/evaluation.hpp"
#include "drrec/train/trainer.hpp"
#include "drrec/train/training_set.hpp"

namespace drrec {

/// The options of `fit` that suit a family. They have no validation data.
inline FitOptions fit_defaults(Family family) {
  return family == Family::sequence ? sequence_fit() : FitOptions{};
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
  std::function<bool()> interrupted = {};  ///< Asked after each epoch. True ends with the best so far.
};

struct TrainResult {
  TrainedModel model;
  bool whole = true;                       ///< False if `model` was trained without the held-out part.
  std::optional<FitResult> fit = {};       ///< How `model` was fitted. Nothing for a model with no epochs.
  std::vector<Index> sample_weights = {};  ///< Their histogram, if the model has any.

  /// The metrics and the learning curve of the fit that was validated. A run that resumes its second fit has
  /// only the summary.
  std::optional<Evaluation> validation = {};
  std::vector<EpochReport> validated_history = {};

  Index resumed_at = 0;  ///< The epoch that a checkpoint went on from, or 0.
};

namespace detail {

/// One call of `train_model`.
class Training {
 public:
  Training(const Trainer& trainer, std::string_view name, const TrainingSet& data,
           const TrainOptions& options)
      : trainer_(trainer), data_(data), options_(options), fit_(fit_defaults(data.options().family)) {
    const Description& model = trainer.models()[name];
    static_cast<void>(model.family_for(data.options().family));
    Settings given{{"seed", data.options().seed}};
    given.update(options.settings);
    settings_ = trainer.models().resolve(name, given).settings;
    has_epochs_ = model.has_epochs;
    fit_.epochs = options.epochs.value_or(fit_.epochs);
    fit_.eval_every = options.eval_every.value_or(fit_.eval_every);
    fit_.patience = options.patience.value_or(fit_.patience);
  }

  DRREC_COLD TrainResult run() {
    using Stages = TrainOptions::Stages;
    if (!data_.holds_out() || options_.stages == Stages::part_only)
      return fit_once(data_.part(), data_.validation());
    if (options_.stages == Stages::whole_only) return fit_once(data_.whole(), nullptr);

    std::optional<TrainResult> first;
    if (options_.checkpoint != nullptr && has_epochs_) chosen_ = options_.checkpoint->first_fit();
    if (!chosen_) {
      first = fit_once(data_.part(), data_.validation());
      const Index epochs = first->fit ? first->fit->best_epoch : 0;
      require(epochs > 0 || !has_epochs_, "training diverged at once; lower `lr`");
      if (interrupted()) return std::move(*first);
      chosen_ = {epochs, first->validation ? first->validation->summary : NamedValues()};
    }
    fit_.epochs = chosen_->epochs;
    if (options_.on_refit && has_epochs_) options_.on_refit(fit_.epochs);
    TrainResult second = fit_once(data_.whole(), nullptr, first.has_value());
    if (!first) {
      second.validation.emplace().summary = chosen_->validation;
      return second;
    }
    if (second.fit && second.fit->stop == StopReason::callback) return std::move(*first);
    second.validation = std::move(first->validation);
    second.validated_history = std::move(first->validated_history);
    second.resumed_at = first->resumed_at;
    return second;
  }

 private:
  [[nodiscard]] bool interrupted() const { return options_.interrupted && options_.interrupted(); }

  /// What a checkpoint must agree with, beside the data and the model. The texts are part of the file format.
  [[nodiscard]] DRREC_COLD std::map<std::string, std::string> stopping_rule() const {
    const TrainingSetOptions& data = data_.options();
    std::map<std::string, std::string> rule;
    rule["the stopping rule"] = data.hold_out
                                    ? sentence("--shift ", shift_names.at(static_cast<int>(*data.hold_out)))
                                    : (data_.validation() != nullptr ? "--valid" : "--epochs");
    if (data.hold_out) rule["patience"] = sentence(fit_.patience);
    if (data_.validation() != nullptr) {
      rule["eval_users"] = sentence(data.eval_users);
      rule["keep_seen"] = data.keep_seen ? "on" : "off";
    }
    return rule;
  }

  DRREC_COLD TrainResult fit_once(const TrainingSet::Stage& stage, const Holdout* validation,
                                  bool anew = false) {
    std::unique_ptr<StateKeeper> keeper;
    if (options_.checkpoint != nullptr && has_epochs_)
      keeper = options_.checkpoint->keeper(stage.events, stopping_rule(), chosen_, anew);
    FitHooks hooks = options_.hooks;
    hooks.on_epoch = [this](const EpochReport& report) {
      return (!options_.hooks.on_epoch || options_.hooks.on_epoch(report)) && !interrupted();
    };
    fit_.validation = validation;
    Fitted fitted = trainer_.fit({settings_, {stage.events}, fit_, hooks, keeper.get()});
    TrainResult result{freeze(settings_, std::exchange(fitted.form, {}), stage.events,
                              {stage.ids, &stage.also_seen, data_.options().keep_seen}),
                       &stage == &data_.whole(), std::move(fitted.result), std::move(fitted.sample_weights)};
    result.resumed_at = keeper ? keeper->resumed_at() : 0;
    if (validation != nullptr && !options_.k.empty()) {
      result.validation = evaluate_at(trainer_.serve(result.model), *validation, options_.k, fit_.k);
      if (result.fit) result.validated_history = result.fit->history;
    }
    return result;
  }

  const Trainer& trainer_;
  const TrainingSet& data_;
  const TrainOptions& options_;
  Settings settings_;
  bool has_epochs_;
  FitOptions fit_;
  std::optional<FirstFit> chosen_;
};

}  // namespace detail

/// Trains any registered model or preset by name. With validation data it stops early and keeps the best
/// model. If that data was held out of the log, it then trains on the whole log for the best number of
/// epochs.
inline TrainResult train_model(const Trainer& trainer, std::string_view name, const TrainingSet& data,
                               const TrainOptions& options = {}) {
  return detail::Training(trainer, name, data, options).run();
}

}  // namespace drrec
