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
  double by_chance = 0, most_by_chance = 0;  ///< Its mean and its maximum over the random draws.
};

/// How far the items of `later` are from those of `known`, and how far they would be with no shift.
///
/// Events come in baskets and sessions, so shuffling them one by one would make chance look too small. All
/// events are instead laid in a line, user by user, where each user's later events form a run. A draw moves
/// those runs to random places that do not overlap, and takes the events there for the later ones.
DRREC_COLD inline ItemShift item_shift(const Csr& known, const Csr& later, std::uint64_t seed) {
  constexpr Index draws = 99;
  if (known.entries() == 0 || later.entries() == 0) return {};
  const Random order(seed, Purpose::drift, 0);
  std::vector<Index> line, runs, totals(later.cols()), counts = later.column_counts();
  line.reserve(to_index("events", Size{known.entries()} + later.entries()));
  for (Index n = 0; n < later.rows(); ++n) {
    const Index user = order.permuted(n, later.rows());
    for (auto [e, end] = entries_of(known, user); e < end; ++e) line.push_back(known.columns()[e]);
    line.insert(line.end(), later.row(user).begin(), later.row(user).end());
    if (!later.row(user).empty()) runs.push_back(static_cast<Index>(later.row(user).size()));
  }
  for (const Index item : line) ++totals[item];
  const auto total_variation = [&] {
    double sum = 0;
    for (Index item = 0; item < later.cols(); ++item)
      sum += std::abs(1.0 * counts[item] / later.entries() -
                      1.0 * (totals[item] - counts[item]) / known.entries());
    return sum / 2;
  };
  ItemShift shift{total_variation()};
  const auto count = static_cast<Index>(runs.size());
  std::vector<Index> passed(count);  // The number of other events before each run.
  for (Index draw = 0; draw < draws; ++draw) {
    const Random random(seed, Purpose::drift, -1 - draw);
    for (Index r = 0; r < count; ++r) {
      passed[r] = random.below(r, known.entries() + 1);
      std::swap(runs[r], runs[random.below(Size{count} + r, r + 1)]);
    }
    std::sort(passed.begin(), passed.end());
    std::fill(counts.begin(), counts.end(), 0);
    for (Index r = 0, taken = 0; r < count; taken += runs[r++]) {
      for (Index e = 0; e < runs[r]; ++e) ++counts[line[passed[r] + taken + e]];
    }
    const double chance = total_variation();
    shift.by_chance += chance / draws;
    shift.most_by_chance = std::max(shift.most_by_chance, chance);
  }
  return shift;
}

}  // namespace drrec::detail
