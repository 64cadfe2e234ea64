#pragma once

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "drrec/io/atomic_file.hpp"
#include "drrec/io/json.hpp"
#include "drrec/io/store/detail/pieces.hpp"

namespace drrec::detail {

struct FileContents {
  const char* kind;
  NamedValues metadata;
  Tensors tensors;
  Pieces pieces = {};
};

/// Passes a whole tensor to `put` on rank 0, which holds only a little of the other ranks' rows at a time.
DRREC_COLD inline void stream_tensor(const Tensor& tensor, const Pieces& pieces,
                                     const std::function<void(std::string_view)>& put) {
  constexpr Size at_once = 4 << 20;
  const std::optional<Size> rows = pieces.of(tensor);
  if (!rows) return put(tensor.bytes);
  const Ranks& ranks = pieces.ranks;
  const Size own = *rows * row_bytes(tensor);
  const std::vector<Size> sizes = ranks.gather<Size>({&own, 1});
  for (int rank = 0; rank < ranks.size(); ++rank) {
    for (Size first = 0; first < sizes[rank]; first += at_once) {
      const std::vector<char> bytes = ranks.gather<char>(
          rank == ranks.rank() ? tensor.bytes.substr(first, std::min(at_once, own - first)) : "", 0);
      put({bytes.data(), bytes.size()});
    }
  }
  put(tensor.bytes.substr(own));
}

/// Writes one safetensors file, and leaves it to the caller to commit it. `file` is null on all ranks but 0.
DRREC_ONCE DRREC_COLD void write_tensors(AtomicFile* file, const FileContents& contents) {
  const Tensors& tensors = contents.tensors;
  NamedValues metadata = contents.metadata;
  metadata.update(
      {{"format", "drrec"}, {"format_version", sentence(format_version)}, {"kind", contents.kind}});
  // With the widest types first, each tensor is aligned, and a reader may map the file. They then go by name,
  // so that equal contents give equal bytes.
  std::vector<const Tensor*> order;
  for (const Tensor& tensor : tensors.all()) order.push_back(&tensor);
  std::ranges::sort(order, {}, [](const Tensor* tensor) {
    return std::pair(-width_of(tensor->dtype), std::string_view(tensor->name));
  });
  nlohmann::json entries{{"__metadata__", json_of<nlohmann::json>(metadata)}};
  Size end = 0;
  const auto enter = [&](const std::string& name, std::string_view dtype, const Shape& shape, Size bytes) {
    require(!entries.contains(name), "a tensor cannot be named ", shown(name));
    entries[name] = {{"dtype", dtype}, {"shape", shape}, {"data_offsets", Shape{end, end + bytes}}};
    end += bytes;
  };
  for (const Tensor* tensor : order) {
    const std::optional<Size> own = contents.pieces.of(*tensor);
    const Size others = own ? contents.pieces.ranks.sum(*own) - *own : 0;
    Shape shape = tensor->shape;
    if (own) shape[0] += others;
    enter(tensor->name, tensor->dtype, shape, std::ssize(tensor->bytes) + others * row_bytes(*tensor));
  }
  enter(checksum_name, dtype_of<char>(), Shape{checksum_bytes}, checksum_bytes);
  std::string header = entries.dump();
  header.resize((header.size() + 7) / 8 * 8, ' ');
  const Size length = std::ssize(header);
  require(length <= most_header_bytes, "there are too many tensors for one file's header");

  Crc32 crc;
  const auto put = [&](std::string_view bytes) {
    if (file == nullptr) return;
    crc.add(bytes);
    file->write(bytes);
  };
  put(bytes_of<Size>({&length, 1}));
  put(header);
  for (const Tensor* tensor : order) stream_tensor(*tensor, contents.pieces, put);
  const auto checksum = static_cast<Index>(crc.value());
  put(bytes_of<Index>({&checksum, 1}));
}

/// Whatever goes wrong on any rank, a file that was at `path` stays whole.
DRREC_COLD inline void save_tensors(const std::filesystem::path& path, const FileContents& contents) {
  contents.pieces.ranks.together([&] {
    if (!contents.pieces.ranks.leads()) return write_tensors(nullptr, contents);
    AtomicFile file(path);
    write_tensors(&file, contents);
    file.commit();
  });
}

}  // namespace drrec::detail
