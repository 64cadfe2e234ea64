#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "compiled.hpp"

namespace drrec::cli {

/// What several commands take.
struct CommonArguments {
  compiled::Machine machine;
  std::uint64_t seed = 1;
  std::vector<Index> k{20};
  std::optional<std::string> config;
  bool json = false;
  bool quiet = false;
};

/// How to read a log. What is empty is found from the file.
struct ReadArguments {
  std::string user_column, item_column, time_column, rating_column, weight_column;
  std::optional<std::string> format, date_order, since;
  std::optional<bool> header;
  std::vector<std::string> where;
  std::optional<double> min_rating;
  Index min_count = 1;
};

struct InspectArguments {
  std::string file;
  ReadArguments reading;
};

struct SplitArguments {
  std::string file, out, shift = "random";
  std::optional<Family> family;
  ReadArguments reading;
};

/// An empty option was not given, and its default holds.
struct TrainArguments {
  std::string model;
  Settings settings;  ///< The model's options.
  std::string train;
  std::optional<std::string> valid, test, shift, out, checkpoint, report;
  std::optional<Family> family;
  ReadArguments reading;
  std::optional<bool> keep_seen;
  bool resume = false;
  std::optional<Index> epochs, eval_every, patience;
  Index eval_users = 20000;
};

struct AutoArguments {
  std::string file;
  std::optional<std::string> out, valid, test, shift;
  std::optional<Family> family;
  std::vector<std::string> models;
  double budget_seconds = 600;
  Index trials = 1000, eval_users = 20000, max_dim = 256;
  std::optional<Index> dim;
  bool keep_seen = false;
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
};

struct EvaluateArguments {
  ModelArguments model;
  std::string test;
  std::optional<Family> family;
  std::optional<std::string> lists, train, valid, per_user;
  Index eval_users = std::numeric_limits<Index>::max();
  ReadArguments reading;
};

struct RecommendArguments {
  ModelArguments model;
  ListArguments lists;
  std::vector<std::string> users, history;
  std::optional<std::string> histories, test;
  bool all = false;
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
};

}  // namespace drrec::cli
