#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "drrec/train/train_options.hpp"
#include "drrec/train/training_set.hpp"

namespace drrec::detail {

/// The settings that a model gets from its training set.
inline Settings general_settings(const TrainingSetOptions& data) {
  return {{"seed", data.seed}, {"family", name_of(data.family)}};
}

/// A metric that nobody had a value for is left out.
DRREC_COLD inline NamedValues numbers_in(const NamedValues& summary) {
  NamedValues numbers;
  for (const auto& [name, value] : summary) {
    if (value.is_number()) numbers.set(name, value);
  }
  return numbers;
}

/// Tells event weights apart, by an FNV hash.
DRREC_COLD inline std::string weights_fingerprint(const std::vector<float>& weights, const Ranks& ranks) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (int rank = 0; rank < ranks.size(); ++rank) {
    for (const char byte : rank == ranks.rank() ? bytes_of<float>(weights) : "")
      hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
    hash = ranks.broadcast<std::uint64_t>({&hash, 1}, rank)[0];
  }
  return ranks.any(!weights.empty()) ? sentence("checksum ", hash % 1'000'000'007) : "none";
}

/// One call of `train_model`.
class Training {
 public:
  Training(const Trainer& trainer, std::string_view name, const TrainingSet& data,
           const TrainOptions& options)
      : trainer_(trainer), data_(data), options_(options), fit_(fit_defaults(data)) {
    const Description& model = trainer.models()[name];
    static_cast<void>(model.family_for(data.options().family));
    Settings given = general_settings(data.options());
    given.update(options.settings);
    settings_ = trainer.models().resolve(name, given).settings;
    has_epochs_ = model.has_epochs;
    fit_.epochs = options.epochs.value_or(fit_.epochs);
    fit_.eval_every = options.eval_every.value_or(fit_.eval_every);
    fit_.patience = options.patience.value_or(fit_.patience);
    fit_.on_progress = options.on_progress;
    if (has_epochs_ && options.checkpoint != nullptr && options.checkpoint->watches_recall())
      fit_.watch = Watch::recall;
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
      if (ranks().any(interrupted())) return std::move(*first);
      chosen_ = {epochs, first->validation ? first->validation->summary : NamedValues()};
    }
    fit_.epochs = chosen_->epochs;
    if (options_.on_refit && has_epochs_) options_.on_refit(fit_.epochs);
    TrainResult second = fit_once(data_.whole(), nullptr, first.has_value());
    if (!first) {
      second.validation.emplace().summary = chosen_->validation;
      second.model.validation = numbers_in(chosen_->validation);
      return second;
    }
    if (second.fit && second.fit->stop == StopReason::callback) return std::move(*first);
    second.validation = std::move(first->validation);
    second.model.validation = first->model.validation;
    second.validated_history = std::move(first->validated_history);
    second.resumed_at = first->resumed_at;
    return second;
  }

 private:
  [[nodiscard]] const Ranks& ranks() const { return data_.options().ranks; }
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
    const TrainingData training{stage.events, &stage.timed, data_.options().family,
                                [this](double done) {
                                  if (options_.on_progress) options_.on_progress(done);
                                  require<Interrupted>(!interrupted(),
                                                       "interrupted before the model was fitted");
                                },
                                ranks()};
    if (options_.checkpoint != nullptr && has_epochs_) {
      std::map<std::string, std::string> rule = stopping_rule();
      // Decayed weights round by the machine's mathematics library, so the half-life stands for them.
      rule[event_weights_key] = weights_fingerprint(stage.timed.weights, ranks());
      keeper = options_.checkpoint->keeper(stage.events, rule, chosen_, anew);
    }
    FitHooks hooks = options_.hooks;
    hooks.on_epoch = [this](const EpochReport& report) {
      return (!options_.hooks.on_epoch || options_.hooks.on_epoch(report)) && !interrupted();
    };
    fit_.validation = validation;
    if (validation != nullptr && has_epochs_ && fit_.epochs > fit_.eval_every)
      data_.require_telling_validation();
    Fitted fitted = trainer_.fit({settings_, training, fit_, hooks, keeper.get()});
    TrainResult result{data_.freeze(stage, settings_, std::exchange(fitted.form, {})),
                       &stage == &data_.whole(), std::move(fitted.result), std::move(fitted.sample_weights)};
    result.resumed_at = keeper ? keeper->resumed_at() : 0;
    if (validation != nullptr && !options_.k.empty()) {
      result.validation = evaluate_at(trainer_.serve(result.model), *validation, options_.k, fit_.k);
      result.model.validation = numbers_in(result.validation->summary);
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

}  // namespace drrec::detail
