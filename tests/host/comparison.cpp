#include "drrec/eval/comparison.hpp"

#include "drrec/report/look_closer.hpp"
#include "drrec/report/verdict.hpp"
#include "support/checks.hpp"

namespace drrec::test::comparing {

TEST_CASE("The paired interval matches the normal approximation, however much the users differ", "[eval]") {
  constexpr Index users = 4000;
  std::vector<double> ours(users), theirs(users);
  for (Index user = 0; user < users; ++user) {
    theirs[user] = 100 * random_stream(1).normal(user);
    ours[user] = theirs[user] + 0.5 + (user % 2 == 0 ? 1 : -1);
  }
  const Gain gain = paired_gain(ours, theirs);
  const double half_width = 1.96 / std::sqrt(users);
  require_close(gain.mean, 0.5, 1e-12);
  require_close(gain.low, 0.5 - half_width, 0.15 * half_width);
  require_close(gain.high, 0.5 + half_width, 0.15 * half_width);
}

/// A model with a hit for the users from `first` up to `last`, of 200.
inline Contender hitting(const std::string& name, int first, int last) {
  Contender one{name, {}, std::vector<UserMetrics>(200)};
  for (int user = first; user < last; ++user) one.each_user[user].ndcg = 1;
  one.metrics.ndcg = (last - first) / 200.0;
  return one;
}

TEST_CASE("The verdict claims a gain or a loss only where the interval shows one", "[eval]") {
  const auto headline = [](int first, int last) {
    return verdict_of({"", nullptr, {hitting("Ours", first, last), hitting("Theirs", 0, 50)}}, {}).headline;
  };
  REQUIRE(headline(0, 75) == "Ours beats Theirs by 50%");
  REQUIRE(headline(0, 40) == "Ours falls short of Theirs by 20%");
  REQUIRE(headline(100, 160) == "Ours shows no clear gain over Theirs");
  REQUIRE(headline(0, 50) == "Ours shows no clear gain over Theirs");
  const Findings three{
      "", nullptr, {hitting("Ours", 0, 75), hitting("Theirs", 0, 50), hitting("Popularity", 0, 90)}};
  REQUIRE(verdict_of(three, {}).headline == "Ours beats Theirs by 50%, but falls short of Popularity by 17%");
}

TEST_CASE("The verdict starts with the best sellers, and goes on to the best simple model", "[eval]") {
  const auto headline = [](int simple, int sellers) {
    Findings findings{"",
                      nullptr,
                      {hitting("Ours", 0, 75), hitting("Plain", 0, 10), hitting("Simple", 0, simple),
                       hitting("List", 0, sellers)}};
    findings.simple = 2;
    findings.best_sellers = 3;
    return verdict_of(findings, {}).headline;
  };
  REQUIRE(headline(60, 50) == "Ours beats the best sellers by 50%, and beats Simple by 25%");
  REQUIRE(
      headline(75, 50) ==
      "Ours beats the best sellers by 50%, but shows no clear gain over Simple, which is all that you need");
  REQUIRE(headline(60, 100) == "Ours falls short of the best sellers by 25%, but beats Simple by 25%");
}

TEST_CASE("A closer look counts each pick and each hit in its period, its users and its items", "[eval]") {
  // Items 0, 1 and 2 each have a third of the events. Item 3 has none, and item 4 is outside the catalogue.
  const Csr train = Csr::from_pairs(2, 4, std::vector{0, 0, 1}, std::vector{0, 1, 2});
  const Csr later = Csr::from_pairs(3, 5, std::vector{0, 0, 0, 1, 1, 2, 2}, std::vector{2, 4, 2, 3, 0, 0, 1});
  std::vector<Time> times{0, 1, 7, 7, 1, 0, 4};
  for (Time& time : times) time = (19'723 + time) * detail::one_day;
  const Holdout holdout(train, later, {.times = &times});
  const Csr lists = Csr::from_pairs(3, 4, std::vector{0, 1, 1, 1, 2}, std::vector{2, 1, 3, 0, 1});
  const Contender ours = contender("Ours", detail::GivenLists{lists}, holdout, 2);
  IdMap items;
  for (const char* id : {"a", "b", "c", "d"}) items.add(id);
  Findings findings;
  look_closer(findings, {ours}, holdout, items);
  const auto text = [](const std::vector<PickGroup>& groups) {
    std::string all;
    for (const PickGroup& group : groups)
      all += strings::sentence(group.name, ' ', group.hits[0], '/', group.picks, "; ");
    return all;
  };
  REQUIRE(text(findings.by_period) == "2024-01-01 1/2; 2024-01-03 0/0; 2024-01-05 1/1; 2024-01-07 1/1; ");
  REQUIRE(text(findings.by_users) == "known 2/4; new 1/1; ");
  REQUIRE(text(findings.by_items) == "popular 0/1; middling 1/1; rare 1/1; new 1/2; ");
  REQUIRE(findings.examples.at(0).recent == std::vector<std::string>{"b", "a"});
  REQUIRE(findings.examples.at(1).picked == std::vector<std::string>{"d", "a"});
  look_closer(findings, {ours}, holdout, items);
  REQUIRE(text(findings.by_users) == "known 4/8; new 2/2; ");
}

}  // namespace drrec::test::comparing
