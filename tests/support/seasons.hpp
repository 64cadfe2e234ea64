#pragma once

#include <cmath>
#include <string>

#include "drrec/core/detail/random.hpp"
#include "drrec/core/strings.hpp"

namespace drrec::test {

/// A shop's log for 120 days from 2024-01-01. Two items are launched each day and sell for about a month, and
/// a fifth of the sales are of 60 items that are always there. Each user prefers one of four kinds of items,
/// and some first come late.
inline std::string seasonal_rows(std::uint64_t seed = 1, Index users = 300, Index sales_a_day = 60) {
  std::string rows = "user,item,time\n";
  const detail::Random random(seed, detail::Purpose::synthetic);
  Size draws = 0;
  for (Index day = 0; day < 120; ++day) {
    for (Index sale = 0; sale < sales_a_day; ++sale, draws += 4) {
      const Index user = random.below(draws, users * (day + 240) / 360);
      const auto age = static_cast<Index>(60 * std::pow(random.uniform(draws + 1), 1.5));
      const Index item = random.uniform(draws + 2) < 0.2 ? age : 120 + 2 * day - age;
      rows +=
          strings::sentence('u', user, ",i", random.uniform(draws + 3) < 0.8 ? item / 4 * 4 + user % 4 : item,
                            ',', 1'704'067'200 + 86'400 * day + 600 * sale, '\n');
    }
  }
  return rows;
}

}  // namespace drrec::test
