#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "drrec/search/detail/search_space.hpp"
#include "drrec/search/detail/shrink.hpp"
#include "drrec/search/detail/trial_rules.hpp"
#include "drrec/train/train_model.hpp"

namespace drrec::detail {

/// Runs and records the trials of one search, keeps each model's best, and keeps account of the time.
class Trials {
 public:
  struct Best {
    Index trial = 0;
    TrainedModel model;
  };

  Trials(const Trainer& trainer, const TrainingSet& data, const AutoOptions& options, const Stopwatch& clock,
         AutoResult& result)
      : trainer_(trainer),
        data_(data),
        options_(options),
        clock_(clock),
        result_(result),
        fit_(fit_options()) {
    all_.resize(AutoResult::baseline + 1);
  }

  [[nodiscard]] const std::vector<Trial>& all() const { return all_; }
  [[nodiscard]] const std::map<std::string, Best>& best() const { return best_; }
  [[nodiscard]] const TrainedModel& model_of(Index trial) const {
    return best_.at(all_[trial].settings["model"].text()).model;
  }
  [[nodiscard]] const FitOptions& monitor() const { return fit_; }
  [[nodiscard]] double seconds() const { return clock_.seconds(); }
  [[nodiscard]] bool interrupted() const { return options_.interrupted && options_.interrupted(); }

  [[nodiscard]] bool may_win(const Settings& settings) const {
    return is_wanted(options_, settings["model"].text(), models_.label(settings).name);
  }

  /// With `to_the_end`, a trial that was stopped for being behind does not count.
  [[nodiscard]] bool was_tried(const Settings& settings, bool to_the_end = false) const {
    const Description& model = models_.of(settings);
    return std::ranges::any_of(all_, [&](const Trial& trial) {
      return !trial.settings.empty() && !(to_the_end && trial.end == TrialEnd::behind) &&
             train_alike(model, settings, trial.settings);
    });
  }

  /// How much longer the last training will take than a trial, for having all events.
  [[nodiscard]] double refit_factor() const {
    return data_.holds_out() ? 1.0 * data_.whole().events.entries() / data_.part().events.entries() : 0;
  }

  /// The same with the fits before the ranker's second and third window, which it should not go without.
  [[nodiscard]] double later_fits() const { return refit_factor() + 0.85 * std::clamp(windows_ - 1, 0, 2); }

  /// Whether more models like this trial's would hardly change the time of a ranker.
  [[nodiscard]] bool is_quick(Index number) const {
    return !models_.of(all_[number].settings).has_epochs &&
           all_[number].training_seconds < options_.budget_seconds / 100;
  }

  /// A rough guess of the time that choosing and fitting a ranker's network takes.
  [[nodiscard]] double network_seconds() const { return std::min(25.0, options_.budget_seconds / 5); }

  /// What is left after time is set aside for the last training and any test.
  [[nodiscard]] double seconds_to_end() const {
    return seconds_after(refit_factor(), fitting_seconds("", 0));
  }

  /// What is left for trials, after time is set aside for shrinking, the blend and the ranker too. `running`
  /// is the time so far of a trial that may become the best of `model`.
  [[nodiscard]] double seconds_left(const std::string& model = "", double running = 0) const {
    const double fitting = fitting_seconds(model, running),
                 left = seconds_after(later_fits(), fitting) - ranking_seconds() - shrinking_seconds();
    if (windows_ == 0) return left;
    double usual = 0;
    for (const auto& [name, best] : best_)
      usual += is_quick(best.trial) ? 2 * all_[best.trial].training_seconds : 0;
    const double window = usual + 2 * ranking_seconds(),
                 more = 0.6 * std::max(windows_ - 3, 0) * (fitting + window);
    return left - network_seconds() - (1 + later_fits()) * window -
           std::min(more, options_.budget_seconds / 6);
  }

  /// Runs one of the two references, whose place among the trials is fixed. It stays at its defaults. Once
  /// tuned it is another trial, which shares the training.
  DRREC_COLD void run_reference(const Settings& settings, Index place) {
    Trial trial{.settings = settings};
    TrainedModel model = train(trial, place);
    if (place == AutoResult::baseline) result_.validated_baseline = model;
    record(trial, model, place);
    trial.seconds = 0;
    if (std::ssize(all_) < options_.most_trials && tune(trial, model)) record(trial, std::move(model));
  }

