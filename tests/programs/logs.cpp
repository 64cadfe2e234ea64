#include "drrec/data/synthetic.hpp"
#include "programs/run.hpp"

namespace drrec::test {

/// A shop's export, in which each user's events are spread over the whole time.
struct ShopLog {
  TemporaryFolder folder;
  std::string rows, path, out = (folder.path() / "parts").string();

  ShopLog() {
    const Csr events = synthetic_log({.users = 200, .items = 200, .events_per_user = 12}).train;
    std::ostringstream text;
    for (Index user = 0, e = 0; user < events.rows(); ++user) {
      for (const Index item : events.row(user))
        text << 'u' << user << "\ti" << item << '\t' << 1700000000 + e++ * 7919 % 1000 << '\n';
    }
    rows = text.str();
    path = folder.write("shop.tsv", "CustomerID\tSKU\tDate\n" + rows);
  }
};

TEST_CASE("inspect reports a log as worked out by hand, from a file or standard input") {
  TemporaryFolder folder;
  const auto path = folder.write(
      "log.csv",
      "Date;Event;Customer ID;SKU;Rating;Caf\xE9\n01/02/2024;buy;1;a;4,5;\n03/02/2024;cart;1;a;5;\n"
      "02/02/2024;buy;2;b;4;\n04/02/2024;buy;;b;5;\n04/02/2024;view;3;c;5;\n04/02/2024;buy;3;c;1;\n"
      "31/01/2024;buy;3;c;5;\n");
  const Words flags{"--where", "event=buy,cart", "--min-rating", "4", "--since", "2024-02-01"};
  const Json result = run_json(Words{"inspect", path} + flags);
  const Json expected = Json::parse(R"({"users": 2, "items": 2, "events": 3, "pairs": 2, "skipped_rows": 1,
      "first_skipped_line": 5,  "first_time": "2024-02-01T00:00:00Z", "last_time": "2024-02-03T00:00:00Z",
      "removed_by": {"where": 1, "min_rating": 1, "since": 1, "min_count": 0}})");
  for (const auto& entry : expected.items()) REQUIRE(result[entry.key()] == entry.value());
  REQUIRE(result["item_degrees"]["max"] == 2);
  REQUIRE(result["schema"]["user-column"] == "Customer ID");
  const Outcome piped = run("drrec", Words{"inspect", "-"} + flags, path);
  REQUIRE_THAT(piped.out, says("2 users, 2 items, 3 events") && says("day-first") && says("\"Caf\\xe9\""));
  REQUIRE_THAT(piped.err, says("standard input: skipped 1 row"));
  REQUIRE(run_json({"inspect", folder.write("bare", "ann,pear\n1,2\n"), "--no-header"})["events"] == 2);
}

TEST_CASE(
    "a training log with nothing to learn from gets a warning, and a test file of that shape does not") {
  TemporaryFolder folder;
  std::string rows;
  for (int user = 0; user < 20; ++user) rows += std::to_string(user) + ",a\n";
  const auto once = folder.write("once", rows), twice = folder.write("twice", rows + rows);
  REQUIRE_THAT(run("drrec", {"inspect", once}).err, says("no user has a second event"));
  REQUIRE_THAT(run("drrec", {"train", "popularity", "--train", twice, "--test", once}).err,
               says("only one item") && !says("second event"));
}

TEST_CASE("what is no log gets one line and status 1 from every command") {
  TemporaryFolder folder;
  const TemporaryFolder empty;
  const std::vector<std::pair<std::string, std::string>> files{
      {folder.write("a", ""), "is empty"},
      {folder.write("b", "user,item\n"), "a header, and no rows"},
      {DRREC_BIN "/drrec", "binary"},
      {empty.path(), "a folder with no file"},
      {folder.path() / "c", "No such file"}};
  for (const auto& [path, cause] : files) {
    require_failure({"inspect", path}, 1, cause);
    require_failure({"split", path, "--out", folder.path() / "out"}, 1, cause);
    require_failure({"train", "mf", "--train", path}, 1, cause);
  }
}

TEST_CASE_METHOD(ShopLog, "split writes a seeded partition that both families train on") {
  const std::string shift =
      GENERATE("popularity", "temporal", "timeline", "user-group", "leave-one-out", "random");
  CAPTURE(shift);
  const Words command{"split", path, "--shift", shift, "--out", out};
  const Json result = run_json(command);
  const std::string tested = folder.read("parts/test.tsv");
  REQUIRE(sorted_lines(folder.read("parts/train.tsv") + folder.read("parts/valid.tsv") + tested) ==
          sorted_lines(rows));
  REQUIRE(result["test"]["events"] == sorted_lines(tested).size());
  if (shift == "popularity" || shift == "user-group")
    REQUIRE(result["total_variation"] > result["random"]["total_variation"]);
  for (const char* model : {"drgnn", "desmil"}) {
    const Json scores = run_json({"train", model, "--train", out + "/train.tsv", "--valid",
                                  out + "/valid.tsv", "--test", out + "/test.tsv", "--epochs", "2"})["test"];
    REQUIRE(scores["users"] == result["test"]["users"]);
    REQUIRE(scores["recall@20"] > 0);
    if (shift == "user-group") REQUIRE(scores["new_users"] == scores["users"]);
  }
  REQUIRE(run_json(command) == result);
  run_json(command + Words{"--seed", "2"});
  REQUIRE((folder.read("parts/test.tsv") == tested) == (shift.starts_with('t') || shift == "leave-one-out"));
}

