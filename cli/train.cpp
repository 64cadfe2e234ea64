#include <unistd.h>

#include <array>
#include <exception>
#include <filesystem>
#include <numeric>

#include "commands.hpp"
#include "drrec/io/store/checkpoint_file.hpp"
#include "drrec/io/store/model_file.hpp"
#include "drrec/report/write_report.hpp"
#include "drrec/train/progress.hpp"
#include "drrec/train/train_model.hpp"
#include "heartbeat.hpp"
#include "labels.hpp"
#include "memory.hpp"
#include "metrics_table.hpp"
#include "outputs.hpp"
#include "reading.hpp"
#include "result_values.hpp"
#include "shifts.hpp"

namespace drrec::cli {
namespace {

/// Adds the curve, the times and the sample weights of a fit.
void add_fit(Json& report, const TrainResult& result) {
  constexpr std::array stops{"epochs", "patience", "callback", "diverged"};
  const auto or_null = [](const std::optional<double>& value) { return value ? Json(*value) : Json(); };
  const FitResult fit = result.fit.value_or(FitResult{});
  report["epochs"] = fit.epochs();
  report["best_epoch"] = fit.best_epoch;
  report["stopped_by"] = stops.at(static_cast<std::size_t>(fit.stop));
  report["step_seconds"] = fit.step_seconds.value_or(0);
  report["hsic_seconds"] = or_null(fit.hsic_seconds);
  report["edge_addition_seconds"] = or_null(fit.edge_addition_seconds);
  Json& history = report["history"] = Json::array();
  for (const EpochReport& epoch : fit.history) history.push_back(json_of(compiled::values_of(epoch)));
  if (!result.sample_weights.empty()) report["weight_histogram"] = result.sample_weights;
}

/// The dependence between interests over the fit, and where the sample weights ended.
void print_sample_weights(std::ostream& out, const TrainResult& result) {
  if (!result.fit || result.fit->history.empty() || !result.fit->history.front().hsic) return;
  const auto& history = result.fit->history;
  out << "HSIC between interests: " << fixed(history.front().hsic.value_or(0), 6) << " in epoch 1, "
      << fixed(history.back().hsic.value_or(0), 6) << " in epoch " << history.size()
      << "\nsample weights, % in each tenth from 0 to 1:";
  const double total = std::accumulate(result.sample_weights.begin(), result.sample_weights.end(), 0.0);
  for (const Index count : result.sample_weights) out << ' ' << fixed(100.0 * count / total, 0);
  out << '\n';
}

/// One run of `drrec train`.
class TrainRun {
 public:
  /// Checks the flags, and reads all files, so that a fault in either does not cost a training run.
  TrainRun(const CommonArguments& common, const TrainArguments& arguments)
      : common_(common),
        arguments_(arguments),
        model_(compiled::models()[arguments.model]),
        plan_(compiled::plan_of({arguments.model, arguments.settings, arguments.family,
                                 !arguments.valid.empty(), arguments.epochs.has_value(),
                                 arguments.shift.has_value(), arguments.checkpoint.has_value()})),
        session_(compiled::open(common.machine)) {
    if (ranks().several()) require_divisible();
    for (const std::string& option : plan_.unused)
      warn(flag_of(option), " has no effect on ", arguments_.model, " with these settings");
    Reader reader(common, arguments.reading, plan_.family == Family::sequence);
    read(reader);
    labels_.emplace(common, ids_.items);
    const Csr& events = data_->whole().events;
    compiled::require_memory(common.machine, plan_.settings, events);
    report_ = json_of(NamedValues{{"model", arguments.model},
                                  {"device", common.machine.device},
                                  {"seed", common.seed},
                                  {"users", ranks().sum(events.rows())},
                                  {"items", events.cols()},
                                  {"events", ranks().sum(events.entries())}});
    if (ranks().several()) report_["ranks"] = ranks().size();
    report_["read"] = reader.to_json();
    if (plan_.holds_out) report_["shift"] = shift();
  }

