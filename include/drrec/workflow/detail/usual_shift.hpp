#pragma once

#include <string>
#include <vector>

#include "drrec/cluster/detail/divided_split.hpp"

namespace drrec::detail {

/// Why the last tenth of a log with times cannot serve as validation data. It is empty if it can.
DRREC_COLD inline std::string why_no_timeline(const Log& log, bool keep_seen, const Ranks& ranks) {
  constexpr Size fewest_users = 30;
  const std::vector<Part> parts =
      ranks.several() ? timeline_parts(log, ranks) : split_parts(log, {Shift::timeline}, false);
  std::vector<Index> earlier_of_item(log.item_count);
  Size targets = 0, later = 0;
  for (Index e = 0; e < log.size(); ++e) {
    if (parts[e] == Part::train) earlier_of_item[log.items[e]] = 1;
    targets += log.types.is_target(e) ? 1 : 0;
    later += log.types.is_target(e) && parts[e] != Part::train ? 1 : 0;
  }
  targets = ranks.sum(targets);
  later = ranks.sum(later);
  if (50 * later < targets || 4 * later >= targets)
    return "the log has too few distinct times to cut off its last tenth";

  // A user counts if they were there before the cut, and then pick something that a list could hold.
  ranks.reduce(earlier_of_item, Ranks::Op::max);
  const EventGroups of_user(log.users, log.user_count);
  std::vector<Index> seen_by(log.item_count, no_index);
  Size returning = 0;
  for (Index user = 0; user < log.user_count; ++user) {
    bool is_known = false, returns = false;
    for (const Index e : of_user[user]) {
      is_known = is_known || parts[e] == Part::train;
      if (parts[e] == Part::train && log.types.is_target(e) && !keep_seen) seen_by[log.items[e]] = user;
    }
    for (const Index e : of_user[user])
      returns = returns || (parts[e] != Part::train && log.types.is_target(e) &&
                            earlier_of_item[log.items[e]] > 0 && seen_by[log.items[e]] != user);
    returning += is_known && returns ? 1 : 0;
  }
  returning = ranks.sum(returning);
  return returning >= fewest_users ? ""
                                   : sentence(
                                         "the last tenth of the log has too few returning users with a pick "
                                         "that a list could hold (",
                                         returning, ", where ", fewest_users, " are needed)");
}

}  // namespace drrec::detail
