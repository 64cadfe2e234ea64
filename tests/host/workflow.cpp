#include "commands.hpp"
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
  REQUIRE_THROWS_WITH(workflow::explain(session, model, {"p8", "c0", {"p150"}}, compiled::encoders()),
                      says("not both"));
}

TEST_CASE("A filter survives being written as text", "[workflow]") {
  const Where where =
      parse_where(where_text({"a b", {"x,y", "say \"hi\"", "=1", "plain"}, Where::Test::not_equal}));
  REQUIRE(where.column == "a b");
  REQUIRE(where.values == std::vector<std::string>{"x,y", "say \"hi\"", "=1", "plain"});
  REQUIRE(where.test == Where::Test::not_equal);
}

}  // namespace drrec::test::commands
