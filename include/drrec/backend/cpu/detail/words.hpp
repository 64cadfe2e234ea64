#pragma once

#include <array>
#include <cstdint>
#include <cstring>

#include "drrec/backend/cpu/detail/simd.hpp"

namespace drrec::detail::cpu {

/// A SIMD register of 16-bit integers. Eigen's packet layer has none.
struct Words {
#if defined(EIGEN_VECTORIZE_AVX512) && defined(__AVX512BW__)
  static constexpr Index size = 32, per_tile = 4;
  static constexpr bool is_fast = true;
#elif defined(EIGEN_VECTORIZE_AVX2)
  static constexpr Index size = 16, per_tile = 2;
  static constexpr bool is_fast = true;
#else
  static constexpr Index size = 8, per_tile = 2;
  static constexpr bool is_fast = false;  ///< Whether `add_products` beats as many products of floats.
#endif

  using Signed = std::int16_t __attribute__((vector_size(2 * size)));
  using Unsigned = std::uint16_t __attribute__((vector_size(2 * size)));
  using Doubled = std::uint32_t __attribute__((vector_size(2 * size)));

  Signed lanes;

  static Words all(Index value) {
    return {Signed{} + static_cast<std::int16_t>(value)};
  }

  /// The two words of `pair` in turn.
  static Words repeated(std::uint32_t pair) {
    return {reinterpret_cast<Signed>(Doubled{} + pair)};
  }

  static Words load(const void* from) {
    Words words;
    std::memcpy(&words.lanes, from, sizeof words.lanes);
    return words;
  }
  void store(void* to) const {
    std::memcpy(to, &lanes, sizeof lanes);
  }

  friend Words max(Words a, Words b) {
    return {a.lanes > b.lanes ? a.lanes : b.lanes};
  }

  /// Adds the products of each lane's two unsigned bytes in `a` with its signed bytes in `b`. The sum of the
  /// two must fit a lane, and adding it may wrap around.
  EIGEN_ALWAYS_INLINE void add_products(Words a, Words b) {
#if defined(EIGEN_VECTORIZE_AVX512) && defined(__AVX512BW__)
    const auto both =
        _mm512_maddubs_epi16(reinterpret_cast<__m512i>(a.lanes), reinterpret_cast<__m512i>(b.lanes));
#elif defined(EIGEN_VECTORIZE_AVX2)
    const auto both =
        _mm256_maddubs_epi16(reinterpret_cast<__m256i>(a.lanes), reinterpret_cast<__m256i>(b.lanes));
#else
    const auto low = reinterpret_cast<Signed>(reinterpret_cast<Unsigned>(b.lanes) << 8) >> 8;
    const Signed both = (a.lanes & 255) * low + ((a.lanes >> 8) & 255) * (b.lanes >> 8);
#endif
    lanes = reinterpret_cast<Signed>(reinterpret_cast<Unsigned>(lanes) + reinterpret_cast<Unsigned>(both));
  }

  /// Raises each of `peaks` to at least its lane x scale + shift, unless the lane is `missing`.
  EIGEN_ALWAYS_INLINE void raise(float* peaks, float scale, float shift, std::int16_t missing) const {
    using Half = std::int16_t __attribute__((vector_size(size)));
    using Whole = std::int32_t __attribute__((vector_size(2 * size)));
    using Floats = float __attribute__((vector_size(2 * size)));
    std::array<Half, 2> halves;
    store(halves.data());
    for (const Half& half : halves) {
      const auto whole = __builtin_convertvector(half, Whole);
      const Floats values = __builtin_convertvector(whole, Floats) * scale + shift;
      Floats before;
      std::memcpy(&before, peaks, sizeof before);
      before = ((whole != missing) & (values > before)) ? values : before;
      std::memcpy(peaks, &before, sizeof before);
      peaks += size / 2;
    }
  }

  /// A bit for each lane that is at least that of `bound`.
  [[nodiscard]] EIGEN_ALWAYS_INLINE std::uint32_t at_least(Words bound) const {
#if defined(EIGEN_VECTORIZE_AVX512) && defined(__AVX512BW__)
    return _mm512_cmpge_epi16_mask(reinterpret_cast<__m512i>(lanes), reinterpret_cast<__m512i>(bound.lanes));
#elif defined(EIGEN_VECTORIZE_AVX2)
    const auto below = reinterpret_cast<__m256i>(bound.lanes > lanes);
    return _mm_movemask_epi8(
               _mm_packs_epi16(_mm256_castsi256_si128(below), _mm256_extracti128_si256(below, 1))) ^
           0xFFFF;
#else
    std::uint32_t bits = 0;
    for (Index k = 0; k < size; ++k) bits |= (lanes[k] >= bound.lanes[k] ? 1U : 0U) << k;
    return bits;
#endif
  }
};

}  // namespace drrec::detail::cpu
