#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "drrec/core/csr.hpp"
#include "drrec/data/item_names.hpp"
#include "drrec/data/log.hpp"

namespace drrec {

namespace detail {

inline Time time_now() {
  using namespace std::chrono;
  return duration_cast<microseconds>(system_clock::now().time_since_epoch()).count();
}

}  // namespace detail

/// What is made of a column of an `ItemTable`.
enum class ColumnKind {
  id,        ///< The items' IDs.
  text,      ///< Each word is a token. All such columns share their words.
  category,  ///< Each cell is one token.
  list,      ///< Each element of a cell is one token.
  number,    ///< The range that a number lies in is a token.
  added,     ///< The time from which an item is on offer.
  none       ///< Nothing. The cells are not kept.
};

/// The kinds as the program and model files name them, in the order above.
inline constexpr std::array<std::string_view, 7> column_kind_names{"id",     "text",  "category", "list",
                                                                   "number", "added", "none"};

/// One column of an `ItemTable`.
struct ItemColumn {
  std::string name;                    ///< As in the header, or else the column's number from 1.
  ColumnKind kind = ColumnKind::none;  ///< What is made of it.
  /// One for each item, and empty for no value. The values of a category or a list have `mark` between them.
  /// A time is in microseconds since 1970.
  std::vector<std::string> cells = {};
  std::vector<double> bounds = {};  ///< For numbers: where each range but the first starts, in rising order.
  bool is_name = false;             ///< Whether it holds the names that people see.
  bool is_category = false;         ///< Whether it holds the categories that diverse lists go by.

  static constexpr char mark = '\x1F';  ///< ASCII's unit separator.
};

/// Calls its second argument with each word of a text. `split_words` of `drrec/text.hpp` is one.
using WordSplitter = std::function<void(std::string_view, const std::function<void(std::string_view)>&)>;

/// What items are: their names, their tokens, and from when they are on offer. `read_items` makes one from a
/// file. Its rows are numbered as `items()` is.
class ItemTable : public ItemNames {
 public:
  /// One column must hold distinct IDs. Text needs `split`. The tokens in `known` keep their numbers.
  DRREC_COLD explicit ItemTable(std::vector<ItemColumn> columns, const WordSplitter& split = {},
                                IdMap known = {})
      : columns_(std::move(columns)), tokens_(std::move(known)) {
    take_rows();
    std::vector<Index> offsets{0}, all;
    const std::function<void(std::string_view)> add_word = [&](std::string_view word) {
      all.push_back(tokens_.add(word));
    };
    for (Index row = 0; row < items().size(); ++row) {
      for (const ItemColumn& column : columns_) {
        if (column.kind == ColumnKind::none || column.cells[row].empty()) continue;
        const std::string_view cell = column.cells[row];
        if (column.kind == ColumnKind::text) {
          detail::require(split != nullptr,
                          "a column of text needs `split_words`; include drrec/text.hpp, and pass it");
          split(cell, add_word);
        } else if (column.kind == ColumnKind::number) {
          add_word(range_of(column, detail::parse_number(cell).value_or(0)));
        }
        for (std::size_t at = 0, end = 0;
             (column.kind == ColumnKind::category || column.kind == ColumnKind::list) && at < cell.size();
             at = end + 1) {
          end = std::min(cell.find(ItemColumn::mark, at), cell.size());
          add_word(strings::sentence(column.name, '=', detail::lower_case(cell.substr(at, end - at))));
        }
      }
      offsets.push_back(detail::to_index("the items' tokens", std::ssize(all)));
    }
    rows_ = Csr(tokens_.size(), offsets, all);
  }

  /// The same with the tokens given, as a model file has them.
  DRREC_COLD ItemTable(std::vector<ItemColumn> columns, IdMap tokens, Csr rows)
      : columns_(std::move(columns)), tokens_(std::move(tokens)), rows_(std::move(rows)) {
    take_rows();
    detail::require(rows_.rows() == items().size() && rows_.cols() == tokens_.size(),
                    "the table's tokens do not fit its items");
  }

  [[nodiscard]] const std::vector<ItemColumn>& columns() const { return columns_; }  ///< As they were given.
  /// Each word, and each value of a category as "brand=acme".
  [[nodiscard]] const IdMap& tokens() const { return tokens_; }
  [[nodiscard]] const Csr& rows() const { return rows_; }  ///< Each item's tokens, with repeats.

  /// Whether a column holds the names that people see.
  [[nodiscard]] bool has_names() const { return std::ranges::any_of(columns_, &ItemColumn::is_name); }

  /// When an item is on offer from. It is the least time for one that has none, or that is not in the table.
  [[nodiscard]] Time added(std::string_view item) const {
    const Index row = added_.empty() ? no_index : items().match(item);
    return row != no_index ? added_[row] : std::numeric_limits<Time>::min();
  }

  /// The first `count` of `ids` that have been added by a time, by their numbers. Null if all are.
  [[nodiscard]] DRREC_COLD std::shared_ptr<const std::vector<Index>> on_offer(const IdMap& ids, Index count,
                                                                              Time at) const {
    std::vector<Index> offered;
    for (Index item = 0; item < count; ++item) {
      if (added(ids.id(item)) <= at) offered.push_back(item);
    }
    return std::ssize(offered) < count ? std::make_shared<const std::vector<Index>>(std::move(offered))
                                       : nullptr;
  }

 private:
  using ItemNames::add;

  DRREC_COLD void take_rows() {
    const auto id = std::ranges::find(columns_, ColumnKind::id, &ItemColumn::kind);
    detail::require(id != columns_.end(), "a table of items needs a column of IDs");
    const ItemColumn *names = nullptr, *categories = nullptr;
    for (const ItemColumn& column : columns_) {
      if (column.kind == ColumnKind::none) continue;
      detail::require(column.cells.size() == id->cells.size(),
                      "the columns of a table of items must be equally long");
      if (column.is_name) names = &column;
      if (column.is_category) categories = &column;
      if (column.kind != ColumnKind::added) continue;
      added_.clear();
      for (const std::string& cell : column.cells)
        added_.push_back(detail::parse_whole(cell).value_or(std::numeric_limits<Time>::min()));
    }
    for (std::size_t row = 0; row < id->cells.size(); ++row) {
      add(id->cells[row], names != nullptr ? names->cells[row] : std::string_view(),
          categories != nullptr ? categories->cells[row] : std::string_view());
    }
    detail::require(items().size() == std::ssize(id->cells), "a table of items must have each ID once");
  }

  static std::string range_of(const ItemColumn& column, double number) {
    const auto end = std::upper_bound(column.bounds.begin(), column.bounds.end(), number);
    std::string token = column.name + '=';
    if (end != column.bounds.begin()) token += strings::shortest(end[-1]);
    token += "..";
    return end != column.bounds.end() ? token + strings::shortest(*end) : token;
  }

  std::vector<ItemColumn> columns_;
  IdMap tokens_;
  Csr rows_;
  std::vector<Time> added_;
};

}  // namespace drrec
