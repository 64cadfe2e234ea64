#pragma once

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

namespace drrec::detail::cpu {

/// Treats denormal numbers as zero while it is in scope: each one would cost an x86 core about a hundred
/// cycles, and the losses rely on it for exp(-infinity) to be 0.
class FlushDenormals {
 public:
#ifdef __SSE2__
  FlushDenormals() : saved_(_mm_getcsr()) {
    _mm_setcsr(static_cast<unsigned>(saved_) | flush_to_zero | denormals_are_zero);
  }
  ~FlushDenormals() {
    _mm_setcsr(static_cast<unsigned>(saved_));
  }
#elif defined(__aarch64__)
  FlushDenormals() {
    __asm__ volatile("mrs %0, fpcr" : "=r"(saved_));
    __asm__ volatile("msr fpcr, %0" : : "r"(saved_ | arm_flush_to_zero) : "memory");
  }
  ~FlushDenormals() {
    __asm__ volatile("msr fpcr, %0" : : "r"(saved_) : "memory");
  }
#else
  FlushDenormals() = default;
#endif
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
  static constexpr unsigned flush_to_zero = 0x8000, denormals_are_zero = 0x40, arm_flush_to_zero = 1 << 24;
  [[maybe_unused]] unsigned long saved_ = 0;
};

}  // namespace drrec::detail::cpu
