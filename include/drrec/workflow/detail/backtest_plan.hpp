#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "drrec/eval/detail/pooled.hpp"
#include "drrec/report/findings.hpp"
#include "drrec/workflow/detail/outputs.hpp"
#include "drrec/workflow/detail/rival_lists.hpp"
#include "drrec/workflow/detail/train_config.hpp"

namespace drrec::detail {

/// One of the models, or the best sellers, or a file of lists.
struct BacktestEntry {
  std::string name, title;
  workflow::TrainRequest recipe = {};
  std::string path = {};  ///< Of the lists.
  std::unique_ptr<RivalLists> lists = {};
  std::unique_ptr<TrainedModel> model = {};
  Time knows_until = 0;
  std::optional<Time> chosen_until = {};   ///< If its configuration was made from this log, up to when.
  std::vector<PooledMetrics> pooled = {};  ///< For each length.
};

/// Checks and names the contenders that a backtest's request asks for.
class BacktestPlan {
 public:
  BacktestPlan(const workflow::BacktestRequest& request, const Descriptions& models)
      : request_(request), models_(models) {}

  /// The models, then the best sellers, then the lists. `files` gets those that they are read from.
  DRREC_COLD std::vector<BacktestEntry> entries(Inputs& files) && {
    add_models(files);
    entries_.push_back({"best-sellers", best_sellers_name});
    for (const std::string& text : request_.against) add_lists(text, files);
    return std::move(entries_);
  }

 private:
  DRREC_COLD void add_models(Inputs& files) {
    for (const workflow::TrainRequest& recipe : request_.models) add_model(recipe, "");
    for (const std::string& path : request_.model_config) {
      std::ifstream file(path, std::ios::binary);
      add_model(train_request_in(file, printable(path), models_), path);
      files.emplace_back("`model_config`", path);
    }
    for (const std::string& name : request_.model) add_model({.model = name}, "");
    require<OptionError>(!entries_.empty(), "a backtest needs a `model_config` or a `model`");
    for (const BacktestEntry& entry : entries_) {
      if (entry.recipe.items.path) files.emplace_back("`items`", *entry.recipe.items.path);
    }
  }

  /// A second entry of the same model is named by its file, or by its number.
  DRREC_COLD void add_model(workflow::TrainRequest recipe, const std::string& path) {
    Settings settings = recipe.settings;
    settings.set("family", name_of(models_[recipe.model].family_for(recipe.family)));
    BacktestEntry entry{recipe.model, models_.label(models_.resolve(recipe.model, settings).settings).title};
    for (const std::string& other : {path, sentence(recipe.model, ' ', entries_.size() + 1)}) {
      if (is_taken(entry.name) && !other.empty()) entry.name = entry.title = printable(other);
    }
    const auto is_the_log = [&](const std::string& file) {
      return std::ranges::any_of(request_.log.paths,
                                 [&](const std::string& own) { return same_file(file, own); });
    };
    if (std::ranges::any_of(recipe.train.paths, is_the_log))
      entry.chosen_until = recipe.reading.until.value_or(std::numeric_limits<Time>::max());
    recipe.reading.until.reset();
    recipe.train = request_.log;
    if (request_.keep_seen) recipe.keep_seen = request_.keep_seen;
    recipe.valid = recipe.test = {};
    recipe.out = recipe.report = recipe.checkpoint = std::nullopt;
    recipe.resume = recipe.valid_in_history = false;
    recipe.k = request_.k;
    recipe.seed = request_.seed.value_or(recipe.seed);
    recipe.reading = options_of(changes(ReadOptions{}, request_.reading), recipe.reading);
    if (request_.items) recipe.items = request_.items;
    require<OptionError>(recipe.items.path != "-",
                         "a backtest reads `items` again for each period, so name a file");
    entry.recipe = std::move(recipe);
    entries_.push_back(std::move(entry));
  }

  DRREC_COLD void add_lists(const std::string& text, Inputs& files) {
    const std::size_t equals = text.find('=');
    require<OptionError>(equals != std::string::npos && equals > 0 && equals + 1 < text.size(),
                         "`against` needs a name and a file, as in today=lists.csv, not ", shown(text));
    const std::string name = text.substr(0, equals), path = text.substr(equals + 1);
    require<OptionError>(!is_taken(name), "`against`: the name ", shown(name), " is taken; choose another");
    std::error_code error;
    require<OptionError>(std::filesystem::is_regular_file(path, error), "`against`: ", printable(path),
                         " is not a file");
    entries_.push_back({.name = name, .title = name, .path = path});
    files.emplace_back("`against`", path);
  }

  [[nodiscard]] bool is_taken(const std::string& name) const {
    return std::ranges::count(entries_, name, &BacktestEntry::name) > 0;
  }

  const workflow::BacktestRequest& request_;
  const Descriptions& models_;
  std::vector<BacktestEntry> entries_;
};

}  // namespace drrec::detail
