#pragma once

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string>
#include <vector>

#include "drrec/core/csr.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

namespace drrec::test {

using Json = nlohmann::json;
using Words = std::vector<std::string>;

struct Outcome {
  int status;
  std::string out, err;
};

inline std::string shell_word(const std::string& word) {
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

inline Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

inline std::string shell_command(const std::string& program, const Words& arguments) {
  std::string command = shell_word(DRREC_BIN "/" + program);
  for (const std::string& word : arguments) command += ' ' + shell_word(word);
  return command;
}

inline Outcome run_shell(const std::string& line, const std::string& input = "/dev/null") {
  const TemporaryFolder folder;
  const std::string command = "{ " + line + "; } <" + shell_word(input) + " >" +
                              shell_word(folder.path() / "out") + " 2>" + shell_word(folder.path() / "err");
  const int status = std::system(command.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, folder.read("out"), folder.read("err")};
}

/// Runs one of the built programs, with the file `input` as its standard input.
inline Outcome run(const std::string& program, const Words& arguments,
                   const std::string& input = "/dev/null") {
  return run_shell(shell_command(program, arguments), input);
}

/// Runs the shell commands of a page of the manual in `folder`, but for those that start as one of `skipped`.
inline Outcome run_page(const char* path, const TemporaryFolder& folder, const Words& skipped) {
  std::ifstream page(path);
  std::string script = "set -e; PATH=" + shell_word(DRREC_BIN) + ":$PATH; cd " + shell_word(folder.path());
  bool inside = false;
  for (std::string line; std::getline(page, line);) {
    const auto starts = [&](const std::string& start) { return line.starts_with(start); };
    if (inside && line != "```" && std::none_of(skipped.begin(), skipped.end(), starts))
      script += '\n' + line;
    if (line.starts_with("```")) inside = line == "```sh";
  }
  return run_shell("sh -c " + shell_word(script));
}

/// What `drrec` prints to a terminal, which must be less than the terminal buffers.
inline std::string on_terminal(const Words& arguments) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  REQUIRE((terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0));
  run_shell(shell_command("drrec", arguments) + " >" + shell_word(ptsname(terminal)));
  std::string text;
  for (char letter = 0; read(terminal, &letter, 1) == 1;) text += letter;
  close(terminal);
  return text;
}

inline Json run_json(const Words& arguments) {
  const Outcome outcome = run("drrec", arguments + Words{"--json"});
  CAPTURE(arguments, outcome.err);
  REQUIRE(outcome.status == 0);
  return Json::parse(outcome.out);
}

/// `drrec` must fail with one line that holds `text`, and print no result.
inline void require_failure(const Words& arguments, int status, const std::string& text) {
  const Outcome outcome = run("drrec", arguments + Words{"--quiet"});
  CAPTURE(arguments, outcome.err);
  REQUIRE(outcome.status == status);
  REQUIRE(outcome.out.empty());
  REQUIRE(std::ranges::count(outcome.err, '\n') == 1);
  REQUIRE_THAT(outcome.err, says(text));
}

/// Without the headers that `split` writes.
inline Words sorted_lines(const std::string& text) {
  Words lines;
  std::istringstream in(text);
  for (std::string line; std::getline(in, line);) {
    if (!line.starts_with("user\t")) lines.push_back(line);
  }
  std::ranges::sort(lines);
  return lines;
}

/// A line for each event, or for each user.
inline std::string as_text(const Csr& events, bool lists = false) {
  std::string text;
  for (Index user = 0; user < events.rows(); ++user) {
    const std::string name = "u" + std::to_string(user);
    if (lists) text += name;
    for (const Index item : events.row(user)) {
      text += lists ? " i" + std::to_string(item) : name + " i" + std::to_string(item) + '\n';
    }
    if (lists) text += '\n';
  }
  return text;
}

}  // namespace drrec::test
