#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>

#include "drrec/core/view.hpp"

namespace drrec::detail {

template <class M>
concept Memory = requires(void* memory) {
  { M::allocate(std::size_t{}) } -> std::same_as<void*>;
  M::deallocate(memory);
};

/// Temporary memory that the back end's primitives use, one at a time.
template <Memory M>
class Scratch {
 public:
  /// Room for `count` values, with unspecified contents. It invalidates the previous result.
  template <Element T>
  T* get(Size count) {
    const std::size_t bytes = static_cast<std::size_t>(count) * sizeof(T);
    if (!holds(bytes)) {
      // Batches of uneven histories differ in size, and the headroom keeps a later one from allocating.
      constexpr std::size_t least = 1 << 16, most_headroom = 1 << 22;
      const std::size_t capacity = std::max(least, bytes + std::min(bytes, most_headroom));
      memory_.reset();
      memory_.reset(M::allocate(capacity));
      capacity_ = capacity;
    }
    return static_cast<T*>(memory_.get());
  }

  [[nodiscard]] bool holds(std::size_t bytes) const { return bytes <= capacity_ && memory_ != nullptr; }

 private:
  struct Free {
    void operator()(void* memory) const { M::deallocate(memory); }
  };

  std::unique_ptr<void, Free> memory_;
  std::size_t capacity_ = 0;
};

}  // namespace drrec::detail
