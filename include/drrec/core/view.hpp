#pragma once

#include <concepts>
#include <type_traits>

#include "drrec/core/error.hpp"
#include "drrec/core/types.hpp"

namespace drrec {
namespace detail {

/// The space of a view inside a kernel's arguments, once the component's signature has checked the real one.
struct Anywhere {};

template <class S>
concept Space = std::same_as<S, Host> || std::same_as<S, Device> || std::same_as<S, Anywhere>;

template <class T>
concept Element = std::is_trivially_copyable_v<T>;

template <class Source, class T>
concept Holds = requires(Source& source) {
  requires std::convertible_to < std::remove_pointer_t<decltype(source.data())>(*)
  [], T(*)[] > ;
};

/// One of the library's views or buffers, in a space that `S` accepts.
template <class Source, class S>
concept LivesIn = std::same_as<typename std::remove_cvref_t<Source>::Space, S> ||
    (std::same_as<S, Anywhere>&& requires { typename std::remove_cvref_t<Source>::Space; });

/// A container from outside the library, which is assumed to be in host memory.
template <class Source>
concept Foreign = !requires {
  typename std::remove_cvref_t<Source>::Space;
};

template <class Source, class T, class S>
concept VectorOf = Holds<Source, T> && requires(Source& source) {
  source.size();
} &&(LivesIn<Source, S> || (Foreign<Source> && std::same_as<S, Host>));

template <class Source, class T, class S>
concept OwnMatrixOf = Holds<Source, T> && LivesIn<Source, S> && requires(Source& source) {
  source.stride();
};

/// Recognised by its members, so that this header, which CUDA code includes, does not need Eigen.
template <class Source, class T>
concept EigenMatrixOf = Holds<Source, T> && requires(Source& source) {
  source.rowStride();
  std::remove_cvref_t<Source>::IsRowMajor;
};

}  // namespace detail

/// A non-owning view of contiguous values. Made without a copy from a `Buffer`, a pointer and a size, or,
/// on the host, a `std::vector`, `std::span` or Eigen vector.
template <detail::Element T, detail::Space S = Host>
class Span {
 public:
  using Space = S;  ///< Where the values are: `Host` or `Device`.

  Span() = default;

  /// Views `size` values from `data`, which must be in the memory space S.
  DRREC_HOST_DEVICE Span(T* data, Size size) : data_(data), size_(size) {}

  /// A list such as {0, 3} would otherwise be a null pointer and a size. Put the values in a `std::vector`.
  template <std::integral I>
  Span(I first, Size second) = delete;

  /// Views all of a container, and is valid until that reallocates or is destroyed. Throws for an Eigen
  /// expression whose values are not contiguous.
  template <detail::VectorOf<T, S> Source>
  Span(Source&& source)  // NOLINT(bugprone-forwarding-reference-overload): a Span copies correctly this way
      : data_(source.data()), size_(static_cast<Size>(source.size())) {
    if constexpr (requires { source.innerStride(); }) {
      using Plain = std::remove_cvref_t<Source>;
      static_assert(Plain::IsRowMajor || Plain::IsVectorAtCompileTime,
                    "drrec reads matrices by rows, and this one is column-major. Declare it as "
                    "Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>, or as a vector.");
      detail::require(source.innerStride() == 1 &&
                          (source.outerSize() <= 1 || source.outerStride() == source.innerSize()),
                      "Span: this Eigen expression has gaps between its values; copy it into a vector");
    }
  }

  /// The first value. Host code must not dereference the pointer of a `Device` span.
  [[nodiscard]] DRREC_HOST_DEVICE T* data() const { return data_; }

  /// In values, not bytes.
  [[nodiscard]] DRREC_HOST_DEVICE Size size() const { return size_; }

  /// Whether the size is 0.
  [[nodiscard]] DRREC_HOST_DEVICE bool empty() const { return size_ == 0; }

  /// `count` values, from `first`. The range is not checked.
  [[nodiscard]] DRREC_HOST_DEVICE Span subspan(Size first, Size count) const {
    return {data_ + first, count};
  }

  // clang-format off
  /// Value `i`, which is not checked. Only on the host.
  T& operator[](Size i) const requires std::same_as<S, Host> { return data_[i]; }

  /// An iterator to the first value. Only on the host.
  [[nodiscard]] T* begin() const requires std::same_as<S, Host> { return data_; }

  /// One past the last value. Only on the host.
  [[nodiscard]] T* end() const requires std::same_as<S, Host> { return data_ + size_; }
  // clang-format on

 private:
  T* data_ = nullptr;
  Size size_ = 0;
};

/// A non-owning view of a row-major matrix. Made without a copy from a `Matrix`, a pointer and a stride, a
/// span and a width, or, on the host, a row-major Eigen matrix, map or block.
template <detail::Element T, detail::Space S = Host>
class MatrixView {
 public:
  using Space = S;  ///< Where the values are: `Host` or `Device`.

  MatrixView() = default;

  /// `stride` is the distance between the starts of two rows, in elements.
  DRREC_HOST_DEVICE MatrixView(T* data, Index rows, Index cols, Size stride)
      : data_(data), rows_(rows), cols_(cols), stride_(stride) {}

