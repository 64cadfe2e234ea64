// Training, serving and updating with a table of items.

#include "programs/run.hpp"

namespace drrec::test::tables {
namespace {

/// Even users buy teas, and odd ones jams. Items from 40 on have not sold, and 42 is on offer only from 2999.
struct Shop {
  Shop() {
    std::string rows = "user,item,time\n", titles = "item,title,added\n";
    for (int n = 0; n < 360; ++n)
      rows += std::to_string(n % 60) + ',' + std::to_string((n * 7 + n / 60 * 3) % 20 * 2 + n % 2) + ',' +
              std::to_string(1'700'000'000 + 600 * n) + '\n';
    for (int item = 0; item < 44; ++item)
      titles += std::to_string(item) + (item % 2 == 0 ? ",Green tea no" : ",Plum jam no") +
                std::to_string(item) + (item == 42 ? ",2999-01-01\n" : ",\n");
    log = folder.write("log.csv", rows);
    items = folder.write("items.csv", titles);
  }

  Json train(const Words& more) const {
    return run_json(Words{"train"} + more + Words{"--train", log, "--items", items, "--out", model});
  }

  [[nodiscard]] Words listed(const Words& query, const std::string& allowed) const {
    Words found;
    const Json lists = run_json(Words{query[0], model} + Words(query.begin() + 1, query.end()) +
                                Words{"--allow", folder.write("allow", allowed)})["lists"];
    for (const Json& entry : lists[0]["items"]) found.push_back(entry["name"]);
    return found;
  }

  TemporaryFolder folder;
  std::string log, items, model = folder.path() / "model";
};

}  // namespace

TEST_CASE_METHOD(Shop, "an item that has never sold is listed, tested, explained, added and changed") {
  const Words how = GENERATE(Words{"words"}, Words{"drgnn", "--epochs", "20", "--precision", "mixed"},
                             Words{"mf", "--loss", "softmax", "--epochs", "20"},
                             Words{"desmil", "--epochs", "10", "--dim", "16", "--negatives", "20"},
                             Words{"blend", "--parts", "walk weight=1 + words weight=1"});
  CAPTURE(how);
  const std::string test =
      folder.write("test.csv", "user,item,time\n0,40,1800000000\n2,40,1800000000\n1,1,1800000000\n");
  const Json trained = train(how + Words{"--test", test, "--k", "1"});
  REQUIRE(
      (trained["items"] == 44 && trained["test"]["cold_ndcg@1"] == 1 && trained["test"]["cold_users"] == 2));
  REQUIRE(run_json({"evaluate", model, "--test", test, "--k", "1"})["test"] == trained["test"]);
  REQUIRE(listed({"recommend", "--user", "0"}, "40\n41\n42\n") == Words{"Green tea no40", "Plum jam no41"});
  REQUIRE(listed({"recommend", "--history", "43"}, "40\n41\n").at(0) == "Plum jam no41");
  REQUIRE(listed({"similar", "--item", "40"}, "1\n2\n").at(0) == "Green tea no2");
  REQUIRE(run_json({"explain", model, "--history", "2", "--item", "40"})["because"][0]["shared"] ==
          Words{"green", "tea"});

  const Json update = run_json({"update", model, "--out", model, "--items",
                                folder.write("more.csv", "item,title\n50,Fig jam\n41,Black tea\n")});
  REQUIRE((update["new_items"] == 1 && update["events"] == 0));
  REQUIRE(listed({"recommend", "--user", "1"}, "41\n50\n").at(0) == "Fig jam");
  REQUIRE(run_json({"update", model, "--out", model, "--events",
                    folder.write("day.csv",
                                 "user,item,time\n0,40,1700300000\n1,60,1700300000\n")})["events"] == 2);
  REQUIRE(listed({"recommend", "--user", "4"}, "41\n50\n").at(0) == "Black tea");
  REQUIRE(run_json({"inspect", model})["table"]["items"] == 45);
}

TEST_CASE_METHOD(Shop, "a test ranks the items that were added before its end") {
  train({"words"});
  const auto recall = [&](const std::string& time) {
    return run_json({"evaluate", model, "--k", "44", "--test",
                     folder.write("test.csv", "user,item,time\n0,42," + time + '\n')})["test"]["recall@44"];
  };
  REQUIRE((recall("2998-01-01") == 0 && recall("2999-01-02") == 1));
  const std::string test = folder.write("later.csv", "user,item,time\n0,40,1700300000\n2,42,1700300000\n");
  const Json scored = run_json({"evaluate", model, "--test", test})["test"];
  REQUIRE(run_json({"drift", model, "--events", test})["test"] == scored);
  const std::string lists = folder.write("lists", run("drrec", {"recommend", model, "--test", test}).out);
  REQUIRE(run_json({"evaluate", "--lists", lists, "--train", log, "--items", items, "--test",
                    test})["test"]["ndcg@20"] == scored["ndcg@20"]);
  run_json(
      {"update", model, "--out", model, "--items", folder.write("late.csv", "item,added\n2,2999-01-01\n")});
  REQUIRE(listed({"similar", "--item", "40"}, "2\n42\n") == Words{"Green tea no2"});
}

TEST_CASE_METHOD(Shop, "a table whose only cells are runs of codes is no list") {
  const std::string codes = folder.write("codes.tsv", "item\ttitle\n1\tw1 w2 w3\n2\tw2 w5 w6\n3\tw7 w8 w1\n");
  const Json table = run_json({"inspect", "--items", codes})["table"];
  REQUIRE((table["items"] == 3 && table["tokens"] == 2));
}

TEST_CASE_METHOD(Shop, "an update refuses a table that it cannot use") {
  train({"words"});
  require_failure(
      {"update", model, "--out", model, "--items", folder.write("zeros.csv", "item,title\n01,Jam\n02,Tea\n")},
      1, "leading zeros");
  run_json({"train", "mf", "--epochs", "3", "--train", log, "--out", model});
  require_failure({"update", model, "--out", model, "--items", items, "--quiet"}, 1,
                  "train it again with --items");
}

TEST_CASE_METHOD(Shop, "a training with features resumes, and only with the same table") {
  const Words how{GENERATE("drgnn", "desmil"), "--dim", "8"},
      kept{"--checkpoint", folder.path() / "state", "--resume"};
  train(how + Words{"--epochs", "7"});
  const std::string unbroken = folder.read("model");
  train(how + kept + Words{"--epochs", "6"});
  REQUIRE(train(how + kept + Words{"--epochs", "7"})["resumed_at"] == 6);
  REQUIRE(folder.read("model") == unbroken);
  require_failure(Words{"train"} + how + kept +
                      Words{"--epochs", "7", "--train", log, "--items",
                            folder.write("other.csv", folder.read("items.csv").replace(19, 5, "White"))},
                  1, "features");
}

TEST_CASE_METHOD(Shop, "inspect describes a table, and a table that cannot serve is refused") {
  const Json table = run_json({"inspect", log, "--items", items})["table"];
  REQUIRE((table["tokens"] == 4 && table["new_items"] == 4 && table["columns"][2]["kind"] == "added"));
  REQUIRE_THAT(run("drrec", {"inspect", "--items", items}).out, says("\"title\": text, and the names"));
  require_failure({"train", "words", "--train", log}, 2, "needs a table of --items");
  require_failure({"train", "words", "--train", log, "--items", items, "--id-column", "title"}, 1,
                  "none of the log's items");
  require_failure({"train", "words", "--train", log, "--items", items, "--out", items}, 2, "would overwrite");
}

TEST_CASE_METHOD(Shop, "auto searches with a table, and its configuration trains the winner again") {
  const Json found = run_json({"auto", log, "--items", items, "--shift", "timeline", "--trials", "30",
                               "--dim", "8", "--out", folder.path() / "a"});
  REQUIRE_THAT(found["contenders"].dump(), says("words"));

  REQUIRE_THAT(found["features"].get<std::string>(), says("otherwise equal settings"));
  run_json({"train", "--config", folder.path() / "a/config.json", "--out", model});
  REQUIRE(listed({"recommend", "--user", "1"}, "40\n41\n").at(0) == "Plum jam no41");
  REQUIRE(run_json({"recommend", model, "--all"}) ==
          run_json({"recommend", folder.path() / "a/model.safetensors", "--all"}));
}

TEST_CASE_METHOD(Shop, "the example lists an item that has never sold", "[examples]") {
  REQUIRE_THAT(run("new_items", {log, items, "0"}).out, says("Green tea") && !says("no42"));
}

}  // namespace drrec::test::tables
