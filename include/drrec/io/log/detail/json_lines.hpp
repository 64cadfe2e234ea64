#pragma once

#include <string>
#include <vector>

#include "drrec/io/log/detail/event_rows.hpp"
#include "drrec/io/log/detail/json_row.hpp"

namespace drrec::detail {

/// An object is one row. If a column that events need lies in an array, it is a row for each element.
class JsonLines {
 public:
  explicit JsonLines(const Reading& reading) : reading_(reading), events_(reading) {
    for (const std::string& name : reading.report.columns) keys_.add(name);
  }

  void read() {
    for (Input& input = reading_.input; !input.done();) {
      const JsonPiece piece = next_json(input.text(), reading_.layout.is_json_array);
      if (piece.bytes == input.text().size() && !input.at_end()) {
        input.read_more();
        continue;
      }
      line_ = input.line();
      input.pass(piece.bytes, piece.lines);
      if (piece.object.empty()) continue;
      parse_json_line(row_, piece.object, input, line_);
      add_object();
    }
    events_.finish();
  }

 private:
  struct Cell {
    Index element, column;
    std::string_view text;
  };

  void add_object() {
    fields_.assign(keys_.size(), {});
    history_.clear();
    cells_.clear();
    Index length = no_index;
    const JsonRow::Value* in_array = nullptr;
    bool has_ids = false;
    const bool lacks_item =
        !row_.lengths().empty() && std::ranges::count(row_.values(), item_key_, &JsonRow::Value::name) == 0;
    for (const JsonRow::Value& value : row_.values()) {
      // An order may list under products.product_id what other events have as product_id.
      const bool is_item = lacks_item && value.array != no_index && value.name.ends_with(item_ending_);
      const Index column = is_item ? reading_.report.item_column : keys_.find(value.name);
      if (column == no_index || (value.array == no_index && value.is_array)) continue;
      const bool needed = events_.needs(column);
      if (needed && (value.is_array || (value.array == no_index && !fields_[column].empty())))
        refuse(value, " has several values; write one object for each event");
      if (value.array == no_index) {
        fields_[column] = value.text;
      } else if (column == reading_.report.history_column) {
        if (!value.text.empty()) history_.emplace_back(value.text);
      } else {
        cells_.push_back({value.element, column, value.text});
        const Index own = row_.lengths()[value.array];
        if (needed && length != no_index && length != own)
          refuse(value, " is in an array of another length than the other columns; make them alike");
        if (needed) length = own;
        if (needed) in_array = &value;
        has_ids = has_ids || column == reading_.report.item_column || column == reading_.report.user_column;
      }
    }
    if (in_array == nullptr) return events_.add(fields_, line_, history_);
    if (!has_ids && length > 1 && !fields_[reading_.report.item_column].empty())
      refuse(*in_array, " has several values for one item; write one object for each event");
    add_elements(length);
  }

  void add_elements(Index length) {
    std::ranges::stable_sort(cells_, {}, &Cell::element);
    auto cell = cells_.begin();
    for (Index element = 0; element < length; ++element) {
      const auto first = cell;
      for (; cell != cells_.end() && cell->element == element; ++cell) fields_[cell->column] = cell->text;
      events_.add(fields_, line_, history_);
      std::for_each(first, cell, [&](const Cell& used) { fields_[used.column] = {}; });
    }
  }

  [[noreturn]] void refuse(const JsonRow::Value& value, const char* rest) const {
    reading_.input.fail_line(line_, shown(value.name), rest);
  }

  Reading reading_;
  const std::string& item_key_ = reading_.report.columns[reading_.report.item_column];
  std::string item_ending_ = '.' + item_key_.substr(item_key_.rfind('.') + 1);
  EventRows events_;
  IdMap keys_;
  JsonRow row_;
  Fields fields_, history_;
  std::vector<Cell> cells_;
  Size line_ = 0;
};

}  // namespace drrec::detail
