#pragma once

#include <string_view>

#include "drrec/train/detail/training.hpp"

namespace drrec {
namespace detail {

DRREC_ONCE TrainResult run_training(const Trainer& trainer, std::string_view name, const TrainingSet& data,
                                    const TrainOptions& options) {
  return Training(trainer, name, data, options).run();
}

}  // namespace detail

/// Trains any registered model or preset by name. With validation data it stops early and keeps the best
/// model. If that data was held out of the log, it then trains on the whole log for the best number of
/// epochs.
inline TrainResult train_model(const Trainer& trainer, std::string_view name, const TrainingSet& data,
                               const TrainOptions& options = {}) {
  return detail::run_training(trainer, name, data, options);
}

}  // namespace drrec
