#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "drrec/data/detail/new_events.hpp"
#include "drrec/io/journal/detail/journal_log.hpp"
#include "drrec/io/json_queries.hpp"
#include "drrec/io/log/read_lists.hpp"
#include "drrec/io/log/read_log.hpp"
#include "drrec/workflow/detail/option_tables.hpp"
#include "drrec/workflow/detail/outputs.hpp"
#include "drrec/workflow/detail/usual_shift.hpp"
#include "drrec/workflow/summaries.hpp"

namespace drrec::detail {

using workflow::Json;
using workflow::LogSource;

/// The users and the items that have an event in `log`, and the events.
DRREC_COLD inline Json counts_of(const Log& log, const Ranks& ranks = {}) {
  std::vector<Index> users(log.user_count), items(log.item_count);
  for (Index e = 0; e < log.size(); ++e) users[log.users[e]] = items[log.items[e]] = 1;
  ranks.reduce(items, Ranks::Op::max);
  return {{"users", ranks.sum<Size>(std::ranges::count(users, 1))},
          {"items", std::ranges::count(items, 1)},
          {"events", ranks.sum<Size>(log.size())}};
}

/// What all the commands do: they read logs, tell their caller what they find, and end with a summary.
class Command {
 public:
  explicit Command(const workflow::Session& own) : session(own) {}

  const workflow::Session& session;
  const Descriptions& models = session.trainer.models();
  const Stopwatch clock = {};
  Json summary = Json::object();
  NamedValues reading = {};   ///< What a model should remember of how the training log was read.
  NamedValues journals = {};  ///< How far it has read each journal, as in `TrainedModel`.
  std::shared_ptr<const ItemNames> names = session.names;  ///< Or else those of a table.
  std::string log_name = {};                               ///< That of the latest log to be read.

  [[nodiscard]] std::string spelled(const Printable auto&... parts) const {
    return workflow::respelled(sentence(parts...), session.spell);
  }

  void note(const Printable auto&... parts) const {
    if (session.on_note) session.on_note(spelled(parts...));
  }

  void warn(const Printable auto&... parts) {
    warnings_.push_back(spelled(parts...));
    if (session.on_warning) session.on_warning(warnings_.back());
  }

  [[nodiscard]] bool interrupted() const { return session.interrupted && session.interrupted(); }

  /// A hook for a phase that has no result until it ends, so that an interruption abandons it.
  [[nodiscard]] std::function<void(double)> progress(const std::string& phase) const {
    return [this, phase](double done) {
      require<Interrupted>(!interrupted(), "interrupted while ", phase);
      if (session.on_progress) session.on_progress(phase, done);
    };
  }

  /// The files that no output may replace: the session's, and each file and folder of these logs.
  [[nodiscard]] DRREC_COLD Inputs inputs(std::initializer_list<std::pair<const char*, const LogSource*>> logs,
                                         const workflow::ItemsSource& items = {}) const {
    Inputs all = session.inputs;
    if (items.path) all.emplace_back("`items`", *items.path);
    if (!session.names_file.empty()) all.emplace_back("`names`", session.names_file);
    for (const auto& [called, log] : logs) {
      if (log->paths.empty()) continue;
      for (const std::string& path : log->paths) all.emplace_back(called, path);
      for (const auto& file : log_files({log->paths.begin(), log->paths.end()}))
        all.emplace_back(called, file.string());
    }
    return all;
  }

  /// How the next logs are read.
  void read_by(const ReadOptions& options, Family family) {
    options_ = options;
    options_.prefer_lists = options.prefer_lists || family == Family::sequence;
  }

  /// The same for logs that follow a model's.
  void read_like(const TrainedModel& model, const ReadOptions& options, std::optional<Family> family = {}) {
    require(options.min_count == 1, "`min_count` applies only to a training log; leave it out");
    journals = model.journals;
    read_by(options.ignore_schema ? options : reading_like(model.reading, options),
            family.value_or(family_of(model, models)));
  }

  /// A filter that would be ignored is refused.
  static void require_no_reading(const ReadOptions& options) {
    for (const auto& given : schema_values(options))
      fail('`', given.name,
           "` is for reading a log, and this command reads none; leave it out, or limit the items with "
           "`allow`, `deny` or `only`");
  }

  /// Refuses a test that is mostly events of the training data.
  DRREC_COLD void require_unlearned(const TimedEvents& known, std::vector<Fingerprint> taken, const Log& test,
                                    const Ids& ids) const {
    const Size all = session.ranks.sum<Size>(test.size());
    Size learned = taken.empty()
                       ? 0
                       : std::ranges::count(take_files(test, ids, taken, !known.types.names.empty()), true);
    if (!test.times.empty() && !known.times.empty())
      learned =
          std::max<Size>(learned, test.size() - without_known(timed_histories(test), known).items.entries());
    learned = session.ranks.sum(learned);
    require(2 * learned <= all, log_name, ": the model learns from ", learned, " of these ", all,
            " events, so they are no test of it; test on later events, or test a model from before them");
  }

