#pragma once

#include <array>
#include <bit>
#include <concepts>

#include "drrec/core/detail/math.hpp"

// g++ 12 warns about its own AVX-512 intrinsics, which leave unused lanes undefined on purpose (GCC bug
// 105593).
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wignored-attributes"  // A register type as a template argument.
#endif

#include <Eigen/Core>

#if defined(__CUDACC__) || !defined(__GNUC__)
#define DRREC_UNROLL
#else
#define DRREC_UNROLL _Pragma("GCC unroll 8")
#endif

namespace drrec::detail::cpu {

namespace packet = Eigen::internal;

/// The widest SIMD register of the target, through Eigen's packet layer: SSE, AVX, AVX-512, NEON and others.
template <std::floating_point T>
struct Pack {
  using Native = typename packet::packet_traits<T>::type;
  static constexpr Index size = packet::packet_traits<T>::size;
  static constexpr bool is_float = std::same_as<T, float>;

  Native native;

  Pack() = default;
  Pack(T value) : native(packet::pset1<Native>(value)) {}

  static Pack wrap(const Native& native) {
    Pack pack;
    pack.native = native;
    return pack;
  }

  static Pack load(const T* from) { return wrap(packet::ploadu<Native>(from)); }
  void store(T* to) const { packet::pstoreu(to, native); }

  /// The first `count` lanes, and zeros. It reads nothing past them.
  static Pack load_first(const T* from, Index count) {
#if defined(EIGEN_VECTORIZE_AVX512)
    if constexpr (is_float) return wrap(_mm512_maskz_loadu_ps((1U << count) - 1, from));
    if constexpr (!is_float) return wrap(_mm512_maskz_loadu_pd((1U << count) - 1, from));
#elif defined(EIGEN_VECTORIZE_AVX)
    if constexpr (is_float) return wrap(_mm256_maskload_ps(from, _mm256_castps_si256(first_lanes(count))));
    if constexpr (!is_float) return wrap(_mm256_maskload_pd(from, _mm256_castpd_si256(first_lanes(count))));
#else
    std::array<T, size> lanes{};
    for (Index k = 0; k < size; ++k) {
      if (k < count) lanes[k] = from[k];
    }
    return load(lanes.data());
#endif
  }

  void store_first(T* to, Index count) const {
#if defined(EIGEN_VECTORIZE_AVX512)
    if constexpr (is_float) _mm512_mask_storeu_ps(to, (1U << count) - 1, native);
    if constexpr (!is_float) _mm512_mask_storeu_pd(to, (1U << count) - 1, native);
#elif defined(EIGEN_VECTORIZE_AVX)
    if constexpr (is_float) _mm256_maskstore_ps(to, _mm256_castps_si256(first_lanes(count)), native);
    if constexpr (!is_float) _mm256_maskstore_pd(to, _mm256_castpd_si256(first_lanes(count)), native);
#else
    std::array<T, size> lanes;
    store(lanes.data());
    for (Index k = 0; k < size; ++k) {
      if (k < count) to[k] = lanes[k];
    }
#endif
  }

  /// The first `count` lanes, and `rest` in the others.
  [[nodiscard]] Pack first_or(Index count, T rest) const {
    return wrap(packet::pselect(first_lanes(count), native, Pack(rest).native));
  }

  [[nodiscard]] T sum() const {
    return packet::predux(native);
  }

  /// Stores the sums of the first `count` of four packs.
  static EIGEN_ALWAYS_INLINE void store_sums(const std::array<Pack, 4>& packs, T* to, Index count) {
#if defined(EIGEN_VECTORIZE_AVX)
    if constexpr (is_float) {
      const auto eight = [&](int i) {
#if defined(EIGEN_VECTORIZE_AVX512)
        const __m512d both = _mm512_castps_pd(packs[i].native);
        return _mm256_add_ps(_mm512_castps512_ps256(packs[i].native),
                             _mm256_castpd_ps(_mm512_extractf64x4_pd(both, 1)));
#else
        return packs[i].native;
#endif
      };
      const auto pair = [](__m256 a, __m256 b) {
        return _mm256_add_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
      };
      const __m256 first = pair(eight(0), eight(1)), second = pair(eight(2), eight(3));
      const __m256 all =
          _mm256_add_ps(_mm256_shuffle_ps(first, second, 0x44), _mm256_shuffle_ps(first, second, 0xEE));
      const __m128 sums = _mm_add_ps(_mm256_castps256_ps128(all), _mm256_extractf128_ps(all, 1));
#ifdef __AVX512VL__
      return _mm_mask_storeu_ps(to, (1U << count) - 1, sums);
#else
      if (count == 4) return _mm_storeu_ps(to, sums);
      return _mm_maskstore_ps(to, _mm_cmpgt_epi32(_mm_set1_epi32(count), _mm_setr_epi32(0, 1, 2, 3)), sums);
#endif
    }
#endif
    for (Index i = 0; i < count; ++i) to[i] = packs[i].sum();
  }

  /// Transposes a square whose side is `size`.
  static void transpose(const T* from, Size from_stride, T* to, Size to_stride) {
    packet::PacketBlock<Native, size> square;
    for (Index n = 0; n < size; ++n) square.packet[n] = load(from + n * from_stride).native;
    packet::ptranspose(square);
    for (Index n = 0; n < size; ++n) wrap(square.packet[n]).store(to + n * to_stride);
  }

  [[nodiscard]] T largest() const {
    return packet::predux_max(native);
  }

