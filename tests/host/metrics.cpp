#include "drrec/eval/metrics.hpp"

#include "support/graphs.hpp"

namespace drrec::test::graphs {

TEST_CASE("Truth {a, b} and the list [a, x, y] give an NDCG of 0.6131", "[eval]") {
  const Holdout holdout(csr_of(5, {{4}}), csr_of(5, {{0, 1}}));
  const Metrics m = score_lists(csr_of(5, {{0, 2, 3, 1}}), holdout, 3);
  REQUIRE(m.k == 3);
  require_values({m.ndcg, m.recall, m.precision, m.hit, m.coverage}, {0.6131, 0.5, 1.0 / 3, 1, 0.6}, 5e-5);
  // The ideal list is cut at k too.
  require_close(score_lists(csr_of(5, {{0}}), holdout, 1).ndcg, 1, 1e-15);
}

TEST_CASE("Metrics are means over users, with short lists and unknown items as misses", "[eval]") {
  const Holdout holdout(csr_of(4, {{3}, {3}, {3}, {3}}), csr_of(5, {{1, 4}, {}, {2}, {4}}));
  const Metrics m = score_lists(csr_of(4, {{0, 1}, {}, {0}}), holdout, 10);
  const double second = 1 / std::log2(3);
  require_values({m.ndcg, m.recall, m.precision, m.hit, m.coverage},
                 {second / (1 + second) / 3, 0.5 / 3, 0.1 / 3, 1.0 / 3, 0.5}, 1e-15);

  const Metrics none = score_lists(Csr(4), Holdout(csr_of(4, {{3}}), Csr(4)), 10);
  require_values({none.ndcg, none.recall, none.precision, none.hit, none.coverage}, Values(5), 0);
}

TEST_CASE("Recall is split into thirds of the training events, by popularity", "[eval]") {
  // Item 6 is the head, items 4 and 5 the middle, and the others the tail.
  const Csr train = csr_of(8, {{6, 5, 0}, {6, 5, 1}, {6, 4, 2}, {6, 4, 3}});
  const Holdout holdout(train, csr_of(8, {{4, 1, 2, 7}, {0}}));
  const Metrics m = score_lists(csr_of(8, {{4, 7}, {0}}), holdout, 2);
  REQUIRE(!m.head_recall.has_value());
  require_values({m.middle_recall.value_or(-1), m.tail_recall.value_or(-1)}, {1, (1.0 / 3 + 1) / 2}, 1e-15);
  const Holdout head(train, csr_of(8, {{6}}), {.keep_seen = true});
  require_close(score_lists(csr_of(8, {{6}}), head, 2).head_recall.value_or(-1), 1, 0);
}

TEST_CASE("score_lists refuses lists that would give wrong metrics", "[eval]") {
  const Holdout holdout(csr_of(3, {{2}}), csr_of(3, {{0}}));
  REQUIRE_THROWS_WITH(score_lists(csr_of(3, {{0, 0}}), holdout, 2), says("item 0 twice"));
  REQUIRE_THROWS_WITH(score_lists(Csr(3), holdout, 2), says("must be 1 x 3"));
  REQUIRE_THROWS_WITH(score_lists(csr_of(3, {{0}}), holdout, 0), says("`k` must"));
}

}  // namespace drrec::test::graphs
