#include "drrec/report/drift_report.hpp"
#include "support/checks.hpp"
#include "support/shop.hpp"

namespace drrec::test::shop_days {

/// Each of 150 users fills a basket on one of `days` days from `first_day`. A basket has 12 picks among 4
/// adjacent items, of the 40 from `first_item`.
inline void add_baskets(Events& events, Index first_day, Index days, Index first_item, std::uint64_t seed) {
  const detail::Random random(seed, detail::Purpose::synthetic);
  for (Index u = 0; u < 150; ++u) {
    for (Index n = 0; n < 12; ++n)
      events.add(user(u), item(first_item + 4 * random.below(u, 10) + n % 4),
                 (first_day + u % days) * day + n);
  }
}

inline Drift drift_of(const TrainedModel& model, const Events& events, const DriftOptions& options = {}) {
  return measure_drift(trainer().serve(model), model, events.log, options);
}

TEST_CASE("Baskets from one distribution are no drift, although their events are not independent",
          "[drift]") {
  int alarms = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Events first;
    add_baskets(first, 0, 7, 0, 2 * seed);
    Events next = first.later();
    add_baskets(next, 7, 7, 0, 2 * seed + 1);
    const Drift drift = drift_of(trained({"popularity"}, first), next, {.least_shift = 0});
    alarms += drift.drifted ? 1 : 0;
  }
  REQUIRE(alarms <= 2);
}

TEST_CASE("Drift is measured, named by item, and drawn week by week", "[drift]") {
  Events first;
  add_baskets(first, 0, 7, 0, 1);
  TrainedModel model = trained({"popularity"}, first);
  model.validation = {{"recall@5", 0.25}};
  Events next = first;
  add_baskets(next, 7, 7, 0, 2);
  add_baskets(next, 21, 7, 36, 3);
  next.add("guest", "<b>", 21 * day);
  const Drift drift = drift_of(model, next, {.by_week = true});
  REQUIRE(std::array{drift.duplicates, drift.events, drift.users, drift.items} ==
          std::array{1800, 3601, 151, 77});
  require_close(drift.new_user_share, 1 / 151.0, 1e-12);
  require_close(drift.new_item_share, 37 / 77.0, 1e-12);
  std::vector<double> gaps(next.log.item_count);
  for (Index e = 0; e < next.log.size(); ++e) gaps[next.log.items[e]] += e < 1800 ? -1 / 1800.0 : 1 / 3601.0;
  double total = 0;
  for (const double gap : gaps) total += std::abs(gap) / 2;
  require_close(drift.total_variation, total, 1e-12);
  require_close(drift.risen.at(0).after - drift.risen[0].before, std::ranges::max(gaps), 1e-12);
  require_close(drift.fallen.at(0).after - drift.fallen[0].before, std::ranges::min(gaps), 1e-12);
  REQUIRE(drift.drifted);
  REQUIRE((drift.metric == "recall@5" && drift.validation == 0.25 &&
           drift.accuracy == drift.metrics["recall@5"].as<double>()));
  REQUIRE(drift.periods.size() == 2);
  REQUIRE((!drift.periods[0].measures.drifted && drift.periods[1].measures.drifted));
  REQUIRE(drift.periods[1].start == opening + 21 * day);
  REQUIRE_FALSE(drift_of(model, next, {.least_shift = 0.9}).drifted);
  REQUIRE_THAT(drift_of(model, first).verdict, says("there is no event"));

  ItemNames names;
  names.add(next.ids.items.id(drift.risen[0].item), "<script>");
  const std::string page = drift_html(drift, next.ids.items, &names);
  REQUIRE_THAT(page,
               says("&#60;script&#62;") && !says("<script") && says("Week by week") && says("<polyline"));
}

TEST_CASE("A model with a half-life is compared by the events that it still weighs", "[drift]") {
  Events first;
  add_baskets(first, 0, 7, 0, 1);
  add_baskets(first, 100, 1, 40, 2);
  Events next = first.later();
  add_baskets(next, 101, 1, 40, 3);
  REQUIRE(drift_of(trained({"popularity"}, first), next).drifted);
  REQUIRE_FALSE(drift_of(trained({"popularity", {{"half_life", 7.0}}}, first), next).drifted);
}

}  // namespace drrec::test::shop_days
