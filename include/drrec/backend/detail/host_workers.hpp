#pragma once

#include <algorithm>
#include <atomic>
#include <concepts>

#include "drrec/backend/concept.hpp"

/// Work that is on the host whatever the back end, and that needs work space for each thread. It runs on the
/// threads of a `Cpu`, and on the calling thread beside a GPU.
namespace drrec::detail {

template <Backend B>
int host_workers([[maybe_unused]] const B& backend, Index tasks) {
  if constexpr (std::same_as<typename B::Space, Host>) return std::clamp(tasks, 1, backend.threads());
  return 1;
}

/// Calls body(task, worker) for each task. No two calls with one worker, which is below `host_workers`, run
/// at once. The body must not throw, and so must not allocate.
template <Backend B, std::invocable<Index, int> Body>
void on_host([[maybe_unused]] B& backend, Index tasks, const Body& body) {
  std::atomic<Size> next = 0;
  const auto work = [&](auto /*lanes*/, Index worker) {
    for (Size task = next++; task < tasks; task = next++) body(static_cast<Index>(task), worker);
  };
  if constexpr (std::same_as<typename B::Space, Host>) {
    backend.for_each_row(Work<float>{host_workers(backend, tasks), 1 << 14}, work);
  } else {
    work(0, 0);
  }
}

}  // namespace drrec::detail
