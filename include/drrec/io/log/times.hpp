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

#include "drrec/core/detail/numbers.hpp"
#include "drrec/core/strings.hpp"
#include "drrec/data/log.hpp"

namespace drrec {

/// Whether a date such as 01/02/2024 is the first of February or the second of January.
enum class DateOrder { day_first, month_first };

namespace detail {

/// A count since 1970 is taken for seconds below this, and for a finer unit from here on.
inline constexpr Size most_epoch_seconds = 100'000'000'000;

/// The two formats that do not go to strptime. The first also stands for counts since 1970.
inline constexpr const char *iso_format = "iso", *compact_format = "%Y%m%d";

/// Parses text from left to right. A call consumes only the characters that it matches.
struct TimeText {
  std::string_view rest;

  /// Ignores case. `word` must be in lower case.
  bool take(std::string_view word) {
    const auto same = [](char wanted, char found) { return wanted == lower_case(found); };
    if (!std::ranges::equal(word, rest.substr(0, word.size()), same)) return false;
    rest.remove_prefix(word.size());
    return true;
  }

  std::string_view take_while(std::predicate<char> auto test, std::size_t most = std::string_view::npos) {
    const std::string_view start = rest.substr(0, most);
    const std::string_view taken = start.substr(0, std::ranges::find_if_not(start, test) - start.begin());
    rest.remove_prefix(taken.size());
    return taken;
  }

  std::string_view digits(std::size_t most = std::string_view::npos) {
    return take_while([](char c) { return is_digit(c); }, most);
  }

  /// Spreadsheets put a no-break space, or a narrow one, before AM and PM.
  bool take_spaces() {
    const std::size_t before = rest.size();
    while (take(" ") || take("\xC2\xA0") || take("\xE2\x80\xAF")) continue;
    return rest.size() < before;
  }

  /// -1 if there are fewer than `least` digits.
  int number(std::size_t least, std::size_t most) {
    const std::string_view taken = digits(most);
    return taken.size() < least ? -1 : static_cast<int>(parse_whole(taken).value_or(0));
  }

