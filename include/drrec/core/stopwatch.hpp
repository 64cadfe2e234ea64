#pragma once

#include <chrono>

namespace drrec {

/// Measures the time since it was made.
class Stopwatch {
 public:
  /// Elapsed real time, on a monotonic clock. Reading it does not restart it.
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace drrec
