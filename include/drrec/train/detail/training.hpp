#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "drrec/train/detail/part_weights.hpp"
#include "drrec/train/detail/second_stage.hpp"
#include "drrec/train/detail/tuning.hpp"
#include "drrec/train/train_options.hpp"

namespace drrec::detail {

/// The numbers of a summary. A metric that is null, because no user had a value for it, is left out.
DRREC_COLD inline NamedValues numbers_in(const NamedValues& summary) {
  NamedValues numbers;
  for (const auto& [name, value] : summary) {
    if (value.is_number()) numbers.set(name, value);
  }
  return numbers;
}

/// An FNV hash of the event weights of all ranks, by which a checkpoint notices that they have changed.
DRREC_COLD inline std::string weights_fingerprint(const std::vector<float>& weights, const Ranks& ranks) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (int rank = 0; rank < ranks.size(); ++rank) {
    for (const char byte : rank == ranks.rank() ? bytes_of<float>(weights) : "")
      hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
    hash = ranks.broadcast<std::uint64_t>({&hash, 1}, rank)[0];
  }
  return ranks.any(!weights.empty()) ? sentence("checksum ", hash % 1'000'000'007) : "none";
}

/// One call of `train_model`. Validation data chooses what the settings leave open: the epochs of a model and
/// perhaps some options, or the epochs of its parts, and their weights or a network.
class Training {
 public:
  DRREC_COLD Training(const Trainer& trainer, std::string_view name, const TrainingSet& data,
                      const TrainOptions& options)
      : trainer_(trainer),
        name_(name),
        model_(trainer.models()[name]),
        data_(data),
        options_(options),
        fit_(fit_defaults(data)) {
    const Descriptions& models = trainer.models();
    given_.update(options.settings);
    Settings general = usual_ = with_speed();
    const Resolution resolved = models.resolve(name, general);
    settings_ = resolved.settings;
    keep_seen_ = data.options().keep_seen.value_or(resolved.keep_seen);
    if (keep_seen_ && !data.options().keep_seen && validation_ != nullptr)
      validation_ = &keeping_seen_.emplace(data.holdout(data.part(), true));
    if (ranks().several()) models.require_divisible(settings_);
    if (model_.for_log != nullptr) settings_ = model_.for_log(settings_, data.facts(keep_seen_));
    general.update(settings_);
    parts_ = models.parts(general);
    require<OptionError>(parts_.empty() || options.checkpoint == nullptr, "a ", name,
                         " cannot keep a `checkpoint`");
    const bool validates = data.validation() != nullptr && options.stages != Stages::whole_only;
    if (options.network != nullptr) network_ = *options.network;
    require<OptionError>(model_.variants == nullptr || validates || network_, "a ", name,
                         " learns from held-out events; give it `valid`, or a `shift` to hold some out by");
    require<OptionError>(
        parts_.empty() || !models.needs_validation(settings_) || validates || network_,
        "without validation data, `parts` needs a weight for each model, and epochs for each that has them");
    fit_.epochs = options.epochs.value_or(fit_.epochs);
    fit_.eval_every = options.eval_every.value_or(fit_.eval_every);
    fit_.patience = options.patience.value_or(fit_.patience);
    fit_.on_progress = options.on_progress;
    if (checkpoint_ != nullptr && checkpoint_->watches_recall()) fit_.watch = Watch::recall;
  }

  DRREC_COLD TrainResult run() {
    if (!data_.holds_out() || options_.stages == Stages::part_only)
      return train_on(data_.part(), validation_);
    if (options_.stages == Stages::whole_only) return train_on(data_.whole(), nullptr);
    std::optional<TrainResult> first;
    try {
      return in_two_stages(first);
    } catch (const Interrupted&) {
      if (!first || !first->chosen) throw;
      return std::move(*first);  // A model with no epochs has nothing of the fit that was stopped.
    }
  }

 private:
  using Stages = TrainOptions::Stages;
  using Stage = TrainingSet::Stage;

  [[nodiscard]] const Ranks& ranks() const { return data_.options().ranks; }
  [[nodiscard]] bool interrupted() const { return options_.interrupted && options_.interrupted(); }

