#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "drrec/io/store/model_file.hpp"
#include "drrec/report/write_report.hpp"
#include "drrec/train/best_sellers.hpp"
#include "drrec/train/train_model.hpp"
#include "drrec/workflow/detail/train_inputs.hpp"

namespace drrec {
namespace detail {

class TrainCommand : TrainInputs {
 public:
  DRREC_COLD TrainCommand(const workflow::Session& own, const workflow::TrainRequest& request)
      : TrainInputs(own, request) {}

  DRREC_COLD workflow::Trained run() {
    if (session.on_training) session.on_training();
    if (!tunes_) warn_of_unused({});
    Scored ours{trained(request_.model, request_.settings, request_.checkpoint, tunes_)};
    TrainResult& result = ours.result;
    if (tunes_) tell_choices(result);
    if (!result.whole)
      warn("interrupted: the best model so far is the one trained without the held-out events");
    if (result.resumed_at > 0) {
      note("this run went on from epoch ", result.resumed_at, " of the checkpoint");
      summary["resumed_at"] = result.resumed_at;
    }
    result.model.reading = reading;
    result.model.journals = journals;
    warn_of_flat_validation(result);

    // The model is saved before the test, which may be long.
    if (request_.out && attempt([&] { save_model(*request_.out, result.model, ranks()); })) {
      note("saved the model in ", printable(*request_.out));
      summary["out"] = json_text(*request_.out);
    }
    std::optional<Evaluation>& test = ours.test;
    const bool is_sound = attempt([&] { test = tested(result); });
    if (result.validation) summary["valid"] = json_of(result.validation->summary);
    if (test) summary["test"] = json_of(test->summary);
    summary["evaluation_seconds"] = test ? test->seconds : 0;
    summarize(result);
    std::optional<Scored> list;
    if (is_sound && (data_->holds_out() || request_.report))
      attempt([&] { list = compare_with_best_sellers(ours); });
    if (request_.report && is_sound) attempt([&] { write_findings(*request_.report, ours, list); });
    summary["total_seconds"] = clock.seconds();
    return {finish(!result.whole || (result.fit && result.fit->stop == StopReason::callback)),
            std::move(result.model)};
  }

 private:
  struct Scored {
    TrainResult result;
    std::optional<Evaluation> test = {};
  };

  /// With `epochs` or `no_tune` among them, these options alone give the same model.
  DRREC_COLD void tell_choices(const TrainResult& result) {
    Settings options = result.chosen.value_or(Settings());
    warn_of_unused(options);
    if (!result.chosen || !result.whole) return;
    options.set(result.fit ? "epochs" : "no_tune", result.fit ? Value(result.fit->best_epoch) : Value(true));
    summary["chosen"] = config_of(options);
  }

  static std::string as_options(const Settings& values) {
    std::string text;
    for (const auto& [name, value] : values)
      text += sentence(text.empty() ? "`" : " `", name, " = ", value.text(), '`');
    return text.empty() ? "the defaults" : text;
  }

  DRREC_COLD TrainResult trained(const std::string& name, const Settings& settings,
                                 const std::optional<std::string>& checkpoint = {}, bool tune = false) {
    std::optional<CheckpointFile> file;
    if (checkpoint && model_.has_epochs) {
      const bool stored = std::filesystem::exists(*checkpoint);
      if (stored && !request_.resume)
        warn("starting anew, over the checkpoint; `resume` would go on from it");
      if (!stored && request_.resume) note("there is no checkpoint yet: starting anew");
      file.emplace(*checkpoint, CheckpointOptions{.resume = request_.resume, .ranks = ranks()});
    }
    Stopwatch epoch;
    FitHooks hooks = session.hooks;
    hooks.on_epoch = [&](const EpochReport& report) {
      epoch = {};
      return !session.hooks.on_epoch || session.hooks.on_epoch(report);
    };
    hooks.on_finish = [&](const FitResult& fit) {
      if (session.hooks.on_finish) session.hooks.on_finish(fit);
      if (fit.stop == StopReason::diverged && fit.best_epoch > 0)
        warn("training diverged in epoch ", fit.epochs(), "; kept the model from epoch ", fit.best_epoch,
             "; lower `lr`");
    };
    // An epoch that is about to end is finished, so that the checkpoint has it.
    const auto on_progress = [&](double done) {
      require<Interrupted>(!interrupted() || epoch.seconds() * (1 - done) < 3 * done,
                           "interrupted before the model was fitted");
      if (session.on_progress) session.on_progress(model_.has_epochs ? "this epoch" : "fitting", done);
    };
    return train_model(
        session.trainer, name, *data_,
        {.settings = settings,
         .epochs = model_.has_epochs ? request_.epochs : std::nullopt,
         .eval_every = request_.eval_every,
         .patience = request_.patience,
         .k = request_.k,
         .checkpoint = file ? &*file : nullptr,
         .hooks = hooks,
         .on_refit = [&](Index epochs) { note("training again on everything for ", epochs, " epochs"); },
         .interrupted = session.interrupted,
         .on_progress = on_progress,
         .tune = tune,
         .on_trial =
             [&](const Settings& options, double metric) {
               note("validation gives ", fixed(metric, 4), " with ", as_options(options));
             }});
  }

