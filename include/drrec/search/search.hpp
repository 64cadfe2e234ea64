#pragma once

#include <utility>

#include "drrec/search/detail/local_search.hpp"

namespace drrec {
namespace detail {

/// Trains the winner, and the baseline if it is wanted, on all events. Past the budget, a winner that has had
/// most of its epochs is kept as it is; otherwise the validated one stays.
DRREC_COLD inline void refit(const Trainer& trainer, const TrainingSet& data, const AutoOptions& options,
                             const Stopwatch& watch, AutoResult& result) {
  const auto interrupted = [&] { return options.interrupted && options.interrupted(); };
  const auto on_all = [&](const Trial& trial) {
    return train_model(
        trainer, trial.settings["model"].text(), data,
        {.settings = trial.settings,
         .epochs = std::max(trial.best_epoch, 1),
         .eval_every = FitOptions{}.eval_every,
         .stages = TrainOptions::Stages::whole_only,
         .interrupted = [&] { return interrupted() || watch.seconds() >= 1.05 * options.budget_seconds; }});
  };
  if (interrupted()) return;
  TrainResult winner = on_all(result.trials[result.winner]);
  const FitResult fit = winner.fit.value_or(FitResult{});
  const bool far_enough = fit.epochs() >= 0.8 * result.epochs && !interrupted();
  if (fit.stop != StopReason::epochs && (fit.stop != StopReason::callback || !far_enough)) return;
  result.model = std::move(winner.model);
  result.epochs = fit.epochs();
  result.whole = true;
  result.baseline_model.reset();
  if (!options.with_baseline) return;
  TrainResult baseline = result.winner == AutoResult::baseline ? TrainResult{result.model}
                                                               : on_all(result.trials[AutoResult::baseline]);
  if (!baseline.fit || baseline.fit->stop == StopReason::epochs)
    result.baseline_model = std::move(baseline.model);
}

}  // namespace detail

/// The settings of the search's baseline: the family's first model, without its robust parts.
inline Settings search_baseline(const Descriptions& models, const AutoOptions& options) {
  return detail::baseline_of(models, options);
}

/// Searches the trainer's models for the one that does best on validation data, within a budget of time, and
/// trains it on the whole log. `ids` names the log's users and items.
DRREC_COLD inline AutoResult auto_fit(const Trainer& trainer, const Log& log, const Ids& ids,
                                      const AutoOptions& options = {}) {
  const Stopwatch watch;
  detail::require_positive("budget_seconds", options.budget_seconds);
  detail::require_count("most_trials", options.most_trials, 2);
  const TrainingSet data(log, &ids,
                         {options.family, options.validation, options.shift, options.keep_seen,
                          options.eval_users, options.seed});
  detail::require(data.validation()->truth().entries() > 0,
                  data.holds_out()
                      ? "there is too little data to validate on; give a longer log, or validation data"
                      : "no item of the validation data is in the log; the two must name items alike");

  AutoResult result{{}, 0, *data.validation(), {}, {}};
  detail::Search(trainer, data, options, watch, result).run();
  result.model = result.validated;
  result.epochs = result.trials[result.winner].best_epoch;
  result.whole = !data.holds_out();
  if (options.with_baseline) result.baseline_model = result.validated_baseline;
  if (data.holds_out()) detail::refit(trainer, data, options, watch, result);
  return result;
}

}  // namespace drrec
