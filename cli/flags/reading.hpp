#pragma once

#include <cmath>

#include "../arguments.hpp"
#include "log_paths.hpp"

namespace drrec::cli {

inline void add_reading(CLI::App& command, ReadArguments& a) {
  const char* group = "Reading [found from the file]";
  const auto option = [&](const char* name, auto& value, const char* type, const char* help) {
    return command.add_option(name, value, help)->group(group)->type_name(type);
  };
  option("--user-column", a.user_column, "COLUMN", "A name, or a number from 1");
  option("--item-column", a.item_column, "COLUMN", "A name, or a number from 1");
  option("--time-column", a.time_column, "COLUMN", "Or none, to go by the order of the rows");
  option("--rating-column", a.rating_column, "COLUMN", "For --min-rating");
  option("--weight-column", a.weight_column, "COLUMN",
         "Each event's weight in training, such as a quantity [none]");
  option("--time-of-day-column", a.time_of_day_column, "COLUMN", "If the time column has only dates");
  option("--history-column", a.history_column, "COLUMN", "Lists the items that came before the row's own");
  option("--list-separator", a.list_separator, "TEXT",
         "Divides the history column's values into items, or else the item column's");
  option("--format", a.format, "TEXT", "lists has a user and their items on each line")
      ->check(CLI::IsMember({"table", "lists", "mtx", "jsonl"}));
  const auto set_header = [&a](std::int64_t count) { a.header = count > 0; };
  command.add_flag_function("--header,!--no-header", set_header, "Whether a row names the columns")
      ->group(group);
  option("--delimiter", a.delimiter, "TEXT", "tabs, commas, semicolons, bars, spaces or ::");
  option("--skip-lines", a.skip_lines, "N", "The lines above the header, or above the first row")
      ->transform(whole(0));
  option("--time-format", a.time_format, "FORMAT", "For strptime, such as '%d.%m.%Y %H:%M'; or iso");
  option("--date-order", a.date_order, "TEXT", "For dates such as 01/02/2024")
      ->check(CLI::IsMember({"dmy", "mdy"}));

  group = "Filters, in this order";
  option("--where", a.where, "TEST",
         "Keep rows by COLUMN=A,B or COLUMN!=A,B, or by <, <=, > or >= and a number; may be repeated")
      ->allow_extra_args(false);
  option("--min-rating", a.min_rating, "NUMBER", "Keep rows rated at least this")
      ->check(real("a number", [](double x) { return std::isfinite(x); }));
  option("--since", a.since, "TIME", "Keep rows from this time on, such as 2024-01-31");
  option("--until", a.until, "TIME", "Keep rows before this time");
  option("--min-count", a.min_count, "K", "Keep the k-core: K items for each user, K users for each item")
      ->transform(whole(1));
}

}  // namespace drrec::cli
