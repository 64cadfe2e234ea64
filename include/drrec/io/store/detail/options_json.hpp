#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

#include "drrec/core/strings.hpp"
#include "drrec/serve/trained_model.hpp"

/// A model's options as a flat JSON object. The names here are part of the file format.
namespace drrec::detail {

using EnumNames = std::array<std::string_view, 2>;

// clang-format off
constexpr EnumNames names_of(GraphLossKind /*value*/) { return {"bpr", "softmax"}; }
constexpr EnumNames names_of(Normalization /*value*/) { return {"per_user", "every_row"}; }
constexpr EnumNames names_of(SampleOrder /*value*/) { return {"shuffled", "by_user"}; }
constexpr EnumNames names_of(Positions /*value*/) { return {"newest_in_attention", "oldest_in_values"}; }
constexpr EnumNames names_of(Scoring /*value*/) { return {"dot", "cosine"}; }
// clang-format on

/// In the order of `ModelOptions`.
inline constexpr std::array<std::string_view, 3> model_names{"popularity", "drgnn", "desmil"};

template <class V>
concept FieldVisitor = std::invocable<V, const char*, Index&> && std::invocable<V, const char*, double&>;

void visit_fields(PopularityOptions& /*options*/, const FieldVisitor auto& /*visit*/) {}

void visit_fields(DrGnnOptions& options, const FieldVisitor auto& visit) {
  options = resolved(options);
  visit("dim", options.dim);
  visit("layers", options.layers);
  visit("lr", options.lr);
  visit("loss", options.loss);
  visit("tau", options.tau.value());
  visit("l2", options.l2.value());
  visit("negatives", options.negatives);
  visit("alpha", options.alpha);
  visit("gamma", options.gamma);
  visit("normalization", options.normalization);
  visit("candidates", options.candidates);
  visit("add_edges_every", options.add_edges_every);
  visit("seed", options.seed);
  visit("popularity_penalty", options.popularity_penalty);
}

void visit_fields(DesmilOptions& options, const FieldVisitor auto& visit) {
  visit("dim", options.dim);
  visit("interests", options.interests);
  visit("history_length", options.history_length);
  visit("lambda", options.lambda);
  visit("sigma", options.sigma);
  visit("hidden", options.hidden);
  visit("batch", options.batch);
  visit("lr", options.lr);
  visit("negatives", options.negatives);
  visit("order", options.order);
  visit("min_history", options.min_history);
  visit("positions", options.positions);
  visit("scoring", options.scoring);
  visit("tau", options.tau);
  visit("dropout", options.dropout);
  visit("seed", options.seed);
  visit("lazy_adam", options.lazy_adam);
}

template <class T>
concept Field = std::is_enum_v<T> || std::is_arithmetic_v<T>;

/// JSON has no infinity, so `no_dro` is "inf".
template <Field T>
nlohmann::json field_json(T value) {
  if constexpr (std::is_enum_v<T>) {
    return names_of(value).at(static_cast<std::size_t>(value));
  } else {
    return static_cast<double>(value) == no_dro ? nlohmann::json("inf") : nlohmann::json(value);
  }
}

/// False if `json` is no value of this type.
template <Field T>
bool read_field(const nlohmann::json& json, T& value) {
  if constexpr (std::is_enum_v<T>) {
    const EnumNames names = names_of(value);
    const auto found = std::ranges::find(names, json.is_string() ? json.get<std::string>() : "");
    if (found == names.end()) return false;
    value = static_cast<T>(found - names.begin());
  } else if constexpr (std::same_as<T, bool>) {
    if (!json.is_boolean()) return false;
    value = json.get<bool>();
  } else if constexpr (std::floating_point<T>) {
    if (!json.is_number() && json != "inf") return false;
    value = json.is_number() ? json.get<T>() : no_dro;
  } else {
    const bool natural = json.is_number_unsigned() || (json.is_number_integer() && json.get<Size>() >= 0);
    if (!natural || !std::in_range<T>(json.get<std::uint64_t>())) return false;
    value = json.get<T>();
  }
  return true;
}

inline nlohmann::json options_json(ModelOptions options) {
  nlohmann::json json{{"model", model_names.at(options.index())}};
  const auto put = [&](const char* name, Field auto& value) { json[name] = field_json(value); };
  std::visit([&](auto& own) { visit_fields(own, put); }, options);
  return json;
}

/// Adds the options that a file of format 1 may lack.
inline nlohmann::json with_defaults(nlohmann::json stored) {
  if (stored.is_object()) stored.emplace("lazy_adam", false);
  return stored;
}

/// `stored` is moved, because copying JSON recurses, and a file may nest it deeper than the stack allows.
inline ModelOptions options_from(nlohmann::json&& stored) {
  const nlohmann::json json = with_defaults(std::move(stored));
  require(json.contains("model"), "its options name no model");
  ModelOptions options;
  if (json["model"] == "drgnn") options = DrGnnOptions{};
  if (json["model"] == "desmil") options = DesmilOptions{};
  require(json["model"] == model_names.at(options.index()),
          "its model is none that this drrec has; use a newer drrec");
  const auto take = [&](const char* name, Field auto& value) {
    require(json.contains(name) && read_field(json[name], value), "its option ", name,
            " is missing or wrong");
  };
  std::visit([&](auto& own) { visit_fields(own, take); }, options);
  return options;
}

}  // namespace drrec::detail
