#include "drrec/sequence/interest_hsic.hpp"

#include "support/sequence_reference.hpp"

namespace drrec::test::sequence_tests {
namespace {

struct Dependence {
  Dense values, d_weights;
};

template <std::floating_point T>
Dependence run_interest_hsic(const Dense& interests, const Dense& weights, double sigma) {
  Strided<T> vectors(interests), w(weights), values(1, cols_of(weights)), d_w(1, cols_of(weights));
  InterestHsic<Tested, T>(backend(), {sigma})
      .forward_backward(vectors.view(), w.row(), values.row(), d_w.row());
  return {values.read(), d_w.read()};
}

void require_plain_dependence(const Dense& interests, Index per_sample, double sigma,
                              double in_float = 5e-3) {
  const Dense weights = draw_weights(rows_of(interests) / per_sample, 2);
  Dependence expected{weights, weights};
  for (Index s = 0; s < weights.cols(); ++s) {
    expected.values(0, s) = plain_dependence(interests, s * per_sample, per_sample, weights(0, s), sigma);
    expected.d_weights(0, s) =
        plain_dependence_slope(interests, s * per_sample, per_sample, weights(0, s), sigma);
  }
  const Dependence wide = run_interest_hsic<double>(interests, weights, sigma);
  const Dependence narrow = run_interest_hsic<float>(interests, weights, sigma);
  require_close_to_scale(wide.values, expected.values, 1e-9);
  require_close_to_scale(wide.d_weights, expected.d_weights, 1e-6);
  // Nearly independent interests give a small difference of large sums.
  require_close_to_scale(narrow.values, expected.values, in_float);
  require_close_to_scale(narrow.d_weights, expected.d_weights, in_float);
}

}  // namespace

TEST_CASE("InterestHsic matches the matrix formula and its central differences", "[interest_hsic]") {
  const auto [samples, per_sample, width] = GENERATE(table<Index, Index, Index>({{0, 2, 7},
                                                                                 {1, 2, 2},
                                                                                 {33, 2, 7},
                                                                                 {257, 2, 3},
                                                                                 {3, 2, 64},
                                                                                 {2, 3, 33},
                                                                                 {1, 2, 257},
                                                                                 {2, 4, 16},
                                                                                 {2, 5, 9},
                                                                                 {2, 6, 9},
                                                                                 {2, 7, 9},
                                                                                 {2, 8, 17},
                                                                                 {2, 16, 5}}));
  CAPTURE(samples, per_sample, width);
  require_plain_dependence(draws(samples * per_sample, width, 1), per_sample, per_sample == 2 ? 1 : 0.7);
}

TEST_CASE("InterestHsic stays accurate for unit, widely spread and distant interests", "[interest_hsic]") {
  const auto [deviation, mean] = GENERATE(table<double, double>({{0.125, 0}, {30, 0}, {1, 1000}}));
  CAPTURE(deviation, mean);
  require_plain_dependence(draws(4, 64, 1, deviation, mean), 2, 1);
}

TEST_CASE("InterestHsic is accurate on both sides of the CPU's switch from the series to kernel entries",
          "[interest_hsic]") {
  const auto [per_sample, width] = GENERATE(table<Index, Index>({{2, 64}, {3, 70}}));
  const double deviation = GENERATE(0.03, 0.1, 0.3, 0.45, 0.6, 0.9), mean = GENERATE(0, -3);
  CAPTURE(per_sample, width, deviation, mean);
  const bool series = std::same_as<Tested, Cpu> && deviation <= 0.1;
  require_plain_dependence(draws(2 * per_sample, width, 1, deviation, mean), per_sample, 0.9,
                           series ? 1e-5 : 5e-3);
}

TEST_CASE("InterestHsic is 0, with no gradient, for degenerate input", "[interest_hsic]") {
  const Index width = GENERATE(9, 64);
  Dense interests = draws(6, width, 1, 0.1), weights = filled(1, 3, 0.75);
  SECTION("one interest") {
    interests = draws(3, width, 1);
  }
  SECTION("one observation") {
    interests = draws(6, 1, 1);
  }
  SECTION("constant interests") {
    interests = filled(6, width, 1234.5);
  }
  SECTION("one of two is constant") {
    for (const Index row : {0, 3, 4}) std::fill_n(&interests(row, 0), width, -2.5);
  }
  SECTION("weight 0") {
    weights = filled(1, 3);
  }
  for (const auto run : {&run_interest_hsic<float>, &run_interest_hsic<double>}) {
    const Dependence actual = run(interests, weights, 1);
    require_close(actual.values, filled(1, 3), 0);
    require_close(actual.d_weights, filled(1, 3), 0);
  }
}

TEST_CASE("InterestHsic names what is wrong with its input", "[interest_hsic]") {
  REQUIRE_THROWS_WITH(run_interest_hsic<float>(filled(5, 3), filled(1, 2), 1),
                      says("interests must be 4 x 3"));
  REQUIRE_THROWS_WITH(run_interest_hsic<float>(filled(17, 3), filled(1, 1), 1), says("1 to 16 interests"));
  REQUIRE_THROWS_WITH(run_interest_hsic<float>(filled(2, 3), filled(1, 1), 0), says("sigma"));
}

TEST_CASE("InterestHsic refuses outputs that overlap the weights or each other", "[interest_hsic]") {
  const Matrix<float, Tested> interests(backend(), 2, 3);
  Buffer<float, Tested> a(backend(), 1), b(backend(), 1);
  const InterestHsic hsic(backend());
  REQUIRE_THROWS_WITH(hsic.forward_backward(interests, a, a, b), says("memory of its own"));
  REQUIRE_THROWS_WITH(hsic.forward_backward(interests, a, b, b), says("memory of its own"));
}

}  // namespace drrec::test::sequence_tests
