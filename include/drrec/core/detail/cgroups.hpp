#pragma once

#include <concepts>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "drrec/core/types.hpp"

/// The limits that a container, systemd or Slurm has put on this process. Nothing here allocates.
namespace drrec::detail {

/// The number at `position` on the first line of the file `folder`/`name`, or 0 if there is none.
DRREC_COLD inline Size number_in_file(const char* folder, const char* name, int position = 0) {
  char text[4096];
  if (std::snprintf(text, sizeof text, "%s/%s", folder, name) >= int{sizeof text}) return 0;
  std::FILE* file = std::fopen(text, "re");
  if (file == nullptr) return 0;
  char* rest = std::fgets(text, sizeof text, file);
  std::fclose(file);
  Size number = 0;
  for (int i = 0; rest != nullptr && i <= position; ++i) number = std::strtoll(rest, &rest, 10);
  return number;
}

/// Calls visit(folder, is_version_2) for the process's cgroup of a controller, such as "cpu", and for each
/// ancestor.
template <std::invocable<const char*, bool> Visit>
DRREC_COLD void visit_cgroups(const char* controller, const char* membership, const char* mount,
                              const Visit& visit) {
  std::FILE* file = std::fopen(membership, "re");
  if (file == nullptr) return;
  char line[2048], folder[4096], listed[64];
  std::snprintf(listed, sizeof listed, ",%s,", controller);
  while (std::fgets(line, sizeof line, file) != nullptr) {
    // A line is "number:controllers:path". Version 2 names no controllers.
    line[std::strcspn(line, "\n")] = '\0';
    char* controllers = std::strchr(line, ':');
    char* path = controllers != nullptr ? std::strchr(controllers + 1, ':') : nullptr;
    if (path == nullptr) continue;
    const bool version_2 = path == controllers + 1;
    *controllers = *path++ = ',';
    const char* found = std::strstr(controllers, listed);
    if (!version_2 && (found == nullptr || found >= path)) continue;
    // In a container the path may not exist, and the limit is then at the root of the mount.
    for (char* end = path + std::strlen(path); end != nullptr; end = std::strrchr(path, '/')) {
      *end = '\0';
      if (std::snprintf(folder, sizeof folder, "%s/%s%s", mount, version_2 ? "" : controller, path) >= 0)
        visit(folder, version_2);
    }
  }
  std::fclose(file);
}

/// The tightest limit on memory, in bytes, or 0 if there is none.
DRREC_COLD inline Size bytes_in_cgroups(const char* membership = "/proc/self/cgroup",
                                        const char* mount = "/sys/fs/cgroup") {
  Size least = 0;
  visit_cgroups("memory", membership, mount, [&](const char* folder, bool version_2) {
    const Size limit = number_in_file(folder, version_2 ? "memory.max" : "memory.limit_in_bytes");
    if (limit > 0 && (least == 0 || limit < least)) least = limit;
  });
  return least;
}

}  // namespace drrec::detail
