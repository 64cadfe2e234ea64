#pragma once

#include <algorithm>
#include <atomic>
#include <concepts>

#ifdef _OPENMP
#include <omp.h>
#endif

#include "drrec/backend/concept.hpp"
#include "drrec/backend/cpu/detail/memory.hpp"
#include "drrec/backend/cpu/detail/simd.hpp"

namespace drrec::detail::cpu {

/// The library's only parallel region. No result may depend on how work is cut into tasks.
class Team {
 public:
  /// 0 asks for OpenMP's default.
  explicit Team([[maybe_unused]] int threads) {
#ifdef _OPENMP
    threads_ = threads > 0 ? threads : omp_get_max_threads();
#endif
  }

  [[nodiscard]] int threads() const {
    return threads_;
  }

  /// Into how many tasks to cut work that touches `cost` scalars.
  [[nodiscard]] Index tasks_for(Size cost) const {
    constexpr Size worth_a_thread = 1 << 13, worth_balancing = 1 << 19, most_per_thread = 32;
    if (threads_ == 1) return 1;
    const Size per_thread = std::clamp<Size>(cost / (worth_balancing * threads_), 1, most_per_thread);
    return static_cast<Index>(std::clamp<Size>(cost / worth_a_thread, 1, threads_) * per_thread);
  }

  /// Calls body(task, thread) for each task. It must not throw.
  template <std::invocable<Index, int> Body>
  void run(Index tasks, const Body& body) const {
    run_erased(tasks, &body, [](const void* erased, Index task, int thread) {
      (*static_cast<const Body*>(erased))(task, thread);
    });
  }

  /// Calls body(first, last, thread) on ranges that cover [0, count).
  template <std::invocable<Size, Size, int> Body>
  void run_ranges(Size count, Size cost_each, const Body& body) const {
    const auto tasks = static_cast<Index>(std::min<Size>(tasks_for(count * cost_each), count));
    run(tasks,
        [&](Index task, int thread) { body(count * task / tasks, count * (task + 1) / tasks, thread); });
  }

  /// Calls body(first, last) on ranges of rows that hold about as many entries each.
  template <std::floating_point T, std::invocable<Index, Index> Body>
  void run_rows(Work<T> work, const Body& body) const {
    const auto cost_before = [&](Index row) {
      return Size{row} + (work.offsets != nullptr ? work.offsets[row] : 0);
    };
    const Size total = cost_before(work.rows);
    const Index tasks = std::min(tasks_for(total * work.cost), work.rows);
    const auto boundary = [&](Index task) {
      const Size share = total * task / tasks;
      return count_at_most(work.rows, 0, [&](Index row) { return cost_before(row) < share ? 0 : 1; });
    };
    run(tasks, [&](Index task, int /*thread*/) { body(boundary(task), boundary(task + 1)); });
  }

 private:
  // Serial and parallel runs share one copy of the body, so the compiler cannot round them differently.
#if defined(__GNUC__)
  __attribute__((noinline))
#endif
  void
  run_erased(Index tasks, const void* body, void (*call)(const void*, Index, int)) const {
#ifdef _OPENMP
    if (threads_ > 1 && tasks > 1) {
      std::atomic<Index> taken = 0;
#pragma omp parallel num_threads(threads_)
      {
        const FlushDenormals flush;
        // A thread starts on its own number, so that consecutive small kernels find their rows in its cache.
        const int thread = omp_get_thread_num(), team = omp_get_num_threads();
        for (Index task = thread; task < tasks; task = team + taken.fetch_add(1, std::memory_order_relaxed)) {
          call(body, task, thread);
        }
      }
      return;
    }
#endif
    const FlushDenormals flush;
    for (Index task = 0; task < tasks; ++task) call(body, task, 0);
  }

  int threads_ = 1;
};

}  // namespace drrec::detail::cpu
