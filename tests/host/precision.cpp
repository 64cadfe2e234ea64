#include "drrec/data/synthetic.hpp"
#include "drrec/models/dr_gnn/dr_gnn.hpp"

#include "support/graphs.hpp"

namespace drrec::test::graphs {

namespace precision {

/// The loss and the gradient of a step that has added edges.
inline Values gradient_of(DrGnnOptions options, Precision precision) {
  options.precision = precision;
  options.add_edges_every = 1;
  options.lr = 1e-20;  // Both precisions then add the same edges.
  DrGnn model(backend(), synthetic_log({.users = 150, .items = 120, .events_per_user = 9}).train, options);
  model.step();
  const double loss = model.gradient().loss();
  Values all;
  model.visit_gradients(
      [&](const char* /*name*/, MatrixView<const float> values) { all = flat(get<float>(values)); });
  all.push_back(loss);
  return all;
}

}  // namespace precision

TEST_CASE("A halved value is off by under 1%, and by nothing on average", "[precision]") {
  Matrix<float, Cpu> table(backend(), 500, 64), read(backend(), 500, 64);
  fill_normal(backend(), table, 1e-12);
  detail::HalvedCopy<Cpu, float> copy;
  const Indices rows = first_indices(500);
  const detail::StoredPattern<Cpu> identity(backend(), Csr::from_pairs(500, 500, rows, rows));
  const std::vector<float> ones(500, 1);
  backend().spmm(detail::Spmm<float>{identity.view(), ones.data(),
                                     copy.of(backend(), Precision::mixed, table), read.view()},
                 identity.plan);
  double total = 0, worst = 0;
  for (Size k = 0; k < table.values().size(); ++k) {
    const double error = read.data()[k] / table.data()[k] - 1;
    total += error;
    worst = std::max(worst, std::abs(error));
  }
  REQUIRE(worst > 1e-3);
  REQUIRE(worst <= 0x1p-7);
  REQUIRE(std::abs(total) / static_cast<double>(table.values().size()) < 3e-4);
}

TEST_CASE("Mixed precision changes the loss and its gradient only a little", "[precision]") {
  const DrGnnOptions options{.dim = GENERATE(32, 43, 100, 128, 256),
                             .layers = GENERATE(0, 1, 2, 3),
                             .loss = GENERATE(GraphLossKind::bpr, GraphLossKind::softmax)};
  CAPTURE(options.dim, options.layers, options.loss);
  const Values full = precision::gradient_of(options, Precision::full);
  const Values mixed = precision::gradient_of(options, Precision::mixed);
  double squares = 0, misses = 0;
  for (std::size_t k = 0; k + 1 < full.size(); ++k) {
    squares += full[k] * full[k];
    misses += (mixed[k] - full[k]) * (mixed[k] - full[k]);
  }
  REQUIRE(misses > 0);
  REQUIRE(std::sqrt(misses / squares) < 0.02);
  require_close(mixed.back(), full.back(), 3e-3);
}

TEST_CASE("A model that trains in mixed precision is served in full precision", "[precision]") {
  const Csr events = synthetic_log({.users = 150, .items = 120, .events_per_user = 9}).train;
  DrGnn model(backend(), events, {.precision = Precision::mixed});
  model.step();
  Matrix<float, Cpu> exact(backend(), model.graph().nodes(), 32);
  Propagation(backend()).forward(model.graph(), model.table(), exact);
  REQUIRE(flat(get<float>(model.embeddings())) == flat(get<float>(exact.view())));
}

}  // namespace drrec::test::graphs
