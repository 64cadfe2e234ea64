#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "compiled.hpp"
#include "drrec/io/log/read_options.hpp"

namespace drrec::cli {

/// The files and folders of a log. Empty if it was not given.
using Paths = std::vector<std::string>;

/// What several commands take.
struct CommonArguments {
  compiled::Machine machine;
  std::uint64_t seed = 1;
  std::vector<Index> k{20};
  std::optional<std::string> config, names;
  NamesOptions names_columns;
  bool json = false;
  bool quiet = false;
};

/// How to read a log. What is empty is found from the file.
struct ReadArguments {
  std::string user_column, item_column, time_column, rating_column, weight_column;
  std::string time_of_day_column, history_column, list_separator, delimiter, time_format;
  std::optional<std::string> format, date_order, since, until;
  std::optional<Size> skip_lines;
  std::optional<bool> header;
  std::vector<std::string> where;
  std::optional<double> min_rating;
  Index min_count = 1;
};

struct InspectArguments {
  Paths log;
  ReadArguments reading;
};

struct SplitArguments {
  Paths log;
  std::string out;
  std::optional<std::string> shift, at;
  std::optional<Family> family;
  ReadArguments reading;
};

/// An empty option was not given, and its default holds.
struct TrainArguments {
  std::string model;
  Settings settings;  ///< The model's options.
  Paths train, valid, test;
  std::optional<std::string> shift, out, checkpoint, report;
  std::optional<Family> family;
  ReadArguments reading;
  std::optional<bool> keep_seen;
  bool resume = false, valid_in_history = false;
  std::optional<Index> epochs, eval_every, patience;
  Index eval_users = 20000;
};

struct AutoArguments {
  Paths log, valid, test;
  std::optional<std::string> out, shift;
  std::optional<Family> family;
  std::vector<std::string> models;
  double budget_seconds = 600;
  Index trials = 1000, eval_users = 20000, max_dim = 256;
  std::optional<Index> dim;
  bool keep_seen = false, valid_in_history = false;
  ReadArguments reading;
};

struct ModelsArguments {
  std::optional<std::string> model;
};

/// A model file. What is empty stays as it was trained.
struct ModelArguments {
  std::string file;
  std::optional<bool> keep_seen;
  std::optional<double> popularity_penalty;
};

struct ListArguments {
  Index k = 20;
  std::optional<std::string> allow, deny;
  double diversity = 0;
};

struct EvaluateArguments {
  ModelArguments model;
  Paths test, train, valid;
  std::optional<Family> family;
  std::optional<std::string> lists, per_user;
  bool valid_in_history = false;
  Index eval_users = std::numeric_limits<Index>::max();
  ReadArguments reading;
};

struct RecommendArguments {
  ModelArguments model;
  ListArguments lists;
  std::vector<std::string> users, history;
  Paths histories, test;
  bool all = false, popular_for_unknown = false, valid_in_history = false;
  ReadArguments reading;
};

struct SimilarArguments {
  ModelArguments model;
  ListArguments lists;
  std::vector<std::string> items;
  bool all = false;
};

struct ExportArguments {
  ModelArguments model;
  std::string out;
  bool seen = false;
};

struct UpdateArguments {
  ModelArguments model;
  Paths events;
  std::string out;
  std::optional<Index> epochs;
  std::optional<double> lr;
  ReadArguments reading;
};

struct DriftArguments {
  ModelArguments model;
  Paths events;
  std::optional<std::string> report;
  bool fail_on_drift = false;
  double least_shift = 0.05;
  Index eval_users = 20000;
  ReadArguments reading;
};

struct ExplainArguments {
  ModelArguments model;
  std::optional<std::string> user;
  std::vector<std::string> history;
  std::string item;
  Index k = 10;
};

}  // namespace drrec::cli
