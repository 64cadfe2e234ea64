#pragma once

#include <algorithm>
#include <cerrno>
#include <concepts>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "drrec/core/strings.hpp"
#include "drrec/io/detail/numbers.hpp"
#include "drrec/io/store/detail/tensor_format.hpp"

namespace drrec::detail {

/// A file of `TensorWriter`. Opening it checks the header, the version, the length and the checksum, in a
/// small and fixed amount of memory. No tensor that it then gives is larger than the file.
class TensorReader {
 public:
  TensorReader(const std::filesystem::path& path, const std::string& kind) {
    std::error_code error;
    const auto status = std::filesystem::status(path, error);
    require(!error, "cannot read it: ", error.message(), "; check the path");
    require(std::filesystem::is_regular_file(status), "this is a folder or a device, not a ", kind, " file");
    file_.open(path, std::ios::binary | std::ios::ate);
    if (!file_) fail("cannot read it: ", std::generic_category().message(errno));
    size_ = file_.tellg();
    const nlohmann::json header = read_header(kind);
    check_metadata(header, kind);
    for (const auto& [name, entry] : header.items()) {
      if (name != "__metadata__") tensors_[name] = tensor_of(name, entry);
    }
    check_layout();
    check_sum();
  }

  /// A value of the metadata.
  [[nodiscard]] const std::string& text(const std::string& key) const {
    const auto found = metadata_.find(key);
    require(found != metadata_.end(), "its header has no \"", key, "\"", altered);
    return found->second;
  }

  /// Appends a tensor to `values`. `no_index` in `shape` stands for any length.
  template <Storable T>
  void append(std::vector<T>& values, const std::string& name, const Shape& shape = {no_index}) {
    const auto found = tensors_.find(name);
    require(found != tensors_.end(), "it has no tensor \"", name, "\"");
    const Tensor& tensor = found->second;
    const auto fits = [](Size wanted, Size stored) { return wanted == no_index || wanted == stored; };
    require(tensor.dtype == dtype_of<T>() && std::ranges::equal(shape, tensor.shape, fits), "its tensor \"",
            name, "\" is ", tensor.dtype, ' ', nlohmann::json(tensor.shape).dump(), ", where ", dtype_of<T>(),
            ' ', nlohmann::json(shape).dump(), " is needed");
    const Size bytes = tensor.end - tensor.begin;
    const std::size_t before = values.size();
    values.resize(before + bytes / sizeof(T));
    read_at(start_ + tensor.begin, values.data() + before, bytes);
  }

  template <Storable T>
  std::vector<T> read(const std::string& name, const Shape& shape = {no_index}) {
    std::vector<T> values;
    append(values, name, shape);
    return values;
  }

 private:
  static constexpr Size block = 1 << 16;
  static constexpr const char* altered = "; the file is damaged or altered, so copy it again";

  struct Tensor {
    std::string dtype;
    Shape shape;
    Size begin = 0, end = 0;
  };

  void read_at(Size offset, void* target, Size bytes) {
    file_.seekg(offset).read(static_cast<char*>(target), bytes);
    require(file_.good(), "cannot read all of it; copy it again");
  }

  void require_length(Size needed) const {
    require(size_ >= needed, "it is cut short: it has ", size_, " bytes and needs ", needed,
            "; copy it again");
  }

  nlohmann::json read_header(const std::string& kind) {
    require(size_ > 0, "it is empty; copy it again");
    require_length(9);
    Size length = 0;
    char first = 0;
    read_at(0, &length, 8);
    read_at(8, &first, 1);
    require(first == '{' && length > 0 && length <= most_header_bytes, "this is not a drrec ", kind,
            " file, or its start is damaged");
    start_ = 8 + length;
    require_length(start_);
    std::string text(length, ' ');
    read_at(8, text.data(), length);
    auto header = nlohmann::json::parse(text, nullptr, false);
    require(header.is_object(), "its header is not JSON", altered);
    return header;
  }

