#pragma once

#include <cuda_runtime.h>

#include <concepts>
#include <numeric>
#include <vector>

namespace cub {

/// Stands in for CUB's radix sort: stable, by the keys' bits from `begin_bit` up to `end_bit` alone, and
/// never in place. A null `work` only asks how many bytes it needs.
struct DeviceRadixSort {
  template <std::integral Value>
  static cudaError_t SortPairs(void* work, std::size_t& bytes, const unsigned* keys, unsigned* sorted_keys,
                               const Value* values, Value* sorted_values, int count, int begin_bit,
                               int end_bit, cudaStream_t stream) {
    using drrec::emulator::on_device;
    const std::size_t key_bytes = count * sizeof(unsigned), value_bytes = count * sizeof(Value);
    const std::size_t needed = 1024 + key_bytes + value_bytes;
    if (work == nullptr) {
      bytes = needed;
      return cudaSuccess;
    }
    if (bytes < needed || !on_device(work, bytes) || keys == sorted_keys || values == sorted_values ||
        !on_device(keys, key_bytes) || !on_device(sorted_keys, key_bytes) ||
        !on_device(values, value_bytes) || !on_device(sorted_values, value_bytes) || begin_bit < 0 ||
        end_bit <= begin_bit || end_bit > 32) {
      return cudaErrorInvalidValue;
    }
    drrec::emulator::queue_on(stream, [=] {
      std::memset(work, 0x7f, bytes);
      const auto digits = [&](int e) { return (keys[e] & ((std::uint64_t{1} << end_bit) - 1)) >> begin_bit; };
      std::vector<int> order(count);
      std::iota(order.begin(), order.end(), 0);
      std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return digits(a) < digits(b); });
      for (int e = 0; e < count; ++e) {
        sorted_keys[e] = keys[order[e]];
        sorted_values[e] = values[order[e]];
      }
    });
    return cudaSuccess;
  }
};

}  // namespace cub
