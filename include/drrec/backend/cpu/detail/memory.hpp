#pragma once

#include <cstddef>
#include <cstdint>
#include <new>

#ifdef __linux__
#include <sys/mman.h>
#endif

#include "drrec/backend/detail/scratch.hpp"

namespace drrec::detail::cpu {

/// Asks for 2 MiB pages wherever a whole one fits. With 4 KiB pages, nearly every row gathered from a large
/// table misses the TLB. This is only a hint, and the memory remains usable if the system ignores it.
inline void ask_for_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = std::size_t{1} << 21;
  const std::size_t before = -reinterpret_cast<std::uintptr_t>(memory) % huge_page;
  if (bytes < before + huge_page) return;
  madvise(static_cast<std::byte*>(memory) + before, (bytes - before) / huge_page * huge_page, MADV_HUGEPAGE);
#endif
}

struct AlignedMemory {
  static constexpr std::align_val_t cache_line{64};

  static void* allocate(std::size_t bytes) {
    void* memory = ::operator new(bytes, cache_line);
    ask_for_huge_pages(memory, bytes);
    return memory;
  }

  static void deallocate(void* memory) { ::operator delete(memory, cache_line); }
};

using Scratch = detail::Scratch<AlignedMemory>;

}  // namespace drrec::detail::cpu
