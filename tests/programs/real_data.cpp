#include <iterator>

#include "programs/run.hpp"
#include "support/real_data.hpp"

namespace drrec::test {

TEST_CASE("DR-GNN gains on LightGCN on Gowalla", "[data]") {
  with_data([](const std::string& data) {
    const auto ndcg = [&](const Words& model) {
      const std::string set = data + "/gowalla-popularity/";
      const Words files{"--train", set + "train.txt", "--test", set + "test.txt", "--epochs", "400"};
      return run_json(Words{"train"} + model + files)["test"]["ndcg@20"].get<double>();
    };
    REQUIRE(std::abs(ndcg({"lightgcn"}) - 0.0345) <= 0.0025);
    REQUIRE(ndcg({"drgnn"}) >= 0.050);
    REQUIRE(ndcg({"drgnn", "--loss", "softmax"}) >= 0.070);
  });
}

inline double desmil_recall(const std::string& data, const std::string& split, const std::string& recipe) {
  const std::string set = data + "/beauty-sequences-" + split + "/";
  const Words command{
      "train",          "desmil", "--train", set + "train.txt", "--valid", set + "valid.txt", "--test",
      set + "test.txt", "--k",    "50",      "--recipe",        recipe};
  double sum = 0;
  for (const char* seed : {"1", "2", "3"}) {
    sum += run_json(command + Words{"--seed", seed})["test"]["recall@50"].get<double>();
  }
  return sum / 3;
}

TEST_CASE("DESMIL reaches its recall on Beauty's other user group", "[data]") {
  with_data([](const std::string& data) { REQUIRE(desmil_recall(data, "user-group", "tuned") >= 0.043); });
}

TEST_CASE("both recipes of DESMIL reach their recall on Beauty's random users", "[.][long]") {
  with_data([](const std::string& data) {
    REQUIRE(desmil_recall(data, "random", "tuned") >= 0.176);
    REQUIRE(desmil_recall(data, "random", "paper") >= 0.092);
  });
}

TEST_CASE("published files give their known counts", "[data]") {
  with_data([](const std::string& data) {
    const std::string folder = data + "/formats/";
    std::ifstream expected(folder + "expected.tsv");
    std::string line;
    REQUIRE(std::getline(expected, line));
    while (std::getline(expected, line)) {
      CAPTURE(line);
      std::istringstream in(line);  // A file, its flags, and the users, items and events.
      const Words words{std::istream_iterator<std::string>(in), {}};
      const Json result = run_json(Words{"inspect", folder + words.front(), "--keep-all-rows"} +
                                   Words(words.begin() + 1, words.end() - 3));
      REQUIRE(Words{result["users"].dump(), result["items"].dump(), result["events"].dump()} ==
              Words(words.end() - 3, words.end()));
    }
  });
}

TEST_CASE("each split of Beauty is a partition that both families train on", "[data]") {
  const std::string shift = GENERATE("popularity", "temporal", "timeline", "user-group", "random");
  with_data([&](const std::string& data) {
    CAPTURE(shift);
    const TemporaryFolder folder;
    const std::string log = data + "/beauty-events.tsv", out = folder.path();
    run_json({"split", log, "--shift", shift, "--out", out});
    std::ostringstream rows;
    rows << std::ifstream(log).rdbuf();
    const bool partition = sorted_lines(folder.read("train.tsv") + folder.read("valid.tsv") +
                                        folder.read("test.tsv")) == sorted_lines(rows.str());
    REQUIRE(partition);
    for (const char* model : {"drgnn", "desmil"}) {
      const Json result = run_json(
          {"train", model, "--train", out + "/train.tsv", "--test", out + "/test.tsv", "--epochs", "1"});
      REQUIRE(result["test"]["recall@20"] > 0);
    }
  });
}

TEST_CASE("the user-group shift of Beauty has its known size", "[data]") {
  with_data([](const std::string& data) {
    const TemporaryFolder folder;
    const Json result =
        run_json({"split", data + "/beauty-events.tsv", "--shift", "user-group", "--out", folder.path()});
    REQUIRE(result["test"]["users"] == 11181);
    REQUIRE(std::abs(result["total_variation"].get<double>() - 0.52) < 0.04);
    REQUIRE(std::abs(result["random"]["total_variation"].get<double>() - 0.18) < 0.02);
  });
}

}  // namespace drrec::test
