#include "drrec/graph/adjacency.hpp"

#include "support/graphs.hpp"

namespace drrec::test::graphs {

TEST_CASE("The graph keeps the caller's edge order, and a repeated pair is one edge", "[graph]") {
  const NormalizedAdjacency graph(backend(), csr_of(5, {{3, 0, 3, 1}, {}, {4, 4}, {1, 0}}));
  REQUIRE(Indices{graph.users(), graph.items(), graph.nodes(), graph.edges()} == Indices{4, 5, 9, 6});
  REQUIRE(download(graph.edge_users()) == Indices{0, 0, 0, 2, 3, 3});
  REQUIRE(download(graph.edge_items()) == Indices{3, 0, 1, 4, 1, 0});
  REQUIRE(graph.weight_count() == 6);
  REQUIRE(graph.added_items().empty());
}

namespace adjacency {

/// Requires that the two sides each hold every edge once, with its two ends and its norm.
template <std::floating_point T>
void require_sides(const detail::GraphData<Tested, T>& data, bool grown, const EdgeList& list) {
  const Values degrees = list.degrees();
  Indices used;
  Values numbers;  // From 1, because a slot that is not in use gets 0.
  for (Index e = 0; e < list.size(); ++e) {
    numbers.push_back(e + 1);
    if (list.edges[e].node != no_index) used.push_back(e);
  }
  const auto by_edge = put<T>(numbers);
  for (const auto* side : {&data.by_user, &data.by_item}) {
    Buffer<T, Tested> arranged, norms;
    data.arrange(backend(), *side, grown, {by_edge.data()}, arranged);
    data.arrange(backend(), *side, grown, data.norms(grown), norms);
    const Values by_entry = get(arranged);
    const Indices nodes = download(side->nodes);
    Values expected(list.size());
    Indices edges;
    const auto visit = [&](const detail::StoredPattern<Tested>& pattern, Size first) {
      const Indices offsets = download(pattern.offsets), columns = download(pattern.columns);
      for (Index row = 0; row + 1 < std::ssize(offsets); ++row) {
        for (Index k = offsets[row]; k < offsets[row + 1]; ++k) {
          if (by_entry[first + k] == 0) continue;
          const EdgeList::Edge edge = list.edges.at(edges.emplace_back(by_entry[first + k] - 1));
          Index user = nodes.empty() ? row : nodes[row], item = columns[k];
          if (side == &data.by_item) std::swap(user, item);
          if (user != edge.user || list.users + item != edge.node) FAIL("entry " << k << " has other ends");
          expected[first + k] = 1 / std::sqrt(degrees[edge.user] * degrees[edge.node]);
        }
      }
      return first + offsets.back();
    };
    Size entries = visit(side->pattern, 0);
    if (grown) entries = visit(side->added, entries);
    Values actual = get(norms);
    for (Values* values : {&actual, &expected}) values->resize(entries);
    require_values(actual, expected, rounding<T>);
    std::sort(edges.begin(), edges.end());
    REQUIRE(edges == used);
  }
}

}  // namespace adjacency

TEMPLATE_TEST_CASE("The plain and the grown graph are normalised by their own degrees", "[graph]", float,
                   double) {
  for (const Shape& shape : shapes()) {
    CAPTURE(shape);
    const Csr log = random_log(shape);
    const EdgeList list(log);
    NormalizedAdjacency<Tested, TestType> graph(backend(), log);
    REQUIRE(graph.edges() == list.size());
    // Each round replaces the last, and the final one uses no slot.
    for (Index round = 0; round < 3 && shape.users * shape.items > 0; ++round) {
      const Indices added = round < 2 ? some_added(list, round) : Indices(shape.users, no_index);
      graph.set_added_edges(upload(added));
      REQUIRE(download(graph.added_items()) == added);
      REQUIRE(graph.weight_count() == list.size() + shape.users);
      adjacency::require_sides(graph.data(), true, list.grown(added));
    }
    adjacency::require_sides(graph.data(), false, list);
  }
}

TEST_CASE("Added edges are checked", "[graph]") {
  NormalizedAdjacency graph(backend(), csr_of(3, {{0}, {1}}));
  REQUIRE_THROWS_WITH(graph.set_added_edges(upload(Indices{1})), says("must hold 2 values, not 1"));
#ifndef DRREC_TEST_CUDA
  REQUIRE_THROWS_WITH(graph.set_added_edges(upload(Indices{1, 3})), says("holds 3"));
  REQUIRE_THROWS_WITH(graph.set_added_edges(upload(Indices{-2, 0})), says("holds -2"));
#endif
  REQUIRE(graph.weight_count() == 2);
}

}  // namespace drrec::test::graphs
