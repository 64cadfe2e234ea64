#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <string_view>
#include <utility>
#include <vector>

#include "drrec/data/detail/id_queue.hpp"
#include "drrec/data/detail/k_core.hpp"
#include "drrec/data/detail/taken.hpp"
#include "drrec/data/similar_ids.hpp"
#include "drrec/io/log/detail/declined_rows.hpp"
#include "drrec/io/log/detail/filters.hpp"
#include "drrec/io/log/detail/item_lists.hpp"
#include "drrec/io/log/detail/odd_ids.hpp"
#include "drrec/io/log/detail/time_column.hpp"

namespace drrec::detail {

inline constexpr std::size_t most_id_bytes = 1 << 16;

inline void check(const ReadOptions& options) {
  require_count("min_count", options.min_count, 1);
  require<OptionError>(std::isfinite(options.min_rating.value_or(0)), "`min_rating` must be a finite number");
  weights_in(options.event_weights);
}

/// Notes what the filters removed, and throws if they left no events.
inline void report_losses(const NamedFile& name, const ReadOptions& options, Size events,
                          ReadReport& report) {
  std::string removed;
  const auto add_filter = [&](const std::string& option, bool used, Size rows) {
    if (used) removed += sentence(removed.empty() ? "" : ", ", option, " removed ", counted(rows, "row"));
  };
  add_filter("`where`", !options.where.empty(), report.removed_by_where);
  add_filter("`min_rating`", options.min_rating.has_value(), report.removed_by_min_rating);
  add_filter("`since = " + format_time(options.since.value_or(0)) + "`", options.since.has_value(),
             report.removed_by_since);
  add_filter("`until = " + format_time(options.until.value_or(0)) + "`", options.until.has_value(),
             report.removed_by_until);
  add_filter("`min_count`", options.min_count > 1, report.removed_by_min_count);
  if (events == 0 && options.may_be_empty &&
      (report.skipped_rows == 0 ||
       report.not_choices + report.removed_by_where + report.removed_by_min_rating > 0)) {
    report.warnings.emplace_back("it has no event, or the filters leave none");
  } else if (events == 0) {
    const Size filtered = report.removed_by_where + report.removed_by_min_rating + report.removed_by_since +
                          report.removed_by_until + report.removed_by_min_count;
    if (filtered > 0) name.fail_file("no event is left: ", removed, "; loosen the filters");
    if (report.not_choices > 0)
      name.fail_file("no row is a choice of its user's; pass `keep_all_rows` to read them all the same");
    name.fail_file("no row has both a user and an item; check the columns and what separates them");
  }
  if (!removed.empty()) report.notes.push_back(removed);
  if (report.overlap > 0)
    report.notes.push_back(sentence("left out ", counted(report.overlap, "event"), " of an earlier file"));
}

/// Refuses a log that spells the known IDs in another way, and warns of a few such IDs.
inline void check_join(const NamedFile& name, const ReadOptions& options, const IdMap& ids, Index first_new,
                       Span<const Index> used, Span<const Index> file_ends, const char* noun,
                       ReadReport& report) {
  const std::optional<std::string> warning = similar_ids(ids, first_new, noun);
  if (!warning) return;
  if (const auto fault = options.keep_all_rows || options.may_respell
                             ? std::nullopt
                             : broken_join(ids, first_new, used, noun, file_ends))
    name.fail_file(*fault, ", and if not, pass ", options.may_be_empty ? "`force` to an update, or " : "",
                   "`keep_all_rows`");
  report.warnings.push_back(*warning);
}

/// What has been read, under IDs of its own, with all filters but `min_count` applied.
struct RawLog {
  Log log, dislikes;
  Ids ids, disliked_ids;
};

/// Collects the events of a log's files with its own ID maps, so that filtered-out events add no IDs to the
/// caller's.
class LogBuilder {
 public:
  LogBuilder(const NamedFile& name, const ReadOptions& options, ReadReport& report)
      : name_(name),
        options_(completed(options)),
        report_(report),
        filters_(options_.where.begin(), options_.where.end()) {}

  LogBuilder(const LogBuilder&) = delete;
  LogBuilder& operator=(const LogBuilder&) = delete;

  void add(const NamedFile& input, std::string_view user, std::string_view item, Size line) {
    if (std::max(user.size(), item.size()) > most_id_bytes) {
      input.fail_line(line, "an ID is past the limit of ", most_id_bytes,
                      " bytes; check the columns and the quotes");
    }
    if (events_ == std::numeric_limits<Index>::max()) {
      input.fail_line(line, "this is past the limit of ", events_, " events; read a part of the log");
    }
    ++events_;
    users_.push(user);
    items_.push(item);
  }

  void add_dislike(std::string_view user, std::string_view item) {
    dislikes_.users.push_back(disliked_.users.add(user));
    dislikes_.items.push_back(disliked_.items.add(item));
  }

  void add_weight(float weight) { log_.weights.push_back(weight); }

  void end_file(std::size_t file) {
    log_.file_ends.resize(file, log_.file_ends.empty() ? 0 : log_.file_ends.back());
    log_.file_ends.push_back(events_);
    types_.end_file(events_);
    declined_.end_file();
  }

  TimeColumn& times() { return times_; }
  TypeColumn& types() { return types_; }
  DeclinedRows& declined() { return declined_; }
  std::vector<RowFilter>& filters() { return filters_; }
  SeenHistories& histories() { return histories_; }

