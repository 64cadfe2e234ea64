#pragma once

#include <algorithm>
#include <filesystem>
#include <iomanip>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "drrec/io/file_set.hpp"
#include "drrec/io/store/model_file.hpp"
#include "drrec/report/write_report.hpp"
#include "drrec/search/search.hpp"
#include "drrec/train/best_sellers.hpp"
#include "drrec/workflow/detail/command.hpp"
#include "drrec/workflow/detail/memory.hpp"

namespace drrec {
namespace detail {

/// The name of the model or its preset, and the options that a user would give.
DRREC_COLD inline Json config_of(const Label& label) {
  NamedValues all{{"model", label.name}};
  all.update(label.options);
  return config_of(all);
}

/// A column for each key that any of `rows` has.
DRREC_COLD inline std::string as_tsv(const Json& rows) {
  Json columns;
  for (const Json& row : rows) columns.update(row);
  std::string text;
  for (const auto& column : columns.items()) text.append(column.key()) += '\t';
  text.back() = '\n';
  for (const Json& row : rows) {
    for (const auto& column : columns.items()) {
      const Json value = row.value(column.key(), Json());
      text.append(value.is_string() ? value.get<std::string>() : (value.is_null() ? "" : value.dump())) +=
          '\t';
    }
    text.back() = '\n';
  }
  return text;
}

class SearchCommand : Command {
 public:
  /// Checks the request, and reads all files, so that an error in either shows before the search starts.
  DRREC_COLD SearchCommand(const workflow::Session& own, const workflow::SearchRequest& request)
      : Command(own), request_(request) {
    require_in_range(request);
    require_positive("budget", request.budget);
    require<OptionError>(!request.valid_in_history || (request.valid && request.test),
                         "`valid_in_history` needs `valid` and `test`");
    require<OptionError>(!request.dim || !request.max_dim, "`dim` fixes the width, so leave out `max_dim`");
    std::optional<Family> family = request.family;
    for (const std::string& name : request.models) {
      if (models[name].family) family = models[name].family_for(family);
    }
    family_ = family.value_or(request.shift == Shift::user_group || request.shift == Shift::leave_one_out
                                  ? Family::sequence
                                  : Family::graph);
    if (request.valid && request.shift) warn("`shift` cuts no validation data, since there is `valid`");
    if (request.out) {
      replaced_ = require_output_folder(
          *request.out,
          {{model_name, a_model},
           {config_name, a_config},
           {trials_name, a_table_of_trials},
           {report_name, a_report}},
          inputs({{"the log", &request.log}, {"`valid`", &request.valid}, {"`test`", &request.test}},
                 request.items));
    }
    read_by(request.reading, family_);
    log_ = read_training(request.log, ids_);
    findings_.data = log_name;
    table_ = read_table(request.items, log_, ids_);
    if (request.valid) valid_ = timed_histories(read_held_out(request.valid, ids_));
    valid_name_ = log_name;
    if (request.test)
      test_log_ = read_held_out(request.test, test_ids_ = ids_);  // Its new IDs stay out of the model.
    if (request.test) require_unlearned(timed_histories(log_), log_.fingerprints, test_log_, test_ids_);
    findings_.names = names_for(ids_.items);
    if (request.valid) return;
    shift_ = request.shift ? checked(*request.shift, log_) : usual_shift(log_, request.keep_seen);
    summary["shift"] = name_of(shift_);
    note("holding out validation data by the ", name_of(shift_), " shift");
  }

  DRREC_COLD workflow::Trained run() {
    if (session.on_training) session.on_training();
    AutoResult result = auto_fit(session.trainer, log_, ids_, options());
    result.model.reading = reading;
    result.model.journals = journals;
    found_weights_ = log_.types.weights.empty() ? weights_text(result.model.events.types) : "";
    if (!found_weights_.empty()) {
      note("the types of events got the weights ", printable(found_weights_));
      result.model.reading.set("event_weights", found_weights_);
    }
    bool stopped = interrupted();
    if (request_.valid) describe(valid_name_, result.validation, family_);
    summary.update({{"winner", label(result, result.winner).name},
                    {"settings", label(result, result.winner).text()},
                    {"config", config(result)},
                    {"on_whole_log", result.whole}});
    summary["baseline"]["model"] = label(result, AutoResult::baseline).name;
    summary["simple"]["model"] = label(result, result.simple).name;
    findings_.simple = result.simple == result.winner ? 0 : 2;
    show(compare(result, result.validation, "valid"), result, result.validation, result.validated);
    try {
      if (request_.test) test(result);
    } catch (const Interrupted&) {
      stopped = true;  // The model is still worth writing.
    }
    findings_.model = &result.model;
    findings_.watch = fit_defaults(family_, result.model.items()).watch;
    findings_.held_out = &result.validation;
    findings_.held_out_items = &result.validated.ids.items;
    findings_.trials = result.trials;
    findings_.sample_weights = result.trials[result.winner].sample_weights;
    findings_.finalists = result.finalists;
    findings_.choices = result.choices;
    add_cautions(result, stopped);
    summarize(result);
    std::string report = report_html(findings_, models);
    if (request_.out) attempt([&] { write_files(*request_.out, result.model, report); });
    summary["total_seconds"] = clock.seconds();
    return {finish(stopped), std::move(result.model), std::move(report)};
  }

