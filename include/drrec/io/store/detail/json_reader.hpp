#pragma once

#include <charconv>
#include <limits>
#include <string>
#include <string_view>

#include "drrec/core/detail/numbers.hpp"
#include "drrec/core/named_values.hpp"

namespace drrec::detail {

/// Reads the JSON in a header that this library has written. The checksum refuses any other, so only the
/// writer's escapes are known. It stands in for nlohmann/json here, which would double the time that a
/// serving program takes to compile.
class JsonReader {
 public:
  /// `complaint` is the message for text that is not as expected.
  JsonReader(std::string_view text, const char* complaint) : rest_(text), complaint_(complaint) {}

  /// Goes to the next element between two brackets, or past the closing one. `count` starts at 0.
  DRREC_COLD bool next(const char* brackets, Size& count) {
    if (count == 0) expect(accept(brackets[0]));
    if (accept(brackets[1])) return false;
    expect(count++ == 0 || accept(','));
    return true;
  }

  /// The name of an object's member, which its value follows.
  DRREC_COLD std::string key() {
    std::string name = scalar().text();
    expect(accept(':'));
    return name;
  }

  DRREC_COLD Value scalar() {
    if (accept('"')) return quoted();
    const std::string_view word = rest_.substr(0, rest_.find_first_of(",]} "));
    rest_.remove_prefix(word.size());
    if (word == "true" || word == "false") return word == "true";
    std::uint64_t whole = 0;
    const auto read = std::from_chars(word.data(), word.data() + word.size(), whole);
    if (read.ec == std::errc() && read.ptr == word.data() + word.size()) return whole;
    const std::optional<double> number = parse_number(word);
    expect(number.has_value());
    return number.value_or(0);
  }

  /// An object of scalars. JSON has no infinity, so "inf" stands for it.
  DRREC_COLD NamedValues flat_object() {
    NamedValues values;
    for (Size n = 0; next("{}", n);) {
      expect(n <= most_members);
      const std::string name = key();
      const Value value = scalar();
      values.set(name, value == "inf" ? std::numeric_limits<double>::infinity() : value);
    }
    return values;
  }

  void expect(bool holds) const { require(holds, complaint_); }

 private:
  static constexpr Size most_members = 1000;

  /// Passes `symbol`, if it comes next.
  DRREC_COLD bool accept(char symbol) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  DRREC_COLD char letter() {
    expect(!rest_.empty());
    const char first = rest_.front();
    rest_.remove_prefix(1);
    return first;
  }

  /// What follows a backslash. A 'u' and four digits give a control character.
  DRREC_COLD char escaped() {
    constexpr std::string_view escapes = "\"\\bfnrt", meanings = "\"\\\b\f\n\r\t";
    const char kind = letter();
    if (const std::size_t at = escapes.find(kind); at != std::string_view::npos) return meanings[at];
    unsigned char code = 0;
    expect(kind == 'u' && rest_.size() > 4 &&
           std::from_chars(rest_.data(), &rest_[4], code, 16).ptr == &rest_[4]);
    rest_.remove_prefix(4);
    return static_cast<char>(code);
  }

  DRREC_COLD std::string quoted() {
    std::string text;
    for (char next = letter(); next != '"'; next = letter()) {
      text += next == '\\' ? escaped() : next;
    }
    return text;
  }

  std::string_view rest_;
  const char* complaint_;
};

}  // namespace drrec::detail
