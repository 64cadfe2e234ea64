#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "drrec/registry/description.hpp"

namespace drrec {
namespace detail {

/// Whether this is a setting that training fills in, and that a model may lack.
inline bool is_general(std::string_view name) {
  return name == "model" || name == "seed" || name == "family";
}

inline bool applies(const Option& option, const Settings& settings) {
  return option.applies == nullptr || option.applies(settings);
}

inline bool is_worth_varying(const Option& option, const Settings& settings) {
  return applies(option, settings) && (option.worth_searching == nullptr || option.worth_searching(settings));
}

inline bool is_searched(const Option& option, const Settings& settings) {
  return !option.search.empty() && is_worth_varying(option, settings);
}

/// Whether it is searched on a log of any kind.
inline bool is_always_searched(const Option& option, const Settings& settings) {
  return is_searched(option, settings) &&
         (option.needs == Option::Needs::nothing || option.needs == Option::Needs::no_items);
}

inline bool is_tuned_in_serving(const Option& option, const Settings& settings) {
  return option.serving_step != nullptr && is_worth_varying(option, settings);
}

/// Whether the given options name a recipe, which stands for all of the model's settings.
inline bool names_recipe(const Description& model, const Settings& given) {
  return std::ranges::any_of(model.implications, [&](const Implication& rule) {
    return rule.is_recipe && given.includes({{rule.option, rule.value}});
  });
}

/// Turns off the robust parts that have no effect anyway, so that settings which train alike are equal. A
/// part whose option is missing, because the settings were stored before it existed, is off too.
DRREC_COLD inline Settings simplified(const Description& model, Settings settings) {
  if (model.presets.empty()) return settings;
  for (const auto& [name, value] : model.presets.front().fixed) {
    if (!settings.contains(name) || !applies(*model.option(name), settings)) settings.set(name, value);
  }
  return settings;
}

DRREC_COLD inline Resolution resolve(const Description& model, Settings fixed, const Settings& given) {
  Resolution result;
  result.keep_seen = model.keep_seen;
  Settings &settings = result.settings, asked;
  settings.set("model", model.name);
  for (const Option& option : model.options) settings.set(option.name, option.value);
  for (const auto& [name, value] : given) {
    if (const Option* option = model.option(name)) asked.set(name, option->checked(value));
  }
  Settings implied;
  for (const Implication& rule : model.implications) {
    if (!asked.includes({{rule.option, rule.value}})) continue;
    settings.update(rule.defaults);
    implied.update(rule.fixed);
    result.keep_seen = result.keep_seen || rule.keep_seen;
    if (!rule.fixed.empty() && fixed.includes(rule.fixed)) result.unused.emplace_back(rule.option);
  }
  fixed.update(implied);
  for (const Option& option : model.options) {
    const Value* value = fixed.contains(option.name) ? fixed.find(option.name) : asked.find(option.name);
    settings.set(option.name, option.checked(value != nullptr ? *value : settings[option.name]));
  }
  if (model.check != nullptr) model.check(settings);
  for (const auto& entry : given) {
    const Option* option = model.option(entry.name);
    if (is_general(entry.name)) continue;
    if (option == nullptr || fixed.contains(entry.name) || !applies(*option, settings))
      result.unused.push_back(entry.name);
  }
  return result;
}

inline Settings without_features(Settings settings) {
  if (settings.contains("features")) settings.set("features", 0.0);
  return settings;
}

/// The options in `settings` that a user would have to give, beyond those in `given`, and the searched ones.
DRREC_COLD inline Settings spelled_out(const Description& model, const Settings& fixed, Settings given,
                                       const Settings& settings) {
  const Settings defaults = resolve(model, fixed, given).settings;
  for (const Option& option : model.options) {
    const Value* value = settings.find(option.name);
    if (value == nullptr || fixed.contains(option.name) || option.name == std::string_view("seed")) continue;
    // The two defaults of an option for speed leave neither of its values implied.
    if (model.for_speed.contains(option.name)
            ? applies(option, settings)
            : is_always_searched(option, settings) || *value != defaults[option.name])
      given.set(option.name, *value);
  }
  return given;
}

}  // namespace detail

/// The descriptions of the models in a `Registry`. They need no back end.
class Descriptions {
 public:
  /// In the order in which they were added.
  [[nodiscard]] const std::vector<Description>& all() const { return models_; }

