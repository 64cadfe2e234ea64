#pragma once

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "drrec/io/detail/file.hpp"
#include "drrec/io/store/detail/json_reader.hpp"
#include "drrec/io/store/detail/tensor_format.hpp"

namespace drrec::detail {

enum class TensorAccess {
  copy,
  map,       ///< The tensors lie in a mapping of the file.
  unchecked  ///< A copy whose checksum is not verified, because another rank does that.
};

/// A file of `write_tensors`. Opening it checks the header, the version, the length and the checksum, in a
/// small and fixed amount of memory. The tensors that it then gives are at most twice as large as the file.
class TensorReader {
 public:
  DRREC_COLD TensorReader(const char* path, const char* kind, TensorAccess access = TensorAccess::copy) {
    struct stat status {};
    if (stat(path, &status) != 0) fail("cannot read it: ", std::strerror(errno), "; check the path");
    require(S_ISREG(status.st_mode), "this is a folder or a device, not a ", kind, " file");
    require(!is_unfinished(path), unfinished_cause);
    file_.reset(std::fopen(path, "rb"));
    if (!file_ || fstat(fileno(file_.get()), &status) != 0) fail("cannot read it: ", std::strerror(errno));
    size_ = status.st_size;
    read_header(kind);
    check_metadata(kind);
    check_layout();
    if (access == TensorAccess::map) map();
    if (access != TensorAccess::unchecked) check_sum();
  }

  [[nodiscard]] bool has_text(const char* key) const { return metadata_.contains(key); }

  /// A value of the metadata.
  [[nodiscard]] DRREC_COLD std::string text(const char* key) const {
    require(has_text(key), "its header has no \"", key, "\"", altered);
    return metadata_[key].text();
  }

  /// All but the checksum. With `own_rows`, the rows that are other readers' own are left out.
  DRREC_COLD Tensors tensors(const std::function<OwnRows(const Tensor&)>& own_rows = {}) {
    Tensors all;
    for (const Entry& entry : entries_) {
      if (entry.tensor.name == checksum_name) continue;
      Tensor tensor = entry.tensor;
      const OwnRows run = own_rows ? own_rows(tensor) : OwnRows();
      if (run.total > 0) {
        require(!tensor.shape.empty() && run.total <= tensor.shape[0], "its ", shown(tensor.name),
                " is too short");
        tensor.shape[0] -= run.total - run.count;
      }
      const Size row = row_bytes(tensor), own = run.count * row, rest = entry.begin + run.total * row;
      const auto size = static_cast<std::size_t>(own + entry.end - rest);
      if (mapping_ && own == 0 && (start_ + rest) % width_of(tensor.dtype) == 0) {
        tensor.owner = mapping_;
        tensor.bytes = {mapping_.get() + start_ + rest, size};
      } else {
        char* bytes = static_cast<char*>(::operator new(size));
        tensor.owner = {bytes, [](void* memory) { ::operator delete(memory); }};
        tensor.bytes = {bytes, size};
        read_at(start_ + entry.begin + run.first * row, bytes, own);
        read_at(start_ + rest, bytes + own, entry.end - rest);
      }
      all.put(widened(tensor));
    }
    return all;
  }

 private:
  static constexpr const char* altered = "; the file is damaged or altered, so copy it again";

  struct Entry {
    Tensor tensor;
    Size begin = 0, end = 0;
  };

  DRREC_COLD void read_at(Size offset, void* target, std::size_t bytes) {
    require(fseeko(file_.get(), offset, SEEK_SET) == 0 && std::fread(target, 1, bytes, file_.get()) == bytes,
            "cannot read all of it; copy it again");
  }

  /// A file that cannot be mapped is read.
  DRREC_COLD void map() {
    void* start = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, fileno(file_.get()), 0);
    if (start != MAP_FAILED)
      mapping_ = {static_cast<char*>(start), [size = size_](char* mapped) { munmap(mapped, size); }};
  }

  void require_length(Size needed) const {
    require(size_ >= needed, "it is cut short: it has ", size_, " bytes and needs ", needed,
            "; copy it again");
  }

  DRREC_COLD void read_header(const char* kind) {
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
    JsonReader json(text,
                    "its header is not as drrec writes it; the file is damaged or altered, so copy it again");
    for (Size n = 0; json.next("{}", n);) {
      const std::string name = json.key();
      if (name == "__metadata__") {
        metadata_ = json.flat_object();
      } else {
        entries_.push_back(entry_of(name, json));
      }
    }
  }

