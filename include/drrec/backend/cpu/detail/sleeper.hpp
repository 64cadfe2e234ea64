#pragma once

#include <pthread.h>
#include <semaphore.h>

#include <atomic>
#include <cerrno>
#include <concepts>
#include <ctime>

#include "drrec/core/types.hpp"

/// The two ways in which a thread waits: it spins for a short time, and then it sleeps.
namespace drrec::detail::cpu {

/// Spins for long enough to bridge the gap between two kernels of a step. Returns whether `ready()` held.
template <std::predicate Ready>
bool spin_until(const Ready& ready) {
  constexpr Size most_nanoseconds = 100'000;
  for (Size deadline = 0;;) {
    for (int turn = 0; turn < 64; ++turn) {
      if (ready()) return true;
#if defined(__x86_64__) || defined(__i386__)
      __asm__ volatile("pause");
#elif defined(__aarch64__)
      __asm__ volatile("yield");
#endif
    }
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    const Size now = Size{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
    if (deadline == 0) deadline = now + most_nanoseconds;
    if (now >= deadline) return false;
  }
}

#ifndef __APPLE__
/// A post never blocks, whereas glibc's condition variable can wait for a woken thread to be scheduled.
class Semaphore {
 public:
  Semaphore() { sem_init(&semaphore_, 0, 0); }
  ~Semaphore() { sem_destroy(&semaphore_); }

  void post() { sem_post(&semaphore_); }
  void wait() {
    while (sem_wait(&semaphore_) != 0 && errno == EINTR) {
    }
  }

 private:
  sem_t semaphore_;
};
#else
/// macOS has no unnamed semaphores. These two members own nothing, and it is unsafe to destroy them after a
/// fork, so there is no destructor.
class Semaphore {
 public:
  void post() {
    pthread_mutex_lock(&mutex_);
    ++count_;
    pthread_mutex_unlock(&mutex_);
    pthread_cond_signal(&posted_);
  }
  void wait() {
    pthread_mutex_lock(&mutex_);
    while (count_ == 0) pthread_cond_wait(&posted_, &mutex_);
    --count_;
    pthread_mutex_unlock(&mutex_);
  }

 private:
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t posted_ = PTHREAD_COND_INITIALIZER;
  int count_ = 0;
};
#endif

/// Lets one thread sleep until another wakes it. Waking a thread that is awake costs one load.
class Sleeper {
 public:
  /// Sleeps until the next `wake`, unless `ready()` already holds. No wake-up is lost, provided that `ready`
  /// reads sequentially consistent atomics which the other thread sets before it calls `wake`.
  template <std::predicate Ready>
  void sleep_unless(const Ready& ready) {
    asleep_.store(true);
    if (ready() && asleep_.exchange(false)) return;
    semaphore_.wait();
  }

  void wake() {
    if (asleep_.load() && asleep_.exchange(false)) semaphore_.post();
  }

 private:
  std::atomic<bool> asleep_ = false;
  Semaphore semaphore_;
};

}  // namespace drrec::detail::cpu