  /// `first` gets the model that has not seen the held-out events, unless a checkpoint has its outcome.
  DRREC_COLD TrainResult in_two_stages(std::optional<TrainResult>& first) {
    if (checkpoint_ != nullptr) chosen_ = checkpoint_->first_fit();
    if (tunes()) {
      if (!try_alternatives(first)) return std::move(*first);
    } else if (!chosen_) {
      first = train_on(data_.part(), validation_);
      if (ranks().any(interrupted())) return std::move(*first);
      chosen_ = outcome_of(*first);
      stored_state_is_stale_ = true;
    }
    if (chosen_->trials) change_settings(chosen_->chosen);
    fit_.epochs = chosen_->epochs;
    if (options_.on_refit && model_.has_epochs) options_.on_refit(fit_.epochs);
    TrainResult second = train_on(data_.whole(), nullptr);
    second.model.validation = numbers_in(chosen_->validation);
    if (chosen_->trials) second.chosen = chosen_->chosen;
    if (!first) {
      second.validation.emplace().summary = chosen_->validation;
      return second;
    }
    if (second.fit && second.fit->stop == StopReason::callback) return std::move(*first);
    second.validation = std::move(first->validation);
    second.validated_history = std::move(first->validated_history);
    second.validation_step = first->validation_step;
    return second;
  }

  static FirstFit outcome_of(const TrainResult& first) {
    return {first.fit ? first.fit->best_epoch : 0,
            first.validation ? first.validation->summary : NamedValues()};
  }

  /// A resumed training goes on as it began.
  [[nodiscard]] DRREC_COLD bool tunes() const {
    const bool may = options_.tune && can_tune_on(data_) && leaves_choices(model_, given_);
    if (checkpoint_ == nullptr || !checkpoint_->resumes()) return may;
    const bool did = chosen_ && chosen_->trials;
    require(may || !did,
            "cannot resume: the checkpoint is of a run that tuned options, and this one does not; run as "
            "before, or start anew with another checkpoint file");
    return did;
  }

  DRREC_COLD void change_settings(const Settings& changes) {
    Settings all = usual_;
    all.update(changes);
    all.update(given_);
    settings_ = trainer_.models().resolve(name_, all).settings;
  }

  /// A resumed training goes on as it began.
  [[nodiscard]] DRREC_COLD Settings with_speed() const {
    if (checkpoint_ == nullptr || !checkpoint_->resumes()) return trainer_.models().with_speed(name_, given_);
    Settings all;
    for (const auto& [option, value] : checkpoint_->settings()) {
      if (model_.for_speed.contains(option)) all.set(option, value);
    }
    all.update(given_);
    return all;
  }

  /// Runs the trials that are left, and keeps the best in `chosen_`, and in `best` if it is one of these. If
  /// it is interrupted, it returns false, and `best` has a model.
  DRREC_COLD bool try_alternatives(std::optional<TrainResult>& best) {
    constexpr Index most_users = 4000;  // For tuning what only serving reads, which ranks them many times.
    const Holdout sample =
        data_.holdout(data_.part(), keep_seen_, std::min(most_users, data_.options().eval_users));
    const std::vector<Settings> trials = trials_for(trainer_, name_, given_, data_);
    fit_.patience = options_.patience.value_or(data_.options().family == Family::graph ? 1 : 3);
    FirstFit so_far = chosen_.value_or(FirstFit());
    for (Index next = so_far.trials.value_or(0); next < std::ssize(trials); so_far.trials = ++next) {
      so_far.trials = next;
      chosen_ = so_far;
      Settings changes = trials[next];
      change_settings(changes);
      TrainResult trial = fit_on(data_.part(), validation_);
      stored_state_is_stale_ = true;
      const auto metric_on = [&](const Holdout& users) {
        const Recommender server = trainer_.serve(trial.model);
        return monitored(evaluate(server, users, fit_.k), fit_.watch);
      };
      changes.update(tune_serving(trial.model, model_, given_, {}, [&] {
        return ranks().any(interrupted()) ? std::nullopt : std::optional(metric_on(sample));
      }));
      const double metric = metric_on(*validation_);
      const bool stops = ranks().any(interrupted());
      if (options_.on_trial && !stops) options_.on_trial(changes, metric);
      if (metric > so_far.metric) {
        score(trial, validation_);
        so_far = outcome_of(trial);
        so_far.metric = metric;
        trial.chosen = so_far.chosen = changes;
        best = std::move(trial);
      }
      require<Interrupted>(!stops || best,
                           "interrupted in a trial that is behind an earlier one, so no model is saved; the "
                           "checkpoint has the trials so far");
      if (stops) return false;
    }
    chosen_ = so_far;
    return true;
  }

