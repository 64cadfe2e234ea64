#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "drrec/io/log/detail/log_builder.hpp"

namespace drrec::detail {

/// A file or a table that is being read, and where the result goes.
struct RowReading {
  const NamedFile& source;
  const ReadOptions& options;
  const Layout& layout;
  ReadReport& report;
  LogBuilder& log;

  /// For a row with no user or no item.
  void skip(Size line) const {
    if (report.skipped_rows++ == 0) report.first_skipped_line = line;
  }
};

struct Reading : RowReading {
  Input& input;
};

/// `noun` is what the source counts, such as "line".
inline void warn_of_skipped_rows(ReadReport& report, const char* noun) {
  if (report.skipped_rows == 0) return;
  const char* lacking = report.time_column != no_index ? "user, item or time" : "user or no item";
  report.warnings.push_back(sentence("skipped ", counted(report.skipped_rows, "row"), " with no ", lacking,
                                     ", first on ", noun, ' ', report.first_skipped_line));
}

/// Turns the rows of any format that has columns into events.
class EventRows {
 public:
  explicit EventRows(const RowReading& reading) : reading_(reading) {
    if (report_.time_column != no_index) log_.times().expect(input_, layout_.time_formats);
  }

  /// Fields that a short row lacks are empty. `history` stands in for the history column.
  void add(const Fields& fields, Size line, const Fields& history = {}) {
    fields_ = &fields;
    const std::string_view user = field(report_.user_column), item = field(report_.item_column);
    items_ = history;
    if (!layout_.history_separator.empty())
      split_list(field(report_.history_column), layout_.history_separator, items_);
    const Size earlier = std::ssize(items_);
    if (!layout_.item_separator.empty()) {
      split_list(item, layout_.item_separator, items_);
    } else if (!is_none(item)) {
      items_.push_back(item);
    }
    if (is_none(user) || items_.empty()) return reading_.skip(line);
    if (layout_.rival_column != no_index) rival_lead_ += is_none(field(layout_.rival_column)) ? -1 : 1;
    const bool has_history = report_.history_column != no_index;
    if (!passes(user, earlier, line) || !is_choice(user, earlier, line)) {
      for (Size k = earlier; has_history && k < std::ssize(items_); ++k)
        log_.histories().reject(user, items_[k]);
      return;
    }
    if (report_.time_column != no_index && is_blank_time(field(report_.time_column)))
      return untimed_.add(line);
    ++rows_;
    if (layout_.person_column != no_index && may_be_guest(user)) check_guest(user, line);
    const Size first = has_history ? log_.histories().repeated(user, items_, earlier) : 0;
    if (first == std::ssize(items_) && report_.time_column != no_index) out_of_order_.add(line);
    for (Size k = first; k < std::ssize(items_); ++k) {
      if (k < earlier && log_.histories().is_rejected(user, items_[k])) continue;
      if (report_.time_column != no_index) log_.times().add(input_, time_text(), line);
      if (report_.weight_column != no_index) log_.add_weight(weight(line));
      if (report_.event_column != no_index) add_type(k < earlier ? "" : field(report_.event_column), line);
      log_.add(input_, user, items_[k], line);
    }
  }

  /// Whether an event depends on this column.
  [[nodiscard]] bool needs(Index column) const {
    return column == report_.user_column || column == report_.item_column || column == report_.time_column ||
           column == report_.time_of_day_column || column == report_.weight_column ||
           column == report_.event_column ||

           (column == report_.rating_column && layout_.min_rating) ||
           std::ranges::count(layout_.where_columns, column) > 0;
  }

  void finish() {
    log_.times().end_file(report_);
    mention(report_.warnings, unrated_, "row", "with no rating did not pass `min_rating`");
    ratings_.end_file(report_);
    weights_.end_file(report_);
    for (RowFilter& filter : log_.filters()) filter.end_file(report_);
    mention(report_.warnings, out_of_order_, "row",
            "came after a row whose history has its events, which kept that row's time; sort the rows oldest "
            "first");
    if (rival_lead_ > 0)
      input_.fail_file("column ", label(layout_.rival_column),
                       " is mostly empty at first, and full later; choose it or column ",
                       label(report_.user_column), " with `user_column`");
    report_.not_choices += not_choices_.count;
    mention(report_.warnings, not_choices_, "row",
            "left out as no choice of the user's (" + example_ + "; `keep_all_rows` keeps such rows)");
    if (4 * untimed_.count > rows_)
      input_.fail_line(untimed_.first_line, "the time is missing, as in ", untimed_.count, " of ",
                       rows_ + untimed_.count,
                       " rows; fill it in, or pass `time_column = none` to go by the order of the rows");
    if (untimed_.count > 0 && (report_.skipped_rows == 0 || untimed_.first_line < report_.first_skipped_line))
      report_.first_skipped_line = untimed_.first_line;
    report_.skipped_rows += untimed_.count;
  }

