#include "drrec/sequence/interest_extractor.hpp"

#include "support/sequence_reference.hpp"

namespace drrec::test::sequence_tests {
namespace {

struct Extracted {
  Dense interests, d_table, d_parameters;
  double penalty;
};

struct Extraction {
  InterestExtractorOptions options;
  std::optional<Size> step;
  Indices offsets{0}, items;
  Dense table, parameters, d_interests;

  /// Histories of every length, the full one first and the empty one second.
  Extraction(Index histories, const InterestExtractorOptions& o, std::optional<Size> training_step = {})
      : options(o),
        step(training_step),
        table(draws(13, o.dim, 1)),
        parameters(draws(1, (o.history_length + o.hidden) * o.dim + o.interests * o.hidden, 2,
                         1 / std::sqrt(o.dim))),
        d_interests(draws(histories * o.interests, o.dim, 3)) {
    for (Index s = 0; s < histories; ++s) {
      offsets.push_back(offsets.back() + (s + o.history_length) % (o.history_length + 1));
    }
    items = draws_below(offsets.back(), 13, 4);
  }

  /// Runs another batch between forward and backward, which the context must not notice.
  template <std::floating_point T>
  [[nodiscard]] Extracted run() const {
    Strided<T> vectors(table), weights(parameters), d_out(d_interests);
    Strided<T> out(rows_of(d_interests), options.dim), d_weights(1, cols_of(parameters));
    Strided<T> other_out(options.interests, options.dim);
    const auto starts = upload(offsets), ids = upload(items), one = upload(Indices{0, 1});
    InterestExtractor<Tested, T> extractor(backend(), options);
    typename InterestExtractor<Tested, T>::Context context, other;
    RowGradient<Tested, T> d_table(backend());
    extractor.forward(context, {starts, ids}, vectors.view(), weights.row(), out.view(), step);
    extractor.forward(other, {one, one.view().subspan(0, 1)}, vectors.view(), weights.row(),
                      other_out.view());
    extractor.backward(context, weights.row(), out.view(), d_out.view(), d_table, d_weights.row());
    REQUIRE(download(d_table.rows()) == items);
    return {out.read(), scattered(d_table, rows_of(table), options.dim), d_weights.read(),
            extractor.penalty(context).value()};
  }

  [[nodiscard]] double kept(Index token, Index k) const {
    if (!step) return 1;
    const detail::Random random(options.seed, detail::Purpose::dropout, *step);
    return random.uniform(Size{token} * options.dim + k) < options.dropout ? 0 : 1 / (1 - options.dropout);
  }

  [[nodiscard]] Dense plain(const Dense& vectors, const Dense& flat, double* penalty = nullptr) const {
    const Index dim = options.dim, hidden = options.hidden, heads = options.interests;
    const double *p = flat.data(), *w1 = p + Size{options.history_length} * dim,
                 *w2 = w1 + Size{hidden} * dim;
    const bool paper = options.positions == Positions::oldest_in_values;
    Dense interests = filled(rows_of(d_interests), dim);
    for (Index s = 0; s + 1 < std::ssize(offsets); ++s) {
      const Index length = offsets[s + 1] - offsets[s];
      Dense values(length, dim), placed(length, dim), logits = filled(heads, length);
      for (Index t = 0; t < length; ++t) {
        for (Index k = 0; k < dim; ++k) {
          values(t, k) = kept(offsets[s] + t, k) * vectors(items[offsets[s] + t], k);
          placed(t, k) = values(t, k) + p[(paper ? t : length - 1 - t) * dim + k];
        }
        for (Index h = 0; h < hidden; ++h) {
          double sum = 0;
          for (Index k = 0; k < dim; ++k) sum += w1[h * dim + k] * placed(t, k);
          for (Index j = 0; j < heads; ++j) logits(j, t) += w2[j * hidden + h] * std::tanh(sum);
        }
      }
      for (Index j = 0; j < heads; ++j) {
        double variance = 0;
        for (Index t = 0; t < length; ++t) {
          double inverse = 0;
          for (Index u = 0; u < length; ++u) inverse += std::exp(logits(j, u) - logits(j, t));
          for (Index k = 0; k < dim; ++k)
            interests(s * heads + j, k) += (paper ? placed : values)(t, k) / inverse;
          variance += std::pow(1 / inverse - 1.0 / length, 2);
        }
        if (penalty != nullptr)
          *penalty += options.variance_penalty * variance * variance / (std::ssize(offsets) - 1);
      }
    }
    return options.unit_length ? with_unit_rows(interests) : interests;
  }

