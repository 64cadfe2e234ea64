#include "drrec/drrec.hpp"
#include "drrec/io.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/forms.hpp"

namespace drrec::test {

TEST_CASE("The examples of the README and docs/serving.md train, save, load and answer", "[docs]") {
  TemporaryFolder folder;
  const std::string log_path =
      folder.write("log.csv", "user,item\nann,tea\nann,jam\nbo,tea\nbo,jam\nbo,bun\ncy,oil\ncy,rye\n");
  const std::string model_path = folder.path() / "model", checkpoint_path = folder.path() / "state";

  drrec::Ids ids;
  const drrec::Csr events = drrec::histories(drrec::read_log(log_path, ids).log);
  drrec::Cpu cpu;  // Or drrec::Cuda.
  drrec::DrGnn model(cpu, events, {.dim = 32, .alpha = 0.04});
  drrec::fit(model, {.epochs = 100});
  drrec::save_model(model_path, drrec::freeze(model, events, {.ids = &ids}));

  const drrec::Recommender recommender(drrec::load_model(model_path));
  const auto for_ann = recommender.for_user("ann", {.k = 10, .deny = {"oil"}});
  const auto for_guest = recommender.for_history({"tea", "jam"});
  const auto like_tea = recommender.similar_to("tea", {.k = 3});

  REQUIRE(for_ann.items.size() == 2);
  REQUIRE(for_guest.items.size() == 3);
  REQUIRE(like_tea.size() == 3);

  drrec::DrGnn resumable(cpu, events);
  drrec::fit(resumable, {.epochs = 100}, drrec::Checkpoint(checkpoint_path, events, {.resume = true}));

  REQUIRE(tensors_of(freeze(resumable, events).form()) == tensors_of(recommender.model().form()));
}

}  // namespace drrec::test
