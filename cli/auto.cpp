#include <filesystem>
#include <iomanip>

#include "auto_files.hpp"
#include "commands.hpp"
#include "drrec/io/store/model_file.hpp"
#include "drrec/report/report.hpp"
#include "drrec/train/detail/step_timer.hpp"
#include "interrupt.hpp"
#include "memory.hpp"
#include "outputs.hpp"
#include "reading.hpp"
#include "server.hpp"
#include "shifts.hpp"

namespace drrec::cli {
namespace {

/// The events of `log`, numbered as `to` does, which gains the IDs that it lacks.
Csr renumbered(Log log, const Ids& from, Ids& to) {
  for (Index& user : log.users) user = to.users.add(from.users.id(user));
  for (Index& item : log.items) item = to.items.add(from.items.id(item));
  log.user_count = to.users.size();
  log.item_count = to.items.size();
  return histories(log);
}

bool is_cut(const Trial& trial) {
  return trial.end != TrialEnd::finished;
}

/// One run of `drrec auto`.
class AutoRun {
 public:
  AutoRun(const CommonArguments& common, const AutoArguments& arguments)
      : common_(common),
        arguments_(arguments),
        watched_(arguments.sequence() ? sequence_fit() : FitOptions{}),
        reader_(common, arguments.reading, arguments.sequence()),
        ks_(common.k) {
    if (std::ranges::count(ks_, watched_.k) == 0) ks_.push_back(watched_.k);
    if (arguments.valid && arguments.shift) warn("--shift cuts no validation data, since there is --valid");
    log_ = reader_.training(arguments.file, ids_).log;
    if (arguments.valid) valid_ = histories(reader_.held_out(*arguments.valid, ids_).log);
    // It is read now, so that a bad file does not cost a search, but with IDs of its own and for the end
    // only.
    if (arguments.test) test_log_ = reader_.held_out(*arguments.test, test_ids_).log;
    catch_interrupts();
    if (!arguments.out) {
      note(common, "there is no --out, so the model and the report will not be kept");
      return;
    }
    make_folder(*arguments.out);
    for (const char* name : {model_name, config_name, trials_name, report_name}) {
      require_outputs(
          {{"--out", path_of(name)}},
          {{"the log", arguments.file}, {"--valid", arguments.valid}, {"--test", arguments.test}});
    }
  }

  int run() {
    const AutoResult result = search(common_.machine, log_, ids_, options());
    const bool stopped = interrupted();
    report_ = {{"winner", detail::name_of(result.model.options).word},
               {"config", config_of(common_, arguments_, result)},
               {"on_whole_log", result.whole}};
    Findings findings = findings_of(result);
    if (arguments_.test) add_test(result, findings);
    findings.cautions = cautions(result, stopped);
    for (const std::string& caution : findings.cautions) warn(caution);
    const Gain gain = detail::gain_over(findings.contenders.at(0), findings.contenders.at(1), findings.watch);
    const detail::Verdict verdict = detail::verdict_of(findings);
    report_["verdict"] = verdict.headline;
    report_["gain"] = {{"on", findings.on_test ? "test" : "valid"},
                       {"mean", gain.mean},
                       {"low", gain.low},
                       {"high", gain.high}};
    report_["trials"] = to_json(result.trials);
    report_["read"] = reader_.to_json();
    try {
      if (arguments_.out) write_files(result, findings);
    } catch (const Error&) {
      print(verdict, result);  // A full disk is not to cost the figures too.
      throw;
    }
    print(verdict, result);
    return stopped ? interrupted_status : 0;
  }

 private:
  static constexpr const char *model_name = "model.safetensors", *config_name = "config.json",
                              *trials_name = "trials.tsv", *report_name = "report.html";

  [[nodiscard]] std::string path_of(const char* name) const {
    return std::filesystem::path(arguments_.out.value_or("")) / name;
  }

  AutoOptions options() {
    const bool sequence = arguments_.sequence();
    AutoOptions options{.family = sequence ? Family::sequence : Family::graph,
                        .validation = arguments_.valid ? &valid_ : nullptr,
                        .most_trials = arguments_.trials,
                        .dim = arguments_.dim,
                        .eval_users = arguments_.eval_users,
                        .keep_seen = arguments_.keep_seen,
                        .with_baseline = arguments_.test.has_value(),
                        .seed = common_.seed,
                        .interrupted = interrupted};
    if (!arguments_.valid) {
      options.shift =
          split_options(named_shift(arguments_.shift.value_or("random")), sequence, common_.seed, log_).shift;
    }
    options.on_trial = [this, number = 0](const Trial& trial) mutable {
      note(common_, std::fixed, std::setprecision(0), std::setw(4), watch_.seconds(), " s  trial ",
           std::setw(2), number++, "  ", std::setprecision(4), trial.figure.value_or(0), "  ",
           detail::name_of(trial.options).word, "  ", detail::settings_text(trial.options),
           is_cut(trial) ? "; " : "", is_cut(trial) ? detail::name_of(trial.end) : "");
    };
    require_memory(job_of(common_.machine, detail::starting_points(options).at(1)), histories(log_));
    options.budget_seconds = std::max(arguments_.budget_seconds - watch_.seconds(), 0.1);
    return options;
  }

