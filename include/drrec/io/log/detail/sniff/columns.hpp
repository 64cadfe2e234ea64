#pragma once

#include <algorithm>
#include <concepts>
#include <set>
#include <string>
#include <vector>

#include "drrec/io/log/detail/item_lists.hpp"
#include "drrec/io/log/detail/odd_ids.hpp"
#include "drrec/io/log/detail/sniff/table_shape.hpp"

namespace drrec::detail {

/// Gives the columns of a file their roles: by the caller's choice, by their names, or else by position.
class Columns {
 public:
  /// The columns from `first_inner` on are keys inside JSON arrays.
  Columns(const NamedFile& input, const std::vector<std::string>& names, const Sample& sample,
          Index first_inner = most_columns)
      : input_(input),
        names_(names),
        sample_(sample),
        named_(filled_width(names) > 0),
        first_inner_(first_inner) {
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
    // Punctuation is ignored, but not what may be meant as an operator, as in "!country" or "country~".
    const bool loose = !plain.empty() && wanted.find_first_of("!~^*<>|&") == std::string::npos &&
                       wanted.front() != '-' && wanted.back() != '-' && wanted.back() != '+';
    if (found.empty() && loose) found = matching([&](Index c) { return plain_name(names_[c]) == plain; });
    if (found.empty())
      found = matching([&](Index c) { return c >= first_inner_ && names_[c].ends_with('.' + wanted); });
    if (found.empty()) refuse("there is no column " + shown(wanted), option);
    if (found.size() > 1) refuse("several columns are named " + shown(wanted), option + " and a number");
    return found[0];
  }

  void choose(const ReadOptions& options, ReadReport& report) const {
    const auto given = [&](const std::string& wanted, const char* option, bool optional = true) {
      return wanted.empty() || (optional && wanted == "none") ? no_index : find(wanted, option);
    };
    Index &user = report.user_column, &item = report.item_column, &time = report.time_column,
          &rating = report.rating_column, &history = report.history_column;
    user = given(options.user_column, "`user_column`", false);
    item = given(options.item_column, "`item_column`", false);
    time = given(options.time_column, "`time_column`");
    rating = given(options.rating_column, "`rating_column`");
    history = given(options.history_column, "`history_column`");
    report.weight_column = given(options.weight_column, "`weight_column`");
    report.time_of_day_column = given(options.time_of_day_column, "`time_of_day_column`");
    const Index weight = report.weight_column;
    for (const Index column : {user, item, time}) {
      if (column != no_index &&
          (column == user) + (column == item) + (column == time) + (column == rating) + (column == history) >
              1) {
        refuse("column " + label(column) + " is given two roles",
               "`user_column`, `item_column`, `time_column` and `rating_column`");
      }
    }

    if (user == no_index) user = named_ ? by_name(Role::user, "user", report) : first_free(2, report);
    if (item == no_index) item = named_ ? by_name(Role::item, "item", report) : first_free(2, report);
    if (item == no_index && named_) item = by_name(Role::history, "item", report);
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
    report.event_column = given(options.event_column, "`event_column`");
    if (options.rating_column.empty() && rating == report.event_column) rating = no_index;
    if (options.history_column.empty()) history = by_name(Role::history, "", report);
    if (options.history_column.empty() && history != no_index && declared_separator(history).empty())
      history = no_index;
    if ((options.since || options.until) && time == no_index)
      refuse(options.since ? "`since` needs times" : "`until` needs times", "`time_column`");
    if (options.min_rating && rating == no_index) refuse("`min_rating` needs ratings", "`rating_column`");
    if (weight != no_index && (weight == user || weight == item || weight == time))
      refuse("column " + label(weight) + " is given two roles", "`weight_column`");
    if (time != no_index && options.time_of_day_column.empty())
      report.time_of_day_column = time_of_day(report);
    if (options.event_column.empty()) report.event_column = event_by_name(options, report);
    if (report.event_column != no_index && !is_free(report.event_column, report))
      refuse("column " + label(report.event_column) + " is given two roles", "`event_column`");
    report.columns = names_;
    report.notes.push_back(roles(report));
  }

  /// The column's first values, without the empty ones.
  [[nodiscard]] std::vector<std::string_view> values(Index column) const {
    std::vector<std::string_view> all;
    for (const SampleRow& row : sample_) {
      if (column < std::ssize(row.fields) && !row.fields[column].empty())
        all.emplace_back(row.fields[column]);
    }
    return all;
  }

