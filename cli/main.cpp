#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <new>

#include "commands.hpp"
#include "demo.hpp"
#include "drrec/io/file_set.hpp"
#include "flags/auto.hpp"
#include "flags/config.hpp"
#include "flags/inspect.hpp"
#include "flags/production.hpp"
#include "flags/serving.hpp"
#include "flags/split.hpp"
#include "flags/train.hpp"
#include "interrupt.hpp"
#include "job.hpp"

namespace drrec::cli {
namespace {

constexpr int failed = 1, bad_usage = 2;

/// A file name or an argument may hold anything, but an error stays one line of plain text.
int complain(const std::string& message, int status) {
  std::cerr << "drrec: " << printable(with_flags(message)) << '\n';
  return status;
}

int demo(const CommonArguments& common) {
  const DemoResults results = run_demo(common);
  Json report{{"synthetic", true}};
  for (const MetricsRow& row : results.tests) report[row.name]["test"] = json_of(row.metrics);
  std::cout << (common.json ? report.dump() + '\n' : results.text);
  return 0;
}

std::vector<std::string> flags_of(const CLI::App& app) {
  std::vector<std::string> flags;
  for (const CLI::App* command : app.get_subcommands({})) {
    for (const CLI::Option* option : command->get_options()) {
      flags.insert(flags.end(), option->get_lnames().begin(), option->get_lnames().end());
    }
  }
  return flags;
}

/// A launcher may have started this program many times, in the belief that they will share the work.
void warn_of_copies() {
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const char* count = std::getenv(variable);
    if (count == nullptr || std::string_view(count) == "1") continue;
    return warn("this is one of ", printable(count),
                " processes, and each does all of the work; to share it, run train "
                "from the preset mpi, under mpirun or srun --mpi=pmix");
  }
}

int run_program(int argc, char** argv, const compiled::Job& job) {
  CLI::App app("Trains recommenders that hold up when live data differs from training data.", "drrec");
  app.set_version_flag("--version", "drrec " DRREC_VERSION);
  app.require_subcommand(0, 1);
  add_config(app);
  std::function<int()> chosen;
  CommonArguments common;
  const auto command = [&]<std::default_initializable Arguments>(
                           const char* name, const char* help,
                           void (*add_flags)(CLI::App&, CommonArguments&, Arguments&),
                           int (*run)(const CommonArguments&, const Arguments&)) {
    const auto arguments = std::make_shared<Arguments>();
    CLI::App& added = *app.add_subcommand(name, help);
    add_flags(added, common, *arguments);
    added.callback([&, run, arguments] { chosen = [&, run, arguments] { return run(common, *arguments); }; });
  };
  command("inspect", "Describe what a log or a model file holds", add_inspect, inspect);
  command("split", "Split a log, and measure the shift", add_split, split);
  command("train", "Train a model on a log, score it and save it", add_train, train);
  command("auto", "Find the model that does best under your shift, and show why", add_auto, auto_train);
  command("evaluate", "Score a saved model, or any tool's lists", add_evaluate, evaluate);
  command("recommend", "List the best items for users or for histories", add_recommend, recommend);
  command("similar", "List the items most like an item", add_similar, similar);
  command("explain", "Say which items of a history gave an item its score", add_explain, explain);
  command("update", "Let a saved model learn from new events", add_update, update);
  command("drift", "Say how far new events are from what a model was trained on", add_drift, drift);
  command("export", "Write a model's vectors for a nearest-neighbour index", add_export, export_files);
  command("models", "List the models of this build, and their options", add_models, list_models);
  CLI::App& demo_command =
      *app.add_subcommand("demo", "Train both models, their baselines and the walk on a generated log");
  add_common(*demo_command.callback([&] { chosen = [&] { return demo(common); }; }), common);
  set_known_flags(flags_of(std::as_const(app)));

  if (argc < 3 || argv[1][0] == '-' || argv[2][0] == '-') limit_logs_to_one_word(app);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw OptionError(std::string(error.what()) + "; see --help");
  }
  if (!chosen) return complain("name a command, such as inspect, train or demo; see --help", bad_usage);
  if (job.ranks.several() && !app.got_subcommand("train"))
    return complain("only train runs on several ranks; run this command as one process", bad_usage);
  if (!job.ranks.several() && (app.got_subcommand("train") || app.got_subcommand("auto"))) warn_of_copies();
  job.describe(common.machine);
  if (app.count("--config") > 0) common.config = app["--config"]->results().back();
  if (common.config) require_finished(*common.config);
  const int status = chosen();
  return std::cout.flush() ? status : complain("could not write the results to standard output", failed);
}

}  // namespace
}  // namespace drrec::cli

int main(int argc, char** argv) {
  namespace cli = drrec::cli;
  cli::fill_closed_streams();
  std::signal(SIGXFSZ, SIG_IGN);  // A file past the size limit then gives an error that can be reported.
  // MPI can be started only once in a launcher's process, so other commands leave it alone.
  const bool trains = std::find(argv, argv + argc, std::string_view("train")) != argv + argc;
  const auto job = trains ? drrec::compiled::join_job() : drrec::compiled::Job();
  if (!job.ranks.leads()) cli::silence();
  try {
    int status = 0;
    job.ranks.together([&] { status = cli::run_program(argc, argv, job); });
    return status;
  } catch (const drrec::OptionError& error) {
    return cli::complain(error.what(), cli::bad_usage);
  } catch (const drrec::Interrupted& error) {
    return cli::complain(error.what(), cli::interrupted_status);
  } catch (const std::bad_alloc&) {
    return cli::complain(
        "out of memory; use less data, or for training a lower --dim, --negatives or --batch", cli::failed);
  } catch (const std::exception& error) {
    return cli::complain(error.what(), cli::failed);
  } catch (...) {
    return cli::complain("an exception of an unknown type", cli::failed);
  }
}
