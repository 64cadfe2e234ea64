#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "drrec/core/view.hpp"

namespace drrec::detail {

/// `items` from the most to the least popular, with ties to the lower item.
DRREC_COLD inline std::vector<Index> by_popularity(Span<const Index> counts, std::vector<Index> items) {
  std::sort(items.begin(), items.end(),
            [&](Index a, Index b) { return counts[a] != counts[b] ? counts[a] > counts[b] : a < b; });
  return items;
}

/// The same for all items.
inline std::vector<Index> by_popularity(Span<const Index> counts) {
  std::vector<Index> all(counts.size());
  std::iota(all.begin(), all.end(), 0);
  return by_popularity(counts, std::move(all));
}

}  // namespace drrec::detail
