#include <iomanip>
#include <iostream>

#include "commands.hpp"
#include "drrec/io/store/model_file.hpp"
#include "drrec/report/report.hpp"
#include "drrec/train/detail/step_timer.hpp"
#include "fitting.hpp"
#include "interrupt.hpp"
#include "memory.hpp"
#include "outputs.hpp"
#include "settings.hpp"

namespace drrec::cli {
namespace {

/// One run of `drrec train`.
class Training {
 public:
  Training(const CommonArguments& common, const TrainArguments& arguments)
      : common_(common), arguments_(arguments), job_(job_for(common, arguments)), data_(common, arguments) {
    const Csr& events = data_.events();
    if (learns()) require_memory(job_, events);
    report_ = {{"model", arguments.model}, {"device", common.machine.device}, {"seed", common.seed},
               {"users", events.rows()},   {"items", events.cols()},          {"events", events.entries()},
               {"read", data_.files()}};
    if (learns() && data_.chooses_epochs()) report_["shift"] = data_.shift();
  }

  int run() {
    catch_interrupts();
    const Outcome outcome = learns() ? data_.fitted(job_, arguments_.checkpoint) : data_.popularity();
    const Trained& model = outcome.model;
    if (outcome.on_part)
      warn("interrupted: the best model so far is the one trained without the held-out events");
    if (outcome.resumed_at > 0) report_["resumed_at"] = outcome.resumed_at;
    if (!outcome.valid.is_null()) report_["valid"] = outcome.valid;
    double seconds = 0;
    if (data_.test() != nullptr && !outcome.on_part) {
      const Scores scores = score(model.recommend, *data_.test(), common_.k);
      report_["test"] = to_json(scores, *data_.test());
      seconds = scores.seconds;
    }
    const bool useful = !model.fit || model.fit->best_epoch > 0;
    add_fit(report_, model);
    report_["evaluation_seconds"] = seconds;
    if (!useful && (arguments_.out || arguments_.report))
      warn("there is no trained model, so no file is written");
    try {
      if (useful && arguments_.out) save(*arguments_.out, outcome);
      if (useful && arguments_.report) write_findings(*arguments_.report, outcome);
    } catch (const Error&) {
      print(model);  // A full disk is not to cost the figures too.
      throw;
    }
    print(model);
    if (!useful) return 1;
    return outcome.on_part || model.was_stopped() ? interrupted_status : 0;
  }

 private:
  [[nodiscard]] bool learns() const { return arguments_.model != "popularity"; }

  void save(const std::string& path, const Outcome& outcome) {
    save_model(path, data_.frozen(outcome));
    note(common_, "saved the model in ", detail::printable(path));
    report_["out"] = detail::json_text(path);
  }

  /// A robust model's baseline is the same settings without the robust parts, trained by the same rule.
  void write_findings(const std::string& path, const Outcome& outcome) {
    const TrainedModel model = data_.frozen(outcome);
    Findings findings{
        arguments_.train, &model, {}, job_.fit.watch, data_.test() != nullptr && !outcome.on_part};
    const auto add = [&](const ModelOptions& options, const Outcome& one) {
      Contender scored =
          one.on_valid.value_or(Contender{"", {}, {}, one.model.fit.value_or(FitResult{}).history});
      if (findings.on_test)
        scored = contender("", one.model, *data_.test(), job_.fit.k, std::move(scored.history));
      scored.name = detail::name_of(options).title;
      findings.contenders.push_back(std::move(scored));
    };
    add(model.options, outcome);
    const bool scored = !findings.contenders[0].each_user.empty();
    const ModelOptions plain = without_robustness(job_);
    if (scored && learns() && !interrupted() &&
        detail::training_key(plain) != detail::training_key(model.options)) {
      note(common_, "training ", detail::name_of(plain).word, " too, as the report's baseline");
      Job job = job_of(job_.machine, plain);
      job.fit = job_.fit;
      job.progress = job_.progress;
      const Outcome baseline = data_.fitted(job, std::nullopt);
      if (!interrupted()) add(plain, baseline);
    }
    if (scored && learns()) add(PopularityOptions{}, data_.popularity());
    if (findings.on_test && data_.test()->repeats_validation()) findings.on_test = false;
    if (arguments_.model == "desmil") findings.sample_weights = outcome.model.weight_histogram;
    data_.show_held_out(findings);
    write_report(path, findings);
    note(common_, "wrote the report to ", detail::printable(path));
  }

  void print(const Trained& model) {
    report_["total_seconds"] = watch_.seconds();
    if (common_.json) {
      std::cout << report_.dump() << '\n';
      return;
    }
    std::cout.precision(3);
    std::cout << arguments_.model << ": ";
    if (model.fit) {
      std::cout << model.fit->epochs() << " epochs, kept epoch " << model.fit->best_epoch << ", "
                << 1e3 * model.fit->step_seconds.value_or(0) << " ms a step, ";
    }
    std::cout << std::fixed << std::setprecision(1) << watch_.seconds() << " s in all\n";
    print_valid_and_test(std::cout, report_);
    print_sample_weights(std::cout, model);
  }

  detail::Stopwatch watch_;
  const CommonArguments& common_;
  const TrainArguments& arguments_;
  Job job_;
  Fitting data_;
  Json report_;
};

}  // namespace

int train(const CommonArguments& common, const TrainArguments& a) {
  require_outputs(
      {{"--out", a.out}, {"--checkpoint", a.checkpoint}, {"--report", a.report}},
      {{"--config", common.config}, {"--train", a.train}, {"--valid", a.valid}, {"--test", a.test}});
  return Training(common, a).run();
}

}  // namespace drrec::cli
