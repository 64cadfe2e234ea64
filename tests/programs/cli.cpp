#include "programs/small_files.hpp"

namespace drrec::test {

TEST_CASE("train scores popularity as worked out by hand") {
  TemporaryFolder folder;
  // By popularity: a, b, c, d. The list of user 4 is b, c, and the truth b, d and the unknown z.
  const auto train = folder.write("train", "1 a\n1 b\n1 c\n2 a\n2 b\n3 a\n3 b\n3 c\n3 d\n4 a\n4 a\n");
  const auto test = folder.write("test", "4 b\n4 d\n4 z\n");
  const Json result = run_json({"train", "popularity", "--train", train, "--test", test, "--k", "2,3"});
  REQUIRE(result["events"] == 10);
  REQUIRE(std::abs(result["test"]["ndcg@2"].get<double>() - 0.6131) < 1e-4);
  REQUIRE(result["test"]["precision@2"] == 0.5);
  REQUIRE(result["test"]["recall@2"] == 1.0 / 3);
  REQUIRE(result["test"]["recall@3"] == 2.0 / 3);
  REQUIRE(result["test"]["hit@2"] == 1.0);
  REQUIRE(result["test"]["unknown_item_pairs"] == 1);
  const Json kept =
      run_json({"train", "popularity", "--train", train, "--test", test, "--k", "1", "--keep-seen"});
  REQUIRE(kept["test"]["hit@1"] == 0.0);
}

TEST_CASE_METHOD(SmallFiles,
                 "every model trains for exactly --epochs, and beats popularity under the shift") {
  const std::string model = GENERATE("drgnn", "lightgcn", "mf", "desmil", "comirec");
  const Json result = run_json(command(model, {"--epochs", "20"}));
  CAPTURE(model);
  REQUIRE(result["epochs"] == 20);
  REQUIRE(result["best_epoch"] == 20);
  REQUIRE(result["step_seconds"] > 0);
  REQUIRE(result["evaluation_seconds"] > 0);
  REQUIRE(result["hsic_seconds"].is_number() == (model == "desmil"));
  REQUIRE(result["history"][0].contains("hsic") == (model == "desmil"));
  REQUIRE(result["test"]["ndcg@20"] > run_json(command("popularity", {}))["test"]["ndcg@20"]);
}

TEST_CASE_METHOD(SmallFiles, "each option that models lists is a flag of train, and errors name the flag") {
  const Json models = run_json({"models"})["models"];
  REQUIRE(models.size() >= 3);
  const std::string help = run("drrec", {"train", "--help"}).out;
  for (const Json& model : models) {
    for (const Json& option : model["options"]) REQUIRE_THAT(help, says(option["flag"].get<std::string>()));
  }
  require_failure(command("drgnn", {"--add-edges-every", "0"}), 2, "--add-edges-every");
  require_failure({"models", "drgn"}, 2, "drgnn");
}

TEST_CASE_METHOD(SmallFiles, "baselines are the models with parts left out") {
  const auto metrics_of = [&](const std::string& model, const Words& flags) {
    return run_json(command(model, flags + Words{"--epochs", "7"}))["test"];
  };
  REQUIRE(metrics_of("lightgcn", {}) == metrics_of("drgnn", {"--no-dro", "--gamma", "0"}));
  REQUIRE(metrics_of("mf", {}) == metrics_of("lightgcn", {"--layers", "0"}));
  REQUIRE(metrics_of("comirec", {}) == metrics_of("desmil", {"--lambda", "0"}));
}

TEST_CASE_METHOD(SmallFiles, "each flag of a model changes it") {
  const auto last_loss = [&](const std::string& model, const Words& flags) {
    return run_json(command(model, flags + Words{"--epochs", model == "drgnn" ? "7" : "2"}))["history"]
        .back()["loss"];
  };
  const auto require_changes = [&](const std::string& model, const Words& base, const Words& flags) {
    const Json unchanged = last_loss(model, base);
    for (const std::string& flag : flags) {
      CAPTURE(model, flag);
      REQUIRE(last_loss(model, base + Words{flag}) != unchanged);
    }
  };
  require_changes("drgnn", {},
                  {"--dim=7", "--lr=0.01", "--tau=2", "--l2=0.1", "--layers=1", "--loss=softmax", "--alpha=1",
                   "--no-dro", "--gamma=0.3", "--candidates=5", "--seed=2"});
  require_changes("drgnn", {"--loss=softmax", "--gamma=0"}, {"--negatives=3", "--normalization=every-row"});
  require_changes(
      "desmil", {},
      {"--dim=7", "--lr=0.01", "--tau=2", "--negatives=9", "--batch=50", "--interests=3", "--lambda=100",
       "--history-length=3", "--dropout=0", "--lazy-adam", "--recipe=paper", "--seed=2"});
}

TEST_CASE_METHOD(SmallFiles, "with --valid the kept model scores exactly the best metric that was logged") {
  const bool graph = GENERATE(true, false);
  const Json result =
      run_json(command(graph ? "drgnn" : "desmil", {"--valid", valid, "--patience", "2", "--k", "20,50"}));
  double best = 0;
  for (const Json& epoch : result["history"]) best = std::max(best, epoch.value("valid", 0.0));
  REQUIRE(result["stopped_by"] == "patience");
  REQUIRE(result["epochs"].get<int>() - result["best_epoch"].get<int>() == (graph ? 40 : 2));
  REQUIRE(result["valid"][graph ? "ndcg@20" : "recall@50"] == best);
}

TEST_CASE_METHOD(SmallFiles, "with neither --valid nor --epochs it chooses the epochs and trains again") {
  const std::string model = GENERATE("lightgcn", "comirec");
  const Outcome outcome = run("drrec", command(model, {"--json", "--patience", "1", "--no-tune"}));
  REQUIRE_THAT(outcome.err, says("holding out"));
  const Json result = Json::parse(outcome.out);
  REQUIRE(result["valid"]["users"] > 0);
  REQUIRE(result["test"] == run_json(command(model, {"--epochs", result["epochs"].dump()}))["test"]);
}

TEST_CASE_METHOD(SmallFiles, "neither the test file nor the thread count changes the model") {
  const std::string model = GENERATE("drgnn", "desmil");
  const Words alone{"train", model, "--train", train, "--valid", valid, "--epochs", "6"};
  const Json history = run_json(alone)["history"];
  const auto strangers = folder.write("strangers.txt", "new i1\nnew i2\nnew unheard\nu1 other\n");
  REQUIRE(run_json(alone + Words{"--test", test_file, "--threads", "1"})["history"] == history);
  const Json result = run_json(alone + Words{"--test", strangers, "--threads", "7"});
  REQUIRE(result["history"] == history);
  REQUIRE(result["test"]["new_users"] == 1);
  REQUIRE(result["test"]["unknown_item_pairs"] == 2);
}

TEST_CASE_METHOD(SmallFiles, "a sequence model reads a user a line as it reads pairs") {
  const auto lists = folder.write("lists.txt", as_text(log.train, true));
  REQUIRE(run_json({"train", "desmil", "--train", lists, "--test", test_file, "--epochs", "1"})["test"] ==
          run_json(command("desmil", {"--epochs", "1"}))["test"]);
}

TEST_CASE_METHOD(SmallFiles, "a run that diverges before it has a model gives the error alone") {
  require_failure(command("drgnn", {"--epochs", "30", "--lr", "1e30", "--json"}), 1, "diverged");
  require_failure(command("drgnn", {"--lr", "1e30"}), 1, "diverged");
}

TEST_CASE_METHOD(SmallFiles, "bad usage exits with 2 and names the flag") {
  const std::string flag = GENERATE("--dim=0", "--lr=nan", "--lr=-1", "--gamma=1", "--alpha=0", "--k=0",
                                    "--k=20,x", "--seed=-1", "--epochs=99999999999", "--interests=17",
                                    "--loss=hinge", "--device=tpu", "--threads=1.5", "--unheard");
  require_failure(command("drgnn", {flag}), 2, flag.substr(0, flag.find('=')));
}

TEST_CASE_METHOD(SmallFiles, "other failures name their cause") {
  require_failure({"train", "drgnn"}, 2, "--train");
  require_failure(command("svd", {}), 2, "svd");
  require_failure(command("drgnn", {"--normalization", "every-row"}), 2, "set gamma to 0");
  require_failure({"train", "drgnn", "--train", "no\nsuch"}, 1, "no\\x0asuch: cannot read it");
  require_failure({"train", "drgnn", "--train", folder.write("bad.txt", "1 a\n2 b\n2 c d\n4 d\n")}, 1,
                  "bad.txt:3:");
  require_failure({"train", "desmil", "--epochs", "1", "--train", folder.write("short.txt", "1 a\n2 b\n")}, 1,
                  "longer histories");
  REQUIRE_THAT(run("drrec", command("lightgcn", {"--epochs", "1", "--alpha", "1"})).err,
               says("--alpha has no effect"));
}

TEST_CASE("--device cuda runs on a GPU or says why not", "[devices]") {
  const Outcome outcome = run("drrec", {"demo", "--device", "cuda", "--quiet"});
  REQUIRE_THAT(outcome.status == 0 ? outcome.out : outcome.err,
               says(outcome.status == 0 ? "drgnn" : "--device cpu"));
}

TEST_CASE("an empty value for a list is refused") {
  const std::string log = DRREC_CASES "/grocery.csv";
  for (const char* flag : {"--where", "--k"})
    require_failure({"train", "walk", "--train", log, flag, ""}, 2, "is empty");
}

TEST_CASE("the demo is synthetic, and shows DR-GNN's gain", "[devices]") {
  const Json result = run_json({"demo"});
  const auto ndcg = [&](const char* model) { return result[model]["test"]["ndcg@20"].get<double>(); };
  REQUIRE(result["synthetic"] == true);
  REQUIRE(ndcg("drgnn") > 1.1 * ndcg("lightgcn"));
  for (const char* model : {"drgnn+tags", "desmil+tags", "words+tags"})
    REQUIRE(result[model]["test"]["cold_ndcg@20"] >
            2 * result["drgnn-tags"]["test"]["cold_ndcg@20"].get<double>());
  REQUIRE(ndcg("desmil") > 5 * ndcg("popularity"));
}

}  // namespace drrec::test
