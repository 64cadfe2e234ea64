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
        queries(draws(count * o.vectors_per_query, width, 1, 1 / std::sqrt(width))),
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
    const auto logit = [&](Index s, Index item) {
      double best = -1e300;
      for (Index k = 0; k < options.vectors_per_query; ++k)
        best = std::max(best, row_dot(q, s * options.vectors_per_query + k, items, item));
      return best / options.tau;
    };
    double sum = 0;
    for (Index s = 0; s < std::ssize(targets); ++s) {
      double total = 0, tilts = 1e-300, present = 0;
      for (const Index rival : negatives) {
        if (rival == targets[s]) continue;
        const double margin = logit(s, rival) - logit(s, targets[s]),
                     tilt = std::exp(options.hard_negatives * margin);
        total += tilt * std::exp(margin);
        tilts += tilt;
        ++present;
      }
      sum += (weights.size() > 0 ? weights(0, s) : 1) * std::log(1 + total * present / tilts) /
             std::ssize(targets);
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
  SoftmaxBatch b(4, 9, 5, {GENERATE(Scoring::dot, Scoring::cosine), 0.5, GENERATE(0.0, 1.5), GENERATE(1, 3)});
  if (GENERATE(false, true)) b.weights = filled(1, 0);
  const SoftmaxResult actual = b.run<double>();
  require_close(actual.loss, b.plain(b.queries, b.table), rounding<double>);
  require_gradient(actual.d_queries, b.queries, [&](const Dense& moved) { return b.plain(moved, b.table); });
  require_gradient(actual.d_table, b.table, [&](const Dense& moved) { return b.plain(b.queries, moved); });
}

TEST_CASE("Of a query's equal vectors, the first takes the whole gradient", "[sampled_softmax]") {
  const SoftmaxBatch one(1, 33, 5, {.hard_negatives = 0.01});
  SoftmaxBatch two(1, 33, 5, {.hard_negatives = 0.01, .vectors_per_query = 2});
  const SoftmaxResult expected = one.run<double>();
  Dense d_queries = filled(2, 5);
  for (Index k = 0; k < 5; ++k) {
    two.queries(0, k) = two.queries(1, k) = one.queries(0, k);
    d_queries(0, k) = expected.d_queries(0, k);
  }
  const SoftmaxResult actual = two.run<float>();
  require_close(actual.loss, expected.loss, rounding<float>);
  require_close(actual.d_queries, d_queries, rounding<float>);
  require_close(actual.d_table, expected.d_table, rounding<float>);
}

TEST_CASE("A query adds nothing if every negative is its target, or its weight is 0", "[sampled_softmax]") {
  SoftmaxBatch b(2, 3, 5, {.hard_negatives = GENERATE(0.0, 1.0)});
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
