#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "drrec/data/detail/taken.hpp"
#include "drrec/data/similar_ids.hpp"
#include "drrec/io/journal/journal.hpp"
#include "drrec/io/log/detail/sniff/column_names.hpp"
#include "drrec/io/log/detail/type_column.hpp"

/// Reads a journal's events as those of a log.
namespace drrec::detail {

/// Decides what becomes of an event, as the reader of files would.
class EventRules {
 public:
  enum class Use { event, declined, none };

  explicit EventRules(const ReadOptions& given) : options(completed(given)) {}

  /// What a filter tests of an event. It is null for one that cannot apply.
  [[nodiscard]] const std::string* field_for(const Where& where, const JournalEvent& event) const {
    if (where.test != Where::Test::equal && where.test != Where::Test::not_equal) return nullptr;
    if (where.column == options.user_column || where.column == "user") return &event.user;
    if (where.column == options.item_column || where.column == "item") return &event.item;
    return where.column == options.event_column || sign_kind(plain_name(where.column)) == SignKind::action
               ? &event.type
               : nullptr;
  }

  [[nodiscard]] Use use_of(const JournalEvent& event) const {
    for (const Where& where : options.where) {
      const std::string* field = field_for(where, event);
      const auto matches = [&](const std::string& value) {
        return field == &event.type ? type_name(value) == type_name(*field)
                                    : plain_id(value) == plain_id(*field);
      };
      if (field != nullptr && !field->empty() &&
          std::ranges::any_of(where.values, matches) != (where.test == Where::Test::equal))
        return Use::none;
    }
    const Sign sign = options.keep_all_rows ? Sign::none : sign_of(SignKind::action, event.type);
    return sign == Sign::passed_over || sign == Sign::undone ? Use::declined : Use::event;
  }

  const ReadOptions options;
};

/// Appends the events of journals to a log, which may be empty.
class JournalLog {
 public:
  /// `positions` has the last number that was read of each journal, and is moved on.
  JournalLog(LogFile& file, Ids& ids, const ReadOptions& options, NamedValues& positions)
      : file_(file), ids_(ids), rules_(options), positions_(positions) {
    require<OptionError>(options.min_count == 1,
                         "`min_count` does not apply to the folder of a server; leave it out");
    for (const Where& where : options.where) {
      require<OptionError>(!file.report.files.empty() || rules_.field_for(where, {}) != nullptr,
                           "in the folder of a server, `where` takes only = and != on user, item and event");
    }
  }

  DRREC_COLD void add(const std::vector<std::string>& folders) {
    Log& log = file_.log;
    const ReadOptions& options = rules_.options;
    const Index before = log.size();
    const bool is_first = ids_.items.size() == 0,
               is_timed = before > 0 ? !log.times.empty() : options.time_column != "none",
               is_weighted = before > 0 ? !log.weights.empty()
                                        : !options.weight_column.empty() && options.weight_column != "none",
               is_typed = (before == 0 || !log.types.names.empty()) && options.event_column != "none";
    Log declined = log.declined ? *log.declined : Log();
    std::vector<JournalEvent> passed_over;
    const auto append = [&](Log& to, const JournalEvent& event, bool with_type) {
      to.users.push_back(match_or_add(ids_.users, event.user));
      to.items.push_back(match_or_add(ids_.items, event.item));
      if (is_timed) to.times.push_back(event.time);
      const std::string type = type_name(event.type.empty() ? options.target : event.type);
      const bool fits = std::ssize(to.types.names) + 1 < most_event_types || to.types.find(type) != no_index;
      if (with_type) to.types.of_event.push_back(to.types.add(fits ? type : "(other)"));
    };
    log.follows_model = true;
    for (const std::string& folder : folders) {
      const std::string id = journal_id(folder);
      log.follows_model = log.follows_model && positions_.contains(id);
      const auto after = static_cast<Size>(positions_.number_or(id, 0));
      // It stops at `until`, so that a later update finds all that is left.
      positions_.set(id, read_journal(folder, after, [&](const JournalEvent& event) {
                       if (options.until && event.time >= *options.until) {
                         file_.report.warnings.push_back(
                             sentence("reading stops at an event of ", format_time(event.time),
                                      ", which is past `until`; those that came after it wait too"));
                         return false;
                       }
                       const auto use = event.time < options.since.value_or(event.time)
                                            ? EventRules::Use::none
                                            : rules_.use_of(event);
                       if (use == EventRules::Use::declined) passed_over.push_back(event);
                       if (use != EventRules::Use::event) return true;
                       append(log, event, is_typed);
                       if (is_weighted) log.weights.push_back(static_cast<float>(event.weight));
                       return true;
                     }));
      file_.report.files.push_back(folder);
    }
    for (const JournalEvent& event : passed_over) {
      if (ids_.users.match(event.user) != no_index && ids_.items.match(event.item) != no_index)
        append(declined, event, true);
    }
    if (before == 0 && log.types.names == std::vector<std::string>{""}) log.types = {};
    if (before == 0) choose_types(NamedFile(folders[0]), options, is_first, log.types);
    require(log.size() > 0 || options.may_be_empty, printable(folders[0]), ": it has no events to read");
    log.user_count = declined.user_count = ids_.users.size();
    log.item_count = declined.item_count = ids_.items.size();
    if (before > 0 && log.file_ends.empty()) log.file_ends = {before};
    file_.report.overlap += drop_marked(log, overlap_of_files(log));
    log.journalled = log.size() - before;
    if (declined.size() > 0) log.declined = std::make_shared<Log>(std::move(declined));
    file_.report.not_choices += std::ssize(passed_over);
    if (!file_.report.file.empty()) return;
    file_.report.file = printable(folders[0]);
    file_.report.format = Format::jsonl;
  }

 private:
  LogFile& file_;
  Ids& ids_;
  EventRules rules_;
  NamedValues& positions_;
};

}  // namespace drrec::detail
