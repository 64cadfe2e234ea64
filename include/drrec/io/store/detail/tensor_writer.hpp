#pragma once

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "drrec/io/atomic_file.hpp"
#include "drrec/io/json.hpp"
#include "drrec/io/store/detail/tensor_format.hpp"

namespace drrec::detail {

/// Writes one safetensors file, and leaves it to the caller to commit it.
DRREC_COLD inline void write_tensors(AtomicFile& file, const char* kind, NamedValues metadata,
                                     const Tensors& tensors, Size version = 1) {
  metadata.update({{"format", "drrec"}, {"format_version", sentence(version)}, {"kind", kind}});
  // With the widest types first, each tensor is aligned, and a reader may map the file.
  std::vector<const Tensor*> order;
  for (const Size width : {8, 4, 1}) {
    for (const Tensor& tensor : tensors.all()) {
      if (width_of(tensor.dtype) == width) order.push_back(&tensor);
    }
  }
  nlohmann::json entries{{"__metadata__", json_of<nlohmann::json>(metadata)}};
  Size end = 0;
  const auto enter = [&](const std::string& name, std::string_view dtype, const Shape& shape, Size bytes) {
    require(!entries.contains(name), "a tensor cannot be named ", shown(name));
    entries[name] = {{"dtype", dtype}, {"shape", shape}, {"data_offsets", Shape{end, end + bytes}}};
    end += bytes;
  };
  for (const Tensor* tensor : order)
    enter(tensor->name, tensor->dtype, tensor->shape, std::ssize(tensor->bytes));
  enter(checksum_name, dtype_of<char>(), Shape{checksum_bytes}, checksum_bytes);
  std::string header = entries.dump();
  header.resize((header.size() + 7) / 8 * 8, ' ');
  const Size length = std::ssize(header);
  require(length <= most_header_bytes, "there are too many tensors for one file's header");

  Crc32 crc;
  const auto put = [&](std::string_view bytes) {
    crc.add(bytes);
    file.write(bytes);
  };
  put(bytes_of<Size>({&length, 1}));
  put(header);
  for (const Tensor* tensor : order) put(tensor->bytes);
  const auto checksum = static_cast<Index>(crc.value());
  file.write(bytes_of<Index>({&checksum, 1}));
}

}  // namespace drrec::detail
