#pragma once

#include <CLI/CLI.hpp>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <string>

#include "drrec/core/named_values.hpp"

/// Checks of flags' values. CLI11 is slow to compile, so only main.cpp includes the headers of this folder.
namespace drrec::cli {

/// A flag's text as a number if it is one.
inline Value value_of(const std::string& text) {
  const char* end = text.data() + text.size();
  std::uint64_t whole = 0;
  if (const auto read = std::from_chars(text.data(), end, whole); read.ec == std::errc() && read.ptr == end)
    return whole;
  char* stop = nullptr;
  const double number = std::strtod(text.c_str(), &stop);
  return !text.empty() && stop == end ? Value(number) : Value(text);
}

/// Decimal digits alone. CLI11 by itself would read 010 as octal, and wrap -1 around for an unsigned type.
inline CLI::Validator whole(std::uint64_t least, std::uint64_t most = std::numeric_limits<Index>::max()) {
  const auto check = [least, most](std::string& text) {
    std::uint64_t value = 0;
    const char* end = text.data() + text.size();
    const auto read = std::from_chars(text.data(), end, value);
    if (read.ec != std::errc() || read.ptr != end || value < least || value > most) {
      return "needs a whole number from " + std::to_string(least) + " to " + std::to_string(most) + ", not " +
             text;
    }
    text = std::to_string(value);
    return std::string();
  };
  return {check, ""};
}

/// Unlike CLI::Range, it refuses NaN.
inline CLI::Validator real(const std::string& wanted, bool (*accepts)(double)) {
  const auto check = [wanted, accepts](const std::string& text) {
    const Value value = value_of(text);
    return value.is_number() && accepts(value.as<double>()) ? "" : "needs " + wanted + ", not " + text;
  };
  return {check, ""};
}

}  // namespace drrec::cli
