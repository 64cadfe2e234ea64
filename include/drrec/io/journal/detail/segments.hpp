#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "drrec/io/atomic_file.hpp"
#include "drrec/io/journal/journal_event.hpp"
#include "drrec/io/json.hpp"
#include "drrec/io/log/times.hpp"

/// The files of a journal.
namespace drrec::detail {

/// It holds the journal's ID. Writers lock it, and so do readers while they copy a file.
inline constexpr const char* journal_marker = "_journal";

[[noreturn]] inline void fail_on(const std::filesystem::path& path, int cause) {
  fail(printable(path.string()), ": ", std::generic_category().message(cause));
}

inline File opened(const std::filesystem::path& path, const std::string& mode) {
  File file(std::fopen(path.c_str(), (mode + 'e').c_str()));
  if (!file) fail_on(path, errno);
  return file;
}

/// It changes whenever a file is written or replaced. It is all zeros if there is no file.
struct FileStamp {
  Size inode = 0, bytes = 0, seconds = 0, nanoseconds = 0;
  bool operator==(const FileStamp&) const = default;
};

inline FileStamp stamp_of(const std::filesystem::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return {};
  return {static_cast<Size>(status.st_ino), status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

/// Empty for a file that has been removed.
inline std::string whole_file(const std::filesystem::path& path) {
  std::string text(stamp_of(path).bytes, '\0');
  if (!text.empty() && std::fread(text.data(), 1, text.size(), opened(path, "r").get()) != text.size())
    fail_on(path, EIO);
  return text;
}

class JournalLock {
 public:
  JournalLock(const std::filesystem::path& folder, int kind) : file_(opened(folder / journal_marker, "r")) {
    while (flock(fileno(file_.get()), kind) != 0) {
      if (errno != EINTR) fail_on(folder, errno);
    }
  }

 private:
  File file_;
};

struct Segment {
  Size first;  ///< No event in it has a lower number, and none in an earlier file has one as high.
  std::filesystem::path path;
};

/// Its text at a moment when no append is under way, since one that fails is taken back.
inline std::string settled_text(const Segment& segment) {
  const JournalLock lock(segment.path.parent_path(), LOCK_SH);
  return whole_file(segment.path);
}

inline std::filesystem::path segment_path(const std::filesystem::path& folder, Size first) {
  return folder / sentence("events-", sentence(1'000'000'000'000'000 + first).substr(1), ".jsonl");
}

/// In their order. Any other file would be left out of updates, so it is refused.
DRREC_COLD inline std::vector<Segment> segments_of(const std::filesystem::path& folder) {
  std::vector<Segment> all;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (name.starts_with('_') || name.starts_with('.') || name == "lost+found") continue;
    const Size first = name.size() > 22 ? parse_whole(name.substr(7, 15)).value_or(0) : 0;
    require(segment_path(folder, first).filename() == name, printable(folder.string()), ": ", shown(name),
            " is no file of this journal; move it elsewhere");
    all.push_back({first, entry.path()});
  }
  std::ranges::sort(all, {}, &Segment::first);
  return all;
}

inline constexpr std::string_view line_start = "{\"seq\":";

/// With no event, the line only holds the number.
inline std::string journal_line(Size number, const JournalEvent* event) {
  nlohmann::ordered_json line{{"seq", number}};
  if (event != nullptr) {
    line.update({{"user", json_text(event->user)},
                 {"item", json_text(event->item)},
                 {"time", format_time(event->time)}});
    if (!event->type.empty()) line["event"] = json_text(event->type);
    if (event->weight != 1) line["weight"] = event->weight;
  }
  return line.dump() + '\n';
}

/// The whole lines of a file. An unfinished last one was never acknowledged.
class SegmentLines {
 public:
  SegmentLines(const Segment& segment, std::string_view text) : segment_(segment), rest_(text) {}

  bool next() {
    text_ = rest_.substr(0, rest_.find('\n') + 1);
    rest_.remove_prefix(text_.size());
    if (text_.empty()) return false;
    ++line_;
    if (!text_.starts_with(line_start)) damaged();
    const Size before = number_;
    number_ = parse_whole(text_.substr(0, text_.find_first_of(",}")).substr(line_start.size())).value_or(0);
    if (number_ <= before) damaged();
    return true;
  }

  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] Size number() const { return number_; }

  [[nodiscard]] DRREC_COLD std::optional<JournalEvent> event() const try {
    const nlohmann::json line = nlohmann::json::parse(text_);
    if (line.size() == 1) return std::nullopt;
    const auto bytes = [&](const char* key) { return bytes_of_json_text(line.at(key).get<std::string>()); };
    return JournalEvent{bytes("user"), bytes("item"), parse_time(bytes("time")),
                        line.contains("event") ? bytes("event") : "", line.value("weight", 1.0)};
  } catch (const nlohmann::json::exception&) {
    damaged();
  } catch (const OptionError&) {
    damaged();
  }

 private:
  [[noreturn]] void damaged() const {
    fail(printable(segment_.path.string()), ':', line_,
         ": this line is not as the server wrote it; restore it, or delete it");
  }

  const Segment& segment_;
  std::string_view rest_, text_;
  Size line_ = 0, number_ = 0;
};

}  // namespace drrec::detail
