#pragma once

#include <algorithm>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "drrec/forms/combination.hpp"
#include "drrec/registry/descriptions.hpp"

namespace drrec {
namespace detail {

DRREC_COLD inline PartRecipe part_in(const std::vector<std::string>& words, const Descriptions& models,
                                     const Settings& general) {
  require<OptionError>(!words.empty() && models[words[0]].parts == nullptr,
                       "`parts` needs models other than the blend and the ranker, joined by plus signs, such "
                       "as 'walk + drgnn'");
  static_cast<void>(models[words[0]].family_for(family_in(general)));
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
  part.settings = models.resolve(words[0], models.with_speed(words[0], given)).settings;
  return part;
}

DRREC_COLD inline std::vector<PartRecipe> parts_in(const Descriptions& models, const Settings& settings) {
  Settings general{{"family", settings["family"]}};
  if (settings.contains("seed")) general.set("seed", settings["seed"]);
  std::vector<PartRecipe> parts;
  std::vector<std::string> words;
  std::istringstream in(settings["parts"].text() + " +");
  for (std::string word; in >> word;) {
    if (word != "+") {
      words.push_back(word);
      continue;
    }
    require<OptionError>(std::ssize(parts) < most_parts, "`parts` is past the limit of ", most_parts);
    parts.push_back(part_in(std::exchange(words, {}), models, general));
  }
  return parts;
}

/// The inverse of `parts_in`.
DRREC_COLD inline Settings text_of_parts(const Descriptions& models, const std::vector<PartRecipe>& parts) {
  std::string text;
  for (const PartRecipe& part : parts) {
    const Label label = models.label(part.settings);
    text.append(text.empty() ? "" : " + ").append(label.name);
    for (const auto& [name, value] : label.options) {
      if (name != "family") text += sentence(' ', name, '=', value.text());
    }
    if (part.epochs) text += sentence(" epochs=", *part.epochs);
    if (part.weight) text += sentence(" weight=", Value(*part.weight).text());
    if (part.floor != FormPart{}.floor) text += sentence(" floor=", Value(part.floor).text());
  }
  return {{"parts", text}};
}

}  // namespace detail

/// A weighted sum of other models' scores. Its one option lists them, as in
/// "walk damping=0.3 weight=1 + drgnn epochs=200 weight=4".
class Blend {
 public:
  /// Its name and options.
  DRREC_COLD static Description describe() {
    return {.name = "blend",
            .title = "Blend",
            .help = "A weighted sum of other models' scores",
            .family = std::nullopt,
            .options = {family_option(),
                        {"parts", "", "The models and their options, such as 'walk + drgnn dim=64'"}},
            .starting_points = {},
            .parts = detail::parts_in,
            .of_parts = detail::text_of_parts};
  }

  /// Takes the parts that training has fitted.
  Blend(Backend auto& /*backend*/, const TrainingData& data, const Settings& /*settings*/)
      : form_(combination_form(data.parts)) {
    form_.tensors = data.network;  // Training collects its candidates as it does a ranker's.
  }

  /// What is served and saved.
  [[nodiscard]] Form freeze() const { return form_; }

 private:
  Form form_;
};

}  // namespace drrec
