#include "drrec/sequence/hsic.hpp"

#include "support/sequence_reference.hpp"

namespace drrec::test::sequence_tests {
namespace {

struct HsicResult {
  double value;
  Dense d_x, d_y;
};

/// The value alone comes first, so the gradients are computed in used buffers.
template <std::floating_point T>
HsicResult run_hsic(const Dense& x, const Dense& y, HsicOptions options) {
  Strided<T> a(x), b(y), d_a(rows_of(x), cols_of(x)), d_b(rows_of(y), cols_of(y));
  Hsic<Tested, T> hsic(backend(), options);
  const double value = hsic.forward(a.view(), b.view()).value();
  const double again = hsic.forward_backward(a.view(), b.view(), d_a.view(), d_b.view()).value();
  REQUIRE((again == value || (std::isnan(again) && std::isnan(value))));
  return {value, d_a.read(), d_b.read()};
}

/// Depends on x, with noise.
Dense related_to(const Dense& x, Index width, double mean = 0) {
  Dense y = draws(rows_of(x), width, 2, 0.5);
  for (Index a = 0; a < y.rows(); ++a) y(a, 0) = static_cast<float>(y(a, 0) + std::sin(2 * (x(a, 0) - mean)));
  return y;
}

void require_plain_hsic(const Dense& x, const Dense& y, double sigma_x, double sigma_y) {
  const HsicResult wide = run_hsic<double>(x, y, {sigma_x, sigma_y});
  const HsicResult narrow = run_hsic<float>(x, y, {sigma_x, sigma_y});
  const Dense expected = filled(1, 1, plain_hsic(x, y, sigma_x, sigma_y));
  require_close_to_scale(filled(1, 1, wide.value), expected, 1e-9);
  require_close_to_scale(filled(1, 1, narrow.value), expected, 1e-3);
  require_slopes(
      wide.d_x, x, [&](const Dense& moved) { return plain_hsic(moved, y, sigma_x, sigma_y); }, 1e-8);
  require_slopes(
      wide.d_y, y, [&](const Dense& moved) { return plain_hsic(x, moved, sigma_x, sigma_y); }, 1e-8);
  require_close_to_scale(narrow.d_x, wide.d_x, 1e-3);
  require_close_to_scale(narrow.d_y, wide.d_y, 1e-3);
}

/// The upper median of the distances that are not 0, among every `skip`-th observation.
double plain_median_distance(const Dense& x, Index skip) {
  Values distances;
  for (Index a = 0; a < x.rows(); a += skip) {
    for (Index b = 0; b < a; b += skip) {
      double square = 0;
      for (Index k = 0; k < x.cols(); ++k) square += (x(a, k) - x(b, k)) * (x(a, k) - x(b, k));
      if (square > 0) distances.push_back(std::sqrt(square));
    }
  }
  std::sort(distances.begin(), distances.end());
  return distances[distances.size() / 2];
}

}  // namespace

TEST_CASE("Hsic matches the matrix formula", "[hsic]") {
  const auto [n, x_width, y_width] =
      GENERATE(table<Index, Index, Index>({{2, 1, 1}, {33, 7, 1}, {33, 64, 33}, {5, 257, 2}, {257, 1, 3}}));
  CAPTURE(n, x_width, y_width);
  const Dense x = draws(n, x_width, 1);
  require_plain_hsic(x, related_to(x, y_width), 1.3 * std::sqrt(x_width), 0.8 * std::sqrt(y_width));
}

#ifndef DRREC_TEST_CUDA
TEST_CASE("Hsic matches the matrix formula across the borders of its tiles", "[hsic]") {
  const Dense x = draws(GENERATE(Tested::cache_tile + 1, 2 * Tested::cache_tile + 17), 3, 1);
  require_plain_hsic(x, related_to(x, 2), 2, 1);
}

TEST_CASE("Hsic's gradients do not depend on how many tiles it keeps", "[hsic]") {
  constexpr Index tile = Tested::cache_tile;
  const Dense x = draws(tile + 9, 3, 1), y = related_to(x, 2);
  const HsicResult all = run_hsic<float>(x, y, {});
  const HsicResult some = run_hsic<float>(x, y, {.most_kept = GENERATE(0, Size{tile} * tile)});
  REQUIRE(some.value == all.value);
  require_close_to_scale(some.d_x, all.d_x, 1e-6);
  require_close_to_scale(some.d_y, all.d_y, 1e-6);
}
#endif

TEST_CASE("Hsic's gradients match central differences", "[hsic]") {
  const Dense x = draws(9, 3, 1), y = related_to(x, 2);
  const HsicResult actual = run_hsic<double>(x, y, {1.5, 0.7});
  require_gradient(
      actual.d_x, x, [&](const Dense& moved) { return plain_hsic(moved, y, 1.5, 0.7); }, 1e-8);
  require_gradient(
      actual.d_y, y, [&](const Dense& moved) { return plain_hsic(x, moved, 1.5, 0.7); }, 1e-8);
}

TEST_CASE("Hsic stays accurate far from the origin, and beside an outlier", "[hsic]") {
  Dense x = draws(33, 3, 1, 1, 1000);
  const Dense y = related_to(x, 2, 1000);
  const Index outlier = GENERATE(-1, 0, 16, 32);
  CAPTURE(outlier);
  if (outlier >= 0) std::fill_n(&x(outlier, 0), 3, 0.0);
  require_plain_hsic(x, y, 1.5, 1);
}

TEST_CASE("Hsic in float is accurate for features of any scale", "[hsic]") {
  const auto [gap, scale] =
      GENERATE(table<double, double>({{12, 1}, {3000, 1}, {1e6, 1}, {1e25, 1}, {0, 1e-4}}));
  CAPTURE(gap, scale);
  Dense x = draws(70, 3, 1, 0.7);
  const Dense y = related_to(x, 2);
  for (Index a = 0; a < x.rows(); ++a) {
    x(a, 2) += a % 3 == 1 ? gap : 0;
    for (Index k = 0; k < x.cols(); ++k) x(a, k) = static_cast<float>(scale * x(a, k));
  }
  const HsicResult wide = run_hsic<double>(x, y, {}), narrow = run_hsic<float>(x, y, {});
  REQUIRE(std::abs(narrow.value / plain_hsic(x, y, 1, 1) - 1) <= 1e-4);
  REQUIRE((narrow.d_x - wide.d_x).norm() <= 1e-4 * wide.d_x.norm());
  REQUIRE((narrow.d_y - wide.d_y).norm() <= 1e-4 * wide.d_y.norm());
  if (gap == 3000)
    require_slopes(
        wide.d_x, x, [&](const Dense& moved) { return plain_hsic(moved, y, 1, 1); }, 1e-8);
}

TEST_CASE("Hsic's kernel is the identity for a bandwidth far below every distance", "[hsic]") {
  const Dense x = draws(33, 7, 1, 1000), y = draws(33, 33, 2, 1000);
  const HsicResult actual = run_hsic<float>(x, y, {});
  require_close(actual.value * 32, 1, 1e-4);
  require_close(actual.d_x, filled(33, 7), 1e-5);
}

TEST_CASE("Hsic's median bandwidth is a constant, taken on evenly spaced observations", "[hsic]") {
#ifdef DRREC_TEST_CUDA
  const Index n = GENERATE(2, 33);
#else
  const Index n = GENERATE(2, 33, 512);
#endif
  Dense x = draws(n, 2, 1, 50), y = draws(n, 1, 2);
  for (Index a = 0; a < n; ++a) y(a, 0) = a % 5 == 0 ? 3 + a % 4 : 0;  // Most distances are 0.
  const Index skip = std::max(n / 256, 1);
  const HsicResult actual = run_hsic<double>(x, y, {1, 0.5, Bandwidth::median});
  const HsicResult fixed =
      run_hsic<double>(x, y, {plain_median_distance(x, skip), 0.5 * plain_median_distance(y, skip)});
  REQUIRE(fixed.value > 1e-5);
  require_close(actual.value, fixed.value, rounding<double>);
  require_close(actual.d_x, fixed.d_x);
  require_close(actual.d_y, fixed.d_y);
}

TEST_CASE("Hsic is 0, with no gradient, for constant input and for fewer than two observations", "[hsic]") {
  const Bandwidth bandwidth = GENERATE(Bandwidth::fixed, Bandwidth::median);
  const Index n = GENERATE(0, 1, 33);
  const Dense x = n < 2 ? draws(n, 3, 1) : filled(n, 3, 1234.567), y = draws(n, 2, 2);
  for (const auto run : {&run_hsic<float>, &run_hsic<double>}) {
    const HsicResult actual = run(x, y, {.bandwidth = bandwidth});
    REQUIRE(actual.value == 0);
    require_close(actual.d_x, filled(n, 3), 0);
    require_close(actual.d_y, filled(n, 2), 0);
  }
}

TEST_CASE("Hsic is near 0 for independent samples, and sees y = x^2 where correlation does not", "[hsic]") {
  constexpr Index n = 200;
  Dense x = draws(n, 1, 1), squares(n, 1), independent = draws(n, 1, 2);
  for (Index a = 0; a < n; ++a) {
    if (a % 2 == 1) x(a, 0) = -x(a - 1, 0);
    squares(a, 0) = x(a, 0) * x(a, 0);
    independent(a, 0) *= independent(a, 0);
  }
  require_close(inner(x, squares), 0, 1e-9);  // The covariance, as x has mean 0.
  const double dependent = run_hsic<float>(x, squares, {}).value,
               baseline = run_hsic<float>(x, independent, {}).value;
  REQUIRE(baseline >= 0);
  REQUIRE(baseline < 1.0 / n);
  REQUIRE(dependent > 10.0 / n);
}

TEST_CASE("Hsic does not hide a NaN", "[hsic]") {
  Dense x = draws(5, 2, 1);
  x(GENERATE(0, 3), 1) = not_a_number<double>;
  REQUIRE(std::isnan(run_hsic<float>(x, draws(5, 1, 2), {}).value));
}

TEST_CASE("Hsic names what is wrong with its input", "[hsic]") {
  REQUIRE_THROWS_WITH(run_hsic<float>(filled(3, 2), filled(4, 1), {}), says("y must be 3 x 1"));
  REQUIRE_THROWS_WITH(run_hsic<float>(filled(3, 2), filled(3, 1), {.sigma_x = 0}), says("sigma_x"));
  REQUIRE_THROWS_WITH(run_hsic<float>(filled(3, 2), filled(3, 1), {.sigma_y = -1}), says("sigma_y"));
}

TEST_CASE("Hsic refuses one matrix for both gradients", "[hsic]") {
  Matrix<float, Tested> x(backend(), 3, 2), d_x(backend(), 3, 2);
  REQUIRE_THROWS_WITH(Hsic(backend()).forward_backward(x, x, d_x, d_x), says("memory of its own"));
}

TEST_CASE("Hsic is finite at the smallest bandwidth that it accepts", "[hsic]") {
  const Dense x = draws(5, 2, 1);
  Strided<float> rows(x);
  REQUIRE(std::isfinite(Hsic(backend(), {.sigma_x = 1e-15}).forward(rows.view(), rows.view()).value()));
  REQUIRE_THROWS_WITH(Hsic(backend(), {.sigma_x = 1e-25}), says("`sigma_x` must be between"));
}

}  // namespace drrec::test::sequence_tests
