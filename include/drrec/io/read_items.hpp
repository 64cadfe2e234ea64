#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "drrec/io/detail/item_columns.hpp"

/// Reads tables with a row for each item. docs/items.md has the rules.
namespace drrec {

/// A table as text, before anything is made of it.
struct TextTable {
  std::string name = "the table of items";             ///< For messages.
  std::vector<std::string> header = {};                ///< A name for each column, or empty ones.
  std::vector<std::vector<std::string>> columns = {};  ///< Each column's cells.
};

/// For `read_items` and `item_table`.
struct ItemTableOptions {
  /// Overrules what is found, as "price=number". A column is a name, or a number from 1. Beside the kinds,
  /// "name" and "group" choose the names that people see and the categories that diverse lists go by.
  std::vector<std::string> column_kinds = {};
  WordSplitter split = {};  ///< Needed for columns of text.
  /// A table to add to. Its columns keep their kinds and ranges, and its rows stay unless the new table has
  /// them too.
  const ItemTable* earlier = nullptr;
  std::vector<std::string>* warnings = nullptr;  ///< If given, it is told what was left out.
  const IdMap* catalogue = nullptr;              ///< If given, the column of IDs is one that has these items.
  std::optional<DateOrder> date_order = {};      ///< For dates that do not show it.
};

namespace detail {

DRREC_COLD inline TextTable read_text_table(const std::filesystem::path& path) {
  SideTable file(path);
  TableShape& shape = file.shape;
  // In a log, "7<tab>12 31 5" is a list. Here it is an ID and one cell.
  if (shape.delimiter.mark.empty()) shape = find_table(file.input, {.delimiter = "tabs"});
  if (shape.names.size() < 2)
    file.input.fail_file("it needs a row for each item, with a tab or a comma between its ID and its name");
  if (shape.header.starts_with('{') || (!shape.sample.empty() && shape.sample[0].text.starts_with('{')))
    file.input.fail_file("it looks like JSON; save it as CSV, with a row for each item");
  // Among IDs and names that are all words, only a known name tells a header from a row.
  const auto is_known = [](const std::string& name) {
    return name_column_rank(name) > 0 || plain_name(name) == "id";
  };
  if (shape.header.empty() && !shape.sample.empty() &&
      std::ranges::any_of(shape.sample[0].fields, is_known)) {
    shape.names = shape.sample[0].fields;
    shape.header = shape.sample[0].text;
  }
  TextTable table{file.input.name(), shape.names, std::vector<std::vector<std::string>>(shape.names.size())};
  file.read([&](const Fields& row, Size /*line*/) {
    for (std::size_t c = 0; c < row.size(); ++c) table.columns[c].emplace_back(row[c]);
  });
  return table;
}

/// Makes the columns of an `ItemTable` from text.
class ItemColumns {
 public:
  /// Finds the columns of IDs, names and categories, and takes any kinds that are given or remembered.
  DRREC_COLD ItemColumns(TextTable text, const ItemTableOptions& options)
      : file_(text.name), options_(options), is_settled_(text.header.size()) {
    const Sample none;
    const Columns header(file_, text.header, none);
    require(header.count() > 0 && text.columns.size() == text.header.size(), text.name,
            ": it needs columns, each with a name");
    for (Index c = 0; c < header.count(); ++c) {
      ItemColumn& column = all.emplace_back(ItemColumn{
          text.header[c].empty() ? sentence(c + 1) : text.header[c], {}, std::move(text.columns[c])});
      if (column.cells.size() != all[0].cells.size()) file_.fail_file("its columns must be equally long");
      for (std::string& cell : column.cells) cell.resize(is_word_for_none(cell) ? 0 : cell.size());
      // A column with no heading among those that have one is the index of a data frame.
      is_settled_[c] =
          header.has_names() && (text.header[c].empty() || text.header[c].starts_with("Unnamed: "));
      if (const ItemColumn* old = earlier_column(column.name)) {
        column = {old->name, old->kind, std::move(column.cells), old->bounds};
        is_settled_[c] = old->kind != ColumnKind::id;
        id = old->kind == ColumnKind::id ? c : id;
        name = old->is_name ? c : name;
        category = old->is_category ? c : category;
      }
    }
    for (const std::string& rule : options.column_kinds) overrule(header, rule);
    if (id == no_index) id = id_column(text.header);
    const bool is_name_given = name != no_index;
    if (category == no_index && earlier_with(&ItemColumn::is_category) == nullptr)
      category = best(text.header, category_column_rank);
    if (name == no_index) name = best(text.header, name_column_rank);
    if (const Index next = (id + 1) % header.count();
        name == no_index && next != id && next != category && !is_settled_[next] && may_be_names(all[next]))
      name = next;
    const ItemColumn* old_names = earlier_with(&ItemColumn::is_name);
    if (old_names == nullptr) return;
    if (!header.has_names() && all.size() > 2 && earlier_column(all[1].name) == nullptr)
      file_.fail_file("it needs a header, as the model's table had");
    // The names may come under another heading, but no other column takes their place.
    if (name == no_index || is_settled_[name]) return;
    if (is_name_given || !header.has_names() || name_column_rank(all[name].name) > 1) {
      all[name].name = old_names->name;
    } else {
      name = no_index;
    }
  }

