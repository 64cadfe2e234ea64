#include "drrec/models/dr_gnn/dr_gnn.hpp"
#include "parity/drgnn_recorded.hpp"
#include "support/graphs.hpp"

namespace drrec::test::graphs {

TEST_CASE("The components and the model take PyTorch's steps", "[model]") {
  namespace recorded = recorded_drgnn;
  const bool bpr = GENERATE(true, false);
  const auto steps = bpr ? recorded::bpr_steps() : recorded::softmax_steps();
  const Csr log = csr_of(recorded::items, recorded::rows());
  const Shape shape{log.rows(), log.cols(), recorded::dim};
  const double tolerance = 1e-10;

  NormalizedAdjacency<Tested, double> graph(backend(), log);
  EdgeAddition<Tested, double> addition(backend());
  DroEdgeWeights<Tested, double> weighting(backend(), {recorded::alpha, recorded::gamma});
  Propagation<Tested, double> propagation(backend(), {recorded::layers});
  Propagation<Tested, double>::Context context;
  BprLoss<Tested, double> bpr_part(backend(), {recorded::tau});
  CosineSoftmaxLoss<Tested, double> softmax_part(backend(), {recorded::tau});
  L2Penalty<Tested, double> penalty(backend(), {recorded::l2});
  Adam<Tested, double> adam(backend(), {.lr = recorded::lr});
  Padded<double> table(table_of(shape.nodes(), steps[0].table)), d_table(shape.random(1));

  DrGnn<Tested, double, BuiltIn, BuiltIn, ListedNegatives> model(
      backend(), log,
      {.dim = recorded::dim,
       .layers = recorded::layers,
       .lr = recorded::lr,
       .loss = bpr ? GraphLossKind::bpr : GraphLossKind::softmax,
       .tau = recorded::tau,
       .l2 = recorded::l2,
       .negatives = recorded::negatives,
       .alpha = recorded::alpha,
       .gamma = recorded::gamma,
       .add_edges_every = 1},
      {}, {}, {{steps[0].negatives, steps[1].negatives}});
  model.visit_parameters([&](const char* /*name*/, MatrixOn<double, Tested> values) {
    overwrite<double>({values.data(), Size{values.rows()} * values.cols()}, steps[0].table);
  });

  for (const recorded::Step& step : steps) {
    CAPTURE(bpr, step.added);
    if (!step.added.empty()) addition.add_edges(graph, table.view(), 1);
    REQUIRE(download(graph.added_items()) == step.added);

    auto weights = unwritten<double>(graph.weight_count());
    weighting.forward(graph, table.view(), weights);
    require_values(get(weights), step.weights, tolerance);

    Nodes<double> out(shape), d_out(shape);
    propagation.forward(context, graph, weights, table.view(), out.out());
    require_values(flat(out.read()), step.out, tolerance);

    const auto negatives = upload(step.negatives);
    const auto ranking_loss = bpr ? bpr_part.forward_backward(graph, negatives, out.in(), d_out.out())
                                  : softmax_part.forward_backward(graph, negatives, out.in(), d_out.out());
    propagation.backward(context, d_out.in(), d_table.view());
    const auto counted = negatives.view().subspan(0, bpr ? negatives.size() : 0);
    const auto l2_term = penalty.forward_backward(graph, counted, table.view(), d_table.view());
    require_close(ranking_loss.value() + l2_term.value(), step.loss, tolerance);
    require_values(flat(d_table.read()), step.gradient, tolerance);

    adam.step(table.view(), d_table.view());
    require_values(flat(table.read()), step.table_after, tolerance);

    require_close(model.step().loss(), step.loss, tolerance);
    REQUIRE(download(model.graph().added_items()) == step.added);
    require_values(flat(get(model.table())), step.table_after, tolerance);
  }
}

}  // namespace drrec::test::graphs