  int run() {
    catch_interrupts(ranks());
    const TrainResult result = trained(arguments_.model, arguments_.settings, arguments_.checkpoint);
    if (!result.whole)
      warn("interrupted: the best model so far is the one trained without the held-out events");
    if (result.resumed_at > 0) {
      note(common_, "this run went on from epoch ", result.resumed_at, " of the checkpoint");
      report_["resumed_at"] = result.resumed_at;
    }
    require(!result.fit || result.fit->best_epoch > 0,
            "training diverged before it had any trained model; lower --lr");
    warn_of_flat_validation(result);
    // The model is saved before the test, which may be long. The metrics are printed even if the disk is
    // full.
    std::exception_ptr failure;
    const auto attempt = [&](const auto& write) {
      try {
        ranks().together(write);
      } catch (const Error&) {
        if (!failure) failure = std::current_exception();
      }
    };
    if (arguments_.out) attempt([&] { save(*arguments_.out, result.model); });
    std::optional<Evaluation> test;
    attempt([&] { test = tested(result); });
    if (result.validation) table_.push_back({"valid", result.validation->summary});
    if (test) table_.push_back({"test", test->summary});
    for (const MetricsRow& row : table_) report_[row.name] = json_of(row.metrics);
    add_fit(report_, result);
    if (const Settings settings = result.model.settings(); settings.contains("parts")) {
      note(common_, "the parts are ", settings["parts"].text());
      report_["parts"] = json_of(settings["parts"]);
    }
    report_["evaluation_seconds"] = test ? test->seconds : 0;

    if (arguments_.report && !failure) attempt([&] { write_findings(*arguments_.report, result, test); });
    print(result);
    if (failure) std::rethrow_exception(failure);
    return !result.whole || (result.fit && result.fit->stop == StopReason::callback) ? interrupted_status : 0;
  }

 private:
  [[nodiscard]] const Ranks& ranks() const { return session_.ranks; }
  [[nodiscard]] std::string shift() const { return arguments_.shift.value_or("random"); }

