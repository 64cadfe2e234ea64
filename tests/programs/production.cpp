#include <fstream>

#include "programs/run.hpp"

namespace drrec::test {

/// The files of the shop in docs/production.md.
struct Shop {
  /// Each of 60 customers buys 5 products a day, among the 40 from `first_item`.
  static std::string sales(int first_day, int days, int first_item) {
    std::string text = "customer,product,time\n";
    for (int day = first_day; day < first_day + days; ++day) {
      for (int n = 0; n < 300; ++n) {
        const int customer = 12340 + n / 5,
                  item = first_item + (customer % 4) * 10 + (7 * day + n / 20 + n % 5) % 10;
        text += strings::sentence(customer, ',', item, ",2024-03-", day < 10 ? "0" : "", day, " 10:0", n % 5,
                                  '\n');
      }
    }
    return text;
  }

  Shop() {
    std::string names = "product,name,category\n";
    for (int item = 23140; item < 23240; ++item)
      names += strings::sentence(item, ",\"=<b>Mug\t", item, "\",shelf ", item / 5, '\n');
    folder.write("products.csv", names);
    folder.write("history.csv", sales(1, 1, 23140));
    std::filesystem::create_directory(folder.path() / "days");
    for (int day = 4; day <= 8; ++day)
      folder.write(strings::sentence("days/2024-03-0", day, ".csv"), sales(day, 1, 23140 + day));
  }

  [[nodiscard]] std::string at(const char* name) const { return folder.path() / name; }

  void train(const Words& how) const {
    run_json(Words{"train"} + how + Words{"--train", at("history.csv"), "--out", model});
  }

