#pragma once

#include "common.hpp"
#include "model_options.hpp"
#include "reading.hpp"
#include "split.hpp"

namespace drrec::cli {

inline void add_train(CLI::App& command, CommonArguments& common, TrainArguments& a) {
  const char* group = "Data";
  const auto option = [&](const char* name, auto& value, const char* help) {
    return command.add_option(name, value, help)->group(group);
  };

  command.add_option("model", a.model, "The model to train; drrec models lists them")
      ->required()
      ->check(CLI::IsMember(compiled::models().names()));
  add_log(command, "--train", a.train, "A log: files, folders, or - for standard input")
      ->required()
      ->group(group);
  CLI::Option* valid =
      add_log(command, "--valid", a.valid, "Validation data, for stopping early and keeping the best model")
          ->group(group);
  CLI::Option* test =
      add_log(command, "--test", a.test, "Test data, which is only scored at the end")->group(group);
  add_valid_in_history(command, a.valid_in_history)->group(group)->needs(valid)->needs(test);
  option("--shift", a.shift, "How to hold out validation data, with neither --valid nor --epochs [random]")
      ->check(a_shift());
  add_family(command, a.family, "For a model of either family: how it reads logs and is judged [graph]")
      ->group(group);
  add_keep_seen(command, a.keep_seen, "Keep seen items in the lists [off, unless a recipe turns it on]")
      ->group(group);
  option("--out", a.out, "Where to save the model")->type_name("MODEL_FILE");
  option("--report", a.report, "Where to write an HTML report, for which the model's baseline is trained too")
      ->type_name("FILE");
  CLI::Option* checkpoint =
      option("--checkpoint", a.checkpoint, "Where to keep the state of training, for --resume")
          ->type_name("FILE");
  command.add_flag("--resume", a.resume, "Continue from the checkpoint, if there is one")
      ->group(group)
      ->needs(checkpoint);
  add_names(command, common);
  add_common(command, common);
  add_reading(command, a.reading);

  group = "Stopping [the default for graph models; for sequence models]";
  option("--epochs", a.epochs, "Train for this many epochs; with --valid, for at most this many [2000; 100]")
      ->transform(whole(1));
  option("--eval-every", a.eval_every, "The number of epochs between validations [20; 1]")
      ->transform(whole(1));
  option("--eval-users", a.eval_users, "The most users that validation ranks [20000]")->transform(whole(1));
  option("--patience", a.patience, "Stop after this many validations with no gain [5; 8]")
      ->transform(whole(1));
  add_model_options(command, a.settings);
}

}  // namespace drrec::cli
