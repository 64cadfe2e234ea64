#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include "drrec/core/detail/half.hpp"
#include "drrec/core/tensors.hpp"

/// A file may hold an array of `float` as F16, and one of `Index` as U16. Nothing is lost either way, and in
/// memory an array always has 32 bits.
namespace drrec::detail {

/// Offsets stay as they are, since a reader would do sums with them.
DRREC_COLD inline bool fits_16_bits(const Tensor& tensor) {
  if (tensor.dtype == dtype_of<float>())
    return std::ranges::all_of(elements_of<float>(tensor),
                               [](float value) { return from_half(to_half(value)) == value; });
  return tensor.dtype == dtype_of<Index>() && tensor.name.ends_with(".items") &&
         std::ranges::all_of(elements_of<Index>(tensor),
                             [](Index value) { return value >= 0 && value <= 0xFFFF; });
}

template <std::copyable From, std::invocable<From> Convert>
Tensor converted(Tensor tensor, std::string_view dtype, const Convert& convert) {
  using To = std::invoke_result_t<Convert, From>;
  const Span<const From> from = elements_of<From>(tensor);
  const std::shared_ptr<To[]> to(new To[from.size()]);  // NOLINT(*-avoid-c-arrays): a vector would be zeroed.
  std::transform(from.begin(), from.end(), to.get(), convert);
  tensor.dtype = dtype;
  tensor.bytes = {reinterpret_cast<const char*>(to.get()), from.size() * sizeof(To)};
  tensor.owner = to;
  return tensor;
}

/// It must fit.
DRREC_COLD inline Tensor narrowed(const Tensor& tensor) {
  if (tensor.dtype == dtype_of<float>())
    return converted<float>(tensor, "F16", [](float value) { return to_half(value); });
  return converted<Index>(tensor, "U16", [](Index value) { return static_cast<std::uint16_t>(value); });
}

inline Tensor widened(const Tensor& tensor) {
  if (tensor.dtype == "F16")
    return converted<std::uint16_t>(tensor, dtype_of<float>(),
                                    [](std::uint16_t half) { return from_half(half); });
  if (tensor.dtype == "U16")
    return converted<std::uint16_t>(tensor, dtype_of<Index>(),
                                    [](std::uint16_t value) { return Index{value}; });
  return tensor;
}

}  // namespace drrec::detail
