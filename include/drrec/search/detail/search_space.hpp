#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "drrec/registry/descriptions.hpp"
#include "drrec/search/auto_options.hpp"
#include "drrec/train/training_set.hpp"

/// The settings that the search starts from, and the steps that it takes from them. All of it comes from the
/// models' descriptions.
namespace drrec::detail {

/// Whether `options` lets a model win, given the names of the model and of its preset.
inline bool is_wanted(const AutoOptions& options, const std::string& model, const std::string& preset) {
  const auto listed = [&](const std::string& name) { return std::ranges::count(options.models, name) > 0; };
  return options.models.empty() || listed(model) || listed(preset);
}

inline bool may_combine(const Descriptions& models, const AutoOptions& options) {
  return is_wanted(options, models.combiner().name, "");
}

inline bool may_rank(const Descriptions& models, const AutoOptions& options) {
  return models.second_stage() != nullptr && is_wanted(options, models.second_stage()->name, "");
}

inline Settings start_of(const Descriptions& models, const AutoOptions& options, const std::string& name,
                         Settings changes = {}) {
  changes.set("seed", options.seed);
  changes.set("family", name_of(options.family));
  if (const Option* dim = models[name].option("dim"))
    changes.set("dim", options.dim.value_or(std::min(dim->value.as<Index>(), options.max_dim)));
  return models.resolve(name, models.with_speed(name, changes)).settings;
}

/// The settings of the ranker with its usual parts. The registry must have one.
DRREC_COLD inline Settings ranker_of(const Descriptions& models, const AutoOptions& options,
                                     const TrainingSet& data) {
  const Description& ranker = *models.second_stage();
  return ranker.for_log(start_of(models, options, ranker.name), data.facts(options.keep_seen));
}

/// The family's first model that has robust parts, without them and without features. If there is none, its
/// first model.
DRREC_COLD inline Settings baseline_of(const Descriptions& models, const AutoOptions& options) {
  const Description* first = nullptr;
  for (const Description& model : models.all()) {
    if (model.family != options.family) continue;
    if (!model.presets.empty()) {
      const Settings plain = start_of(models, options, model.presets.front().name);
      return options.table ? without_features(plain) : plain;
    }
    if (first == nullptr) first = &model;
  }
  if (first == nullptr) fail<OptionError>("the registry has no model of this `family`");
  return start_of(models, options, first->name);
}

/// The models' search spaces, without what this log or the caller's options rule out.
class SearchSpace {
 public:
  DRREC_COLD SearchSpace(const Descriptions& models, const AutoOptions& options, const TimedEvents& events)
      : models_(models),
        options_(options),
        has_times_(std::adjacent_find(events.times.begin(), events.times.end(), std::not_equal_to()) !=
                   events.times.end()),
        has_repeats_(events.items.without_repeats().entries() < 0.99 * events.items.entries()),
        has_target_(events.types.target != no_index) {}

  [[nodiscard]] DRREC_COLD std::vector<Settings> starting_points() const {
    std::vector<Settings> starts;
    for (const std::string& name : options_.models.empty() ? models_.names() : options_.models) {
      const Description& model = models_[name];
      const bool suits = model.family.value_or(options_.family) == options_.family;
      require<OptionError>(suits || options_.models.empty(), "`models` names ", name,
                           ", which is of the other `family`");
      const bool of_use = options_.keep_seen || has_target_ || !model.keep_seen;
      require<OptionError>(of_use || options_.models.empty(), "`models` names ", name,
                           ", which needs `keep_seen`");
      require<OptionError>(!model.needs_items || options_.table || options_.models.empty(), "`models` names ",
                           name, ", which needs a table of `items`");
      if (!suits || !of_use || (model.needs_items && !options_.table) ||
          (options_.models.empty() && (name != model.name || model.only_by_name)))
        continue;
      for (const Settings& changes : model.starting_points) {
        const auto is_for_items = [&](const auto& change) {
          return model.option(change.name)->needs == Option::Needs::items;
        };
        if (!options_.table && std::any_of(changes.begin(), changes.end(), is_for_items)) continue;
        Settings possible;
        for (const auto& [option, value] : changes) {
          if (has_what_it_needs(*model.option(option))) possible.set(option, value);
        }
        starts.push_back(start_of(models_, options_, name, possible));
      }
    }
    require<OptionError>(!starts.empty(), "`models` needs a model that combines no others");
    std::stable_partition(starts.begin(), starts.end(),
                          [&](const Settings& start) { return models_.of(start).needs_items; });
    return starts;
  }

  /// The widths that a model may have, in rising order. There is at least one.
  [[nodiscard]] DRREC_COLD std::vector<double> widths(const Settings& settings) const {
    const Option* dim = models_.of(settings).option("dim");
    if (dim == nullptr || dim->search.empty() || options_.dim) return {settings.number_or("dim", 1)};
    std::vector<double> all = dim->search;
    const double most = std::min<double>(options_.max_dim, all.back());
    std::erase_if(all, [&](double width) { return width >= most; });
    all.push_back(most);
    return all;
  }

  /// For each searched option in turn, the settings with its next value up and its next value down, where
  /// there is one.
  [[nodiscard]] DRREC_COLD std::vector<std::optional<Settings>> neighbours(const Settings& centre,
                                                                           bool with_width) const {
    const Description& model = models_.of(centre);
    std::vector<std::optional<Settings>> all;
    for (const Option& option : model.options) {
      const bool is_width = option.name == std::string_view("dim");
      if (!is_searched(option, centre) || !has_what_it_needs(option)) continue;
      const auto step_to = [&](auto value, auto end) {
        all.emplace_back();
        if (value == end || (is_width && !with_width)) return;
        Settings moved = centre;
        moved.set(option.name, option.searched(*value));
        all.back() = simplified(model, moved);
      };
      const std::vector<double> values = is_width ? widths(centre) : option.search;
      const auto now = centre[option.name].as<double>();
      step_to(std::upper_bound(values.begin(), values.end(), now), values.end());
      step_to(std::upper_bound(values.rbegin(), values.rend(), now, std::greater()), values.rend());
    }
    return all;
  }

 private:
  [[nodiscard]] bool has_what_it_needs(const Option& option) const {
    return (option.needs != Option::Needs::times || has_times_) &&
           (option.needs != Option::Needs::repeats || has_repeats_) &&
           option.needs != (options_.table ? Option::Needs::no_items : Option::Needs::items);
  }

  const Descriptions& models_;
  const AutoOptions& options_;
  bool has_times_, has_repeats_, has_target_;
};

/// Whether two complete settings train alike, and differ at most in what serving reads.
inline bool train_alike(const Description& model, Settings first, const Settings& second) {
  if (first["model"] != second["model"]) return false;
  for (const Option& option : model.options) {
    if (option.serving_step != nullptr) first.set(option.name, second[option.name]);
  }
  return first == second;
}

}  // namespace drrec::detail
