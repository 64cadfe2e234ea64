#pragma once

#include <algorithm>
#include <set>
#include <string>

#include "drrec/io/log/detail/doubtful_shape.hpp"
#include "drrec/io/log/detail/event_rows.hpp"

/// Reads tables, and lists with one user per line.
namespace drrec::detail {

/// Whether any user has two rows in the buffered text. That is rare in lists.
inline bool repeats_a_user(const Input& input, Delimiter delimiter) {
  IdMap users;
  FieldSplitter splitter(delimiter);
  for (std::string_view rest = input.whole_lines(); !rest.empty(); rest.remove_prefix(splitter.row().bytes)) {
    splitter.split(rest, true);
    const FieldSplitter::Row& row = splitter.row();
    const Index known = users.size();
    if (filled_width(row.fields) > 1 && !is_sure_comment(row.text) && users.add(row.fields[0]) < known)
      return true;
  }
  return false;
}

inline bool asks_for_columns(const ReadOptions& o) {
  const auto names_one = [](const std::string& column) { return !column.empty() && column != "none"; };
  return names_one(o.user_column) || names_one(o.item_column) || names_one(o.time_column) ||
         names_one(o.rating_column) || names_one(o.weight_column) || !o.where.empty() || o.min_rating ||
         o.since;
}

/// A table with a few bad rows must not be mistaken for lists, because the bad rows would then go unnoticed.
inline Format table_or_lists(const Input& input, const TableShape& shape, const ReadOptions& options) {
  if (shape.delimiter == blanks_and_commas) return Format::lists;
  std::set<std::size_t> widths;
  Size rows = 0;
  for (const SampleRow& row : shape.sample) {
    if (row.width < 2) continue;
    widths.insert(row.width);
    ++rows;
  }
  if (widths.empty() || *widths.rbegin() == 2 || !options.user_column.empty() || !options.item_column.empty())
    return Format::table;
  const UsualWidth usual = usual_width(shape.sample);
  const bool repeats = repeats_a_user(input, shape.delimiter);
  if (shape.header_line > 0) {
    const bool overflow = filled_width(shape.names) == 2 && widths.size() > 2 && 10 * usual.rows < 9 * rows;
    return shape.delimiter == blanks && overflow && !repeats ? Format::lists : Format::table;
  }
  if (shape.delimiter != blanks)
    return !repeats && widths.size() > 2 && *widths.rbegin() > 4 ? Format::lists : Format::table;
  if (!repeats && options.prefer_lists && !asks_for_columns(options)) return Format::lists;
  const bool nearly_even =
      10 * usual.rows >= 9 * rows || (usual.width == 2 && usual.rows > 1 && usual.rows + 1 == rows);
  if (usual.width > most_columns || (repeats ? 2 * usual.rows < rows : !nearly_even)) return Format::lists;
  if (usual.width == 2 || asks_for_columns(options)) return Format::table;
  if (!repeats && widths.size() > 1) return Format::lists;
  input.fail_file("rows have ", usual.width,
                  " fields and no header; pass `format = table` if they are user, item, rating and time, or "
                  "`format = lists` if they are a user and that user's items");
}

inline void read_lists(const Reading& reading, TextRows& rows) {
  if (asks_for_columns(reading.options)) {
    reading.input.fail_file(
        "lists with one user per line have no columns, times or ratings; leave out the options for those, or "
        "pass "
        "`format = table`");
  }
  while (rows.next()) {
    const Fields& fields = rows.fields();
    if (fields[0].empty() || filled_width(fields) < 2) {
      reading.log.skip(rows.line());
      continue;
    }
    for (std::size_t k = 1; k < fields.size(); ++k) {
      if (!fields[k].empty()) reading.log.add(fields[0], fields[k], rows.line());
    }
  }
}

/// Whether a row has only names of columns, in any order and however quoted.
inline bool repeats_header(const Fields& fields, const std::vector<std::string>& names) {
  const auto is_name = [&](std::string_view field) { return std::ranges::find(names, field) != names.end(); };
  const auto is_word = [](std::string_view field) { return !field.empty() && !is_digit(field[0]); };
  return std::ranges::all_of(fields, is_name) && std::ranges::count_if(fields, is_word) > 1;
}

inline void read_table(const Reading& reading, const TableShape& shape, TextRows& rows) {
  if (shape.names.size() < 2) {
    reading.input.fail_file(
        "no row has both a user and an item; separate them by a comma, a tab, a semicolon, a bar, spaces or "
        "::");
  }
  EventRows events(reading, shape.names, shape.sample, shape.writer);
  const bool has_header = shape.header_line > 0;
  Tally short_rows, headers;
  std::size_t full_width = has_header ? filled_width(shape.names) : 0;
  for (const SampleRow& row : shape.sample) {
    if (!has_header && row.width <= shape.names.size()) full_width = std::max(full_width, row.width);
  }
  while (rows.next()) {
    const Fields& fields = rows.fields();
    if (has_header && shape.writer == Writer::unknown && repeats_header(fields, shape.names)) {
      if (!std::ranges::equal(fields, shape.names))
        reading.input.fail_line(rows.line(),
                                "this is a second header, with other columns; make the joined files alike");
      headers.add(rows.line());
      continue;
    }
    if (fields.size() > shape.names.size() && filled_width(fields) > shape.names.size()) {
      reading.input.fail_line(rows.line(), "this row has ", filled_width(fields), " fields, and ",
                              has_header ? "the header has " : "most have ", shape.names.size(),
                              "; correct it, put quotes around a value with ", shape.delimiter.name,
                              " in it, or pass `format = lists` if a row is a user and that user's items");
    }
    const Size skipped = reading.report.skipped_rows;
    events.add(fields, rows.line());
    if (fields.size() < full_width && skipped == reading.report.skipped_rows) short_rows.add(rows.line());
  }
  events.finish();
  mention(reading.report.notes, headers, "line", "skipped as a repeated header");
  mention(reading.report.warnings, short_rows, "row",
          "had too few fields, and the last ones were taken to be empty");
}

inline void read_delimited(const Reading& reading) {
  const TableShape shape = find_table(reading.input, reading.options);
  if (shape.sample.empty() && reading.input.at_end()) {
    reading.input.fail_file(
        shape.header_line > 0
            ? "there is a header, and no rows"
            : (shape.titles.count > 0 ? "no row has both a user and an item" : "the file is empty"),
        "; it needs a row for each event");
  }
  ReadReport& report = reading.report;
  report.format = reading.options.format ? *reading.options.format
                                         : table_or_lists(reading.input, shape, reading.options);
  report.notes.push_back(sentence(
      report.format == Format::lists ? "lists of a user and that user's items" : "a table", ", separated by ",
      shape.delimiter.name,
      shape.header_line > 0 ? sentence(", with a header on line ", shape.header_line) : ", with no header"));
  mention(report.notes, shape.titles, "line", "above the data skipped as a title or comment");
  warn_of_doubtful_shape(shape, reading.options, report);
  const bool careless = report.format == Format::table && shape.writer == Writer::unknown;
  TextRows rows(reading.input, shape.delimiter, shape.header, careless ? shape.names.size() : 0);
  if (report.format == Format::lists) {
    read_lists(reading, rows);
  } else {
    read_table(reading, shape, rows);
  }
  mention(report.notes, rows.passed_over(), "line",
          "skipped as a comment, separator line or repeated header");
  mention(report.notes, rows.several_lines(), "row", "had a line end inside quotes");
  mention(report.notes, rows.stray_quotes(), "row", "had a quote that was read as text");
  mention(report.warnings, rows.full_comments(), "line", "skipped as a comment had the fields of a row");
  mention(report.warnings, rows.joined_rows(), "row",
          "had quotes around lines that look like rows of their own");
}

}  // namespace drrec::detail
