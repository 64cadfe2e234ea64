#include "memory.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "console.hpp"

namespace drrec::cli {

double bytes_allowed() {
  double least = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0)
      least = std::min(least, static_cast<double>(limit.rlim_cur));
  }
  for (const char* path : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (double limit = 0; std::ifstream(path) >> limit) least = std::min(least, limit);
  }
  return least;
}

namespace {

std::string in_gigabytes(double bytes) {
  return fixed(bytes / 1e9, bytes < 1e10 ? 2 : 0) + " GB";
}

}  // namespace

void require_memory(const compiled::Machine& machine, const Settings& settings, const Csr& events) {
  const Description& model = compiled::models().of(settings);
  if (machine.device != "cpu" || model.memory == nullptr) return;
  const double needed = model.memory(settings, events);
  const double allowed = bytes_allowed();
  require(needed <= allowed, "training on ", events.rows(), " users and ", events.cols(),
          " items needs at least ", in_gigabytes(needed), " of memory, and there are ", in_gigabytes(allowed),
          "; lower --dim, --negatives, --batch, --neighbours or --exact-items, or keep less data with "
          "--min-count or --since");
}

}  // namespace drrec::cli
