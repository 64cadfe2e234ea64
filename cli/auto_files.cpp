#include "auto_files.hpp"

#include <iomanip>

#include <filesystem>

namespace drrec::cli {
namespace {

/// The name of the model or its preset, and its flags.
Json flags_json(const Settings& settings) {
  const Label label = compiled::models().label(settings);
  Json flags{{"model", label.name}};
  for (const auto& [option, value] : label.options) flags[flag_of(option).substr(2)] = json_of(value);
  return flags;
}

void add_reading(Json& config, const ReadArguments& a) {
  const auto text = [&](const char* flag, const std::string& value) {
    if (!value.empty()) config[flag] = json_text(value);
  };
  text("user-column", a.user_column);
  text("item-column", a.item_column);
  text("time-column", a.time_column);
  text("rating-column", a.rating_column);
  text("weight-column", a.weight_column);
  text("format", a.format.value_or(""));
  text("date-order", a.date_order.value_or(""));
  text("since", a.since.value_or(""));
  if (a.header) config["header"] = *a.header;
  for (const std::string& where : a.where) config["where"].push_back(json_text(where));
  if (a.min_rating) config["min-rating"] = *a.min_rating;
  if (a.min_count > 1) config["min-count"] = a.min_count;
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
  if (arguments.file != "-") config["train"] = json_text(std::filesystem::absolute(arguments.file).string());
  if (arguments.valid && arguments.valid != "-") {
    // Its events count as seen. Only the last epoch is evaluated, so that is the one kept.
    config["valid"] = json_text(std::filesystem::absolute(*arguments.valid).string());
    if (model.has_epochs) config["eval-every"] = result.epochs;
  }
  add_reading(config, arguments.reading);
  return config;
}

Json to_json(const std::vector<Trial>& trials) {
  Json all = Json::array();
  for (const Trial& trial : trials) {
    Json one{{"trial", all.size()},
             {"valid", trial.figure ? Json(*trial.figure) : Json()},
             {"ended", trial_end_names.at(static_cast<std::size_t>(trial.end))},
             {"epochs", trial.history.size()},
             {"best_epoch", trial.best_epoch},
             {"seconds", trial.seconds}};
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
