#pragma once

#include <string>

#include "split.hpp"
#include "training_plan.hpp"

namespace drrec::cli {

/// Turns 90s, 10m or 1.5h into seconds.
inline CLI::Validator a_duration() {
  const auto to_seconds = [](std::string& text) {
    const std::optional<double> seconds = compiled::budget_seconds_in(text);
    if (!seconds) return "needs a time from 1s to 1000h, such as 90s, 10m or 1.5h, not " + text;
    text = std::to_string(*seconds);
    return std::string();
  };
  return {to_seconds, ""};
}

inline void add_auto(CLI::App& command, CommonArguments& common, AutoArguments& a) {
  add_log(command, "file", a.log, "A log: files, folders, or - for standard input")->required();
  command
      .add_option("--out", a.out, "The folder for the model, its configuration, the trials and the report")
      ->type_name("FOLDER");
  command
      .add_option("--shift", a.shift,
                  "The shift that you expect; validation data is held out by its rule [random]")
      ->check(a_shift());
  CLI::Option* valid = add_log(command, "--valid", a.valid, "Validation data, in place of holding some out");
  CLI::Option* test = add_log(command, "--test", a.test, "Test data, which is only scored at the end");
  add_valid_in_history(command, a.valid_in_history)->needs(valid)->needs(test);
  command.add_option("--budget", a.budget_seconds, "The time for the whole run [10m]")
      ->transform(a_duration())
      ->type_name("TIME");
  command.add_option("--trials", a.trials, "The most trials [1000]")->transform(whole(2));
  add_family(command, a.family,
             "The kind of models to search [sequence for user-group and leave-one-out, else graph]");
  command
      .add_option("--models", a.models,
                  "Search among these models only, such as walk,drgnn,blend [all of the family]")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(compiled::models().names()));
  command.add_option("--dim", a.dim, "The width of the vectors [searched]")->transform(whole(1, 1 << 16));
  command.add_option("--max-dim", a.max_dim, "The largest width that is searched [256]")
      ->transform(whole(1, 1 << 16))
      ->excludes("--dim");
  command.add_option("--eval-users", a.eval_users, "The most users that validation ranks [20000]")
      ->transform(whole(1));
  command.add_flag("--keep-seen", a.keep_seen, "Keep seen items in the lists");
  add_names(command, common);
  add_common(command, common);
  add_reading(command, a.reading);
}

}  // namespace drrec::cli
