#pragma once

#include <algorithm>

#include "drrec/backend/cpu/detail/gather.hpp"

namespace drrec::detail::cpu {

/// One block of columns of the rows [first, last). It takes a copy of the product, which stores cannot alias.
template <std::floating_point T, std::copyable Sum>
__attribute__((noinline)) void spmm_block(const Spmm<T> p, const Sum zero, Index first, Index last) {
  const bool adds = p.addend.rows() > 0;
  const Index *y_places = p.y.reordered ? nullptr : p.targets,
              *addend_places = p.addend.reordered || !adds ? nullptr : p.targets;
  for (Index r = first; r < last; ++r) {
    const Index coming = r + std::min(last - 1 - r, 8);
    if (y_places != nullptr) zero.template prefetch_in<Cache::owned>(p.y.row(y_places[coming]), p.y.halved);
    if (addend_places != nullptr)
      zero.template prefetch_in<Cache::second>(p.addend.row(addend_places[coming]), p.addend.halved);
    Sum block = zero;
    block.template add<Gaps::none>(p.values + p.pattern.offsets[r], p.x, p.pattern.picks(r));
    if (p.more.rows > 0)
      block.template add<Gaps::none>(p.values + p.pattern.entries + p.more.offsets[r], p.x, p.more.picks(r));
    if (adds) block.add_row(p.addend.row(addend_places != nullptr ? addend_places[r] : r), p.addend.halved);
    block.store(p.y.row(y_places != nullptr ? y_places[r] : r), p.y.halved, p.scale);
  }
}

/// Wide rows are walked one block of columns at a time, so that more of them stay in the cache.
template <std::floating_point T>
void spmm(const Team& team, const Spmm<T>& product) {
  const Work<T> work{product.pattern.rows, product.x.cols(), product.pattern.offsets};
  team.run_rows(work, [&product](Index first, Index last) {
    each_block(product.x, [&](auto zero) { spmm_block(product, zero, first, last); });
  });
}

template <std::floating_point T>
void sddmm(const Team& team, Pattern pattern, Rows<const T> a, Rows<const T> b, T* out) {
  team.run_rows(Work<T>{pattern.rows, a.cols(), pattern.offsets}, [&](Index first, Index last) {
    for (Index r = first; r < last; ++r) dots<T>(a.row(r), b, pattern.picks(r), out + pattern.offsets[r]);
  });
}

}  // namespace drrec::detail::cpu
