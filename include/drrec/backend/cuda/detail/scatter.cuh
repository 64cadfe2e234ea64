#pragma once

#include <bit>

#include "drrec/backend/cuda/detail/keys.cuh"
#include "drrec/backend/cuda/detail/spmm.cuh"

namespace drrec::detail::cuda {

/// A block owns the keys whose low bits are its number, and gives each of them to a warp.
template <Index N, std::floating_point T>
__global__ void __launch_bounds__(block_threads, 1) short_scatter_kernel(ScatterAdd<T> s) {
  const OwnedEntries owned = sort_owned(
      s.keys, s.count, [](Index key) { return (key & (gridDim.x - 1)) == blockIdx.x ? key : no_index; });
  for (Index first = warp_in_block(); first < owned.count; first += block_warps) {
    const Index key = owned.key(first);
    if (first > 0 && owned.key(first - 1) == key) continue;
    const auto term = [&](Index k) {
      const Index e = owned.entry(first + k);
      return Term<T>{s.source(e), s.weight(e)};
    };
    weighted_sum<N>(s.x, owned.count_up_to(key) - first, term,
                    [&](Index column, T sum) { s.y.row(key)[column] += sum; });
  }
}

/// Writes a scatter's sorted entries as a CSR matrix.
template <std::floating_point T>
struct StoreScatterMatrix {
  ScatterAdd<T> scatter;
  SortedKeys sorted;
  Index* offsets;
  Index* columns;  ///< Holds the sorted order on entry.
  T* values;

  __device__ void operator()(Size i) const {
    if (i <= scatter.y.rows()) offsets[i] = sorted.count_below(i);
    if (i >= scatter.count) return;
    const Index e = columns[i];
    columns[i] = scatter.source(e);
    values[i] = scatter.weight(e);
  }
};

/// Scatters as a gather by destination row, so no floating-point atomics decide the order of a sum.
class Scatterer {
 public:
  template <std::floating_point T>
  void add(const Stream& stream, KeySorter& sorter, OwnSpmm& spmm, const ScatterAdd<T>& s) {
    const Index rows = s.y.rows();
    if (s.count == 0 || rows == 0) return;
    if (s.count <= short_sort_count) {
      const unsigned blocks = std::bit_ceil(static_cast<unsigned>(min(rows, short_sort_blocks(s.count))));
      stream.launch(has_wide_rows(s.x) ? short_scatter_kernel<wide<T>, T> : short_scatter_kernel<1, T>,
                    {blocks, block_threads, short_sort_bytes(s.count)}, s);
      return;
    }
    auto* offsets = offsets_.get<Index>(stream, Size{rows} + 1);
    auto* columns = columns_.get<Index>(stream, s.count);
    T* values = values_.get<T>(stream, s.count);
    const SortedKeys sorted =
        sorter.sort(stream, Span<const Index, Anywhere>(s.keys, s.count), rows, columns);
    for_each(stream, max<Size>(Size{rows} + 1, s.count),
             StoreScatterMatrix<T>{s, sorted, offsets, columns, values});
    spmm.multiply(stream, Spmm<T>{{rows, s.x.rows(), s.count, offsets, columns}, values, s.x, s.y, s.y});
  }

 private:
  Scratch offsets_, columns_, values_;
};

}  // namespace drrec::detail::cuda
