#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "drrec/io/log/detail/columns.hpp"
#include "drrec/io/log/detail/log_builder.hpp"
#include "drrec/io/log/detail/time_column.hpp"

namespace drrec::detail {

/// A file that is being read, and where the result goes.
struct Reading {
  Input& input;
  const ReadOptions& options;
  ReadReport& report;
  LogBuilder& log;
};

/// Turns the rows of any format that has columns into events.
class EventRows {
 public:
  EventRows(const Reading& reading, const std::vector<std::string>& names, const Sample& sample,
            Writer writer = Writer::unknown)
      : EventRows(reading, Columns(reading.input, names, sample), writer) {}

  /// Fields that a short row lacks are empty.
  void add(const Fields& fields, Size line) {
    const auto field = [&](Index column) {
      return column < std::ssize(fields) ? fields[column] : std::string_view();
    };
    const std::string_view user = field(report_.user_column), item = field(report_.item_column);
    if (user.empty() || item.empty() || (numbered_users_ && is_word_for_none(user)) ||
        (numbered_items_ && is_word_for_none(item)))
      return reading_.log.skip(line);
    bool wanted = true;
    for (Filter& filter : filters_) {
      const Index value = filter.values.find(field(filter.column));
      if (value != no_index) filter.seen[value] = true;
      if (value == no_index && filter.other.empty()) filter.other = shown(field(filter.column));
      wanted = wanted && value != no_index;
    }
    if (!wanted) {
      ++report_.removed_by_where;
    } else if (const auto least = reading_.options.min_rating;
               least && !is_rated(field(report_.rating_column), *least, line)) {
      ++report_.removed_by_min_rating;
    } else {
      if (report_.time_column != no_index)
        add_time(field(report_.time_column),
                 report_.time_of_day_column == no_index ? "" : field(report_.time_of_day_column), line);
      if (report_.weight_column != no_index)
        reading_.log.add_weight(weight_in(field(report_.weight_column), line));
      reading_.log.add(user, item, line);
    }
  }

  /// Whether `add` reads this column.
  [[nodiscard]] bool uses(Index column) const {
    return column == report_.user_column || column == report_.item_column || column == report_.time_column ||
           column == report_.time_of_day_column || column == report_.weight_column ||
           (column == report_.rating_column && reading_.options.min_rating) ||
           std::ranges::any_of(filters_, [&](const Filter& filter) { return filter.column == column; });
  }

  void finish() {
    reading_.log.set_times(std::move(times_).finish(report_));
    mention(report_.warnings, unrated_, "row", "with no rating did not pass `min_rating`");
    if (!sure_decimals_) {
      mention(report_.warnings, doubtful_, "rating",
              "like 1,234 or 1.234 had the mark read as decimal, not as thousands");
    }
    if (!sure_weight_decimals_) {
      mention(report_.warnings, doubtful_weights_, "weight",
              "like 1,234 or 1.234 had the mark read as decimal, not as thousands");
    }
    for (const Filter& filter : filters_) {
      if (!filter.other.empty() && std::ranges::count(filter.seen, true) == 0) {
        reading_.input.fail_file("`where` matches no row; column ", filter.column + 1, " has values such as ",
                                 filter.other, "; write them exactly");
      }
      for (Index value = 0; value < filter.values.size(); ++value) {
        if (filter.seen[value]) continue;
        report_.warnings.push_back(sentence("`where`: no row has ", shown(filter.values.id(value)),
                                            " in column ", filter.column + 1));
      }
    }
  }

 private:
  struct Filter {
    Index column;
    IdMap values = {};
    std::vector<bool> seen = {};
    std::string other = {};  ///< The first value that is not among them, for a message.
  };

  EventRows(const Reading& reading, const Columns& columns, Writer writer)
      : reading_(reading), report_(reading.report), times_(choose_columns(reading, columns)) {
    numbered_users_ = writer == Writer::unknown && is_numbered(columns, report_.user_column);
    numbered_items_ = writer == Writer::unknown && is_numbered(columns, report_.item_column);
    for (const Where& where : reading.options.where) {
      Filter& filter = filters_.emplace_back(Filter{columns.find(where.column, "`where`")});
      for (const std::string& value : where.values) filter.values.add(value);
      filter.seen.resize(filter.values.size());
    }
  }

  /// In a numeric column, a word such as NULL means a missing value. In a column of words, it may be an ID.
  static bool is_numbered(const Columns& columns, Index column) {
    const auto is_number = [](const std::string& text) { return parse_number(text).has_value(); };
    const auto is_other = [&](const std::string& text) {
      return !is_number(text) && !is_word_for_none(text);
    };
    return columns.holds(column, is_number, 0) && !columns.holds(column, is_other, 0);
  }

  static TimeColumn choose_columns(const Reading& reading, const Columns& columns) {
    columns.choose(reading.options, reading.report);
    const Index time = reading.report.time_column;
    const auto is_compact = [](const std::string& text) {
      return parse_number(text) && parse_compact_date(text);
    };
    return {reading.input, reading.options.date_order,
            time != no_index && columns.holds(time, is_compact, 0.99)};
  }

  void add_time(std::string_view time, std::string_view time_of_day, Size line) {
    if (!time.empty() && !time_of_day.empty()) time = joined_.assign(time).append(" ").append(time_of_day);
    times_.add(time, line);
  }

  bool is_rated(std::string_view text, double least, Size line) {
    if (text.empty()) {
      unrated_.add(line);
      return false;
    }
    const std::optional<double> rating = parse_number(text);
    if (!rating)
      reading_.input.fail_line(line, "the rating ", shown(text),
                               " is not a number; correct it, or check `rating_column`");
    const bool doubtful = may_mark_thousands(text, ',') || may_mark_thousands(text, '.');
    if (doubtful && (*rating >= least) != (*rating * 1000 >= least)) doubtful_.add(line);
    sure_decimals_ = sure_decimals_ || (!doubtful && text.find_first_of(".,") != std::string_view::npos);
    return *rating >= least;
  }

  float weight_in(std::string_view text, Size line) {
    const double weight = parse_number(text).value_or(-1);
    if (!(weight >= 0 && weight <= largest_option)) {
      reading_.input.fail_line(
          line, "the weight ", shown(text),
          " is not a number from 0 to 1e30; check "
          "`weight_column`, or leave such rows out with `rating_column` and `min_rating`");
    }
    const bool doubtful = may_mark_thousands(text, ',') || may_mark_thousands(text, '.');
    if (doubtful) doubtful_weights_.add(line);
    sure_weight_decimals_ =
        sure_weight_decimals_ || (!doubtful && text.find_first_of(".,") != std::string_view::npos);
    return static_cast<float>(weight);
  }

  Reading reading_;
  ReadReport& report_;
  TimeColumn times_;
  bool numbered_users_ = false, numbered_items_ = false;
  std::string joined_;
  std::vector<Filter> filters_;
  Tally unrated_;
  Tally doubtful_;              // Ratings that pass or fail depending on what their mark means.
  bool sure_decimals_ = false;  // Another rating has shown that it marks decimals.
  Tally doubtful_weights_;
  bool sure_weight_decimals_ = false;
};

}  // namespace drrec::detail
