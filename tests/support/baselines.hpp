#pragma once

#include <string>
#include <vector>

#include "drrec/data/synthetic.hpp"
#include "drrec/io/store/checkpoint_file.hpp"
#include "drrec/io/store/model_file.hpp"
#include "drrec/train/train_model.hpp"
#include "support/checks.hpp"
#include "support/files.hpp"

/// What every model of include/drrec/models/baselines must pass.
namespace drrec::test {

/// A model's defaults, with two sets of changes.
inline Settings settings_for(const Description& model, const Settings& small, const Settings& changes) {
  Settings settings;
  for (const Option& option : model.options) settings.set(option.name, option.value);
  settings.update(small);
  settings.update(changes);
  return settings;
}

inline std::vector<float> vectors_of(const TrainedModel& model) {
  const Span<const float> values = model.form().tensors.get<float>("item_vectors", {no_index, no_index});
  return {values.begin(), values.end()};
}

/// Requires a run that is resumed to end as an unbroken one does. Returns that model, read from its file.
inline TrainedModel resumed_and_saved(const Trainer& trainer, const std::string& name,
                                      const TrainingSet& data, const Settings& settings, Index epochs) {
  const TrainResult unbroken = train_model(trainer, name, data, {.settings = settings, .epochs = epochs});
  const TemporaryFolder folder;
  const CheckpointFile file(folder.path() / "state", {.resume = true});
  train_model(trainer, name, data, {.settings = settings, .epochs = epochs / 4 + 1, .checkpoint = &file});
  const TrainResult resumed =
      train_model(trainer, name, data, {.settings = settings, .epochs = epochs, .checkpoint = &file});
  REQUIRE(resumed.resumed_at == epochs / 4 + 1);
  require_close(as_row(vectors_of(resumed.model)), as_row(vectors_of(unbroken.model)),
                std::same_as<Tested, Cpu> ? 0 : 1e-2);

  save_model(folder.path() / "model", unbroken.model);
  TrainedModel loaded = load_model(folder.path() / "model");
  REQUIRE(vectors_of(loaded) == vectors_of(unbroken.model));
  return loaded;
}

#ifndef DRREC_TEST_CUDA
/// Requires the same bits on any number of threads, and others for another seed.
inline void require_repeatable(const Registry<Cpu>& models, const std::string& name, SyntheticOptions log,
                               Settings settings) {
  const TrainingSet data(synthetic_log(log).train, nullptr, {.family = models[name].family_for({})});
  const auto trained = [&](int threads, int seed) {
    Cpu cpu({threads});
    settings.set("seed", seed);
    return vectors_of(
        train_model(Trainer(cpu, models), name, data, {.settings = settings, .epochs = 2}).model);
  };
  const std::vector<float> expected = trained(1, 1);
  REQUIRE((trained(3, 1) == expected));
  REQUIRE((trained(1, 2) != expected));
}
#endif

}  // namespace drrec::test
