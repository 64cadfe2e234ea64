#pragma once

#include "common.hpp"
#include "reading.hpp"

/// The commands that start from a model file.
namespace drrec::cli {

inline CLI::Option* add_model_file(CLI::App& command, ModelArguments& a) {
  return command.add_option("model", a.file, "A file that train --out has written")->type_name("MODEL_FILE");
}

inline CLI::Option* add_penalty(CLI::App& command, ModelArguments& a) {
  return command
      .add_option("--popularity-penalty", a.popularity_penalty,
                  "Each item's score is lowered by this times the log of its number of events [as trained]")
      ->check(a_penalty());
}

inline void add_keep_seen(CLI::App& command, ModelArguments& a) {
  add_keep_seen(command, a.keep_seen, "Keep seen items in the lists [as trained]");
}

/// CLI11 would read "[7]" as a list that holds 7, in an option that takes any number of values.
inline void add_ids(CLI::App& group, const char* name, std::vector<std::string>& ids, const char* help) {
  group.add_option(name, ids, help)->type_name("ID ...")->expected(1, 1 << 20)->allow_extra_args(false);
}

inline void add_lists(CLI::App& command, CommonArguments& common, ListArguments& a) {
  command.add_option("--k", a.k, "The length of a list [20]")->transform(whole(1));
  command.add_option("--allow", a.allow, "List only these items; the file has one on each line")
      ->type_name("FILE");
  command.add_option("--deny", a.deny, "Never list these items")->type_name("FILE");
  command
      .add_option("--diversity", a.diversity,
                  "Give up some score for lists that are less alike; try 0.02 to 0.3 [0]")
      ->check(real("a number from 0 to 1000", [](double x) { return x >= 0 && x <= 1e3; }));
  add_names(command, common);
  command
      .add_option(
          "--category-column", common.names_columns.category_column,
          "The column of --names that diversity goes by [one named category or genre; else the vectors]")
      ->type_name("COLUMN")
      ->needs("--names");
  add_machine(command, common);
  add_output(command, common);
}

inline void add_evaluate(CLI::App& command, CommonArguments& common, EvaluateArguments& a) {
  const auto file = [&](const char* name, auto& value, const char* help) {
    return command.add_option(name, value, help)->type_name("FILE");
  };
  CLI::Option* model = add_model_file(command, a.model);
  add_log(command, "--test", a.test, "The events to score against")->required();
  CLI::Option* lists =
      file("--lists", a.lists, "Score these lists, of user, rank and item, in place of a model");
  lists->excludes(model)->excludes(add_penalty(command, a.model));
  CLI::Option* train =
      add_log(command, "--train", a.train,
              "With --lists: the training data, which gives the catalogue and the seen items");
  train->needs(lists);
  add_log(command, "--valid", a.valid, "With --lists: the validation data, whose items count as seen too")
      ->needs(train);
  add_family(command, a.family, "For --lists, or a model of either family: how logs are read [graph]");
  add_valid_in_history(command, a.valid_in_history)->excludes(lists);
  file("--per-user", a.per_user, "Where to write each user's metrics, as TSV");
  command.add_option("--eval-users", a.eval_users, "Rank a seeded sample of at most this many [all]")
      ->transform(whole(1));
  add_keep_seen(command, a.model);
  add_common(command, common);
  add_reading(command, a.reading);
}

inline void add_recommend(CLI::App& command, CommonArguments& common, RecommendArguments& a) {
  add_model_file(command, a.model)->required();
  CLI::App& who = *command.add_option_group("For whom")->require_option(1);
  add_ids(who, "--user", a.users, "Users of the training data");
  add_ids(who, "--history", a.history, "The items of any user, oldest first");
  add_log(who, "--histories", a.histories, "A log; each user in it is served from it alone");
  CLI::Option* test =
      add_log(who, "--test", a.test, "A test file; its users get the lists that evaluate scores");
  add_valid_in_history(command, a.valid_in_history)->needs(test);
  who.add_flag("--all", a.all, "Every user of the training data");
  command.add_flag("--popular-for-unknown", a.popular_for_unknown,
                   "Give an unknown --user the popular items, and add a column that marks such lists");
  add_keep_seen(command, a.model);
  add_penalty(command, a.model);
  add_lists(command, common, a.lists);
  add_reading(command, a.reading);
}

inline void add_similar(CLI::App& command, CommonArguments& common, SimilarArguments& a) {
  add_model_file(command, a.model)->required();
  CLI::App& what = *command.add_option_group("To what")->require_option(1);
  add_ids(what, "--item", a.items, "Items of the training data");
  what.add_flag("--all", a.all, "Every item");
  add_lists(command, common, a.lists);
}

inline void add_export(CLI::App& command, CommonArguments& common, ExportArguments& a) {
  add_model_file(command, a.model)->required();
  command.add_option("--out", a.out, "The folder for the vectors as .npy and the IDs as text")
      ->required()
      ->type_name("FOLDER");
  command.add_flag("--seen", a.seen, "Also write each user's seen items, as TSV");
  add_penalty(command, a.model);
  add_threads(command, common);
  add_output(command, common);
}

inline void add_models(CLI::App& command, CommonArguments& common, ModelsArguments& a) {
  command.add_option("model", a.model, "Describe only this one")
      ->check(CLI::IsMember(compiled::models().names()));
  add_output(command, common);
}

}  // namespace drrec::cli
