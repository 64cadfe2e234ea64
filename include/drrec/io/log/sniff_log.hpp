#pragma once

#include <filesystem>

#include "drrec/io/log/detail/sniff/sniff.hpp"

namespace drrec {

/// Looks at the first rows of a file, and returns its schema: options that leave `read_log` nothing to
/// detect. What `given` says of the layout holds. `time_format` stays empty if those rows leave the order of
/// day and month open; the `schema` of a report has it. `schema_values` lists a schema for printing.
inline ReadOptions sniff_log(const std::filesystem::path& path, const ReadOptions& given = {}) {
  const detail::Input input(path);
  const detail::Layout layout = detail::sniff(input, given);
  if (layout.fault_if_alone != nullptr)
    input.fail_file(layout.fault_if_alone, "; it needs a row for each event");
  return layout.report.schema;
}

}  // namespace drrec
