#pragma once

#include <cstdint>

#include "drrec/core/detail/math.hpp"
#include "drrec/core/types.hpp"

namespace drrec::detail {

/// Selects an independent random stream for each use of a seed. Results depend on these numbers: add to them,
/// never renumber.
enum class Purpose : std::uint64_t {
  initial_values = 1,
  negatives = 2,
  candidates = 3,
  sample_order = 4,
  sample_position = 5,
  dropout = 6,
  validation_users = 7,
  split = 8,
  synthetic = 9,
  bootstrap = 10,
  node_order = 11,
  drift = 12,
  edge_dropout = 13,
  layer_dropout = 14,
  svd = 15,
  user_clusters = 16,
  unsold = 17,
};

/// Random numbers as a pure function of (seed, purpose, step, index), so that neither threads nor the device
/// change them. A stream is SplitMix64 (Steele, Lea and Flood, 2014), read at any position.
class Random {
 public:
  DRREC_HOST_DEVICE Random(std::uint64_t seed, Purpose purpose, Size step = 0)
      : key_(at(at(at(0, seed), static_cast<std::uint64_t>(purpose)), static_cast<std::uint64_t>(step))) {}

  [[nodiscard]] DRREC_HOST_DEVICE std::uint64_t bits(Size index) const {
    return at(key_, static_cast<std::uint64_t>(index));
  }

  /// Uniform on [0, bound): the high word of bits x bound, whose bias is below 2^-32.
  [[nodiscard]] DRREC_HOST_DEVICE Index below(Size index, Index bound) const {
    const std::uint64_t x = bits(index);
    const auto n = static_cast<std::uint64_t>(bound);
    return static_cast<Index>(((x >> 32) * n + (((x & 0xffffffff) * n) >> 32)) >> 32);
  }

  /// Uniform on [0, 1).
  [[nodiscard]] DRREC_HOST_DEVICE double uniform(Size index) const {
    return static_cast<double>(bits(index) >> 11) * 0x1p-53;
  }

  /// Standard normal, by Box and Muller's transform.
  [[nodiscard]] DRREC_HOST_DEVICE double normal(Size index) const {
    return sqrt(-2 * log(1 - uniform(2 * index))) * std::cos(6.283185307179586 * uniform(2 * index + 1));
  }

  /// Element `index` of a random permutation of [0, count), with no table: a Feistel network on the next
  /// power of four, applied again until the value falls in range.
  [[nodiscard]] DRREC_HOST_DEVICE Index permuted(Index index, Index count) const {
    int half = 2;
    while ((Size{1} << (2 * half)) < count) ++half;
    const Size mask = (Size{1} << half) - 1;
    Size value = index;
    do {
      Size left = value >> half, right = value & mask;
      for (Size round = 0; round < 8; ++round) {
        const Size mixed = left + static_cast<Size>(bits(right * 8 + round) >> 32);
        left = right;
        right = mixed & mask;
      }
      value = (left << half) | right;
    } while (value >= count);
    return static_cast<Index>(value);
  }

 private:
  DRREC_HOST_DEVICE static std::uint64_t at(std::uint64_t key, std::uint64_t index) {
    std::uint64_t z = key + (index + 1) * 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  std::uint64_t key_;
};

}  // namespace drrec::detail
