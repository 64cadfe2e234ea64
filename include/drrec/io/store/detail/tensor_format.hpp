#pragma once

#include <zlib.h>

#include <bit>
#include <concepts>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <string_view>
#include <vector>

#include "drrec/core/view.hpp"

/// The safetensors format (github.com/huggingface/safetensors): the header's length in 8 bytes, the header in
/// JSON, then the tensors end to end. This library's files end in the tensor "checksum", which is the CRC-32
/// of every byte before it.
namespace drrec::detail {

static_assert(std::endian::native == std::endian::little, "safetensors and .npy files are little-endian");

/// It rises when a release writes what an earlier one would misread. Every release reads every earlier one.
inline constexpr Size format_version = 1;

inline constexpr Size checksum_bytes = 4, most_header_bytes = 1 << 18;

using Shape = std::vector<Size>;

template <class T>
concept Storable = std::same_as<T, float> || std::same_as<T, double> || std::same_as<T, Index> ||
    std::same_as<T, Size> || std::same_as<T, char>;

template <Storable T>
constexpr const char* dtype_of() {
  if (std::floating_point<T>) return sizeof(T) == 4 ? "F32" : "F64";
  return sizeof(T) == 1 ? "U8" : (sizeof(T) == 4 ? "I32" : "I64");
}

template <Storable T>
std::string_view bytes_of(Span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

class Crc32 {
 public:
  void add(std::string_view bytes) {
    // A null pointer would make zlib start anew.
    if (!bytes.empty()) sum_ = crc32_z(sum_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  }
  [[nodiscard]] std::uint32_t value() const { return static_cast<std::uint32_t>(sum_); }

 private:
  uLong sum_ = 0;
};

}  // namespace drrec::detail
