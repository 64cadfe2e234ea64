#pragma once

#include <cstdint>
#include <cstring>

#include "drrec/backend/cpu/detail/packs.hpp"
#include "drrec/backend/cpu/detail/team.hpp"

/// Tables of 16-bit values. The format is bfloat16, the upper half of a float, which has the range that
/// gradients need and takes no special instruction. One pack of words holds two adjacent packs of values.
///
/// The first pack is cut off into the upper halves, and is read with no instruction at all. The lower halves
/// then stand in for the lost bits, and add about half of the last kept one, so the error has next to no
/// bias.
namespace drrec::detail::cpu {

using PackBits = std::uint32_t __attribute__((vector_size(Pack<float>::size * sizeof(float))));

EIGEN_ALWAYS_INLINE PackBits bits_of(Pack<float> pack) {
  PackBits bits;
  std::memcpy(&bits, &pack.native, sizeof bits);
  return bits;
}

EIGEN_ALWAYS_INLINE Pack<float> pack_of(PackBits bits) {
  Pack<float> pack;
  std::memcpy(&pack.native, &bits, sizeof bits);
  return pack;
}

EIGEN_ALWAYS_INLINE Pack<float> joined(Pack<float> first, Pack<float> second) {
  return pack_of((bits_of(first) & 0xFFFF0000U) | ((bits_of(second) + 0x8000U) >> 16U));
}

EIGEN_ALWAYS_INLINE Pack<float> second_of(Pack<float> words) {
  return pack_of(bits_of(words) << 16U);
}

/// Calls body(at, values) for each pack among the `width` values of a row.
template <bool Halved, std::floating_point T, std::invocable<Whole<T>, Pack<T>> Body>
EIGEN_ALWAYS_INLINE void read_row(const T* row, Index width, const Body& body) {
  constexpr Index size = Pack<T>::size;
  if constexpr (Halved) {
    DRREC_UNROLL
    for (Index word = 0; word < width / 2; word += size) {
      const Pack<T> words = Pack<T>::load(row + word);
      body(Whole<T>{2 * word}, words);
      body(Whole<T>{2 * word + size}, second_of(words));
    }
  } else {
    each_pack<T>(width, [&](auto at) { body(at, at(row)); });
  }
}

/// Calls body(halved), where `halved` is `table.halved` as a compile-time constant.
template <std::floating_point T, std::invocable<std::false_type> Body>
EIGEN_ALWAYS_INLINE void with_format([[maybe_unused]] const Table<const T>& table, const Body& body) {
  if constexpr (std::same_as<T, float>) {
    if (table.halved) return body(std::true_type{});
  }
  body(std::false_type{});
}

inline void halve(const Team& team, Rows<const float> rows, Table<float> halves) {
  constexpr Index size = Pack<float>::size;
  team.run_rows(Work<float>{rows.rows(), rows.cols()}, [rows, halves](Index first, Index last) {
    for (Index r = first; r < last; ++r) {
      for (Index word = 0; word < rows.cols() / 2; word += size) {
        const float* values = rows.row(r) + Size{2} * word;
        joined(Pack<float>::load(values), Pack<float>::load(values + size)).store(halves.row(r) + word);
      }
    }
  });
}

}  // namespace drrec::detail::cpu
