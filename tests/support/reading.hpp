#pragma once

#include <numeric>
#include <sstream>
#include <string>

#include "drrec/io/log/read_log.hpp"
#include "drrec/io/log/write_log.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

namespace drrec::test::reading {

/// What `read_log` makes of some bytes. It also checks that the report's schema reads them the same way.
struct Read : LogFile {
  Ids ids;

  explicit Read(const std::string& bytes, const ReadOptions& options = {}) {
    TemporaryFolder folder;
    const std::string path = folder.write("log", bytes);
    static_cast<LogFile&>(*this) = read_log(path, ids, options);
    ReadOptions again = report.schema;
    again.where = options.where;
    again.keep_all_rows = options.keep_all_rows;
    again.min_rating = options.min_rating;
    again.since = options.since;
    again.until = options.until;
    again.min_count = options.min_count;
    Ids same = ids;
    CHECK(read_log(path, same, again).log == log);
  }

  /// As "user>item " or "user>item@seconds ", in the file's order.
  [[nodiscard]] std::string events() const {
    std::ostringstream text;
    for (Index e = 0; e < log.size(); ++e) {
      text << ids.users.id(log.users[e]) << '>' << ids.items.id(log.items[e]);
      if (!log.times.empty()) text << '@' << detail::time_field(log.times[e]);
      text << ' ';
    }
    return text.str();
  }

  [[nodiscard]] std::string warnings() const {
    return std::accumulate(report.warnings.begin(), report.warnings.end(), std::string());
  }
};

inline std::string refusal(const std::string& bytes, const ReadOptions& options = {}) {
  try {
    return "it was read: " + Read(bytes, options).events();
  } catch (const Error& error) {
    return error.what();
  }
}

inline std::string gzipped(const std::string& bytes) {
  const TemporaryFolder folder;
  gzFile file = gzopen((folder.path() / "gz").c_str(), "wb1");
  gzwrite(file, bytes.data(), static_cast<unsigned>(bytes.size()));
  gzclose(file);
  return folder.read("gz");
}

inline std::string repeated(const std::string& text, Size count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

}  // namespace drrec::test::reading
