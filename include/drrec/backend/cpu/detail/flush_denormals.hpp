#pragma once

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

namespace drrec::detail::cpu {

/// Treats denormal numbers as zero while it is in scope: each one would cost an x86 core about a hundred
/// cycles.
class FlushDenormals {
 public:
#ifdef __SSE2__
  FlushDenormals() : saved_(_mm_getcsr()) {
    _mm_setcsr(saved_ | flush_to_zero | denormals_are_zero);
  }
  ~FlushDenormals() {
    _mm_setcsr(saved_);
  }
#else
  FlushDenormals() = default;
#endif
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
  static constexpr unsigned flush_to_zero = 0x8000, denormals_are_zero = 0x40;
  [[maybe_unused]] unsigned saved_ = 0;
};

}  // namespace drrec::detail::cpu
