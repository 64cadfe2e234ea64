#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "drrec/data/log.hpp"

namespace drrec::detail {

/// The work is the sum of the items' squared degrees. At this limit it takes minutes.
inline constexpr double most_shared_items = 1e11;

/// From the user `first`, keeps adding the user whose summed Jaccard similarity to the chosen ones is
/// largest, until there are `count`. Ties go to the lower number. Users with no event are never chosen.
inline std::vector<bool> similar_users(const Log& log, Index first, Index count) {
  const Csr items_of =
      Csr::from_pairs(log.user_count, log.item_count, log.users, log.items).without_repeats();
  const Csr users_of =
      Csr::from_pairs(log.item_count, log.user_count, log.items, log.users).without_repeats();
  double work = 0;
  for (const double degree : items_of.column_counts()) work += degree * degree;
  require(work <= most_shared_items, "the user-group shift would compare ", work,
          " pairs of events, past the limit of ", most_shared_items, "; use fewer users, or another `shift`");

  // Sums only rise, so the best of each block of users is cheap to keep. A sum of -1 marks a user who cannot
  // be chosen.
  const Index users = log.user_count, block = static_cast<Index>(std::sqrt(users)) + 1;
  std::vector<double> sums(users), best((users - 1) / block + 1);
  const auto best_in = [&](Size b) {
    return std::max_element(sums.begin() + b * block, sums.begin() + std::min<Size>((b + 1) * block, users));
  };
  for (Index user = 0; user < users; ++user) sums[user] = items_of.row(user).empty() ? -1 : 0;
  for (Size b = 0; b < std::ssize(best); ++b) best[b] = *best_in(b);

  std::vector<bool> chosen(users);
  std::vector<Index> shared(users), neighbours;
  for (Index user = first; count > 0; --count) {
    chosen[user] = true;
    sums[user] = -1;
    best[user / block] = *best_in(user / block);
    neighbours.clear();
    for (const Index item : items_of.row(user)) {
      for (const Index other : users_of.row(item)) {
        if (shared[other]++ == 0) neighbours.push_back(other);
      }
    }
    for (const Index other : neighbours) {
      const double both = std::exchange(shared[other], 0);
      if (chosen[other]) continue;
      sums[other] +=
          both / (static_cast<double>(items_of.row(user).size() + items_of.row(other).size()) - both);
      best[other / block] = std::max(best[other / block], sums[other]);
    }
    user = static_cast<Index>(best_in(std::ranges::max_element(best) - best.begin()) - sums.begin());
  }
  return chosen;
}

}  // namespace drrec::detail
