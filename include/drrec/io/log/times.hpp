#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "drrec/core/strings.hpp"
#include "drrec/data/log.hpp"
#include "drrec/io/detail/numbers.hpp"

namespace drrec {

enum class DateOrder { day_first, month_first };

namespace detail {

inline constexpr Time one_second = 1'000'000, one_day = 86'400 * one_second;

/// A count since 1970 is taken for seconds below this, and for a finer unit from here on.
inline constexpr Size most_epoch_seconds = 100'000'000'000;

/// Times before this, in 1973, are more likely to be counters than dates.
inline constexpr Time least_likely_time = 100'000'000 * one_second;

/// Parses text from left to right. A call consumes only the characters that it matches.
class TimeText {
 public:
  explicit TimeText(std::string_view text) : rest_(text) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }
  [[nodiscard]] std::string_view rest() const { return rest_; }

  /// Consumes `word` if it comes next, ignoring case. `word` must be in lower case.
  bool take(std::string_view word) {
    if (rest_.size() < word.size()) return false;
    for (std::size_t k = 0; k < word.size(); ++k) {
      if (lower_case(rest_[k]) != word[k]) return false;
    }
    rest_.remove_prefix(word.size());
    return true;
  }

  /// Spreadsheets put a no-break space, or a narrow one, before AM and PM.
  bool take_spaces() {
    const std::size_t before = rest_.size();
    while (take(" ") || take("\xC2\xA0") || take("\xE2\x80\xAF")) continue;
    return rest_.size() < before;
  }

  std::string_view digits(std::size_t most = std::string_view::npos) {
    std::size_t count = 0;
    while (count < most && count < rest_.size() && is_digit(rest_[count])) ++count;
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  /// -1 if there are fewer than `least` digits.
  int number(std::size_t least, std::size_t most) {
    const std::string_view taken = digits(most);
    return taken.size() < least ? -1 : value_of(taken);
  }

  /// The digits after a decimal point or comma, in millionths.
  Time millionths() {
    if (!take(".") && !take(",")) return 0;
    const std::string_view taken = digits();
    Time value = 0;
    for (std::size_t k = 0; k < 6; ++k) value = 10 * value + (k < taken.size() ? taken[k] - '0' : 0);
    return value;
  }

  /// Consumes one of `names`, or its first three or four letters. Returns its position from 1, or 0 if none
  /// matches.
  int name_among(std::span<const std::string_view> names) {
    if (done() || is_digit(rest_[0])) return 0;
    for (int k = 0; k < std::ssize(names); ++k) {
      if (take(names[k]) || take(names[k].substr(0, 4)) || take(names[k].substr(0, 3))) return k + 1;
    }
    return 0;
  }

  int month_name() {
    static constexpr std::array<std::string_view, 12> names{"january",   "february", "march",    "april",
                                                            "may",       "june",     "july",     "august",
                                                            "september", "october",  "november", "december"};
    return name_among(names);
  }

  static int value_of(std::string_view few_digits) {
    int value = 0;
    for (const char c : few_digits) value = 10 * value + (c - '0');
    return value;
  }

 private:
  std::string_view rest_;
};

/// What a text means with the day first and with the month first. They are equal if the order does not
/// matter.
struct TimeReadings {
  std::optional<Time> day_first, month_first;
  bool short_year = false;

