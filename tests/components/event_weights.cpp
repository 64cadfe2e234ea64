#include "drrec/data/event_weights.hpp"

#include "drrec/graph/fold_in.hpp"
#include "drrec/graph/propagation.hpp"
#include "drrec/loss/bpr.hpp"
#include "drrec/loss/cosine_softmax.hpp"
#include "support/checks.hpp"
#include "support/served.hpp"

namespace drrec::test::weighted {

using Dense = HostMatrix<double>;
using Graph = NormalizedAdjacency<Tested, double>;

/// Three users and four items, of which the last has no event. The weights have a mean of 1.
struct Small {
  Csr log{4, std::vector{0, 3, 4, 6}, std::vector{2, 0, 1, 1, 0, 2}};
  std::vector<float> weights{0.25F, 2, 0.75F, 0.5F, 1, 1.5F};
  std::vector<Index> users{0, 0, 0, 1, 2, 2};
  Graph graph{backend(), WeightedCsr{log, weights}};
  Dense table = random_matrix<double>(7, 5, 1);

  [[nodiscard]] Index node(Index edge) const { return 3 + log.columns()[edge]; }

  [[nodiscard]] Dense adjacency() const {
    Dense a = Dense::Zero(7, 7);
    for (Index e = 0; e < 6; ++e) a(users[e], node(e)) = a(node(e), users[e]) = weights[e];
    return a;
  }

