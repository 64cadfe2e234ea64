#pragma once

#include "serving.hpp"

/// The commands that keep a model in production.
namespace drrec::cli {

inline void add_update(CLI::App& command, CommonArguments& common, UpdateArguments& a) {
  add_model_file(command, a.model)->required();
  add_log(command, "--events", a.events, "The new events: files, folders, or - for standard input")
      ->required();
  command.add_option("--out", a.out, "Where to save the updated model; it may be the same file")
      ->required()
      ->type_name("MODEL_FILE");
  command.add_option("--epochs", a.epochs, "The epochs of the warm training [by the share of new events]")
      ->transform(whole(1));
  command.add_option("--lr", a.lr, "Its learning rate [a share of the model's]")
      ->check(real("a positive number", [](double x) { return x > 0; }));
  add_machine(command, common);
  add_output(command, common);
  add_reading(command, a.reading);
}

inline void add_drift(CLI::App& command, CommonArguments& common, DriftArguments& a) {
  add_model_file(command, a.model)->required();
  add_log(command, "--events", a.events, "The new events: files, folders, or - for standard input")
      ->required();
  command.add_option("--report", a.report, "Where to write an HTML report, week by week")->type_name("FILE");
  command.add_flag("--fail-on-drift", a.fail_on_drift, "Exit with status 3 if the data has drifted");
  command
      .add_option("--least-shift", a.least_shift,
                  "The least total variation above chance that counts as drift [0.05]")
      ->check(real("a number from 0 to 1", [](double x) { return x >= 0 && x <= 1; }));
  command.add_option("--eval-users", a.eval_users, "The most users that are ranked for the accuracy [20000]")
      ->transform(whole(1));
  add_names(command, common);
  add_seed(command, common);
  add_machine(command, common);
  add_output(command, common);
  add_reading(command, a.reading);
}

inline void add_explain(CLI::App& command, CommonArguments& common, ExplainArguments& a) {
  add_model_file(command, a.model)->required();
  CLI::App& who = *command.add_option_group("For whom")->require_option(1);
  who.add_option("--user", a.user, "A user of the training data")->type_name("ID");
  add_ids(who, "--history", a.history, "The items of any user, oldest first");
  command.add_option("--item", a.item, "The item whose score is explained")->required()->type_name("ID");
  command.add_option("--k", a.k, "The most items of the history to print; JSON has them all [10]")
      ->transform(whole(1));
  add_keep_seen(command, a.model);
  add_penalty(command, a.model);
  add_names(command, common);
  add_threads(command, common);
  add_output(command, common);
}

}  // namespace drrec::cli
