// The microbenchmark of item features.

#include "drrec/core/item_features.hpp"
#include "drrec/loss/negatives.hpp"
#include "drrec/nn/feature_embedding.hpp"
#include "harness.hpp"

#ifndef DRREC_WITH_CUDA
#include <Eigen/SparseCore>
#endif

namespace drrec::bench::of_features {
namespace {

constexpr const char* description =
    R"(Times FeatureEmbedding in float, forward and backward, on generated titles of ten words.

  all          every item, as DR-GNN needs
  all_eigen    the same with Eigen's sparse products, first checked to give the same results
  batch        3,000 items with repeats and a sparse gradient, as DESMIL needs
)";

struct Problem {
  Problem(Timed& backend, Index items, Index width)
      : features(titles(items)),
        embedding(backend, features.tokens, features.weights),
        ids(normal_matrix(backend, items, width, 0)),
        tokens(normal_matrix(backend, embedding.tokens(), width, 1)),
        vectors(backend, items, width),
        d_tokens(backend, embedding.tokens(), width) {}

  /// The words follow Zipf's law.
  static ItemFeatures titles(Index items) {
    const detail::Random random(1, detail::Purpose::synthetic);
    ItemFeatures all{Csr(items / 2), std::vector<float>(Size{items} * 10, 0.3F)};
    std::array<Index, 10> row{};
    for (Size draws = 0; all.tokens.rows() < items; all.tokens.push_row(row)) {
      for (Index& token : row)
        token = static_cast<Index>(std::pow(all.tokens.cols(), random.uniform(draws++))) - 1;
    }
    return all;
  }

  void run() {
    embedding.forward(ids, tokens, vectors);
    embedding.backward(vectors, d_tokens);
  }

  ItemFeatures features;
  FeatureEmbedding<Timed> embedding;
  Floats ids, tokens, vectors, d_tokens;
};

void batch(State& state, Timed& backend, Index items, Index width) {
  Problem p(backend, items, width);
  RowGradient<Timed> d_vectors(backend), d_tokens(backend);
  const auto block = d_vectors.append(3000, width);
  NegativeSampler<Timed>(backend).shared(items, 0, block.rows);
  fill_normal(backend, block.values, 0.1);
  measure(state, backend, [&] {
    p.embedding.forward(d_vectors.rows(), p.ids, p.tokens, p.vectors);
    d_tokens.clear();
    p.embedding.backward(d_vectors, d_tokens);
  });
}

#ifndef DRREC_WITH_CUDA
void all_eigen(State& state, Timed& backend, Index items, Index width) {
  using Dense = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using Sparse = Eigen::SparseMatrix<float, Eigen::RowMajor>;
  Problem p(backend, items, width);
  const Csr& pattern = p.features.tokens;
  const Eigen::Map<const Sparse> by_item(items, pattern.cols(), pattern.entries(), pattern.offsets().data(),
                                         pattern.columns().data(), p.features.weights.data());
  const Sparse by_token = by_item.transpose();
  const Eigen::Map<const Dense> ids(p.ids.data(), items, width),
      tokens(p.tokens.data(), pattern.cols(), width);
  Dense vectors, d_tokens;
  measure(state, backend, [&] {
    vectors = ids;
    vectors.noalias() += by_item * tokens;
    d_tokens.noalias() = by_token * vectors;
  });
  p.run();
  require_same("the tokens' gradient", p.d_tokens.values(), {d_tokens.data(), d_tokens.size()}, 1e-4);
}
#endif

void add_benchmarks(const Session& session) {
  Timed& backend = session.backend();
  for (const Index items : session.quick ? std::vector{200} : std::vector{12'000, 200'000}) {
    constexpr Index width = 64;
    const std::string size = part("items", items) + part("width", width);
    add("all" + size, [&backend, items](State& state) {
      Problem p(backend, items, width);
      measure(state, backend, [&] { p.run(); });
    });
#ifndef DRREC_WITH_CUDA
    add("all_eigen" + size, [&backend, items](State& state) { all_eigen(state, backend, items, width); });
#endif
    add("batch" + size, [&backend, items](State& state) { batch(state, backend, items, width); });
  }
}

}  // namespace

int run_program(int argc, char** argv) {
  return run({description, false, add_benchmarks}, argc, argv);
}

}  // namespace drrec::bench::of_features
