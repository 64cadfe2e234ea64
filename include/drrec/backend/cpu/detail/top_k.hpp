#pragma once

#include <algorithm>

#include "drrec/backend/cpu/detail/gemm.hpp"
#include "drrec/backend/detail/shortlist.hpp"

namespace drrec::detail::cpu {

/// Offers one panel's scores to a query. Nearly always none beats the threshold, which takes one comparison.
template <std::floating_point T>
EIGEN_ALWAYS_INLINE void offer(const ScoredTopK<T>& task, Index query, Shortlist<T> list, T* scores,
                               Index first_row, Index count) {
  constexpr Index size = Pack<T>::size, width = panel_width<T>;
  for (Index v = 1; v < task.vectors_per_query; ++v) {
    each_pack<T>(width, [&](auto at) { at.store(scores, max(at(scores), at(scores + Size{v} * width))); });
  }
  Pack<T> peak = list.threshold();
  DRREC_UNROLL
  for (Index j = 0; j < width; j += size) peak = max(peak, Pack<T>::load(scores + j));
  if (!peak.any_above(list.threshold())) return;
  for (Index pack = 0; pack < count; pack += size) {
    if (!Pack<T>::load(scores + pack).any_above(list.threshold())) continue;
    for (Index j = pack; j < std::min(pack + size, count); ++j) {
      if (scores[j] > list.threshold() && !task.excluded.contains(query, task.id(first_row + j))) {
        list.replace_worst({scores[j], first_row + j});
      }
    }
  }
}

/// A blocked product fused with a threshold test: scores exist one tile at a time, in the first-level cache.
template <std::floating_point T>
void top_k(const Team& team, Scratch& panel_scratch, Scratch& list_scratch, Scratch& score_scratch,
           const ScoredTopK<T>& task) {
  using Entry = typename Shortlist<T>::Entry;
  constexpr Index width = panel_width<T>;
  const Index queries = task.ids.rows(), k = task.ids.cols(), vectors = task.vectors_per_query;
  const Panels<T> panels = task.packed_items != nullptr ? Panels<T>(task.items, task.packed_items)
                                                        : Panels<T>(team, panel_scratch, task.items, true);
  // The queries that share one pass over the items.
  const Index block = std::clamp(queries, 1, tile_rows * std::max(16 / vectors, 1));
  const Size tile_size = Size{tile_rows} * vectors * width;
  auto* all_entries = list_scratch.get<Entry>(Size{team.threads()} * block * k);
  T* all_scores = score_scratch.get<T>(team.threads() * tile_size);

  team.run(static_cast<Index>(ceil_div(queries, block)), [&](Index which, int thread) {
    const Index first = which * block, count = std::min(block, queries - first);
    const auto list = [&](Index q) { return Shortlist<T>{all_entries + (Size{thread} * block + q) * k, k}; };
    const Rows<T> scores(all_scores + thread * tile_size, tile_rows * vectors, width);
    for (Index q = 0; q < count; ++q) list(q).clear();
    for (Index p = 0; p < panels.count(); ++p) {
      for (Index q = 0; q < count; q += tile_rows) {
        const Index here = std::min(tile_rows, count - q), rows = here * vectors;
        for (Index r = 0; r < rows; r += tile_rows) {
          multiply_tile(task.queries.row((first + q) * vectors + r), task.queries.stride(), 1, panels[p],
                        scores.middle_rows(r, std::min(tile_rows, rows - r)), Write::overwrite);
        }
        for (Index i = 0; i < here; ++i) {
          offer(task, first + q + i, list(q + i), scores.row(i * vectors), p * width, panels.cols(p));
        }
      }
    }
    for (Index q = 0; q < count; ++q) {
      Entry* entries = list(q).entries;
      list(q).sort();
      for (Index j = 0; j < k; ++j) {
        task.ids.row(first + q)[j] = entries[j].row == no_index ? no_index : task.id(entries[j].row);
        task.scores.row(first + q)[j] = entries[j].score;
      }
    }
  });
}

}  // namespace drrec::detail::cpu
