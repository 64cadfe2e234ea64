#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "programs/small_files.hpp"

namespace drrec::test {

/// Starts drrec, and signals it `delay` after it has replaced `checkpoint`. Returns what `waitpid` tells.
inline int signalled(Words arguments, const std::string& checkpoint, std::chrono::microseconds delay,
                     int signal) {
  const auto written = [&] {
    std::error_code missing;
    return std::filesystem::last_write_time(checkpoint, missing);
  };
  const auto before = written();
  arguments.insert(arguments.begin(), DRREC_BIN "/drrec");
  std::vector<char*> pointers;
  for (std::string& word : arguments) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(open("/dev/null", O_WRONLY), stream);
    execv(pointers[0], pointers.data());
    _exit(127);
  }
  int status = 0;
  while (written() == before) {
    if (waitpid(child, &status, WNOHANG) == child) return status;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  std::this_thread::sleep_for(delay);
  kill(child, signal);
  waitpid(child, &status, 0);
  return status;
}

TEST_CASE_METHOD(SmallFiles, "a run killed at 20 moments, and resumed, saves the unbroken run's file") {
  const std::string checkpoint = folder.path() / "state";
  const Words flags = GENERATE(Words{"drgnn", "--epochs", "600"}, Words{"desmil", "--epochs", "50"},
                               Words{"drgnn", "--lr", "0.01", "--eval-every", "10", "--shift", "popularity"});
  const Words words = Words{"train"} + flags + Words{"--train", train, "--threads", "1", "--out"};
  const Json unbroken = run_json(words + Words{folder.path() / "unbroken"});
  REQUIRE(unbroken.contains("chosen") == (flags[1] != "--epochs"));
  const Words resuming = words + Words{folder.path() / "resumed", "--checkpoint", checkpoint, "--resume"};
  // Each run goes on from the last. When one gets to the end, its file is checked and the next starts anew.
  const std::chrono::duration<double> span(unbroken["total_seconds"].get<double>() / 10);
  int kills = 0;
  for (int run = 0; kills < 20 && run < 200; ++run) {
    const auto delay = std::chrono::duration_cast<std::chrono::microseconds>(span * (run * 7 % 20) / 20);
    const int status = signalled(resuming, checkpoint, delay, SIGKILL);
    if (WIFSIGNALED(status) && ++kills < 20) continue;
    const Json resumed = run_json(resuming);
    CAPTURE(flags, kills);
    REQUIRE(resumed["resumed_at"] > 0);
    REQUIRE(resumed["history"] == unbroken["history"]);
    REQUIRE(resumed.value("valid", Json()) == unbroken.value("valid", Json()));
    REQUIRE((folder.read("resumed") == folder.read("unbroken")));
    std::filesystem::remove(checkpoint);
  }
  REQUIRE(kills == 20);
}

TEST_CASE_METHOD(SmallFiles, "Ctrl-C saves the best model so far, with or without validation data") {
  const std::string checkpoint = folder.path() / "state", model = folder.path() / "model";
  const std::vector<Words> rules{{"--epochs", "2000000000"}, {"--valid", valid}, {}};
  const Words& rule = rules[GENERATE(0, 1, 2)];
  const Words words =
      command("drgnn", rule + Words{"--patience", "999", "--out", model, "--checkpoint", checkpoint});
  const int status = signalled(words, checkpoint, std::chrono::milliseconds(30), SIGINT);
  REQUIRE(WIFEXITED(status));
  REQUIRE(WEXITSTATUS(status) == 130);
  REQUIRE(run_json({"evaluate", model, "--test", test_file})["test"]["ndcg@20"] > 0);
  require_failure(words + Words{"--resume", "--dim", "8"}, 1, "dim was 32 and is now 8");
  require_failure({"evaluate", checkpoint, "--test", test_file}, 1, "\"checkpoint\" file, not a model");
}

TEST_CASE_METHOD(SmallFiles, "Ctrl-C ends a search with the best model so far") {
  // The folder is made just before the search starts.
  const int status = signalled({"auto", train, "--out", folder.path() / "out", "--dim", "2048"},
                               folder.path() / "out", std::chrono::milliseconds(500), SIGINT);
  REQUIRE(WIFEXITED(status));
  REQUIRE(WEXITSTATUS(status) == 130);
  REQUIRE(run_json({"evaluate", folder.path() / "out/model.safetensors", "--test",
                    test_file})["test"]["users"] > 0);
  REQUIRE_THAT(folder.read("out/report.html"), says("The search was interrupted"));
}

}  // namespace drrec::test
