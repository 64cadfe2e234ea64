#pragma once

#include <bit>
#include <cub/device/device_radix_sort.cuh>

#include "drrec/backend/cuda/detail/short_sort.cuh"

namespace drrec::detail::cuda {

struct CountKey {
  const Index* keys;
  Index* counts;
  __device__ void operator()(Size e) const {
    if (keys[e] != no_index) atomicAdd(counts + keys[e], 1);
  }
};

inline void count_keys(const Stream& stream, Span<const Index, Anywhere> keys, Index key_count,
                       Index* counts) {
  stream.zero(counts, key_count);
  for_each(stream, keys.size(), CountKey{keys.data(), counts});
}

/// Keys in ascending order. They are unsigned, which puts `no_index` last.
struct SortedKeys {
  const unsigned* keys;
  Index count;

  [[nodiscard]] __device__ Index count_below(Size key) const {
    return count_at_most(count, 0, [&](Index e) { return keys[e] < key ? 0 : 1; });
  }
};

struct StoreKeyOffset {
  SortedKeys sorted;
  Index* offsets;
  __device__ void operator()(Size key) const { offsets[key] = sorted.count_below(key); }
};

struct StorePosition {
  Index* positions;
  __device__ void operator()(Size e) const { positions[e] = static_cast<Index>(e); }
};

/// A stable sort of positions by their keys, on CUB's radix sort.
class KeySorter {
 public:
  /// Overwrites `order`, one value a key. The result is valid until the next call.
  SortedKeys sort(const Stream& stream, Span<const Index, Anywhere> keys, Index key_count, Index* order) {
    const Index count = to_index("Cuda: keys", keys.size());
    auto* sorted = sorted_.get<unsigned>(stream, count);
    const Index* positions = positions_up_to(stream, count);
    // With these bits `no_index`, which is all ones, is still above every key.
    const auto bits = static_cast<int>(std::bit_width(static_cast<unsigned>(max(key_count, 1))));
    std::size_t bytes = 0;
    const auto sort_pairs = [&](void* work) {
      check(cub::DeviceRadixSort::SortPairs(work, bytes, reinterpret_cast<const unsigned*>(keys.data()),
                                            sorted, positions, order, count, 0, bits, stream.get()),
            "CUB's radix sort");
    };
    sort_pairs(nullptr);
    sort_pairs(work_.get<std::byte>(stream, static_cast<Size>(bytes)));
    return {sorted, count};
  }

 private:
  /// 0, 1, 2 and so on. The sort only reads them, so they are written once.
  const Index* positions_up_to(const Stream& stream, Index count) {
    if (count > written_) {
      written_ = 0;
      for_each(stream, count, StorePosition{positions_.get<Index>(stream, count)});
      written_ = count;
    }
    return positions_.get<Index>(stream, count);
  }

  Scratch sorted_, work_, positions_;
  Index written_ = 0;
};

/// A block owns `span` adjacent keys. The one past the last key stands for `no_index`.
template <std::integral I>
__global__ void __launch_bounds__(block_threads)
    short_group_kernel(const I* keys, Index count, Index key_count, Index span, I* offsets, I* order) {
  const Index first_key = block_in_grid() * span;
  Index below = 0;
  const OwnedEntries owned = sort_owned(keys, count, [&](Index stored) {
    const Index key = stored == no_index ? key_count : stored;
    below += key < first_key ? 1 : 0;
    return key >= first_key && key - first_key < span ? key : no_index;
  });
  below = warp_sum(below);
  if (lane_in_warp() == 0) atomicAdd(owned.spare_counter, below);
  __syncthreads();
  below = *owned.spare_counter;
  for (Index rank = thread_in_block(); rank < owned.count; rank += block_threads)
    order[below + rank] = owned.entry(rank);
  for (Index k = thread_in_block(); k < span && k <= key_count - first_key; k += block_threads) {
    offsets[first_key + k] = below + owned.count_up_to(first_key + k - 1);
  }
}

inline void group_by_key(const Stream& stream, KeySorter& sorter, Span<const Index, Anywhere> keys,
                         Index key_count, Index* offsets, Index* order) {
  const Size groups = Size{key_count} + 1;
  if (keys.size() <= short_sort_count) {
    const auto count = static_cast<Index>(keys.size());
    const auto span =
        static_cast<Index>(min<Size>(ceil_div(groups, short_sort_blocks(count)), block_threads));
    stream.launch(short_group_kernel<Index>, {ceil_div(groups, span), block_threads, short_sort_bytes(count)},
                  keys.data(), count, key_count, span, offsets, order);
    return;
  }
  for_each(stream, groups, StoreKeyOffset{sorter.sort(stream, keys, key_count, order), offsets});
}

}  // namespace drrec::detail::cuda
