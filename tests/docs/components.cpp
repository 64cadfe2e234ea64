#include "drrec/drrec.hpp"
#include "support/checks.hpp"

/// The examples of docs/components.md and docs/architecture.md.
namespace components_page {

using namespace drrec;
using test::require_close;
using Indices = std::vector<Index>;

TEST_CASE("The views of docs/architecture.md are the caller's memory", "[docs]") {
  Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> table(100, 32);
  std::vector<float> flat(3200);
  const MatrixView<float> whole(table), left_half(table.leftCols(16));
  const MatrixView<float> from_vector(flat, 32);                   // Values, width.
  const MatrixView<float> from_pointer(flat.data(), 100, 16, 32);  // Rows, width, stride.

  REQUIRE(&whole(99, 31) == &table(99, 31));
  REQUIRE(&left_half(99, 15) == &table(99, 15));
  REQUIRE(&from_vector(99, 31) == &flat[3199]);
  REQUIRE(&from_pointer(1, 0) == &flat[32]);
}

TEST_CASE("The README's components propagate vectors under robust edge weights", "[docs]") {
  drrec::Cpu cpu;
  const drrec::Csr events(5, std::vector{0, 2, 5, 6}, std::vector{3, 0, 0, 1, 2, 4});  // 3 users, 5 items.
  const drrec::NormalizedAdjacency graph(cpu, events);
  using Table = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Table table = Table::Random(graph.nodes(), 32), out = table;  // Your vectors for users and items.
  std::vector<float> weights(graph.weight_count());
  drrec::DroEdgeWeights(cpu, {.alpha = 0.04}).forward(graph, table, weights);  // The worst case.
  drrec::Propagation layers(cpu, {.layers = 3});
  decltype(layers)::Context context;  // What layers.backward will need.
  layers.forward(context, graph, weights, table, out);

  require_close(weights[0] + weights[1], 2, 1e-5);
  REQUIRE((weights[0] != 1 && out.allFinite() && out != table));
}

TEST_CASE("The graph examples of docs/components.md", "[docs]") {
  Cpu cpu;
  const std::vector<int> offsets{0, 2, 5, 6}, items{3, 0, 0, 1, 2, 4};
  const Csr interactions(5, offsets, items);  // Three users and five items.
  NormalizedAdjacency graph(cpu, interactions);

  const auto node_matrix = [&] { return Matrix<float, Cpu>(cpu, graph.nodes(), 8); };
  auto table = node_matrix(), out = node_matrix(), d_out = node_matrix(), d_table = node_matrix();
  fill_normal(cpu, table, 0.1);

  REQUIRE(to_host(cpu, graph.edge_items()) == items);

  SECTION("a step") {
    DroEdgeWeights dro(cpu, {.alpha = 0.04});
    std::vector<float> weights(graph.weight_count());
    dro.forward(graph, table, weights);

    require_close(weights[0] + weights[1], 2, 1e-5);
    require_close(weights[5], 1, 1e-5);

    Propagation layers(cpu, {.layers = 3});
    Propagation<Cpu>::Context context;
    layers.forward(context, graph, weights, table, out);

    // User 2 and item 4 have only each other, so the four layers alternate between their rows.
    require_close(out.view()(2, 0), (table.view()(2, 0) + table.view()(7, 0)) / 2, 1e-6);

    std::vector<Index> negatives(graph.edges());
    NegativeSampler(cpu, {.seed = 1}).per_edge(graph, /*step=*/0, negatives);

    BprLoss bpr(cpu);
    L2Penalty l2(cpu, {.strength = 1e-4});
    const auto ranking = bpr.forward_backward(graph, negatives, out, d_out);
    layers.backward(context, d_out, d_table);
    const auto penalty = l2.forward_backward(graph, negatives, table, d_table);
    const double loss = ranking.value() + penalty.value();

    require_close(loss, std::log(2.0), 0.05);

    Adam adam(cpu, {.lr = 0.1});
    adam.step(table, d_table);

    layers.forward(context, graph, weights, table, out);
    REQUIRE(bpr.forward_backward(graph, negatives, out, d_out).value() < loss - 0.01);

    const float before = d_table.view()(0, 0);

    std::vector<float> d_weights(weights.size());
    dro.forward(graph, table, weights);
    layers.forward(context, graph, weights, table, out);
    layers.backward(context, d_out, d_table);
    layers.backward_weights(context, table, d_out, d_weights);
    dro.backward(graph, table, weights, d_weights, d_table);

    REQUIRE(std::isfinite(d_table.view()(0, 0)));
    REQUIRE(d_table.view()(0, 0) != before);
    REQUIRE(d_weights[0] != 0);
  }
  SECTION("edge addition") {
    EdgeAddition addition(cpu, {.candidates = 1000});
    addition.add_edges(graph, table, /*step=*/5);
    const Span<const Index> added = graph.added_items();  // An item for each user.

    REQUIRE(graph.weight_count() == 9);
    REQUIRE((added[1] == 3 || added[1] == 4));
  }
  SECTION("the other losses") {
    const std::vector<Index> who{0, 2}, liked{3, 4}, rivals{1, 0};
    const auto user_rows = [&](auto& m) { return m.view().middle_rows(0, 3); };
    const auto item_rows = [&](auto& m) { return m.view().middle_rows(3, 5); };
    BprLoss bpr(cpu);
    const auto loss = bpr.forward_backward({who, liked, rivals}, user_rows(table), item_rows(table),
                                           user_rows(d_table), item_rows(d_table));

    require_close(loss.value(), std::log(2.0), 0.05);
    REQUIRE(d_table.view()(0, 0) != 0);
    REQUIRE(d_table.view()(1, 0) == 0);

    Propagation(cpu).forward(graph, table, out);

    std::vector<Index> negatives(Size{graph.users()} * 64);
    NegativeSampler(cpu).per_user(graph, /*step=*/0, negatives);
    CosineSoftmaxLoss softmax(cpu, {.tau = 0.1});
    const auto contrast = softmax.forward_backward(graph, negatives, out, d_out);

    REQUIRE(contrast.value() < 0);  // Propagation has made users more like their own items than like others.
    REQUIRE(d_out.view()(0, 0) != 0);
  }
  SECTION("ranking") {
    Propagation(cpu).forward(graph, table, out);
    Queries queries = Queries::over(graph.items());
    queries.add(1, interactions.row(1));           // A user of the graph.
    queries.add(no_index, std::vector<Index>{4});  // Someone new, with a history of one item.

    const Rankings best =
        TopK(cpu, {.k = 3})
            .rank(query_vectors(cpu, graph, out, queries), out.view().middle_rows(3, 5), queries.excluded);

    REQUIRE(best.items.row(0).size() == 2);
    REQUIRE(best.items.row(1).size() == 3);
    REQUIRE(std::ranges::count(best.items.row(1), 4) == 0);
    REQUIRE(best.scores[0] >= best.scores[1]);
  }
}

TEST_CASE("The sequence examples of docs/components.md", "[docs]") {
  Cpu cpu;
  const Csr sequences(6, std::vector{0, 4, 7}, std::vector{0, 1, 2, 3, 5, 4, 5});  // Oldest first.
  HistoryBatcher batcher(cpu, sequences, {.batch = 4, .history_length = 20});
  const HistoryBatch<Cpu> batch = batcher.batch(/*step=*/0);

  REQUIRE(batcher.samples() == 5);
  REQUIRE(batcher.steps_per_epoch() == 2);
  REQUIRE(batch.histories.size() == 4);

  InterestExtractor extractor(cpu, {.dim = 16, .interests = 2, .history_length = 20});
  std::vector<float> attention(extractor.parameter_count());
  Matrix<float, Cpu> table(cpu, 6, 16), interests(cpu, 4 * 2, 16);
  extractor.initialize(attention);
  fill_glorot(cpu, table);

  InterestExtractor<Cpu>::Context extraction;
  extractor.forward(extraction, batch.histories, table, attention, interests, /*training_step=*/0);

  require_close(Eigen::Map<Eigen::VectorXf>(interests.data(), 16).norm(), 1, 1e-5);

  const InterestSelection selection(cpu);
  InterestSelection<Cpu>::Context choice;
  Matrix<float, Cpu> selected(cpu, 4, 16);
  selection.forward(choice, interests, table, batch.targets, selected);

  REQUIRE(selected.view()(1, 3) == interests.view()(2 + choice.choices()[1], 3));

  std::vector<Index> negatives(3);
  NegativeSampler(cpu).shared(table.rows(), /*step=*/0, negatives);

  SampledSoftmaxLoss softmax(cpu, {.scoring = Scoring::cosine, .tau = 0.1});
  Matrix<float, Cpu> d_selected(cpu, 4, 16), d_interests(cpu, 4 * 2, 16);
  std::vector<float> d_attention(attention.size());
  RowGradient d_table(cpu);
  const auto loss =
      softmax.forward_backward({batch.targets, negatives}, selected, table, d_selected, d_table);
  selection.backward(choice, d_selected, d_interests);
  extractor.backward(extraction, attention, interests, d_interests, d_table, d_attention);

  const double first_loss = loss.value();
  REQUIRE(d_table.rows().size() == 4 + 3 + batch.histories.items.size());

  Adam table_adam(cpu), attention_adam(cpu);
  table_adam.step(table, d_table);
  attention_adam.step_flat(attention, d_attention);
  d_table.clear();

  extractor.forward(extraction, batch.histories, table, attention, interests, 0);
  selection.forward(choice, interests, table, batch.targets, selected);
  REQUIRE(softmax.forward_backward({batch.targets, negatives}, selected, table, d_selected, d_table).value() <
          first_loss);

  SampleWeights weights(cpu, batcher.samples(), {.lambda = 1});
  const double mean_dependence = weights.update(batch.samples, interests).value();
  const Span<const float> for_the_loss = weights.gather(batch.samples);

  const std::vector<float> ones(4, 1);
  std::vector<float> dependence(4), d_weights(4);
  InterestHsic(cpu, {.sigma = 1}).forward_backward(interests, ones, dependence, d_weights);

  REQUIRE(mean_dependence > 0);
  require_close((dependence[0] + dependence[1] + dependence[2] + dependence[3]) / 4, mean_dependence, 1e-6);
  require_close(for_the_loss[0], 1 - d_weights[0], 1e-6);
}

TEST_CASE("The HSIC example of docs/components.md", "[docs]") {
  Cpu cpu;

  const Eigen::VectorXf x = Eigen::VectorXf::LinSpaced(500, -1, 1), y = x.cwiseAbs2();
  Eigen::VectorXf d_x(500), d_y(500);
  Hsic hsic(cpu, {.bandwidth = Bandwidth::median});
  const double dependence = hsic.forward_backward(x, y, d_x, d_y).value();

  REQUIRE(dependence > 0.01);
  REQUIRE(d_x.norm() > 0);
  REQUIRE(d_y.norm() > 0);
}

/// The mean of max(0, 1 - u . (positive - negative)).
struct HingeLoss {
  double forward_backward(const NormalizedAdjacency<Cpu>& graph, Span<const Index> negatives,
                          MatrixView<const float> out, MatrixView<float> d_out) const {
    const auto x = [&](Index n) { return Eigen::VectorXf::Map(out.row(n), out.cols()); };
    const auto d = [&](Index n) { return Eigen::VectorXf::Map(d_out.row(n), out.cols()); };
    for (Index node = 0; node < graph.nodes(); ++node) d(node).setZero();
    const float share = 1 / static_cast<float>(graph.edges());
    double loss = 0;
    for (Index e = 0; e < graph.edges(); ++e) {
      if (negatives[e] == no_index) continue;
      const Index u = graph.edge_users()[e];
      const Index i = graph.users() + graph.edge_items()[e], j = graph.users() + negatives[e];
      const float shortfall = 1 - x(u).dot(x(i) - x(j));
      if (shortfall <= 0) continue;
      loss += share * shortfall;
      d(u) -= share * (x(i) - x(j));
      d(i) -= share * x(u);
      d(j) += share * x(u);
    }
    return loss;
  }
};

/// A given weight for each edge, and 0.5 for an added one.
struct FixedWeights {
  std::vector<float> by_edge;

