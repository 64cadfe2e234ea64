#pragma once

#include <atomic>

#include "drrec/backend/cpu/detail/flush_denormals.hpp"
#include "drrec/backend/cpu/detail/sleeper.hpp"
#include "drrec/core/detail/math.hpp"

namespace drrec::detail::cpu {

/// One kernel's work: call(body, task, thread) for each task below `count`.
struct Tasks {
  Index count = 0;
  const void* body = nullptr;
  void (*call)(const void*, Index, int) = nullptr;
};

/// Where a calling thread, which is number 0, shares out tasks with its helpers.
///
/// Task i is reserved for thread i, so that consecutive small kernels find their rows in that thread's cache.
/// The other tasks come from one counter. A thread that finds the counter exhausted takes the reserved tasks
/// that are still unclaimed, so the caller never waits for a helper that has not started.
///
/// A helper reads a kernel's data only after it has claimed a task, and the kernel cannot end before that
/// helper reports. It is therefore harmless for a helper to be late by any number of kernels.
class TaskBoard {
 public:
  DRREC_COLD explicit TaskBoard(int threads) : threads_(threads), seats_(new Seat[threads]) {}
  DRREC_COLD ~TaskBoard() { delete[] seats_; }
  TaskBoard(const TaskBoard&) = delete;
  TaskBoard& operator=(const TaskBoard&) = delete;

  /// Offers the tasks to the helpers, and returns how many threads have one reserved. `finish` must follow.
  int post(const Tasks& tasks) {
    tasks_ = tasks;
    reserved_ = min(tasks.count, threads_);
    next_.store(reserved_, std::memory_order_relaxed);
    unfinished_.store(tasks.count, std::memory_order_relaxed);
    for (int thread = 1; thread < reserved_; ++thread) {
      seats_[thread].has_task.store(true);
      seats_[thread].sleeper.wake();
    }
    return reserved_;
  }

  /// Works on the posted tasks, and returns when all of them have ended.
  void finish() {
    work(0);
    const auto ended = [this] { return unfinished_.load() == 0; };
    if (spin_until(ended)) return;
    while (!ended()) seats_[0].sleeper.sleep_unless(ended);
  }

  /// Works as helper `thread` until the board is closed or no kernel has come for a short time.
  void help(int thread) {
    while (spin_until([&] { return wanted(thread); }) && !closed()) {
      if (claim(thread)) work(thread);
    }
  }

  /// Sleeps until helper `thread` is offered a task or the board is closed.
  void sleep(int thread) {
    seats_[thread].sleeper.sleep_unless([&] { return wanted(thread); });
  }

  DRREC_COLD void close() {
    closed_.store(true);
    for (int thread = 1; thread < threads_; ++thread) seats_[thread].sleeper.wake();
  }

  [[nodiscard]] bool closed() const { return closed_.load(); }

 private:
  struct alignas(64) Seat {
    std::atomic<bool> has_task = false;
    Sleeper sleeper;
  };

  [[nodiscard]] bool wanted(int thread) const { return seats_[thread].has_task.load() || closed(); }

  bool claim(int task) {
    std::atomic<bool>& open = seats_[task].has_task;
    return open.load(std::memory_order_relaxed) && open.exchange(false);
  }

  /// Runs the thread's own task, which it has claimed, and then every other that it can claim.
  __attribute__((noinline)) void work(int thread) noexcept {
    const FlushDenormals flush;
    const Tasks tasks = tasks_;
    const int reserved = reserved_;
    Index done = 0;
    for (Index task = thread; task < tasks.count; ++done) {
      tasks.call(tasks.body, task, thread);
      task = tasks.count > reserved ? next_.fetch_add(1, std::memory_order_relaxed) : tasks.count;
    }
    for (int offset = 1; offset < reserved; ++offset) {
      const int task = (thread + offset) % reserved;
      if (!claim(task)) continue;
      tasks.call(tasks.body, task, thread);
      ++done;
    }
    if (unfinished_.fetch_sub(done) == done) seats_[0].sleeper.wake();
  }

  // Idle helpers poll the first cache line, so what each kernel writes lies on another.
  int threads_;
  Seat* seats_;
  std::atomic<bool> closed_ = false;
  alignas(64) Tasks tasks_;
  int reserved_ = 0;
  std::atomic<Index> next_ = 0, unfinished_ = 0;
};

}  // namespace drrec::detail::cpu
