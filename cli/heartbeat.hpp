#pragma once

#include <functional>
#include <string>

#include "console.hpp"
#include "drrec/core/stopwatch.hpp"
#include "interrupt.hpp"

namespace drrec::cli {

/// Shows that a long phase is going on, with a line every few seconds. A short phase prints nothing.
class Heartbeat {
 public:
  explicit Heartbeat(const CommonArguments& common) : common_(&common) {}

  void beat(const std::string& phase, double done) {
    if (quiet_for_.seconds() < wait_) return;
    note(*common_, phase, ": ", done > 0 ? fixed(100 * done, 0) + "% done" : "going on");
    wait_ = 5;
    reset();
  }

  /// Call this when something else has shown progress.
  void reset() { quiet_for_ = {}; }

 private:
  const CommonArguments* common_;
  Stopwatch quiet_for_;
  double wait_ = 2;
};

/// A hook for a phase that has no result until it ends, so that a signal abandons it.
inline std::function<void(double)> progress_of(const CommonArguments& common, const std::string& phase) {
  return [heartbeat = Heartbeat(common), phase](double done) mutable {
    require<Interrupted>(!interrupted(), "interrupted while ", phase);
    heartbeat.beat(phase, done);
  };
}

}  // namespace drrec::cli
