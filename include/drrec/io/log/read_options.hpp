#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "drrec/data/where.hpp"
#include "drrec/io/log/detail/tally.hpp"
#include "drrec/io/log/times.hpp"

namespace drrec {

/// The layouts that a log file may have. Any of them may be gzipped.
enum class Format {
  table,  ///< Delimited text, one event per row.
  lists,  ///< A user, then that user's items, oldest first. A later line of the same user continues the list.
  mtx,    ///< MatrixMarket coordinates: a row is a user and a column an item.
  jsonl   ///< One JSON object per line. Its keys are the columns.
};

/// The formats as the program and the manual name them, in the order above.
inline constexpr std::array<std::string_view, 4> format_names{"table", "lists", "mtx", "jsonl"};

/// What is left empty is detected from the file. `sniff_log` returns these options with all of that filled
/// in.
struct ReadOptions {
  std::optional<Format> format = {};  ///< Set it if the detected layout is wrong.
  std::optional<bool> header = {};    ///< Whether a row with the columns' names comes before the data.

  /// The column of user IDs. Each column is given by its name, or by its number from 1.
  std::string user_column = {};
  std::string item_column = {};    ///< The column of item IDs.
  std::string time_column = {};    ///< The column of dates or times. With "none", the rows' order counts.
  std::string rating_column = {};  ///< The column that `min_rating` tests, or "none".
  /// For dates such as 01/02/2024. If it is empty and no date in the log settles the order, reading throws.
  std::optional<DateOrder> date_order = {};

  std::vector<Where> where = {};  ///< A row must pass all.
  /// Keeps the rows with at least this rating. Those rated lower go to `Log::disliked`.
  std::optional<double> min_rating = {};
  std::optional<Time> since = {};  ///< Keeps this time and later ones.
  /// Applied last. Keeps the k-core, in which each user and item has at least this many distinct neighbours.
  Index min_count = 1;

  /// Read space-separated lines of equal length as lists if no user has two lines. Set this for sequence
  /// models, which cannot learn from a table with one event per user.
  bool prefer_lists = false;

  /// The column with each event's weight, such as a quantity. It is never guessed, and may be the rating's.
  std::string weight_column = {};

  std::optional<Time> until = {};  ///< Keeps the times before this one.

  /// One of tabs, commas, semicolons, bars, spaces, "::" and "spaces and commas", or the character itself.
  std::string delimiter = {};
  std::optional<Size> skip_lines = {};  ///< The lines above the header, or above the first row.

  /// A format of strptime, or "iso" for ISO 8601 and counts since 1970. It may end after the date.
  std::string time_format = {};

  /// The column with the time of day, if the time column has only dates. It may be "none".
  std::string time_of_day_column = {};
  /// The column that lists the items that came before a row's own. It may be "none".
  std::string history_column = {};
  /// Divides the values of the history column into items, or those of the item column if there is no history
  /// column. It may be "none".
  std::string list_separator = {};

  /// Told now and then what share of the files has been read, which stays 0 for a pipe. It may throw.
  std::function<void(double)> on_progress = {};

