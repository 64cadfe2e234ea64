#pragma once

#include <cstring>
#include <string>

#include "drrec/io/store/detail/tensor_format.hpp"

namespace drrec::test {

/// A changed model file with its checksum recomputed, so that loading reaches the later checks.
inline std::string resealed(std::string bytes) {
  if (bytes.size() < 4) return bytes;
  detail::Crc32 crc;
  crc.add(std::string_view(bytes).substr(0, bytes.size() - 4));
  const std::uint32_t sum = crc.value();
  std::memcpy(bytes.data() + bytes.size() - 4, &sum, 4);
  return bytes;
}

}  // namespace drrec::test
