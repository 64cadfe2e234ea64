#pragma once

#include <fstream>
#include <functional>
#include <string>

#include "compiled_setup.hpp"
#include "console.hpp"
#include "demo.hpp"
#include "lists.hpp"
#include "print.hpp"

namespace drrec::cli {

inline void list_options(DemoRequest& r, detail::OptionTable& table) {
  detail::add_scoring(table, r.k, r.seed);
}

/// The program's commands. Each turns its flags into a request, makes one call, and prints.
class Subcommands {
 public:
  Subcommands(CLI::App& app, Console& console) : app_(app), console_(console) {
    add_for_logs();
    add_for_training();
    add_for_queries();
    add_for_production();
    add_others();
  }

  /// Runs the command that was parsed, and returns the exit status. Empty if there was none.
  std::function<int()> chosen;

 private:
  static constexpr int drifted_status = 3;
  static constexpr const char *a_log = "A log: files, folders, or - for standard input",
                              *new_events = "The new events: files, folders, or - for standard input",
                              *a_history =
                                  "Anyone's items, oldest first, or what --user has picked since training";

  /// What a command takes beside its request.
  struct Takes {
    bool model = false, device = false, names = false;
  };

  CLI::App& add(const char* name, const char* help, Takes takes, const std::vector<Option>& rows,
                const std::function<int()>& run) {
    CLI::App& command = *app_.add_subcommand(name, help)->callback([this, run] { chosen = run; });
    if (takes.model)
      command.add_option("model", console_.model_file, "A file that train --out has written")
          ->type_name("MODEL_FILE")
          ->required();
    add_flags(command, rows, console_.given);
    add_flags(command, {Console::threads_option()}, console_.given);
    if (takes.device) {
      compiled::Machine& machine = console_.machine;
      command.add_option("--device", machine.device, "Where to train and rank [cpu]")
          ->check(CLI::IsMember({"cpu", "cuda"}));
      command
          .add_option("--spmm", machine.spmm,
                      "Which sparse product the GPU uses; own gives the same bits in every run [cusparse]")
          ->check(CLI::IsMember({"cusparse", "own"}));
      command.add_option("--replay", machine.replay, "Whether the GPU replays steps as CUDA graphs [on]")
          ->check(CLI::IsMember({"on", "off"}));
    }
    if (takes.names) {
      command.add_option("--names", console_.names, "A table of item IDs and the names to show beside them")
          ->type_name("FILE");
    }
    if (const bool takes_items = command.get_option_no_throw("--items") != nullptr;
        takes.names || takes_items) {
      const auto column = [&](const char* flag, std::string& value, const char* text) {
        CLI::Option* added = command.add_option(flag, value, text)->type_name("COLUMN");
        if (!takes_items) added->needs("--names");
      };
      column("--name-column", console_.names_columns.name_column,
             "Its column of names [found from the header, or the second]");
      column("--id-column", console_.names_columns.id_column,
             "Its column of IDs [found from the header, or the first]");
      column("--category-column", console_.names_columns.category_column,
             "Its column of categories, for diverse lists [one named category or genre]");
    }
    command.add_flag("--json", console_.json, "Print the results as one JSON object");
    command.add_flag("--quiet", console_.quiet, "Print no progress and no notes, only warnings");
    return command;
  }

  /// Before `run`, the request gets the flags of its table. The caller adds any others.
  template <detail::Tabled Request>
  CLI::App& add(const char* name, const char* help, Takes takes, Request& request,
                const std::function<int()>& run) {
    return add(name, help, takes, detail::table_of(request).rows(), [this, &request, run] {
      request = detail::options_of(console_.given, request);
      if constexpr (requires { request.items; }) console_.add_columns_to(request.items);
      return run();
    });
  }

  /// A safetensors file starts with a length in 8 bytes, and then a JSON object. No text does.
  static bool is_model_file(const std::string& path) {
    using namespace std::string_view_literals;
    std::error_code error;
    std::string start(9, ' ');
    if (std::filesystem::is_regular_file(path, error))
      std::ifstream(path, std::ios::binary).read(start.data(), 9);
    return start.ends_with("\0\0\0\0{"sv);
  }

  void add_for_logs() {
    CLI::App& inspect =
        add("inspect", "Describe what a log, a table of items or a model file holds", {}, inspect_, [this] {
          const std::vector<std::string>& paths = inspect_.log.paths;
          if (paths.size() == 1 && is_model_file(paths[0])) {
            detail::Command::require_no_reading(inspect_.reading);
            detail::require<OptionError>(!inspect_.items,
                                         "--items does not go with a model file, which has its own table");
            console_.session(print_model)
                .on_summary(workflow::summary_of(load_model(paths[0], {.map = true}), compiled::models()));
          } else {
            workflow::inspect(console_.session(print_log), inspect_);
          }
          return 0;
        });
    add_log(inspect, "file", inspect_.log, "A model file, or a log: files, folders, or - for standard input");

    CLI::App& split = add("split", "Split a log, and measure the shift", {}, split_, [this] {
      outlive_pipes();
      workflow::split(
          console_.session([this](const Json& summary) { print_split(summary, split_.out.value_or("")); }),
          split_);
      return 0;
    });
    add_log(split, "file", split_.log, a_log)->required();
    split.get_option("--out")->required();
  }

