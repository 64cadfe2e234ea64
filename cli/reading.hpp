#pragma once

#include <string>
#include <vector>

#include "arguments.hpp"
#include "commands.hpp"
#include "drrec/data/id_map.hpp"
#include "drrec/io/log/read_options.hpp"

namespace drrec::cli {

/// Reads the logs of one command as its flags say, and tells on standard error what was assumed and skipped.
class Reader {
 public:
  /// Throws `OptionError` for a flag's bad value. `sequence` says that the logs are for a sequence model.
  Reader(const CommonArguments& common, const ReadArguments& arguments, bool sequence = false);

  LogFile training(const std::string& path, Ids& ids);

  /// Without --min-count, which would thin out the truth by the held-out file's own counts. Metrics take no
  /// weights, so the file need not have their column unless it is `weighted`.
  LogFile held_out(const std::string& path, Ids& ids, bool weighted = false);

  /// An entry for each file that has been read.
  [[nodiscard]] Json to_json() const;

 private:
  LogFile read(const std::string& path, Ids& ids, const ReadOptions& options);

  /// Prints the file's report and keeps it.
  LogFile told(LogFile file);

  const CommonArguments& common_;
  ReadOptions options_;
  std::vector<ReadReport> reports_;
  bool input_read_ = false;
};

Json to_json(const ReadReport& report);

/// The users and the items that have an event in `log`, and the events, as JSON and as text.
Json counts_of(const Log& log);
std::string describe_counts(const Json& counts);

}  // namespace drrec::cli
