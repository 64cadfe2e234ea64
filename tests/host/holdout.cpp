#include "drrec/eval/holdout.hpp"

#include "support/graphs.hpp"

namespace drrec::test::graphs {

TEST_CASE("A user in training has those events as history, and the held-out ones as truth", "[eval]") {
  const Csr train = csr_of(5, {{2, 0, 2}, {1}, {3}}), validation = csr_of(7, {{3, 6}});
  const Csr events = csr_of(7, {{4, 5, 4, 0, 3}, {}, {6}});
  const bool keep_seen = GENERATE(false, true);
  const Holdout holdout(train, events, {keep_seen, &validation});
  REQUIRE(holdout.queries().users == Indices{0, 2});
  REQUIRE(holdout.queries().histories == csr_of(5, {{2, 0, 2}, {3}}));
  REQUIRE(holdout.queries().excluded.as_sets() ==
          (keep_seen ? csr_of(5, {{}, {}}) : csr_of(5, {{0, 2, 3}, {3}})));
  REQUIRE(holdout.truth() == csr_of(5, {{0, 3, 4}, {}}));
  REQUIRE(Indices{holdout.truth_size(0), holdout.truth_size(1)} == Indices{4, 1});
  REQUIRE(holdout.new_users() == 0);
  REQUIRE(holdout.unknown_items() == 2);
  REQUIRE(holdout.seen_items() == 2);
  REQUIRE(listed(holdout.item_counts()) == Indices{1, 1, 2, 1, 0});
}

TEST_CASE("Validation events can follow a known user's training events in the history", "[eval]") {
  const Csr train = csr_of(5, {{2, 0}, {1}}), validation = csr_of(7, {{4, 6, 1}});
  const Holdout holdout(train, csr_of(5, {{3}, {0}}),
                        {.keep_seen = true, .validation = &validation, .validation_in_history = true});
  REQUIRE(holdout.queries().histories == csr_of(5, {{2, 0, 4, 1}, {1}}));
  REQUIRE(holdout.truth() == csr_of(5, {{3}, {0}}));
}

TEST_CASE("A new user's first 80% are history, cut before unknown items drop out", "[eval]") {
  // User 0 has a row in training but no event, and users 2 and 3 have no row.
  const Csr train = csr_of(6, {{}, {0}}), validation = csr_of(6, {{4}});
  const Holdout holdout(train, csr_of(8, {{3, 7, 1, 6, 5, 2, 7}, {}, {4}, {0, 1, 2, 3, 4}}),
                        {.validation = &validation});
  REQUIRE(holdout.queries().users == Indices(3, no_index));
  REQUIRE(holdout.queries().histories == csr_of(6, {{3, 1, 5}, {}, {0, 1, 2, 3}}));
  REQUIRE(holdout.queries().excluded == holdout.queries().histories.as_sets());
  REQUIRE(holdout.truth() == csr_of(6, {{2}, {4}, {4}}));
  REQUIRE(holdout.truth_size(0) == 2);
  REQUIRE(holdout.new_users() == 3);
  REQUIRE(holdout.unknown_items() == 1);
}

TEST_CASE("A holdout can rank a seeded sample of its users", "[eval]") {
  const Csr train = csr_of(2, std::vector<Indices>(50, {0})),
            events = csr_of(2, std::vector<Indices>(50, {1}));
  const auto users = [&](Index most, std::uint64_t seed) {
    return Holdout(train, events, {.most_users = most, .seed = seed}).queries().users;
  };
  const Indices sample = users(10, 1);
  REQUIRE(sample.size() == 10);
  REQUIRE(std::adjacent_find(sample.begin(), sample.end(), std::greater_equal<>()) == sample.end());
  REQUIRE(users(10, 1) == sample);
  REQUIRE(users(10, 2) != sample);
  REQUIRE(users(50, 1) == first_indices(50));
  REQUIRE_THROWS_AS(users(0, 1), OptionError);
}

TEST_CASE("Validation events are not left out of the lists when they are the ones to score", "[eval]") {
  const Csr train = csr_of(5, {{0}, {1}}), valid = csr_of(5, {{2}, {3}}), test = csr_of(5, {{2}, {4}});
  REQUIRE(Holdout(train, test, {.validation = &valid}).seen_items() == 1);
  const Holdout again(train, csr_of(6, {{2, 5}, {3}, {1, 2}}), {.validation = &valid});
  REQUIRE(again.repeats_validation());
  REQUIRE(again.seen_items() == 0);
}

}  // namespace drrec::test::graphs
