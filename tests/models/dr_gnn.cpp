#include "drrec/models/dr_gnn/dr_gnn.hpp"

#include "support/graphs.hpp"

namespace drrec::test::graphs {

namespace dr_gnn {

using Graph = NormalizedAdjacency<Tested, double>;
using Model = DrGnn<Tested, double>;

inline constexpr Shape shape{9, 11, 7};

/// The whole method as plain loops. It takes only its negatives from the library.
struct PlainModel {
  PlainModel(const Csr& log, const DrGnnOptions& settings, Table start)
      : options(settings),
        graph(backend(), log),
        list(log),
        table(std::move(start)),
        adam{settings.lr, settings.beta1, settings.beta2} {}

  double step() {
    const bool bpr = options.loss == GraphLossKind::bpr;
    const Index number = adam.steps;
    if (options.gamma > 0 && options.layers > 0 && number > 0 && number % options.add_edges_every == 0) {
      added = best_candidates(list, table, first_indices(list.items));
    }
    auto drawn = upload(Indices(bpr ? list.size() : list.users * options.negatives));
    const NegativeSampler sampler(backend(), {options.seed});
    if (bpr) {
      sampler.per_edge(graph, number, drawn);
    } else {
      sampler.per_user(graph, number, drawn);
    }
    const Indices negatives = download(drawn);
    const EdgeList grown = list.grown(added);
    const Weights weights = dro_weights(list, added, table, options.alpha, options.gamma,
                                        options.normalization == Normalization::every_row);
    const Table out = propagate(grown, weights, table, options.layers);
    const Loss loss = bpr ? bpr_loss(list, negatives, out, options.tau.value_or(1))
                          : softmax_loss(list, negatives, out, options.tau.value_or(0.1));
    const Loss penalty =
        l2_loss(list, bpr ? negatives : Indices(), table, options.l2.value_or(bpr ? 1e-4 : 0));
    const Table gradient =
        propagate(grown, {weights.to_items, weights.to_users}, loss.gradient, options.layers);
    adam.lr = options.lr * std::pow(0.5, number / options.lr_half_life);
    adam.step(table, plus(gradient, penalty.gradient));
    return loss.value + penalty.value;
  }

  DrGnnOptions options;
  Graph graph;
  EdgeList list;
  Table table;
  PlainAdam adam;
  Indices added;
};

/// A caller's loss: half the sum of the squared outputs.
struct Shrink {
  Indices* negatives_seen;

