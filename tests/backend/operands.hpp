#pragma once

#include <cmath>
#include <vector>

#include "support/arrays.hpp"
#include "support/catch.hpp"

/// Operands for the tests of the primitives, with their references in double on the host.
namespace drrec::test::primitives {

/// A plain row-major matrix. Unlike Eigen's, it costs nothing to compile.
struct Table {
  Table(Index row_count, Index col_count, double value = not_a_number<double>)
      : rows(row_count), cols(col_count), values(Size{rows} * cols, value) {}

  double& operator()(Index i, Index j) { return values[Size{i} * cols + j]; }
  double operator()(Index i, Index j) const { return values[Size{i} * cols + j]; }

  Index rows;
  Index cols;
  std::vector<double> values;
};

/// Values in [-1, 1) that a float holds exactly.
inline Table random_table(Index rows, Index cols, std::uint64_t seed) {
  Table table(rows, cols);
  const auto random = random_stream(seed);
  for (Size i = 0; i < Size{rows} * cols; ++i) table.values[i] = random.below(i, 1 << 20) * 0x1p-19 - 1;
  return table;
}

inline double row_dot(const Table& a, Index i, const Table& b, Index k) {
  double sum = 0;
  for (Index j = 0; j < a.cols; ++j) sum += a(i, j) * b(k, j);
  return sum;
}

/// Uniform below `bound`, but for every `gap`-th, which is `no_index`.
inline std::vector<Index> random_ids(Index count, Index bound, std::uint64_t seed, Index gap = 0) {
  std::vector<Index> ids(count);
  const auto random = random_stream(seed);
  for (Index e = 0; e < count; ++e)
    ids[e] = gap > 0 && e % gap == gap - 1 ? no_index : random.below(e, bound);
  return ids;
}

/// Rows of these lengths. Their columns are in no order, and repeat.
inline Csr random_pattern(const std::vector<Index>& lengths, Index cols, std::uint64_t seed) {
  Csr csr(cols);
  for (const Index length : lengths) csr.push_row(random_ids(length, cols, seed + csr.rows()));
  return csr;
}

/// The same with no column twice in a row, which is what cuSPARSE takes.
inline Csr distinct_pattern(const std::vector<Index>& lengths, Index cols, std::uint64_t seed) {
  Csr csr(cols);
  for (const Index length : lengths) {
    std::vector<Index> row(length);
    for (Index k = 0; k < length; ++k) row[k] = random_stream(seed + csr.rows()).permuted(k, cols);
    csr.push_row(row);
  }
  return csr;
}

/// How a matrix lies in memory, in elements.
struct Layout {
  Index width;
  Index padding = 0;  ///< After each row.
  Index shift = 0;    ///< Before the first, to spoil its alignment.
};

inline std::ostream& operator<<(std::ostream& out, Layout layout) {
  return out << "width " << layout.width << ", padding " << layout.padding << ", shift " << layout.shift;
}

/// Each path of the gathers: narrow, odd, the usual widths, past a warp's reach, padded and unaligned.
inline std::vector<Layout> layouts() {
  return {{1}, {7}, {32}, {33}, {64}, {132}, {32, 4}, {32, 1}, {32, 0, 1}, {20, 4, 4}};
}

/// NaN is near only to NaN. `scale` is how large the terms of a sum were together.
template <std::floating_point T>
bool near(T actual, double expected, double scale = 1) {
  if (!std::isfinite(expected)) return std::isnan(expected) ? std::isnan(actual) : actual == expected;
  return std::abs(actual - expected) <= 32 * std::numeric_limits<T>::epsilon() * (scale + std::abs(expected));
}

/// A matrix in the back end under test, with NaN in the gaps of its layout.
template <std::floating_point T>
class Placed {
 public:
  explicit Placed(const Table& table, Layout layout = {})
      : rows_(table.rows), cols_(table.cols), stride_(cols_ + layout.padding), shift_(layout.shift) {
    const std::vector<double> values = laid_out(table);
    buffer_ = upload(std::vector<T>(values.begin(), values.end()));
  }

  T* data() { return buffer_.data() + shift_; }
  detail::Rows<T> view() { return {data(), rows_, cols_, stride_}; }

  /// Requires these values, and the gaps untouched.
  void require(const Table& table, double scale = 1) const {
    const std::vector<T> actual = download(buffer_);
    const std::vector<double> expected = laid_out(table);
    REQUIRE(actual.size() == expected.size());
    for (Size i = 0; i < std::ssize(actual); ++i) {
      if (near(actual[i], expected[i], scale)) continue;
      FAIL("row " << (i - shift_) / stride_ << ", column " << (i - shift_) % stride_ << " is " << actual[i]
                  << ", not " << expected[i]);
    }
  }

 private:
  [[nodiscard]] std::vector<double> laid_out(const Table& table) const {
    std::vector<double> values(shift_ + rows_ * stride_, not_a_number<double>);
    for (Index i = 0; i < rows_; ++i) {
      for (Index j = 0; j < cols_; ++j) values[shift_ + i * stride_ + j] = table(i, j);
    }
    return values;
  }

  Index rows_;
  Index cols_;
  Size stride_;
  Size shift_;
  Buffer<T, Tested> buffer_;
};

}  // namespace drrec::test::primitives