  /// With one row for each item, after those of the earlier table.
  DRREC_COLD std::vector<ItemColumn> finish() && {
    std::vector<ItemColumn> merged =
        options_.earlier != nullptr ? options_.earlier->columns() : std::vector<ItemColumn>();
    IdMap ids = options_.earlier != nullptr ? options_.earlier->items() : IdMap();
    std::vector<Index> rows;
    for (const std::string& cell : all[id].cells)
      rows.push_back(cell.empty() ? no_index : ids.add(plain_id(cell)));
    if (std::ranges::count(rows, no_index) == std::ssize(rows))
      file_.fail_file("it has no item; it needs a row for each");
    warn(std::ranges::count(rows, no_index), "row", "with no ID left out");
    std::vector<std::string> odd;
    check_odd_ids(file_, ids, "item", false, odd);
    if (merged.empty()) merged.push_back({all[id].name, ColumnKind::id});
    for (Index c = 0; c < std::ssize(all); ++c) {
      ItemColumn& own = all[c];
      const ItemColumn* old = earlier_column(own.name);
      const bool is_empty = std::ranges::count(own.cells, "") == std::ssize(own.cells);
      if (c == id || (old != nullptr ? old->kind == ColumnKind::id : is_empty && !is_settled_[c])) continue;
      own.is_name = c == name;
      own.is_category = c == category;
      if (!is_settled_[c]) own.kind = kind_of(own);
      if (old != nullptr && old->kind != own.kind && old->kind != ColumnKind::none &&
          own.kind != ColumnKind::none)
        file_.fail_file("the model has column ", shown(own.name),
                        " as another kind; to change that, train it again");
      if (own.kind == ColumnKind::number && own.bounds.empty()) own.bounds = bounds_of(own.cells);
      ItemColumn& target =
          old == nullptr ? merged.emplace_back() : *std::ranges::find(merged, own.name, &ItemColumn::name);
      target = {own.name,
                own.kind,
                std::move(target.cells),
                own.bounds,
                own.is_name && own.kind != ColumnKind::none,
                own.is_category};
      if (own.kind != ColumnKind::none) fill(target, own, rows, ids.size());
    }
    for (ItemColumn& column : merged) column.cells.resize(column.kind == ColumnKind::none ? 0 : ids.size());
    for (Index row = 0; row < ids.size(); ++row) merged[0].cells[row] = ids.id(row);
    return merged;
  }

  std::vector<ItemColumn> all;
  Index id = no_index, name = no_index, category = no_index;

 private:
  static Index best(const std::vector<std::string>& header, int (*rank)(const std::string&)) {
    const auto found = std::ranges::max_element(header, {}, rank);
    return rank(*found) > 0 ? static_cast<Index>(found - header.begin()) : no_index;
  }

