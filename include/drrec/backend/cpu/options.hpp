#pragma once

#include "drrec/backend/cpu/executor.hpp"

namespace drrec {

/// How many threads a `Cpu` uses, and where they come from. Neither changes its results.
struct CpuOptions {
  /// The calling thread counts as one, so with 1 no thread is started. With 0, the count is OMP_NUM_THREADS
  /// if that is set, and otherwise what the affinity mask and the cgroup's quota allow. If the macro
  /// DRREC_ONE_THREAD is defined, it is always 1.
  int threads = 0;
  /// Supplies the helper threads. Without one, the back end starts its own when a kernel first needs them.
  CpuExecutor executor = {};
};

}  // namespace drrec
