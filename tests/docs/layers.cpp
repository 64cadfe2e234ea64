#include "drrec/drrec.hpp"
#include "drrec/graph/edge_batch.hpp"
#include "drrec/graph/edge_dropout.hpp"
#include "drrec/loss/distance_correlation.hpp"
#include "drrec/loss/full_softmax.hpp"
#include "drrec/nn/activation.hpp"
#include "drrec/nn/causal_attention.hpp"
#include "drrec/nn/dropout.hpp"
#include "drrec/nn/gru.hpp"
#include "drrec/nn/linear.hpp"
#include "drrec/ops.hpp"
#include "drrec/sequence/window_batch.hpp"
#include "support/checks.hpp"

/// The examples of docs/layers.md.
namespace layers_page {

using namespace drrec;

TEST_CASE("The network of docs/layers.md learns its targets", "[docs]") {
  Cpu cpu;
  Parameters parameters(cpu, {.adam = {.lr = 0.05}, .seed = 1});
  Linear linear(cpu, parameters, "hidden", {.inputs = 8, .outputs = 16});
  auto& items = parameters.get("items", 100, 16, Start::normal(0.1));
  const Dropout dropout(cpu, {.rate = 0.1});
  FullSoftmaxLoss softmax(cpu);

  Matrix<float, Cpu> x(cpu, 4, 8), hidden(cpu, 4, 16), queries(cpu, 4, 16), d_queries(cpu, 4, 16);
  fill_normal(cpu, x, 1);
  const std::vector<Index> targets{7, 0, 99, 42};
  double loss = 0;
  for (Size step = 0; step < 50; ++step) {
    linear.forward(x, hidden);
    activate<Activation::relu>(cpu, hidden);
    dropout.apply(step, hidden, queries);

    parameters.clear_gradients();
    loss = softmax.forward_backward({targets}, queries, items.values, d_queries, items.gradient).value();
    dropout.apply(step, d_queries, d_queries);
    activate_backward<Activation::relu>(cpu, hidden, d_queries);
    linear.backward(x, d_queries);
    parameters.update();
  }
  REQUIRE(loss < 0.1);
}

TEST_CASE("In docs/layers.md, a history's first item attends to itself alone", "[docs]") {
  Cpu cpu;
  const Csr sequences(6, std::vector{0, 4, 7}, std::vector{0, 1, 2, 3, 5, 4, 5});
  Parameters parameters(cpu);
  auto& items = parameters.get("items", 6, 16);

  WindowBatcher batcher(cpu, sequences, {.batch = 8, .history_length = 20});
  const HistoryBatch<Cpu> batch = batcher.batch(/*step=*/0);
  Segments histories(cpu);
  histories.assign(batch.histories);

  const auto token_matrix = [&] { return Matrix<float, Cpu>(cpu, histories.tokens(), 16); };
  auto x = token_matrix(), states = token_matrix(), attended = token_matrix();
  ops::gather_rows(cpu, items.values, batch.histories.items, x);

  const Gru gru(cpu, parameters, "gru", {.inputs = 16, .outputs = 16});
  Gru<Cpu>::Context recurrence;
  gru.forward(recurrence, histories, x, states);

  CausalAttention<Cpu>::Context attention;
  CausalAttention(cpu, {.heads = 2}).forward(attention, histories, {states, states, states}, attended);

  REQUIRE(batch.targets.size() == 5);
  for (Index t = 0; t < 5; ++t) {
    const bool same = std::abs(attended.view().row(t)[0] - states.view().row(t)[0]) < 1e-6;
    REQUIRE(same == (histories.from_oldest()[t] == 0));
  }
}

TEST_CASE("The two views of docs/layers.md are alike", "[docs]") {
  Cpu cpu;
  const Csr interactions = synthetic_log({.users = 60, .items = 100, .events_per_user = 9}).train;
  const NormalizedAdjacency graph(cpu, interactions);
  const auto node_matrix = [&] { return Matrix<float, Cpu>(cpu, graph.nodes(), 8); };
  auto table = node_matrix(), first = node_matrix(), second = node_matrix();
  auto d_first = node_matrix(), d_second = node_matrix();
  fill_normal(cpu, table, 0.1);

  Propagation layers(cpu);
  Propagation<Cpu>::Context context;
  std::vector<float> weights(graph.edges());
  EdgeDropout(cpu, {.rate = 0.1}).forward(graph, /*step=*/0, weights);
  layers.forward(context, graph, weights, table, first);
  layers.forward(graph, table, second);

  FullSoftmaxLoss info_nce(cpu, {.scoring = Scoring::cosine, .tau = 0.2});
  const double contrast = info_nce.forward_backward({}, first, second, d_first, d_second).value();
  const double dependence = DistanceCorrelation(cpu).forward_backward(first, second, d_first, d_second);

  REQUIRE(contrast < std::log(graph.nodes()) / 2);
  REQUIRE(dependence > 0.9);

  EdgeBatcher batcher(cpu, interactions, {.batch = 128});
  const EdgeBatch<Cpu> batch = batcher.batch(/*step=*/0);
  REQUIRE(batch.size() > 64);
  REQUIRE(batch.size() <= 128);
}

}  // namespace layers_page
