#include "drrec/models/baselines/graph_models.hpp"
#include "support/baselines.hpp"

namespace drrec::test::graph_training {

/// Users of one parity pick items of that parity. The last user has every item, and the one before none.
inline Log two_groups() {
  Log log{22, 16};
  const auto add = [&](Index user, Index item) {
    log.users.push_back(user);
    log.items.push_back(item);
  };
  for (Index user = 0; user < 20; ++user) {
    for (Index n = 0; n < 6; ++n) add(user, 2 * ((user / 2 + n) % 8) + user % 2);
  }
  for (Index item = 0; item < 16; ++item) add(21, item);
  return log;
}

inline Registry<Tested> registry() {
  Registry<Tested> models;
  baselines::add_graph_models(models);
  return models;
}

TEST_CASE("Each graph baseline learns, resumes from a checkpoint, and is saved and served", "[baselines]") {
  const std::string name = GENERATE("sgl", "xsimgcl", "lightgcl", "invcf", "bod", "apda", "gat", "graphda");
  CAPTURE(name);
  const Trainer trainer(backend(), registry());
  const TrainingSet data(two_groups(), nullptr);
  const Settings settings{{"dim", 4},   {"layers", 2},      {"batch", 70}, {"teacher_epochs", 20},
                          {"links", 4}, {"uniformity", 0.1}};
  const TrainedModel loaded = resumed_and_saved(trainer, name, data, settings, 30);
  Queries queries = Queries::over(16);
  for (Index user = 0; user < 20; ++user) add_user(queries, loaded, user, false);
  const Rankings lists = Trainer(backend(), Registry<Tested>()).serve(loaded).recommend(queries, 1);
  for (Index user = 0; user < 20; ++user) REQUIRE(lists.items.row(user)[0] % 2 == user % 2);
}

TEST_CASE("A baseline whose learning rate halves at each step soon stands still", "[baselines]") {
  const TrainingSet data(two_groups(), nullptr);
  const auto trained = [&](Index epochs) {
    const TrainOptions options{.settings = {{"dim", 4}, {"lr_half_life", 1}}, .epochs = epochs};
    return vectors_of(train_model(Trainer(backend(), registry()), "xsimgcl", data, options).model);
  };
  const std::vector<float> settled = trained(20);
  require_close(as_row(trained(24)), as_row(settled), 1e-3);
  REQUIRE(trained(1) != settled);
}

#ifndef DRREC_TEST_CUDA
TEST_CASE("Each graph baseline gives the same bits on any number of threads, and others for another seed",
          "[baselines]") {
  const std::string name = GENERATE("sgl", "xsimgcl", "lightgcl", "invcf", "bod", "apda", "gat", "graphda");
  CAPTURE(name);
  require_repeatable(registry(), name, {.users = 1500, .items = 900, .events_per_user = 12},
                     {{"dim", 20}, {"teacher_epochs", 8}});
}
#endif

}  // namespace drrec::test::graph_training
