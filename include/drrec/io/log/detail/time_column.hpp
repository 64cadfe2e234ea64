#pragma once

#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "drrec/io/log/detail/input.hpp"
#include "drrec/io/log/detail/tally.hpp"
#include "drrec/io/log/read_options.hpp"

namespace drrec::detail {

/// Collects the times of a file. Whether its dates are day-first may become clear only late in the file.
class TimeColumn {
 public:
  /// `compact` says that numbers such as 20240131 are dates.
  TimeColumn(const Input& input, std::optional<DateOrder> order, bool compact)
      : input_(input), order_(order), compact_(compact) {}

  void add(std::string_view text, Size line) {
    if (compact_) return add_reading(parse_compact_date(text), text, line);
    if (const auto epoch = parse_epoch(text)) {
      units_[epoch->unit] = true;
      return keep(epoch->time, line);
    }
    const auto [day_first, month_first, short_year] = parse_date(text);
    short_years_ = short_years_ || short_year;
    if (day_first == month_first) return add_reading(day_first, text, line);
    if (!order_ && day_first && month_first) {
      if (if_month_first_.empty()) first_doubt_ = {line, shown(text)};
      if_month_first_.emplace_back(times_.size(), *month_first);
      return add_reading(day_first, text, line);
    }
    if (!order_) settle(day_first ? DateOrder::day_first : DateOrder::month_first, line);
    const std::optional<Time> time = order_ == DateOrder::day_first ? day_first : month_first;
    if (!time) {
      input_.fail_line(line, shown(text), " is not a ", order_name(), " date",
                       settled_on_ > 0
                           ? sentence(", as that of line ", settled_on_, " is; write all dates alike")
                           : "; check `date_order`");
    }
    order_mattered_ = true;
    add_reading(time, text, line);
  }

  std::vector<Time> finish(ReadReport& report) && {
    if (!if_month_first_.empty()) {
      input_.fail_line(first_doubt_.first, first_doubt_.second,
                       " may be day-first or month-first, and no date in the file tells which; pass "
                       "`date_order = day_first` or `date_order = month_first`");
    }
    std::string forms;
    for (std::size_t unit = 0; unit < units_.size(); ++unit) {
      if (units_[unit]) forms += sentence(forms.empty() ? "" : " and ", epoch_units[unit]);
    }
    if (!forms.empty()) forms += dates_ ? " since 1970, and " : " since 1970";
    if (dates_)
      forms += (order_mattered_ ? order_name() + " dates" : "dates") + ", in UTC unless they give a zone";
    if (forms.empty()) return {};
    const bool mixed = std::ranges::count(units_, true) > 1;
    (mixed ? report.warnings : report.notes)
        .push_back("times are " + forms + (mixed ? ", inferred from the size of each" : ""));
    remark_on_range(report);
    return std::move(times_);
  }

 private:
  [[nodiscard]] std::string order_name() const {
    return order_ == DateOrder::day_first ? "day-first" : "month-first";
  }

  void remark_on_range(ReadReport& report) const {
    const auto [first, last] = std::ranges::minmax(times_);
    if (2 * early_.count < std::ssize(times_))
      mention(report.warnings, early_, "row", "had a time before 1973, as a placeholder or a cut line has");
    if (short_years_ && last - first > one_day * 365 * 20) {
      report.warnings.emplace_back(
          "two-digit years were read from the end of the dates, and span over 20 years; if the year comes "
          "first, write it with four digits");
    }
    if (dates_) return;
    // A spreadsheet counts days from 1900, which puts these between 1954 and 2064.
    if (first >= 20'000 * one_second && last <= 60'000 * one_second) {
      report.warnings.emplace_back(
          "the times look like a spreadsheet's day numbers, which give the order but not the dates; format "
          "the column as dates");
    } else if (last < least_likely_time) {
      report.notes.emplace_back("all times are small numbers: they order the events, but may not be dates");
    }
  }

  void add_reading(std::optional<Time> time, std::string_view text, Size line) {
    if (!time) {
      input_.fail_line(
          line,
          text.empty() ? "the time is missing; fill it in"
                       : shown(text) + " is not a time; write it as 2024-01-31 09:30:00 or as epoch seconds",
          ", or pass `time_column = none` to go by the order of the rows");
    }
    dates_ = true;
    keep(*time, line);
  }

  void keep(Time time, Size line) {
    if (time < least_likely_time) early_.add(line);
    times_.push_back(time);
  }

  void settle(DateOrder order, Size line) {
    order_ = order;
    settled_on_ = line;
    if (order == DateOrder::month_first) {
      for (const auto& [event, time] : if_month_first_) times_[event] = time;
    }
    if_month_first_ = {};
  }

  const Input& input_;
  std::optional<DateOrder> order_;
  bool compact_;
  std::vector<Time> times_;
  std::vector<std::pair<std::size_t, Time>>
      if_month_first_;  // Until the order is known, `times_` is day-first.
  std::pair<Size, std::string> first_doubt_;
  Size settled_on_ = 0;
  std::array<bool, epoch_units.size()> units_{};
  Tally early_;
  bool dates_ = false, order_mattered_ = false, short_years_ = false;
};

}  // namespace drrec::detail
