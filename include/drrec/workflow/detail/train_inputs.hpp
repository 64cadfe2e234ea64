#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "drrec/cluster/detail/divided_split.hpp"
#include "drrec/io/store/checkpoint_file.hpp"
#include "drrec/train/detail/tuning.hpp"
#include "drrec/workflow/detail/command.hpp"
#include "drrec/workflow/detail/memory.hpp"

namespace drrec::detail {

/// The first half of the command `train`: its request, checked, and its logs, read and split.
class TrainInputs : public Command {
 protected:
  /// Checks the request, and reads all files, so that an error in either shows before training starts.
  DRREC_COLD TrainInputs(const workflow::Session& own, const workflow::TrainRequest& request)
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
    if (data_->holds_out()) summary["shift"] = name_of(shift_);
  }

  [[nodiscard]] const Ranks& ranks() const { return session.ranks; }

  DRREC_COLD void plan() {
    Settings given = request_.settings;
    given.set("family", name_of(family_));
    plan_ = models.resolve(request_.model, models.with_speed(request_.model, given));
    tunes_ = may_hold_out() && !request_.no_tune && leaves_choices(model_, given);
    if (tunes_ && request_.family && models.is_complete(request_.model, given)) {
      note("`family` and every option that a search varies are given, so none is tuned");
      tunes_ = false;
    }
    plan_.keep_seen = request_.keep_seen.value_or(plan_.keep_seen);
    require<OptionError>(!model_.needs_items || request_.items, request_.model, " needs a table of `items`");
    if (ranks().several()) {
      models.require_divisible(plan_.settings);
      if (may_hold_out() && request_.shift) require_divisible(*request_.shift);
      const std::string own =
          json_of(plan_.settings).dump() + config_of(table_of(request_).settings("")).dump();
      require<OptionError>(
          std::ranges::equal(ranks().broadcast<char>(own, 0), own),
          "the options differ from those of rank 0; give all ranks the same flags and configuration");
    }
  }

  [[nodiscard]] bool may_hold_out() const {
    return !request_.valid && !(request_.epochs && model_.has_epochs);
  }

  DRREC_COLD void warn_of_unused(Settings chosen) {
    chosen.update(request_.settings);
    chosen.set("family", name_of(family_));
    std::vector<std::string> unused = models.resolve(request_.model, chosen).unused;
    if (request_.epochs && !model_.has_epochs) unused.emplace_back("epochs");
    if (request_.checkpoint && !model_.has_epochs) unused.emplace_back("checkpoint");
    for (const char* option : {"features", "id_rate"}) {
      if (!request_.items && request_.settings.contains(option) && model_.option(option) != nullptr)
        unused.emplace_back(option);
    }
    if (request_.shift && !data_->holds_out() && !is_too_small_) unused.emplace_back("shift");
    for (const std::string& option : unused)
      warn('`', option, "` has no effect on ", request_.model, " with these settings");
  }

  /// A resumed training goes on as it began.
  [[nodiscard]] DRREC_COLD Shift shift_for(const Log& log) const {
    std::optional<Shift> shift = request_.shift;
    if (!shift && request_.checkpoint && model_.has_epochs)
      shift = CheckpointFile(*request_.checkpoint, {.resume = request_.resume, .ranks = ranks()}).shift();
    return shift ? *shift : usual_shift(log, plan_.keep_seen);
  }

  /// A model that needs no validation data goes without it if the log is too small to choose options on.
  DRREC_COLD void prepare(const Log& log, TrainingSetOptions options) {
    constexpr Size fewest_events = 500;
    const bool must = may_hold_out() && models.needs_validation(plan_.settings);
    if (must || (tunes_ && ranks().sum<Size>(log.size()) >= fewest_events))
      options.hold_out = shift_ = checked(shift_for(log), log);
    options.known_users = model_.variants != nullptr && shift_ == Shift::timeline;
    try {
      data_.emplace(log, &ids_, options);
    } catch (const Interrupted&) {
      throw;
    } catch (const Error&) {
      if (must || !options.hold_out || request_.shift) throw;
    }
    if (!tunes_ || (data_ && can_tune_on(*data_))) return;
    tunes_ = false;
    is_too_small_ = true;
    note("too few users can be held out to choose options on, so they stay at their defaults");
    if (must || !options.hold_out) return;
    options.hold_out.reset();
    data_.emplace(log, &ids_, options);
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
    prepare(log, {.family = family_,
                  .validation = request_.valid ? &valid.items : nullptr,
                  .keep_seen = plan_.keep_seen,
                  .eval_users = request_.eval_users,
                  .seed = request_.seed,
                  .on_progress = progress("splitting"),
                  .ranks = ranks(),
                  .table = table,
                  .validation_end = end_of(valid.times, ranks()),
                  .validation_types = valid.types,
                  .validation_times = valid.times});
    const Csr& events = data_->whole().events;
    if (const Index edges = ranks().sum(events.entries()); edges < ranks().sum(log.size()))
      note("a graph has each repeated pair once, which leaves ", edges, " edges");
    if (data_->holds_out()) {
      note(model_.has_epochs ? "neither `valid` nor `epochs`: " : "", "holding out ",
           ranks().sum(data_->part().also_seen.entries()), " events by the ", name_of(shift_),
           " shift to choose ",
           model_.has_epochs && !tunes_ ? "the number of epochs" : "what the settings leave open");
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

  const workflow::TrainRequest& request_;
  const Description& model_ = models[request_.model];
  Family family_ = model_.family_for(request_.family);
  Shift shift_ = Shift::random;
  Resolution plan_;
  bool tunes_ = false;         ///< Whether held-out events choose the options that are not given.
  bool is_too_small_ = false;  ///< Set if they would have, had the log been larger.
  std::string data_name_;
  Ids ids_;
  std::optional<TrainingSet> data_;
  std::optional<Holdout> test_;
  const ItemNames* names_ = nullptr;
};

}  // namespace drrec::detail
