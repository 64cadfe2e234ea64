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
    while (const auto text = reading_.input.next_line()) {
      line_ = reading_.input.line() - 1;
      if (line_content(*text).empty()) continue;
      parse_json_line(row_, line_content(*text), reading_.input, line_);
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
    for (const JsonRow::Value& value : row_.values()) {
      const Index column = keys_.find(value.name);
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
  EventRows events_;
  IdMap keys_;
  JsonRow row_;
  Fields fields_, history_;
  std::vector<Cell> cells_;
  Size line_ = 0;
};

}  // namespace drrec::detail