  void warn_of_flat_validation(const TrainResult& result) {
    std::vector<double> metrics;
    for (const EpochReport& epoch : result.validated_history) {
      if (epoch.validation) metrics.push_back(*epoch.validation);
    }
    if (metrics.size() < 3 || std::ranges::min(metrics) < std::ranges::max(metrics)) return;
    warn("every validation gave ", fixed(metrics.front(), 4),
         ", so it could not choose the number of epochs; give more validation data, or `epochs` alone");
  }

  [[nodiscard]] DRREC_COLD std::optional<Evaluation> tested(const TrainResult& result) const {
    if (!test_ || !result.whole) return std::nullopt;
    const Stopwatch watch;
    const Recommender server = session.trainer.serve(result.model);
    const double preparing = watch.seconds();
    Evaluation scores = evaluate_at(server, *test_, request_.k, request_.report ? fit_defaults(*data_).k : 0,
                                    progress("ranking the test users"));
    scores.seconds += preparing;
    return scores;
  }

  /// Adds the curves, the times and the sample weights.
  DRREC_COLD void summarize(const TrainResult& result) {
    constexpr std::array stops{"epochs", "patience", "callback", "diverged"};
    const FitResult fit = result.fit.value_or(FitResult{});
    summary.update({{"epochs", fit.epochs()},
                    {"best_epoch", fit.best_epoch},
                    {"stopped_by", stops.at(static_cast<std::size_t>(fit.stop))},
                    {"step_seconds", fit.step_seconds.value_or(0)},
                    {"hsic_seconds", or_null(fit.hsic_seconds)},
                    {"edge_addition_seconds", or_null(fit.edge_addition_seconds)}});
    for (const auto& [key, history] :
         {std::pair("history", &fit.history), {"validated_history", &result.validated_history}}) {
      summary[key] = Json::array();
      for (const EpochReport& epoch : *history) {
        Json& row =
            summary[key].emplace_back(json_of(NamedValues{{"epoch", epoch.epoch}, {"loss", epoch.loss}}));
        row.update(json_of(epoch.metrics));
        if (epoch.validation) row["valid"] = *epoch.validation;
      }
    }
    if (!result.sample_weights.empty()) summary["weight_histogram"] = result.sample_weights;
    if (const Value* parts = result.model.settings().find("parts")) {
      note("the parts are ", parts->text());
      summary["parts"] = parts->text();
    }
    if (result.model.form().has_network()) summary["second_stage"] = ranker_summary(result.model, models);
  }

  /// On rank 0, the metrics of all ranks' users, in the order that one process has them. Each log's new users
  /// follow those of the logs before it.
  [[nodiscard]] std::vector<UserMetrics> of_all_ranks(const std::vector<UserMetrics>& own,
                                                      bool on_test) const {
    if (!ranks().any(!own.empty())) return {};
    const Span<const Index> users = on_test ? test_->users() : data_->validation()->users();
    const TrainingSet::Stage& stage = on_test ? data_->whole() : data_->part();
    std::vector<UserMetrics> all;
    Size first = 0;
    for (const Index end : {stage.events.rows(), stage.also_seen.rows(), std::numeric_limits<Index>::max()}) {
      const Size last = std::max(first, std::ranges::lower_bound(users, end) - users.begin());
      const auto run = ranks().gather<UserMetrics>({own.data() + first, last - first}, 0);
      all.insert(all.end(), run.begin(), run.end());
      first = last;
    }
    return all;
  }

