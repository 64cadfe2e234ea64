#pragma once

#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <new>
#include <string>
#include <system_error>
#include <vector>

#include "drrec/core/error.hpp"
#include "drrec/io/detail/file.hpp"

namespace drrec::detail {

/// A file's name, for errors about it.
class NamedFile {
 public:
  explicit NamedFile(const std::filesystem::path& path)
      : name_(path == "-" ? "standard input" : printable(path.string())) {}

  [[nodiscard]] const std::string& name() const { return name_; }

  /// A backtick becomes \x60, as in `shown`, because in a message it marks the name of an option.
  [[nodiscard]] std::string name_in_message() const {
    std::string text;
    for (const char& c : name_) text += c == '`' ? "\\x60" : std::string_view(&c, 1);
    return text;
  }

  template <Printable... Parts>
  [[noreturn]] void fail_file(const Parts&... parts) const {
    fail(name_in_message(), ": ", parts...);
  }

  template <Printable... Parts>
  [[noreturn]] void fail_line(Size number, const Parts&... parts) const {
    fail(name_in_message(), ":", number, ": ", parts...);
  }

 private:
  std::string name_;
};

/// The bytes of a file, unpacked if it is gzipped. zlib's gzread is of no use here, because it silently drops
/// whatever follows the last gzip member.
class ByteSource {
 public:
  ByteSource(const std::filesystem::path& path, const NamedFile& name) : name_(name) {
    std::error_code ignored;
    if (path != "-" && std::filesystem::is_directory(path, ignored))
      name.fail_file("this is a folder; name a file in it");
    if (path != "-" && is_unfinished(path.c_str())) name.fail_file(unfinished_cause);
    file_.reset(path == "-" ? fdopen(dup(STDIN_FILENO), "rb") : std::fopen(path.c_str(), "rb"));
    if (!file_)
      name.fail_file("cannot read it: ", std::generic_category().message(errno), "; check the path");
    refill();
    gzipped_ = stream_.avail_in >= 2 && block_[0] == 0x1F && block_[1] == 0x8B;
    if (gzipped_ && inflateInit2(&stream_, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }

  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;

  ~ByteSource() {
    if (gzipped_) inflateEnd(&stream_);
  }

  /// Returns how many bytes it wrote, which is less than `wanted` only at the end.
  std::size_t read(char* out, std::size_t wanted) {
    stream_.next_out = reinterpret_cast<unsigned char*>(out);
    stream_.avail_out = static_cast<unsigned>(wanted);
    while (stream_.avail_out > 0) {
      if (stream_.avail_in == 0 && !refill() && !in_member_) break;
      if (gzipped_) {
        unpack();
        continue;
      }
      const unsigned count = std::min(stream_.avail_in, stream_.avail_out);
      stream_.next_out = std::copy_n(stream_.next_in, count, stream_.next_out);
      stream_.avail_out -= count;
      skip(count);
    }
    return wanted - stream_.avail_out;
  }

  /// How many bytes of the file itself have been read.
  [[nodiscard]] Size position() const { return position_; }

  [[nodiscard]] bool is_gzipped() const { return gzipped_; }

  /// Only for a plain file.
  void seek(Size position) {
    if (fseeko(file_.get(), position, SEEK_SET) != 0)
      name_.fail_file("cannot read it: ", std::generic_category().message(errno));
    position_ = position;
    stream_.avail_in = 0;
  }

 private:
  bool refill() {
    stream_.next_in = block_.data();
    stream_.avail_in = static_cast<unsigned>(std::fread(block_.data(), 1, block_.size(), file_.get()));
    if (std::ferror(file_.get()) != 0)
      name_.fail_file("cannot read it: ", std::generic_category().message(errno));
    position_ += stream_.avail_in;
    return stream_.avail_in > 0;
  }

  void skip(unsigned count) {
    stream_.next_in += count;
    stream_.avail_in -= count;
  }

  void unpack() {
    if (!in_member_) {
      const unsigned char first = *stream_.next_in;
      if (first == 0 || first == '\n' || first == '\r') return skip(1);  // Padding holds no data.
      if (first != 0x1F) {
        name_.fail_file(
            "the gzip data is followed by something else, as when plain rows are appended; gzip "
            "those too, or name them as a second file");
      }
      inflateReset(&stream_);
    }
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status != Z_OK && status != Z_STREAM_END)
      name_.fail_file("the gzip data is damaged or cut short; copy or download it again");
    in_member_ = status == Z_OK;
  }

  const NamedFile& name_;
  File file_;
  std::vector<unsigned char> block_ = std::vector<unsigned char>(1 << 16);
  z_stream stream_{};
  Size position_ = 0;
  bool gzipped_ = false, in_member_ = false;
};

}  // namespace drrec::detail