  /// Puts the figures of the winner, the baseline and popularity into the JSON, under `part`.
  std::vector<Contender> compare(const AutoResult& result, const TrainedModel& winner,
                                 const TrainedModel* baseline, const Holdout& holdout, const char* part) {
    std::vector<Contender> all;
    const auto add = [&](const Recommend& recommend, Index trial, std::string name, Json& place) {
      Scores scores = score(recommend, holdout, ks_);
      place[part] = to_json(scores, holdout);
      const auto at = std::ranges::find(ks_, watched_.k) - ks_.begin();
      all.push_back({std::move(name), scores.at_each_k[at], std::move(scores.each_user[at]),
                     result.trials[trial].history});
    };
    const auto served = [&](const TrainedModel& model) -> Recommend {
      return [server = serve(common_.machine, model)](const Queries& queries, Index k) {
        return server.recommend(queries, k, {});
      };
    };
    const detail::ModelName plain = detail::name_of(result.validated_baseline.options);
    std::string name = detail::name_of(winner.options).title;
    if (name == plain.title && result.winner != AutoResult::baseline) name.insert(0, "Tuned ");
    add(served(winner), result.winner, name, report_);
    report_["baseline"]["model"] = plain.word;
    if (baseline != nullptr)
      add(served(*baseline), AutoResult::baseline,
          std::string(plain.title) +
              (is_cut(result.trials[AutoResult::baseline]) ? " (cut short)" : " at its defaults"),
          report_["baseline"]);
    if (result.winner != 0)
      add(count_popularity(winner.histories).recommend, 0, "Popularity", report_["popularity"]);
    return all;
  }

  Findings findings_of(const AutoResult& result) {
    return {.data = arguments_.file,
            .model = &result.model,
            .contenders =
                compare(result, result.validated, &result.validated_baseline, result.validation, "valid"),
            .watch = watched_.watch,
            .held_out = &result.validation,
            .held_out_items = &result.validated.ids.items,
            .trials = result.trials,
            .sample_weights = result.trials[result.winner].sample_weights};
  }

  void add_test(const AutoResult& result, Findings& findings) {
    Ids ids = result.model.ids;
    const Holdout test(result.model.histories, renumbered(test_log_, test_ids_, ids),
                       {result.model.keep_seen, &result.model.also_seen});
    describe(common_, arguments_.test.value_or(""), test);
    const TrainedModel* baseline = result.baseline_model ? &*result.baseline_model : nullptr;
    std::vector<Contender> tested = compare(result, result.model, baseline, test, "test");
    findings.on_test = baseline != nullptr && !test.repeats_validation();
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
    add(result.epochs < result.trials[result.winner].best_epoch,
        "The budget cut the last training a little short.");
    add(arguments_.test && !result.baseline_model, "There was no time to train the baseline for the test.");
    add(result.model.items() < 2 * watched_.k,
        "With so few items, the validation figure hardly tells models apart.");
    return all;
  }

  void write_files(const AutoResult& result, const Findings& findings) {
    const auto write = [&](const char* name, const std::string& text) {
      AtomicFile file(path_of(name));
      file.write(text);
      file.commit();
    };
    save_model(path_of(model_name), result.model);
    write(config_name, report_["config"].dump(2) + '\n');
    write(trials_name, as_tsv(report_["trials"]));
    write_report(path_of(report_name), findings);
    note(common_, "wrote the model, its configuration, the trials and ",
         detail::printable(path_of(report_name)));
  }

  void print(const detail::Verdict& verdict, const AutoResult& result) {
    report_["total_seconds"] = watch_.seconds();
    if (common_.json) {
      std::cout << report_.dump() << '\n';
      return;
    }
    std::cout << verdict.headline << ".\n"
              << verdict.reasons << "\n\nBest of " << result.trials.size()
              << " trials: " << report_["winner"].get<std::string>() << "  "
              << detail::settings_text(result.model.options) << '\n';
    print_valid_and_test(std::cout, report_);
  }

  detail::Stopwatch watch_;
  const CommonArguments& common_;
  const AutoArguments& arguments_;
  FitOptions watched_;
  Reader reader_;
  std::vector<Index> ks_;
  Ids ids_, test_ids_;
  Log log_, test_log_;
  Csr valid_;
  Json report_;
};

}  // namespace

int auto_train(const CommonArguments& common, const AutoArguments& arguments) {
  return AutoRun(common, arguments).run();
}

}  // namespace drrec::cli