  /// By the header. Exports often have several columns of IDs, so one that has far more of the catalogue
  /// wins.
  [[nodiscard]] DRREC_COLD Index id_column(std::vector<std::string> header) const {
    for (std::size_t c = 0; c < header.size(); ++c) header[c].resize(is_settled_[c] ? 0 : header[c].size());
    const auto joins = [&](Index c) {
      IdMap found;
      for (const std::string& cell : all[c].cells) {
        if (options_.catalogue->match(cell) != no_index) found.add(cell);
      }
      return Size{found.size()};
    };
    Index chosen = std::max(best(header, id_column_rank), 0);
    for (Index c = 0; options_.catalogue != nullptr && c < std::ssize(all); ++c) {
      const std::string plain = plain_name(header[c]);
      if (c != chosen && (id_column_rank(header[c]) > 0 || plain.ends_with("sku") || plain == "handle") &&
          joins(c) > 2 * joins(chosen))
        chosen = c;
    }
    return chosen;
  }

  [[nodiscard]] const ItemColumn* earlier_with(bool ItemColumn::*role) const {
    if (options_.earlier == nullptr) return nullptr;
    const auto found = std::ranges::find(options_.earlier->columns(), true, role);
    return found != options_.earlier->columns().end() ? &*found : nullptr;
  }

  [[nodiscard]] const ItemColumn* earlier_column(const std::string& wanted) const {
    if (options_.earlier == nullptr) return nullptr;
    const std::vector<ItemColumn>& old = options_.earlier->columns();
    const auto found = std::ranges::find(old, lower_case(wanted),
                                         [](const ItemColumn& one) { return lower_case(one.name); });
    return found != old.end() ? &*found : nullptr;
  }

  DRREC_COLD void overrule(const Columns& header, const std::string& rule) {
    const std::size_t equals = rule.rfind('=');
    const std::string word = rule.substr(equals + 1);
    const auto* kind = std::ranges::find(column_kind_names, word);
    require<OptionError>(
        equals != std::string::npos && (kind != column_kind_names.end() || word == "name" || word == "group"),
        "`column_kinds` needs COLUMN=KIND, with text, category, list, number, added, none, id, name or "
        "group, not ",
        shown(rule));
    const Index c = header.find(rule.substr(0, equals), word == "id"      ? "`id_column`"
                                                        : word == "name"  ? "`name_column`"
                                                        : word == "group" ? "`category_column`"
                                                                          : "`column_kinds`");
    if (word == "id" || word == "name" || word == "group") {
      (word == "id" ? id : (word == "name" ? name : category)) = c;
    } else {
      all[c].kind = static_cast<ColumnKind>(kind - column_kind_names.begin());
      is_settled_[c] = true;
    }
  }

  /// An item's rows add up their categories. Of anything else, the first value stays.
  DRREC_COLD void fill(ItemColumn& target, ItemColumn& given, const std::vector<Index>& rows,
                       Index count) const {
    const std::string own_mark =
        given.kind == ColumnKind::list ? list_mark_of(given, SomeCells(given.cells)) : "";
    const std::string mark = own_mark.empty() ? std::string{ItemColumn::mark} : own_mark;
    if (given.kind == ColumnKind::added) convert_times(given);
    target.cells.resize(count);
    for (const Index row : rows) {
      if (row != no_index) target.cells[row].clear();
    }
    Size unreadable = 0, differing = 0;
    for (std::size_t n = 0; n < rows.size(); ++n) {
      std::string& cell = given.cells[n];
      if (rows[n] == no_index || cell.empty()) continue;

      std::string& kept = target.cells[rows[n]];
      if (given.kind == ColumnKind::category || given.kind == ColumnKind::list) {
        add_values(kept, cell, mark);
        continue;
      }
      if (given.kind == ColumnKind::number) {
        const std::optional<double> amount = amount_in(cell);
        cell = amount ? shortest(*amount) : "";
      }
      if (cell.empty()) {
        ++unreadable;
      } else if (kept.empty()) {
        kept = std::move(cell);
      } else {
        differing += kept != cell ? 1 : 0;
      }
    }
    if (const Size nameless = std::ranges::count(target.cells, ""); given.is_name && 5 * nameless > count)
      warn(nameless, "item", "with no " + shown(given.name) + "; check the column of IDs");
    warn(unreadable, "cell", "of column " + shown(given.name) + " left out as no number");
    warn(differing, "later row", "of an item had another " + shown(given.name) + ", and the first was kept");
  }

