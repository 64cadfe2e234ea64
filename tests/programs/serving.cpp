#include <sstream>

#include "programs/small_files.hpp"

namespace drrec::test {

struct SavedFiles : SmallFiles {
  std::string model = folder.path() / "model";

  Json train_and_save(const Words& model_and_flags) const {
    return run_json(
        Words{"train"} + model_and_flags +
        Words{"--train", train, "--test", test_file, "--out", model, "--epochs", "3", "--k", "5,20"});
  }

  [[nodiscard]] std::string printed(const std::string& verb, const Words& more) const {
    const Outcome outcome = run("drrec", Words{verb, model} + more);
    CAPTURE(outcome.err);
    REQUIRE(outcome.status == 0);
    return outcome.out;
  }
};

TEST_CASE_METHOD(SavedFiles, "evaluate gives exactly the metrics that train printed, for every model") {
  const Words words = GENERATE(Words{"drgnn"}, Words{"lightgcn", "--popularity-penalty", "0.3"}, Words{"mf"},
                               Words{"drgnn", "--loss", "softmax", "--keep-seen"}, Words{"desmil"},
                               Words{"comirec", "--recipe", "paper"}, Words{"popularity"});
  // New users, whom the two commands number in different orders, and new items.
  std::string early, late;
  for (int n = 0; n < 400; ++n) {
    const std::string row = "new" + std::to_string(n % 40) + " i" + std::to_string(n * n % 410) + '\n';
    early.insert(0, row);
    late += row;
  }
  valid = folder.write("valid.txt", as_text(log.valid) + early);
  test_file = folder.write("test.txt", late + as_text(log.test));
  const Json trained = train_and_save(words + Words{"--valid", valid});
  std::filesystem::remove(train);
  CAPTURE(words);
  REQUIRE(trained["test"]["new_users"] == 40);
  REQUIRE(run_json({"evaluate", model, "--test", test_file, "--k", "5,20"})["test"] == trained["test"]);
  REQUIRE(run_json({"evaluate", model, "--test", valid, "--k", "5,20"})["test"] == trained["valid"]);
}

TEST_CASE_METHOD(SavedFiles, "the lists of recommend --all score what the model does") {
  const Json own = train_and_save({GENERATE("drgnn", "desmil"), "--valid", valid})["test"];
  const std::string lists = folder.write("lists.tsv", printed("recommend", {"--all"}));
  const Words command{"evaluate", "--lists", lists, "--test", test_file, "--k", "5,20"};
  REQUIRE(run_json(command + Words{"--train", train, "--valid", valid})["test"] == own);
  const Json bare = run_json(command + Words{"--per-user", folder.path() / "each.tsv"})["test"];
  for (const char* metric : {"ndcg@5", "recall@20", "precision@20", "hit@5", "users"})
    REQUIRE(bare[metric] == own[metric]);
  REQUIRE(bare["coverage@20"].is_null());

  std::istringstream each(folder.read("each.tsv"));
  std::string line, user;
  std::getline(each, line);
  REQUIRE(line.starts_with("user\ttruth\tndcg@5\trecall@5\tprecision@5\thit@5\tndcg@20"));
  double total = 0;
  for (double truth = 0, ndcg = 0; each >> user >> truth >> ndcg && std::getline(each, line);) total += ndcg;
  REQUIRE(std::abs(total / own["users"].get<double>() - own["ndcg@5"].get<double>()) < 1e-12);
}

TEST_CASE_METHOD(SavedFiles, "the lists of recommend --test score what the model does, with new users too") {
  const bool sequence = GENERATE(false, true);
  std::string guests;
  for (int n = 0; n < 400; ++n)
    guests += "new" + std::to_string(n % 40) + " i" + std::to_string(n * n % 410) + '\n';
  test_file = folder.write("test.txt", guests + as_text(log.test));
  const Json own = train_and_save({sequence ? "desmil" : "drgnn", "--valid", valid})["test"];
  const Words command =
      Words{"evaluate", "--lists", folder.path() / "lists", "--train", train, "--valid", valid} +
      Words{"--test", test_file, "--k", "5,20", "--family", sequence ? "sequence" : "graph"};
  folder.write("lists", printed("recommend", {"--all"}));
  CHECK_THAT(run("drrec", command).err,
             says("40 test users are not in training") && says("recommend --test"));
  folder.write("lists", printed("recommend", {"--test", test_file}));
  REQUIRE(run_json(command)["test"] == own);
}

struct BracketedIds : SavedFiles {
  BracketedIds() {
    const std::string events =
        folder.write("log", "user\titem\n7\ta\n7\tb\n[7]\t[a]\n[7]\tb\n8\ta,b\n8\tc\n");
    run_json({"train", "drgnn", "--train", events, "--out", model, "--epochs", "2"});
  }
};

TEST_CASE_METHOD(BracketedIds, "an ID in brackets is no list of IDs") {
  const Json lists = run_json({"recommend", model, "--user", "[7]", "8", "--user", "7"})["lists"];
  CHECK(lists[0]["user"] == "[7]");
  CHECK(lists.size() == 3);
  CHECK(run_json({"similar", model, "--item", "[a]"})["lists"][0]["item"] == "[a]");
  CHECK_THAT(printed("recommend", {"--history", "[a]"}), says("\ta\t") && !says("[a]"));
}

TEST_CASE_METHOD(BracketedIds, "a deny list with more columns is refused") {
  const auto denying = [&](const std::string& text) {
    return Words{"recommend", model, "--user", "7", "--deny", folder.write("deny", text)};
  };
  REQUIRE(run_json(denying("a,b\nx,y\n"))["lists"][0]["items"].size() == 2);
  require_failure(denying("item,reason\nc,sold out\n"), 1, "\"c,sold out\" is an item and more");
  require_failure(denying("\"c\";\n"), 1, "one item on each line");
}

TEST_CASE_METHOD(BracketedIds, "--allow and --deny cannot both be standard input") {
  require_failure({"recommend", model, "--user", "7", "--allow", "-", "--deny", "-"}, 2, "only once");
}

TEST_CASE("another tool's lists lose their seen items, and a user with no list scores 0") {
  TemporaryFolder folder;
  const Words command{"evaluate",
                      "--lists",
                      folder.write("lists", "user,item,score\n1,a,9\n1,b,8\n"),
                      "--test",
                      folder.write("test", "1 b\n2 a\n"),
                      "--k",
                      "1"};
  const Json bare = run_json(command);
  REQUIRE(bare["test"]["hit@1"] == 0.0);
  REQUIRE(bare["users_without_list"] == 1);
  REQUIRE(run_json(command + Words{"--train", folder.write("train", "1 a\n2 b\n")})["test"]["hit@1"] == 0.5);
  folder.write("test", "3 b\n");
  require_failure(command, 1, "must name users alike");
}

TEST_CASE("recommend and similar print TSV with IDs as given, and label popular items") {
  TemporaryFolder folder;
  const std::string model = folder.path() / "model";
  const std::string log =
      folder.write("log", "user,item\n007,a\n7,a\n7,\"b\tc\"\n8,a\n8,\"b\tc\"\n8,d\n9,e\n");
  run_json({"train", "popularity", "--train", log, "--out", model});
  const auto recommend = [&](const Words& more) { return run("drrec", Words{"recommend", model} + more); };
  const std::string header = "user\trank\titem\tscore\n";
  REQUIRE(recommend({"--user", "007", "8", "--k", "2"}).out ==
          header + "007\t1\t\"b\tc\"\t2\n007\t2\td\t1\n8\t1\te\t1\n");
  REQUIRE(recommend({"--user", "007", "--allow", folder.write("allow", "a\nd\ne\n"), "--deny",
                     folder.write("deny", "d\n")})
              .out == header + "007\t1\te\t1\n");
  require_failure({"recommend", model, "--user", "07"}, 1, "no user \"07\"; for someone who was not");
  require_failure({"recommend", model}, 2, "--user");
  require_failure({"similar", model, "--item", "a"}, 1, "no vectors");

  run_json({"train", "drgnn", "--train", log, "--out", model, "--epochs", "5"});
  const Outcome cold = recommend({"--history", "x", "y", "--k", "1"});
  REQUIRE(cold.out == header + "-\t1\ta\t3\n");
  REQUIRE_THAT(cold.err, says("left out 2 items") && says("popular items"));
  const Json lists =
      run_json({"recommend", model, "--histories", folder.write("guests", "g a x d\nh x\n")})["lists"];
  REQUIRE(lists[0]["items"] == run_json({"recommend", model, "--history", "a", "d"})["lists"][0]["items"]);
  REQUIRE(lists[0]["popular"] == false);
  REQUIRE(lists[1]["popular"] == true);
  REQUIRE(
      run("drrec", {"similar", model, "--item", "d"}).out.starts_with("item\trank\tsimilar\tscore\nd\t1\t"));
  REQUIRE(run_json({"similar", model, "--all", "--k", "9"})["lists"][3]["items"].size() == 3);
  require_failure({"similar", model, "--item", "x"}, 1, "no item \"x\"");
}

TEST_CASE_METHOD(SavedFiles,
                 "a bad output is refused before training, and a failed run keeps the old model") {
  const auto endless = [&](const Words& more) {
    return command("drgnn", Words{"--epochs", "2000000000"} + more);
  };
  require_failure(endless({"--out", folder.path() / "no" / "model"}), 1, "No such file");
  require_failure(endless({"--out", folder.path()}), 1, "not a plain file");
  require_failure(endless({"--checkpoint", folder.path() / "no" / "state"}), 1, "No such file");
  require_failure(endless({"--out", folder.path() / "." / "train.txt"}), 2, "which is also --train");
  require_failure(endless({"--out", model, "--checkpoint", model}), 2, "which is also --out");
  require_failure(endless({"--resume"}), 2, "--checkpoint");

  train_and_save({"drgnn"});
  const std::string before = folder.read("model");
  REQUIRE(run("drrec", command("drgnn", {"--epochs", "3", "--lr", "1e30", "--out", model})).status == 1);
  require_failure({"evaluate", model, "--test", test_file, "--per-user", model}, 2, "also the model");
  REQUIRE(folder.read("model") == before);
}

}  // namespace drrec::test
