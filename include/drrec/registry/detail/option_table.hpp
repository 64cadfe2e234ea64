#pragma once

#include <algorithm>
#include <optional>
#include <sstream>
#include <type_traits>
#include <utility>
#include <vector>

#include "drrec/registry/option.hpp"

namespace drrec::detail {

inline Option count_row(const char* name, const char* help, double least = 1) {
  return {name, 1, help, {least}};
}

inline Option text_row(const char* name, const char* placeholder, const char* help) {
  return {.name = name, .help = help, .placeholder = placeholder};
}

/// Ties the rows of an option table to the fields of an options struct, so that a model lists each option
/// once, and the struct's own values are the defaults. A model's `list_options(options, table)` calls
/// `table.add(field, row)` for each field.
class OptionTable {
 public:
  /// The fields take the values that `settings` has. With none, they are only read.
  explicit OptionTable(const Settings* settings = nullptr) : settings_(settings) {}

  template <class Field>
  requires std::is_arithmetic_v<Field> DRREC_COLD void add(Field& field, Option&& row) {
    field = take(row, field).template as<Field>();
  }

  /// The enumerators are in the order of the row's choices.
  template <class Field>
  requires std::is_enum_v<Field> DRREC_COLD void add(Field& field, Option&& row) {
    field = static_cast<Field>(take_choice(row, static_cast<std::size_t>(field)));
  }

  DRREC_COLD void add(std::string& field, Option&& row) { field = take(row, field).text(); }

  /// A field that stays empty unless the option is given.
  template <std::default_initializable Field>
  DRREC_COLD void add(std::optional<Field>& field, Option&& row) {
    const bool given = settings_ != nullptr && settings_->contains(row.name);
    Field value = field.value_or(Field{});
    row.has_default = field.has_value();
    add(value, std::move(row));
    if (given) field = value;
  }

  /// A list. `row` describes an element, and if its placeholder ends in ",...", commas divide them too.
  template <std::default_initializable Field>
  DRREC_COLD void add(std::vector<Field>& field, const Option& row) {
    std::string text;
    for (const Field& element : field)
      text += sentence(text.empty() ? "" : std::string(1, list_mark), element);
    add(text, {.name = row.name, .help = row.help, .is_list = true, .placeholder = row.placeholder});
    if (settings_ == nullptr || !settings_->contains(row.name)) return;
    if (std::string_view(row.placeholder).ends_with(",...")) std::ranges::replace(text, ',', list_mark);
    field.clear();
    std::istringstream in(text);
    for (std::string element; std::getline(in, element, list_mark);) {
      const Settings one{{row.name, row.value.is_number() ? value_in(element) : element}};
      OptionTable(&one).add(field.emplace_back(), Option(row));
    }
  }

  /// For a field whose default depends on another one.
  DRREC_COLD void add(std::optional<double>& field, double fallback, Option&& row) {
    field = take(row, field.value_or(fallback)).as<double>();
  }

  /// Each row's `value` is that of its field.
  [[nodiscard]] const std::vector<Option>& rows() const { return rows_; }

  [[nodiscard]] DRREC_COLD Settings settings(const char* model) const {
    Settings all;
    all.set("model", model);
    for (const Option& row : rows_) {
      if (row.has_default) all.set(row.name, row.value);
    }
    return all;
  }

 private:
  DRREC_COLD const Value& take(Option& row, const Value& field) {
    row.value = field;
    if (const Value* given = settings_ != nullptr ? settings_->find(row.name) : nullptr) {
      row.value = row.checked(*given);
    }
    rows_.push_back(std::move(row));
    return rows_.back().value;
  }

  DRREC_COLD std::size_t take_choice(Option& row, std::size_t choice) {
    const std::string text = take(row, row.choices.at(choice)).text();
    for (choice = 0; text != rows_.back().choices[choice];) ++choice;
    return choice;
  }

  const Settings* settings_;
  std::vector<Option> rows_;
};

template <class O>
concept Tabled = requires(O& options, OptionTable& table) {
  list_options(options, table);
};

template <Tabled O>
DRREC_COLD OptionTable table_of(O options) {
  OptionTable table;
  list_options(options, table);
  return table;
}

/// The options in which `changed` differs from `base`.
template <Tabled O>
DRREC_COLD Settings changes(const O& base, const O& changed) {
  const Settings before = table_of(base).settings("");
  Settings different;
  for (const auto& [name, value] : table_of(changed).settings("")) {
    if (!before.includes({{name, value}})) different.set(name, value);
  }
  return different;
}

/// An option that `settings` lacks stays as `options` has it. Throws `OptionError` for a value that is out of
/// range.
template <Tabled O>
DRREC_COLD O options_of(const Settings& settings, O options = {}) {
  OptionTable table(&settings);
  list_options(options, table);
  return options;
}

}  // namespace drrec::detail
