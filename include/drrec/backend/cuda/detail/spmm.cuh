#pragma once

#include "drrec/backend/cuda/detail/for_each.cuh"

/// The repeatable sparse products.
///
/// SpMM gives each row a warp. A row longer than a segment is cut wherever the entry's number is a multiple
/// of the segment length: the row's warp takes the head, and there is one more warp for each such multiple.
/// Each stores a partial sum, and the last to arrive adds them up in their order. The cuts need no analysis
/// of the pattern.
namespace drrec::detail::cuda {

inline constexpr Index segment_length = 256;

/// The memory through which the warps of a long row combine their results.
template <std::floating_point T>
struct Segments {
  Index count;
  /// Two rows per segment: the sum of the head of a row that is first cut there, then the segment's own sum.
  T* partial_sums;
  Index* arrivals;  ///< One counter per segment. Zero between launches.
};

/// The row that holds `entry`, by a search that looks at 32 offsets per iteration.
__device__ inline Index row_of_entry(Pattern pattern, Index entry) {
  Index first = 0;
  for (Index count = pattern.rows; count > 1;) {
    const Index step = (count - 1) / warp_size + 1, probe = lane_in_warp() * step;
    const bool reached = probe < count && pattern.offsets[first + probe] <= entry;
    const Index skipped = (__popc(__ballot_sync(all_lanes, reached)) - 1) * step;
    first += skipped;
    count = min(step, count - skipped);
  }
  return first;
}

/// Whether this warp is the last of `expected`. If so, it can read what the others stored before they
/// arrived.
__device__ inline bool arrives_last(Index* arrivals, Index expected) {
  __threadfence();
  __syncwarp();
  bool last = false;
  if (lane_in_warp() == 0) {
    last = atomicAdd(arrivals, 1) == expected - 1;
    if (last) *arrivals = 0;
    __threadfence();
  }
  __syncwarp();
  return __any_sync(all_lanes, last) != 0;
}

template <Index N, std::floating_point T>
__global__ void __launch_bounds__(row_threads, 1) spmm_kernel(Spmm<T> p, Segments<T> segments) {
  // Segments come first in the grid, so that the long rows do not finish last.
  const Size warp = warp_in_grid();
  const bool takes_segment = warp < segments.count;
  const Index cut = takes_segment ? static_cast<Index>(warp) * segment_length : 0;
  if (takes_segment ? cut >= p.pattern.offsets[p.pattern.rows] : warp - segments.count >= p.pattern.rows)
    return;
  const Index row = takes_segment ? row_of_entry(p.pattern, cut) : static_cast<Index>(warp - segments.count);
  const Index begin = p.pattern.offsets[row], end = p.pattern.offsets[row + 1], width = p.y.cols();
  const bool whole = end - begin <= segment_length;
  if (whole && takes_segment) return;

  const auto first_segment =
      static_cast<Index>((static_cast<unsigned>(begin) + segment_length - 1) / segment_length);
  const Index first = takes_segment ? cut : begin;
  const Index count = whole           ? end - begin
                      : takes_segment ? min(end - cut, segment_length)
                                      : first_segment * segment_length - begin;
  const Size slot = takes_segment ? 2 * warp + 1 : 2 * Size{first_segment};
  const auto finish = [&](Index column, T sum) {
    p.y.row(row)[column] = p.scale * (p.addend.rows() > 0 ? sum + p.addend.row(row)[column] : sum);
  };
  weighted_sum<N>(p.x, count, ListedTerms<T>{p.pattern.columns + first, p.values + first},
                  [&](Index column, T sum) {
                    if (whole) {
                      finish(column, sum);
                    } else {
                      segments.partial_sums[slot * width + column] = sum;
                    }
                  });
  if (whole) return;

  const Index parts = (end - 1) / segment_length - first_segment + 2;
  if (!arrives_last(segments.arrivals + first_segment, parts)) return;
  const Rows<const T> partial_sums(segments.partial_sums + 2 * Size{first_segment} * width, 2 * parts, width);
  weighted_sum<N>(
      partial_sums, parts,
      [](Index part) {
        return Term<T>{max(2 * part - 1, 0), 1};
      },
      finish);
}

class OwnSpmm {
 public:
  /// `pattern.entries` may be an upper bound.
  template <std::floating_point T>
  void multiply(const Stream& stream, const Spmm<T>& product) {
    const auto count = static_cast<Index>(ceil_div(product.pattern.entries, segment_length));
    const Segments<T> segments{count, partial_sums_.get<T>(stream, 2 * Size{count} * product.y.cols()),
                               arrivals(stream, count)};
    const Grid grid{ceil_div(Size{count} + product.pattern.rows, row_warps), row_threads};
    stream.launch(has_wide_rows(product.x) ? spmm_kernel<wide<T>, T> : spmm_kernel<1, T>, grid, product,
                  segments);
  }

 private:
  Index* arrivals(const Stream& stream, Index count) {
    if (count > zeroed_) {
      zeroed_ = 0;
      stream.zero(arrivals_.get<Index>(stream, count), count);
      zeroed_ = count;
    }
    return arrivals_.get<Index>(stream, count);
  }

  Scratch partial_sums_, arrivals_;
  Index zeroed_ = 0;
};

template <std::floating_point T>
struct SddmmRow {
  Pattern pattern;
  Rows<const T> a;
  Rows<const T> b;
  T* out;
  __device__ void operator()(Lanes<T> lanes, Index row) const {
    lanes.dots(a.row(row), b, pattern.picks(row), out + pattern.offsets[row]);
  }
};

}  // namespace drrec::detail::cuda
