#pragma once

#include <string>
#include <vector>

#include "drrec/models/ranker/list_network.hpp"
#include "drrec/models/simple/blend.hpp"

namespace drrec {
namespace detail {

/// Sources that differ in what they are good at, with settings that need no search.
DRREC_COLD inline std::string usual_sources(Family family, const LogFacts& log) {
  const bool ages = log.ages && log.period > 0;
  const auto life = [&](double periods) {
    return ages ? sentence(" half_life=", Value(periods * log.period).text()) : "";
  };
  const char* trend = ages ? " trend=0.5" : "";
  std::string parts = sentence("walk", life(3), trend, log.favours_rare ? " damping=0.8" : " damping=0.15");
  if (log.items <= 20'000)
    parts += sentence(" + ease exact_items=4096 block=1024", life(3), trend,
                      log.favours_rare ? " damping=0.65" : "");
  if (family == Family::graph) {
    parts += sentence(" + drgnn loss=softmax dim=64 epochs=30 precision=mixed tau=0.12", life(3),
                      ages ? " trend=0.1" : "", log.favours_rare ? " popularity_penalty=0.03" : "");
  } else {
    parts += " + desmil";
  }
  if (ages || family == Family::sequence)
    parts += sentence(
        " + walk window=20 distance_decay=1 backward=0.6 user_damping=0 second_step=3 recency=1 damping=0.1",
        life(3), trend);
  if (ages) parts += sentence(" + walk damping=0.2", life(0.75), " + popularity", life(0.25));
  if (log.has_features) parts += " + words";
  if (log.lists_history) parts += sentence(" + buy-again", life(3));
  return parts;
}

DRREC_COLD inline Settings ranker_for_log(Settings settings, const LogFacts& log) {
  LogFacts facts = log;
  if (settings["period"] == 0 || log.period == 0) settings.set("period", log.period);
  facts.period = settings["period"].as<double>();
  if (settings["parts"] == "") settings.set("parts", usual_sources(family_in(settings), facts));
  if (settings["windows"] == 0) settings.set("windows", log.ages ? 8 : (log.of_one_group ? 3 : 1));
  return settings;
}

DRREC_COLD inline std::vector<Settings> ranker_variants(const Settings& settings) {
  if (settings["function"] != "auto") return {settings};
  std::vector<Settings> variants;
  for (const char* function : {"linear", "network", "robust"})
    variants.emplace_back(settings).set("function", function);
  if (settings["windows"].as<Index>() < 3) variants.pop_back();  // The choice is fitted without the latest.
  return variants;
}

DRREC_COLD inline Description describe_ranker() {
  return {
      .name = "ranker",
      .title = "Ranker",
      .help = "Orders other models' candidates by a small network that learns from held-out periods",
      .family = std::nullopt,
      .options =
          {family_option(),
           {"parts", "", "The models that give candidates, as for a blend; by default they suit the log"},
           {.name = "function",
            .value = "auto",
            .help =
                "What orders them; robust is the network under group DRO, and auto lets validation choose",
            .choices = {"auto", "linear", "network", "robust"}},
           {"windows", 0, "The most held-out periods to learn from; 0 goes by the shift", {0, 32}},
           {.name = "period",
            .value = 0.0,
            .help = "The unit of the features' ages; 0 is the span of the last tenth of the log",
            .range = {0, 1e9},
            .is_duration = true},
           {"candidates", 100, "The number of candidates that each part gives", {1, 10'000}},
           {.name = "hidden",
            .value = 32,
            .help = "The width of the hidden layer",
            .range = {1, 4096},
            .applies = [](const Settings& s) { return s["function"] != "linear"; }},
           {.name = "group_dro",
            .value = 1.0,
            .help = "How much more the windows with a high loss weigh",
            .range = {0, 1e3},
            .applies =
                [](const Settings& s) { return s["function"] == "auto" || s["function"] == "robust"; }},
           {"steps", 600, "The most steps of training, each on 64 users", {1}},
           seed_option()},
      .starting_points = {},
      .parts =
          [](const Descriptions& models, const Settings& settings) {
            std::vector<PartRecipe> parts =
                settings["parts"] != "" ? parts_in(models, settings) : std::vector<PartRecipe>();
            for (const PartRecipe& part : parts)
              require<OptionError>(!part.weight && part.floor == FormPart{}.floor,
                                   "the `parts` of a ranker take no weight and no floor");
            return parts;
          },
      .of_parts = text_of_parts,
      .for_log = ranker_for_log,
      .variants = ranker_variants};
}

}  // namespace detail

/// The model `ranker`, for a `Registry`. Its parts give candidates, and a network orders them by the parts'
/// scores and by counts and ages from the log. docs/ranker.md has the method.
template <Backend B>
class LearnedRanker {
 public:
  /// Its name and options.
  static Description describe() { return detail::describe_ranker(); }

  /// Takes the parts that training has fitted. With no lists to learn from, it keeps the network that it is
  /// given.
  DRREC_COLD LearnedRanker(B& backend, const TrainingData& data, const Settings& settings)
      : form_(combination_form(data.parts)) {
    form_.tensors = data.network;
    if (data.examples == nullptr) return;
    const Value& function = settings["function"];
    // Few lists get fewer steps and more decay, or the network would learn them by heart.
    const Size lists = std::ssize(data.examples->lists);
    const auto steps = static_cast<Index>(std::min<Size>(settings["steps"].as<Index>(), 200 + lists / 8));
    detail::ListNetwork<B> network(
        backend, *data.examples,
        {.hidden = function == "linear" ? 0 : settings["hidden"].as<Index>(),
         .steps = steps,
         .weight_decay =
             function == "linear" ? 0.1 : std::clamp(1200.0 / static_cast<double>(lists), 0.3, 2.0),
         .group_dro = function == "robust" ? settings["group_dro"].as<double>() : 0,
         .seed = settings["seed"].as<std::uint64_t>()});
    for (Index step = 0; step < steps; ++step) {
      if (step % 16 == 0) data.progress(1.0 * step / steps);
      network.step(step);
    }
    network.keep(form_.tensors);
  }

  /// What is served and saved.
  [[nodiscard]] Form freeze() const { return form_; }

 private:
  Form form_;
};

}  // namespace drrec
