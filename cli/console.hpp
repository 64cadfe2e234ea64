#pragma once

#include <array>
#include <charconv>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include "arguments.hpp"

/// What the program says on standard error, and how it fails.
namespace drrec::cli {

using namespace strings;

/// Tells `with_flags` which flags there are, without their dashes.
void set_known_flags(std::vector<std::string> flags);

/// Drops whatever the program prints from now on. Of several ranks, only the first prints.
void silence();

/// The flag of an option: --min-rating for min_rating.
std::string flag_of(std::string_view option);

/// A message of the library, with the options that it names in backticks rewritten as flags.
std::string with_flags(std::string_view message);

template <class Part>
concept SentencePart = requires(const Part& part) {
  sentence(part);
};

/// `--quiet` does not silence a warning.
void warn(const SentencePart auto&... parts) {
  std::cerr << sentence("drrec: warning: ", parts..., '\n');
}

void note(const CommonArguments& common, const SentencePart auto&... parts) {
  if (!common.quiet) std::cerr << sentence(parts..., '\n');
}

/// An `OptionError` is bad usage, and any other `Error` is bad data.
template <std::derived_from<Error> E = Error>
void require(bool condition, const SentencePart auto&... parts) {
  if (!condition) throw E(sentence(parts...));
}

/// Starts a line of results with a label, in a column of its own.
std::ostream& labelled(std::ostream& out, const std::string& label, int width = 18);

/// A log's first file or folder, for a message.
std::string log_name(const Paths& log);

/// The text as one word of a shell's command line.
std::string shell_word(std::string_view text);

/// The fewest digits that read back as the same number.
template <std::floating_point T>
std::string shortest(T value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

/// A number with this many digits after the point.
std::string fixed(double value, int digits);

}  // namespace drrec::cli
