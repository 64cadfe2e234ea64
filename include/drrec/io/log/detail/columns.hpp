#pragma once

#include <algorithm>
#include <concepts>
#include <string>
#include <vector>

#include "drrec/io/log/detail/table_shape.hpp"

namespace drrec::detail {

inline std::optional<Time> any_reading(const std::string& text) {
  if (const auto compact = parse_compact_date(text)) return compact;
  if (const auto epoch = parse_epoch(text)) return epoch->time;
  return parse_date(text).any();
}

/// Whether this is a count since 1970 that falls between 1995 and 2040, as few IDs do.
inline bool is_recent_epoch(const std::string& text) {
  const std::optional<EpochTime> epoch = parse_epoch(text);
  return epoch && text[0] != '0' && epoch->time > 800'000'000 * one_second &&
         epoch->time < 2'200'000'000 * one_second;
}

/// Gives the columns of a file their roles: by the caller's choice, by their names, or else by position.
class Columns {
 public:
  Columns(const Input& input, const std::vector<std::string>& names, const Sample& sample)
      : input_(input), names_(names), sample_(sample), named_(filled_width(names) > 0) {
    if (names.size() > most_columns)
      input.fail_file("this is past the limit of ", most_columns,
                      " columns; keep only those that are needed");
  }

  /// The column with this name, or with this number from 1. If there is none, the error names `option`.
  [[nodiscard]] Index find(const std::string& wanted, const std::string& option) const {
    if (const auto number = parse_whole(wanted); number && *number >= 1 && *number <= count())
      return static_cast<Index>(*number - 1);
    std::vector<Index> found = matching([&](Index c) { return !wanted.empty() && names_[c] == wanted; });
    const std::string plain = plain_name(wanted);
    if (found.empty() && !plain.empty())
      found = matching([&](Index c) { return plain_name(names_[c]) == plain; });
    if (found.empty()) refuse("there is no column " + shown(wanted), option);
    if (found.size() > 1) refuse("several columns are named " + shown(wanted), option + " and a number");
    return found[0];
  }

  void choose(const ReadOptions& options, ReadReport& report) const {
    const auto given = [&](const std::string& wanted, const char* option) {
      return wanted.empty() ? no_index : find(wanted, option);
    };
    Index &user = report.user_column, &item = report.item_column, &time = report.time_column,
          &rating = report.rating_column;
    user = given(options.user_column, "`user_column`");
    item = given(options.item_column, "`item_column`");
    if (options.time_column != "none") time = given(options.time_column, "`time_column`");
    if (options.rating_column != "none") rating = given(options.rating_column, "`rating_column`");
    if (options.weight_column != "none")
      report.weight_column = given(options.weight_column, "`weight_column`");
    const Index weight = report.weight_column;
    for (const Index column : {user, item, time}) {
      if (column != no_index &&
          (column == user) + (column == item) + (column == time) + (column == rating) > 1) {
        refuse("column " + label(column) + " is given two roles",
               "`user_column`, `item_column`, `time_column` and `rating_column`");
      }
    }

    if (user == no_index) user = named_ ? by_name(Role::user, "user", report) : first_free(2, report);
    if (item == no_index) item = named_ ? by_name(Role::item, "item", report) : first_free(2, report);
    if (filled_width(names_) == 2 && (user == no_index) != (item == no_index)) {
      const Index other = first_free(2, report);
      if (other != no_index && name_rank(names_[other], Role::rating) == 0 &&
          name_rank(names_[other], Role::time) == 0)
        (user == no_index ? user : item) = other;
    }
    if (user == no_index && item == no_index) {
      refuse("no column is known to be the user or the item",
             "`user_column` and `item_column`, or pass `header = false` if these are not names");
    }
    if (user == no_index) refuse("no column is known to be the user", "`user_column`");
    if (item == no_index) refuse("no column is known to be the item", "`item_column`");
    if (!named_ && ((options.user_column.empty() && holds_dates(user)) ||
                    (options.item_column.empty() && holds_dates(item)))) {
      refuse("there is no header, and dates stand where the user or the item would",
             "`user_column` and `item_column`");
    }

    if (options.time_column.empty())
      time = named_ ? by_name(Role::time, "time", report) : time_by_position(report);
    if (options.rating_column.empty())
      rating = named_ ? by_name(Role::rating, options.min_rating ? "rating" : "", report)
                      : rating_by_position(report);
    if (options.since && time == no_index) refuse("`since` needs times", "`time_column`");
    if (options.min_rating && rating == no_index) refuse("`min_rating` needs ratings", "`rating_column`");
    if (weight != no_index && (weight == user || weight == item || weight == time))
      refuse("column " + label(weight) + " is given two roles", "`weight_column`");
    if (time != no_index) report.time_of_day_column = time_of_day(report);
    if (options.time_column.empty() && time == no_index) warn_of_unread_times(options, report);
    report.columns = names_;
    report.notes.push_back(roles(report));
  }

