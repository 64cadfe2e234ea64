#include "doubts.hpp"
#include "drrec/io/store/checkpoint_file.hpp"
#include "drrec/report/write_report.hpp"
#include "drrec/search/search.hpp"
#include "long_call.hpp"
#include "memory.hpp"
#include "objects.hpp"
#include "result_values.hpp"
#include "search_summary.hpp"
#include "training_plan.hpp"

namespace drrec::python {
namespace {

compiled::TrainingPlan plan_of(const std::string& model, const nb::dict& settings, const Keywords& given,
                               bool has_valid) {
  return compiled::plan_of({model, values_of(settings), given.family(), has_valid,
                            given.count("epochs").has_value(), given.text("shift").has_value(),
                            given.text("checkpoint").has_value()});
}

/// Checks the keywords before any data is read. Returns the family, and the keywords that have no effect.
nb::tuple check_training(const std::string& model, const nb::dict& settings, const nb::dict& keywords,
                         bool has_valid) {
  const Keywords given(keywords);
  compiled::shift_named(given.text("shift").value_or("random"));
  const compiled::TrainingPlan plan = plan_of(model, settings, given, has_valid);
  return nb::make_tuple(name_of(plan.family), plan.unused);
}

nb::list history_of(const std::vector<EpochReport>& history) {
  nb::list all;
  for (const EpochReport& epoch : history) all.append(dict_of(compiled::values_of(epoch)));
  return all;
}

/// Returns the model, its learning curve, and any warnings.
nb::tuple train(const std::string& model, const Events& events, const Events* valid, const nb::dict& settings,
                const nb::dict& keywords, nb::handle show) {
  const Keywords given(keywords);
  const compiled::TrainingPlan plan = plan_of(model, settings, given, valid != nullptr);
  const bool has_epochs = compiled::models()[model].has_epochs;
  LongCall call(show);
  compiled::Doubts doubts;
  Index epochs = 0;  // Of the current fit, if it is known in advance.
  TrainOptions options{.settings = values_of(settings),
                       .epochs = has_epochs ? given.count("epochs") : std::nullopt,
                       .eval_every = given.count("eval_every"),
                       .patience = given.count("patience"),
                       .interrupted = [&] { return call.interrupted(); },
                       .on_progress = has_epochs ? [&](double) { call.check(); } : call.hook("fitting")};
  options.hooks.on_start = [&](const FitOptions& fit) {
    epochs = fit.validation == nullptr ? fit.epochs : 0;
  };
  options.hooks.on_epoch = [&](const EpochReport& report) {
    call.tell(sentence("epoch ", report.epoch, ", loss ", report.loss),
              epochs > 0 ? 1.0 * report.epoch / epochs : 0);
    return true;
  };
  std::optional<CheckpointFile> checkpoint;
  if (const auto path = given.text("checkpoint"); path && has_epochs)
    options.checkpoint =
        &checkpoint.emplace(*path, CheckpointOptions{.resume = given.flag("resume").value_or(false)});
  std::vector<EpochReport> history;
  std::unique_ptr<Model> trained = call.run([&] {
    const Shift shift = compiled::shift_named(given.text("shift").value_or("random"));
    const Csr held_out = valid != nullptr ? histories(valid->log) : Csr();
    const TrainingSet data(events.log, valid != nullptr ? &valid->ids : &events.ids,
                           {plan.family, valid != nullptr ? &held_out : nullptr,
                            plan.holds_out ? std::optional(shift) : std::nullopt,
                            given.flag("keep_seen").value_or(plan.keep_seen),
                            given.count("eval_users").value_or(TrainingSetOptions{}.eval_users), given.seed(),
                            false, call.hook("splitting")});
    if (plan.holds_out) {
      data.require_telling_validation();
      doubts = compiled::doubts_of(shift, events.log);
    }
    if (data.validation() != nullptr)
      append(doubts,
             compiled::doubts_of(*data.validation(), valid != nullptr ? plan.family : Family::sequence));
    const compiled::Machine machine{.threads = given.threads()};
    compiled::require_memory(machine, plan.settings, data.whole().events);
    TrainResult result = train_model(compiled::open_cpu(machine).trainer, model, data, options);
    if (result.fit) {
      detail::require(result.fit->best_epoch > 0,
                      "training diverged before it had any trained model; lower `lr`");
      if (result.fit->stop == StopReason::diverged)
        doubts.push_back(sentence("training diverged; kept the model from epoch ", result.fit->best_epoch,
                                  "; lower `lr`"));
      history = result.validated_history.empty() ? result.fit->history : result.validated_history;
    }
    return model_of(std::move(result.model), events.notes);
  });
  return nb::make_tuple(std::move(trained), history_of(history), messages_of(doubts));
}

AutoOptions search_options(const std::vector<std::string>& models, const Keywords& given) {
  const std::string budget = given.text("budget").value_or("10m");
  const std::optional<double> seconds = compiled::budget_seconds_in(budget);
  detail::require<OptionError>(seconds.has_value(),
                               "budget needs a time from 1s to 1000h, such as '90s' or '10m', not ",
                               shown(budget));
  const AutoOptions usual;
  return {.family = compiled::search_family(given.family(), models, given.text("shift")),
          .shift = compiled::shift_named(given.text("shift").value_or("random")),
          .budget_seconds = seconds.value_or(0),
          .most_trials = given.count("trials", 2).value_or(usual.most_trials),
          .dim = given.count("dim"),
          .eval_users = given.count("eval_users").value_or(usual.eval_users),
          .keep_seen = given.flag("keep_seen").value_or(false),
          .seed = given.seed(),
          .models = models,
          .max_dim = given.count("max_dim").value_or(usual.max_dim),
          .most_bytes = compiled::bytes_allowed()};
}

nb::dict config_of(const Settings& settings) {
  const Label label = compiled::models().label(settings);
  NamedValues config{{"model", label.name}};
  config.update(label.options);
  return dict_of(config);
}

nb::dict search(const Events& events, const Events* valid, const Events* test,
                const std::vector<std::string>& models, const ItemNames* names, const nb::dict& keywords,
                nb::handle show) {
  const Keywords given(keywords);
  AutoOptions options = search_options(models, given);
  const Csr held_out = valid != nullptr ? histories(valid->log) : Csr();
  LongCall call(show);
  const Stopwatch clock;
  Index trials = 0;
  double best = 0;
  options.validation = valid != nullptr ? &held_out : nullptr;
  options.with_baseline = test != nullptr;
  options.on_trial = [&](const Trial& trial) {
    ++trials;
    best = std::max(best, trial.figure.value_or(0));
  };
  options.interrupted = [&] {
    call.tell(sentence(counted(trials, "trial"), ", best ", std::rint(1e4 * best) / 1e4),
              std::min(clock.seconds() / options.budget_seconds, 1.0));
    return call.interrupted();
  };
  const compiled::Machine machine{.threads = given.threads()};
  const compiled::Session session = compiled::open_cpu(machine);
  std::optional<AutoResult> found;
  std::optional<compiled::SearchSummary> summary;
  compiled::Doubts doubts = compiled::doubts_of(options.shift, events.log);
  std::unique_ptr<Model> model = call.run([&] {
    compiled::require_memory(machine, search_baseline(compiled::models(), options), histories(events.log));
    found = auto_fit(session.trainer, events.log, valid != nullptr ? valid->ids : events.ids, options);
    call.check();
    summary.emplace(session.trainer, *found, options, std::vector<Index>{20}, events.name);
    if (test != nullptr) {
      const Holdout holdout = summary->test_of(test->log, test->ids);
      append(doubts, compiled::doubts_of(holdout, options.family));
      summary->add_test(holdout, call.hook("ranking the test users"));
    }
    return model_of(found->model, events.notes);
  });
  Findings& findings = summary->findings;
  findings.names = names;
  for (const std::string& caution : summary->cautions(false))
    doubts.push_back(findings.cautions.emplace_back(with_keywords(caution)));
  const Verdict verdict = verdict_of(findings, compiled::models());
  nb::dict result = dict_of({{"verdict", verdict.headline},
                             {"robustness", verdict.robustness},
                             {"report", report_html(findings, compiled::models())},
                             {"baseline", summary->label(AutoResult::baseline).name},
                             {"simple", summary->label(found->simple).name}});
  nb::list scores, all_trials;
  for (const auto& [who, part, metrics] : summary->scores)
    scores.append(nb::make_tuple(who, part, dict_of(metrics)));
  for (const Trial& trial : found->trials) {
    const nb::dict row = dict_of(compiled::values_of(trial));
    row.attr("update")(config_of(trial.settings));
    all_trials.append(row);
  }
  nb::dict config = config_of(found->model.settings());
  config.attr("update")(dict_of(
      {{"family", name_of(options.family)}, {"keep_seen", options.keep_seen}, {"seed", options.seed}}));
  if (compiled::models().of(found->model.settings()).has_epochs) {
    config["epochs"] = found->epochs;
    // Only the last epoch is then evaluated, so that is the one kept.
    if (valid != nullptr) config["eval_every"] = found->epochs;
  }
  result["model"] = std::move(model);
  result["config"] = config;
  result["scores"] = scores;
  result["trials"] = all_trials;
  result["gain"] = dict_of(summary->gain(true));
  result["gain_over_simple"] = dict_of(summary->gain(false));
  result["warnings"] = messages_of(doubts);
  return result;
}

/// Returns the new model, its counts, and any warnings.
nb::tuple update(const Model& model, const Events& events, const nb::dict& keywords, nb::handle show) {
  const Keywords given(keywords);
  LongCall call(show);
  NamedValues counts;
  compiled::Doubts doubts;
  std::unique_ptr<Model> updated = call.run([&] {
    UpdateResult result = update_model(
        compiled::open_cpu({.threads = given.threads()}).trainer, model.trained(), events.log, events.ids,
        {given.count("epochs"), given.number("lr", Range::positive()), call.hook("updating")});
    counts = compiled::values_of(result);
    doubts = compiled::doubts_of(result, model.trained(), events.log);
    return model_of(std::move(result.model));
  });
  return nb::make_tuple(std::move(updated), dict_of(counts), messages_of(doubts));
}

}  // namespace

void bind_training(nb::module_& module) {
  using namespace nb::literals;
  module.def("check_training", check_training);
  module.def("train", train, "model"_a, "events"_a, "valid"_a.none(), "settings"_a, "keywords"_a, "show"_a);
  module.def("check_search", [](const std::vector<std::string>& models, const nb::dict& keywords) {
    return name_of(search_options(models, Keywords(keywords)).family);
  });
  module.def("search", search, "events"_a, "valid"_a.none(), "test"_a.none(), "models"_a, "names"_a.none(),
             "keywords"_a, "show"_a);
  module.def("update", update);
}

}  // namespace drrec::python
