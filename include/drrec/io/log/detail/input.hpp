#pragma once

#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

#include "drrec/core/error.hpp"
#include "drrec/core/strings.hpp"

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
class Input {
 public:
  explicit Input(const std::filesystem::path& path)
      : name_(path == "-" ? "standard input" : printable(path.string())) {
    std::error_code ignored;
    if (path != "-" && std::filesystem::is_directory(path, ignored))
      fail_file("this is a folder; name a file in it");
    file_.reset(path == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path.c_str(), "rb"));
    if (!file_) fail_file("cannot read it: ", std::generic_category().message(errno), "; check the path");
    // Read enough to detect the format: one block, and more if that holds only a few long lines.
    while (!at_end_ && buffer_.size() < block) read_more();
    require_text();
    while (!at_end_ && buffer_.size() <= most_line_bytes &&
           std::ranges::count_if(buffer_, is_line_end) < 16) {
      read_more();
    }
    if (!at_end_ && whole_lines().empty()) require_short(buffer_.size());
  }

  [[nodiscard]] const std::string& name() const { return name_; }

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

  /// Moves past a row, or past what stands above the first.
  void pass(std::size_t bytes, Size lines) {
    require_short(bytes);
    begin_ += bytes;
    line_ += lines;
  }

  /// Call this when `text` is less than a row.
  void read_more() {
    require_short(buffer_.size() - begin_);
    buffer_.erase(0, begin_);
    begin_ = 0;
    // A small file gets a small buffer, and a long line is scanned only a few times.
    const std::size_t kept = buffer_.size(), wanted = std::max(kept, past_first_block_ ? block : 1 << 12);
    buffer_.resize(kept + wanted);
    const int got = gzread(file_.get(), buffer_.data() + kept, static_cast<unsigned>(wanted));
    int status = Z_OK;
    gzerror(file_.get(), &status);
    if (status == Z_ERRNO) fail_file("cannot read it: ", std::generic_category().message(errno));
    if (status != Z_OK || got < 0)
      fail_file("the gzip data is damaged or cut short; copy or download it again");
    buffer_.resize(kept + got);
    at_end_ = static_cast<std::size_t>(got) < wanted;
    past_first_block_ = past_first_block_ || buffer_.size() >= block;
  }

  /// Consumes a line and returns it, without its end or a byte-order mark.
  std::optional<std::string_view> next_line() {
    while (!at_end_ && line_end(text()) + 1 >= text().size()) read_more();
    if (text().empty()) return std::nullopt;
    const std::string_view content = text().substr(0, line_end(text()));
    pass(past_line_end(text(), content.size()), 1);
    return content.substr(content.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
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
  static constexpr std::size_t block = 1 << 19;

  struct Close {
    void operator()(gzFile file) const { gzclose(file); }
  };

  /// A backtick becomes \x60, as in `shown`, because in a message it marks the name of an option.
  [[nodiscard]] std::string name_in_message() const {
    std::string text;
    for (const char& c : name_) text += c == '`' ? "\\x60" : std::string_view(&c, 1);
    return text;
  }

  void require_short(std::size_t bytes) const {
    if (bytes <= most_line_bytes) return;
    fail_line(line_, "this row is past the limit of ", most_line_bytes >> 20,
              " MiB; check its line end and its quotes");
  }

  void require_text() const {
    const std::string_view start = text().substr(0, 1 << 16);
    if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
      fail_file("this is UTF-16; save it as \"CSV UTF-8\", or convert it with iconv -f UTF-16 -t UTF-8");
    }
    const auto is_control = [](unsigned char c) { return c < '\t' || (c > '\r' && c < ' '); };
    // A zip or tar archive can be text but for its first bytes.
    const bool archive = start.starts_with("PK\3\4") || start.find(std::string_view("\0ustar", 6)) == 256;
    if (archive || 32 * std::ranges::count_if(start, is_control) > std::ssize(start) + 32) {
      fail_file(
          "this is binary, such as a workbook, an archive, Parquet or UTF-16; unpack it, or save it as "
          "\"CSV UTF-8\"");
    }
  }

  std::string name_;
  std::unique_ptr<gzFile_s, Close> file_;
  std::string buffer_;
  std::size_t begin_ = 0;
  Size line_ = 1;
  bool at_end_ = false, past_first_block_ = false;
};

}  // namespace drrec::detail
