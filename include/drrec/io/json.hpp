#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <nlohmann/json.hpp>

#include "drrec/core/named_values.hpp"

namespace drrec {
namespace detail {
template <class Json>
concept AnyJson = std::same_as<Json, nlohmann::json> || std::same_as<Json, nlohmann::ordered_json>;
}

/// JSON has no infinity, so that becomes "inf".
template <detail::AnyJson Json = nlohmann::ordered_json>
Json json_of(const Value& value) {
  switch (value.type()) {
    case Value::Type::none:
      return {};
    case Value::Type::boolean:
      return value.as<bool>();
    case Value::Type::whole:
      return value.as<std::uint64_t>();
    default:
      return value.is_number() && !std::isinf(value.as<double>()) ? Json(value.as<double>())
                                                                  : Json(value.text());
  }
}

/// A flat JSON object with a member for each name. The default `Json` keeps their order.
template <detail::AnyJson Json = nlohmann::ordered_json>
Json json_of(const NamedValues& values) {
  Json object = Json::object();
  for (const auto& [name, value] : values) object[name] = json_of<Json>(value);
  return object;
}

/// The inverse of `json_of`, for an object's numbers. Any other member has no value.
template <detail::AnyJson Json>
NamedValues values_in(const Json& object) {
  NamedValues values;
  for (const auto& member : object.items()) {
    const Json& number = member.value();
    values.set(member.key(), number.is_number_unsigned()
                                 ? Value(number.template get<std::uint64_t>())
                                 : (number.is_number() ? number.template get<double>() : Value()));
  }
  return values;
}

}  // namespace drrec
