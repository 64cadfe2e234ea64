#include <filesystem>

#include "auto_files.hpp"
#include "commands.hpp"
#include "drrec/io/file_set.hpp"
#include "drrec/io/store/model_file.hpp"
#include "drrec/report/write_report.hpp"
#include "drrec/search/search.hpp"
#include "heartbeat.hpp"
#include "labels.hpp"
#include "memory.hpp"
#include "metrics_table.hpp"
#include "outputs.hpp"
#include "reading.hpp"
#include "shifts.hpp"

namespace drrec::cli {
namespace {

/// The events of `log`, numbered as `to` does, which gains the IDs that it lacks.
Csr renumbered(Log log, const Ids& from, Ids& to) {
  for (Index& user : log.users) user = to.users.add(from.users.id(user));
  for (Index& item : log.items) item = to.items.add(from.items.id(item));
  log.disliked = {};
  log.user_count = to.users.size();
  log.item_count = to.items.size();
  return histories(log);
}

std::string padded(std::string text, std::size_t width) {
  return text.insert(0, width - std::min(width, text.size()), ' ');
}

bool is_cut(const Trial& trial) {
  return trial.end != TrialEnd::finished;
}

/// The one that was asked for, or else that of the first named model, or else the one that suits the shift.
Family family_of(const AutoArguments& arguments) {
  std::optional<Family> family = arguments.family;
  for (const std::string& name : arguments.models) {
    if (const Description& model = compiled::models()[name]; model.family) family = model.family_for(family);
  }
  return family.value_or(arguments.shift == "user-group" ? Family::sequence : Family::graph);
}

/// One run of `drrec auto`.
class AutoRun {
 public:
  AutoRun(const CommonArguments& common, const AutoArguments& arguments)
      : common_(common),
        arguments_(arguments),
        family_(family_of(arguments)),
        session_(compiled::open(common.machine)),
        reader_(common, arguments.reading, family_ == Family::sequence),
        ks_(common.k) {
    outlive_pipes();
    if (!arguments.valid.empty() && arguments.shift)
      warn("--shift cuts no validation data, since there is --valid");
    if (arguments.out) {
      folder_.emplace(OutputFolder(
          *arguments.out,
          {{model_name, a_model},
           {config_name, a_config},
           {trials_name, a_table_of_trials},
           {report_name, a_report}},
          inputs_of(common,
                    {{"the log", arguments.log}, {"--valid", arguments.valid}, {"--test", arguments.test}})));
    }
    log_ = reader_.training(arguments.log, ids_).log;
    if (!arguments.valid.empty()) valid_ = histories(reader_.held_out(arguments.valid, ids_).log);
    // The test file is read now, so that a bad one does not cost a search. Its new IDs stay out of the model.
    if (has_test()) test_log_ = reader_.held_out(arguments.test, test_ids_ = ids_).log;
    labels_.emplace(common, ids_.items);
    monitor_ = fit_defaults(family_, log_.item_count);
    if (std::ranges::count(ks_, monitor_.k) == 0) ks_.push_back(monitor_.k);
    if (!arguments.out) note(common, "there is no --out, so the model and the report will not be kept");
    catch_interrupts();
  }

  int run() {
    const AutoResult result = auto_fit(session_.trainer, log_, ids_, options());
    bool stopped = interrupted();
    report_ = {{"winner", label_of(result, result.winner).name},
               {"config", config_of(common_, arguments_, family_, result)},
               {"on_whole_log", result.whole}};
    Findings findings = findings_of(result);
    if (!arguments_.valid.empty()) describe(common_, arguments_.valid, result.validation, family_);
    try {
      if (has_test()) add_test(result, findings);
    } catch (const Interrupted&) {
      stopped = true;  // The model is still worth writing.
    }
    findings.cautions = cautions(result, stopped);
    for (const std::string& caution : findings.cautions) warn(caution);
    const Verdict verdict = verdict_of(findings, compiled::models());
    report_["verdict"] = verdict.headline;
    report_["robustness"] = verdict.robustness;
    report_["gain"] = gain_json(findings, 1);
    report_["gain_over_simple"] = gain_json(findings, findings.simple.value_or(0));
    report_["contenders"] = finalists_json(result);
    report_["trials"] = to_json(result.trials);
    report_["read"] = reader_.to_json();
    try {
      if (arguments_.out) write_files(result, findings);
    } catch (const Error&) {
      print(verdict, result);  // The metrics are printed even if the disk is full.
      throw;
    }
    print(verdict, result);
    return stopped ? interrupted_status : 0;
  }

 private:
  static constexpr const char *model_name = "model.safetensors", *config_name = "config.json",
                              *trials_name = "trials.tsv", *report_name = "report.html";

