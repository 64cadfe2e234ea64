#include "auto_files.hpp"

#include <filesystem>

#include "drrec/search/detail/search_space.hpp"

namespace drrec::cli {
namespace {

/// The model's name and its flags, with numbers as numbers.
Json flags_json(const ModelOptions& options) {
  Json flags{{"model", detail::name_of(options).word}};
  for (const auto& [flag, text] : detail::flags_of(options)) {
    const Json number = Json::parse(text, nullptr, false);
    flags[flag] = number.is_number() ? number : Json(text);
  }
  return flags;
}

void add_reading(Json& config, const ReadArguments& a) {
  const auto text = [&](const char* flag, const std::string& value) {
    if (!value.empty()) config[flag] = detail::json_text(value);
  };
  text("user-column", a.user_column);
  text("item-column", a.item_column);
  text("time-column", a.time_column);
  text("rating-column", a.rating_column);
  text("format", a.format.value_or(""));
  text("date-order", a.date_order.value_or(""));
  text("since", a.since.value_or(""));
  if (a.header) config["header"] = *a.header;
  for (const std::string& where : a.where) config["where"].push_back(detail::json_text(where));
  if (a.min_rating) config["min-rating"] = *a.min_rating;
  if (a.min_count > 1) config["min-count"] = a.min_count;
}

}  // namespace

Json config_of(const CommonArguments& common, const AutoArguments& arguments, const AutoResult& result) {
  Json config = flags_json(result.model.options);
  if (result.model.dim() > 0) {
    config["dim"] = result.model.dim();
    config["epochs"] = result.epochs;
  } else {
    config["family"] = arguments.sequence() ? "sequence" : "graph";
  }
  config["seed"] = common.seed;
  config["keep-seen"] = arguments.keep_seen;
  if (arguments.file != "-")
    config["train"] = detail::json_text(std::filesystem::absolute(arguments.file).string());
  if (arguments.valid && arguments.valid != "-") {
    // Its events count as seen. With the last epoch alone evaluated, that is the one kept.
    config["valid"] = detail::json_text(std::filesystem::absolute(*arguments.valid).string());
    if (result.model.dim() > 0) config["eval-every"] = result.epochs;
  }
  add_reading(config, arguments.reading);
  return config;
}

Json to_json(const std::vector<Trial>& trials) {
  Json all = Json::array();
  for (const Trial& trial : trials) {
    Json one{{"trial", all.size()},
             {"valid", trial.figure ? Json(*trial.figure) : Json()},
             {"ended", detail::name_of(trial.end)},
             {"epochs", trial.history.size()},
             {"best_epoch", trial.best_epoch},
             {"seconds", trial.seconds}};
    one.update(flags_json(trial.options));
    all.push_back(std::move(one));
  }
  return all;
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
