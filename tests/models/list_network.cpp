#include "drrec/models/ranker/list_network.hpp"

#include <deque>

#include "drrec/forms/detail/network.hpp"
#include "support/backend.hpp"
#include "support/catch.hpp"

namespace drrec::test::lists {

using detail::RankingExamples;

/// Lists of eight candidates with two features that vary and one that does not. The hit is the candidate that
/// `worth` likes best.
struct Examples : RankingExamples {
  Examples() : RankingExamples{3} {}

  void add(Index window, Index count, const std::function<float(float, float)>& worth) {
    for (Index n = 0; n < count; ++n) {
      const detail::Random random(1, detail::Purpose::synthetic, std::ssize(all));
      List& list = all.emplace_back(List{window, n, 1, 1, {}, {0}});
      float best = -1e9;
      for (Index c = 0; c < 8; ++c) {
        const auto a = static_cast<float>(2 * random.uniform(c) - 1),
                   b = static_cast<float>(2 * random.uniform(8 + c) - 1);
        list.features.insert(list.features.end(), {static_cast<std::int16_t>(steps * (a + 5)),
                                                   static_cast<std::int16_t>(steps * 9 * b), 77});
        if (worth(a, b) > best) list.hits[0] = c;
        best = std::max(best, worth(a, b));
      }
      lists.push_back(&list);
    }
  }

  /// For each of two windows, the share of its lists whose hit the trained network puts first.
  [[nodiscard]] std::array<double, 2> learned(const detail::ListNetworkOptions& options) const {
    detail::ListNetwork<Tested> training(backend(), *this, options);
    for (Index step = 0; step < options.steps; ++step) training.step(step);
    Tensors tensors;
    training.keep(tensors);
    REQUIRE(tensors.matrix("network.weights").row(0)[2] == 0);
    const detail::Network network(tensors, 3);
    std::array<double, 2> found{}, counts{};
    for (const List& list : all) {
      const std::vector<float> scores =
          network.score(8, [&](Size c, Index f) { return list.features[3 * c + f] / steps; });
      found.at(list.window) +=
          std::max_element(scores.begin(), scores.end()) - scores.begin() == list.hits[0] ? 1 : 0;
      ++counts.at(list.window);
    }
    return {found[0] / counts[0], found[1] / std::max(counts[1], 1.0)};
  }

  std::deque<List> all;
};

TEST_CASE("A ranker's linear term learns a sum, and only its network a product", "[ranker]") {
  Examples sum, product;
  sum.add(0, 200, [](float a, float b) { return a - 2 * b; });
  product.add(0, 200, [](float a, float b) { return a * b; });
  REQUIRE(sum.learned({.hidden = 0, .steps = 80, .batch = 16, .lr = 0.3, .weight_decay = 0})[0] > 0.9);
  REQUIRE(product.learned({.hidden = 0, .steps = 40, .batch = 16, .lr = 0.1})[0] < 0.35);
  REQUIRE(product.learned({.hidden = 16, .steps = 80, .batch = 16, .lr = 0.1})[0] > 0.7);
}

TEST_CASE("Under group DRO, a ranker does better in the window that it would neglect", "[ranker]") {
  Examples examples;
  examples.add(0, 270, [](float a, float /*b*/) { return a; });
  examples.add(1, 90, [](float /*a*/, float b) { return b; });
  const std::array<double, 2> plain = examples.learned({.hidden = 0, .steps = 60, .batch = 32, .lr = 0.1}),
                              robust = examples.learned(
                                  {.hidden = 0, .steps = 60, .batch = 32, .lr = 0.1, .group_dro = 3});
  REQUIRE(robust[1] > plain[1] + 0.1);
  REQUIRE(robust[0] < plain[0]);
}

}  // namespace drrec::test::lists