TEST_CASE("--valid-in-history lets the validation item tell the test item") {
  TemporaryFolder folder;
  std::string rows;  // Each user has three pairs, and the first item of a pair decides the second.
  for (int user = 0; user < 60; ++user) {
    for (const int pair : {user % 20, 20 + user % 7, (user + 1 + user / 20) % 20}) {
      for (const char* half : {" first", " second"})
        rows += std::to_string(user) + half + std::to_string(pair) + '\n';
    }
  }
  const std::string parts = folder.path() / "parts", model = folder.path() / "model";
  run_json({"split", folder.write("log", rows), "--shift", "leave-one-out", "--out", parts});
  const Words test{"--test", parts + "/test.tsv", "--k", "1"}, flag{"--valid-in-history"};
  const Words train =
      Words{"train", "walk", "--family=sequence", "--window=1", "--recency=8", "--out", model} +
      Words{"--train", parts + "/train.tsv"} + test;
  const Words valid{"--valid", parts + "/valid.tsv"};
  REQUIRE(run_json(train + valid + flag)["test"]["recall@1"] == 1);
  REQUIRE(run_json(train + valid)["test"]["recall@1"] < 0.2);
  REQUIRE(run_json(Words{"evaluate", model} + test + flag)["test"]["recall@1"] == 1);
  const Json lists = run_json(Words{"recommend", model} + test + flag)["lists"];
  REQUIRE(lists[0]["items"][0]["item"] == "second1");
  const Words search =
      Words{"auto",  parts + "/train.tsv",    "--family=sequence", "--models=walk", "--trials=3",
            "--out", folder.path() / "result"} +
      test + valid;
  REQUIRE(run_json(search + flag)["test"]["recall@1"] > run_json(search)["test"]["recall@1"]);
  require_failure(train + flag, 2, "--valid");
  run_json(train);
  REQUIRE_THAT(run("drrec", Words{"evaluate", model} + test + flag).err, says("no effect"));
}

TEST_CASE_METHOD(ShopLog, "train holds out validation data by --shift, and says what it read") {
  for (const std::string shift : {"temporal", "user-group"}) {
    const Outcome outcome =
        run("drrec", {"train", "lightgcn", "--train", path, "--shift", shift, "--patience", "1", "--json"});
    REQUIRE_THAT(outcome.err,
                 says("item from column 2 \"SKU\"") && says(shift + " shift") && says("again on everything"));
    const Json valid = Json::parse(outcome.out)["valid"];
    REQUIRE(valid["users"] == (shift == "temporal" ? 200 : 20));
    REQUIRE(valid["new_users"] == (shift == "temporal" ? 0 : 20));
  }
}

TEST_CASE_METHOD(ShopLog,
                 "both families cut a new user's events alike, and --min-count spares the test file") {
  const auto tested = folder.write("test", "new x\nnew x\nnew x\nnew y\nnew z\nnew z\n");
  for (const char* family : {"graph", "sequence"}) {
    const Json result = run_json(
        {"train", "popularity", "--family", family, "--train", path, "--test", tested, "--min-count", "3"});
    REQUIRE(result["test"]["unknown_item_pairs"] == 1);
    REQUIRE(result["read"][0]["removed_by"]["min_count"] > 0);
  }
}

TEST_CASE_METHOD(ShopLog, "a split or a job that cannot be done says why") {
  require_failure({"inspect", path, "--since", "yesterday"}, 2, "--since");
  require_failure({"inspect", path, "--where", "event"}, 2, "COLUMN=A,B");
  require_failure({"train", "mf", "--train", "-", "--shift", "exposure"}, 2, "--shift");
  require_failure({"split", folder.write("train.tsv", rows), "--out", folder.path()}, 2, "is also its input");
  require_failure({"split", path, "--out", path}, 1, "cannot make this folder");
  require_failure({"split", path, "--out", out, "--shift", "timeline", "--time-column", "none"}, 1,
                  "needs times");
  require_failure({"split", folder.write("tiny", "1 a\n2 b\n"), "--out", out}, 1, "leaves no event");
  require_failure({"train", "desmil", "--train", path, "--dim", "65536", "--negatives", "1048576"}, 1,
                  "needs at least 55");
}

}  // namespace drrec::test
