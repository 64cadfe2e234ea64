// DR-GNN, composed by hand from the components. drrec::DrGnn does the same.
//
//   train_drgnn [FOLDER]     FOLDER has train.txt and test.txt, with a `user item` pair on each line

#include "example_support.hpp"

using namespace drrec;

void train(const ExampleData& data) {
  constexpr Index dim = 32, epochs = 100;
  Engine engine;
  NormalizedAdjacency graph(engine, data.train);
  EdgeAddition addition(engine, {.candidates = 1000});
  DroEdgeWeights dro(engine, {.alpha = 0.04, .gamma = 0.1});
  Propagation layers(engine, {.layers = 3});
  const NegativeSampler sampler(engine);
  BprLoss bpr(engine);
  L2Penalty l2(engine, {.strength = 1e-4});
  Adam adam(engine, {.lr = 0.1});

  const auto node_matrix = [&] { return Matrix<float, Engine>(engine, graph.nodes(), dim); };
  auto table = node_matrix(), out = node_matrix(), d_out = node_matrix(), d_table = node_matrix();
  Buffer<Index, Engine> negatives(engine, graph.edges());
  Buffer<float, Engine> weights;
  Propagation<Engine>::Context context;
  fill_normal(engine, table.view(), 0.1);

  for (Index step = 0; step < epochs; ++step) {
    if (step > 0 && step % 5 == 0) addition.add_edges(graph, table, step);
    weights.resize(graph.weight_count());
    dro.forward(graph, table, weights);
    layers.forward(context, graph, weights, table, out);
    sampler.per_edge(graph, step, negatives);
    const auto loss = bpr.forward_backward(graph, negatives, out, d_out);
    layers.backward(context, d_out, d_table);
    const auto penalty = l2.forward_backward(graph, negatives, table, d_table);
    adam.step(table, d_table);
    if (step % 20 == 19)
      std::cout << "epoch " << step + 1 << " loss " << loss.value() + penalty.value() << '\n';
  }

  layers.forward(graph, table, out);  // Weights and added edges serve training only.
  const Holdout test(data.train, data.test);
  const Rankings lists =
      TopK(engine, {.k = 20})
          .rank(query_vectors(engine, graph, out, test.queries()),
                out.view().middle_rows(graph.users(), graph.items()), test.queries().excluded);
  std::cout << "ndcg@20 " << score_lists(lists.items, test, 20).ndcg << '\n';
}

int main(int argc, char** argv) {
  return run_example(argc, argv, Format::table, train);
}
