#include "fitting.hpp"

#include <filesystem>

#include "commands.hpp"
#include "drrec/io/store/checkpoint.hpp"
#include "interrupt.hpp"
#include "settings.hpp"
#include "shifts.hpp"

namespace drrec::cli {

Fitting::Fitting(const CommonArguments& common, const TrainArguments& arguments)
    : common_(common),
      arguments_(arguments),
      sequence_(is_sequence_family(arguments)),
      reader_(common, arguments.reading, sequence_),
      log_(reader_.training(arguments.train, ids_).log),
      train_(for_family(histories(log_))) {
  if (train_.entries() < log_.size()) {
    note(common, "a graph has a repeated pair once, which leaves ", train_.entries(), " edges");
  }
  if (!chooses_epochs()) log_ = {};
  // Repeats stay for either family, so that a new user's events are cut at the same place.
  const auto read = [&](const std::string& path) { return histories(reader_.held_out(path, ids_).log); };
  if (arguments.valid) {
    valid_events_ = read(*arguments.valid);
    describe(common, *arguments.valid, valid_.emplace(train_, valid_events_, validation_options()));
  }
  if (arguments.test) {
    const HoldoutOptions options{.keep_seen = keep_seen(), .validation = &valid_events_};
    describe(common, *arguments.test, test_.emplace(train_, read(*arguments.test), options));
  }
}

Outcome Fitting::fitted(const Job& job, const std::optional<std::string>& checkpoint) {
  const bool stored = checkpoint && std::filesystem::exists(*checkpoint);
  if (stored && !arguments_.resume) warn("starting anew, over the checkpoint; --resume would go on from it");
  if (checkpoint && !stored && arguments_.resume) note(common_, "there is no checkpoint yet: starting anew");
  const Resumption from{checkpoint, stored && arguments_.resume};
  return chooses_epochs() ? fitted_twice(job, from)
                          : fitted_once(job, train_, valid_ ? &*valid_ : nullptr, from);
}

Outcome Fitting::popularity() {
  Outcome outcome{count_popularity(train_)};
  if (valid_) validate(outcome, *valid_);
  if (part_) {
    Outcome on_part{count_popularity(part_->split.train)};
    validate(on_part, part_->holdout);
    outcome.on_valid = on_part.on_valid;
  }
  return outcome;
}

TrainedModel Fitting::frozen(const Outcome& outcome) const {
  return outcome.model.freeze({&ids_, &valid_events_, keep_seen()});
}

void Fitting::show_held_out(Findings& findings) const {
  findings.held_out = part_ ? &part_->holdout : (valid_ ? &*valid_ : test());
  findings.held_out_items = part_ ? &part_->ids.items : &ids_.items;
  if (!part_ && !valid_) findings.held_out_name = "test";
}

bool Fitting::keep_seen() const {
  return arguments_.keep_seen.value_or(sequence_ && arguments_.recipe == "paper");
}

HoldoutOptions Fitting::validation_options() const {
  return {.keep_seen = keep_seen(), .most_users = arguments_.eval_users, .seed = common_.seed};
}

Csr Fitting::for_family(const Csr& events) const {
  return sequence_ ? events : events.without_repeats();
}

const Fitting::Part& Fitting::part() {
  if (part_) return *part_;
  ValidationSplit split = hold_out(log_, split_options(named_shift(shift()), sequence_, common_.seed, log_));
  log_ = {};
  split.train = for_family(split.train);
  Holdout holdout(split.train, split.valid, validation_options());
  detail::require(holdout.queries().size() > 0, arguments_.train,
                  ": too little data to hold some out for validation; pass --epochs or --valid");
  note(common_, "neither --valid nor --epochs: holding out ", split.valid.entries(), " events by the ",
       shift(), " shift to choose the number of epochs");
  Ids ids = ids_of(split, ids_);
  return part_.emplace(Part{std::move(split), std::move(holdout), std::move(ids)});
}

Outcome Fitting::fitted_once(Job job, const Csr& events, const Holdout* validation,
                             const Resumption& from) const {
  std::optional<Checkpoint> checkpoint;
  if (from.path) {
    CheckpointOptions options{.resume = from.resume, .notes = from.notes};
    options.settings["the stopping rule"] =
        chooses_epochs() ? shift().insert(0, "--shift ") : (valid_ ? "--valid" : "--epochs");
    if (chooses_epochs()) options.settings["patience"] = std::to_string(job.fit.patience);
    if (chooses_epochs() || valid_) {
      options.settings["eval_users"] = std::to_string(arguments_.eval_users);
      options.settings["keep_seen"] = keep_seen() ? "on" : "off";
    }
    job.checkpoint = &checkpoint.emplace(*from.path, events, options);
  }
  job.fit.validation = validation;
  job.goes_on = [](const EpochReport& /*report*/) { return !interrupted(); };
  Outcome outcome{run(job, events)};
  outcome.resumed_at = checkpoint ? checkpoint->resumed_at() : 0;
  if (outcome.resumed_at > 0)
    note(common_, "this run went on from epoch ", outcome.resumed_at, " of the checkpoint");
  if (const auto& fit = outcome.model.fit; fit && fit->stop == StopReason::diverged) {
    warn("training diverged in epoch ", fit->epochs(), "; kept the model from epoch ", fit->best_epoch,
         "; lower --lr");
  }
  if (validation != nullptr) validate(outcome, *validation);
  return outcome;
}

/// Stops early on a held-out part of the data, then trains on all for as long. A checkpoint of the second fit
/// has the outcome of the first in its notes.
Outcome Fitting::fitted_twice(Job job, Resumption from) {
  Json chosen = Json::parse(from.resume ? Checkpoint::notes_in(from.path.value_or("")) : "", nullptr, false);
  std::optional<Outcome> first;
  if (!chosen.is_object()) {
    const Part& data = part();
    Outcome& outcome = first.emplace(fitted_once(job, data.split.train, &data.holdout, from));
    const Index epochs = outcome.model.fit.value_or(FitResult{}).best_epoch;
    detail::require(epochs > 0, "training diverged at once; lower --lr");
    chosen = {{"epochs", epochs}, {"valid", outcome.valid}};
    // Keeping no more than can be saved leaves the memory to the second fit.
    outcome.model.freeze = [frozen = outcome.model.freeze({&data.ids, &data.split.valid, keep_seen()})](
                               const FreezeOptions& /*with*/) { return frozen; };
    outcome.model.recommend = nullptr;
    outcome.on_part = true;
    from.resume = false;
    if (interrupted()) return outcome;
  }
  job.fit.epochs = chosen["epochs"];
  from.notes = chosen.dump();
  note(common_, "training again on everything for ", job.fit.epochs, " epochs");
  Outcome second = fitted_once(job, train_, nullptr, from);
  if (first && second.model.was_stopped()) return *first;
  second.valid = chosen["valid"];
  if (first) {
    second.on_valid = std::move(first->on_valid);
    second.resumed_at = first->resumed_at;
  }
  return second;
}

void Fitting::validate(Outcome& outcome, const Holdout& holdout) const {
  outcome.valid = to_json(score(outcome.model.recommend, holdout, common_.k), holdout);
  if (!arguments_.report) return;
  outcome.on_valid = contender("", outcome.model, holdout, (sequence_ ? sequence_fit() : FitOptions{}).k,
                               outcome.model.fit.value_or(FitResult{}).history);
}

}  // namespace drrec::cli
