#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "drrec/backend/concept.hpp"
#include "drrec/backend/cpu/detail/halves.hpp"

/// Reading rows of a table in an irregular order, which is most of a graph model's time.
namespace drrec::detail::cpu {

/// How many rows ahead to prefetch rows of this many words: enough to cover the latency of main memory.
template <std::floating_point T>
constexpr Index prefetch_distance(Index words) {
  return words * sizeof(T) <= 128 ? 32 : 16;
}

/// Whether picks may be `no_index`.
enum class Gaps { none, some };

/// The k-th picked row. `no_index` is mapped to 0 with an addition rather than a max, because g++ would
/// compute the max in the vector unit, which would delay the address behind the arithmetic.
template <Gaps G, std::floating_point T>
EIGEN_ALWAYS_INLINE const T* picked(Rows<const T> table, Picks picks, Size k) {
  return table.row(picks.ids[k] + (G == Gaps::some && picks.ids[k] < 0 ? 1 : 0));
}

/// Prefetches the start of a row. That of `no_index` lies before the table, which does no harm.
template <std::floating_point T>
EIGEN_ALWAYS_INLINE void prefetch_row(Rows<const T> table, Index row, Index words) {
  const auto address = reinterpret_cast<std::uintptr_t>(table.data()) + row * table.stride() * sizeof(T);
  prefetch<Cache::second>(reinterpret_cast<const T*>(address), words);  // NOLINT(performance-no-int-to-ptr)
}

/// Calls visit(k, row) for each picked row, from its word `first` on, and prefetches `words` of a later row.
/// This loop is bound by its number of instructions, so it does not test for the end of the picks.
template <Gaps G, std::floating_point T, std::invocable<Size, const T*> Visit>
EIGEN_ALWAYS_INLINE void walk(Rows<const T> table, Picks picks, Index first, Index words,
                              const Visit& visit) {
  const Size distance = prefetch_distance<T>(words), count = picks.count;
  const Index* later = picks.ids + (count + distance <= picks.readable ? distance : 0);
  const Rows<const T> part(table.data() + first, table.rows(), words, table.stride());
  for (Size k = 0; k < count; ++k) {
    prefetch_row(part, later[k], words);
    visit(k, picked<G>(part, picks, k));
  }
}

/// The weighted sum of rows, in `Packs` registers of columns.
template <Index Packs, bool Halved, std::floating_point T>
struct RowSum {
  static constexpr Index size = Pack<T>::size, width = Packs * size, per_word = Halved ? 2 : 1;

  EIGEN_ALWAYS_INLINE explicit RowSum(Index first_column) : column(first_column) { sums.fill(T(0)); }

  template <Gaps G>
  EIGEN_ALWAYS_INLINE void add(const T* weights, Rows<const T> table, Picks picks) {
    walk<G>(table, picks, column / per_word, width / per_word, [&](Size k, const T* row) {
      const Pack<T> weight = weights[k];
      DRREC_UNROLL
      for (Index p = 0; p < Packs; p += per_word) {
        const Pack<T> words = Pack<T>::load(row + p / per_word * size);
        sums[p] = madd(weight, words, sums[p]);
        if constexpr (Halved) sums[p + 1] = madd(weight, second_of(words), sums[p + 1]);
      }
    });
  }

  EIGEN_ALWAYS_INLINE void add_row(const T* row, bool halves) {
    const auto add_pack = [&](auto at, Pack<T> values) {
      sums[at.first / size] = sums[at.first / size] + values;
    };
    if (Halved && halves) return read_row<Halved>(row + column / 2, width, add_pack);
    DRREC_UNROLL
    for (Index p = 0; p < Packs; ++p) sums[p] = sums[p] + Pack<T>::load(row + column + p * size);
  }

  EIGEN_ALWAYS_INLINE void store(T* row, [[maybe_unused]] bool halves, Pack<T> scale) const {
    if constexpr (Halved) {
      if (halves) {
        DRREC_UNROLL
        for (Index p = 0; p < Packs; p += 2)
          joined(scale * sums[p], scale * sums[p + 1]).store(row + (column + p * size) / 2);
        return;
      }
    }
    DRREC_UNROLL
    for (Index p = 0; p < Packs; ++p) (scale * sums[p]).store(row + column + p * size);
  }

