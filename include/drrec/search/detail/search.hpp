#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "drrec/models/desmil.hpp"
#include "drrec/models/dr_gnn.hpp"
#include "drrec/search/detail/search_space.hpp"
#include "drrec/search/detail/trial_rules.hpp"
#include "drrec/serve/scorer.hpp"
#include "drrec/train/fit.hpp"

namespace drrec::detail {

/// A callback that is any function.
struct EachEpoch {
  std::function<bool(const EpochReport&)> on_epoch;
};

struct Fitted {
  TrainedModel model;
  FitResult result = {};
  std::vector<Index> sample_weights = {};
};

template <Backend B>
Fitted fit_and_freeze(B& backend, const ModelOptions& options, const Csr& events, const FreezeOptions& with,
                      const FitOptions& fit_options, EachEpoch callback) {
  if (const auto* graph = std::get_if<DrGnnOptions>(&options)) {
    DrGnn<B> model(backend, events, *graph);
    FitResult result = fit(model, fit_options, callback);
    return {freeze(model, events, with), std::move(result)};
  }
  if (const auto* sequence = std::get_if<DesmilOptions>(&options)) {
    Desmil<B> model(backend, events, *sequence);
    FitResult result = fit(model, fit_options, callback);
    return {freeze(model, events, with), std::move(result),
            sequence->lambda > 0 ? model.sample_weights().histogram() : std::vector<Index>()};
  }
  return {freeze(Popularity(events), events, with)};
}

/// What a search trains on, and how much longer the last training will take for having more.
struct SearchData {
  const Csr& train;
  FreezeOptions with;
  double refit_factor;
  Index users;  ///< Of the whole log. About so many may be ranked at the end, for each of two models.
};

/// Best-first local search. After the starting points, each trial changes one setting of the best trial that
/// has an untried neighbour. A change that gains is tried again first.
template <Backend B>
class Search {
 public:
  /// Fills in the trials, the winner and the two validated models of `result`.
  Search(B& backend, const SearchData& data, const AutoOptions& options, const Stopwatch& watch,
         AutoResult& result)
      : backend_(backend),
        data_(data),
        options_(options),
        watch_(watch),
        result_(result),
        fit_(fit_options()) {}

  void run() {
    run_trial(PopularityOptions{}, no_index);
    for (const ModelOptions& start : starting_points(options_)) {
      if (std::ssize(trials_) > AutoResult::baseline && !may_go_on()) return;
      // Another loss or penalty may learn more slowly and still win, so graph models all get a full trial.
      const bool raced = options_.family == Family::sequence && std::ssize(trials_) > AutoResult::baseline;
      run_trial(start, raced ? AutoResult::baseline : no_index);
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
    const double scores_for_edge =
        1.0 * result_.validation.queries().size() * data_.train.cols() / data_.train.entries();
    const auto every = static_cast<Index>(10 * std::clamp(std::round(scores_for_edge / 400), 1.0, 10.0));
    return {.validation = &result_.validation, .eval_every = every, .patience = std::max(3, 100 / every)};
  }

  [[nodiscard]] double best() const { return trials_[result_.winner].figure.value_or(0); }
  [[nodiscard]] bool interrupted() const { return options_.interrupted && options_.interrupted(); }

  [[nodiscard]] double refit_seconds(Index number) const {
    if (number >= std::ssize(trials_) || trials_[number].best_epoch == 0) return 0;
    return data_.refit_factor * trials_[number].history[trials_[number].best_epoch - 1].seconds;
  }

  /// What is left for trials, if the winner is to be one that has taken `running` seconds so far.
  [[nodiscard]] double seconds_left(double running = 0) const {
    const double refits = std::max(refit_seconds(result_.winner), data_.refit_factor * running) +
                          (options_.with_baseline ? refit_seconds(AutoResult::baseline) : 0);
    const double rankings = 4 + 3.0 * data_.users / result_.validation.queries().size();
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
      const auto moves = neighbours(trials_[parent].options);
      for (std::size_t skipped = 0; skipped < moves.size(); ++skipped) {
        const std::size_t move = (next_move_ + skipped) % moves.size();
        const std::optional<ModelOptions>& options = moves[move];
        if (!options || tried_.contains(training_key(*options))) continue;
        run_trial(*options, parent);
        next_move_ = move + (trials_.back().figure > trials_[parent].figure ? 0 : 1);
        return true;
      }
    }
    return false;
  }

