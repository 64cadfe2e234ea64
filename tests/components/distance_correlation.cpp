#include "drrec/loss/distance_correlation.hpp"

#include "support/graphs.hpp"

namespace drrec::test::distance_correlation {

using namespace graphs;

inline Values centred_distances(const Table& x) {
  const auto n = static_cast<Index>(x.rows());
  Values all, means(n);
  double mean = 0;
  for (Index a = 0; a < n; ++a) {
    for (Index b = 0; b < n; ++b) {
      all.push_back(a == b ? 0 : std::sqrt(dot(x, a, a) + dot(x, b, b) - 2 * dot(x, a, b)));
      means[a] += all.back() / n;
    }
    mean += means[a] / n;
  }
  for (Index k = 0; k < n * n; ++k) all[k] += mean - means[k / n] - means[k % n];
  return all;
}

inline double plain(const Table& x, const Table& y) {
  const Values a = centred_distances(x), b = centred_distances(y);
  return std::sqrt(inner(a, b) / std::sqrt(inner(a, a) * inner(b, b)));
}

TEST_CASE("DistanceCorrelation matches its definition and central differences", "[distance_correlation]") {
  const Table x = random_table(11, 3, 1), y = random_table(11, 4, 2);
  Padded<double> on_x(x, 1), on_y(y), d_x(x, 2), d_y(y, 1), twice(times(x, 2)), constant(filled(11, 4, 1));
  DistanceCorrelation<Tested, double> correlation(backend());
  require_close(correlation.forward_backward(on_x.view(), on_y.view(), d_x.view(), d_y.view()), plain(x, y),
                1e-12);
  require_slopes(d_x.read(), x, [&](const Table& moved) { return plain(moved, y); });
  require_slopes(d_y.read(), y, [&](const Table& moved) { return plain(x, moved); });

  require_close(
      correlation.forward_backward(on_x.view(), twice.view(), d_x.view(), d_y.view().middle_cols(0, 3)), 1,
      1e-12);
  REQUIRE(correlation.forward_backward(on_x.view(), constant.view(), d_x.view(), d_y.view()) == 0);
  require_close(d_x.read(), filled(11, 3), 0);
}

}  // namespace drrec::test::distance_correlation
