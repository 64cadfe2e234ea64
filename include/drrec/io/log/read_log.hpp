#pragma once

#include <cmath>
#include <filesystem>
#include <new>

#include "drrec/io/log/detail/delimited.hpp"
#include "drrec/io/log/detail/json_lines.hpp"
#include "drrec/io/log/detail/matrix_market.hpp"

namespace drrec {
namespace detail {

/// Delimited text counts as a table here. JSON under a title is still JSON, so that it is not split at
/// commas.
inline Format format_by_first_lines(std::string_view text) {
  if (writer_of(text) == Writer::drrec) return Format::table;
  std::size_t lines = 0, objects = 0;
  for (; !text.empty() && lines < most_title_rows; text.remove_prefix(past_line_end(text, line_end(text)))) {
    const std::string_view line = line_content(text.substr(0, line_end(text)));
    if (line.empty()) continue;
    if (++lines == 1 && is_matrix_market(line)) return Format::mtx;
    if (lines == 1 && is_json(line)) return Format::jsonl;
    objects += is_json(line) && line.find("\":") != std::string_view::npos ? 1 : 0;
  }
  return objects > 0 && 3 * objects >= lines ? Format::jsonl : Format::table;
}

/// Rejects the typical results of a failed download, which would otherwise be read as lists of words.
inline void require_download(const Input& input) {
  const std::size_t begin = std::min(input.text().find_first_not_of(" \t\r\n"), input.text().size());
  const std::string start = lower_case(input.text().substr(begin, 32));
  if (start.starts_with("<!doctype") || start.starts_with("<html") || start.starts_with("<?xml"))
    input.fail_file("this is a web page or XML; download the raw file, or save it as \"CSV UTF-8\"");
  if (start.starts_with("version https://git-lfs"))
    input.fail_file("this is a Git LFS pointer; fetch the data with git lfs pull");
}

}  // namespace detail

/// Reads the events of a file, or of standard input for "-". Either may be gzipped. The IDs of the events
/// that pass the filters are added to `ids`, and the log counts all that `ids` then holds. A file that is
/// refused leaves `ids` as it was.
inline LogFile read_log(const std::filesystem::path& path, Ids& ids, const ReadOptions& options = {}) {
  detail::require_count("min_count", options.min_count, 1);
  detail::require<OptionError>(std::isfinite(options.min_rating.value_or(0)),
                               "`min_rating` must be a finite number");
  detail::Input input(path);
  detail::require_download(input);
  LogFile file;
  file.report.file = input.name();
  file.report.format = options.format.value_or(detail::format_by_first_lines(input.whole_lines()));
  try {
    detail::LogBuilder log(input, options, file.report);
    const detail::Reading reading{input, options, file.report, log};
    if (file.report.format == Format::mtx) {
      detail::read_matrix_market(reading);
    } else if (file.report.format == Format::jsonl) {
      detail::read_json_lines(reading);
    } else {
      detail::read_delimited(reading);
    }
    file.log = std::move(log).finish(ids);
  } catch (const std::bad_alloc&) {
    input.fail_line(input.line(),
                    "out of memory; reading needs up to 40 MB for a million events, and 50 MB for a million "
                    "IDs; read a part of the log");
  }
  return file;
}

}  // namespace drrec