  /// Whether `test` holds for more than `share` of those.
  template <std::predicate<std::string_view> Test>
  [[nodiscard]] bool holds(Index column, const Test& test, double share = 0.5) const {
    const std::vector<std::string_view> all = values(column);
    return std::ranges::count_if(all, test) > share * std::ssize(all);
  }

  /// What divides the column's values into items, if the file says that they are lists: by RecBole's type, or
  /// by brackets.
  [[nodiscard]] std::string declared_separator(Index column) const {
    const auto any_has = [&](std::string_view marks) {
      return holds(
          column, [&](std::string_view text) { return text.find_first_of(marks, 1) != std::string::npos; },
          0);
    };
    if (lower_case(names_[column]).ends_with(":token_seq")) return " ";
    const auto is_list_of_one = [](std::string_view text) {
      return is_bracketed(text) &&
             (text[1] == '"' || text[1] == '\'' || parse_whole(text.substr(1, text.size() - 2)));
    };
    if (!holds(column, is_bracketed, 0.999) || any_has("[{") ||
        (holds(column, [](std::string_view text) { return text[0] == '{'; }) && any_has(":")))
      return "";
    if (!any_has(",") && any_has(" ")) return " ";
    return any_has(",") || holds(column, is_list_of_one, 0) ? "," : "";
  }

  [[nodiscard]] std::string label(Index column) const {
    return std::to_string(column + 1) + (names_[column].empty() ? "" : ' ' + shown(names_[column]));
  }

  [[nodiscard]] const std::string& name(Index column) const { return names_[column]; }
  [[nodiscard]] const Sample& sample() const { return sample_; }
  [[nodiscard]] const NamedFile& input() const { return input_; }
  [[nodiscard]] bool has_names() const { return named_; }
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
    return c != r.user_column && c != r.item_column && c != r.time_column && c != r.rating_column &&
           c != r.history_column;
  }

  [[nodiscard]] Index first_free(Index below, const ReadReport& report) const {
    const std::vector<Index> free = matching([&](Index c) { return c < below && is_free(c, report); });
    return free.empty() ? no_index : free[0];
  }

  [[nodiscard]] bool holds_times(Index column) const {
    return holds(column, [](std::string_view text) { return any_time(text) >= least_likely_time; });
  }

  [[nodiscard]] bool holds_numbers(Index column) const {
    return holds(column, [](std::string_view text) { return parse_number(text).has_value(); });
  }

  [[nodiscard]] bool holds_dates(Index column) const {
    return holds(
        column, [](std::string_view text) { return !parse_number(text) && format_of_date(text); }, 0.9);
  }

  /// Whether the values are longer than counts and flags are, and have digits.
  [[nodiscard]] bool is_dated(Index column) const {
    return holds(
        column, [](std::string_view text) { return text.size() > 4 && std::ranges::any_of(text, is_digit); });
  }

 private:
  /// If several columns match equally well, throws an error about the `noun` column, or returns `no_index` if
  /// `noun` is empty.
  [[nodiscard]] Index by_name(Role role, const std::string& noun, const ReadReport& report) const {
    std::vector<int> ranks(count());
    for (Index c = 0; c < count(); ++c) {
      ranks[c] = is_free(c, report) ? name_rank(names_[c], role) : 0;
      if (ranks[c] == 0) continue;
      const bool has_values = !values(c).empty();
      if (!has_values && first_inner_ < count()) ranks[c] = 0;  // It may be the array itself.
      if (role != Role::time) continue;
      // A "play time" is not a timestamp, and a "date" is preferred to a "time" that holds only the hour.
      const bool loosely_named = ranks[c] == 1 && !plain_name(names_[c]).ends_with("date");
      ranks[c] = holds_times(c)
                     ? ranks[c] + 3
                     : (has_values && !loosely_named && (ranks[c] > 1 || is_dated(c)) ? ranks[c] : 0);
    }
    // A key inside an array is a last resort, unless the items are in an array too. It then wins a tie.
    const bool inner_items = report.item_column >= first_inner_,
               is_id = role == Role::user || role == Role::item;
    for (Index c = first_inner_; c < count(); ++c) ranks[c] = is_id || inner_items ? ranks[c] : 0;
    for (Index c = 0; c < count(); ++c) {
      if (ranks[c] == 0) continue;
      ranks[c] = 2 * ranks[c] + (c >= first_inner_ ? 1 : (is_id ? 10 : 0));
      // A full column wins over one that is mostly empty, and of two inner keys, an ID wins over a name.
      const bool is_full =
          2 * std::ranges::count_if(values(c), std::not_fn(is_word_for_none)) >= std::ssize(sample_);
      if (is_id)
        ranks[c] =
            4 * ranks[c] + (is_full ? 100 : 0) + name_rank(names_[c].substr(names_[c].rfind('.') + 1), role);
    }
    const int best = ranks.empty() ? 0 : std::ranges::max(ranks);
    const std::vector<Index> found = matching([&](Index c) { return best > 0 && ranks[c] == best; });
    if (found.size() > 1 && !noun.empty()) {
      refuse("columns " + label(found[0]) + " and " + label(found[1]) + " may both be the " + noun,
             "`" + noun + "_column`");
    }
    return found.size() == 1 ? found[0] : no_index;
  }

