#pragma once

#include "drrec/core/item_features.hpp"

namespace drrec::test {

/// Each item has one of five tokens and one of three others, but every seventh has none.
inline ItemFeatures tags_for(Index items) {
  ItemFeatures features{Csr(8), {}};
  for (Index item = 0; item < items; ++item) {
    features.tokens.push_row(item % 7 == 6 ? std::vector<Index>() : std::vector{item % 5, 5 + item % 3});
    if (item % 7 != 6) features.weights.insert(features.weights.end(), {0.8F, 0.6F});
  }
  return features;
}

/// The same events in a catalogue with more items.
inline Csr with_unsold(const Csr& events, Index more) {
  return {events.cols() + more, events.offsets(), events.columns()};
}

}  // namespace drrec::test
