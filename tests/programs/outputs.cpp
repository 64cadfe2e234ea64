#include <map>

#include "programs/small_files.hpp"

namespace drrec::test {

/// The files that a user sees in a folder.
inline std::map<std::string, std::string> files_in(const TemporaryFolder& folder) {
  std::map<std::string, std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    const std::string name = entry.path().filename();
    if (!name.starts_with('.')) files[name] = folder.read(name);
  }
  return files;
}

TEST_CASE("a fault at any write leaves all old files, all new ones, or marks that get them refused") {
  TemporaryFolder inputs, out;
  const std::string log =
      inputs.write("log", as_text(synthetic_log({.users = 30, .items = 40, .events_per_user = 8}).train));
  const std::string model = inputs.path() / "model", name = GENERATE("split", "auto", "export");
  const std::string fault = GENERATE("DRREC_FAIL_AT=", "DRREC_KILL_AT=");
  run_json({"train", "mf", "--train", log, "--epochs", "1", "--out", model});
  Words command{name, name == "export" ? model : log, "--out", out.path(), "--threads", "1"};
  if (name == "auto") command = command + Words{"--trials", "2", "--dim", "2"};
  out.write("notes.txt", "mine");
  run_json(command);
  // The old files get an ending that no new one has.
  std::map<std::string, std::string> old = files_in(out);
  for (auto& [file, bytes] : old) bytes += "\n\n\n\n";

  int refused = 0, step = 1;
  for (bool failed = true; step == 1 || failed || refused == 0 || step < 12 * std::ssize(old); ++step) {
    for (const auto& [file, bytes] : files_in(out)) std::filesystem::remove(out.path() / file);
    for (const auto& [file, bytes] : old) out.write(file, bytes);
    const Outcome outcome = run_shell("LD_PRELOAD=" + shell_word(DRREC_FAULTS) + ' ' + fault +
                                      std::to_string(step) + ' ' + shell_command("drrec", command));
    CAPTURE(name, fault, step, outcome.err);
    REQUIRE(step < 200);
    failed = outcome.status != 0;
    const std::map<std::string, std::string> now = files_in(out);
    const auto is_new = [&](const auto& file) { return now.at(file.first) != file.second; };
    const auto changed = std::ranges::count_if(old, is_new);
    REQUIRE(now.at("notes.txt") == old.at("notes.txt"));
    if (!failed) REQUIRE((changed == std::ssize(old) - 1 && now.size() == old.size()));
    if (changed == 0 || changed == std::ssize(old) - 1) continue;
    ++refused;
    for (const auto& [file, bytes] : old) {
      if (file != "notes.txt") require_failure({"inspect", out.path() / file}, 1, "partly replaced");
    }
    if (name == "auto") {
      require_failure({"recommend", out.path() / "model.safetensors", "--all"}, 1, "partly replaced");
      require_failure({"train", "--config", out.path() / "config.json"}, 1, "partly replaced");
    }
    REQUIRE_THAT(run("drrec", command).err, says("replaced "));
    REQUIRE(files_in(out).size() == old.size());
  }
}

TEST_CASE_METHOD(SmallFiles, "an output replaces only a file of its own kind") {
  const std::string model = folder.path() / "item_vectors.npy",
                    other = folder.write("other.csv", "user,item\n1,a\n");
  const std::string checkpoint = folder.path() / "state", report = folder.path() / "report";
  const Words once = command("mf", {"--epochs", "1"});
  for (int twice = 0; twice < 2; ++twice)
    run_json(once + Words{"--out", model, "--checkpoint", checkpoint, "--report", report});
  folder.write("config.json", "{\n  \"trials\": 2}");
  folder.write("test.tsv", "user\titem\trating\n1\ta\t5\n");
  const auto before = files_in(folder);
  for (const Words& refused :
       {once + Words{"--checkpoint", model}, once + Words{"--checkpoint", other},
        once + Words{"--out", checkpoint}, once + Words{"--out", other}, once + Words{"--report", model},
        Words{"evaluate", model, "--test", test_file, "--per-user", other},
        Words{"auto", train, "--config", folder.path() / "config.json", "--out", folder.path()},
        Words{"auto", train, "--out", folder.path()}, Words{"split", train, "--out", folder.path()},
        Words{"export", model, "--out", folder.path()}}) {
    require_failure(refused, 2, "would overwrite");
  }
  REQUIRE(files_in(folder) == before);
}

TEST_CASE_METHOD(SmallFiles, "a closed standard error does not lose or damage the model") {
  const std::string model = folder.path() / "model";
  const std::string training =
      shell_command("drrec", {"train", "mf", "--train", train, "--epochs", "60", "--out", model});
  run_shell(training + GENERATE(" 2>&1 | true", " 2>&-", " >&- 2>&-"));
  REQUIRE(run_json({"evaluate", model, "--test", test_file})["test"]["ndcg@20"] > 0);
}

TEST_CASE("a log may be a folder or several files, and be cut at a time") {
  TemporaryFolder folder, out;
  std::string early = "user,item,date\n", late = "item,user,date\n";
  for (int k = 0; k < 16; ++k)
    early +=
        std::to_string(k % 4) + ",i" + std::to_string(k % 5) + (k < 14 ? ",01/01/2024\n" : ",01/02/2024\n");
  for (int k = 0; k < 4; ++k) late += "i1," + std::to_string(k) + ",13/02/2024\n";
  const std::string first = folder.write("day2.csv", early), second = folder.write("day10.csv", late);
  folder.write("_SUCCESS", "done");
  for (const Words& command :
       {Words{"train", "walk", "--train", folder.path()}, Words{"train", "walk", "--train", first, second},
        Words{"train", "--train", first, "--train", second, "walk"}}) {
    const Json result = run_json(command);
    REQUIRE(result["read"][0]["files"] == Words{first, second});
    REQUIRE(result["users"] == 4);
  }
  REQUIRE(run_json({"inspect", first, second, "--until", "2024-02-13"})["last_time"] ==
          "2024-02-01T00:00:00Z");
  const Json parts = run_json({"split", first, second, "--at", "2024-02-13", "--out", out.path()});
  REQUIRE(std::vector<int>{parts["train"]["events"], parts["valid"]["events"], parts["test"]["events"]} ==
          std::vector{14, 2, 4});
  require_failure({"split", folder.path(), "--at", "2030-01-01", "--out", out.path()}, 1, "no event from");
  require_failure({"split", folder.path(), "--at", "2024-02-13", "--shift", "random", "--out", out.path()}, 2,
                  "--at");
  REQUIRE_THAT(run("drrec", {"train", "walk", "--train", out.path(), "--test", out.path() / "test.tsv"}).err,
               says("is also among the files"));

  require_failure({"train", "walk", "--train", folder.path(), "--out", folder.path() / "model"}, 2,
                  "read as events");

  const Json found = run_json({"inspect", folder.path()});
  const std::string schema = out.write("schema.json", found["schema"].dump());
  REQUIRE(run_json({"inspect", first, "--config", schema})["last_time"] == "2024-02-01T00:00:00Z");
}

}  // namespace drrec::test
