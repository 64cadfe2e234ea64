#pragma once

#include <optional>
#include <string>
#include <vector>

#include "drrec/io/log/detail/tally.hpp"
#include "drrec/io/log/times.hpp"

namespace drrec {

enum class Format {
  table,  ///< Delimited text, one event per row.
  lists,  ///< A user, then that user's items, oldest first. A later line of the same user continues the list.
  mtx,    ///< MatrixMarket coordinates: a row is a user and a column an item.
  jsonl   ///< One JSON object per line. Its keys are the columns.
};

/// Keeps the rows that have one of `values` in `column`.
struct Where {
  std::string column;
  std::vector<std::string> values;
};

/// The format, header, columns and date order are detected from the file if they are left empty.
struct ReadOptions {
  std::optional<Format> format = {};
  std::optional<bool> header = {};

  /// Each is a name, or a number from 1. The time and the rating may be "none".
  std::string user_column = {}, item_column = {}, time_column = {}, rating_column = {};
  std::optional<DateOrder> date_order = {};

  std::vector<Where> where = {};  ///< A row must pass all.
  std::optional<double> min_rating = {};
  std::optional<Time> since = {};  ///< Keeps this time and later ones.
  /// Applied last. Keeps the k-core, in which each user and item has at least this many distinct neighbours.
  Index min_count = 1;

  /// Read space-separated lines of equal length as lists if no user has two lines. Set this for sequence
  /// models, which cannot learn from a table with one event per user.
  bool prefer_lists = false;

  /// The column with each event's weight, such as a quantity. It is never guessed, and may be the rating's.
  std::string weight_column = {};
};

/// How a file was read, and how many rows were skipped or filtered out.
struct ReadReport {
  std::string file;
  Format format = Format::table;
  std::vector<std::string> columns;  ///< Their names; empty ones where there is no header.
  Index user_column = no_index, item_column = no_index, time_column = no_index,
        rating_column = no_index;       ///< From 0.
  Index time_of_day_column = no_index;  ///< Where dates and times of day are in two columns.

  Size skipped_rows = 0, first_skipped_line = 0;  ///< Rows with no user or no item.
  Size removed_by_where = 0, removed_by_min_rating = 0, removed_by_since = 0, removed_by_min_count = 0;

  std::vector<std::string> notes;     ///< What was assumed and what the filters removed, one line each.
  std::vector<std::string> warnings;  ///< What was skipped or looks wrong, one line each.

  Index weight_column = no_index;
};

struct LogFile {
  Log log;
  ReadReport report;
};

}  // namespace drrec
