#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "drrec/core/detail/numbers.hpp"
#include "drrec/io/log/detail/fields.hpp"
#include "drrec/io/log/detail/tally.hpp"

namespace drrec::detail {

/// The number of fields up to the last one that is not empty.
template <class Text>
requires std::convertible_to<Text, std::string_view> std::size_t filled_width(
    const std::vector<Text>& fields) {
  std::size_t width = fields.size();
  while (width > 0 && fields[width - 1].empty()) --width;
  return width;
}

/// Whether this is a line such as database shells and Markdown draw under a header.
inline bool is_rule(std::string_view line) {
  return !line.empty() && !is_digit(line[0]) &&
         line.find_first_not_of("-=+|:,; \t") == std::string_view::npos &&
         (line.find("--") != std::string_view::npos || line.find("==") != std::string_view::npos);
}

/// The rows of delimited text, from where `input` stands. It skips rows with nothing in their fields,
/// comments, and copies of the header, which joined files have.
///
/// Given the table's `width`, it also skips separator lines such as "---+---", and allows for TSV whose
/// writer quoted nothing: there a quote is text if, taken as a quote, it would join fields or lines that are
/// whole.
class TextRows {
 public:
  TextRows(Input& input, Delimiter delimiter, std::string header = {}, std::size_t width = 0)
      : input_(input),
        delimiter_(delimiter),
        splitter_(delimiter),
        header_(std::move(header)),
        width_(width) {}

  /// False when there are no more.
  bool next() {
    const FieldSplitter::Row& row = splitter_.row();
    while (!input_.done()) {
      line_ = input_.line();
      if (starts_comment(input_.text())) {
        if (is_full(input_.next_line().value_or(""))) full_comments_.add(line_);
        passed_over_.add(line_);
        continue;
      }
      if (!split()) {
        input_.read_more();
        continue;
      }
      input_.pass(row.bytes, row.lines);
      if (row.open_quote)
        input_.fail_line(line_, "a quote is not closed; close it, or write \"\" for a quote inside quotes");
      if (row.fields.size() > most_fields)
        input_.fail_line(line_, "this row is past the limit of ", most_fields, " fields; divide it");
      if (filled_width(row.fields) == 0) continue;
      if (row.lines > 1) several_lines_.add(line_);
      if (row.lines > 1 && starts_with_full_lines(row.text, row.lines)) joined_rows_.add(line_);
      if (row.text != header_ && (width_ == 0 || !is_rule(row.text))) return true;
      passed_over_.add(line_);
    }
    return false;
  }

  /// Valid until `next`.
  [[nodiscard]] const Fields& fields() const { return splitter_.row().fields; }

  /// The line that the row starts on.
  [[nodiscard]] Size line() const { return line_; }

  /// The skipped comments, separator lines and repeated headers, and then the comments that look like rows.
  [[nodiscard]] Tally passed_over() const { return passed_over_; }
  [[nodiscard]] Tally full_comments() const { return full_comments_; }

  /// Rows with a line end inside quotes, and those of them whose lines each have the fields of a row.
  [[nodiscard]] Tally several_lines() const { return several_lines_; }
  [[nodiscard]] Tally joined_rows() const { return joined_rows_; }

  /// Rows whose quotes were read as text.
  [[nodiscard]] Tally stray_quotes() const { return stray_quotes_; }

 private:
  /// False if it needs more text.
  bool split() {
    const std::string_view text = input_.text();
    const FieldSplitter::Row& row = splitter_.row();
    const bool done = splitter_.split(text, input_.at_end());
    const bool usual = done && row.lines == 1 && !row.open_quote && row.fields.size() == width_;
    if (usual || width_ == 0 || (delimiter_ != tabs && delimiter_.mark != "::")) return done;
    const std::size_t second = past_line_end(text, line_end(text));
    if (!is_full(text.substr(0, line_end(text)))) return done;
    if (!input_.at_end() && line_end(text, second) + 1 >= text.size()) return false;
    if (second < text.size() && !starts_with_full_lines(text, 2) && !(done && row.open_quote)) return done;
    stray_quotes_.add(line_);
    return splitter_.split(text, true, FieldSplitter::Quotes::are_text);
  }

  /// Whether a line has as many delimiters as a row.
  [[nodiscard]] bool is_full(std::string_view line) const {
    const std::string_view mark = delimiter_.mark;
    if (mark.empty()) return false;
    std::size_t fields = 1;
    for (std::size_t at = 0; (at = line.find(mark, at)) != std::string_view::npos; at += mark.size())
      ++fields;
    return fields == width_;
  }

  [[nodiscard]] bool starts_with_full_lines(std::string_view text, Size lines) const {
    for (; lines > 0 && is_full(text.substr(0, line_end(text))); --lines)
      text.remove_prefix(past_line_end(text, line_end(text)));
    return lines == 0;
  }

  Input& input_;
  Delimiter delimiter_;
  FieldSplitter splitter_;
  std::string header_;
  std::size_t width_;
  Size line_ = 0;
  Tally passed_over_, full_comments_, several_lines_, joined_rows_, stray_quotes_;
};

}  // namespace drrec::detail
