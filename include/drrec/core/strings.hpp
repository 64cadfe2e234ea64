#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>

#include "drrec/core/types.hpp"

namespace drrec {
namespace detail {

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// The length of the UTF-8 character that `text` starts with, or 0 if it starts with none.
inline std::size_t character_length(std::string_view text) {
  const auto byte = [&](std::size_t k) { return k < text.size() ? static_cast<unsigned char>(text[k]) : 0; };
  const int lead = byte(0);
  if (lead < 0x80) return text.empty() ? 0 : 1;
  // The second byte's range rules out overlong forms, surrogates and what lies past U+10FFFF.
  const int least = lead == 0xE0 ? 0xA0 : (lead == 0xF0 ? 0x90 : 0x80);
  const int most = lead == 0xED ? 0x9F : (lead == 0xF4 ? 0x8F : 0xBF);
  if (lead < 0xC2 || lead > 0xF4 || byte(1) < least || byte(1) > most) return 0;
  const std::size_t length = lead < 0xE0 ? 2 : (lead < 0xF0 ? 3 : 4);
  for (std::size_t k = 2; k < length; ++k) {
    if ((byte(k) & 0xC0) != 0x80) return 0;
  }
  return length;
}

/// Whether `text` starts with one of U+EF80 to U+EFFF, which stand for bytes in `json_text`.
inline bool starts_with_byte_stand_in(std::string_view text) {
  return (text.starts_with("\xEE\xBE") || text.starts_with("\xEE\xBF")) && character_length(text) == 3;
}

/// The length of the #, % or // that starts a comment, if `text` starts with one.
inline std::size_t comment_mark(std::string_view text) {
  if (text.starts_with("//")) return 2;
  std::size_t mark = 0;
  while (mark < text.size() && (text[mark] == '#' || text[mark] == '%')) ++mark;
  return mark;
}

/// Whether a line that starts so is a comment anywhere in a file.
inline bool starts_comment(std::string_view text) {
  const std::size_t mark = comment_mark(text);
  return mark > 0 && text.substr(mark).starts_with(' ');
}

/// Whether a spreadsheet would run this text. It does nothing worse to -42 or @alice than to show them.
inline bool is_formula(std::string_view text) {
  return text.starts_with('=') ||
         (text.find_first_of("+-@") == 0 && text.find_first_of("(!|") != std::string_view::npos);
}

/// A piece of a sentence: text or a number. It makes no copy of the text. With it, one function puts together
/// every message of the library, which keeps each check small and quick to compile.
class Piece {
 public:
  Piece(const char* text) : kind_(Kind::c_string), text_(text) {}
  Piece(std::string_view text) : kind_(Kind::text), text_(text.data()), whole_(text.size()) {}
  Piece(const std::string& text) : Piece(std::string_view(text)) {}
  Piece(const char& letter) : Piece(std::string_view(&letter, 1)) {}
  Piece(std::floating_point auto value) : kind_(Kind::real), real_(value) {}
  Piece(std::signed_integral auto value) : kind_(Kind::integer), whole_(value) {}
  Piece(std::unsigned_integral auto value) : kind_(Kind::natural), whole_(value) {}

  DRREC_COLD void append_to(std::string& text) const {
    std::array<char, 32> digits{};
    char *first = digits.data(), *last = first + digits.size();
    if (kind_ == Kind::c_string) {
      text.append(text_);
    } else if (kind_ == Kind::text) {
      text.append(text_, whole_);
    } else if (kind_ == Kind::real) {
      text.append(first, std::to_chars(first, last, real_, std::chars_format::general, 6).ptr - first);
    } else {
      const bool negative = kind_ == Kind::integer && static_cast<Size>(whole_) < 0;
      text.append(negative ? "-" : "");
      text.append(first, std::to_chars(first, last, negative ? -whole_ : whole_).ptr - first);
    }
  }

