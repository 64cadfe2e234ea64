#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "drrec/search/detail/search_space.hpp"
#include "drrec/search/detail/trial_rules.hpp"
#include "drrec/train/train_model.hpp"

namespace drrec::detail {

/// Best-first local search. After the starting points, each trial changes one setting of the best trial that
/// has an untried neighbour. A change that gains is tried again first.
class Search {
 public:
  /// Fills in the trials, the winner and the two validated models of `result`.
  Search(const Trainer& trainer, const TrainingSet& data, const AutoOptions& options, const Stopwatch& watch,
         AutoResult& result)
      : trainer_(trainer),
        data_(data),
        options_(options),
        watch_(watch),
        result_(result),
        fit_(fit_options()) {}

  void run() {
    const std::vector<Settings> starts = starting_points(models_, options_);
    run_trial(start_of(models_, options_, popularity_name), no_index);
    run_trial(baseline_of(models_, options_), no_index);
    for (const Settings& start : starts) {
      if (!may_go_on()) return;
      // Another loss or penalty may learn more slowly and still win, so graph models all get a full trial.
      if (!was_tried(start))
        run_trial(start, options_.family == Family::sequence ? AutoResult::baseline : no_index);
    }
    for (Index stale = 0; stale < most_without_gain && may_go_on();) {
      const double before = best();
      if (!try_a_neighbour()) return;
      stale = best() > 1.002 * before ? 0 : stale + 1;
    }
  }

 private:
  /// Going on would mostly fit the validation data's noise.
  static constexpr Index most_without_gain = 30;

  /// Graph models are evaluated as often as keeps ranking to about a third of the time.
  [[nodiscard]] FitOptions fit_options() const {
    FitOptions fit = sequence_fit(&result_.validation);
    fit.patience = 4;
    if (options_.family == Family::sequence) return fit;
    const double scores_for_edge = 1.0 * result_.validation.queries().size() * data_.part().events.cols() /
                                   data_.part().events.entries();
    const auto every = static_cast<Index>(10 * std::clamp(std::round(scores_for_edge / 400), 1.0, 10.0));
    return {.validation = &result_.validation, .eval_every = every, .patience = std::max(3, 100 / every)};
  }

  [[nodiscard]] double best() const { return trials_[result_.winner].figure.value_or(0); }
  [[nodiscard]] bool interrupted() const { return options_.interrupted && options_.interrupted(); }

  [[nodiscard]] bool may_win(const Settings& settings) const {
    return is_wanted(options_, settings["model"].text(), models_.label(settings).name);
  }

  [[nodiscard]] bool was_tried(const Settings& settings) const {
    const Description& model = models_.of(settings);
    return std::ranges::any_of(
        trials_, [&](const Trial& trial) { return train_alike(model, settings, trial.settings); });
  }

  /// How much longer the last training will take than a trial, for having all events.
  [[nodiscard]] double refit_factor() const {
    return data_.holds_out() ? 1.0 * data_.whole().events.entries() / data_.part().events.entries() : 0;
  }

  [[nodiscard]] double refit_seconds(Index number) const {
    if (number >= std::ssize(trials_)) return 0;
    if (trials_[number].best_epoch == 0) return refit_factor() * trials_[number].seconds;
    return refit_factor() * trials_[number].history[trials_[number].best_epoch - 1].seconds;
  }

  /// What is left for trials, if the winner is to be one that has taken `running` seconds so far.
  [[nodiscard]] double seconds_left(double running = 0) const {
    const double refits = std::max(refit_seconds(result_.winner), refit_factor() * running) +
                          (options_.with_baseline ? refit_seconds(AutoResult::baseline) : 0);
    const double rankings = 4 + 3.0 * data_.whole().events.rows() / result_.validation.queries().size();
    return 0.98 * options_.budget_seconds - watch_.seconds() - refits - rankings * ranking_seconds_;
  }

  [[nodiscard]] bool may_go_on() const {
    return !interrupted() && std::ssize(trials_) < options_.most_trials &&
           seconds_left() > trials_[AutoResult::baseline].seconds / 4;
  }

  bool try_a_neighbour() {
    std::vector<Index> ranking(trials_.size());
    std::iota(ranking.begin(), ranking.end(), 0);
    std::ranges::stable_sort(ranking, std::greater(), [&](Index n) { return trials_[n].figure; });
    for (const Index parent : ranking) {
      const Settings& centre = trials_[parent].settings;
      const auto moves = neighbours(models_.of(centre), centre);
      for (std::size_t skipped = 0; skipped < moves.size(); ++skipped) {
        const std::size_t move = (next_move_ + skipped) % moves.size();
        const std::optional<Settings>& settings = moves[move];
        if (!settings || was_tried(*settings) || !may_win(*settings)) continue;
        run_trial(*settings, parent);
        next_move_ = move + (trials_.back().figure > trials_[parent].figure ? 0 : 1);
        return true;
      }
    }
    return false;
  }

