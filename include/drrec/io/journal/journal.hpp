#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "drrec/data/event_selection.hpp"
#include "drrec/io/journal/detail/segments.hpp"

/// A folder of numbered events, which a server appends to and an update reads. docs/server.md has the format.
namespace drrec {

/// Whether a `Journal` has written this folder.
inline bool is_journal(const std::filesystem::path& folder) {
  std::error_code error;
  return std::filesystem::is_regular_file(folder / detail::journal_marker, error);
}

/// What tells this journal from all others. Throws for a folder that is none.
inline std::string journal_id(const std::filesystem::path& folder) {
  detail::require(is_journal(folder), strings::printable(folder.string()),
                  ": this is no folder of events that `serve` has written; check `events_dir`");
  return std::string(detail::visible_part(detail::whole_file(folder / detail::journal_marker)));
}

/// Calls `visit` with each event whose number is above `after`, in order, until it returns false. Returns the
/// number of the last that it took, or `after`. A server may be writing meanwhile.
DRREC_COLD inline Size read_journal(const std::filesystem::path& folder, Size after,
                                    const std::function<bool(const JournalEvent&)>& visit) {
  const std::vector<detail::Segment> segments = detail::segments_of(folder);
  for (std::size_t n = 0; n < segments.size(); ++n) {
    if (n + 1 < segments.size() && segments[n + 1].first <= after + 1) continue;
    const std::string text = detail::settled_text(segments[n]);
    for (detail::SegmentLines lines(segments[n], text); lines.next();) {
      if (lines.number() <= after) continue;
      if (const auto event = lines.event(); event && !visit(*event)) return after;
      after = lines.number();
    }
  }
  return after;
}

/// Removes the selected events from the files, and returns their number. The others keep their numbers. A
/// server may be writing meanwhile.
DRREC_COLD inline Size purge_journal(const std::filesystem::path& folder, const EventSelection& selection) {
  const detail::Selector matches(selection);
  static_cast<void>(journal_id(folder));
  Size removed = 0;
  const std::vector<detail::Segment> segments = detail::segments_of(folder);
  for (const detail::Segment& segment : segments) {
    const detail::JournalLock lock(folder, LOCK_EX);
    const std::string text = detail::whole_file(segment.path);
    std::string kept, last;
    for (detail::SegmentLines lines(segment, text); lines.next();) {
      const auto event = lines.event();
      const bool goes =
          !event || (matches.user(event->user) && matches.item(event->item) && matches.time(event->time));
      removed += event && goes ? 1 : 0;
      kept += goes ? "" : lines.text();
      last = goes ? detail::journal_line(lines.number(), nullptr) : "";
    }
    if (&segment == &segments.back()) kept += last;  // So that no number is given twice.
    if (kept != text) write_file(segment.path, kept);
    if (kept.empty() && &segment != &segments.back()) std::filesystem::remove(segment.path);
  }
  // A server that sees this time change reads the journal again.
  if (removed > 0) utimensat(AT_FDCWD, (folder / detail::journal_marker).c_str(), nullptr, 0);
  return removed;
}

/// Appends to a journal. A folder has one writer at a time, which serves one calling thread at a time.
class Journal {
 public:
  /// Makes the folder if it is not there. It refuses one that has other files, or another writer.
  DRREC_COLD explicit Journal(std::filesystem::path folder) : folder_(std::move(folder)) {
    make_folder(folder_);
    for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
      const std::string name = entry.path().filename();
      detail::require(
          is_journal(folder_) || name.starts_with('_') || name.starts_with('.') || name == "lost+found",
          strings::printable(folder_.string()), ": it has other files, such as ", strings::shown(name),
          "; give `events_dir` a folder of its own");
    }
    owner_ = detail::opened(folder_ / "_writer", "a");
    detail::require(flock(fileno(owner_.get()), LOCK_EX | LOCK_NB) == 0, strings::printable(folder_.string()),
                    ": another server writes to this folder; give each its own `events_dir`");
    std::random_device random;
    if (!is_journal(folder_))
      write_file(folder_ / detail::journal_marker,
                 strings::sentence("journal-", random(), '-', random(), '\n'));
    id_ = journal_id(folder_);
    const detail::JournalLock lock(folder_, LOCK_EX);
    open_last();
  }

  [[nodiscard]] const std::string& id() const { return id_; }                    ///< As `journal_id`.
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }  ///< As it was given.

  /// Later events get numbers above this one, also if the files that reached it have been deleted.
  void skip_past(Size number) { next_ = std::max(next_, number + 1); }

  /// The events are on the disk when it returns. If it throws, none of them stays.
  DRREC_COLD void append(const std::vector<JournalEvent>& events) {
    const detail::JournalLock lock(folder_, LOCK_EX);
    // A purge replaces the file, and its owner may have deleted it.
    if (detail::stamp_of(path_) != stamp_ || stamp_.bytes >= segment_bytes) open_last();
    std::string text;
    for (Size n = 0; n < std::ssize(events); ++n) text += detail::journal_line(next_ + n, &events[n]);
    const int file = fileno(file_.get());
    errno = ENOSPC;  // What a short write means.
    if (write(file, text.data(), text.size()) != std::ssize(text) || fdatasync(file) != 0) {
      const int cause = errno;
      [[maybe_unused]] const int undone = ftruncate(file, stamp_.bytes);
      detail::fail_on(path_, cause);
    }
    next_ += std::ssize(events);
    stamp_ = detail::stamp_of(path_);
  }

 private:
  static constexpr Size segment_bytes = 8 << 20;

  /// Cuts off a line that a crash has left unfinished, and starts a new file if the last is full.
  DRREC_COLD void open_last() {
    const std::vector<detail::Segment> segments = detail::segments_of(folder_);
    Size whole = segment_bytes;
    if (!segments.empty()) {
      path_ = segments.back().path;
      const std::string text = detail::whole_file(path_);
      skip_past(segments.back().first - 1);
      for (detail::SegmentLines lines(segments.back(), text); lines.next();) skip_past(lines.number());
      whole = static_cast<Size>(text.rfind('\n') + 1);
      if (whole < std::ssize(text)) std::filesystem::resize_file(path_, whole);
    }
    if (whole >= segment_bytes) write_file(path_ = detail::segment_path(folder_, next_), "");
    file_ = detail::opened(path_, "a");
    stamp_ = detail::stamp_of(path_);
  }

  std::filesystem::path folder_, path_;
  std::string id_;
  detail::File owner_, file_;
  detail::FileStamp stamp_;
  Size next_ = 1;
};

}  // namespace drrec
