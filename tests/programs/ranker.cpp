// The ranker and event types, from the shell.

#include <fstream>

#include "programs/run.hpp"
#include "support/funnel.hpp"

namespace drrec::test::funnel {
namespace {

struct Shop {
  TemporaryFolder folder;
  std::string log = folder.write("log.csv", funnel_rows()),
              later = folder.write("later.csv", funnel_rows(120, 60, 66)), model = folder.path() / "model",
              out = folder.path() / "out";
};

}  // namespace

TEST_CASE_METHOD(Shop, "train ranker needs only a target, which later commands remember") {
  const Json trained = run_json({"train", "ranker", "--train", log, "--test", later, "--target", "buy",
                                 "--shift", "timeline", "--windows", "3", "--k", "1", "--out", model});
  REQUIRE(trained["test"]["recall@1"] > 0.85);
  REQUIRE((trained["second_stage"]["windows"] == 3 && trained["second_stage"]["function"] != "auto"));
  REQUIRE(run_json({"evaluate", model, "--test", later, "--k", "1"})["test"] == trained["test"]);
  REQUIRE(run_json({"drift", model, "--events", later})["test"]["users"] == 120);
  const Json facts = run_json({"inspect", model});
  REQUIRE(facts["event_types"][2] ==
          Json{{"type", "buy"}, {"events", 1080}, {"weight", 1}, {"is_target", true}});
  REQUIRE(facts["second_stage"] == trained["second_stage"]);

  require_failure({"evaluate", model, "--test", later, "--target", "byu", "--keep-all-rows"}, 1,
                  "no event is of the type to predict");
  run_json({"train", "ranker", "--train", log, "--parts", "walk", "--report", out});
  REQUIRE_THAT(folder.read("out"), says("What the ranker relies on"));

  const std::string visit =
      folder.write("visit.csv", "user,item,event\nx,i2,view\nx,i4,view\nx,i4,cart\nx,i6,buy\n");
  const Json items = run_json({"recommend", model, "--histories", visit, "--k", "1000"})["lists"][0]["items"];
  REQUIRE((items[0]["item"] == "i4" && items.size() == 199));
  REQUIRE(run_json({"similar", model, "--item", "i2", "--k", "3"})["lists"][0]["items"].size() == 3);
  REQUIRE(run_json({"update", model, "--events", later, "--out", model})["events"] == 600);
  require_failure({"update", model, "--events",
                   folder.write("plain.csv", "user,item,time\nu1,i1,1710000000\n"), "--out", model},
                  1, "--event-column");
}

TEST_CASE_METHOD(Shop, "split keeps the types and the impressions, and may replace such files") {
  run_json({"split", log, "--out", out});
  run_json({"split", log, "--shift", "timeline", "--target", "buy", "--out", out});
  Words rows;
  for (const char* part : {"out/train.tsv", "out/valid.tsv", "out/test.tsv"})
    rows = rows + sorted_lines(folder.read(part));
  const auto count = [&](const char* type) {
    return std::ranges::count_if(rows, [&](const std::string& row) { return row.ends_with(type); });
  };
  REQUIRE((count("\tbuy") == 1080 && count("\tview") == 3600 && count("\timpression") == 1200));
}

TEST_CASE_METHOD(Shop, "auto finds the types' weights, and keeps a single model that a ranker only equals") {
  const Json found = run_json(
      {"auto", log, "--target", "buy", "--shift", "timeline", "--trials", "10", "--models", "walk,ranker"});
  REQUIRE(found["config"]["event-weights"] == "cart=30");
  REQUIRE(found["choices"].back()["valid"] == found["choices"][0]["valid"]);
  REQUIRE(found["winner"] == "walk");
}

TEST_CASE_METHOD(Shop, "auto takes a ranker that gains, and its configuration gives it again") {
  const Json found = run_json({"auto", log, "--target", "buy", "--event-weights", "cart=1", "--shift",
                               "timeline", "--trials", "12", "--dim", "8", "--out", out});
  REQUIRE(found["winner"] == "ranker");
  REQUIRE(found["choices"].back()["model"] == "Ranker, robust");
  REQUIRE(found["second_stage"]["function"] == "linear");  // It finds all that there is to find.
  REQUIRE_THAT(folder.read("out/report.html"), says("What the ranker relies on") && says("&#34;cart&#34;"));
  run_json({"train", "--config", out + "/config.json", "--out", model});
  REQUIRE(run_json({"recommend", model, "--all"})["lists"] ==
          run_json({"recommend", out + "/model.safetensors", "--all"})["lists"]);
}

TEST_CASE_METHOD(Shop, "auto combines the sequence family too, on new users") {
  const Json found = run_json({"auto", log, "--shift", "random", "--family", "sequence", "--models",
                               "walk,popularity,blend,ranker", "--trials", "10"});
  REQUIRE(found["choices"].back()["model"] == "Ranker, network");
  REQUIRE(run_json({"train", "ranker", "--train", log, "--shift", "random", "--family", "sequence",
                    "--target", "buy", "--k", "3", "--parts",
                    "walk + buy-again + desmil dim=8 negatives=20 epochs=2"})["valid"]["recall@3"] > 0.4);
}

}  // namespace drrec::test::funnel
