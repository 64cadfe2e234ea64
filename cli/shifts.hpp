#pragma once

#include <string_view>

#include "console.hpp"
#include "doubts.hpp"
#include "training_plan.hpp"

namespace drrec::cli {

/// The shift of this name, for this log. Warns if the order of the rows has to stand for time.
inline Shift shift_for(std::string_view name, const Log& log) {
  const Shift shift = compiled::shift_named(name);
  for (const std::string& doubt : compiled::doubts_of(shift, log)) warn(doubt);
  return shift;
}

}  // namespace drrec::cli
