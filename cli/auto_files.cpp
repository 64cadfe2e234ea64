#include "auto_files.hpp"

#include <algorithm>
#include <filesystem>
#include <iomanip>

#include "reading.hpp"
#include "result_values.hpp"

namespace drrec::cli {
namespace {

/// The name of the model or its preset, and its flags.
Json flags_json(const Settings& settings) {
  const Label label = compiled::models().label(settings);
  Json flags{{"model", label.name}};
  for (const auto& [option, value] : label.options) flags[flag_of(option).substr(2)] = json_of(value);
  return flags;
}

/// One path stays text, and several are a list.
Json absolute_paths(const Paths& log) {
  Json all = Json::array();
  for (const std::string& path : log) all.push_back(json_text(std::filesystem::absolute(path).string()));
  return all.size() == 1 ? all[0] : all;
}

bool can_be_read_again(const Paths& log) {
  return !log.empty() && std::ranges::count(log, "-") == 0;
}

}  // namespace

Json config_of(const CommonArguments& common, const AutoArguments& arguments, Family family,
               const AutoResult& result) {
  const Settings settings = result.model.settings();
  const Description& model = compiled::models().of(settings);
  Json config = flags_json(settings);
  if (settings.contains("dim")) config["dim"] = json_of(settings["dim"]);
  if (model.has_epochs) config["epochs"] = result.epochs;
  if (!model.family) config["family"] = name_of(family);
  config["seed"] = common.seed;
  config["keep-seen"] = arguments.keep_seen;
  if (can_be_read_again(arguments.log)) config["train"] = absolute_paths(arguments.log);
  if (can_be_read_again(arguments.valid)) {
    // Its events count as seen. Only the last epoch is evaluated, so that is the one kept.
    config["valid"] = absolute_paths(arguments.valid);
    if (model.has_epochs) config["eval-every"] = result.epochs;
  }
  config.update(flags_of(arguments.reading));
  return config;
}

Json to_json(const std::vector<Trial>& trials) {
  Json all = Json::array();
  for (const Trial& trial : trials) {
    Json one{{"trial", all.size()}};
    one.update(json_of(compiled::values_of(trial)));
    one.update(flags_json(trial.settings));
    all.push_back(std::move(one));
  }
  return all;
}

Json finalists_json(const AutoResult& result) {
  Json all = Json::array();
  for (const Finalist& one : result.finalists) {
    const Trial& trial = result.trials[one.trial];
    all.push_back(json_of(NamedValues{{"model", compiled::models().label(trial.settings).name},
                                      {"trial", one.trial},
                                      {"valid", trial.figure.value_or(0)},
                                      {"training_seconds", trial.training_seconds},
                                      {"query_seconds", one.query_seconds},
                                      {"file_bytes", one.bytes}}));
  }
  return all;
}

void print_finalists(std::ostream& out, const AutoResult& result) {
  const auto line = [&](const std::string& name, std::initializer_list<std::string> cells) {
    out << std::left << std::setw(11) << name << std::right;
    for (const std::string& cell : cells) out << std::setw(12) << cell;
    out << '\n';
  };
  line("", {"validation", "training s", "query ms", "file MB"});
  for (const Finalist& one : result.finalists) {
    const Trial& trial = result.trials[one.trial];
    line(compiled::models().label(trial.settings).name,
         {fixed(trial.figure.value_or(0), 4), fixed(trial.training_seconds, 1),
          fixed(1e3 * one.query_seconds, 3), fixed(1e-6 * static_cast<double>(one.bytes), 1)});
  }
}

std::string as_tsv(const Json& trials) {
  Json columns;
  for (const Json& trial : trials) columns.update(trial);
  std::string text;
  for (const auto& column : columns.items()) text.append(column.key()) += '\t';
  text.back() = '\n';
  for (const Json& trial : trials) {
    for (const auto& column : columns.items()) {
      const Json value = trial.value(column.key(), Json());
      text.append(value.is_string() ? value.get<std::string>() : (value.is_null() ? "" : value.dump())) +=
          '\t';
    }
    text.back() = '\n';
  }
  return text;
}

}  // namespace drrec::cli
