#pragma once

#include <concepts>
#include <new>
#include <type_traits>
#include <utility>

#include "drrec/backend/cpu/detail/helpers.hpp"

namespace drrec {

/// A request for one helper thread. Calling it works on the kernels of a `Cpu` for as long as they keep
/// coming, and then returns. It never sleeps or throws. It may be called on any thread, late or never, and
/// also after the `Cpu` is gone. It converts to a `std::function<void()>`.
class CpuJob {
 public:
  /// The back end makes the jobs. This constructor is not public API.
  explicit CpuJob(detail::cpu::Helpers::Slot& slot) : slot_(&slot) { slot_->hold(); }

  /// A copy stands for the same request. At most one copy does work at a time.
  CpuJob(const CpuJob& other) noexcept : CpuJob(*other.slot_) {}

  /// Gives up this request, and stands for that of `other`.
  CpuJob& operator=(CpuJob other) noexcept {
    std::swap(slot_, other.slot_);
    return *this;
  }
  ~CpuJob() { slot_->release(); }

  /// Works as a helper on the calling thread, until no kernel has come for a short time.
  void operator()() const noexcept { slot_->run_job(); }

 private:
  detail::cpu::Helpers::Slot* slot_;
};

class CpuExecutor;

namespace detail {

template <class F>
concept TakesJobs = !std::same_as<F, CpuExecutor> && std::invocable<const F&, CpuJob>;

}  // namespace detail

/// A function that passes a `CpuJob` to the caller's own threads, such as
/// `[&pool](drrec::CpuJob job) { pool.submit(job); }`. If it drops the job or throws, the kernel runs without
/// that helper.
class CpuExecutor {
 public:
  constexpr CpuExecutor() = default;

  /// The function is stored in place, unlike in a `std::function`, so that options can be `constexpr`.
  template <detail::TakesJobs F>
  CpuExecutor(F function)
      : call_([](const void* stored, const CpuJob& job) {
          (*std::launder(static_cast<const F*>(stored)))(CpuJob(job));
        }) {
    static_assert(std::is_trivially_copy_constructible_v<F> && std::is_trivially_destructible_v<F> &&
                      sizeof(F) <= sizeof(stored_) && alignof(F) <= alignof(void*),
                  "An executor may capture up to four pointers or references, and nothing that owns memory. "
                  "Capture your pool by reference, or pass std::ref(function).");
    ::new (static_cast<void*>(stored_)) F(function);
  }

  /// Whether it holds a function. A default-constructed executor does not.
  constexpr explicit operator bool() const { return call_ != nullptr; }

  /// Passes the job on. An empty executor drops it.
  void operator()(const CpuJob& job) const {
    if (call_ != nullptr) call_(stored_, job);
  }

 private:
  void (*call_)(const void*, const CpuJob&) = nullptr;
  alignas(void*) unsigned char stored_[4 * sizeof(void*)] = {};
};

}  // namespace drrec
