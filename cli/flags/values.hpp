#pragma once

#include <CLI/CLI.hpp>
#include <charconv>
#include <cstdint>
#include <limits>
#include <string>

#include "drrec/core/types.hpp"

/// Checks of flags' values. CLI11 is slow to compile, so only main.cpp includes the headers of this folder.
namespace drrec::cli {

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
    double value = 0;
    return CLI::detail::lexical_cast(text, value) && accepts(value) ? ""
                                                                    : "needs " + wanted + ", not " + text;
  };
  return {check, ""};
}

}  // namespace drrec::cli
