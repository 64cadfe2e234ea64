#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "drrec/core/detail/numbers.hpp"
#include "drrec/core/strings.hpp"

namespace drrec::detail {

/// The bytes of the invisible character at the start or at the end of `text`, or 0.
inline std::size_t invisible_at(std::string_view text, bool at_end) {
  // No-break, narrow and wide spaces, the soft hyphen, and characters with no width.
  static constexpr std::array<std::string_view, 13> wide{
      "\u00A0", "\u00AD", "\u2007", "\u2009", "\u200B", "\u200E",       "\u200F",
      "\u202A", "\u202C", "\u202F", "\u2060", "\u3000", byte_order_mark};
  if (text.empty()) return 0;
  const unsigned char edge = at_end ? text.back() : text.front();
  if (edge < 0x80) return edge <= ' ' || edge == 0x7F ? 1 : 0;
  for (const std::string_view character : wide) {
    if (at_end ? text.ends_with(character) : text.starts_with(character)) return character.size();
  }
  return 0;
}

inline std::string_view visible_part(std::string_view text) {
  while (const std::size_t bytes = invisible_at(text, false)) text.remove_prefix(bytes);
  while (const std::size_t bytes = invisible_at(text, true)) text.remove_suffix(bytes);
  return text;
}

/// Whether this is what databases, R, pandas, spreadsheets and analytics tools write for no value.
inline bool is_word_for_none(std::string_view text) {
  if (text.empty() || is_digit(text[0])) return text == "00000000-0000-0000-0000-000000000000";
  static constexpr std::array<std::string_view, 23> words{"-",
                                                          "NULL",
                                                          "Null",
                                                          "null",
                                                          "\\N",
                                                          "NA",
                                                          "<NA>",
                                                          "N/A",
                                                          "n/a",
                                                          "#N/A",
                                                          "NaN",
                                                          "nan",
                                                          "NONE",
                                                          "None",
                                                          "none",
                                                          "nil",
                                                          "undefined",
                                                          "(not set)",
                                                          "(not provided)",
                                                          "(none)",
                                                          "(null)",
                                                          "(other)",
                                                          "(empty)"};
  if (is_digit(text.back())) return false;  // Most IDs are told from these by their first or last character.
  text = visible_part(text);
  return text.empty() || std::ranges::find(words, text) != words.end();
}

/// An ID without what programs add to one unasked: invisible characters at its ends, the ".0" of a column of
/// floats, and the apostrophe that keeps a formula or a word such as NULL from being taken for one.
inline std::string_view plain_id(std::string_view id) {
  const std::string_view plain = visible_part(id),
                         unguarded = plain.substr(std::min(plain.find_first_not_of('\''), plain.size()));
  if (unguarded.size() < plain.size() && (is_formula(unguarded) || is_word_for_none(unguarded)))
    return unguarded;
  return plain.empty() ? id : without_point_zero(plain);
}

}  // namespace drrec::detail
