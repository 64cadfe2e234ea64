#pragma once

#include <memory>
#include <type_traits>
#include <vector>

#include "drrec/backend/concept.hpp"
#include "drrec/core/csr.hpp"

namespace drrec {
namespace detail {

template <Element T>
struct Fill {
  Rows<T> target;
  T value;
  DRREC_HOST_DEVICE void operator()(auto lanes, Index i) const {
    lanes.each(target.cols(), [&](auto at) { at.store(target.row(i), value); });
  }
};

template <Element T>
struct FillArray {
  T* target;
  T value;
  DRREC_HOST_DEVICE void operator()(Size i) const { target[i] = value; }
};

template <Element T>
struct GatherValues {
  const T* values;
  const Index* picks;
  T* picked;
  DRREC_HOST_DEVICE void operator()(Size i) const { picked[i] = values[picks[i]]; }
};

template <std::floating_point T>
struct CopyRows {
  Rows<const T> source;
  Rows<T> target;
  DRREC_HOST_DEVICE void operator()(auto lanes, Index i) const {
    lanes.each(target.cols(), [&](auto at) { at.store(target.row(i), at(source.row(i))); });
  }
};

template <Backend B, std::floating_point T>
void zero_rows(B& backend, MatrixOn<T, B> target) {
  backend.for_each_row(Work<T>{target.rows(), target.cols()}, Fill<T>{target, 0});
}

}  // namespace detail

/// An array in the memory of back end B, aligned to a cache line. It converts to a `Span`.
template <detail::Element T, Backend B>
class Buffer {
 public:
  using Space = typename B::Space;  ///< Where the values are: `Host` or `Device`.

  Buffer() = default;

  /// `size` copies of `value`.
  Buffer(B& backend, Size size, T value = T{}) {
    resize(size);
    backend.for_each(size, detail::FillArray<T>{data(), value});
  }

  /// A copy of values on the host.
  Buffer(B& backend, Span<const T> values) {
    resize(values.size());
    backend.copy(data(), values.data(), size_ * sizeof(T));
    backend.synchronize();
  }

  /// Reallocates only when it must grow, in which case the contents are lost.
  void resize(Size size) {
    constexpr Size most = Size{1} << 56;
    detail::require(size >= 0 && size < most, "Buffer: cannot hold ", size, " values");
    if (size > capacity_ || data_ == nullptr) {
      data_.reset();
      size_ = capacity_ = 0;
      data_.reset(static_cast<T*>(B::allocate(size * sizeof(T))));
      capacity_ = size;
    }
    size_ = size;
  }

  /// The first value, or null before the first allocation. On `Cuda` it points to GPU memory.
  [[nodiscard]] T* data() { return data_.get(); }

  /// The same, read-only.
  [[nodiscard]] const T* data() const { return data_.get(); }

  /// In values, not bytes. More may be allocated.
  [[nodiscard]] Size size() const { return size_; }

  /// All the values, without a copy. Valid until the buffer reallocates or is destroyed.
  [[nodiscard]] Span<T, Space> view() { return *this; }

  /// The same, read-only.
  [[nodiscard]] Span<const T, Space> view() const { return *this; }

 private:
  struct Free {
    void operator()(T* memory) const { B::deallocate(memory); }
  };

  std::unique_ptr<T, Free> data_;
  Size size_ = 0;
  Size capacity_ = 0;
};

/// A row-major matrix in the memory of back end B, with no gaps. It converts to a `MatrixView`.
template <detail::Element T, Backend B>
class Matrix {
 public:
  using Space = typename B::Space;  ///< Where the values are: `Host` or `Device`.

  Matrix() = default;

  /// All zeros.
  Matrix(B& backend, Index rows, Index cols)
      : values_(backend, count(rows, cols)), rows_(rows), cols_(cols) {}

  /// Reallocates only when it must grow, in which case the contents are lost.
  void resize(Index rows, Index cols) {
    values_.resize(count(rows, cols));
    rows_ = rows;
    cols_ = cols;
  }

  /// The start of row 0. On `Cuda` it points to GPU memory.
  [[nodiscard]] T* data() { return values_.data(); }

  /// The same, read-only.
  [[nodiscard]] const T* data() const { return values_.data(); }

  /// The number of rows.
  [[nodiscard]] Index rows() const { return rows_; }

  /// The number of values in a row.
  [[nodiscard]] Index cols() const { return cols_; }

  /// The distance between the starts of two rows, in elements. It is always `cols()`.
  [[nodiscard]] Size stride() const { return cols_; }

  /// The whole matrix, without a copy. Valid until it reallocates or is destroyed.
  [[nodiscard]] MatrixView<T, Space> view() { return *this; }

  /// The same, read-only.
  [[nodiscard]] MatrixView<const T, Space> view() const { return *this; }

  /// The same memory as one flat array, row after row.
  [[nodiscard]] Span<T, Space> values() { return values_; }

  /// The flat array, read-only.
  [[nodiscard]] Span<const T, Space> values() const { return values_; }

 private:
  static Size count(Index rows, Index cols) {
    detail::require(rows >= 0 && cols >= 0, "Matrix: cannot be ", rows, " x ", cols);
    return Size{rows} * cols;
  }

  Buffer<T, B> values_;
  Index rows_ = 0;
  Index cols_ = 0;
};

/// Copies to the host, after the work queued before it.
template <Backend B, detail::Element T>
std::vector<std::remove_const_t<T>> to_host(B& backend, SpanOn<T, B> values) {
  std::vector<std::remove_const_t<T>> host(values.size());
  backend.copy(host.data(), values.data(), host.size() * sizeof(T));
  backend.synchronize();
  return host;
}

namespace detail {

/// Copies indices from the host into a buffer that is reused, and waits for the device.
template <Backend B>
void store(B& backend, const std::vector<Index>& host, Buffer<Index, B>& stored) {
  stored.resize(static_cast<Size>(host.capacity()));  // So that it grows as seldom as the vector does.
  stored.resize(std::ssize(host));
  backend.copy(stored.data(), host.data(), host.size() * sizeof(Index));
  backend.synchronize();
}

/// A CSR pattern that lives in a back end, with what its sparse library has prepared for it.
template <Backend B>
struct StoredPattern {
  StoredPattern() = default;
  StoredPattern(B& backend, const Csr& csr)
      : cols(csr.cols()), offsets(backend, csr.offsets()), columns(backend, csr.columns()) {
    // Only cuSPARSE needs to know.
    if constexpr (std::same_as<typename B::Space, Device>)
      distinct = csr.without_repeats().entries() == csr.entries();
  }

  [[nodiscard]] Pattern view() const {
    return {static_cast<Index>(offsets.size() - 1),
            cols,
            static_cast<Index>(columns.size()),
            offsets.data(),
            columns.data(),
            distinct};
  }

  Index cols = 0;
  Buffer<Index, B> offsets;
  Buffer<Index, B> columns;
  bool distinct = false;
  mutable typename B::SparsePlan plan;
};

}  // namespace detail
}  // namespace drrec
