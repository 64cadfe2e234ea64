#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "drrec/models/baselines/gru4rec.hpp"

namespace drrec::baselines {

/// A GRU with clipped inverse propensity scores. A first GRU4Rec estimates each sample's propensity, the
/// probability p of its target given its history. A second one trains with the weights 1 / max(p, c), where c
/// is a quantile of p.
template <Backend B, std::floating_point T = float>
class GruIps : public Gru4Rec<B, T> {
 public:
  // The rest serves a `Registry` and the tests, and is not public API.
  static Description describe() {
    return describe_causal_model(
        "gru-ips", "GRU with clipped IPS",
        "GRU4Rec, with more weight on the samples that a first one finds unlikely",
        {{.name = "clip",
          .value = 0.8,
          .help = "The share of the samples, the least likely, that all get the largest weight",
          .range = {0, 1},
          .search = {0.2, 0.5, 0.8, 0.95}},
         {"teacher_epochs", 5, "The number of epochs of the first GRU4Rec", {1}}});
  }

  GruIps(B& backend, const TrainingData& data, const Settings& settings)
      : Gru4Rec<B, T>(backend, data, settings) {
    Gru4Rec<B, T> teacher(backend, data, settings);
    const Size steps = settings["teacher_epochs"].as<Size>() * teacher.steps_per_epoch();
    for (Size step = 0; step < steps; ++step) {
      data.progress(static_cast<double>(step) / static_cast<double>(steps));
      teacher.step();
    }
    this->weigh_samples(data, settings,
                        clipped_weights(teacher.sample_losses(), settings["clip"].as<double>()));
  }

  /// From each sample's -log p. The largest weight is 1.
  static std::vector<float> clipped_weights(const std::vector<T>& losses, double clip) {
    std::vector<T> sorted = losses;
    const auto quantile = sorted.begin() + std::llround((1 - clip) * static_cast<double>(sorted.size() - 1));
    std::nth_element(sorted.begin(), quantile, sorted.end());
    std::vector<float> weights(losses.size());
    for (std::size_t k = 0; k < losses.size(); ++k)
      weights[k] = static_cast<float>(std::exp(std::min<T>(losses[k] - *quantile, 0)));
    return weights;
  }
};

}  // namespace drrec::baselines