  void forward(const NormalizedAdjacency<Cpu>& graph, MatrixView<const float> /*table*/,
               EdgeView<float, Cpu> weights) const {
    for (Index e = 0; e < graph.weight_count(); ++e) {
      weights.to_users[e] = weights.to_items[e] = e < graph.edges() ? by_edge[e] : 0.5F;
    }
  }
};

/// Draws new negatives only every tenth step.
struct SlowSampler {
  NegativeSampler<Cpu> uniform;

  void per_edge(const NormalizedAdjacency<Cpu>& graph, Size step, Span<Index> negatives) const {
    uniform.per_edge(graph, step / 10, negatives);
  }
  void per_user(const NormalizedAdjacency<Cpu>& graph, Size step, Span<Index> negatives) const {
    uniform.per_user(graph, step / 10, negatives);
  }
};

TEST_CASE("The plug-ins of docs/components.md train a model", "[docs]") {
  Cpu cpu;
  const Csr interactions = synthetic_log({.users = 60, .items = 100, .events_per_user = 6}).train;
  const std::vector<float> recency(interactions.entries(), 1);

  DrGnn model(cpu, interactions, {}, HingeLoss{}, FixedWeights{recency}, SlowSampler{NegativeSampler(cpu)});

  const double first = model.step().loss();
  for (Index step = 0; step < 17; ++step) model.step();
  require_close(first, 1, 0.05);
  REQUIRE(model.step().loss() < 0.1);

  const NormalizedAdjacency graph(cpu, Csr(3, Indices{0, 2, 3}, Indices{0, 1, 2}));
  const Indices negatives{2, no_index, 0};
  const auto out = test::random_matrix<float>(5, 4, 1, 0.3);
  auto d_out = out, unused = out;
  HingeLoss{}.forward_backward(graph, negatives, out, d_out);
  for (Index i = 0; i < out.size(); ++i) {
    const auto moved_by = [&](float step) {
      auto moved = out;
      moved.data()[i] += step;
      return HingeLoss{}.forward_backward(graph, negatives, moved, unused);
    };
    require_close(d_out.data()[i], (moved_by(0.01F) - moved_by(-0.01F)) / 0.02, 1e-4);
  }
}

}  // namespace components_page
