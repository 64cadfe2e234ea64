#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "drrec/io/store/detail/tensor_writer.hpp"
#include "drrec/io/store/load_model.hpp"
#include "drrec/serve/freeze.hpp"

/// Writing model files. docs/model-file.md has the format.
namespace drrec {
namespace detail {

/// A model's tensors, and which of their rows are one rank's own.
class ModelTensors {
 public:
  explicit ModelTensors(const Ranks& ranks) : ranks_(ranks) {}

  Tensors tensors;
  std::map<std::string, Size, std::less<>> own_rows;

  /// `ranks` is one rank for IDs that all have.
  void add_ids(const std::string& name, const IdMap& ids, const Ranks& ranks) {
    std::vector<std::string_view> texts(ids.size());
    for (Index n = 0; n < ids.size(); ++n) texts[n] = ids.id(n);
    add_texts(name, texts, ranks);
  }

  void add_texts(const std::string& name, const std::vector<std::string_view>& texts,
                 const Ranks& ranks = {}) {
    std::vector<char> bytes;
    std::vector<Size> offsets{0};
    for (const std::string_view text : texts) {
      bytes.insert(bytes.end(), text.begin(), text.end());
      offsets.push_back(std::ssize(bytes));
    }
    add_offsets(name + ".offsets", std::move(offsets), ranks);
    if (ranks.several()) own_rows[name + ".bytes"] = std::ssize(bytes);
    tensors.add(name + ".bytes", std::move(bytes));
  }

  /// Rows that are one for each user.
  void add_rows(const std::string& name, const Csr& rows) {
    add_offsets<Index>(name + ".offsets", {rows.offsets().begin(), rows.offsets().end()}, ranks_);
    add_own(name + ".items", rows.columns());
  }

  template <Storable T>
  void add_own(const std::string& name, Span<const T> values) {
    own_rows[name] = values.size();
    tensors.refer(name, values);
  }

 private:
  /// The last offset is the total, which all ranks have.
  template <Storable T>
  void add_offsets(const std::string& name, std::vector<T> offsets, const Ranks& ranks) {
    const Run entries = ranks.run_of(offsets.back());
    if constexpr (std::same_as<T, Index>) to_index("the model's events", entries.total);
    for (T& offset : offsets) offset += static_cast<T>(entries.first);
    offsets.back() = static_cast<T>(entries.total);
    if (ranks.several()) own_rows[name] = std::ssize(offsets) - 1;
    tensors.add(name, std::move(offsets));
  }

