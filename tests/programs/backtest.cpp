// Backtests, the shift that a log's times imply, and the report that both lead to.

#include "programs/run.hpp"
#include "support/seasons.hpp"

namespace drrec::test::replaying {
namespace {

struct Seasons {
  TemporaryFolder folder;
  std::string log = folder.write("log.csv", seasonal_rows()), model = folder.path() / "model",
              report = folder.path() / "report.html",
              walk = folder.write("walk.json",
                                  R"({"model": "walk", "half-life": "7d", "trend": 1, "no-tune": true})");

  Json evaluated(const Json& period) const {
    return run_json({"evaluate", model, "--test", log, "--since", period["start"], "--until", period["end"],
                     "--k", "10,20"})["test"];
  }
};

}  // namespace

TEST_CASE_METHOD(Seasons, "a backtest has the metrics of the same commands by hand") {
  const std::string trained = folder.write(
      "mf.json",
      R"({"model": "mf", "dim": 8, "patience": 1, "seed": 3, "no-keep-seen": true, "train": "elsewhere.csv"})");
  const Json all = run_json({"backtest", log, "--model-config", walk, "--model-config", trained, "--periods",
                             "2", "--k", "10,20", "--min-count", "3"});
  REQUIRE((all["periods"].size() == 2 && all["periods"][1]["end"] == "2024-04-30T00:00:00Z"));
  REQUIRE(all["periods"][0]["start"] == "2024-04-16T00:00:00Z");
  double sum = 0, lists = 0;
  for (const Json& period : all["periods"]) {
    const std::string sellers = folder.write("sellers.json", period["best_sellers"].dump());
    for (const auto& [name, config] : {std::pair("walk", walk), {"mf", trained}, {"best-sellers", sellers}}) {
      run_json({"train", "--config", config, "--train", log, "--until", period["start"], "--min-count", "3",
                "--out", model});
      CAPTURE(name);
      REQUIRE(period["models"][name] == evaluated(period));
    }
    const auto ndcg = [&](const char* name) { return period["models"][name]["ndcg@10"].get<double>(); };
    REQUIRE(std::abs(period["gains"]["mf"]["mean"].get<double>() - (ndcg("walk") - ndcg("mf"))) < 1e-12);
    REQUIRE(period["best_sellers"]["half-life"] <= 14);
    sum += ndcg("walk") * period["users"].get<double>();
    lists += period["users"].get<double>();
  }
  REQUIRE(std::abs(all["models"]["walk"]["ndcg@10"].get<double>() - sum / lists) < 1e-12);
  REQUIRE(all["users"] < lists);  // A user who comes in both periods is one sample.
  REQUIRE(std::abs(all["gains"]["mf"]["mean"].get<double>() -
                   (sum / lists - all["models"]["mf"]["ndcg@10"].get<double>())) < 1e-12);
  REQUIRE((all["gains"]["best-sellers"]["low"] > 0 && all["gains"]["best-sellers"]["is_clear"] == true));
  REQUIRE_THAT(all["verdict"].get<std::string>(), says("Walk beats the best sellers by"));
}

TEST_CASE_METHOD(Seasons, "a backtest with --update has the metrics of a nightly job") {
  const Json all = run_json({"backtest", log, "--model", "mf", "--periods", "3", "--period", "2d", "--until",
                             "2024-03-01T12:00:00Z", "--update", "--k", "10,20"});
  const Json& periods = all["periods"];
  REQUIRE(periods[2]["end"] == "2024-03-01T12:00:00Z");
  run_json({"train", "mf", "--train", log, "--until", periods[0]["start"], "--out", model});
  for (const Json& period : periods) {
    REQUIRE(period["models"]["mf"] == evaluated(period));
    run_json({"update", model, "--events", log, "--since", period["start"], "--until", period["end"], "--out",
              model});
  }
}

TEST_CASE_METHOD(Seasons, "a backtest takes each user's latest list from before the period") {
  std::string dated = "user\trank\titem\tscore\tdate\n", undated;
  for (const char* day : {"2024-04-24", "2024-04-23", "2024-04-16"}) {
    run_json({"train", "--config", walk, "--train", log, "--until", day, "--out", model});
    undated = run("drrec", {"recommend", model, "--all"}).out;
    for (const std::string& row : sorted_lines(undated))
      dated.append(row).append("\t").append(day).append(
          row.find("\t20\t") != std::string::npos ? "T00:00:00Z" : "T00:00:00+00:01") += '\n';
  }
  const Json all = run_json({"backtest", log, "--model-config", walk, "--periods", "2", "--against",
                             "<b>same=" + folder.write("a=b.tsv", dated), "--against",
                             "stale=" + folder.write("stale.tsv", undated), "--report", report});
  REQUIRE(all["gains"]["<b>same"] == Json{{"mean", 0}, {"low", 0}, {"high", 0}, {"is_clear", false}});
  REQUIRE(all["models"]["<b>same"]["new_users_without_list"] > 0);
  REQUIRE(
      (all["periods"][0]["gains"]["stale"]["mean"] == 0 && all["periods"][1]["gains"]["stale"]["low"] > 0));
  REQUIRE_THAT(all["warnings"].dump(), says("The lists of stale have no times"));
  REQUIRE_THAT(folder.read("report.html"), says(", but shows no clear gain over &#60;b&#62;same</h1>") &&
                                               !says("<b>same") && says("<td>2024-04-23</td>"));
}

TEST_CASE_METHOD(Seasons,
                 "a backtest passes over a period with no events, and refuses what it cannot replay") {
  const std::string gap = folder.write("gap.csv", seasonal_rows() + "u1,i300,1714600000\n");
  const Json all = run_json({"backtest", gap, "--model", "walk,walk", "--periods", "3", "--period", "1d"});
  REQUIRE((all["periods"][0]["users"] > 20 && all["periods"][1]["users"] == 0 &&
           all["periods"][2]["users"] == 1));
  REQUIRE_THAT(all["warnings"].dump(), says("The last period has only 1 event"));
  REQUIRE((all["periods"][2]["gains"]["walk 2"]["low"].is_null() && all["gains"]["walk 2"]["high"] == 0));
  REQUIRE_THAT(run("drrec", {"backtest", gap, "--model", "walk", "--periods", "3", "--period", "1d"}).out,
               says("(too few users)") && says("all periods"));

  const Words words{"backtest", log, "--model", "walk"};
  require_failure({"backtest", log}, 2, "needs a --model-config or a --model");
  require_failure({"backtest", "-", "--model", "walk"}, 2, "save it in a file");
  require_failure(words + Words{"--periods", "18"}, 2, "runs only from 2024-01-01");
  require_failure(words + Words{"--time-column", "none"}, 1, "needs times");
  require_failure(words + Words{"--against", "lists.csv"}, 2, "today=lists.csv");
  require_failure(words + Words{"--against", "walk=" + log}, 2, "is taken");
  require_failure(words + Words{"--against", "a=" + folder.write("x.csv", "user,rank,item\nann,1,i1\n")}, 1,
                  "name users alike");
  require_failure(
      words + Words{"--against", "a=" + folder.write("y.csv", "user,rank,item,date\nu1,1,i1,soon\n")}, 1,
      "y.csv:2: \"soon\" is not a time");
  require_failure(
      words + Words{"--against", "a=" + folder.write("z.csv", "user,rank,item,date\nu1,1,i1,45305\n")}, 1,
      "would be seconds since 1970");
  require_failure(words + Words{"--model-config", walk, "--report", walk}, 2, "also --model-config");
  require_failure(words + Words{"--model-config", model}, 2, "cannot be read");
  for (const auto& [text, cause] : {std::pair(R"({"dim": 8})", "must name the model"),
                                    {R"({"model": "mf", "dims": 8})", "cannot use the flag \"dims\""},
                                    {R"({"model": "mf", "epochs": 0})", "bad.json: the option --epochs"}})
    require_failure(words + Words{"--model-config", folder.write("bad.json", text)}, 2, cause);
  const std::string filtered = folder.write("filtered.json", R"({"model": "ease", "where": "user!=u1"})");
  REQUIRE_THAT(run("drrec", words + Words{"--model-config", filtered}).err, says("rank different users"));
}

TEST_CASE_METHOD(Seasons, "a backtest credits other lists with items that are new, and says what is unfair") {
  std::string rows = seasonal_rows(), lists = "user,rank,item,date\n";
  for (Index user = 0; user < 100; ++user) {
    rows += strings::sentence('u', user, ",launch,1714400000\n");
    lists += strings::sentence('u', user, ",1,launch,2024-04-20\n");
  }
  const std::string launched = folder.write("launched.csv", rows),
                    theirs = "today=" + folder.write("lists.csv", lists);
  const Words words{"backtest", launched, "--periods", "1", "--against", theirs};
  const auto searched = [&](const char* until) {
    return Words{
        "--model-config",
        folder.write("found.json", Json{{"model", "walk"}, {"train", launched}, {"until", until}}.dump())};
  };
  const Json all = run_json(words + searched("2024-04-23"));
  REQUIRE(all["periods"][0]["start"] == "2024-04-23T00:00:00Z");
  REQUIRE(std::abs(all["models"]["today"]["hit@20"].get<double>() * all["users"].get<double>() - 100) < 5);
  REQUIRE_THAT(all["warnings"].dump(),
               says("shorter than --k") && says("for known users, who score 0") && !says("has seen these"));
  REQUIRE_THAT(run_json(words + searched("2024-04-24"))["warnings"].dump(),
               says("Search with --until 2024-04-23"));
  REQUIRE_THAT(run_json(words + Words{"--model", "walk,buy-again"})["warnings"].dump(), says("Only one of"));
  REQUIRE_THAT(run_json(words + Words{"--model", "walk,buy-again", "--keep-seen"})["warnings"].dump(),
               !says("Only one of"));
  require_failure({"backtest", launched, "--model", "walk", "--against", theirs}, 1,
                  "no list from before the first period");
  require_failure({"backtest", log, "--model", "walk", "--periods", "1", "--against", theirs}, 1,
                  "name items alike");
}

TEST_CASE("with a target, the best sellers are those that sell, and not the most viewed") {
  const TemporaryFolder folder;
  std::string rows = "user,item,time,event\n";
  for (Index n = 0; n < 6000; ++n)
    rows += strings::sentence(n % 101, n % 4 == 0 ? ",sold" : ",seen", n % (n % 4 == 0 ? 5 : 30), ',',
                              1'704'067'200 + 1000 * n, n % 4 == 0 ? ",buy\n" : ",view\n");
  const std::string log = folder.write("log.csv", rows);
  const Words flags{"--target", "buy", "--keep-seen", "--k", "5"};
  REQUIRE(run_json(Words{"backtest", log, "--model", "walk"} + flags)["models"]["best-sellers"]["recall@5"] >
          0.999);
  REQUIRE(run_json(Words{"train", "mf", "--dim", "4", "--train", log} +
                   flags)["best_sellers"]["valid"]["recall@5"] == 1);
  REQUIRE(run_json(Words{"auto", log, "--trials", "3", "--event-weights", "view=9"} +
                   flags)["popularity"]["valid"]["recall@5"] == 1);
  require_failure({"backtest", log, "--model-config",
                   folder.write("buy.json", R"({"model": "walk", "target": "buy", "keep-seen": true})"),
                   "--model-config", folder.write("any.json", R"({"model": "walk", "keep-seen": true})")},
                  2, "rank different users or events");
}

TEST_CASE("a backtest seldom calls two models different that differ only in their seed") {
  const TemporaryFolder folder;
  Words words{"backtest", folder.path() / "log.csv", "--periods", "2", "--threads", "1"};
  for (const std::string seed : {"1", "2"})
    words =
        words +
        Words{"--model-config",
              folder.write(seed, R"({"model": "drgnn", "dim": 8, "epochs": 20, "half-life": 14, "seed": )" +
                                     seed + '}')};
  int different = 0;
  for (std::uint64_t seed = 1; seed <= 100; ++seed) {
    static_cast<void>(folder.write("log.csv", seasonal_rows(seed, 150, 20)));
    const Json gain = run_json(words)["gains"][folder.path() / "2"];
    REQUIRE(gain["low"] < gain["high"]);
    different += gain["is_clear"] == true ? 1 : 0;
  }
  CAPTURE(different);
  REQUIRE(different <= 10);
}

TEST_CASE_METHOD(Seasons, "train and auto hold out the end of a log, if its times allow that") {
  const auto train = [](const std::string& file) {
    return Words{"train", "mf", "--dim", "4", "--patience", "1", "--train", file};
  };
  const Json usual = run_json(train(log));
  REQUIRE((usual["shift"] == "timeline" &&
           usual["valid"] == run_json(train(log) + Words{"--shift", "timeline"})["valid"]));
  REQUIRE(run_json({"auto", log, "--trials", "3", "--dim", "4"})["shift"] == "timeline");
  REQUIRE(run_json(train(log) + Words{"--time-column", "none"})["shift"] == "random");
  REQUIRE(run_json({"split", log, "--out", folder.path() / "parts"})["shift"] == "random");

  std::string few_times = "user,item,time\n", visitors = few_times, regulars = few_times;
  for (Index n = 0; n < 3000; ++n) {
    few_times += strings::sentence(n % 100, ',', n * n % 211, ",2024-01-0", 1 + n / 1000, '\n');
    visitors += strings::sentence(n / 10, ',', n * n % 211, ',', 1'700'000'000 + n, '\n');
    regulars += strings::sentence(n % 100, ',', n % 500 % 211, ',', 1'700'000'000 + n, '\n');
  }
  for (const auto& [rows, cause] : {std::pair(few_times, "too few distinct times"),
                                    {visitors, "too few returning users"},
                                    {regulars, "too few returning users"}}) {
    const Outcome outcome = run("drrec", train(folder.write("other.csv", rows)) + Words{"--json"});
    REQUIRE(Json::parse(outcome.out)["shift"] == "random");
    REQUIRE_THAT(outcome.err, says(cause));
  }
  REQUIRE(run_json(train(folder.path() / "other.csv") + Words{"--keep-seen"})["shift"] == "timeline");

  const Words kept = train(log) + Words{"--checkpoint", folder.path() / "state"};
  const Json first = run_json(kept + Words{"--shift", "random"}),
             resumed = run_json(kept + Words{"--resume"});
  REQUIRE((resumed["shift"] == "random" && resumed["valid"] == first["valid"]));
  REQUIRE(run("drrec", kept + Words{"--resume", "--k", "7"}).status == 0);
}

TEST_CASE_METHOD(Seasons,
                 "a report starts with the best sellers, a chart and examples, and ends with settings") {
  std::string names = "item,name\n";
  for (Index item = 0; item < 400; ++item) names += strings::sentence('i', item, ",<i>Product ", item, '\n');
  const Json trained = run_json({"train", "drgnn", "--dim", "8", "--half-life", "7d", "--train", log,
                                 "--report", report, "--names", folder.write("names.csv", names)});
  const std::string sellers = folder.write("sellers.json", trained["best_sellers"]["config"].dump());
  run_json({"train", "--config", sellers, "--train", log, "--until", "2024-04-18", "--out", model});
  REQUIRE(run_json({"evaluate", model, "--test", log, "--since", "2024-04-18"})["test"] ==
          trained["best_sellers"]["valid"]);

  const std::string page = folder.read("report.html");
  std::size_t place = 0;
  for (const char* part :
       {"<h1>DR-GNN ", " the best sellers", "</h1>", "class=\"bars\"", "<li>&#60;i&#62;Product", "By period",
        ">2024-04-18<", "Known and new users", ">middling<", "The details", "LightGCN has", "half_life 7"}) {
    CAPTURE(part);
    REQUIRE((place = page.find(part, place)) != std::string::npos);
  }
}

}  // namespace drrec::test::replaying