  /// A trial with epochs is stopped if it cannot reach `share` of the metric of `rival`.
  DRREC_COLD void run(const Settings& settings, Index rival = no_index, double share = 0.99,
                      std::optional<Index> epochs = {}) {
    Trial trial{.settings = settings};
    TrainedModel model;
    try {
      const Description& description = models_.of(settings);
      require(description.memory == nullptr ||
                  description.memory(settings, data_.whole().events) < options_.most_bytes / 2,
              "there is too little memory");
      model = train(trial, no_index, rival, share, epochs);
    } catch (const DeviceError&) {
      throw;
    } catch (const Interrupted&) {
      trial.end = interrupted() ? TrialEnd::interrupted : TrialEnd::out_of_time;
    } catch (const Error&) {
      if (trial.end != TrialEnd::diverged) trial.end = TrialEnd::unsuited;
    }
    tune(trial, model);
    record(std::move(trial), std::move(model));
  }

  /// Validates and records a model that was put together from other trials, in `seconds`.
  DRREC_COLD void add(TrainedModel model, double seconds, double training_seconds) {
    const Stopwatch own;
    Trial trial{.settings = model.settings(), .training_seconds = training_seconds};
    trial.figure = metric_of(model, trial.each_user);
    trial.seconds = seconds + own.seconds();
    record(std::move(trial), std::move(model));
  }

  /// Once no trial will follow, makes each model's best one smaller, where that is worth what it loses.
  DRREC_COLD void shrink_best() {
    memo_ = {};
    for (auto& [name, best] : best_) {
      if (models_[name].option("storage") != nullptr && may_win(all_[best.trial].settings) && !interrupted())
        shrink(trainer_, data_, all_[best.trial], best.model,
               [this](const TrainedModel& model, std::vector<double>& each_user) {
                 return metric_of(model, each_user);
               });
    }
    choose_winner();
  }

 private:
  /// Graph models are evaluated at an interval that keeps ranking to about a third of the time.
  [[nodiscard]] FitOptions fit_options() const {
    FitOptions fit = fit_defaults(data_);
    fit.validation = &result_.validation;
    fit.patience = 4;
    if (options_.family == Family::sequence) return fit;
    const double scores_for_edge = 1.0 * result_.validation.queries().size() * data_.part().events.cols() /
                                   data_.part().events.entries();
    const auto every = static_cast<Index>(10 * std::clamp(std::round(scores_for_edge / 400), 1.0, 10.0));
    return {.validation = &result_.validation, .eval_every = every, .patience = std::max(2, 60 / every)};
  }

  /// The sum over each model's best trial.
  [[nodiscard]] double fitting_seconds(const std::string& model, double running) const {
    double others = 0;
    for (const auto& [name, best] : best_) {
      if (name == model) running = std::max(running, all_[best.trial].training_seconds);
      if (name != model && models_[name].parts == nullptr) others += all_[best.trial].training_seconds;
    }
    return running + others;
  }

  /// What it takes each model, in turn, to rank the validation users.
  [[nodiscard]] double ranking_seconds() const {
    double total = 0;
    for (const auto& [name, seconds] : ranking_seconds_)
      total += models_[name].parts == nullptr ? seconds : 0;
    return total;
  }

  /// Choosing among a model's neighbours ranks the users several times.
  [[nodiscard]] double shrinking_seconds() const {
    double total = 0;
    for (const auto& [name, seconds] : ranking_seconds_)
      total += seconds * (models_[name].option("kept") != nullptr ? 12 : 1);
    return total;
  }

  [[nodiscard]] double seconds_after(double fits, double fitting) const {
    const double tested =
        options_.with_baseline ? 1.0 * data_.whole().events.rows() / result_.validation.queries().size() : 0;
    const double baseline =
        options_.with_baseline ? refit_factor() * all_[AutoResult::baseline].training_seconds : 0;
    return 0.98 * options_.budget_seconds - clock_.seconds() - fits * fitting - baseline -
           (2 + tested) * (windows_ > 0 ? 2.5 : 1) * ranking_seconds();
  }

