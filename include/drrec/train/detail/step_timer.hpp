#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "drrec/core/stopwatch.hpp"
#include "drrec/registry/step.hpp"
#include "drrec/train/fit_options.hpp"

namespace drrec::detail {

/// Times the phases of some of a model's steps. It waits for the device around each phase of those steps.
template <Backend B>
class StepTimer {
 public:
  explicit StepTimer(B& backend) : backend_(&backend) {}

  /// Call before each step.
  void start(bool timed) {
    timed_ = timed;
    if (!timed) return;
    backend_->synchronize();
    steps_.push_back(0);
    watch_ = {};
  }

  void operator()(Phase finished) {
    if (!timed_) return;
    backend_->synchronize();
    const double seconds = watch_.seconds();
    phases_[static_cast<std::size_t>(finished)].push_back(seconds);
    if (finished != Phase::edge_addition) steps_.back() += seconds;
    watch_ = {};
  }

  void report(FitResult& result) const {
    result.step_seconds = median(steps_);
    result.hsic_seconds = median(phases_[static_cast<std::size_t>(Phase::weight_update)]);
    result.edge_addition_seconds = median(phases_[static_cast<std::size_t>(Phase::edge_addition)]);
  }

 private:
  DRREC_COLD static std::optional<double> median(std::vector<double> values) {
    if (values.empty()) return std::nullopt;
    std::ranges::sort(values);
    return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
  }

  B* backend_;
  bool timed_ = false;
  Stopwatch watch_;

  std::vector<double> steps_;
  std::array<std::vector<double>, 3> phases_;
};

}  // namespace drrec::detail
