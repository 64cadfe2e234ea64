#pragma once

#include "../arguments.hpp"
#include "values.hpp"

namespace drrec::cli {

inline constexpr const char* log_type = "LOG ...";

/// A flag or an operand that names a log: files, folders, or - for standard input.
inline CLI::Option* add_log(CLI::App& command, const char* name, Paths& paths, const char* help) {
  return command.add_option(name, paths, help)
      ->type_name(log_type)
      ->expected(1, 1 << 20)
      ->allow_extra_args(name[0] != '-');
}

/// In `--train a.csv drgnn`, the last word is the command's operand and not a second file. So a flag takes
/// several files at once only if the operand has come before it.
inline void limit_logs_to_one_word(CLI::App& command) {
  for (CLI::Option* option : command.get_options()) {
    if (option->get_type_name() == log_type && option->nonpositional())
      option->expected(1)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }
  for (CLI::App* inner : command.get_subcommands({})) limit_logs_to_one_word(*inner);
}

}  // namespace drrec::cli
