#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "drrec/backend/detail/unit_rows.hpp"
#include "drrec/core/detail/random.hpp"
#include "drrec/graph/detail/side.hpp"
#include "drrec/graph/views.hpp"

/// An order of a graph's nodes in which those that follow each other share neighbours, so that a CPU finds
/// most of the rows that it gathers in its cache.
///
/// Random vectors are averaged over neighbours a few times, which brings those of a community close together.
/// The nodes are then split in two by 2-means, again and again. Within a part that is small enough, they go
/// by degree, so that the CPU can predict where each row's loop ends.
namespace drrec::detail {

class NodeSplitter {
 public:
  static constexpr Index width = 16, smallest_part = 64;

  /// `offsets` are those of the nodes' rows.
  NodeSplitter(Rows<const float> positions, const Index* offsets)
      : positions_(positions), offsets_(offsets) {}

  [[nodiscard]] std::vector<Index> order() const {
    std::vector<Keyed> nodes(positions_.rows());
    for (Index node = 0; node < positions_.rows(); ++node) nodes[node].node = node;
    std::vector<Span<Keyed>> parts{nodes};
    while (!parts.empty()) {
      const Span<Keyed> part = parts.back();
      parts.pop_back();
      if (part.size() > smallest_part) {
        const Size cut = split(part);
        parts.insert(parts.end(), {part.subspan(0, cut), part.subspan(cut, part.size() - cut)});
      } else {
        for (auto& [key, node] : part) key = static_cast<float>(offsets_[node + 1] - offsets_[node]);
        std::sort(part.begin(), part.end());
      }
    }
    std::vector<Index> order(nodes.size());
    std::ranges::transform(nodes, order.begin(), &Keyed::node);
    return order;
  }

 private:
  using Point = std::array<float, width>;

  struct Keyed {
    float key;
    Index node;
    bool operator<(const Keyed& other) const { return key < other.key; }
  };

  [[nodiscard]] float along(const Point& direction, Index node) const {
    return std::transform_reduce(direction.begin(), direction.end(), positions_.row(node), 0.F);
  }

  /// Moves the two clusters apart, and returns the size of the first. Neither gets less than an eighth.
  [[nodiscard]] Size split(Span<Keyed> part) const {
    constexpr Size samples = 64, rounds = 5;
    Point direction;
    std::copy_n(positions_.row(part[0].node), width, direction.begin());
    const auto sample = [&](Size k) { return part[k * part.size() / samples].node; };
    float border = 0;
    for (Size k = 0; k < samples; ++k) border += along(direction, sample(k)) / samples;
    for (Size round = 0; round < rounds; ++round) {
      std::array<Point, 2> sums{};
      std::array<float, 2> counts{};
      for (Size k = 0; k < samples; ++k) {
        const int side = along(direction, sample(k)) < border ? 0 : 1;
        for (Index j = 0; j < width; ++j) sums[side][j] += positions_.row(sample(k))[j];
        ++counts[side];
      }
      if (counts[0] == 0 || counts[1] == 0) break;
      border = 0;
      for (Index j = 0; j < width; ++j) {
        const float low = sums[0][j] / counts[0], high = sums[1][j] / counts[1];
        direction[j] = high - low;
        border += direction[j] * (high + low) / 2;
      }
    }
    for (auto& [key, node] : part) key = along(direction, node);
    const Size below =
        std::partition(part.begin(), part.end(), [&](Keyed one) { return one.key < border; }) - part.begin();
    const Size cut = std::clamp(below, part.size() / 8, part.size() - part.size() / 8);
    if (cut != below) std::nth_element(part.begin(), part.begin() + cut, part.end());
    return cut;
  }

  Rows<const float> positions_;
  const Index* offsets_;
};

/// The users and the items in that order. The patterns have their rows in the nodes' own order.
template <Backend B>
Both<std::vector<Index>> node_order(B& backend, const StoredPattern<B>& by_user,
                                    const StoredPattern<B>& by_item) {
  constexpr Index width = NodeSplitter::width, rounds = 4;
  Matrix<float, B> users(backend, by_item.cols, width), items(backend, by_user.cols, width);
  const Random random(0, Purpose::node_order);
  for (Size k = 0; k < items.values().size(); ++k)
    items.data()[k] = static_cast<float>(random.uniform(k) - 0.5);
  const Buffer<float, B> ones(backend, by_user.columns.size(), 1);
  const auto average = [&](const StoredPattern<B>& pattern, Rows<const float> x, Rows<float> y) {
    backend.spmm(Spmm<float>{pattern.view(), ones.data(), x, y}, pattern.plan);
    backend.for_each_row(Work<float>{y.rows(), width}, UnitRows<float>{y, y});
  };
  for (Index round = 0; round < rounds; ++round) {
    average(by_user, items, users);
    average(by_item, users, items);
  }
  return {NodeSplitter(users, by_user.offsets.data()).order(),
          NodeSplitter(items, by_item.offsets.data()).order()};
}

}  // namespace drrec::detail
