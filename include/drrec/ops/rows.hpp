#pragma once

#include "drrec/backend/detail/softmax.hpp"
#include "drrec/backend/detail/unit_rows.hpp"
#include "drrec/ops/detail/checks.hpp"

namespace drrec {
namespace detail {

template <std::floating_point T>
struct ScaleEachRow {
  const T* scales;
  Rows<const T> x;
  Rows<T> y;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index i) const {
    const T scale = scales[i];
    lanes.each(x.cols(), [&](auto at) { at.store(y.row(i), scale * at(x.row(i))); });
  }
};

template <std::floating_point T>
struct SoftmaxOfDenseRow {
  Rows<T> values;
  DRREC_HOST_DEVICE void operator()(auto lanes, Index i) const {
    softmax(lanes, values.cols(), values.row(i));
  }
};

template <std::floating_point T>
struct SoftmaxGradientOfDenseRow {
  Rows<const T> shares;
  Rows<T> gradient;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index i) const {
    softmax_gradient(lanes, shares.cols(), shares.row(i), gradient.row(i));
  }
};

}  // namespace detail

/// Operations that treat each row of a matrix as a vector.
namespace ops {

/// Overwrites out[i] with the dot product of row i of `a` and row i of `b`.
template <Backend B, OutputArray<B> O>
void row_dots(B& backend, InputMatrix<O, B> a, InputMatrix<O, B> b, O&& out) {
  using T = Scalar<O>;
  const SpanOn<T, B> dots = out;
  detail::require_well_formed("row_dots: a", a);
  detail::require_shape("row_dots: b", b, a.rows(), a.cols());
  detail::require_size("row_dots: out", dots, a.rows());
  detail::require_apart("row_dots: out", dots, a, b);
  backend.for_each_row(detail::Work<T>{a.rows(), a.cols()}, detail::DotRowPairs<T>{a, b, dots.data()});
}

/// Overwrites row i of `y` with scales[i] times row i of `x`. `y` may be `x`.
template <Backend B, OutputMatrix<B> O>
void scale_rows(B& backend, InputArray<O, B> scales, InputMatrix<O, B> x, O&& y) {
  using T = Scalar<O>;
  const auto rows = detail::output_view<B>("scale_rows: y", y);
  detail::require_alike("scale_rows: x", x, rows);
  detail::require_size("scale_rows: scales", scales, x.rows());
  detail::require_apart("scale_rows: y", rows, scales);
  backend.for_each_row(detail::Work<T>{x.rows(), x.cols()}, detail::ScaleEachRow<T>{scales.data(), x, rows});
}

/// Overwrites each row of `y` with s x, and its element of `scales` with s = 1 / max(|x|, 1e-12). A row of
/// zeros stays zero. `y` may be `x`.
template <Backend B, OutputMatrix<B> O>
void unit_rows(B& backend, InputMatrix<O, B> x, O&& y, SpanOn<Scalar<O>, B> scales) {
  using T = Scalar<O>;
  const auto rows = detail::output_view<B>("unit_rows: y", y);
  detail::require_alike("unit_rows: x", x, rows);
  detail::require_size("unit_rows: scales", scales, x.rows());
  detail::require_apart("unit_rows: scales", scales, x, rows);
  backend.for_each_row(detail::Work<T>{x.rows(), x.cols()}, detail::UnitRows<T>{x, rows, scales.data()});
}

/// Turns `gradient` from d_y into d_x = s (d_y - (y . d_y) y), in place. Pass what `unit_rows` wrote.
template <Backend B, OutputMatrix<B> O>
void unit_rows_backward(B& backend, InputMatrix<O, B> y, InputArray<O, B> scales, O&& gradient) {
  using T = Scalar<O>;
  const auto rows = detail::output_view<B>("unit_rows_backward: gradient", gradient);
  detail::require_shape("unit_rows_backward: y", y, rows.rows(), rows.cols());
  detail::require_size("unit_rows_backward: scales", scales, y.rows());
  detail::require_apart("unit_rows_backward: gradient", rows, y, scales);
  backend.for_each_row(detail::Work<T>{y.rows(), y.cols()},
                       detail::UnitRowsGradient<T>{y, scales.data(), rows});
}

/// Replaces each row with its softmax.
template <Backend B, OutputMatrix<B> O>
void softmax_rows(B& backend, O&& values) {
  using T = Scalar<O>;
  const auto rows = detail::output_view<B>("softmax_rows: values", values);
  backend.for_each_row(detail::Work<T>{rows.rows(), 4 * Size{rows.cols()} + 64},
                       detail::SoftmaxOfDenseRow<T>{rows});
}

/// Turns `gradient` from that of `shares`, which `softmax_rows` wrote, into that of its input.
template <Backend B, OutputMatrix<B> O>
void softmax_rows_backward(B& backend, InputMatrix<O, B> shares, O&& gradient) {
  using T = Scalar<O>;
  const auto rows = detail::output_view<B>("softmax_rows_backward: gradient", gradient);
  detail::require_shape("softmax_rows_backward: shares", shares, rows.rows(), rows.cols());
  detail::require_apart("softmax_rows_backward: gradient", rows, shares);
  backend.for_each_row(detail::Work<T>{rows.rows(), Size{rows.cols()} + 16},
                       detail::SoftmaxGradientOfDenseRow<T>{shares, rows});
}

}  // namespace ops
}  // namespace drrec
