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

  [[nodiscard]] bool repeat() const {
    IdMap distinct;
    for (const std::string_view cell : values) distinct.add(cell);
    return 2 * Size{distinct.size()} <= std::ssize(values);
  }

  template <std::copyable Mark>
  [[nodiscard]] bool have(Mark mark, double share) const {
    return mostly([mark](std::string_view cell) { return cell.find(mark) != cell.npos; }, share);
  }

  std::vector<std::string_view> values;
};

/// A number with any currency or unit beside it, as in $1,200.50, 12.99 USD or 3,5 kg.
inline std::optional<double> amount_in(std::string_view cell) {
  const auto is_sign = [](char c) { return c == '$' || c == '%' || c == ' ' || (c & 0x80) != 0; };
  const std::size_t length = cell.size();
  if (const std::size_t space = cell.rfind(' ');
      space < length && length - space <= 4 && !is_digit(cell.back()))
    cell = cell.substr(0, space);
  while (!cell.empty() && is_sign(cell.front())) cell.remove_prefix(1);
  while (!cell.empty() && is_sign(cell.back())) cell.remove_suffix(1);
  if (length - cell.size() > 4) return std::nullopt;
  std::string number(cell);
  const std::size_t comma = cell.rfind(','), point = cell.rfind('.');
  if (std::max(comma, point) < cell.size() || may_mark_thousands(cell, ','))
    std::erase(number, comma < point ? ',' : '.');
  return parse_number(number);
}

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
    if (cells.have(mark, is_list ? 0.02 : 0.1) && (is_list || !cells.have(" | ", 0.05))) return {mark};
  }
  return "";
}

inline bool names_a_category(const std::string& plain) {
  return plain.ends_with("id") || plain.ends_with("code") ||
         is_among(plain, {"gtin", "ean", "upc", "isbn"}) ||
         has_any(plain, {"brand", "author", "artist", "manufacturer", "vendor"});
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
  if (column.is_category || names_a_category(name)) return ColumnKind::category;
  if (cells.mostly([](std::string_view cell) { return amount_in(cell).has_value(); }, 0.9))
    return ColumnKind::number;
  // Some scripts have no spaces.
  const auto may_be_words = [](std::string_view cell) {
    return std::ranges::any_of(cell, [](char c) { return c == ' ' || (c & 0x80) != 0; });
  };
  const bool is_long = cells.mostly([](std::string_view cell) { return cell.size() > 40; }, 0.5);
  return is_long || (!cells.repeat() && cells.mostly(may_be_words, 0.5)) ? ColumnKind::text
                                                                         : ColumnKind::category;
}

/// For a column whose heading does not say so.
inline bool may_be_names(const ItemColumn& column) {
  const ColumnKind kind = kind_of(column);
  return kind == ColumnKind::text || (kind == ColumnKind::category && !SomeCells(column.cells).repeat() &&
                                      !names_a_category(plain_name(column.name)));
}

/// Up to ten ranges, with equally many of the numbers in each.
DRREC_COLD inline std::vector<double> bounds_of(const std::vector<std::string>& cells) {
  std::vector<double> numbers, bounds;
  for (const std::string& cell : cells) {
    if (const auto number = amount_in(cell)) numbers.push_back(*number);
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
    // Lists may be nested, or hold objects, whose values count.
    if (more.starts_with("[{")) value.remove_prefix(std::min(value.rfind(':') + 1, value.size()));
    value = value.substr(std::min(value.find_first_not_of("['\" "), value.size()));
    value = without_point_zero(value.substr(0, value.find_last_not_of("]}'\"") + 1));
    if (!value.empty() &&
        sentence(between, cell, between).find(sentence(between, value, between)) == std::string::npos)
      cell.append(cell.empty() ? "" : between).append(value);
  }
}

}  // namespace drrec::detail
