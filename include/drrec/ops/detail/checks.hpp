#pragma once

#include "drrec/ops/operands.hpp"

/// The checks that the operations share.
namespace drrec::detail {

/// Checks a matrix whose shape the other operands must follow.
template <Element T, Space S>
void require_well_formed(const char* name, MatrixView<T, S> matrix) {
  require_shape(name, matrix, matrix.rows(), matrix.cols());
}

template <Element T, Space S>
void require_well_formed(const char* name, Span<T, S> values) {
  require(values.size() >= 0, name, " has a negative size, ", values.size());
}

/// A checked view of an output.
template <Backend B, ops::Output<B> O>
auto output_view(const char* name, O& output) {
  using T = ops::Scalar<O>;
  const std::conditional_t<ops::OutputMatrix<O, B>, MatrixOn<T, B>, SpanOn<T, B>> view = output;
  require_well_formed(name, view);
  return view;
}

/// Checks that an input has the output's shape, and that it is either the output itself or apart from it.
template <Element T, Space S>
void require_alike(const char* name, MatrixView<const T, S> input, MatrixView<T, S> output) {
  require_shape(name, input, output.rows(), output.cols());
  const bool same = input.data() == output.data() && (input.rows() <= 1 || input.stride() == output.stride());
  if (!same) require_apart(name, output, input);
}

template <Element T, Space S>
void require_alike(const char* name, Span<const T, S> input, Span<T, S> output) {
  require_size(name, input, output.size());
  if (input.data() != output.data()) require_apart(name, output, input);
}

}  // namespace drrec::detail
