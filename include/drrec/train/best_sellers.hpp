#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "drrec/train/train_options.hpp"

namespace drrec {
namespace detail {

/// With a target type, only its events count, or the list would be of the most viewed items.
DRREC_COLD inline Form best_sellers_form(const Trainer& trainer, const Settings& settings,
                                         TrainingData data) {
  std::optional<TimedEvents> sales;
  if (data.timed != nullptr && data.timed->types.target != no_index) {
    EventTypes& types = sales.emplace(*data.timed).types;
    types.weights.assign(types.names.size(), 0);
    types.weights[types.target] = 1;
    data.timed = &*sales;
  }
  return trainer.fit({settings, data}).form;
}

}  // namespace detail

/// The list that a shop would show with no recommender: the items with the most events, under the half-life
/// that does best on the validation data. With times and nothing to validate on, the half-life is the one
/// that a search starts from.
class BestSellers {
 public:
  /// Chooses the half-life. Both arguments must outlive it.
  DRREC_COLD BestSellers(const Trainer& trainer, const TrainingSet& data) : trainer_(trainer), data_(data) {
    const Description& model = trainer.models().reference();
    settings_ = trainer.models().resolve(model.name).settings;
    const Option* half_life = model.option("half_life");
    if (half_life == nullptr || !data.options().ranks.any(!data.whole().timed.times.empty())) return;
    settings_.update(model.starting_points.front());
    if (data.validation() == nullptr) return;
    const FitOptions monitor = fit_defaults(data);
    std::pair best(-1.0, 0.0);  // Of equal metrics, the longest half-life wins.
    for (const double days : half_life->search) {
      settings_.set(half_life->name, days);
      const Recommender list = trainer.serve(on(data.part()));
      best = std::max(best, {monitored(evaluate(list, *data.validation(), monitor.k), monitor.watch), days});
    }
    settings_.set(half_life->name, best.second);
  }

  /// The model's name and its half-life.
  [[nodiscard]] const Settings& settings() const { return settings_; }

  /// The list, from the events of one of the training set's stages.
  [[nodiscard]] DRREC_COLD TrainedModel on(const TrainingSet::Stage& stage) const {
    return data_.freeze(stage, settings_,
                        detail::best_sellers_form(trainer_, settings_, data_.training_data(stage)));
  }

 private:
  const Trainer& trainer_;
  const TrainingSet& data_;
  Settings settings_;
};

}  // namespace drrec