  /// For rows with no gaps between them, so the stride is `cols`.
  DRREC_HOST_DEVICE MatrixView(T* data, Index rows, Index cols) : MatrixView(data, rows, cols, cols) {}

  /// Cuts a span into rows of `cols` values. Throws unless they make whole rows.
  MatrixView(Span<T, S> values, Index cols) : data_(values.data()), cols_(cols), stride_(cols) {
    detail::require(cols > 0 && values.size() % cols == 0, "MatrixView: ", values.size(),
                    " values do not make whole rows of ", cols);
    rows_ = detail::to_index("MatrixView: rows", values.size() / cols);
  }

#ifdef __CUDACC__
#pragma nv_exec_check_disable  // Kernels pass only views; a Matrix, whose members are host code, never gets
                               // there.
#endif
  /// Views a `Matrix` or another view in the same memory space. It may add `const`.
  template <detail::OwnMatrixOf<T, S> Source>
  DRREC_HOST_DEVICE MatrixView(Source&& source)  // NOLINT(bugprone-forwarding-reference-overload): as Span's
      : MatrixView(source.data(), source.rows(), source.cols(), source.stride()) {}

  /// Views a row-major Eigen matrix, map or block. Throws unless the values of a row are adjacent.
  template <detail::EigenMatrixOf<T> Source>
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): takes Eigen's types alone
  requires std::same_as<S, Host> MatrixView(Source&& source)
      : MatrixView(source.data(), detail::to_index("MatrixView: rows", source.rows()),
                   detail::to_index("MatrixView: columns", source.cols()), source.rowStride()) {
    using Plain = std::remove_cvref_t<Source>;
    static_assert(
        Plain::IsRowMajor || Plain::ColsAtCompileTime == 1,
        "drrec reads matrices by rows, and this one is column-major. Declare it as "
        "Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>, or pass m.transpose() if "
        "each column of m is one vector.");
    detail::require(cols_ <= 1 || source.colStride() == 1,
                    "MatrixView: the values of a row must be adjacent; copy the matrix");
  }

  /// The start of row 0. Host code must not dereference the pointer of a `Device` view.
  [[nodiscard]] DRREC_HOST_DEVICE T* data() const {
    return data_;
  }

  /// The number of rows.
  [[nodiscard]] DRREC_HOST_DEVICE Index rows() const {
    return rows_;
  }

  /// The number of values in a row, without any padding.
  [[nodiscard]] DRREC_HOST_DEVICE Index cols() const {
    return cols_;
  }

  /// The distance between the starts of two rows, in elements.
  [[nodiscard]] DRREC_HOST_DEVICE Size stride() const {
    return stride_;
  }

  /// The start of row `i`, which is not checked.
  [[nodiscard]] DRREC_HOST_DEVICE T* row(Index i) const {
    return data_ + i * stride_;
  }

  /// A view of `count` rows, from `first`. The range is not checked.
  [[nodiscard]] DRREC_HOST_DEVICE MatrixView middle_rows(Index first, Index count) const {
    return {row(first), count, cols_, stride_};
  }

  /// A view of `count` columns, from `first`, with the same stride. The range is not checked.
  [[nodiscard]] DRREC_HOST_DEVICE MatrixView middle_cols(Index first, Index count) const {
    return {data_ + first, rows_, count, stride_};
  }

  // clang-format off
  /// The value in row `i` and column `j`, which are not checked. Only on the host.
  T& operator()(Index i, Index j) const requires std::same_as<S, Host> { return row(i)[j]; }
  // clang-format on

 private:
  T* data_ = nullptr;
  Index rows_ = 0;
  Index cols_ = 0;
  Size stride_ = 0;
};

namespace detail {

/// A matrix as kernels take it.
template <Element T>
using Rows = MatrixView<T, Anywhere>;

template <Element T, Space S>
void require_shape(const char* name, MatrixView<T, S> matrix, Size rows, Size cols) {
  require(matrix.rows() >= 0 && matrix.cols() >= 0, name, " has a negative size, ", matrix.rows(), " x ",
          matrix.cols());
  require(matrix.rows() == rows && matrix.cols() == cols, name, " must be ", rows, " x ", cols, ", not ",
          matrix.rows(), " x ", matrix.cols());
  require(rows <= 1 || matrix.stride() >= cols, name, " has a stride of ", matrix.stride(),
          ", which is less than its ", cols, " columns");
}

template <Element T, Space S>
void require_size(const char* name, Span<T, S> values, Size size) {
  require(values.size() == size, name, " must hold ", size, " values, not ", values.size());
}

/// Checks that each index is in [least, bound). Indices on a device are not checked, because reading them
/// would wait for the GPU.
template <Space S>
void require_indices([[maybe_unused]] const char* name, [[maybe_unused]] Span<const Index, S> indices,
                     [[maybe_unused]] Index least, [[maybe_unused]] Index bound) {
  if constexpr (std::same_as<S, Host>) {
    Index lowest = bound, highest = least - 1;
    for (const Index index : indices) {
      lowest = index < lowest ? index : lowest;
      highest = index > highest ? index : highest;
    }
    require(lowest >= least && highest < bound, name, " holds ", lowest < least ? lowest : highest,
            ", which is outside 0 to ", bound - 1);
  }
}

}  // namespace detail
}  // namespace drrec
