#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "drrec/search/detail/search_space.hpp"
#include "drrec/train/train_model.hpp"

namespace drrec::detail {

/// Finds a weight for each type of event, unless the log has them already. The first model that links items
/// stands for all. The most frequent type keeps 1, and the others take turns to triple or to fall to a third,
/// for as long as that gains.
DRREC_COLD inline void find_type_weights(const Trainer& trainer, TrainingSet& data,
                                         const AutoOptions& options, const Stopwatch& clock) {
  constexpr double least_gain = 0.005, most_share = 0.1;
  const EventTypes& types = data.part().timed.types;
  std::vector<Size> counts(types.names.size());
  for (const Index type : types.of_event) ++counts[type];
  if (!types.weights.empty() || std::ssize(counts) - std::ranges::count(counts, 0) < 2) return;
  const Descriptions& models = trainer.models();
  std::vector<Settings> starts = SearchSpace(models, options, data.part().timed).starting_points();
  std::erase_if(starts, [&](const Settings& start) {
    const Description& model = models.of(start);
    return model.has_epochs || model.needs_items || &model == &models.reference();
  });
  if (starts.empty()) return;

  const FitOptions monitor = fit_defaults(data);
  const auto on_progress = [&](double done) {
    if (options.on_progress) options.on_progress("the types' weights", done);
    require<Interrupted>(clock.seconds() < most_share * options.budget_seconds &&
                             !(options.interrupted && options.interrupted()),
                         "stopped");
  };
  const auto metric_with = [&](const std::vector<float>& weights) {
    data.set_type_weights(weights);
    const Recommender model = trainer.serve(train_model(trainer, starts[0]["model"].text(), data,
                                                        {.settings = starts[0],
                                                         .k = {},
                                                         .stages = TrainOptions::Stages::part_only,
                                                         .on_progress = on_progress})
                                                .model);
    return monitored(evaluate(model, *data.validation(), monitor.k), monitor.watch);
  };
  std::vector<Index> order(counts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Index type) { return counts[type]; });
  std::vector<float> best(counts.size(), 1);
  try {
    double metric = metric_with(best);
    for (std::size_t n = 1; n < std::min<std::size_t>(order.size(), 8) && counts[order[n]] > 0; ++n) {
      if (types.names[order[n]].find('=') != std::string::npos) continue;  // The option could not name it.
      for (const std::array<float, 3> values : {std::array{3.F, 10.F, 30.F}, std::array{0.3F, 0.1F, 0.03F}}) {
        for (const float value : best[order[n]] == 1 ? Span<const float>(values) : Span<const float>()) {
          std::vector<float> weights = best;
          weights[order[n]] = value;
          const double own = metric_with(weights);
          if (own <= (1 + least_gain) * metric) break;
          metric = own;
          best = weights;
        }
      }
    }
  } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch): the best so far will do.
  }
  data.set_type_weights(std::ranges::count(best, 1.F) < std::ssize(best) ? best : std::vector<float>());
}

}  // namespace drrec::detail
