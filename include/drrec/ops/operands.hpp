#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

#include "drrec/backend/buffer.hpp"

/// What the operations accept. An operation takes its scalar type from its output, and its inputs convert to
/// read-only views of that type.
namespace drrec::ops {

/// Whether a product replaces its output, `Write::overwrite`, or is added to it, `Write::add`.
using Write = detail::Write;

/// The scalar type of a matrix, an array or a view.
template <std::destructible Operand>
using Scalar = std::remove_cvref_t<decltype(*std::declval<Operand&>().data())>;

/// A writable matrix of `float` or `double` in the memory of back end B.
template <class M, class B>
concept OutputMatrix = std::floating_point<Scalar<M>> && std::convertible_to<M&, MatrixOn<Scalar<M>, B>>;

/// A writable array of `float` or `double` in the memory of back end B.
template <class A, class B>
concept OutputArray = std::floating_point<Scalar<A>> && std::convertible_to<A&, SpanOn<Scalar<A>, B>>;

/// Either of the two, for an operation that treats each element alone.
template <class O, class B>
concept Output = OutputMatrix<O, B> || OutputArray<O, B>;

/// An array of `float` or `double` in the memory of back end B, which need not be writable.
template <class A, class B>
concept ReadableArray =
    std::floating_point<Scalar<A>> && std::convertible_to<const A&, SpanOn<const Scalar<A>, B>>;

/// A read-only matrix with the scalar type of the output O.
template <std::destructible O, Backend B>
using InputMatrix = MatrixOn<const Scalar<O>, B>;
/// A read-only array with the scalar type of the output O.
template <std::destructible O, Backend B>
using InputArray = SpanOn<const Scalar<O>, B>;
/// `InputMatrix` if the output O is a matrix, and otherwise `InputArray`.
template <std::destructible O, Backend B>
using InputLike = std::conditional_t<OutputMatrix<O, B>, InputMatrix<O, B>, InputArray<O, B>>;

}  // namespace drrec::ops
