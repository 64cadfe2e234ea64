#pragma once

#include <string>
#include <vector>

#include "arguments.hpp"
#include "commands.hpp"
#include "drrec/data/id_map.hpp"
#include "drrec/io/log/read_options.hpp"
#include "job.hpp"

namespace drrec::cli {

/// Reads the logs of one command as its flags say, and tells on standard error what was assumed and skipped.
class Reader {
 public:
  /// Throws `OptionError` for a flag's bad value. `sequence` says that the logs are for a sequence model.
  Reader(const CommonArguments& common, const ReadArguments& arguments, bool sequence = false);

  LogFile training(const Paths& log, Ids& ids);

  /// Without --min-count, which would thin out the truth by the held-out file's own counts, and after a
  /// training log without --until, which is there to keep later events out of training. Metrics take no
  /// weights, so the file need not have their column unless it is `weighted`.
  LogFile held_out(const Paths& log, Ids& ids, bool weighted = false);

  /// Events that come after a model's. There may be none, as on a day when a shop is closed.
  LogFile later(const Paths& log, Ids& ids, bool weighted);

  /// From now on, only warnings and progress are printed.
  void keep_notes_back() { prints_notes_ = false; }

  /// An entry for each file that has been read.
  [[nodiscard]] Json to_json() const;

 private:
  LogFile read(const Paths& log, Ids& ids, ReadOptions options);

  /// Prints the file's report and keeps it.
  LogFile told(LogFile file);

  const CommonArguments& common_;
  ReadOptions options_;
  compiled::ReadLogs read_;
  std::vector<ReadReport> reports_;
  bool input_read_ = false, prints_notes_ = true;
};

/// Throws `OptionError`, naming the flag, if its value is not a time.
std::optional<Time> time_of(const char* flag, const std::optional<std::string>& text,
                            const ReadArguments& reading);

/// The flags that say how to read a log, as --config takes them.
Json flags_of(const ReadArguments& arguments);

/// A schema as flags for a command line.
std::string schema_flags(const ReadOptions& schema);

Json to_json(const ReadReport& report);

/// The users and the items that have an event in `log`, and the events, as JSON and as text.
Json counts_of(const Log& log, const Ranks& ranks = {});
std::string describe_counts(const Json& counts);

}  // namespace drrec::cli
