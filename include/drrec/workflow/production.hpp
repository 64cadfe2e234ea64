#pragma once

#include <string>
#include <utility>
#include <vector>

#include "drrec/io/store/export.hpp"
#include "drrec/io/store/model_file.hpp"
#include "drrec/report/drift_report.hpp"
#include "drrec/train/update.hpp"
#include "drrec/workflow/detail/command.hpp"

/// The commands that keep a model in production.
namespace drrec::detail {

/// The output is held from before `read_model` is called until it is replaced.
DRREC_COLD inline workflow::Trained run_update(const workflow::Session& session,
                                               const std::function<TrainedModel()>& read_model,
                                               const workflow::UpdateRequest& request) {
  Command command(session);
  require_outputs({{"`out`", request.out, a_model}},
                  command.inputs({{"`events`", &request.events}}, request.items));
  require<OptionError>(request.events || request.items || request.max_age,
                       "an update needs `events`, `items` or `max_age`");
  std::optional<AtomicFile> out;
  if (request.out) out.emplace(*request.out);
  const TrainedModel model = read_model();
  ReadOptions reading = request.reading;
  reading.may_respell = reading.may_respell || request.force;
  command.read_like(model, reading);
  Ids ids = model.ids;
  Log log =
      request.events ? command.read_later(request.events, ids, true) : Log{model.users(), model.items()};
  const auto table = command.read_table(request.items, log, ids, &model);
  if (session.on_training) session.on_training();
  UpdateResult result = update_model(
      session.trainer, model, log, ids,
      {request.epochs, request.lr, command.progress("updating"), request.force, table, request.max_age});
  result.model.journals = command.journals;
  if (log.size() > 0 && log.times.empty() && !model.events.times.empty())
    command.warn("these events have no times, so they get the model's latest; check `time_column`");
  if (!knows_its_files(model) && result.duplicates > 0)
    command.warn(
        "the model holds neither times nor a record of its files, so a pair that it knows counts as a "
        "duplicate; to count repeats, train it anew");
  if (result.events > 0 && result.epochs == 0 && (request.epochs || request.lr))
    command.warn("`epochs` and `lr` have no effect on a model with no epochs");
  if (out) {
    write_model(*out, result.model);
    out->commit();
    command.summary["out"] = json_text(request.out.value_or(""));
  }
  command.summary.update({{"new_users", result.new_users},
                          {"new_items", result.new_items},
                          {"events", result.events},
                          {"duplicates", result.duplicates},
                          {"users", result.model.users()},
                          {"items", result.model.items()},
                          {"removed_events", result.removed_events},
                          {"epochs", result.epochs},
                          {"total_seconds", command.clock.seconds()}});
  return {command.finish(), std::move(result.model)};
}

/// The journals are purged before the model is replaced, so that a server that takes it up replays none of
/// those events.
DRREC_COLD inline workflow::Trained run_forget(const workflow::Session& session,
                                               const std::function<TrainedModel()>& read_model,
                                               const workflow::ForgetRequest& request) {
  Command command(session);
  Inputs inputs = command.inputs({});
  for (const std::string& folder : request.events_dir) {
    static_cast<void>(journal_id(folder));
    inputs.emplace_back("`events_dir`", folder);
  }
  require_outputs({{"`out`", request.out, a_model}}, inputs);
  require<OptionError>(request.users != "-" || request.item_list != "-",
                       "standard input can be read only once; name a file for `users` or `item_list`");
  std::optional<AtomicFile> out;
  if (request.out) out.emplace(*request.out);
  const TrainedModel model = read_model();
  EventSelection selection = request.selection;
  Ids known = model.ids;
  for (const std::string& folder : request.events_dir) {
    read_journal(folder, 0, [&](const JournalEvent& event) {
      match_or_add(known.users, event.user);
      match_or_add(known.items, event.item);
      return true;
    });
  }
  if (request.users) selection.users = command.read_id_file(*request.users, known.users, "user");
  if (request.item_list) selection.items = command.read_id_file(*request.item_list, known.items, "item");
  if ((selection.users && selection.users->empty()) || (selection.items && selection.items->empty()))
    command.warn("a list of IDs is empty, so no event is selected");
  if (selection.from) require_no_bare_year("from", *selection.from, {.times = model.events.times});
  if (selection.before) require_no_bare_year("before", *selection.before, {.times = model.events.times});
  if (session.on_training) session.on_training();
  ForgetResult result = forget(session.trainer, model, selection, command.progress("fitting"));
  if (out) write_model(*out, result.model);
  Size purged = 0;
  for (const std::string& folder : request.events_dir) purged += purge_journal(folder, selection);
  if (out) out->commit();
  if (out) command.summary["out"] = json_text(request.out.value_or(""));
  if (request.events_dir.empty() && !model.journals.empty())
    command.warn(
        "the model has learned from a server's folder, which may still hold these events; pass it as "
        "`events_dir`");
  command.summary.update({{"removed_events", result.events},
                          {"removed_users", result.users},
                          {"removed_items", result.items},
                          {"purged_events", purged},
                          {"users", result.model.users()},
                          {"items", result.model.items()},
                          {"total_seconds", command.clock.seconds()}});
  return {command.finish(), std::move(result.model)};
}

}  // namespace drrec::detail

