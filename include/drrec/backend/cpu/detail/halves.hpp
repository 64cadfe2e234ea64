#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "drrec/backend/cpu/detail/packs.hpp"
#include "drrec/backend/cpu/detail/team.hpp"

/// Tables of 16-bit values. The format is bfloat16, the upper half of a float, which has the range that
/// gradients need and takes no special instruction. One pack of words holds two adjacent packs of values.
///
/// The first pack is cut off into the upper halves, and is read with no instruction at all. The lower halves
/// then stand in for the lost bits, and add about half of the last kept one, so the error has next to no
/// bias. Columns that do not fill a last pair of packs follow as they are.
namespace drrec::detail::cpu {

/// The words of a halved row that hold two values each.
constexpr Index paired_words(Index width) {
  return width / (2 * Pack<float>::size) * Pack<float>::size;
}

template <bool Halved>
constexpr Index words_in_row(Index width) {
  return Halved ? width - paired_words(width) : width;
}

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

/// Calls body(at, values_in) for each pack among `width` columns, where values_in(row) reads it from a row.
template <bool Halved, std::floating_point T, std::invocable<Whole<T>, Whole<T>> Body>
EIGEN_ALWAYS_INLINE void read_columns(Index width, const Body& body) {
  constexpr Index size = Pack<T>::size;
  const Index paired = Halved ? paired_words(width) : 0;
  if constexpr (Halved) {
    DRREC_UNROLL
    for (Index word = 0; word < paired; word += size) {
      body(Whole<T>{2 * word}, Whole<T>{word});
      body(Whole<T>{2 * word + size}, [word](const T* row) { return second_of(Whole<T>{word}(row)); });
    }
  }
  each_pack<T>(width - 2 * paired, [&](auto in_row) {
    auto at = in_row;
    at.first += 2 * paired;
    in_row.first += paired;
    body(at, in_row);
  });
}

/// Calls body(halved), where `halved` is `table.halved` as a compile-time constant.
template <std::floating_point T, std::invocable<std::false_type> Body>
EIGEN_ALWAYS_INLINE void with_format([[maybe_unused]] const Table<const T>& table, const Body& body) {
  if constexpr (std::same_as<T, float>) {
    if (table.halved) return body(std::true_type{});
  }
  body(std::false_type{});
}

/// Row r of `halves` is made from row order[r], or from row r if `order` is null.
inline void halve(const Team& team, Rows<const float> rows, const Index* order, Table<float> halves) {
  constexpr Index size = Pack<float>::size;
  team.run_rows(Work<float>{rows.rows(), rows.cols()}, [=](Index first, Index last) {
    const Index paired = paired_words(rows.cols());
    for (Index r = first; r < last; ++r) {
      if (order != nullptr) prefetch(rows.row(order[r + std::min(last - 1 - r, 8)]), rows.cols());
      const float* row = rows.row(order != nullptr ? order[r] : r);
      std::copy(row + Size{2} * paired, row + rows.cols(), halves.row(r) + paired);
      for (Index word = 0; word < paired; word += size) {
        const float* values = row + Size{2} * word;
        joined(Pack<float>::load(values), Pack<float>::load(values + size)).store(halves.row(r) + word);
      }
    }
  });
}

}  // namespace drrec::detail::cpu
