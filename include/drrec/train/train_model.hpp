#pragma once

#include <string_view>

#include "drrec/train/detail/blend_training.hpp"

namespace drrec {

/// Whether these complete settings leave something for validation data to choose: a number of epochs, or the
/// weights of a blend.
DRREC_COLD inline bool needs_validation(const Descriptions& models, const Settings& settings) {
  if (settings["model"] != detail::blend_name) return models.of(settings).has_epochs;
  return !detail::is_complete(
      detail::parts_in(settings["parts"].text(), models, {{"family", settings["family"]}}), models);
}

/// Trains any registered model or preset by name. With validation data it stops early and keeps the best
/// model. If that data was held out of the log, it then trains on the whole log for the best number of
/// epochs.
inline TrainResult train_model(const Trainer& trainer, std::string_view name, const TrainingSet& data,
                               const TrainOptions& options = {}) {
  trainer.models()[name].require_trains_on(data.options().ranks);
  if (name == detail::blend_name) return detail::BlendTraining(trainer, data, options).run();
  return detail::Training(trainer, name, data, options).run();
}

}  // namespace drrec
