#include "commands.hpp"
#include "drrec/data/synthetic.hpp"
#include "drrec/io/schema.hpp"
#include "support/catch.hpp"

namespace drrec::test::commands {

TEST_CASE("A C++ caller's requests are checked as the program's flags are", "[workflow]") {
  Cpu cpu({.threads = 1});
  const workflow::Session session{Trainer(cpu, built_in_models<Cpu>())};
  const char* log = DRREC_SOURCE_DIR "/tests/cases/grocery.csv";
  REQUIRE_THROWS_WITH(workflow::train(session, {.model = "walk", .train = log, .k = {}}), says("`k`"));
  REQUIRE_THROWS_WITH(workflow::train(session, {.model = "walk", .train = log, .eval_users = 0}),
                      says("`eval_users`"));
  REQUIRE_THROWS_WITH(workflow::search(session, {.log = log, .budget = 0}), says("`budget`"));

  const TrainedModel model = workflow::train(session, {.model = "walk", .train = log}).model;
  const auto ignore = [](std::string_view /*owner*/, const Recommendations& /*list*/) { return true; };
  REQUIRE_THROWS_WITH(workflow::recommend(session, model, {}, ignore), says("in one way"));
  REQUIRE_THROWS_WITH(workflow::recommend(session, model, {{.ids = {"c0"}, .all = true}}, ignore),
                      says("in one way"));
  REQUIRE_THROWS_WITH(workflow::explain(session, model, {"p8", "nobody", {"p150"}}, compiled::encoders()),
                      says("no user"));
}

TEST_CASE("An untrained model is not frozen, and a model by name keeps seen items as it should",
          "[workflow]") {
  Cpu cpu({.threads = 1});
  const SyntheticLog log = synthetic_log({.users = 50, .items = 60, .events_per_user = 8});
  DrGnn model(cpu, log.train, {.dim = 4, .lr = 1e30});
  REQUIRE_THROWS_WITH(freeze(model, log.train), says("untrained"));
  REQUIRE(fit(model, {.epochs = 5}).best_epoch == 0);
  REQUIRE_THROWS_WITH(freeze(model, log.train), says("untrained"));

  const Trainer trainer(cpu, built_in_models<Cpu>());
  const TrainingSet data(log.train, nullptr, {.validation = &log.train});
  REQUIRE_THROWS_WITH(
      train_model(trainer, "mf", TrainingSet(log.train, nullptr), {.settings = {{"lr", 1e30}}, .epochs = 5}),
      says("diverged"));
  const TrainedModel again = train_model(trainer, "buy-again", data).model;
  REQUIRE(again.keep_seen);
  REQUIRE(again.validation["ndcg@20"].as<double>() > 0.9);
  REQUIRE_FALSE(train_model(trainer, "buy-again", TrainingSet(log.train, nullptr, {.keep_seen = false}))
                    .model.keep_seen);
}

TEST_CASE("A filter survives being written as text", "[workflow]") {
  const Where where =
      parse_where(where_text({"a b", {"x,y", "say \"hi\"", "=1", "plain"}, Where::Test::not_equal}));
  REQUIRE(where.column == "a b");
  REQUIRE(where.values == std::vector<std::string>{"x,y", "say \"hi\"", "=1", "plain"});
  REQUIRE(where.test == Where::Test::not_equal);
}

}  // namespace drrec::test::commands
