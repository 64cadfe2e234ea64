#pragma once

#include <sched.h>
#include <unistd.h>

#include <cstdlib>

#ifdef _OPENMP
#include <omp.h>
#endif

#include "drrec/core/detail/cgroups.hpp"
#include "drrec/core/detail/math.hpp"

/// How many threads to use when the caller does not say.
namespace drrec::detail::cpu {

inline constexpr int most_threads = 1024;

/// The tightest CPU quota of a process's cgroups and their ancestors, in cores and rounded up, or
/// `most_threads` if there is none. Both versions of cgroups are read.
DRREC_COLD inline int cores_in_quota(const char* membership = "/proc/self/cgroup",
                                     const char* mount = "/sys/fs/cgroup") {
  Size cores = most_threads;
  visit_cgroups("cpu", membership, mount, [&](const char* folder, bool version_2) {
    const Size quota = number_in_file(folder, version_2 ? "cpu.max" : "cpu.cfs_quota_us");
    if (quota <= 0) return;
    const Size period =
        version_2 ? number_in_file(folder, "cpu.max", 1) : number_in_file(folder, "cpu.cfs_period_us");
    if (period > 0) cores = min(cores, (quota - 1) / period + 1);
  });
  return static_cast<int>(cores);
}

/// The cores that the calling thread may run on.
DRREC_COLD inline int cores_in_affinity_mask() {
#ifdef CPU_COUNT_S
  cpu_set_t masks[8];  // The call fails if the machine has more cores than the mask has bits.
  if (sched_getaffinity(0, sizeof masks, masks) == 0) return CPU_COUNT_S(sizeof masks, masks);
#endif
  return static_cast<int>(max(sysconf(_SC_NPROCESSORS_ONLN), 1L));
}

/// A count that the user has set in one of OpenMP's ways, or else what the affinity mask and the quota allow.
DRREC_COLD inline int default_threads() {
  const char* variable = std::getenv("OMP_NUM_THREADS");
  long asked = variable != nullptr ? std::strtol(variable, nullptr, 10) : 0;
#ifdef _OPENMP
  if (omp_in_parallel() != 0) return 1;
  if (asked > 0 || omp_get_max_threads() != omp_get_num_procs()) asked = omp_get_max_threads();
#endif
  if (asked > 0) return static_cast<int>(min<long>(asked, most_threads));
  return min(cores_in_affinity_mask(), cores_in_quota());
}

}  // namespace drrec::detail::cpu
