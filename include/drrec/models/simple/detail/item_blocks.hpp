#pragma once

#include <algorithm>
#include <numeric>
#include <queue>
#include <utility>
#include <vector>

#include "drrec/models/simple/detail/neighbours.hpp"

namespace drrec::detail {

/// Items that are solved together. Each item is in the core of one block, and may surround other cores.
struct ItemBlock {
  std::vector<Index> items;  ///< The core comes first.
  Index core = 0;
};

/// Covers the items with overlapping blocks. A core grows from the most popular item that is left, always by
/// the item that is most strongly linked to it, to a third of the block. The items that are then most
/// strongly linked to the core fill the block.
class BlockCover {
 public:
  BlockCover(Neighbours links, const std::vector<float>& degrees, Index size)
      : links_(std::move(links)),
        size_(size),
        seeds_(degrees.size()),
        block_of_(degrees.size(), no_index),
        pull_(degrees.size()) {
    std::iota(seeds_.begin(), seeds_.end(), 0);
    std::stable_sort(seeds_.begin(), seeds_.end(), [&](Index a, Index b) { return degrees[a] < degrees[b]; });
  }

  /// It is empty once every item has been in a core.
  DRREC_COLD ItemBlock next() {
    ItemBlock block;
    std::vector<Index> pulled;
    std::priority_queue<std::pair<float, Index>> frontier;
    while (std::ssize(block.items) < std::max(size_ / 3, 1)) {
      while (!frontier.empty() && block_of_[frontier.top().second] != no_index) frontier.pop();
      while (!seeds_.empty() && block_of_[seeds_.back()] != no_index) seeds_.pop_back();
      if (seeds_.empty()) break;
      const Index item = frontier.empty() ? seeds_.back() : frontier.top().second;
      block_of_[item] = number_;
      block.items.push_back(item);
      for (Index e = links_.offsets[item]; e < links_.offsets[item + 1]; ++e) {
        const Index other = links_.items[e];
        if (!(links_.weights[e] > 0)) continue;
        if (pull_[other] == 0) pulled.push_back(other);
        pull_[other] += links_.weights[e];
        if (block_of_[other] == no_index) frontier.emplace(pull_[other], other);
      }
    }
    block.core = static_cast<Index>(block.items.size());
    std::stable_sort(pulled.begin(), pulled.end(), [&](Index a, Index b) { return pull_[a] > pull_[b]; });
    for (const Index item : pulled) {
      if (block_of_[item] != number_ && std::ssize(block.items) < size_) block.items.push_back(item);
      pull_[item] = 0;
    }
    ++number_;
    return block;
  }

 private:
  Neighbours links_;
  Index size_, number_ = 0;
  std::vector<Index> seeds_, block_of_;
  std::vector<float> pull_;
};

}  // namespace drrec::detail
