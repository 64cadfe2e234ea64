#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "drrec/io/log/detail/sniff/columns.hpp"

/// Refuses files that could be read without an error, but would probably be misread. An option settles each
/// case.
namespace drrec::detail {

/// Whether the first row is the numbers of the columns, as pandas writes them, or is made of words and starts
/// with a value that never recurs, while nearly all other first fields do.
inline bool may_be_header(const Sample& rows) {
  const std::vector<std::string>& first = rows[0].fields;
  std::size_t numbered = 0;
  while (numbered < first.size() && first[numbered] == std::to_string(numbered)) ++numbered;
  if (numbered == first.size()) return numbered > 2;
  if (rows.size() < 20 || std::ranges::any_of(rows[0].text, is_digit)) return false;
  std::map<std::string_view, Size> counts;
  for (const SampleRow& row : rows) ++counts[row.fields[0]];
  const Size singles = std::ranges::count_if(counts, [](const auto& entry) { return entry.second == 1; });
  return counts[first[0]] == 1 && 10 * singles <= std::ssize(rows);
}

inline void require_sure_shape(const NamedFile& input, const TableShape& shape, const ReadOptions& options,
                               Format format) {
  const Sample& rows = shape.sample;
  if (shape.header_line > 0 || rows.empty()) return;
  const auto starts_with_length = [](const SampleRow& row) {
    return parse_whole(row.fields[0]) == static_cast<Size>(row.width) - 1;
  };
  if (format == Format::lists && !options.format && rows.size() >= 10 &&
      std::ranges::all_of(rows, starts_with_length))
    input.fail_file(
        "each line starts with its number of items; put the user's ID there, or pass `format = lists` if "
        "that is it");
  if (format == Format::lists) return;
  const bool by_position = options.user_column.empty() && options.item_column.empty();
  if (by_position && shape.naming_title_line > 0)
    input.fail_line(shape.naming_title_line,
                    "this line names columns and does not fit the rows; correct it, or pass `user_column` "
                    "and `item_column`");
  if (by_position && shape.names.size() > 20)
    input.fail_file("there are ", shape.names.size(),
                    " columns and no header; if this is a matrix, write a row for each event, or else pass "
                    "`user_column` and `item_column`");
  if (!options.header && may_be_header(rows))
    input.fail_line(rows[0].line,
                    "this line may be an event or a header; pass `header = true` or `header = false`");
}

/// Whether this is a count since 1970 that falls between 1995 and 2040, as few IDs do.
inline bool is_recent_epoch(std::string_view text) {
  const std::optional<EpochTime> epoch = parse_epoch(text);
  return epoch && text[0] != '0' && epoch->time > 800'000'000 * one_second &&
         epoch->time < 2'200'000'000 * one_second;
}

inline bool holds_unread_times(const Columns& columns, Index c) {
  const std::string& name = columns.name(c);
  const auto number = [](std::string_view text) { return parse_whole(text); };
  if (is_among(plain_name(name), {"ordernumber", "eventnumber", "eventorder", "sequencenumber", "step"}))
    return columns.holds_numbers(c) && !std::ranges::is_sorted(columns.values(c), {}, number);
  if (is_no_event_time(plain_name(name))) return false;
  return columns.holds_dates(c) ||
         (name_rank(name, Role::time) > 0 && columns.is_dated(c) && !columns.holds_numbers(c)) ||
         (!plain_name(name).ends_with("id") && columns.holds(c, is_recent_epoch, 0.99));
}

/// Whether the values look like ratings: few distinct numbers up to 10, in whole or half steps.
inline bool holds_stars(const Columns& columns, Index c) {
  const auto is_other = [](std::string_view text) {
    const double x = parse_number(text).value_or(-2);
    return x < -1 || x > 10 || 2 * x != std::floor(2 * x);
  };
  const auto is_half = [](std::string_view text) { return text.size() == 3 && text.back() == '5'; };
  return !columns.holds(c, is_other, 0) && (columns.values(c).size() >= 8 || columns.holds(c, is_half, 0));
}

/// A mark that divides the values into parts that look like IDs: they have digits, or they recur in
/// differing values, which the words of titles do much less.
inline std::string likely_separator(const Columns& columns, Index c) {
  const std::vector<std::string_view> all = columns.values(c);
  const std::set<std::string_view> values(all.begin(), all.end());
  for (const std::string_view mark : {",", ";", "|", " "}) {
    Fields parts;
    Size divided = 0;
    bool pairs = true;  // Such as keys of two parts, or numbers with a decimal comma.
    for (const std::string_view value : values) {
      const Size count = split_list(value, mark, parts);
      divided += count > 1 ? 1 : 0;
      pairs = pairs && count == 2;
    }
    const std::set<std::string_view> distinct(parts.begin(), parts.end());
    const bool codes = std::ranges::all_of(distinct, is_run_of_codes);
    const bool recur = (mark == " " ? 4 : 1) * distinct.size() <= values.size();
    const bool plural = mark != " " && plain_name(columns.name(c)).ends_with('s') &&
                        name_rank(columns.name(c), Role::item) > 0;
    if (4 * divided > std::ssize(values) && (plural || (pairs ? recur && mark != "," : codes || recur)))
      return std::string(mark);
  }
  return "";
}

/// Whether the values are lists of what the item column holds.
inline bool holds_history(const Columns& columns, Index c, Index item) {
  const std::string mark = columns.holds_dates(c) ? "" : likely_separator(columns, c);
  if (mark.empty() || name_rank(columns.name(c), Role::history) > 0) return !mark.empty();
  const std::vector<std::string_view> all = columns.values(item);
  const std::set<std::string_view> items(all.begin(), all.end());
  return columns.holds(c, [&](std::string_view text) {
    Fields parts;
    split_list(text, mark, parts);
    return 2 * std::ranges::count_if(parts, [&](std::string_view part) { return items.contains(part); }) >
           std::ssize(parts);
  });
}

inline std::size_t distinct_values(const Columns& columns, Index c) {
  const std::vector<std::string_view> all = columns.values(c);
  return std::set(all.begin(), all.end()).size();
}

/// Whether column c, such as an e-mail address, has one value for nearly every user.
inline bool tells_people(const Columns& columns, Index c, Index user) {
  const std::string name = plain_name(columns.name(c));
  if (name_rank(name, Role::item) > 0 ||
      (!has_any(name, {"mail", "phone"}) && !name.ends_with("name") && name_rank(name, Role::user) < 2))
    return false;
  std::map<std::string_view, std::set<std::string_view>> values;
  for (const SampleRow& row : columns.sample()) {
    if (std::max(c, user) < std::ssize(row.fields) && !row.fields[c].empty() &&
        !may_be_guest(row.fields[user]))
      values[row.fields[user]].insert(row.fields[c]);
  }
  return 10 * std::ranges::count_if(values, [](const auto& one) { return one.second.size() > 1; }) <
         std::ssize(values);
}

inline void require_sure_columns(const Columns& columns, const ReadOptions& options, const Layout& layout) {
  const ReadReport& report = layout.report;
  const auto refuse_first = [&](const std::vector<Index>& found, const auto&... rest) {
    if (!found.empty()) columns.input().fail_file("column ", columns.label(found[0]), rest...);
  };
  const auto unread = [&](bool open, const auto& test) {
    return columns.matching([&](Index c) { return open && Columns::is_free(c, report) && test(c); });
  };
  const auto guessed = [&](const auto& test) {
    return columns.matching([&](Index c) {
      const bool is_user = c == report.user_column && options.user_column.empty(),
                 is_item = c == report.item_column && options.item_column.empty();
      return (is_user || is_item) && !columns.has_names() && columns.count() > 2 && test(c);
    });
  };
  const bool no_times = options.time_column.empty() && report.time_column == no_index;
  refuse_first(
      unread(no_times, [&](Index c) { return holds_unread_times(columns, c); }),
      " may give the order of the events; choose it with `time_column`, or pass `time_column = none`");
  refuse_first(guessed([&](Index c) { return no_times && columns.holds(c, is_recent_epoch, 0.99); }),
               " would be read as IDs, and looks like times; pass `user_column` and `item_column`");
  const bool has_ratings = report.rating_column != no_index && holds_stars(columns, report.rating_column);
  refuse_first(guessed([&](Index c) { return !has_ratings && c > 0 && holds_stars(columns, c); }),
               " would be read as IDs, and looks like ratings; pass `user_column` and `item_column`");
  const auto has_digit = [](std::string_view text) { return std::ranges::any_of(text, is_digit); };
  const auto is_outnumbered = [&](Index c) {
    const auto has_more = [&](Index other) {
      return other > 1 && other != report.time_column && !holds_stars(columns, other) &&
             distinct_values(columns, other) > distinct_values(columns, c);
    };
    return !columns.holds(c, has_digit, 0) && !columns.matching(has_more).empty();
  };
  refuse_first(guessed(is_outnumbered),
               " would be read as IDs, and may be kinds of events; pass `user_column` and `item_column`");
  refuse_first(unread(options.history_column.empty() && report.history_column == no_index,
                      [&](Index c) { return holds_history(columns, c, report.item_column); }),
               " may hold lists of items; choose it with `history_column`, or pass "
               "`history_column = none`");
  const auto is_inner_history = [&](Index c) {
    const std::string& name = columns.name(c);
    return name_rank(name, Role::item) > 0 && name_rank(name.substr(0, name.find('.')), Role::history) > 0 &&
           name.find('.') < name.size();
  };
  refuse_first(unread(options.history_column.empty(), is_inner_history),
               " holds earlier items; choose it with `history_column`, or pass `history_column = none`");
  const auto rates_each_item = [&](Index c) {
    const std::string name = lower_case(columns.name(c));
    return name.ends_with(":float_seq") && (name.starts_with("label") || name.starts_with("rating"));
  };
  refuse_first(
      unread(!options.keep_all_rows, rates_each_item),
      " rates each item of a list, and cannot be read; write a row for each event, or pass `keep_all_rows`");
  const bool answered = options.list_separator == "none" ||
                        (!options.list_separator.empty() && report.history_column == no_index);
  if (answered || !layout.item_separator.empty()) return;
  if (const std::string mark = likely_separator(columns, report.item_column); !mark.empty()) {
    refuse_first({report.item_column}, " may hold one item in each row, or lists; pass `list_separator = '",
                 mark, "'`, or `list_separator = none`");
  }
}

}  // namespace drrec::detail
