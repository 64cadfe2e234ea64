#pragma once

#include <array>
#include <string>
#include <string_view>

#include "drrec/io/log/detail/event_rows.hpp"

namespace drrec::detail {

inline bool is_matrix_market(std::string_view line) {
  return lower_case(line.substr(0, 14)) == "%%matrixmarket";
}

/// Reads the banner, and returns the number of fields in an entry.
inline std::size_t read_matrix_banner(const Input& input, TextRows& rows) {
  if (!rows.next() || !is_matrix_market(rows.fields()[0]) || rows.fields().size() != 5) {
    input.fail_file(
        "a MatrixMarket file starts with a line such as %%MatrixMarket matrix coordinate real general; add "
        "it, or check `format`");
  }
  const std::string values = lower_case(rows.fields()[3]);
  if (lower_case(rows.fields()[2]) != "coordinate" || lower_case(rows.fields()[4]) != "general" ||
      (values != "pattern" && values != "real" && values != "integer")) {
    input.fail_line(rows.line(),
                    "the matrix must be coordinate, then real, integer or pattern, then general; save it as "
                    "a sparse matrix of users x items");
  }
  return values == "pattern" ? 2 : 3;
}

/// The IDs are the row and column numbers, from 1, and the value is the rating.
inline void read_matrix_market(const Reading& reading) {
  const Input& input = reading.input;
  TextRows rows(reading.input, blanks);
  const std::size_t width = read_matrix_banner(input, rows);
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

  reading.report.notes.push_back(sentence("a MatrixMarket matrix of ", sizes[0], " x ", sizes[1]));
  const Sample example{{std::vector<std::string>(width, "1")}};
  EventRows events(reading, std::vector<std::string>(width), example);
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
    events.add(fields, rows.line());
  }
  if (entries != sizes[2])
    input.fail_file("it declares ", sizes[2], " entries and has ", entries,
                    "; copy it again, or correct the number");
  events.finish();
}

}  // namespace drrec::detail