  DRREC_COLD static Entry entry_of(const std::string& name, JsonReader& json) {
    Entry entry;
    entry.tensor.name = name;
    Shape offsets;
    for (Size n = 0; json.next("{}", n);) {
      const std::string key = json.key();
      if (key == "dtype") {
        const Value given = json.scalar();
        for (const char* dtype : {"U8", "U16", "F16", "I32", "F32", "I64", "F64"}) {
          if (given == dtype) entry.tensor.dtype = dtype;
        }
        continue;
      }
      for (Size k = 0; json.next("[]", k);) {
        const Value length = json.scalar();
        json.expect(length.type() == Value::Type::whole && length.as<double>() < most_bytes && k <= 8);
        (key == "shape" ? entry.tensor.shape : offsets).push_back(length.as<Size>());
      }
    }
    json.expect(offsets.size() == 2);
    entry.begin = offsets[0];
    entry.end = offsets[1];
    return entry;
  }

  DRREC_COLD void check_metadata(const char* kind) const {
    require(has_text("format") && text("format") == "drrec", "this safetensors file is not a drrec ", kind,
            ", or is altered");
    const Size version = parse_whole(text("format_version")).value_or(0);
    require(version > 0, "its format version is ", shown(text("format_version")), altered);
    require(version <= format_version, "it is of format version ", version, ", and this drrec reads up to ",
            format_version, "; use a newer drrec");
    require(text("kind") == kind, "this is a ", shown(text("kind")), " file, not a ", kind, " file");
  }

  /// The tensors must cover the data with no gap and no overlap, and the checksum must come last.
  DRREC_COLD void check_layout() const {
    Size total = 0;
    const Entry* checksum = nullptr;
    for (const Entry& entry : entries_) {
      Size bytes = width_of(entry.tensor.dtype);
      bool sound = bytes > 0;
      for (const Size length : entry.tensor.shape) {
        sound = sound && (length == 0 || bytes < most_bytes / length);
        bytes *= sound ? length : 0;
      }
      if (!sound || bytes != entry.end - entry.begin || total >= most_bytes)
        fail("its header is wrong about ", shown(entry.tensor.name), altered);
      total += bytes;
      if (entry.tensor.name == checksum_name) checksum = &entry;
    }
    for (const Entry& entry : entries_) {
      for (const Entry* other = entries_.data(); other <= &entry; ++other) {
        const bool apart =
            other == &entry || std::max(entry.begin, other->begin) >= std::min(entry.end, other->end);
        require(apart && entry.end <= total, "its tensors overlap or leave gaps", altered);
      }
    }
    require(checksum != nullptr && checksum->end == total && checksum->begin == total - checksum_bytes,
            "it does not end in a checksum", altered);
    require_length(start_ + total);
    require(size_ == start_ + total, "it has ", size_ - start_ - total, " bytes past its end", altered);
  }

  DRREC_COLD void check_sum() {
    constexpr Size block = 1 << 16;
    const Size covered = size_ - checksum_bytes;
    Crc32 crc;
    std::string bytes(block, ' ');
    if (mapping_) crc.add({mapping_.get(), static_cast<std::size_t>(covered)});
    for (Size at = 0; at < covered && !mapping_; at += block) {
      const auto count = static_cast<std::size_t>(std::min(block, covered - at));
      read_at(at, bytes.data(), count);
      crc.add({bytes.data(), count});
    }
    std::uint32_t stored = 0;
    read_at(covered, &stored, checksum_bytes);
    require(stored == crc.value(), "its checksum does not match", altered);
  }

  static constexpr Size most_bytes = Size{1} << 60;

  File file_;
  std::shared_ptr<char> mapping_;
  Size size_ = 0, start_ = 0;
  NamedValues metadata_;
  std::vector<Entry> entries_;
};

/// Of ranks that read one file, only the first verifies it.
inline TensorAccess access_for(bool leads) {
  return leads ? TensorAccess::copy : TensorAccess::unchecked;
}

/// Returns use(reader), and puts the file's name before any error. A bad option in a file is bad data.
template <std::invocable<TensorReader&> Use>
DRREC_COLD auto with_tensors(const char* path, const char* kind, const Use& use,
                             TensorAccess access = TensorAccess::copy) {
  try {
    TensorReader reader(path, kind, access);
    return use(reader);
  } catch (const DeviceError&) {
    throw;
  } catch (const Error& error) {
    std::string cause = error.what();
    std::erase(cause, '`');  // It names an option in the file, which is not the caller's to change.
    fail(printable(path), ": ", cause);
  }
}

}  // namespace drrec::detail
