#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "drrec/io/store/detail/tensor_writer.hpp"
#include "drrec/io/store/load_model.hpp"

/// Writing model files. docs/model-file.md has the format.
namespace drrec {
namespace detail {

inline void add_id_map(Tensors& tensors, const std::string& name, const IdMap& ids) {
  std::vector<char> bytes;
  std::vector<Size> offsets{0};
  for (Index n = 0; n < ids.size(); ++n) {
    const std::string_view id = ids.id(n);
    bytes.insert(bytes.end(), id.begin(), id.end());
    offsets.push_back(std::ssize(bytes));
  }
  tensors.add(name + ".offsets", std::move(offsets));
  tensors.add(name + ".bytes", std::move(bytes));
}

inline void add_rows(Tensors& tensors, const std::string& name, const Csr& rows) {
  tensors.refer(name + ".offsets", rows.offsets());
  tensors.refer(name + ".items", rows.columns());
}

}  // namespace detail

/// Writes one safetensors file. Whatever goes wrong, a file that was at `path` stays whole.
DRREC_COLD inline void save_model(const std::filesystem::path& path, const TrainedModel& model) {
  const Form form = detail::checked_form(model);
  const auto text_of = [](const NamedValues& values) { return json_of<nlohmann::json>(values).dump(); };
  NamedValues metadata{{"options", text_of(model.settings())}, {"keep_seen", Value(model.keep_seen).text()}};
  if (!model.is_typed()) {
    metadata.set("form", text_of({{"kind", detail::form_names.at(static_cast<std::size_t>(form.kind))},
                                  {"scoring", form.scoring == Scoring::cosine ? "cosine" : "dot"},
                                  {"vectors_per_query", form.vectors_per_query}}));
  }
  Tensors tensors;
  detail::add_id_map(tensors, "user_ids", model.ids.users);
  detail::add_id_map(tensors, "item_ids", model.ids.items);
  detail::add_rows(tensors, "histories", model.histories);
  detail::add_rows(tensors, "also_seen", model.also_seen);
  tensors.add("item_counts", model.histories.column_counts());
  for (const detail::Tensor& tensor : form.tensors.all()) {
    detail::require(!detail::is_data_tensor(tensor.name), "a model's tensor cannot be named ",
                    strings::shown(tensor.name));
    tensors.put(tensor);
  }
  detail::write_tensors(path, "model", metadata, tensors);
}

}  // namespace drrec
