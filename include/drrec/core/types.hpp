#pragma once

#include <concepts>
#include <cstdint>

#ifdef __CUDACC__
#define DRREC_HOST_DEVICE __host__ __device__
#else
#define DRREC_HOST_DEVICE
#endif

// For code that runs once or only on failure. It is then compiled for size, which takes less time.
#ifdef __GNUC__
#define DRREC_COLD __attribute__((cold))
#else
#define DRREC_COLD
#endif

// In place of `inline`, for a function that is slow to compile. As a template, it can be left to a compiled
// library, as drrec/train.hpp does.
#define DRREC_ONCE template <std::same_as<void> = void>

namespace drrec {

/// A user, item, row or edge. 32 bits, as Eigen and cuSPARSE expect.
using Index = std::int32_t;

/// A count of scalars or steps. The product rows x width is always computed in this type.
using Size = std::int64_t;

/// Marks a missing user or item, such as an unused slot or the negative of a user who has seen every item.
inline constexpr Index no_index = -1;

/// Memory spaces. A view's type names one, so that a host pointer cannot reach a kernel.
struct Host {};
struct Device {};

/// How a score is computed from a user's vector and an item's vector.
enum class Scoring { dot, cosine };

/// With `mixed`, a graph component gathers rows from 16-bit copies of its tables, which halves the bytes that
/// it reads. Sums, outputs and parameters stay in `float`. It applies on the CPU, in `float`, at any width,
/// and is the same as `full` elsewhere.
enum class Precision { full, mixed };

}  // namespace drrec
