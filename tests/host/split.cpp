#include "drrec/data/split.hpp"

#include <set>

#include "drrec/data/degrees.hpp"
#include "drrec/data/detail/k_core.hpp"
#include "drrec/data/shift_size.hpp"
#include "support/catch.hpp"

namespace drrec::test::splits {

/// Skewed, with repeated pairs, equal times, and a user and an item that have no event.
inline Log skewed_log(std::uint64_t seed, Index users = 200, Index events = 3000) {
  const detail::Random random(seed, detail::Purpose::synthetic);
  Log log{users + 1, 151};
  for (Size e = 0; e < events; ++e) {
    log.users.push_back(1 + random.below(3 * e, users));
    log.items.push_back(static_cast<Index>(std::pow(151, random.uniform(3 * e + 1))));
    log.times.push_back(random.below(3 * e + 2, 40));
  }
  return log;
}

inline std::set<Index> distinct(const std::vector<Index>& values) {
  return {values.begin(), values.end()};
}

inline double share_of(const std::vector<Part>& parts, Part part) {
  return static_cast<double>(std::ranges::count(parts, part)) / static_cast<double>(parts.size());
}

TEST_CASE("Histories are oldest first, and the file's order decides among equal times", "[data]") {
  Log log{2, 4, {1, 0, 1, 1, 1}, {3, 1, 2, 1, 0}, {Time{1} << 60, 9, 5, 5, -1}};
  REQUIRE(histories(log) == Csr(4, std::vector{0, 1, 5}, std::vector{1, 0, 2, 1, 3}));
  log.times.clear();
  REQUIRE(histories(log) == Csr(4, std::vector{0, 1, 5}, std::vector{1, 3, 2, 1, 0}));
  log.user_count = 1;
  REQUIRE_THROWS_WITH(histories(log), says("Log: users"));
}

TEST_CASE("Splits of pairs are 7:1:2, keep repeats together, and leave each user in training", "[data]") {
  const Shift shift = GENERATE(Shift::random, Shift::popularity);
  const Log log = skewed_log(GENERATE(1, 2));
  const std::vector<Part> parts = split_log(log, {shift});
  const auto pairs = [](const Log& events) { return histories(events).without_repeats().entries(); };
  const Log train = events_of(log, parts, Part::train), test = events_of(log, parts, Part::test);
  const Index valid_pairs = pairs(events_of(log, parts, Part::valid));
  REQUIRE(pairs(train) + valid_pairs + pairs(test) == pairs(log));
  REQUIRE(std::abs(valid_pairs - 0.1 * pairs(log)) <= 1);
  REQUIRE(std::abs(pairs(test) - 0.2 * pairs(log)) <= 1);
  REQUIRE(distinct(train.users) == distinct(log.users));
  REQUIRE(split_log(log, {shift}) == parts);
  REQUIRE(split_log(log, {shift, false, 2}) != parts);
  if (shift == Shift::popularity) {
    REQUIRE(distinct(train.items) == distinct(log.items));
    REQUIRE(Degrees(test.items, 151).gini() < 0.5 * Degrees(train.items, 151).gini());
    REQUIRE(shift_size(log, parts).total_variation >
            2 * chance_shift_size(log, parts, {shift}).total_variation);
  }
}

TEST_CASE("Splits in time put no earlier event in a later part", "[data]") {
  const bool per_user = GENERATE(true, false);
  const Log log = skewed_log(3, 30, 600);
  const std::vector<Part> parts = split_log(log, {per_user ? Shift::temporal : Shift::timeline});
  Index out_of_order = 0;
  for (Index a = 0; a < log.size(); ++a) {
    for (Index b = 0; b < log.size(); ++b) {
      const bool earlier = std::pair(log.times[a], a) < std::pair(log.times[b], b);
      out_of_order += earlier && (!per_user || log.users[a] == log.users[b]) && parts[a] > parts[b] ? 1 : 0;
    }
  }
  REQUIRE(out_of_order == 0);
  REQUIRE(std::abs(share_of(parts, Part::valid) - (per_user ? 0.2 : 0.1)) < 0.02);
  REQUIRE(std::abs(share_of(parts, Part::test) - 0.2) < 0.02);
  REQUIRE_THROWS_WITH(split_log({1, 1, {0}, {0}}, {Shift::timeline}), says("needs times"));
}

TEST_CASE("Leaving one out tests each user's last moment, and validates on the one before", "[data]") {
  const Log log{4, 4, {0, 0, 0, 0, 1, 1, 3}, {0, 1, 2, 3, 0, 1, 2}, {9, 1, 5, 5, 2, 1, 0}};
  using P = Part;
  REQUIRE(split_log(log, {Shift::leave_one_out}) ==
          std::vector{P::test, P::train, P::valid, P::valid, P::test, P::train, P::train});
  const ValidationSplit split = hold_out(log, {Shift::leave_one_out});
  REQUIRE(split.train.entries() == 5);
  for (const Index item : split.valid.columns()) REQUIRE(split.items[item] == 0);
}

TEST_CASE("Splits of users keep each user whole", "[data]") {
  const bool group = GENERATE(true, false);
  const Log log = skewed_log(4, 180);
  const std::vector<Part> parts = split_log(log, {group ? Shift::user_group : Shift::random, true});
  const auto users = [&](Part part) { return distinct(events_of(log, parts, part).users).size(); };
  REQUIRE(users(Part::train) == (group ? 80 : 144));
  REQUIRE(users(Part::valid) == (group ? 10 : 18));
  REQUIRE(users(Part::test) == (group ? 90 : 18));
}

TEST_CASE("The group of similar users is the one that a plain loop grows", "[data]") {
  const Log log = skewed_log(GENERATE(5, 6), 60, 200);
  const Csr sets = histories(log).as_sets();
  std::vector<bool> chosen(log.user_count);
  std::vector<double> sums(log.user_count);
  for (Index user = log.users[0], count = 0; count < 30; ++count) {
    chosen[user] = true;
    Index next = no_index;
    for (Index other = 0; other < log.user_count; ++other) {
      if (chosen[other] || sets.row(other).empty()) continue;
      std::vector<Index> both, either;
      std::ranges::set_intersection(sets.row(user), sets.row(other), std::back_inserter(both));
      std::ranges::set_union(sets.row(user), sets.row(other), std::back_inserter(either));
      sums[other] += static_cast<double>(both.size()) / static_cast<double>(either.size());
      if (next == no_index || sums[other] > sums[next]) next = other;
    }
    user = next;
  }
  REQUIRE(detail::UserGroup(log).grow(log.users[0], 30, {}) == chosen);
}

TEST_CASE("With hubs, each user who joins the group still has the largest sum", "[data]") {
  constexpr Index users = 2000, steps = 60;
  Log log{users, 3000};
  const detail::Random random(1, detail::Purpose::synthetic);
  for (Index user = 0, draw = 0; user < users; ++user) {
    for (Index n = 0; n < 3 + user % 3; ++n) {
      log.users.push_back(user);
      log.items.push_back(random.below(draw++, n < 2 ? 3 : log.item_count));
    }
  }
  const Csr sets = histories(log).as_sets();
  std::vector<bool> before(users);
  std::vector<double> sums(users);
  for (Index count = 1; count <= steps; ++count) {
    const std::vector<bool> chosen = detail::UserGroup(log).grow(0, count, {});
    const auto user = static_cast<Index>(std::ranges::mismatch(chosen, before).in1 - chosen.begin());
    REQUIRE(sums[user] >= std::ranges::max(sums) - 1e-9);
    for (Index other = 0; other < users; ++other) {
      std::vector<Index> both;
      std::ranges::set_intersection(sets.row(user), sets.row(other), std::back_inserter(both));
      const double shared = static_cast<double>(both.size());
      sums[other] = chosen[other]
                        ? 0
                        : sums[other] + shared / (sets.row(user).size() + sets.row(other).size() - shared);
    }
    before = chosen;
  }
}

TEST_CASE("A split of a crowd that shares an item is within the limit, and can be stopped", "[data]") {
  Log crowd{400'000, 1, std::vector<Index>(400'000), std::vector<Index>(400'000)};
  std::iota(crowd.users.begin(), crowd.users.end(), 0);
  const auto stop = [](double done) { detail::require<Interrupted>(done < 0.01, "stopped"); };
  REQUIRE_THROWS_AS(split_log(crowd, {.shift = Shift::user_group, .on_progress = stop}), Interrupted);
}

TEST_CASE("Holding out validation data loses no event, and the catalogue is the training items", "[data]") {
  const Shift shift =
      GENERATE(Shift::random, Shift::popularity, Shift::temporal, Shift::timeline, Shift::user_group);
  const SplitOptions options{shift, GENERATE(false, true)};
  const Log log = skewed_log(7, 100, 700);
  const ValidationSplit split = hold_out(log, options);
  REQUIRE(split.train.entries() + split.valid.entries() == log.size());
  REQUIRE(std::abs(split.valid.entries() / 700.0 - (shift == Shift::temporal ? 0.2 : 0.1)) < 0.04);
  REQUIRE(std::ranges::min(split.train.column_counts()) > 0);
  const auto offsets = split.train.offsets();
  REQUIRE(std::ranges::adjacent_find(offsets) == offsets.end());
  REQUIRE(split_log({}, options).empty());
  REQUIRE(split_log({1, 1, {0}, {0}, {0}}, options) == std::vector{Part::train});
}

TEST_CASE("The size of a shift and the spread of degrees are as worked out by hand", "[data]") {
  // Training has items 0, 0, 0, 1 and the test 1, 2. With half an event more: 3.5, 1.5, 0.5 and
  // 0.5, 1.5, 1.5.
  const Log log{1, 5, std::vector<Index>(7), {0, 0, 0, 1, 3, 1, 2}};
  const ShiftSize size = shift_size(
      log, {Part::train, Part::train, Part::train, Part::train, Part::valid, Part::test, Part::test});
  REQUIRE(size.total_variation == 0.75);
  REQUIRE(std::abs(size.kl_divergence - (std::log(5.5 / 3.5) - std::log(7) / 7 + 3 * std::log(3) / 7)) <
          1e-12);
  const Degrees items(log.items, 5);  // 1, 1, 2, 3
  REQUIRE(std::vector{items.quantile(0), items.quantile(0.5), items.quantile(0.75), items.quantile(1)} ==
          std::vector{1, 1, 2, 3});
  REQUIRE(items.top_share(0.5) == 5.0 / 7);
  REQUIRE(items.gini() == 0.25);
}

TEST_CASE("The k-core is what repeated pruning leaves", "[data]") {
  const Index k = GENERATE(2, 3, 9);
  Log log = skewed_log(8, 150, 600), pruned = log;
  for (Index before = 0; std::exchange(before, pruned.size()) != pruned.size();) {
    const Csr sets = histories(pruned).as_sets();
    const std::vector<Index> counts = sets.column_counts();
    detail::keep_events(pruned, [&](Index e) {
      return sets.row(pruned.users[e]).size() >= k && counts[pruned.items[e]] >= k;
    });
  }
  detail::keep_k_core(log, k);
  REQUIRE(log == pruned);
  REQUIRE((log.size() > 0) == (k < 9));
}

}  // namespace drrec::test::splits
