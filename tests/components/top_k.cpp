#include "drrec/eval/top_k.hpp"

#include "support/graphs.hpp"

namespace drrec::test::graphs {

namespace ranking {

template <std::floating_point T>
Rankings run(TopKOptions options, const Table& queries, const Table& items, const Csr& excluded = Csr(),
             Index padding = 0) {
  Padded<T> placed_queries(queries, padding), placed_items(items, padding);
  return TopK<Tested, T>(backend(), options).rank(placed_queries.view(), placed_items.view(), excluded);
}

inline Rankings by_sorting(TopKOptions options, const Table& queries, const Table& items,
                           const Csr& excluded) {
  const Table all = stacked(items, queries);
  const Index count = excluded.cols();
  Rankings rankings{Csr(count), {}};
  for (Index q = 0; q < excluded.rows(); ++q) {
    Values scores(count, -detail::infinity<double>);
    for (Index item = 0; item < count; ++item) {
      for (Index v = 0; v < options.vectors_per_query; ++v) {
        const Index row = count + q * options.vectors_per_query + v;
        scores[item] =
            std::max(scores[item], (options.scoring == Scoring::dot ? dot : cosine)(all, row, item));
      }
    }
    for (const Index item : excluded.row(q)) scores[item] = -detail::infinity<double>;
    Indices list;
    while (std::ssize(list) < std::min(options.k, count)) {
      const auto best = std::max_element(scores.begin(), scores.end());
      if (std::isinf(*best)) break;
      list.push_back(static_cast<Index>(best - scores.begin()));
      rankings.scores.push_back(std::exchange(*best, -detail::infinity<double>));
    }
    rankings.items.push_row(list);
  }
  return rankings;
}

/// Small whole numbers, whose dot products are exact and often tie.
inline Table coarse_table(Index rows, Index cols, std::uint64_t seed) {
  Table table = random_table(rows, cols, seed);
  for (Size i = 0; i < table.size(); ++i) table.data()[i] = std::round(2 * table.data()[i]);
  return table;
}

}  // namespace ranking

TEMPLATE_TEST_CASE("TopK matches a full sort, with ties to the lower item", "[eval]", float, double) {
  for (const Shape& shape : shapes()) {
    for (const TopKOptions options : {TopKOptions{1}, {20, Scoring::dot, 2}, {shape.users < 257 ? 300 : 5}}) {
      CAPTURE(shape, options.k);
      const Table queries = ranking::coarse_table(shape.users * options.vectors_per_query, shape.width, 1);
      const Table items = ranking::coarse_table(shape.items, shape.width, 2);
      const Rankings actual =
          ranking::run<TestType>(options, queries, items, random_log(shape), shape.padding);
      const Rankings expected = ranking::by_sorting(options, queries, items, random_log(shape));
      REQUIRE(listed(actual.items.offsets()) == listed(expected.items.offsets()));
      REQUIRE(listed(actual.items.columns()) == listed(expected.items.columns()));
      require_values(actual.scores, expected.scores, 0);
    }
  }
}

TEMPLATE_TEST_CASE("TopK ranks by cosine, and a zero row scores 0", "[eval]", float, double) {
  const TopKOptions options{40, Scoring::cosine, 3};
  Table items = random_table(33, 7, 2);
  zero_row(items, 4);
  const Table queries = random_table(15, 7, 1);
  const Rankings actual = ranking::run<TestType>(options, queries, items, Csr(), 1);
  const Rankings expected = ranking::by_sorting(options, queries, items, csr_of(33, std::vector<Indices>(5)));
  REQUIRE(listed(actual.items.columns()) == listed(expected.items.columns()));
  require_values(actual.scores, expected.scores, rounding<TestType>);
}

TEST_CASE("A list is short when too few items are left, and a NaN score is left out", "[eval]") {
  const Table items = table_of(4, {1, not_a_number<double>, -3, 2});
  const Rankings rankings =
      ranking::run<float>({10}, filled(3, 1, 1), items, csr_of(4, {{}, {3, 3}, {3, 2, 0}}));
  REQUIRE(rankings.items == csr_of(4, {{3, 0, 2}, {0, 2}, {}}));
  REQUIRE(rankings.scores == Values{2, 1, -3, 1, -3});
}

TEST_CASE("TopK names what is wrong with its arguments", "[eval]") {
  const Table two = filled(2, 3), three = filled(3, 3);
  REQUIRE_THROWS_WITH(ranking::run<float>({0}, two, three), says("`k` must be at least 1"));
  REQUIRE_THROWS_WITH(ranking::run<float>({}, filled(2, 4), three), says("queries must be 2 x 3"));
  REQUIRE_THROWS_WITH(ranking::run<float>({.vectors_per_query = 2}, three, three), says("queries"));
  REQUIRE_THROWS_WITH(ranking::run<float>({}, two, three, csr_of(3, {{0}})), says("excluded must be 2 x 3"));
  Padded<float> rows(three);
  REQUIRE_THROWS_WITH(TopK(backend()).rank(rows.view(), {rows.view().data(), 3, 3, 2}), says("stride of 2"));
}

}  // namespace drrec::test::graphs
