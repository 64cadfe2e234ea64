// Inputs that are easy to get wrong, each with its right result under the default settings.

#include <sys/stat.h>

#include <filesystem>
#include <fstream>

#include "programs/run.hpp"

namespace drrec::test::defaults {
namespace {

std::string given(const std::string& name) {
  return DRREC_CASES "/" + name;
}

/// A model file in a folder of its own.
struct Model {
  explicit Model(const Words& training) { run_json(Words{"train"} + training + Words{"--out", path}); }

  [[nodiscard]] Words update(const Words& more) const {
    return Words{"update", path, "--out", path, "--events"} + more;
  }

  [[nodiscard]] Words list(const Words& query, const char* command = "recommend",
                           const char* key = "item") const {
    Words items;
    const Json lists = run_json(Words{command, path} + query)["lists"];
    for (const Json& entry : lists[0]["items"]) items.push_back(entry[key]);
    return items;
  }

  /// The command must be refused, and leave the model as it was.
  void require_refusal(const Words& command, const std::string& cause) const {
    const std::string before = folder.read("model");
    require_failure(command, 1, cause);
    REQUIRE(folder.read("model") == before);
  }

  TemporaryFolder folder;
  std::string path = folder.path() / "model";
};

void require_counts(const Words& inspection, int users, int items, int events) {
  const Json log = run_json(Words{"inspect"} + inspection);
  CAPTURE(inspection);
  REQUIRE(std::vector<int>{log["users"], log["items"], log["events"]} == std::vector{users, items, events});
}

/// Rows of a shop of 200 users and 300 items. Each user keeps to a tenth of the items.
std::string shop(int first_day, int days, bool swapped = false) {
  std::string rows = "user,item,timestamp\n";
  for (int n = 200 * first_day; n < 200 * (first_day + days); ++n) {
    const int user = n * 37 % 200;
    const Words ids{"u" + std::to_string(user),
                    "i" + std::to_string(user % 10 * 30 + (n / 7 + n / 200 * 11) % 30)};
    rows += ids[swapped ? 1 : 0] + ',' + ids[swapped ? 0 : 1] + ',' +
            std::to_string(1'700'000'000 + 432 * n) + '\n';
  }
  return rows;
}

}  // namespace

TEST_CASE("a model reads later logs by the filters of its own") {
  for (const Words& filter : {Words{"--min-rating", "4"}, Words{"--where", "event=purchase"}}) {
    const Model model(Words{"walk", "--train", given("update-history.csv"), "--since", "2024-01-01"} +
                      filter);
    const std::string day = given("update-day.csv");
    const Json schema = run_json({"inspect", model.path})["schema"];
    REQUIRE((schema.contains(filter[0].substr(2)) && schema["user-column"] == "user" &&
             !schema.contains("since")));
    REQUIRE(run_json({"drift", model.path, "--events", day})["events"] == 1);
    REQUIRE(run_json({"drift", model.path, "--events", day, "--ignore-schema"})["events"] == 4);
    REQUIRE(run_json({"evaluate", model.path, "--test", day})["test"]["users"] == 1);
    model.require_refusal(
        model.update({model.folder.write("other.csv", "customer,item,timestamp\na,oil,2024-03-05\n")}),
        "no column \"user\"");
    REQUIRE(run_json(model.update({day, "--where", "user!=nobody"}))["events"] == 1);
    REQUIRE(model.list({"--user", "c"}).at(0) == "tea");
    REQUIRE(run_json(model.update({model.folder.write(
                "own.tsv", "user\titem\ttimestamp\na\toil\t1709600000\n")}))["events"] == 1);
  }
  const Model own({"walk", "--train", given("dmy.csv"), "--where", "item!=bag"});
  REQUIRE(run_json(own.update({own.folder.write(
              "own.tsv", "user\titem\ttimestamp\na\tbag\t01/03/2024\na\toil\t01/03/2024\n")}))["events"] ==
          1);
  const Model model({"walk", "--train", given("dmy.csv")});
  REQUIRE(run_json(model.update({given("dmy-day.csv")}))["events"] == 2);
  REQUIRE(run_json({"inspect", model.path})["last_time"] == "2024-03-01T00:00:00Z");
}

TEST_CASE("a stray row moves no age, and a stray weight takes nothing over") {
  REQUIRE(Model({"popularity", "--train", given("future.csv"), "--half-life", "30d"})
              .list({"--user", "d"})
              .at(0) == "new");
  const Model clean({"popularity", "--train", given("future-clean.csv"), "--half-life", "30d"});
  clean.require_refusal(clean.update({given("future-day.csv")}), "times jump");
  run_json(clean.update({given("future-day.csv"), "--force"}));
  REQUIRE(clean.list({"--user", "d"}).at(0) == "new");

  std::string rows = "user,item,q\nz,typo,1e9\n";
  for (int n = 0; n < 60; ++n) rows += "u" + std::to_string(n) + (n < 40 ? ",tea,2\n" : ",jam,1\n");
  const Model weighted({"popularity", "--train", clean.folder.write("q.csv", rows), "--weight-column", "q"});
  REQUIRE(weighted.list({"--history", "jam"}).at(0) == "tea");
}

TEST_CASE("strays that add up over several updates do not move the present") {
  const TemporaryFolder logs;
  const Model model({"popularity", "--train", logs.write("history.csv", shop(0, 20)), "--half-life", "7d"});
  const auto day_with_strays = [&](int day) {
    std::string rows = shop(day, 1);
    for (int n = 0; n < 40; ++n)
      rows += "u" + std::to_string(n) + ",i" + std::to_string(n) + ',' + std::to_string(2'000'000'000 + day) +
              '\n';
    return model.update({logs.write("day.csv", rows)});
  };
  for (const int day : {20, 21}) run_json(day_with_strays(day));
  run_json(model.update({logs.write("untimed.csv", "user,item\nu1,i31\n"), "--time-column", "none"}));
  REQUIRE(run_json({"recommend", model.path, "--user", "nobody",
                    "--popular-for-unknown"})["lists"][0]["items"][19]["score"] > 2);
  model.require_refusal(day_with_strays(22), "times jump");
  run_json(model.update({logs.write("day.csv", shop(22, 1))}));
}

TEST_CASE("update refuses a batch of another log, and a result that is ruined") {
  const TemporaryFolder logs;
  const std::string history = logs.write("history.csv", shop(0, 20)),
                    day = logs.write("day.csv", shop(20, 1));
  const std::string swapped = logs.write("swapped.csv", shop(20, 1, true));
  const Model walk({"walk", "--train", history, "--half-life", "7d"});
  walk.require_refusal(walk.update({swapped}), "0% of their users are known");
  REQUIRE_THAT(run_json({"drift", walk.path, "--events", swapped})["verdict"],
               says("do not seem to be from"));
  walk.require_refusal(walk.update({logs.write("season.csv", shop(120, 1))}), "jump by 100 days");
  REQUIRE(run_json(walk.update({logs.write("fortnight.csv", shop(34, 1))}))["events"] == 200);

  const Model desmil({"desmil", "--train", history, "--epochs", "5", "--dim", "16"});
  desmil.require_refusal(desmil.update({day, "--lr", "10"}), "clearly worse");
  REQUIRE(run_json(desmil.update({day}))["events"] == 200);

  // In a log of sessions all users are new.
  std::string sessions = "user,item,timestamp\n", next = sessions;
  for (int n = 0; n < 2400; ++n)
    (n < 2000 ? sessions : next) += std::to_string(n / 4) + ",i" + std::to_string(n * 7 % 90) + ',' +
                                    std::to_string(1'700'000'000 + 200 * n) + '\n';
  const Model of_sessions({"walk", "--train", logs.write("sessions.csv", sessions)});
  REQUIRE(run_json(of_sessions.update({logs.write("next.csv", next)}))["new_users"] == 100);
}

TEST_CASE("a log with no times keeps its repeats, and a file counts once") {
  const Model model({"buy-again", "--train", given("untimed.csv")});
  const std::string day = given("untimed-day.csv");
  REQUIRE(run_json(model.update(
              {day, day, model.folder.write("copy.csv", "user,item\na,jam\na,jam\na,jam\n")}))["events"] ==
          3);
  REQUIRE(model.list({"--user", "a"}).at(0) == "jam");
  REQUIRE(run_json(model.update({day}))["events"] == 0);
  REQUIRE(run_json(model.update({given("untimed.csv")}))["events"] == 0);
  REQUIRE(run_json(model.update({model.folder.write(
              "longer.csv", "user,item\na,jam\na,jam\na,jam\na,jam\nb,tea\n")}))["events"] == 2);
  model.require_refusal({"evaluate", model.path, "--test", day}, "no test of it");
  const std::string both = model.folder.write("both.csv", "user,item\nb,oil\nb,oil\n");
  run_json(model.update({both}));
  REQUIRE(run_json(model.update({model.folder.write(
              "all.csv", "user,item\nb,oil\nb,oil\na,jam\na,jam\na,jam\nb,rye\n")}))["events"] == 1);
  REQUIRE(run_json({"inspect", day, model.folder.path() / "copy.csv"})["events"] == 3);
}

TEST_CASE("no test is of what the model has learned, and no split divides a moment") {
  const TemporaryFolder logs;
  const std::string history = logs.write("history.csv", shop(0, 5)), day = logs.write("day.csv", shop(5, 1));
  const Model model({"buy-again", "--train", history});
  run_json({"evaluate", model.path, "--test", day});
  run_json(model.update({day}));
  model.require_refusal({"evaluate", model.path, "--test", day}, "200 of these 200 events");
  require_failure({"train", "walk", "--train", history, "--test", history}, 1, "no test of it");

  require_failure({"split", given("same-day.csv"), "--shift", "timeline", "--out", logs.path() / "few"}, 1,
                  "more distinct times");
  std::string rows = "user,item,timestamp\n";
  for (int n = 0; n < 90; ++n)
    rows += "u" + std::to_string(n % 2) + ",i" + std::to_string(n) + ',' +
            std::to_string(1'700'000'000 + n / 14) + '\n';
  for (const char* shift : {"timeline", "temporal", "leave-one-out"}) {
    const Json parts =
        run_json({"split", logs.write("baskets.csv", rows), "--shift", shift, "--out", logs.path() / shift});
    CAPTURE(shift);
    REQUIRE((parts["train"]["events"].get<int>() % 14 == 0 && parts["valid"]["events"].get<int>() % 14 == 0));
  }
}

TEST_CASE("what is no choice is no event") {
  require_counts({given("woo-lookup.csv")}, 3, 4, 7);
  require_counts({given("woo-lookup.csv"), "--keep-all-rows"}, 3, 4, 8);
  REQUIRE(run_json({"inspect", given("woo-lookup.csv")})["not_choices"] == 1);
  REQUIRE(Model({"popularity", "--train", given("impressions.csv")}).list({"--history", "rye"}).at(0) ==
          "oil");
  REQUIRE(Model({"walk", "--train", given("ga4-notset.csv")}).list({"--user", "a"}).at(0) == "rye");
  require_failure({"inspect", given("woo.csv")}, 1, "many people behind the user \"0\"");
  require_counts({given("woo.csv"), "--where", "customer_id!=0"}, 3, 2, 5);

  const TemporaryFolder logs;
  for (const char* column : {"label", "rating", "confidence"}) {
    const std::string rows = "user,item," + std::string(column) + "\n0,tea,1\n0,jam,0\n1,tea,-1\n1,oil,1\n";
    REQUIRE(run_json({"inspect", logs.write("signs.csv", rows)})["events"] == (column[0] == 'l' ? 2 : 3));
  }
  for (const auto& [columns, good, bad] :
       std::vector<std::array<std::string, 3>>{{"event,liked", "purchase,0", "view,0"},
                                               {"event,clicked", "ad_impression,t", "ad_impression,f"},
                                               {"customer_type,is_refund", "Return,0", "New,1"},
                                               {"state", "complete", "canceled"},
                                               {"quantity", "-0", "\u22121"},
                                               {"amount", "\"5,-\"", "5-"},
                                               {"total", "1e-2", "(5.00)"},
                                               {"amount", "$5", "$-5"}})
    require_counts({logs.write("kinds.csv", strings::sentence("user,item,", columns, "\na,tea,", good,
                                                              "\na,jam,", bad, '\n'))},
                   1, 1, 1);
  require_failure({"inspect", given("woo.csv"), "--where", "customer_id!=4"}, 1, "many people");
  require_counts({logs.write("labels.csv", "user,item,click,like\na,tea,1,0\na,jam,0,0\nb,tea,0,1\n")}, 2, 1,
                 2);
  require_counts(
      {logs.write("zero.mtx",
                  "%%MatrixMarket matrix coordinate real general\n2 2 3\n1 1 1\n1 2 0.0\n2 1 2\n")},
      2, 1, 2);
}

TEST_CASE("a placeholder that was kept survives a split") {
  const TemporaryFolder logs;
  const std::string log = logs.write("log.csv", shop(0, 1) + "NA,None,1600000000\n");
  const Json parts =
      run_json({"split", log, "--keep-all-rows", "--shift", "timeline", "--out", logs.path() / "parts"});
  const Model model({"popularity", "--train", logs.path() / "parts/train.tsv"});
  REQUIRE(run_json({"inspect", model.path})["events"] == parts["train"]["events"]);
  REQUIRE(model.list({"--user", "NA", "--k", "1"}).size() == 1);
}

TEST_CASE("IDs are read in their plain spelling, and a failed join is refused") {
  require_counts({given("nul-in-user.csv")}, 2, 3, 4);
  const TemporaryFolder logs;
  const Model model(
      {"walk", "--train", logs.write("a.csv", "user,item\n001,11\n001,12\n002,11\n002,13\n003,13\n")});
  REQUIRE(
      model.list({"--history", "12.0", "--names", given("names-float.csv"), "--k", "1"}, "recommend", "name")
          .at(0) == "Green tea");
  REQUIRE(run_json({"evaluate", model.path, "--test",
                    logs.write("b.csv", "user,item\n003\u00A0,11.0\n")})["test"]["recall@20"] == 1);
  model.require_refusal({"evaluate", model.path, "--test", logs.write("c.csv", "user,item\n1,13\n2,12\n")},
                        "leading zeros");
  require_failure({"inspect", logs.path() / "a.csv", logs.path() / "c.csv"}, 1, "leading zeros");
  model.require_refusal({"recommend", model.path, "--user", "001", "--deny", logs.write("deny", "013\n")},
                        "leading zeros");
  REQUIRE(run_json(model.update({logs.path() / "c.csv", "--force"}))["new_users"] == 2);
  require_counts({logs.write("d.csv", "user,item\n007,tea\n7,tea\n")}, 2, 1, 2);
}

TEST_CASE("columns are found, or asked for") {
  for (const char* name : {"algolia.csv", "ga4-flat.csv", "ga4.jsonl"})
    require_counts({given(name)}, 3, 4, 8);
  require_counts({given("segment-order.jsonl")}, 3, 4, 7);
  require_counts({given("spotify.json"), "--item-column", "spotify_track_uri"}, 2, 3, 4);
  require_counts({given("kuairec.csv")}, 3, 4, 7);
  REQUIRE(run_json({"inspect", given("kuairec.csv")})["skipped_rows"] == 1);
  require_failure({"inspect", given("gorse-noheader.csv")}, 1, "--user-column");
  const TemporaryFolder logs;
  std::string rows = "user_id,session_id,item\n";
  for (int n = 0; n < 3000; ++n)
    rows += (n < 700 ? "" : std::to_string(n % 9)) + ',' + std::to_string(n / 3) + ",tea\n";
  require_failure({"inspect", logs.write("late.csv", rows)}, 1, "mostly empty at first");
  require_counts({logs.write("films.csv", "user,item,release_date\na,tea,1999-01-01\n")}, 1, 1, 1);
  require_failure({"train", "desmil", "--train", given("instacart.csv")}, 1, "order_number");

  const Model model({"walk", "--train", given("two-shops.csv")});
  require_counts(
      {model.folder.write(
          "pretty.json",
          "[\n {\n  \"user\": \"a}\",\n  \"item\": \"t\\\"ea\"\n },{\"user\": \"b\", \"item\": \"jam\"}]")},
      2, 2, 2);
  REQUIRE(run_json({"recommend", model.path, "--history", "tea", "--names",
                    given("names-no-title.csv")})["lists"][0]["items"][0]["name"]
              .is_null());
}

TEST_CASE("an answer is what it seems") {
  const Model walk({"walk", "--train", given("two-shops.csv")});
  const Model blend(
      {"blend", "--train", given("two-shops.csv"), "--parts", "walk weight=1 + popularity weight=1"});
  const Model mixed(
      {"blend", "--train", given("two-shops.csv"), "--parts", "walk weight=1 + mf epochs=2 weight=1"});
  for (const Model* model : {&walk, &blend})
    REQUIRE(model->list({"--item", "tea"}, "similar", "similar") == Words{"jam"});
  for (const Model* model : {&walk, &mixed})
    model->require_refusal({"export", model->path, "--out", model->folder.path() / "index"},
                           "no vectors that give its scores");
  walk.require_refusal({"recommend", walk.path, "--user", "a", "--where", "category=Horror"},
                       "--where is for reading a log");
  walk.require_refusal({"recommend", walk.path, "--user", "a", "--popularity-penalty", "1"},
                       "does not apply");
  walk.require_refusal(walk.update({given("untimed-day.csv"), "--min-count", "2"}), "--min-count");
  REQUIRE(blend.list({"--user", "a"}).at(0) == "saw");
  REQUIRE(blend.list({"--user", "a", "--popularity-penalty", "5"}).at(0) == "solo");

  for (const Words& model : {Words{"popularity"}, Words{"walk"}, Words{"desmil", "--epochs", "1"}}) {
    const Model recent(model + Words{"--train", given("future-clean.csv"), "--half-life", "30d"});
    REQUIRE(recent.list({"--user", "nobody", "--popular-for-unknown"}).at(0) == "new");
  }
}

TEST_CASE("an ID that a spreadsheet would run stays text, and is read back as it was") {
  const TemporaryFolder logs;
  const std::string log =
      logs.write("log.csv", "user,item\na,=1+1\na,@SUM(A1)\na,-42\na,@alice\na,tea\nb,tea\n");
  const Model model({"popularity", "--train", log});
  const std::string lists = run("drrec", {"recommend", model.path, "--user", "b"}).out;
  for (const char* field : {"\t'=1+1\t", "\t'@SUM(A1)\t", "\t-42\t", "\t@alice\t"})
    REQUIRE_THAT(lists, says(field));
  const std::string test = logs.write("test.csv", "user,item\nb,=1+1\nb,@SUM(A1)\n");
  REQUIRE(run_json({"evaluate", "--lists", logs.write("lists.tsv", lists), "--test",
                    test})["test"]["recall@20"] == 1);
}

TEST_CASE("a replaced model keeps its owner and its group") {
  const Model model({"walk", "--train", given("untimed.csv")});
  if (chown(model.path.c_str(), 65534, 65534) != 0) {
    WARN("skipped: only root can give a file away");
    return;
  }
  run_json(model.update({given("untimed-day.csv")}));
  struct stat status {};
  REQUIRE((stat(model.path.c_str(), &status) == 0 && status.st_uid == 65534 && status.st_gid == 65534));
}

}  // namespace drrec::test::defaults