  /// Whether `test` holds for more than `share` of the column's first values.
  template <std::predicate<std::string> Test>
  [[nodiscard]] bool holds(Index column, const Test& test, double share = 0.5) const {
    double values = 0, passed = 0;
    for (const SampleRow& row : sample_) {
      if (column >= std::ssize(row.fields) || row.fields[column].empty()) continue;
      ++values;
      passed += test(row.fields[column]) ? 1 : 0;
    }
    return passed > share * values;
  }

  [[nodiscard]] std::string label(Index column) const {
    return std::to_string(column + 1) + (names_[column].empty() ? "" : ' ' + shown(names_[column]));
  }

 private:
  [[nodiscard]] Index count() const { return static_cast<Index>(names_.size()); }

  template <std::predicate<Index> Test>
  [[nodiscard]] std::vector<Index> matching(const Test& test) const {
    std::vector<Index> columns;
    for (Index c = 0; c < count(); ++c) {
      if (test(c)) columns.push_back(c);
    }
    return columns;
  }

  static bool is_free(Index c, const ReadReport& r) {
    return c != r.user_column && c != r.item_column && c != r.time_column && c != r.rating_column;
  }

  [[nodiscard]] Index first_free(Index below, const ReadReport& report) const {
    const std::vector<Index> free = matching([&](Index c) { return c < below && is_free(c, report); });
    return free.empty() ? no_index : free[0];
  }

  [[nodiscard]] bool holds_times(Index column) const {
    return holds(column, [](const std::string& text) { return any_reading(text) >= least_likely_time; });
  }

  [[nodiscard]] bool holds_numbers(Index column) const {
    return holds(column, [](const std::string& text) { return parse_number(text).has_value(); });
  }

  [[nodiscard]] bool holds_dates(Index column) const {
    return holds(
        column, [](const std::string& text) { return !parse_number(text) && parse_date(text).any(); }, 0.9);
  }

  /// If several columns match equally well, throws an error about the `noun` column, or returns `no_index` if
  /// `noun` is empty.
  [[nodiscard]] Index by_name(Role role, const std::string& noun, const ReadReport& report) const {
    std::vector<int> ranks(count());
    for (Index c = 0; c < count(); ++c) {
      ranks[c] = is_free(c, report) ? name_rank(names_[c], role) : 0;
      if (role != Role::time || ranks[c] == 0) continue;
      // A "play time" is not a timestamp, and a "date" is preferred to a "time" that holds only the hour.
      const bool has_values = holds(c, [](const std::string&) { return true; });
      const bool loosely_named = ranks[c] == 1 && !plain_name(names_[c]).ends_with("date");
      ranks[c] = holds_times(c)
                     ? ranks[c] + 3
                     : (has_values && !loosely_named && (ranks[c] > 1 || is_dated(c)) ? ranks[c] : 0);
    }
    const int best = ranks.empty() ? 0 : std::ranges::max(ranks);
    const std::vector<Index> found = matching([&](Index c) { return best > 0 && ranks[c] == best; });
    if (found.size() > 1 && !noun.empty()) {
      refuse("columns " + label(found[0]) + " and " + label(found[1]) + " may both be the " + noun,
             "`" + noun + "_column`");
    }
    return found.size() == 1 ? found[0] : no_index;
  }