  void run_trial(const ModelOptions& options, Index rival) {
    const Stopwatch watch;
    const bool is_baseline = std::ssize(trials_) == AutoResult::baseline;
    tried_.insert(training_key(options));
    Trial trial{options};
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
    Fitted fitted;
    try {
      fitted = fit_and_freeze(backend_, options, data_.train, data_.with, fit_, {goes_on});
    } catch (const Error& error) {
      if (std::ssize(trials_) <= AutoResult::baseline || dynamic_cast<const DeviceError*>(&error) != nullptr)
        throw;
      trial.end = TrialEnd::unsuited;
    }
    if (fitted.result.stop == StopReason::diverged) trial.end = TrialEnd::diverged;
    trial.figure = trials_.empty() ? figure_of(fitted.model) : fitted.result.best_validation;
    trial.best_epoch = fitted.result.best_epoch;
    trial.history = std::move(fitted.result.history);
    trial.sample_weights = std::move(fitted.sample_weights);
    trial.seconds = watch.seconds();
    if (is_baseline) {
      // It stands as it is. With a penalty it is a trial of its own, which shares the training.
      result_.validated_baseline = fitted.model;
      figure_of(fitted.model);  // To time a ranking.
      record(trial, fitted.model);
      trial.seconds = 0;
      if (std::ssize(trials_) == options_.most_trials) return;
    }
    if (tune_penalty(trial, fitted.model) || !is_baseline) record(std::move(trial), std::move(fitted.model));
  }

  /// False if it found nothing better.
  bool tune_penalty(Trial& trial, TrainedModel& model) {
    auto* graph = std::get_if<DrGnnOptions>(&model.options);
    if (graph == nullptr || !trial.figure || trial.end == TrialEnd::behind) return false;
    const Stopwatch watch;
    const double start = graph->popularity_penalty,
                 first_step = graph->loss == GraphLossKind::bpr ? 0.4 : 0.02;
    const auto figure_at = [&](double penalty) -> std::optional<double> {
      if (interrupted() || seconds_left(trial.seconds) < ranking_seconds_) return std::nullopt;
      graph->popularity_penalty = penalty;
      return figure_of(model);
    };
    graph->popularity_penalty =
        climb(start, *trial.figure, start == 0 ? first_step : first_step / 2, figure_at);
    trial.options = *graph;
    trial.seconds += watch.seconds();
    return graph->popularity_penalty != start;
  }

  double figure_of(const TrainedModel& model) {
    const Stopwatch watch;
    const Rankings lists =
        Scorer<B>(backend_, model).recommend(backend_, result_.validation.queries(), fit_.k);
    ranking_seconds_ = watch.seconds();
    return watched(score_lists(lists.items, result_.validation, fit_.k), fit_.watch);
  }

  void record(Trial trial, TrainedModel model) {
    if (trials_.empty() || trial.figure > best()) {
      result_.winner = static_cast<Index>(trials_.size());
      result_.validated = std::move(model);
    }
    trials_.push_back(std::move(trial));
    if (options_.on_trial) options_.on_trial(trials_.back());
  }

  B& backend_;
  SearchData data_;
  const AutoOptions& options_;
  const Stopwatch& watch_;
  AutoResult& result_;
  std::vector<Trial>& trials_ = result_.trials;
  FitOptions fit_;
  std::set<std::string> tried_;
  std::size_t next_move_ = 0;
  double ranking_seconds_ = 0;
};

}  // namespace drrec::detail
