#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "drrec/io/store/detail/options_json.hpp"
#include "drrec/io/store/detail/tensor_reader.hpp"
#include "drrec/io/store/detail/tensor_writer.hpp"

/// Model files. docs/model-file.md has the format.
namespace drrec {
namespace detail {

/// An alias, because nvcc rewrites a plain declaration of one with parentheses that g++ warns of.
using ModelArray = std::vector<float> TrainedModel::*;

/// A tensor that is the next rows of one of a model's arrays.
struct VectorPart {
  const char* name;
  ModelArray array;
  Size rows, cols;
};

inline std::vector<VectorPart> vector_parts(const TrainedModel& model) {
  using M = TrainedModel;
  const Size users = model.users(), items = model.items(), dim = model.dim();
  if (const auto* sequence = std::get_if<DesmilOptions>(&model.options)) {
    return {{"item_vectors", &M::table, items, dim},
            {"attention.positions", &M::attention, sequence->history_length, dim},
            {"attention.w1", &M::attention, sequence->hidden, dim},
            {"attention.w2", &M::attention, sequence->interests, sequence->hidden}};
  }
  if (std::holds_alternative<PopularityOptions>(model.options)) return {};
  return {{"user_vectors", &M::served, users, dim},
          {"item_vectors", &M::served, items, dim},
          {"user_layer0", &M::table, users, dim},
          {"item_layer0", &M::table, items, dim}};
}

inline void add_id_map(TensorWriter& file, const std::string& name, const IdMap& ids) {
  std::vector<char> bytes;
  std::vector<Size> offsets{0};
  for (Index n = 0; n < ids.size(); ++n) {
    const std::string_view id = ids.id(n);
    bytes.insert(bytes.end(), id.begin(), id.end());
    offsets.push_back(std::ssize(bytes));
  }
  file.keep(name + ".offsets", std::move(offsets));
  file.keep(name + ".bytes", std::move(bytes));
}

inline IdMap read_id_map(TensorReader& file, const std::string& name) {
  const auto offsets = file.read<Size>(name + ".offsets");
  const auto bytes = file.read<char>(name + ".bytes");
  require(!offsets.empty() && offsets[0] == 0 && offsets.back() == std::ssize(bytes) &&
              std::ranges::is_sorted(offsets),
          "its ", name, ".offsets do not rise from 0 to the number of bytes");
  IdMap ids;
  for (Size n = 0; n + 1 < std::ssize(offsets); ++n) {
    const std::string_view id(bytes.data() + offsets[n], offsets[n + 1] - offsets[n]);
    require(ids.add(id) == n, "its ", name, " hold ", shown(id), " twice");
  }
  return ids;
}

inline void add_rows(TensorWriter& file, const std::string& name, const Csr& rows) {
  file.add(name + ".offsets", rows.offsets());
  file.add(name + ".items", rows.columns());
}

inline Csr read_rows(TensorReader& file, const std::string& name, const Ids& ids) {
  return {ids.items.size(), file.read<Index>(name + ".offsets", {Size{ids.users.size()} + 1}),
          file.read<Index>(name + ".items")};
}

}  // namespace detail

/// Writes one safetensors file. Whatever goes wrong, a file that was at `path` stays whole.
inline void save_model(const std::filesystem::path& path, const TrainedModel& model) {
  detail::check(model);
  detail::TensorWriter file("model");
  file.describe("options", detail::options_json(model.options).dump());
  file.describe("keep_seen", model.keep_seen ? "true" : "false");
  detail::add_id_map(file, "user_ids", model.ids.users);
  detail::add_id_map(file, "item_ids", model.ids.items);
  detail::add_rows(file, "histories", model.histories);
  detail::add_rows(file, "also_seen", model.also_seen);
  file.keep("item_counts", model.histories.column_counts());
  detail::ModelArray array = nullptr;
  Size first = 0;
  for (const detail::VectorPart& part : detail::vector_parts(model)) {
    if (std::exchange(array, part.array) != part.array) first = 0;
    file.add<float>(part.name, {(model.*array).data() + first, part.rows * part.cols},
                    {part.rows, part.cols});
    first += part.rows * part.cols;
  }
  file.write(path);
}

/// Refuses a file that is cut short, altered or of a later format, before it allocates anything large.
inline TrainedModel load_model(const std::filesystem::path& path) {
  return detail::with_tensors(path, "model", [](detail::TensorReader& file) {
    TrainedModel model;
    model.options = detail::options_from(nlohmann::json::parse(file.text("options"), nullptr, false));
    model.keep_seen = file.text("keep_seen") == "true";
    model.ids = {detail::read_id_map(file, "user_ids"), detail::read_id_map(file, "item_ids")};
    model.histories = detail::read_rows(file, "histories", model.ids);
    model.also_seen = detail::read_rows(file, "also_seen", model.ids);
    detail::require(file.read<Index>("item_counts") == model.histories.column_counts(),
                    "its item_counts are not those of its histories");
    for (const detail::VectorPart& part : detail::vector_parts(model)) {
      file.append(model.*part.array, part.name, {part.rows, part.cols});
    }
    detail::check(model);
    return model;
  });
}

}  // namespace drrec