  [[nodiscard]] bool has_test() const { return !arguments_.test.empty(); }

  [[nodiscard]] std::string path_of(const char* name) const {
    return std::filesystem::path(arguments_.out.value_or("")) / name;
  }

  static Label label_of(const AutoResult& result, Index trial) {
    return compiled::models().label(result.trials[trial].settings);
  }

  static Json gain_json(const Findings& findings, std::size_t rival) {
    const Gain gain = gain_over(findings.contenders.at(0), findings.contenders.at(rival), findings.watch);
    return {{"on", findings.on_test ? "test" : "valid"},
            {"mean", gain.mean},
            {"low", gain.low},
            {"high", gain.high}};
  }

  AutoOptions options() {
    AutoOptions options{.family = family_,
                        .validation = arguments_.valid.empty() ? nullptr : &valid_,
                        .most_trials = arguments_.trials,
                        .dim = arguments_.dim,
                        .eval_users = arguments_.eval_users,
                        .keep_seen = arguments_.keep_seen,
                        .with_baseline = has_test(),
                        .seed = common_.seed,
                        .interrupted = interrupted,
                        .models = arguments_.models,
                        .max_dim = arguments_.max_dim,
                        .most_bytes = bytes_allowed()};
    options.on_progress = [this](const char* phase, double done) { heartbeat_.beat(phase, done); };
    if (arguments_.valid.empty()) options.shift = shift_for(arguments_.shift.value_or("random"), log_);
    options.on_trial = [this, number = 0](const Trial& trial) mutable {
      heartbeat_.reset();
      const Label label = compiled::models().label(trial.settings);
      note(common_, padded(fixed(watch_.seconds(), 0), 4), " s  trial ", padded(sentence(number++), 2), "  ",
           fixed(trial.figure.value_or(0), 4), "  ", label.name, "  ", label.text(),
           is_cut(trial) ? sentence("; ", trial_end_names.at(static_cast<std::size_t>(trial.end))) : "");
    };
    require_memory(common_.machine, search_baseline(compiled::models(), options), histories(log_));
    options.budget_seconds = std::max(arguments_.budget_seconds - watch_.seconds(), 0.1);
    return options;
  }

  /// Scores the winner, the baseline, the best simple model and popularity, in that order, and puts their
  /// metrics into the JSON under `part`. One that is null is left out.
  std::vector<Contender> compare(const AutoResult& result, const TrainedModel& winner,
                                 const TrainedModel* baseline, const TrainedModel* simple,
                                 const Holdout& holdout, const char* part) {
    std::vector<Contender> all;
    const auto add = [&](const Ranker auto& model, Index trial, std::string name, Json& place) {
      Evaluation scores = evaluate_at(
          model, holdout, ks_, 0,
          &holdout == &result.validation ? nullptr : progress_of(common_, "ranking the test users"));
      place[part] = json_of(scores.summary);
      if (all.empty()) table_.push_back({part, scores.summary});
      all.push_back(contender(std::move(name), std::move(scores), monitor_.k, result.trials[trial].history));
    };
    const auto title = [&](Index trial) {
      const std::string own = label_of(result, trial).title;
      const auto is_tuned = [&](Index plain) {
        return trial != plain && own == label_of(result, plain).title;
      };
      return is_tuned(0) || is_tuned(AutoResult::baseline) ? "Tuned " + own : own;
    };
    add(session_.trainer.serve(winner), result.winner, title(result.winner), report_);
    report_["baseline"]["model"] = label_of(result, AutoResult::baseline).name;
    if (baseline != nullptr) {
      add(session_.trainer.serve(*baseline), AutoResult::baseline,
          title(AutoResult::baseline) +
              (is_cut(result.trials[AutoResult::baseline]) ? " (cut short)" : " at its defaults"),
          report_["baseline"]);
    }
    report_["simple"]["model"] = label_of(result, result.simple).name;
    if (result.simple == result.winner) {
      report_["simple"][part] = Json(report_[part]);
    } else if (simple != nullptr) {
      add(session_.trainer.serve(*simple), result.simple, title(result.simple), report_["simple"]);
    }
    add(Popularity(winner.histories), 0, "Popularity", report_["popularity"]);
    if (result.simple == 0) all.pop_back();
    return all;
  }

  Findings findings_of(const AutoResult& result) {
    return {.data = log_name(arguments_.log),
            .model = &result.model,
            .contenders = compare(result, result.validated, &result.validated_baseline,
                                  &result.validated_simple, result.validation, "valid"),
            .watch = monitor_.watch,
            .held_out = &result.validation,
            .held_out_items = &result.validated.ids.items,
            .trials = result.trials,
            .sample_weights = result.trials[result.winner].sample_weights,
            .simple = result.simple == result.winner ? 0 : 2,
            .finalists = result.finalists,
            .names = labels_->names()};
  }

