#pragma once

#include <cstddef>
#include <utility>

#include "drrec/backend/concept.hpp"

/// What lets one row functor serve the elements of both matrices and arrays.
namespace drrec::detail {

/// A matrix, or an array cut into rows of which the last may be short. The cuts do not depend on the number
/// of threads, so neither does the part of a vectorised loop in which an element falls.
template <Element T>
struct Elements {
  template <Space S>
  Elements(MatrixView<T, S> matrix) : rows(matrix), count(Size{matrix.rows()} * matrix.cols()) {}

  template <Space S>
  Elements(Span<T, S> values)
      : rows(values.data(), to_index("the rows of an array", ceil_div(values.size(), array_width)),
             array_width),
        count(values.size()) {}

  /// The position of row i's first element, counting row by row.
  [[nodiscard]] DRREC_HOST_DEVICE Size first(Index i) const { return Size{i} * rows.cols(); }
  [[nodiscard]] DRREC_HOST_DEVICE Index length(Index i) const {
    return static_cast<Index>(min<Size>(rows.cols(), count - first(i)));
  }

  static constexpr Index array_width = 128;
  Rows<T> rows;
  Size count;
};

/// out = f(inputs...) for each element: with scalars or, if `Simd`, with whole registers on the CPU.
template <std::floating_point T, bool Simd, std::copy_constructible F, std::size_t... Input>
struct MapElements {
  F f;
  Elements<T> out;
  Rows<const T> inputs[sizeof...(Input)];

  DRREC_HOST_DEVICE void operator()(auto lanes, Index i) const {
    T* target = out.rows.row(i);
    const T* const sources[] = {inputs[Input].row(i)...};
    if constexpr (Simd) {
      lanes.each(out.length(i), [&](auto at) { at.store(target, f(at(sources[Input])...)); });
    } else {
      lanes.each_index(out.length(i), [&](Index k) { target[k] = static_cast<T>(f(sources[Input][k]...)); });
    }
  }
};

template <std::floating_point T>
struct Scaled {
  T scale;
  DRREC_HOST_DEVICE auto operator()(auto x) const { return scale * x; }
  DRREC_HOST_DEVICE auto operator()(auto x, auto addend) const { return scale * x + addend; }
};

struct Product {
  DRREC_HOST_DEVICE auto operator()(auto a, auto b) const { return a * b; }
};

/// Runs a row functor over `out`. `cost` is the work for one element, in scalars touched.
template <Backend B, std::floating_point T, std::copy_constructible F>
void for_elements(B& backend, Elements<T> out, Size cost, const F& functor) {
  backend.for_each_row(Work<T>{out.rows.rows(), cost * out.rows.cols()}, functor);
}

template <bool Simd, Backend B, std::floating_point T, std::copy_constructible F, std::size_t... Input>
void map_elements(B& backend, const F& f, Elements<T> out, std::index_sequence<Input...> /*numbers*/,
                  const std::convertible_to<Elements<const T>> auto&... inputs) {
  for_elements(backend, out, Simd ? 2 : 4,
               MapElements<T, Simd, F, Input...>{f, out, {Elements<const T>(inputs).rows...}});
}

}  // namespace drrec::detail
