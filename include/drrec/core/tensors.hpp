#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "drrec/core/view.hpp"

namespace drrec {
namespace detail {

using Shape = std::vector<Size>;

template <class T>
concept Storable = std::same_as<T, float> || std::same_as<T, double> || std::same_as<T, Index> ||
    std::same_as<T, Size> || std::same_as<T, char>;

/// The name that safetensors gives a type.
template <Storable T>
constexpr const char* dtype_of() {
  if (std::floating_point<T>) return sizeof(T) == 4 ? "F32" : "F64";
  return sizeof(T) == 1 ? "U8" : (sizeof(T) == 4 ? "I32" : "I64");
}

template <Storable T>
std::string_view bytes_of(Span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

/// A shape as JSON: [24,9].
DRREC_COLD inline std::string shape_text(const Shape& shape) {
  std::string text = "[";
  for (const Size length : shape) text += sentence(text.size() > 1 ? "," : "", length);
  return text += ']';
}

struct Tensor {
  std::string name;
  std::string_view dtype;
  Shape shape;
  std::string_view bytes;
  std::shared_ptr<const void> owner;
};

/// The tensor's type must be `T`.
template <std::copyable T>
Span<const T> elements_of(const Tensor& tensor) {
  return {reinterpret_cast<const T*>(tensor.bytes.data()),
          static_cast<Size>(tensor.bytes.size() / sizeof(T))};
}

}  // namespace detail

/// Arrays on the host, by name: what a model file or a checkpoint holds. The arrays cannot be changed, so
/// copies share them. Their elements are `float`, `double`, `Index`, `Size` or `char`.
class Tensors {
 public:
  /// Adds an array, or replaces the one of this name. With no shape it is flat.
  template <detail::Storable T>
  void add(std::string_view name, std::vector<T> values, const std::vector<Size>& shape = {}) {
    const auto kept = std::make_shared<const std::vector<T>>(std::move(values));
    put(name, detail::dtype_of<T>(), shape, std::ssize(*kept), detail::bytes_of<T>(*kept), kept);
  }

  /// The same without a copy. `values` must outlive this object and its copies.
  template <detail::Storable T>
  void refer(std::string_view name, Span<const T> values, const std::vector<Size>& shape = {}) {
    put(name, detail::dtype_of<T>(), shape, values.size(), detail::bytes_of(values), nullptr);
  }

  /// Whether there is an array of this name, of any type and shape.
  [[nodiscard]] bool contains(std::string_view name) const { return find(name) != nullptr; }

  /// Throws unless there is an array of this name, type and shape. A length of `no_index` matches any.
  template <detail::Storable T>
  [[nodiscard]] Span<const T> get(std::string_view name,
                                  std::initializer_list<Size> shape = {no_index}) const {
    return detail::elements_of<T>(checked(name, detail::dtype_of<T>(), shape));
  }

  /// An array of two dimensions. Throws as `get` does.
  [[nodiscard]] DRREC_COLD MatrixView<const float> matrix(std::string_view name, Size rows = no_index,
                                                          Size cols = no_index) const {
    const detail::Tensor& tensor = checked(name, detail::dtype_of<float>(), {rows, cols});
    return {reinterpret_cast<const float*>(tensor.bytes.data()), detail::to_index("rows", tensor.shape[0]),
            detail::to_index("columns", tensor.shape[1])};
  }

  // The rest serves the files, and is not public API.

  [[nodiscard]] const std::vector<detail::Tensor>& all() const { return tensors_; }

  DRREC_COLD void put(const detail::Tensor& tensor) {
    if (const detail::Tensor* old = find(tensor.name)) {
      tensors_[old - tensors_.data()] = tensor;
    } else {
      tensors_.push_back(tensor);
    }
  }

 private:
  [[nodiscard]] DRREC_COLD const detail::Tensor* find(std::string_view name) const {
    for (const detail::Tensor& tensor : tensors_) {
      if (tensor.name == name) return &tensor;
    }
    return nullptr;
  }

  DRREC_COLD void put(std::string_view name, const char* dtype, const detail::Shape& shape, Size count,
                      std::string_view bytes, const std::shared_ptr<const void>& owner) {
    Size needed = shape.empty() ? count : 1;
    for (const Size length : shape) needed *= length;
    detail::require(needed == count, "the tensor ", strings::shown(name), " has ", count,
                    " values, which is not its shape ", detail::shape_text(shape));
    put({std::string(name), dtype, shape.empty() ? detail::Shape{count} : shape, bytes, owner});
  }

  [[nodiscard]] DRREC_COLD const detail::Tensor& checked(std::string_view name, std::string_view dtype,
                                                         std::initializer_list<Size> shape) const {
    const detail::Tensor* tensor = find(name);
    if (tensor == nullptr) detail::fail("there is no tensor ", strings::shown(name));
    bool fits = tensor->dtype == dtype && tensor->shape.size() == shape.size();
    for (std::size_t d = 0; fits && d < shape.size(); ++d) {
      fits = shape.begin()[d] == no_index || shape.begin()[d] == tensor->shape[d];
    }
    if (fits) return *tensor;
    detail::fail("the tensor ", strings::shown(name), " is ", tensor->dtype, ' ',
                 detail::shape_text(tensor->shape), ", where ", dtype, ' ', detail::shape_text(shape),
                 " is needed");
  }

  std::vector<detail::Tensor> tensors_;
};

}  // namespace drrec
