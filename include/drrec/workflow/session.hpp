#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "drrec/data/item_names.hpp"
#include "drrec/io/json.hpp"
#include "drrec/io/log/read_lists.hpp"
#include "drrec/io/log/read_options.hpp"
#include "drrec/io/read_items.hpp"
#include "drrec/search/auto_options.hpp"
#include "drrec/train/trainer.hpp"

/// A call for each command of the program. It takes a `Session` and a request, and returns a result with its
/// warnings. docs/workflow.md is its manual.
namespace drrec::workflow {

using Json = nlohmann::ordered_json;  ///< The type of a summary.

/// Where a log comes from.
struct LogSource {
  /// Files, folders, or "-" for standard input.
  std::vector<std::string> paths;
  /// In place of those, anything that reads as `read_log` does, such as a call of `read_arrow`.
  std::function<LogFile(Ids&, const ReadOptions&)> read;

  LogSource() = default;                                                      ///< No log.
  LogSource(const char* path) : paths{path} {}                                ///< One file or folder.
  LogSource(std::string path) : paths{std::move(path)} {}                     ///< One file or folder.
  LogSource(std::vector<std::string> several) : paths(std::move(several)) {}  ///< Several, as one log.

  /// Whether there is a log.
  explicit operator bool() const { return !paths.empty() || read; }
};

/// Where a table of items comes from, and how it is read.
struct ItemsSource {
  std::optional<std::string> path = {};         ///< A file of delimited text.
  std::vector<std::string> column_kinds = {};   ///< As in `ItemTableOptions`.
  std::shared_ptr<const TextTable> table = {};  ///< In place of a file.

  /// Whether there is a table.
  explicit operator bool() const { return path || table; }
};

/// What the calls run on, and how they reach their caller. Only the trainer is needed.
struct Session {
  Trainer trainer;  ///< The back end and the models.

  std::function<void(const std::string&)> on_note = {};     ///< What was assumed, or is going on.
  std::function<void(const std::string&)> on_warning = {};  ///< Each of the result's warnings, as it arises.
  /// Called now and then with the current phase, and the share of it that is done.
  std::function<void(const std::string& phase, double done)> on_progress = {};
  /// Called now and then. True ends a training with its best model so far, and any other work with
  /// `Interrupted`.
  std::function<bool()> interrupted = {};
  std::function<void()> on_training = {};  ///< Called once the inputs are read and checked.
  FitHooks hooks = {};                     ///< They see each fit of `train`.
  /// Called with the summary at the end. If a file could not be written, the call throws after this.
  std::function<void(const Json&)> on_summary = {};

  /// How messages write an option, given its name and any value. With none, or if it gives no text, the
  /// option stays in backticks.
  std::function<std::string(const std::string& name, const std::string& value)> spell = {};

  std::shared_ptr<const ItemNames> names = {};  ///< To show beside the items' IDs, in place of a model's own.
  std::string names_file = {};                  ///< Where those are from, if from a file.
  /// More files that no output may replace, as pairs of a name for messages and a path.
  std::vector<std::pair<std::string, std::string>> inputs = {};

  Ranks ranks = {};   ///< For `train` on several ranks.
  int processes = 1;  ///< How many of those share this machine's memory.
  /// In place of `read_logs`. Several ranks need a `cluster::LogReader` here.
  std::function<LogFile(const std::vector<std::string>& paths, Ids&, const ReadOptions&)> read_files = {};

  WordSplitter split_words = {};  ///< For a table of items with text: `split_words` of `drrec/text.hpp`.
  /// Is asked first for the file of a table of items. It gives nothing for one that is delimited text.
  std::function<std::optional<TextTable>(const std::string& path)> read_items = {};
};

/// The names to show beside a model's items: the session's, or else those of its table, or null.
inline std::shared_ptr<const ItemNames> names_of(const Session& session, const TrainedModel& model) {
  if (session.names || !model.table) return session.names;
  return model.table->has_names() ? model.table : nullptr;
}

/// A message of the library, with each option that it names in backticks written as `spell` says.
DRREC_COLD inline std::string respelled(std::string_view message, const decltype(Session::spell)& spell) {
  const NamedValues in_requests{{"budget_seconds", "budget"},
                                {"most_trials", "trials"},
                                {"day_first", "dmy"},
                                {"month_first", "mdy"},
                                {"for_history", "history"}};
  const auto word = [&](std::string_view own) {
    return in_requests.contains(own) ? in_requests[own].text() : std::string(own);
  };
  std::string text;
  for (std::size_t open = 0; spell && (open = message.find('`')) != std::string_view::npos;) {
    const std::size_t close = message.find('`', open + 1);
    if (close == std::string_view::npos) break;
    const std::string_view mention = message.substr(open + 1, close - open - 1);
    const std::size_t equals = std::min(mention.find(" = "), mention.size());
    const std::string option =
        spell(word(mention.substr(0, equals)), word(mention.substr(std::min(equals + 3, mention.size()))));
    text.append(message.substr(0, option.empty() ? open + 1 : open)).append(option);
    message.remove_prefix((option.empty() ? open : close) + 1);
  }
  return text.append(message);
}

/// What every call returns.
struct Result {
  Json summary = {};                       ///< What the program prints with `--json`.
  std::vector<std::string> warnings = {};  ///< What looks wrong, and did not stop the call.
  bool interrupted = false;                ///< Whether it ended early, with the best that it had.
};

/// What `train`, `search`, `update` and `forget` return.
struct Trained : Result {
  TrainedModel model = {};  ///< Ready to serve and to save.
  std::string report = {};  ///< The HTML page of a search.
};

/// What `backtest` returns.
struct Backtested : Result {
  std::string report = {};  ///< The HTML page.
};

/// What `split` returns.
struct Split : Result {
  Ids ids = {};                  ///< Those of `log`.
  Log log = {};                  ///< All rows of the three files: the events, and then any declined ones.
  std::vector<Part> parts = {};  ///< The part of each event.
};

/// What `evaluate` and `evaluate_lists` return.
struct Evaluated : Result {
  IdMap users = {};                                      ///< Those that were ranked.
  std::vector<Size> truth = {};                          ///< How many items each of them had to find.
  std::vector<std::vector<UserMetrics>> each_user = {};  ///< Their metrics, at each length of the request.
};

/// What `score` returns.
struct PairScores : Result {
  Pairs pairs = {};                ///< The rows of the file.
  std::vector<float> scores = {};  ///< For each of those, and NaN where there is none.
};

/// What `drift` returns.
struct Drifted : Result {
  Ids ids = {};             ///< The model's, and those of the new events.
  std::string report = {};  ///< The HTML page, if it was measured by week.
};

}  // namespace drrec::workflow
