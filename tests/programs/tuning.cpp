// The options that `train` chooses, and what a new user gets from the README's commands.

#include <iterator>

#include "programs/run.hpp"
#include "support/seasons.hpp"

namespace drrec::test::tuning {
namespace {

struct Shop {
  TemporaryFolder folder;
  std::string log = folder.write("orders.csv", seasonal_rows()), model = folder.path() / "model";

  /// It trains on all but the last week.
  Json train(const Words& flags) const {
    return run_json(Words{"train"} + flags + Words{"--train", log, "--until", "2024-04-23", "--out", model});
  }

  double ndcg_in_last_week() const {
    return run_json({"evaluate", model, "--test", log, "--since", "2024-04-23"})["test"]["ndcg@20"];
  }

  std::string lists() const { return run("drrec", {"recommend", model, "--all", "--k", "5"}).out; }
};

}  // namespace

TEST_CASE_METHOD(Shop, "train chooses options that beat the defaults, and its flags give the same model") {
  const Words name = GENERATE(Words{"walk"}, Words{"ease"}, Words{"drgnn"}, Words{"desmil", "--dim", "16"});
  CAPTURE(name);
  const Json untuned = train(name + Words{"--no-tune"});
  REQUIRE(!untuned.contains("chosen"));
  const double before = ndcg_in_last_week();

  const Outcome tuned =
      run("drrec", Words{"train"} + name + Words{"--train", log, "--until", "2024-04-23", "--out", model});
  REQUIRE(ndcg_in_last_week() > 1.1 * before);
  const std::string chosen_lists = lists();
  REQUIRE_THAT(tuned.out, says("\nchosen: --") && says("--half-life ") && says("for the best sellers"));
  const std::size_t start = tuned.out.find("chosen:") + 7;
  std::istringstream flags(tuned.out.substr(start, tuned.out.find('\n', start) - start));
  const Json again = train(name + Words(std::istream_iterator<std::string>(flags), {}));
  REQUIRE((!again.contains("chosen") && !again.contains("shift")));
  REQUIRE((lists() == chosen_lists));
}

TEST_CASE_METHOD(Shop, "train leaves given options, recipes and whole configurations as they are") {
  const Json chosen =
      train({"drgnn", "--loss", "bpr", "--half-life", "9", "--trend", "0", "--lr", "0.05"})["chosen"];
  for (const char* given : {"loss", "half-life", "trend", "lr", "beta1"}) REQUIRE(!chosen.contains(given));
  REQUIRE(chosen["epochs"] > 0);
  const Json options = run_json({"inspect", model})["options"];
  REQUIRE((options["loss"] == "bpr" && options["half_life"] == 9 && options["trend"] == 0 &&
           options["lr"] == 0.05));

  REQUIRE(!train({"drgnn", "--epochs", "3"}).contains("chosen"));
  REQUIRE(!train({"desmil", "--recipe", "paper", "--dim", "4", "--hidden", "4", "--negatives", "8",
                  "--patience", "1"})
               .contains("chosen"));
  REQUIRE(!train({"popularity"}).contains("shift"));
  const std::string whole = folder.write("whole.json", R"({"model": "walk", "family": "graph", "power": 1,
      "user-damping": 1, "second-step": 0, "neighbours": 200})");
  REQUIRE(!train({"--config", whole}).contains("shift"));
  REQUIRE(train({"chebyshev", "--flatness", "2"}).contains("chosen"));
  const Json sampled = train({"mf", "--dim", "4", "--negatives", "1", "--tau", "50"});
  REQUIRE((sampled["chosen"]["loss"] == "softmax" &&
           sampled["warnings"].dump().find("no effect") == std::string::npos));
  // Events that were drawn at random cannot tell how the log ages.
  REQUIRE(!train({"walk", "--shift", "random"})["chosen"].contains("half-life"));
}

TEST_CASE_METHOD(Shop, "a log that is too small to choose options on keeps the defaults") {
  log = folder.write("few.csv", seasonal_rows(1, 30, GENERATE(2, 20)));
  REQUIRE(!train({"walk"}).contains("shift"));
  const std::string own = lists();
  train({"walk", "--no-tune"});
  REQUIRE(lists() == own);
  REQUIRE(!train({"mf", "--dim", "4"}).contains("chosen"));
}

TEST_CASE_METHOD(Shop, "a resumed run chooses options only if it did so at first") {
  const Words flags{"mf", "--dim", "4", "--checkpoint", folder.path() / "state", "--resume"};
  const Json first = train(flags + GENERATE(Words{}, Words{"--no-tune"}));
  const std::string own = lists();
  const Json resumed = train(flags);
  REQUIRE((resumed["resumed_at"] > 0 && resumed.value("chosen", Json()) == first.value("chosen", Json())));
  REQUIRE((lists() == own));
  if (first.contains("chosen"))
    REQUIRE_THAT(run("drrec", Words{"train"} + flags + Words{"--no-tune", "--train", log}).err,
                 says("a run that tuned options"));
}

TEST_CASE_METHOD(Shop, "an update keeps DESMIL's trend, which is that of the whole log") {
  train({"desmil", "--dim", "8", "--half-life", "30", "--trend", "0.8", "--epochs", "3"});
  const double before = ndcg_in_last_week();
  const std::string news =
      folder.write("news.csv", "user,item,time\nu1,i300,1713830000\nu2,i301,1713830001\n");
  run_json({"update", model, "--events", news, "--out", model, "--force"});
  REQUIRE(std::abs(ndcg_in_last_week() / before - 1) < 0.05);
}

TEST_CASE_METHOD(Shop, "DESMIL stops early on the scores that it serves") {
  const Json run = train({"desmil", "--dim", "8", "--half-life", "30", "--trend", "0.3",
                          "--popularity-penalty", "0.05", "--no-tune", "--patience", "1", "--k", "50"});
  REQUIRE(run["validated_history"][run["best_epoch"].get<std::size_t>() - 1]["valid"] ==
          run["valid"]["recall@50"]);
}

TEST_CASE_METHOD(Shop, "the README's commands give a model that beats the best sellers", "[readme]") {
  const std::string all = folder.write("all.csv", seasonal_rows());
  // The last week is kept back, and its first day is the news of the morning.
  const std::string rows = seasonal_rows();
  const auto line_of = [&](const char* time) { return rows.rfind('\n', rows.find(time)) + 1; };
  const std::size_t cut = line_of(",1713830400"), next = line_of(",1713916800");
  folder.write("orders.csv", rows.substr(0, cut));
  folder.write("today.csv", "user,item,time\n" + rows.substr(cut, next - cut));
  std::string products = "item,title\n";
  for (int item = 0; item < 364; ++item)
    products += strings::sentence('i', item, ",kind", item % 4, " mug\n");
  folder.write("products.csv", products);

  const Outcome outcome =
      run_page(DRREC_DOCS "/../README.md", folder, {"./quickstart", "mpirun", "drrec serve"});
  CAPTURE(outcome.err);
  REQUIRE(outcome.status == 0);
  const Json sellers =
      run_json({"backtest", all, "--model", "popularity", "--periods", "1", "--period", "6d"});
  for (const char* file : {"result/model.safetensors", "model.safetensors"}) {
    const Json ours = run_json({"evaluate", folder.path() / file, "--test", all, "--since", "2024-04-24"});
    REQUIRE(ours["test"]["ndcg@20"] > 1.2 * sellers["models"]["best-sellers"]["ndcg@20"].get<double>());
  }
}

}  // namespace drrec::test::tuning