  void require_divisible() const {
    model_.require_trains_on(ranks());
    if (model_.check_divided != nullptr) model_.check_divided(plan_.settings);
    if (plan_.holds_out) compiled::require_divisible(shift());
    const TrainArguments& a = arguments_;
    const std::string own = sentence(json_of(plan_.settings).dump(), flags_of(a.reading).dump(),
                                     Json(common_.k).dump(), common_.seed, shift(), a.epochs.value_or(0), ' ',
                                     a.eval_every.value_or(0), ' ', a.patience.value_or(0), ' ', a.eval_users,
                                     ' ', a.keep_seen.value_or(plan_.keep_seen) ? 1 : 0);
    require<OptionError>(
        std::ranges::equal(ranks().broadcast<char>(own, 0), own),
        "the options differ from those of rank 0; give all ranks the same flags and configuration");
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

  static void warn_of_flat_validation(const TrainResult& result) {
    std::vector<double> metrics;
    for (const EpochReport& epoch : result.validated_history) {
      if (epoch.validation) metrics.push_back(*epoch.validation);
    }
    if (metrics.size() < 3 || std::ranges::min(metrics) < std::ranges::max(metrics)) return;
    warn("every validation gave ", fixed(metrics.front(), 4),
         ", so it could not choose the number of epochs; give more validation data, or --epochs alone");
  }

  void read(Reader& reader) {
    const Log log = reader.training(arguments_.train, ids_).log;
    const auto held_out = [&](const Paths& paths) {
      return paths.empty() ? Csr() : histories(reader.held_out(paths, ids_).log);
    };
    const Csr valid = held_out(arguments_.valid), test = held_out(arguments_.test);
    const bool keep_seen = arguments_.keep_seen.value_or(plan_.keep_seen);
    data_.emplace(log, &ids_,
                  TrainingSetOptions{plan_.family, arguments_.valid.empty() ? nullptr : &valid,
                                     plan_.holds_out ? std::optional(shift_for(shift(), log)) : std::nullopt,
                                     keep_seen, arguments_.eval_users, common_.seed, false,
                                     progress_of(common_, "splitting"), ranks()});
    const Csr& events = data_->whole().events;
    if (const Index edges = ranks().sum(events.entries()); edges < ranks().sum(log.size()))
      note(common_, "a graph has each repeated pair once, which leaves ", edges, " edges");
    if (plan_.holds_out) {
      note(common_, "neither --valid nor --epochs: holding out ",
           ranks().sum(data_->part().also_seen.entries()), " events by the ", shift(), " shift to choose ",
           model_.has_epochs ? "the number of epochs" : "what the parts leave open");
    }
    if (plan_.holds_out) data_->require_telling_validation();
    if (!arguments_.valid.empty()) describe(common_, arguments_.valid, *data_->validation(), plan_.family);
    if (plan_.holds_out && 4 * data_->validation()->unreachable_pairs() > data_->validation()->pairs())
      warn_of_doubts("the held-out events", *data_->validation(), Family::sequence);
    if (arguments_.test.empty()) return;
    test_.emplace(events, test,
                  HoldoutOptions{.keep_seen = keep_seen,
                                 .validation = &valid,
                                 .disliked = &log.disliked,
                                 .validation_in_history = arguments_.valid_in_history,
                                 .ranks = &ranks()});
    describe(common_, arguments_.test, *test_, plan_.family);
  }

  /// Progress is a bar on a terminal, and lines elsewhere.
  [[nodiscard]] FitHooks hooks(Progress& progress, const std::function<void()>& on_epoch) const {
    const bool shown = !common_.quiet;
    return {[&progress](const FitOptions& options) { progress.on_start(options); },
            [&progress, shown, on_epoch](const EpochReport& report) {
              on_epoch();
              if (shown) progress.on_epoch(report);
              return true;
            },
            [&progress, shown](const FitResult& fit) {
              if (shown) progress.on_finish(fit);
              if (fit.stop != StopReason::diverged || fit.best_epoch == 0) return;
              warn("training diverged in epoch ", fit.epochs(), "; kept the model from epoch ",
                   fit.best_epoch, "; lower --lr");
            }};
  }

  [[nodiscard]] TrainResult trained(const std::string& name, const Settings& settings,
                                    const std::optional<std::string>& checkpoint = {}) const {
    std::optional<CheckpointFile> file;
    if (checkpoint && model_.has_epochs) {
      const bool stored = std::filesystem::exists(*checkpoint);
      if (stored && !arguments_.resume)
        warn("starting anew, over the checkpoint; --resume would go on from it");
      if (!stored && arguments_.resume) note(common_, "there is no checkpoint yet: starting anew");
      file.emplace(*checkpoint, CheckpointOptions{.resume = arguments_.resume, .ranks = ranks()});
    }
    Progress progress(std::cerr, isatty(STDERR_FILENO) != 0 ? ProgressStyle::bar : ProgressStyle::lines);
    Heartbeat heartbeat(common_);
    Stopwatch epoch;
    const auto on_epoch = [&] {
      heartbeat.reset();
      epoch = {};
    };
    // An epoch that is about to end is finished, so that the checkpoint has it.
    const auto on_progress = [&](double done) {
      require<Interrupted>(!interrupted() || epoch.seconds() * (1 - done) < 3 * done,
                           "interrupted before the model was fitted");
      heartbeat.beat(model_.has_epochs ? "this epoch" : "fitting", done);
    };
    return train_model(
        session_.trainer, name, *data_,
        {.settings = settings,
         .epochs = model_.has_epochs ? arguments_.epochs : std::nullopt,
         .eval_every = arguments_.eval_every,
         .patience = arguments_.patience,
         .k = common_.k,
         .checkpoint = file ? &*file : nullptr,
         .hooks = hooks(progress, on_epoch),
         .on_refit =
             [&](Index epochs) { note(common_, "training again on everything for ", epochs, " epochs"); },
         .interrupted = interrupted,
         .on_progress = on_progress});
  }

  [[nodiscard]] std::optional<Evaluation> tested(const TrainResult& result) const {
    if (!test_ || !result.whole) return std::nullopt;
    const Stopwatch watch;
    const Server server = session_.trainer.serve(result.model);
    const double preparing = watch.seconds();
    Evaluation scores = evaluate_at(server, *test_, common_.k, arguments_.report ? fit_defaults(*data_).k : 0,
                                    progress_of(common_, "ranking the test users"));
    scores.seconds += preparing;
    return scores;
  }

  void save(const std::string& path, const TrainedModel& model) {
    save_model(path, model, ranks());
    note(common_, "saved the model in ", printable(path));
    report_["out"] = json_text(path);
  }

  /// A robust model's baseline is the same settings without the robust parts, trained by the same rule.
  void write_findings(const std::string& path, const TrainResult& result,
                      const std::optional<Evaluation>& test) {
    const Descriptions& models = compiled::models();
    const FitOptions monitor = fit_defaults(*data_);
    Findings findings{
        log_name(arguments_.train), &result.model, {}, monitor.watch, test && !test_->repeats_validation()};
    const auto add = [&](const TrainResult& one, const std::optional<Evaluation>& on_test) {
      const std::string title = models.label(one.model.settings()).title;
      const auto& history =
          one.validated_history.empty() && one.fit ? one.fit->history : one.validated_history;
      const std::optional<Evaluation>& scores = test ? on_test : one.validation;
      const bool scored = scores && !scores->at_each_k.empty();
      findings.contenders.push_back(scored ? contender(title, *scores, monitor.k, history)
                                           : Contender{title, {}, {}, history});
      std::vector<UserMetrics>& users = findings.contenders.back().each_user;
      users = of_all_ranks(users, on_test.has_value());
    };
    add(result, test);
    const Settings settings = result.model.settings(), reference{{"model", models.all().front().name}};
    for (const Settings& other : {models.plain(settings), reference}) {
      const std::string name = models.label(other).name;
      if (!ranks().any(!findings.contenders[0].each_user.empty()) || name == models.label(settings).name)
        continue;
      if (models[name].has_epochs) {
        if (ranks().any(interrupted())) continue;
        note(common_, "training ", name, " too, as the report's baseline");
      }
      const TrainResult rival = trained(other["model"].text(), other);
      if (!ranks().any(interrupted()) || !rival.fit) add(rival, tested(rival));
    }
    if (result.fit && result.fit->history.front().hsic) findings.sample_weights = result.sample_weights;
    const Holdout* validation = data_->validation();
    findings.held_out = validation != nullptr ? validation : (test_ ? &*test_ : nullptr);
    findings.held_out_items = &data_->part().ids->items;
    findings.ranks = ranks();
    findings.names = labels_->names();
    if (validation == nullptr) findings.held_out_name = "test";
    write_report(path, findings, models);
    note(common_, "wrote the report to ", printable(path));
  }

  void print(const TrainResult& result) {
    report_["total_seconds"] = watch_.seconds();
    if (common_.json) {
      std::cout << report_.dump() << '\n';
      return;
    }
    std::cout.precision(3);
    std::cout << arguments_.model << ": ";
    if (result.fit) {
      std::cout << result.fit->epochs() << " epochs, kept epoch " << result.fit->best_epoch << ", "
                << 1e3 * result.fit->step_seconds.value_or(0) << " ms a step, ";
    }
    std::cout << fixed(watch_.seconds(), 1) << " s in all\n";
    print_table(std::cout, table_);
    print_sample_weights(std::cout, result);
  }

  Stopwatch watch_;
  const CommonArguments& common_;
  const TrainArguments& arguments_;
  const Description& model_;
  compiled::TrainingPlan plan_;
  compiled::Session session_;
  Ids ids_;
  std::optional<TrainingSet> data_;
  std::optional<Holdout> test_;
  std::optional<Labels> labels_;
  std::vector<MetricsRow> table_;
  Json report_;
};

}  // namespace

int train(const CommonArguments& common, const TrainArguments& a) {
  outlive_pipes();
  if (common.machine.ranks.leads())
    require_outputs({{"--out", a.out, a_model},
                     {"--checkpoint", a.checkpoint, a_checkpoint},
                     {"--report", a.report, a_report}},
                    inputs_of(common, {{"--train", a.train}, {"--valid", a.valid}, {"--test", a.test}}));
  return TrainRun(common, a).run();
}

}  // namespace drrec::cli
