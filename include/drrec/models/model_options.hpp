#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "drrec/models/detail/desmil_encoder.hpp"
#include "drrec/models/dr_gnn_options.hpp"
#include "drrec/models/popularity.hpp"

/// The typed options of the first three models, and their translation to and from `Settings`. This is an
/// adapter for programs that use these types. A new model is not added here.
namespace drrec {

struct PopularityOptions {};

using ModelOptions = std::variant<PopularityOptions, DrGnnOptions, DesmilOptions>;

namespace detail {

DRREC_COLD inline Settings settings_of(const ModelOptions& options) {
  if (const auto* graph = std::get_if<DrGnnOptions>(&options)) return settings_of(*graph);
  if (const auto* sequence = std::get_if<DesmilOptions>(&options)) return settings_of(*sequence);
  return OptionTable().settings(popularity_name);
}

/// Nothing for a model that has no typed options.
DRREC_COLD inline std::optional<ModelOptions> typed_options(const Settings& settings) {
  const Value& model = settings["model"];
  if (model == dr_gnn_name) return resolved(options_of<DrGnnOptions>(settings));
  if (model == desmil_name) return options_of<DesmilOptions>(settings);
  if (model == popularity_name) return PopularityOptions{};
  return std::nullopt;
}

/// The arrays of a `TrainedModel`.
enum class TypedArray { served, table, attention };

/// A tensor of a form that is the next rows of one of those arrays.
struct TypedPart {
  const char* name;
  TypedArray array;
  Size rows, cols;
};

struct TypedLayout {
  Form form;  ///< Without its tensors.
  std::vector<TypedPart> parts;
};

DRREC_COLD inline TypedLayout layout_of(const ModelOptions& options, Index users, Index items) {
  using enum TypedArray;
  if (const auto* graph = std::get_if<DrGnnOptions>(&options)) {
    const Index dim = resolved(*graph).dim;
    return {{FormKind::vectors, scoring_of(*graph)},
            {{"user_vectors", served, users, dim},
             {"item_vectors", served, items, dim},
             {"user_layer0", table, users, dim},
             {"item_layer0", table, items, dim}}};
  }
  const auto* sequence = std::get_if<DesmilOptions>(&options);
  if (sequence == nullptr) return {};
  check(extractor_options(*sequence));
  const auto part = [parts = attention_parts(*sequence)](int n) {
    return TypedPart{parts[n].name, attention, parts[n].rows, parts[n].cols};
  };
  return {{FormKind::encoder, sequence->scoring, sequence->interests},
          {{"item_vectors", table, items, sequence->dim}, part(0), part(1), part(2)}};
}

}  // namespace detail
}  // namespace drrec
