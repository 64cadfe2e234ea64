#include "drrec/loss/sampled_softmax.hpp"

#include "support/sequence_reference.hpp"

namespace drrec::test::sequence_tests {
namespace {

struct SoftmaxResult {
  double loss;
  Dense d_queries, d_table;
};

struct SoftmaxBatch {
  SampledSoftmaxOptions options;
  Dense queries, table, weights;
  Indices targets, negatives;

  /// With so few items, negatives repeat and often equal a target.
  SoftmaxBatch(Index count, Index rivals, Index width, SampledSoftmaxOptions o)
      : options(o),
        queries(draws(count, width, 1, 1 / std::sqrt(width))),
        table(draws(7, width, 2)),
        weights(draw_weights(count, 3)),
        targets(draws_below(count, 7, 4)),
        negatives(draws_below(rivals, 7, 5)) {}

  template <std::floating_point T>
  [[nodiscard]] SoftmaxResult run() const {
    Strided<T> in(queries), items(table), shares(weights), d_in(rows_of(queries), cols_of(queries));
    const auto wanted = upload(targets), rivals = upload(negatives);
    SampledSoftmaxLoss<Tested, T> loss(backend(), options);
    RowGradient<Tested, T> d_table(backend());
    const double value =
        loss.forward_backward({wanted, rivals, shares.row()}, in.view(), items.view(), d_in.view(), d_table)
            .value();
    return {value, d_in.read(), scattered(d_table, rows_of(table), cols_of(table))};
  }

  [[nodiscard]] double plain(Dense q, Dense items) const {
    if (options.scoring == Scoring::cosine) {
      q = with_unit_rows(q);
      items = with_unit_rows(items);
    }
    double sum = 0;
    for (Index s = 0; s < q.rows(); ++s) {
      double total = 1;
      for (const Index rival : negatives) {
        if (rival == targets[s]) continue;
        total += std::exp((row_dot(q, s, items, rival) - row_dot(q, s, items, targets[s])) / options.tau);
      }
      sum += (weights.size() > 0 ? weights(0, s) : 1) * std::log(total) / rows_of(q);
    }
    return sum;
  }
};

}  // namespace

TEST_CASE("SampledSoftmaxLoss matches a plain loop", "[sampled_softmax]") {
  const bool cosine = GENERATE(false, true);
  const auto [count, rivals, width] = GENERATE(table<Index, Index, Index>(
      {{0, 3, 7}, {3, 0, 7}, {1, 1, 2}, {33, 257, 7}, {257, 5, 3}, {5, 33, 64}, {2, 9, 257}}));
  CAPTURE(cosine, count, rivals, width);
  const SoftmaxBatch b(count, rivals, width, {cosine ? Scoring::cosine : Scoring::dot, cosine ? 0.1 : 1});
  const SoftmaxResult wide = b.run<double>(), narrow = b.run<float>();
  require_close(wide.loss, b.plain(b.queries, b.table), rounding<double>);
  require_slopes(wide.d_queries, b.queries, [&](const Dense& moved) { return b.plain(moved, b.table); });
  require_slopes(wide.d_table, b.table, [&](const Dense& moved) { return b.plain(b.queries, moved); });
  require_close(narrow.loss, wide.loss, rounding<float>);
  require_close(narrow.d_queries, wide.d_queries, rounding<float>);
  require_close(narrow.d_table, wide.d_table, rounding<float>);
}

TEST_CASE("SampledSoftmaxLoss's gradients match central differences", "[sampled_softmax]") {
  SoftmaxBatch b(4, 9, 5, {GENERATE(Scoring::dot, Scoring::cosine), 0.5});
  if (GENERATE(false, true)) b.weights = filled(1, 0);
  const SoftmaxResult actual = b.run<double>();
  require_close(actual.loss, b.plain(b.queries, b.table), rounding<double>);
  require_gradient(actual.d_queries, b.queries, [&](const Dense& moved) { return b.plain(moved, b.table); });
  require_gradient(actual.d_table, b.table, [&](const Dense& moved) { return b.plain(b.queries, moved); });
}

TEST_CASE("A query adds nothing if every negative is its target, or its weight is 0", "[sampled_softmax]") {
  SoftmaxBatch b(2, 3, 5, {});
  b.targets = {4, 1};
  b.negatives = {4, 4, 4};
  b.weights = shaped({1, 0}, 2);
  const SoftmaxResult actual = b.run<float>();
  require_close(actual.loss, 0, 1e-6);
  require_close(actual.d_queries, filled(2, 5), 0);
  require_close(actual.d_table, filled(7, 5), 0);
}

TEST_CASE("SampledSoftmaxLoss is exact at a margin of 200 either way", "[sampled_softmax]") {
  SoftmaxBatch b(2, 1, 1, {Scoring::dot, 1});
  b.queries = shaped({100, -100}, 1);
  b.table = shaped({-1, 1}, 1);
  b.targets = {0, 0};
  b.negatives = {1};
  b.weights = filled(1, 0);
  const SoftmaxResult actual = b.run<float>();
  require_close(actual.loss, 100, rounding<float>);
  require_close(actual.d_queries, shaped({1, 0}, 1), rounding<float>);
  require_close(actual.d_table, shaped({-50, 50}, 1), rounding<float>);
}

TEST_CASE("Zero rows give the sampled cosine softmax no NaN", "[sampled_softmax]") {
  SoftmaxBatch b(3, 4, 5, {});
  b.targets = {0, 1, 0};
  b.negatives = {0, 1, 2, 3};
  for (Index k = 0; k < 5; ++k) b.queries(0, k) = b.table(0, k) = 0;
  const SoftmaxResult actual = b.run<float>();
  require_close(actual.loss, b.plain(b.queries, b.table), rounding<float>);
  REQUIRE(std::isfinite(inner(actual.d_queries, actual.d_queries) + inner(actual.d_table, actual.d_table)));
}

TEST_CASE("SampledSoftmaxLoss names what is wrong with its input", "[sampled_softmax]") {
  SoftmaxBatch b(2, 3, 5, {});
  const char* message = "";
  SECTION("tau") {
    b.options.tau = 0;
    message = "`tau` must be positive";
  }
  SECTION("weights") {
    b.weights = filled(1, 3);
    message = "weights must hold 2";
  }
  SECTION("queries") {
    b.targets = {1};
    message = "queries must be 1 x 5";
  }
#ifndef DRREC_TEST_CUDA
  SECTION("targets") {
    b.targets[1] = 7;
    message = "targets holds 7";
  }
  SECTION("negatives") {
    b.negatives[1] = -1;
    message = "negatives holds -1";
  }
#endif
  REQUIRE_THROWS_WITH(b.run<float>(), says(message));
}

TEST_CASE("SampledSoftmaxLoss checks the table's stride", "[sampled_softmax]") {
  Matrix<float, Tested> queries(backend(), 2, 3), table(backend(), 2, 3), d_queries(backend(), 2, 3);
  const auto items = upload(Indices{1, 0});
  RowGradient d_table(backend());
  REQUIRE_THROWS_WITH(SampledSoftmaxLoss(backend()).forward_backward(
                          {items, items}, queries, {table.data(), 2, 3, 2}, d_queries, d_table),
                      says("stride of 2"));
}

}  // namespace drrec::test::sequence_tests
