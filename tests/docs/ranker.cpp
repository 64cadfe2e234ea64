#include "support/catch.hpp"
#include "support/shop.hpp"

namespace drrec::test::shop_days {

TEST_CASE("The example of docs/ranker.md trains a ranker with its usual parts", "[docs]") {
  const Events events = first_days();
  const Ids& ids = events.ids;
  const Log& log = events.log;
  const Trainer& trainer = shop_days::trainer();

  const drrec::TrainingSet data(log, &ids, {.hold_out = drrec::Shift::timeline});
  const drrec::TrainResult result =
      drrec::train_model(trainer, "ranker", data, {.settings = {{"windows", 2}, {"steps", 50}}});
  const std::vector<drrec::Reliance> inputs = drrec::reliance_of(result.model, trainer.models());

  REQUIRE(std::ranges::count(inputs, true, &Reliance::is_part) == 6);
  REQUIRE(result.model.settings()["windows"] == 2);
}

}  // namespace drrec::test::shop_days
