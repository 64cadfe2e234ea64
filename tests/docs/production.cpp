#include "drrec/production.hpp"

#include "drrec/io.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/shop.hpp"

namespace drrec::test::shop_days {

TEST_CASE("The example of docs/production.md watches, updates and explains a model", "[docs]") {
  TemporaryFolder folder;
  const std::string model_path = folder.path() / "model";
  const std::string events_path =
      folder.write("day.csv", "user,item,time\nann,i2,2024-01-05\nann,tea,2024-01-05\n");
  save_model(model_path, trained({"walk"}));
  const Trainer& trainer = shop_days::trainer();

  const drrec::TrainedModel model = drrec::load_model(model_path);
  drrec::Ids ids = model.ids;
  const drrec::Log events = drrec::read_log(events_path, ids, drrec::reading_like(model.reading)).log;
  const drrec::Drift drift = drrec::measure_drift(trainer.serve(model), model, events);
  const drrec::UpdateResult updated = drrec::update_model(trainer, model, events, ids);
  drrec::save_model(model_path, updated.model);
  const drrec::Explanation why = drrec::Explainer(updated.model).for_history({"i2", "i4"}, "tea");
  const drrec::ForgetResult less = drrec::forget(trainer, updated.model, {.users = {{"ann"}}});

  REQUIRE(less.events == 2);
  REQUIRE(drift.new_item_share == 0.5);
  REQUIRE(load_model(model_path).items() == model.items() + 1);
  REQUIRE(why.because.at(0).item == "i2");
}

}  // namespace drrec::test::shop_days