  /// What a checkpoint must agree with, beside the data and the model. The texts are part of the file format.
  [[nodiscard]] DRREC_COLD std::map<std::string, std::string> stopping_rule() const {
    const TrainingSetOptions& data = data_.options();
    std::map<std::string, std::string> rule;
    rule["the stopping rule"] = data.hold_out ? sentence("--shift ", name_of(*data.hold_out))
                                              : (data_.validation() != nullptr ? "--valid" : "--epochs");
    if (data.hold_out) rule["patience"] = sentence(fit_.patience);
    if (data_.validation() != nullptr) {
      rule["eval_users"] = sentence(data.eval_users);
      rule["keep_seen"] = keep_seen_ ? "on" : "off";
    }
    return rule;
  }

  [[nodiscard]] std::function<void(double)> progress() const {
    return [this](double done) {
      if (options_.on_progress) options_.on_progress(done);
      require<Interrupted>(!interrupted(), "interrupted before the model was fitted");
    };
  }

  /// With `epochs` it trains for exactly that many, and nothing is validated.
  DRREC_COLD Fitted fitted(const Settings& settings, const Stage& stage, const Holdout* validation,
                           std::optional<Index> epochs = {}) const {
    FitJob job{
        settings,
        data_.training_data(stage),
        fit_,
        {{options_.hooks}, {{.on_epoch = [this](const EpochReport& /*report*/) { return !interrupted(); }}}}};
    job.data.progress = progress();
    job.data.memo = &stage == &data_.part() ? options_.memo : nullptr;
    job.options.epochs = epochs.value_or(fit_.epochs);
    job.options.validation = epochs ? nullptr : validation;
    if (job.options.validation != nullptr && trainer_.models().of(settings).has_epochs &&
        fit_.epochs > fit_.eval_every)
      data_.require_reachable_validation(validation_);
    if (checkpoint_ != nullptr) {
      std::map<std::string, std::string> rule = stopping_rule();
      // Decayed weights round differently on other machines, so only the log's own weights are hashed. The
      // half-life is compared with the other settings.
      rule[event_weights_key] = weights_fingerprint(stage.timed.weights, ranks());
      if (!stage.timed.types.weights.empty())
        rule["the types' weights"] = json_text(weights_text(stage.timed.types));
      if (const EventTypes& types = stage.timed.types; types.target != no_index)
        rule["target"] = json_text(types.names[types.target]);
      if (stage.features)
        rule["the items' features"] =
            weights_fingerprint(std::vector<float>(stage.features->tokens.columns().begin(),
                                                   stage.features->tokens.columns().end()),
                                {});
      job.callbacks.push_back(checkpoint_->keeper(stage.events, rule, chosen_, stored_state_is_stale_));
    }
    return trainer_.fit(job);
  }

  DRREC_COLD TrainResult train_on(const Stage& stage, const Holdout* validation) {
    TrainResult result = fit_on(stage, validation);
    score(result, validation);
    return result;
  }

  DRREC_COLD TrainResult fit_on(const Stage& stage, const Holdout* validation) {
    TrainResult result{{}, &stage == &data_.whole()};
    if (parts_.empty()) {
      Fitted own = fitted(settings_, stage, validation);
      require(!own.result || own.result->best_epoch > 0,
              "training diverged before it had any trained model; lower `lr`");
      result.model = data_.freeze(stage, settings_, own.form);
      result.fit = std::move(own.result);
      result.sample_weights = std::move(own.sample_weights);
    } else {
      const std::vector<Form> forms = fit_parts(stage, validation, result.fit);
      if (model_.variants == nullptr) choose_weights(forms);
      if (model_.variants != nullptr && !network_) learn_network(forms, result);
      result.model = combined(trainer_, settings_, parts_, forms, data_, stage, network_.value_or(Tensors()));
    }
    result.model.keep_seen = keep_seen_;
    if (result.fit && resumed_at_ == 0) resumed_at_ = result.fit->resumed_at;
    result.resumed_at = resumed_at_;
    return result;
  }

