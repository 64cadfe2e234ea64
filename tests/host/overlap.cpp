#include "drrec/core/detail/overlap.hpp"

#include <cstdint>
#include <vector>

#include "support/catch.hpp"

namespace drrec::test {

TEST_CASE("Two views overlap if and only if they share a value", "[core]") {
  std::vector<float> memory(32);
  std::vector<MatrixView<float>> views;
  std::vector<std::uint32_t> covered;
  for (Index shape = 0; shape < 4 * 4 * 4 * 9; ++shape) {
    const Index rows = shape % 4, cols = shape / 4 % 4, stride = cols + shape / 16 % 4, first = shape / 64;
    views.emplace_back(memory.data() + first, rows, cols, stride);
    covered.push_back(0);
    for (Index row = 0; row < rows; ++row) covered.back() |= ((1U << cols) - 1) << (first + row * stride);
  }
  for (std::size_t a = 0; a < views.size(); ++a) {
    for (std::size_t b = 0; b < views.size(); ++b) {
      if (detail::overlap(views[a], views[b]) != ((covered[a] & covered[b]) != 0)) FAIL(a << " and " << b);
    }
  }
  const Span<float> all(memory);
  REQUIRE(detail::overlap(all.subspan(0, 3), all.subspan(2, 1)));
  REQUIRE_FALSE(detail::overlap(all.subspan(0, 3), all.subspan(3, 1)));
}

}  // namespace drrec::test
