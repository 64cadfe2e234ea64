#pragma once

#include "drrec/backend/concept.hpp"

/// How an optimiser goes through a `RowGradient`. `update` is that of `Adam` or of `RmsProp`.
namespace drrec::detail {

/// The gradient of `row` is the sum of `count` rows of `values`.
template <std::floating_point T>
DRREC_HOST_DEVICE void apply_sum(auto lanes, const auto& update, Index row, Rows<const T> values,
                                 const Index* picks, Index count) {
  if (count == 1) {
    const T* only = values.row(picks[0]);
    return update.apply(lanes, row, values.cols(), [only](auto at) { return at(only); });
  }
  update.apply(lanes, row, update.parameters.cols(), [&](auto at) {
    auto sum = at.zero();
    for (Index k = 0; k < count; ++k) sum = sum + at(values.row(picks[k]));
    return sum;
  });
}

/// Runs once for each entry of the gradient, in sorted order. The first entry for each table row updates that
/// row.
template <std::floating_point T, std::copyable Update>
struct EachListedRow {
  Update update;
  const Index* rows;
  const Index* order;
  Rows<const T> values;

  [[nodiscard]] DRREC_HOST_DEVICE Index row_at(Index place) const {
    return place >= 0 && place < values.rows() ? rows[order[place]] : no_index;
  }

  DRREC_HOST_DEVICE void operator()(auto lanes, Index first) const {
    const Index row = row_at(first), coming = first + min(values.rows() - 1 - first, 6);
    if (row == no_index) return;
    // These stand here because g++ drops a call to a function that only prefetches.
    const Index later = max(row_at(coming), 0);
    lanes.prefetch(update.parameters.row(later), values.cols());
    lanes.prefetch(update.squares.row(later), values.cols());
    if constexpr (requires { update.means; }) {
      lanes.prefetch(update.means.row(later), values.cols());
    } else {
      lanes.prefetch(update.last_steps + later, 1);
    }
    lanes.prefetch(values.row(order[coming]), values.cols());
    if (row == row_at(first - 1)) return;
    Index last = first + 1;
    while (row_at(last) == row) ++last;
    apply_sum(lanes, update, row, values, order + first, last - first);
  }
};

}  // namespace drrec::detail
