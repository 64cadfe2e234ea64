#pragma once

#include <cstdint>

#include "drrec/backend/concept.hpp"
#include "drrec/core/detail/random.hpp"

namespace drrec::detail {

/// The random stream of a step. Each replay of that step gets the stream of the next.
template <Backend B>
Stepwise<Random> stepwise_random(B& backend, std::uint64_t seed, Purpose purpose, Size step) {
  return backend.stepwise([=](Size later) { return Random(seed, purpose, step + later); });
}

}  // namespace drrec::detail
