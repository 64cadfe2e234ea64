#include "drrec/ops.hpp"

#include "support/checks.hpp"

namespace drrec::test::operations {

using Dense = HostMatrix<double>;

struct Hypotenuse {
  DRREC_HOST_DEVICE double operator()(double a, double b) const { return std::sqrt(a * a + b * b); }
};

struct Softplus {
  DRREC_HOST_DEVICE auto operator()(auto x) const { return ops::math::softplus(x); }
};

TEST_CASE("The operations on elements match Eigen, for matrices, padded views and arrays", "[ops]") {
  const Index width = GENERATE(7, 67);
  const Dense a = random_matrix<double>(5, width, 1), b = random_matrix<double>(5, width, 2);
  const auto x = upload(a), y = upload(b);
  auto padded = nan_matrix<double>(5, width + 3), flat = nan_matrix<double>(5, width);
  const MatrixOn<double, Tested> out(padded.data(), 5, width, width + 3);

  ops::copy(backend(), x, out);
  ops::add_scaled(backend(), -2, y, out);
  require_close(download(out), Dense(a - 2 * b));
  ops::multiply_elements(backend(), out, y, out);
  require_close(download(out), Dense((a - 2 * b).cwiseProduct(b)));
  ops::scale(backend(), 3, x, out);
  require_close(download(out), Dense(3 * a));
  ops::map<ops::Mapping::simd>(backend(), Softplus{}, out, x);
  require_close(download(out), Dense(a.array().exp().log1p()));
  ops::fill(backend(), 3, out);
  require_close(download(out), Dense(Dense::Constant(5, width, 3)));
  REQUIRE(download(padded).rightCols(3).array().isNaN().all());

  ops::map(backend(), Hypotenuse{}, flat.values(), x.values(), y.values());
  require_close(download(flat), Dense((a.cwiseAbs2() + b.cwiseAbs2()).cwiseSqrt()));
  require_close(ops::sum(backend(), x.values(), 0.5).value(), a.sum() / 2, 1e-12);
  REQUIRE_THROWS_WITH(ops::copy(backend(), padded, out), says("copy: x"));
}

TEST_CASE("The operations on rows match Eigen, and unit_rows has the right gradient", "[ops]") {
  const Dense a = random_matrix<double>(4, 9, 1), b = random_matrix<double>(4, 9, 2);
  auto out = nan_matrix<double>(4, 9), gradient = upload(b);
  auto numbers = upload(std::vector<double>(4));

  ops::row_dots(backend(), upload(a), upload(b), numbers);
  ops::scale_rows(backend(), numbers, upload(a), out);
  require_close(download(out), Dense(a.cwiseProduct(b).rowwise().sum().asDiagonal() * a));

  ops::unit_rows(backend(), upload(a), out, numbers);
  require_close(download(out), Dense(a.rowwise().normalized()));
  ops::unit_rows_backward(backend(), out, numbers, gradient);
  require_gradient(download(gradient), a,
                   [&](const Dense& x) { return x.rowwise().normalized().cwiseProduct(b).sum(); });
}

TEST_CASE("Gathers, dense products and sparse products match Eigen", "[ops]") {
  const Dense a = random_matrix<double>(3, 5, 1), b = random_matrix<double>(4, 5, 2);
  const auto ids = upload(std::vector{2, no_index, 0, 2});
  Dense picks = Dense::Zero(4, 3);
  picks(0, 2) = picks(2, 0) = picks(3, 2) = 1;
  auto tall = nan_matrix<double>(4, 5), table = upload(a), scores = nan_matrix<double>(3, 4);

  ops::gather_rows(backend(), table, ids, tall);
  require_close(download(tall), Dense(picks * a));
  ops::scatter_add_rows(backend(), upload(b), ids, table);
  require_close(download(table), Dense(a + picks.transpose() * b));
  ops::multiply(backend(), upload(a), upload(b), scores, {.transpose_b = true});
  require_close(download(scores), Dense(a * b.transpose()));
  REQUIRE_THROWS_WITH(ops::multiply(backend(), upload(a), upload(b), scores), says("multiply: b"));

  const Csr pattern(4, std::vector{0, 2, 2, 4}, std::vector{3, 0, 1, 3});
  ops::SparseMatrix<Tested, double> sparse(backend(), pattern, std::vector{1.0, 2.0, 3.0, 4.0});
  const Dense dense{{2, 0, 0, 1}, {0, 0, 0, 0}, {0, 3, 0, 4}}, dots = a * b.transpose();
  sparse.multiply(upload(b), table);
  require_close(download(table), Dense(dense * b));
  sparse.multiply_transposed(upload(a), tall, ops::Write::add);
  require_close(download(tall), Dense((picks + dense.transpose()) * a));
  sparse.sampled_dots(upload(a), upload(b), sparse.values());
  require_close(as_row(download(sparse.values())), Dense{{dots(0, 3), dots(0, 0), dots(2, 1), dots(2, 3)}});
}

TEST_CASE("The softmax over a sparse matrix's rows is right, and so is its gradient", "[ops]") {
  const ops::SparseMatrix<Tested, double> sparse(backend(),
                                                 Csr(4, std::vector{0, 3, 3, 4}, std::vector{3, 0, 1, 3}));
  const auto plain = [](const Dense& x) {
    const double total = std::exp(x(0)) + std::exp(x(1)) + std::exp(x(2));
    return std::vector{std::exp(x(0)) / total, std::exp(x(1)) / total, std::exp(x(2)) / total, 1.0};
  };
  const Dense logits = random_matrix<double>(1, 4, 1), d_shares = random_matrix<double>(1, 4, 2);
  auto shares = upload(logits), gradient = upload(d_shares);
  sparse.softmax_rows(shares.values());
  sparse.softmax_rows_backward(shares.values(), gradient.values());
  require_close(download(shares), as_row(plain(logits)));
  require_gradient(download(gradient), logits,
                   [&](const Dense& x) { return as_row(plain(x)).cwiseProduct(d_shares).sum(); });
}

TEST_CASE("Draws are a function of the stream and the position alone", "[ops]") {
  const ops::RandomStream random(7, 1, 3);
  auto uniform = nan_matrix<double>(3, 50), normal = nan_matrix<double>(3, 50);
  auto indices = upload(std::vector<Index>(150));
  ops::draw_uniform(backend(), random, uniform);
  ops::draw_normal(backend(), random, normal.values());
  ops::draw_indices(backend(), random, 11, indices);
  for (const Index k : {0, 77, 149}) {
    REQUIRE(download(uniform).data()[k] == random.uniform(k));
    require_close(download(normal).data()[k], random.normal(k), 1e-12);
    REQUIRE(download(indices)[k] == random.below(k, 11));
  }
  REQUIRE(ops::RandomStream(7, 2, 3).bits(0) != random.bits(0));
  REQUIRE(ops::RandomStream(7, 1, 4).bits(0) != random.bits(0));
}

}  // namespace drrec::test::operations