  double forward_backward(const Graph& /*graph*/, SpanOn<const Index, Tested> negatives,
                          MatrixOn<const double, Tested> out, MatrixOn<double, Tested> d_out) const {
    *negatives_seen = download(negatives);
    const Values values = flat(get(out));
    overwrite<double>({d_out.data(), std::ssize(values)}, values);
    return inner(values, values) / 2;
  }
};

/// A caller's rule: fixed random weights.
struct RandomWeights {
  void forward(const Graph& graph, MatrixOn<const double, Tested> /*table*/,
               EdgeView<double, Tested> weights) const {
    overwrite(weights.to_users, random_values(graph.weight_count(), 3));
  }
};

}  // namespace dr_gnn

TEST_CASE("DrGnn trains and serves as plain loops do, in each of its settings", "[model]") {
  constexpr auto softmax = GraphLossKind::softmax;
  const std::vector<std::pair<const char*, DrGnnOptions>> settings{
      {"the defaults", {}},
      {"softmax", {.dim = 7, .loss = softmax, .negatives = 5, .add_edges_every = 2}},
      {"other values",
       {.dim = 7, .layers = 2, .lr = 0.02, .tau = 0.5, .l2 = 0.1, .alpha = 0.5, .gamma = 0.4, .seed = 9}},
      {"LightGCN", light_gcn({.dim = 7})},
      {"matrix factorisation", matrix_factorization({.dim = 7, .loss = softmax, .l2 = 0.1, .negatives = 5})},
      {"a schedule", {.dim = 7, .beta1 = 0.7, .beta2 = 0.8, .lr_half_life = 3}},
      {"DRO alone", {.dim = 7, .gamma = 0}},
      {"edge addition alone", {.dim = 7, .alpha = no_dro, .add_edges_every = 3}},
      {"every row", {.dim = 7, .gamma = 0, .normalization = Normalization::every_row}}};
  const Csr log = random_log(dr_gnn::shape);
  for (const auto& setting : settings) {
    const DrGnnOptions& options = setting.second;
    dr_gnn::Model model(backend(), log, options);
    dr_gnn::PlainModel plain(log, options, get(model.table()));
    for (Index step = 0; step < 7; ++step) {
      CAPTURE(setting.first, step);
      require_close(model.step().loss(), plain.step(), 1e-8);
      REQUIRE(download(model.graph().added_items()) == plain.added);
      require_close(get(model.table()), plain.table, 1e-8);
      if (step % 3 != 0) continue;
      // Serving uses neither weights nor added edges, and must not disturb the next step.
      require_close(get(model.embeddings()),
                    propagate(plain.list, ones(plain.list), plain.table, options.layers), 1e-8);
    }
  }
}

TEST_CASE("DrGnn's defaults and named settings are the method's", "[model]") {
  const DrGnnOptions usual;
  REQUIRE(Indices{usual.dim, usual.layers, usual.negatives, usual.candidates, usual.add_edges_every} ==
          Indices{32, 3, 64, 1000, 5});
  REQUIRE(Values{usual.lr, usual.alpha, usual.gamma} == Values{0.1, 0.04, 0.1});
  REQUIRE(Values{light_gcn().alpha, light_gcn().gamma} == Values{no_dro, 0});
  REQUIRE(Indices{light_gcn().layers, matrix_factorization().layers} == Indices{3, 0});
  const dr_gnn::Model model(backend(), random_log({33, 33, 1}));
  const Values start = flat(get(model.table()));
  require_close(std::sqrt(inner(start, start) / static_cast<double>(start.size())), 0.1, 0.005);
}

TEST_CASE("A spectral start is the random start, propagated and scaled", "[model]") {
  const Csr log = random_log(dr_gnn::shape);
  const EdgeList list(log);
  Table table = get(dr_gnn::Model(backend(), log, {.dim = 7}).table());
  for (Index round = 0; round < 2; ++round) table = propagate(list, ones(list), table, 3);
  const double deviation = std::sqrt(inner(flat(table), flat(table)) / static_cast<double>(table.size()));
  const dr_gnn::Model model(backend(), log, {.dim = 7, .layers = 0, .spectral_rounds = 2});
  require_close(get(model.table()), times(table, 0.3 / deviation), 1e-10);
}

TEST_CASE("A learning rate may decay to next to nothing", "[model]") {
  dr_gnn::Model model(backend(), csr_of(2, {{0}}), {.dim = 1, .lr = 1e-29, .lr_half_life = 1});
  for (Index step = 0; step < 8; ++step) REQUIRE(std::isfinite(model.step().loss()));
}

TEST_CASE("DrGnn in float follows DrGnn in double", "[model]") {
  const DrGnnOptions options{
      .loss = GENERATE(GraphLossKind::bpr, GraphLossKind::softmax), .negatives = 5, .add_edges_every = 2};
  DrGnn single(backend(), random_log(dr_gnn::shape), options);
  dr_gnn::Model exact(backend(), random_log(dr_gnn::shape), options);
  for (Index step = 0; step < 4; ++step) require_close(single.step().loss(), exact.step().loss(), 1e-3);
}

TEST_CASE("A caller's loss, weight rule and sampler replace DrGnn's own", "[model]") {
  const Csr log = random_log(dr_gnn::shape);
  const EdgeList list(log);
  const std::vector<Indices> negatives{random_negatives(list.size(), list.items), Indices(list.size(), 2)};
  Indices seen;
  // With no DRO the built-in rule would not run at all on the plain graph.
  DrGnn<Tested, double, dr_gnn::Shrink, dr_gnn::RandomWeights, ListedNegatives> model(
      backend(), log, {.dim = 7, .l2 = 0, .alpha = no_dro, .add_edges_every = 1}, {&seen}, {}, {negatives});
  Table table = get(model.table());
  PlainAdam adam{0.1};
  for (Index step = 0; step < 2; ++step) {
    const EdgeList graph =
        list.grown(step > 0 ? best_candidates(list, table, first_indices(list.items)) : Indices());
    const Weights weights{random_values(graph.size(), 3), random_values(graph.size(), 3)};
    const Table out = propagate(graph, weights, table, 3);
    adam.step(table, propagate(graph, weights, out, 3));
    require_close(model.step().loss(), inner(flat(out), flat(out)) / 2, 1e-10);
    require_close(get(model.table()), table, 1e-10);
    REQUIRE(seen == negatives[step]);
  }
}

TEST_CASE("DrGnn scores a known user by their row, and folds a new one in", "[model]") {
  const bool bpr = GENERATE(true, false);
  const Csr log = csr_of(5, {{0, 1}, {1, 2}, {1, 3, 2}});  // The items' degrees are 1, 3, 2, 1 and 0.
  dr_gnn::Model model(backend(), log, {.dim = 7, .loss = bpr ? GraphLossKind::bpr : GraphLossKind::softmax});
  model.step();
  Queries queries = Queries::over(5);
  queries.add(2, log.row(2));
  queries.add(no_index, Indices{2, 1, 2, 4}, Indices{1});
  queries.add(no_index, Indices());
  const Rankings rankings = model.recommend(queries, 10);

  // Rows 8 to 10 are the queries.
  const Table served = get(model.embeddings());
  Table all = stacked(served, filled(3, 7));
  add_row(all, 8, 1, served, 2);
  add_row(all, 9, 1 / std::sqrt(3.0 * 2), served, 3 + 2);
  add_row(all, 9, 1 / std::sqrt(3.0 * 3), served, 3 + 1);
  add_row(all, 9, 1 / std::sqrt(3.0 * 1), served, 3 + 4);
  Values scores;
  for (Index q = 0; q < 3; ++q) {
    for (const Index item : rankings.items.row(q))
      scores.push_back((bpr ? dot : cosine)(all, 8 + q, 3 + item));
    REQUIRE(std::is_sorted(scores.rbegin(), scores.rbegin() + rankings.items.row(q).size()));
  }
  std::ranges::copy(Values{3, 2, 1, 1, 0}, scores.end() - 5);  // With no history, the items' degrees.
  require_values(rankings.scores, scores, 1e-12);
  REQUIRE(rankings.items.as_sets() == csr_of(5, {{0, 4}, {0, 2, 3, 4}, {0, 1, 2, 3, 4}}));
  REQUIRE(model.recommend(Queries::over(5), 10).items.rows() == 0);

  queries.add(3, Indices());
  REQUIRE_THROWS_WITH(model.recommend(queries, 1), says("users holds 3"));
  REQUIRE_THROWS_WITH(model.recommend(Queries::over(4), 1), says("5 items"));
}

TEST_CASE("DrGnn trains where every user has every item, with no ranking loss", "[model]") {
  DrGnn model(backend(), csr_of(1, {{0}}),
              {.dim = 1, .loss = GENERATE(GraphLossKind::bpr, GraphLossKind::softmax), .add_edges_every = 1});
  for (Index step = 0; step < 3; ++step) require_close(model.step().ranking.value(), 0, 0);
  REQUIRE(all_finite(flat(get(model.embeddings()))));
}

TEST_CASE("DrGnn names the option that is out of range", "[model]") {
  const std::vector<std::pair<const char*, DrGnnOptions>> refused{
      {"dim", {.dim = 0}},
      {"layers", {.layers = -1}},
      {"lr", {.lr = not_a_number<double>}},
      {"tau", {.tau = 0}},
      {"l2", {.l2 = -1}},
      {"negatives", {.negatives = 0}},
      {"alpha", {.alpha = 0}},
      {"gamma", {.gamma = 1}},
      {"set gamma to 0", {.normalization = Normalization::every_row}},
      {"candidates", {.candidates = 0}},
      {"add_edges_every", {.add_edges_every = 0}},
      {"beta1", {.beta1 = 1}},
      {"beta2", {.beta2 = -1}},
      {"lr_half_life", {.lr_half_life = 0}},
      {"spectral_rounds", {.spectral_rounds = -1}}};
  const Csr log = csr_of(2, {{0}});
  for (const auto& wrong : refused) {
    REQUIRE_THROWS_AS(DrGnn(backend(), log, wrong.second), OptionError);
    REQUIRE_THROWS_WITH(DrGnn(backend(), log, wrong.second), says(wrong.first));
  }
  REQUIRE_THROWS_WITH(DrGnn(backend(), csr_of(2, {{}})), says("no interactions"));
}

}  // namespace drrec::test::graphs