  void run_trial(const Settings& settings, Index rival) {
    const Stopwatch watch;
    const bool is_baseline = std::ssize(trials_) == AutoResult::baseline;
    Trial trial{.options = {}, .settings = settings};
    const auto goes_on = [&](const EpochReport& report) {
      trial.history.push_back(report);
      const double next_epoch = report.seconds / report.epoch;
      if (interrupted()) {
        trial.end = TrialEnd::interrupted;
      } else if (report.seconds > options_.budget_seconds / 5 || seconds_left(report.seconds) < next_epoch) {
        trial.end = TrialEnd::out_of_time;
      } else if (report.validation && rival != no_index &&
                 is_behind(trial.history, trials_[rival].history, fit_)) {
        trial.end = TrialEnd::behind;
      }
      return trial.end == TrialEnd::finished && !(report.validation && has_levelled(trial.history, fit_));
    };
    TrainResult trained;
    try {
      trained = train_model(trainer_, settings["model"].text(), data_,
                            {.settings = settings,
                             .epochs = fit_.epochs,
                             .eval_every = fit_.eval_every,
                             .patience = fit_.patience,
                             .k = {},
                             .stages = TrainOptions::Stages::part_only,
                             .hooks = {.on_epoch = goes_on}});
      if (!trained.fit || is_baseline) trial.figure = metric_of(trained.model);  // This also times a ranking.
    } catch (const Error& error) {
      if (std::ssize(trials_) <= AutoResult::baseline || dynamic_cast<const DeviceError*>(&error) != nullptr)
        throw;
      trial.end = TrialEnd::unsuited;
    }
    if (trained.fit) {
      if (trained.fit->stop == StopReason::diverged) trial.end = TrialEnd::diverged;
      trial.figure = trained.fit->best_validation;
      trial.best_epoch = trained.fit->best_epoch;
      trial.history = std::move(trained.fit->history);
    }
    trial.sample_weights = std::move(trained.sample_weights);
    trial.seconds = watch.seconds();
    const bool stands_alone = std::ssize(trials_) <= AutoResult::baseline;
    if (stands_alone) {
      // The two references stay at their defaults. Once tuned, each is another trial, which shares the
      // training.
      if (is_baseline) result_.validated_baseline = trained.model;
      record(trial, trained.model);
      trial.seconds = 0;
      if (std::ssize(trials_) == options_.most_trials) return;
    }
    if (tune_serving(trial, trained.model) || !stands_alone)
      record(std::move(trial), std::move(trained.model));
  }

  /// Tunes the options that only serving reads, which needs no training. False if it found nothing better.
  bool tune_serving(Trial& trial, TrainedModel& model) {
    if (!trial.figure || trial.end == TrialEnd::behind || !may_win(trial.settings)) return false;
    const Stopwatch watch;
    const double before = *trial.figure;
    for (const Option& option : models_.of(trial.settings).options) {
      if (option.serving_step == nullptr || !applies(option, trial.settings)) continue;
      const auto serve_with = [&](double value) {
        trial.settings.set(option.name, value);
        model.set_settings(trial.settings);
      };
      const auto metric_at = [&](double value) -> std::optional<double> {
        if (value < option.range.least || value > option.range.most || interrupted() ||
            seconds_left(trial.seconds) < ranking_seconds_)
          return std::nullopt;
        serve_with(value);
        return metric_of(model);
      };
      const double start = trial.settings[option.name].as<double>(),
                   step = option.serving_step(trial.settings);
      serve_with(climb(start, *trial.figure, option.value == start ? step : step / 2, metric_at));
    }
    trial.seconds += watch.seconds();
    return *trial.figure > before;
  }

  double metric_of(const TrainedModel& model) {
    const Stopwatch watch;
    const Rankings lists = trainer_.serve(model).recommend(result_.validation.queries(), fit_.k);
    ranking_seconds_ = watch.seconds();
    return monitored(score_lists(lists.items, result_.validation, fit_.k), fit_.watch);
  }

  /// A trial that may win replaces one that may not, whatever their metrics.
  void record(Trial trial, TrainedModel model) {
    trial.options = typed_options(trial.settings).value_or(PopularityOptions{});
    const auto standing = [&](const Trial& one) {
      return std::pair(one.figure && may_win(one.settings), one.figure);
    };
    if (trials_.empty() || standing(trial) > standing(trials_[result_.winner])) {
      result_.winner = static_cast<Index>(trials_.size());
      result_.validated = std::move(model);
    }
    trials_.push_back(std::move(trial));
    if (options_.on_trial) options_.on_trial(trials_.back());
  }

  const Trainer& trainer_;
  const Descriptions& models_ = trainer_.models();
  const TrainingSet& data_;
  const AutoOptions& options_;
  const Stopwatch& watch_;
  AutoResult& result_;
  std::vector<Trial>& trials_ = result_.trials;
  FitOptions fit_;
  std::size_t next_move_ = 0;
  double ranking_seconds_ = 0;
};

}  // namespace drrec::detail