  /// A model is worth little if it does not beat these. They are left out if nothing was scored.
  DRREC_COLD std::optional<Scored> compare_with_best_sellers(const Scored& ours) {
    if (&model_ == &models.reference() || (!ours.test && !ours.result.validation) ||
        ranks().any(interrupted()))
      return std::nullopt;
    const BestSellers sellers(session.trainer, *data_);
    Scored list;
    if (ours.result.validation) {
      const Index step = ours.result.validation_step;
      const Holdout& all = *data_->validation();
      list.result.validation =
          evaluate_at(session.trainer.serve(sellers.on(data_->part())),
                      step > 1 ? all.every_nth_user(step) : all, request_.k, fit_defaults(*data_).k);
    }
    if (ours.test) list.test = tested({sellers.on(data_->whole())});
    Json& json = summary["best_sellers"] = {{"config", config_of(sellers.settings())}};
    if (list.result.validation) json["valid"] = json_of(list.result.validation->summary);
    if (list.test) json["test"] = json_of(list.test->summary);
    return list;
  }

  /// A robust model's baseline is the same settings without the robust parts, trained by the same rule.
  DRREC_COLD void write_findings(const std::string& path, const Scored& ours,
                                 const std::optional<Scored>& list) {
    const TrainResult& result = ours.result;
    const FitOptions monitor = fit_defaults(*data_);
    Findings findings{
        data_name_, &result.model, {}, monitor.watch, ours.test && !test_->repeats_validation()};
    const auto add = [&](const Scored& one, const std::string& title) {
      const auto& history = one.result.validated_history.empty() && one.result.fit
                                ? one.result.fit->history
                                : one.result.validated_history;
      const std::optional<Evaluation>& scores = ours.test ? one.test : one.result.validation;
      const bool scored = scores && !scores->at_each_k.empty();
      if (scored) findings.contenders.push_back(contender(title, *scores, monitor.k, history));
      if (!scored && &one == &ours) findings.contenders.push_back({title, {}, {}, history});
      return scored;
    };
    const Label own = models.label(result.model.settings());
    if (add(ours, own.title)) {
      const Settings plain = models.plain(result.model.settings());
      if (const Label label = models.label(plain); label.name != own.name && !ranks().any(interrupted())) {
        note("training ", label.name, " too, as the report's baseline");
        Scored baseline{trained(plain["model"].text(), plain)};
        if (!ranks().any(interrupted())) baseline.test = tested(baseline.result);
        if (!ranks().any(interrupted())) add(baseline, label.title);
      }
      if (list && add(*list, best_sellers_name)) findings.best_sellers = findings.contenders.size() - 1;
      look_closer(findings, findings.contenders, ours.test ? *test_ : *data_->validation(),
                  (ours.test ? data_->whole() : data_->part()).ids->items);
    }
    for (Contender& one : findings.contenders) {
      if (ranks().several()) one.each_user = of_all_ranks(one.each_user, ours.test.has_value());
    }
    if (result.fit && result.fit->history.front().hsic) findings.sample_weights = result.sample_weights;
    const Holdout* validation = data_->validation();
    findings.held_out = validation != nullptr ? validation : (test_ ? &*test_ : nullptr);
    findings.held_out_items = &data_->part().ids->items;
    findings.users = summary["users"];
    findings.names = names_;
    if (validation == nullptr) findings.held_out_name = "test";
    if (ranks().leads()) write_report(path, findings, models);
    note("wrote the report to ", printable(path));
  }
};

}  // namespace detail

namespace workflow {

/// Reads the logs, trains a model, tests it, and writes the files that the request names.
DRREC_ONCE Trained train(const Session& session, const TrainRequest& request) {
  return detail::TrainCommand(session, request).run();
}

}  // namespace workflow
}  // namespace drrec
