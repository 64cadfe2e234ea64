#include "drrec/ops/truncated_svd.hpp"

#include "support/graphs.hpp"

namespace drrec::test::truncated {

using namespace graphs;

TEST_CASE("truncated_svd finds the leading values and vectors, and zeros past the rank", "[ops]") {
  // Block k is (k + 1) x 2 and holds k + 1, so its one singular value is (k + 1) sqrt(2 (k + 1)).
  constexpr Index blocks = 6;
  Csr pattern(2 * blocks);
  Values values;
  for (Index k = 0; k < blocks; ++k) {
    for (Index row = 0; row <= k; ++row) pattern.push_row(Indices{2 * k + 1, 2 * k});
    values.resize(pattern.entries(), k + 1);
  }
  const ops::SparseMatrix<Tested, double> matrix(backend(), pattern, values);
  const Index rank = GENERATE(2, 8);
  const auto svd = ops::truncated_svd(backend(), matrix, {.rank = rank, .oversampling = 2, .rounds = 12});
  for (Index k = 0; k < rank; ++k) {
    const double size = std::max(blocks - k, 0);
    require_close(svd.values[k], size * std::sqrt(2 * size), 1e-8);
  }
  const Table left = download(svd.left), right = download(svd.right);
  for (Index row = 0; row < pattern.rows(); ++row) {
    const Index block = pattern.row(row)[1] / 2;
    for (Index column = 0; column < pattern.cols(); ++column) {
      double entry = 0;
      for (Index k = 0; k < rank; ++k) entry += left(row, k) * svd.values[k] * right(column, k);
      require_close(entry, column / 2 == block && block >= blocks - rank ? block + 1 : 0, 1e-6);
    }
  }
}

}  // namespace drrec::test::truncated
