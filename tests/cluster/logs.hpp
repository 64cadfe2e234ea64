#pragma once

#include <string>

#include "drrec/core/detail/random.hpp"
#include "drrec/core/strings.hpp"

namespace drrec::test {

/// Rows of a user, an item, a rating and a time, in no order, with repeated pairs and equal times. `row`
/// writes one.
template <std::invocable<Index, Index, Index, Index> Row>
std::string random_rows(Index count, Index users, std::uint64_t seed, const Row& row) {
  const detail::Random random(seed, detail::Purpose::synthetic);
  std::string text;
  for (Size n = 0; n < count; ++n) {
    const Index user = random.below(5 * n, 1 + random.below(5 * n + 1, users));
    const Index item = 3 * random.below(5 * n + 2, 20 + users / 10) + user % 3;
    text +=
        row(user, item, 1 + random.below(5 * n + 3, 5), 1'700'000'000 + 86'400 * random.below(5 * n + 4, 30));
  }
  return text;
}

inline std::string random_table(Index count, Index users, std::uint64_t seed) {
  return "user,item,rating,timestamp\n" +
         random_rows(count, users, seed, [](Index user, Index item, Index rating, Index time) {
           return strings::sentence('u', user, ",i", item, ',', rating, ',', time, '\n');
         });
}

}  // namespace drrec::test
