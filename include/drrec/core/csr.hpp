#pragma once

#include <algorithm>
#include <concepts>
#include <numeric>
#include <ranges>
#include <utility>
#include <vector>

#include "drrec/core/detail/overlap.hpp"
#include "drrec/core/error.hpp"
#include "drrec/core/view.hpp"

namespace drrec {
namespace detail {

template <class R>
concept IntegerRange = std::ranges::random_access_range<R> && std::ranges::sized_range<R> &&
    std::integral<std::ranges::range_value_t<R>>;

template <class M>
concept EigenSparse = requires(const M& matrix) {
  matrix.innerIndexPtr();
  typename M::InnerIterator;
};

}  // namespace detail

/// A list of columns for each row, on the host: the items of each user, as a set or as a sequence. Order and
/// repeats within a row are kept. Every constructor checks its input, so a Csr is always well formed.
class Csr {
 public:
  /// No rows yet.
  Csr() = default;

  /// No rows yet. Rows that are added may hold the columns from 0 to `cols` - 1.
  explicit Csr(Index cols) : cols_(cols) { detail::require(cols >= 0, "Csr: cols is negative"); }

  /// From the usual two arrays, of any integer types. Row r is the part of `columns` that starts at
  /// `offsets[r]` and ends before `offsets[r + 1]`.
  template <detail::IntegerRange Offsets, detail::IntegerRange Columns>
  Csr(Size cols, const Offsets& offsets, const Columns& columns) : Csr(detail::to_index("Csr: cols", cols)) {
    const Index entries = detail::to_index("Csr: entries", std::ranges::ssize(columns));
    const Index rows = detail::to_index("Csr: offsets", std::ranges::ssize(offsets)) - 1;
    detail::require(rows >= 0 && offsets[0] == 0 && std::cmp_equal(offsets[rows], entries) &&
                        std::ranges::is_sorted(offsets),
                    "Csr: offsets must rise from 0 to the number of entries, ", entries);
    offsets_.assign(std::ranges::begin(offsets), std::ranges::end(offsets));
    columns_.reserve(entries);
    for (const auto column : columns) columns_.push_back(checked(column));
  }

  /// From the stored entries of a row-major Eigen sparse matrix or map. Their values are not read.
  template <detail::EigenSparse M>
  Csr(const M& matrix) : Csr(detail::to_index("Csr: cols", matrix.cols())) {
    static_assert(M::IsRowMajor,
                  "drrec reads sparse matrices by rows, and this one is column-major. Declare it as "
                  "Eigen::SparseMatrix<T, Eigen::RowMajor>, or assign it to one.");
    const Index rows = detail::to_index("Csr: rows", matrix.rows());
    columns_.reserve(detail::to_index("Csr: entries", matrix.nonZeros()));
    for (Index r = 0; r < rows; ++r) {
      for (typename M::InnerIterator entry(matrix, r); entry; ++entry)
        columns_.push_back(checked(entry.col()));
      offsets_.push_back(entries());
    }
  }

  /// From one (row, column) pair an entry. A row's entries stay in the order given.
  static Csr from_pairs(Index rows, Index cols, Span<const Index> pair_rows, Span<const Index> pair_cols) {
    detail::require(rows >= 0, "Csr: rows is negative");
    detail::require_size("Csr: pair_cols", pair_cols, pair_rows.size());
    Csr csr(cols);
    csr.columns_.resize(detail::to_index("Csr: entries", pair_rows.size()));
    csr.offsets_.assign(static_cast<std::size_t>(rows) + 1, 0);
    for (const Index r : pair_rows) {
      detail::require(r >= 0 && r < rows, "Csr: row ", r, " is outside 0 to ", rows - 1);
      ++csr.offsets_[r + 1];
    }
    std::partial_sum(csr.offsets_.begin(), csr.offsets_.end(), csr.offsets_.begin());
    std::vector<Index> next = csr.offsets_;
    for (Size e = 0; e < pair_rows.size(); ++e)
      csr.columns_[next[pair_rows[e]]++] = csr.checked(pair_cols[e]);
    return csr;
  }

  /// Appends a row. `columns` may be one of this Csr's own rows. Throws for a column that is out of range.
  void push_row(Span<const Index> columns) {
    std::vector<Index> copy;
    if (detail::overlap(columns, this->columns())) {
      copy.assign(columns.begin(), columns.end());
      columns = copy;
    }
    const Index end = detail::to_index("Csr: entries", entries() + columns.size());
    for (const Index column : columns) static_cast<void>(checked(column));
    columns_.insert(columns_.end(), columns.begin(), columns.end());
    offsets_.push_back(end);
  }

  /// The number of rows, including empty ones.
  [[nodiscard]] Index rows() const { return static_cast<Index>(offsets_.size()) - 1; }

  /// The width of the matrix. Every column index is below it.
  [[nodiscard]] Index cols() const { return cols_; }

  /// The total length of all rows, including repeats.
  [[nodiscard]] Index entries() const { return static_cast<Index>(columns_.size()); }

  /// Where each row starts in `columns()`, followed by `entries()`. Valid until the next `push_row`.
  [[nodiscard]] Span<const Index> offsets() const { return offsets_; }

  /// The column of each entry, row after row. Valid until the next `push_row`.
  [[nodiscard]] Span<const Index> columns() const { return columns_; }

  /// The columns of row `r`, which is not checked. Valid until the next `push_row`.
  [[nodiscard]] Span<const Index> row(Index r) const {
    return columns().subspan(offsets_[r], offsets_[r + 1] - offsets_[r]);
  }

  /// Without the entries that repeat an earlier one of their row.
  [[nodiscard]] Csr without_repeats() const {
    Csr distinct(cols_);
    distinct.columns_.reserve(columns_.size());
    std::vector<Index> last_row(cols_, no_index);
    for (Index r = 0; r < rows(); ++r) {
      for (const Index column : row(r)) {
        if (std::exchange(last_row[column], r) != r) distinct.columns_.push_back(column);
      }
      distinct.offsets_.push_back(distinct.entries());
    }
    return distinct;
  }

  /// Each row in ascending order, without repeats.
  [[nodiscard]] Csr as_sets() const {
    Csr sets(cols_);
    std::vector<Index>& all = sets.columns_;
    all.reserve(columns_.size());
    for (Index r = 0; r < rows(); ++r) {
      const auto first = all.insert(all.end(), row(r).begin(), row(r).end());
      std::sort(first, all.end());
      all.erase(std::unique(first, all.end()), all.end());
      sets.offsets_.push_back(sets.entries());
    }
    return sets;
  }

  /// How many entries each column has.
  [[nodiscard]] std::vector<Index> column_counts() const {
    std::vector<Index> counts(cols_);
    for (const Index column : columns_) ++counts[column];
    return counts;
  }

  /// Equal if the shapes are, and each row has the same columns in the same order.
  bool operator==(const Csr&) const = default;

 private:
  template <std::integral I>
  [[nodiscard]] Index checked(I column) const {
    detail::require(std::cmp_greater_equal(column, 0) && std::cmp_less(column, cols_), "Csr: column ", column,
                    " is outside 0 to ", cols_ - 1);
    return static_cast<Index>(column);
  }

  Index cols_ = 0;
  std::vector<Index> offsets_{0};
  std::vector<Index> columns_;
};

}  // namespace drrec