  /// Warns if a column is not what it seems. With `with_notes`, it also tells what was assumed.
  DRREC_COLD Log read_training(const LogSource& source, Ids& ids, bool with_notes = true) {
    LogFile file = read(source, ids, options_, journals);
    if (std::vector<Fingerprint> files; file.log.times.empty() && file.log.file_ends.size() > 1)
      file.report.overlap = drop_marked(file.log, take_files(file.log, ids, files));
    const Json counts = counts_of(file.log, session.ranks);
    const char* fault = counts["users"] == counts["events"]
                            ? "no user has a second event; check `user_column`, and that a row holds one item"
                        : counts["users"] == 1 ? "there is only one user; check `user_column`"
                        : counts["items"] == 1 ? "there is only one item; check `item_column`"
                                               : nullptr;
    if (fault != nullptr && counts["events"] >= 20) file.report.warnings.emplace_back(fault);
    reading = reading_to_remember(options_, file.report);
    training_files_ = file.report.files;
    training_name_ = file.report.file;
    return reported(std::move(file), with_notes);
  }

  /// Reads validation or test events. It ignores `min_count`, which would drop events by the held-out file's
  /// own counts. After a training log it also ignores `until`, whose purpose is to keep later events out of
  /// training. Metrics take no weights, so the file need not have their column unless it is `weighted`.
  DRREC_COLD Log read_held_out(const LogSource& source, Ids& ids, bool weighted = false,
                               bool is_learned = false) {
    ReadOptions options = options_;
    options.min_count = 1;
    if (!training_name_.empty()) options.until.reset();
    if (!weighted) options.weight_column = "none";
    NamedValues unrecorded = journals;
    LogFile file = read(source, ids, options, is_learned ? journals : unrecorded);
    const auto shared = std::ranges::find_first_of(file.report.files, training_files_,
                                                   [](const std::string& a, const std::string& b) {
                                                     std::error_code error;
                                                     return std::filesystem::equivalent(a, b, error);
                                                   });
    if (training_files_.size() > 1 && shared != file.report.files.end())
      file.report.warnings.push_back(
          sentence(*shared, " is also among the files of ", training_name_, "; name each log's own files"));
    return reported(std::move(file), true);
  }

  /// Events that come after a model's. There may be none, as on a day when a shop is closed.
  Log read_later(const LogSource& source, Ids& ids, bool weighted) {
    options_.may_be_empty = true;
    return read_held_out(source, ids, weighted, true);
  }

  /// Reads any table of items, and adds them to the catalogue of `log`. `earlier` is a model's table.
  DRREC_COLD std::shared_ptr<const ItemTable> read_table(const workflow::ItemsSource& source, Log& log,
                                                         Ids& ids, const TrainedModel* model = nullptr) {
    require<OptionError>(source || source.column_kinds.empty(), "`column_kinds` needs `items`");
    if (!source) return nullptr;
    std::optional<TextTable> given;
    if (source.table || session.read_items)
      given = source.table ? *source.table : session.read_items(source.path.value_or(""));
    TextTable text = given ? std::move(*given) : read_text_table(source.path.value_or(""));
    const std::string name = printable(text.name);
    std::vector<std::string> faults;
    const ItemTable* earlier = model != nullptr ? model->table.get() : nullptr;
    const Size rows = text.columns.empty() ? 0 : std::ssize(text.columns[0]);
    auto table = std::make_shared<const ItemTable>(item_table(
        std::move(text),
        {source.column_kinds, session.split_words, earlier, &faults, &ids.items, options_.date_order}));
    for (const std::string& fault : faults) warn(name, ": ", fault);
    const Index known = log.item_count, lacking = add_items(*table, log, ids, earlier);
    Json& json = summary["table"] = summary_of(*table);
    json.update({{"rows", rows}, {"lacking", lacking}, {"new_items", log.item_count - known}});
    note(name, ": ", table_text(json));
    if (5 * lacking > known)
      warn(name, ": it lacks ", lacking, " of the ", known,
           " items, which are then known by their IDs alone; check that it is whole");
    if (json["tokens"] == 0)
      warn(name, ": no two items share a token, so it gives no features; check `column_kinds`");
    if (!session.names) names = table;
    return table;
  }

  /// The shift to hold out by if the caller names none: the timeline, if the log's times allow it.
  DRREC_COLD Shift usual_shift(const Log& log, bool keep_seen) const {
    if (!session.ranks.any(!log.times.empty())) return Shift::random;
    const std::string obstacle = why_no_timeline(log, keep_seen, session.ranks);
    if (obstacle.empty()) return Shift::timeline;
    note(obstacle, ", so events are held out at random; `shift` chooses another rule");
    return Shift::random;
  }

