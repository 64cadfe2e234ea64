#include "programs/small_files.hpp"

namespace drrec::test {

TEST_CASE_METHOD(SmallFiles,
                 "auto's configuration gives its model again, and the test file changes neither") {
  const Words family = GENERATE(Words{"--shift", "popularity", "--trials", "8"},
                                Words{"--family", "sequence", "--trials", "4", "--k", "50"});
  const Words words = Words{"auto", train, "--dim", "8", "--min-count", "2", "--threads", "1"} + family;
  const Json result = run_json(words + Words{"--test", test_file, "--out", folder.path() / "a"});
  const Json other = run_json(words + Words{"--test", valid, "--out", folder.path() / "b"});
  REQUIRE(other["config"] == result["config"]);
  REQUIRE(other["test"] != result["test"]);
  REQUIRE((folder.read("b/model.safetensors") == folder.read("a/model.safetensors")));
  REQUIRE(std::ranges::count(folder.read("a/trials.tsv"), '\n') == std::ssize(result["trials"]) + 1);
  REQUIRE_THAT(folder.read("a/report.html"), says("<h1>" + result["verdict"].get<std::string>()));

  const std::string metric = family[0] == "--shift" ? "ndcg@20" : "recall@50";
  const double lead = result["test"][metric].get<double>() - result["baseline"]["test"][metric].get<double>();
  REQUIRE(std::abs(result["gain"]["mean"].get<double>() - lead) < 1e-12);
  const double over_simple =
      result["test"][metric].get<double>() - result["simple"]["test"][metric].get<double>();
  REQUIRE(std::abs(result["gain_over_simple"]["mean"].get<double>() - over_simple) < 1e-12);

  const Outcome again = run("drrec", {"train", "--config", folder.path() / "a/config.json", "--test",
                                      test_file, "--k", metric.substr(metric.find('@') + 1), "--out",
                                      folder.path() / "again", "--json", "--quiet", "--threads", "1"});
  REQUIRE(again.err.empty());
  REQUIRE(Json::parse(again.out)["test"] == result["test"]);
  REQUIRE(run_json({"recommend", folder.path() / "again", "--all"}) ==
          run_json({"recommend", folder.path() / "a/model.safetensors", "--all"}));
}

TEST_CASE_METHOD(SmallFiles, "auto validates on --valid, and refuses what is wrong before it searches") {
  const Json result =
      run_json({"auto", train, "--valid", valid, "--trials", "3", "--out", folder.path() / "a"});
  REQUIRE(run_json({"evaluate", folder.path() / "a/model.safetensors", "--test", valid})["test"] ==
          result["valid"]);
  REQUIRE(result["gain"]["on"] == "valid");
  const std::string config = folder.path() / "a/config.json";
  run_json({"train", "--config", config, "--out", folder.path() / "again"});
  REQUIRE(run_json({"recommend", folder.path() / "again", "--all"}) ==
          run_json({"recommend", folder.path() / "a/model.safetensors", "--all"}));
  require_failure({"train", "--config", config, "--out", config}, 2, "also --config");
  require_failure({"auto", train, "--valid", folder.write("other", "u1 x\n")}, 1, "name items alike");
  require_failure({"auto", train, "--budget", "ten"}, 2, "such as 90s, 10m");
  require_failure({"auto", train, "--out", train}, 1, "cannot make this folder");
  require_failure({"auto", train, "--test", folder.path() / "none"}, 1, "No such file");
  require_failure({"auto", folder.write("one", "1 2\n")}, 1, "too little data");
}

TEST_CASE_METHOD(SmallFiles, "auto says when a simple model is enough, and its file holds no other") {
  const std::string model = folder.path() / "a/model.safetensors";
  const Json result = run_json(
      {"auto", train, "--models", "walk", "--trials", "5", "--max-dim", "8", "--out", folder.path() / "a"});
  REQUIRE(result["winner"] == "walk");
  REQUIRE_THAT(result["verdict"].get<std::string>(),
               says("A simple model is all that you need: Walk beats the best sellers by"));
  REQUIRE_THAT(folder.read("a/report.html"), says("One query, ms"));
  require_failure({"export", model, "--out", folder.path() / "vectors"}, 1,
                  "has no vectors that give its scores");
  const Json robust = run_json({"auto", train, "--models", "drgnn", "--trials", "12", "--max-dim", "8"});
  REQUIRE_THAT(robust["robustness"].get<std::string>(), says("otherwise equal settings"));
  REQUIRE_THAT(run("drrec", {"auto", train, "--trials", "3", "--dim", "4"}).err,
               says("No simple model but popularity"));
}

TEST_CASE("weights come from a column, a half-life needs times, and auto notices repeats") {
  TemporaryFolder folder;
  std::string rows = "user,item,time,quantity\n";
  for (int n = 0; n < 900; ++n) {
    rows += std::to_string(n % 30) + ",i" + std::to_string(n % 90) + ',' +
            std::to_string(1'700'000'000 + 1000 * n) + (n == 7 ? ",\"9,5\"\n" : ",1\n");
  }
  const std::string log = folder.write("log.csv", rows), model = folder.path() / "model";
  run_json({"train", "buy-again", "--train", log, "--weight-column", "quantity", "--out", model});
  REQUIRE(run_json({"recommend", model, "--user", "7"})["lists"][0]["items"][0]["item"] == "i7");
  run_json({"train", "blend", "--train", log, "--parts",
            "buy-again half_life=0.5 weight=1 + mf epochs=5 weight=0", "--out", model});
  REQUIRE(run_json({"recommend", model, "--all", "--k", "3"})["lists"][7]["items"] ==
          run_json({"recommend", model, "--histories", log, "--k", "3"})["lists"][7]["items"]);
  REQUIRE(run_json({"recommend", model, "--user", "8", "--k", "1"})["lists"][0]["items"][0]["item"] == "i68");
  require_failure({"similar", model, "--item", "i8"}, 1, "has no vectors");
  require_failure({"train", "walk", "--train", folder.write("bad.csv", rows + "1,i1,1700000000,two\n"),
                   "--weight-column", "quantity"},
                  1, ":902: the weight \"two\"");
  require_failure({"train", "walk", "--train", log, "--time-column", "none", "--half-life", "30d"}, 2,
                  "--half-life needs a log with times");
  const Words checkpointed{
      "train", "mf", "--train", log, "--epochs", "2", "--checkpoint", folder.path() / "state", "--resume"};
  run_json(checkpointed + Words{"--weight-column", "quantity"});
  require_failure(checkpointed, 1, "the event weights was");
  REQUIRE_THAT(run("drrec", {"auto", folder.write("more.csv", rows + "1,i2,1800000000,1\n"), "--shift",
                             "timeline", "--trials", "3"})
                   .err,
               says("99% of the held-out pairs are repeats"));
}

TEST_CASE_METHOD(SmallFiles, "--config gives flags that the command line overrides") {
  const auto with = [&](const std::string& text) {
    return Words{
        "train", "--train", train, "--test", test_file, "--config", folder.write("config.json", text)};
  };
  const Words words = with(
      "\xEF\xBB\xBF{\"model\": \"mf\", // A note.\r\n\"epochs\": 3, \"k\": [5, 7], \"keep_seen\": true}");
  const Json result = run_json(words);
  REQUIRE(result["test"] == run_json(command("mf", {"--epochs", "3", "--k", "5,7", "--keep-seen"}))["test"]);
  const Json overridden = run_json(words + Words{"--epochs", "2", "drgnn"});
  REQUIRE(overridden["epochs"] == 2);
  REQUIRE(overridden["model"] == "drgnn");
  require_failure(with(R"({"model": "mf", "dims": 3})"), 2, "train has no flag \"dims\"");
  require_failure(with(R"({"model": "mf", "dim": -3})"), 2, "--dim");
  require_failure(with(R"({"model": "mf", "dim": [[3]]})"), 2, "list of values");
  require_failure(with("dim = 3"), 2, "must be JSON");
}

TEST_CASE("a report has its plots and its baseline, and IDs and file names stay text in it") {
  TemporaryFolder folder;
  std::string rows = "user,item\n";
  for (int n = 0; n < 3000; ++n) {
    rows +=
        std::to_string(n % 250) + (n < 250 ? ",<script>&\xFF\n" : ",i" + std::to_string(n * n % 97) + '\n');
  }
  const std::string log = folder.write("<img src=x>.csv", rows), model = GENERATE("drgnn", "desmil");
  run_json({"train", model, "--train", log, "--dim", "4", "--report", folder.path() / "report"});
  const std::string page = folder.read("report");
  REQUIRE_THAT(page, says("&#60;script&#62;&#38;\\xff") && says("&#60;img src=x&#62;.csv"));
  REQUIRE_THAT(page, !says("<script") && !says("<img") && !says("http") && !says("nan"));
  REQUIRE_THAT(
      page, says(model == "drgnn" ? "LightGCN has" : "ComiRec-SA has") && says("The best-seller list has"));
  REQUIRE_THAT(page, says(model == "drgnn" ? "Edge weights" : "Dependence between interests"));

  run_json({"train", model, "--train", log, "--epochs", "1", "--report", folder.path() / "report"});
  REQUIRE_THAT(folder.read("report"), says("<h1>No verdict") && says("training loss"));
}

}  // namespace drrec::test
