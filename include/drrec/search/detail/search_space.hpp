#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "drrec/models/descriptions.hpp"
#include "drrec/search/auto_options.hpp"

/// The settings that the search starts from, and the steps that it takes from them. All of it comes from the
/// models' descriptions.
namespace drrec::detail {

/// Whether `options` lets a model win, given the names of the model and of its preset.
inline bool is_wanted(const AutoOptions& options, const std::string& model, const std::string& preset) {
  const auto listed = [&](const std::string& name) { return std::ranges::count(options.models, name) > 0; };
  return options.models.empty() || listed(model) || listed(preset);
}

inline Settings start_of(const Descriptions& models, const AutoOptions& options, const std::string& name,
                         Settings changes = {}) {
  changes.set("seed", options.seed);
  if (options.dim && models[name].option("dim") != nullptr) changes.set("dim", *options.dim);
  return models.resolve(name, changes).settings;
}

/// The family's first model that has robust parts, without them. If there is none, its first model.
DRREC_COLD inline Settings baseline_of(const Descriptions& models, const AutoOptions& options) {
  const Description* first = nullptr;
  for (const Description& model : models.all()) {
    if (model.family != options.family) continue;
    if (!model.presets.empty()) return start_of(models, options, model.presets.front().name);
    if (first == nullptr) first = &model;
  }
  if (first == nullptr) fail<OptionError>("the registry has no model of this `family`");
  return start_of(models, options, first->name);
}

DRREC_COLD inline std::vector<Settings> starting_points(const Descriptions& models,
                                                        const AutoOptions& options) {
  std::vector<Settings> starts;
  for (const std::string& name : options.models.empty() ? models.names() : options.models) {
    const Description& model = models[name];
    const bool suits = model.family.value_or(options.family) == options.family;
    require<OptionError>(suits || options.models.empty(), "`models` names ", name,
                         ", which is of the other `family`");
    if (!suits || (options.models.empty() && name != model.name)) continue;
    for (const Settings& changes : model.starting_points)
      starts.push_back(start_of(models, options, name, changes));
  }
  return starts;
}

/// For each searched option in turn, the settings with its next value up and its next value down, where there
/// is one.
DRREC_COLD inline std::vector<std::optional<Settings>> neighbours(const Description& model,
                                                                  const Settings& centre) {
  std::vector<std::optional<Settings>> all;
  for (const Option& option : model.options) {
    if (!is_searched(option, centre)) continue;
    const auto step_to = [&](auto value, auto end) {
      all.emplace_back();
      if (value == end) return;
      Settings moved = centre;
      moved.set(option.name, option.checked(*value));
      all.back() = simplified(model, moved);
    };
    const std::vector<double>& values = option.search;
    const auto now = centre[option.name].as<double>();
    step_to(std::upper_bound(values.begin(), values.end(), now), values.end());
    step_to(std::upper_bound(values.rbegin(), values.rend(), now, std::greater()), values.rend());
  }
  return all;
}

/// Whether two complete settings train alike, and differ at most in what serving reads.
inline bool train_alike(const Description& model, Settings first, const Settings& second) {
  if (first["model"] != second["model"]) return false;
  for (const Option& option : model.options) {
    if (option.serving_step != nullptr) first.set(option.name, second[option.name]);
  }
  return first == second;
}

}  // namespace drrec::detail