namespace drrec::workflow {

/// The model, having also learned from the new events.
DRREC_ONCE Trained update(const Session& session, const TrainedModel& model, const UpdateRequest& request) {
  return detail::run_update(
      session, [&] { return model; }, request);
}

/// The same for a model's file, which may also be `out`. Such updates take turns, so that none is lost.
DRREC_ONCE Trained update_file(const Session& session, const std::filesystem::path& model,
                               const UpdateRequest& request) {
  return detail::run_update(
      session, [&] { return load_model(model); }, request);
}

/// The model without the selected events.
DRREC_ONCE Trained forget(const Session& session, const TrainedModel& model, const ForgetRequest& request) {
  return detail::run_forget(
      session, [&] { return model; }, request);
}

/// The same for a model's file, which may also be `out`. It takes turns with updates of that file.
DRREC_ONCE Trained forget_file(const Session& session, const std::filesystem::path& model,
                               const ForgetRequest& request) {
  return detail::run_forget(
      session, [&] { return load_model(model); }, request);
}

/// Says how far new events are from those that the model was trained on.
DRREC_ONCE DRREC_COLD Drifted drift(const Session& session, TrainedModel saved, const DriftRequest& request) {
  detail::Command command(session);
  detail::require_outputs({{"`report`", request.report, detail::a_report}},
                          command.inputs({{"`events`", &request.events}}));
  const Recommender server = session.trainer.serve(std::move(saved));
  const TrainedModel& model = server.model();
  command.read_like(model, request.reading);
  Ids ids = model.ids;
  const Log all = command.read_later(request.events, ids, false), log = detail::untaken(model, all, ids).log;
  const ItemNames* names = command.names_for(ids.items, &model);
  const bool by_week = request.by_week || request.report;
  const Drift found = measure_drift(
      server, model, log,
      {request.least_shift, by_week, request.eval_users, request.seed, command.progress("ranking")});
  if (!detail::knows_its_files(model) && 2 * found.metrics.number_or("seen_pairs", 0) > found.events)
    command.warn(
        "most of these pairs are known to the model, and without times, old events cannot be told from new "
        "ones; give only the new ones");

  const auto json = [](const DriftMeasures& m) {
    return Json{{"drifted", m.drifted},
                {"total_variation", m.total_variation},
                {"by_chance", m.by_chance},
                {"new_user_share", m.new_user_share},
                {"new_item_share", m.new_item_share},
                {"events", m.events},
                {"users", m.users},
                {"items", m.items},
                {"accuracy", m.accuracy},
                {"test", json_of(m.metrics)}};
  };
  Json& summary = command.summary;
  summary.update(json(found));
  summary.update({{"metric", found.metric},
                  {"validation", detail::or_null(found.validation)},
                  {"duplicates", found.duplicates + all.size() - log.size()},
                  {"verdict", found.verdict},
                  {"advice", found.advice}});
  for (const auto& [key, changes] : {std::pair("risen", &found.risen), {"fallen", &found.fallen}}) {
    summary[key] = Json::array();
    for (const ItemChange& change : *changes)
      summary[key]
          .emplace_back(detail::item_json(ids.items.id(change.item), names))
          .update({{"before", change.before}, {"after", change.after}});
  }
  for (const DriftPeriod& period : found.periods)
    summary["weeks"].emplace_back(json(period.measures))["start"] = format_time(period.start);
  std::string report = by_week ? drift_html(found, ids.items, names) : "";
  if (request.report && log.times.empty())
    command.warn("these events have no times, so the report has no weeks");
  if (request.report && command.attempt([&] { write_file(*request.report, report); }))
    command.note("wrote the report to ", strings::printable(*request.report));
  return {command.finish(), std::move(ids), std::move(report)};
}

/// Writes a model's vectors and IDs, as `export_model` does.
DRREC_ONCE DRREC_COLD Result export_files(const Session& session, TrainedModel saved,
                                          const ExportRequest& request,
                                          const Encoders<Cpu>& encoders = built_in_encoders<Cpu>()) {
  using detail::a_list_of_ids, detail::an_array;
  detail::Command command(session);
  const TrainedModel model = command.changed(std::move(saved), request.changes);
  std::vector<std::pair<const char*, detail::FileKind>> files{{export_names[0], an_array},
                                                              {export_names[1], an_array},
                                                              {export_names[2], a_list_of_ids},
                                                              {export_names[3], a_list_of_ids}};
  if (request.seen) files.emplace_back(seen_name, detail::a_table_of_seen_items);
  const std::string replaced = detail::require_output_folder(request.out, files, command.inputs({}));
  const Index width = export_model(request.out, model, {{request.threads}, request.seen}, encoders);
  if (!replaced.empty()) command.note("replaced ", replaced, " in ", strings::printable(request.out));
  if (detail::on_offer(model.table, model.ids.items, model.items(), detail::time_now()))
    command.note("the vectors include items that are added later, so filter your lists by that time");
  command.summary.update({{"users", model.users()}, {"items", model.items()}, {"width", width}});
  return command.finish();
}

}  // namespace drrec::workflow