  void add_for_training() {
    CLI::App& train = add("train", "Train a model on a log, score it and save it",
                          {.device = true, .names = true}, train_, [this] {
                            outlive_pipes();
                            return workflow::train(console_.session(print_training), train_).interrupted
                                       ? interrupted_status
                                       : 0;
                          });
    train.add_option("model", train_.model, "The model to train; drrec models lists them")
        ->required()
        ->check(CLI::IsMember(compiled::models().names()));
    add_log(train, "--train", train_.train, a_log)->required();
    add_log(train, "--valid", train_.valid, "Validation data, for stopping early and keeping the best model");
    add_log(train, "--test", train_.test, "Test data, which is only scored at the end");
    add_model_options(train, train_.settings);

    CLI::App& search = add(
        "auto", "Find the model that does best under your shift, and show why",
        {.device = true, .names = true}, search_, [this] {
          outlive_pipes();
          if (!search_.out) console_.say("there is no --out, so the model and the report will not be kept");
          return workflow::search(console_.session(print_search), search_).interrupted ? interrupted_status
                                                                                       : 0;
        });
    add_log(search, "file", search_.log, a_log)->required();
    add_log(search, "--valid", search_.valid, "Validation data, in place of holding some out");
    add_log(search, "--test", search_.test, "Test data, which is only scored at the end");

    CLI::App& backtest =
        add("backtest", "Replay the last periods of a log, and compare a model with what you run today",
            {.device = true, .names = true}, backtest_, [this] {
              if (backtest_.report) outlive_pipes();
              workflow::backtest(console_.session(print_backtest), backtest_);
              return 0;
            });
    add_log(backtest, "file", backtest_.log, "A log with times: files or folders")->required();

    CLI::App& evaluate = add("evaluate", "Score a saved model, or any tool's lists",
                             {.model = true, .device = true}, evaluate_, [this] {
                               if (evaluate_.per_user) outlive_pipes();
                               workflow::Session session = console_.session(print_metrics);
                               console_.model_file.empty()
                                   ? workflow::evaluate_lists(session, evaluate_)
                                   : workflow::evaluate(session, console_.model(session), evaluate_);
                               return 0;
                             });
    evaluate.get_option("model")->required(false);
    add_log(evaluate, "--test", evaluate_.test, "The events to score against")->required();
    add_log(evaluate, "--train", evaluate_.train,
            "With --lists: the training data, which gives the catalogue and the seen items");
    add_log(evaluate, "--valid", evaluate_.valid,
            "With --lists: the validation data, whose items count as seen too");
  }

  void add_for_queries() {
    constexpr Takes ranks_items{.model = true, .device = true, .names = true};
    CLI::App& users =
        *add("recommend", "List the best items for users or for histories", ranks_items, recommend_,
             [this] {
               workflow::Session session = console_.session({});
               TrainedModel model =
                   console_.model(session, {.map = !recommend_.ids.empty() || !recommend_.history.empty()});
               ListPrinter printer{"user", "item", session.names.get(), console_.json,
                                   recommend_.popular_for_unknown};
               workflow::recommend(session, std::move(model), recommend_, std::ref(printer));
               printer.finish();
               return 0;
             })
             .add_option_group("For whom")
             ->require_option(1, 2);
    add_ids(users, "--user", recommend_.ids, "Users of the training data");
    add_ids(users, "--history", recommend_.history, a_history);
    add_log(users, "--histories", recommend_.histories, "A log; each user in it is served from it alone");
    add_log(users, "--test", recommend_.test, "A test file; its users get the lists that evaluate scores");
    users.add_flag("--all", recommend_.all, "Every user of the training data");

    CLI::App& items = *add("similar", "List the items most like an item", ranks_items, similar_,
                           [this] {
                             workflow::Session session = console_.session({});
                             TrainedModel model = console_.model(session, {.map = !similar_.all});
                             ListPrinter printer{"item", "similar", session.names.get(), console_.json};
                             workflow::similar(session, std::move(model), similar_, std::ref(printer));
                             printer.finish();
                             return 0;
                           })
                           .add_option_group("To what")
                           ->require_option(1);
    add_ids(items, "--item", similar_.ids, "Items of the training data");
    items.add_flag("--all", similar_.all, "Every item");

    CLI::App& audience = add(
        "audience", "List the best users for an item", {.model = true, .device = true}, audience_, [this] {
          workflow::Session session = console_.session({});
          ListPrinter printer{"item", "user", nullptr, console_.json};
          workflow::audience(session, console_.model(session), audience_, std::ref(printer));
          printer.finish();
          return 0;
        });
    add_ids(audience, "--item", audience_.ids, "Items of the training data")->required();

    add("score", "Score given pairs of a user and an item", {.model = true, .device = true}, score_,
        [this] {
          workflow::Session session = console_.session({});
          print_scores(workflow::score(session, console_.model(session), score_), console_.json);
          return 0;
        })
        .get_option("--pairs")
        ->required();

    static const Option most{"k", 10, "The most items of the history to print; JSON has them all", {1}};
    CLI::App& explain = add(
        "explain", "Say which items of a history gave an item its score", {.model = true, .names = true},
        explain_, [this] {
          const auto lines =
              most.checked(console_.given.contains("k") ? console_.given["k"] : most.value).as<Index>();
          workflow::Session session =
              console_.session([lines](const Json& why) { print_explanation(why, lines); });
          workflow::explain(session, console_.model(session, {.map = true}), explain_, compiled::encoders());
          return 0;
        });
    add_flags(explain, {most}, console_.given);
    explain.get_option("--item")->required();
    CLI::App& user = *explain.add_option_group("For whom")->require_option(1, 2);
    user.add_option("--user", explain_.user, "A user of the training data")->type_name("ID");
    add_ids(user, "--history", explain_.history, a_history);
  }

