#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "drrec/io/json.hpp"

namespace drrec::detail {

/// The members of a request's JSON object. A null is the same as no member. Every fault is an `OptionError`.
class JsonFields {
 public:
  using Json = nlohmann::json;
  static constexpr int deepest = 4;

  static Json parse(std::string_view text) {
    int depth = 0;
    bool in_string = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
      const char c = text[at];
      at += in_string && c == '\\' ? 1 : 0;
      in_string = in_string != (c == '"');
      if (!in_string) depth += c == '[' || c == '{' ? 1 : (c == ']' || c == '}' ? -1 : 0);
      require<OptionError>(depth <= deepest, "the request is nested more than ", deepest, " deep");
    }
    Json json = Json::parse(text, nullptr, false);
    require<OptionError>(!json.is_discarded(), "the request is not JSON in UTF-8");
    return json;
  }

  /// `object` must outlive it. A misspelt filter must not pass for none, so other members are refused.
  JsonFields(const Json& object, std::initializer_list<std::string_view> known) : object_(object) {
    require<OptionError>(object.is_object(), "a request, and each of its events, must be a JSON object");
    for (auto member = object.begin(); member != object.end(); ++member) {
      if (std::ranges::count(known, member.key()) > 0) continue;
      std::string names;
      for (const std::string_view name : known) names += sentence(names.empty() ? "" : ", ", name);
      fail<OptionError>("there is no member ", shown(member.key()), "; the members are ", names);
    }
  }

  [[nodiscard]] const Json* find(const char* key) const {
    const auto member = object_.find(key);
    return member != object_.end() && !member->is_null() ? &*member : nullptr;
  }

  [[nodiscard]] std::optional<std::string> text(const char* key) const {
    const Json* value = find(key);
    return value != nullptr ? std::optional(text_in(*value, key)) : std::nullopt;
  }

  [[nodiscard]] std::string needed(const char* key) const {
    require<OptionError>(find(key) != nullptr, '`', key, "` is missing");
    return text(key).value_or("");
  }

  [[nodiscard]] const Json* list(const char* key, Size most) const {
    const Json* value = find(key);
    require<OptionError>(value == nullptr || (value->is_array() && std::ssize(*value) <= most), '`', key,
                         "` must be a list of at most ", most);
    return value;
  }

  [[nodiscard]] std::optional<std::vector<std::string>> texts(const char* key, Size most) const {
    const Json* values = list(key, most);
    if (values == nullptr) return std::nullopt;
    std::vector<std::string> all;
    for (const Json& value : *values) all.push_back(text_in(value, key));
    return all;
  }

  [[nodiscard]] double number(const char* key, double usual, double least, double most) const {
    const Json* value = find(key);
    require<OptionError>(value == nullptr || value->is_number(), '`', key, "` must be a number");
    const double number = value != nullptr ? value->get<double>() : usual;
    require_between(key, number, least, most);
    return number;
  }

  [[nodiscard]] std::optional<bool> flag(const char* key) const {
    const Json* value = find(key);
    require<OptionError>(value == nullptr || value->is_boolean(), '`', key, "` must be true or false");
    return value != nullptr ? std::optional(value->get<bool>()) : std::nullopt;
  }

 private:
  static std::string text_in(const Json& value, const char* key) {
    require<OptionError>(value.is_string() || value.is_number_integer(), '`', key,
                         "` takes text or whole numbers");
    return value.is_string() ? bytes_of_json_text(value.get_ref<const std::string&>()) : value.dump();
  }

  const Json& object_;
};

}  // namespace drrec::detail