  [[nodiscard]] Dense one_layer(const Dense& a) const {
    const Eigen::VectorXd roots = a.rowwise().sum().cwiseMax(1e-30).cwiseSqrt().cwiseInverse();
    return (table + roots.asDiagonal() * a * roots.asDiagonal() * table) / 2;
  }
};

TEST_CASE("Event weights halve with each half-life, and repeats add by their power", "[weights][docs]") {
  constexpr Time day = 86'400'000'000;
  const Log log{2, 2, {0, 0, 0, 1}, {1, 0, 1, 0}, {0, 10 * day, 20 * day, -1000 * day}};
  const auto is = [](const std::vector<float>& actual, const std::vector<float>& expected) {
    require_close(as_row(actual), as_row(expected), 1e-7);
  };
  auto& backend = test::backend();

  const drrec::TimedEvents events = drrec::timed_histories(log);
  const std::vector<float> weights = drrec::pair_weights(events, {.half_life = 10, .repeats = 1});
  const drrec::Csr pairs = events.items.without_repeats();
  drrec::DrGnn model(backend, drrec::WeightedCsr{pairs, weights});

  is(weights, {1.25F, 0.5F, 1e-4F});
  is(event_weights(events, {10}), {0.25F, 0.5F, 1, 1e-4F});
  is(pair_weights(events, {10}), {1, 0.5F, 1e-4F});
  is(pair_weights(events, {.repeats = 0.5}), {std::sqrt(2.F), 1, 1});
  is(event_weights({events.items, {}, {2, 2, 8, 4}}), {0.5F, 0.5F, 2, 1});
  REQUIRE(pair_weights(events).empty());
  REQUIRE(model.graph().event_weights().size() == 3);
  REQUIRE_THROWS_WITH(event_weights({events.items}, {10}), says("needs a log with times"));
  REQUIRE_THROWS_WITH(Graph(backend, WeightedCsr{pairs, std::vector{1.F, 0.F, 1.F}}),
                      says("must be positive"));
}

TEST_CASE_METHOD(Small, "Propagation and folding in use the weighted degrees", "[weights]") {
  Propagation<Tested, double> propagation(backend(), {1});
  auto out = nan_matrix<double>(7, 5);
  propagation.forward(graph, upload(table), out);
  require_close(download(out), one_layer(adjacency()));

  graph.set_added_edges(upload(std::vector{3, no_index, 1}));
  Dense grown = adjacency();
  grown(0, 6) = grown(6, 0) = 1;
  grown(2, 4) = grown(4, 2) = 1.25;
  Propagation<Tested, double>::Context context;
  propagation.forward(context, graph, upload(std::vector<double>(9, 1)), upload(table), out);
  require_close(download(out), one_layer(grown));

  Queries queries = Queries::over(4);
  queries.add(no_index, std::vector{1, 0, 1});
  queries.weights = {1, 2, 6};
  require_close(download(query_vectors(backend(), graph, upload(table), queries)),
                Dense(2 / std::sqrt(9 * 3.0) * table.row(3) + 7 / std::sqrt(9 * 1.25) * table.row(4)));
}

TEST_CASE_METHOD(Small, "DRO tilts the event weights, and its gradient matches", "[weights]") {
  const bool every_row = GENERATE(false, true);
  const std::vector<double> degrees{3, 1, 2, 2, 2, 2, 1};
  const auto expected = [&](const Dense& x) {
    Dense f = Dense::Zero(7, 7), w(2, 6);
    for (Index e = 0; e < 6; ++e) {
      const Index u = users[e], v = node(e);
      f(u, v) = f(v, u) = std::exp(-x.row(u).normalized().dot(x.row(v).normalized()) / 0.25 /
                                   std::sqrt(degrees[u] * degrees[v]));
    }
    const Dense a = adjacency();
    const auto tilted = [&](Index from, Index to) {
      return f(from, to) * a.row(from).sum() / a.row(from).dot(f.row(from));
    };
    for (Index e = 0; e < 6; ++e) {
      w(0, e) = tilted(users[e], node(e));
      w(1, e) = every_row ? tilted(node(e), users[e]) : w(0, e);
    }
    return w;
  };
  DroEdgeWeights<Tested, double> dro(
      backend(), {0.25, 0, every_row ? Normalization::every_row : Normalization::per_user});
  const Dense slopes = random_matrix<double>(2, 6, 2);
  auto w = nan_matrix<double>(2, 6), d_w = upload(slopes), d_table = upload(Dense(Dense::Zero(7, 5)));
  const auto both = [](Matrix<double, Tested>& m) {
    return EdgeView<double, Tested>(m.values().subspan(0, 6), m.values().subspan(6, 6));
  };
  dro.forward(graph, upload(table), both(w));
  dro.backward(graph, upload(table), both(w), both(d_w), d_table);
  require_close(download(w), expected(table));
  require_gradient(download(d_table), table,
                   [&](const Dense& x) { return expected(x).cwiseProduct(slopes).sum(); });
}

TEST_CASE_METHOD(Small, "Both graph losses are weighted means, with matching gradients", "[weights]") {
  const std::vector<Index> negatives{3, 3, 3, 0, 1, 3};
  const auto check = [&](auto&& component, const auto& of_edge) {
    const auto loss = [&](const Dense& x) {
      double total = 0;
      for (Index e = 0; e < 6; ++e) total += weights[e] * of_edge(x, e) / 6;
      return total;
    };
    auto d_out = nan_matrix<double>(7, 5);
    require_close(component.forward_backward(graph, upload(negatives), upload(table), d_out).value(),
                  loss(table), 1e-9);
    require_gradient(download(d_out), table, loss);
  };
  check(BprLoss<Tested, double>(backend()), [&](const Dense& x, Index e) {
    return std::log1p(std::exp(x.row(users[e]).dot(x.row(3 + negatives[e]) - x.row(node(e)))));
  });
  check(CosineSoftmaxLoss<Tested, double>(backend(), {1}), [&](const Dense& x, Index e) {
    const auto cosine = [&](Index v) { return x.row(users[e]).normalized().dot(x.row(v).normalized()); };
    const Index first = 2 * users[e];
    return std::log((std::exp(cosine(3 + negatives[first])) + std::exp(cosine(3 + negatives[first + 1]))) /
                    2) -
           cosine(node(e));
  });
}

TEST_CASE("DESMIL weighs a sample by its target's event weight", "[weights]") {
  const Csr log(9, std::vector{0, 3}, std::vector{4, 5, 6});
  const auto loss = [&](const std::vector<float>& weights) {
    return Desmil(backend(), WeightedCsr{log, weights}, comirec(served::small_sequence)).step().loss();
  };
  const double plain = loss({}), early = loss({9, 3, 1}), late = loss({9, 1, 3});
  require_close(loss({9, 2, 2}), plain, 1e-6);
  require_close((early + late) / 2, plain, 1e-5);
  REQUIRE(std::abs(early - late) > 1e-3);
}

}  // namespace drrec::test::weighted
