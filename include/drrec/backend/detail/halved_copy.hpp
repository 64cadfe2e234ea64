#pragma once

#include "drrec/backend/buffer.hpp"

namespace drrec::detail {

/// Whether tables are halved for gathering. See `Precision`.
template <Backend B, std::floating_point T>
constexpr bool is_halved(Precision precision) {
  return std::same_as<typename B::Space, Host> && std::same_as<T, float> && precision == Precision::mixed;
}

/// The memory of a table's 16-bit copy.
template <Backend B, std::floating_point T>
class HalvedCopy {
 public:
  /// What to gather from in place of `rows`: a fresh copy if the precision calls for one, and else `rows`.
  /// With `order`, a copy has its rows in that order.
  Table<const T> of([[maybe_unused]] B& backend, [[maybe_unused]] Precision precision, Rows<const T> rows,
                    [[maybe_unused]] const Index* order = nullptr) {
    if constexpr (is_halved<B, T>(Precision::mixed)) {
      if (precision == Precision::mixed) {
        const Table<T> copy = room(rows.rows(), rows.cols(), order != nullptr);
        backend.halve(rows, order, copy);
        return copy;
      }
    }
    return rows;
  }

  /// A halved table with unspecified contents.
  Table<T> room(Index rows, Index cols, bool reordered) {
    if constexpr (is_halved<B, T>(Precision::mixed)) words_.resize(rows, B::halved_words(cols));
    return {Rows<T>(words_.data(), rows, cols, words_.cols()), true, reordered};
  }

 private:
  Matrix<T, B> words_;
};

}  // namespace drrec::detail
