#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "drrec/data/item_table.hpp"
#include "drrec/io/log/detail/side_table.hpp"

/// Decides what is made of each column of a table of items. docs/items.md has the rules.
namespace drrec::detail {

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

/// About a thousand of its values, for finding a column's kind.
struct SomeCells {
  explicit SomeCells(const std::vector<std::string>& cells) {
    const std::size_t step = cells.size() / 1000 + 1;
    for (std::size_t first = 0; first < step && values.size() < 500; ++first) {
      for (std::size_t row = first; row < cells.size(); row += step) {
        if (!cells[row].empty()) values.emplace_back(cells[row]);
      }
    }
  }

  /// Whether `test` holds for more than `share` of them.
  [[nodiscard]] bool mostly(const std::function<bool(std::string_view)>& test, double share) const {
    return std::ranges::count_if(values, test) > share * std::ssize(values);
  }

  [[nodiscard]] bool have(char mark, double share) const {
    return mostly([mark](std::string_view cell) { return cell.find(mark) != cell.npos; }, share);
  }

  std::vector<std::string_view> values;
};

/// What divides a column's cells into lists, or nothing. Prose has commas too, so those need a name that says
/// so.
DRREC_COLD inline std::string list_mark_of(const ItemColumn& column, const SomeCells& cells) {
  if (cells.have(ItemColumn::mark, 0)) return {ItemColumn::mark};
  if (cells.mostly(is_bracketed, 0.9)) return ",";
  if (lower_case(column.name).ends_with(":token_seq")) return " ";
  const bool is_list = column.kind == ColumnKind::list || category_column_rank(column.name) > 0 ||
                       has_any(plain_name(column.name),
                               {"tags", "keywords", "labels", "authors", "artists", "actors", "topics"});
  for (const char mark : std::string_view(is_list ? "|>;," : "|")) {
    if (cells.have(mark, is_list ? 0.02 : 0.1)) return {mark};
  }
  return "";
}

DRREC_COLD inline ColumnKind kind_of(const ItemColumn& column) {
  const SomeCells cells(column.cells);
  const std::string name = plain_name(column.name);
  if (is_among(name, {"added", "addedat", "addedon", "dateadded", "availablefrom", "availableat",
                      "launchdate", "launchedat"}))
    return ColumnKind::added;
  if (column.is_name) return ColumnKind::text;
  const auto is_link_or_date = [](std::string_view cell) {
    return cell.starts_with("http") || cell.starts_with('/') || (!parse_number(cell) && format_of_date(cell));
  };
  if (cells.values.empty() || cells.mostly(is_link_or_date, 0.5)) return ColumnKind::none;
  if (!list_mark_of(column, cells).empty()) return ColumnKind::list;
  if (column.is_category || name.ends_with("id") || name.ends_with("code") ||
      has_any(name, {"brand", "author", "artist", "manufacturer", "vendor"}))
    return ColumnKind::category;
  if (cells.mostly([](std::string_view cell) { return parse_number(cell).has_value(); }, 0.9))
    return ColumnKind::number;
  IdMap distinct;
  for (const std::string_view cell : cells.values) distinct.add(cell);
  const bool is_long = cells.mostly([](std::string_view cell) { return cell.size() > 40; }, 0.5);
  return !is_long && (2 * Size{distinct.size()} <= std::ssize(cells.values) || !cells.have(' ', 0.5))
             ? ColumnKind::category
             : ColumnKind::text;
}

/// Up to ten ranges, with equally many of the numbers in each.
DRREC_COLD inline std::vector<double> bounds_of(const std::vector<std::string>& cells) {
  std::vector<double> numbers, bounds;
  for (const std::string& cell : cells) {
    if (const auto number = parse_number(cell)) numbers.push_back(*number);
  }
  std::sort(numbers.begin(), numbers.end());
  for (std::size_t n = 1; n < 10 && !numbers.empty(); ++n) {
    // Where many are equal, the next range starts after them.
    const auto at = std::upper_bound(numbers.begin(), numbers.end(), numbers[(numbers.size() - 1) * n / 10]);
    if (at != numbers.end() && (bounds.empty() || *at > bounds.back())) bounds.push_back(*at);
  }
  return bounds;
}

/// Adds the values of `more` that a cell of a category or a list lacks.
inline void add_values(std::string& cell, std::string_view more, std::string_view mark) {
  Fields values;
  split_list(more, mark, values);
  const std::string between{ItemColumn::mark};
  for (std::string_view value : values) {
    value = value.substr(std::min(value.find_first_not_of("['\""), value.size()));  // Lists may be nested.
    value = without_point_zero(value.substr(0, value.find_last_not_of("]'\"") + 1));
    if (!value.empty() &&
        sentence(between, cell, between).find(sentence(between, value, between)) == std::string::npos)
      cell.append(cell.empty() ? "" : between).append(value);
  }
}

}  // namespace drrec::detail
