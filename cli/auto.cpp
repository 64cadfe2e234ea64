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
#include "search_summary.hpp"
#include "shifts.hpp"

namespace drrec::cli {
namespace {

std::string padded(std::string text, std::size_t width) {
  return text.insert(0, width - std::min(width, text.size()), ' ');
}

/// One run of `drrec auto`.
class AutoRun {
 public:
  AutoRun(const CommonArguments& common, const AutoArguments& arguments)
      : common_(common),
        arguments_(arguments),
        family_(compiled::search_family(arguments.family, arguments.models, arguments.shift)),
        session_(compiled::open(common.machine)),
        reader_(common, arguments.reading, family_ == Family::sequence) {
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
    if (!arguments.out) note(common, "there is no --out, so the model and the report will not be kept");
    catch_interrupts();
  }

  int run() {
    const AutoOptions asked = options();
    const AutoResult result = auto_fit(session_.trainer, log_, ids_, asked);
    bool stopped = interrupted();
    compiled::SearchSummary summary(session_.trainer, result, asked, common_.k, log_name(arguments_.log));
    if (!arguments_.valid.empty()) describe(common_, arguments_.valid, result.validation, family_);
    try {
      if (has_test()) {
        const Holdout test = summary.test_of(test_log_, test_ids_, arguments_.valid_in_history);
        describe(common_, arguments_.test, test, family_);
        summary.add_test(test, progress_of(common_, "ranking the test users"));
      }
    } catch (const Interrupted&) {
      stopped = true;  // The model is still worth writing.
    }
    Findings& findings = summary.findings;
    findings.names = labels_->names();
    for (const std::string& caution : summary.cautions(stopped))
      warn(findings.cautions.emplace_back(with_flags(caution)));
    report_ = {{"winner", summary.label(result.winner).name},
               {"config", config_of(common_, arguments_, family_, result)},
               {"on_whole_log", result.whole}};
    report_["baseline"]["model"] = summary.label(AutoResult::baseline).name;
    report_["simple"]["model"] = summary.label(result.simple).name;
    for (const auto& [who, part, metrics] : summary.scores) {
      const bool is_winner = who == std::string_view("winner");
      (is_winner ? report_ : report_[who])[part] = json_of(metrics);
      if (is_winner) table_.push_back({part, metrics});
    }
    const Verdict verdict = verdict_of(findings, compiled::models());
    report_["verdict"] = verdict.headline;
    report_["robustness"] = verdict.robustness;
    report_["gain"] = json_of(summary.gain(true));
    report_["gain_over_simple"] = json_of(summary.gain(false));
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
                        .most_bytes = compiled::bytes_allowed()};
    options.on_progress = [this](const char* phase, double done) { heartbeat_.beat(phase, done); };
    if (arguments_.valid.empty()) options.shift = shift_for(arguments_.shift.value_or("random"), log_);
    options.on_trial = [this, number = 0](const Trial& trial) mutable {
      heartbeat_.reset();
      const Label label = compiled::models().label(trial.settings);
      note(common_, padded(fixed(watch_.seconds(), 0), 4), " s  trial ", padded(sentence(number++), 2), "  ",
           fixed(trial.figure.value_or(0), 4), "  ", label.name, "  ", label.text(),
           trial.end != TrialEnd::finished
               ? sentence("; ", trial_end_names.at(static_cast<std::size_t>(trial.end)))
               : "");
    };
    compiled::require_memory(common_.machine, search_baseline(compiled::models(), options), histories(log_));
    options.budget_seconds = std::max(arguments_.budget_seconds - watch_.seconds(), 0.1);
    return options;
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
    const Label winner = compiled::models().label(result.trials[result.winner].settings);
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
  compiled::Session session_;
  Reader reader_;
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