  TemporaryFolder folder;
  std::string model = at("model.safetensors"), monday = at("days/2024-03-04.csv");
  Words named{"--names", at("products.csv")};
};

TEST_CASE_METHOD(Shop, "the commands of docs/production.md run, one after another") {
  const Outcome outcome = run_page(DRREC_DOCS "/production.md", folder, {"bench/"});
  CAPTURE(outcome.err);
  REQUIRE(outcome.status == 0);
  REQUIRE(run_json({"inspect", at("shop/model.safetensors")})["last_time"] == "2024-03-08T10:04:00Z");
  REQUIRE_THAT(outcome.out, says(R"({"accepted":1})") && says(R"("popular":false)") &&
                                says("1 user and 0 items, and 1 event from"));
  REQUIRE(folder.read("shop/model.safetensors").find("12347") == std::string::npos);
  REQUIRE_THAT(folder.read("drift.html"), says("Week by week") && says("&#60;b&#62;Mug") && !says("<b>Mug"));
  train({"mf", "--epochs", "1"});
  run_json({"export", model, "--out", at("index"), "--seen"});
  REQUIRE_THAT(folder.read("index/seen_items.tsv"), says("user\titem\n12340\t23"));
}

TEST_CASE_METHOD(Shop, "update counts events once, and a fault at any write leaves a whole model") {
  train({"drgnn", "--dim", "4", "--epochs", "3"});
  const std::string old = folder.read("model.safetensors"),
                    fault = GENERATE("DRREC_FAIL_AT=", "DRREC_KILL_AT=");
  const Words command{"update", model, "--events", monday, "--out", model};
  const Json first = run_json(command);
  REQUIRE((first["events"] == 300 && first["new_users"] == 0 && first["new_items"] == 4 &&
           first["total_seconds"] > 0));
  const std::string updated = folder.read("model.safetensors");
  REQUIRE(run_json(command)["duplicates"] == 300);
  REQUIRE(folder.read("model.safetensors") == updated);
  REQUIRE(run_json(command + Words{"--since", "2025-01-01"})["events"] == 0);
  const std::string closed = folder.write("closed.csv", "customer,product,time\n");
  REQUIRE(run_json({"update", model, "--events", closed, "--out", model})["events"] == 0);
  REQUIRE(run_json({"drift", model, "--events", closed})["drifted"] == false);
  require_failure({"update", model, "--events", folder.write("lost.csv", ""), "--out", model}, 1, "empty");
  REQUIRE(folder.read("model.safetensors") == updated);
  int step = 0;
  for (bool failed = true; failed;) {
    folder.write("model.safetensors", old);
    failed = run_shell("LD_PRELOAD=" + shell_word(DRREC_FAULTS) + ' ' + fault + std::to_string(++step) + ' ' +
                       shell_command("drrec", command))
                 .status != 0;
    const std::string now = folder.read("model.safetensors");
    REQUIRE((step < 100 && (now == updated || (failed && now == old))));
  }
  REQUIRE(step > 2);
  require_failure({"update", model, "--events", monday, "--out", monday}, 2, "would overwrite");
}

TEST_CASE_METHOD(Shop, "score keeps every row, and a file of users to forget is checked") {
  train({"walk", "--no-tune", "--items", at("products.csv")});
  const Json best = run_json({"recommend", model, "--user", "12340", "--history", "23150", "--only",
                              "category=shelf 4630"})["lists"][0];
  REQUIRE((best["user"] == "12340" && best["items"].size() == 4));
  const Json fan = run_json({"audience", model, "--item", "23141"})["lists"][0]["users"][0];
  const std::string user = fan["user"], rows = "nobody,23141\n" + user + ",23141\n" + user + ",nothing\n";
  for (const std::string& text : {rows, "customer,product\n" + rows}) {
    const Json scores = run_json({"score", model, "--pairs", folder.write("pairs.csv", text)})["scores"];
    REQUIRE((scores.size() == 3 && scores[0]["score"].is_null() && scores[1]["score"] == fan["score"] &&
             scores[2]["score"].is_null()));
  }
  REQUIRE(run("drrec", {"score", model, "--pairs", at("pairs.csv")}).out.ends_with("\tnothing\t\n"));

  const Words command{"forget", model, "--out", model};
  require_failure(command, 2, "say what to forget");
  require_failure(command + Words{"--users", folder.write("rows.csv", "12340,2024-03-09\n")}, 1,
                  "more columns");
  require_failure(command + Words{"--before", "2024"}, 1, "2024-01-01");
  require_failure(command + Words{"--from", "2024-03-02", "--events-dir", at("days")}, 1,
                  "no folder of events");
  const Json gone = run_json(command + Words{"--item-list", folder.write("gone.txt", "23141\r\n23200\r\n")});
  REQUIRE((gone["removed_items"] == 2 && gone["items"] == 98 && gone["removed_events"] > 0));
  REQUIRE(run_json({"inspect", model})["table"]["items"] == 98);
}

TEST_CASE_METHOD(Shop, "stored files of each format are described, updated and explained") {
  const std::string name = GENERATE("1/drgnn", "1/desmil", "1/popularity", "2/blend", "2/popularity");
  const std::string stored = DRREC_STORED "/format" + name + ".safetensors";
  const Json facts = run_json({"inspect", stored}),
             list = run_json({"recommend", stored, "--all"})["lists"][0];
  const std::string user = list["user"], item = list["items"][0]["item"];
  const std::string rows =
      user + ',' + item + ",2030-01-01,1\nguest," + item + ",2030-01-01,1\nguest,novelty,2030-01-02,1\n";
  Words more{"--events", folder.write("new.csv", "user,item,time,n\n" + rows), "--out", model, "--force"};
  if (facts["event_weights"] == true) more = more + Words{"--weight-column", "n"};
  const Json result = run_json(Words{"update", stored} + more);
  REQUIRE((result["events"] == 3 && result["new_users"] == 1 && result["new_items"] == 1));
  REQUIRE(run_json({"inspect", model})["events"] == facts["events"].get<int>() + 3);
  REQUIRE(run_json(Words{"update", model} + more)["events"] == 0);
  REQUIRE(run_json({"explain", model, "--user", user, "--item", item})["left_out"] == true);
}

TEST_CASE_METHOD(Shop, "drift fails a job only on request, and only if there is drift") {
  train({"walk"});
  const Words same{"drift", model, "--events", folder.write("same.csv", sales(2, 1, 23140))};
  const Words other{"drift", model, "--events", folder.write("other.csv", sales(2, 1, 23170))};
  REQUIRE(run_json(same + Words{"--fail-on-drift"})["drifted"] == false);
  const Json found = run_json(other + named + Words{"--report", at("drift.html")});
  REQUIRE(found["weeks"].at(0)["test"] == found["test"]);
  REQUIRE((found["drifted"] == true && found["total_variation"] > found["by_chance"]));
  REQUIRE((found["new_user_share"] == 0 && found["new_item_share"] == 0.75));
  REQUIRE_THAT(found["risen"][0]["name"].get<std::string>(), says("=<b>Mug\t"));
  const Outcome outcome = run("drrec", other + Words{"--fail-on-drift"});
  REQUIRE(outcome.status == 3);
  REQUIRE_THAT(outcome.out, says("has drifted"));
}

TEST_CASE_METHOD(Shop, "names stay text, and an unknown user's list is labelled") {
  train({"walk", "--report", at("report.html"), "--test", monday, named[0], named[1]});
  REQUIRE_THAT(folder.read("report.html"), says(": =&#60;b&#62;Mug"));
  const Words command = Words{"recommend", model, "--k", "1", "--user", "12340", "who"} + named;
  require_failure(command, 1, "no user \"who\"");
  const std::string table = run("drrec", command + Words{"--popular-for-unknown"}).out;
  REQUIRE_THAT(table, says("score\tname\tpopular\n12340\t1\t") && says("\t\"'=<b>Mug\t231") &&
                          says("\"\tfalse\nwho\t1\t"));
  REQUIRE(table.ends_with("\"\ttrue\n"));
  const Json why = run_json(Words{"explain", model, "--history", "23150", "--item", "23151"} + named);
  REQUIRE((why["name"] == "=<b>Mug\t23151" && why["remainder"] == 0 &&
           why["because"][0]["contribution"] == why["score"]));
  REQUIRE_THAT(run("drrec", {"similar", model, "--item", "23150", "--names",
                             folder.write("other", "item,name\n1,a\n")})
                   .err,
               says("lacks 40 of the 40 items"));
  require_failure({"recommend", model, "--all", "--diversity", "0.1"}, 2, "--diversity needs --names");
}

}  // namespace drrec::test
