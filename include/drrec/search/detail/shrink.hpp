#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "drrec/eval/comparison.hpp"
#include "drrec/search/auto_options.hpp"
#include "drrec/train/trainer.hpp"
#include "drrec/train/training_set.hpp"

/// How the search counts a model's size as a cost.
namespace drrec::detail {

/// A model of twice the size must be about half a percent better.
inline double worth(double metric, double size) {
  return metric * std::pow(size, -1.0 / 150);
}

/// Gives a trial and its model the values of `kept` and `storage` that are worth most. `validate` returns a
/// model's metric, and fills in each user's.
DRREC_COLD inline void shrink(
    const Trainer& trainer, const TrainingSet& data, Trial& trial, TrainedModel& model,
    const std::function<double(const TrainedModel&, std::vector<double>&)>& validate) {
  constexpr double least_entries = 1e6;  // Fewer are not worth the time that pruning adds to each training.
  const Form& whole = model.form();
  const double metric = trial.figure.value_or(0);
  std::optional<std::pair<Trial, TrainedModel>> best;
  double best_worth = worth(metric, 1), best_metric = 0;
  const auto is_better = [&](Trial other, const Form& form, double share) {
    other.settings.set("storage", "half");
    TrainedModel smaller = data.freeze(data.part(), other.settings, in_16_bits(form));
    smaller.keep_seen = model.keep_seen;
    const double own = validate(smaller, other.each_user);
    // The trial won on these users, so any change to it tends to lose there. Only a loss beyond chance
    // counts.
    const double credited = std::min(metric, own + 2 * paired_error(other.each_user, trial.each_user));
    if (worth(credited, share / 2) < best_worth) return false;
    other.figure = own;
    best_metric = credited;
    best_worth = worth(credited, share / 2);
    best.emplace(std::move(other), std::move(smaller));
    return true;
  };
  const Csr& events = data.part().events;
  const double entries =
      trial.settings.contains("kept") ? whole.tensors.get<Index>("neighbours.items").size() : 0;
  if (entries > least_entries) {
    const Stopwatch clock;
    const Recommender server = trainer.serve(model);
    const NeighbourPruner pruner(trial.settings, whole, events,
                                 [&](const Queries& users, Index k) { return server.recommend(users, k); });
    Trial pruned = trial;
    pruned.training_seconds += clock.seconds();
    for (const Index kept : {50, 75, 110, 160, 250}) {
      const double share = 1.0 * kept * events.cols() / entries;
      pruned.settings.set("kept", kept);
      if (share > 0.8 || (!is_better(pruned, pruner.pruned(kept), share) && best) ||
          best_metric >= 0.997 * metric)
        break;
    }
  }
  if (!best) is_better(trial, whole, 1);
  if (!best) return;
  trial = std::move(best->first);
  model = std::move(best->second);
}

}  // namespace drrec::detail
