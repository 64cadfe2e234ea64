#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "drrec/registry/descriptions.hpp"
#include "drrec/serve/trained_model.hpp"

namespace drrec {

/// What there is to say of a trained model, beside its settings and its validation metrics.
struct ModelFacts {
  Family family = Family::graph;
  Index users = 0, items = 0, events = 0;  ///< The events are counted with their repeats, if it keeps those.
  Index dim = 0;                           ///< 0 if it has no vectors.
  std::optional<Time> first_time = {}, last_time = {};
  bool has_event_weights = false;  ///< Whether the log had a column of weights.
};

namespace detail {

/// The training events, with whatever the model keeps of their repeats, times and weights.
inline TimedEvents events_of(const TrainedModel& model) {
  return model.events.items.rows() > 0 ? model.events : TimedEvents{model.histories};
}

/// A model of either family that does not store which shows it only by keeping repeats.
DRREC_COLD inline Family family_of(const TrainedModel& model, const Descriptions& models) {
  const Settings& settings = model.settings();
  if (settings.contains("family")) return family_in(settings);
  const Description* description = models.find(settings["model"].text());
  if (description != nullptr && description->family) return *description->family;
  const bool repeats = model.histories.without_repeats().entries() < model.histories.entries();
  return repeats ? Family::sequence : Family::graph;
}

inline void require_same_numbers(const TrainedModel& model, const Log& log) {
  require(log.user_count >= model.users() && log.item_count >= model.items(),
          "the new events must be numbered as the model is; read them with a copy of its ids");
}

}  // namespace detail

/// The half-lives of the parts that read a history, or if none does, of those that rank. The shortest is
/// first, and there is at least one.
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
