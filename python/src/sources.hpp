#pragma once

#include <optional>
#include <string>
#include <vector>

#include "drrec/io/log/read_arrow.hpp"
#include "drrec/io/read_items.hpp"
#include "numpy_table.hpp"

/// Reads what the package's module `_sources` makes of the caller's data.
namespace drrec::python {

/// Some columns of a `Source`: the capsule of an Arrow stream, or a list for `NumpyTable`. It needs the GIL.
class Columns {
 public:
  explicit Columns(nb::object given) : given_(std::move(given)) {
    if (nb::isinstance<nb::list>(given_)) own_ = table_.emplace(nb::borrow<nb::list>(given_)).stream();
    stream = table_
                 ? &own_
                 : static_cast<ArrowArrayStream*>(nb::borrow<nb::capsule>(given_).data("arrow_array_stream"));
  }

  ArrowArrayStream* stream = nullptr;

 private:
  nb::object given_;
  std::optional<NumpyTable> table_;
  ArrowArrayStream own_{};
};

/// Call this without the GIL. `notes` gets what a model should remember of the source.
inline LogFile read_source(nb::handle source, Ids& ids, const ReadOptions& options, const std::string& name,
                           NamedValues& notes) {
  const bool is_first = ids.items.size() == 0;
  const nb::gil_scoped_acquire held;
  const Columns head(source.attr("head")());
  std::optional<Columns> whole;
  const ArrowColumns chosen = [&](const std::vector<Index>& numbers) -> ArrowArrayStream& {
    const nb::gil_scoped_acquire again;
    return *whole.emplace(source.attr("chosen")(numbers)).stream;
  };
  const bool is_stream = nb::cast<bool>(source.attr("is_stream"));
  ArrowLog read;
  {
    const nb::gil_scoped_release released;
    read = read_arrow(*head.stream, ids, options, name, is_stream ? ArrowColumns() : chosen);
  }
  source.attr("check_users")(read.report.user_column);
  const auto is_text = [&](Index column) {
    return is_first && nb::cast<bool>(source.attr("holds_text")(column));
  };
  if (read.text_users && is_text(read.report.user_column)) notes.set("text_users", true);
  if (read.text_items && is_text(read.report.item_column)) notes.set("text_items", true);
  notes.update(values_of(nb::cast<nb::dict>(source.attr("notes"))));
  return static_cast<LogFile&&>(read);
}

/// The columns that `read_source` would convert.
inline std::vector<Index> columns_read(nb::handle source, ReadOptions options) {
  struct Found : std::exception {};
  std::vector<Index> numbers;
  const Columns head(source.attr("head")());
  Ids ids;
  options.may_be_empty = true;
  try {
    read_arrow(*head.stream, ids, options, "data",
               [&](const std::vector<Index>& needed) -> ArrowArrayStream& {
                 numbers = needed;
                 throw Found();
               });
  } catch (const Found&) {
  }
  return numbers;
}

/// `columns` is a list of each column's name and cells.
inline TextTable text_table_of(nb::handle columns, std::string name) {
  TextTable table{std::move(name)};
  for (const nb::handle column : columns) {
    table.header.push_back(id_of(column[0]));
    table.columns.push_back(ids_of(column[1], "items"));
  }
  return table;
}

}  // namespace drrec::python
