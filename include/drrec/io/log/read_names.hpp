#pragma once

#include <algorithm>
#include <filesystem>

#include <string>

#include "drrec/data/item_names.hpp"
#include "drrec/io/log/detail/side_table.hpp"

namespace drrec {

namespace detail {

/// How strongly a column's name suggests each of the three roles in a table of names.
inline int id_column_rank(const std::string& name) {
  const int rank = name_rank(name, Role::item);
  return plain_name(name) == "id" ? 5 : 2 * rank - (plain_name(name).ends_with("name") ? 2 * rank : 0);
}

inline int category_column_rank(const std::string& name) {
  const std::string plain = plain_name(name);
  const auto has = [&](std::string_view part) { return plain.find(part) != std::string::npos; };
  return has("categor") || has("genre") || has("department") ? 1 : 0;
}

inline int name_column_rank(const std::string& name) {
  const std::string plain = plain_name(name);
  if (category_column_rank(name) > 0) return 0;
  for (const std::string_view ending : {"name", "title", "description"}) {
    if (!plain.ends_with(ending)) continue;
    const std::string_view owner = std::string_view(plain).substr(0, plain.size() - ending.size());
    if (owner.empty() || owner == "prod" || name_rank(owner, Role::item) > 0)
      return ending == "description" ? 1 : 2;
  }
  return 0;
}

}  // namespace detail

/// Reads a table of items. Without a header that says otherwise, the ID is first and the name second.
DRREC_COLD inline ItemNames read_names(const std::filesystem::path& path, const NamesOptions& options = {}) {
  detail::SideTable table(path);
  detail::TableShape& shape = table.shape;
  if (shape.delimiter.mark.empty() || shape.names.size() < 2)
    table.input.fail_file(
        "names need a row for each item, with a tab or a comma between its ID and its name");
  // Among IDs and names that are all words, only a known name tells a header from a row.
  if (shape.header.empty() && !shape.sample.empty() &&
      std::ranges::any_of(shape.sample[0].fields, detail::name_column_rank)) {
    shape.names = shape.sample[0].fields;
    shape.header = shape.sample[0].text;
  }
  const detail::Columns columns(table.input, shape.names, shape.sample);
  const auto chosen = [&](const std::string& given, const char* option, int (*rank)(const std::string&)) {
    return given.empty() ? table.best(rank) : columns.find(given, option);
  };
  const Index id = std::max(chosen(options.id_column, "`id_column`", detail::id_column_rank), 0),
              category = chosen(options.category_column, "`category_column`", detail::category_column_rank),
              next = (id + 1) % columns.count();
  Index name = chosen(options.name_column, "`name_column`", detail::name_column_rank);
  if (name == no_index && (shape.header.empty() || (next != category && !columns.holds_numbers(next))))
    name = next;
  ItemNames names;
  table.read([&](const detail::Fields& row, Size /*line*/) {
    if (!row[id].empty())
      names.add(row[id], name != no_index ? row[name] : "", category != no_index ? row[category] : "");
  });
  if (names.items().size() == 0) table.input.fail_file("it has no names");
  return names;
}

}  // namespace drrec
