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

inline std::string json_text_of(const NamedValues& values) {
  return json_of<nlohmann::json>(values).dump();
}

inline NamedValues summary_of(const Form& form) {
  return {{"kind", form_names.at(static_cast<std::size_t>(form.kind))},
          {"scoring", form.scoring == Scoring::cosine ? "cosine" : "dot"},
          {"vectors_per_query", form.vectors_per_query}};
}

DRREC_COLD inline void add_form(Tensors& tensors, const std::string& prefix, const Form& form) {
  for (Tensor tensor : form.tensors.all()) {
    require(!is_data_tensor(tensor.name), "a model's tensor cannot be named ", shown(tensor.name));
    tensor.name.insert(0, prefix);
    tensors.put(tensor);
  }
}

}  // namespace detail

/// Writes into a file that the caller commits, such as one of a `FileSet`.
DRREC_COLD inline void write_model(AtomicFile& file, const TrainedModel& model) {
  using detail::json_text_of;
  const Form form = detail::checked_form(model);
  NamedValues metadata{{"options", json_text_of(model.settings())},
                       {"keep_seen", Value(model.keep_seen).text()}};
  if (!model.is_typed()) metadata.set("form", json_text_of(detail::summary_of(form)));
  if (!model.validation.empty()) metadata.set("validation_metrics", json_text_of(model.validation));
  if (!model.notes.empty()) metadata.set("notes", json_text_of(model.notes));
  Tensors tensors;
  detail::add_id_map(tensors, "user_ids", model.ids.users);
  detail::add_id_map(tensors, "item_ids", model.ids.items);
  detail::add_rows(tensors, "histories", model.histories);
  detail::add_rows(tensors, "also_seen", model.also_seen);
  if (model.disliked.rows() > 0) detail::add_rows(tensors, "disliked", model.disliked);
  tensors.add("item_counts", model.histories.column_counts());
  if (model.events.items.rows() > 0) detail::add_rows(tensors, "events", model.events.items);
  if (!model.events.times.empty()) tensors.refer<Time>("events.times", model.events.times);
  if (!model.events.weights.empty()) tensors.refer<float>("events.weights", model.events.weights);
  detail::add_form(tensors, "", form);
  for (Size n = 0; n < std::ssize(form.parts); ++n) {
    const BlendPart& part = form.parts[n];
    const std::string prefix = detail::part_prefix(n);
    NamedValues summary = detail::summary_of(*part.form);
    summary.update({{"weight", part.weight}, {"floor", part.floor}});
    metadata.set(prefix + "form", json_text_of(summary));
    metadata.set(prefix + "options", json_text_of(part.settings));
    detail::add_form(tensors, prefix, *part.form);
  }
  const bool first_format =
      model.is_typed() && model.other_form.tensors.all().empty() && model.disliked.rows() == 0;
  detail::write_tensors(file, "model", metadata, tensors, first_format ? 1 : 2);
}

/// Writes one safetensors file. Whatever goes wrong, a file that was at `path` stays whole.
inline void save_model(const std::filesystem::path& path, const TrainedModel& model) {
  AtomicFile file(path);
  write_model(file, model);
  file.commit();
}

}  // namespace drrec
