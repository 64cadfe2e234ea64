#include "drrec/nn/causal_attention.hpp"
#include "drrec/nn/gru.hpp"
#include "drrec/nn/layer_norm.hpp"
#include "support/parameters.hpp"
#include "support/sequence_reference.hpp"

namespace drrec::test::sequence_tests {

/// Gives every parameter random values, and returns them in the order in which they were made.
inline std::vector<Dense> randomize(Parameters<Tested, double>& parameters) {
  std::vector<Dense> all;
  parameters.visit([&](Parameter<Tested, double>& one) {
    all.push_back(draws(one.values.rows(), one.values.cols(), 10 + all.size(), 0.5));
    overwrite(one.values, all.back());
  });
  return all;
}

TEST_CASE("LayerNorm matches a plain loop, and its gradients central differences", "[nn]") {
  const Index width = GENERATE(3, 19);
  Dense x = draws(4, width, 1, 2, 5);
  for (Index k = 0; k < width; ++k) x(2, k) = 7;
  const Dense d_y = draws(4, width, 2);
  Parameters<Tested, double> parameters(backend());
  LayerNorm<Tested, double> norm(backend(), parameters, "norm", {width, 0.01});
  const std::vector<Dense> learned = randomize(parameters);
  const auto plain = [&](Dense y) {
    for (Index i = 0; i < 4; ++i) {
      const double mean = row_dot(y, i, filled(1, width, 1), 0) / width;
      const double deviation = std::sqrt(row_dot(y, i, y, i) / width - mean * mean + 0.01);
      for (Index k = 0; k < width; ++k)
        y(i, k) = (y(i, k) - mean) / deviation * learned[0](0, k) + learned[1](0, k);
    }
    return y;
  };
  Strided<double> in(x), y(4, width), d(4, width), d_out(d_y);
  const auto loss = [&] {
    norm.forward(in.view(), y.view());
    ops::copy(backend(), d_out.view(), d.view());
    norm.backward(in.view(), d.view(), d.view());
    return inner(y.read(), d_y);
  };
  loss();
  require_close(y.read(), plain(x), 1e-10);
  const Dense d_x = d.read();
  require_slopes(
      d_x, x, [&](const Dense& moved) { return inner(plain(moved), d_y); }, 1e-4);
  norm.backward(in.view(), d_out.view(), d.view(), ops::Write::add);
  require_close(inner(d.read(), d_y), 2 * inner(d_x, d_y), 1e-10);
  require_gradients(parameters, loss);
}

TEST_CASE("Gru matches a plain loop, and its gradients central differences", "[nn]") {
  const auto [reverse, width] = GENERATE(table<bool, Index>({{false, 2}, {true, 2}, {false, 19}}));
  const Index n = width;
  const bool backwards = reverse;
  const Indices offsets{0, 2, 2, 6, 7, 9, 12};
  const Dense x = draws(12, 3, 1), d_h = draws(12, n, 2);
  Parameters<Tested, double> parameters(backend());
  Gru<Tested, double> gru(backend(), parameters, "gru", {3, n, reverse});
  const std::vector<Dense> learned = randomize(parameters);
  const auto affine = [&](const double* row, std::size_t layer, Index column) {
    double sum = learned[2 * layer + 1](0, column);
    for (Index k = 0; k < learned[2 * layer].rows(); ++k) sum += row[k] * learned[2 * layer](k, column);
    return sum;
  };
  const auto plain = [&](const Dense& input) {
    Dense states(12, n);
    const Values zeros(n);
    for (std::size_t s = 0; s + 1 < offsets.size(); ++s) {
      const double* h = zeros.data();
      for (Index step = 0; step < offsets[s + 1] - offsets[s]; ++step) {
        const Index t = backwards ? offsets[s + 1] - 1 - step : offsets[s] + step;
        const auto gate = [&](Index c) {
          return 1 / (1 + std::exp(-affine(&input(t, 0), 0, c) - affine(h, 1, c)));
        };
        for (Index k = 0; k < n; ++k) {
          const double candidate =
              std::tanh(affine(&input(t, 0), 0, 2 * n + k) + gate(k) * affine(h, 1, 2 * n + k));
          states(t, k) = gate(n + k) * h[k] + (1 - gate(n + k)) * candidate;
        }
        h = &states(t, 0);
      }
    }
    return states;
  };
  Segments<Tested, double> histories(backend());
  histories.assign(offsets);
  Gru<Tested, double>::Context context;
  Strided<double> in(x), states(12, n), d_states(d_h), d_x(12, 3);
  REQUIRE_THROWS_WITH(gru.backward(context, in.view(), d_states.view(), d_x.view()), says("call forward"));
  const auto loss = [&] {
    gru.forward(context, histories, in.view(), states.view());
    gru.backward(context, in.view(), d_states.view(), d_x.view());
    return inner(states.read(), d_h);
  };
  loss();
  require_close(states.read(), plain(x));
  require_slopes(d_x.read(), x, [&](const Dense& moved) { return inner(plain(moved), d_h); });
  if (n == 2) require_gradients(parameters, loss);

  histories.assign(Indices{0, 0});
  gru.forward(context, histories, in.view().middle_rows(0, 0), states.view().middle_rows(0, 0));
  gru.backward(context, in.view().middle_rows(0, 0), d_states.view().middle_rows(0, 0),
               d_x.view().middle_rows(0, 0));
}

/// Queries, keys and values side by side, for histories of several lengths.
struct AttentionCase {
  Index heads, width;
  double rate;
  Indices offsets{0, 1, 1, 4, 39};
  Dense all = draws(39, 3 * width, 1, 0.7), d_out = draws(39, width, 2);

