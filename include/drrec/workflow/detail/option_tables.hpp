#pragma once

#include <string>
#include <vector>

#include "drrec/io/schema.hpp"
#include "drrec/workflow/requests.hpp"

/// The requests' option tables. The program's flags and help, and the checks of Python's keywords, are made
/// from them.
namespace drrec::detail {

DRREC_COLD inline void list_options(workflow::ItemsSource& r, OptionTable& table) {
  table.add(r.path,
            text_row("items", "FILE",
                     "A table of items, with their titles, categories, numbers and times of addition"));
  table.add(r.column_kinds, {.name = "column_kinds",
                             .value = "",
                             .help = "What its columns are: text, category, list, number, added, none, id or "
                                     "name [found from the table]",
                             .placeholder = "COLUMN=KIND,..."});
}

inline Option shift_row(const char* help) {
  return {.name = "shift", .help = help, .choices = {shift_names.begin(), shift_names.end()}};
}

inline Option family_row(const char* help) {
  return {.name = "family", .help = help, .choices = family_option().choices};
}

inline Option valid_in_history_row() {
  return {"valid_in_history",
          {},
          "In the test, a user's history ends with their validation events, as leave-one-out needs"};
}

DRREC_COLD inline void add_lengths(OptionTable& table, std::vector<Index>& k) {
  table.add(k, {.name = "k",
                .value = 1,
                .help = "List lengths to score, such as 20,50",
                .range = {1},
                .placeholder = "K,..."});
  require<OptionError>(!k.empty(), "`k` needs at least one length");
}

/// The options of a command that scores lists.
DRREC_COLD inline void add_scoring(OptionTable& table, std::vector<Index>& k, std::uint64_t& seed) {
  add_lengths(table, k);
  table.add(seed, seed_option());
}

/// The seconds in a budget such as 90s, 10m or 1.5h.
DRREC_COLD inline double budget_seconds_in(const std::string& text) {
  const char* rest = value_in(text).is_number() ? "s" : (lower_case(text).ends_with('m') ? "in" : "");
  const double seconds = std::round(86400e3 * days_in(text + rest).as<double>()) / 1e3;
  require<OptionError>(seconds >= 1 && seconds <= 3.6e6,
                       "the option `budget` needs a time from 1s to 1000h, such as 90s, 10m or 1.5h, not ",
                       shown(text));
  return seconds;
}

DRREC_COLD inline void list_options(workflow::ModelChanges& r, OptionTable& table) {
  table.add(r.keep_seen, {"keep_seen", {}, "Keep seen items in the lists [as trained]"});
  table.add(r.popularity_penalty,
            {"popularity_penalty",
             {},
             "Each item's score is lowered by this times the log of its number of events [as trained]",
             {-1e6, 1e6}});
}

DRREC_COLD inline void list_options(workflow::InspectRequest& r, OptionTable& table) {
  list_options(r.items, table);
  list_options(r.reading, table);
}

DRREC_COLD inline void list_options(workflow::SplitRequest& r, OptionTable& table) {
  list_options(r.reading, table);
  table.add(r.out, text_row("out", "FOLDER", "The folder for train.tsv, valid.tsv and test.tsv"));
  table.add(r.shift, shift_row("How the test data should differ from the training data [random]"));
  add_time(table, r.at, r.reading, "at",
           "Cut by the timeline shift, with the events from this time on as the test");
  table.add(r.family,
            family_row("The random shift draws pairs for graph models, and users for sequence models"));
  table.add(r.seed, seed_option());
}

DRREC_COLD inline void list_options(workflow::TrainRequest& r, OptionTable& table) {
  table.add(r.shift, shift_row("How to hold out validation data, with neither `valid` nor `epochs` "
                               "[timeline if the log's times allow it, else random]"));
  table.add(r.no_tune,
            {"no_tune",
             {},
             "Leave the options that are not given at their defaults, and choose none on held-out data"});
  table.add(r.family, family_row("For a model of either family: how it reads logs and is judged [graph]"));
  table.add(r.keep_seen,
            {"keep_seen", {}, "Keep seen items in the lists [off, unless a recipe turns it on]"});
  table.add(r.out, text_row("out", "MODEL_FILE", "Where to save the model"));
  table.add(r.report,
            text_row("report", "FILE",
                     "Where to write an HTML report, for which the model's baseline is trained too"));
  table.add(r.checkpoint,
            text_row("checkpoint", "FILE", "Where to keep the state of training, for `resume`"));
  table.add(r.resume, {"resume", {}, "Continue from the checkpoint, if there is one"});
  table.add(
      r.epochs,
      count_row(
          "epochs",
          "Train for this many epochs; with `valid`, for at most this many [graph: 2000] [sequence: 100]"));
  table.add(r.eval_every,
            count_row("eval_every", "The number of epochs between validations [graph: 20] [sequence: 1]"));
  table.add(r.patience,
            count_row("patience", "Stop after this many validations with no gain [graph: 5] [sequence: 8]"));
  table.add(r.eval_users, count_row("eval_users", "The most users that validation ranks"));
  table.add(r.valid_in_history, valid_in_history_row());
  add_scoring(table, r.k, r.seed);
  list_options(r.items, table);
  list_options(r.reading, table);
}

DRREC_COLD inline void list_options(workflow::SearchRequest& r, OptionTable& table) {
  table.add(r.out, text_row("out", "FOLDER",
                            "The folder for the model, its configuration, the trials and the report"));
  table.add(r.shift, shift_row("The shift that you expect; validation data is held out by its rule "
                               "[timeline if the log's times allow it, else random]"));
  std::optional<std::string> budget;
  table.add(budget, text_row("budget", "TIME", "The time for the whole run [10m]"));
  if (budget) r.budget = budget_seconds_in(*budget);
  table.add(r.trials, count_row("trials", "The most trials", 2));
  table.add(
      r.family,
      family_row("The kind of models to search [sequence for user-group and leave-one-out, else graph]"));
  table.add(r.models, {.name = "models",
                       .value = "",
                       .help = "Search among these models only [all of the family]",
                       .placeholder = "MODEL,..."});
  table.add(r.dim, {"dim", {}, "The width of the vectors [searched]", {1, 1 << 16}});
  table.add(r.max_dim, {"max_dim", {}, "The largest width that is searched [256]", {1, 1 << 16}});
  table.add(r.eval_users, count_row("eval_users", "The most users that validation ranks"));
  table.add(r.keep_seen, {"keep_seen", {}, "Keep seen items in the lists"});
  table.add(r.valid_in_history, valid_in_history_row());
  add_scoring(table, r.k, r.seed);
  list_options(r.items, table);
  list_options(r.reading, table);
}

DRREC_COLD inline void list_options(workflow::BacktestRequest& r, OptionTable& table) {
  table.add(r.model_config, text_row("model_config", "FILE",
                                     "The flags of train as JSON, such as auto writes; may be repeated"));
  table.add(r.model, text_row("model", "MODEL,...",
                              "Models to replay with no options given, after any of `model_config`"));
  table.add(r.periods, {"periods", {}, "The number of periods to replay, at the end of the log", {1, 1000}});
  table.add(r.period, {.name = "period",
                       .help = "The length of each, such as 7d, 12h or 2w; a number is days",
                       .range = {1.0 / 86400, 36500},
                       .is_duration = true});
  table.add(r.update, {"update", {}, "Train for the first period alone, and then update the model for each"});
  table.add(r.against,
            text_row("against", "NAME=LISTS",
                     "A file of user, rank, item and any time, from another recommender; may be repeated"));
  table.add(r.report, text_row("report", "FILE", "Where to write an HTML report"));
  table.add(r.keep_seen, {"keep_seen", {}, "Keep seen items in all lists [as each model has it]"});
  add_lengths(table, r.k);
  Option seed = seed_option();
  seed.help = "The seed of all random numbers [the configuration's, or 1]";
  table.add(r.seed, std::move(seed));
  list_options(r.items, table);
  list_options(r.reading, table);
}

DRREC_COLD inline void list_options(workflow::EvaluateRequest& r, OptionTable& table) {
  table.add(r.lists,
            text_row("lists", "FILE", "Score these lists, of user, rank and item, in place of a model's"));
  table.add(r.family, family_row("For `lists`, or a model of either family: how logs are read [graph]"));
  table.add(r.per_user, text_row("per_user", "FILE", "Where to write each user's metrics, as TSV"));
  table.add(r.eval_users, count_row("eval_users", "Rank a seeded sample of at most this many [all]"));
  table.add(r.valid_in_history, valid_in_history_row());
  add_scoring(table, r.k, r.seed);
  list_options(r.items, table);
  list_options(r.changes, table);
  list_options(r.reading, table);
}

DRREC_COLD inline void list_options(workflow::ListRequest& r, OptionTable& table) {
  table.add(r.k, count_row("k", "The length of a list"));
  table.add(r.allow, text_row("allow", "FILE", "List only these items; the file has one on each line"));
  table.add(r.deny, text_row("deny", "FILE", "Never list these items"));
  table.add(r.only, text_row("only", "TEST",
                             "List only items by a column of the model's table, as category=Horror or "
                             "'price<20'; may be repeated"));
  table.add(r.diversity,
            {"diversity", {}, "Give up some score for lists that are less alike; try 0.02 to 0.3", {0, 1e3}});
}

DRREC_COLD inline void list_options(workflow::RecommendRequest& r, OptionTable& table) {
  list_options(static_cast<workflow::ListRequest&>(r), table);
  table.add(r.popular_for_unknown,
            {"popular_for_unknown",
             {},
             "Give an unknown `user` the popular items, and add a column that marks such lists"});
  table.add(r.valid_in_history, valid_in_history_row());
  list_options(r.changes, table);
  list_options(r.reading, table);
}

DRREC_COLD inline void list_options(workflow::AudienceRequest& r, OptionTable& table) {
  table.add(r.k, count_row("k", "The number of users for each item"));
  list_options(r.changes, table);
}

DRREC_COLD inline void list_options(workflow::ScoreRequest& r, OptionTable& table) {
  table.add(r.pairs, text_row("pairs", "FILE", "A user and an item in each row, or - for standard input"));
  table.add(r.popular_for_unknown,
            {"popular_for_unknown", {}, "Give an unknown user the item's popularity, in place of no score"});
  list_options(r.changes, table);
}

DRREC_COLD inline void list_options(workflow::ExplainRequest& r, OptionTable& table) {
  table.add(r.item, text_row("item", "ID", "The item whose score is explained"));
  list_options(r.changes, table);
}

DRREC_COLD inline void list_options(workflow::ExportRequest& r, OptionTable& table) {
  table.add(r.out, text_row("out", "FOLDER", "The folder for the vectors as .npy and the IDs as text"));
  table.add(r.seen, {"seen", {}, "Also write each user's seen items, as TSV"});
  table.add(r.changes.popularity_penalty,
            {"popularity_penalty",
             {},
             "Takes this times the log of each item's number of events off its score [as trained]",
             {-1e6, 1e6}});
}

DRREC_COLD inline void list_options(workflow::UpdateRequest& r, OptionTable& table) {
  table.add(r.out, text_row("out", "MODEL_FILE", "Where to save the updated model; it may be the same file"));
  table.add(r.epochs, count_row("epochs", "The epochs of the warm training [by the share of new events]"));
  table.add(
      r.force,
      {"force", {}, "Take events that seem to be from another log, and keep a result that ranks worse"});
  table.add(r.lr, {"lr", {}, "Its learning rate [a share of the model's]", Range::positive()});
  table.add(r.max_age,
            {.name = "max_age",
             .help = "Then forget the events that are this much older than the latest, such as 2y or 90d",
             .range = {1.0 / 86400, 1e6},
             .is_duration = true});
  list_options(r.items, table);
  list_options(r.reading, table);
}

DRREC_COLD inline void list_options(workflow::ForgetRequest& r, OptionTable& table) {
  table.add(r.out, text_row("out", "MODEL_FILE", "Where to save the model; it may be the same file"));
  table.add(r.users,
            text_row("users", "FILE", "Select the events of these users; the file has one on each line"));
  table.add(r.item_list, text_row("item_list", "FILE", "Select the events on these items"));
  add_time(table, r.selection.from, {}, "from", "Select the events from this time on, such as 2024-01-31");
  add_time(table, r.selection.before, {}, "before", "Select the events before this time");
  table.add(r.events_dir, text_row("events_dir", "FOLDER",
                                   "A server's folder, which loses those events too; may be repeated"));
}

DRREC_COLD inline void list_options(workflow::DriftRequest& r, OptionTable& table) {
  table.add(r.report, text_row("report", "FILE", "Where to write an HTML report, week by week"));
  table.add(r.least_shift,
            {"least_shift", {}, "The least total variation above chance that counts as drift", {0, 1}});
  table.add(r.eval_users, count_row("eval_users", "The most users that are ranked for the accuracy"));
  table.add(r.seed, seed_option());
  list_options(r.reading, table);
}

/// Throws `OptionError` for a value that the request's table would not take.
void require_in_range(const Tabled auto& request) {
  options_of(table_of(request).settings(""), request);
}

}  // namespace drrec::detail
