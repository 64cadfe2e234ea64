#include "drrec/search/detail/trial_rules.hpp"

#include "drrec/train/detail/climb.hpp"

#include "cpu_models.hpp"
#include "drrec/search/detail/search_space.hpp"
#include "support/catch.hpp"

namespace drrec::test::rules {

/// A metric for every epoch.
inline std::vector<EpochReport> curve(const std::vector<double>& metrics) {
  std::vector<EpochReport> history;
  history.reserve(metrics.size());
  for (const double metric : metrics) history.push_back({.validation = metric});
  return history;
}

TEST_CASE("A trial is given up only when its pace cannot take it to its rival", "[auto]") {
  const FitOptions fit{.eval_every = 1, .patience = 2};
  const auto rival = curve({4, 6, 7, 8, 8.5, 9, 9.2, 9.3, 20});
  REQUIRE_FALSE(detail::is_behind(curve({1, 1, 1}), rival, fit));
  REQUIRE(detail::is_behind(curve({4, 5, 5.5, 6}), rival, fit));
  REQUIRE_FALSE(detail::is_behind(curve({1, 2, 3, 5}), rival, fit));
  REQUIRE_FALSE(detail::is_behind(curve({4, 6, 7, 8}), rival, fit));
  REQUIRE(detail::has_levelled(curve({1, 1.001, 1.002}), fit));
  REQUIRE_FALSE(detail::has_levelled(curve({1, 1.001, 1.01}), fit));
}

TEST_CASE("The climb nears a peak on either side, and stays where it is at one", "[auto]") {
  const double peak = GENERATE(-0.3, 0.0, 0.011, 0.05, 1.0);
  const auto height = [&](double x) { return 10 - std::abs(x - peak); };
  double best = height(0);
  const double reached = detail::climb(0, best, 0.02, height);
  REQUIRE(std::abs(reached - peak) <= 0.3 * std::abs(peak));
  REQUIRE(best == height(reached));
}

TEST_CASE("A neighbour differs in one setting, and ends of ranges have none", "[auto]") {
  std::vector<std::string> found;
  const Registry models = built_in_models<Cpu>();
  const Settings centre = models.resolve("desmil", {{"lambda", 10}, {"lr", 3e-3}}).settings;
  const AutoOptions options{.max_dim = 100};
  for (const auto& settings : detail::SearchSpace(models, options, {}).neighbours(centre, true)) {
    found.push_back(settings ? models.label(*settings).name + ": " + models.label(*settings).text() : "none");
  }
  REQUIRE(found.size() == 20);  // The log has no times, so the half-life is not among them.
  REQUIRE_THAT(found[0], says("dim 100,"));
  REQUIRE(found[3] ==
          "comirec: recipe tuned, dim 64, interests 1, dropout 0.3, tau 0.1, lr 0.003, variance_penalty 0, "
          "hard_negatives 0, lazy_adam false, item_optimizer adam");
  REQUIRE(found[8] == "none");
  REQUIRE_THAT(found[10], says("lambda 10, lr 0.005"));
  REQUIRE_THAT(found[11], says("lambda 10, lr 0.002"));
  REQUIRE_THAT(found[12], says("max_over_interests true"));
  REQUIRE_THAT(found[14], says("variance_penalty 1,"));
  REQUIRE_THAT(found[16], says("hard_negatives 0.1,"));
  REQUIRE_THAT(found[18], says("lazy_adam true"));
}

TEST_CASE("DESMIL is ComiRec-SA only with no weights of either kind", "[auto]") {
  const Registry models = built_in_models<Cpu>();
  const Settings grouped = models.resolve("desmil", {{"lambda", 0}, {"group_dro", 1}}).settings;
  REQUIRE(models.label(grouped).name == "desmil");
  REQUIRE(models.plain(grouped) == models.resolve("comirec", {}).settings);
  Settings stored;  // As a file of release 0.1 has them.
  for (const auto& [name, value] : models.plain(grouped)) {
    if (name != "group_dro") stored.set(name, value);
  }
  REQUIRE(models.label(stored).name == "comirec");
}

}  // namespace drrec::test::rules
