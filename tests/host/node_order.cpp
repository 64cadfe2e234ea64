#include "drrec/graph/adjacency.hpp"

#include "support/graphs.hpp"

namespace drrec::test::graphs {

TEST_CASE("The CPU visits the nodes of a community together", "[graph]") {
  // A node's community is its number modulo 8, so no two that follow each other share one.
  constexpr Index nodes = 4000, communities = 8;
  Csr log(nodes);
  for (Index user = 0; user < nodes; ++user) {
    Indices items(12);
    for (Index k = 0; k < 12; ++k)
      items[k] = communities * random_stream(user).below(k, nodes / communities) + user % communities;
    log.push_row(items);
  }
  const NormalizedAdjacency graph(backend(), log);
  for (const auto* side : {&graph.data().by_user, &graph.data().by_item}) {
    Indices order = download(side->nodes);
    Index changes = 0;
    for (Index row = 1; row < nodes; ++row)
      changes += (order[row] - order[row - 1]) % communities != 0 ? 1 : 0;
    REQUIRE(changes < nodes / 10);
    std::ranges::sort(order);
    REQUIRE(order == first_indices(nodes));
  }
}

}  // namespace drrec::test::graphs
