#pragma once

#include "drrec/backend/concept.hpp"

namespace drrec {

/// A loss or other total whose terms are still in the back end's memory. Only `value()` adds them up and
/// waits for the GPU. It is valid until the next call of the component that returned it.
template <Backend B, std::floating_point T = float>
class DeferredSum {
 public:
  /// A total that is already known.
  DeferredSum(double value = 0) : scale_(value) {}

  /// `scale` times the sum of `terms`.
  DeferredSum(B& backend, SpanOn<const T, B> terms, double scale)
      : backend_(&backend), terms_(terms), scale_(scale) {}

  /// The total. Each call adds up the terms again, so keep the result.
  [[nodiscard]] double value() const {
    return backend_ == nullptr ? scale_ : scale_ * backend_->sum(terms_.data(), terms_.size());
  }

 private:
  B* backend_ = nullptr;
  SpanOn<const T, B> terms_;
  double scale_;
};

}  // namespace drrec
