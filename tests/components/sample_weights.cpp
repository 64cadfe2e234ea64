#include "drrec/sequence/sample_weights.hpp"

#include "support/sequence_reference.hpp"

namespace drrec::test::sequence_tests {
namespace {

/// Two updates of the same batch, which is every other sample, from the last down.
template <std::floating_point T>
void require_plain_updates(Index count, SampleWeightsOptions options) {
  const Dense interests = draws(2 * count, 5, 1);
  Indices samples(count);
  for (Index s = 0; s < count; ++s) samples[s] = 2 * (count - s) - 1;
  const auto numbers = upload(samples);
  Strided<T> vectors(interests);
  SampleWeights<Tested, T> weights(backend(), 2 * count + 1, options);
  Dense expected = filled(1, 2 * count + 1, 1), batch(1, count);
  for (int update = 0; update < 2; ++update) {
    double mean = 0;
    for (Index s = 0; s < count; ++s) {
      double& w = expected(0, samples[s]);
      mean += plain_dependence(interests, 2 * s, 2, w, options.sigma) / count;
      w = std::clamp(w - options.lambda * plain_dependence_slope(interests, 2 * s, 2, w, options.sigma), 0.0,
                     1.0);
      batch(0, s) = w;
    }
    const double tolerance = std::max(1e-7, 5 * rounding<T>);
    require_close(weights.update(numbers, vectors.view()).value(), mean, tolerance);
    require_close(fetch<T>({weights.values().data(), 1, 2 * count + 1}), expected, tolerance);
    require_close(fetch<T>({weights.gather(numbers).data(), 1, count}), batch, tolerance);
  }
}

}  // namespace

TEST_CASE("SampleWeights takes projected gradient steps on the batch's weights alone", "[sample_weights]") {
  const auto [count, lambda, sigma] =
      GENERATE(table<Index, double, double>({{0, 1, 1}, {1, 1, 1}, {33, 2, 0.7}, {257, 1, 1}, {5, 0, 1}}));
  CAPTURE(count, lambda, sigma);
  require_plain_updates<double>(count, {lambda, sigma});
  if (count < 257) require_plain_updates<float>(count, {lambda, sigma});
}

TEST_CASE("SampleWeights stay between 0 and 1 however long the step", "[sample_weights]") {
  // The first sample's dependence grows with its weight, and the second's falls.
  const Dense interests = shaped({0, 0.1, 0.2, 0.3, 0, 0.1, 0.2, 0.3, 0, 1, 9, 10, 0, 1, 9, 10}, 4);
  REQUIRE(plain_dependence_slope(interests, 0, 2, 1, 1) > 1e-4);
  REQUIRE(plain_dependence_slope(interests, 2, 2, 1, 1) < -1e-4);
  Strided<float> vectors(interests);
  const auto samples = upload(Indices{0, 1});
  SampleWeights<Tested> weights(backend(), 2, {.lambda = 1e6});
  weights.update(samples, vectors.view());
  REQUIRE(download(weights.values()) == std::vector<float>{0, 1});
}

TEST_CASE("With mean_one, what one sample's weight loses the others gain", "[sample_weights]") {
  const Dense interests = draws(6, 5, 1);
  Dense expected = filled(1, 4, 1);
  double total = 0;
  for (Index s = 0; s < 3; ++s)
    total += expected(0, s) = 1 - plain_dependence_slope(interests, 2 * s, 2, 1, 1);
  for (Index s = 0; s < 3; ++s) expected(0, s) *= 3 / total;
  Strided<double> vectors(interests);
  const auto samples = upload(Indices{0, 1, 2});
  SampleWeights<Tested, double> weights(backend(), 4, {.mean_one = true});
  weights.update(samples, vectors.view());
  require_close(fetch<double>({weights.values().data(), 1, 4}), expected, 1e-7);

  Strided<double> alike(shaped({0, 0.1, 0.2, 0, 0.1, 0.2}, 3));
  SampleWeights<Tested, double> steep(backend(), 1, {.lambda = 1e9, .mean_one = true});
  steep.update(samples.view().subspan(0, 1), alike.view());
  REQUIRE(download(steep.values()) == Values{1});
}

TEST_CASE("The histogram of SampleWeights counts 1 in its last bin", "[sample_weights]") {
  SampleWeights<Tested> weights(backend(), 6);
  REQUIRE(weights.histogram(2) == Indices{0, 6});
  store<float>({weights.values().data(), 1, 6}, shaped({0, 0.2, 0.25, 0.8, 0.99, 1}, 6));
  REQUIRE(weights.histogram(4) == Indices{2, 1, 0, 3});
}

TEST_CASE("SampleWeights names what is wrong with its input", "[sample_weights]") {
  REQUIRE_THROWS_WITH(SampleWeights<Tested>(backend(), 2, {.lambda = -1}), says("lambda"));
  SampleWeights<Tested> weights(backend(), 2);
  REQUIRE_THROWS_WITH(weights.histogram(0), says("bins"));
#ifndef DRREC_TEST_CUDA
  REQUIRE_THROWS_WITH(weights.gather(Indices{0, 2}), says("samples holds 2"));
#endif
}

}  // namespace drrec::test::sequence_tests
