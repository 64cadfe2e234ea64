#pragma once

#include <cstdint>
#include <limits>

#include "drrec/core/detail/random.hpp"
#include "drrec/ops/detail/checks.hpp"
#include "drrec/ops/detail/elements.hpp"

namespace drrec {
namespace ops {

/// Random numbers as a pure function of (seed, stream, step, index), so that neither threads nor the device
/// change them. A functor may hold one and call it on a GPU. Give each use in a model its own `stream`
/// number; none of them meets a stream of the library's components.
///
/// The members are `uniform(index)` on [0, 1), the standard `normal(index)`, `below(index, bound)`,
/// `permuted(index, count)` for one element of a permutation, and `bits(index)`. They all read the same bits,
/// so use only one of them on a stream.
class RandomStream : public detail::Random {
 public:
  /// Equal arguments give equal numbers. Pass the training step to get new ones at each step.
  DRREC_HOST_DEVICE RandomStream(std::uint64_t seed, std::uint32_t stream, Size step = 0)
      : Random(seed, static_cast<detail::Purpose>((std::uint64_t{1} << 32) + stream), step) {}
};

}  // namespace ops

namespace detail {

template <std::floating_point T, bool Normal>
struct DrawElements {
  Random random;
  Elements<T> out;

  /// A double just below 1 would round to 1 in a float.
  static constexpr T below_one = 1 - std::numeric_limits<T>::epsilon() / 2;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index i) const {
    lanes.each_index(out.length(i), [&](Index k) {
      const Size index = out.first(i) + k;
      out.rows.row(i)[k] = Normal ? static_cast<T>(random.normal(index))
                                  : min(static_cast<T>(random.uniform(index)), below_one);
    });
  }
};

struct DrawIndices {
  Random random;
  Index bound;
  Index* out;
  DRREC_HOST_DEVICE void operator()(Size k) const { out[k] = random.below(k, bound); }
};

}  // namespace detail

namespace ops {

/// Overwrites the k-th element of `out`, counting row by row, with `random.uniform(k)`. It is below 1.
template <Backend B, Output<B> O>
void draw_uniform(B& backend, RandomStream random, O&& out) {
  const detail::Elements<Scalar<O>> elements = detail::output_view<B>("draw_uniform: out", out);
  detail::for_elements(backend, elements, 4, detail::DrawElements<Scalar<O>, false>{random, elements});
}

/// Overwrites the k-th element of `out`, counting row by row, with `random.normal(k)`.
template <Backend B, Output<B> O>
void draw_normal(B& backend, RandomStream random, O&& out) {
  const detail::Elements<Scalar<O>> elements = detail::output_view<B>("draw_normal: out", out);
  detail::for_elements(backend, elements, 32, detail::DrawElements<Scalar<O>, true>{random, elements});
}

/// Overwrites out[k] with `random.below(k, bound)`, which is uniform from 0 to `bound` - 1.
template <Backend B>
void draw_indices(B& backend, RandomStream random, Index bound, SpanOn<Index, B> out) {
  detail::require(bound > 0, "draw_indices: bound must be positive, not ", bound);
  detail::require_well_formed("draw_indices: out", out);
  backend.for_each(out.size(), detail::DrawIndices{random, bound, out.data()});
}

}  // namespace ops
}  // namespace drrec
