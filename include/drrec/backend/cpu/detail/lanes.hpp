#pragma once

#include <algorithm>
#include <array>
#include <concepts>

#include "drrec/backend/cpu/detail/gather.hpp"

namespace drrec::detail::cpu {

/// What a row functor computes with on the CPU. The `Backend` concept describes the members.
template <std::floating_point T>
struct Lanes {
  template <PackBody<T> Body>
  EIGEN_ALWAYS_INLINE void each(Index count, const Body& body) const {
    each_pack<T>(count, body);
  }

  template <PackBody<T> Body>
  [[nodiscard]] EIGEN_ALWAYS_INLINE T sum(Index count, const Body& body) const {
    Pack<T> total = T(0);
    each_pack<T>(count, [&](auto at) { total = total + at.valid_or(body(at), 0); });
    return total.sum();
  }

  template <PackBody<T> Body>
  [[nodiscard]] EIGEN_ALWAYS_INLINE T largest(Index count, const Body& body) const {
    Pack<T> peak = -infinity<T>;
    each_pack<T>(count, [&](auto at) { peak = max(peak, at.valid_or(body(at), -infinity<T>)); });
    return peak.largest();
  }

  [[nodiscard]] EIGEN_ALWAYS_INLINE T dot(Index count, const T* a, const T* b) const {
    return cpu::dot(count, a, b);
  }

  template <std::invocable<Index> Body>
  EIGEN_ALWAYS_INLINE void each_index(Index count, const Body& body) const {
    for (Index k = 0; k < count; ++k) body(k);
  }

  /// For a short list, comparing a block of ranks with each value in SIMD registers beats a binary search.
  template <std::invocable<Size> Rank>
  EIGEN_ALWAYS_INLINE void absent(Picks present, Index count, const Rank& rank_of, Index* out) const {
    constexpr Index size = Pack<float>::size;
    using Indices = Index __attribute__((vector_size(size * sizeof(Index))));
    if (present.count > 24 * size) {
      return each_index(count, [&](Index k) { out[k] = present.absent(rank_of(k)); });
    }
    for (Index first = 0; first < count; first += min(2 * size, count - first)) {
      std::array<Index, Size{2} * size> drawn;
      for (Index k = 0; k < 2 * size; ++k) drawn[k] = rank_of(Size{first} + k);
      Indices low_ranks, high_ranks;
      std::memcpy(&low_ranks, drawn.data(), sizeof low_ranks);
      std::memcpy(&high_ranks, drawn.data() + size, sizeof high_ranks);
      Indices low = low_ranks + present.count, high = high_ranks + present.count;
      for (Index j = 0; j < present.count; ++j) {
        const Index absent_below = present.ids[j] - j;
        low += low_ranks < absent_below;  // True is -1.
        high += high_ranks < absent_below;
      }
      std::memcpy(drawn.data(), &low, sizeof low);
      std::memcpy(drawn.data() + size, &high, sizeof high);
      std::copy_n(drawn.begin(), min(2 * size, count - first), out + first);
    }
  }

  /// A small hashed set rules out most values with no search.
  template <std::invocable<Index> Body>
  EIGEN_ALWAYS_INLINE void each_present(Picks present, Index count, const Index* values,
                                        const Body& body) const {
    std::array<bool, 2048> marked{};
    const auto mark_of = [&](Index id) -> bool& { return marked[static_cast<unsigned>(id) % marked.size()]; };
    for (Index j = 0; j < present.count; ++j) mark_of(present.ids[j]) = true;
    for (Index k = 0; k < count; ++k) {
      if (mark_of(values[k]) && present.contains(values[k])) body(k);
    }
  }

  template <Element U>
  void set(U* target, U value) const {
    *target = value;
  }

  template <Element U>
  EIGEN_ALWAYS_INLINE void prefetch(const U* values, Index count) const {
    cpu::prefetch<Cache::second>(values, count);
  }

  void dots(const T* query, const Table<const T>& table, Picks picks, T* out) const {
    cpu::dots(query, table, picks, out);
  }

  void combine(const T* weights, const Table<const T>& table, Picks picks, T* out, Write write) const {
    cpu::combine(weights, table, picks, out, write);
  }
};

}  // namespace drrec::detail::cpu
