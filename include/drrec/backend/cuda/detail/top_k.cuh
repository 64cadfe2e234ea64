#pragma once

#include "drrec/backend/cuda/detail/for_each.cuh"

/// A blocked product fused with a threshold test. A block walks the items for 64 queries, a tile at a time.
/// Each warp owns 8 of the queries and their lists, and each lane holds the scores of 4 items for those.
///
/// If there are too few queries to fill the GPU, the items are split into parts, each with blocks and lists
/// of its own. A second kernel then merges each query's lists.
namespace drrec::detail::cuda {

inline constexpr Index warp_queries = 8, lane_items = 4;
inline constexpr Index tile_queries = block_warps * warp_queries, tile_items = warp_size * lane_items;

/// A tile's rows are 128 bytes deep. One more chunk of padding spreads them over the banks.
template <std::floating_point T>
inline constexpr Index tile_depth = 8 * wide<T>;
template <std::floating_point T>
inline constexpr Index tile_stride = tile_depth<T> + wide<T>;

/// One query's best items so far, best first. A whole warp works on it.
template <std::floating_point T>
struct Shortlist {
  T* scores;
  Index* ids;
  Index size;

  __device__ void clear() const {
    for (Index i = lane_in_warp(); i < size; i += warp_size) {
      scores[i] = -infinity<T>;
      ids[i] = no_index;
    }
    __syncwarp();
  }

  /// Inserts the item of each lane that is `waiting`, in the lanes' order, if it is still good enough.
  __device__ __forceinline__ void take(bool waiting, T score, Index id) const {
    while (const unsigned lanes = __ballot_sync(all_lanes, waiting)) {
      const int next = __ffs(static_cast<int>(lanes)) - 1;
      insert(__shfl_sync(all_lanes, score, next), __shfl_sync(all_lanes, id, next));
      waiting = waiting && lane_in_warp() != next && score > threshold();
    }
  }

  /// The score to beat. Items come in ascending order, so an equal score loses.
  [[nodiscard]] __device__ T threshold() const { return scores[size - 1]; }

