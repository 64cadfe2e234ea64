#pragma once

#include <filesystem>
#include <new>
#include <optional>
#include <vector>

#include "drrec/io/log/detail/delimited.hpp"
#include "drrec/io/log/detail/json_lines.hpp"
#include "drrec/io/log/detail/matrix_market.hpp"
#include "drrec/io/log/log_files.hpp"
#include "drrec/io/log/sniff_log.hpp"

namespace drrec {
namespace detail {

/// Reads the rows of one file, and returns what there is to say about it.
inline ReadReport read_rows_of(Input& input, const ReadOptions& options, const Layout& layout,
                               LogBuilder& log) {
  ReadReport report = layout.report;
  const Reading reading{{input, options, layout, report, log}, input};
  input.pass(layout.bytes_above, layout.lines_above);
  if (report.format == Format::mtx) {
    read_matrix_market(reading);
  } else if (report.format == Format::jsonl) {
    JsonLines(reading).read();
  } else {
    read_delimited(reading);
  }
  warn_of_skipped_rows(layout, report, "line");
  return report;
}

/// Adds a later file's counts to the log's. Its notes would only repeat those of the first.
inline void add_counts(ReadReport& log, const ReadReport& file) {
  if (log.skipped_rows == 0) log.first_skipped_line = file.first_skipped_line;
  log.skipped_rows += file.skipped_rows;
  log.removed_by_where += file.removed_by_where;
  log.removed_by_min_rating += file.removed_by_min_rating;
}

inline Size bytes_in(const std::filesystem::path& file) {
  std::error_code error;
  const auto bytes = std::filesystem::file_size(file, error);
  return error ? 0 : static_cast<Size>(bytes);
}

inline void read_files(const std::vector<std::filesystem::path>& files, const ReadOptions& options,
                       LogBuilder& log, ReadReport& report) {
  constexpr std::size_t most_warnings = 20;
  Size total = 0, done = 0;
  for (const std::filesystem::path& file : files) total += bytes_in(file);
  const auto on_read = [&](Size bytes) {
    if (options.on_progress) options.on_progress(total > 0 ? std::min(1.0, 1.0 * (done + bytes) / total) : 0);
  };
  std::optional<Layout> first;
  std::vector<std::string> names, warnings;
  for (const std::filesystem::path& file : files) {
    Input input(file, on_read);
    const Layout layout = sniff(input, options, first ? &*first : nullptr);
    if (layout.fault_if_alone != nullptr) {
      if (files.size() == 1 && !(options.may_be_empty && layout.header_line > 0))
        input.fail_file(layout.fault_if_alone, "; it needs a row for each event");
      continue;
    }
    const ReadReport own = read_rows_of(input, options, layout, log);
    done += bytes_in(file);
    names.push_back(input.name());
    for (const std::string& warning : own.warnings)
      warnings.push_back(files.size() > 1 ? sentence("in ", input.name_in_message(), ", ", warning)
                                          : warning);
    if (first) {
      add_counts(report, own);
    } else {
      report = own;
      first = layout;
    }
  }
  if (const std::size_t count = warnings.size(); count > most_warnings) {
    warnings.resize(most_warnings);
    warnings.push_back(
        sentence("there are ", count - most_warnings, " more warnings; read one file alone to see its own"));
  }
  if (files.size() > 1)
    report.notes.push_back(sentence(files.size(), " files, of which ", names.size(), " have rows"));
  report.warnings = std::move(warnings);
  report.files = std::move(names);
}

}  // namespace detail

/// Reads the events of several files or folders as one log, in the order of `log_files`. The first file
/// decides the columns, and the filters apply to the whole. Otherwise it is like `read_log`.
inline LogFile read_logs(const std::vector<std::filesystem::path>& paths, Ids& ids,
                         const ReadOptions& options = {}) {
  detail::check(options);
  const std::vector<std::filesystem::path> files = log_files(paths);
  const detail::NamedFile name(
      paths.size() == 1 ? paths[0].string()
                        : strings::sentence(paths[0].string(), " and ", paths.size() - 1, " more"));
  LogFile file;
  try {
    detail::LogBuilder log(name, options, file.report);
    detail::read_files(files, options, log, file.report);
    file.report.file = name.name();
    file.log = std::move(log).finish(ids);
  } catch (const std::bad_alloc&) {
    name.fail_file(
        "out of memory; reading needs up to 40 MB for a million events, and 50 MB for a million IDs; read a "
        "part of the log");
  }
  return file;
}

/// Reads the events of a file, of the files in a folder, or of standard input for "-". Any may be gzipped.
/// The IDs of the events that pass the filters are added to `ids`, and the log counts all that `ids` then
/// holds. A file that is refused leaves `ids` as it was.
inline LogFile read_log(const std::filesystem::path& path, Ids& ids, const ReadOptions& options = {}) {
  return read_logs({path}, ids, options);
}

}  // namespace drrec
