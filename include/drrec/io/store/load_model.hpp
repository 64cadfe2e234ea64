#pragma once

#include <algorithm>
#include <array>
#include <filesystem>
#include <string>

#include "drrec/io/store/detail/tensor_reader.hpp"
#include "drrec/serve/trained_model.hpp"

/// Reading model files. docs/model-file.md has the format.
namespace drrec {
namespace detail {

/// In the order of `FormKind`.
inline constexpr std::array<const char*, 5> form_names{"prior", "vectors", "encoder", "item_to_item",
                                                       "blend"};

/// Whether a tensor is one of those that every model file has. All others belong to the form.
inline bool is_data_tensor(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find('.'));
  return stem == "user_ids" || stem == "item_ids" || stem == "histories" || stem == "also_seen" ||
         stem == "item_counts" || stem == "events" || stem == "disliked" || stem == "taken_files" ||
         stem == "table" || stem == "declined";
}

DRREC_COLD inline std::vector<std::string_view> read_texts(const Tensors& tensors, const std::string& name) {
  const auto offsets = tensors.get<Size>(name + ".offsets");
  const auto bytes = tensors.get<char>(name + ".bytes");
  require(!offsets.empty() && offsets[0] == 0 && offsets[offsets.size() - 1] == bytes.size() &&
              std::is_sorted(offsets.begin(), offsets.end()),
          "its ", name, ".offsets do not rise from 0 to the number of bytes");
  std::vector<std::string_view> texts(offsets.size() - 1);
  for (Size n = 0; n + 1 < offsets.size(); ++n)
    texts[n] = {bytes.data() + offsets[n], static_cast<std::size_t>(offsets[n + 1] - offsets[n])};
  return texts;
}

DRREC_COLD inline IdMap read_id_map(const Tensors& tensors, const char* name) {
  IdMap ids;
  for (const std::string_view id : read_texts(tensors, name)) {
    if (const Index next = ids.size(); ids.add(id) != next) fail("its ", name, " hold ", shown(id), " twice");
  }
  return ids;
}

DRREC_COLD inline std::shared_ptr<const ItemTable> read_table_of_items(const Tensors& tensors) {
  std::vector<ItemColumn> columns;
  const std::vector<std::string_view> names = read_texts(tensors, "table.names"),
                                      cells = read_texts(tensors, "table.cells");
  const Span<const Index> kinds = tensors.get<Index>("table.kinds", {std::ssize(names), 4});
  const Span<const double> bounds = tensors.get<double>("table.bounds");
  const Span<const Index> offsets = tensors.get<Index>("table.rows.offsets");
  Size cell = 0, bound = 0;
  for (Size c = 0; c < std::ssize(names); ++c) {
    const Index* facts = &kinds[4 * c];
    const Size length = facts[0] == static_cast<Index>(ColumnKind::none) ? 0 : offsets.size() - 1;
    require(facts[0] >= 0 && facts[0] < std::ssize(column_kind_names) && facts[3] >= 0 && length >= 0 &&
                cell + length <= std::ssize(cells) && bound + facts[3] <= bounds.size(),
            "its table of items does not fit its columns");
    columns.push_back({std::string(names[c]),
                       static_cast<ColumnKind>(facts[0]),
                       {cells.begin() + cell, cells.begin() + cell + length},
                       {bounds.begin() + bound, bounds.begin() + bound + facts[3]},
                       facts[1] != 0,
                       facts[2] != 0});
    cell += length;
    bound += facts[3];
  }
  IdMap tokens = read_id_map(tensors, "table.tokens");
  Csr rows(tokens.size(), offsets, tensors.get<Index>("table.rows.tokens"));
  return std::make_shared<ItemTable>(std::move(columns), std::move(tokens), std::move(rows));
}

DRREC_COLD inline Csr read_rows(const Tensors& tensors, const char* name, const Ids& ids) {
  return {ids.items.size(), tensors.get<Index>(sentence(name, ".offsets"), {Size{ids.users.size()} + 1}),
          tensors.get<Index>(sentence(name, ".items"))};
}

/// What the names of a part's metadata and tensors start with.
inline std::string part_prefix(Size number) {
  return sentence("part", number, '.');
}

DRREC_COLD inline NamedValues read_object(TensorReader& file, const std::string& name) {
  const std::string text = file.text(name.c_str()),
                    complaint = sentence("its ", name, " are not a flat JSON object");
  return JsonReader(text, complaint.c_str()).flat_object();
}

DRREC_COLD inline Form form_in(const NamedValues& stored) {
  std::size_t kind = 0;
  while (kind < form_names.size() && stored["kind"] != form_names.at(kind)) ++kind;
  const auto vectors = stored["vectors_per_query"].as<double>();
  require(kind < form_names.size() && vectors >= 1 && vectors < 1e9,
          "its form is none that this drrec has; use a newer drrec");
  return {static_cast<FormKind>(kind), stored["scoring"] == "cosine" ? Scoring::cosine : Scoring::dot,
          static_cast<Index>(vectors)};
}

/// Older files of the first three models have no `form`, which follows from their settings.
DRREC_COLD inline Form implied_form(const Settings& settings) {
  const auto is = [&](const char* name, const char* value, const char* usual) {
    const Value* stored = settings.find(name);
    require(stored == nullptr || *stored == value || *stored == usual, "its option ", name, " must be ",
            usual, " or ", value);
    return stored != nullptr && *stored == value;
  };
  const Value& model = settings["model"];
  if (model == "popularity") return {};
  if (model == "drgnn")
    return {FormKind::vectors, is("loss", "softmax", "bpr") ? Scoring::cosine : Scoring::dot};
  require(model == "desmil", "its model is none that this drrec has; use a newer drrec");
  return form_in({{"kind", "encoder"},
                  {"scoring", is("scoring", "dot", "cosine") ? "dot" : "cosine"},
                  {"vectors_per_query", settings.number_or("interests", 2)}});
}

DRREC_COLD inline Form read_form(TensorReader& file, const Tensors& tensors, const Settings& settings) {
  Form form = file.has_text("form") ? form_in(read_object(file, "form")) : implied_form(settings);
  const auto take_tensors = [&](Form& into, const std::string& prefix) {
    for (Tensor tensor : tensors.all()) {
      if (is_data_tensor(tensor.name) || !tensor.name.starts_with(prefix)) continue;
      if (&into != &form) tensor.name.erase(0, prefix.size());
      into.tensors.put(tensor);
    }
  };
  take_tensors(form, form.kind == FormKind::combination ? "network." : "");
  for (Size n = 0; form.kind == FormKind::combination && n <= most_parts; ++n) {
    const std::string prefix = part_prefix(n);
    if (!file.has_text((prefix + "form").c_str())) break;
    const NamedValues stored = read_object(file, prefix + "form");
    const auto part = std::make_shared<Form>(form_in(stored));
    take_tensors(*part, prefix);
    form.parts.push_back({read_object(file, prefix + "options"), part, stored["weight"].as<double>(),
                          stored["floor"].as<double>()});
  }
  return form;
}

/// An array that a file may lack.
template <Storable T>
std::vector<T> read_values(const Tensors& tensors, const std::string& name) {
  const Span<const T> values = tensors.contains(name) ? tensors.get<T>(name) : Span<const T>();
  return {values.begin(), values.end()};
}

DRREC_COLD inline TimedEvents read_events(const Tensors& tensors, const std::string& name, const Ids& ids) {
  TimedEvents events{tensors.contains(name + ".offsets") ? read_rows(tensors, name.c_str(), ids) : Csr(),
                     read_values<Time>(tensors, name + ".times"),
                     read_values<float>(tensors, name + ".weights")};
  if (!tensors.contains(name + ".types")) return events;
  const std::vector<std::string_view> names = read_texts(tensors, name + ".type_names");
  events.types = {read_values<Index>(tensors, name + ".types"),
                  {names.begin(), names.end()},
                  tensors.get<Index>(name + ".target", {1})[0],
                  read_values<float>(tensors, name + ".type_weights")};
  return events;
}

DRREC_COLD inline TrainedModel read_model(TensorReader& file) {
  const Settings settings = read_object(file, "options");
  require(settings.contains("model"), "its options name no model");
  const Tensors tensors = file.tensors();
  TrainedModel model(settings, read_form(file, tensors, settings));
  model.keep_seen = file.text("keep_seen") == "true";
  model.ids.users = read_id_map(tensors, "user_ids");
  model.ids.items = read_id_map(tensors, "item_ids");
  model.histories = read_rows(tensors, "histories", model.ids);
  model.also_seen = read_rows(tensors, "also_seen", model.ids);
  if (tensors.contains("disliked.offsets")) model.disliked = read_rows(tensors, "disliked", model.ids);
  const Span<const Index> counts = tensors.get<Index>("item_counts", {model.items()});
  model.events = read_events(tensors, "events", model.ids);
  model.declined = read_events(tensors, "declined", model.ids);
  count_items(model);
  require(std::equal(counts.begin(), counts.end(), model.item_counts.begin()),
          "its item_counts are not those of its histories");
  if (tensors.contains("table.kinds")) model.table = read_table_of_items(tensors);
  if (tensors.contains("taken_files")) {
    const Span<const Size> taken = tensors.get<Size>("taken_files", {no_index, 2});
    for (Size n = 0; n < taken.size(); n += 2) model.taken.push_back({taken[n], taken[n + 1]});
  }
  for (const auto& [name, value] : file.has_text("reading") ? read_object(file, "reading") : NamedValues())
    model.reading.set(name, value.type() == Value::Type::text ? bytes_of_json_text(value.text()) : value);
  if (file.has_text("validation_metrics")) model.validation = read_object(file, "validation_metrics");
  if (file.has_text("notes")) model.notes = read_object(file, "notes");
  if (file.has_text("journals")) model.journals = read_object(file, "journals");
  check(model);
  return model;
}

DRREC_ONCE TrainedModel load_file(const char* path, TensorAccess access) {
  return with_tensors(path, "model", read_model, access);
}
#ifdef DRREC_COMPILED_SERVING
extern template TrainedModel load_file<>(const char*, TensorAccess);
#endif

}  // namespace detail

/// How `load_model` reads a file.
struct LoadOptions {
  /// Map the file in place of copying it, which is faster, and lets processes share its memory. It is for
  /// short-lived programs: a `cp` over the file crashes one that still uses the model. A rename does no harm.
  bool map = false;
};

/// Refuses a file that is cut short, altered or of a later format, before it allocates anything large.
inline TrainedModel load_model(const std::filesystem::path& path, LoadOptions options = {}) {
  return detail::load_file(path.c_str(),
                           options.map ? detail::TensorAccess::map : detail::TensorAccess::copy);
}

}  // namespace drrec
