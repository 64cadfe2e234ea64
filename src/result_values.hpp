#pragma once

#include "compiled.hpp"
#include "drrec/io/log/times.hpp"
#include "drrec/search/auto_options.hpp"
#include "drrec/serve/drift.hpp"
#include "drrec/serve/explainer.hpp"
#include "drrec/train/update.hpp"

/// The flat part of each result, by the names that the program's JSON and the Python package share.
namespace drrec::compiled {

template <class T>
requires std::constructible_from<Value, T> Value value_or_none(const std::optional<T>& value) {
  return value ? Value(*value) : Value();
}

inline NamedValues values_of(const EpochReport& epoch) {
  NamedValues values{{"epoch", epoch.epoch}, {"loss", epoch.loss}};
  values.update(epoch.metrics);
  if (epoch.validation) values.set("valid", *epoch.validation);
  return values;
}

inline NamedValues values_of(const Trial& trial) {
  return {{"valid", value_or_none(trial.figure)},
          {"ended", trial_end_names.at(static_cast<std::size_t>(trial.end))},
          {"epochs", trial.history.size()},
          {"best_epoch", trial.best_epoch},
          {"seconds", trial.seconds}};
}

inline NamedValues values_of(const TrainedModel& model) {
  const ModelFacts facts = facts_of(model, models());
  const auto text = [](const std::optional<Time>& time) {
    return time ? Value(format_time(*time)) : Value();
  };
  return {{"model", models().label(model.settings()).name},
          {"family", name_of(facts.family)},
          {"users", facts.users},
          {"items", facts.items},
          {"events", facts.events},
          {"dim", facts.dim},
          {"first_time", text(facts.first_time)},
          {"last_time", text(facts.last_time)},
          {"event_weights", facts.has_event_weights},
          {"keep_seen", model.keep_seen}};
}

inline NamedValues values_of(const UpdateResult& result) {
  return {{"new_users", result.new_users},   {"new_items", result.new_items}, {"events", result.events},
          {"duplicates", result.duplicates}, {"users", result.model.users()}, {"items", result.model.items()},
          {"epochs", result.epochs}};
}

inline NamedValues values_of(const DriftMeasures& m) {
  return {{"drifted", m.drifted},
          {"total_variation", m.total_variation},
          {"by_chance", m.by_chance},
          {"new_user_share", m.new_user_share},
          {"new_item_share", m.new_item_share},
          {"events", m.events},
          {"users", m.users},
          {"items", m.items},
          {"accuracy", m.accuracy}};
}

inline NamedValues values_of(const Drift& drift) {
  NamedValues values = values_of(static_cast<const DriftMeasures&>(drift));
  values.update({{"metric", drift.metric},
                 {"validation", value_or_none(drift.validation)},
                 {"duplicates", drift.duplicates},
                 {"verdict", drift.verdict},
                 {"advice", drift.advice}});
  return values;
}

inline NamedValues values_of(const Explanation& explanation) {
  return {{"score", explanation.score},
          {"remainder", explanation.remainder},
          {"interest", value_or_none(explanation.interest)},
          {"left_out", explanation.left_out},
          {"popular", explanation.popular}};
}

}  // namespace drrec::compiled
