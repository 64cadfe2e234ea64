#pragma once

#include "drrec/ops/detail/checks.hpp"

namespace drrec {
namespace detail {

template <std::floating_point T>
struct GatherRowsOrZeros {
  Rows<const T> table;
  const Index* ids;
  Rows<T> out;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index k) const {
    if (const Index coming = ids[k + min(out.rows() - 1 - k, 4)]; coming != no_index)
      lanes.prefetch(table.row(coming), table.cols());
    if (ids[k] == no_index) return Fill<T>{out, 0}(lanes, k);
    CopyRows<T>{table.middle_rows(ids[k], 1), out.middle_rows(k, 1)}(lanes, 0);
  }
};

}  // namespace detail

namespace ops {

/// Overwrites row k of `out` with row ids[k] of `table`, or with zeros where the ID is `no_index`.
template <Backend B, OutputMatrix<B> O>
void gather_rows(B& backend, InputMatrix<O, B> table, SpanOn<const Index, B> ids, O&& out) {
  using T = Scalar<O>;
  const MatrixOn<T, B> rows = out;
  detail::require_well_formed("gather_rows: table", table);
  detail::require_shape("gather_rows: out", rows, ids.size(), table.cols());
  detail::require_indices("gather_rows: ids", ids, no_index, table.rows());
  detail::require_apart("gather_rows: out", rows, table);
  backend.for_each_row(detail::Work<T>{rows.rows(), rows.cols()},
                       detail::GatherRowsOrZeros<T>{table, ids.data(), rows});
}

/// Adds row k of `x` to row ids[k] of `table`, unless the ID is `no_index`. This is the backward pass of
/// `gather_rows`. IDs may repeat, and the order of each sum is fixed.
template <Backend B, OutputMatrix<B> O>
void scatter_add_rows(B& backend, InputMatrix<O, B> x, SpanOn<const Index, B> ids, O&& table) {
  const auto rows = detail::output_view<B>("scatter_add_rows: table", table);
  detail::require_shape("scatter_add_rows: x", x, ids.size(), rows.cols());
  detail::require_indices("scatter_add_rows: ids", ids, no_index, rows.rows());
  detail::require_apart("scatter_add_rows: table", rows, x);
  backend.scatter_add(detail::ScatterAdd<Scalar<O>>{x.rows(), ids.data(), nullptr, x, rows});
}

}  // namespace ops
}  // namespace drrec
