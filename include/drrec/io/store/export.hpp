#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <vector>

#include "drrec/backend/cpu/cpu.hpp"
#include "drrec/io/file_set.hpp"

#include "drrec/serve/scorer.hpp"

namespace drrec {
namespace detail {

/// Version 1.0 of NumPy's format, for two or more dimensions. The values start at a multiple of 64 bytes.
inline void write_npy(AtomicFile& file, Span<const float> values, const Shape& shape) {
  using namespace std::string_view_literals;
  constexpr std::string_view magic = "\x93NUMPY\x01\x00"sv;
  std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (";
  for (const Size length : shape) header += std::to_string(length) + ", ";
  header += "), }";
  header.append(63 - (magic.size() + 2 + header.size()) % 64, ' ') += '\n';
  file.write(magic);
  file.write(std::string{static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)});
  file.write(header);
  file.write(bytes_of(values));
}

inline void write_ids(AtomicFile& file, const IdMap& ids) {
  for (Index n = 0; n < ids.size(); ++n) file.write(tsv_field(ids.id(n)) + '\n');
}

inline void write_seen(AtomicFile& file, const TrainedModel& model) {
  file.write("user\titem\n");
  for (Index user = 0; user < model.users(); ++user) {
    Queries one = Queries::over(model.items());
    add_user(one, model, user, false);
    const Csr seen = one.excluded.as_sets();
    for (const Index item : seen.columns())
      file.write(tsv_field(model.ids.users.id(user)) + '\t' + tsv_field(model.ids.items.id(item)) + '\n');
  }
}

}  // namespace detail

/// What `export_model` writes, and with how many threads.
struct ExportOptions {
  CpuOptions cpu = {};  ///< For the back end that computes the vectors.

  /// Also write `seen_name`: a TSV row for each user and each item that they have picked or rated too low.
  bool seen = false;
};

/// The file that `ExportOptions::seen` adds to the folder.
inline constexpr const char* seen_name = "seen_items.tsv";
/// The files of every export: two float32 arrays in NumPy's format, and the ID of each of their rows, one to
/// a line.
inline constexpr std::array<const char*, 4> export_names{"item_vectors.npy", "user_vectors.npy",
                                                         "item_ids.txt", "user_ids.txt"};

/// Writes the files of `export_names` into `folder`, together or not at all. The dot product of
/// a user's row and an item's is the served score, so they suit an inner-product index. An encoder has
/// a row for each of a user's vectors. A blend is refused. Returns the rows' width.
inline Index export_model(const std::filesystem::path& folder, const TrainedModel& model,
                          const ExportOptions& options,
                          const Encoders<Cpu>& encoders = built_in_encoders<Cpu>()) {
  detail::check(model);
  const FormPart part = detail::part_with_own_vectors(model.settings(), model.form());
  Cpu cpu(options.cpu);
  const Scorer<Cpu> scorer(cpu, part.settings, *part.form, model.users(), model.item_counts, encoders);
  Queries everyone = Queries::over(model.items());
  for (Index user = 0; user < model.users(); ++user) add_user(everyone, model, user, true);
  const std::vector<float> items = scorer.vectors().catalogue().plain_items(cpu),
                           users = scorer.vectors().catalogue().plain_queries(
                               cpu, scorer.vectors().query_vectors(cpu, everyone));
  const Size width = std::ssize(items) / std::max(model.items(), 1);
  detail::Shape user_shape{model.users(), width};
  if (part.form->kind == FormKind::encoder)
    user_shape.insert(user_shape.begin() + 1, part.form->vectors_per_query);

  FileSet files(folder);
  detail::write_npy(files.add(export_names[0]), items, {model.items(), width});
  detail::write_npy(files.add(export_names[1]), users, user_shape);
  detail::write_ids(files.add(export_names[2]), model.ids.items);
  detail::write_ids(files.add(export_names[3]), model.ids.users);
  if (options.seen) detail::write_seen(files.add(seen_name), model);
  files.commit();
  return static_cast<Index>(width);
}

/// The same, without the seen items.
inline Index export_vectors(const std::filesystem::path& folder, const TrainedModel& model,
                            const CpuOptions& options = {},
                            const Encoders<Cpu>& encoders = built_in_encoders<Cpu>()) {
  return export_model(folder, model, {options}, encoders);
}

}  // namespace drrec
