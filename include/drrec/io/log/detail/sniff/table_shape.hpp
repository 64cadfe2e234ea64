#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "drrec/io/log/detail/sniff/find_delimiter.hpp"

/// Finds the delimiter, the header and the first row of delimited text, from the start of the file.
namespace drrec::detail {

/// Whether a row is made of words where the rows of `data` have numbers or codes, as titles and headers are.
inline bool is_unlike_data(const SampleRow& row, SampleRows data) {
  enum Kind : unsigned { number = 1, code = 2, words = 4 };
  const auto kind_of = [](const std::string& field) -> unsigned {
    if (field.empty()) return 0;
    if (parse_number(field)) return number;
    const bool sentence = !is_digit(field[0]) && field.find(' ') != std::string::npos;
    return sentence || std::ranges::none_of(field, is_digit) ? words : code;
  };
  bool unlike = row.width == 1 && kind_of(row.fields[0]) == words;
  for (std::size_t column = 0; column < row.width && column < row.fields.size(); ++column) {
    unsigned below = 0;
    for (const SampleRow& other : data) {
      if (other.line > row.line && column < other.fields.size()) below |= kind_of(other.fields[column]);
    }
    const unsigned kind = kind_of(row.fields[column]);
    if (kind != words && (kind & below) != 0) return false;
    unlike =
        unlike || (kind == words && below != 0 && (below & words) == 0) || (kind == code && below == number);
  }
  return unlike;
}

struct TableShape : TextLayout {
  std::vector<std::string> names;  ///< One for each column; empty ones where there is no header.
  Size naming_title_line = 0;      ///< A title that names the user and the item, and does not fit the rows.
  Tally titles;                    ///< Lines above the header or the first row that are not blank.
  Sample sample;                   ///< The first rows of data. Their `text` lasts until the input moves on.
};

/// The column that a header with too few names leaves out: R's quoted row names, or a time of day that a
/// space separates from its date.
inline std::optional<std::size_t> unnamed_column(const SampleRow& header, SampleRows data) {
  const auto in_all = [&](const auto& test) { return !data.empty() && std::ranges::all_of(data, test); };
  const std::size_t names = header.fields.size();
  if (names > most_columns ||
      !in_all([&](const SampleRow& row) { return row.fields.size() == names + 1 && row.width > names; }))
    return std::nullopt;
  for (std::size_t c = 1; c <= names; ++c) {
    if (in_all([&](const SampleRow& row) {
          return is_clock(row.fields[c]) && format_of_date(row.fields[c - 1] + " 0:00");
        }))
      return c;
  }
  const bool row_names =
      in_all([](const SampleRow& row) { return row.text.starts_with('"') && parse_whole(row.fields[0]); });
  const bool distinct =
      std::ranges::adjacent_find(data, {}, [](const SampleRow& row) { return row.fields[0]; }) == data.end();
  return header.text.starts_with('"') && row_names && distinct ? std::optional<std::size_t>(0) : std::nullopt;
}

/// The index of the first row of data, and whether the row before it is the header.
inline std::pair<std::size_t, bool> find_first_row(const Sample& all, Delimiter delimiter,
                                                   const ReadOptions& options) {
  if (options.skip_lines && options.header && !all.empty()) return {*options.header ? 1 : 0, *options.header};
  const Sample rows = without_comments(all);
  const SampleRows data = later_rows(rows);
  const std::size_t width = usual_width(data).width;
  const bool marks_start_ids =
      2 * std::ranges::count_if(data, [](const SampleRow& row) { return comment_mark(row.text) > 0; }) >
      std::ssize(data);
  const auto is_comment = [&](const SampleRow& row) {
    const bool fits = delimiter != blanks && row.fields.size() == width;
    return is_sure_comment(row.text) || (comment_mark(row.text) > 0 && !fits && !marks_start_ids);
  };
  // With spaces between fields a title splits too, so a header must also be as wide as the rows.
  const auto fits = [&](const SampleRow& row) {
    const std::size_t mark = delimiter == blanks && is_sure_comment(row.text) ? 1 : 0;
    return row.width > 1 && (row.fields.size() - mark == width || (delimiter != blanks && !is_comment(row)) ||
                             (!is_comment(row) && unnamed_column(row, data)));
  };
  // "Customer,Product" may be a title above a wider header.
  const auto has_wider_header = [&](std::size_t k) {
    return k + 1 < all.size() &&
           std::any_of(all.begin() + k + 1, all.begin() + std::min(all.size(), k + most_title_rows),
                       [&](const SampleRow& row) {
                         return row.width > all[k].width && !is_comment(row) && fits(row) &&
                                roles_named(row, options) == 2;
                       });
  };
  std::optional<std::size_t> commented;
  for (std::size_t k = 0, seen = 0; options.header != false && k < all.size() && seen < most_title_rows;
       ++k) {
    if (fits(all[k]) && roles_named(all[k], options) == 2 && !has_wider_header(k)) {
      if (!is_comment(all[k])) return {k + 1, true};
      if (seen == 0) commented = k;
    }
    seen += is_comment(all[k]) ? 0 : 1;
  }

  std::size_t first = 0;
  for (std::size_t seen = 0; first < all.size() && seen < most_title_rows; ++first) {
    if (is_comment(all[first])) continue;
    if ((options.header == false && fits(all[first])) || !is_unlike_data(all[first], data)) break;
    ++seen;
  }
  if (options.header == false) return {first, false};
  if (first > 0 && !is_comment(all[first - 1]) && fits(all[first - 1])) {
    const SampleRow& above = all[first - 1];
    const bool adjacent = first == all.size() || all[first].line == above.line + above.lines;
    if ((adjacent && above.fields.size() >= width) || roles_named(above, options) > 0 ||
        options.header == true)
      return {first, true};
  }
  if (commented && *commented < first) return {*commented + 1, true};
  if (first == all.size()) return {first, false};
  const auto has_digit = [](const std::string& field) { return std::ranges::any_of(field, is_digit); };
  // Where the data is words too, a header is recognised by a known name, or by being the only row.
  const bool named = fits(all[first]) && (roles_named(all[first], options) > 0 || rows.size() == 1) &&
                     std::ranges::none_of(all[first].fields, has_digit);
  return named || options.header == true ? std::pair(first + 1, true) : std::pair(first, false);
}

/// `input` is at its start.
inline TableShape find_table(const Input& input, const ReadOptions& options = {}) {
  const std::string_view whole = input.whole_lines();
  TableShape shape;
  for (; shape.lines_above < options.skip_lines.value_or(0); ++shape.lines_above) {
    if (shape.bytes_above == whole.size())
      input.fail_file("`skip_lines` leaves no row at the start of the file");
    shape.bytes_above = past_line_end(whole, line_end(whole, shape.bytes_above));
  }
  const std::string_view text = whole.substr(shape.bytes_above);
  shape.delimiter = find_delimiter(text, options);
  shape.writer = writer_of(whole);
  Sample all = sample_rows(text, shape.delimiter, shape.lines_above + 1);
  if (shape.writer == Writer::unknown)
    std::erase_if(all, [](const SampleRow& row) { return is_rule(row.text); });
  const auto [first, has_header] = find_first_row(all, shape.delimiter, options);
  for (std::size_t k = 0; k + (has_header ? 1 : 0) < first; ++k) {
    shape.titles.add(all[k].line);
    const bool names = !has_header && !is_sure_comment(all[k].text) && all[k].width <= 4 &&
                       roles_named(all[k], options) == 2;
    if (names) shape.naming_title_line = all[k].line;
  }
  if (first > 0) {
    const SampleRow& last = all[first - 1];
    input.require_short(last.offset + last.bytes);
    shape.bytes_above += last.offset + last.bytes;
    shape.lines_above = last.line + last.lines - 1;
  }
  if (has_header) {
    const SampleRow& header = all[first - 1];
    shape.names = header.fields;
    shape.header = header.text;
    shape.header_line = header.line;
    if (is_sure_comment(header.text) && shape.delimiter == blanks) shape.names.erase(shape.names.begin());
    if (const auto column = unnamed_column(header, SampleRows(all).subspan(first)))
      shape.names.emplace(shape.names.begin() + static_cast<Size>(*column));
  }
  all.erase(all.begin(), all.begin() + static_cast<Size>(first));
  shape.sample = without_comments(std::move(all));
  if (!has_header) shape.names.resize(usual_width(shape.sample).width);
  return shape;
}

}  // namespace drrec::detail