  /// Shifts the entries that score below `score` down by one, and puts the new item in the gap.
  __device__ void insert(T score, Index id) const {
    for (Index i = size - 1 - lane_in_warp(); i + lane_in_warp() >= 0; i -= warp_size) {
      const bool moves = i >= 0 && scores[i] < score;
      const bool shifts = moves && i > 0 && scores[i - 1] < score;
      const T new_score = shifts ? scores[i - 1] : score;
      const Index new_id = shifts ? ids[i - 1] : id;
      __syncwarp();
      if (moves) {
        scores[i] = new_score;
        ids[i] = new_id;
      }
    }
    __syncwarp();
  }
};

/// Offers a query one item from each lane.
template <std::floating_point T>
__device__ __forceinline__ void offer(const ScoredTopK<T>& task, Index query, Shortlist<T> list, Size row,
                                      T score) {
  const bool passes = row < task.items.rows() && score > list.threshold();
  const Index id = passes ? task.id(static_cast<Index>(row)) : no_index;
  list.take(passes && !task.excluded.contains(query, id), score, id);
}

/// Copies `Count` rows of `source`, `step` apart, from `first_column` on. What lies outside it becomes zero.
template <Index Count, std::floating_point T>
__device__ __forceinline__ void load_tile(T* tile, Rows<const T> source, Size first_row, Index step,
                                          Index first_column) {
  constexpr Index rows_at_once = block_threads / tile_depth<T>, rounds = Count / rows_at_once;
  const Index r = thread_in_block() / tile_depth<T>, c = thread_in_block() % tile_depth<T>;
  const Size row = first_row + Size{r} * step;
  const Size rows_left = first_column + c < source.cols() ? source.rows() - row : 0;
  const T* from = source.data() + row * source.stride() + first_column + c;
  T values[rounds];
  DRREC_DEVICE_UNROLL
  for (Index u = 0; u < rounds; ++u) {
    const Size ahead = Size{u} * rows_at_once * step;
    values[u] = ahead < rows_left ? from[ahead * source.stride()] : 0;
  }
  DRREC_DEVICE_UNROLL
  for (Index u = 0; u < rounds; ++u) tile[(r + u * rows_at_once) * tile_stride<T> + c] = values[u];
}

template <std::floating_point T>
__device__ __forceinline__ void multiply_tiles(const T* queries, const T* items,
                                               T (&sums)[warp_queries][lane_items]) {
  using Wide = Chunk<T, wide<T>>;
  DRREC_DEVICE_NO_UNROLL
  for (Index c = 0; c < tile_depth<T>; c += wide<T>) {
    Wide item[lane_items];
    DRREC_DEVICE_UNROLL
    for (Index j = 0; j < lane_items; ++j) {
      item[j] = Wide::load(items + (j * warp_size + lane_in_warp()) * tile_stride<T> + c);
    }
    DRREC_DEVICE_UNROLL
    for (Index q = 0; q < warp_queries; ++q) {
      const Wide query = Wide::load(queries + (warp_in_block() * warp_queries + q) * tile_stride<T> + c);
      DRREC_DEVICE_UNROLL
      for (Index i = 0; i < wide<T> * lane_items; ++i) {
        T& sum = sums[q][i % lane_items];
        sum = madd(query.values[i / lane_items], item[i % lane_items].values[i / lane_items], sum);
      }
    }
  }
}

/// How the items are split. A row of the task's outputs holds one query's lists of all parts, side by side.
struct Split {
  Index parts;
  Size part_items;  ///< A multiple of a tile.
};

/// Lists that do not fit in shared memory are kept in the outputs. `Several` allows more than one vector a
/// query, at the price of twice the registers for scores.
template <bool Several, std::floating_point T>
__global__ void __launch_bounds__(block_threads, Several || sizeof(T) > 4 ? 1 : 2)
    top_k_kernel(ScoredTopK<T> task, Split split, bool shared_lists) {
  const Index part = block_in_grid() % split.parts, k = task.ids.cols() / split.parts,
              vectors = Several ? task.vectors_per_query : 1, width = task.items.cols();
  T* query_tile = shared_memory<T>();
  T* item_tile = query_tile + tile_queries * tile_stride<T>;
  T* list_scores = item_tile + tile_items * tile_stride<T>;
  const Index block_first = block_in_grid() / split.parts * tile_queries,
              first = block_first + warp_in_block() * warp_queries;
  const Index owned = min(warp_queries, task.ids.rows() - first);
  const auto output_of = [&](Index q) -> Shortlist<T> {
    return {task.scores.row(first + q) + Size{part} * k, task.ids.row(first + q) + Size{part} * k, k};
  };
  const auto list_of = [&](Index q) -> Shortlist<T> {
    if (!shared_lists) return output_of(q);
    const Index offset = (first - block_first + q) * k;
    return {list_scores + offset, reinterpret_cast<Index*>(list_scores + Size{tile_queries} * k) + offset, k};
  };
  for (Index q = 0; q < owned; ++q) list_of(q).clear();

  const bool queries_stay = vectors == 1 && width <= tile_depth<T>;
  const Size begin = part * split.part_items, end = min<Size>(begin + split.part_items, task.items.rows());
  for (Size first_item = begin; first_item < end; first_item += tile_items) {
    T best[warp_queries][lane_items];
    for (Index v = 0; v < vectors; ++v) {
      T sums[warp_queries][lane_items] = {};
      for (Index column = 0; column < width; column += tile_depth<T>) {
        __syncthreads();
        if (first_item == begin || !queries_stay) {
          load_tile<tile_queries>(query_tile, task.queries, Size{block_first} * vectors + v, vectors, column);
        }
        load_tile<tile_items>(item_tile, task.items, first_item, 1, column);
        __syncthreads();  // The tiles are fully loaded.
        if (owned > 0) multiply_tiles(query_tile, item_tile, sums);
      }
      DRREC_DEVICE_UNROLL
      for (Index i = 0; i < warp_queries * lane_items; ++i) {
        const Index q = i / lane_items, j = i % lane_items;
        best[q][j] = v == 0 ? sums[q][j] : max(best[q][j], sums[q][j]);
      }
    }
    DRREC_DEVICE_UNROLL
    for (Index q = 0; q < warp_queries; ++q) {
      if (q >= owned) break;
      const Shortlist<T> list = list_of(q);
      const T threshold = list.threshold();
      Chunk<T, lane_items> scores;
      unsigned above = 0;
      DRREC_DEVICE_UNROLL
      for (Index j = 0; j < lane_items; ++j) {
        scores.values[j] = best[q][j];
        above |= best[q][j] > threshold ? 1U << j : 0;
      }
      if (!__any_sync(all_lanes, above != 0)) continue;
      DRREC_DEVICE_NO_UNROLL
      for (Index j = 0; j < lane_items; ++j) {
        if (!__any_sync(all_lanes, (above >> j & 1) != 0)) continue;
        offer(task, first + q, list, first_item + (j * warp_size + lane_in_warp()), scores.pick(j));
      }
    }
  }

  for (Index q = 0; shared_lists && q < owned; ++q) {
    for (Index i = lane_in_warp(); i < k; i += warp_size) {
      output_of(q).scores[i] = list_of(q).scores[i];
      output_of(q).ids[i] = list_of(q).ids[i];
    }
  }
}

/// The parts' lists hold items of equal score in ascending order, as a `Shortlist` expects.
template <std::floating_point T>
struct MergeLists {
  Rows<const T> part_scores;
  Rows<const Index> part_ids;
  Rows<T> scores;
  Rows<Index> ids;