 private:
  static constexpr const char *model_name = "model.safetensors", *config_name = "config.json",
                              *trials_name = "trials.tsv", *report_name = "report.html";

  [[nodiscard]] Label label(const AutoResult& result, Index trial) const {
    return models.label(result.trials[trial].settings);
  }

  DRREC_COLD AutoOptions options() {
    AutoOptions options{.family = family_,
                        .shift = shift_,
                        .validation = request_.valid ? &valid_.items : nullptr,
                        .most_trials = request_.trials,
                        .dim = request_.dim,
                        .eval_users = request_.eval_users,
                        .keep_seen = request_.keep_seen,
                        .with_baseline = static_cast<bool>(request_.test),
                        .seed = request_.seed,
                        .interrupted = session.interrupted,
                        .models = request_.models,
                        .max_dim = request_.max_dim.value_or(AutoOptions{}.max_dim),
                        .most_bytes = bytes_allowed(session.processes),
                        .on_progress = session.on_progress,
                        .table = table_,
                        .validation_end = end_of(valid_.times),
                        .validation_types = valid_.types,
                        .validation_times = valid_.times};
    options.on_trial = [this, number = 0](const Trial& trial) mutable {
      const Label own = models.label(trial.settings);
      std::ostringstream line;
      line << std::setw(4) << fixed(clock.seconds(), 0) << " s  trial " << std::setw(2) << number++ << "  "
           << fixed(trial.figure.value_or(0), 4) << "  " << own.name << "  " << own.text();
      if (trial.end != TrialEnd::finished)
        line << "; " << trial_end_names.at(static_cast<std::size_t>(trial.end));
      note(line.str());
    };
    require_memory(session, baseline_of(models, options), histories(log_));
    options.budget_seconds = std::max(request_.budget - clock.seconds(), 0.1);
    return options;
  }

  /// Scores the winner, the baseline, the best simple model and the reference, in that order, as they were
  /// validated or for the test. One that there was no time to train is left out.
  DRREC_COLD std::vector<Contender> compare(const AutoResult& result, const Holdout& holdout,
                                            const std::string& part) {
    const bool tests = part == "test";
    const Index k = fit_defaults(family_, result.model.items()).k;
    std::vector<Index> ks = request_.k;
    if (std::ranges::count(ks, k) == 0) ks.push_back(k);
    std::vector<Contender> all;
    const auto add = [&](const TrainedModel& model, Index trial, const char* remark) {
      const std::string title = label(result, trial).title;
      const auto is_tuned = [&](Index plain) {
        return trial != plain && title == label(result, plain).title;
      };
      Evaluation scores = evaluate_at(session.trainer.serve(model), holdout, ks, 0,
                                      tests ? progress("ranking the test users") : nullptr);
      Json metrics = json_of(scores.summary);
      all.push_back(
          contender(sentence(is_tuned(0) || is_tuned(AutoResult::baseline) ? "Tuned " : "", title, remark),
                    std::move(scores), k, result.trials[trial].history));
      return metrics;
    };
    const TrainedModel& winner = tests ? result.model : result.validated;
    const Json won = add(winner, result.winner, "");
    summary[part] = won;
    if (!tests || result.baseline_model) {
      summary["baseline"][part] =
          add(tests ? *result.baseline_model : result.validated_baseline, AutoResult::baseline,
              result.trials[AutoResult::baseline].end != TrialEnd::finished ? " (cut short)"
                                                                            : " at its defaults");
    }
    if (result.simple == result.winner) {
      summary["simple"][part] = won;
    } else if (!tests || result.simple_model) {
      summary["simple"][part] =
          add(tests ? *result.simple_model : result.validated_simple, result.simple, "");
    }
    const auto is_reference = [&](const Finalist& one) {
      return &models.of(result.trials[one.trial].settings) == &models.reference();
    };
    const Index tuned = std::ranges::find_if(result.finalists, is_reference)->trial;
    const Settings& settings = result.trials[tuned].settings;
    const TimedEvents events = events_of(winner);
    const Form form = best_sellers_form(session.trainer, settings, {winner.histories, &events, family_});
    summary[models.reference().name][part] =
        add(freeze(settings, form, winner.histories, {.timed = &events, .table = table_}), tuned, "");
    if (lists_best_sellers(result, result.simple)) all.pop_back();
    return all;
  }

