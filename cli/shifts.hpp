#pragma once

#include <algorithm>
#include <string_view>

#include "console.hpp"
#include "drrec/data/split.hpp"

namespace drrec::cli {

/// The shift of this name, for this log. Warns if the order of the rows has to stand for time.
inline Shift shift_for(std::string_view name, const Log& log) {
  const auto found = std::find(shift_names.begin(), shift_names.end(), name);
  require<OptionError>(found != shift_names.end(), "--shift: there is no shift named ", name);
  const auto shift = static_cast<Shift>(found - shift_names.begin());
  if (shift == Shift::temporal && log.times.empty()) {
    warn("there are no times, so the temporal shift takes each user's rows to be oldest first");
  }
  return shift;
}

}  // namespace drrec::cli
