#include "drrec/io/store/checkpoint_file.hpp"
#include "drrec/io/store/model_file.hpp"
#include "drrec/search/search.hpp"
#include "drrec/train/update.hpp"
#include "models/least_squares.hpp"
#include "support/checks.hpp"
#include "support/files.hpp"
#include "support/served.hpp"

namespace drrec::test::own_model {

/// Users of one parity pick items of that parity, so a model that learns anything beats popularity.
inline Log two_groups() {
  Log log{40, 30};
  for (Index user = 0; user < 40; ++user) {
    for (Index n = 0; n < 10; ++n) {
      log.users.push_back(user);
      log.items.push_back(2 * ((user + 2 * n) % 15) + user % 2);
    }
  }
  return log;
}

inline Rankings lists_of(const Trainer& trainer, const TrainedModel& model) {
  Queries queries = Queries::over(model.items());
  add_user(queries, model, 1, false);
  add_history(queries, std::vector{0, 2}, false);
  return trainer.serve(model).recommend(queries, 5);
}

TEST_CASE("A user's own model is trained by name, checkpointed, saved, served, updated and searched",
          "[registry][docs]") {
  using B = Tested;
  B& backend = test::backend();
  const Log log = two_groups();
  const TemporaryFolder folder;

  drrec::Registry<B> models;  // Or drrec::built_in_models<B>().
  models.add<shop::LeastSquares<B>>();
  const drrec::Trainer trainer(backend, models);
  const drrec::TrainingSet data(log, nullptr);
  const drrec::TrainResult result =
      drrec::train_model(trainer, "least-squares", data, {.settings = {{"dim", 2}}, .epochs = 40});

  const std::vector<EpochReport>& history = result.fit.value().history;
  const auto error = [](const EpochReport& epoch) {
    return epoch.metrics["mean_squared_error"].as<double>();
  };
  REQUIRE(error(history.front()) > 0.9);
  REQUIRE(error(history.back()) < 0.2);

  const CheckpointFile file(folder.path() / "state", {.resume = true});
  train_model(trainer, "least-squares", data, {.settings = {{"dim", 2}}, .epochs = 15, .checkpoint = &file});
  const TrainResult resumed = train_model(trainer, "least-squares", data,
                                          {.settings = {{"dim", 2}}, .epochs = 40, .checkpoint = &file});
  REQUIRE(resumed.resumed_at == 15);
  for (const Index epoch : {0, 39})
    require_close(error(resumed.fit->history[epoch]), error(history[epoch]), 1e-5);

  save_model(folder.path() / "model", result.model);
  const TrainedModel loaded = load_model(folder.path() / "model");
  REQUIRE(loaded.settings() == result.model.settings());
  const Rankings lists = lists_of(Trainer(backend, Registry<B>()), loaded);
  REQUIRE(lists.scores == lists_of(trainer, result.model).scores);
  for (const Index item : lists.items.row(0)) REQUIRE(item % 2 == 1);
  for (const Index item : lists.items.row(1)) REQUIRE(item % 2 == 0);

  Ids grown = loaded.ids;
  grown.users.add("guest");
  const Log next{41, 30, {40, 40}, {1, 3}};
  const TrainedModel updated = update_model(trainer, loaded, next, grown, {.epochs = 2}).model;
  Queries guest = Queries::over(30);
  add_user(guest, updated, 40, false);
  const Rankings for_guest = trainer.serve(updated).recommend(guest, 5);
  for (const Index item : for_guest.items.row(0)) REQUIRE(item % 2 == 1);

  if (!std::same_as<B, Cpu>) return;  // The search adds nothing on a GPU, and is slow under the emulator.
  Ids ids;
  for (Index n = 0; n < 40; ++n) ids.users.add(std::to_string(n));
  for (Index n = 0; n < 30; ++n) ids.items.add(std::to_string(n));
  const AutoResult found =
      auto_fit(trainer, log, ids, {.most_trials = 5, .dim = 2, .models = {"least-squares"}});
  REQUIRE(found.model.settings()["model"] == "least-squares");
  REQUIRE(std::ranges::any_of(
      found.trials, [](const Trial& trial) { return trial.settings.number_or("weight", 0) == 0.3; }));
}

/// Recommends the item whose number follows one of the history.
struct NextNumber {
  static Description describe() { return {"next", "Next"}; }
  NextNumber(Tested& /*backend*/, const TrainingData& data, const Settings& /*settings*/)
      : next(data.events.cols()) {
    for (Index item = 0; item < next.cols(); ++item) next.push_row(std::vector{(item + 1) % next.cols()});
  }
  [[nodiscard]] Form freeze() const { return item_to_item_form(next, std::vector<float>(next.entries(), 1)); }
  Csr next;
};

/// Scores an item by its number.
struct HighNumbers {
  static Description describe() { return {"high", "High"}; }
  HighNumbers(Tested& /*backend*/, const TrainingData& data, const Settings& /*settings*/)
      : scores(data.events.cols()) {
    std::iota(scores.begin(), scores.end(), 0.F);
  }
  [[nodiscard]] Form freeze() const { return prior_form(scores); }
  std::vector<float> scores;
};

/// Items are the axes, and a query is the vector of the history's last item, lengthened by a saved factor.
struct LastItem {
  struct Encoder {
    Encoder(Tested& /*backend*/, const Settings& /*settings*/, const Form& form)
        : factor(form.tensors.get<float>("factor")[0]) {}
    Matrix<float, Tested> encode(Tested& on, const Csr& histories,
                                 MatrixOn<const float, Tested> table) const {
      std::vector<Index> last(histories.rows());
      for (Index q = 0; q < histories.rows(); ++q)
        last[q] = histories.columns()[histories.offsets()[q + 1] - 1];
      Matrix<float, Tested> queries(on, histories.rows(), table.cols());
      ops::gather_rows(on, table, Buffer<Index, Tested>(on, last), queries);
      ops::add_scaled(on, factor - 1, queries, queries);
      on.synchronize();
      return queries;
    }
    float factor;
  };

