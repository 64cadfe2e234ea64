#include "drrec/nn/segments.hpp"

#include "drrec/ops.hpp"
#include "support/sequence_reference.hpp"

namespace drrec::test::sequence_tests {

TEST_CASE("Segments know each token's place", "[segments]") {
  Segments<Tested> segments(backend());
  REQUIRE(segments.size() == 0);
  const auto offsets = upload(Indices{0, 2, 2, 5}), items = upload(Indices(5));
  segments.assign(Histories<Tested>{offsets, items});
  REQUIRE(Indices{segments.size(), segments.tokens(), segments.longest()} == Indices{3, 5, 3});
  REQUIRE(download(segments.last_tokens()) == Indices{1, no_index, 4});
  REQUIRE(download(segments.owners()) == Indices{0, 0, 2, 2, 2});
  REQUIRE(download(segments.from_oldest()) == Indices{0, 1, 0, 1, 2});
  REQUIRE(download(segments.from_newest()) == Indices{1, 0, 2, 1, 0});

  for (const Indices& wrong : {Indices{}, Indices{1, 2}, Indices{0, 3, 2}})
    REQUIRE_THROWS_WITH(segments.assign(wrong), says("must rise from 0"));
  Matrix<float, Tested> weights(backend(), 5, 2), values(backend(), 5, 3);
  REQUIRE_THROWS_WITH(segments.pool(weights, values, values), says("vectors must be 6 x 3"));
}

TEST_CASE("The three products of Segments match plain loops", "[segments]") {
  const auto [each, width] = GENERATE(table<Index, Index>({{1, 1}, {3, 37}}));
  const Indices offsets{0, 4, 4, 5, 45};
  const Dense w = draws(45, each, 1), x = draws(45, width, 2), v = draws(4 * each, width, 3);
  Dense pooled = v, matched = filled(45, each), spread = x;
  for (Index s = 0; s < 4; ++s) {
    for (Index t = offsets[s]; t < offsets[s + 1]; ++t) {
      for (Index k = 0; k < each; ++k) {
        matched(t, k) = row_dot(x, t, v, s * each + k);
        for (Index c = 0; c < width; ++c) {
          pooled(s * each + k, c) += w(t, k) * x(t, c);
          spread(t, c) += w(t, k) * v(s * each + k, c);
        }
      }
    }
  }
  Segments<Tested, double> segments(backend());
  segments.assign(offsets);
  Strided<double> weights(w), values(x), vectors(v), w_out(45, each), x_out(45, width),
      v_out(4 * each, width);
  segments.match(values.view(), vectors.view(), w_out.view());
  require_close(w_out.read(), matched);

  segments.pool(weights.view(), values.view(), v_out.view());
  ops::add_scaled(backend(), 1, vectors.view(), v_out.view());
  require_close(v_out.read(), pooled);
  segments.spread(weights.view(), vectors.view(), x_out.view());
  ops::add_scaled(backend(), 1, values.view(), x_out.view());
  require_close(x_out.read(), spread);

  ops::copy(backend(), vectors.view(), v_out.view());
  segments.pool(weights.view(), values.view(), v_out.view(), ops::Write::add);
  require_close(v_out.read(), pooled);
  segments.spread(weights.view(), vectors.view(), values.view(), ops::Write::add);
  require_close(values.read(), spread);
}

TEST_CASE("The softmax over segments, and over rows, matches a plain loop", "[segments]") {
  const bool by_row = GENERATE(false, true);
  const Indices offsets{0, 3, 3, 4, 9}, owners{0, 0, 0, 2, 3, 3, 3, 3, 3};
  const auto plain = [&](const Dense& x) {
    Dense shares(9, 19);
    for (Index t = 0; t < 9; ++t) {
      for (Index k = 0; k < 19; ++k) {
        double inverse = 0;
        for (Index n = 0; n < (by_row ? 19 : 9); ++n) {
          if (by_row || owners[n] == owners[t]) inverse += std::exp((by_row ? x(t, n) : x(n, k)) - x(t, k));
        }
        shares(t, k) = 1 / inverse;
      }
    }
    return shares;
  };
  const Dense x = draws(9, 19, 1, 2, 900), d_y = draws(9, 19, 2);
  Segments<Tested, double> segments(backend());
  segments.assign(offsets);
  Strided<double> shares(x), gradient(d_y);
  if (by_row) {
    ops::softmax_rows(backend(), shares.view());
    ops::softmax_rows_backward(backend(), shares.view(), gradient.view());
  } else {
    segments.softmax(shares.view());
    segments.softmax_backward(shares.view(), gradient.view());
  }
  require_close(shares.read(), plain(x));
  require_slopes(gradient.read(), x, [&](const Dense& moved) { return inner(plain(moved), d_y); });
}

}  // namespace drrec::test::sequence_tests
