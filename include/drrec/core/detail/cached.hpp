#pragma once

#include <concepts>

namespace drrec::detail {

/// A member that only saves time, and is of no use to another object. Copying or moving its owner gives the
/// target an empty one.
template <std::default_initializable T>
struct Cached : T {
  Cached() = default;
  Cached(const Cached& /*other*/) noexcept {}
  Cached& operator=(const Cached& /*other*/) noexcept {  // NOLINT(bugprone-unhandled-self-assignment)
    static_cast<T&>(*this) = T();
    return *this;
  }
  ~Cached() = default;
};

}  // namespace drrec::detail
