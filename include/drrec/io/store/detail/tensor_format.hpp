#pragma once

#include <zlib.h>

#include <bit>
#include <cstdint>
#include <string_view>

#include "drrec/core/detail/narrow_tensors.hpp"

/// The safetensors format (github.com/huggingface/safetensors): the header's length in 8 bytes, the header in
/// JSON, then the tensors end to end. This library's files end in the tensor "checksum", which is the CRC-32
/// of every byte before it.
namespace drrec::detail {

static_assert(std::endian::native == std::endian::little, "safetensors and .npy files are little-endian");

/// The version that is written. Every earlier one is read too.
inline constexpr Size format_version = 3;

inline constexpr Size checksum_bytes = 4, most_header_bytes = 1 << 18;

inline constexpr const char* checksum_name = "checksum";

/// The bytes of one element, or 0 for no type.
inline Size width_of(std::string_view dtype) {
  if (dtype.ends_with("64")) return 8;
  return dtype.ends_with("32") ? 4 : (dtype.ends_with("16") ? 2 : (dtype.empty() ? 0 : 1));
}

inline Size row_bytes(const Tensor& tensor) {
  Size bytes = width_of(tensor.dtype);
  for (std::size_t d = 1; d < tensor.shape.size(); ++d) bytes *= tensor.shape[d];
  return bytes;
}

/// The rows that one rank reads of a tensor whose first `total` rows are divided among the ranks: `count`
/// rows from `first`, and then all rows from `total` on.
struct OwnRows {
  Size first = 0, count = 0, total = 0;
};

class Crc32 {
 public:
  void add(std::string_view bytes) {
    // A null pointer would make zlib reset the checksum.
    if (!bytes.empty()) sum_ = crc32_z(sum_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    bytes_ += std::ssize(bytes);
  }

  /// As if the bytes that `later` has seen were added.
  void add(const Crc32& later) {
    sum_ = crc32_combine(sum_, later.sum_, later.bytes_);
    bytes_ += later.bytes_;
  }

  [[nodiscard]] std::uint32_t value() const { return static_cast<std::uint32_t>(sum_); }

 private:
  uLong sum_ = 0;
  Size bytes_ = 0;
};

}  // namespace drrec::detail