  /// The model that every search and report compares with. It is the first.
  [[nodiscard]] const Description& reference() const { return models_.front(); }

  /// The model with which a search combines the others.
  [[nodiscard]] const Description& combiner() const {
    return *std::ranges::find_if(models_, [](const Description& model) { return model.parts != nullptr; });
  }

  /// The model with which a search orders the others' candidates, or null.
  [[nodiscard]] const Description* second_stage() const {
    const auto found =
        std::ranges::find_if(models_, [](const Description& model) { return model.variants != nullptr; });
    return found != models_.end() ? &*found : nullptr;
  }

  /// The names of the models and of their presets.
  [[nodiscard]] DRREC_COLD std::vector<std::string> names() const {
    std::vector<std::string> names;
    for (const Description& model : models_) {
      names.push_back(model.name);
      for (const Preset& preset : model.presets) names.push_back(preset.name);
    }
    return names;
  }

  /// The model that has this name or this preset, or null.
  [[nodiscard]] DRREC_COLD const Description* find(std::string_view name) const {
    for (const Description& model : models_) {
      if (model.name == name || preset_of(model, name) != nullptr) return &model;
    }
    return nullptr;
  }

  /// The same, but throws `OptionError` for an unknown name.
  DRREC_COLD const Description& operator[](std::string_view name) const {
    if (const Description* model = find(name)) return *model;
    std::string known;
    for (const std::string& one : names()) known.append(known.empty() ? "" : ", ").append(one);
    detail::fail<OptionError>("there is no model named ", strings::shown(name), "; the models are ", known);
  }

  /// The model that `settings` names under "model". Throws `OptionError` for an unknown one.
  [[nodiscard]] const Description& of(const Settings& settings) const {
    return (*this)[settings["model"].text()];
  }

  /// The first row of this name in any model's table, or null.
  [[nodiscard]] DRREC_COLD const Option* option(std::string_view name) const {
    for (const Description& model : models_) {
      if (const Option* row = model.option(name)) return row;
    }
    return nullptr;
  }

  /// The complete settings of a model or a preset. Throws `OptionError` for an unknown model, a value that is
  /// out of range, or an option that no model has. An option of another model is only listed as unused.
  [[nodiscard]] DRREC_COLD Resolution resolve(std::string_view name, const Settings& given = {}) const {
    const Description& model = (*this)[name];
    for (const auto& [key, value] : given) {
      if (detail::is_general(key) || model.option(key) != nullptr) continue;
      const Option* other = option(key);
      if (other == nullptr) detail::fail<OptionError>(name, " has no option ", strings::shown(key));
      static_cast<void>(other->checked(value));
    }
    const Preset* preset = preset_of(model, name);
    Resolution result = detail::resolve(model, preset != nullptr ? preset->fixed : Settings(), given);
    if (model.parts == nullptr || model.variants != nullptr ||
        result.settings == detail::resolve(model, {}, {}).settings)
      return result;
    for (const PartRecipe& part : parts(result.settings))
      result.keep_seen = result.keep_seen || of(part.settings).keep_seen;
    return result;
  }

  /// Whether `given` has every option that a search varies, as the configuration that a search writes does.
  [[nodiscard]] DRREC_COLD bool is_complete(std::string_view name, const Settings& given) const {
    const Description& model = (*this)[name];
    const Settings settings = resolve(name, given).settings;
    const Preset* preset = preset_of(model, name);
    return std::ranges::none_of(model.options, [&](const Option& option) {
      return detail::is_always_searched(option, settings) && !given.contains(option.name) &&
             (preset == nullptr || !preset->fixed.contains(option.name));
    });
  }

  /// `given`, with what a new training adds from `Description::for_speed`. A recipe and a search's
  /// configuration get nothing, so that they train as they did.
  [[nodiscard]] DRREC_COLD Settings with_speed(std::string_view name, const Settings& given) const {
    const Description& model = (*this)[name];
    Settings all =
        detail::names_recipe(model, given) || is_complete(name, given) ? Settings() : model.for_speed;
    all.update(given);
    return all;
  }

