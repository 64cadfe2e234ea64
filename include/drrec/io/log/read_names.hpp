#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>

#include "drrec/data/item_names.hpp"
#include "drrec/io/log/detail/sniff/table_shape.hpp"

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

class NamesReader {
 public:
  explicit NamesReader(const std::filesystem::path& path) : input_(path), shape_(find_table(input_)) {
    if (shape_.delimiter.mark.empty() || shape_.names.size() < 2)
      input_.fail_file("names need a row for each item, with a tab or a comma between its ID and its name");
    // Among IDs and names that are all words, only a known name tells a header from a row.
    if (shape_.header.empty() && !shape_.sample.empty()) {
      const SampleRow& first = shape_.sample.front();
      const auto is_known = [](const std::string& field) { return name_column_rank(field) > 0; };
      if (std::ranges::any_of(first.fields, is_known)) {
        shape_.names = first.fields;
        shape_.header = first.text;
      }
    }
  }

  ItemNames read(const NamesOptions& options) {
    const std::size_t id = given("id_column", options.id_column).value_or(best(id_column_rank).value_or(0));
    const std::size_t none = shape_.names.size(), next = (id + 1) % none;
    const std::size_t category =
        given("category_column", options.category_column).value_or(best(category_column_rank).value_or(none));
    const auto is_word = [&](const SampleRow& row) {
      return next < row.fields.size() && !parse_number(row.fields[next]);
    };
    const bool may_name =
        shape_.header.empty() || (next != category && std::ranges::any_of(shape_.sample, is_word));
    const std::size_t name = given("name_column", options.name_column)
                                 .value_or(best(name_column_rank).value_or(may_name ? next : none));
    input_.pass(shape_.bytes_above, shape_.lines_above);
    ItemNames names;
    for (TextRows rows(input_, shape_.delimiter, shape_.header, none); rows.next();) {
      const Fields& fields = rows.fields();
      if (filled_width(fields) > none) {
        input_.fail_line(rows.line(),
                         "this row has more fields than the others; put quotes around those with ",
                         shape_.delimiter.name);
      }
      const auto field = [&](std::size_t column) { return column < fields.size() ? fields[column] : ""; };
      if (!field(id).empty()) names.add(field(id), field(name), field(category));
    }
    if (names.items().size() == 0) input_.fail_file("it has no names");
    return names;
  }

 private:
  /// The first column of the highest rank above 0.
  [[nodiscard]] std::optional<std::size_t> best(int (*rank)(const std::string&)) const {
    const auto found = std::ranges::max_element(shape_.names, {}, rank);
    return rank(*found) > 0 ? std::optional<std::size_t>(found - shape_.names.begin()) : std::nullopt;
  }

  [[nodiscard]] std::optional<std::size_t> given(const char* option, const std::string& column) const {
    if (column.empty()) return std::nullopt;
    for (std::size_t c = 0; c < shape_.names.size(); ++c) {
      if (lower_case(shape_.names[c]) == lower_case(column) || sentence(c + 1) == column) return c;
    }
    input_.fail_file("it has no column ", shown(column), "; correct `", option, '`');
  }

  Input input_;
  TableShape shape_;
};

}  // namespace detail

/// Reads a table of items. Without a header that says otherwise, the ID is first and the name second.
inline ItemNames read_names(const std::filesystem::path& path, const NamesOptions& options = {}) {
  return detail::NamesReader(path).read(options);
}

}  // namespace drrec
