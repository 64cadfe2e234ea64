#include "program.hpp"

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <new>
#include <string>

#include "config.hpp"
#include "drrec/io/file_set.hpp"
#include "subcommands.hpp"

namespace drrec::cli {
namespace {

constexpr int failed = 1, bad_usage = 2;

/// Drops whatever the program prints from now on. Of several ranks, only the first prints.
void silence() {
  struct Sink : std::streambuf {
    int_type overflow(int_type letter) override { return traits_type::not_eof(letter); }
  };
  static auto* const sink = new Sink;  // The streams are flushed after static objects are destroyed.
  std::cout.rdbuf(sink);
  std::cerr.rdbuf(sink);
}

/// A launcher may have started this program many times, in the belief that they will share the work.
void warn_of_copies() {
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const char* count = std::getenv(variable);
    if (count == nullptr || std::string_view(count) == "1") continue;
    std::cerr << sentence("drrec: warning: this is one of ", printable(count),
                          " processes, and each does all of the work; to share it, run train "
                          "from the preset mpi, under mpirun or srun --mpi=pmix\n");
    return;
  }
}

int run_program(int argc, char** argv, Console& console) {
  CLI::App app("Trains recommenders that hold up when live data differs from training data.", "drrec");
  app.set_version_flag("--version", "drrec " DRREC_VERSION);
  app.require_subcommand(0, 1);
  add_config(app);
  const Subcommands subcommands(app, console);
  Settings flags;
  for (const CLI::App* command : std::as_const(app).get_subcommands({})) {
    for (const CLI::Option* option : command->get_options())
      flags.set("--" + option->get_single_name(), true);
  }
  flags.update({{"--history", true}, {"--user", true}});
  console.spell = [flags](const std::string& name, const std::string& value) {
    return flags.contains(flag_of(name)) ? flag_with(name, value) : "";
  };
  if (argc < 3 || argv[1][0] == '-' || argv[2][0] == '-') limit_logs_to_one_word(app);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw OptionError(std::string(error.what()) + "; see --help");
  }
  const Ranks& ranks = console.machine.ranks;
  detail::require<OptionError>(subcommands.chosen != nullptr,
                               "name a command, such as inspect, train or demo; see --help");
  detail::require<OptionError>(!ranks.several() || app.got_subcommand("train"),
                               "only train runs on several ranks; run this command as one process");
  if (!ranks.several() && (app.got_subcommand("train") || app.got_subcommand("auto"))) warn_of_copies();
  if (app.count("--config") > 0) require_finished(console.config.emplace(app["--config"]->results().back()));
  const int status = subcommands.chosen();
  detail::require(static_cast<bool>(std::cout.flush()), "could not write the results to standard output");
  return status;
}

}  // namespace
}  // namespace drrec::cli

int drrec::cli::run(int argc, char** argv, const std::function<void(workflow::Session&)>& extend) {
  fill_closed_streams();
  std::signal(SIGXFSZ, SIG_IGN);  // A file past the size limit then gives an error that can be reported.
  Console console;
  console.extend = extend;
  // A file name or an argument may hold anything, but an error stays one line of plain text.
  const auto complain = [&](const char* message, int status) {
    std::cerr << "drrec: " << printable(workflow::respelled(message, console.spell)) << '\n';
    return status;
  };
  try {
    // MPI can be started only once in a launcher's process, so other commands leave it alone.
    if (std::find(argv, argv + argc, std::string_view("train")) != argv + argc)
      console.machine = compiled::join_job();
    if (!console.machine.ranks.leads()) silence();
    int status = 0;
    console.machine.ranks.together([&] { status = run_program(argc, argv, console); });
    return status;
  } catch (const OptionError& error) {
    return complain(error.what(), bad_usage);
  } catch (const Interrupted& error) {
    return complain(error.what(), interrupted_status);
  } catch (const std::bad_alloc&) {
    return complain(
        "out of memory; a million events need about 40 MB to read and 60 MB to split; keep fewer with "
        "--where or --min-rating, or for training lower --dim, --negatives or --batch",
        failed);
  } catch (const std::exception& error) {
    return complain(error.what(), failed);
  } catch (...) {
    return complain("an exception of an unknown type", failed);
  }
}