  /// A header with no rows, or filters that leave no event, then give a warning in place of an error.
  bool may_be_empty = false;
  bool keep_all_rows = false;  ///< Keep refunds, impressions and placeholder IDs. It implies `may_respell`.
  bool may_respell = false;    ///< Only warn of a file that seems to spell the known IDs in another way.
  /// How a model's log was read. It gives the columns, the dates and the filters that are not set here.
  std::shared_ptr<const ReadOptions> remembered = {};
  bool ignore_schema = false;  ///< Keeps a command from filling in `remembered` from its model.
  /// The column of each event's type, such as view or buy. It may be "none".
  std::string event_column = {};
  std::string target = {};         ///< The type to predict. By default it is any.
  std::string event_weights = {};  ///< The weights of some types, as in "view=1,buy=10". Others have 1.
};

namespace detail {

inline constexpr std::array column_options{&ReadOptions::user_column,    &ReadOptions::item_column,
                                           &ReadOptions::time_column,    &ReadOptions::time_of_day_column,
                                           &ReadOptions::history_column, &ReadOptions::rating_column,
                                           &ReadOptions::weight_column,  &ReadOptions::event_column};

/// The options with what they remember filled in. `own_header` is that of a file that `write_log` wrote.
DRREC_COLD inline ReadOptions completed(ReadOptions given, std::string_view own_header = {}) {
  if (!given.remembered) return given;
  const ReadOptions old = *std::exchange(given.remembered, nullptr);
  const auto fill = [&](auto... options) {
    ((given.*options = given.*options == ReadOptions{}.*options ? old.*options : given.*options), ...);
  };
  fill(&ReadOptions::date_order, &ReadOptions::keep_all_rows, &ReadOptions::target,
       &ReadOptions::event_weights);
  const std::vector<Where> own = given.where;
  for (const Where& where : old.where) {
    if (std::ranges::count(own, where.column, &Where::column) == 0)
      given.where.push_back({where.column, where.values, where.test, true});
  }
  if (own_header.find("weight") != own_header.npos && given.weight_column.empty() &&
      !old.weight_column.empty())
    given.weight_column = "weight";
  if (!own_header.empty()) return given;
  for (const auto column : column_options) fill(column);
  fill(&ReadOptions::format, &ReadOptions::header, &ReadOptions::delimiter, &ReadOptions::skip_lines,
       &ReadOptions::time_format, &ReadOptions::list_separator, &ReadOptions::min_rating);
  return given;
}

}  // namespace detail

/// How a file was read, and how many rows were skipped or filtered out.
struct ReadReport {
  /// The log's name in messages: the path that was given, or the first of several and a count.
  std::string file;
  Format format = Format::table;     ///< As given or as detected.
  std::vector<std::string> columns;  ///< Their names; empty ones where there is no header.
  /// The column of user IDs. Each of these is an index into `columns`, or `no_index` if there is none.
  Index user_column = no_index;
  Index item_column = no_index;         ///< The column of item IDs.
  Index time_column = no_index;         ///< The column of dates or times.
  Index rating_column = no_index;       ///< The column that `min_rating` tests.
  Index time_of_day_column = no_index;  ///< Where dates and times of day are in two columns.

  /// How many rows had no user or no item.
  Size skipped_rows = 0, first_skipped_line = 0;  ///< The line of the first, from 1, or 0 if there is none.
  Size removed_by_where = 0;  ///< Rows that failed `where`. Each filter counts only what earlier ones left.
  Size removed_by_min_rating = 0;  ///< Rows with a lower rating than `min_rating`, or with none.
  Size not_choices = 0;           ///< Rows such as refunds and impressions, which `keep_all_rows` would keep.
  Size overlap = 0;               ///< Events that an earlier file has too, with the same user, item and time.
  Size removed_by_since = 0;      ///< Events before `since`.
  Size removed_by_min_count = 0;  ///< Events outside the k-core of `min_count`.

  std::vector<std::string> notes;     ///< What was assumed and what the filters removed, one line each.
  std::vector<std::string> warnings;  ///< What was skipped or looks wrong, one line each.

  /// The column of event weights.
  Index weight_column = no_index, history_column = no_index;  ///< The column of a row's earlier items.
  Size removed_by_until = 0;                                  ///< Events at `until` or later.

  /// The files that were read, in order. The format, the columns and the notes on them are those of the
  /// first, and the counts are totals.
  std::vector<std::string> files;

  /// Options that leave nothing to detect, without the filters. They read this file the same way again.
  ReadOptions schema;
  bool is_own = false;            ///< Whether the first file has the header that `write_log` writes.
  Index event_column = no_index;  ///< The column of the events' types.
};

/// For `read_names`. A column is a name, or a number from 1. What is empty is found from the header.
struct NamesOptions {
  std::string name_column = {};      ///< The column of the names that people see.
  std::string category_column = {};  ///< The column of categories, which a table need not have.
  std::string id_column = {};        ///< The column of item IDs, written as in the log.
};

/// What `read_log` returns.
struct LogFile {
  Log log;            ///< The events that passed the filters, numbered by the caller's `Ids`.
  ReadReport report;  ///< Show its warnings to the user. The library prints nothing itself.
};

}  // namespace drrec
