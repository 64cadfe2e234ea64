// Preloaded into the program, this makes its nth file operation fail (DRREC_FAIL_AT=n), or ends the program
// there as a kill would (DRREC_KILL_AT=n). A run of writes to one file counts as one operation.

#include <dlfcn.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

namespace {

bool strikes() {
  static long count = 0;
  const auto is_now = [](const char* name) {
    const char* at = std::getenv(name);
    return at != nullptr && std::strtol(at, nullptr, 10) == count;
  };
  ++count;
  if (is_now("DRREC_KILL_AT")) _exit(137);
  if (is_now("DRREC_FAIL_AT")) errno = ENOSPC;
  return is_now("DRREC_FAIL_AT");
}

bool is_file(std::FILE* stream) {
  return stream != nullptr && fileno(stream) > STDERR_FILENO;
}

}  // namespace

#define DRREC_REAL(name) reinterpret_cast<decltype(&name)>(dlsym(RTLD_NEXT, #name))

extern "C" {

std::size_t fwrite(const void* bytes, std::size_t size, std::size_t count, std::FILE* stream) {
  static std::FILE* last = nullptr;
  const bool starts = is_file(stream) && stream != last;
  if (starts) last = stream;
  return starts && strikes() ? 0 : DRREC_REAL(fwrite)(bytes, size, count, stream);
}

int fflush(std::FILE* stream) {
  return is_file(stream) && strikes() ? EOF : DRREC_REAL(fflush)(stream);
}

int fsync(int descriptor) {
  return strikes() ? -1 : DRREC_REAL(fsync)(descriptor);
}

int rename(const char* from, const char* to) noexcept {
  return strikes() ? -1 : DRREC_REAL(rename)(from, to);
}

int unlink(const char* path) noexcept {
  return strikes() ? -1 : DRREC_REAL(unlink)(path);
}
}
