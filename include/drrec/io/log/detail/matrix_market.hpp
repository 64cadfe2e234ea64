#pragma once

#include <array>

#include "drrec/io/log/detail/event_rows.hpp"
#include "drrec/io/log/detail/rows.hpp"

namespace drrec::detail {

/// The IDs are the row and column numbers, from 1, and the value is the rating. A stored 0 is no entry.
inline void read_matrix_market(const Reading& reading) {
  const Input& input = reading.input;
  TextRows rows(reading.input, blanks);  // The banner is skipped with the comments.
  const std::size_t width = reading.report.columns.size();
  const auto next = [&] {
    while (rows.next()) {
      if (!rows.fields()[0].starts_with('%')) return true;
    }
    return false;
  };
  std::array<Size, 3> sizes{-1, -1, -1};
  if (next() && rows.fields().size() == 3) {
    for (const int k : {0, 1, 2}) sizes[k] = parse_whole(rows.fields()[k]).value_or(-1);
  }
  if (std::ranges::min(sizes) < 0)
    input.fail_line(rows.line(), "expected the numbers of rows, columns and entries; add that line");

  reading.report.notes.front() += sentence(" of ", sizes[0], " x ", sizes[1]);
  EventRows events(reading);
  Size entries = 0;
  for (Fields fields; next(); ++entries) {
    fields = rows.fields();
    if (fields.size() != width)
      input.fail_line(rows.line(), "an entry has ", width, " fields, and this has ", fields.size(),
                      "; correct it");
    for (const int k : {0, 1}) {
      const Size index = parse_whole(fields[k]).value_or(0);
      if (index < 1 || index > sizes[k]) {
        input.fail_line(rows.line(), shown(fields[k]), " is not a ", k == 0 ? "row" : "column", " from 1 to ",
                        sizes[k], "; correct it, or the matrix's size");
      }
      fields[k].remove_prefix(fields[k].find_first_not_of('0'));
    }
    if (width == 2 || parse_number(fields[2]) != 0 || reading.options.keep_all_rows)
      events.add(fields, rows.line());
  }
  if (entries != sizes[2])
    input.fail_file("it declares ", sizes[2], " entries and has ", entries,
                    "; copy it again, or correct the number");
  events.finish();
}

}  // namespace drrec::detail
