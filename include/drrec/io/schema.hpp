#pragma once

#include <iomanip>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "drrec/io/log/parse_where.hpp"
#include "drrec/registry/detail/option_table.hpp"

/// The table of the options for reading. Flags, keywords and printed schemas are made from it.
namespace drrec {

/// The inverse of `parse_where`.
inline std::string where_text(const Where& where) {
  std::string text = where.column;
  for (const auto& [mark, test] : detail::where_operators) text += test == where.test ? mark : "";
  for (const std::string& value : where.values) {
    const bool is_plain = !value.empty() && value.find_first_of(",\"=<> ") == std::string::npos;
    text += &value == where.values.data() ? "" : ",";
    text += is_plain ? value : (std::ostringstream() << std::quoted(value, '"', '"')).str();
  }
  return text;
}

namespace detail {

DRREC_COLD inline void add_time(OptionTable& table, std::optional<Time>& time, const ReadOptions& reading,
                                const char* name, const char* help) try {
  std::optional<std::string> text = time ? std::optional(format_time(*time)) : std::nullopt;
  table.add(text, text_row(name, "TIME", help));
  if (text) time = parse_time(*text, reading.date_order);
} catch (const OptionError& error) {
  fail<OptionError>('`', name, "`: ", error.what());
}

DRREC_COLD inline void list_options(ReadOptions& r, OptionTable& table) {
  const auto column = [&](std::string& field, const char* name, const char* help) {
    table.add(field, text_row(name, "COLUMN", help));
  };
  table.add(r.format, {.name = "format",
                       .help = "lists has a user and their items on each line",
                       .choices = {"table", "lists", "mtx", "jsonl"}});
  table.add(r.delimiter, {"delimiter", {}, "tabs, commas, semicolons, bars, spaces or ::"});
  table.add(r.skip_lines, count_row("skip_lines", "The lines above the header, or above the first row", 0));
  table.add(r.header, {"header", {}, "Whether a row names the columns"});
  column(r.user_column, "user_column", "A name, or a number from 1");
  column(r.item_column, "item_column", "A name, or a number from 1");
  column(r.time_column, "time_column", "Or none, to go by the order of the rows");
  column(r.rating_column, "rating_column", "For `min_rating`");
  column(r.weight_column, "weight_column", "Each event's weight in training, such as a quantity [none]");
  column(r.time_of_day_column, "time_of_day_column", "If the time column has only dates");
  column(r.event_column, "event_column", "Each event's type, such as view or buy; or none");
  table.add(r.target,
            text_row("target", "TYPE", "The type of event to predict; the others are evidence [any]"));
  table.add(r.event_weights, text_row("event_weights", "TYPE=WEIGHT,...",
                                      "The types' weights in training, such as view=1,buy=10 [1 each]"));
  column(r.history_column, "history_column", "Lists the items that came before the row's own");
  table.add(
      r.list_separator,
      {"list_separator", {}, "Divides the history column's values into items, or else the item column's"});
  table.add(r.time_format,
            text_row("time_format", "FORMAT", "For strptime, such as '%d.%m.%Y %H:%M'; or iso"));
  table.add(r.date_order,
            {.name = "date_order", .help = "For dates such as 01/02/2024", .choices = {"dmy", "mdy"}});

  std::vector<std::string> tests;
  for (const Where& where : r.where) tests.push_back(where_text(where));
  table.add(
      tests,
      text_row("where", "TEST",
               "Keep rows by COLUMN=A,B or COLUMN!=A,B, or by <, <=, > or >= and a number; may be repeated"));
  r.where.clear();
  for (const std::string& test : tests) r.where.push_back(parse_where(test));
  table.add(r.ignore_schema,
            {"ignore_schema", {}, "Do not read by the columns, dates and filters that the model remembers"});
  table.add(r.keep_all_rows,
            {"keep_all_rows", {}, "Also keep refunds, labels of 0, impressions and placeholder IDs"});
  table.add(r.min_rating, {"min_rating", {}, "Keep rows rated at least this", {-largest_option}});
  add_time(table, r.since, r, "since", "Keep rows from this time on, such as 2024-01-31");
  add_time(table, r.until, r, "until", "Keep rows before this time");
  table.add(r.min_count,
            count_row("min_count",
                      "After the other filters, keep only users and items with this many of the other"));
}

}  // namespace detail

/// The options that a schema sets, by their names.
DRREC_COLD inline NamedValues schema_values(const ReadOptions& schema) {
  return detail::changes(ReadOptions{}, schema);
}

/// What `TrainedModel::reading` should hold of a log that was read by `given`: its columns, its dates and its
/// filters.
DRREC_COLD inline NamedValues reading_to_remember(const ReadOptions& given, const ReadReport& report) {
  ReadOptions kept = given;
  kept.since = kept.until = {};
  kept.min_count = 1;
  kept.ignore_schema = false;
  // Positions would say nothing of a later file that has a header, and drrec's own names nothing of the
  // user's.
  for (const auto column : detail::column_options) {
    const std::string& found = report.schema.*column;
    if (!report.is_own && !found.empty() && found != "none" && !detail::parse_whole(found))
      kept.*column = found;
  }
  if (!given.min_rating) kept.rating_column.clear();
  kept.event_column = given.event_column;  // A later file may lack one that was only found.
  for (const DateOrder order : {DateOrder::day_first, DateOrder::month_first}) {
    if (detail::in_order(report.schema.time_format, order) != report.schema.time_format)
      kept.date_order = order == DateOrder::day_first ? DateOrder::month_first : DateOrder::day_first;
  }
  return schema_values(kept);
}

/// `given`, for a later file of the log whose `TrainedModel::reading` this is.
DRREC_COLD inline ReadOptions reading_like(const NamedValues& reading, ReadOptions given = {}) {
  if (!reading.empty())
    given.remembered = std::make_shared<ReadOptions>(detail::options_of<ReadOptions>(reading));
  return given;
}

}  // namespace drrec