  const Ranks& ranks_;
};

inline std::string json_text_of(const NamedValues& values) {
  return json_of<nlohmann::json>(values).dump();
}

inline NamedValues summary_of(const Form& form) {
  return {{"kind", form_names.at(static_cast<std::size_t>(form.kind))},
          {"scoring", form.scoring == Scoring::cosine ? "cosine" : "dot"},
          {"vectors_per_query", form.vectors_per_query}};
}

DRREC_COLD inline void add_form(Tensors& tensors, const std::string& prefix, const Settings& settings,
                                const Form& form, const Ranks& ranks) {
  for (Tensor tensor : form.tensors.all()) {
    if (has_16_bits(settings) && !ranks.any(!fits_16_bits(tensor))) tensor = narrowed(tensor);
    require(!is_data_tensor(tensor.name), "a model's tensor cannot be named ", shown(tensor.name));
    tensor.name.insert(0, prefix);
    tensors.put(tensor);
  }
}

DRREC_COLD inline void add_table(ModelTensors& data, const ItemTable& table) {
  std::vector<std::string_view> names, cells;
  std::vector<Index> kinds;
  std::vector<double> bounds;
  for (const ItemColumn& column : table.columns()) {
    names.push_back(column.name);
    if (column.kind != ColumnKind::none) cells.insert(cells.end(), column.cells.begin(), column.cells.end());
    bounds.insert(bounds.end(), column.bounds.begin(), column.bounds.end());
    kinds.insert(kinds.end(), {static_cast<Index>(column.kind), column.is_name, column.is_category,
                               static_cast<Index>(column.bounds.size())});
  }
  data.add_texts("table.names", names);
  data.add_texts("table.cells", cells);
  data.add_ids("table.tokens", table.tokens(), {});
  data.tensors.add("table.kinds", std::move(kinds), {std::ssize(names), 4});
  data.tensors.add("table.bounds", std::move(bounds));
  data.tensors.refer("table.rows.offsets", table.rows().offsets());
  data.tensors.refer("table.rows.tokens", table.rows().columns());
}

/// An optional array is written if any rank has it. A rank that lacks it writes empty rows.
DRREC_COLD inline ModelTensors data_tensors(const TrainedModel& model, const Ranks& ranks) {
  ModelTensors data(ranks);
  data.add_ids("user_ids", model.ids.users, ranks);
  data.add_ids("item_ids", model.ids.items, {});
  data.add_rows("histories", model.histories);
  data.add_rows("also_seen", model.also_seen);
  if (ranks.any(model.disliked.rows() > 0)) {
    const Csr none = cut_to(model.histories, {});
    data.add_rows("disliked", model.disliked.rows() > 0 ? model.disliked : none);
  }
  data.tensors.add("item_counts", model.item_counts);
  if (model.table) add_table(data, *model.table);
  std::vector<Size> taken;
  for (const Fingerprint& file : model.taken) taken.insert(taken.end(), {file.events, file.hash});
  if (!taken.empty()) data.tensors.add("taken_files", taken, {std::ssize(model.taken), 2});
  for (const TimedEvents* events : {&model.events, &model.declined}) {
    const std::string name = events == &model.events ? "events" : "declined";
    if (ranks.any(events->items.rows() > 0))
      data.add_rows(name, events->items.rows() > 0 ? events->items : model.histories);
    if (ranks.any(!events->times.empty())) data.add_own<Time>(name + ".times", events->times);
    if (ranks.any(!events->weights.empty())) data.add_own<float>(name + ".weights", events->weights);
    const EventTypes& types = events->types;
    if (types.names.empty()) continue;
    data.add_own<Index>(name + ".types", types.of_event);
    data.add_texts(name + ".type_names", {types.names.begin(), types.names.end()});
    data.tensors.add(name + ".target", std::vector{types.target});
    data.tensors.add(name + ".type_weights", types.weights);
  }
  return data;
}

/// It refers to the model's arrays.
DRREC_ONCE DRREC_COLD FileContents contents_of(const TrainedModel& model, const Ranks& ranks) {
  check(model);
  require(ranks.sums(model.histories.column_counts()) == model.item_counts,
          "a model must be saved on the ranks that trained it; pass those to save_model");
  const Form& form = model.form();
  NamedValues metadata{{"options", json_text_of(model.settings())},
                       {"keep_seen", Value(model.keep_seen).text()},
                       {"form", json_text_of(summary_of(form))}};
  if (!model.validation.empty()) metadata.set("validation_metrics", json_text_of(model.validation));
  NamedValues reading;
  for (const auto& [name, value] : model.reading)
    reading.set(name, value.type() == Value::Type::text ? json_text(value.text()) : value);
  if (!reading.empty()) metadata.set("reading", json_text_of(reading));
  if (!model.notes.empty()) metadata.set("notes", json_text_of(model.notes));
  if (!model.journals.empty()) metadata.set("journals", json_text_of(model.journals));
  ModelTensors data = data_tensors(model, ranks);
  add_form(data.tensors, "", model.settings(), form, ranks);
  for (const char* name : {"user_vectors", "user_layer0"}) data.own_rows[name] = model.users();
  for (Size n = 0; n < std::ssize(form.parts); ++n) {
    const FormPart& part = form.parts[n];
    const std::string prefix = part_prefix(n);
    NamedValues summary = summary_of(*part.form);
    summary.update({{"weight", part.weight}, {"floor", part.floor}});
    metadata.set(prefix + "form", json_text_of(summary));
    metadata.set(prefix + "options", json_text_of(part.settings));
    add_form(data.tensors, prefix, part.settings, *part.form, ranks);
  }
  const auto own_rows = [rows = std::move(data.own_rows)](std::string_view name) {
    const auto found = rows.find(name);
    return found != rows.end() ? std::optional(found->second) : std::nullopt;
  };
  return {"model", metadata, std::move(data.tensors), {ranks, own_rows}};
}

}  // namespace detail

/// Writes into a file that the caller commits, such as one of a `FileSet`.
inline void write_model(AtomicFile& file, const TrainedModel& model) {
  detail::write_tensors(&file, detail::contents_of(model, {}));
}

/// Writes one safetensors file. Whatever goes wrong, a file that was at `path` stays whole. If several ranks
/// have trained the model, each passes its share, and rank 0 writes the whole.
inline void save_model(const std::filesystem::path& path, const TrainedModel& model,
                       const Ranks& ranks = {}) {
  ranks.together([&] { detail::save_tensors(path, detail::contents_of(model, ranks)); });
}

}  // namespace drrec
