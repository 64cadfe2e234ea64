#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "drrec/serve/freeze.hpp"
#include "drrec/serve/model_facts.hpp"
#include "drrec/train/trainer.hpp"

namespace drrec::detail {

/// Makes a trained model anew for other events, as an update and `forget` do.
class Refit {
 public:
  /// Gives the new form of a model or a part that has epochs, from its settings and its old form.
  using Warm = std::function<Form(const Description&, Settings, const Form&)>;

  /// `data` needs its `ids` and its `timed` events. It refers to all arguments but `data` itself.
  DRREC_COLD Refit(const Trainer& trainer, const TrainedModel& model, FreezeOptions data,
                   const std::function<void(double)>& on_progress)
      : trainer_(trainer),
        model_(model),
        data_(std::move(data)),
        on_progress_(on_progress),
        family_(family_of(model, trainer.models())),
        histories_(for_family(family_, data_.timed->items)),
        counts_(histories_.column_counts()) {
    data_.keep_seen = model.keep_seen;
    if (data_.table) features_ = features_of(*data_.table, data_.ids->items, histories_.cols());
  }

  [[nodiscard]] DRREC_COLD TrainedModel model(const Warm& warm) const {
    TrainedModel made =
        freeze(model_.settings(), form(model_.settings(), model_.form(), warm), histories_, data_);
    made.validation = model_.validation;
    made.notes = model_.notes;
    made.reading = model_.reading;
    made.taken = model_.taken;
    made.journals = model_.journals;
    return made;
  }

  /// Trains on `some` of the events, or if that is null on all, from `start` unless that is null.
  [[nodiscard]] DRREC_COLD Form trained(const Settings& settings, Index epochs, const Form* start,
                                        const TimedEvents* some = nullptr) const {
    Index done = 0;
    const FitHooks hooks{.on_epoch = [&](const EpochReport& report) {
      done = report.epoch;
      tell(1.0 * done / epochs);
      return true;
    }};
    const FitOptions fit{.epochs = epochs,
                         .on_progress = [&](double share) { tell((done + share) / epochs); }};
    const std::vector<float> weights =
        TrainingData{.events = histories_, .timed = data_.timed, .family = family_}.weights(settings);
    const std::vector<float> totals = weights.empty() ? weights : column_weights({histories_, weights});
    const Csr own = some != nullptr ? for_family(family_, some->items) : Csr();
    const TrainingData data{.events = some != nullptr ? own : histories_,
                            .timed = some != nullptr ? some : data_.timed,
                            .family = family_,
                            .features = features_ ? &*features_ : nullptr,
                            .item_counts = counts_,
                            .item_weights = totals};
    Fitted fitted = trainer_.fit({settings, data, fit, {{hooks}}, start});
    if (!fitted.result) return std::move(fitted.form);
    require<Interrupted>(fitted.result->stop != StopReason::callback,
                         "interrupted before the model was updated");
    require(fitted.result->stop != StopReason::diverged, "the update's training diverged; lower `lr`");
    return std::move(fitted.form);
  }

 private:
  void tell(double done) const {
    if (on_progress_) on_progress_(done);
  }

  /// A model with no epochs is fitted again, after any parts.
  [[nodiscard]] DRREC_COLD Form form(const Settings& stored, const Form& old, const Warm& warm) const {
    const Description& description = trainer_.models().of(stored);
    // A file may lack an option that was added after it was written.
    Settings settings = trainer_.models().resolve(description.name, stored).settings;
    if (description.has_epochs) return warm(description, std::move(settings), old);
    TrainingData data{histories_,
                      data_.timed,
                      family_,
                      [this](double done) { tell(done); },
                      {},
                      old.parts,
                      features_ ? &*features_ : nullptr};
    data.network = old.has_network() ? old.tensors : Tensors();
    for (FormPart& part : data.parts)
      part.form = std::make_shared<Form>(form(part.settings, *part.form, warm));
    return trainer_.fit({settings, data}).form;
  }

  const Trainer& trainer_;
  const TrainedModel& model_;
  FreezeOptions data_;
  const std::function<void(double)>& on_progress_;
  Family family_;
  Csr histories_;
  std::vector<Index> counts_;
  std::optional<ItemFeatures> features_;
};

}  // namespace drrec::detail
