#pragma once

#include <string>
#include <vector>

#include "drrec/backend/buffer.hpp"
#include "drrec/core/tensors.hpp"

namespace drrec::detail {

/// The `StateVisitor` behind checkpoints. It copies state to `tensors` or, if `loading`, from them.
template <Backend B>
struct StateCopy {
  B& backend;
  Tensors& tensors;
  bool loading;

  template <Storable T>
  void operator()(const std::string& name, SpanOn<T, B> values) {
    if (!loading) return tensors.add(name, to_host(backend, values));
    backend.copy(values.data(), tensors.get<T>(name, {values.size()}).data(), values.size() * sizeof(T));
    backend.synchronize();
  }

  void operator()(const std::string& name, Size& counter) {
    if (!loading) return tensors.add(name, std::vector<Size>{counter});
    counter = tensors.get<Size>(name, {1})[0];
    require(counter >= 0 && counter < Size{1} << 60, "its ", name, " is out of range");
  }

  void operator()(const std::string& name, std::vector<double>& numbers) {
    if (!loading) return tensors.add(name, numbers);
    const Span<const double> stored = tensors.get<double>(name);
    numbers.assign(stored.begin(), stored.end());
  }
};

}  // namespace drrec::detail