 private:
  [[nodiscard]] std::string_view field(Index column) const {
    return column != no_index && column < std::ssize(*fields_) ? (*fields_)[column] : std::string_view();
  }

  [[nodiscard]] bool is_none(std::string_view id) const {
    return id.empty() || (layout_.skips_placeholders && is_word_for_none(id));
  }

  static bool is_blank_time(std::string_view text) {
    return text.empty() || text == "NaT" || is_word_for_none(text);
  }

  [[nodiscard]] std::string label(Index column) const {
    return sentence(column + 1, report_.columns[column].empty() ? "" : " " + shown(report_.columns[column]));
  }

  bool is_choice(std::string_view user, Size earlier, Size line) {
    std::pair<Sign, Index> top{};
    for (const auto& [kind, column] : layout_.signs)
      top = std::max(top, {sign_of(kind, field(column)), column});
    if (top.first == Sign::none || top.first == Sign::chosen) return true;
    if (example_.empty()) example_ = sentence(shown(field(top.second)), " in column ", label(top.second));
    not_choices_.add(line);
    const bool has_own_type =
        top.second == report_.event_column && sign_of(SignKind::action, field(top.second)) == top.first;
    const std::string_view type =
        has_own_type ? field(top.second) : (top.first == Sign::undone ? "undone" : "impression");
    for (Size k = earlier; k < std::ssize(items_); ++k)
      log_.declined().add({user, items_[k], type,
                           report_.time_column != no_index ? std::optional(time_text()) : std::nullopt});
    return false;
  }

  void add_type(std::string_view text, Size line) {
    log_.types().add(text);
    const ReadOptions& options = reading_.options;
    if (log_.types().is_past_limit() &&
        !(options.event_column.empty() && options.target.empty() && options.event_weights.empty()))
      input_.fail_line(line, "this is past the limit of ", most_event_types,
                       " types of events; check `event_column`");
  }

  void check_guest(std::string_view user, Size line) {
    std::set<std::string>& people = guests_[std::string(user)];
    if (!is_none(field(layout_.person_column))) people.emplace(field(layout_.person_column));
    if (people.size() < 3) return;
    input_.fail_line(line, "column ", label(layout_.person_column), " shows many people behind the user ",
                     shown(user), "; choose it with `user_column`, leave them out with `where = '",
                     report_.user_column + 1, "!=", user, "'`, or pass `keep_all_rows`");
  }

  bool passes(std::string_view user, Size earlier, Size line) {
    bool wanted = true;
    for (std::size_t k = 0; k < layout_.where_columns.size(); ++k)
      wanted = (layout_.where_columns[k] == no_index ||
                log_.filters()[k].passes(input_, field(layout_.where_columns[k]), line)) &&
               wanted;
    report_.removed_by_where += wanted ? 0 : 1;
    const ReadOptions& options = reading_.options;
    if (!wanted || !layout_.min_rating) return wanted;
    const std::string_view rating = field(report_.rating_column);
    if (!rating.empty() && ratings_.read(input_, rating, line) >= *layout_.min_rating) return true;
    ++report_.removed_by_min_rating;
    if (rating.empty()) unrated_.add(line);
    // A low rating from `until` on is outside the period being read, so it is not recorded as a dislike.
    if (rating.empty() || (options.until && log_.times().parse(time_text()) >= *options.until)) return false;
    for (Size k = earlier; k < std::ssize(items_); ++k) log_.add_dislike(user, items_[k]);
    return false;
  }

  std::string_view time_text() {
    const std::string_view date = field(report_.time_column), clock = field(report_.time_of_day_column);
    return date.empty() || clock.empty() ? date : joined_.assign(date).append(" ").append(clock);
  }

  float weight(Size line) {
    const double value = weights_.read(input_, field(report_.weight_column), line);
    if (value < 0 || value > largest_option) {
      input_.fail_line(
          line, "the weight ", shown(field(report_.weight_column)),
          " is not a number from 0 to 1e30; check `weight_column`, or leave such rows out with `where`");
    }
    return static_cast<float>(value);
  }

  RowReading reading_;
  const NamedFile& input_ = reading_.source;
  const Layout& layout_ = reading_.layout;
  ReadReport& report_ = reading_.report;
  LogBuilder& log_ = reading_.log;

  NumberColumn ratings_{"rating", "`rating_column`", layout_.min_rating},
      weights_{"weight", "`weight_column`"};
  const Fields* fields_ = nullptr;
  Fields items_;
  std::string joined_;
  Tally unrated_, out_of_order_, untimed_, not_choices_;
  Size rows_ = 0, rival_lead_ = 0;
  std::map<std::string, std::set<std::string>> guests_;
  std::string example_;  ///< Of `not_choices_`.
};

}  // namespace drrec::detail
