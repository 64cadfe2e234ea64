#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <string_view>

#include "drrec/io/log/detail/table_shape.hpp"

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

/// Warns about files with no header that can be read without error but are probably being misread.
inline void warn_of_doubtful_shape(const TableShape& shape, const ReadOptions& options, ReadReport& report) {
  const Sample& rows = shape.sample;
  if (shape.header_line > 0 || rows.empty()) return;
  const auto warn = [&](const auto&... parts) { report.warnings.push_back(sentence(parts...)); };
  if (report.format == Format::lists) {
    const auto starts_with_length = [](const SampleRow& row) {
      return parse_whole(row.fields[0]) == static_cast<Size>(row.width) - 1;
    };
    if (rows.size() >= 10 && std::ranges::all_of(rows, starts_with_length))
      warn("each line starts with its number of items, which is read as the user; put the user's ID there");
    return;
  }
  const bool by_position = options.user_column.empty() && options.item_column.empty();
  if (by_position && shape.naming_title_line > 0) {
    warn("line ", shape.naming_title_line,
         " names columns and does not fit the rows, which are read by position; correct it, or pass "
         "`user_column` and `item_column`");
  }
  if (by_position && shape.names.size() > 20) {
    warn("the first two of ", shape.names.size(),
         " columns are read as user and item; if this is a matrix, write a row for each event, or else pass "
         "`user_column` and `item_column`");
  }
  if (!options.header && may_be_header(rows))
    warn("line ", rows[0].line,
         " is read as an event, and may be a header; pass `header = true` or `header = false`");
}

}  // namespace drrec::detail
