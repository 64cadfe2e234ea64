#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "drrec/cluster/detail/divided_split.hpp"
#include "drrec/io/store/checkpoint_file.hpp"
#include "drrec/io/store/model_file.hpp"
#include "drrec/report/write_report.hpp"
#include "drrec/search/best_sellers.hpp"
#include "drrec/train/train_model.hpp"
#include "drrec/workflow/detail/command.hpp"
#include "drrec/workflow/detail/memory.hpp"

namespace drrec {
namespace detail {

class TrainCommand : Command {
 public:
  /// Checks the request, and reads all files, so that an error in either shows before training starts.
  DRREC_COLD TrainCommand(const workflow::Session& own, const workflow::TrainRequest& request)
      : Command(own), request_(request) {
    require_in_range(request);
    require<OptionError>(!request.resume || request.checkpoint, "`resume` needs a `checkpoint`");
    require<OptionError>(!request.valid_in_history || (request.valid && request.test),
                         "`valid_in_history` needs `valid` and `test`");
    if (ranks().leads())
      require_outputs(
          {{"`out`", request.out, a_model},
           {"`checkpoint`", request.checkpoint, a_checkpoint},
           {"`report`", request.report, a_report}},
          inputs({{"`train`", &request.train}, {"`valid`", &request.valid}, {"`test`", &request.test}},
                 request.items));
    plan();
    summary = {{"model", request.model},
               {"device", session.trainer.on_host() ? "cpu" : "cuda"},
               {"seed", request.seed}};
    read();
    names_ = names_for(ids_.items);
    const Csr& events = data_->whole().events;
    require_memory(session, plan_.settings, events);
    summary.update({{"users", ranks().sum(events.rows())},
                    {"items", events.cols()},
                    {"events", ranks().sum(events.entries())}});
    if (ranks().several()) summary["ranks"] = ranks().size();
    if (holds_out_) summary["shift"] = name_of(shift_);
  }