  DRREC_COLD TrainedModel train(Trial& trial, Index place, Index rival = no_index, double share = 0,
                                std::optional<Index> epochs = {}) {
    const Stopwatch own;
    const std::string name = trial.settings["model"].text();
    const bool has_epochs = models_[name].has_epochs;
    const bool is_first = !best_.contains(name);
    const double most_seconds =
        options_.budget_seconds /
        (place != no_index ? 8 : (has_epochs ? 3 : (is_first ? 6 : 8) * (windows_ > 1 ? 2 : 1)));
    // The baseline is not cut short for the ranker's sake, which would flatter that.
    const auto left = [&](double running) {
      return place != no_index ? seconds_after(refit_factor(), fitting_seconds(name, running))
                               : seconds_left(name, running);
    };
    const auto goes_on = [&](const EpochReport& report) {
      trial.history.push_back(report);
      if (interrupted()) {
        trial.end = TrialEnd::interrupted;
      } else if (report.seconds > most_seconds || left(report.seconds) < report.seconds / report.epoch) {
        trial.end = TrialEnd::out_of_time;
      } else if (report.validation && rival != no_index &&
                 is_behind(trial.history, all_[rival].history, fit_, share)) {
        trial.end = TrialEnd::behind;
      }
      return trial.end == TrialEnd::finished && !(report.validation && has_levelled(trial.history, fit_));
    };
    // An epoch is cut only if it would break the budget. A model with no epochs is given up as soon as its
    // pace shows that it will not be done in time.
    const auto on_progress = [&](double done) {
      trial.seconds = own.seconds();
      if (options_.on_progress) options_.on_progress("a trial", done);
      if (has_epochs) {
        if (interrupted())
          trial.end = TrialEnd::interrupted;
        else if (trial.seconds > most_seconds && left(trial.seconds) < 0)
          trial.end = TrialEnd::out_of_time;
        return require<Interrupted>(trial.end == TrialEnd::finished, "the epoch was cut short");
      }
      const double expected = trial.seconds / (trial.seconds > most_seconds / 10 ? std::max(done, 0.05) : 1);
      const bool in_time = expected < most_seconds && left(expected) > expected - trial.seconds;
      require<Interrupted>(place != no_index || (in_time && !interrupted()), "the trial was given up");
    };
    const auto on_finish = [&](const FitResult& fit) {
      if (fit.stop == StopReason::diverged) trial.end = TrialEnd::diverged;
    };
    TrainResult trained = train_model(trainer_, name, data_,
                                      {.settings = trial.settings,
                                       .epochs = epochs.value_or(fit_.epochs),
                                       .eval_every = fit_.eval_every,
                                       .patience = fit_.patience,
                                       .k = {},
                                       .stages = TrainOptions::Stages::part_only,
                                       .hooks = {.on_epoch = goes_on, .on_finish = on_finish},
                                       .on_progress = on_progress,
                                       .memo = &memo_});
    trial.training_seconds = own.seconds();
    if (trained.fit) {
      trial.figure = trained.fit->best_validation;
      trial.best_epoch = trained.fit->best_epoch;
      trial.history = std::move(trained.fit->history);
      trial.training_seconds = training_seconds(trial);
    }
    if (!trained.fit || (trial.figure && trial.end != TrialEnd::behind))
      trial.figure = metric_of(trained.model, trial.each_user);
    trial.sample_weights = std::move(trained.sample_weights);
    trial.seconds = own.seconds();
    return std::move(trained.model);
  }

  /// The time up to the best epoch, without the validations where the epochs in between show what they cost.
  static double training_seconds(const Trial& trial) {
    double total = 0, plain = 0, plain_epochs = 0;
    for (Index e = 0; e < trial.best_epoch; ++e) {
      const double took = trial.history[e].seconds - std::exchange(total, trial.history[e].seconds);
      if (trial.history[e].validation) continue;
      plain += took;
      ++plain_epochs;
    }
    return plain_epochs > 0 ? 1.1 * plain * trial.best_epoch / plain_epochs : total;
  }

