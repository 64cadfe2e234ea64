#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <string_view>
#include <tuple>

#include "drrec/io/log/detail/sniff/sample.hpp"

namespace drrec::detail {

/// Whether the rows are a user, a blank, and then any number of numbers between commas.
inline bool has_comma_lists(std::string_view text) {
  const Sample sample = without_comments(sample_rows(text, blanks));
  std::set<Size> lengths;
  for (const SampleRow& row : later_rows(sample)) {
    if (row.fields[0].find(',') != std::string::npos || row.width >= most_columns) return false;
    for (std::size_t k = 1; k < row.width; ++k) {
      const std::string& part = row.fields[k];
      if (part.find_first_not_of("0123456789,") != std::string::npos ||
          (k + 1 < row.width && !part.ends_with(',')))
        return false;
    }
    lengths.insert(std::ranges::count(row.text, ','));
  }
  return lengths.size() > 2;
}

/// Whether each word has a digit, as in "12 B007 i5" and unlike in a title.
inline bool is_run_of_codes(std::string_view text) {
  bool has_digit = true;
  for (std::size_t k = 0; k < text.size(); ++k) {
    if (text[k] == ' ' && !has_digit) return false;
    if (text[k] != ' ') has_digit = is_digit(text[k]) || (has_digit && k > 0 && text[k - 1] != ' ');
  }
  return has_digit;
}

inline Delimiter find_delimiter(std::string_view text, const ReadOptions& options) {
  if (!options.delimiter.empty()) return delimiter_named(options.delimiter);
  if (writer_of(text) == Writer::drrec) return tabs;
  if (options.format != Format::table && has_comma_lists(text)) return blanks_and_commas;
  const auto rate = [&](Delimiter delimiter) {
    const Sample sample = without_comments(sample_rows(text, delimiter));
    const SampleRows rows = later_rows(sample);
    const auto splits = [&](const SampleRow& row) {
      if (row.fields.size() < 2) return false;
      // "7 12 4,5" has a decimal comma, and "7<tab>12 31 5" is a list.
      const std::string& part = row.fields[delimiter == tabs ? 1 : 0];
      const Size spaces = std::ranges::count(part, ' ');
      if (delimiter == tabs) return row.fields.size() > 2 || spaces == 0 || !is_run_of_codes(part);
      return delimiter != commas || spaces < 2 || !is_digit(part.back()) ||
             !parse_whole(row.fields[1].substr(0, 1));
    };
    const double count = static_cast<double>(std::max<std::size_t>(rows.size(), 1));
    const double split = static_cast<double>(std::ranges::count_if(rows, splits)) / count;
    const UsualWidth usual = usual_width(rows);
    const auto titles = static_cast<Size>(std::min(sample.size(), most_title_rows));
    const bool named = 2 * usual.rows >= std::ssize(rows) &&
                       std::any_of(sample.begin(), sample.begin() + titles,
                                   [&](const SampleRow& row) { return roles_named(row, options) == 2; });
    const bool even = static_cast<double>(usual.rows) >= 0.9 * count;
    const bool sure = named || split >= 0.9;
    return std::tuple(named, sure, sure && even && delimiter == tabs, sure && even ? usual.width : 0, split);
  };
  Delimiter best = tabs;
  auto best_rate = rate(tabs);
  for (const Delimiter delimiter : marked_delimiters) {
    const auto rated = delimiter == tabs ? best_rate : rate(delimiter);
    if (rated > best_rate) std::tie(best, best_rate) = std::pair(delimiter, rated);
  }
  const double split = std::get<4>(best_rate);
  return std::get<1>(best_rate) || (split > 0 && split >= std::get<4>(rate(blanks))) ? best : blanks;
}

}  // namespace drrec::detail
