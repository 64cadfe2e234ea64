#include "drrec/loss/list_softmax.hpp"

#include "support/graphs.hpp"

namespace drrec::test::list_softmax {

using namespace graphs;

inline Values plain_losses(const Indices& offsets, const Values& scores, const Values& labels) {
  Values losses(offsets.size() - 1);
  for (std::size_t list = 0; list < losses.size(); ++list) {
    double total = 0;
    for (Index c = offsets[list]; c < offsets[list + 1]; ++c) total += std::exp(scores[c]);
    for (Index c = offsets[list]; c < offsets[list + 1]; ++c)
      losses[list] += labels[c] * (std::log(total) - scores[c]);
  }
  return losses;
}

TEST_CASE("ListSoftmaxLoss matches a plain loop and central differences", "[list_softmax]") {
  // The lists are of one candidate, empty, longer than a warp, and without a hit.
  const Indices offsets{0, 1, 1, 71, 74, 83};
  const Values scores = random_values(83, 1),
               weights = GENERATE(false, true) ? random_values(5, 2) : Values();
  Values labels(83);
  for (const Index hit : {0, 1, 40, 70, 82}) labels[hit] = 0.2 + 0.01 * hit;
  const auto mean_loss = [&](const Values& x) {
    return inner(plain_losses(offsets, x, labels), weights.empty() ? Values(5, 1) : weights) / 5;
  };

  const auto on_offsets = upload(offsets);
  const auto on_scores = put<double>(scores), on_labels = put<double>(labels),
             on_weights = put<double>(weights);
  auto d_scores = put<double>(Values(83, std::nan("")));
  ListSoftmaxLoss<Tested, double> loss(backend());
  require_close(loss.forward_backward({on_offsets, on_labels, on_weights}, on_scores, d_scores).value(),
                mean_loss(scores), 1e-12);
  const Values losses = download(loss.losses()), gradient = download(d_scores);
  for (Index list = 0; list < 5; ++list)
    require_close(losses[list], plain_losses(offsets, scores, labels)[list], 1e-12);
  for (Index c = 0; c < 83; ++c) {
    Values up = scores, down = scores;
    up[c] += 1e-6;
    down[c] -= 1e-6;
    CAPTURE(c);
    REQUIRE(std::abs(gradient[c] - (mean_loss(up) - mean_loss(down)) / 2e-6) <= 1e-7);
  }
}

TEST_CASE("ListSoftmaxLoss stays finite at huge scores, and names a wrong argument", "[list_softmax]") {
  const auto offsets = upload(Indices{0, 3});
  const auto labels = put<float>({0, 1, 0}), too_few = put<float>({1});
  auto scores = put<float>({-1e4, -1.02e4, -3e4}), d_scores = put<float>({0, 0, 0});
  ListSoftmaxLoss loss(backend());
  require_close(loss.forward_backward({offsets, labels}, scores, d_scores).value(), 200, 1e-6);
  const auto gradient = download(d_scores);
  REQUIRE(std::abs(gradient[0] - 1) + std::abs(gradient[1] + 1) + std::abs(gradient[2]) <= 1e-6);
  REQUIRE_THROWS_WITH(loss.forward_backward({offsets, too_few}, scores, d_scores), says("labels"));
  REQUIRE_THROWS_WITH(loss.forward_backward({offsets, labels}, scores, scores), says("overlaps"));
}

}  // namespace drrec::test::list_softmax
