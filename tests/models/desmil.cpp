#include "drrec/models/desmil/desmil.hpp"

#include "support/sequence_reference.hpp"

namespace drrec::test::sequence_tests {
namespace {

constexpr Index ring_items = 20, ring_length = 10;

/// The items form two rings of ten, and each user walks along one of them.
Indices ring_walk(Index start, Index length) {
  Indices items;
  for (Index t = 0; t < length; ++t)
    items.push_back(start / ring_length * ring_length + (start + t) % ring_length);
  return items;
}

Csr ring_log(Index users, Index length) {
  Csr log(ring_items);
  for (Index user = 0; user < users; ++user) log.push_row(ring_walk(user % ring_items, length));
  return log;
}

DesmilOptions small_desmil(bool paper) {
  DesmilOptions options = paper ? paper_recipe() : DesmilOptions{};
  options.dim = 9;
  options.hidden = 5;
  options.history_length = 4;
  options.batch = 4;
  options.negatives = 6;
  return options;
}

Dense weights_of(const Desmil<Tested>& model) {
  const auto weights = model.sample_weights().values();
  return fetch<float>({weights.data(), 1, static_cast<Index>(weights.size())});
}

}  // namespace

TEST_CASE("The recipes have their published settings", "[desmil]") {
  const auto settings = [](const DesmilOptions& o) {
    return Values{1.0 * o.dim,
                  1.0 * o.interests,
                  1.0 * o.history_length,
                  o.lambda,
                  o.sigma,
                  1.0 * o.hidden,
                  1.0 * o.batch,
                  o.lr,
                  1.0 * o.negatives,
                  1.0 * o.min_history,
                  o.tau,
                  o.dropout};
  };
  REQUIRE(settings({}) == Values{64, 2, 20, 1, 1, 64, 256, 5e-3, 512, 1, 0.1, 0.3});
  REQUIRE(settings(paper_recipe()) == Values{64, 2, 20, 1, 1, 256, 128, 1e-3, 1280, 4, 1, 0});
  REQUIRE(DesmilOptions{}.order == SampleOrder::shuffled);
  REQUIRE(paper_recipe().order == SampleOrder::by_user);
}

TEST_CASE("Desmil trains on a last batch of one, and on fewer samples than a batch", "[desmil]") {
  const auto [paper, length, steps] =
      GENERATE(table<bool, Index, Index>({{false, 6, 2}, {false, 2, 1}, {true, 5, 1}}));
  CAPTURE(paper, length);
  Desmil<Tested> model(backend(), ring_log(1, length), small_desmil(paper));
  REQUIRE(model.steps_per_epoch() == steps);
  for (Index step = 0; step <= steps; ++step) {
    const Dense before = fetch<float>(model.table());
    REQUIRE(model.step().loss() > 0);
    const Dense after = fetch<float>(model.table());
    require_close(after, before, 0.01);  // Adam moves a value by about lr.
    REQUIRE(inner(after, after) != inner(before, before));
  }
  const Dense weights = weights_of(model);
  REQUIRE(weights.cols() == length - model.options().min_history);
  for (Index s = 0; s < weights.cols(); ++s) {
    CAPTURE(s, weights(0, s));
    REQUIRE((weights(0, s) > 0.5 && weights(0, s) < 1));
  }
}

TEST_CASE("Sample weights stay 1 in ComiRec-SA and with one interest, and only then", "[desmil]") {
  const auto [interests, lambda] = GENERATE(table<Index, double>({{1, 1}, {2, 0}, {8, 1}, {16, 1}}));
  CAPTURE(interests, lambda);
  DesmilOptions options = small_desmil(false);
  options.interests = interests;
  Desmil<Tested> model(backend(), ring_log(2, 3), lambda > 0 ? options : comirec(options));
  Index updates = 0;
  const auto result = model.step([&](Phase phase) { updates += phase == Phase::weight_update ? 1 : 0; });
  const bool moves = interests > 1 && lambda > 0;
  REQUIRE(result.loss() > 0);
  REQUIRE(updates == (lambda > 0 ? 1 : 0));
  REQUIRE(result.metric("hsic").has_value() == (lambda > 0));
  REQUIRE((result.metric("hsic").value_or(0) > 0) == moves);
  REQUIRE((inner(weights_of(model), filled(1, 4, 1)) < 4) == moves);
}

TEST_CASE("Each of Desmil's further options changes its loss in the way that it should", "[desmil]") {
  const auto losses = [](const auto& change) {
    DesmilOptions options = small_desmil(false);
    options.batch = 100;
    options.lambda = 20;
    change(options);
    Desmil<Tested> model(backend(), ring_log(12, 4), options);
    const double first = model.step().loss();
    return Values{first, model.step().loss()};
  };
  const Values plain = losses([](DesmilOptions&) {});
  REQUIRE(losses([](DesmilOptions& o) { o.max_over_interests = true; })[0] > plain[0]);
  REQUIRE(losses([](DesmilOptions& o) { o.hard_negatives = 1; })[0] > plain[0]);
  REQUIRE(losses([](DesmilOptions& o) { o.variance_penalty = 100; })[0] > plain[0]);
  const Values kept = losses([](DesmilOptions& o) { o.mean_one = true; });
  const Values robust = losses([](DesmilOptions& o) {
    o.lambda = 0;
    o.group_dro = 1;
  });
  for (const Values& weighted : {kept, robust}) require_close(weighted[0], plain[0], 1e-6);
  REQUIRE(kept[1] > plain[1]);
  REQUIRE(robust[1] > losses([](DesmilOptions& o) { o.lambda = 0; })[1]);
}

TEST_CASE("Desmil ranks an item by its best interest, from the end of the history", "[desmil]") {
  const bool paper = GENERATE(false, true);
  DesmilOptions options = small_desmil(paper);
  options.interests = 3;
  Desmil<Tested> model(backend(), ring_log(2, 6), options);
  model.visit_parameters([](const char*, MatrixOn<float, Tested> values) {
    store<float>(values,
                 draws(values.rows(), values.cols(), 1));  // Sharp attention, so that interests differ.
  });
  Queries queries = Queries::over(ring_items);
  queries.add(no_index, Indices{19, 18, 3, 12, 7, 0});
  queries.add(1, Indices{3, 12, 7, 0}, {});
  queries.add(no_index, Indices{5});
  queries.add(no_index, {});
  const Dense interests = fetch<float>(model.interests(queries.histories)), raw = fetch<float>(model.table());
  const Dense items = paper ? raw : with_unit_rows(raw);
  for (Index k = 0; k < 3 * options.dim; ++k) {
    require_close(interests.data()[k], interests.data()[3 * options.dim + k], rounding<float>);
  }

  const Rankings rankings = model.recommend(queries, 15);
  for (Index q = 0; q < queries.size(); ++q) {
    CAPTURE(paper, q);
    Values scores(ring_items, -1e30);
    for (Index item = 0; item < ring_items; ++item) {
      for (Index j = 0; j < 3; ++j)
        scores[item] = std::max(scores[item], row_dot(interests, 3 * q + j, items, item));
    }
    const Indices counts = ring_log(2, 6).column_counts();
    if (queries.is_cold(q)) scores.assign(counts.begin(), counts.end());
    for (const Index item : queries.excluded.row(q)) scores[item] = -1e30;
    REQUIRE(rankings.items.row(q).size() == (q == 0 ? 14 : 15));
    Index entry = rankings.items.offsets()[q];
    for (const Index item : rankings.items.row(q)) {
      REQUIRE(item == std::max_element(scores.begin(), scores.end()) - scores.begin());
      require_close(rankings.scores[entry++], std::exchange(scores[item], -1e30), rounding<float>);
    }
  }
  REQUIRE(model.recommend(Queries::over(ring_items), 5).items.rows() == 0);
}

TEST_CASE("Desmil names what is wrong with its input", "[desmil]") {
  const Csr log = ring_log(2, 4);
  REQUIRE_THROWS_WITH(Desmil<Tested>(backend(), log, {.interests = 0}), says("interests"));
  REQUIRE_THROWS_WITH(Desmil<Tested>(backend(), log, {.negatives = 0}), says("negatives"));
  REQUIRE_THROWS_WITH(Desmil<Tested>(backend(), log, paper_recipe()), says("no user has the 5 items"));
  Desmil<Tested> model(backend(), log, small_desmil(false));
  REQUIRE_THROWS_WITH(model.recommend(Queries::over(3), 5), says("20 items"));
}

#ifndef DRREC_TEST_CUDA
TEST_CASE("Desmil's interests do not depend on how many histories are asked for at once", "[desmil]") {
  DesmilOptions options = small_desmil(false);
  options.history_length = 1000;  // 32 histories are extracted at a time.
  Desmil<Tested> model(backend(), ring_log(2, 4), options);
  const Dense all = fetch<float>(model.interests(ring_log(70, 3)));
  const Dense first = fetch<float>(model.interests(ring_log(ring_items, 3)));
  Dense expected(140, options.dim);
  for (Size i = 0; i < expected.size(); ++i) expected.data()[i] = first.data()[i % first.size()];
  require_close(all, expected, rounding<float>);
}

TEST_CASE("Desmil learns which item follows a history", "[desmil]") {
  const bool paper = GENERATE(false, true);
  DesmilOptions options = small_desmil(paper);
  options.dim = options.hidden = 16;
  options.batch = options.negatives = 20;
  options.lr = 0.02;
  // An interest that no sample picks is not trained, and with the dot product it can outscore the right item.
  if (paper) options.interests = 1;
  Desmil<Tested> model(backend(), ring_log(40, 7), options);
  Queries queries = Queries::over(ring_items);
  for (Index start = 0; start < ring_items; ++start) queries.add(no_index, ring_walk(start, 4));
  const auto hits = [&] {
    const Csr best = model.recommend(queries, 1).items;
    Index count = 0;
    for (Index start = 0; start < ring_items; ++start)
      count += best.row(start)[0] == ring_walk(start, 5)[4] ? 1 : 0;
    return count;
  };
  REQUIRE(hits() < 5);
  for (int step = 0; step < 300; ++step) model.step();
  CAPTURE(paper);
  REQUIRE(hits() == ring_items);
}
#endif

}  // namespace drrec::test::sequence_tests