  void check_metadata(const nlohmann::json& header, const std::string& kind) {
    if (const auto found = header.find("__metadata__"); found != header.end() && found->is_object()) {
      for (const auto& [key, value] : found->items()) {
        if (value.is_string()) metadata_[key] = value.get<std::string>();
      }
    }
    require(metadata_["format"] == "drrec", "this safetensors file is not a drrec ", kind, ", or is altered");
    const Size version = parse_whole(text("format_version")).value_or(0);
    require(version > 0, "its format version is ", shown(text("format_version")), altered);
    require(version <= format_version, "it is of format version ", version, ", and this drrec reads up to ",
            format_version, "; use a newer drrec");
    require(text("kind") == kind, "this is a ", shown(text("kind")), " file, not a ", kind, " file");
  }

  static Tensor tensor_of(const std::string& name, const nlohmann::json& entry) {
    const auto insist = [&](bool holds) {
      require(holds, "its header is wrong about ", shown(name), altered);
    };
    constexpr Size most = Size{1} << 60;
    const auto sizes = [&](const char* key) {
      insist(entry.contains(key) && entry[key].is_array());
      Shape values;
      for (const nlohmann::json& value : entry[key]) {
        insist(value.is_number_unsigned() && value.get<std::uint64_t>() < most);
        values.push_back(value.get<Size>());
      }
      return values;
    };
    const Shape offsets = sizes("data_offsets");
    insist(offsets.size() == 2 && entry.contains("dtype") && entry["dtype"].is_string());
    Tensor tensor{entry["dtype"].get<std::string>(), sizes("shape"), offsets[0], offsets[1]};
    const std::map<std::string, Size> widths{{"U8", 1}, {"I32", 4}, {"F32", 4}, {"I64", 8}, {"F64", 8}};
    insist(widths.contains(tensor.dtype) && tensor.shape.size() <= 8);
    Size bytes = widths.at(tensor.dtype);
    for (const Size length : tensor.shape) {
      insist(length == 0 || bytes < most / length);
      bytes *= length;
    }
    insist(bytes == tensor.end - tensor.begin);
    return tensor;
  }

  /// The tensors must cover the data with no gap and no overlap, and the checksum must come last.
  void check_layout() const {
    std::vector<std::pair<Size, Size>> ranges;
    for (const auto& named : tensors_) ranges.emplace_back(named.second.begin, named.second.end);
    std::ranges::sort(ranges);
    Size end = 0;
    for (const auto& range : ranges) {
      require(std::exchange(end, range.second) == range.first, "its tensors overlap or leave gaps", altered);
    }
    const auto checksum = tensors_.find("checksum");
    require(checksum != tensors_.end() && checksum->second.end == end &&
                checksum->second.begin == end - checksum_bytes,
            "it does not end in a checksum", altered);
    require_length(start_ + end);
    require(size_ == start_ + end, "it has ", size_ - start_ - end, " bytes past its end", altered);
  }

  void check_sum() {
    const Size covered = size_ - checksum_bytes;
    Crc32 crc;
    std::string bytes;
    for (Size at = 0; at < covered; at += block) {
      bytes.resize(std::min(block, covered - at));
      read_at(at, bytes.data(), std::ssize(bytes));
      crc.add(bytes);
    }
    std::uint32_t stored = 0;
    read_at(covered, &stored, checksum_bytes);
    require(stored == crc.value(), "its checksum does not match", altered);
  }

  std::ifstream file_;
  Size size_ = 0, start_ = 0;
  std::map<std::string, std::string> metadata_;
  std::map<std::string, Tensor> tensors_;
};

/// Returns use(reader), and puts the file's name before any error. A bad option in a file is bad data.
template <std::invocable<TensorReader&> Use>
auto with_tensors(const std::filesystem::path& path, const std::string& kind, const Use& use) {
  try {
    TensorReader reader(path, kind);
    return use(reader);
  } catch (const DeviceError&) {
    throw;
  } catch (const Error& error) {
    fail(printable(path.string()), ": ", error.what());
  }
}

}  // namespace drrec::detail