  static Description describe() { return {"last", "Last"}; }
  LastItem(Tested& /*backend*/, const TrainingData& data, const Settings& /*settings*/)
      : items(data.events.cols()) {}
  [[nodiscard]] Form freeze() const {
    Form form =
        encoder_form(backend(), upload<float>(HostMatrix<float>(HostMatrix<float>::Identity(items, items))));
    form.tensors.add("factor", std::vector{3.F});
    return form;
  }
  Index items;
};

TEST_CASE("Models of the other forms are fitted in one pass, saved and served", "[registry]") {
  Registry<Tested> models;
  models.add<NextNumber>();
  models.add<HighNumbers>();
  models.add<LastItem>();
  const Trainer trainer(backend(), models);
  const TrainingSet data(two_groups(), nullptr);
  const TemporaryFolder folder;
  const auto stored = [&](const char* name) {
    const TrainResult result = train_model(trainer, name, data);
    REQUIRE_FALSE(result.fit);
    save_model(folder.path() / name, result.model);
    return load_model(folder.path() / name);
  };
  const auto best_for = [&](const TrainedModel& model, const std::vector<Index>& history) {
    Queries queries = Queries::over(model.items());
    add_history(queries, history, true);
    const Rankings lists = trainer.serve(model).recommend(queries, 1);
    return std::pair(lists.items.columns()[0], lists.scores[0]);
  };
  REQUIRE(best_for(stored("next"), {7}) == std::pair(8, 1.0));
  REQUIRE(best_for(stored("high"), {7}) == std::pair(29, 29.0));
  REQUIRE(best_for(stored("last"), {7, 4}) == std::pair(4, 3.0));

  REQUIRE_THROWS_WITH(Scorer<Tested>(backend(), stored("last")), says("\"last\" needs an encoder"));
  REQUIRE_THROWS_WITH(train_model(trainer, "nxet", data), says("no model named \"nxet\""));
  REQUIRE_THROWS_WITH(train_model(trainer, "next", data, {.settings = {{"dim", 2}}}), says("no option"));
  REQUIRE_THROWS_WITH(models.add<NextNumber>(), says("already has a model"));
}

}  // namespace drrec::test::own_model
