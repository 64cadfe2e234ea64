#include "drrec/loss/full_softmax.hpp"

#include "support/graphs.hpp"

namespace drrec::test::full_softmax {

using namespace graphs;

inline double plain_loss(const Table& queries, const Table& table, const Indices& targets,
                         const Values& weights, FullSoftmaxOptions options) {
  const Table both = stacked(queries, table);
  const auto count = static_cast<Index>(queries.rows());
  const auto logit = [&](Index query, Index row) {
    return (options.scoring == Scoring::dot ? dot : cosine)(both, query, count + row) / options.tau;
  };
  double loss = 0;
  for (Index q = 0; q < count; ++q) {
    double total = 0;
    for (Index row = 0; row < table.rows(); ++row) total += std::exp(logit(q, row));
    loss +=
        (weights.empty() ? 1 : weights[q]) * (std::log(total) - logit(q, targets.empty() ? q : targets[q]));
  }
  return loss / count;
}

TEST_CASE("FullSoftmaxLoss matches a plain loop and central differences", "[full_softmax]") {
  // On the CPU, the larger shape takes two blocks of queries.
  const bool large = GENERATE(false, true), own_rows = GENERATE(false, true);
  const Index count = large && std::same_as<Tested, Cpu> ? 390 : 5, rows = large ? 530 : 7, width = 5;
  const FullSoftmaxOptions options{own_rows ? Scoring::cosine : Scoring::dot, 0.4};
  const Table queries = random_table(count, width, 1), table = random_table(rows, width, 2);
  Indices targets;
  for (Index q = 0; q < count && !own_rows; ++q) targets.push_back(random_stream(3).below(q, rows));
  const Values weights = own_rows ? Values() : random_values(count, 4);
  CAPTURE(large, own_rows);

  Padded<double> on_queries(queries, 2), on_table(table, 1), d_queries(queries, 3), d_table(table, 2);
  const auto on_targets = upload(targets);
  const auto on_weights = put<double>(weights);
  FullSoftmaxLoss<Tested, double> loss(backend(), options);
  const double expected = plain_loss(queries, table, targets, weights, options);
  require_close(loss.forward_backward({on_targets, on_weights}, on_queries.view(), on_table.view(),
                                      d_queries.view(), d_table.view())
                    .value(),
                expected, 1e-12);
  require_slope(
      stacked(d_queries.read(), d_table.read()), stacked(queries, table),
      [&](const Table& x) {
        return plain_loss(rows_of(x, 0, count), rows_of(x, count, rows), targets, weights, options);
      },
      1e-7);
  const Values terms = download(loss.forward({on_targets, on_weights}, on_queries.view(), on_table.view()));
  require_close(inner(terms, Values(count, 1.0 / count)), expected, 1e-12);
}

TEST_CASE("FullSoftmaxLoss stays finite at huge scores, and names a wrong argument", "[full_softmax]") {
  Padded<float> queries(times(random_table(3, 4, 1), 1e4)), table(random_table(5, 4, 2)),
      d_queries(filled(3, 4)), d_table(filled(5, 4));
  FullSoftmaxLoss loss(backend());
  REQUIRE(std::isfinite(
      loss.forward_backward({}, queries.view(), table.view(), d_queries.view(), d_table.view()).value()));
  REQUIRE(all_finite(flat(d_table.read())));
  REQUIRE_THROWS_WITH(loss.forward({}, table.view(), queries.view()), says("a row for each query"));
  REQUIRE_THROWS_WITH(FullSoftmaxLoss(backend(), {.tau = 0}), says("tau"));
}

}  // namespace drrec::test::full_softmax
