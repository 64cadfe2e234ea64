#include "drrec/models/simple/popularity.hpp"

#include "support/graphs.hpp"

namespace drrec::test::graphs {

TEST_CASE("Popularity lists the items with the most events, with ties to the lower item", "[model]") {
  const Csr train = csr_of(5, {{3, 1}, {3, 4}, {3, 2, 4}});
  const Popularity model(train);
  Queries queries = Queries::over(5);
  queries.add(no_index, Indices());
  queries.add(2, train.row(2));
  queries.add(0, train.row(0), first_indices(5));
  const Rankings rankings = model.recommend(queries, 4);
  REQUIRE(rankings.items == csr_of(5, {{3, 4, 1, 2}, {1, 0}, {}}));
  REQUIRE(rankings.scores == Values{3, 2, 1, 1, 1, 0});
  require_close(evaluate(model, Holdout(train, csr_of(5, {{4}, {2}})), 1).recall, 0.5, 0);

  REQUIRE_THROWS_WITH(model.recommend(queries, 0), says("`k` must"));
  REQUIRE_THROWS_WITH(model.recommend(Queries::over(4), 1), says("5 items"));
  REQUIRE_THROWS_WITH(queries.add(0, Indices{0}, Indices{5}), says("left_out holds 5"));
  REQUIRE(model.recommend(queries, 4).items == rankings.items);
}

}  // namespace drrec::test::graphs
