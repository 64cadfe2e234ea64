#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "drrec/io/atomic_file.hpp"
#include "drrec/io/store/detail/tensor_format.hpp"

namespace drrec::detail {

/// Gathers tensors, and writes them as one safetensors file.
class TensorWriter {
 public:
  explicit TensorWriter(const std::string& kind)
      : metadata_{{"format", "drrec"}, {"format_version", std::to_string(format_version)}, {"kind", kind}} {}

  void describe(const std::string& key, const std::string& text) { metadata_[key] = text; }

  /// `values` must last until `write`. With no shape it is a flat array.
  template <Storable T>
  void add(const std::string& name, Span<const T> values, const Shape& shape = {}) {
    tensors_.push_back(
        {name, dtype_of<T>(), sizeof(T), shape.empty() ? Shape{values.size()} : shape, bytes_of(values)});
  }

  template <Storable T>
  void keep(const std::string& name, std::vector<T> values) {
    const auto kept = std::make_shared<const std::vector<T>>(std::move(values));
    add<T>(name, *kept);
    tensors_.back().owner = kept;
  }

  void write(const std::filesystem::path& path) {
    // With the widest types first, each tensor is aligned, and a reader may map the file.
    std::ranges::stable_sort(tensors_, std::greater(), &Tensor::width);
    AtomicFile file(path);
    Crc32 crc;
    const auto put = [&](std::string_view bytes) {
      crc.add(bytes);
      file.write(bytes);
    };
    const std::string text = header();
    const Size length = std::ssize(text);
    put(bytes_of<Size>({&length, 1}));
    put(text);
    for (const Tensor& tensor : tensors_) put(tensor.bytes);
    const auto checksum = std::bit_cast<Index>(crc.value());
    file.write(bytes_of<Index>({&checksum, 1}));
    file.commit();
  }

 private:
  struct Tensor {
    std::string name;
    const char* dtype;
    std::size_t width;
    Shape shape;
    std::string_view bytes;
    std::shared_ptr<const void> owner = {};
  };

  [[nodiscard]] std::string header() const {
    nlohmann::json entries{{"__metadata__", metadata_}};
    Size end = 0;
    const auto enter = [&](const std::string& name, const char* dtype, const Shape& shape, Size bytes) {
      entries[name] = {{"dtype", dtype}, {"shape", shape}, {"data_offsets", Shape{end, end + bytes}}};
      end += bytes;
    };
    for (const Tensor& tensor : tensors_)
      enter(tensor.name, tensor.dtype, tensor.shape, std::ssize(tensor.bytes));
    enter("checksum", dtype_of<char>(), Shape{checksum_bytes}, checksum_bytes);
    std::string text = entries.dump();
    text.resize((text.size() + 7) / 8 * 8, ' ');
    return text;
  }

  std::map<std::string, std::string> metadata_;
  std::vector<Tensor> tensors_;
};

}  // namespace drrec::detail
