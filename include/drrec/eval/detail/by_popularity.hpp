#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "drrec/core/view.hpp"

namespace drrec::detail {

/// The items from the most to the least popular, with ties to the lower item.
DRREC_COLD inline std::vector<Index> by_popularity(Span<const Index> counts) {
  std::vector<Index> items(counts.size());
  std::iota(items.begin(), items.end(), 0);
  std::sort(items.begin(), items.end(),
            [&](Index a, Index b) { return counts[a] != counts[b] ? counts[a] > counts[b] : a < b; });
  return items;
}

}  // namespace drrec::detail