 private:
  enum class Kind { c_string, text, real, integer, natural } kind_;
  union {
    const char* text_;
    double real_;
  };
  std::uint64_t whole_ = 0;
};

template <class Part>
concept Printable = std::constructible_from<Piece, const Part&>;

DRREC_COLD inline std::string joined(std::initializer_list<Piece> pieces) {
  std::string text;
  for (const Piece& piece : pieces) piece.append_to(text);
  return text;
}

}  // namespace detail

/// Writes IDs and other users' bytes into messages, TSV and JSON, in such a way that they stay text.
namespace strings {

/// Text and numbers, end to end. A real number gets six digits, whatever the locale.
template <detail::Printable... Parts>
std::string sentence(const Parts&... parts) {
  return detail::joined({parts...});
}

/// A number with this many digits after the point.
inline std::string fixed(double value, int digits) {
  std::array<char, 400> text{};
  return {text.data(),
          std::to_chars(text.data(), text.data() + text.size(), value, std::chars_format::fixed, digits).ptr};
}

/// The fewest digits that read back as the same number.
template <std::floating_point T>
std::string shortest(T value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

/// "1 row", "2 rows".
inline std::string counted(Size count, std::string_view noun) {
  return sentence(count, ' ', noun, count == 1 ? "" : "s");
}

/// Text that a JSON string can hold. UTF-8 stays as it is. Any other byte b becomes the private character
/// U+EF00 + b, and so do the bytes of those characters themselves, so distinct IDs stay distinct.
inline std::string json_text(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const std::size_t length = detail::starts_with_byte_stand_in(bytes) ? 0 : detail::character_length(bytes);
    text += bytes.substr(0, length);
    if (length == 0)
      text += {'\xEE', (bytes[0] & 0x40) != 0 ? '\xBF' : '\xBE', static_cast<char>(bytes[0] & 0xBF)};
    bytes.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return text;
}

/// The inverse of `json_text`.
inline std::string bytes_of_json_text(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    const bool stand_in = detail::starts_with_byte_stand_in(text);
    bytes += stand_in ? static_cast<char>(text[2] | (text[1] == '\xBF' ? 0x40 : 0)) : text[0];
    text.remove_prefix(stand_in ? 3 : 1);
  }
  return bytes;
}

/// The ID as it is, or in double quotes where the reader would otherwise trim it, split it, or take its line
/// for a comment or a header.
inline std::string tsv_field(std::string_view id) {
  const bool plain = !id.empty() && id.front() != '"' && id.front() != ' ' && id.back() != ' ' &&
                     !detail::starts_comment(id) && !id.starts_with(detail::byte_order_mark) &&
                     id != "user" &&
                     std::ranges::none_of(id, [](char c) { return c == '\t' || c == '\n' || c == '\r'; });
  if (plain) return std::string(id);
  std::string field = "\"";
  for (const char c : id) field.append(c == '"' ? 2 : 1, c);
  return field + '"';
}

/// The same for a table that people may open in a spreadsheet, with an apostrophe before a formula.
inline std::string table_field(std::string_view id) {
  return tsv_field(std::string(detail::is_formula(id) ? "'" : "").append(id));
}

/// For a terminal: control characters, and bytes that are not UTF-8, become `\xNN`.
DRREC_COLD inline std::string printable(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const auto lead = static_cast<unsigned char>(bytes[0]);
    std::size_t length = detail::character_length(bytes);
    if (lead < ' ' || lead == 127 || (lead == 0xC2 && length == 2 && (bytes[1] & 0x20) == 0)) length = 0;
    text += bytes.substr(0, length);
    if (length == 0) text += {'\\', 'x', "0123456789abcdef"[lead / 16], "0123456789abcdef"[lead % 16]};
    bytes.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return text;
}

/// A value from a file, for a message: in quotes, printable and short. A backtick becomes `\x60`, because in
/// a message it marks the name of an option.
DRREC_COLD inline std::string shown(std::string_view bytes) {
  constexpr std::size_t most = 60;
  std::string text = printable(bytes.substr(0, most));
  for (std::size_t at = 0; (at = text.find('`', at)) != std::string::npos;) text.replace(at, 1, "\\x60");
  return sentence('"', text, bytes.size() > most ? "...\"" : "\"");
}

}  // namespace strings

namespace detail {
using namespace strings;
}

}  // namespace drrec
