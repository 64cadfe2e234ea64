#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

/// Runs the CUDA back end's real source on the host. Each thread of a block is a fibre that runs until it
/// meets a barrier or a warp-wide call; a warp runs on until it meets a block barrier; blocks run in turn.
namespace drrec::emulator {

enum class Order { rising, falling };

/// The machine that the stand-in runtime describes.
struct Settings {
  Order order = Order::rising;  ///< Of lanes, warps and blocks. A missing barrier shows in at least one.
  int devices = 1;
  int multiprocessors = 4;
  bool old_driver = false;
  bool refuses_capture = false;
  std::size_t memory_bytes = std::size_t{1} << 31;
};

struct Counts {
  std::int64_t allocations = 0;
  std::int64_t host_waits = 0;
  std::int64_t launches = 0;  ///< Kernels, library calls, copies, fills and graphs.
  std::int64_t replays = 0;
  std::int64_t cusparse_calls = 0;
};

inline Settings settings;
inline Counts counts;

/// The first fault since the last wait, which reports it. Empty if there was none.
inline std::string pending_fault;

inline void fault(const std::string& what) {
  if (pending_fault.empty()) pending_fault = what;
}

/// Fresh memory is filled with this word, and so are the guard zones around it. It reads as a NaN in both
/// precisions, and as an index far out of range.
inline constexpr std::uint32_t poison = 0x7ff97ff9;

void* allocate(std::size_t bytes);  ///< Null if the device is full.
bool release(void* memory);
bool on_device(const void* first, std::size_t bytes);
void check_guard_zones();

inline constexpr std::size_t most_shared_bytes = 64 << 10;

void run_grid(unsigned blocks, unsigned threads, std::size_t shared_bytes, void (*thread)(const void*),
              const void* arguments);

void block_barrier();

enum class WarpCall { barrier, shuffle, vote };

/// Waits for the other lanes, and returns what each of the 32 passed.
const std::uint64_t* warp_exchange(WarpCall call, unsigned mask, std::uint64_t value);

}  // namespace drrec::emulator
