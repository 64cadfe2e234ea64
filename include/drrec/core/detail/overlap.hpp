#pragma once

#include <cstdint>
#include <utility>

#include "drrec/core/view.hpp"

namespace drrec::detail {

/// The bytes that a view covers. Only addresses are compared, so it serves device memory too.
struct Footprint {
  template <Element T, Space S>
  Footprint(MatrixView<T, S> matrix)
      : start(reinterpret_cast<std::uintptr_t>(matrix.data())),
        rows(matrix.rows()),
        width(matrix.cols() * Size{sizeof(T)}),
        stride(rows > 1 ? matrix.stride() * Size{sizeof(T)} : width) {}

  template <Element T, Space S>
  Footprint(Span<T, S> values)
      : start(reinterpret_cast<std::uintptr_t>(values.data())),
        rows(1),
        width(values.size() * Size{sizeof(T)}),
        stride(width) {}

  std::uintptr_t start;
  Size rows, width, stride;
};

/// Whether two views of checked shape share a byte. Blocks of columns of one matrix do not.
inline bool overlap(Footprint a, Footprint b) {
  if (a.rows == 0 || a.width == 0 || b.rows == 0 || b.width == 0) return false;
  if (b.start < a.start) std::swap(a, b);
  const Size end = (a.rows - 1) * a.stride + a.width;
  if (std::cmp_greater_equal(b.start - a.start, end)) return false;
  // With equal strides, all rows of b have the same offset within a row of a, so checking one is enough.
  const Size rows = a.stride == b.stride ? 1 : b.rows;
  auto first = static_cast<Size>(b.start - a.start);
  for (Size row = 0; row < rows && first < end; ++row, first += b.stride) {
    const Size column = first % a.stride;
    if (column < a.width || column + b.width > a.stride) return true;
  }
  return false;
}

template <class A, class B>
concept MayOverlap = requires(const A& a, const B& b) {
  { overlap(a, b) } -> std::same_as<bool>;
};

template <std::copyable Output, MayOverlap<Output>... Others>
void require_apart(const char* name, const Output& output, const Others&... others) {
  require(!(overlap(others, output) || ...), name, " overlaps another argument; give it memory of its own");
}

}  // namespace drrec::detail
