#pragma once

#include "drrec/backend/concept.hpp"

namespace drrec {

/// Histories of uneven length, packed with no padding. History s is `items` from `offsets[s]` up to
/// `offsets[s + 1]`, oldest first.
template <Backend B>
struct Histories {
  SpanOn<const Index, B> offsets;  ///< One more than there are histories, rising from 0.
  SpanOn<const Index, B> items;    ///< The items of all histories, end to end.

  /// The number of histories.
  [[nodiscard]] Index size() const { return offsets.empty() ? 0 : static_cast<Index>(offsets.size() - 1); }
};

}  // namespace drrec
