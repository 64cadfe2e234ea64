#include "drrec/train/update.hpp"

#include "commands.hpp"
#include "drrec/io/store/model_file.hpp"
#include "heartbeat.hpp"
#include "outputs.hpp"
#include "reading.hpp"
#include "saved_model.hpp"

namespace drrec::cli {
namespace {

void warn_of_missing_times(const TrainedModel& model, const Log& log, const UpdateResult& result) {
  const char* rule = "a pair that the model knows counts as a duplicate";
  if (log.times.empty() && !model.events.times.empty()) {
    warn("these events have no times, so they get the model's latest, and ", rule, "; check --time-column");
  } else if (model.events.times.empty() && result.duplicates > 0) {
    warn("the model file holds no times, so ", rule, "; to count repeats, train anew on a log with times");
  }
}

}  // namespace

int update(const CommonArguments& common, const UpdateArguments& arguments) {
  const Stopwatch watch;
  outlive_pipes();
  // The model's own file may be the output, since it stays whole until the new one is complete.
  require_outputs({{"--out", arguments.out, a_model}}, inputs_of(common, {{"--events", arguments.events}}));
  const TrainedModel model = load(arguments.model);
  Reader reader(common, arguments.reading, is_sequence_model(model));
  Ids ids = model.ids;
  const Log log = reader.held_out(arguments.events, ids, true).log;
  const compiled::Session session = compiled::open(common.machine);
  catch_interrupts();
  const UpdateResult result = update_model(session.trainer, model, log, ids,
                                           {arguments.epochs, arguments.lr, progress_of(common, "updating")});
  warn_of_missing_times(model, log, result);
  if (result.events > 0 && result.epochs == 0 && (arguments.epochs || arguments.lr))
    warn("--epochs and --lr have no effect on a model with no epochs");
  save_model(arguments.out, result.model);
  if (common.json) {
    Json report = json_of(NamedValues{{"new_users", result.new_users},
                                      {"new_items", result.new_items},
                                      {"events", result.events},
                                      {"duplicates", result.duplicates},
                                      {"users", result.model.users()},
                                      {"items", result.model.items()},
                                      {"epochs", result.epochs},
                                      {"out", json_text(arguments.out)},
                                      {"total_seconds", watch.seconds()}});
    report["read"] = reader.to_json();
    std::cout << report.dump() << '\n';
  } else {
    std::cout << printable(arguments.out) << ": added " << counted(result.events, "event") << ", "
              << counted(result.new_users, "user") << " and " << counted(result.new_items, "item") << " in "
              << fixed(watch.seconds(), 1) << " s"
              << (result.duplicates > 0 ? "; left out " + counted(result.duplicates, "duplicate") : "")
              << '\n';
  }
  return 0;
}

}  // namespace drrec::cli
