#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "compiled.hpp"
#include "drrec/report/findings.hpp"
#include "drrec/train/train_options.hpp"

namespace drrec::compiled {

/// Scores what a search has found, for the report and the results of the program and the Python package.
class SearchSummary {
 public:
  /// The metrics of "winner", "baseline", "simple" or "popularity", on "valid" or on "test".
  struct Scores {
    const char *who, *part;
    NamedValues metrics;
  };

  /// `data` names the log. `result` must outlive this object.
  SearchSummary(const Trainer& trainer, const AutoResult& result, const AutoOptions& options,
                std::vector<Index> ks, std::string data)
      : trainer_(trainer), result_(result), options_(options), ks_(std::move(ks)) {
    if (std::ranges::count(ks_, monitor_.k) == 0) ks_.push_back(monitor_.k);
    findings = {.data = std::move(data),
                .model = &result.model,
                .contenders = compare(result.validated, &result.validated_baseline, &result.validated_simple,
                                      result.validation, "valid", nullptr),
                .watch = monitor_.watch,
                .held_out = &result.validation,
                .held_out_items = &result.validated.ids.items,
                .trials = result.trials,
                .sample_weights = result.trials[result.winner].sample_weights,
                .simple = result.simple == result.winner ? 0 : 2,
                .finalists = result.finalists};
  }

  /// The events of `log`, which were read with `ids`, as a test of the winner.
  [[nodiscard]] Holdout test_of(Log log, const Ids& ids, bool validation_in_history = false) const {
    const TrainedModel& model = result_.model;
    Ids own = model.ids;
    for (Index& user : log.users) user = own.users.add(ids.users.id(user));
    for (Index& item : log.items) item = own.items.add(ids.items.id(item));
    log.disliked = {};
    log.user_count = own.users.size();
    log.item_count = own.items.size();
    return {model.histories,
            histories(log),
            {.keep_seen = model.keep_seen,
             .validation = &model.also_seen,
             .disliked = &model.disliked,
             .validation_in_history = validation_in_history}};
  }

  void add_test(const Holdout& test, const std::function<void(double)>& on_progress) {
    const TrainedModel* baseline = result_.baseline_model ? &*result_.baseline_model : nullptr;
    const TrainedModel* simple = result_.simple_model ? &*result_.simple_model : nullptr;
    std::vector<Contender> tested = compare(result_.model, baseline, simple, test, "test", on_progress);
    findings.on_test = baseline != nullptr && simple != nullptr && !test.repeats_validation();
    if (findings.on_test) findings.contenders = std::move(tested);
  }

  /// They name options in backticks.
  [[nodiscard]] std::vector<std::string> cautions(bool interrupted) const {
    std::vector<std::string> all;
    const auto add = [&](bool holds, const std::string& sentence) {
      if (holds) all.push_back(sentence);
    };
    add(interrupted, "The search was interrupted.");
    add(is_cut(AutoResult::baseline),
        "The baseline did not finish, so a gain over it may be overstated; a larger `budget_seconds` helps.");
    add(!result_.whole,
        "The model was trained without the held-out events; its configuration trains on all.");
    add(result_.cut_short, "The budget cut the last training a little short.");
    add(options_.with_baseline && !result_.baseline_model,
        "There was no time to train the baseline for the test.");
    const auto differs = [&](const Trial& trial) {
      return trial.figure && trial.figure != result_.trials[0].figure;
    };
    add(std::ranges::none_of(result_.trials, differs),
        "Every trial had the same validation metric, so the choice among them means nothing; give more "
        "data.");
    const auto is_strong_and_simple = [](const Trial& trial) {
      const Value& model = trial.settings["model"];
      return trial.figure && model != "popularity" && model != "blend" &&
             !models().of(trial.settings).has_epochs;
    };
    add(options_.models.empty() && std::ranges::none_of(result_.trials, is_strong_and_simple),
        "No simple model but popularity was fitted, so the gain may be overstated; allow more `most_trials` "
        "or "
        "`budget_seconds`.");
    add(!options_.models.empty(),
        "Only the models in `models` were tried, so another simple model may do better.");
    const double repeats =
        static_cast<double>(result_.validation.seen_items()) / result_.validation.truth().entries();
    add(!options_.keep_seen && repeats >= 1.0 / 3,
        strings::sentence(
            std::rint(100 * repeats),
            "% of the held-out pairs are repeats, which count as misses because lists leave out what a user "
            "has picked. With `keep_seen`, lists could hold them and buy-again would be tried, so the "
            "metrics would rise and another model might win."));
    return all;
  }

  [[nodiscard]] Label label(Index trial) const { return models().label(result_.trials[trial].settings); }

  /// Over the baseline, or else over the best simple model.
  [[nodiscard]] NamedValues gain(bool over_baseline) const {
    const Contender& rival = findings.contenders.at(over_baseline ? 1 : findings.simple.value_or(0));
    const Gain gain = gain_over(findings.contenders.at(0), rival, findings.watch);
    return {{"on", findings.on_test ? "test" : "valid"},
            {"mean", gain.mean},
            {"low", gain.low},
            {"high", gain.high}};
  }

  std::vector<Scores> scores;
  Findings findings;

 private:
  [[nodiscard]] bool is_cut(Index trial) const { return result_.trials[trial].end != TrialEnd::finished; }

  [[nodiscard]] std::string title(Index trial) const {
    const std::string own = label(trial).title;
    const auto is_tuned = [&](Index plain) { return trial != plain && own == label(plain).title; };
    return is_tuned(0) || is_tuned(AutoResult::baseline) ? "Tuned " + own : own;
  }

  /// The winner, the baseline, the best simple model and popularity, in that order. One that is null is left
  /// out.
  std::vector<Contender> compare(const TrainedModel& winner, const TrainedModel* baseline,
                                 const TrainedModel* simple, const Holdout& holdout, const char* part,
                                 const std::function<void(double)>& on_progress) {
    std::vector<Contender> all;
    const auto add = [&](const Ranker auto& model, Index trial, std::string name, const char* who) {
      Evaluation evaluation = evaluate_at(model, holdout, ks_, 0, on_progress);
      scores.push_back({who, part, evaluation.summary});
      if (trial == result_.simple && all.empty()) scores.push_back({"simple", part, evaluation.summary});
      all.push_back(
          contender(std::move(name), std::move(evaluation), monitor_.k, result_.trials[trial].history));
    };
    add(trainer_.serve(winner), result_.winner, title(result_.winner), "winner");
    if (baseline != nullptr) {
      add(trainer_.serve(*baseline), AutoResult::baseline,
          title(AutoResult::baseline) + (is_cut(AutoResult::baseline) ? " (cut short)" : " at its defaults"),
          "baseline");
    }
    if (result_.simple != result_.winner && simple != nullptr)
      add(trainer_.serve(*simple), result_.simple, title(result_.simple), "simple");
    add(Popularity(winner.histories), 0, "Popularity", "popularity");
    if (result_.simple == 0) all.pop_back();
    return all;
  }

  const Trainer& trainer_;
  const AutoResult& result_;
  const AutoOptions& options_;
  std::vector<Index> ks_;
  FitOptions monitor_ = fit_defaults(options_.family, result_.model.items());
};

}  // namespace drrec::compiled
