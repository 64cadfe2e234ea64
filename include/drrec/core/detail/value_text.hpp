#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <locale>
#include <string>
#include <utility>

#include "drrec/core/detail/numbers.hpp"
#include "drrec/core/named_values.hpp"

/// Options' values from the text that a user types.
namespace drrec::detail {

/// The inverse of `Value::text`.
DRREC_COLD inline Value value_in(const std::string& text) {
  if (text == "true" || text == "false") return text == "true";
  if (text == "inf") return std::numeric_limits<double>::infinity();
  std::uint64_t whole = 0;
  const char* end = text.data() + text.size();
  if (const auto read = std::from_chars(text.data(), end, whole); read.ec == std::errc() && read.ptr == end)
    return whole;
  // A comma may stand for thousands here.
  const std::optional<double> number =
      text.find(',') == std::string::npos ? parse_number(text) : std::nullopt;
  return number ? Value(*number) : Value(text);
}

/// The days in a time such as "30d" or "1.5 h", or nothing. There is no "m", which could be minutes or
/// months.
DRREC_COLD inline Value days_in(const std::string& text) {
  constexpr std::array<std::pair<std::string_view, double>, 7> units{{{"s", 1.0 / 86400},
                                                                      {"sec", 1.0 / 86400},
                                                                      {"min", 1.0 / 1440},
                                                                      {"h", 1.0 / 24},
                                                                      {"d", 1},
                                                                      {"w", 7},
                                                                      {"y", 365}}};
  const std::size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  const Value count = value_in(text.substr(0, end));
  const std::string unit = lower_case(text.substr(std::min(text.find_first_not_of(' ', end), text.size())));
  for (const auto& [name, days] : units) {
    if (count.is_number() && unit == name) return count.as<double>() * days;
  }
  return {};
}

}  // namespace drrec::detail
