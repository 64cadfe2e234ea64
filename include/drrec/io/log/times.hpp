#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "drrec/core/strings.hpp"
#include "drrec/data/log.hpp"
#include "drrec/io/detail/numbers.hpp"

namespace drrec {

enum class DateOrder { day_first, month_first };

namespace detail {

/// A count since 1970 is taken for seconds below this, and for a finer unit from here on.
inline constexpr Size most_epoch_seconds = 100'000'000'000;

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
    int value = 0;
    for (const char c : taken) value = 10 * value + (c - '0');
    return taken.size() < least ? -1 : value;
  }

  /// The digits after a decimal point or comma, in millionths.
  Time millionths() {
    if (!take(".") && !take(",")) return 0;
    const std::string_view taken = digits();
    Time value = 0;
    for (std::size_t k = 0; k < 6; ++k) value = 10 * value + (k < taken.size() ? taken[k] - '0' : 0);
    return value;
  }

 private:
  std::string_view rest_;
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

inline std::optional<Time> parse_iso_date(std::string_view whole_text) {
  TimeText text(whole_text);
  const int year = text.number(4, 4);
  if (!text.take("-")) return std::nullopt;
  const int month = text.number(1, 2), day = text.take("-") ? text.number(1, 2) : -1;
  return time_at(year, month, day, parse_clock(text));
}

/// The two formats that do not go to strptime. The first also stands for counts since 1970.
inline constexpr const char *iso_format = "iso", *compact_format = "%Y%m%d";

/// A date by a format of strptime. What the format leaves over may be a time of day, or else a fraction of a
/// second, and then a zone.
inline std::optional<Time> parse_date(std::string_view text, const std::string& format) {
  if (format == compact_format) return parse_compact_date(text);
  if (format == iso_format) return parse_iso_date(text);
  std::string copy(text);
  if (const std::size_t at = copy.find("Sept"); at != std::string::npos && copy[at + 4] != 'e')
    copy.erase(at + 3, 1);  // British English has this abbreviation, and strptime does not.
  std::tm fields{};
  fields.tm_year = -1900;
  fields.tm_mday = 1;
  fields.tm_hour = -1;
  const char* end = strptime_l(copy.c_str(), format.c_str(), &fields, c_locale());
  // %Y also takes a year of two digits, as one of the first century.
  if (end == nullptr || fields.tm_year < 1000 - 1900) return std::nullopt;
  TimeText rest(std::string_view(copy).substr(end - copy.data()));
  const auto at = [&](std::optional<Time> clock) {
    return time_at(1900 + fields.tm_year, 1 + fields.tm_mon, fields.tm_mday, clock);
  };
  if (fields.tm_hour < 0) return at(parse_clock(rest));
  const Time seconds = (fields.tm_hour * 60 + fields.tm_min) * 60 + fields.tm_sec - fields.tm_gmtoff;
  const Time fraction = rest.millionths();
  const std::optional<Time> zone = parse_zone(rest);
  return zone ? at(seconds * one_second + fraction - *zone) : std::nullopt;
}

/// The format with the day and the month swapped, or the same one if they cannot be confused.
inline std::string other_order(std::string format) {
  const std::size_t day = format.find("%d"), month = format.find("%m");
  if (std::max(day, month) < format.size() && format.find("%Y") > day)
    std::swap(format[day + 1], format[month + 1]);
  return format;
}

inline bool has_order(const std::string& format, DateOrder order) {
  return other_order(format) == format ||
         (format.find("%d") < format.find("%m")) == (order == DateOrder::day_first);
}

/// A format that reads this date. It is made of the date's own punctuation, with the fields in a usual order.
inline std::optional<std::string> format_of_date(std::string_view text) {
  if (parse_iso_date(text)) return iso_format;
  if (text.size() < 6 || text.size() > 100) return std::nullopt;
  if (parse_compact_date(text)) return compact_format;
  std::vector<std::string_view> fields, gaps;
  for (std::string_view rest = text; fields.size() < 4 && !rest.empty();) {
    const auto take = [&](std::string_view set) {
      const std::string_view run = rest.substr(0, rest.find_first_not_of(set));
      rest.remove_prefix(run.size());
      return run;
    };
    const std::string_view field =
        take(is_digit(rest[0]) ? "0123456789" : "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
    if (field.empty()) break;
    fields.push_back(field);
    gaps.push_back(take(" -/.,\xC2\xA0"));
  }
  for (std::size_t first = 0; first + 3 <= fields.size(); ++first) {
    const std::string weekday = first > 0 ? sentence("%a", gaps[0]) : "";
    for (const char* zone : {"%z ", "UTC ", "GMT ", ""}) {
      const std::string year_last = sentence(weekday, "%b %d %H:%M:%S ", zone, "%Y");
      if (!is_digit(text[0]) && parse_date(text, year_last)) return year_last;
    }
    for (const std::string_view order : {"Ymd", "dmY", "mdY"}) {
      std::string format = weekday;
      for (std::size_t k = 0; k < 3; ++k) {
        const std::string_view field = fields[first + k];
        const bool named = order[k] == 'm' && !is_digit(field[0]),
                   short_year = k == 2 && order[k] == 'Y' && field.size() == 2;
        format += sentence('%', named ? 'b' : (short_year ? 'y' : order[k]), k < 2 ? gaps[first + k] : "");
      }
      if (parse_date(text, format)) return format;
    }
  }
  return std::nullopt;
}

/// The time that a text would be by itself, with the day first if that is open.
inline std::optional<Time> any_time(std::string_view text) {
  if (const auto epoch = parse_epoch(text); epoch && !parse_compact_date(text)) return epoch->time;
  const std::optional<std::string> format = format_of_date(text);
  return format ? parse_date(text, *format) : std::nullopt;
}

}  // namespace detail

/// An epoch count or a date, in any form that is detected in files. Throws `OptionError` for anything else,
/// and for a date that needs an `order` and has none.
inline Time parse_time(std::string_view text, std::optional<DateOrder> order = {}) {
  std::optional<Time> time = detail::any_time(text);
  if (const auto format = detail::format_of_date(text); format && !detail::parse_epoch(text)) {
    const std::optional<Time> other = detail::parse_date(text, detail::other_order(*format));
    if (order && !detail::has_order(*format, *order)) time = other;
    detail::require<OptionError>(
        order || !other || other == time, detail::shown(text),
        " may be day-first or month-first; write it as 2024-01-31, or pass `date_order`");
  }
  detail::require<OptionError>(time.has_value(), detail::shown(text),
                               " is not a time; write it as 2024-01-31 or 2024-01-31T09:30:00Z");
  return time.value_or(0);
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
