#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "commands.hpp"
#include "drrec/data/split.hpp"

namespace drrec::cli {

struct NamedShift {
  const char* name;
  Shift shift;
};

inline constexpr std::array<NamedShift, 5> named_shifts{{{"popularity", Shift::popularity},
                                                         {"temporal", Shift::temporal},
                                                         {"timeline", Shift::timeline},
                                                         {"user-group", Shift::user_group},
                                                         {"random", Shift::random}}};

inline const NamedShift& named_shift(std::string_view name) {
  const auto found =
      std::ranges::find_if(named_shifts, [&](const NamedShift& one) { return one.name == name; });
  detail::require<OptionError>(found != named_shifts.end(), "--shift: there is no shift named ", name);
  return *found;
}

/// Warns if the order of the rows has to stand for time.
inline SplitOptions split_options(const NamedShift& named, bool sequence, std::uint64_t seed,
                                  const Log& log) {
  if (named.shift == Shift::temporal && log.times.empty()) {
    warn("there are no times, so the temporal shift takes each user's rows to be oldest first");
  }
  return {.shift = named.shift, .by_user = sequence, .seed = seed};
}

}  // namespace drrec::cli
