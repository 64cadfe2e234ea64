#pragma once

#include <utility>

#include "drrec/search/detail/search.hpp"

namespace drrec {
namespace detail {

/// Trains the winner, and the baseline if it is wanted, on all events. Past the budget, a winner that has had
/// most of its epochs is kept as it is; otherwise the validated one stays.
template <Backend B>
void refit(B& backend, const Csr& events, const Ids& ids, const AutoOptions& options, const Stopwatch& watch,
           AutoResult& result) {
  const auto interrupted = [&] { return options.interrupted && options.interrupted(); };
  const auto on_all = [&](const Trial& trial) {
    return fit_and_freeze(backend, trial.options, events, {&ids, nullptr, options.keep_seen},
                          {.epochs = std::max(trial.best_epoch, 1)}, {[&](const EpochReport& /*report*/) {
                            return !interrupted() && watch.seconds() < 1.05 * options.budget_seconds;
                          }});
  };
  if (interrupted()) return;
  Fitted winner = on_all(result.trials[result.winner]);
  const bool far_enough = winner.result.epochs() >= 0.8 * result.epochs && !interrupted();
  if (winner.result.stop != StopReason::epochs && (winner.result.stop != StopReason::callback || !far_enough))
    return;
  result.model = std::move(winner.model);
  result.epochs = winner.result.epochs();
  result.whole = true;
  result.baseline_model.reset();
  if (!options.with_baseline) return;
  Fitted baseline = result.winner == AutoResult::baseline ? Fitted{result.model}
                                                          : on_all(result.trials[AutoResult::baseline]);
  if (baseline.result.stop == StopReason::epochs) result.baseline_model = std::move(baseline.model);
}

}  // namespace detail

/// Searches for the model that does best on validation data, within a budget of time, and trains it on the
/// whole log. `ids` names the log's users and items.
template <Backend B>
AutoResult auto_fit(B& backend, const Log& log, const Ids& ids, const AutoOptions& options = {}) {
  const detail::Stopwatch watch;
  detail::require_positive("budget_seconds", options.budget_seconds);
  detail::require_count("most_trials", options.most_trials, 2);
  const bool sequence = options.family == Family::sequence, given = options.validation != nullptr;
  const auto for_family = [&](const Csr& rows) { return sequence ? rows : rows.without_repeats(); };
  const Csr events = for_family(histories(log));

  const ValidationSplit split =
      given ? ValidationSplit() : hold_out(log, {options.shift, sequence, options.seed});
  const Ids split_ids = ids_of(split, ids);
  const Csr train = given ? events : for_family(split.train);
  const Csr& valid = given ? *options.validation : split.valid;
  const Holdout holdout(train, valid, {options.keep_seen, nullptr, options.eval_users, options.seed});
  detail::require(holdout.truth().entries() > 0,
                  given ? "no item of the validation data is in the log; the two must name items alike"
                        : "there is too little data to validate on; give a longer log, or validation data");

  AutoResult result{{}, 0, holdout, {}, {}};
  const detail::SearchData data{train,
                                {given ? &ids : &split_ids, &valid, options.keep_seen},
                                given ? 0 : 1.0 * events.entries() / train.entries(),
                                events.rows()};
  detail::Search<B>(backend, data, options, watch, result).run();
  result.model = result.validated;
  result.epochs = result.trials[result.winner].best_epoch;
  result.whole = given;
  if (options.with_baseline) result.baseline_model = result.validated_baseline;
  if (!given) detail::refit(backend, events, ids, options, watch, result);
  return result;
}

}  // namespace drrec
