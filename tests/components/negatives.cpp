#include "drrec/loss/negatives.hpp"

#include "support/graphs.hpp"

namespace drrec::test::graphs {

namespace sampling {

inline Indices draw(const Csr& log, Index per_user, Size step = 0, std::uint64_t seed = 1,
                    Index shared_by = 1) {
  const NormalizedAdjacency graph(backend(), log);
  const NegativeSampler sampler(backend(), {seed});
  auto negatives = upload(Indices(per_user > 0 ? graph.users() * per_user : graph.edges(), -7));
  if (per_user > 0) {
    sampler.per_user(graph, step, negatives);
  } else {
    sampler.per_edge(graph, step, negatives, shared_by);
  }
  return download(negatives);
}

/// Requires each count within five standard deviations of its share.
inline void require_shares(const Indices& drawn, const Values& shares) {
  Values counts(shares.size());
  for (const Index item : drawn) ++counts.at(item);
  for (Index item = 0; item < std::ssize(shares); ++item) {
    const double expected = shares[item] * static_cast<double>(drawn.size());
    CAPTURE(item, counts[item], expected);
    REQUIRE(std::abs(counts[item] - expected) <= 5 * std::sqrt(expected));
  }
}

}  // namespace sampling

TEST_CASE("A negative is unseen, and a user who has every item gets none", "[loss]") {
  for (const Shape& shape : shapes()) {
    const Csr log = random_log(shape);
    const EdgeList list(log);
    for (const Index way : {-3, 0, 1, 33}) {
      CAPTURE(shape, way);
      const Index per_user = std::max(way, 0);
      const Indices negatives = sampling::draw(log, per_user, 0, 1, std::max(-way, 1));
      Index wrong = 0;
      for (Index k = 0; k < std::ssize(negatives); ++k) {
        const Index user = per_user > 0 ? k / per_user : list.edges[k].user, item = negatives[k];
        const Span<const Index> row = log.row(user);
        const bool unseen = item >= 0 && item < shape.items && std::count(row.begin(), row.end(), item) == 0;
        const bool has_all =
            shape.items == 0 || (shape.items == 1 && user == 0) || (user == 3 && shape.nodes() % 2 == 0);
        wrong += (has_all ? item == no_index : unseen) ? 0 : 1;
      }
      REQUIRE(wrong == 0);
    }
  }
}

TEST_CASE("A negative is the unseen item of the rank that was drawn, at any degree", "[loss]") {
  const Index degree = GENERATE(1, 31, 33, 64, 65, 256, 257), items = 3 * degree + 5;
  Indices seen, unseen, expected;
  for (Index item = 0; item < items; ++item)
    (item % 3 == 1 && item < 3 * degree ? seen : unseen).push_back(item);
  const detail::Random random(1, detail::Purpose::negatives);
  for (Index k = 0; k < degree; ++k) expected.push_back(unseen[random.below(k, items - degree)]);
  REQUIRE(sampling::draw(csr_of(items, {seen}), 0) == expected);
}

TEST_CASE("An edge's shared negative is uniform over the unseen items, and recurs along the edges",
          "[loss]") {
  Indices drawn;
  for (Size step = 0; step < 300; ++step)
    drawn.push_back(sampling::draw(csr_of(6, {{1, 4}}), 0, step, 1, 8)[1]);
  sampling::require_shares(drawn, {0.25, 0, 0.25, 0.25, 0, 0.25});

  const Indices negatives = sampling::draw(csr_of(5000, std::vector<Indices>(3072, {0})), 0, 0, 1, 3);
  Indices counts(5000);
  for (const Index item : negatives) ++counts[item];
  REQUIRE(std::ranges::count(counts, 3) >= 1020);
}

TEST_CASE("Blocks draw all items equally often, and seldom the same ones together in two steps", "[loss]") {
  const Index items = 1000;
  const NormalizedAdjacency graph(backend(), csr_of(items, std::vector<Indices>(79, {0})));
  Indices strides;
  for (Size step = 0; step < 8; ++step) {
    auto negatives = upload(Indices(Size{2} * items, -7));
    NegativeSampler(backend()).per_block(graph, 4, step, negatives);
    Indices drawn = download(negatives), counts(items);
    for (const Index item : drawn) ++counts.at(item);
    REQUIRE(counts == Indices(items, 2));
    strides.push_back((drawn[1] - drawn[0] + items) % items);
  }
  REQUIRE(std::ranges::count(strides, strides[0]) == 1);
}

TEST_CASE("A user who has all items but one gets that one, with no search by rejection", "[loss]") {
  const Index items = 20000;
  const Index missing = GENERATE(0, 777, 19999);
  Indices row = first_indices(items);
  row.erase(row.begin() + missing);
  const Indices negatives = sampling::draw(csr_of(items, {row}), 0);
  REQUIRE(std::count(negatives.begin(), negatives.end(), missing) == items - 1);
}

TEST_CASE("Negatives are uniform", "[loss]") {
  const Values shares{0, 0.25, 0.25, 0, 0, 0.25, 0.25, 0};
  sampling::require_shares(sampling::draw(csr_of(8, {{7, 3, 0, 4, 3}}), 4000), shares);
  sampling::require_shares(sampling::draw(csr_of(8, std::vector<Indices>(250, {7, 3, 0, 4})), 0), shares);
  auto shared = upload(Indices(4000, -7));
  NegativeSampler(backend()).shared(5, 0, shared);
  sampling::require_shares(download(shared), Values(5, 0.2));
}

TEST_CASE("Negatives depend on the seed and the step alone", "[loss]") {
  const Csr log = random_log({20, 33, 1});
  for (const Index per_user : {0, 3}) {
    const Indices first = sampling::draw(log, per_user, 4, 1);
    REQUIRE(sampling::draw(log, per_user, 4, 1) == first);
    REQUIRE(sampling::draw(log, per_user, 5, 1) != first);
    REQUIRE(sampling::draw(log, per_user, 4, 2) != first);
  }
}

TEST_CASE("NegativeSampler names what is wrong with its arguments", "[loss]") {
  const NormalizedAdjacency graph(backend(), csr_of(3, {{0}, {1}}));
  const NegativeSampler sampler(backend());
  auto three = upload(Indices(3));
  REQUIRE_THROWS_WITH(sampler.per_edge(graph, 0, three), says("must hold 2 values, not 3"));
  REQUIRE_THROWS_WITH(sampler.per_user(graph, 0, three), says("each of the 2 users"));
  REQUIRE_THROWS_WITH(sampler.shared(0, 0, three), says("no item"));
}

}  // namespace drrec::test::graphs