  void add_test(const AutoResult& result, Findings& findings) {
    Ids ids = result.model.ids;
    const Holdout test(result.model.histories, renumbered(test_log_, test_ids_, ids),
                       {.keep_seen = result.model.keep_seen,
                        .validation = &result.model.also_seen,
                        .disliked = &result.model.disliked});
    describe(common_, arguments_.test, test, family_);
    const TrainedModel* baseline = result.baseline_model ? &*result.baseline_model : nullptr;
    const TrainedModel* simple = result.simple_model ? &*result.simple_model : nullptr;
    std::vector<Contender> tested = compare(result, result.model, baseline, simple, test, "test");
    findings.on_test = baseline != nullptr && simple != nullptr && !test.repeats_validation();
    if (findings.on_test) findings.contenders = std::move(tested);
  }

  [[nodiscard]] std::vector<std::string> cautions(const AutoResult& result, bool stopped) const {
    std::vector<std::string> all;
    const auto add = [&](bool holds, const char* sentence) {
      if (holds) all.emplace_back(sentence);
    };
    add(stopped, "The search was interrupted.");
    add(is_cut(result.trials[AutoResult::baseline]),
        "The baseline did not finish, so a gain over it may be overstated; a larger --budget helps.");
    add(!result.whole, "The model was trained without the held-out events; train --config trains it on all.");
    add(result.cut_short, "The budget cut the last training a little short.");
    add(has_test() && !result.baseline_model, "There was no time to train the baseline for the test.");
    const auto differs = [&](const Trial& trial) {
      return trial.figure && trial.figure != result.trials[0].figure;
    };
    add(std::ranges::none_of(result.trials, differs),
        "Every trial had the same validation metric, so the choice among them means nothing; give more "
        "data.");
    const auto is_strong_and_simple = [](const Trial& trial) {
      const Value& model = trial.settings["model"];
      return trial.figure && model != "popularity" && model != "blend" &&
             !compiled::models().of(trial.settings).has_epochs;
    };
    add(arguments_.models.empty() && std::ranges::none_of(result.trials, is_strong_and_simple),
        "No simple model but popularity was fitted, so the gain may be overstated; allow more --trials or "
        "--budget.");
    add(!arguments_.models.empty(),
        "Only the models in --models were tried, so another simple model may do better.");
    const double repeats =
        static_cast<double>(result.validation.seen_items()) / result.validation.truth().entries();
    if (!arguments_.keep_seen && repeats >= 1.0 / 3) {
      all.push_back(sentence(fixed(100 * repeats, 0),
                             "% of the held-out pairs are repeats, which count as misses because lists leave "
                             "out what a user has picked. "
                             "With --keep-seen, lists could hold them and buy-again would be tried, so the "
                             "metrics would rise and another model might win."));
    }
    return all;
  }

  void write_files(const AutoResult& result, const Findings& findings) {
    FileSet files(arguments_.out.value_or(""));
    write_model(files.add(model_name), result.model);
    files.add(config_name).write(report_["config"].dump(2) + '\n');
    files.add(trials_name).write(as_tsv(report_["trials"]));
    files.add(report_name).write(report_html(findings, compiled::models()));
    files.commit();
    if (folder_) folder_->tell_replaced(common_);
    note(common_, "wrote the model, its configuration, the trials and ", printable(path_of(report_name)));
  }

  void print(const Verdict& verdict, const AutoResult& result) {
    report_["total_seconds"] = watch_.seconds();
    if (common_.json) {
      std::cout << report_.dump() << '\n';
      return;
    }
    const Label winner = label_of(result, result.winner);
    std::cout << verdict.headline << ".\n"
              << verdict.robustness << (verdict.robustness.empty() ? "" : "\n") << verdict.reasons << "\n\n";
    print_finalists(std::cout, result);
    std::cout << "\nBest of " << result.trials.size() << " trials: " << winner.name << "  " << winner.text()
              << '\n';
    print_table(std::cout, table_);
  }

  Stopwatch watch_;
  const CommonArguments& common_;
  const AutoArguments& arguments_;
  Family family_;
  FitOptions monitor_;
  compiled::Session session_;
  Reader reader_;
  std::vector<Index> ks_;
  Heartbeat heartbeat_{common_};
  std::optional<OutputFolder> folder_;
  std::optional<Labels> labels_;
  Ids ids_, test_ids_;
  Log log_, test_log_;
  Csr valid_;
  std::vector<MetricsRow> table_;
  Json report_;
};

}  // namespace

int auto_train(const CommonArguments& common, const AutoArguments& arguments) {
  return AutoRun(common, arguments).run();
}

}  // namespace drrec::cli
