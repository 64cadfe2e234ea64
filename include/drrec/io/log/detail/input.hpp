#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "drrec/core/detail/numbers.hpp"
#include "drrec/io/log/detail/byte_source.hpp"

namespace drrec::detail {

inline constexpr std::size_t most_line_bytes = 16 << 20;

inline bool is_line_end(char c) {
  return c == '\n' || c == '\r';
}

/// Where the line that holds text[at] ends, or the size of the text.
inline std::size_t line_end(std::string_view text, std::size_t at = 0) {
  return static_cast<std::size_t>(std::find_if(text.begin() + at, text.end(), is_line_end) - text.begin());
}

/// Where the next line starts, given where one ends.
inline std::size_t past_line_end(std::string_view text, std::size_t end) {
  return std::min(text.size(), end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
}

/// A window that moves through a text file, gzipped or not. The path "-" is standard input.
class Input : public NamedFile {
 public:
  /// `on_read` is told now and then how many of the file's bytes have been read.
  explicit Input(const std::filesystem::path& path, std::function<void(Size)> on_read = {})
      : NamedFile(path), source_(path, *this), on_read_(std::move(on_read)) {
    // Read enough to detect the format: one block, and more if that holds only a few long lines.
    while (!at_end_ && buffer_.size() < block) read_more();
    require_text();
    while (!at_end_ && buffer_.size() <= most_line_bytes &&
           std::ranges::count_if(buffer_, is_line_end) < 16) {
      read_more();
    }
    if (!at_end_ && whole_lines().empty()) require_short(buffer_.size());
  }

  /// What has been read and not yet consumed. It starts a line, and is valid until `read_more`.
  [[nodiscard]] std::string_view text() const { return std::string_view(buffer_).substr(begin_); }

  /// Whether `text` reaches the end of the file.
  [[nodiscard]] bool at_end() const { return at_end_; }

  /// The whole lines of `text`.
  [[nodiscard]] std::string_view whole_lines() const {
    return at_end_ ? text() : text().substr(0, text().find_last_of("\r\n") + 1);
  }

  /// The number of the line that `text` starts.
  [[nodiscard]] Size line() const { return line_; }

  /// The number of bytes before `text`.
  [[nodiscard]] Size offset() const { return offset_; }

  /// Whether no row is left.
  [[nodiscard]] bool done() const { return (at_end_ && text().empty()) || offset_ >= end_; }

  [[nodiscard]] bool is_gzipped() const { return source_.is_gzipped(); }

  /// Leaves only the rows that start at the byte `begin` or later, and before `end`. The first is on `line`.
  /// The file must be plain.
  void keep_to(Size begin, Size end, Size line) {
    source_.seek(begin);
    buffer_.clear();
    begin_ = 0;
    at_end_ = false;
    offset_ = begin;
    end_ = end;
    line_ = line;
    read_more();
  }

  /// Moves past a row, or past what stands above the first.
  void pass(std::size_t bytes, Size lines) {
    require_short(bytes);
    begin_ += bytes;
    offset_ += static_cast<Size>(bytes);
    line_ += lines;
  }

  /// Reads more of the file. Call this when `text` does not hold a whole row.
  void read_more() {
    require_short(buffer_.size() - begin_);
    buffer_.erase(0, begin_);
    begin_ = 0;
    // A small file gets a small buffer, and a long line is scanned only a few times.
    const std::size_t kept = buffer_.size(), wanted = std::max(kept, past_first_block_ ? block : 1 << 12);
    buffer_.resize(kept + wanted);
    buffer_.resize(kept + source_.read(buffer_.data() + kept, wanted));
    at_end_ = buffer_.size() < kept + wanted;
    if (buffer_.find("\x1F\x8B\x08", kept - std::min<std::size_t>(kept, 2)) != std::string::npos)
      fail_file("there is gzip data inside the text; unpack it, or name the parts as separate files");
    if (on_read_) on_read_(source_.position());
    past_first_block_ = past_first_block_ || buffer_.size() >= block;
  }

  /// Consumes a line and returns it, without its end or a byte-order mark.
  std::optional<std::string_view> next_line() {
    while (!at_end_ && line_end(text()) + 1 >= text().size()) read_more();
    if (done()) return std::nullopt;
    const std::string_view content = text().substr(0, line_end(text()));
    pass(past_line_end(text(), content.size()), 1);
    return content.substr(content.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
  }

  void require_short(std::size_t bytes) const {
    if (bytes <= most_line_bytes) return;
    fail_line(line_, "this row is past the limit of ", most_line_bytes >> 20,
              " MiB; check its line end and its quotes");
  }

 private:
  static constexpr std::size_t block = 1 << 19;

  void require_text() const {
    const std::string_view start = text().substr(0, 1 << 16);
    if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
      fail_file("this is UTF-16; save it as \"CSV UTF-8\", or convert it with iconv -f UTF-16 -t UTF-8");
    }
    // These are what a failed download leaves. They would otherwise be read as lists of words.
    const std::string opening =
        lower_case(start.substr(std::min(start.find_first_not_of(" \t\r\n"), start.size()), 32));
    if (opening.starts_with("<!doctype") || opening.starts_with("<html") || opening.starts_with("<?xml"))
      fail_file("this is a web page or XML; download the raw file, or save it as \"CSV UTF-8\"");
    if (opening.starts_with("version https://git-lfs"))
      fail_file("this is a Git LFS pointer; fetch the data with git lfs pull");
    if (start.starts_with("PAR1\x15")) {
      fail_file(
          "this is Parquet, which the drrec of the Python package reads; or pipe it in as CSV, with - for "
          "the file's name: python -c \"import sys, pandas; "
          "pandas.read_parquet(sys.argv[1]).to_csv(sys.stdout, index=False)\" FILE | drrec inspect -");
    }
    const auto is_control = [](unsigned char c) { return c < '\t' || (c > '\r' && c < ' '); };
    // A zip or tar archive can be text but for its first bytes.
    const bool archive = start.starts_with("PK\3\4") || start.find(std::string_view("\0ustar", 6)) == 256;
    if (archive || 32 * std::ranges::count_if(start, is_control) > std::ssize(start) + 32) {
      fail_file(
          "this is binary, such as a workbook, an archive or UTF-16; unpack it, or save it as "
          "\"CSV UTF-8\"");
    }
  }

  ByteSource source_;
  std::function<void(Size)> on_read_;
  std::string buffer_;
  std::size_t begin_ = 0;
  Size line_ = 1, offset_ = 0, end_ = std::numeric_limits<Size>::max();
  bool at_end_ = false, past_first_block_ = false;
};

}  // namespace drrec::detail
