#include "backend/operands.hpp"

namespace drrec::test::primitives {

enum class Addend { none, apart, in_place };

template <std::floating_point T>
void require_spmm(const Csr& csr, const detail::StoredPattern<Tested>& stored, Layout layout, Addend addend,
                  std::uint64_t seed = 0) {
  const Index rows = csr.rows(), width = layout.width;
  const Table values = random_table(1, csr.entries(), seed + 1),
              x = random_table(csr.cols(), width, seed + 2);
  Table y = addend == Addend::none ? Table(rows, width, 0) : random_table(rows, width, seed + 3);
  Placed<T> placed_values(values), placed_x(x, layout), apart(y, layout),
      placed_y(addend == Addend::in_place ? y : Table(rows, width), layout);
  detail::Spmm<T> product{stored.view(), placed_values.data(), placed_x.view(), placed_y.view(), {}, T(0.25)};
  if (addend != Addend::none) product.addend = addend == Addend::apart ? apart.view() : placed_y.view();

  backend().spmm(product, stored.plan);

  for (Index i = 0; i < rows; ++i) {
    for (Index e = csr.offsets()[i]; e < csr.offsets()[i + 1]; ++e) {
      for (Index j = 0; j < width; ++j) y(i, j) += values(0, e) * x(csr.columns()[e], j);
    }
  }
  for (double& value : y.values) value *= 0.25;
  placed_y.require(y, 1 + csr.entries() / 200.0);
}

template <std::floating_point T>
void require_sddmm(const Csr& csr, const detail::StoredPattern<Tested>& stored, Layout layout,
                   std::uint64_t seed = 0) {
  const Table a = random_table(csr.rows(), layout.width, seed + 1),
              b = random_table(csr.cols(), layout.width, seed + 2);
  Table out(1, csr.entries());
  Placed<T> placed_a(a, layout), placed_b(b, layout), placed_out(out);

  backend().template sddmm<T>(stored.view(), placed_a.view(), placed_b.view(), placed_out.data(),
                              stored.plan);

  for (Index i = 0; i < csr.rows(); ++i) {
    for (Index e = csr.offsets()[i]; e < csr.offsets()[i + 1]; ++e)
      out(0, e) = row_dot(a, i, b, csr.columns()[e]);
  }
  placed_out.require(out, 4);
}

/// Empty and short rows, and long ones that start and end both on and off multiples of 256 entries.
inline Csr uneven_pattern() {
  std::vector<Index> lengths{0, 1, 255, 512, 0, 257, 256, 3, 700, 300, 33, 0};
  for (Index i = 0; i < 30; ++i) lengths.push_back(i % 5);
  lengths.push_back(290);
  return distinct_pattern(lengths, 701, 10);
}

TEMPLATE_TEST_CASE("spmm matches a plain loop", "[backend]", float, double) {
  const Layout layout = GENERATE(from_range(layouts()));
  const Addend addend = GENERATE(Addend::none, Addend::apart, Addend::in_place);
  CAPTURE(layout, addend);
  const Csr csr = uneven_pattern();
  require_spmm<TestType>(csr, {backend(), csr}, layout, addend);
}

TEMPLATE_TEST_CASE("sddmm matches a plain loop", "[backend]", float, double) {
  const Layout layout = GENERATE(from_range(layouts()));
  CAPTURE(layout);
  const Csr csr = uneven_pattern();
  require_sddmm<TestType>(csr, {backend(), csr}, layout);
}

TEST_CASE("Sparse products take empty and tiny patterns, and columns that repeat", "[backend]") {
  using Lengths = std::vector<Index>;
  const Lengths lengths = GENERATE(Lengths{}, Lengths{0, 0, 0}, Lengths{1}, Lengths{9, 2}, Lengths{4, 0, 0});
  CAPTURE(lengths);
  const Csr csr = random_pattern(lengths, 3, 20);
  const detail::StoredPattern<Tested> stored(backend(), csr);
  require_spmm<float>(csr, stored, {8}, Addend::none);
  require_spmm<float>(csr, stored, {8}, Addend::apart);
  require_sddmm<float>(csr, stored, {8});
}

TEST_CASE("spmm takes a row of 100,000 entries among rows of one", "[backend]") {
  std::vector<Index> lengths(1100, 1);
  lengths[1070] = 100000;
  const Csr csr = random_pattern(lengths, 500, 30);
  const detail::StoredPattern<Tested> stored(backend(), csr);
  require_spmm<float>(csr, stored, {32}, Addend::apart);
  require_spmm<double>(csr, stored, {3}, Addend::none);
}

TEST_CASE("One plan serves other operands", "[backend]") {
  const Csr csr = distinct_pattern({4, 300, 9, 0, 1}, 400, 40);
  const detail::StoredPattern<Tested> stored(backend(), csr);
  for (const std::uint64_t seed : {0, 10}) {
    const Buffer<float, Tested> displaces_the_operands(backend(), 1 + 100 * static_cast<Size>(seed));
    for (const Layout layout : {Layout{8}, Layout{16}, Layout{8, 4}, Layout{1, 3}}) {
      CAPTURE(seed, layout);
      require_spmm<float>(csr, stored, layout, Addend::none, seed);
      require_spmm<double>(csr, stored, layout, Addend::in_place, seed);
      require_sddmm<float>(csr, stored, layout, seed);
    }
  }
}

struct ScatterCase {
  Index count;
  Index rows;
  Layout layout;
  bool listed = true;  ///< With weights and sources; otherwise each row of x serves three entries.
};

template <std::floating_point T>
void require_scatter(ScatterCase c) {
  CAPTURE(c.count, c.rows, c.layout, c.listed);
  const Index width = c.layout.width, x_rows = c.listed ? 37 : c.count / 3 + 1;
  std::vector<Index> keys = random_ids(c.count, c.rows, 1, 9), sources = random_ids(c.count, x_rows, 2);
  Table weights = random_table(1, c.count, 3), y = random_table(c.rows, width, 4);
  for (Index e = 0; e < c.count; ++e) {
    if (e % 10 == 5) keys[e] = c.rows / 2;  // A popular row.
    if (keys[e] == no_index) weights(0, e) = not_a_number<double>;
  }
  const Table x = random_table(x_rows, width, 5);
  const auto placed_keys = upload(keys), placed_sources = upload(sources);
  Placed<T> placed_weights(weights), placed_x(x, c.layout), placed_y(y, c.layout);

  backend().scatter_add(
      detail::ScatterAdd<T>{c.count, placed_keys.data(), c.listed ? placed_weights.data() : nullptr,
                            placed_x.view(), placed_y.view(), c.listed ? placed_sources.data() : nullptr, 3});

  for (Index e = 0; e < c.count; ++e) {
    for (Index j = 0; j < width && keys[e] != no_index; ++j) {
      y(keys[e], j) += c.listed ? weights(0, e) * x(sources[e], j) : x(e / 3, j);
    }
  }
  placed_y.require(y, 1 + c.count / 100.0);
}

TEMPLATE_TEST_CASE("scatter_add matches a plain loop", "[backend]", float, double) {
  for (const Layout layout : layouts()) require_scatter<TestType>({257, 40, layout});
  for (const bool listed : {false, true}) {
    for (const Index count : {0, 1, 33, 2049, 6000, 6001})
      require_scatter<TestType>({count, 20, {8}, listed});
    require_scatter<TestType>({600, 1, {64}, listed});
    require_scatter<TestType>({600, 12000, {4}, listed});
    require_scatter<TestType>({7000, 255, {7, 1, 1}, listed});
    require_scatter<TestType>({6500, 7000, {1}, listed});
  }
}

#ifndef DRREC_TEST_CUDA
TEST_CASE("scatter_add takes more entries than the CPU deals in one round", "[backend]") {
  for (const bool listed : {false, true}) require_scatter<double>({(1 << 21) + 1000, 5000, {1}, listed});
}
#endif

}  // namespace drrec::test::primitives
