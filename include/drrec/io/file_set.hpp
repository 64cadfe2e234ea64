#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <list>
#include <string>
#include <utility>
#include <vector>

#include "drrec/io/atomic_file.hpp"

namespace drrec {

/// Files of one folder that are replaced together or not at all. Other files in the folder stay.
///
/// All are written and synced under temporary names first. Several renames are not one step, so while they go
/// on each file has a mark, NAME.unfinished, and drrec's readers refuse a marked file. A failure or a kill
/// therefore leaves all old files, all new ones, or marks.
class FileSet {
 public:
  /// Makes the folder if it is not there.
  explicit FileSet(std::filesystem::path folder) : folder_(std::move(folder)) { make_folder(folder_); }

  /// The file stays valid as long as the set does. Do not commit it by itself.
  AtomicFile& add(const std::string& name) {
    names_.push_back(name);
    return files_.emplace_back(folder_ / name);
  }

  /// Returns the names of the files that were there before.
  std::vector<std::string> commit() {
    for (AtomicFile& file : files_) file.sync();
    std::vector<std::string> replaced;
    for (const std::string& name : names_) {
      if (access((folder_ / name).c_str(), F_OK) == 0) replaced.push_back(name);
    }
    mark_all();
    for (AtomicFile& file : files_) file.replace();
    for (const AtomicFile& file : files_) file.sync_folder();
    for (const AtomicFile& file : files_) file.remove_mark();
    return replaced;
  }

 private:
  void mark_all() const {
    std::vector<std::string> made;
    for (const AtomicFile& file : files_) {
      const int mark = open(file.mark().c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
      if (const int cause = errno; mark < 0 && cause != EEXIST) {
        for (const std::string& path : made) unlink(path.c_str());
        file.refuse(cause);
      }
      if (mark < 0) continue;
      close(mark);
      made.push_back(file.mark());
    }
    for (const AtomicFile& file : files_) file.sync_folder();
  }

  std::filesystem::path folder_;
  std::vector<std::string> names_;
  std::list<AtomicFile> files_;
};

/// Throws if the file is of a set that was only partly replaced. The library's readers check this themselves.
inline void require_finished(const std::filesystem::path& path) {
  detail::require(!detail::is_unfinished(path.c_str()), strings::printable(path.string()), ": ",
                  detail::unfinished_cause);
}

}  // namespace drrec
