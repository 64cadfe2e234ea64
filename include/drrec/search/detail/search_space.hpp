#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <functional>
#include <locale>
#include <optional>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "drrec/search/auto_options.hpp"

/// The settings that the search starts from, and the steps that it takes from them.
namespace drrec::detail {

/// The plain baseline comes first.
inline std::vector<ModelOptions> starting_points(const AutoOptions& search) {
  if (search.family == Family::sequence) {
    DesmilOptions tuned{.seed = search.seed};
    tuned.dim = search.dim.value_or(tuned.dim);
    return {comirec(tuned), tuned, paper_recipe(tuned)};
  }
  const auto graph = [&](DrGnnOptions options) {
    options.dim = search.dim.value_or(options.dim);
    options.seed = search.seed;
    return resolved(options);
  };
  return {graph(light_gcn()), graph({.loss = GraphLossKind::softmax}), graph({}),
          graph({.l2 = 1e-3, .alpha = 0.08, .gamma = 0.25}), graph({.l2 = 1e-2, .alpha = 0.5})};
}

/// A setting that is searched, and the values that it may take.
template <class Options>
requires std::constructible_from<ModelOptions, Options>
struct Knob {
  const char* flag;  ///< As the program spells it.
  std::vector<double> values;
  double (*get)(const Options&);
  void (*set)(Options&, double);
};

template <class Options, auto Field>
requires std::is_member_object_pointer_v<decltype(Field)> Knob<Options> knob(const char* flag,
                                                                             std::vector<double> values) {
  return {flag, std::move(values),
          [](const Options& o) { return std::optional<double>(o.*Field).value_or(0); },
          [](Options& o, double value) { o.*Field = value; }};
}

/// Those that have an effect on these options, the most telling first.
inline std::vector<Knob<DrGnnOptions>> knobs_of(const DrGnnOptions& options) {
  using O = DrGnnOptions;
  std::vector<Knob<O>> knobs{knob<O, &O::l2>("l2", {0, 1e-4, 1e-3, 3e-3, 1e-2, 3e-2, 0.1, 0.3})};
  if (options.loss == GraphLossKind::softmax) {
    knobs.insert(knobs.begin(), knob<O, &O::tau>("tau", {0.035, 0.05, 0.07, 0.1, 0.14, 0.2, 0.3, 0.5}));
  }
  knobs.push_back(knob<O, &O::layers>("layers", {0, 1, 2, 3, 4, 6}));
  if (options.layers > 0) {
    knobs.push_back(knob<O, &O::alpha>("alpha", {0.005, 0.01, 0.02, 0.04, 0.08, 0.2, 0.5, no_dro}));
    knobs.push_back(knob<O, &O::gamma>("gamma", {0, 0.1, 0.25, 0.5}));
  }
  knobs.push_back(knob<O, &O::lr>("lr", {0.01, 0.03, 0.1, 0.3}));
  return knobs;
}

inline std::vector<Knob<DesmilOptions>> knobs_of(const DesmilOptions& options) {
  using O = DesmilOptions;
  std::vector<Knob<O>> knobs{knob<O, &O::interests>("interests", {1, 2, 4, 8}),
                             knob<O, &O::dropout>("dropout", {0, 0.1, 0.3, 0.5, 0.7})};
  if (options.scoring == Scoring::cosine)
    knobs.push_back(knob<O, &O::tau>("tau", {0.05, 0.07, 0.1, 0.14, 0.2}));
  if (options.interests > 1) knobs.push_back(knob<O, &O::lambda>("lambda", {0, 0.1, 1, 10}));
  knobs.push_back(knob<O, &O::lr>("lr", {5e-4, 1e-3, 2e-3, 5e-3, 1e-2}));
  return knobs;
}

/// Options that train alike become equal.
inline DrGnnOptions simplified(const DrGnnOptions& options) {
  return options.layers == 0 ? matrix_factorization(options) : options;
}

inline DesmilOptions simplified(const DesmilOptions& options) {
  return options.interests == 1 ? comirec(options) : options;
}

/// For each knob in turn, the options with its next value up and its next value down, where there is one.
inline std::vector<std::optional<ModelOptions>> neighbours(const ModelOptions& options) {
  std::vector<std::optional<ModelOptions>> all;
  const auto add = [&](const auto& centre) {
    for (const auto& one : knobs_of(centre)) {
      const auto step_to = [&](auto value, auto end) {
        auto moved = centre;
        if (value != end) one.set(moved, *value);
        all.push_back(value != end ? std::optional<ModelOptions>(simplified(moved)) : std::nullopt);
      };
      const std::vector<double>& values = one.values;
      step_to(std::upper_bound(values.begin(), values.end(), one.get(centre)), values.end());
      step_to(std::upper_bound(values.rbegin(), values.rend(), one.get(centre), std::greater()),
              values.rend());
    }
  };
  if (const auto* graph = std::get_if<DrGnnOptions>(&options)) add(*graph);
  if (const auto* sequence = std::get_if<DesmilOptions>(&options)) add(*sequence);
  return all;
}

/// A model's name in the program, and in prose.
struct ModelName {
  const char *word, *title;
};

inline ModelName name_of(const ModelOptions& options) {
  if (const auto* graph = std::get_if<DrGnnOptions>(&options)) {
    if (graph->layers == 0) return {"mf", "Matrix factorisation"};
    return graph->alpha == no_dro && graph->gamma == 0 ? ModelName{"lightgcn", "LightGCN"}
                                                       : ModelName{"drgnn", "DR-GNN"};
  }
  const auto* sequence = std::get_if<DesmilOptions>(&options);
  if (sequence == nullptr) return {"popularity", "Popularity"};
  return sequence->lambda == 0 ? ModelName{"comirec", "ComiRec-SA"} : ModelName{"desmil", "DESMIL"};
}

using Flags = std::vector<std::pair<std::string, std::string>>;

/// What the search has set, as the flags that `name_of(options)` needs in the program.
inline Flags flags_of(const ModelOptions& options) {
  Flags flags;
  const auto add = [&](const char* flag, const Printable auto& value) {
    std::ostringstream text;
    text.imbue(std::locale::classic());
    text << value;
    flags.emplace_back(flag, text.str());
  };
  const auto add_knobs = [&](const auto& own, const Flags::size_type first) {
    for (const auto& one : knobs_of(own)) add(one.flag, one.get(own));
    std::sort(flags.begin() + first, flags.end());
  };
  if (const auto* graph = std::get_if<DrGnnOptions>(&options)) {
    add("loss", graph->loss == GraphLossKind::bpr ? "bpr" : "softmax");
    add_knobs(*graph, 1);
    if (graph->popularity_penalty != 0) add("popularity-penalty", graph->popularity_penalty);
  } else if (const auto* sequence = std::get_if<DesmilOptions>(&options)) {
    add("recipe", sequence->scoring == Scoring::cosine ? "tuned" : "paper");
    add_knobs(*sequence, 1);
  }
  const std::string_view model = name_of(options).word;
  std::erase_if(flags, [&](const auto& flag) {
    const bool robust = flag.first == "alpha" || flag.first == "gamma" || flag.first == "lambda";
    return (robust && model != "drgnn" && model != "desmil") || (flag.first == "layers" && model == "mf");
  });
  return flags;
}

inline std::string settings_text(const ModelOptions& options) {
  std::string text;
  for (const auto& [flag, value] : flags_of(options)) {
    text.append(text.empty() ? "" : ", ").append(flag).append(" ").append(value);
  }
  return text;
}

/// Tells apart what would train differently.
inline std::string training_key(ModelOptions options) {
  if (auto* graph = std::get_if<DrGnnOptions>(&options)) graph->popularity_penalty = 0;
  return settings_text(options).append(name_of(options).word);
}

inline const char* name_of(TrialEnd end) {
  constexpr std::array names{"finished", "behind", "out_of_time", "interrupted", "diverged", "unsuited"};
  return names.at(static_cast<std::size_t>(end));
}

}  // namespace drrec::detail
