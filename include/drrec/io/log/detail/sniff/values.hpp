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

/// The user's own choice of values overrules the sign of that column, and any filter on a label all labels.
inline void find_signs(const Columns& columns, const ReadOptions& options, Layout& layout) {
  const ReadReport& report = layout.report;
  const auto kind_of = [&](Index c) {
    const std::string& name = columns.name(c);
    if (c == report.weight_column || (c == report.rating_column && !options.min_rating))
      return SignKind::amount;
    const SignKind kind = Columns::is_free(c, report)
                              ? sign_kind(plain_name(name.substr(name.rfind('.') + 1)))
                              : SignKind::none;
    return c == report.event_column && kind == SignKind::none ? SignKind::action : kind;
  };
  for (Index c = 0; c < columns.count() && layout.signs.size() < 16 && !options.keep_all_rows; ++c) {
    bool chosen = false;
    for (std::size_t k = 0; k < options.where.size(); ++k) {
      const Index tested = layout.where_columns[k];
      chosen = chosen || (tested == c && options.where[k].test == Where::Test::equal) ||
               (tested != no_index && kind_of(tested) == SignKind::label && kind_of(c) == SignKind::label);
    }
    if (kind_of(c) != SignKind::none && !chosen) layout.signs.emplace_back(kind_of(c), c);
  }
}

/// Chooses the columns, and completes the layout from their values.
inline void sniff_columns(const Columns& columns, const ReadOptions& options, Layout& layout) {
  ReadReport& report = layout.report;
  columns.choose(options, report);
  for (const Where& where : options.where) {
    const bool is_done =
        where.inherited && report.is_own && std::ranges::count(report.columns, where.column) == 0;
    layout.where_columns.push_back(is_done ? no_index : columns.find(where.column, "`where`"));
  }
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
  find_signs(columns, options, layout);
  for (Index c = 0; c < columns.count(); ++c) {
    if (!Columns::is_free(c, report)) continue;
    if (!options.keep_all_rows && layout.person_column == no_index &&
        tells_people(columns, c, report.user_column))
      layout.person_column = c;
    if (options.user_column.empty() &&
        name_rank(columns.name(c), Role::user) > name_rank(columns.name(report.user_column), Role::user))
      layout.rival_column = c;
  }

  require_sure_columns(columns, options, layout);
}

}  // namespace drrec::detail
