#pragma once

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

namespace drrec {

/// A user, item, row or edge. 32 bits, as Eigen and cuSPARSE expect.
using Index = std::int32_t;

/// A count of scalars or steps. Rows times width is always formed in this type.
using Size = std::int64_t;

/// Stands where there is no user or item: a user with nothing left to sample, an unused slot.
inline constexpr Index no_index = -1;

/// Memory spaces. A view's type names one, so that a host pointer cannot reach a kernel.
struct Host {};
struct Device {};

/// How a user's vector and an item's vector make a score.
enum class Scoring { dot, cosine };

}  // namespace drrec
