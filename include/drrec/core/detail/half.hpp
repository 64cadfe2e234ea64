#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

/// IEEE's 16-bit floating point, which Eigen has too, but files are read without Eigen.
namespace drrec::detail {

inline constexpr float largest_half = 65504;

/// The nearest. Beyond the range, the largest.
inline std::uint16_t to_half(float value) {
  const float size = std::min(largest_half, std::abs(value));
  const std::uint32_t bits = size < 0x1p-14F
                                 ? std::bit_cast<std::uint32_t>(size + 0.5F) & 0x7FFU
                                 : (std::bit_cast<std::uint32_t>(size) - (112U << 23U) + 0x1000U) >> 13U;
  return static_cast<std::uint16_t>(bits | (std::bit_cast<std::uint32_t>(value) >> 16U & 0x8000U));
}

inline float from_half(std::uint16_t half) {
  const std::uint32_t bits = half & 0x7FFFU;
  const std::uint32_t small =
      std::bit_cast<std::uint32_t>(static_cast<float>(static_cast<int>(bits)) * 0x1p-24F);
  const std::uint32_t usual = (bits << 13U) + ((bits < 0x7C00U ? 112U : 224U) << 23U);
  const std::uint32_t is_small =
      0U - (bits < 0x400U ? 1U : 0U);  // A branch would keep loops from being vectorised.
  return std::bit_cast<float>((small & is_small) | (usual & ~is_small) | (half & 0x8000U) << 16U);
}

}  // namespace drrec::detail
