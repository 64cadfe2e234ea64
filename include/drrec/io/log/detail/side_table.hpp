#pragma once

#include <filesystem>
#include <functional>

#include "drrec/io/log/detail/sniff/columns.hpp"

namespace drrec::detail {

/// Delimited text that is not a log, such as a table of items or of lists.
struct SideTable {
  explicit SideTable(const std::filesystem::path& path) : input(path), shape(find_table(input)) {}

  /// The first column of the highest rank above 0, or `no_index`.
  [[nodiscard]] Index best(const std::function<int(const std::string&)>& rank) const {
    const auto found = std::ranges::max_element(shape.names, {}, rank);
    return found != shape.names.end() && rank(*found) > 0 ? static_cast<Index>(found - shape.names.begin())
                                                          : no_index;
  }

  /// Calls visit(fields, line) for each row, with a field for each column.
  void read(const std::function<void(const Fields&, Size)>& visit) {
    input.pass(shape.bytes_above, shape.lines_above);
    Fields fields;
    for (TextRows rows(input, shape.delimiter, shape.header, shape.names.size()); rows.next();) {
      if (filled_width(fields = rows.fields()) > shape.names.size())
        input.fail_line(rows.line(),
                        "this row has more fields than the others; put quotes around those with ",
                        shape.delimiter.name);
      fields.resize(shape.names.size());
      visit(fields, rows.line());
    }
  }

  Input input;
  TableShape shape;
};

}  // namespace drrec::detail
