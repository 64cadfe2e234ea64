#pragma once

#include "drrec/backend/buffer.hpp"

namespace drrec::detail {

/// Whether tables of this width are halved for gathering. See `Precision`.
template <Backend B, std::floating_point T>
constexpr bool is_halved(Precision precision, Index width) {
  return std::same_as<typename B::Space, Host> && std::same_as<T, float> && precision == Precision::mixed &&
         width % 32 == 0;
}

/// The memory of a table's 16-bit copy.
template <Backend B, std::floating_point T>
class HalvedCopy {
 public:
  /// What to gather from in place of `rows`: a fresh copy if the precision calls for one, and else `rows`.
  Table<const T> of([[maybe_unused]] B& backend, [[maybe_unused]] Precision precision, Rows<const T> rows) {
    if constexpr (is_halved<B, T>(Precision::mixed, 0)) {
      if (is_halved<B, T>(precision, rows.cols())) {
        const Table<T> copy = room(rows.rows(), rows.cols());
        backend.halve(rows, copy);
        return copy;
      }
    }
    return rows;
  }

  /// A halved table with unspecified contents.
  Table<T> room(Index rows, Index cols) {
    words_.resize(rows, cols / 2);
    return {Rows<T>(words_.data(), rows, cols, cols / 2), true};
  }

 private:
  Matrix<T, B> words_;
};

}  // namespace drrec::detail
