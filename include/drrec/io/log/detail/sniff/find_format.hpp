#pragma once

#include <set>
#include <string>

#include "drrec/data/id_map.hpp"
#include "drrec/io/log/detail/json_row.hpp"
#include "drrec/io/log/detail/sniff/table_shape.hpp"

namespace drrec::detail {

inline bool is_matrix_market(std::string_view line) {
  return lower_case(line.substr(0, 14)) == "%%matrixmarket";
}

/// Delimited text counts as a table here. JSON under a title is still JSON, so that it is not split at
/// commas.
inline Format format_by_first_lines(std::string_view text) {
  if (writer_of(text) == Writer::drrec) return Format::table;
  std::size_t lines = 0, objects = 0;
  for (; !text.empty() && lines < most_title_rows; text.remove_prefix(past_line_end(text, line_end(text)))) {
    const std::string_view line = line_content(text.substr(0, line_end(text)));
    if (line.empty()) continue;
    if (++lines == 1 && is_matrix_market(line)) return Format::mtx;
    if (lines == 1 && is_json(line)) return Format::jsonl;
    objects += is_json(line) && line.find("\":") != std::string_view::npos ? 1 : 0;
  }
  return objects > 0 && 3 * objects >= lines ? Format::jsonl : Format::table;
}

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
         o.since || o.until || names_one(o.history_column) || names_one(o.event_column);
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

}  // namespace drrec::detail