  void add_for_production() {
    CLI::App& update =
        add("update", "Let a saved model learn from new events and items", {.model = true, .device = true},
            update_, [this] {
              outlive_pipes();
              workflow::update_file(console_.session(print_update), console_.model_file, update_);
              return 0;
            });
    add_log(update, "--events", update_.events, new_events);
    update.get_option("--out")->required();

    add("forget", "Remove users, items or a span of time from a saved model", {.model = true, .device = true},
        forget_,
        [this] {
          outlive_pipes();
          workflow::forget_file(console_.session(print_forget), console_.model_file, forget_);
          return 0;
        })
        .get_option("--out")
        ->required();

    add("serve", "Answer queries and take events over HTTP", {.model = true, .names = true}, serve_, [this] {
      outlive_pipes();
      serve_.threads = Cpu({console_.machine.threads}).threads();
      server::serve(console_.model_file, serve_, server::compiled_setup(console_.session({})));
      return 0;
    });

    CLI::App& drift =
        add("drift", "Say how far new events are from what a model was trained on",
            {.model = true, .device = true, .names = true}, drift_, [this] {
              if (drift_.report) outlive_pipes();
              workflow::Session session = console_.session(print_drift);
              return workflow::drift(session, console_.model(session), drift_).summary["drifted"] == true &&
                             fails_on_drift_
                         ? drifted_status
                         : 0;
            });
    add_log(drift, "--events", drift_.events, new_events)->required();
    drift.add_flag("--fail-on-drift", fails_on_drift_, "Exit with status 3 if the data has drifted");

    add("export", "Write a model's vectors for a nearest-neighbour index", {.model = true}, export_,
        [this] {
          outlive_pipes();
          workflow::Session session = console_.session([this](const Json& sizes) {
            cout << printable(export_.out) << ": vectors of width " << sizes["width"] << " for "
                 << sizes["users"] << " users and " << sizes["items"]
                 << " items; rank by their inner product\n";
          });
          export_.threads = console_.machine.threads;
          workflow::export_files(session, console_.model(session), export_, compiled::encoders());
          return 0;
        })
        .get_option("--out")
        ->required();
  }

  void add_others() {
    add("models", "List the models of this build, and their options", {}, {}, [this] {
      Json all = Json::array();
      for (const Description& model :
           described_ ? std::vector{compiled::models()[*described_]} : compiled::models().all()) {
        all.push_back(workflow::summary_of(model));
        if (!console_.json) print_description(model);
      }
      cout << (console_.json ? Json{{"models", all}}.dump()
                             : "Each option is shown with its default. drrec auto searches those marked *.")
           << '\n';
      return 0;
    }).add_option("model", described_, "Describe only this one");

    add("demo", "Train both models, their baselines and the walk on a generated log", {.device = true}, demo_,
        [this] {
          demo_.quiet = console_.quiet;
          const DemoResults results = run_demo(console_.session({}).trainer, demo_);
          Json report{{"synthetic", true}};
          for (const MetricsRow& row : results.tests) report[row.name]["test"] = json_of(row.metrics);
          cout << (console_.json ? report.dump() + '\n' : results.text);
          return 0;
        });
  }

  CLI::App& app_;
  Console& console_;
  workflow::InspectRequest inspect_;
  workflow::SplitRequest split_;
  workflow::TrainRequest train_;
  workflow::SearchRequest search_;
  workflow::BacktestRequest backtest_;
  workflow::EvaluateRequest evaluate_;
  workflow::RecommendRequest recommend_;
  workflow::ListRequest similar_;
  workflow::ExplainRequest explain_;
  workflow::UpdateRequest update_;
  workflow::DriftRequest drift_;
  workflow::AudienceRequest audience_;
  workflow::ScoreRequest score_;
  workflow::ForgetRequest forget_;
  server::ServeRequest serve_;
  workflow::ExportRequest export_;
  DemoRequest demo_;
  std::optional<std::string> described_;
  bool fails_on_drift_ = false;
};

}  // namespace drrec::cli