  EIGEN_ALWAYS_INLINE void prefetch_in(const T* row, bool halves) const {
    if (Halved && halves) return prefetch<Cache::second>(row + column / 2, width / 2);
    prefetch<Cache::second>(row + column, width);
  }

  Index column;
  std::array<Pack<T>, Packs> sums;
};

/// The same for the last columns, which are fewer than a register.
template <std::floating_point T>
struct TailSum {
  template <Gaps G>
  EIGEN_ALWAYS_INLINE void add(const T* weights, Rows<const T> table, Picks picks) {
    walk<G>(table, picks, at.first, 1,
            [&](Size k, const T* row) { sum = madd(weights[k], Pack<T>::load_first(row, at.count), sum); });
  }

  void add_row(const T* row, bool /*halves*/) { sum = sum + at(row); }
  void store(T* row, bool /*halves*/, Pack<T> scale) const { at.store(row, scale * sum); }
  void prefetch_in(const T* row, bool /*halves*/) const { prefetch<Cache::second>(row + at.first, 1); }

  Tail<T> at;
  Pack<T> sum = T(0);
};

/// Calls body(zero) with an empty sum for each block of the table's columns. Any width is a few blocks of 8,
/// 4, 2 or 1 registers, and the usual ones are a single block.
template <std::floating_point T, std::invocable<TailSum<T>> Body>
EIGEN_ALWAYS_INLINE void each_block(const Table<const T>& table, const Body& body) {
  constexpr Index size = Pack<T>::size;
  const Index width = table.cols();
  Index column = 0;
  with_format(table, [&]<bool Halved>(std::bool_constant<Halved>) {
    const auto blocks = [&]<Index Packs>(std::integral_constant<Index, Packs>) {
      for (; width - column >= Packs * size; column += Packs * size) body(RowSum<Packs, Halved, T>(column));
    };
    blocks(std::integral_constant<Index, 8>{});
    blocks(std::integral_constant<Index, 4>{});
    blocks(std::integral_constant<Index, 2>{});
    if constexpr (!Halved) blocks(std::integral_constant<Index, 1>{});
  });
  if (column < width) body(TailSum<T>{{column, width - column}});
}

template <std::floating_point T>
void combine(const T* weights, const Table<const T>& table, Picks picks, T* out, Write write) {
  each_block(table, [&](auto block) {
    block.template add<Gaps::some>(weights, table, picks);
    if (write == Write::add) block.add_row(out, false);
    block.store(out, false, T(1));
  });
}

/// Four rows at a time, because adding up the lanes of four packs costs little more than for two.
template <bool Halved, std::floating_point T>
void dots_of_width(const T* __restrict query, const Rows<const T> table,
                   std::convertible_to<Index> auto width, const Picks picks, T* __restrict out) {
  const Index words = Halved ? width / 2 : width;
  const Size distance = prefetch_distance<T>(words);
  const auto product = [=](const Index* id, const Index* later) {
    prefetch_row(table, *later, words);
    Pack<T> sum = T(0);
    read_row<Halved>(picked<Gaps::some>(table, {id, 1, 1}, 0), width,
                     [&](auto at, Pack<T> values) { sum = madd(at(query), values, sum); });
    return sum;
  };
  if (picks.count == 1) {
    *out = product(picks.ids, picks.ids + detail::min(distance, picks.readable - 1)).sum();
    return;
  }
  std::array<Index, 4> last{};
  for (Size k = 0; k < picks.count; k += 4) {
    // A last group of fewer than four is filled up with the ids that follow, or with zeros.
    const Index *ids = picks.ids + k, *later = picks.ids + detail::min(k + distance, picks.readable);
    if (k + 4 + distance > picks.readable) [[unlikely]] {
      std::copy_n(ids, detail::min<Size>(picks.count - k, 4), last.begin());
      ids = later = last.data();
    }
    std::array<Pack<T>, 4> sums;
    DRREC_UNROLL
    for (Index i = 0; i < 4; ++i) sums[i] = product(ids + i, later + i);
    Pack<T>::store_sums(sums, out + k, static_cast<Index>(detail::min<Size>(picks.count - k, 4)));
  }
}

template <std::floating_point T>
void dots(const T* query, const Table<const T>& table, Picks picks, T* out) {
  with_format(table, [&](auto halved) {
    with_width<T>(table.cols(),
                  [&](auto width) { dots_of_width<halved.value, T>(query, table, width, picks, out); });
  });
}

}  // namespace drrec::detail::cpu
