#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "drrec/io/log/detail/input.hpp"

namespace drrec::detail {

struct Delimiter {
  std::string_view mark;  ///< Empty for any run of `spaces`.
  std::string_view name;
  std::string_view spaces = " \t";

  bool operator==(const Delimiter&) const = default;
};

inline constexpr Delimiter tabs{"\t", "tabs"}, commas{",", "commas"}, blanks{"", "spaces"};

/// For lists such as "7 12,31,5".
inline constexpr Delimiter blanks_and_commas{"", "spaces and commas", " \t,"};

/// The delimiters other than blanks, starting with the least likely to occur inside a value.
inline constexpr std::array<Delimiter, 5> marked_delimiters{
    {tabs, {"::", "::"}, {";", "semicolons"}, commas, {"|", "bars"}}};

inline Delimiter delimiter_named(std::string_view name) {
  const auto is = [&](Delimiter one) {
    return name == one.name || sentence(name, 's') == one.name || name == (one == blanks ? " " : one.mark);
  };
  if (name == "\\t") return tabs;
  if (is(blanks) || is(blanks_and_commas)) return is(blanks) ? blanks : blanks_and_commas;
  const auto found = std::ranges::find_if(marked_delimiters, is);
  require<OptionError>(found != marked_delimiters.end(),
                       "`delimiter` must be tabs, commas, semicolons, bars, spaces or ::, not ", shown(name));
  return *found;
}

inline constexpr std::size_t most_fields = 1 << 21;

using Fields = std::vector<std::string_view>;

/// Splits a row into fields, and drops the blanks around them. A field in double quotes may hold anything,
/// with "" for a quote. Any other quote is an ordinary character.
class FieldSplitter {
 public:
  struct Row {
    Fields fields;            ///< At most one more than `most_fields`.
    std::string_view text;    ///< Without a byte-order mark or the last line end.
    std::size_t bytes = 0;    ///< Including the byte-order mark and the line end.
    Size lines = 1;           ///< More where a quoted field holds line ends.
    bool open_quote = false;  ///< A quote starts a field, and nothing closes it.
  };

  enum class Quotes { enclose, are_text };

  explicit FieldSplitter(Delimiter delimiter) : mark_(delimiter.mark) {
    for (const char c : delimiter.spaces) kinds_[c] = mark_.empty() ? blank | stop : blank;
    for (const char c : {'\n', '\r'}) kinds_[c] = stop;
    if (!mark_.empty()) kinds_[mark_[0]] = stop;
  }

  /// Splits the row that `text` starts with. False if more text, where `at_end` is false, could change it.
  bool split(std::string_view text, bool at_end, Quotes quotes = Quotes::enclose) {
    row_.fields.clear();
    row_.lines = 1;
    row_.open_quote = false;
    if (!unescaped_.empty()) unescaped_.clear();
    const std::size_t begin = text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
    std::size_t at = begin;
    for (bool more = true; more;) {
      at = past_blanks(text, at);
      if (row_.fields.size() > most_fields) {
        at = line_end(text, at);
        break;
      }
      if (mark_.empty() && ends_row(text, at)) break;
      const bool quoted = at < text.size() && text[at] == '"' && quotes == Quotes::enclose;
      const std::size_t past_quote = quoted ? add_quoted(text, at, at_end) : 0;
      if (past_quote == std::string_view::npos) return false;
      at = past_quote > 0 ? past_quote : add_plain(text, at);
      more = !ends_row(text, at);
      at += more ? mark_.size() : 0;
    }
    if (!at_end && at + 1 >= text.size()) return false;
    row_.text = text.substr(begin, at - begin);
    row_.bytes = past_line_end(text, at);
    return true;
  }

  /// Valid until the next `split`, and only as long as the text is.
  [[nodiscard]] const Row& row() const { return row_; }

 private:
  static constexpr unsigned char blank = 1, stop = 2;

  [[nodiscard]] bool is(unsigned char kind, char c) const {
    return (kinds_[static_cast<unsigned char>(c)] & kind) != 0;
  }
  static bool ends_row(std::string_view text, std::size_t at) {
    return at == text.size() || is_line_end(text[at]);
  }

  [[nodiscard]] bool ends_field(std::string_view text, std::size_t at) const {
    return at == text.size() || (is(stop, text[at]) && (mark_.size() < 2 || is_line_end(text[at]) ||
                                                        text.substr(at).starts_with(mark_)));
  }

  [[nodiscard]] std::size_t past_blanks(std::string_view text, std::size_t at) const {
    while (at < text.size() && is(blank, text[at])) ++at;
    return at;
  }

  std::size_t add_plain(std::string_view text, std::size_t begin) {
    std::size_t end = begin;
    while (!ends_field(text, end)) ++end;
    std::size_t last = end;
    while (last > begin && is(blank, text[last - 1])) --last;
    row_.fields.emplace_back(text.data() + begin, last - begin);
    return end;
  }

  /// Returns where the field ends, 0 if it is not a quoted field after all, or npos if more text is needed.
  std::size_t add_quoted(std::string_view text, std::size_t open, bool at_end) {
    constexpr std::size_t none = std::string_view::npos;
    std::size_t close = text.find('"', open + 1);
    const std::size_t first_quote = close;
    while (close != none && text.substr(close).starts_with("\"\"")) close = text.find('"', close + 2);
    const std::size_t end =
        close == none ? text.size() : (mark_.empty() ? close + 1 : past_blanks(text, close + 1));
    if (!at_end && end + 2 >= text.size()) return none;
    if (close == none || !ends_field(text, end)) {
      row_.open_quote =
          row_.open_quote || first_quote == none || line_end(text.substr(0, first_quote), open) < first_quote;
      return 0;
    }
    std::string_view field = text.substr(open + 1, close - open - 1);
    for (std::size_t at = line_end(field); at < field.size();
         at = line_end(field, past_line_end(field, at))) {
      ++row_.lines;
    }
    if (first_quote != close) {
      std::string& plain = unescaped_.emplace_back();
      for (std::size_t k = 0; k < field.size(); k += field[k] == '"' ? 2 : 1) plain += field[k];
      field = plain;
    }
    row_.fields.push_back(field);
    return end;
  }

  std::string_view mark_;
  std::array<unsigned char, 256> kinds_{};
  Row row_;
  std::deque<std::string> unescaped_;  // A deque, so that adding one moves no other.
};

}  // namespace drrec::detail
