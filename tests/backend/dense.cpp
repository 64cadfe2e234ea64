#include <algorithm>
#include <numeric>

#include "backend/operands.hpp"

namespace drrec::test::primitives {

TEMPLATE_TEST_CASE("gemm matches a plain loop", "[backend]", float, double) {
  struct Shape {
    Index rows, cols, depth, padding;
  };
  const Shape s =
      GENERATE(Shape{0, 3, 2, 0}, Shape{3, 0, 2, 1}, Shape{3, 5, 0, 1}, Shape{1, 1, 1, 0}, Shape{8, 8, 8, 0},
               Shape{33, 7, 65, 3}, Shape{13, 128, 32, 0}, Shape{257, 65, 3, 4}, Shape{9, 35, 600, 1});
  const bool transpose_a = GENERATE(false, true), transpose_b = GENERATE(false, true),
             adds = GENERATE(false, true);
  CAPTURE(s.rows, s.cols, s.depth, transpose_a, transpose_b, adds);
  const Table a = transpose_a ? random_table(s.depth, s.rows, 1) : random_table(s.rows, s.depth, 1);
  const Table b = transpose_b ? random_table(s.cols, s.depth, 2) : random_table(s.depth, s.cols, 2);
  Table c = adds ? random_table(s.rows, s.cols, 3) : Table(s.rows, s.cols);
  const Layout gaps{0, s.padding, s.padding};
  Placed<TestType> placed_a(a, gaps), placed_b(b, gaps), placed_c(c, gaps);

  backend().gemm(detail::Gemm<TestType>{placed_a.view(), placed_b.view(), placed_c.view(), transpose_a,
                                        transpose_b, adds ? detail::Write::add : detail::Write::overwrite});

  for (Index i = 0; i < s.rows; ++i) {
    for (Index j = 0; j < s.cols; ++j) {
      if (!adds) c(i, j) = 0;
      for (Index k = 0; k < s.depth; ++k)
        c(i, j) += (transpose_a ? a(k, i) : a(i, k)) * (transpose_b ? b(j, k) : b(k, j));
    }
  }
  placed_c.require(c, 4);
}

TEST_CASE("Each batch of a gemm is a product of its own", "[backend]") {
  const Index batches = 3, rows = GENERATE(5, 50), cols = GENERATE(7, 64), depth = 17;
  const bool transpose_a = GENERATE(false, true), transpose_b = GENERATE(false, true);
  CAPTURE(rows, cols, transpose_a, transpose_b);
  const Table a =
      transpose_a ? random_table(batches * depth, rows, 1) : random_table(batches * rows, depth, 1);
  const Table b =
      transpose_b ? random_table(batches * cols, depth, 2) : random_table(batches * depth, cols, 2);
  Table c = random_table(batches * rows, cols, 3);
  const Layout gaps{0, 3, 3};
  Placed<float> placed_a(a, gaps), placed_b(b, gaps), placed_c(c, gaps);

  backend().gemm(detail::Gemm<float>{placed_a.view(), placed_b.view(), placed_c.view(), transpose_a,
                                     transpose_b, detail::Write::add, nullptr, batches});

  for (Index i = 0; i < batches * rows; ++i) {
    const Index n = i / rows;
    for (Index j = 0; j < cols; ++j) {
      for (Index k = 0; k < depth; ++k)
        c(i, j) += (transpose_a ? a(n * depth + k, i % rows) : a(i, k)) *
                   (transpose_b ? b(n * cols + j, k) : b(n * depth + k, j));
    }
  }
  placed_c.require(c, 4);
}

struct TopKCase {
  Index queries;
  Index items;
  Index k;
  Layout layout;
  Index vectors = 1;
  bool renamed = false;
};

/// Small whole numbers, so that scores are exact and often tie.
inline Table whole_numbers(Index rows, Index cols, std::uint64_t seed) {
  Table table = random_table(rows, cols, seed);
  for (double& value : table.values) value = std::round(3 * value);
  return table;
}

template <std::floating_point T>
void require_top_k(TopKCase c) {
  CAPTURE(c.queries, c.items, c.k, c.layout, c.vectors, c.renamed);
  const Table queries = whole_numbers(c.queries * c.vectors, c.layout.width, 1);
  const Table items = whole_numbers(c.items, c.layout.width, 2);
  std::vector<Index> names(c.items), lengths(c.queries);
  for (Index row = 0; row < c.items; ++row) names[row] = c.renamed ? c.items - row : row;
  for (Index q = 0; q < c.queries; ++q) lengths[q] = q % 4 * c.items / 2;
  const Csr excluded = random_pattern(lengths, c.items + 1, 3).as_sets();
  const detail::StoredPattern<Tested> stored(backend(), excluded);
  const auto placed_names = upload(names);
  const Index stride = c.k + 1;
  std::vector<Index> ids(Size{c.queries} * stride, -7);
  Table scores(c.queries, c.k);
  auto placed_ids = upload(ids);
  Placed<T> placed_queries(queries, c.layout), placed_items(items, c.layout), placed_scores(scores, {c.k, 2});

  backend().top_k(detail::ScoredTopK<T>{placed_queries.view(),
                                        c.vectors,
                                        placed_items.view(),
                                        c.renamed ? placed_names.data() : nullptr,
                                        stored.view(),
                                        {placed_ids.data(), c.queries, c.k, stride},
                                        placed_scores.view()});

  for (Index q = 0; q < c.queries; ++q) {
    std::vector<std::pair<double, Index>> ranked;
    for (Index row = 0; row < c.items; ++row) {
      if (std::binary_search(excluded.row(q).begin(), excluded.row(q).end(), names[row])) continue;
      double best = -detail::infinity<double>;
      for (Index v = 0; v < c.vectors; ++v)
        best = std::max(best, row_dot(queries, q * c.vectors + v, items, row));
      ranked.emplace_back(-best, row);
    }
    std::sort(ranked.begin(), ranked.end());
    for (Index j = 0; j < c.k; ++j) {
      const bool filled = j < std::ssize(ranked);
      ids[q * stride + j] = filled ? names[ranked[j].second] : no_index;
      scores(q, j) = filled ? -ranked[j].first : -detail::infinity<double>;
    }
  }
  REQUIRE(download(placed_ids) == ids);
  placed_scores.require(scores);
}

TEMPLATE_TEST_CASE("top_k matches a full sort, ties to the lower row", "[backend]", float, double) {
  for (const Layout layout : layouts()) require_top_k<TestType>({9, 129, 3, layout, 1 + layout.width % 3});
  require_top_k<TestType>({0, 5, 2, {4}});
  require_top_k<TestType>({3, 0, 2, {4}});
  require_top_k<TestType>({1, 1, 1, {4}});
  require_top_k<TestType>({65, 300, 20, {16}});
  require_top_k<TestType>({67, 130, 1, {8}, 2, true});
  require_top_k<TestType>({4, 400, 50, {32}, 1, true});
  require_top_k<TestType>({4, 30, 33, {5}, 17});
  require_top_k<TestType>({4, 257, 200, {6}});
  // A GPU splits these among its blocks, with the lists in shared memory and outside it.
  require_top_k<TestType>({1, 1500, 7, {3}});
  require_top_k<TestType>({2, 1100, 100, {2}, 2, true});
}

/// The sum over pairs of tr(K_j P K_k P) / (n - 1)^2, from centred kernel matrices.
inline long double plain_hsic(const Table& vectors, Index first, Index interests, long double weight,
                              double rate) {
  const Index n = vectors.cols;
  std::vector<long double> earlier(Size{n} * n), kernel(Size{n} * n);
  long double value = 0;
  for (Index j = first; j < first + interests; ++j) {
    std::vector<long double> means(n);
    for (Index e = 0; e < n * n; ++e) {
      const long double difference = weight * (vectors(j, e / n) - vectors(j, e % n));
      kernel[e] = std::exp(-rate * difference * difference);
      means[e / n] += kernel[e] / n;
    }
    const long double mean = std::accumulate(means.begin(), means.end(), 0.0L) / n;
    for (Index e = 0; e < n * n; ++e) {
      const long double centred = kernel[e] - means[e / n] - means[e % n] + mean;
      value += centred * earlier[e];
      earlier[e] += centred;
    }
  }
  return n > 1 ? value / ((n - 1) * (n - 1)) : 0;
}

TEMPLATE_TEST_CASE("hsic matches centred kernel matrices and their central differences", "[backend]", float,
                   double) {
  struct Shape {
    Index samples, interests, n;
  };
  // The last is more than a GPU's shared memory holds in double.
  const Shape s =
      GENERATE(Shape{0, 2, 8}, Shape{3, 1, 8}, Shape{3, 2, 1}, Shape{5, 2, 7}, Shape{3, 2, 64},
               Shape{2, 3, 33}, Shape{2, 4, 65}, Shape{2, 5, 16}, Shape{1, 2, 257}, Shape{1, 16, 380});
  CAPTURE(s.samples, s.interests, s.n);
  const double rate = 1.5;
  const Table vectors = random_table(s.samples * s.interests, s.n, 1);
  Table weights(1, s.samples), values(1, s.samples), slopes(1, s.samples);
  for (Index i = 0; i < s.samples; ++i) weights(0, i) = 1 - i / 4.0;
  Placed<TestType> placed_vectors(vectors, {s.n, 3, 1}), placed_weights(weights), placed_values(values),
      placed_slopes(slopes);

  backend().hsic(detail::WithinSampleHsic<TestType>{s.samples, s.interests, placed_vectors.view(),
                                                    placed_weights.data(), TestType(rate),
                                                    placed_values.data(), placed_slopes.data()});

  for (Index i = 0; i < s.samples; ++i) {
    const auto at = [&](long double step) {
      return plain_hsic(vectors, i * s.interests, s.interests, weights(0, i) + step, rate);
    };
    constexpr long double h = 0x1p-17L;
    values(0, i) = static_cast<double>(at(0));
    slopes(0, i) = static_cast<double>((at(h) - at(-h)) / (2 * h));
  }
  const double pairs = s.interests * (s.interests - 1) / 2.0;
  placed_values.require(values, pairs / 4);
  placed_slopes.require(slopes,
                        pairs * (std::same_as<TestType, float> ? 0.5 : 1e4));  // The differences' own error.
}

}  // namespace drrec::test::primitives
