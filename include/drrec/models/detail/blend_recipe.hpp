#pragma once

#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "drrec/models/descriptions.hpp"

/// A blend's one option, which lists its parts: "walk damping=0.3 weight=1 + drgnn epochs=200 weight=4".
namespace drrec::detail {

inline constexpr const char* blend_name = "blend";

/// What is empty is to be chosen on validation data.
struct PartRecipe {
  Settings settings;  ///< Complete.
  std::optional<Index> epochs = {};
  std::optional<double> weight = {};
  double floor = BlendPart{}.floor;
};

DRREC_COLD inline Description describe_blend() {
  Description blend{.name = blend_name,
                    .title = "Blend",
                    .help = "A weighted sum of other models' scores",
                    .family = std::nullopt,
                    .options = {family_option(),
                                {"parts", "", "The models and their options, such as 'walk + drgnn dim=64'"}},
                    .starting_points = {}};
  blend.has_epochs = false;
  return blend;
}

DRREC_COLD inline PartRecipe part_in(const std::vector<std::string>& words, const Descriptions& models,
                                     const Settings& general) {
  require<OptionError>(
      !words.empty() && words[0] != blend_name,
      "`parts` needs models other than the blend, joined by plus signs, such as 'walk + drgnn'");
  static_cast<void>(
      models[words[0]].family_for(general["family"] == "graph" ? Family::graph : Family::sequence));
  Settings given = general;
  PartRecipe part;
  for (std::size_t n = 1; n < words.size(); ++n) {
    const std::size_t equals = words[n].find('=');
    if (equals == std::string::npos)
      fail<OptionError>("`parts` needs name=value or a lone plus sign, not ", strings::shown(words[n]));
    std::string name = words[n].substr(0, equals);
    std::replace(name.begin(), name.end(), '-', '_');
    const Value value = value_in(words[n].substr(equals + 1));
    if (name == "epochs") {
      part.epochs = Option{"epochs", 1, "", {1}}.checked(value).as<Index>();
    } else if (name == "weight") {
      part.weight = Option{"weight", 1.0, "", {0, 1e9}}.checked(value).as<double>();
    } else if (name == "floor") {
      part.floor = Option{"floor", 1.0, "", {1e-9, 1e9}}.checked(value).as<double>();
    } else {
      if (models[words[0]].option(name) == nullptr || name == "family")
        fail<OptionError>("`parts`: ", words[0], " has no option ", strings::shown(name));
      given.set(name, value);
    }
  }
  part.settings = models.resolve(words[0], given).settings;
  return part;
}

/// `general` has the family and the seed.
DRREC_COLD inline std::vector<PartRecipe> parts_in(const std::string& text, const Descriptions& models,
                                                   const Settings& general) {
  std::vector<PartRecipe> parts;
  std::vector<std::string> words;
  std::istringstream in(text + " +");
  for (std::string word; in >> word;) {
    if (word != "+") {
      words.push_back(word);
      continue;
    }
    require<OptionError>(std::ssize(parts) < most_blend_parts, "`parts` is past the limit of ",
                         most_blend_parts);
    parts.push_back(part_in(std::exchange(words, {}), models, general));
  }
  return parts;
}

/// The complete settings of a blend of these parts.
DRREC_COLD inline Settings blend_settings(const std::vector<PartRecipe>& parts, const Descriptions& models,
                                          Family family) {
  std::string text;
  for (const PartRecipe& part : parts) {
    const Label label = models.label(part.settings);
    text.append(text.empty() ? "" : " + ").append(label.name);
    for (const auto& [name, value] : label.options) {
      if (name != "family") text += sentence(' ', name, '=', value.text());
    }
    if (part.epochs) text += sentence(" epochs=", *part.epochs);
    if (part.weight) text += sentence(" weight=", Value(*part.weight).text());
    if (part.floor != BlendPart{}.floor) text += sentence(" floor=", Value(part.floor).text());
  }
  return {{"model", blend_name}, {"family", name_of(family)}, {"parts", text}};
}

}  // namespace drrec::detail
