#include "cpu_models.hpp"
#include "drrec/drrec.hpp"
#include "drrec/io.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/forms.hpp"

namespace drrec::test::searching {

struct NamedLog {
  Log log;
  Ids ids;

  explicit NamedLog(const Csr& events) : log{events.rows(), events.cols()} {
    for (Index item = 0; item < events.cols(); ++item) ids.items.add(std::to_string(item));
    for (Index user = 0; user < events.rows(); ++user) {
      ids.users.add(std::to_string(user));
      log.users.insert(log.users.end(), events.row(user).size(), user);
      log.items.insert(log.items.end(), events.row(user).begin(), events.row(user).end());
    }
  }
};

inline NamedLog shifted_log() {
  return NamedLog(synthetic_log({.users = 60, .items = 200, .events_per_user = 10}).train);
}

TEST_CASE("The example of docs/auto.md picks the best trial, and trains it on the whole log",
          "[docs][auto]") {
  const NamedLog data = shifted_log();
  const Log& log = data.log;
  const Ids& ids = data.ids;
  const TemporaryFolder folder;
  const std::string model_path = folder.path() / "model";
  Cpu cpu({.threads = 1});

  const drrec::AutoResult result =
      drrec::auto_fit(cpu, log, ids, {.shift = drrec::Shift::popularity, .most_trials = 9, .dim = 8});
  drrec::save_model(model_path, result.model);

  REQUIRE(result.trials.size() <= 9);
  REQUIRE(result.trials[0].settings["model"] == "popularity");
  REQUIRE(result.trials[1].settings.includes(
      detail::settings_of(light_gcn({.dim = 8, .precision = Precision::mixed, .shared_by = 256}))));
  const Trial& winner = result.trials[result.winner];
  REQUIRE(std::ranges::count(result.choices, winner.settings, &Choice::settings) == 1);
  for (const Trial& trial : result.trials)
    REQUIRE((trial.figure <= winner.figure || trial.settings.contains("parts")));
  const Recommender validated(result.validated);
  REQUIRE(evaluate(validated, result.validation, 20).ndcg == winner.figure);

  const Settings settings = result.model.settings();
  const TrainResult again =
      train_model(Trainer(cpu, built_in_models<Cpu>()), settings["model"].text(), TrainingSet(log, &ids),
                  {.settings = settings, .epochs = result.epochs});
  REQUIRE(result.whole);
  for (const Trial& trial : result.trials) REQUIRE(trial.settings.number_or("dim", 8) == 8);
  REQUIRE(tensors_of(load_model(model_path).form().with_vectors()) ==
          tensors_of(again.model.form().with_vectors()));
  REQUIRE(result.trials[result.simple].figure > result.trials[0].figure);
  REQUIRE(result.trials[result.simple].best_epoch == 0);
}

TEST_CASE("An interrupted search keeps its best trial, and one out of time has the two baselines", "[auto]") {
  const NamedLog data = shifted_log();
  Cpu cpu({.threads = 1});
  Index done = 0;
  const AutoResult stopped = auto_fit(cpu, data.log, data.ids,
                                      {.dim = 8,
                                       .on_trial = [&](const Trial& /*trial*/) { ++done; },
                                       .interrupted = [&] { return done >= 4; },
                                       .models = {"drgnn"}});
  REQUIRE(stopped.trials.size() == 4);
  REQUIRE_FALSE(stopped.whole);
  REQUIRE(tensors_of(stopped.model.form()) == tensors_of(stopped.validated.form()));

  const AutoResult hurried = auto_fit(cpu, data.log, data.ids, {.budget_seconds = 1e-9});
  REQUIRE(hurried.trials.size() == 2);
  REQUIRE(hurried.trials[1].end == TrialEnd::out_of_time);
  REQUIRE(hurried.trials[1].figure.has_value());
}

TEST_CASE("A trial that fails costs only itself", "[auto]") {
  Csr short_histories(30);  // Too short for the paper's recipe.
  for (Index user = 0; user < 50; ++user)
    short_histories.push_row(std::vector{user % 28, user % 28 + 1, user % 28 + 2});
  const NamedLog data(short_histories);
  Cpu cpu({.threads = 1});
  const AutoResult result =
      auto_fit(cpu, data.log, data.ids,
               {.family = Family::sequence, .most_trials = 6, .dim = 4, .models = {"desmil"}});
  REQUIRE(result.trials.at(4).end == TrialEnd::unsuited);
  REQUIRE(result.trials.at(5).figure.has_value());
  REQUIRE(result.whole);
}

}  // namespace drrec::test::searching
