#pragma once

#include <pthread.h>

#include <atomic>

#include "drrec/backend/cpu/detail/task_board.hpp"

namespace drrec::detail::cpu {

/// A task board with its helpers, which are either our own threads or jobs on the caller's executor. It
/// counts its owners, because a job may outlive the back end.
class Helpers {
 public:
  /// The place of one helper. At most one thread fills it at a time, since kernels index work space by it.
  class Slot {
   public:
    /// Whether to submit a job for this slot: the last one has returned, or was dropped without being run.
    bool invite() {
      State seen = state_.load();
      const bool vacant = seen == State::vacant || (seen == State::invited && jobs_.load() == 0);
      return vacant && state_.compare_exchange_strong(seen, State::invited);
    }

    void run_job() {
      State expected = State::invited;
      if (!state_.compare_exchange_strong(expected, State::filled)) return;
      owner_->board.help(thread_);
      state_.store(State::vacant);
    }

    /// Each copy of a job holds its slot.
    void hold() {
      owner_->owners_.fetch_add(1);
      jobs_.fetch_add(1);
    }
    void release() {
      jobs_.fetch_sub(1);
      owner_->release();
    }

   private:
    friend Helpers;
    enum class State { vacant, invited, filled };

    Helpers* owner_ = nullptr;
    int thread_ = 0;
    std::atomic<State> state_ = State::vacant;
    std::atomic<int> jobs_ = 0;
    pthread_t handle_ = {};
  };

  DRREC_COLD explicit Helpers(int threads) : board(threads), threads_(threads), slots_(new Slot[threads]) {
    for (int thread = 0; thread < threads; ++thread) {
      slots_[thread].owner_ = this;
      slots_[thread].thread_ = thread;
    }
  }

  [[nodiscard]] Slot& slot(int thread) { return slots_[thread]; }

  /// If the system refuses a thread, the others do its share.
  DRREC_COLD void start_threads() {
    for (; started_ + 1 < threads_; ++started_) {
      Slot& next = slots_[started_ + 1];
      if (pthread_create(&next.handle_, nullptr, thread_main, &next) != 0) return;
    }
  }

  /// Joins our own threads. Jobs are not waited for, and return as soon as they see the closed board.
  DRREC_COLD void stop() {
    board.close();
    for (int thread = 1; thread <= started_; ++thread) pthread_join(slots_[thread].handle_, nullptr);
  }

  /// Gives up one ownership. Whoever made the object has the first.
  __attribute__((noinline)) void release() {
    if (owners_.fetch_sub(1) == 1) delete this;
  }

  TaskBoard board;

 private:
  DRREC_COLD ~Helpers() { delete[] slots_; }

  static void* thread_main(void* erased) {
    const Slot& own = *static_cast<Slot*>(erased);
    for (TaskBoard& tasks = own.owner_->board; !tasks.closed(); tasks.sleep(own.thread_)) {
      tasks.help(own.thread_);
    }
    return nullptr;
  }

  int threads_;
  int started_ = 0;
  Slot* slots_;
  std::atomic<int> owners_ = 1;
};

}  // namespace drrec::detail::cpu
