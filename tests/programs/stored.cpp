#include <fstream>

#include "programs/run.hpp"

/// Files that releases have written. They are never written again.
namespace drrec::test {

inline void require_stored_lists(const std::string& model, const std::string& expected_path,
                                 double tolerance) {
  const Json expected = Json::parse(std::ifstream(expected_path))["lists"];
  const Json lists = run_json({"recommend", model, "--all", "--k", "3"})["lists"];
  REQUIRE(lists.size() == expected.size());
  for (std::size_t n = 0; n < lists.size(); ++n) {
    REQUIRE(lists[n]["user"] == expected[n]["user"]);
    for (std::size_t place = 0; place < 3; ++place) {
      const Json &entry = lists[n]["items"].at(place), &wanted = expected[n]["items"].at(place);
      CAPTURE(model, n, place);
      REQUIRE(entry["item"] == wanted["item"]);
      REQUIRE(std::abs(entry["score"].get<double>() - wanted["score"].get<double>()) < tolerance);
    }
  }
}

TEST_CASE("models of format 1 give the lists that they gave when they were written") {
  const std::string stem = DRREC_STORED "/format1/" + std::string(GENERATE("drgnn", "desmil", "popularity"));
  require_stored_lists(stem + ".safetensors", stem + ".json", 1e-5);
}

TEST_CASE("models of format 2 give the lists that they gave when they were written") {
  const std::string stem = DRREC_STORED "/format2/" + std::string(GENERATE("blend", "popularity"));
  require_stored_lists(stem + ".safetensors", stem + ".json", 1e-5);
}

TEST_CASE("checkpoints of format 1, from epoch 6, go on to the stored model of epoch 8") {
  const std::string name = GENERATE("drgnn", "desmil"), stored = DRREC_STORED "/format1/";
  const TemporaryFolder folder;
  std::filesystem::copy_file(stored + name + ".checkpoint", folder.path() / "state");
  const Json result =
      run_json({"train", name, "--train", stored + "train.txt", "--dim", "4", "--epochs", "8", "--checkpoint",
                folder.path() / "state", "--resume", "--out", folder.path() / "model"});
  REQUIRE(result["resumed_at"] == 6);
  require_stored_lists(folder.path() / "model", stored + name + ".json", 1e-3);
}

}  // namespace drrec::test
