#pragma once

#include <string>

#include "drrec/core/detail/random.hpp"
#include "drrec/core/strings.hpp"

namespace drrec::test {

/// A shop's log with types, for sixty days from 2024-01-01. Each visit views three items of the user's parity
/// and is shown a fourth. The user puts one into the cart, and buys it on their next visit.
inline std::string funnel_rows(Index users = 120, Index first_day = 0, Index end_day = 60) {
  std::string rows = "user,item,time,event\n";
  for (Index day = first_day; day < end_day; ++day) {
    for (Index user = day % 6; user < users; user += 6) {
      const auto item = [&](Index on, Index n) {
        return 2 * detail::Random(user, detail::Purpose::synthetic, on).below(n, 100) + user % 2;
      };
      const auto add = [&](Index what, Index second, const char* type) {
        rows += strings::sentence('u', user, ",i", what, ',',
                                  1'704'067'200 + 86'400 * day + 10 * user + second, ',', type, '\n');
      };
      if (day >= 6) add(item(day - 6, 0), 0, "buy");
      for (Index n = 0; n < 3; ++n) add(item(day, n), 1 + n, "view");
      add(item(day, 3), 4, "impression");
      add(item(day, 0), 5, "cart");
    }
  }
  return rows;
}

}  // namespace drrec::test
