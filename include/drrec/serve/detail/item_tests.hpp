#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "drrec/data/where.hpp"
#include "drrec/serve/trained_model.hpp"

namespace drrec::detail {

/// Finds a model's items by their cells in its table. A column is indexed when it is first tested. Any number
/// of threads may call it at once.
class ItemTests {
 public:
  explicit ItemTests(const TrainedModel& model) : columns_(model.table ? model.table->columns().size() : 0) {}

  /// Clears the mark of each item that fails the test.
  DRREC_COLD void apply(const TrainedModel& model, const Where& where, std::vector<char>& passes) const {
    using Test = Where::Test;
    const std::size_t number = column_of(model, where.column);
    const ItemColumn& cells = model.table->columns()[number];
    Column& column = columns_[number];
    std::call_once(column.once, [&] { column.index(model, cells); });
    const bool by_text = where.test == Test::equal || where.test == Test::not_equal;
    const std::optional<double> bound =
        where.values.size() == 1 ? parse_number(where.values[0]) : std::nullopt;
    require<OptionError>(by_text || bound, "`only` compares column ", shown(cells.name),
                         " by size, and needs one number");
    require<OptionError>(by_text || column.has_numbers, "`only` compares column ", shown(cells.name),
                         " by size, and it holds no numbers");
    std::vector<char> matches(column.values.size());
    for (Size n = 0; by_text && n < std::ssize(where.values); ++n) {
      if (const Index value = column.values.find(key_of(cells, where.values[n])); value != no_index)
        matches[value] = 1;
    }
    for (Index value = 0; !by_text && value < column.values.size(); ++value) {
      const double x = column.numbers[value], limit = bound.value_or(0);
      matches[value] =
          x == limit ? where.test == Test::at_most || where.test == Test::at_least
                     : (where.test == Test::less || where.test == Test::at_most ? x < limit : x > limit);
    }
    const Index *offsets = column.of_item.offsets().data(), *values = column.of_item.columns().data();
    for (Index item = 0; item < model.items(); ++item) {
      const bool found = std::any_of(values + offsets[item], values + offsets[item + 1],
                                     [&](Index value) { return matches[value] != 0; });
      if (found == (where.test == Test::not_equal)) passes[item] = 0;
    }
  }

 private:
  struct Column {
    std::once_flag once;
    IdMap values;
    std::vector<double> numbers;  ///< Of each value, or NaN.
    bool has_numbers = false;
    Csr of_item;

    DRREC_COLD void index(const TrainedModel& model, const ItemColumn& column) {
      std::vector<Index> offsets{0}, all;
      for (Index item = 0; item < model.items(); ++item) {
        const Index row = model.table->items().match(model.ids.items.id(item));
        const std::string_view cell = row != no_index ? column.cells[row] : std::string_view();
        for (std::size_t at = 0, end = 0; at < cell.size(); at = end + 1) {
          end = std::min(cell.find(ItemColumn::mark, at), cell.size());
          all.push_back(values.add(key_of(column, cell.substr(at, end - at))));
        }
        offsets.push_back(to_index("the items' values", std::ssize(all)));
      }
      of_item = Csr(values.size(), offsets, all);
      for (Index value = 0; value < values.size(); ++value) {
        numbers.push_back(parse_number(values.id(value)).value_or(std::numeric_limits<double>::quiet_NaN()));
        has_numbers = has_numbers || !std::isnan(numbers.back());
      }
    }
  };

  /// Equal for the spellings of one value. Only an ID keeps its case.
  static std::string key_of(const ItemColumn& column, std::string_view text) {
    const std::optional<double> number =
        column.kind == ColumnKind::number ? parse_number(text) : std::nullopt;
    if (number) return shortest(*number);
    return column.kind == ColumnKind::id ? std::string(plain_id(text)) : lower_case(plain_id(text));
  }

  DRREC_COLD static std::size_t column_of(const TrainedModel& model, const std::string& name) {
    require<OptionError>(model.table != nullptr,
                         "`only` needs a model that was trained or updated with a table of `items`");
    const std::vector<ItemColumn>& all = model.table->columns();
    std::string names;
    for (std::size_t n = 0; n < all.size(); ++n) {
      const bool has_values = all[n].kind != ColumnKind::none && all[n].kind != ColumnKind::added;
      if (has_values) names += sentence(names.empty() ? "" : ", ", shown(all[n].name));
      if (lower_case(all[n].name) != lower_case(name)) continue;
      require<OptionError>(has_values, "`only` cannot test column ", shown(name),
                           all[n].kind == ColumnKind::added
                               ? ", which holds times"
                               : ", whose cells the model did not keep; give it a kind with `column_kinds`");
      return n;
    }
    fail<OptionError>("`only`: the model's table has no column ", shown(name), "; it has ", names);
  }

  mutable std::vector<Column> columns_;
};

}  // namespace drrec::detail
