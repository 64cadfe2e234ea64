#pragma once

#include <algorithm>

#include "drrec/core/detail/math.hpp"

namespace drrec::detail {

/// One query's best items so far, as a heap with the worst on top.
template <std::floating_point T>
struct Shortlist {
  struct Entry {
    T score;
    Index row;
    bool operator<(const Entry& other) const {
      return score > other.score || (score == other.score && row < other.row);
    }
  };

  Entry* entries;
  Index size;

  void clear() const { std::fill_n(entries, size, Entry{-infinity<T>, no_index}); }

  /// The score to beat. Rows come in rising order, so an equal score loses.
  [[nodiscard]] T threshold() const { return entries[0].score; }

  /// Puts the best first. It is no heap after that.
  void sort() const { std::sort_heap(entries, entries + size); }

  void replace_worst(Entry entry) const {
    Size hole = 0;
    for (Size child = 1; child < size; child = 2 * hole + 1) {
      if (child + 1 < size && entries[child] < entries[child + 1]) ++child;
      if (!(entry < entries[child])) break;
      entries[hole] = entries[child];
      hole = child;
    }
    entries[hole] = entry;
  }
};

}  // namespace drrec::detail
