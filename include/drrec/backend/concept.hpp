#pragma once

#include <concepts>
#include <cstddef>

#include "drrec/core/detail/math.hpp"
#include "drrec/core/detail/overlap.hpp"
#include "drrec/core/view.hpp"

namespace drrec {
namespace detail {

/// Describes the work of a `for_each_row` call. The CPU uses it to split the rows into tasks of equal cost.
template <std::floating_point T>
struct Work {
  Index rows = 0;
  Size cost = 1;                   ///< Scalars touched for a row or, with `offsets`, for an entry.
  const Index* offsets = nullptr;  ///< For rows of uneven length: where each one's entries start.
};

/// Which rows of a table a gather reads: ids[0] to ids[count - 1]. `no_index` reads row 0, so its weight must
/// be zero or its result dropped.
struct Picks {
  const Index* ids;
  Index count;
  /// How far `ids` may be read, at least `count`. The CPU uses the extra entries to prefetch for the next
  /// row.
  Size readable;

  /// `ids` must be in ascending order.
  [[nodiscard]] DRREC_HOST_DEVICE bool contains(Index id) const {
    const Index place = count_at_most(count, id, [this](Index k) { return ids[k]; });
    return place > 0 && ids[place - 1] == id;
  }

  /// The non-negative integer with this rank among those missing from `ids`, which must be in ascending
  /// order. It relies on ids[k] - k integers being missing below ids[k].
  [[nodiscard]] DRREC_HOST_DEVICE Index absent(Index rank) const {
    return rank + count_at_most(count, rank, [this](Index k) { return ids[k] - k; });
  }
};

/// The indices of a CSR matrix, in a back end's memory.
struct Pattern {
  Index rows = 0;
  Index cols = 0;
  Index entries = 0;
  const Index* offsets = nullptr;
  const Index* columns = nullptr;
  bool distinct = false;  ///< True if it is known that no row has a column twice.

  [[nodiscard]] DRREC_HOST_DEVICE Index length(Index row) const { return offsets[row + 1] - offsets[row]; }

  [[nodiscard]] DRREC_HOST_DEVICE Picks picks(Index row) const {
    return {columns + offsets[row], length(row), entries - offsets[row]};
  }

  /// Each row's columns must be in ascending order.
  [[nodiscard]] DRREC_HOST_DEVICE bool contains(Index row, Index column) const {
    return picks(row).contains(column);
  }
};

enum class Write { overwrite, add };

/// A matrix to gather rows from. If it is `halved`, each `T` holds two 16-bit values, and only the CPU's
/// gathers can read it. `cols()` still counts the values.
template <Element T>
struct Table : Rows<T> {
  Table() = default;
  DRREC_HOST_DEVICE Table(Rows<T> rows, bool is_halved, bool is_reordered = false)
      : Rows<T>(rows), halved(is_halved), reordered(is_reordered) {}

  template <Element U>
  DRREC_HOST_DEVICE Table(const Table<U>& other) : Table(Rows<T>(other), other.halved, other.reordered) {}

  template <Element U, Space S>
  DRREC_HOST_DEVICE Table(const MatrixView<U, S>& rows) : Rows<T>(rows) {}

  bool halved = false;
  /// Whether its rows are in the order in which a graph computes them, and not in that of the nodes.
  bool reordered = false;
};

/// y = scale (addend + A x). `addend` may be empty, or `y` itself. Those two may be halved only if `x` is.
template <std::floating_point T>
struct Spmm {
  Pattern pattern;
  const T* values;
  Table<const T> x;
  Table<T> y;
  Table<const T> addend = {};
  T scale = 1;
  Pattern more = {};  ///< Further entries of each row, if it has rows. Their values follow the others.
  /// On the CPU: each row's place in `y` and `addend`, unless they are `reordered`. Null: its own.
  const Index* targets = nullptr;
};

/// y[keys[e]] += weights[e] x[source(e)] for each e whose key is not `no_index`, in an order fixed by the
/// keys.
template <std::floating_point T>
struct ScatterAdd {
  Index count;
  const Index* keys;
  const T* weights;  ///< Null: all ones.
  Table<const T> x;
  Rows<T> y;
  const Index* sources = nullptr;  ///< Null: each row of x serves `per_source` entries in turn.
  Index per_source = 1;
  bool keys_recur = false;  ///< A hint that most keys have occurred shortly before.

  [[nodiscard]] DRREC_HOST_DEVICE Index source(Index e) const {
    return sources != nullptr ? sources[e] : e / per_source;
  }
  [[nodiscard]] DRREC_HOST_DEVICE T weight(Index e) const { return weights != nullptr ? weights[e] : T(1); }
};

/// c = op(a) op(b), or c += op(a) op(b).
template <std::floating_point T>
struct Gemm {
  Rows<const T> a;
  Rows<const T> b;
  Rows<T> c;
  bool transpose_a = false;
  bool transpose_b = false;
  Write write = Write::overwrite;
  const T* packed_b = nullptr;  ///< With `transpose_b`: `b` as the back end's `pack` arranged it, or null.
  /// All three matrices are this many equal blocks of rows, and each block of `c` is a product of its own.
  Index batches = 1;

  [[nodiscard]] Index depth() const { return transpose_a ? a.rows() / batches : a.cols(); }

  [[nodiscard]] Gemm batch(Index n) const {
    const auto block = [&](auto all) {
      return all.middle_rows(all.rows() / batches * n, all.rows() / batches);
    };
    return {block(a), block(b), block(c), transpose_a, transpose_b, write};
  }
};

/// For each row of `ids`, the items with the largest dot products, best first, ties to the lower row of
/// `items`. A short list ends in `no_index`.
template <std::floating_point T>
struct ScoredTopK {
  Rows<const T> queries;
  Index vectors_per_query;  ///< An item's score is its largest over this many adjacent rows of `queries`.
  Rows<const T> items;
  const Index* item_ids;  ///< Each row's ID in `ids` and `excluded`. If null, the row's index.
  Pattern excluded;       ///< A row for each query, in ascending order.
  Rows<Index> ids;
  Rows<T> scores;
  const T* packed_items = nullptr;  ///< `items` as the back end's `pack` arranged them, or null.