  /// A column with a usual name and few values. A plain "type" may be the item's, and counts only if the
  /// options need types.
  [[nodiscard]] Index event_by_name(const ReadOptions& options, const ReadReport& report) const {
    const bool is_needed = !options.target.empty() || !options.event_weights.empty();
    std::vector<Index> found;
    for (int rank = 2; rank >= (is_needed ? 1 : 2) && found.empty(); --rank) {
      found = matching([&](Index c) {
        if (!is_free(c, report) || c == report.weight_column || event_name_rank(names_[c]) != rank)
          return false;
        const std::vector<std::string_view> all = values(c);
        return std::set<std::string_view>(all.begin(), all.end()).size() <= 64 && !holds(c, is_bracketed, 0);
      });
    }
    if (found.size() > 1 && is_needed)
      refuse("columns " + label(found[0]) + " and " + label(found[1]) + " may both be the event's type",
             "`event_column`");
    return found.size() == 1 ? found[0] : no_index;
  }

  [[nodiscard]] Index time_by_position(const ReadReport& report) const {
    const bool fourth = count() > 3 && is_free(3, report);
    if (fourth && holds_times(3) && !holds_times(2)) return 3;
    const std::vector<Index> times = matching([&](Index c) { return is_free(c, report) && holds_times(c); });
    if (!times.empty()) return times[0];
    return fourth && count() == 4 && holds_numbers(2) && (is_dated(3) || holds_numbers(3)) ? 3 : no_index;
  }

  [[nodiscard]] Index rating_by_position(const ReadReport& report) const {
    const Index column = report.time_column == 2 ? 3 : 2;
    return column < count() && is_free(column, report) && holds_numbers(column) ? column : no_index;
  }

  /// The column that completes dates: one named as a time, or the next one if that has no name.
  [[nodiscard]] Index time_of_day(const ReadReport& report) const {
    const auto lacks_clock = [](std::string_view text) {
      return any_time(sentence(text, " 00:00")).has_value();
    };
    const std::vector<Index> found = matching([&](Index c) {
      const bool named = is_time_of_day_name(names_[c]) || (names_[c].empty() && c == report.time_column + 1);
      return named && is_free(c, report) && holds(c, is_clock, 0.9);
    });
    return !found.empty() && holds(report.time_column, lacks_clock, 0.9) ? found[0] : no_index;
  }

  [[nodiscard]] std::string roles(const ReadReport& report) const {
    const auto of = [&](const std::string& noun, Index column) {
      return column == no_index ? "no " + noun : noun + " from column " + label(column);
    };
    return of("user", report.user_column) + ", " + of("item", report.item_column) + ", " +
           of("time", report.time_column) +
           (report.time_of_day_column == no_index ? "" : " and column " + label(report.time_of_day_column)) +
           ", " + of("rating", report.rating_column) +
           (report.weight_column == no_index ? "" : ", " + of("weight", report.weight_column)) +
           (report.event_column == no_index ? "" : ", " + of("event type", report.event_column)) +
           (report.history_column == no_index ? "" : ", " + of("earlier items", report.history_column));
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

  const NamedFile& input_;
  const std::vector<std::string>& names_;
  const Sample& sample_;
  bool named_;
  Index first_inner_;
};

}  // namespace drrec::detail
