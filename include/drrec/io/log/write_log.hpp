#pragma once

#include <array>
#include <charconv>
#include <filesystem>
#include <string>

#include "drrec/data/detail/choices.hpp"
#include "drrec/data/id_map.hpp"
#include "drrec/io/atomic_file.hpp"
#include "drrec/io/log/times.hpp"

namespace drrec {
namespace detail {

/// Epoch seconds, but a date where that number would be read back as another time.
inline std::string time_field(Time time) {
  const Time size = time < 0 ? -time : time;
  if (size / one_second >= most_epoch_seconds) return format_time(time);
  std::string text = std::string(time < 0 ? 1 : 0, '-') + std::to_string(size / one_second);
  if (size % one_second == 0) return parse_iso(text, true) ? format_time(time) : text;
  text += '.' + std::to_string(one_second + size % one_second).substr(1);
  return text.erase(text.find_last_not_of('0') + 1);
}

/// The rows of a log's file. Declined rows are among them only if it has types, since any reader must then
/// look at those.
DRREC_COLD inline Log rows_to_write(Log log) {
  if (log.types.names.empty()) log.declined = nullptr;
  for (std::string& name : log.types.names) {
    const Sign sign = sign_of(SignKind::action, name);
    if (sign == Sign::passed_over || sign == Sign::undone) name += kept_mark;
  }
  return with_declined(std::move(log));
}

}  // namespace detail

/// Writes TSV with the columns user, item and, if the log has them, timestamp, weight and event. `read_log`
/// reads it back exactly, the weights if it is given their column. With types, any declined rows follow the
/// events. The caller commits the file.
inline void write_log(AtomicFile& file, const Log& events, const Ids& ids) {
  detail::require_log(events);
  const Log typed = events.types.names.empty() ? Log() : detail::rows_to_write(events);
  const Log& log = events.types.names.empty() ? events : typed;
  file.write(strings::sentence("user\titem", log.times.empty() ? "" : "\ttimestamp",
                               log.weights.empty() ? "" : "\tweight",
                               log.types.names.empty() ? "\n" : "\tevent\n"));
  const auto field = [](std::string_view id) {
    return detail::is_word_for_none(id) && id == detail::visible_part(id)
               ? strings::tsv_field(strings::sentence('\'', id))
               : strings::table_field(id);
  };
  for (Index e = 0; e < log.size(); ++e) {
    std::string row = field(ids.users.id(log.users[e])) + '\t';
    row += field(ids.items.id(log.items[e]));
    if (!log.times.empty()) row += '\t' + detail::time_field(log.times[e]);
    if (!log.weights.empty()) {
      std::array<char, 32> digits{'\t'};
      row.append(digits.data(), std::to_chars(&digits[1], &digits.back(), log.weights[e]).ptr);
    }
    if (!log.types.names.empty()) row += '\t' + strings::table_field(log.types.names[log.types.of_event[e]]);
    file.write(row += '\n');
  }
}

/// If writing fails, any existing file at `path` is left intact.
inline void write_log(const std::filesystem::path& path, const Log& log, const Ids& ids) {
  AtomicFile file(path);
  write_log(file, log, ids);
  file.commit();
}

}  // namespace drrec
