#pragma once

#include <filesystem>
#include <limits>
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

/// The rows of a log's file that start at the byte `begin` or later, and before `end`.
struct FilePart {
  static constexpr Size to_the_end = std::numeric_limits<Size>::max();

  std::size_t file = 0;
  Size begin = 0, end = to_the_end;
  Size line = 1;  ///< That of `begin`.
};

/// Reads a part of one file, and returns what there is to say about it.
inline ReadReport read_rows_of(Input& input, const ReadOptions& options, const Layout& layout,
                               LogBuilder& log, const FilePart& part) {
  ReadReport report = layout.report;
  if (part.end == 0) return report;
  const Reading reading{{input, options, layout, report, log}, input};
  input.pass(layout.bytes_above, layout.lines_above);
  if (part.begin > 0) {
    input.keep_to(part.begin, part.end, part.line);
  } else if (part.end != FilePart::to_the_end) {
    input.keep_to(input.offset(), part.end, input.line());
  }
  if (report.format == Format::mtx) {
    read_matrix_market(reading);
  } else if (report.format == Format::jsonl) {
    JsonLines(reading).read();
  } else {
    read_delimited(reading);
  }
  warn_of_skipped_rows(report, "line");
  return report;
}

/// Adds a later file's counts to the log's. Its notes would only repeat those of the first.
inline void add_counts(ReadReport& log, const ReadReport& file) {
  if (log.skipped_rows == 0) log.first_skipped_line = file.first_skipped_line;
  log.skipped_rows += file.skipped_rows;
  log.not_choices += file.not_choices;
  log.removed_by_where += file.removed_by_where;
  log.removed_by_min_rating += file.removed_by_min_rating;
}

inline Size bytes_in(const std::filesystem::path& file) {
  std::error_code error;
  const auto bytes = std::filesystem::file_size(file, error);
  return error ? 0 : static_cast<Size>(bytes);
}

inline NamedFile name_of_log(const std::vector<std::filesystem::path>& paths) {
  return NamedFile(paths.size() == 1 ? paths[0].string()
                                     : sentence(paths[0].string(), " and ", paths.size() - 1, " more"));
}

inline void read_parts(const std::vector<std::filesystem::path>& files, const std::vector<FilePart>& parts,
                       const ReadOptions& options, LogBuilder& log, ReadReport& report) {
  const auto bytes_of = [&](const FilePart& part) {
    return std::max<Size>(std::min(bytes_in(files[part.file]), part.end) - part.begin, 0);
  };
  Size total = 0, done = 0;
  for (const FilePart& part : parts) total += bytes_of(part);
  std::optional<Layout> first;
  std::vector<std::string> names, warnings;
  for (const FilePart& part : parts) {
    Input input(files[part.file], [&](Size position) {
      const Size read = done + std::max<Size>(position - part.begin, 0);
      if (options.on_progress) options.on_progress(total > 0 ? std::min(1.0, 1.0 * read / total) : 0);
    });
    const Layout layout = sniff(input, options, first ? &*first : nullptr);
    if (layout.fault_if_alone != nullptr) {
      if (files.size() == 1 && !(options.may_be_empty && layout.header_line > 0))
        input.fail_file(layout.fault_if_alone, "; it needs a row for each event");
      continue;
    }
    const ReadReport own = read_rows_of(input, options, layout, log, part);
    done += bytes_of(part);
    log.end_file(part.file);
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
  report.warnings = std::move(warnings);
  report.files = std::move(names);
}

inline void summarize_files(std::size_t files, ReadReport& report) {
  constexpr std::size_t most_warnings = 20;
  if (const std::size_t count = report.warnings.size(); count > most_warnings) {
    report.warnings.resize(most_warnings);
    report.warnings.push_back(
        sentence("there are ", count - most_warnings, " more warnings; read one file alone to see its own"));
  }
  if (files > 1)
    report.notes.push_back(sentence(files, " files, of which ", report.files.size(), " have rows"));
}

DRREC_ONCE LogFile read_files(const std::vector<std::filesystem::path>& paths, Ids& ids,
                              const ReadOptions& options) {
  check(options);
  const std::vector<std::filesystem::path> files = log_files(paths);
  const NamedFile name = name_of_log(paths);
  std::vector<FilePart> parts(files.size());
  for (std::size_t n = 0; n < files.size(); ++n) parts[n].file = n;
  LogFile file;
  try {
    LogBuilder log(name, options, file.report);
    read_parts(files, parts, options, log, file.report);
    summarize_files(files.size(), file.report);
    file.report.file = name.name();
    file.log = std::move(log).finish(ids);
  } catch (const std::bad_alloc&) {
    name.fail_file(
        "out of memory; reading needs up to 40 MB for a million events, and 50 MB for a million IDs; read a "
        "part of the log");
  }
  return file;
}

}  // namespace detail

/// Reads the events of several files or folders as one log, in the order of `log_files`. The first file
/// decides the columns, and the filters apply to the whole. Otherwise it is like `read_log`.
inline LogFile read_logs(const std::vector<std::filesystem::path>& paths, Ids& ids,
                         const ReadOptions& options = {}) {
  return detail::read_files(paths, ids, options);
}

/// Reads the events of a file, of the files in a folder, or of standard input for "-". Any may be gzipped.
/// The IDs of the events that pass the filters are added to `ids`, and the log counts all that `ids` then
/// holds. A file that is refused leaves `ids` as it was.
inline LogFile read_log(const std::filesystem::path& path, Ids& ids, const ReadOptions& options = {}) {
  return read_logs({path}, ids, options);
}

}  // namespace drrec
