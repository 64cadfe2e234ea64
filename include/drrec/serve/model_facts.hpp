#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "drrec/data/catalogue.hpp"
#include "drrec/eval/holdout.hpp"
#include "drrec/registry/descriptions.hpp"
#include "drrec/serve/trained_model.hpp"

namespace drrec {

/// A summary of a trained model's size and training data.
struct ModelFacts {
  Family family = Family::graph;  ///< The family that it was trained as.
  /// The number of users that it has IDs for.
  Index users = 0, items = 0;  ///< `items` is the size of its catalogue.
  Index events = 0;            ///< The number of training events, with their repeats if it keeps those.
  Index dim = 0;               ///< 0 if it has no vectors.
  /// The time of the earliest training event. Empty if the model holds no times.
  std::optional<Time> first_time = {}, last_time = {};  ///< `last_time` is that of the latest.
  bool has_event_weights = false;                       ///< Whether the log had a column of weights.
};

namespace detail {

/// The training events, with whatever the model keeps of their repeats, times and weights.
inline TimedEvents events_of(const TrainedModel& model) {
  return model.events.items.rows() > 0 ? model.events : TimedEvents{model.histories};
}

/// If neither the settings nor the description give the family, it is `sequence` if the histories have
/// repeats.
DRREC_COLD inline Family family_of(const TrainedModel& model, const Descriptions& models) {
  const Settings& settings = model.settings();
  if (settings.contains("family")) return family_in(settings);
  const Description* description = models.find(settings["model"].text());
  if (description != nullptr && description->family) return *description->family;
  const bool repeats = model.histories.without_repeats().entries() < model.histories.entries();
  return repeats ? Family::sequence : Family::graph;
}

/// Later events as a test of the model. `options` says which users are ranked, and from what history.
DRREC_COLD inline Holdout holdout_for(const TrainedModel& model, const TimedEvents& later,
                                      HoldoutOptions options = {}) {
  options.keep_seen = model.keep_seen;
  options.validation = &model.also_seen;
  options.disliked = &model.disliked;
  options.on_offer = on_offer(model.table, model.ids.items, model.items(), end_of(later.times));
  options.trained = &model.events;
  options.types = &later.types;
  options.times = &later.times;
  return {model.histories, later.items, options};
}

inline void require_same_numbers(const TrainedModel& model, const Log& log) {
  require(log.user_count >= model.users() && log.item_count >= model.items(),
          "the new events must be numbered as the model is; read them with a copy of its ids");
}

}  // namespace detail

/// The half-lives, in days, of the model or of its parts with a weight above 0. Parts that ignore the
/// history, such as popularity, count only if there are no others. The shortest is first, and there is at
/// least one, which may be `no_decay`.
DRREC_COLD inline std::vector<double> half_lives_of(const TrainedModel& model) {
  std::vector<double> personal, general;
  for (const FormPart& part : detail::parts_of(model.settings(), model.form())) {
    if (part.weight == 0) continue;
    (part.form->kind != FormKind::prior ? personal : general)
        .push_back(part.settings.number_or("half_life", no_decay));
  }
  if (personal.empty()) personal = general;
  std::sort(personal.begin(), personal.end());
  return personal;
}

/// One input of a ranker: a part, or a group of features.
struct Reliance {
  std::string input;  ///< In plain words.
  double loss = 0;    ///< The share of the validation metric that is lost if the input is held at its mean.
  bool is_part = false;  ///< Whether it is the model of a part.
};

/// What a ranker relies on, the most first. It is empty for any other model.
DRREC_COLD inline std::vector<Reliance> reliance_of(const TrainedModel& model, const Descriptions& models) {
  const Form& form = model.form();
  if (!form.has_network() || !form.tensors.contains("network.reliance")) return {};
  std::vector<Reliance> all;
  for (const FormPart& part : form.parts) {
    const Label label = models.label(part.settings);
    all.push_back({strings::sentence(label.title, label.options.empty() ? "" : ": ", label.text()), 0, true});
  }
  for (const std::string& name : detail::Evidence::names(detail::NetworkInputs::of(form.tensors).layout)) {
    if (name != all.back().input) all.push_back({name});
  }
  const Span<const float> losses = form.tensors.get<float>("network.reliance", {std::ssize(all)});
  for (Size n = 0; n < losses.size(); ++n) all[n].loss = losses[n];
  std::ranges::stable_sort(all, std::greater(), &Reliance::loss);
  return all;
}

/// `models` gives the family of a model whose settings do not have it. It need not contain the model.
DRREC_COLD inline ModelFacts facts_of(const TrainedModel& model, const Descriptions& models) {
  ModelFacts facts{detail::family_of(model, models), model.users(), model.items(),
                   std::max(model.histories.entries(), model.events.items.entries()), model.dim()};
  if (const std::vector<Time>& times = model.events.times; !times.empty()) {
    facts.first_time = *std::min_element(times.begin(), times.end());
    facts.last_time = *std::max_element(times.begin(), times.end());
  }
  facts.has_event_weights = !model.events.weights.empty();
  return facts;
}

}  // namespace drrec
