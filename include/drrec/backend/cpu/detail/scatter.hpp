#pragma once

#include <algorithm>
#include <numeric>

#include "drrec/backend/cpu/detail/gather.hpp"

/// Scatter-add. The entries are first dealt to blocks of target rows that fit the second-level cache, and one
/// task then adds up each block. That needs no atomics, and keeps the order of each row's sum.
namespace drrec::detail::cpu {

template <std::floating_point T>
struct ScatterTerm {
  Index key;
  Index source;
  T weight;
};

template <bool Halved, std::floating_point T>
void add_terms(Rows<const T> x, Rows<T> y, const ScatterTerm<T>* terms, Index count) {
  with_width<T>(y.cols(), [=](auto width) {
    const Index words = words_in_row<Halved>(width), distance = prefetch_distance<T>(words);
    for (Index k = 0; k < count; ++k) {
      const ScatterTerm<T>& later = terms[k + std::min(distance, count - 1 - k)];
      prefetch<Cache::second>(x.row(later.source), words);
      prefetch<Cache::owned>(y.row(terms[k + std::min(8, count - 1 - k)].key), width);
      const Pack<T> weight = terms[k].weight;
      T* target = y.row(terms[k].key);
      const T* source = x.row(terms[k].source);
      read_columns<Halved, T>(width, [&](auto at, auto values_in) {
        at.store(target, madd(weight, values_in(source), at(target)));
      });
    }
  });
}

/// Cuts the target's rows into blocks of equal size, by a product in fixed point.
struct BlockOf {
  Size factor;
  Index operator()(Index key) const { return static_cast<Index>((key * factor) >> 32); }
  [[nodiscard]] Size first_row(Index block) const { return ceil_div(Size{block} << 32, factor); }
};

/// The entries [first, last) of a scatter, ordered by their block.
/// Block b gets terms[starts[b]] up to terms[starts[b + 1]]. `starts` has room for `blocks` + 2 values.
template <std::floating_point T>
void deal(const ScatterAdd<T> s, Index first, Index last, BlockOf block_of, Index blocks, Index* starts,
          ScatterTerm<T>* terms) {
  std::fill_n(starts, blocks + 2, 0);
  for (Index e = first; e < last; ++e) {
    if (s.keys[e] != no_index) ++starts[block_of(s.keys[e]) + 2];
  }
  std::partial_sum(starts, starts + blocks + 2, starts);
  // Two counters track `source(e)`, because its division would take longer than the rest of the loop.
  Index turn = first / s.per_source, served = first % s.per_source;
  for (Index e = first; e < last; ++e) {
    if (const Index key = s.keys[e]; key != no_index)
      terms[starts[block_of(key) + 1]++] = {key, s.sources != nullptr ? s.sources[e] : turn, s.weight(e)};
    if (++served == s.per_source) {
      served = 0;
      ++turn;
    }
  }
}

template <std::floating_point T>
void scatter_add(const Team& team, Scratch& start_scratch, Scratch& term_scratch, const ScatterAdd<T>& s) {
  constexpr Size block_bytes = 1 << 18, most_blocks = 512;
  const Size rows = s.y.rows(), row_bytes = std::max<Size>(s.y.cols() * sizeof(T), 1);
  const Index parts = std::min(team.tasks_for(Size{s.count} * s.y.cols()), team.threads());
  // Keys that recur are in the cache anyway, and with few blocks `x` is read only a few times.
  const Size cached = s.keys_recur ? 1 : std::min(ceil_div(rows * row_bytes, block_bytes), most_blocks);
  const auto blocks = static_cast<Index>(ceil_div(std::max<Size>(cached, 1), parts) * parts);
  const BlockOf block_of{(Size{blocks} << 32) / std::max<Size>(rows, 1)};
  // Each round takes the whole target through the cache, so a round has several entries for each row.
  const Size round = std::min<Size>(s.count, std::max<Size>(4 * rows, 1 << 21));
  const Size spacing = blocks + 64;  // Threads must not count in the same cache line.
  auto* all_starts = start_scratch.get<Index>(parts * spacing);
  auto* terms = term_scratch.get<ScatterTerm<T>>(round);
  const auto starts = [&](Index part) { return all_starts + part * spacing; };

  for (Size first = 0; first < s.count; first += round) {
    const auto bound = [&, count = std::min(round, s.count - first)](Index part) {
      return count * part / parts;
    };
    team.run(parts, [&](Index part, int /*thread*/) {
      deal(s, static_cast<Index>(first + bound(part)), static_cast<Index>(first + bound(part + 1)), block_of,
           blocks, starts(part), terms + bound(part));
    });
    const auto add_block = [&](Index block) {
      const Size end = round > rows && !s.keys_recur ? std::min(rows, block_of.first_row(block + 1)) : 0;
      // Where most of the block will be needed, reading it in order is faster than on demand.
      for (Size r = block_of.first_row(block); r < end; ++r)
        prefetch<Cache::second>(s.y.row(static_cast<Index>(r)), s.y.cols());
      for (Index part = 0; part < parts; ++part) {
        const Index* at = starts(part) + block;
        with_format(s.x, [&](auto halved) {
          add_terms<halved.value, T>(s.x, s.y, terms + bound(part) + at[0], at[1] - at[0]);
        });
      }
    };
    const Index tasks = parts > 1 ? blocks : 1;
    team.run(tasks, [&](Index task, int /*thread*/) {
      for (Index block = task; block < blocks; block += tasks) add_block(block);
    });
  }
}

}  // namespace drrec::detail::cpu