  /// With a target type, a trial of the same model counts the other types too.
  [[nodiscard]] bool lists_best_sellers(const AutoResult& result, Index trial) const {
    return &models.of(result.trials[trial].settings) == &models.reference() && log_.types.target == no_index;
  }

  /// Makes these the report's contenders. They are in the order of `compare`, and `winner` is the first.
  DRREC_COLD void show(std::vector<Contender> all, const AutoResult& result, const Holdout& holdout,
                       const TrainedModel& winner) {
    const bool wins = lists_best_sellers(result, result.winner);
    all[findings_.best_sellers.emplace(wins ? 0 : all.size() - 1)].name = best_sellers_name;
    findings_.contenders = std::move(all);
    findings_.by_users = findings_.by_items = {};
    look_closer(findings_, findings_.contenders, holdout, winner.ids.items);
  }

  DRREC_COLD void test(const AutoResult& result) {
    const TrainedModel& model = result.model;
    Ids own = model.ids;
    for (Index& user : test_log_.users) user = own.users.add(test_ids_.users.id(user));
    for (Index& item : test_log_.items) item = own.items.add(test_ids_.items.id(item));
    test_log_.disliked = {};
    test_log_.declined = nullptr;
    test_log_.user_count = own.users.size();
    test_log_.item_count = own.items.size();
    const Holdout holdout = test_of(model, test_log_, {.validation_in_history = request_.valid_in_history});
    describe(log_name, holdout, family_);
    std::vector<Contender> tested = compare(result, holdout, "test");
    findings_.on_test = result.baseline_model && result.simple_model && !holdout.repeats_validation();
    if (findings_.on_test) show(std::move(tested), result, holdout, model);
  }

  DRREC_COLD void add_cautions(const AutoResult& result, bool stopped) {
    const auto add = [&](bool holds, const std::string& caution) {
      if (holds) warn(findings_.cautions.emplace_back(spelled(caution)));
    };
    add(stopped, "The search was interrupted.");
    add(result.trials[AutoResult::baseline].end != TrialEnd::finished,
        "The baseline did not finish, so a gain over it may be overstated; a larger `budget_seconds` helps.");
    add(!result.whole, "The model was trained without the held-out events; its configuration trains on all.");
    add(result.cut_short, "The budget cut the last training a little short.");
    add(request_.test && !result.baseline_model, "There was no time to train the baseline for the test.");
    const auto differs = [&](const Trial& trial) {
      return trial.figure && trial.figure != result.trials[0].figure;
    };
    add(std::ranges::none_of(result.trials, differs),
        "Every trial had the same validation metric, so the choice among them means nothing; give more "
        "data.");
    const auto is_strong_and_simple = [&](const Trial& trial) {
      const Description& model = models.of(trial.settings);
      return trial.figure && !model.has_epochs && &model != &models.reference() && model.parts == nullptr;
    };
    add(request_.models.empty() && std::ranges::none_of(result.trials, is_strong_and_simple),
        "No simple model but popularity was fitted, so the gain may be overstated; allow more `most_trials` "
        "or `budget_seconds`.");
    add(!request_.models.empty(),
        "Only the models in `models` were tried, so another simple model may do better.");
    const double repeats =
        static_cast<double>(result.validation.seen_items()) / result.validation.truth().entries();
    add(!request_.keep_seen && repeats >= 1.0 / 3,
        sentence(
            std::rint(100 * repeats),
            "% of the held-out pairs are repeats, which count as misses because lists leave out what a user "
            "has picked. With `keep_seen`, lists could hold them and buy-again would be tried, so the "
            "metrics would rise and another model might win."));
  }