  [[nodiscard]] std::optional<Time> any() const { return day_first ? day_first : month_first; }
  static TimeReadings either_way(std::optional<Time> time) { return {time, time}; }
};

struct EpochTime {
  Time time;
  int unit;  ///< An index into `epoch_units`.
};

inline constexpr std::array<std::string_view, 4> epoch_units{"seconds", "milliseconds", "microseconds",
                                                             "nanoseconds"};

/// 1,706,704,200 as a spreadsheet shows it, with commas, points or spaces. At least two separators are needed
/// to rule out a decimal mark.
inline std::optional<Size> parse_grouped(std::string_view whole_text) {
  TimeText text(whole_text);
  Size value = text.number(1, 3);
  int marks = 0;
  for (; value > 0 && marks < 5 && (text.take(",") || text.take(".") || text.take_spaces()); ++marks) {
    const int group = text.number(3, 3);
    value = group < 0 ? -1 : 1000 * value + group;
  }
  return value > 0 && marks >= 2 && text.done() ? std::optional(value) : std::nullopt;
}

/// A count since 1970. The unit is inferred from the magnitude, for any time from 1973 to 5138.
inline std::optional<EpochTime> parse_epoch(std::string_view text) {
  TimeText rest(text);
  const int sign = rest.take("-") ? -1 : 1;
  std::optional<Size> whole = parse_whole(rest.digits());
  Time millionths = rest.millionths();
  if (whole && rest.take("e")) {
    const double value = std::abs(parse_number(text).value_or(1e19));
    if (value >= 9e18) return std::nullopt;
    whole = static_cast<Size>(value);
    millionths = std::llround((value - std::floor(value)) * 1e6);
  } else if (!rest.done()) {
    whole = parse_grouped(text);
    millionths = 0;
  }
  if (!whole) return std::nullopt;
  const Size count = *whole;
  if (count < most_epoch_seconds) return EpochTime{sign * (count * one_second + millionths), 0};
  if (count < most_epoch_seconds * 1000) return EpochTime{sign * (count * 1000 + millionths / 1000), 1};
  return count < most_epoch_seconds * one_second ? EpochTime{sign * count, 2}
                                                 : EpochTime{sign * (count / 1000), 3};
}

inline std::optional<Time> time_at(int year, int month, int day, std::optional<Time> clock) {
  if (!clock || year < 0 || month < 1 || month > 12 || day < 1 || day > 31) return std::nullopt;
  const auto date = std::chrono::year(year) / month / day;
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count() * one_day + *clock;
}

/// The offset from UTC that `text` ends with: nothing, Z, UTC, +02, +0200 or +02:00. A name may follow.
inline std::optional<Time> parse_zone(TimeText text) {
  text.take_spaces();
  static_cast<void>(text.take("z") || text.take("utc") || text.take("gmt"));
  if (text.done()) return 0;
  const int sign = text.take("+") ? 1 : (text.take("-") ? -1 : 0), hours = text.number(1, 2);
  const int minutes = text.take(":") || !text.done() ? text.number(2, 2) : 0;
  const bool ends = text.done() || (text.take_spaces() && std::ranges::none_of(text.rest(), is_digit));
  if (sign == 0 || hours < 0 || hours > 23 || minutes < 0 || minutes > 59 || !ends) return std::nullopt;
  return one_second * sign * (hours * 60 + minutes) * 60;
}

/// What follows a date, as the time since midnight in UTC.
inline std::optional<Time> parse_clock(TimeText text, bool compact = false) {
  if (text.done()) return 0;
  const bool marked = text.take("t") || text.take(",") || text.take(":"),
             apart = text.take_spaces() || marked;
  const auto goes_on = [&] {
    return text.take(":") || (compact ? !text.done() && is_digit(text.rest()[0]) : text.take("."));
  };
  int hours = text.number(1, 2);
  const bool has_minutes = goes_on();
  const int minutes = has_minutes ? text.number(2, 2) : (apart || compact ? 0 : -1);
  const bool has_seconds = has_minutes && goes_on();
  const int seconds = has_seconds ? text.number(2, 2) : 0;
  const Time fraction = has_seconds ? text.millionths() : 0;
  text.take_spaces();
  if (const bool afternoon = text.take("pm"); afternoon || text.take("am")) {
    hours = hours < 0 || hours > 12 ? -1 : hours % 12 + (afternoon ? 12 : 0);
  }
  const std::optional<Time> zone = parse_zone(text);
  const bool day_end = hours == 24 && minutes == 0 && seconds == 0;
  if (!zone || hours < 0 || (hours > 23 && !day_end) || minutes < 0 || minutes > 59 || seconds < 0 ||
      seconds > 60)
    return std::nullopt;
  return one_second * ((hours * 60 + minutes) * 60 + seconds) + fraction - *zone;
}

/// Whether this is a time of day alone, such as 9:30.
inline bool is_clock(std::string_view text) {
  return text.find(':') != std::string_view::npos && parse_clock(TimeText(text));
}

/// 20240131, 2024013109, 20240131093000 or 20240131T093000Z, for years from 1900 to 2099.
inline std::optional<Time> parse_compact_date(std::string_view whole_text) {
  if (whole_text.ends_with(".0")) whole_text.remove_suffix(2);
  TimeText text(whole_text);
  const int year = text.number(4, 4), month = text.number(2, 2), day = text.number(2, 2);
  if (year < 1900 || year > 2099 || text.rest().size() == 1) return std::nullopt;
  return time_at(year, month, day, parse_clock(text, true));
}

/// 2024-01-31, 31/01/2024, 1/31/24, 31 Jan 2024 or January 31, 2024, each with or without a weekday and a
/// time of day; and Wed Jan 31 09:30:00 +0000 2024.
inline TimeReadings parse_date(std::string_view whole_text) {
  static constexpr std::array<std::string_view, 7> weekdays{"monday", "tuesday",  "wednesday", "thursday",
                                                            "friday", "saturday", "sunday"};
  TimeText text(whole_text);
  const auto separator = [&] {
    const bool marked = text.take("-") || text.take("/") || text.take(".") || text.take(",");
    return text.take_spaces() || marked;
  };
  bool short_year = false;
  const auto year = [&] {
    const std::string_view digits = separator() ? text.digits(4) : "";
    short_year = digits.size() == 2;
    const int value = TimeText::value_of(digits);
    return digits.size() == 4 ? value : (digits.size() == 2 ? value + (value < 69 ? 2000 : 1900) : -1);
  };
  const auto day = [&] { return separator() ? text.number(1, 2) : -1; };
  if (text.name_among(weekdays) != 0) separator();
  if (const int month = text.month_name(); month != 0) {
    const int d = day();
    if (const std::string_view rest = text.rest(); rest.find(':') <= 3 && rest.size() > 5) {
      const std::size_t space = rest.size() - 5;
      const int y = rest[space] == ' ' ? TimeText(rest.substr(space + 1)).number(4, 4) : -1;
      return TimeReadings::either_way(time_at(y, month, d, parse_clock(TimeText(rest.substr(0, space)))));
    }
    const int y = year();
    return TimeReadings::either_way(time_at(y, month, d, parse_clock(text)));
  }
  const std::string_view first = text.digits(4);
  if (first.empty() || first.size() == 3 || !separator()) {
    return TimeReadings::either_way(whole_text.size() > 8 ? parse_compact_date(whole_text) : std::nullopt);
  }
  const int named = text.month_name(), a = TimeText::value_of(first),
            b = named != 0 ? named : text.number(1, 2);
  const int c = first.size() == 4 ? day() : year();
  const std::optional<Time> clock = parse_clock(text);
  if (first.size() == 4) return TimeReadings::either_way(time_at(a, b, c, clock));
  return {time_at(c, b, a, clock), named != 0 ? time_at(c, b, a, clock) : time_at(c, a, b, clock),
          short_year};
}

}  // namespace detail

/// An epoch count or a date, in any form that a file's times may have. Throws `OptionError` for anything
/// else, and for a date that needs an `order` and has none.
inline Time parse_time(std::string_view text, std::optional<DateOrder> order = {}) {
  if (const auto compact = detail::parse_compact_date(text)) return *compact;
  if (const auto epoch = detail::parse_epoch(text)) return epoch->time;
  auto [day_first, month_first, short_year] = detail::parse_date(text);
  if (order) (order == DateOrder::day_first ? month_first : day_first).reset();
  detail::require<OptionError>(day_first || month_first, detail::shown(text),
                               " is not a time; write it as 2024-01-31 or 2024-01-31T09:30:00Z");
  detail::require<OptionError>(
      !day_first || !month_first || day_first == month_first, detail::shown(text),
      " may be day-first or month-first; write it as 2024-01-31, or pass `date_order`");
  return day_first.value_or(month_first.value_or(0));
}

/// As 2024-01-31T09:30:00Z, with a fraction of a second if there is one.
inline std::string format_time(Time time) {
  using namespace std::chrono;
  const sys_time<microseconds> point{microseconds(time)};
  const year_month_day date(floor<days>(point));
  const hh_mm_ss clock(point - floor<days>(point));
  std::array<char, 96> text{};
  std::snprintf(text.data(), text.size(), "%04d-%02u-%02uT%02d:%02d:%02d.%06d", static_cast<int>(date.year()),
                static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                static_cast<int>(clock.hours().count()), static_cast<int>(clock.minutes().count()),
                static_cast<int>(clock.seconds().count()), static_cast<int>(clock.subseconds().count()));
  std::string iso = text.data();
  iso.erase(iso.find_last_not_of('0') + 1);
  if (iso.back() == '.') iso.pop_back();
  return iso + 'Z';
}

}  // namespace drrec
