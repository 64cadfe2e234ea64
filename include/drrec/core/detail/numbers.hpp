#pragma once

#include <array>
#include <cerrno>
#include <charconv>
#include <clocale>
#include <cmath>
#include <new>
#include <optional>
#include <string>
#include <string_view>

#ifdef __APPLE__
#include <xlocale.h>
#endif

#include "drrec/core/types.hpp"

namespace drrec::detail {

/// These ignore the locale.
inline bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

inline char lower_case(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

inline std::string lower_case(std::string_view text) {
  std::string lower;
  for (const char c : text) lower += lower_case(c);
  return lower;
}

inline std::optional<Size> parse_whole(std::string_view text) {
  Size value = 0;
  const auto read = std::from_chars(text.data(), text.data() + text.size(), value);
  if (read.ec != std::errc() || read.ptr != text.data() + text.size()) return std::nullopt;
  return value;
}

/// "7" for "7.0" or "7.00", as programs write a whole number in a column of floats.
inline std::string_view without_point_zero(std::string_view text) {
  const std::size_t point = text.ends_with('0') ? text.find_last_not_of('0') : std::string_view::npos;
  const bool whole = point < text.size() && text[point] == '.' && parse_whole(text.substr(0, point));
  return whole ? text.substr(0, point) : text;
}

/// The C locale, so that the program's own locale does not change how numbers are read.
inline locale_t c_locale() {
  static const locale_t locale = newlocale(LC_ALL_MASK, "C", locale_t{});
  if (locale == locale_t{}) throw std::bad_alloc();
  return locale;
}

/// A finite decimal number, with a decimal point or a decimal comma, and an optional sign and exponent.
/// A number that overflows a double, or underflows to zero, is rejected.
inline std::optional<double> parse_number(std::string_view text) {
  // strtod_l needs a terminating NUL. The copy is on the stack unless the text is unusually long.
  std::array<char, 64> short_copy{};
  std::string long_copy;
  char* copy = short_copy.data();
  if (text.size() >= short_copy.size()) copy = long_copy.assign(text).data();
  for (std::size_t k = 0; k < text.size(); ++k) {
    // Allowing only these characters rules out leading spaces, hexadecimal, inf and nan.
    const char c = text[k] == ',' ? '.' : text[k];
    if (!is_digit(c) && c != '.' && c != '-' && c != '+' && lower_case(c) != 'e') return std::nullopt;
    copy[k] = c;
  }
  char* end = nullptr;
  errno = 0;
  const double value = strtod_l(copy, &end, c_locale());
  const bool out_of_range = !std::isfinite(value) || (value == 0 && errno == ERANGE);
  if (text.empty() || end != copy + text.size() || out_of_range) return std::nullopt;
  return value;
}

/// Whether `mark` could be a thousands separator as well as a decimal one, as in 1,234 or 1.234.
inline bool may_mark_thousands(std::string_view text, char mark) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const std::size_t at = text.find(mark);
  return at >= 1 && at <= 3 && text.size() == at + 4 && text[0] != '0';
}

}  // namespace drrec::detail
