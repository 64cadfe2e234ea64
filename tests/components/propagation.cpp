#include "drrec/graph/propagation.hpp"

#include "support/graphs.hpp"

namespace drrec::test::graphs {

TEMPLATE_TEST_CASE("Unweighted propagation matches a plain loop", "[graph]", float, double) {
  for (const Shape& shape : shapes()) {
    const Csr log = random_log(shape);
    const EdgeList list(log);
    NormalizedAdjacency<Tested, TestType> graph(backend(), log);
    if (shape.items > 0) graph.set_added_edges(upload(some_added(list)));  // They must not be used.
    for (Index layers = 0; layers <= (shape.width == 7 ? 4 : 1); ++layers) {
      CAPTURE(shape, layers);
      Nodes<TestType> table(shape, shape.random(1)), out(shape);
      Propagation<Tested, TestType>(backend(), {layers}).forward(graph, table.in(), out.out());
      require_close(out.read(), propagate(list, ones(list), shape.random(1), layers), rounding<TestType>);
    }
  }
}

TEMPLATE_TEST_CASE("The Chebyshev filter matches its recurrence", "[graph]", float, double) {
  const Shape shape{9, 14, GENERATE(7, 64)};
  const Csr log = random_log(shape);
  const EdgeList list(log);
  const auto layer = [&](const Table& x) {
    return plus(times(propagate(list, ones(list), x, 1), 2), times(x, -1));
  };
  const auto m = [&](const Table& x) { return plus(x, times(layer(layer(x)), -2)); };
  const std::vector<double> coefficients{0.5, -0.4, 0.3, 0.2, -0.1};
  Table term = shape.random(1), before = m(term), expected = filled(shape.nodes(), shape.width);
  for (const double coefficient : coefficients) {
    expected = plus(expected, times(term, coefficient));
    before = std::exchange(term, plus(times(m(term), 2), times(before, -1)));
  }
  const auto x = put<TestType>(flat(rows_of(shape.random(1), shape.users, shape.items)));
  auto y = unwritten<TestType>(Size{shape.items} * shape.width);
  Propagation<Tested, TestType>(backend()).chebyshev(NormalizedAdjacency<Tested, TestType>(backend(), log),
                                                     coefficients, {x.view(), shape.width},
                                                     {y.view(), shape.width});
  require_values(get(y), flat(rows_of(expected, shape.users, shape.items)), 20 * rounding<TestType>);
}

TEMPLATE_TEST_CASE("Weighted propagation and its backward passes match plain loops", "[graph]", float,
                   double) {
  using T = TestType;
  Propagation<Tested, T> propagation(backend(), {3});
  typename Propagation<Tested, T>::Context context;
  for (const Shape& shape : shapes()) {
    const Csr log = random_log(shape);
    const Indices added = some_added(EdgeList(log));
    NormalizedAdjacency<Tested, T> graph(backend(), log);
    if (!added.empty()) graph.set_added_edges(upload(added));
    // The plain graph gets a weight for each direction, and the grown graph one for both.
    for (const bool grown : {false, true}) {
      CAPTURE(shape, grown);
      const EdgeList list = EdgeList(log).grown(grown ? added : Indices());
      const Weights weights{random_values(list.size(), 2), random_values(list.size(), grown ? 2 : 3)};
      const auto to_users = put<T>(weights.to_users), to_items = put<T>(weights.to_items);
      const Table x = shape.random(1), d_y = shape.random(4);
      Nodes<T> table(shape, x), d_out(shape, d_y), out(shape), d_table(shape);
      auto d_to_users = unwritten<T>(list.size()), d_to_items = unwritten<T>(list.size());

      propagation.forward(context, graph, {to_users, grown ? to_users : to_items}, table.in(), out.out());
      propagation.backward(context, d_out.in(), d_table.out());
      propagation.backward_weights(context, table.in(), d_out.in(), {d_to_users, d_to_items});

      require_close(out.read(), propagate(list, weights, x, 3), rounding<T>);
      require_close(d_table.read(), propagate(list, {weights.to_items, weights.to_users}, d_y, 3),
                    rounding<T>);
      const auto loss = [&](const Table& w) {
        return inner(flat(propagate(list, {flat(rows_of(w, 0, 1)), flat(rows_of(w, 1, 1))}, x, 3)),
                     flat(d_y));
      };
      require_slope(stacked(table_of(1, get(d_to_users)), table_of(1, get(d_to_items))),
                    stacked(table_of(1, weights.to_users), table_of(1, weights.to_items)), loss,
                    1e-6 + rounding<T>);
    }
  }
}

TEST_CASE("Propagation's gradients match central differences", "[graph]") {
  const Index layers = GENERATE(0, 1, 2, 3);
  const bool grown = GENERATE(false, true);
  const bool symmetric = GENERATE(false, true);
  CAPTURE(layers, grown, symmetric);
  const Csr log = random_log(tiny);
  const Indices added = some_added(EdgeList(log));
  const EdgeList list = EdgeList(log).grown(grown ? added : Indices());
  NormalizedAdjacency<Tested, double> graph(backend(), log);
  graph.set_added_edges(upload(added));
  const Table x = tiny.random(1), d_y = tiny.random(2), w = random_table(symmetric ? 1 : 2, list.size(), 3);
  const Index last = symmetric ? 0 : 1;
  Padded<double> weights(w), d_weights(filled(w.rows(), w.cols(), not_a_number<double>));
  const auto row = [&](Padded<double>& matrix, Index r) {
    return SpanOn<double, Tested>(matrix.view().row(r), list.size());
  };
  Nodes<double> table(tiny, x), d_out(tiny, d_y), out(tiny), d_table(tiny);

  Propagation<Tested, double> propagation(backend(), {layers});
  Propagation<Tested, double>::Context context, other;
  propagation.forward(context, graph, {row(weights, 0), row(weights, last)}, table.in(), out.out());
  // A second forward pass, with a context of its own, must not disturb the first one's backward passes.
  propagation.forward(other, graph, put<double>(random_values(graph.edges(), 9)), d_out.in(), out.out());
  propagation.backward(context, d_out.in(), d_table.out());
  propagation.backward_weights(context, table.in(), d_out.in(), {row(d_weights, 0), row(d_weights, last)});

  const auto loss = [&](const Table& at_x, const Table& at_w) {
    const Weights both{flat(rows_of(at_w, 0, 1)), flat(rows_of(at_w, last, 1))};
    return inner(flat(propagate(list, both, at_x, layers)), flat(d_y));
  };
  require_slopes(d_table.read(), x, [&](const Table& moved) { return loss(moved, w); });
  require_slopes(d_weights.read(), w, [&](const Table& moved) { return loss(x, moved); });
}

TEST_CASE("Propagation names what is wrong with its arguments", "[graph]") {
  const NormalizedAdjacency graph(backend(), csr_of(2, {{0}, {0, 1}}));
  Propagation propagation(backend());
  Propagation<Tested>::Context context;
  Matrix<float, Tested> table(backend(), 4, 3), out(backend(), 4, 3), wide(backend(), 4, 5);
  const auto users = table.view().middle_rows(0, 2), items = table.view().middle_rows(2, 2);
  REQUIRE_THROWS_WITH(Propagation(backend(), {-1}), says("layers"));
  REQUIRE_THROWS_WITH(propagation.forward(graph, table, wide), says("must be 4 x 3, not 4 x 5"));
  REQUIRE_THROWS_WITH(propagation.forward(graph, users, out), says("must be 4 x 3, not 2 x 3"));
  REQUIRE_THROWS_WITH(propagation.forward(graph, table, table), says("memory of its own"));
  REQUIRE_THROWS_WITH(propagation.forward(graph, table, {out.view().middle_rows(0, 2), items}),
                      says("memory of its own"));
  REQUIRE_THROWS_WITH(propagation.backward(context, table, out), says("call forward"));
  REQUIRE_THROWS_WITH(propagation.forward(context, graph, unwritten<float>(5), table, out),
                      says("3 values, not 5"));
}

TEST_CASE("Propagation refuses an output that overlaps its input in part", "[graph]") {
  const NormalizedAdjacency graph(backend(), csr_of(2, {{0}, {0, 1}}));
  Propagation propagation(backend());
  Matrix<float, Tested> table(backend(), 4, 3), both(backend(), 5, 3);
  const auto all = both.view();
  REQUIRE_THROWS_WITH(propagation.forward(graph, all.middle_rows(0, 4), all.middle_rows(1, 4)),
                      says("memory of its own"));
  REQUIRE_THROWS_WITH(propagation.forward(graph, table, {all.middle_rows(0, 2), all.middle_rows(1, 2)}),
                      says("memory of its own"));
}

TEST_CASE("Propagation refuses a context whose added edges have been replaced", "[graph]") {
  NormalizedAdjacency graph(backend(), csr_of(3, {{0}, {1}}));
  Propagation propagation(backend());
  Propagation<Tested>::Context plain, grown;
  Matrix<float, Tested> table(backend(), 5, 3), out(backend(), 5, 3);
  auto d_weights = unwritten<float>(4);
  graph.set_added_edges(upload(Indices{1, 2}));
  propagation.forward(plain, graph, put<float>(Values(2, 1)), table, out);
  propagation.forward(grown, graph, put<float>(Values(4, 1)), table, out);
  graph.set_added_edges(upload(Indices{2, 0}));
  REQUIRE_NOTHROW(propagation.backward(plain, table, out));
  REQUIRE_THROWS_WITH(propagation.backward(grown, table, out), says("added edges have changed"));
  REQUIRE_THROWS_WITH(propagation.backward_weights(grown, table, out, d_weights),
                      says("added edges have changed"));
}

TEST_CASE("Propagation does not mistake a new graph for an old one at the same address", "[graph]") {
  Propagation<Tested, double> layers(backend(), {1});
  std::optional<NormalizedAdjacency<Tested, double>> graph;
  for (const Csr& log : {csr_of(2, {{0}, {0, 1}}), csr_of(2, {{0, 1}, {0, 1}})}) {
    graph.emplace(backend(), log);
    const Shape shape{2, 2, 3};
    Nodes<double> table(shape, shape.random(1)), out(shape);
    layers.forward(*graph, table.in(), out.out());
    require_close(out.read(), propagate(EdgeList(log), ones(EdgeList(log)), shape.random(1), 1), 1e-12);
  }
}

}  // namespace drrec::test::graphs