  template <std::floating_point U>
  [[nodiscard]] AttentionInputs<Tested, U> thirds(MatrixOn<U, Tested> view) const {
    return {view.middle_cols(0, width), view.middle_cols(width, width), view.middle_cols(2 * width, width)};
  }

  /// The output, and the inputs' gradient.
  [[nodiscard]] std::pair<Dense, Dense> run(const Dense& inputs, std::optional<Size> step) const {
    Segments<Tested, double> histories(backend());
    histories.assign(offsets);
    CausalAttention<Tested, double> attention(backend(), {heads, {rate}});
    CausalAttention<Tested, double>::Context context;
    Strided<double> in(inputs), out(39, width), d_y(d_out), d_in(39, 3 * width);
    attention.forward(context, histories, thirds<const double>(in.view()), out.view(), step);
    attention.backward(context, thirds<const double>(in.view()), d_y.view(), thirds<double>(d_in.view()));
    return {out.read(), d_in.read()};
  }

  [[nodiscard]] Dense plain() const {
    const Index each = width / heads;
    Dense out = filled(39, width);
    for (Index t = 0; t < 39; ++t) {
      const Index start = *(std::upper_bound(offsets.begin(), offsets.end(), t) - 1);
      for (Index first = 0; first < width; first += each) {
        Values powers;
        double total = 0;
        for (Index u = start; u <= t; ++u) {
          double score = 0;
          for (Index k = first; k < first + each; ++k) score += all(t, k) * all(u, width + k);
          total += powers.emplace_back(std::exp(score / std::sqrt(each)));
        }
        for (Index u = start; u <= t; ++u) {
          for (Index k = first; k < first + each; ++k)
            out(t, k) += powers[u - start] / total * all(u, 2 * width + k);
        }
      }
    }
    return out;
  }
};

TEST_CASE("CausalAttention matches a plain loop, and its gradients central differences", "[nn]") {
  const AttentionCase a = GENERATE(AttentionCase{1, 32, 0}, AttentionCase{3, 15, 0.4});
  require_close(a.run(a.all, std::nullopt).first, a.plain());
  const auto trained = a.run(a.all, 5);
  require_slopes(trained.second, a.all,
                 [&](const Dense& moved) { return inner(a.run(moved, 5).first, a.d_out); });
  REQUIRE((std::abs(inner(trained.first, a.d_out) - inner(a.plain(), a.d_out)) > 1e-3) == (a.rate > 0));
  REQUIRE_THROWS_WITH((AttentionCase{2, 15, 0}.run(draws(39, 45, 1), 0)),
                      says("cannot be divided among 2 heads"));
}

}  // namespace drrec::test::sequence_tests
