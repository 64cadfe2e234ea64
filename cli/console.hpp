#pragma once

#include <unistd.h>

#include <functional>
#include <iostream>
#include <memory>
#include <optional>
#include <string>

#include "commands.hpp"
#include "drrec/train/progress.hpp"
#include "flags.hpp"
#include "interrupt.hpp"

namespace drrec::cli {

/// The flags that are the program's own, and no part of a request.
struct Console {
  compiled::Machine machine;
  Settings given;  ///< The flags that tables describe, as they were typed.
  std::optional<std::string> config, names;
  NamesOptions names_columns;
  std::string model_file;
  bool json = false, quiet = false;
  decltype(workflow::Session::spell) spell;  ///< Rewrites an option as its flag, if it has one.
  std::function<void(workflow::Session&)> extend;

  /// What a command runs on. Its messages go to standard error, and `print` is for its summary without
  /// --json.
  workflow::Session session(const std::function<void(const workflow::Json&)>& print) {
    if (const auto threads =
            threads_option().checked(given.contains("threads") ? given["threads"] : 0).as<int>();
        threads > 0)
      machine.threads = threads;
    engine_ = compiled::open(machine);
    workflow::Session own{
        .trainer = engine_->trainer,
        .on_warning = [](const std::string& warning) { std::cerr << "drrec: warning: " + warning + '\n'; },
        .interrupted = interrupted,
        .on_training = [this] { catch_interrupts(machine.ranks); },
        .spell = spell,
        .names = names ? std::make_shared<ItemNames>(read_names(*names, names_columns)) : nullptr,
        .names_file = names.value_or(""),
        .ranks = engine_->ranks,
        .processes = machine.local_size,
        .read_files = machine.read_files,
        .split_words = compiled::split_words};
    if (extend) extend(own);
    if (config) own.inputs.emplace_back("--config", *config);
    if (print)
      own.on_summary =
          json ? [](const workflow::Json& summary) { std::cout << summary.dump() << '\n'; } : print;
    if (quiet) return own;
    own.on_note = [this](const std::string& note) { say(note); };
    // A long phase gets a line every few seconds, and a short one none.
    own.on_progress = [this](const std::string& phase, double done) {
      if (silent_for_.seconds() >= 4)
        say(phase + ": " + (done > 0 ? fixed(100 * done, 0) + "% done" : "going on"));
    };
    own.hooks = {[this](const FitOptions& options) { progress_.on_start(options); },
                 [this](const EpochReport& report) {
                   progress_.on_epoch(report);
                   silent_for_ = {};
                   return true;
                 },
                 [this](const FitResult& result) { progress_.on_finish(result); }};
    return own;
  }

  /// The flags for the columns of `--names` serve `--items` too.
  void add_columns_to(workflow::ItemsSource& items) const {
    const std::vector<std::string> rules = column_kinds(names_columns);
    detail::require<OptionError>(rules.empty() || names || items,
                                 "--id-column, --name-column and --category-column need --names or --items");
    if (!names) items.column_kinds.insert(items.column_kinds.end(), rules.begin(), rules.end());
  }

  /// The model file, which no output of the session may then replace. A command that ends soon maps it.
  TrainedModel model(workflow::Session& own, LoadOptions options = {}) const {
    own.inputs.emplace_back("the model", model_file);
    TrainedModel loaded = load_model(model_file, options);
    if (!own.names) own.names = workflow::names_of(own, loaded);
    return loaded;
  }

  static Option threads_option() {
    return {"threads", 0, "The most CPU threads to use; 0 uses all that are available", {0, 1024}};
  }

  void say(const std::string& line) {
    if (!quiet) std::cerr << line + '\n';
    silent_for_ = {};
  }

 private:
  std::optional<compiled::Engine> engine_;
  Stopwatch silent_for_;
  Progress progress_{std::cerr, isatty(STDERR_FILENO) != 0 ? ProgressStyle::bar : ProgressStyle::lines};
};

}  // namespace drrec::cli
