#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "drrec/core/detail/random.hpp"
#include "drrec/data/detail/new_events.hpp"

namespace drrec::detail {

/// The events that an encoder is updated on, so that the time follows the new events and not the whole log.
/// Each user with new events gives those, and `context` before them. Random other users give their latest
/// events, about as many in all, which keeps the model from forgetting the rest.
DRREC_COLD inline TimedEvents rehearsal(const JoinedEvents& events, Index context, std::uint64_t seed) {
  const Csr& all = events.all.items;
  std::vector<Index> first(all.rows(), all.entries());
  Size wanted = 0;
  Index longest = 0;
  for (Index user = 0; user < all.rows(); ++user) {
    if (all.row(user).size() > all.row(longest).size()) longest = user;
    if (events.first_added[user] == no_index) continue;
    first[user] = std::max(events.first_added[user] - context, all.offsets()[user]);
    wanted += all.offsets()[user + 1] - first[user];
  }
  const Random order(seed, Purpose::sample_order);
  for (Index n = 0; n < all.rows() && wanted > 0; ++n) {
    const Index user = order.permuted(n, all.rows());
    if (events.first_added[user] != no_index) continue;
    first[user] = std::max(all.offsets()[user + 1] - 2 * context, all.offsets()[user]);
    wanted -= all.offsets()[user + 1] - first[user];
  }
  // Short histories alone might give no training sample.
  first[longest] = std::min(first[longest], all.offsets()[longest + 1] - 2 * context);
  return events_where(events.all, [&](Index user, Index e) { return e >= first[user]; });
}

}  // namespace drrec::detail