  DRREC_COLD workflow::Trained run() {
    if (session.on_training) session.on_training();
    Scored ours{trained(request_.model, request_.settings, request_.checkpoint)};
    TrainResult& result = ours.result;
    if (!result.whole)
      warn("interrupted: the best model so far is the one trained without the held-out events");
    if (result.resumed_at > 0) {
      note("this run went on from epoch ", result.resumed_at, " of the checkpoint");
      summary["resumed_at"] = result.resumed_at;
    }
    result.model.reading = reading;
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
    if (is_sound && (holds_out_ || request_.report)) attempt([&] { list = compare_with_best_sellers(ours); });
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

  [[nodiscard]] const Ranks& ranks() const { return session.ranks; }

  DRREC_COLD void plan() {
    Settings given = request_.settings;
    given.set("family", name_of(family_));
    plan_ = models.resolve(request_.model, given);

    plan_.keep_seen = request_.keep_seen.value_or(plan_.keep_seen);
    holds_out_ =
        models.needs_validation(plan_.settings) && !request_.valid && !(request_.epochs && model_.has_epochs);
    if (request_.epochs && !model_.has_epochs) plan_.unused.emplace_back("epochs");
    if (request_.checkpoint && !model_.has_epochs) plan_.unused.emplace_back("checkpoint");
    for (const char* option : {"features", "id_rate"}) {
      if (!request_.items && request_.settings.contains(option) && model_.option(option) != nullptr)
        plan_.unused.emplace_back(option);
    }
    require<OptionError>(!model_.needs_items || request_.items, request_.model, " needs a table of `items`");
    if (request_.shift && !holds_out_) plan_.unused.emplace_back("shift");
    if (ranks().several()) {
      models.require_divisible(plan_.settings);
      if (holds_out_ && request_.shift) require_divisible(*request_.shift);
      const std::string own =
          json_of(plan_.settings).dump() + config_of(table_of(request_).settings("")).dump();
      require<OptionError>(
          std::ranges::equal(ranks().broadcast<char>(own, 0), own),
          "the options differ from those of rank 0; give all ranks the same flags and configuration");
    }
    for (const std::string& option : plan_.unused)
      warn('`', option, "` has no effect on ", request_.model, " with these settings");
  }

  /// A resumed training goes on as it began.
  [[nodiscard]] DRREC_COLD Shift shift_for(const Log& log) const {
    std::optional<Shift> shift = request_.shift;
    if (!shift && request_.checkpoint && model_.has_epochs)
      shift = CheckpointFile(*request_.checkpoint, {.resume = request_.resume, .ranks = ranks()}).shift();
    return shift ? *shift : usual_shift(log, plan_.keep_seen);
  }

  DRREC_COLD void read() {
    read_by(request_.reading, family_);
    Log log = read_training(request_.train, ids_);
    data_name_ = log_name;
    const auto table = read_table(request_.items, log, ids_);
    const TimedEvents valid =
        request_.valid ? timed_histories(read_held_out(request_.valid, ids_)) : TimedEvents();
    const std::string valid_name = log_name;
    const Log test_log = request_.test ? read_held_out(request_.test, ids_) : Log();
    if (request_.test) require_unlearned(timed_histories(log), log.fingerprints, test_log, ids_);
    const TimedEvents test = timed_histories(test_log);
    if (holds_out_) shift_ = checked(shift_for(log), log);
    data_.emplace(log, &ids_,
                  TrainingSetOptions{.family = family_,
                                     .validation = request_.valid ? &valid.items : nullptr,
                                     .hold_out = holds_out_ ? std::optional(shift_) : std::nullopt,
                                     .keep_seen = plan_.keep_seen,
                                     .eval_users = request_.eval_users,
                                     .seed = request_.seed,
                                     .known_users = model_.variants != nullptr && shift_ == Shift::timeline,
                                     .on_progress = progress("splitting"),
                                     .ranks = ranks(),
                                     .table = table,
                                     .validation_end = end_of(valid.times, ranks()),
                                     .validation_types = valid.types,
                                     .validation_times = valid.times});
    const Csr& events = data_->whole().events;
    if (const Index edges = ranks().sum(events.entries()); edges < ranks().sum(log.size()))
      note("a graph has each repeated pair once, which leaves ", edges, " edges");
    if (holds_out_) {
      note("neither `valid` nor `epochs`: holding out ", ranks().sum(data_->part().also_seen.entries()),
           " events by the ", name_of(shift_), " shift to choose ",
           model_.has_epochs ? "the number of epochs" : "what the parts leave open");
      data_->require_reachable_validation();
      warn_of_unreachable("the held-out events", *data_->validation());
    }
    if (request_.valid) describe(valid_name, *data_->validation(), family_);
    if (!request_.test) return;
    const Csr seen = targets_of(valid.items, valid.types);
    test_.emplace(
        events, test.items,
        HoldoutOptions{.keep_seen = plan_.keep_seen,
                       .validation = &seen,
                       .disliked = &log.disliked,
                       .validation_in_history = request_.valid_in_history,
                       .ranks = &ranks(),
                       .on_offer = on_offer(table, ids_.items, events.cols(), end_of(test.times, ranks())),
                       .trained = &data_->whole().timed,
                       .types = &test.types,
                       .times = &test.times});
    describe(log_name, *test_, family_);
  }

  DRREC_COLD TrainResult trained(const std::string& name, const Settings& settings,
                                 const std::optional<std::string>& checkpoint = {}) {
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
         .on_progress = on_progress});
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

  const workflow::TrainRequest& request_;
  const Description& model_ = models[request_.model];
  Family family_ = model_.family_for(request_.family);
  Shift shift_ = Shift::random;
  Resolution plan_;
  bool holds_out_ = false;  ///< Whether validation data must be cut from the log.
  std::string data_name_;
  Ids ids_;
  std::optional<TrainingSet> data_;
  std::optional<Holdout> test_;
  const ItemNames* names_ = nullptr;
};

}  // namespace detail

namespace workflow {

/// Reads the logs, trains a model, tests it, and writes the files that the request names.
DRREC_ONCE Trained train(const Session& session, const TrainRequest& request) {
  return detail::TrainCommand(session, request).run();
}

}  // namespace workflow
}  // namespace drrec