  [[nodiscard]] DRREC_HOST_DEVICE Index id(Index row) const {
    return item_ids != nullptr ? item_ids[row] : row;
  }
};

/// For each sample s, with m_j its j-th row of `vectors` and w its weight: the sum over j < k of
/// HSIC(w m_j, w m_k), the coordinates being the observations, and its derivative by w.
template <std::floating_point T>
struct WithinSampleHsic {
  Index samples;
  Index interests;
  Rows<const T> vectors;
  const T* weights;
  T inverse_sigma_squared;
  T* values;
  T* d_weights;
};

/// The within-sample HSIC kernel keeps a few values for each interest in shared memory.
inline constexpr Index most_interests = 16;

/// A kernel's argument that changes from step to step. A step that is replayed finds it in device memory.
template <std::copyable V>
struct Stepwise {
  V value;
  const V* replayed = nullptr;

  [[nodiscard]] DRREC_HOST_DEVICE V get() const {
    if (replayed != nullptr) return *replayed;
    return value;
  }
};

/// Stand-ins for a caller's functors in the concept below.
struct AnyElementFunctor {
  DRREC_HOST_DEVICE void operator()(Size /*i*/) const {}
};
struct AnyRowFunctor {
  DRREC_HOST_DEVICE void operator()(auto /*lanes*/, Index /*row*/) const {}
};

}  // namespace detail

/// What a component needs from `Cpu` or `Cuda`. Use it to constrain templates; its members are not public
/// API.
///
/// A functor of `for_each` that does much for each element says so in a static member `cost`, as in `Work`.
///
/// `for_each_row` calls `functor(lanes, row)`, where `lanes` is SIMD registers on the CPU and a warp on CUDA:
///
///   lanes.each(n, f)        f(at) over n positions; at(p) loads from p, at.store(p, value) stores
///   lanes.sum(n, f)         the sum of what f(at) returns; lanes.largest(n, f) the largest
///   lanes.dot(n, a, b)      the dot product of two arrays
///   lanes.each_index(n, f)  f(k) for each k below n, for integer and gather work
///   lanes.set(p, value)     one scalar store
///   lanes.prefetch(p, n)    a hint that n values from p will soon be read
///   lanes.absent(picks, n, f, out)                    out[k] = picks.absent(f(k)); f may be called past n
///   lanes.each_present(picks, n, values, f)           f(k) for each of n values that is among sorted picks
///   lanes.dots(query, table, picks, out)              out[k] = query . table[picks[k]]
///   lanes.combine(weights, table, picks, out, write)  out (+)= sum of weights[k] table[picks[k]]
///
/// Whatever one of these stores, the next one and the functor's own code can read.
///
/// `repeat(recording, shape, step)` calls `step`, or replays the work that it queued last time. Steps of one
/// `shape` must queue the same work on the same memory, but for their `stepwise(value_at)` values. For the
/// n-th replay after the recorded step, those are `value_at(n)`. The caller calls `forget()` whenever
/// anything else may have moved that memory.
template <class B>
concept Backend = requires(B& backend, void* memory, std::size_t bytes, Index count, Index* indices,
                           Span<const Index, detail::Anywhere> keys, float* values,
                           typename B::SparsePlan& plan, typename B::Recording& recording, void (*step)(),
                           Size (*value_at)(Size)) {
  requires detail::Space<typename B::Space>;
  { B::allocate(bytes) } -> std::same_as<void*>;
  B::deallocate(memory);
  backend.copy(memory, memory, bytes);  // Any direction. Host memory is safe to touch after synchronize().
  backend.synchronize();
  { B::cache_tile } -> std::convertible_to<Index>;  // The side of a square work tile that stays in cache.

  backend.for_each(Size{}, detail::AnyElementFunctor{});
  backend.for_each_row(detail::Work<float>{}, detail::AnyRowFunctor{});
  { backend.sum(values, Size{}) } -> std::same_as<double>;  // Waits for the device.
  backend.inclusive_scan(indices, count);
  backend.count_keys(keys, count, indices);             // counts[key]; `no_index` is skipped.
  backend.group_by_key(keys, count, indices, indices);  // Offsets by key and a stable order; `no_index` last.
  backend.sort_by_key(keys, count, indices);            // That order alone, with no pass over unused keys.

  backend.repeat(recording, Size{}, step);
  recording.forget();
  { backend.stepwise(value_at) } -> std::same_as<detail::Stepwise<Size>>;

  // A plan serves one pattern, which must not change.
  backend.spmm(std::declval<detail::Spmm<float>>(), plan);
  backend.sddmm(detail::Pattern{}, detail::Rows<const float>{}, detail::Rows<const float>{}, values, plan);
  backend.scatter_add(std::declval<detail::ScatterAdd<float>>());
  backend.gemm(std::declval<detail::Gemm<float>>());
  backend.top_k(std::declval<detail::ScoredTopK<float>>());
  backend.hsic(std::declval<detail::WithinSampleHsic<float>>());
};

/// A view of a matrix in the memory of back end B.
template <detail::Element T, Backend B>
using MatrixOn = MatrixView<T, typename B::Space>;
/// A view of an array in the memory of back end B.
template <detail::Element T, Backend B>
using SpanOn = Span<T, typename B::Space>;

}  // namespace drrec
