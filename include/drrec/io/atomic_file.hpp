#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include "drrec/core/error.hpp"
#include "drrec/core/strings.hpp"
#include "drrec/io/detail/file.hpp"

namespace drrec {

/// A file that is replaced whole or not at all. The bytes go to ".NAME.partial" beside it, which `commit`
/// syncs and renames. Writers of one path take turns, and each takes over what a killed one has left.
class AtomicFile {
 public:
  /// Opens the temporary file, and waits while another writer holds it. Throws if `path` cannot be written.
  /// If the object is destroyed before `commit`, the old file stays.
  explicit AtomicFile(const std::filesystem::path& path)
      : name_(strings::printable(path.string())), target_(path) {
    namespace fs = std::filesystem;
    std::error_code error;
    const fs::file_status old = fs::status(path, error);
    detail::require(path.has_filename() && (!fs::exists(old) || fs::is_regular_file(old)), name_,
                    ": cannot write it: it is not a plain file; name a file, not a folder or a device");
    if (!fs::status_known(old)) refuse(error.value());
    // A link stays a link, also if its file is not there yet.
    while (fs::is_symlink(target_, error)) target_ = target_.parent_path() / fs::read_symlink(target_);
    partial_ = fs::path(target_).replace_filename(".") += target_.filename() += ".partial";
    check(!fs::exists(old) || access(target_.c_str(), W_OK) == 0);
    detail::require(
        !is_mount_point(), name_,
        ": cannot write it: it is a mount point, which cannot be replaced; mount its folder instead");
    while (!hold_partial()) continue;
    check(ftruncate(descriptor(), 0) == 0);
    if (struct stat was{}; stat(target_.c_str(), &was) == 0) {
      // Only root may give a file away, but its owner may choose among their own groups.
      [[maybe_unused]] const bool kept = fchown(descriptor(), was.st_uid, was.st_gid) == 0 ||
                                         fchown(descriptor(), static_cast<uid_t>(-1), was.st_gid) == 0;
      fs::permissions(partial_, old.permissions(), error);
    }
  }

  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  ~AtomicFile() {
    if (file_) unlink(partial_.c_str());
  }

  /// Appends to the new file. Throws on failure, such as a full disk. Do not call it after `commit`.
  void write(std::string_view bytes) {
    check(bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
  }

  /// Puts the bytes on the disk.
  void sync() { check(std::fflush(file_.get()) == 0 && fsync(descriptor()) == 0); }

  /// Puts the new file in the old one's place. For several files that belong together, use a `FileSet`.
  void commit() {
    sync();
    replace(true);
    sync_folder();
    remove_mark();
  }

 private:
  friend class FileSet;

  [[nodiscard]] int descriptor() const { return fileno(file_.get()); }

  [[nodiscard]] std::string mark() const { return target_.native() + detail::unfinished_ending; }
  void remove_mark() const { check(unlink(mark().c_str()) == 0 || access(mark().c_str(), F_OK) != 0); }

  /// With `rescues`, a finished file that cannot take the old one's place is kept beside it.
  void replace(bool rescues = false) {
    if (std::rename(partial_.c_str(), target_.c_str()) == 0) return file_.reset();
    const int cause = errno;
    const std::string spare = strings::sentence(target_.native(), ".new-", getpid());
    if (!rescues || std::rename(partial_.c_str(), spare.c_str()) != 0) refuse(cause);
    file_.reset();
    detail::fail(name_, ": cannot replace it: ", std::generic_category().message(cause),
                 "; the new file is kept as ", strings::printable(spare));
  }

  /// A container often gets a single file in this way.
  [[nodiscard]] bool is_mount_point() const {
#if defined(STATX_ATTR_MOUNT_ROOT) && defined(STATX_BASIC_STATS)
    struct statx status {};
    if (statx(AT_FDCWD, target_.c_str(), 0, 0, &status) == 0)
      return (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
#endif
    return false;
  }

  /// Some file systems cannot sync a folder. After a power cut they have the old file or the new.
  void sync_folder() const {
    const detail::File folder(std::fopen(std::filesystem::absolute(target_).parent_path().c_str(), "r"));
    if (folder) fsync(fileno(folder.get()));
  }

  /// False if the writer that held the lock has renamed or removed the file meanwhile.
  bool hold_partial() {
    const int opened = open(partial_.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    check(opened >= 0);
    file_.reset(fdopen(opened, "wb"));
    check(file_ != nullptr);
    if (flock(opened, LOCK_EX) != 0 && errno == EINTR) return false;  // Not every file system has locks.
    struct stat held {};
    struct stat named {};
    check(fstat(opened, &held) == 0);
    return stat(partial_.c_str(), &named) == 0 && named.st_ino == held.st_ino;
  }

  void check(bool done) const {
    if (!done) refuse(errno);
  }

  [[noreturn]] void refuse(int cause) const {
    const bool full = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
    detail::fail(name_, ": cannot write it: ", std::generic_category().message(cause),
                 full ? "; make room, or choose another place" : "; check the path and its folder");
  }

  std::string name_;
  std::filesystem::path target_, partial_;
  detail::File file_;
};

/// Throws now what writing to `path` would throw later. It leaves what is there as it is.
inline void require_writable(const std::filesystem::path& path) {
  AtomicFile probe(path);
  probe.write("?");
  probe.sync();
}

/// Replaces the file at `path` with `bytes`, whole or not at all.
inline void write_file(const std::filesystem::path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

/// Makes a folder and its parents, unless they are there.
inline void make_folder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  detail::require(!error, strings::printable(folder.string()), ": cannot make this folder: ", error.message(),
                  "; check the path");
}

}  // namespace drrec
