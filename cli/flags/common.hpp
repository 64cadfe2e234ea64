#pragma once

#include "../arguments.hpp"
#include "values.hpp"

namespace drrec::cli {

inline void add_output(CLI::App& command, CommonArguments& a) {
  command.add_flag("--json", a.json, "Print the results as one JSON object");
  command.add_flag("--quiet", a.quiet, "Print no progress and no notes, only warnings");
}

inline void add_seed(CLI::App& command, CommonArguments& a) {
  command.add_option("--seed", a.seed, "The seed of all random choices [1]")
      ->transform(whole(0, std::numeric_limits<std::uint64_t>::max()));
}

inline void add_threads(CLI::App& command, CommonArguments& a) {
  command
      .add_option("--threads", a.machine.threads,
                  "The most CPU threads to use; 0 uses all that are available [0]")
      ->transform(whole(0, 1024));
}

inline void add_machine(CLI::App& command, CommonArguments& a) {
  add_threads(command, a);
  command.add_option("--device", a.machine.device, "Where to train and rank [cpu]")
      ->check(CLI::IsMember({"cpu", "cuda"}));
  command
      .add_option("--spmm", a.machine.spmm,
                  "Which sparse product the GPU uses; own gives the same bits in every run [cusparse]")
      ->check(CLI::IsMember({"cusparse", "own"}));
  command.add_option("--replay", a.machine.replay, "Whether the GPU replays steps as CUDA graphs [on]")
      ->check(CLI::IsMember({"on", "off"}));
}

/// For a command that ranks and scores.
inline void add_common(CLI::App& command, CommonArguments& a) {
  command.add_option("--k", a.k, "List lengths to score, such as 20,50 [20]")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->transform(whole(1));
  add_seed(command, a);
  add_machine(command, a);
  add_output(command, a);
}

inline void add_names(CLI::App& command, CommonArguments& a) {
  CLI::Option* names =
      command.add_option("--names", a.names, "A table of item IDs and the names to show beside them")
          ->type_name("FILE");
  command
      .add_option("--name-column", a.names_columns.name_column,
                  "Its column of names [found from the header, or the second]")
      ->type_name("COLUMN")
      ->needs(names);
  command
      .add_option("--id-column", a.names_columns.id_column,
                  "Its column of IDs [found from the header, or the first]")
      ->type_name("COLUMN")
      ->needs(names);
}

inline CLI::Option* add_valid_in_history(CLI::App& command, bool& value) {
  return command.add_flag(
      "--valid-in-history", value,
      "In the test, a user's history ends with their validation events, as leave-one-out needs");
}

inline CLI::Option* add_keep_seen(CLI::App& command, std::optional<bool>& keep_seen, const char* help) {
  const auto set = [&keep_seen](std::int64_t count) { keep_seen = count > 0; };
  return command.add_flag_function("--keep-seen,!--no-keep-seen", set, help);
}

inline CLI::Option* add_family(CLI::App& command, std::optional<Family>& family, const char* help) {
  const auto set = [&family](const std::string& name) {
    family = name == "graph" ? Family::graph : Family::sequence;
  };
  return command.add_option_function<std::string>("--family", set, help)
      ->check(CLI::IsMember({"graph", "sequence"}));
}

inline CLI::Validator a_penalty() {
  return real("a number from -1e6 to 1e6", [](double x) { return x >= -1e6 && x <= 1e6; });
}

}  // namespace drrec::cli