  DRREC_COLD void score(TrainResult& result, const Holdout* validation) const {
    if (validation == nullptr || options_.k.empty()) return;
    if (!result.validation)
      result.validation = evaluate_at(trainer_.serve(result.model), *validation, options_.k, fit_.k);
    result.model.validation = numbers_in(result.validation->summary);
    if (result.fit) result.validated_history = result.fit->history;
  }

  /// Each recipe gets the epochs that were kept, and `last` the outcome of the last part that has any.
  DRREC_COLD std::vector<Form> fit_parts(const Stage& stage, const Holdout* validation,
                                         std::optional<FitResult>& last) {
    std::vector<Form> forms;
    for (PartRecipe& part : parts_) {
      Fitted own = fitted(part.settings, stage, validation, part.epochs);
      forms.push_back(std::move(own.form));
      if (!own.result) continue;
      require<Interrupted>(!interrupted(), "interrupted before the ", model_.name, " was fitted");
      require(own.result->best_epoch > 0, "a part of the ", model_.name, " diverged at once; lower its lr");
      part.epochs = own.result->best_epoch;
      last = std::move(own.result);
    }
    return forms;
  }

  /// The final network has learned from all validation data, so the one that is scored is that of the check.
  DRREC_COLD void learn_network(const std::vector<Form>& forms, TrainResult& result) {
    data_.require_reachable_validation(validation_);
    SecondStage stage(trainer_, settings_, parts_, forms, data_, keep_seen_, progress());
    for (bool more = true; more && stage.windows() < settings_["windows"].as<Index>();)
      more = stage.add_window();
    std::vector<SecondStage::Variant> variants;
    stage.fit_variants(variants);
    const SecondStage::Variant& variant = SecondStage::chosen(variants);
    settings_ = variant.settings;
    network_ = stage.final_network(variant);
    if (options_.k.empty()) return;
    const Recommender checked =
        trainer_.serve(combined(trainer_, settings_, parts_, forms, data_, data_.part(), variant.network));
    if (validation_->every_nth_user(stage.user_step()).ranked_users() > 0)
      result.validation_step = stage.user_step();
    result.validation =
        evaluate_at(checked, validation_->every_nth_user(result.validation_step), options_.k, fit_.k);
  }

  DRREC_COLD void choose_weights(const std::vector<Form>& forms) {
    const auto given =
        std::ranges::count_if(parts_, [](const PartRecipe& part) { return part.weight.has_value(); });
    if (given == std::ssize(parts_)) return;
    require<OptionError>(given == 0, "`parts` needs a weight for every model, or for none");
    data_.require_reachable_validation(validation_);
    const SecondStage stage(trainer_, settings_, parts_, forms, data_, keep_seen_, progress());
    const PartWeights weights(stage.examples(SecondStage::Use::all), forms, fit_);
    const PartWeights::Choice choice = weights.choose(static_cast<Index>(forms.size()), 0);
    for (std::size_t n = 0; n < forms.size(); ++n) {
      parts_[n].weight = choice.weights[n];
      parts_[n].floor = choice.floors[n];
    }
  }

  const Trainer& trainer_;
  std::string name_;
  const Description& model_;
  const TrainingSet& data_;
  const TrainOptions& options_;
  const TrainingKeeper* checkpoint_ = model_.has_epochs ? options_.checkpoint : nullptr;
  Settings given_{{"seed", data_.options().seed},
                  {"family", name_of(model_.family_for(data_.options().family))}};
  Settings usual_;  ///< Those, with the model's options for speed.
  Settings settings_;
  bool keep_seen_ = false;
  std::optional<Holdout> keeping_seen_;  ///< If it is the model that asks for that.
  const Holdout* validation_ = data_.validation();
  std::vector<PartRecipe> parts_;
  std::optional<Tensors> network_;
  FitOptions fit_;
  std::optional<FirstFit> chosen_;
  Index resumed_at_ = 0;
  bool stored_state_is_stale_ = false;  ///< Set once the checkpoint is that of an earlier fit.
};

}  // namespace drrec::detail
