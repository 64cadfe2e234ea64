#include "drrec/eval/comparison.hpp"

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
  REQUIRE(verdict_of(three, {}).headline == "Ours beats Theirs by 50%, but not Popularity");
}

}  // namespace drrec::test::comparing
