#include "memory.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <sstream>

namespace drrec::cli {
namespace {

// The estimates count the large arrays, of 4-byte values. They err low, so as to refuse no job that would
// fit.

double bytes_needed(const DrGnnOptions& options, const Csr& events) {
  const double users = events.rows(), nodes = users + events.cols();
  const bool softmax = options.loss == GraphLossKind::softmax;
  const double tables = softmax ? 7 : 6;  // One is the copy that `fit` falls back on.
  return 4 * (tables * nodes * options.dim + 10.0 * events.entries() +
              (softmax ? 2 * users * options.negatives : 0));
}

double bytes_needed(const DesmilOptions& options, const Csr& events) {
  const double dim = options.dim, per_user = 1.0 * events.entries() / events.rows();
  const double batch = std::min<double>(options.batch, events.entries() - events.rows());
  const double tokens = batch * std::min<double>(options.history_length, per_user / 2);
  return 4 * (3 * dim * events.cols() + 4.0 * events.entries() + tokens * (3 * dim + 2 * options.hidden) +
              batch * (options.negatives + 2 * dim * options.interests) + 2 * dim * options.negatives);
}

/// The least of the machine's memory, the process's limits and a container's.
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

std::string in_gigabytes(double bytes) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(bytes < 1e10 ? 2 : 0) << bytes / 1e9 << " GB";
  return text.str();
}

}  // namespace

void require_memory(const Job& job, const Csr& events) {
  if (job.machine.device != "cpu") return;
  const double needed =
      std::visit([&](const auto& options) { return bytes_needed(options, events); }, job.model);
  const double allowed = bytes_allowed();
  detail::require(needed <= allowed, "training on ", events.rows(), " users and ", events.cols(),
                  " items needs at least ", in_gigabytes(needed), " of memory, and there are ",
                  in_gigabytes(allowed),
                  "; lower --dim, --negatives or --batch, or keep less data with --min-count or --since");
}

}  // namespace drrec::cli
