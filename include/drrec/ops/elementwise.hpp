#pragma once

#include "drrec/backend/deferred_sum.hpp"
#include "drrec/ops/detail/checks.hpp"
#include "drrec/ops/detail/elements.hpp"

/// Operations on each element of matrices of one shape, or of arrays of one size. An output may be one of the
/// inputs, and must otherwise not overlap them.
namespace drrec::ops {

/// Sets each element of `out` to `value`.
template <Backend B, Output<B> O>
void fill(B& backend, double value, O&& out) {
  using T = Scalar<O>;
  const auto view = detail::output_view<B>("fill: out", out);
  if constexpr (OutputMatrix<O, B>) {
    backend.for_each_row(detail::Work<T>{view.rows(), view.cols()},
                         detail::Fill<T>{view, static_cast<T>(value)});
  } else {
    backend.for_each(view.size(), detail::FillArray<T>{view.data(), static_cast<T>(value)});
  }
}

/// out = x.
template <Backend B, Output<B> O>
void copy(B& backend, InputLike<O, B> x, O&& out) {
  using T = Scalar<O>;
  const auto view = detail::output_view<B>("copy: out", out);
  detail::require_alike("copy: x", x, view);
  if (x.data() == view.data()) return;
  if constexpr (OutputMatrix<O, B>) {
    backend.for_each_row(detail::Work<T>{view.rows(), view.cols()}, detail::CopyRows<T>{x, view});
  } else {
    backend.copy(view.data(), x.data(), x.size() * sizeof(T));
  }
}

/// out = factor x.
template <Backend B, Output<B> O>
void scale(B& backend, double factor, InputLike<O, B> x, O&& out) {
  using T = Scalar<O>;
  const auto view = detail::output_view<B>("scale: out", out);
  detail::require_alike("scale: x", x, view);
  detail::map_elements<true, B, T>(backend, detail::Scaled<T>{static_cast<T>(factor)}, view,
                                   std::index_sequence<0>{}, x);
}

/// y += scale x.
template <Backend B, Output<B> O>
void add_scaled(B& backend, double scale, InputLike<O, B> x, O&& y) {
  using T = Scalar<O>;
  const auto view = detail::output_view<B>("add_scaled: y", y);
  detail::require_alike("add_scaled: x", x, view);
  detail::map_elements<true, B, T>(backend, detail::Scaled<T>{static_cast<T>(scale)}, view,
                                   std::index_sequence<0, 1>{}, x, InputLike<O, B>(view));
}

/// Overwrites each element of `out` with the product of those of `a` and `b`.
template <Backend B, Output<B> O>
void multiply_elements(B& backend, InputLike<O, B> a, InputLike<O, B> b, O&& out) {
  const auto view = detail::output_view<B>("multiply_elements: out", out);
  detail::require_alike("multiply_elements: a", a, view);
  detail::require_alike("multiply_elements: b", b, view);
  detail::map_elements<true, B, Scalar<O>>(backend, detail::Product{}, view, std::index_sequence<0, 1>{}, a,
                                           b);
}

/// A function that is copied to the device and called there, in no fixed order. For a GPU, its call operator
/// must be marked DRREC_HOST_DEVICE. It must not throw.
template <class F, class... Arguments>
concept Functor = std::is_trivially_copy_constructible_v<F> && std::invocable<const F&, Arguments...>;

/// How `map` calls its functor.
enum class Mapping {
  scalars,
  /// On the CPU, with a SIMD register for each argument. The call operator must take `auto`, and may use
  /// arithmetic and the functions of `ops::math`.
  simd
};

/// Overwrites each element of `out` with f(x, more...) of the inputs' elements at the same position.
template <Mapping How = Mapping::scalars, Backend B, Output<B> O,
          std::convertible_to<InputLike<O, B>>... More, Functor<Scalar<O>, Scalar<More>...> F>
void map(B& backend, F f, O&& out, InputLike<O, B> x, const More&... more) {
  using In = InputLike<O, B>;
  const auto view = detail::output_view<B>("map: out", out);
  detail::require_alike("map: x", x, view);
  (detail::require_alike("map: an input after x", In(more), view), ...);
  detail::map_elements<How == Mapping::simd>(backend, f, detail::Elements<Scalar<O>>(view),
                                             std::index_sequence_for<In, More...>{}, x, In(more)...);
}

/// Calls f(i) for each i below `count`, for work that no other operation does. No call may write what
/// another reads or writes.
template <Backend B, Functor<Size> F>
void for_each(B& backend, Size count, F f) {
  detail::require(count >= 0, "for_each: count is negative, ", count);
  backend.for_each(count, f);
}

/// `scale` times the sum of an array. The terms are read only when `value()` is called, so they must last
/// until then.
template <Backend B, ReadableArray<B> A>
[[nodiscard]] DeferredSum<B, Scalar<A>> sum(B& backend, const A& terms, double scale = 1) {
  const InputArray<A, B> view = terms;
  detail::require_well_formed("sum: terms", view);
  return {backend, view, scale};
}

}  // namespace drrec::ops
