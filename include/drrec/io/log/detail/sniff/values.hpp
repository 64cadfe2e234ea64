#pragma once

#include <algorithm>
#include <set>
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

/// How a command line can name the column: by its name if that is plain enough, or else by its number.
inline std::string word_for(const Columns& columns, Index column) {
  const std::string word = columns.name(column).substr(0, columns.name(column).find(':'));
  const auto is_plain = [](char c) {
    return c == '_' || c == '.' || is_digit(c) || (lower_case(c) >= 'a' && lower_case(c) <= 'z');
  };
  const auto is_alike = [&](Index c) { return plain_name(columns.name(c)) == plain_name(word); };
  const bool usable = !word.empty() && !is_digit(word[0]) && std::ranges::all_of(word, is_plain) &&
                      columns.matching(is_alike) == std::vector{column};
  return usable ? word : sentence(column + 1);
}

/// The columns that could mark an event as negative. A log may have several labels, such as click and like.
/// If `where` filters on one of them, no label is checked.
inline std::vector<SignColumn> find_signs(const Columns& columns, const ReadOptions& options,
                                          const Layout& layout) {
  using Kind = SignColumn::Kind;
  const ReadReport& report = layout.report;
  const auto is_label = [&](Index c) { return sign_kind(columns.name(c)) == Kind::label; };
  const bool by_label = std::ranges::any_of(layout.where_columns, is_label);
  std::vector<SignColumn> signs;
  for (Index c = 0; c < columns.count() && signs.size() < 16; ++c) {
    Kind kind = Columns::is_free(c, report) ? sign_kind(columns.name(c)) : Kind::none;
    const bool is_rating = c == report.rating_column && !options.min_rating;
    const auto filter = std::ranges::find(layout.where_columns, c);
    const bool chosen = filter != layout.where_columns.end() &&
                        options.where[filter - layout.where_columns.begin()].test != Where::Test::not_equal;
    if ((kind == Kind::none && !is_rating) || chosen) continue;
    std::set<std::string_view> positives;
    for (const std::string_view value : columns.values(c)) positives.insert(without_point_zero(value));
    for (const char* negative : {"0", "-1", "false", "False", "FALSE", "no", "No", "dislike"})
      positives.erase(negative);
    const std::string positive(positives.size() == 1 ? *positives.begin() : "");
    if (is_rating) kind = positive == "1" ? Kind::label : Kind::amount;
    if (kind == Kind::label && by_label) continue;
    const bool binary = kind == Kind::label && is_among(lower_case(positive), {"1", "true", "yes", "like"});
    signs.push_back({kind, c, columns.label(c), word_for(columns, c), binary ? '=' + positive : ">0"});
  }
  return signs;
}

inline bool is_numbered(const Columns& columns, Index column) {
  const auto is_number = [](std::string_view text) { return parse_number(text).has_value(); };
  const auto is_other = [&](std::string_view text) { return !is_number(text) && !is_word_for_none(text); };
  return columns.holds(column, is_number, 0) && !columns.holds(column, is_other, 0);
}

/// Names a column that could take the place of a user or item column with gaps, such as a session's ID.
inline std::string advice_on_skipped(const Columns& columns, const ReadReport& report) {
  const auto filled = [&](Index c) {
    return std::ranges::count_if(columns.values(c), std::not_fn(is_word_for_none));
  };
  for (const Role role : {Role::user, Role::item}) {
    const Index chosen = role == Role::user ? report.user_column : report.item_column;
    for (Index c = 0; c < columns.count(); ++c) {
      if (!Columns::is_free(c, report) || name_rank(columns.name(c), role) == 0 ||
          filled(c) <= filled(chosen))
        continue;
      return sentence("; column ", columns.label(c), " has fewer gaps, and `",
                      role == Role::user ? "user" : "item", "_column = ", word_for(columns, c),
                      "` would use it");
    }
  }
  return "";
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
  layout.numbered_users = foreign && is_numbered(columns, report.user_column);
  layout.numbered_items = foreign && is_numbered(columns, report.item_column);
  layout.signs = find_signs(columns, options, layout);
  layout.advice_on_skipped = advice_on_skipped(columns, report);
  warn_of_doubtful_columns(columns, options, layout);
}

}  // namespace drrec::detail