  [[nodiscard]] double loss(const Dense& vectors, const Dense& flat) const {
    double penalty = 0;
    const Dense interests = plain(vectors, flat, &penalty);
    return inner(interests, d_interests) + penalty;
  }
};

}  // namespace

TEST_CASE("InterestExtractor matches a plain loop", "[interest_extractor]") {
  const bool paper = GENERATE(false, true);
  const auto [histories, dim, hidden, interests, length] =
      GENERATE(table<Index, Index, Index, Index, Index>({{0, 7, 5, 2, 3},
                                                         {1, 1, 1, 1, 1},
                                                         {33, 7, 33, 3, 4},
                                                         {257, 5, 3, 1, 2},
                                                         {4, 64, 64, 2, 20},
                                                         {3, 33, 257, 8, 3},
                                                         {3, 9, 7, 16, 33}}));
  CAPTURE(paper, histories, dim, hidden, interests, length);
  const Extraction e(
      histories,
      {dim, hidden, interests, length, paper ? Positions::oldest_in_values : Positions::newest_in_attention,
       paper ? 0 : 0.25, !paper},
      7);
  const Dense expected = e.plain(e.table, e.parameters);
  const Extracted wide = e.run<double>(), narrow = e.run<float>();
  require_close(wide.interests, expected, rounding<double>);
  require_close(narrow.interests, expected, rounding<float>);
  require_slopes(wide.d_table, e.table, [&](const Dense& moved) { return e.loss(moved, e.parameters); });
  require_slopes(wide.d_parameters, e.parameters, [&](const Dense& moved) { return e.loss(e.table, moved); });
  require_close(narrow.d_table, wide.d_table, 20 * rounding<float>);
  require_close(narrow.d_parameters, wide.d_parameters, 20 * rounding<float>);
}

TEST_CASE("InterestExtractor's gradients match central differences", "[interest_extractor]") {
  const Positions positions = GENERATE(Positions::newest_in_attention, Positions::oldest_in_values);
  const bool unit = GENERATE(false, true), training = GENERATE(false, true);
  CAPTURE(positions, unit, training);
  const Extraction e(5, {7, 3, 2, 4, positions, 0.25, unit, 1, training ? 300.0 : 0},
                     training ? std::optional<Size>(3) : std::nullopt);
  const Extracted actual = e.run<double>();
  double penalty = 0;
  require_close(actual.interests, e.plain(e.table, e.parameters, &penalty));
  require_close(actual.penalty, penalty, rounding<double>);
  REQUIRE((penalty > 1e-3) == training);
  require_gradient(actual.d_table, e.table, [&](const Dense& moved) { return e.loss(moved, e.parameters); });
  require_gradient(actual.d_parameters, e.parameters,
                   [&](const Dense& moved) { return e.loss(e.table, moved); });
}

TEST_CASE("Empty histories give zero interests and zero gradients", "[interest_extractor]") {
  Extraction e(3, {.dim = 5, .hidden = 3, .history_length = 2}, 0);
  e.offsets = {0, 0, 0, 0};
  e.items = {};
  const Extracted actual = e.run<float>();
  require_close(actual.interests, filled(6, 5), 0);
  require_close(actual.d_parameters, filled(1, cols_of(e.parameters)), 0);
}

TEST_CASE("Zero rows and saturated attention give InterestExtractor no NaN", "[interest_extractor]") {
  Extraction e(4, {.dim = 5, .hidden = 3, .history_length = 3});
  if (GENERATE(false, true)) {
    e.table = filled(13, 5);
  } else {
    e.parameters = draws(1, cols_of(e.parameters), 2, 1e3);
  }
  const Extracted actual = e.run<float>();
  require_close(actual.interests, e.plain(e.table, e.parameters), 1e-3);
  REQUIRE(std::isfinite(inner(actual.d_table, actual.d_table)));
  REQUIRE(std::isfinite(inner(actual.d_parameters, actual.d_parameters)));
}

TEST_CASE("Dropout zeroes its share of values, scales the rest, and changes each step",
          "[interest_extractor]") {
  // The interest of a history of one item is that item's vector.
  Extraction e(1, {.dim = 2000, .hidden = 1, .interests = 1, .history_length = 1, .unit_length = false}, 0);
  e.table = filled(13, 2000, 0.7);
  const Dense first = e.run<double>().interests;
  e.step = 1;
  require_close(inner(first, filled(1, 2000, 1)) / 2000, 0.7, 0.04);
  require_close(inner(first, first) / 2000, 0.7, 0.04);
  require_close(inner(first, e.run<double>().interests) / 2000, 0.49, 0.04);
}

TEST_CASE("InterestExtractor starts each of its matrices Glorot-uniform", "[interest_extractor]") {
  const InterestExtractor<Tested, double> extractor(
      backend(), {.dim = 40, .hidden = 30, .interests = 8, .history_length = 10});
  REQUIRE(extractor.parameter_count() == 400 + 1200 + 240);
  Strided<double> parameters(1, 1840);
  extractor.initialize(parameters.row());
  const Dense values = parameters.read();
  const auto [first, count, fans] =
      GENERATE(table<Index, Index, Index>({{0, 400, 50}, {400, 1200, 70}, {1600, 240, 38}}));
  const auto [least, most] = std::minmax_element(values.data() + first, values.data() + first + count);
  require_close(*least / std::sqrt(6.0 / fans), -0.97, 0.03);
  require_close(*most / std::sqrt(6.0 / fans), 0.97, 0.03);
}

TEST_CASE("InterestExtractor names what is wrong with its input", "[interest_extractor]") {
  using Extractor = InterestExtractor<Tested>;
  REQUIRE_THROWS_WITH(Extractor(backend(), {.interests = 17}), says("`interests` must be at most 16"));
  REQUIRE_THROWS_WITH(Extractor(backend(), {.dropout = 1}), says("dropout"));
  REQUIRE_THROWS_WITH(Extractor(backend(), {.dim = 0}), says("dim"));
  Extraction e(2, {.dim = 5, .hidden = 3, .history_length = 2});
  SECTION("parameters") {
    e.parameters = filled(1, 3);
    REQUIRE_THROWS_WITH(e.run<float>(), says("parameters must hold 31"));
  }
  SECTION("table") {
    e.table = filled(13, 4);
    REQUIRE_THROWS_WITH(e.run<float>(), says("table must be 13 x 5"));
  }
#ifndef DRREC_TEST_CUDA
  SECTION("items") {
    e.items[1] = 13;
    REQUIRE_THROWS_WITH(e.run<float>(), says("holds 13"));
  }
  SECTION("offsets") {
    e.items = {1, 2, 3};
    e.offsets = GENERATE(Indices{0, 3, 3}, Indices{0, 1, 2}, Indices{1, 2, 3}, Indices{0, -1, 3});
    REQUIRE_THROWS_WITH(e.run<float>(), says("offsets must rise"));
  }
#endif
}

TEST_CASE("InterestExtractor rejects another extractor's context, and an in-place gradient",
          "[interest_extractor]") {
  const InterestExtractorOptions options{.dim = 3, .hidden = 4, .interests = 1, .history_length = 2};
  InterestExtractor extractor(backend(), options);
  InterestExtractor<Tested>::Context context;
  const auto offsets = upload(Indices{0, 2}), items = upload(Indices{1, 0});
  Matrix<float, Tested> table(backend(), 2, 3), interests(backend(), 1, 3);
  Buffer<float, Tested> parameters(backend(), extractor.parameter_count());
  RowGradient d_table(backend());
  extractor.forward(context, {offsets, items}, table, parameters, interests);
  SECTION("in place") {
    REQUIRE_THROWS_WITH(extractor.backward(context, parameters, interests, interests, d_table, parameters),
                        says("memory of its own"));
  }
  SECTION("another extractor's context") {
    InterestExtractorOptions other = options;
    other.positions = Positions::oldest_in_values;
    Buffer<float, Tested> d_parameters(backend(), parameters.size());
    REQUIRE_THROWS_WITH(InterestExtractor(backend(), other)
                            .backward(context, parameters, interests, interests, d_table, d_parameters),
                        says("other options"));
  }
}

}  // namespace drrec::test::sequence_tests
