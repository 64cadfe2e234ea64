#pragma once

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <concepts>

#include "drrec/backend/concept.hpp"
#include "drrec/backend/cpu/detail/memory.hpp"
#include "drrec/backend/cpu/detail/simd.hpp"
#include "drrec/backend/cpu/detail/thread_count.hpp"
#include "drrec/backend/cpu/executor.hpp"

namespace drrec::detail::cpu {

/// The threads of a CPU back end, which run all of the library's parallel work. No result may depend on how
/// work is cut into tasks.
class Team {
 public:
  /// 0 asks for the default count. No helper starts before a kernel has work for one.
  explicit Team(int threads, const CpuExecutor& executor = {}) : executor_(executor) {
    require_count("threads", threads, 0, most_threads);
#ifndef DRREC_ONE_THREAD
    threads_ = threads > 0 ? threads : default_threads();
#endif
    if (threads_ > 1) process_ = getpid();
  }
  ~Team() {
    if (helpers_ != nullptr) dismiss_helpers();
  }
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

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
    const auto call = [](const void* erased, Index task, int thread) {
      (*static_cast<const Body*>(erased))(task, thread);
    };
    run_erased({tasks, &body, call});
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
  __attribute__((noinline)) void run_erased(const Tasks& tasks) const {
#ifndef DRREC_ONE_THREAD
    // The board holds one kernel at a time, so a kernel that begins during another runs alone.
    if (threads_ > 1 && tasks.count > 1 && !busy_.exchange(true, std::memory_order_acquire)) {
      const bool shared = run_with_helpers(tasks);
      busy_.store(false, std::memory_order_release);
      if (shared) return;
    }
#endif
    const FlushDenormals flush;
    for (Index task = 0; task < tasks.count; ++task) tasks.call(tasks.body, task, 0);
  }

  /// Returns false, with nothing done, if there can be no helpers.
  bool run_with_helpers(const Tasks& tasks) const noexcept {
    if ((helpers_ == nullptr || process_ != getpid()) && !recruit_helpers()) return false;
    const int wanted = helpers_->board.post(tasks);
    if (executor_) submit_jobs(wanted);
    helpers_->board.finish();
    return true;
  }

  /// A forked child has none of its parent's threads. It starts its own, but it does not call an inherited
  /// executor, whose locks may be held for ever.
  DRREC_COLD bool recruit_helpers() const noexcept {
    if (process_ != getpid()) {
      if (executor_) return false;
      if (helpers_ != nullptr) dismiss_helpers();
      process_ = getpid();
    }
    try {
      helpers_ = new Helpers(threads_);
    } catch (const std::bad_alloc&) {
      return false;
    }
    if (!executor_) helpers_->start_threads();
    return true;
  }

  DRREC_COLD void dismiss_helpers() const {
    if (process_ == getpid()) helpers_->stop();
    std::exchange(helpers_, nullptr)->release();
  }

  void submit_jobs(int wanted) const noexcept {
    try {
      for (int thread = 1; thread < wanted; ++thread) {
        if (Helpers::Slot& slot = helpers_->slot(thread); slot.invite()) executor_(CpuJob(slot));
      }
    } catch (...) {  // NOLINT(bugprone-empty-catch): the calling thread does the refused share itself.
    }
  }

  int threads_ = 1;
  CpuExecutor executor_;
  mutable std::atomic<bool> busy_ = false;
  mutable pid_t process_ = 0;  ///< The process in which the helpers and the executor live.
  mutable Helpers* helpers_ = nullptr;
};

}  // namespace drrec::detail::cpu
