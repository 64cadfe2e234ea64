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

/// Where a block of columns starts: in a plain row, and in a row of the table that is gathered from. A halved
/// row of another table is laid out as those are.
struct BlockStart {
  Index column, word;
  [[nodiscard]] Index in(bool halved) const { return halved ? word : column; }
};

/// The weighted sum of rows, in `Packs` registers of columns. With `Paired`, a halved row has two in a word.
template <Index Packs, bool Paired, std::floating_point T>
struct RowSum {
  static constexpr Index size = Pack<T>::size, width = Packs * size, per_word = Paired ? 2 : 1;

  EIGEN_ALWAYS_INLINE explicit RowSum(BlockStart first) : start(first) { sums.fill(T(0)); }

  template <Gaps G>
  EIGEN_ALWAYS_INLINE void add(const T* weights, Rows<const T> table, Picks picks) {
    walk<G>(table, picks, start.word, width / per_word, [&](Size k, const T* row) {
      const Pack<T> weight = weights[k];
      DRREC_UNROLL
      for (Index p = 0; p < Packs; p += per_word) {
        const Pack<T> words = Pack<T>::load(row + p / per_word * size);
        sums[p] = madd(weight, words, sums[p]);
        if constexpr (Paired) sums[p + 1] = madd(weight, second_of(words), sums[p + 1]);
      }
    });
  }

  EIGEN_ALWAYS_INLINE void add_row(const T* row, bool halved) {
    row += start.in(halved);
    DRREC_UNROLL
    for (Index p = 0; p < Packs; p += per_word) {
      const Pack<T> words = Pack<T>::load(row + (halved ? p / per_word : p) * size);
      sums[p] = sums[p] + words;
      if constexpr (Paired)
        sums[p + 1] = sums[p + 1] + (halved ? second_of(words) : Pack<T>::load(row + (p + 1) * size));
    }
  }

  EIGEN_ALWAYS_INLINE void store(T* row, bool halved, Pack<T> scale) const {
    row += start.in(halved);
    if constexpr (Paired) {
      if (halved) {
        DRREC_UNROLL
        for (Index p = 0; p < Packs; p += 2)
          joined(scale * sums[p], scale * sums[p + 1]).store(row + p / 2 * size);
        return;
      }
    }
    DRREC_UNROLL
    for (Index p = 0; p < Packs; ++p) (scale * sums[p]).store(row + p * size);
  }

  template <Cache Level>
  EIGEN_ALWAYS_INLINE void prefetch_in(const T* row, bool halved) const {
    if (Paired && halved) return prefetch<Level>(row + start.word, width / 2);
    prefetch<Level>(row + start.in(halved), width);
  }

  BlockStart start;
  std::array<Pack<T>, Packs> sums;
};

/// The same for the last columns, which are fewer than a register.
template <std::floating_point T>
struct TailSum {
  template <Gaps G>
  EIGEN_ALWAYS_INLINE void add(const T* weights, Rows<const T> table, Picks picks) {
    walk<G>(table, picks, start.word, 1,
            [&](Size k, const T* row) { sum = madd(weights[k], Pack<T>::load_first(row, count), sum); });
  }

  void add_row(const T* row, bool halved) { sum = sum + Pack<T>::load_first(row + start.in(halved), count); }
  void store(T* row, bool halved, Pack<T> scale) const {
    (scale * sum).store_first(row + start.in(halved), count);
  }

  template <Cache Level>
  void prefetch_in(const T* row, bool halved) const {
    prefetch<Level>(row + start.in(halved), 1);
  }

  BlockStart start;
  Index count;
  Pack<T> sum = T(0);
};

/// Calls body(zero) with an empty sum for each block of the table's columns. Any width is a few blocks of 8,
/// 4, 2 or 1 registers, and the usual ones are a single block.
template <std::floating_point T, std::invocable<TailSum<T>> Body>
EIGEN_ALWAYS_INLINE void each_block(const Table<const T>& table, const Body& body) {
  constexpr Index size = Pack<T>::size;
  const Index width = table.cols();
  BlockStart at{0, 0};
  const auto blocks = [&]<Index Packs, bool Paired>(std::integral_constant<Index, Packs>,
                                                    std::bool_constant<Paired>) {
    for (; width - at.column >= Packs * size; at.column += Packs * size) {
      body(RowSum<Packs, Paired, T>(at));
      at.word += Packs * size / (Paired ? 2 : 1);
    }
  };
  with_format(table, [&](auto halved) {
    blocks(std::integral_constant<Index, 8>{}, halved);
    blocks(std::integral_constant<Index, 4>{}, halved);
    blocks(std::integral_constant<Index, 2>{}, halved);
  });
  blocks(std::integral_constant<Index, 1>{}, std::false_type{});
  if (at.column < width) body(TailSum<T>{at, width - at.column});
}

template <std::floating_point T>
void combine(const T* weights, const Table<const T>& table, Picks picks, T* out, Write write) {
  each_block(table, [&](auto block) {
    block.template add<Gaps::some>(weights, table, picks);
    if (write == Write::add) block.add_row(out, false);
    block.store(out, false, T(1));
  });
}

/// The dot products of `Count` rows, a pack of columns at a time, so that their sums do not wait for each
/// other.
template <Index Count, bool Halved, std::floating_point T>
EIGEN_ALWAYS_INLINE std::array<Pack<T>, Count> products(const T* query, Rows<const T> table, Index width,
                                                        const Index* ids, const Index* later) {
  std::array<const T*, Count> rows;
  std::array<Pack<T>, Count> sums;
  DRREC_UNROLL
  for (Index i = 0; i < Count; ++i) {
    prefetch_row(table, later[i], words_in_row<Halved>(width));
    rows[i] = picked<Gaps::some>(table, {ids, Count, Count}, i);
    sums[i] = T(0);
  }
  read_columns<Halved, T>(width, [&](auto at, auto values_in) {
    const Pack<T> own = at(query);
    DRREC_UNROLL
    for (Index i = 0; i < Count; ++i) sums[i] = madd(own, values_in(rows[i]), sums[i]);
  });
  return sums;
}

/// Four rows at a time, because adding up the lanes of four packs costs little more than for two.
template <bool Halved, std::floating_point T>
void dots_of_width(const T* __restrict query, const Rows<const T> table,
                   std::convertible_to<Index> auto width, const Picks picks, T* __restrict out) {
  const Size distance = prefetch_distance<T>(words_in_row<Halved>(width));
  if (picks.count == 1) {
    *out = products<1, Halved>(query, table, width, picks.ids,
                               picks.ids + detail::min(distance, picks.readable - 1))[0]
               .sum();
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
    Pack<T>::store_sums(products<4, Halved>(query, table, width, ids, later), out + k,
                        static_cast<Index>(detail::min<Size>(picks.count - k, 4)));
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
