#include <iomanip>

#include "commands.hpp"
#include "doubts.hpp"
#include "drrec/io/atomic_file.hpp"
#include "drrec/report/drift_report.hpp"
#include "heartbeat.hpp"
#include "labels.hpp"
#include "outputs.hpp"
#include "reading.hpp"
#include "result_values.hpp"
#include "saved_model.hpp"

namespace drrec::cli {
namespace {

constexpr int drifted_status = 3;

Json drift_json(const Drift& drift, const IdMap& items, const Labels& labels) {
  Json json = json_of(compiled::values_of(drift));
  json["test"] = json_of(drift.metrics);
  for (const auto& [key, changes] : {std::pair("risen", &drift.risen), {"fallen", &drift.fallen}}) {
    json[key] = Json::array();
    for (const ItemChange& change : *changes) {
      Json& entry = json[key].emplace_back(labels.json("item", items.id(change.item)));
      entry.update(json_of(NamedValues{{"before", change.before}, {"after", change.after}}));
    }
  }
  for (const DriftPeriod& period : drift.periods) {
    Json& week = json["weeks"].emplace_back(json_of(compiled::values_of(period.measures)));
    week["start"] = format_time(period.start);
    week["test"] = json_of(period.measures.metrics);
  }
  return json;
}

void print_drift(std::ostream& out, const Drift& drift, const IdMap& items, const Labels& labels) {
  const auto percent = [](double share, int digits) { return fixed(100 * share, digits) + '%'; };
  labelled(out, "new events")
      << drift.events << ", of " << counted(drift.users, "user") << " and " << counted(drift.items, "item")
      << (drift.duplicates > 0 ? "; left out " + counted(drift.duplicates, "duplicate") : "") << '\n';
  labelled(out, "shift in items") << fixed(drift.total_variation, 3) << ", where chance alone gives "
                                  << fixed(drift.by_chance, 3) << '\n';
  labelled(out, "new to the model") << percent(drift.new_user_share, 1) << " of those users, "
                                    << percent(drift.new_item_share, 1) << " of those items\n";
  labelled(out, printable(drift.metric))
      << fixed(drift.accuracy, 4)
      << (drift.validation ? ", against " + fixed(*drift.validation, 4) + " in validation"
                           : "; the model was not validated")
      << '\n';
  for (const auto& [label, changes] : {std::pair("rose most", &drift.risen), {"fell most", &drift.fallen}}) {
    for (std::size_t n = 0; n < std::min<std::size_t>(changes->size(), 5); ++n) {
      const ItemChange& change = (*changes)[n];
      labelled(out, n == 0 ? label : "") << percent(change.before, 2) << " to " << percent(change.after, 2)
                                         << "  " << labels.text(items.id(change.item)) << '\n';
    }
  }
  out << '\n' << drift.verdict << ' ' << drift.advice << '\n';
}

}  // namespace

int drift(const CommonArguments& common, const DriftArguments& arguments) {
  Inputs inputs = inputs_of(common, {{"--events", arguments.events}});
  inputs.emplace_back("the model", arguments.model.file);
  require_outputs({{"--report", arguments.report, a_report}}, inputs);
  if (arguments.report) outlive_pipes();
  const TrainedModel model = load(arguments.model);
  Reader reader(common, arguments.reading, is_sequence_model(model));
  Ids ids = model.ids;
  const Log log = reader.later(arguments.events, ids, false).log;
  const Labels labels(common, ids.items);
  const compiled::Session session = compiled::open(common.machine);
  const Drift found = measure_drift(session.trainer.serve(model), model, log,
                                    {arguments.least_shift, arguments.report.has_value(),
                                     arguments.eval_users, common.seed, progress_of(common, "ranking")});
  for (const std::string& doubt : compiled::doubts_of(found, model, log)) warn(doubt);
  if (common.json) {
    Json report = drift_json(found, ids.items, labels);
    report["read"] = reader.to_json();
    std::cout << report.dump() << '\n';
  } else {
    print_drift(std::cout, found, ids.items, labels);
  }
  if (arguments.report) {
    if (log.times.empty()) warn("these events have no times, so the report has no weeks");
    write_file(*arguments.report, drift_html(found, ids.items, labels.names()));
    note(common, "wrote the report to ", printable(*arguments.report));
  }
  return found.drifted && arguments.fail_on_drift ? drifted_status : 0;
}

}  // namespace drrec::cli
