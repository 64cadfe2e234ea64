#pragma once

#include <algorithm>
#include <vector>

#include "drrec/backend/cpu/detail/gemm.hpp"
#include "drrec/backend/cpu/detail/screened_top_k.hpp"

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
/// Unless `wanted` is null, it skips the tiles of queries in which none has that flag.
template <std::floating_point T>
void full_top_k(const Team& team, Scratch& panel_scratch, Scratch& list_scratch, Scratch& score_scratch,
                const ScoredTopK<T>& task, const char* wanted = nullptr) {
  using Entry = typename Shortlist<T>::Entry;
  constexpr Index width = panel_width<T>;
  const Index queries = task.ids.rows(), k = task.ids.cols(), vectors = task.vectors_per_query;
  const bool packs = task.packed_items == nullptr;
  T* packed = packs ? panel_scratch.get<T>(Panels<T>(task.items, true, nullptr).packed_size()) : nullptr;
  const Panels<T> panels(task.items, true, packs ? packed : task.packed_items);
  if (packs) panels.pack(team, task.items, true, packed);
  // The queries that share one pass over the items.
  const Index block = std::clamp(queries, 1, tile_rows * std::max(16 / vectors, 1));
  const Size tile_size = Size{tile_rows} * vectors * width;
  auto* all_entries = list_scratch.get<Entry>(Size{team.threads()} * block * k);
  T* all_scores = score_scratch.get<T>(team.threads() * tile_size);

  team.run(static_cast<Index>(ceil_div(queries, block)), [&](Index which, int thread) {
    const Index first = which * block, count = std::min(block, queries - first);
    const auto list = [&](Index q) { return Shortlist<T>{all_entries + (Size{thread} * block + q) * k, k}; };
    const Rows<T> scores(all_scores + thread * tile_size, tile_rows * vectors, width);
    const auto is_skipped = [&](Index q, Index here) {
      return wanted != nullptr && std::count(wanted + first + q, wanted + first + q + here, 0) == here;
    };
    if (is_skipped(0, count)) return;
    for (Index q = 0; q < count; ++q) list(q).clear();
    for (Index p = 0; p < panels.count(); ++p) {
      for (Index q = 0; q < count; q += tile_rows) {
        const Index here = std::min(tile_rows, count - q), rows = here * vectors;
        if (is_skipped(q, here)) continue;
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
      if (is_skipped(q, 1)) continue;
      Entry* entries = list(q).entries;
      list(q).sort();
      for (Index j = 0; j < k; ++j) {
        task.ids.row(first + q)[j] = entries[j].row == no_index ? no_index : task.id(entries[j].row);
        task.scores.row(first + q)[j] = entries[j].score;
      }
    }
  });
}

/// The number of values in `pack_items`' layout: the panels, and then any codes.
template <std::floating_point T>
Size packed_size(Rows<const T> items) {
  Size size = Panels<T>(items, true, nullptr).packed_size();
  if constexpr (std::same_as<T, float>)
    size += suits_codes(items) ? Codes(items, nullptr).bytes() / sizeof(T) : 0;
  return size;
}

template <std::floating_point T>
void pack_items(const Team& team, Rows<const T> items, T* packed) {
  const Panels<T> panels(items, true, packed);
  panels.pack(team, items, true, packed);
  if constexpr (std::same_as<T, float>) {
    T* memory = packed + panels.packed_size();
    if (suits_codes(items)) Codes(items, memory).encode(team, memory);
  }
}

/// Screens the items where that pays, and scores them all for the other queries.
template <std::floating_point T>
void top_k(const Team& team, Scratch& panel_scratch, Scratch& list_scratch, Scratch& score_scratch,
           const ScoredTopK<T>& task) {
  std::vector<char> failed;
  if constexpr (std::same_as<T, float> && Words::is_fast) {
    if (suits_screening(task)) {
      const bool packed = task.packed_items != nullptr;
      void* room = packed ? nullptr : panel_scratch.get<char>(Codes(task.items, nullptr).bytes());
      const Codes codes(
          task.items, packed ? task.packed_items + Panels<T>(task.items, true, nullptr).packed_size() : room);
      if (!packed) codes.encode(team, room);
      failed = screened_top_k(team, codes, task);
      if (std::ranges::count(failed, 1) == 0) return;
    }
  }
  full_top_k(team, panel_scratch, list_scratch, score_scratch, task,
             failed.empty() ? nullptr : failed.data());
}

}  // namespace drrec::detail::cpu