  __device__ void operator()(Lanes<T> /*lanes*/, Index query) const {
    const Shortlist<T> list{scores.row(query), ids.row(query), ids.cols()};
    list.clear();
    for (Index first = 0; first < part_ids.cols(); first += warp_size) {
      const Index place = first + lane_in_warp();
      const T score = place < part_ids.cols() ? part_scores.row(query)[place] : -infinity<T>;
      const bool passes = score > list.threshold();
      list.take(passes, score, passes ? part_ids.row(query)[place] : no_index);
    }
  }
};

class Ranker {
 public:
  template <std::floating_point T>
  void top_k(const Stream& stream, const ScoredTopK<T>& task) {
    const Index queries = task.ids.rows(), k = task.ids.cols();
    if (queries == 0 || k == 0) return;
    const Split split = split_for(stream, queries, task.items.rows(), k);
    if (split.parts == 1) return rank_parts(stream, task, split);
    ScoredTopK<T> apart = task;
    const Index width = split.parts * k;
    apart.ids = {ids_.get<Index>(stream, Size{queries} * width), queries, width};
    apart.scores = {scores_.get<T>(stream, Size{queries} * width), queries, width};
    rank_parts(stream, apart, split);
    for_each_row<T>(stream, queries, MergeLists<T>{apart.scores, apart.ids, task.scores, task.ids});
  }

 private:
  /// Enough parts for two blocks on each multiprocessor, provided that each has several items for every place
  /// on its list.
  static Split split_for(const Stream& stream, Index queries, Index items, Index k) {
    const Size wanted = ceil_div(2 * Size{stream.multiprocessors()}, ceil_div(queries, tile_queries));
    const Size part_items = ceil_div(max(ceil_div(items, wanted), 4 * Size{k}), tile_items) * tile_items;
    return {static_cast<Index>(max<Size>(ceil_div(items, part_items), 1)), part_items};
  }

  template <std::floating_point T>
  static void rank_parts(const Stream& stream, const ScoredTopK<T>& task, Split split) {
    constexpr std::size_t most_shared = 64 << 10;  // What every GPU from sm_75 on can give a block.
    constexpr std::size_t tiles = (tile_queries + tile_items) * tile_stride<T> * sizeof(T);
    const std::size_t lists = tile_queries * (sizeof(T) + sizeof(Index)) * (task.ids.cols() / split.parts);
    const bool shared_lists = tiles + lists <= most_shared;
    const Grid grid{ceil_div(task.ids.rows(), tile_queries) * split.parts, block_threads,
                    shared_lists ? tiles + lists : tiles};
    stream.launch(task.vectors_per_query > 1 ? top_k_kernel<true, T> : top_k_kernel<false, T>, grid, task,
                  split, shared_lists);
  }

  Scratch ids_, scores_;
};

}  // namespace drrec::detail::cuda
