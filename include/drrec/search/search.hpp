#pragma once

#include "drrec/search/detail/final_model.hpp"
#include "drrec/search/detail/local_search.hpp"
#include "drrec/search/detail/type_weights.hpp"

namespace drrec {

/// Searches the trainer's models for the one that does best on validation data, within a budget of time, and
/// trains it on the whole log. `ids` names the log's users and items.
DRREC_COLD inline AutoResult auto_fit(const Trainer& trainer, const Log& log, const Ids& ids,
                                      const AutoOptions& options = {}) {
  const Stopwatch clock;
  detail::require_count("max_dim", options.max_dim, 1);
  detail::require_positive("budget_seconds", options.budget_seconds);
  detail::require_count("most_trials", options.most_trials, 2);
  // A user who first appears after a cut in time is ranked from a history that is as recent as the held-out
  // events, and often from the same basket. That says little about how a model ages, so validation leaves
  // such users out, unless they are at least half of its users.
  const bool known_users = options.shift == Shift::timeline;
  const auto on_split = [&](double done) {
    if (options.on_progress) options.on_progress("the split", done);
    detail::require<Interrupted>(!options.interrupted || !options.interrupted(),
                                 "interrupted before any model was trained");
    detail::require(done == 0 || clock.seconds() < options.budget_seconds, "the split was ",
                    std::floor(100 * done),
                    "% done when the budget ran out; raise `budget_seconds`, or choose another `shift`");
  };
  // Ranking a large catalogue for each validation would leave a short budget no time for training.
  const double affordable = std::max(1e8 * options.budget_seconds / std::max(log.item_count, 1), 1000.0);
  TrainingSet data(log, &ids,
                   {options.family,
                    options.validation,
                    options.shift,
                    options.keep_seen,
                    static_cast<Index>(std::min<double>(options.eval_users, affordable)),
                    options.seed,
                    known_users,
                    on_split,
                    {},
                    options.table,
                    options.validation_end,
                    options.validation_types,
                    options.validation_times});
  data.require_reachable_validation();
  detail::require(data.validation()->pairs() > 0,
                  "there is too little data to validate on; give a longer log, or validation data");

  detail::find_type_weights(trainer, data, options, clock);
  AutoResult result{{}, 0, *data.validation(), {}, {}};
  detail::Trials trials(trainer, data, options, clock, result);
  detail::Search(trainer.models(), data, options, trials).run();
  detail::FinalModel(trainer, data, options, trials, result).run();
  return result;
}

}  // namespace drrec
