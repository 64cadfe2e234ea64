#pragma once

#include <utility>

#include "drrec/search/detail/final_model.hpp"
#include "drrec/search/detail/local_search.hpp"

namespace drrec {

/// The settings of the search's baseline: the family's first model, without its robust parts.
inline Settings search_baseline(const Descriptions& models, const AutoOptions& options) {
  return detail::baseline_of(models, options);
}

/// Searches the trainer's models for the one that does best on validation data, within a budget of time, and
/// trains it on the whole log. `ids` names the log's users and items.
DRREC_COLD inline AutoResult auto_fit(const Trainer& trainer, const Log& log, const Ids& ids,
                                      const AutoOptions& options = {}) {
  const Stopwatch clock;
  detail::require_count("max_dim", options.max_dim, 1);
  detail::require_positive("budget_seconds", options.budget_seconds);
  detail::require_count("most_trials", options.most_trials, 2);
  // A user who first comes after a cut in time is ranked from events that are as new as their truth, and
  // often of the same basket. That says little about how a model ages, which is the shift to be survived.
  const bool known_users = options.shift == Shift::timeline;
  const TrainingSet data(log, &ids,
                         {options.family, options.validation, options.shift, options.keep_seen,
                          options.eval_users, options.seed, known_users});
  detail::require(data.validation()->truth().entries() > 0,
                  data.holds_out()
                      ? "there is too little data to validate on; give a longer log, or validation data"
                      : "no item of the validation data is in the log; the two must name items alike");

  AutoResult result{{}, 0, *data.validation(), {}, {}};
  detail::Trials trials(trainer, data, options, clock, result);
  detail::Search(trainer.models(), data, options, trials).run();
  detail::FinalModel(trainer, data, options, trials, result).run();
  return result;
}

}  // namespace drrec
