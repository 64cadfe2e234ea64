#include "drrec/io.hpp"
#include "support/checks.hpp"
#include "support/files.hpp"
#include "support/seasons.hpp"
#include "support/shop.hpp"

namespace drrec::test::tuned_by_name {

TEST_CASE("Tuning keeps its best trial, also when it is interrupted", "[train]") {
  Ids ids;
  const Log log = read_log(TemporaryFolder().write("log.csv", seasonal_rows()), ids).log;
  const TrainingSet data(log, &ids, {.hold_out = Shift::timeline});
  const std::size_t stop_after = GENERATE(1, 2, 3);
  std::vector<std::pair<double, Settings>> trials;
  const TrainResult result = train_model(
      shop_days::trainer(), "walk", data,
      {.interrupted = [&] { return trials.size() >= stop_after; },
       .tune = true,
       .on_trial = [&](const Settings& options, double metric) { trials.emplace_back(metric, options); }});
  REQUIRE((result.whole == (stop_after == 3) && trials.size() == std::min<std::size_t>(stop_after, 2)));
  const auto& [metric, options] = trials[trials.back().first > trials[0].first ? 1 : 0];
  REQUIRE((result.chosen == options && result.model.settings().includes(options)));
  REQUIRE(result.model.validation["ndcg@20"] == metric);
}

}  // namespace drrec::test::tuned_by_name
