#include "drrec/core/detail/random.hpp"

#include "support/graphs.hpp"

namespace drrec::test::graphs {

TEST_CASE("Random numbers are SplitMix64, and depend on the seed, purpose, step and index", "[core]") {
  using detail::Purpose;
  using detail::Random;
  const Random random(1, Purpose::negatives, 3);
  REQUIRE(random.bits(4) == 0x3a095bf2044d24fa);
  REQUIRE(random.below(4, 1000003) == 226705);
  for (const Random other : {Random(2, Purpose::negatives, 3), Random(1, Purpose::candidates, 3),
                             Random(1, Purpose::negatives, 4), Random(3, Purpose::negatives, 1)}) {
    REQUIRE(other.bits(4) != random.bits(4));
  }
  REQUIRE(random.bits(4 + (Size{1} << 32)) != random.bits(4));
}

TEST_CASE("Uniform and normal draws have their moments, and neighbours are uncorrelated", "[core]") {
  const auto random = random_stream(1);
  constexpr Index count = 40000, most = std::numeric_limits<Index>::max();
  Values means(6);
  for (Index i = 0; i < count; ++i) {
    const double u = random.uniform(i), z = random.normal(i), b = random.below(i, most) / double{most};
    if (!(u >= 0 && u < 1 && b >= 0 && b < 1 && random.below(i, 1) == 0))
      FAIL("draw " << i << " is out of range");
    const Values terms{u, u * u, b, z, z * z, z * random.normal(i + 1)};
    for (Index k = 0; k < 6; ++k) means[k] += terms[k] / count;
  }
  require_values(means, {0.5, 1.0 / 3, 0.5, 0, 1, 0}, 0.02);
}

TEST_CASE("A permutation takes each value once, and any value equally often to any place", "[core]") {
  for (const Index count : {1, 2, 16, 17, 33, 257, 4097}) {
    Indices values(count);
    for (Index i = 0; i < count; ++i) values[i] = random_stream(1).permuted(i, count);
    if (count > 2) REQUIRE(values != first_indices(count));
    std::sort(values.begin(), values.end());
    REQUIRE(values == first_indices(count));
  }
  Table shares = filled(5, 5);
  for (Index seed = 0; seed < 5000; ++seed) {
    for (Index i = 0; i < 5; ++i) shares(i, random_stream(seed).permuted(i, 5)) += 1.0 / 5000;
  }
  require_close(shares, filled(5, 5, 0.2), 0.025);
}

}  // namespace drrec::test::graphs
