#include "../../examples/baselines/graph_models.hpp"
#include "drrec/data/synthetic.hpp"
#include "drrec/io/store/checkpoint_file.hpp"
#include "drrec/io/store/model_file.hpp"
#include "drrec/train/train_model.hpp"
#include "support/checks.hpp"
#include "support/files.hpp"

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

inline std::vector<float> vectors_of(const TrainedModel& model) {
  const Span<const float> values = model.form().tensors.get<float>("item_vectors", {no_index, no_index});
  return {values.begin(), values.end()};
}

TEST_CASE("Each graph baseline learns, resumes from a checkpoint, and is saved and served", "[baselines]") {
  const std::string name = GENERATE("sgl", "xsimgcl", "lightgcl", "invcf", "bod", "apda", "gat", "graphda");
  CAPTURE(name);
  const Trainer trainer(backend(), registry());
  const TrainingSet data(two_groups(), nullptr);
  const Settings settings{{"dim", 4},   {"layers", 2},      {"batch", 70}, {"teacher_epochs", 20},
                          {"links", 4}, {"uniformity", 0.1}};
  const TrainResult unbroken = train_model(trainer, name, data, {.settings = settings, .epochs = 30});

  const TemporaryFolder folder;
  const CheckpointFile file(folder.path() / "state", {.resume = true});
  train_model(trainer, name, data, {.settings = settings, .epochs = 7, .checkpoint = &file});
  const TrainResult resumed =
      train_model(trainer, name, data, {.settings = settings, .epochs = 30, .checkpoint = &file});
  REQUIRE(resumed.resumed_at == 7);
  require_close(as_row(vectors_of(resumed.model)), as_row(vectors_of(unbroken.model)),
                std::same_as<Tested, Cpu> ? 0 : 1e-2);

  save_model(folder.path() / "model", unbroken.model);
  const TrainedModel loaded = load_model(folder.path() / "model");
  REQUIRE(vectors_of(loaded) == vectors_of(unbroken.model));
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
  const Csr events = synthetic_log({.users = 1500, .items = 900, .events_per_user = 12}).train;
  Log log{events.rows(), events.cols()};
  for (Index user = 0; user < events.rows(); ++user)
    log.users.insert(log.users.end(), events.row(user).size(), user);
  log.items.assign(events.columns().begin(), events.columns().end());
  const TrainingSet data(log, nullptr);
  const auto trained = [&](int threads, int seed) {
    Cpu cpu({threads});
    const Settings settings{{"dim", 20}, {"teacher_epochs", 8}, {"seed", seed}};
    return vectors_of(
        train_model(Trainer(cpu, registry()), name, data, {.settings = settings, .epochs = 2}).model);
  };
  const std::vector<float> expected = trained(1, 1);
  REQUIRE((trained(3, 1) == expected));
  REQUIRE((trained(1, 2) != expected));
}
#endif

}  // namespace drrec::test::graph_training
