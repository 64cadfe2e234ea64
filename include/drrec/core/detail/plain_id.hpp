#pragma once

#include <array>
#include <string_view>

#include "drrec/core/detail/numbers.hpp"
#include "drrec/core/strings.hpp"

namespace drrec::detail {

/// The bytes of the invisible character at the start or at the end of `text`, or 0.
inline std::size_t invisible_at(std::string_view text, bool at_end) {
  // No-break, narrow and wide spaces, the soft hyphen, and characters with no width.
  constexpr std::array<std::string_view, 13> wide{"\u00A0", "\u00AD", "\u2007",       "\u2009", "\u200B",
                                                  "\u200E", "\u200F", "\u202A",       "\u202C", "\u202F",
                                                  "\u2060", "\u3000", byte_order_mark};
  if (text.empty()) return 0;
  const unsigned char edge = at_end ? text.back() : text.front();
  if (edge < 0x80) return edge <= ' ' || edge == 0x7F ? 1 : 0;
  for (const std::string_view character : wide) {
    if (at_end ? text.ends_with(character) : text.starts_with(character)) return character.size();
  }
  return 0;
}

/// An ID without what programs add to one unasked: invisible characters at its ends, the ".0" of a column of
/// floats, and the apostrophe that keeps a spreadsheet from running it.
inline std::string_view plain_id(std::string_view id) {
  std::string_view plain = id;
  while (const std::size_t bytes = invisible_at(plain, false)) plain.remove_prefix(bytes);
  while (const std::size_t bytes = invisible_at(plain, true)) plain.remove_suffix(bytes);
  const std::string_view unguarded = plain.substr(std::min(plain.find_first_not_of('\''), plain.size()));
  return plain.empty() ? id : (is_formula(unguarded) ? unguarded : without_point_zero(plain));
}

}  // namespace drrec::detail
