#include "drrec/train/update.hpp"

#include "commands.hpp"
#include "doubts.hpp"
#include "drrec/io/store/model_file.hpp"
#include "heartbeat.hpp"
#include "outputs.hpp"
#include "reading.hpp"
#include "result_values.hpp"
#include "saved_model.hpp"

namespace drrec::cli {

int update(const CommonArguments& common, const UpdateArguments& arguments) {
  const Stopwatch watch;
  outlive_pipes();
  // The model's own file may be the output, since it stays whole until the new one is complete.
  require_outputs({{"--out", arguments.out, a_model}}, inputs_of(common, {{"--events", arguments.events}}));
  const TrainedModel model = load(arguments.model);
  Reader reader(common, arguments.reading, is_sequence_model(model));
  Ids ids = model.ids;
  const Log log = reader.later(arguments.events, ids, true).log;
  const compiled::Session session = compiled::open(common.machine);
  catch_interrupts();
  const UpdateResult result = update_model(session.trainer, model, log, ids,
                                           {arguments.epochs, arguments.lr, progress_of(common, "updating")});
  for (const std::string& doubt : compiled::doubts_of(result, model, log)) warn(with_flags(doubt));
  if (result.events > 0 && result.epochs == 0 && (arguments.epochs || arguments.lr))
    warn("--epochs and --lr have no effect on a model with no epochs");
  save_model(arguments.out, result.model);
  if (common.json) {
    Json report = json_of(compiled::values_of(result));
    report["out"] = json_text(arguments.out);
    report["total_seconds"] = watch.seconds();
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
