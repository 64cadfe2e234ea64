// Inputs in the shape of public logs and bug reports, which are easy to misread. Their rows are invented.

#include "programs/run.hpp"

namespace drrec::test {

inline std::string case_file(const std::string& name) {
  return DRREC_CASES "/" + name;
}

inline std::vector<int> counts_in(const std::string& name, const Words& flags = {}) {
  const Json result = run_json(Words{"inspect", case_file(name)} + flags);
  return {result["users"], result["items"], result["events"]};
}

/// What a command that succeeds says under --quiet.
inline std::string warnings_of(const Words& command) {
  const Outcome outcome = run("drrec", command + Words{"--quiet"});
  CAPTURE(command, outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome.err;
}

inline Words listed_items(const Words& command) {
  const Json result = run_json(command);
  Words items;
  for (const Json& entry : result["lists"][0]["items"]) items.push_back(entry["item"]);
  return items;
}

TEST_CASE("a filter does what it says, or is refused") {
  const auto [filter, events] = GENERATE(table<std::string, int>({{"Country!=France", 3},
                                                                  {"Country != France,Spain", 2},
                                                                  {"Quantity>0", 4},
                                                                  {"Quantity>=2", 3},
                                                                  {"Quantity<2", 2},
                                                                  {"UnitPrice<=2.55", 2},
                                                                  {"Quantity=6.0", 1}}));
  CAPTURE(filter);
  REQUIRE(counts_in("retail.csv", {"--where", filter, "--keep-all-rows"})[2] == events);
}

TEST_CASE("a filter that is not understood is refused") {
  for (const char* filter : {"Country<>France", "Country!==France", "Quantity>0 and UnitPrice>1",
                             "Quantity>1,000", "InvoiceDate>2010-12-10", "Quantity>", "!=1"})
    require_failure({"inspect", case_file("retail.csv"), "--where", filter}, 2, "--where");
  for (const char* filter :
       {"Country~=France", "!Country=France", "Quantity=>0", "Country==France", "Country>3"})
    require_failure({"inspect", case_file("retail.csv"), "--where", filter}, 1, "--where");
}

TEST_CASE("columns of lists are read, and other odd shapes are pointed out") {
  require_failure({"inspect", case_file("netflix.txt")}, 1, "N:");
  REQUIRE(counts_in("recbole-session.inter") == std::vector{3, 6, 10});
  REQUIRE(counts_in("otto.jsonl") == std::vector{3, 4, 8});
  REQUIRE(counts_in("otto.jsonl", {"--item-column", "events.aid", "--time-column", "ts", "--where",
                                   "type=clicks"}) == std::vector{3, 4, 8});
  REQUIRE(counts_in("diginetica.csv") == std::vector{4, 5, 10});
}

TEST_CASE("rows that are no choices are reported, unless the user's own filter removes them") {
  REQUIRE_THAT(warnings_of({"inspect", case_file("recbole-labels.inter")}), says("4 rows left out"));
  REQUIRE(warnings_of({"inspect", case_file("recbole-labels.inter"), "--where", "label=1"}).empty());
  REQUIRE_THAT(warnings_of({"inspect", case_file("retail.csv")}), says("left out as no choice"));
  REQUIRE_THAT(warnings_of({"inspect", case_file("retail.csv"), "--where", "Quantity>0"}),
               !says("no choice"));
}

TEST_CASE("an item that a user rated low is never in their list") {
  const TemporaryFolder folder;
  const std::string model = folder.path() / "model", log = case_file("rated-low.csv");
  run_json({"train", GENERATE("popularity", "walk", "mf"), "--train", log, "--min-rating", "4", "--epochs",
            "1", "--out", model});
  REQUIRE(listed_items({"recommend", model, "--user", "ann"}) == Words{"rye"});
  REQUIRE(listed_items({"recommend", model, "--histories", log, "--min-rating", "4"}) == Words{"rye"});
  REQUIRE(listed_items({"recommend", model, "--test", log, "--min-rating", "4"}) == Words{"rye"});
  const Words with_seen = listed_items({"recommend", model, "--user", "ann", "--keep-seen"});
  REQUIRE(std::ranges::is_permutation(with_seen, Words{"tea", "jam", "rye"}));
}

TEST_CASE("an ID with .0 is the plain ID wherever they meet, and other near matches are pointed out") {
  TemporaryFolder folder;
  const std::string model = folder.path() / "model", train = case_file("float-train.csv"),
                    tested = case_file("float-test.csv");
  const std::string lists = folder.write("lists", "user,item,rank\n1.0,103,1\n2,129,1\n");
  for (const Words& command :
       {Words{"train", "walk", "--train", train, "--test", tested, "--out", model},
        Words{"auto", train, "--test", tested, "--trials", "2", "--dim", "2"},
        Words{"evaluate", model, "--test", tested}, Words{"evaluate", "--lists", lists, "--test", train}}) {
    CAPTURE(command);
    REQUIRE(run_json(command)["test"]["recall@20"] > 0);
  }
  const Words own = listed_items({"recommend", model, "--user", "1"});
  REQUIRE(listed_items({"recommend", model, "--user", "1.0"}) == own);
  REQUIRE(listed_items({"recommend", model, "--history", "103.0"}) ==
          listed_items({"recommend", model, "--history", "103"}));
  REQUIRE(listed_items({"recommend", model, "--user", "1", "--deny",
                        folder.write("deny", own[0] + ".0\n")})[0] == own[1]);
  require_failure({"similar", model, "--item", "0103"}, 1, "leading zeros");
  REQUIRE_THAT(warnings_of({"recommend", model, "--history", "0103"}), says("does not match"));
}

TEST_CASE("early stopping tells models apart on a small catalogue") {
  const TemporaryFolder folder;
  const std::string model = folder.path() / "model";
  run_json({"train", "desmil", "--train", case_file("screens.csv"), "--out", model});
  const Json result = run_json({"recommend", model, "--all", "--k", "2"});
  const auto number = [](const Json& id) { return std::stoi(id.get<std::string>().substr(1)); };
  int in_own_half = 0;
  for (const Json& list : result["lists"]) {
    for (const Json& entry : list["items"])
      in_own_half += number(entry["item"]) / 6 == number(list["user"]) % 2 ? 1 : 0;
  }
  REQUIRE(in_own_half >= 110);
}

TEST_CASE("validation on repeats alone is refused, unless lists keep seen items") {
  const std::string log = case_file("grocery.csv");
  for (const Words& command :
       {Words{"train", "drgnn", "--train", log, "--shift", "temporal", "--patience", "1"},
        Words{"auto", log, "--shift", "temporal", "--trials", "3", "--dim", "4"}}) {
    require_failure(command, 1, "are repeats");
    require_failure(command, 1, "--keep-seen");
    REQUIRE(run_json(command + Words{"--keep-seen"})["valid"]["ndcg@20"] > 0.5);
  }
}

TEST_CASE("known and new users are scored apart, with a warning if many are new") {
  TemporaryFolder folder;
  const std::string train = folder.write("train", "1 a\n1 b\n2 a\n2 c\n3 a\n"),
                    tested = folder.write("test", "3 b\n9 a\n9 z\n");
  const Words command{"train", "popularity", "--train", train, "--test", tested, "--k", "1"};
  const Json metrics = run_json(command)["test"];
  REQUIRE(std::vector<double>{metrics["known_hit@1"], metrics["new_hit@1"], metrics["hit@1"]} ==
          std::vector{1.0, 0.0, 0.5});
  REQUIRE_THAT(warnings_of(command),
               says("50% of the users are not in training") && says("no list can hold 50%"));
  REQUIRE_THAT(run("drrec", command).out, says("  known") && says("  new"));
}

TEST_CASE("a model states the memory that it needs, and the flag that causes it") {
  const Words command{"train", "desmil", "--train", case_file("screens.csv"), "--history-length",
                      "60000", "--dim",  "4096"};
  require_failure(command, 1, "GB of memory");
  require_failure(command, 1, "lower --history-length 60000");
}

TEST_CASE("a terminal gets the control characters of an ID escaped, and a pipe gets the ID") {
  TemporaryFolder folder;
  const std::string model = folder.path() / "model", id = "an item with \033[2J in a long enough name";
  run_json({"train", "popularity", "--train", folder.write("log", "user,item\n1,a\n2," + id + "\n"), "--out",
            model});
  REQUIRE_THAT(run("drrec", {"recommend", model, "--user", "1"}).out, says(id));
  REQUIRE_THAT(on_terminal({"recommend", model, "--user", "1"}), says("\\x1b[2J") && !says("\033"));
}

}  // namespace drrec::test
