#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "drrec/core/detail/random.hpp"
#include "drrec/data/detail/new_events.hpp"

namespace drrec::detail {

struct ItemShift {
  double total_variation = 0;
  double by_chance = 0, most_by_chance = 0;  ///< The mean and the largest of the rotations'.
};

/// How far the items of `later` are from those of `known`, and how far they would be with no shift.
///
/// Events come in baskets and sessions, so shuffling them one by one would make chance look too small. All
/// events are instead laid on a circle, user by user, and the marks of the later ones are rotated around it.
/// That keeps their number and the lengths of their runs.
DRREC_COLD inline ItemShift item_shift(const Csr& known, const Csr& later, std::uint64_t seed) {
  constexpr Index rotations = 99;
  if (known.entries() == 0 || later.entries() == 0) return {};
  const Index events = to_index("events", Size{known.entries()} + later.entries());
  const Random order(seed, Purpose::drift, 0), turns(seed, Purpose::drift, 1);
  std::vector<Index> circle, marks, totals(later.cols()), counts(later.cols());
  circle.reserve(events);
  for (Index n = 0; n < later.rows(); ++n) {
    const Index user = order.permuted(n, later.rows());
    for (auto [e, end] = entries_of(known, user); e < end; ++e) circle.push_back(known.columns()[e]);
    for (const Index item : later.row(user)) {
      marks.push_back(static_cast<Index>(circle.size()));
      circle.push_back(item);
    }
  }
  for (const Index item : circle) ++totals[item];
  const auto turned_by = [&](Size turn) {
    std::fill(counts.begin(), counts.end(), 0);
    for (const Index mark : marks) ++counts[circle[(mark + turn) % events]];
    double sum = 0;
    for (Index item = 0; item < later.cols(); ++item)
      sum += std::abs(1.0 * counts[item] / later.entries() -
                      1.0 * (totals[item] - counts[item]) / known.entries());
    return sum / 2;
  };
  ItemShift shift{turned_by(0)};
  for (Index n = 0; n < rotations; ++n) {
    const double chance = turned_by(turns.below(n, events));
    shift.by_chance += chance / rotations;
    shift.most_by_chance = std::max(shift.most_by_chance, chance);
  }
  return shift;
}

}  // namespace drrec::detail
