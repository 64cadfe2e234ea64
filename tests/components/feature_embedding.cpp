#include "drrec/nn/feature_embedding.hpp"

#include "support/sequence_reference.hpp"

#ifndef DRREC_TEST_CUDA
#include <Eigen/SparseCore>
#endif

namespace drrec::test::sequence_tests {
namespace {

/// Item 2 has no token, token 5 no item, and item 4 has one token twice.
struct Tagged {
  Csr pattern{7, Indices{0, 2, 5, 5, 6, 9}, Indices{0, 3, 1, 3, 6, 2, 4, 4, 0}};
  std::vector<double> weights{0.5, -1, 2, 0.25, 1, 3, 1, 0.5, -2};

  [[nodiscard]] Dense plain(Dense ids, const Dense& tokens) const {
    for (Index item = 0; item < pattern.rows(); ++item) {
      for (Index e = pattern.offsets()[item]; e < pattern.offsets()[item + 1]; ++e) {
        for (Index c = 0; c < cols_of(ids); ++c) ids(item, c) += weights[e] * tokens(pattern.columns()[e], c);
      }
    }
    return ids;
  }
};

}  // namespace

TEST_CASE_METHOD(Tagged, "FeatureEmbedding matches a plain loop and central differences", "[features]") {
  const Index width = GENERATE(3, 64);
  const Dense ids = draws(5, width, 1), tokens = draws(7, width, 2), d_vectors = draws(5, width, 3);
  const FeatureEmbedding<Tested, double> embedding(backend(), pattern, weights);
  Strided<double> id_rows(ids), token_rows(tokens), d_in(d_vectors), vectors(5, width), d_tokens(7, width);
  embedding.forward(id_rows.view(), token_rows.view(), vectors.view());
  require_close(vectors.read(), plain(ids, tokens));
  embedding.backward(d_in.view(), d_tokens.view());
  require_slopes(d_tokens.read(), tokens,
                 [&](const Dense& moved) { return inner(plain(ids, moved), d_vectors); });
  REQUIRE_THROWS_WITH(embedding.forward(id_rows.view(), id_rows.view(), vectors.view()), says("token_rows"));
}

TEST_CASE_METHOD(Tagged, "FeatureEmbedding works on listed items, with a sparse gradient", "[features]") {
  const Index width = GENERATE(3, 64);
  const Indices listed{4, no_index, 0, 4, 2};
  const Dense ids = draws(5, width, 1), tokens = draws(7, width, 2), d_listed = draws(5, width, 3);
  FeatureEmbedding<Tested, double> embedding(backend(), pattern, weights);
  Strided<double> id_rows(ids), token_rows(tokens), vectors(filled(5, width, 9));
  RowGradient<Tested, double> d_vectors(backend()), d_tokens(backend());
  const auto block = d_vectors.append(5, width);
  backend().copy(block.rows.data(), listed.data(), sizeof(Index) * listed.size());
  store<double>(block.values, d_listed);

  embedding.forward(d_vectors.rows(), id_rows.view(), token_rows.view(), vectors.view());
  Dense expected = plain(ids, tokens);
  for (Index c = 0; c < width; ++c) expected(1, c) = expected(3, c) = 9;
  require_close(vectors.read(), expected);

  embedding.backward(d_vectors, d_tokens);
  Indices rows = download(d_tokens.rows());
  std::erase(rows, no_index);
  REQUIRE(rows == Indices{0, 3, 4});
  const Dense d_all = scattered(d_vectors, 5, width);
  require_slopes(scattered(d_tokens, 7, width), tokens,
                 [&](const Dense& moved) { return inner(plain(ids, moved), d_all); });
}

#ifndef DRREC_TEST_CUDA
TEST_CASE("FeatureEmbedding works on Eigen's matrices", "[features]") {
  using Rows = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Eigen::SparseMatrix<float, Eigen::RowMajor> features(3, 2);
  features.insert(0, 1) = 2;
  features.insert(2, 0) = 0.5;
  Cpu cpu;
  const Rows id_rows = Rows::Ones(3, 4), token_rows = Rows::Ones(2, 4), d_vectors = Rows::Ones(3, 4);
  Rows vectors(3, 4), d_tokens(2, 4);
  const FeatureEmbedding embedding(cpu, features);
  embedding.forward(id_rows, token_rows, vectors);
  embedding.backward(d_vectors, d_tokens);
  REQUIRE(std::vector{vectors(0, 0), vectors(1, 3), d_tokens(0, 1), d_tokens(1, 2)} ==
          std::vector{3.F, 1.F, 0.5F, 2.F});
}
#endif

}  // namespace drrec::test::sequence_tests
