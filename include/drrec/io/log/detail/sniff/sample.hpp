#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "drrec/io/log/detail/layout.hpp"
#include "drrec/io/log/detail/rows.hpp"
#include "drrec/io/log/detail/sniff/column_names.hpp"

/// The first rows of a file, from which its layout is detected.
namespace drrec::detail {

inline constexpr std::size_t sampled_rows = 1000, most_title_rows = 50;

struct SampleRow {
  std::vector<std::string> fields;  ///< At most one more than `most_columns`.
  std::size_t width = 0;            ///< Up to the last field that is not empty.
  std::string_view text = {};
  std::size_t offset = 0, bytes = 0;
  Size line = 0, lines = 1;
};

using Sample = std::vector<SampleRow>;
using SampleRows = std::span<const SampleRow>;

inline Writer writer_of(std::string_view text) {
  if (!text.starts_with("user\titem")) return Writer::unknown;
  for (const std::string_view column : {"user\titem", "\ttimestamp", "\tweight", "\tevent"})
    text.remove_prefix(text.starts_with(column) ? column.size() : 0);
  return text.starts_with('\n') ? Writer::drrec : Writer::unknown;
}

/// Without a space after it, the mark could also be the start of an ID or of a column's name.
inline bool is_sure_comment(std::string_view text) {
  const std::size_t mark = comment_mark(text);
  return mark > 0 && (mark == text.size() || text[mark] == ' ');
}

/// The first rows that are not blank. Comments are among them, and do not count towards `sampled_rows`.
inline Sample sample_rows(std::string_view text, Delimiter delimiter, Size line = 1) {
  Sample sample;
  FieldSplitter splitter(delimiter);
  const FieldSplitter::Row& row = splitter.row();
  for (std::size_t at = 0, rows = 0; at < text.size() && rows < sampled_rows;
       at += row.bytes, line += row.lines) {
    const std::string_view rest = text.substr(at);
    const bool comment = is_sure_comment(rest.substr(0, line_end(rest)));
    splitter.split(comment ? rest.substr(0, past_line_end(rest, line_end(rest))) : rest, true);
    if (filled_width(row.fields) == 0) continue;
    const auto kept = static_cast<Size>(std::min(row.fields.size(), most_columns + 1));
    sample.push_back({{row.fields.begin(), row.fields.begin() + kept},
                      filled_width(row.fields),
                      row.text,
                      at,
                      row.bytes,
                      line,
                      row.lines});
    rows += comment ? 0 : 1;
  }
  return sample;
}

inline Sample without_comments(Sample sample) {
  std::erase_if(sample, [](const SampleRow& row) { return is_sure_comment(row.text); });
  return sample;
}

/// The rows that are far enough down to be data.
inline SampleRows later_rows(const Sample& sample) {
  const std::size_t first = std::min(sample.size() / 2, most_title_rows);
  return SampleRows(sample).subspan(first);
}

struct UsualWidth {
  std::size_t width = 0;
  Size rows = 0;
};

/// The most frequent number of fields above 1, and the smallest of several such.
inline UsualWidth usual_width(SampleRows rows) {
  std::map<std::size_t, Size> counts;
  for (const SampleRow& row : rows) ++counts[row.fields.size()];
  UsualWidth usual;
  for (const auto& [width, count] : counts) {
    if (width > 1 && count > usual.rows) usual = {width, count};
  }
  return usual;
}

/// From 0 to 2: whether the row has a name for the user column, plus whether it has one for the item column.
/// The caller's names and the usual ones both count.
inline int roles_named(const SampleRow& row, const ReadOptions& options) {
  const auto has = [&](Role role, const std::string& given) {
    return std::ranges::any_of(row.fields, [&](const std::string& field) {
      if (!given.empty() && !parse_whole(given) && lower_case(field) == lower_case(given)) return true;
      return field.size() > 1 && name_rank(field, role) > 0;
    });
  };
  return (has(Role::user, options.user_column) ? 1 : 0) + (has(Role::item, options.item_column) ? 1 : 0);
}

}  // namespace drrec::detail
