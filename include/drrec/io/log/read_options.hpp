#pragma once

#include <optional>
#include <string>
#include <vector>

#include "drrec/io/log/detail/tally.hpp"
#include "drrec/io/log/times.hpp"

namespace drrec {

enum class Format {
  table,  ///< Delimited text, an event a row.
  lists,  ///< A user, then that user's items, oldest first. A later line of the same user continues the list.
  mtx,    ///< MatrixMarket coordinates: a row is a user and a column an item.
  jsonl   ///< A JSON object a line. Its keys are the columns.
};

/// Keeps the rows that have one of `values` in `column`.
struct Where {
  std::string column;
  std::vector<std::string> values;
};

/// What is left empty is found from the file.
struct ReadOptions {
  std::optional<Format> format = {};
  std::optional<bool> header = {};

  /// Each is a name, or a number from 1. The time and the rating may be "none".
  std::string user_column = {}, item_column = {}, time_column = {}, rating_column = {};
  std::optional<DateOrder> date_order = {};

  std::vector<Where> where = {};  ///< A row must pass all.
  std::optional<double> min_rating = {};
  std::optional<Time> since = {};  ///< Keeps this time and later ones.
  Index min_count =
      1;  ///< Last of all, keeps the core in which each user and item has this many distinct partners.

  /// For sequence models, to which a table that repeats no user would be useless: lines of equal length with
  /// spaces between their fields are then lists, if no user has two.
  bool prefer_lists = false;
};

/// What a file held, and what became of it.
struct ReadReport {
  std::string file;
  Format format = Format::table;
  std::vector<std::string> columns;  ///< Their names; empty ones where there is no header.
  Index user_column = no_index, item_column = no_index, time_column = no_index,
        rating_column = no_index;       ///< From 0.
  Index time_of_day_column = no_index;  ///< Where dates and times of day are in two columns.

  Size skipped_rows = 0, first_skipped_line = 0;  ///< Rows with no user or no item.
  Size removed_by_where = 0, removed_by_min_rating = 0, removed_by_since = 0, removed_by_min_count = 0;

  std::vector<std::string> notes;     ///< What was assumed and what the filters removed, a line each.
  std::vector<std::string> warnings;  ///< What was skipped or looks wrong, a line each.
};

struct LogFile {
  Log log;
  ReadReport report;
};

}  // namespace drrec
