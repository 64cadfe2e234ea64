#pragma once

#include <array>
#include <utility>
#include <vector>

#include "drrec/data/log.hpp"

namespace drrec::detail {

/// Keeps the largest part of the log in which every user has k distinct items, and every item k distinct
/// users. Takes linear time, however long the chain of removals is.
inline void keep_k_core(Log& log, Index k) {
  struct Side {
    const std::vector<Index>& nodes;
    EventGroups events;
    std::vector<Index> degrees;
  };
  const std::vector<Index> first = first_of_pair(log);
  std::array<Side, 2> sides{Side{log.users, {log.users, log.user_count}, std::vector<Index>(log.user_count)},
                            Side{log.items, {log.items, log.item_count}, std::vector<Index>(log.item_count)}};
  std::vector<std::pair<int, Index>> leaving;
  for (const int s : {0, 1}) {
    Side& side = sides[s];
    for (Index e = 0; e < log.size(); ++e) side.degrees[side.nodes[e]] += first[e] == e ? 1 : 0;
    for (Index node = 0; node < std::ssize(side.degrees); ++node) {
      if (side.degrees[node] < k) leaving.emplace_back(s, node);
    }
  }
  while (!leaving.empty()) {
    const auto [s, node] = leaving.back();
    leaving.pop_back();
    Side& other = sides[1 - s];
    for (const Index e : sides[s].events[node]) {
      if (first[e] == e && other.degrees[other.nodes[e]]-- == k) leaving.emplace_back(1 - s, other.nodes[e]);
    }
  }
  keep_events(log, [&](Index e) {
    return sides[0].degrees[log.users[e]] >= k && sides[1].degrees[log.items[e]] >= k;
  });
}

}  // namespace drrec::detail
