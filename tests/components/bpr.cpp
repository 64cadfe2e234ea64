#include "drrec/loss/bpr.hpp"

#include "support/graphs.hpp"

namespace drrec::test::graphs {

namespace bpr {

template <std::floating_point T>
Loss over_graph(const Shape& shape, const Csr& log, const Indices& negatives, const Table& x, double tau) {
  const NormalizedAdjacency<Tested, T> graph(backend(), log);
  BprLoss<Tested, T> loss(backend(), {tau});
  Nodes<T> out(shape, x), d_out(shape);
  const auto ids = upload(negatives);
  const double value = loss.forward_backward(graph, ids, out.in(), d_out.out()).value();
  return {value, d_out.read()};
}

/// Adds up the rows of a sparse gradient.
template <std::floating_point T>
Table dense(const RowGradient<Tested, T>& gradient, Index rows, Index width) {
  Table sums = filled(rows, width);
  const Table values = get(gradient.values());
  const Indices ids = download(gradient.rows());
  for (Index k = 0; k < std::ssize(ids); ++k) {
    if (ids[k] != no_index) add_row(sums, ids[k], 1, values, k);
  }
  return sums;
}

/// The same pairs as triples, last first.
template <std::floating_point T, bool Sparse = false>
Loss over_triples(const Shape& shape, const Csr& log, const Indices& negatives, const Table& x, double tau) {
  const EdgeList list(log);
  Indices user_ids, item_ids;
  for (Index e = list.size() - 1; e >= 0; --e) {
    user_ids.push_back(list.edges[e].user);
    item_ids.push_back(list.edges[e].node - shape.users);
  }
  const auto u = upload(user_ids), i = upload(item_ids),
             j = upload(Indices(negatives.rbegin(), negatives.rend()));
  Padded<T> users(rows_of(x, 0, shape.users), shape.padding),
      items(rows_of(x, shape.users, shape.items), shape.padding);
  Padded<T> d_users(filled(shape.users, shape.width, not_a_number<double>), shape.padding);
  Padded<T> d_items(filled(shape.items, shape.width, not_a_number<double>), shape.padding);
  BprLoss<Tested, T> loss(backend(), {tau});
  if constexpr (Sparse) {
    RowGradient<Tested, T> of_users(backend()), of_items(backend());
    const double sum =
        loss.forward_backward({u, i, j}, users.view(), items.view(), of_users, of_items).value();
    return {sum,
            stacked(dense(of_users, shape.users, shape.width), dense(of_items, shape.items, shape.width))};
  }
  const double value =
      loss.forward_backward({u, i, j}, users.view(), items.view(), d_users.view(), d_items.view()).value();
  return {value, stacked(d_users.read(), d_items.read())};
}

}  // namespace bpr

TEMPLATE_TEST_CASE("BPR matches a plain loop, over a graph and over triples", "[loss]", float, double) {
  for (const Shape& shape : shapes()) {
    const Csr log = random_log(shape);
    const EdgeList list(log);
    const Indices negatives = random_negatives(list.size(), shape.items);
    const Loss expected = bpr_loss(list, negatives, shape.random(1), 1.5);
    for (const auto run :
         {&bpr::over_graph<TestType>, &bpr::over_triples<TestType>, &bpr::over_triples<TestType, true>}) {
      CAPTURE(shape, run == &bpr::over_graph<TestType>, run == &bpr::over_triples<TestType>);
      const Loss actual = run(shape, log, negatives, shape.random(1), 1.5);
      require_close(actual.value, expected.value, rounding<TestType>);
      require_close(times(actual.gradient, list.size()), times(expected.gradient, list.size()),
                    rounding<TestType>);
    }
  }
}

TEST_CASE("BPR's gradient matches central differences", "[loss]") {
  const Csr log = random_log(tiny);
  const EdgeList list(log);
  const Indices negatives = random_negatives(list.size(), tiny.items);
  for (const auto run : {&bpr::over_graph<double>, &bpr::over_triples<double>}) {
    require_slopes(run(tiny, log, negatives, tiny.random(1), 0.5).gradient, tiny.random(1),
                   [&](const Table& at) { return bpr_loss(list, negatives, at, 0.5).value; });
  }
}

TEMPLATE_TEST_CASE("A BPR margin of -200 costs 200, and no negative costs nothing", "[loss]", float, double) {
  const auto run = [](double positive, Index negative) {
    return bpr::over_graph<TestType>({1, 2, 1}, csr_of(2, {{0}}), {negative}, table_of(3, {10, positive, 0}),
                                     1);
  };
  require_close(run(-20, 1).value, 200, rounding<TestType>);
  require_values(flat(run(-20, 1).gradient), {20, -10, 10}, rounding<TestType>);
  require_close(run(20, 1).value, 0, rounding<TestType>);
  require_values(flat(run(20, 1).gradient), {0, 0, 0}, rounding<TestType>);
  require_close(run(-20, no_index).value, 0, 0);
  require_values(flat(run(-20, no_index).gradient), {0, 0, 0}, 0);
}

TEST_CASE("BprLoss names what is wrong with its arguments", "[loss]") {
  const Csr log = csr_of(2, {{0}});
  const Table x = filled(3, 1);
  REQUIRE_THROWS_WITH(bpr::over_graph<float>({1, 2, 1}, log, {1}, x, 0), says("tau"));
  for (const auto run :
       {&bpr::over_graph<float>, &bpr::over_triples<float>, &bpr::over_triples<float, true>}) {
    REQUIRE_THROWS_WITH(run({1, 2, 1}, log, {1, 1}, x, 1), says("negatives must hold 1 values, not 2"));
#ifndef DRREC_TEST_CUDA
    REQUIRE_THROWS_WITH(run({1, 2, 1}, log, {2}, x, 1), says("negatives holds 2"));
#endif
  }
  Padded<float> rows(filled(3, 3));
  const auto m = rows.view();
  REQUIRE_THROWS_WITH(BprLoss(backend()).forward_backward({}, {m.data(), 3, 3, 2}, m, m, m),
                      says("stride of 2"));
}

TEST_CASE("BprLoss refuses gradients that overlap its inputs or each other", "[loss]") {
  const NormalizedAdjacency graph(backend(), csr_of(2, {{0}, {1}}));
  const auto ids = upload(Indices{1, 0});
  Matrix<float, Tested> out(backend(), 4, 3), a(backend(), 2, 3), b(backend(), 2, 3), c(backend(), 2, 3);
  BprLoss loss(backend());
  REQUIRE_THROWS_WITH(loss.forward_backward(graph, ids, out, out), says("memory of its own"));
  REQUIRE_THROWS_WITH(loss.forward_backward({ids, ids, ids}, a, b, a, c), says("memory of its own"));
  REQUIRE_THROWS_WITH(loss.forward_backward({ids, ids, ids}, a, b, c, c), says("memory of its own"));
  REQUIRE_NOTHROW(loss.forward_backward({ids, ids, ids}, a, a, b, c));
}

}  // namespace drrec::test::graphs
