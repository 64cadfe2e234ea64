#pragma once

#include <cstdint>

#include "drrec/backend/cuda/detail/for_each.cuh"

/// Sorting a mini-batch's keys inside the kernel that uses them, where a radix sort's launches would be most
/// of the time. Every block reads all the keys, keeps the few that it owns, and ranks those by comparing all
/// pairs.
namespace drrec::detail::cuda {

using ShortEntry = std::uint16_t;
inline constexpr Index short_sort_count = 6000;

/// Two counters come first: the sort's own, and a spare one for its caller.
constexpr std::size_t short_sort_bytes(Index count) {
  return 2 * sizeof(Index) + count * (sizeof(Index) + 2 * sizeof(ShortEntry));
}
static_assert(short_sort_bytes(short_sort_count) <= default_shared_bytes);

/// The number of blocks that gives each about 16 entries.
constexpr Index short_sort_blocks(Index count) {
  return count / 16 + 1;
}

/// A block's entries in shared memory, by key and then by position.
struct OwnedEntries {
  Index count;
  const Index* keys;
  const ShortEntry* entries;
  const ShortEntry* by_rank;
  Index* spare_counter;  ///< Zero.

  [[nodiscard]] __device__ Index key(Index rank) const { return keys[by_rank[rank]]; }
  [[nodiscard]] __device__ Index entry(Index rank) const { return entries[by_rank[rank]]; }

  /// How many entries have a key of at most `bound`.
  [[nodiscard]] __device__ Index count_up_to(Index bound) const {
    return count_at_most(count, bound, [this](Index rank) { return key(rank); });
  }
};

/// All threads of the block must call this. One thread calls claim(key) for each of the keys; it returns the
/// key to sort by, or `no_index` for an entry that the block does not own.
template <std::copy_constructible Claim>
__device__ __forceinline__ OwnedEntries sort_owned(const Index* all_keys, Index total, Claim claim) {
  Index* counters = shared_memory<Index>();
  Index* keys = counters + 2;
  auto* entries = reinterpret_cast<ShortEntry*>(keys + total);
  ShortEntry* by_rank = entries + total;

  if (thread_in_block() < 2) counters[thread_in_block()] = 0;
  __syncthreads();
  constexpr Index in_flight = 8;
  for (Index first = thread_in_block(); first < total; first += in_flight * block_threads) {
    Index read[in_flight];
    DRREC_DEVICE_UNROLL
    for (Index u = 0; u < in_flight; ++u) read[u] = all_keys[min(first + u * block_threads, total - 1)];
    DRREC_DEVICE_UNROLL
    for (Index u = 0; u < in_flight; ++u) {
      const Index entry = first + u * block_threads, key = entry < total ? claim(read[u]) : no_index;
      if (key == no_index) continue;
      const Index place = atomicAdd(counters, 1);
      keys[place] = key;
      entries[place] = static_cast<ShortEntry>(entry);
    }
  }
  __syncthreads();
  const Index count = counters[0];
  for (Index place = thread_in_block(); place < count; place += block_threads) {
    const Index key = keys[place], entry = entries[place];
    Index rank = 0;
    for (Index other = 0; other < count; ++other) {
      rank += keys[other] - (entries[other] < entry ? 1 : 0) < key ? 1 : 0;
    }
    by_rank[rank] = static_cast<ShortEntry>(place);
  }
  __syncthreads();
  return {count, keys, entries, by_rank, counters + 1};
}

}  // namespace drrec::detail::cuda
