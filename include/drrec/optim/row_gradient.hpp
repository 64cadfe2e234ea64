#pragma once

#include <algorithm>
#include <limits>
#include <utility>

#include "drrec/backend/buffer.hpp"

namespace drrec {

/// A mini-batch's gradient for an embedding table: row k of `values()` belongs to the table's row
/// `rows()[k]`. A row may occur many times, and `no_index` marks an entry to skip. Backward passes append to
/// it, so clear it before each step.
template <Backend B, std::floating_point T = float>
class RowGradient {
 public:
  /// New entries, which the caller must fill before the next `append`.
  struct Block {
    SpanOn<Index, B> rows;  ///< Write each entry's row of the table here, or `no_index`.
    MatrixOn<T, B> values;  ///< Write each entry's gradient here: count x width.
  };

  /// It starts empty. The first `append` sets the width.
  explicit RowGradient(B& backend) : backend_(&backend) {}

  /// Removes all entries, and keeps the memory.
  void clear() { count_ = 0; }

  /// Adds `count` entries. If it has to grow, it makes room for `most`, so that a larger batch later does not
  /// allocate.
  Block append(Index count, Index width, Size most = 0) {
    detail::require(count >= 0 && width >= 0, "RowGradient: cannot append ", count, " x ", width);
    detail::require(count_ == 0 || width == values_.cols(), "RowGradient: holds rows of ", values_.cols(),
                    " values, not ", width);
    const Index room = detail::to_index("RowGradient: entries", count_ + std::max<Size>(count, most));
    if (room > values_.rows() || width != values_.cols()) {
      // Doubling keeps many small appends from copying everything each time.
      grow(std::max(room, 2 * std::min(count_, std::numeric_limits<Index>::max() / 2)), width);
    }
    const Index first = std::exchange(count_, count_ + count);
    return {rows_.view().subspan(first, count), values_.view().middle_rows(first, count)};
  }

  /// How many entries of the present width fit without allocating.
  [[nodiscard]] Index capacity() const { return values_.rows(); }

  /// Each entry's row of the table, or `no_index`. Valid until the next `append`.
  [[nodiscard]] SpanOn<const Index, B> rows() const { return rows_.view().subspan(0, count_); }

  /// Each entry's gradient: entries x width. Valid until the next `append`.
  [[nodiscard]] MatrixOn<const T, B> values() const { return values_.view().middle_rows(0, count_); }

 private:
  void grow(Index room, Index width) {
    Buffer<Index, B> rows;
    Matrix<T, B> values;
    rows.resize(room);
    values.resize(room, width);
    backend_->copy(rows.data(), rows_.data(), count_ * sizeof(Index));
    backend_->copy(values.data(), values_.data(), Size{count_} * width * sizeof(T));
    backend_->synchronize();
    rows_ = std::move(rows);
    values_ = std::move(values);
  }

  B* backend_;
  Buffer<Index, B> rows_;
  Matrix<T, B> values_;
  Index count_ = 0;
};

}  // namespace drrec
