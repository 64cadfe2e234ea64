#pragma once

#include <algorithm>
#include <string>

#include "drrec/io/log/times.hpp"
#include "drrec/serve/model_facts.hpp"
#include "drrec/workflow/session.hpp"

namespace drrec {
namespace detail {

template <std::copyable T>
workflow::Json or_null(const std::optional<T>& value) {
  return value ? workflow::Json(*value) : workflow::Json();
}

/// An option's name as the program's flags and configurations have it.
inline std::string dashed(std::string name) {
  std::ranges::replace(name, '_', '-');
  return name;
}

/// "3 users, 2 items, 5 events", for an object with those keys.
inline std::string counts_text(const workflow::Json& counts) {
  return sentence(counted(counts["users"], "user"), ", ", counted(counts["items"], "item"), ", ",
                  counted(counts["events"], "event"));
}

DRREC_COLD inline workflow::Json summary_of(const ItemTable& table) {
  const std::vector<Index> holders = table.rows().without_repeats().column_counts();
  workflow::Json json{{"items", table.items().size()},
                      {"tokens", std::ranges::count_if(holders, [](Index count) { return count > 1; })}};
  for (const ItemColumn& column : table.columns()) {
    json["columns"].push_back({{"name", json_text(column.name)},
                               {"kind", column_kind_names.at(static_cast<std::size_t>(column.kind))},
                               {"is_name", column.is_name},
                               {"filled", std::ssize(column.cells) - std::ranges::count(column.cells, "")},
                               {"bounds", column.bounds}});
  }
  return json;
}

/// Each type that has an event, with its count, its weight and whether it is the target.
DRREC_COLD inline workflow::Json summary_of(const EventTypes& types) {
  std::vector<Size> counts(types.names.size());
  for (const Index type : types.of_event) ++counts[type];
  workflow::Json all = workflow::Json::array();
  for (Index type = 0; type < std::ssize(counts); ++type) {
    if (counts[type] == 0) continue;
    all.push_back({{"type", json_text(types.names[type])},
                   {"events", counts[type]},
                   {"weight", types.weights.empty() ? 1 : types.weights[type]},
                   {"is_target", type == types.target}});
  }
  return all;
}

/// What validation chose for a ranker, and what it relies on.
DRREC_COLD inline workflow::Json ranker_summary(const TrainedModel& model, const Descriptions& models) {
  workflow::Json json = json_of(model.settings());
  for (const Reliance& one : reliance_of(model, models))
    json["relies_on"].push_back(
        {{"input", json_text(one.input)}, {"is_part", one.is_part}, {"loss", one.loss}});
  return json;
}

/// One line on the summary of a table of items.
DRREC_COLD inline std::string table_text(const workflow::Json& table) {
  std::string text = sentence(counted(table["items"], "item"), " share ", counted(table["tokens"], "token"));
  for (const workflow::Json& column : table["columns"]) {
    text += sentence(&column == &table["columns"].front() ? "; " : ", ",
                     shown(bytes_of_json_text(column["name"].get<std::string>())), " as ",
                     column["kind"].get<std::string>(), column["is_name"] == true ? " and names" : "");
  }
  return text;
}

/// Options as a configuration has them.
DRREC_COLD inline workflow::Json config_of(const NamedValues& options) {
  workflow::Json config = workflow::Json::object();
  for (const auto& [name, value] : options) {
    std::istringstream list(name == "where" ? value.text() : "");
    for (std::string test; std::getline(list, test, list_mark);) config[name].push_back(json_text(test));
    if (name != "where")
      config[dashed(name)] = json_of(value.type() == Value::Type::text ? json_text(value.text()) : value);
  }
  return config;
}

}  // namespace detail

namespace workflow {

/// What the program's `inspect` says of a model.
DRREC_COLD inline Json summary_of(const TrainedModel& model, const Descriptions& models) {
  const ModelFacts facts = facts_of(model, models);
  Settings settings = model.settings();  // An older file lacks the newer options.
  if (models.find(settings["model"].text()) != nullptr)
    settings = models.resolve(settings["model"].text(), settings).settings;
  const Label label = models.label(model.settings());
  const auto text = [](const std::optional<Time>& time) { return time ? Json(format_time(*time)) : Json(); };
  return {{"model", strings::json_text(label.name)},
          {"title", strings::json_text(label.title)},
          {"settings", strings::json_text(label.text())},
          {"family", name_of(facts.family)},
          {"users", facts.users},
          {"items", facts.items},
          {"events", facts.events},
          {"dim", facts.dim},
          {"first_time", text(facts.first_time)},
          {"last_time", text(facts.last_time)},
          {"event_weights", facts.has_event_weights},
          {"event_types", detail::summary_of(model.events.types)},
          {"second_stage", model.form().has_network() ? detail::ranker_summary(model, models) : Json()},
          {"keep_seen", model.keep_seen},
          {"schema", detail::config_of(model.reading)},
          {"table", model.table ? detail::summary_of(*model.table) : Json()},
          {"options", json_of(settings)},
          {"valid", json_of(model.validation)}};
}

/// What the program's `models` says of one.
DRREC_COLD inline Json summary_of(const Description& model) {
  Json entry{{"name", model.name},
             {"title", model.title},
             {"help", model.help},
             {"family", model.family ? Json(name_of(*model.family)) : Json()},
             {"has_epochs", model.has_epochs},
             {"presets", Json::array()},
             {"options", Json::array()}};
  for (const Preset& preset : model.presets) {
    entry["presets"].push_back({{"name", preset.name},
                                {"title", preset.title},
                                {"help", preset.help},
                                {"fixed", json_of(preset.fixed)}});
  }
  for (const Option& option : model.all_options()) {
    Json& row =
        entry["options"].emplace_back(json_of(NamedValues{{"name", option.name},
                                                          {"flag", "--" + detail::dashed(option.name)},
                                                          {"default", model.usual(option)},
                                                          {"accepts", option.accepted()},
                                                          {"help", option.help},
                                                          {"is_duration", option.is_duration}}));
    row["searched"] = Json::array();
    for (const double value : option.search) row["searched"].push_back(json_of(option.searched(value)));
  }
  return entry;
}

}  // namespace workflow
}  // namespace drrec