  /// Warns if the order of the rows has to stand for time.
  Shift checked(Shift shift, const Log& log) {
    if ((shift == Shift::temporal || shift == Shift::leave_one_out) && log.times.empty())
      warn("there are no times, so the ", name_of(shift), " shift takes each user's rows to be oldest first");
    return shift;
  }

  /// Says how many users are ranked, and what no model could find.
  DRREC_COLD void describe(const std::string& name, const Holdout& holdout, Family family) {
    require(holdout.ranked_users() > 0, name,
            ": no event is of the type to predict, so no user can be ranked; check `target`");
    note(name, ": ", holdout.ranked_users(), " users to rank, ", holdout.new_users(),
         " of them not in training; ", holdout.unknown_items(), " pairs with an unknown item, ",
         holdout.seen_items(), " pairs seen before");
    // Sequence models are usually tested on new users alone.
    const Size users = holdout.ranked_users();
    if (5 * holdout.new_users() > users && (holdout.new_users() < users || family == Family::graph)) {
      warn(name, ": ", fixed(100.0 * holdout.new_users() / users, 0),
           "% of the users are not in training, so 80% of their events here serve as history, which often "
           "raises the metrics; "
           "compare models on the known users, and check the filters and the IDs if you expected more of "
           "those");
    }
    warn_of_unreachable(name, holdout);
    if (holdout.repeats_validation())
      warn(name, ": these are the validation events, so the metrics are no independent test");
  }

  DRREC_COLD void warn_of_unreachable(const std::string& name, const Holdout& holdout) {
    const Size unreachable = holdout.unreachable_pairs();
    if (4 * unreachable <= holdout.pairs()) return;
    warn(name, ": no list can hold ", fixed(100.0 * unreachable / holdout.pairs(), 0), "% of the pairs",
         unreachable == holdout.pairs() ? ", so every metric is 0: they are " : ": most are ",
         holdout.why_unreachable());
  }

  /// For a message about unknown IDs: says which known one is spelled nearly alike, if any. `noun` is "user"
  /// or "item".
  static std::string near_miss(const IdMap& known, const std::vector<std::string>& unknown,
                               const char* noun) {
    IdMap all = known;
    for (const std::string& id : unknown) all.add(id);
    const std::optional<std::string> warning = similar_ids(all, known.size(), noun);
    return warning ? "; " + *warning : "";
  }

  void warn_of_unknown(const TrainedModel& model, const std::vector<std::string>& items) {
    if (items.empty()) return;
    warn("left out ", counted(std::ssize(items), "item"), " that the model does not know, such as ",
         shown(items.front()), near_miss(model.ids.items, items, "item"));
  }

  /// The names to show, or null. Warns if the session's file has few of `items`.
  DRREC_COLD const ItemNames* names_for(const IdMap& items, const TrainedModel* model = nullptr) {
    if (model != nullptr) names = workflow::names_of(session, *model);
    if (session.names_file.empty() || !session.names) return names.get();
    const IdMap& named = session.names->items();
    std::vector<std::string> unnamed;
    for (Index item = 0; item < items.size(); ++item) {
      if (named.match(items.id(item)) == no_index) unnamed.emplace_back(items.id(item));
    }
    if (2 * std::ssize(unnamed) > items.size())
      warn(printable(session.names_file), ": it lacks ", unnamed.size(), " of the ", items.size(),
           " items, such as ", shown(unnamed.front()), "; check `id_column`, which starts with ",
           shown(named.id(0)), near_miss(named, unnamed, "item"));
    return session.names.get();
  }

  /// The IDs of a file, which has one on each line. `known` are the model's, and `noun` is "user" or "item".
  DRREC_COLD std::vector<std::string> read_id_file(const std::string& path, const IdMap& known,
                                                   const char* noun) {
    std::vector<std::string> ids = read_ids(path), unknown;
    std::vector<Index> used = numbers_of(known, ids, &unknown);
    IdMap all = known;
    for (const std::string& id : unknown) {
      // A row of a CSV file must not pass for an unknown ID, or a deny list would deny nothing.
      const std::string_view first = std::string_view(id).substr(0, id.find_first_of(",;"));
      const bool quoted = first.size() > 2 && first.starts_with('"') && first.ends_with('"');
      require(known.find(quoted ? first.substr(1, first.size() - 2) : first) == no_index, path, ": ",
              shown(id), noun[0] == 'u' ? " is a " : " is an ", noun, " and more columns; keep one ", noun,
              " on each line");
      used.push_back(match_or_add(all, id));
    }
    if (const auto fault = broken_join(all, known.size(), used, noun)) fail(printable(path), ": ", *fault);
    if (!unknown.empty())
      warn(printable(path), ": the model does not know ", unknown.size(), " of its ", ids.size(),
           " IDs, such as ", shown(unknown.front()), "; the file should have one ", noun, " on each line",
           near_miss(known, unknown, noun));
    return ids;
  }

