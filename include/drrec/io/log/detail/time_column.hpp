#pragma once

#include <array>
#include <cstring>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "drrec/core/ranks.hpp"
#include "drrec/io/log/detail/input.hpp"
#include "drrec/io/log/read_options.hpp"

namespace drrec::detail {

/// Collects the times of a log. Whether its dates are day-first may become clear only late, or in a later
/// file, so until then it reads them both ways.
class TimeColumn {
 public:
  /// Call this before each file, with its one or two formats.
  void expect(const NamedFile& input, const std::vector<std::string>& formats) {
    const auto has = [&](const std::string& format) { return std::ranges::count(formats, format) > 0; };
    if (!rival_.empty() && has(format_) != has(rival_)) settle(has(rival_));
    if (has(format_)) return;
    if (in_order(format_, DateOrder::day_first) == in_order(formats[0], DateOrder::day_first))
      input.fail_file(
          "its dates have day and month in the other order than an earlier file's; write all alike");
    require_settled();
    format_ = formats.front();
    rival_ = formats.size() > 1 ? formats.back() : "";
  }

  std::optional<Time> parse(std::string_view text) {
    const auto epoch = format_ == iso_format ? parse_epoch(text) : std::nullopt;
    (epoch ? units_[epoch->unit] : dates_) = true;
    return epoch ? epoch->time : parse_like(text, format_);
  }

  void add(const NamedFile& input, std::string_view text, Size line) {
    std::optional<Time> time = parse(text);
    const std::optional<Time> other = rival_.empty() ? time : parse_like(text, rival_);
    if (time.has_value() != other.has_value()) {
      settle(other.has_value());
      settled_ = sentence(", as that of line ", line, " is");
      time = parse(text);
    } else if (other && other != time) {
      if (if_rival_.empty()) doubt_ = sentence(input.name_in_message(), ':', line, ": ", shown(text));
      if_rival_.emplace_back(times_.size(), *other);
    }
    if (!time) {
      input.fail_line(line, shown(text), " is not a time in the format ", shown(format_), settled_,
                      "; write all times alike, name their `time_format`, or pass `time_column = none` to go "
                      "by the order of the rows");
    }
    if (*time < least_likely_time) early_.add(line);
    times_.push_back(*time);
  }

  /// A time by the format so far, and by the other one if the order of day and month is still open. Nothing
  /// is learned from it.
  [[nodiscard]] std::array<std::optional<Time>, 2> readings(std::string_view text) const {
    const auto epoch = format_ == iso_format ? parse_epoch(text) : std::nullopt;
    const std::optional<Time> time = epoch ? epoch->time : parse_like(text, format_);
    return {time, rival_.empty() ? time : parse_like(text, rival_)};
  }

  /// Which of the `readings` is right, once the log has been read.
  [[nodiscard]] std::size_t right_reading() const { return took_rival_ ? 1 : 0; }

  void end_file(ReadReport& report) {
    if (2 * early_.count < std::ssize(times_) - std::exchange(earlier_files_, std::ssize(times_)))
      mention(report.warnings, early_, "row", "had a time before 1973, as a placeholder or a cut line has");
    early_ = {};
  }

  /// A date in any rank's share of the log tells all of them the order of day and month.
  DRREC_COLD void agree(const NamedFile& log, const Ranks& ranks) {
    for (bool& used : units_) used = ranks.any(used);
    dates_ = ranks.any(dates_);
    const std::vector<char> settled =
        ranks.gather<char>(rival_.empty() && !times_.empty() ? format_ + '\0' : "");
    for (std::size_t at = 0; at < settled.size(); at += std::strlen(&settled[at]) + 1) {
      const std::string format(&settled[at]);
      if (!rival_.empty() && (format == format_ || format == rival_)) settle(format == rival_);
      if (!times_.empty() && format != format_ &&
          in_order(format_, DateOrder::day_first) == in_order(format, DateOrder::day_first))
        log.fail_file("some dates have the day first, and others the month; write all alike");
    }
    const auto [first, last] = range();
    earliest_ = ~ranks.largest(~first);
    latest_ = ranks.largest(last);
  }

  std::vector<Time> finish(const NamedFile& log, bool was_guessed, ReadReport& report) && {
    require_settled();
    if (times_.empty()) return {};
    if (rival_.empty()) report.schema.time_format = format_;
    constexpr std::array names{"seconds", "milliseconds", "microseconds", "nanoseconds"};
    std::string forms;
    for (std::size_t unit = 0; unit < units_.size(); ++unit) {
      if (units_[unit]) forms += sentence(forms.empty() ? "" : " and ", names[unit]);
    }
    if (!forms.empty()) forms += dates_ ? " since 1970, and " : " since 1970";
    if (in_order(format_, DateOrder::month_first) != format_) forms += "day-first ";
    if (in_order(format_, DateOrder::day_first) != format_) forms += "month-first ";
    if (dates_) forms += "dates, in UTC unless they give a zone";
    const bool mixed = std::ranges::count(units_, true) > 1;
    (mixed ? report.warnings : report.notes)
        .push_back("times are " + forms + (mixed ? ", inferred from the size of each" : ""));
    const auto [first, last] = range();
    if (was_guessed && format_.ends_with("%y") && last - first > one_day * 365 * 20)
      log.fail_file("its two-digit years span over 20 years, or else come first; pass their `time_format`");
    // A spreadsheet counts days from 1900, which puts these between 1954 and 2064.
    if (was_guessed && !dates_ && first >= 20'000 * one_second && last <= 60'000 * one_second)
      log.fail_file(
          "its times may be a spreadsheet's day numbers; format them as dates, or for seconds, pass "
          "`time_format = iso`");
    if (!dates_ && last < least_likely_time)
      report.notes.emplace_back("all times are small numbers: they order the events, but may not be dates");
    return std::move(times_);
  }

 private:
  /// ISO 8601 may be mixed in, unless the format starts like it, because day and month could then be swapped.
  static std::optional<Time> parse_like(std::string_view text, const std::string& format) {
    const std::optional<Time> time = parse_date(text, format);
    return time || format.starts_with("%Y-") ? time : parse_iso(text);
  }

  void settle(bool for_rival) {
    if (for_rival) {
      format_ = rival_;
      took_rival_ = true;
      for (const auto& [event, time] : if_rival_) times_[event] = time;
    }
    rival_.clear();
    if_rival_ = {};
  }

  void require_settled() const {
    require(
        if_rival_.empty(), doubt_,
        " may be day-first or month-first, and no other date tells which; pass `date_order = day_first` or "
        "`date_order = month_first`");
  }

  [[nodiscard]] std::pair<Time, Time> range() const {
    if (times_.empty()) return {earliest_, latest_};
    const auto [first, last] = std::ranges::minmax(times_);
    return {std::min(first, earliest_), std::max(last, latest_)};
  }

  std::string format_, rival_;
  std::vector<Time> times_;
  std::vector<std::pair<std::size_t, Time>> if_rival_;  // The events whose times differ under `rival_`.
  std::string doubt_, settled_;                         // For messages.
  std::array<bool, 4> units_{};
  Time earliest_ = std::numeric_limits<Time>::max(),
       latest_ = std::numeric_limits<Time>::min();  // On any rank.
  Tally early_;
  Size earlier_files_ = 0;
  bool dates_ = false, took_rival_ = false;
};

}  // namespace drrec::detail