  /// The inverse of `resolve`, for showing complete settings. A model that is not here gets its bare name.
  [[nodiscard]] DRREC_COLD Label label(const Settings& settings) const {
    const std::string name = settings["model"].text();
    const Description* model = find(name);
    if (model == nullptr) return {name, name, {}};
    const Settings simple = detail::simplified(*model, settings);
    Preset named{model->name, model->title, {}, {}};
    for (const Preset& preset : model->presets) {
      if (simple.includes(preset.fixed)) named = preset;
    }
    // Of each choice that implies other options, take the one that leaves the fewest to spell out.
    Settings chosen;
    const auto spelled = [&](const Settings& given) {
      return detail::spelled_out(*model, named.fixed, given, simple);
    };
    const auto length = [](const Settings& options) { return options.end() - options.begin(); };
    for (const Implication& rule : model->implications) {
      if (rule.value.type() != Value::Type::text) continue;
      const Value* stored = simple.find(rule.option);
      if (!chosen.contains(rule.option))
        chosen.set(rule.option, stored != nullptr ? *stored : model->option(rule.option)->value);
      Settings other = chosen;
      other.set(rule.option, rule.value);
      if (stored == nullptr && length(spelled(other)) < length(spelled(chosen))) chosen = other;
    }
    return {named.name, named.title, spelled(chosen)};
  }

  /// The models that these complete settings combine, if any. `settings` may also give them a seed.
  [[nodiscard]] std::vector<PartRecipe> parts(const Settings& settings) const {
    const Description& model = of(settings);
    return model.parts != nullptr ? model.parts(*this, settings) : std::vector<PartRecipe>();
  }

  /// Whether these complete settings leave validation data something to choose: epochs, the weights of
  /// parts, or a network.
  [[nodiscard]] DRREC_COLD bool needs_validation(const Settings& settings) const {
    const auto is_open = [&](const PartRecipe& part) {
      return !part.weight || (!part.epochs && of(part.settings).has_epochs);
    };
    return of(settings).has_epochs || of(settings).variants != nullptr ||
           std::ranges::any_of(parts(settings), is_open);
  }

  /// Throws `OptionError` unless several ranks can train with these complete settings.
  DRREC_COLD void require_divisible(const Settings& settings) const {
    std::string others;
    for (const Description& model : models_) {
      if (model.divides && model.has_epochs)
        others.append(others.empty() ? ", or choose " : " or ").append(model.name);
    }
    const Description& model = of(settings);
    detail::require<OptionError>(model.divides, model.name, " trains on one rank only; run it as one process",
                                 others);
    if (model.check_divided != nullptr) model.check_divided(settings);
  }

  /// The same settings without the model's robust parts. They are unchanged if it has none.
  [[nodiscard]] Settings plain(Settings settings) const {
    const Description& model = of(settings);
    if (!model.presets.empty()) settings.update(model.presets.front().fixed);
    return settings;
  }

  /// Sets `Description::only_by_name` for the models from this place in `all` on.
  void search_only_by_name(std::size_t first) {
    for (; first < models_.size(); ++first) models_[first].only_by_name = true;
  }

 protected:
  /// For `Registry::add`. Throws if a name is empty or taken, if a preset, an implication or a starting point
  /// sets an option that the model lacks, or if a default is out of range.
  DRREC_COLD void add(Description model) {
    detail::require(!model.name.empty(), "a model needs a name");
    const auto require_new = [&](const std::string& name) {
      detail::require(find(name) == nullptr, "the registry already has a model named ", strings::shown(name));
    };
    const auto require_options = [&](const Settings& settings) {
      for (const auto& entry : settings) {
        detail::require(model.option(entry.name) != nullptr, "the description of ", model.name, " sets ",
                        strings::shown(entry.name), ", which is not in its option table");
      }
    };
    require_new(model.name);
    for (const Preset& preset : model.presets) {
      require_new(preset.name);
      require_options(preset.fixed);
    }
    for (const Implication& rule : model.implications) {
      for (const Settings& named : {Settings{{rule.option, {}}}, rule.defaults, rule.fixed})
        require_options(named);
    }
    for (const Settings& start : model.starting_points) require_options(start);
    require_options(model.for_speed);
    for (const Alternative& one : model.alternatives) require_options(one.changes);
    static_cast<void>(detail::resolve(model, {}, {}));  // Checks the defaults.
    models_.push_back(std::move(model));
  }

 private:
  static const Preset* preset_of(const Description& model, std::string_view name) {
    for (const Preset& preset : model.presets) {
      if (preset.name == name) return &preset;
    }
    return nullptr;
  }

  std::vector<Description> models_;
};

}  // namespace drrec
