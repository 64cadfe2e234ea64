#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "drrec/io/log/detail/layout.hpp"

namespace drrec::detail {

inline constexpr std::size_t most_json_depth = 100, longest_json_path = 1024;

/// Whether a line starts as an object or an array of objects does, and not as {a GUID} or [a title].
inline bool is_json(std::string_view line) {
  const std::size_t second = line.find_first_not_of(" \t", 1);
  const char next = second == std::string_view::npos ? '\n' : line[second];
  return (line.starts_with('{') && (next == '"' || next == '\'' || next == '}' || next == '\n')) ||
         line.starts_with("{u'") || (line.starts_with('[') && (next == '{' || next == '[' || next == '\n'));
}

/// The values of one object, as text. A key of an inner object is named outer.inner. Numbers keep their
/// digits. An array gives an empty value of its own, and then those of its elements.
class JsonRow {
 public:
  struct Value {
    std::string name, text;
    bool is_array = false;
    Index array = no_index, element = 0;  ///< The array that holds it, and its place there.
  };

  /// What is wrong with the line, or nothing.
  std::string parse(std::string_view line) {
    values_.clear();
    prefixes_.clear();
    name_.clear();
    lengths_.clear();
    depth_ = arrays_ = 0;
    line_ = line;
    if (!line.starts_with('{')) return sentence("this is not a JSON object", one_a_line);
    if (line.starts_with("{'") || line.starts_with("{u'"))
      return "this is Python's notation, not JSON; convert each line with json.dumps(ast.literal_eval(line))";
    return nlohmann::json::sax_parse(line, this) ? "" : fault_;
  }

  [[nodiscard]] const std::vector<Value>& values() const { return values_; }

  /// The number of elements of each array, but for those inside another.
  [[nodiscard]] const std::vector<Index>& lengths() const { return lengths_; }

  // The parser's events.
  bool null() { return add(""); }
  bool boolean(bool value) { return add(value ? "true" : "false"); }
  bool number_integer(std::int64_t value) { return add(std::to_string(value)); }
  bool number_unsigned(std::uint64_t value) { return add(std::to_string(value)); }
  bool number_float(double, const std::string& digits) { return add(digits); }
  bool string(const std::string& text) { return add(text); }
  static bool binary(const nlohmann::json::binary_t&) { return false; }

  bool key(const std::string& text) {
    name_.resize(prefixes_.back());
    name_ += text;
    return name_.size() <= longest_json_path ||
           refuse(sentence("a key is past the limit of ", longest_json_path, " bytes; shorten it"));
  }

  bool start_object(std::size_t) {
    count_element();
    if (depth_ > 0) name_ += '.';
    prefixes_.push_back(name_.size());
    return descend();
  }

  bool end_object() {
    name_.resize(std::max<std::size_t>(prefixes_.back(), 1) - 1);
    prefixes_.pop_back();
    --depth_;
    return true;
  }

  bool start_array(std::size_t) {
    const bool added = add("", true);
    if (arrays_++ == 0) {
      lengths_.push_back(0);
      array_depth_ = depth_ + 1;
    }
    return added && descend();
  }

  bool end_array() {
    --arrays_;
    --depth_;
    return true;
  }

  bool parse_error(std::size_t position, const std::string&, const nlohmann::json::exception&) {
    const std::string_view near =
        line_.substr(std::clamp<std::size_t>(position, 20, line_.size() + 20) - 20, 40);
    return refuse(sentence("this is not valid JSON in UTF-8 near ", shown(near),
                           position > line_.size() ? one_a_line : "; correct it (JSON has no NaN)"));
  }

 private:
  static constexpr const char* one_a_line = "; write one object on each line, or an array of objects";

  void count_element() {
    if (arrays_ > 0 && depth_ == array_depth_) ++lengths_.back();
  }

  bool add(std::string text, bool is_array = false) {
    count_element();
    if (arrays_ == 0)
      values_.push_back({name_, std::move(text), is_array});
    else if (arrays_ == 1)
      values_.push_back(
          {name_, std::move(text), is_array, static_cast<Index>(lengths_.size()) - 1, lengths_.back() - 1});
    return values_.size() <= most_fields ||
           refuse(sentence("this is past the limit of ", most_fields, " values; divide it"));
  }

  bool descend() {
    return ++depth_ <= most_json_depth ||
           refuse(sentence("the nesting is past the limit of ", most_json_depth,
                           "; keep only the keys that are needed"));
  }

  bool refuse(std::string fault) {
    fault_ = std::move(fault);
    return false;
  }

  std::vector<Value> values_;
  std::vector<Index> lengths_;
  std::vector<std::size_t> prefixes_;
  std::string_view line_;
  std::string name_, fault_;
  std::size_t depth_ = 0, arrays_ = 0, array_depth_ = 0;
};

/// A line without a byte-order mark or blanks before it. Empty for a comment.
inline std::string_view line_content(std::string_view line) {
  if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  return line.starts_with('#') || line.starts_with("//") ? "" : line;
}

struct JsonPiece {
  std::string_view object;  ///< Empty for what stands between two.
  std::size_t bytes;
  Size lines = 1;
};

/// The line that `text` starts with. In an array, it is an object over any number of lines, or what comes
/// before one.
inline JsonPiece next_json(std::string_view text, bool in_array) {
  std::size_t end = in_array ? text.find_first_not_of("[], \t\r\n\xEF\xBB\xBF") : line_end(text);
  if (!in_array) return {line_content(text.substr(0, end)), past_line_end(text, end)};
  const bool is_object = end == 0;
  for (int depth = 0, quoted = 0; is_object && end < text.size() && (end == 0 || depth > 0); ++end) {
    if (text[end] == '"') quoted = 1 - quoted;
    if (quoted == 0) depth += (text[end] == '{' ? 1 : 0) - (text[end] == '}' ? 1 : 0);
    if (text[end] == '\\') ++end;
  }
  text = text.substr(0, end);
  return {is_object ? text : "", text.size(), std::ranges::count(text, '\n')};
}

inline void parse_json_line(JsonRow& row, std::string_view content, const Input& input, Size line) {
  const std::string fault = row.parse(content);
  if (!fault.empty()) input.fail_line(line, fault);
}

}  // namespace drrec::detail
