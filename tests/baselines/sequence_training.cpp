#include "drrec/models/baselines/sequence_models.hpp"
#include "support/baselines.hpp"

namespace drrec::test::sequence_training {

/// The items form two rings of five, and a user walks along one.
inline std::vector<Index> walk(Index start, Index length) {
  std::vector<Index> items(length);
  for (Index t = 0; t < length; ++t) items[t] = start / 5 * 5 + (start + t) % 5;
  return items;
}

inline Registry<Tested> registry() {
  Registry<Tested> models;
  baselines::add_sequence_models(models);
  return models;
}

inline auto each_name() {
  return Catch::Generators::values<std::string>(
      {"gru4rec", "sasrec", "mind", "sine", "mgnm", "causerec", "gru-ips", "comirec-pw", "mgnm-pw"});
}

TEST_CASE("Each sequence baseline learns, resumes from a checkpoint, and is saved and served",
          "[baselines]") {
  const std::string name = GENERATE(each_name());
  CAPTURE(name);
  Csr log(10);
  for (Index user = 0; user < 10; ++user) log.push_row(walk(user, 3));
  const Trainer trainer(backend(), registry());
  const TrainingSet data(log, nullptr, {.family = Family::sequence});
  const Settings settings{{"dim", 8},       {"history_length", 2}, {"negatives", 8},
                          {"lr", 0.03},     {"dropout", 0.1},      {"lambda", 1},
                          {"interests", 2}, {"tau", 0.3},          {"contrast", 0.1}};
  const TrainedModel model = resumed_and_saved(trainer, name, data, settings, 40);
  const Recommender server = trainer.serve(model);

  Queries queries = Queries::over(10);
  for (Index start = 0; start < 10; ++start) queries.add(no_index, walk(start, 2));
  queries.add(no_index, {});
  queries.add(no_index, std::vector<Index>{9, 2, 3}, walk(2, 2));
  const Rankings lists = server.recommend(queries, 1);
  Index hits = 0;
  for (Index start = 0; start < 10; ++start) hits += lists.items.row(start)[0] == walk(start, 3)[2] ? 1 : 0;
  REQUIRE(hits >= 7);
  REQUIRE(lists.items.row(10).size() == 1);
  require_close(lists.scores[11], lists.scores[2], 1e-5);  // Only the last items count.

  // A score does not depend on the other queries of the call.
  Queries mixed = Queries::over(10), alone = Queries::over(10);
  mixed.add(no_index, walk(0, 2));
  for (Queries* some : {&mixed, &alone}) some->add(no_index, walk(7, 1));
  require_close(server.recommend(mixed, 1).scores[1], server.recommend(alone, 1).scores[0], 1e-5);
}

TEST_CASE("A sequence baseline's loss follows the events' weights", "[baselines]") {
  const auto loss = [](std::vector<float> weights) {
    using Model = baselines::Gru4Rec<Tested>;
    const TimedEvents timed{Csr(5, std::vector{0, 3}, walk(0, 3)), {}, std::move(weights)};
    const TrainingData data{timed.items, &timed, Family::sequence};
    return Model(backend(), data, settings_for(Model::describe(), {{"dim", 4}}, {{"negatives", 0}}))
        .gradient()
        .loss();
  };
  require_close(loss({9, 2, 2}), loss({}), 1e-6);
  REQUIRE(std::abs(loss({1, 9, 1}) - loss({})) > 1e-3);
}

TEST_CASE("The sequence baselines refuse settings that do not go together", "[baselines]") {
  REQUIRE_THROWS_WITH(registry().resolve("sasrec", {{"heads", 3}}), says("must divide"));
  REQUIRE_THROWS_WITH(registry().resolve("sine", {{"interests", 11}}), says("prototypes"));
  REQUIRE_THROWS_WITH(registry().resolve("mgnm", {{"interests", 9}, {"lambda", 1}}), says("at most 16"));
}

TEST_CASE("A causal baseline's memory counts a score for each token and negative", "[baselines]") {
  Csr log(10);
  for (Index user = 0; user < 100; ++user) log.push_row(walk(user % 10, 40));
  const Registry<Tested> models = registry();
  const auto bytes = [&](const char* name) {
    return models[name].memory(
        models.resolve(name, {{"negatives", 1 << 20}, {"dim", 1}, {"batch", 64}}).settings, log);
  };
  REQUIRE(bytes("sasrec") > 4.0 * 64 * 10 * (1 << 20));
  REQUIRE(bytes("mind") < 4.0 * 70 * (1 << 20));
}

#ifndef DRREC_TEST_CUDA
TEST_CASE("Each sequence baseline gives the same bits on any number of threads", "[baselines]") {
  const std::string name = GENERATE(each_name());
  CAPTURE(name);
  require_repeatable(registry(), name, {.users = 100, .items = 300, .events_per_user = 12},
                     {{"dim", 20}, {"teacher_epochs", 1}, {"lambda", 1}});
}
#endif

}  // namespace drrec::test::sequence_training