  /// The digits after a decimal point or comma, in millionths.
  Time millionths() {
    if (!take(".") && !take(",")) return 0;
    return parse_whole(std::string(digits().substr(0, 6)).append(6, '0').substr(0, 6)).value_or(0);
  }
};

struct EpochTime {
  Time time;
  int unit;  ///< 0 for seconds, 1 for milliseconds, and so on.
};

/// The unit of a count since 1970 is inferred from its magnitude, for any time from 1973 to 5138.
inline EpochTime epoch_of(Size count, Time millionths = 0, int sign = 1) {
  if (count < most_epoch_seconds) return {sign * (count * one_second + millionths), 0};
  if (count < most_epoch_seconds * 1000) return {sign * (count * 1000 + millionths / 1000), 1};
  return count < most_epoch_seconds * one_second ? EpochTime{sign * count, 2}
                                                 : EpochTime{sign * (count / 1000), 3};
}

inline std::optional<EpochTime> parse_epoch(std::string_view whole_text) {
  // Most logs have digits alone, and these are much of the time that reading takes.
  Size plain = whole_text.empty() || whole_text.size() > 18 ? -1 : 0;
  for (std::size_t k = 0; plain >= 0 && k < whole_text.size(); ++k)
    plain = is_digit(whole_text[k]) ? 10 * plain + (whole_text[k] - '0') : -1;
  if (plain >= 0) return epoch_of(plain);
  TimeText text{whole_text};
  const int sign = text.take("-") ? -1 : 1;
  Size count = parse_whole(text.digits()).value_or(-1);
  Time millionths = text.millionths();
  if (count >= 0 && text.take("e")) {
    const double value = std::abs(parse_number(whole_text).value_or(1e19));
    count = value < 9e18 ? static_cast<Size>(value) : -1;
    millionths = std::llround((value - std::floor(value)) * 1e6);
  } else if (!text.rest.empty()) {  // 1,706,704,200 as a spreadsheet shows it, with commas, points or spaces.
    text = {whole_text};
    millionths = 0;
    for (count = text.number(1, 3); count > 0 && !text.rest.empty();) {
      const int group = text.take(",") || text.take(".") || text.take_spaces() ? text.number(3, 3) : -1;
      count = group >= 0 && count < most_epoch_seconds * 10'000 ? 1000 * count + group : -1;
    }
    if (count < 1'000'000) count = -1;
  }
  if (count < 0) return std::nullopt;
  return epoch_of(count, millionths, sign);
}

inline std::optional<Time> time_at(int year, int month, int day, std::optional<Time> clock) {
  if (!clock || year < 0 || month < 1 || month > 12 || day < 1 || day > 31) return std::nullopt;
  const auto date = std::chrono::year(year) / month / day;
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count() * one_day + *clock;
}

/// `clock` in UTC, by the zone that `text` ends with: nothing, Z, UTC, +02, +0200 or +02:00. A name may
/// follow.
inline std::optional<Time> in_utc(Time clock, TimeText text) {
  text.take_spaces();
  static_cast<void>(text.take("z") || text.take("utc") || text.take("gmt"));
  if (text.rest.empty()) return clock;
  const int sign = text.take("+") ? 1 : (text.take("-") ? -1 : 0), hours = text.number(1, 2);
  const int minutes = text.take(":") || !text.rest.empty() ? text.number(2, 2) : 0;
  const bool ends = text.rest.empty() || (text.take_spaces() && std::ranges::none_of(text.rest, is_digit));
  if (sign == 0 || hours < 0 || hours > 23 || minutes < 0 || minutes > 59 || !ends) return std::nullopt;
  return clock - one_second * sign * (hours * 60 + minutes) * 60;
}

/// What follows a date, as the time since midnight in UTC.
inline std::optional<Time> parse_clock(TimeText text, bool compact = false) {
  if (text.rest.empty()) return 0;
  const bool marked = text.take("t") || text.take(",") || text.take(":"),
             apart = text.take_spaces() || marked;
  const auto goes_on = [&] {
    return text.take(":") || (compact ? !text.rest.empty() && is_digit(text.rest[0]) : text.take("."));
  };
  int hours = text.number(1, 2);
  const bool has_minutes = goes_on();
  const int minutes = has_minutes ? text.number(2, 2) : (apart || compact ? 0 : -1);
  const bool has_seconds = has_minutes && goes_on();
  const int seconds = has_seconds ? text.number(2, 2) : 0;
  const Time fraction = has_seconds ? text.millionths() : 0;
  text.take_spaces();
  if (const bool afternoon = text.take("pm"); afternoon || text.take("am"))
    hours = hours < 0 || hours > 12 ? -1 : hours % 12 + (afternoon ? 12 : 0);
  const int total = (hours * 60 + minutes) * 60 + seconds;
  if (std::min({hours, minutes, seconds}) < 0 || minutes > 59 || seconds > 60 || total > 86'400)
    return std::nullopt;
  return in_utc(one_second * total + fraction, text);
}

/// Whether this is a time of day alone, such as 9:30.
inline bool is_clock(std::string_view text) {
  return text.find(':') != std::string_view::npos && parse_clock({text});
}

/// ISO 8601, or its `compact` forms such as 20240131 and 20240131T093000Z for the years from 1900 to 2099.
inline std::optional<Time> parse_iso(std::string_view whole_text, bool compact = false) {
  TimeText text{whole_text.substr(0, whole_text.size() - (compact && whole_text.ends_with(".0") ? 2 : 0))};
  const auto next = [&] { return compact || text.take("-") ? text.number(compact ? 2 : 1, 2) : -1; };
  const int year = text.number(4, 4), month = next(), day = next();
  if (day < 0 || (compact && (year < 1900 || year > 2099 || text.rest.size() == 1))) return std::nullopt;
  return time_at(year, month, day, parse_clock(text, compact));
}

/// A date by a format of strptime. What the format leaves over may be a time of day, or else a fraction of a
/// second, and then a zone.
inline std::optional<Time> parse_date(std::string_view text, const std::string& format) {
  if (format == iso_format || format == compact_format) return parse_iso(text, format == compact_format);
  std::string copy(text);  // strptime does not know the abbreviations "Sept" and "Jan.".
  if (const std::size_t at = copy.find("Sept"); at < copy.size() && copy[at + 4] != 'e')
    copy.erase(at + 3, 1);
  if (copy.size() > 4 && copy[0] >= 'A' && copy.compare(3, 2, ". ") == 0) copy.erase(3, 1);
  std::tm at{};
  at.tm_year = -1900;
  at.tm_mday = 1;
  at.tm_hour = -1;
  const locale_t usual = uselocale(c_locale());
  const char* end = strptime(copy.c_str(), format.c_str(), &at);
  uselocale(usual);
  if (end == nullptr || 1900 + at.tm_year < 1000) return std::nullopt;  // %Y would take 24 for the year 24.
  TimeText rest{std::string_view(copy).substr(end - copy.data())};
  const Time seconds = (at.tm_hour * 60 + at.tm_min) * 60 + at.tm_sec - at.tm_gmtoff;
  const Time clock = at.tm_hour < 0 ? 0 : seconds * one_second + rest.millionths();
  return time_at(1900 + at.tm_year, 1 + at.tm_mon, at.tm_mday,
                 at.tm_hour < 0 ? parse_clock(rest) : in_utc(clock, rest));
}

/// The format with the day and the month in this order, unless they cannot be confused.
inline std::string in_order(std::string format, DateOrder order) {
  const std::size_t day = format.find("%d"), month = format.find("%m");
  if (std::max(day, month) < format.size() && format.find("%Y") > day &&
      (day < month) != (order == DateOrder::day_first))
    std::swap(format[day + 1], format[month + 1]);
  return format;
}

/// A format that reads this date. Most are made of the date's own punctuation, with the fields in a usual
/// order.
inline std::optional<std::string> format_of_date(std::string_view date) {
  if (date.size() < 6 || date.size() > 100) return std::nullopt;
  for (const char* format : {iso_format, compact_format, "%a %b %d %T %z %Y", "%a %b %d %T UTC %Y",
                             "%a %b %d %T GMT %Y", "%a %b %d %T %Y", "%b %d %T %Y", "%b %d, %Y"}) {
    if (parse_date(date, format)) return format;
  }
  for (const std::string_view order : {"Ymd", "dmY", "mdY", "aYmd", "admY", "amdY"}) {
    std::string format;
    TimeText text{date};
    for (char field : order) {
      format += text.take_while(
          [](char c) { return std::string_view(" -/.,\xC2\xA0").find(c) != std::string_view::npos; });
      const std::size_t digits = text.digits().size();
      if (digits == 0) text.take_while([](char c) { return lower_case(c) >= 'a' && lower_case(c) <= 'z'; });
      if (field == 'm' && digits == 0) field = 'b';
      format += {'%', field == 'Y' && order.ends_with('Y') && digits == 2 ? 'y' : field};
    }
    if (!parse_number(date) && parse_date(date, format)) return format;
  }
  return std::nullopt;
}

/// The time that a text is by itself. With no `order`, an ambiguous date is read day-first.
inline std::optional<Time> any_time(std::string_view text, std::optional<DateOrder> order = {}) {
  if (const auto epoch = parse_epoch(text); epoch && !parse_iso(text, true)) return epoch->time;
  const std::optional<std::string> format = format_of_date(text);
  return format ? parse_date(text, order ? in_order(*format, *order) : *format) : std::nullopt;
}

}  // namespace detail

/// An epoch count or a date, in any form that is detected in files. Throws `OptionError` for anything else,
/// and for a date that needs an `order` and has none.
inline Time parse_time(std::string_view text, std::optional<DateOrder> order = {}) {
  const std::optional<Time> time = detail::any_time(text, order),
                            other = detail::any_time(text, DateOrder::month_first);
  detail::require<OptionError>(time.has_value(), detail::shown(text),
                               " is not a time; write it as 2024-01-31 or 2024-01-31T09:30:00Z");
  detail::require<OptionError>(
      order || !other || other == time, detail::shown(text),
      " may be day-first or month-first; write it as 2024-01-31, or pass `date_order`");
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
