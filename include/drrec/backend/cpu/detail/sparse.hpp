#pragma once

#include <algorithm>
#include <array>

#include "drrec/backend/cpu/detail/gather.hpp"
#include "drrec/backend/cpu/detail/team.hpp"

namespace drrec::detail::cpu {

template <std::floating_point T>
void spmm(const Team& team, const Spmm<T>& product) {
  const Work<T> work{product.pattern.rows, product.x.cols(), product.pattern.offsets};
  team.run_rows(work, [&product](Index first, Index last) {
    const Spmm<T> p = product;  // A local copy, which stores to y cannot alias.
    for (Index r = first; r < last; ++r) {
      T* y = p.y.row(r);
      const T* addend = p.addend.rows() > 0 ? p.addend.row(r) : nullptr;
      combine(p.values + p.pattern.offsets[r], p.x, p.pattern.picks(r), [&](auto at, Pack<T> sum) {
        at.store(y, p.scale * (addend != nullptr ? sum + at(addend) : sum));
      });
    }
  });
}

template <std::floating_point T>
void sddmm(const Team& team, Pattern pattern, Rows<const T> a, Rows<const T> b, T* out) {
  team.run_rows(Work<T>{pattern.rows, a.cols(), pattern.offsets}, [&](Index first, Index last) {
    for (Index r = first; r < last; ++r) dots(a.row(r), b, pattern.picks(r), out + pattern.offsets[r]);
  });
}

/// The entries of a scatter whose keys lie in [first, last), in their order.
template <std::floating_point T>
void scatter_range(const ScatterAdd<T> s, std::convertible_to<Index> auto width, Index first, Index last) {
  constexpr Index chunk = 2048;
  std::array<Index, chunk> mine;
  for (Size start = 0; start < s.count; start += chunk) {
    Index found = 0;
    const auto stop = static_cast<Index>(std::min<Size>(start + chunk, s.count));
    for (auto e = static_cast<Index>(start); e < stop; ++e) {
      mine[found] = e;
      found += static_cast<unsigned>(s.keys[e] - first) < static_cast<unsigned>(last - first) ? 1 : 0;
    }
    for (Index k = 0; k < found; ++k) {
      prefetch(s.y.row(s.keys[mine[std::min(k + prefetch_distance, found - 1)]]), width);
      const Index e = mine[k];
      const Pack<T> weight = s.weight(e);
      const T* x = s.x.row(s.source(e));
      T* y = s.y.row(s.keys[e]);
      each_pack<T>(width, [&](auto at) { at.store(y, madd(weight, at(x), at(y))); });
    }
  }
}

/// Each thread owns a range of target rows. That needs no sort and no atomics, and a row's sum does not
/// depend on the ranges.
template <std::floating_point T>
void scatter_add(const Team& team, const ScatterAdd<T>& scatter) {
  const Index owners = std::min(team.tasks_for(Size{scatter.count} * scatter.y.cols()), team.threads());
  const auto start = [&](Index owner) { return static_cast<Index>(Size{scatter.y.rows()} * owner / owners); };
  team.run(owners, [&](Index owner, int /*thread*/) {
    with_width<T>(scatter.y.cols(),
                  [&](auto width) { scatter_range(scatter, width, start(owner), start(owner + 1)); });
  });
}

}  // namespace drrec::detail::cpu