  /// A date that is not ambiguous, in any row, gives the order of day and month.
  DRREC_COLD void convert_times(ItemColumn& column) const {
    std::optional<DateOrder> order = options_.date_order;
    for (auto cell = column.cells.begin(); cell != column.cells.end() && !order; ++cell) {
      const bool by_day = any_time(*cell, DateOrder::day_first).has_value();
      if (by_day != any_time(*cell, DateOrder::month_first).has_value())
        order = by_day ? DateOrder::day_first : DateOrder::month_first;
    }
    for (std::string& cell : column.cells) {
      try {
        if (cell.starts_with("0000-00-00")) cell.clear();  // MySQL's missing date.
        // A small number is a year or a spreadsheet's count of days.
        require<OptionError>(parse_number(cell).value_or(1e7) >= 1e7, "");
        if (!cell.empty()) cell = sentence(parse_time(cell, order));
      } catch (const OptionError&) {
        file_.fail_file(shown(cell), " in column ", shown(column.name),
                        " is no time, or may be day-first or month-first; write it as 2024-01-31, or pass "
                        "`date_order` or `column_kinds = ",
                        column.name, "=none`");
      }
    }
  }

  void warn(Size count, const char* noun, const std::string& rest) const {
    if (count > 0 && options_.warnings != nullptr)
      options_.warnings->push_back(sentence(counted(count, noun), ' ', rest));
  }

  NamedFile file_;
  const ItemTableOptions& options_;
  std::vector<bool> is_settled_;
};

}  // namespace detail

/// Decides what each column is, and makes its tokens.
DRREC_COLD inline ItemTable item_table(TextTable text, const ItemTableOptions& options = {}) {
  return ItemTable(detail::ItemColumns(std::move(text), options).finish(), options.split,
                   options.earlier != nullptr ? options.earlier->tokens() : IdMap());
}

/// The same from a file of delimited text. Without a header, the ID is first and the name second.
inline ItemTable read_items(const std::filesystem::path& path, const ItemTableOptions& options = {}) {
  return item_table(detail::read_text_table(path), options);
}

/// What `NamesOptions` says, as `ItemTableOptions::column_kinds`.
inline std::vector<std::string> column_kinds(const NamesOptions& options) {
  std::vector<std::string> rules;
  for (const auto& [column, role] : {std::pair(&options.id_column, "=id"),
                                     {&options.name_column, "=name"},
                                     {&options.category_column, "=group"}}) {
    if (!column->empty()) rules.push_back(*column + role);
  }
  return rules;
}

/// Reads only the names and the categories of such a file.
DRREC_COLD inline ItemNames read_names(const std::filesystem::path& path, const NamesOptions& options = {}) {
  const ItemTableOptions roles{column_kinds(options)};
  detail::ItemColumns table(detail::read_text_table(path), roles);
  // A file of names has them somewhere.
  if (const auto next = static_cast<Index>((table.id + 1) % table.all.size());
      table.name == no_index && next != table.category &&
      detail::kind_of(table.all[next]) != ColumnKind::number)
    table.name = next;
  ItemNames names;
  for (std::size_t row = 0; row < table.all[0].cells.size(); ++row) {
    const auto cell = [&](Index column) {
      return column != no_index ? table.all[column].cells[row] : std::string_view();
    };
    if (!cell(table.id).empty()) names.add(cell(table.id), cell(table.name), cell(table.category));
  }
  detail::require(names.items().size() > 0, strings::printable(path.string()), ": it has no names");
  return names;
}

}  // namespace drrec
