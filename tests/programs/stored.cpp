#include <fstream>

#include "programs/run.hpp"

/// Files that releases have written. They are never written again.
namespace drrec::test {

inline void require_lists(const Words& command, const std::string& expected_path, double tolerance) {
  const Json expected = Json::parse(std::ifstream(expected_path))["lists"];
  Json lists = run_json(command + Words{"--k", "3"})["lists"];
  REQUIRE(lists.size() == expected.size());
  for (std::size_t n = 0; n < lists.size(); ++n) {
    for (std::size_t place = 0; place < 3; ++place) {
      Json& score = lists[n]["items"].at(place)["score"];
      const Json& wanted = expected[n]["items"].at(place)["score"];
      CAPTURE(command, n, place);
      REQUIRE(std::abs(score.get<double>() - wanted.get<double>()) < tolerance);
      score = wanted;
    }
    REQUIRE(lists[n] == expected[n]);
  }
}

inline void require_stored_lists(const std::string& model, const std::string& expected_path,
                                 double tolerance) {
  require_lists({"recommend", model, "--all"}, expected_path, tolerance);
}

TEST_CASE("models of format 1 give the lists that they gave when they were written") {
  const std::string stem = DRREC_STORED "/format1/" + std::string(GENERATE("drgnn", "desmil", "popularity"));
  require_stored_lists(stem + ".safetensors", stem + ".json", 1e-5);
}

TEST_CASE("models of format 2 give the lists that they gave when they were written") {
  const std::string stem = DRREC_STORED "/format2/" + std::string(GENERATE("blend", "popularity"));
  require_stored_lists(stem + ".safetensors", stem + ".json", 1e-5);
}

TEST_CASE("each form of format 2 gives its users, a guest and an item the lists that it gave") {
  const std::string name =
      GENERATE("vectors", "own_vectors", "encoder", "item_to_item", "prior", "mixed_parts", "idle_part");
  const std::string stem = DRREC_STORED "/format2/" + name, model = stem + ".safetensors";
  require_stored_lists(model, stem + ".json", 1e-5);
  require_lists({"recommend", model, "--history", "tea", "rye"}, stem + ".history.json", 1e-5);
  if (name != "prior") require_lists({"similar", model, "--item", "tea"}, stem + ".similar.json", 1e-5);
}

TEST_CASE("a ranker of format 3, with types and a table of items, gives the lists that it gave") {
  const std::string stem = DRREC_STORED "/format3/ranker";
  require_stored_lists(stem + ".safetensors", stem + ".json", 1e-4);
  require_lists({"recommend", stem + ".safetensors", "--history", "tea", "rye"}, stem + ".history.json",
                1e-4);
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
