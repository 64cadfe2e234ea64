#pragma once

#include <algorithm>

#include <string>
#include <vector>

#include "drrec/io/log/detail/odd_ids.hpp"
#include "drrec/io/log/detail/sniff/doubts.hpp"

/// Finds how the values of the chosen columns are written.
namespace drrec::detail {

inline std::string checked_time_format(const std::string& format) {
  if (format == "%s") return iso_format;
  require<OptionError>(
      format == iso_format ||
          (format.find('%') != std::string::npos && format.find("%s") == std::string::npos &&
           format.find("%Z") == std::string::npos),
      "`time_format` must be iso or a format of strptime without %Z, such as '%d.%m.%Y %H:%M', not ",
      shown(format));
  // strptime has no %f, and `parse_date` reads a fraction and a zone by itself.
  const std::size_t fraction = format.find("%f");
  return format.substr(0, fraction == std::string::npos || fraction < 2 ? std::string::npos : fraction - 1);
}

/// The first date that is not ISO 8601 gives the format, and the others may settle the order of day and
/// month.
inline std::vector<std::string> find_time_formats(const Columns& columns, Index column,
                                                  const ReadOptions& options) {
  if (!options.time_format.empty()) return {checked_time_format(options.time_format)};
  if (columns.holds(
          column, [](std::string_view text) { return parse_iso(text, true).has_value(); }, 0.99))
    return {compact_format};
  const std::vector<std::string_view> values = columns.values(column);
  for (const std::string_view value : values) {
    const std::string format = parse_epoch(value) ? iso_format : format_of_date(value).value_or(iso_format);
    if (format == iso_format) continue;
    const std::string first = in_order(format, options.date_order.value_or(DateOrder::day_first)),
                      second = in_order(format, options.date_order.value_or(DateOrder::month_first));
    if (first == second) return {first};
    Size lead = 0;
    for (const std::string_view date : values)
      lead += (parse_date(date, first) ? 1 : 0) - (parse_date(date, second) ? 1 : 0);
    return lead == 0 ? std::vector{first, second} : std::vector{lead > 0 ? first : second};
  }
  return {iso_format};
}

/// The columns that could show that a row is no choice. The user's own filter on one of them overrules it,
/// and on one label, all labels.
inline std::vector<SignColumn> find_signs(const Columns& columns, const ReadOptions& options,
                                          const Layout& layout) {
  using Kind = SignColumn::Kind;
  const ReadReport& report = layout.report;
  const auto is_label = [&](Index c) { return sign_kind(columns.name(c)) == Kind::label; };
  const bool by_label = std::ranges::any_of(layout.where_columns, is_label);
  std::vector<SignColumn> signs;
  for (Index c = 0; c < columns.count() && signs.size() < 16 && !options.keep_all_rows; ++c) {
    Kind kind = Columns::is_free(c, report) ? sign_kind(columns.name(c)) : Kind::none;
    if ((c == report.rating_column && !options.min_rating) ||
        (c == report.weight_column && kind == Kind::none))
      kind = Kind::amount;
    const auto filter = std::ranges::find(layout.where_columns, c);
    const bool chosen = filter != layout.where_columns.end() &&
                        options.where[filter - layout.where_columns.begin()].test != Where::Test::not_equal;
    if (kind != Kind::none && !chosen && !(kind == Kind::label && by_label)) signs.push_back({kind, c});
  }
  return signs;
}

/// Chooses the columns, and completes the layout from their values.
inline void sniff_columns(const Columns& columns, const ReadOptions& options, Layout& layout) {
  ReadReport& report = layout.report;
  columns.choose(options, report);
  for (const Where& where : options.where)
    layout.where_columns.push_back(columns.find(where.column, "`where`"));
  if (report.time_column != no_index)
    layout.time_formats = find_time_formats(columns, report.time_column, options);
  const bool foreign = layout.writer == Writer::unknown;
  const std::string given = options.list_separator == "none" ? "" : options.list_separator;
  if (report.history_column != no_index) {
    for (const std::string& mark : {given, columns.declared_separator(report.history_column),
                                    likely_separator(columns, report.history_column), std::string(" ")}) {
      if (layout.history_separator.empty()) layout.history_separator = mark;
    }
  }
  if (options.list_separator != "none" && foreign)
    layout.item_separator = columns.declared_separator(report.item_column);
  if (!given.empty() &&
      (report.history_column == no_index || likely_separator(columns, report.item_column) == given))
    layout.item_separator = given;
  layout.skips_placeholders = !options.keep_all_rows;
  layout.min_rating = options.min_rating;
  layout.signs = find_signs(columns, options, layout);

  require_sure_columns(columns, options, layout);
}

}  // namespace drrec::detail