  /// A saved model, as this call is to serve it.
  DRREC_COLD TrainedModel changed(TrainedModel model, const workflow::ModelChanges& changes) {
    model.keep_seen = changes.keep_seen.value_or(model.keep_seen);
    require(
        !changes.popularity_penalty || model.set_option("popularity_penalty", *changes.popularity_penalty),
        "`popularity_penalty` does not apply to ", printable(model.settings()["model"].text()),
        "; train it with a `damping`, if it has that");
    return model;
  }

  /// A log as a test of the model.
  Holdout test_of(const TrainedModel& model, const Log& test, const HoldoutOptions& options) {
    if (options.validation_in_history && model.also_seen.entries() == 0)
      warn("`valid_in_history` has no effect, because the model holds no validation events");
    TimedEvents events = timed_histories(test);
    if (events.types.names.empty() && !options_.target.empty())
      events.types = {std::vector<Index>(test.size()), {type_name(options_.target)}, 0};
    return holdout_for(model, events, options);
  }

  /// Runs `write`. If that fails, the command goes on and throws at its end, so that the metrics are still
  /// reported when the disk is full.
  DRREC_COLD bool attempt(const std::function<void()>& write) {
    try {
      session.ranks.together(write);
    } catch (const Error&) {
      if (!failure_) failure_ = std::current_exception();
    }
    return !failure_;
  }

  DRREC_COLD workflow::Result finish(bool was_interrupted = false) {
    summary["warnings"] = Json::array();
    for (const std::string& warning : warnings_) summary["warnings"].push_back(json_text(warning));
    if (session.on_summary) session.on_summary(summary);
    if (failure_) std::rethrow_exception(failure_);
    return {std::move(summary), std::move(warnings_), was_interrupted};
  }

 private:
  DRREC_COLD LogFile read(const LogSource& source, Ids& ids, ReadOptions options, NamedValues& positions) {
    const std::vector<std::string>& paths = source.paths;
    require<OptionError>(std::ranges::count(paths, "-") == 0 || !std::exchange(input_read_, true),
                         "standard input can be read only once; name a file for the others");
    options.on_progress = progress(paths.empty() ? "reading" : "reading " + printable(paths.front()));
    if (source.read) return source.read(ids, options);
    std::vector<std::string> files, served;
    for (const std::string& path : paths) (is_journal(path) ? served : files).push_back(path);
    require<OptionError>(served.empty() || !session.ranks.several(),
                         "the folder of a server cannot be read on several ranks; `split` it first");
    LogFile file;
    if (served.empty() || !files.empty())
      file = session.read_files ? session.read_files(files, ids, options)
                                : read_logs({files.begin(), files.end()}, ids, options);
    if (!served.empty()) JournalLog(file, ids, options, positions).add(served);
    return file;
  }

  /// Passes on the reader's notes and warnings, and adds its report to the summary.
  DRREC_COLD Log reported(LogFile file, bool with_notes) {
    const ReadReport& report = file.report;
    const auto texts = [&](const std::vector<std::string>& lines, bool are_messages) {
      Json all = Json::array();
      for (const std::string& line : lines) all.push_back(json_text(are_messages ? spelled(line) : line));
      return all;
    };
    Json& json = summary["read"].emplace_back(
        Json{{"file", log_name = report.file},
             {"format", format_names.at(static_cast<std::size_t>(report.format))},
             {"columns", texts(report.columns, false)},
             {"files", report.files},
             {"schema", config_of(schema_values(report.schema))},
             {"skipped_rows", report.skipped_rows},
             {"first_skipped_line", report.skipped_rows > 0 ? Json(report.first_skipped_line) : Json()},
             {"removed_by",
              {{"where", report.removed_by_where},
               {"min_rating", report.removed_by_min_rating},
               {"since", report.removed_by_since},
               {"min_count", report.removed_by_min_count}}},
             {"notes", texts(report.notes, true)},
             {"warnings", texts(report.warnings, true)}});
    json.update({{"not_choices", report.not_choices}, {"overlap", report.overlap}});
    if (report.removed_by_until > 0) json["removed_by"]["until"] = report.removed_by_until;
    for (const std::string& line : with_notes ? report.notes : std::vector<std::string>())
      note(log_name, ": ", line);
    for (const std::string& line : report.warnings) warn(log_name, ": ", line);
    if (with_notes) note(log_name, ": ", counts_text(counts_of(file.log, session.ranks)));
    return std::move(file.log);
  }

  ReadOptions options_;
  std::vector<std::string> warnings_, training_files_;
  std::string training_name_;
  bool input_read_ = false;
  std::exception_ptr failure_;
};

}  // namespace drrec::detail
