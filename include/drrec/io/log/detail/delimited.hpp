#pragma once

#include <algorithm>
#include <string>

#include "drrec/io/log/detail/event_rows.hpp"
#include "drrec/io/log/detail/rows.hpp"

/// Reads tables, and lists with one user per line.
namespace drrec::detail {

inline void read_lists(const Reading& reading, TextRows& rows) {
  while (rows.next()) {
    const Fields& fields = rows.fields();
    if (fields[0].empty() || filled_width(fields) < 2) {
      reading.skip(rows.line());
      continue;
    }
    for (std::size_t k = 1; k < fields.size(); ++k) {
      if (!fields[k].empty()) reading.log.add(reading.input, fields[0], fields[k], rows.line());
    }
  }
}

/// Whether a row has only names of columns, in any order and however quoted.
inline bool repeats_header(const Fields& fields, const std::vector<std::string>& names) {
  const auto is_name = [&](std::string_view field) { return std::ranges::find(names, field) != names.end(); };
  const auto is_word = [](std::string_view field) { return !field.empty() && !is_digit(field[0]); };
  return std::ranges::all_of(fields, is_name) && std::ranges::count_if(fields, is_word) > 1;
}

inline void read_table(const Reading& reading, TextRows& rows) {
  const Layout& layout = reading.layout;
  const std::vector<std::string>& names = reading.report.columns;
  EventRows events(reading);
  const bool has_header = layout.header_line > 0;
  Tally short_rows, headers;
  while (rows.next()) {
    const Fields& fields = rows.fields();
    if (has_header && layout.writer == Writer::unknown && repeats_header(fields, names)) {
      if (!std::ranges::equal(fields, names))
        reading.input.fail_line(rows.line(),
                                "this is a second header, with other columns; make the joined files alike");
      headers.add(rows.line());
      continue;
    }
    if (fields.size() > names.size() && filled_width(fields) > names.size()) {
      reading.input.fail_line(rows.line(), "this row has ", filled_width(fields), " fields, and ",
                              has_header ? "the header has " : "most have ", names.size(),
                              "; correct it, put quotes around a value with ", layout.delimiter.name,
                              " in it, or pass `format = lists` if a row is a user and that user's items");
    }
    const Size skipped = reading.report.skipped_rows;
    events.add(fields, rows.line());
    if (fields.size() < layout.full_width && skipped == reading.report.skipped_rows)
      short_rows.add(rows.line());
  }
  events.finish();
  mention(reading.report.notes, headers, "line", "skipped as a repeated header");
  mention(reading.report.warnings, short_rows, "row",
          "had too few fields, and the last ones were taken to be empty");
}

inline TextRows rows_of(Input& input, const Layout& layout) {
  const bool careless = layout.report.format == Format::table && layout.writer == Writer::unknown;
  return {input, layout.delimiter, layout.header, careless ? layout.report.columns.size() : 0};
}

inline void read_delimited(const Reading& reading) {
  ReadReport& report = reading.report;
  TextRows rows = rows_of(reading.input, reading.layout);
  (report.format == Format::lists ? read_lists : read_table)(reading, rows);
  mention(report.notes, rows.passed_over(), "line",
          "skipped as a comment, separator line or repeated header");
  mention(report.notes, rows.several_lines(), "row", "had a line end inside quotes");
  mention(report.notes, rows.stray_quotes(), "row", "had a quote that was read as text");
  mention(report.warnings, rows.full_comments(), "line", "skipped as a comment had the fields of a row");
  mention(report.warnings, rows.joined_rows(), "row",
          "had quotes around lines that look like rows of their own");
}

}  // namespace drrec::detail