  /// For one rank's share of a log, which keeps neither types nor declined rows.
  RawLog take(const Ranks& ranks) && {
    times_.agree(name_, ranks);
    for (RowFilter& filter : filters_) filter.agree(ranks);
    require<OptionError>(options_.target.empty() && options_.event_weights.empty(),
                         "`target` and `event_weights` work on one rank only; run it as one process");
    end_rows({});
    return {std::move(log_), std::move(dislikes_), std::move(own_), std::move(disliked_)};
  }

  /// Applies the filters that need the whole file, and numbers what is left by `ids`.
  Log finish(Ids& ids) && {
    log_.types = std::move(types_).take();
    end_rows(ids);
    if (log_.times.empty()) take_files(log_, own_, log_.fingerprints);
    report_.overlap = drop_marked(log_, overlap_of_files(log_));
    const Index in_time = log_.size();
    if (options_.min_count > 1) keep_k_core(log_, options_.min_count);
    report_.removed_by_min_count = in_time - log_.size();
    report_losses(name_, options_, log_.size(), report_);
    check_odd_ids(name_, own_.users, "user", options_.keep_all_rows, report_.warnings);
    check_odd_ids(name_, own_.items, "item", options_.keep_all_rows, report_.warnings);
    choose_types(name_, options_, ids.items.size() == 0, log_.types);
    Ids grown = ids;
    log_.user_count = merge(log_.users, own_.users, grown.users, log_.size() == events_);
    log_.item_count = merge(log_.items, own_.items, grown.items, log_.size() == events_);
    check_join(name_, options_, grown.users, ids.users.size(), log_.users, log_.file_ends, "user", report_);
    check_join(name_, options_, grown.items, ids.items.size(), log_.items, log_.file_ends, "item", report_);
    ids = std::move(grown);
    number_dislikes(ids);
    log_.declined = std::move(declined_).finish(ids, options_);
    return std::move(log_);
  }

 private:
  void end_rows(const Ids& known) {
    users_.flush();
    items_.flush();
    for (const auto& [log, own] : {std::pair(&log_, &own_), {&dislikes_, &disliked_}}) {
      respell(log->users, own->users, known.users);
      respell(log->items, own->items, known.items);
    }
    log_.user_count = own_.users.size();
    log_.item_count = own_.items.size();
    log_.times = std::move(times_).finish(name_, options_.time_format.empty(), report_);
    for (const RowFilter& filter : filters_) filter.finish(name_, report_, options_.may_be_empty);
    report_.removed_by_since = cut_in_time("since", options_.since, std::greater_equal());
    report_.removed_by_until = cut_in_time("until", options_.until, std::less());
  }

  /// Gives each ID the spelling that it has in `known`, or else its plain one.
  static void respell(std::vector<Index>& numbers, IdMap& own, const IdMap& known) {
    const auto spelling = [&](std::string_view id) {
      const Index number = known.size() > 0 ? known.match(id) : no_index;
      return number != no_index ? known.id(number) : plain_id(id);
    };
    if (!first_id(own, [&](std::string_view id) { return spelling(id) != id; })) return;
    IdMap plain;
    std::vector<Index> plain_numbers(own.size());
    for (Index n = 0; n < own.size(); ++n) plain_numbers[n] = plain.add(spelling(own.id(n)));
    for (Index& number : numbers) number = plain_numbers[number];
    own = std::move(plain);
  }

  static Index merge(std::vector<Index>& numbers, IdMap& own, IdMap& known, bool all_used) {
    if (all_used && known.size() == 0) return (known = std::move(own)).size();
    std::vector<Index> known_numbers(own.size(), no_index);
    for (Index& number : numbers) {
      if (known_numbers[number] == no_index) known_numbers[number] = known.add(own.id(number));
      number = known_numbers[number];
    }
    return known.size();
  }

  void number_dislikes(const Ids& ids) {
    std::vector<Index> users, items;
    for (Index e = 0; e < dislikes_.size(); ++e) {
      const Index user = ids.users.find(disliked_.users.id(dislikes_.users[e])),
                  item = ids.items.find(disliked_.items.id(dislikes_.items[e]));
      if (user == no_index || item == no_index) continue;
      users.push_back(user);
      items.push_back(item);
    }
    if (!users.empty())
      log_.disliked = Csr::from_pairs(log_.user_count, log_.item_count, users, items).as_sets();
  }

  /// Returns how many events it removed.
  template <std::predicate<Time, Time> Keeps>
  Size cut_in_time(const char* option, std::optional<Time> cut, const Keeps& keeps) {
    const Index before = log_.size();
    if (!cut || before == 0) return 0;
    require_no_bare_year(option, *cut, log_);
    keep_events(log_, [&, at = *cut](Index e) { return keeps(log_.times[e], at); });
    return before - log_.size();
  }

  const NamedFile& name_;
  ReadOptions options_;
  ReadReport& report_;
  std::vector<RowFilter> filters_;

  TimeColumn times_;
  TypeColumn types_;
  DeclinedRows declined_{times_};
  SeenHistories histories_;
  Ids own_, disliked_;
  Log log_, dislikes_;
  IdQueue users_{own_.users, log_.users}, items_{own_.items, log_.items};
  Index events_ = 0;
};

}  // namespace drrec::detail