  /// Whether the values are longer than counts and flags are, and have digits.
  [[nodiscard]] bool is_dated(Index column) const {
    return holds(column, [](const std::string& text) {
      return text.size() > 4 && std::ranges::any_of(text, is_digit);
    });
  }

  [[nodiscard]] Index time_by_position(const ReadReport& report) const {
    const bool fourth = count() > 3 && is_free(3, report);
    if (fourth && holds_times(3) && !holds_times(2)) return 3;
    const std::vector<Index> times = matching([&](Index c) { return is_free(c, report) && holds_times(c); });
    if (!times.empty()) return times[0];
    return fourth && count() == 4 && holds_numbers(2) && is_dated_or_number(3) ? 3 : no_index;
  }

  [[nodiscard]] bool is_dated_or_number(Index column) const {
    return is_dated(column) || holds_numbers(column);
  }

  [[nodiscard]] Index rating_by_position(const ReadReport& report) const {
    const Index column = report.time_column == 2 ? 3 : 2;
    return column < count() && is_free(column, report) && holds_numbers(column) ? column : no_index;
  }

  /// The column that completes dates: one named as a time, or the next one if that has no name.
  [[nodiscard]] Index time_of_day(const ReadReport& report) const {
    const auto lacks_clock = [](const std::string& text) { return any_reading(text + " 00:00").has_value(); };
    const std::vector<Index> found = matching([&](Index c) {
      const bool named = is_time_of_day_name(names_[c]) || (names_[c].empty() && c == report.time_column + 1);
      return named && is_free(c, report) && holds(c, is_clock, 0.9);
    });
    return !found.empty() && holds(report.time_column, lacks_clock, 0.9) ? found[0] : no_index;
  }

  void warn_of_unread_times(const ReadOptions& options, ReadReport& report) const {
    const auto is_guess = [&](Index c) {
      return !named_ && count() > 2 &&
             (c == report.user_column ? options.user_column.empty()
                                      : c == report.item_column && options.item_column.empty());
    };
    for (Index c = 0; c < count(); ++c) {
      const bool named_and_dated = name_rank(names_[c], Role::time) > 0 && is_dated(c) && !holds_numbers(c);
      if (is_free(c, report) &&
          (holds_dates(c) || named_and_dated ||
           (!plain_name(names_[c]).ends_with("id") && holds(c, is_recent_epoch, 0.99)))) {
        report.warnings.push_back(
            "column " + label(c) +
            " holds dates, which are not read; choose it with `time_column`, or pass `time_column = none`");
        return;
      }
      if (is_guess(c) && holds(c, is_recent_epoch, 0.99)) {
        report.warnings.push_back(
            "column " + label(c) +
            " is read as IDs, and looks like times; pass `user_column` and `item_column`");
        return;
      }
    }
  }

  [[nodiscard]] std::string roles(const ReadReport& report) const {
    const auto of = [&](const std::string& noun, Index column) {
      return column == no_index ? "no " + noun : noun + " from column " + label(column);
    };
    return of("user", report.user_column) + ", " + of("item", report.item_column) + ", " +
           of("time", report.time_column) +
           (report.time_of_day_column == no_index ? "" : " and column " + label(report.time_of_day_column)) +
           ", " + of("rating", report.rating_column) +
           (report.weight_column == no_index ? "" : ", " + of("weight", report.weight_column));
  }

  [[noreturn]] void refuse(const std::string& cause, const std::string& option) const {
    constexpr Index most_listed = 50;
    std::string list;
    for (Index c = 0; c < std::min(count(), most_listed); ++c) {
      const bool example = !named_ && !sample_.empty() && c < std::ssize(sample_[0].fields);
      list +=
          (c > 0 ? ", " : "") + label(c) + (example ? " (such as " + shown(sample_[0].fields[c]) + ")" : "");
    }
    input_.fail_file(cause, "; the columns are ", list, count() > most_listed ? " and more" : "",
                     "; choose with ", option);
  }

  const Input& input_;
  const std::vector<std::string>& names_;
  const Sample& sample_;
  bool named_;
};

}  // namespace drrec::detail
