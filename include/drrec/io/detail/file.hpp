#pragma once

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>

/// While the files of a `FileSet` are being replaced, each has a mark beside it: its name with this ending.
namespace drrec::detail {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

inline constexpr const char* unfinished_ending = ".unfinished";

inline constexpr const char* unfinished_cause =
    "the files of its folder were only partly replaced, as the .unfinished files there show; run the command "
    "that wrote them again";

inline bool is_unfinished(const char* path) {
  const std::unique_ptr<char, void (*)(void*)> real(realpath(path, nullptr), std::free);
  return real && access((std::string(real.get()) + unfinished_ending).c_str(), F_OK) == 0;
}

}  // namespace drrec::detail