  /// Tunes the options that only serving reads, on a sample of the users. False if all users then gain
  /// nothing.
  DRREC_COLD bool tune(Trial& trial, TrainedModel& model) {
    if (!trial.figure || trial.end == TrialEnd::behind || !may_win(trial.settings)) return false;
    const Stopwatch own;
    const std::string name = trial.settings["model"].text();
    Settings fixed, inherited;
    for (const Option& option : models_[name].options) {
      if (option.needs == Option::Needs::items && !options_.table) fixed.set(option.name, true);
      if (option.serving_step != nullptr && best_.contains(name)) inherited.set(option.name, true);
    }
    // Values that came from the parent trial are nearly right already, so tuning them will not close a wide
    // gap to the best trial.
    const auto has_moved = [&](const Settings::Entry& entry) {
      return trial.settings[entry.name] != models_[name].option(entry.name)->value;
    };
    if (std::none_of(inherited.begin(), inherited.end(), has_moved)) inherited = {};
    const double rival =
        inherited.empty() || models_[name].has_epochs ? 0 : all_[best_[name].trial].figure.value_or(0);
    if (!inherited.empty() && *trial.figure < 0.93 * all_[best_[name].trial].figure.value_or(0)) return false;
    TrainedModel tuned = model;
    std::vector<double> sampled, each_user;
    const Settings moved =
        tune_serving(tuned, models_[name], fixed, inherited, [&]() -> std::optional<double> {
          if (interrupted() || seconds_left(name, trial.training_seconds) < ranking_seconds_[name])
            return std::nullopt;
          const Recommender server = trainer_.serve(tuned);
          return sampled.emplace_back(monitored(evaluate(server, sample_, fit_.k), fit_.watch));
        });
    // Ranking all users again is wasted on a trial that the sample's whole gain would leave behind.
    const bool may_lead =
        !moved.empty() && *trial.figure * std::ranges::max(sampled) >= rival * sampled.front();
    const double metric = may_lead ? metric_of(tuned, each_user) : 0;
    trial.seconds += own.seconds();
    if (metric <= *trial.figure) return false;
    trial.settings.update(moved);
    trial.figure = metric;
    trial.each_user = std::move(each_user);
    model = std::move(tuned);
    return true;
  }

  DRREC_COLD double metric_of(const TrainedModel& model, std::vector<double>& each_user) {
    const Stopwatch own;
    const Rankings lists = trainer_.serve(model).recommend(result_.validation.queries(), fit_.k);
    ranking_seconds_[model.settings()["model"].text()] = own.seconds();
    std::vector<UserMetrics> users;
    const double metric = monitored(score_lists(lists.items, result_.validation, fit_.k, &users), fit_.watch);
    each_user.clear();
    for (const UserMetrics& user : users) each_user.push_back(monitored(user, fit_.watch));
    return metric;
  }

  /// The best of the models' best trials, and the earliest of equals.
  DRREC_COLD void choose_winner() {
    const auto standing = [&](Index n) { return std::tuple(may_win(all_[n].settings), all_[n].figure, -n); };
    result_.winner = best_.empty() ? 0 : best_.begin()->second.trial;
    for (const auto& [name, best] : best_) {
      if (standing(best.trial) > standing(result_.winner)) result_.winner = best.trial;
    }
  }

  /// A trial that may win replaces one that may not, whatever their metrics. `on_trial` gets the trials in
  /// the order of their numbers, so those that run before the baseline are reported after it.
  DRREC_COLD void record(Trial trial, TrainedModel model, Index place = no_index) {
    const auto standing = [&](const Trial& one) {
      return std::pair(may_win(one.settings),
                       worth(one.figure.value_or(0), one.settings.number_or("dim", 1)));
    };
    const auto number = place != no_index ? place : static_cast<Index>(all_.size());
    const std::string name = trial.settings["model"].text();
    if (trial.figure && (!best_.contains(name) || standing(trial) > standing(all_[best_[name].trial])))
      best_[name] = {number, std::move(model)};
    (place != no_index ? all_[place] : all_.emplace_back()) = std::move(trial);
    choose_winner();
    for (; announced_ < all_.size() && !all_[announced_].settings.empty(); ++announced_) {
      if (options_.on_trial) options_.on_trial(all_[announced_]);
    }
  }

  const Trainer& trainer_;
  const Descriptions& models_ = trainer_.models();
  const TrainingSet& data_;
  const AutoOptions& options_;
  const Stopwatch& clock_;
  AutoResult& result_;
  std::vector<Trial>& all_ = result_.trials;
  FitOptions fit_;
  /// Those that a ranker would like to have, or 0 if there will be none.
  Index windows_ = !may_rank(models_, options_)
                       ? 0
                       : (data_.holds_out() ? ranker_of(models_, options_, data_)["windows"].as<Index>() : 1);
  std::map<std::string, Best> best_;
  std::map<std::string, double> ranking_seconds_;  ///< The latest, for each model.
  std::size_t announced_ = 0;
  Holdout sample_ =
      result_.validation.every_nth_user(std::max(result_.validation.queries().size() / 4000, 1));
  Memo memo_;
};

}  // namespace drrec::detail