  /// False for a lane that is NaN.
  [[nodiscard]] bool any_above(Pack bound) const {
#if defined(EIGEN_VECTORIZE_AVX512)
    if constexpr (is_float) return _mm512_cmp_ps_mask(bound.native, native, _CMP_LT_OQ) != 0;
    if constexpr (!is_float) return _mm512_cmp_pd_mask(bound.native, native, _CMP_LT_OQ) != 0;
#else
    return packet::predux_any(packet::pcmp_lt(bound.native, native));
#endif
  }

  [[nodiscard]] Index count_above(Pack bound) const {
#if defined(EIGEN_VECTORIZE_AVX512)
    if constexpr (is_float) return std::popcount(_mm512_cmp_ps_mask(bound.native, native, _CMP_LT_OQ));
#elif defined(EIGEN_VECTORIZE_AVX)
    if constexpr (is_float)
      return std::popcount<unsigned>(_mm256_movemask_ps(packet::pcmp_lt(bound.native, native)));
#endif
    return static_cast<Index>(
        packet::predux(packet::pand(packet::pcmp_lt(bound.native, native), Pack(1).native)));
  }

  friend Pack operator+(Pack a, Pack b) {
    return wrap(packet::padd(a.native, b.native));
  }
  friend Pack operator-(Pack a, Pack b) {
    return wrap(packet::psub(a.native, b.native));
  }
  friend Pack operator*(Pack a, Pack b) {
    return wrap(packet::pmul(a.native, b.native));
  }
  friend Pack operator/(Pack a, Pack b) {
    return wrap(packet::pdiv(a.native, b.native));
  }
  friend Pack operator-(Pack a) {
    return wrap(packet::pnegate(a.native));
  }
  friend Pack madd(Pack a, Pack b, Pack c) {
    return wrap(packet::pmadd(a.native, b.native, c.native));
  }
  friend Pack min(Pack a, Pack b) {
    return wrap(packet::pmin(a.native, b.native));
  }
  friend Pack max(Pack a, Pack b) {
    return wrap(packet::pmax(a.native, b.native));
  }
  friend Pack if_positive(Pack x, Pack a, Pack b) {
    return wrap(packet::pselect(packet::pcmp_lt(Pack(0).native, x.native), a.native, b.native));
  }
  friend Pack abs(Pack a) {
    return wrap(packet::pabs(a.native));
  }
  friend Pack rint(Pack a) {
    return wrap(packet::print(a.native));
  }
  friend Pack sqrt(Pack a) {
    return wrap(packet::psqrt(a.native));
  }
  friend Pack log(Pack a) {
    return wrap(packet::plog(a.native));
  }

  friend Pack exp(Pack x) {
#if defined(EIGEN_VECTORIZE_AVX512) || (defined(EIGEN_VECTORIZE_AVX2) && defined(EIGEN_VECTORIZE_FMA))
    // Half the instructions of Eigen's, because the exponent is applied in one step. Within 2.1 ulp.
    if constexpr (is_float) {
      // This order of operands keeps a NaN.
#if defined(EIGEN_VECTORIZE_AVX512)
      x = wrap(_mm512_min_ps(_mm512_set1_ps(110.F), _mm512_max_ps(_mm512_set1_ps(-110.F), x.native)));
#else
      x = wrap(_mm256_min_ps(_mm256_set1_ps(89.F), _mm256_max_ps(_mm256_set1_ps(-88.F), x.native)));
#endif
      constexpr float rounder = 12582912.F + 127;  // Adding 1.5 x 2^23 drops the fraction.
      const Pack biased = madd(x, 1.44269504F, rounder), n = biased - rounder;
      const Pack r = madd(n, 2.12194440e-4F, madd(n, -0.693359375F, x));
      Pack p = madd(r, 8.29031467e-3F, 4.18979302e-2F);
      p = madd(madd(madd(madd(p, r, 1.66676357e-1F), r, 4.99991506e-1F), r, 9.99999702e-1F), r, 1.F);
#if defined(EIGEN_VECTORIZE_AVX512)
      return wrap(_mm512_scalef_ps(p.native, n.native));
#else
      // The low bits of `biased` are the exponent of 2^n. The bounds give 0 below -87.7, and infinity
      // above 88.3.
      return p * wrap(_mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(biased.native), 23)));
#endif
    }
#endif
    return wrap(packet::pexp(x.native));
  }

  friend Pack tanh(Pack x) {
    if constexpr (packet::packet_traits<T>::HasTanh) return wrap(packet::ptanh(x.native));
    return T(1) - T(2) / (exp(min(x + x, T(80))) + T(1));
  }

 private:
  static Native first_lanes(Index count) {
    return packet::pcmp_lt(packet::plset<Native>(T(0)), packet::pset1<Native>(static_cast<T>(count)));
  }
};

/// `owned` is the first level, for lines that will be written.
enum class Cache { second, first, owned };

/// Asks for the cache lines of `count` values, ahead of their use. More requests can be in flight for the
/// second-level cache than for the first.
template <Cache Level = Cache::first, std::copyable T>
EIGEN_ALWAYS_INLINE void prefetch([[maybe_unused]] const T* values, [[maybe_unused]] Index count) {
#if defined(__GNUC__)
  constexpr Index line = 64 / sizeof(T);
  DRREC_UNROLL
  for (Index k = 0; k < count; k += line)
    __builtin_prefetch(values + k, Level == Cache::owned ? 1 : 0, Level == Cache::second ? 2 : 3);
#endif
}

}  // namespace drrec::detail::cpu

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif
