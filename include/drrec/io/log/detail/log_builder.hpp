#pragma once

#include <algorithm>
#include <limits>
#include <string_view>
#include <utility>
#include <vector>

#include "drrec/data/detail/id_queue.hpp"
#include "drrec/data/detail/k_core.hpp"
#include "drrec/io/log/detail/input.hpp"
#include "drrec/io/log/detail/odd_ids.hpp"
#include "drrec/io/log/read_options.hpp"

namespace drrec::detail {

inline constexpr std::size_t most_id_bytes = 1 << 16;

/// Collects a file's events with its own ID maps, so that filtered-out events add no IDs to the caller's.
class LogBuilder {
 public:
  LogBuilder(const Input& input, const ReadOptions& options, ReadReport& report)
      : input_(input), options_(options), report_(report) {}

  LogBuilder(const LogBuilder&) = delete;
  LogBuilder& operator=(const LogBuilder&) = delete;

  void add(std::string_view user, std::string_view item, Size line) {
    if (std::max(user.size(), item.size()) > most_id_bytes) {
      input_.fail_line(line, "an ID is past the limit of ", most_id_bytes,
                       " bytes; check the columns and the quotes");
    }
    if (events_ == std::numeric_limits<Index>::max()) {
      input_.fail_line(line, "this is past the limit of ", events_, " events; read a part of the log");
    }
    ++events_;
    users_.push(user);
    items_.push(item);
  }

  /// For a row with no user or no item.
  void skip(Size line) {
    if (report_.skipped_rows++ == 0) report_.first_skipped_line = line;
  }

  void add_weight(float weight) { log_.weights.push_back(weight); }

  void set_times(std::vector<Time> times) { log_.times = std::move(times); }

  /// Applies the filters that need the whole file, and numbers what is left by `ids`.
  Log finish(Ids& ids) && {
    users_.flush();
    items_.flush();
    log_.user_count = own_.users.size();
    log_.item_count = own_.items.size();
    const Index read = log_.size();
    if (options_.since && read > 0) require_no_bare_year(*options_.since);
    if (const auto since = options_.since)
      keep_events(log_, [&, first = *since](Index e) { return log_.times[e] >= first; });
    report_.removed_by_since = read - log_.size();
    if (options_.min_count > 1) keep_k_core(log_, options_.min_count);
    report_.removed_by_min_count = read - report_.removed_by_since - log_.size();
    report_losses();
    warn_of_odd_ids(own_.users, "user", report_.warnings);
    warn_of_odd_ids(own_.items, "item", report_.warnings);
    log_.user_count = merge(log_.users, own_.users, ids.users, log_.size() == read);
    log_.item_count = merge(log_.items, own_.items, ids.items, log_.size() == read);
    return std::move(log_);
  }

 private:
  static Index merge(std::vector<Index>& numbers, IdMap& own, IdMap& known, bool all_used) {
    if (all_used && known.size() == 0) return (known = std::move(own)).size();
    std::vector<Index> known_numbers(own.size(), no_index);
    for (Index& number : numbers) {
      if (known_numbers[number] == no_index) known_numbers[number] = known.add(own.id(number));
      number = known_numbers[number];
    }
    return known.size();
  }

  /// "2024" parses as a count of seconds, which makes sense only if the log's times are small counters.
  void require_no_bare_year(Time since) const {
    const Time year = since / one_second;
    if (year >= 1900 && year < 2100 && std::ranges::max(log_.times) >= least_likely_time)
      input_.fail_file("`since = ", year, "` would be seconds since 1970; write the year as ", year,
                       "-01-01");
  }

  void report_losses() {
    std::string removed;
    const auto add_filter = [&](const std::string& option, bool used, Size rows) {
      if (used) removed += sentence(removed.empty() ? "" : ", ", option, " removed ", counted(rows, "row"));
    };
    add_filter("`where`", !options_.where.empty(), report_.removed_by_where);
    add_filter("`min_rating`", options_.min_rating.has_value(), report_.removed_by_min_rating);
    add_filter("`since = " + format_time(options_.since.value_or(0)) + "`", options_.since.has_value(),
               report_.removed_by_since);
    add_filter("`min_count`", options_.min_count > 1, report_.removed_by_min_count);
    if (log_.size() == 0) {
      const Size filtered = report_.removed_by_where + report_.removed_by_min_rating +
                            report_.removed_by_since + report_.removed_by_min_count;
      if (filtered > 0) input_.fail_file("no event is left: ", removed, "; loosen the filters");
      input_.fail_file("no row has both a user and an item; check the columns and what separates them");
    }
    if (!removed.empty()) report_.notes.push_back(removed);
    if (report_.skipped_rows > 0) {
      report_.warnings.push_back(sentence("skipped ", counted(report_.skipped_rows, "row"),
                                          " with no user or no item, first on line ",
                                          report_.first_skipped_line));
    }
  }

  const Input& input_;
  const ReadOptions& options_;
  ReadReport& report_;
  Ids own_;
  Log log_;
  IdQueue users_{own_.users, log_.users}, items_{own_.items, log_.items};
  Index events_ = 0;
};

}  // namespace drrec::detail
