#pragma once

#include <utility>
#include <vector>

#include "drrec/backend/detail/reduction.hpp"
#include "drrec/backend/detail/unit_rows.hpp"
#include "drrec/optim/row_gradient.hpp"

namespace drrec::detail {

/// Adds up the sparse gradients of all ranks. Only the rows that some rank has touched are sent, each once.
template <Backend B, std::floating_point T>
class RowExchange {
 public:
  explicit RowExchange(B& backend) : backend_(&backend), merged_(backend) {}

  /// Replaces `gradient`, which is that of `table`, with the sum over the ranks of `share` times theirs.
  void sum(const Ranks& ranks, Rows<const T> table, T share, RowGradient<B, T>& gradient) {
    slots_.resize(table.rows(), no_index);
    std::vector<Index> rows = to_host(*backend_, gradient.rows());
    const std::vector<Index> touched = distinct(ranks.gather<Index>(distinct(rows)));
    for (Index slot = 0; slot < std::ssize(touched); ++slot) slots_[touched[slot]] = slot;
    for (Index& row : rows) row = row != no_index ? slots_[row] : no_index;
    release(touched);
    store(*backend_, rows, keys_);

    merged_.clear();
    const auto block = merged_.append(static_cast<Index>(touched.size()), table.cols());
    backend_->copy(block.rows.data(), touched.data(), touched.size() * sizeof(Index));
    backend_->synchronize();
    zero_rows(*backend_, block.values);
    if (!rows.empty()) {
      backend_->scatter_add(ScatterAdd<T>{static_cast<Index>(rows.size()), keys_.data(), nullptr,
                                          gradient.values(), block.values});
    }
    backend_->for_each_row(Work<T>{block.values.rows(), table.cols()},
                           ScaleRows<T>{block.values, share, block.values});
    all_reduce(*backend_, ranks, values_of<B, T>(block.values));
    std::swap(gradient, merged_);
  }

 private:
  std::vector<Index> distinct(const std::vector<Index>& rows) {
    std::vector<Index> each;
    for (const Index row : rows) {
      if (row != no_index && std::exchange(slots_[row], 0) == no_index) each.push_back(row);
    }
    release(each);
    return each;
  }

  void release(const std::vector<Index>& rows) {
    for (const Index row : rows) slots_[row] = no_index;
  }

  B* backend_;
  std::vector<Index> slots_;  ///< For each row of the table. All are `no_index` between uses.
  Buffer<Index, B> keys_;
  RowGradient<B, T> merged_;
};

}  // namespace drrec::detail