  /// What `train` needs to train the winner on the whole log.
  [[nodiscard]] DRREC_COLD Json config(const AutoResult& result) const {
    const Settings& settings = result.model.settings();
    const Description& model = models.of(settings);
    Json config = config_of(models.label(settings));
    if (settings.contains("dim")) config["dim"] = json_of(settings["dim"]);
    if (model.has_epochs) config["epochs"] = result.epochs;
    if (!model.family) config["family"] = name_of(family_);
    config["seed"] = request_.seed;
    config["keep-seen"] = request_.keep_seen;
    for (const auto& [key, log] : {std::pair("train", &request_.log), {"valid", &request_.valid}}) {
      if (log->paths.empty() || std::ranges::count(log->paths, "-") > 0) continue;
      Json all;
      for (const std::string& path : log->paths)
        all.push_back(json_text(std::filesystem::absolute(path).string()));
      config[key] = all.size() == 1 ? all[0] : all;
    }
    // Only the last epoch is then evaluated, so that is the one kept.
    if (request_.valid && model.has_epochs) config["eval-every"] = result.epochs;
    if (model.variants != nullptr && !request_.valid) config["shift"] = name_of(shift_);
    config.update(config_of(changes(ReadOptions{}, request_.reading)));
    if (!found_weights_.empty()) config["event-weights"] = json_text(found_weights_);
    if (const auto& path = request_.items.path; path && *path != "-")
      config["items"] = json_text(std::filesystem::absolute(*path).string());
    for (const std::string& rule : request_.items.column_kinds)
      config["column-kinds"].push_back(json_text(rule));
    return config;
  }

  DRREC_COLD void summarize(const AutoResult& result) {
    const Verdict verdict = verdict_of(findings_, models);
    summary.update({{"verdict", verdict.headline},
                    {"robustness", verdict.robustness},
                    {"features", verdict.features},
                    {"reasons", verdict.reasons}});
    for (const auto& [key, rival] : {std::pair<const char*, std::size_t>("gain", 1),
                                     {"gain_over_simple", findings_.simple.value_or(0)}}) {
      const Gain gain =
          gain_over(findings_.contenders.at(0), findings_.contenders.at(rival), findings_.watch);
      summary[key] = {{"on", findings_.on_test ? "test" : "valid"},
                      {"mean", gain.mean},
                      {"low", gain.low},
                      {"high", gain.high}};
    }
    for (const Choice& one : result.choices)
      summary["choices"].push_back({{"model", choice_name(one, models)}, {"valid", one.metric}});
    if (result.model.form().has_network()) summary["second_stage"] = ranker_summary(result.model, models);
    summary["event_types"] = summary_of(result.model.events.types);
    for (const Finalist& one : result.finalists) {
      const Trial& trial = result.trials[one.trial];
      summary["contenders"].push_back({{"model", label(result, one.trial).name},
                                       {"trial", one.trial},
                                       {"valid", trial.figure.value_or(0)},
                                       {"training_seconds", trial.training_seconds},
                                       {"query_seconds", one.query_seconds},
                                       {"file_bytes", one.bytes}});
    }
    for (const Trial& trial : result.trials) {
      Json row{{"trial", &trial - result.trials.data()},
               {"valid", or_null(trial.figure)},
               {"ended", trial_end_names.at(static_cast<std::size_t>(trial.end))},
               {"epochs", trial.history.size()},
               {"best_epoch", trial.best_epoch},
               {"seconds", trial.seconds}};
      row.update(config_of(models.label(trial.settings)));
      summary["trials"].push_back(std::move(row));
    }
  }

  DRREC_COLD void write_files(const std::string& folder, const TrainedModel& model,
                              const std::string& report) {
    FileSet files(folder);
    write_model(files.add(model_name), model);
    files.add(config_name).write(summary["config"].dump(2) + '\n');
    files.add(trials_name).write(as_tsv(summary["trials"]));
    files.add(report_name).write(report);
    files.commit();
    if (!replaced_.empty()) note("replaced ", replaced_, " in ", printable(folder));
    note("wrote the model, its configuration, the trials and ",
         printable((std::filesystem::path(folder) / report_name).string()));
  }

  const workflow::SearchRequest& request_;
  Family family_ = Family::graph;
  Shift shift_ = Shift::random;
  std::string replaced_, valid_name_, found_weights_;
  Ids ids_, test_ids_;
  Log log_, test_log_;
  TimedEvents valid_;
  std::shared_ptr<const ItemTable> table_;
  Findings findings_;
};

}  // namespace detail

namespace workflow {

/// Searches for the model that does best under a shift, compares it with the baseline and the best simple
/// model, and makes a report. This is the program's `auto`.
DRREC_ONCE Trained search(const Session& session, const SearchRequest& request) {
  return detail::SearchCommand(session, request).run();
}

}  // namespace workflow
}  // namespace drrec
