#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "drrec/models/registry.hpp"
#include "drrec/serve/server.hpp"
#include "drrec/train/fit.hpp"

namespace drrec {

/// The hooks of a `FitCallback`, as functions. Any may be empty.
struct FitHooks {
  std::function<void(const FitOptions&)> on_start = {};
  std::function<bool(const EpochReport&)> on_epoch = {};  ///< False stops the fit.
  std::function<void(const FitResult&)> on_finish = {};
};

namespace detail {

struct FitJob {
  const Settings& settings;
  TrainingData data;
  FitOptions options;
  const FitHooks& hooks;
  StateKeeper* keeper = nullptr;
  const Form* start = nullptr;  ///< The parameters to start from, for an update.

  void on_start(const FitOptions& fit) const {
    if (hooks.on_start) hooks.on_start(fit);
    if (keeper != nullptr) keeper->on_start(fit);
  }
  [[nodiscard]] bool on_epoch(const EpochReport& report) const {
    return !hooks.on_epoch || hooks.on_epoch(report);
  }
  void on_finish(const FitResult& result) const {
    if (hooks.on_finish) hooks.on_finish(result);
  }
  void restore(const FitState& fit) const {
    if (keeper != nullptr) keeper->restore(fit);
  }
  void store(const FitState& fit, bool ending) const {
    if (keeper != nullptr) keeper->store(fit, ending);
  }
};

struct Fitted {
  Form form;
  std::optional<FitResult> result;  ///< Nothing for a model with no epochs.
  std::vector<Index> sample_weights;
};

/// A registered model in the shape that `fit` takes.
template <Backend B>
class LearnerInTraining {
 public:
  LearnerInTraining(B& backend, const Registry<B>& models, const FitJob& job)
      : backend_(backend),
        models_(models),
        job_(job),
        learner_(models.make(backend, job.data, job.settings)) {}

  Fitted run() {
    std::optional<FitResult> result;
    if (job_.start != nullptr) learner_->start_from(*job_.start);
    if (models_.of(job_.settings).has_epochs) result = fit(*this, job_.options, job_);
    learner_->end_training();
    return {learner_->freeze(), std::move(result), learner_->sample_weights()};
  }

  [[nodiscard]] B& backend() const { return backend_; }
  [[nodiscard]] const Ranks& ranks() const { return job_.data.ranks; }
  [[nodiscard]] const Settings& settings() const { return job_.settings; }
  [[nodiscard]] Settings defaults() const { return models_.resolve(settings()["model"].text()).settings; }
  Index steps_per_epoch() { return learner_->steps_per_epoch(); }
  StepResult<B> step(std::invocable<Phase> auto&& finished) { return learner_->step(std::ref(finished)); }
  bool has_halves() { return learner_->has_halves(); }
  void epoch_in_halves(StepTimer<B>& timer, const std::function<void(double)>& before_update) {
    learner_->epoch_in_halves(std::ref(timer), before_update);
  }
  void visit_parameters(const ParameterVisitor<B>& visit) { learner_->visit_parameters(visit); }
  void visit_state(StateCopy<B>& visit) { learner_->visit_state(visit); }
  std::optional<Size> own_values(std::string_view name) { return learner_->own_values(name); }

  Rankings recommend(const Queries& queries, Index k) {
    if (std::optional<Rankings> own = learner_->recommend(queries, k)) return std::move(*own);
    const Csr& events = job_.data.events;
    const Form form = learner_->freeze();
    check(form, events.rows(), events.cols());
    return Scorer<B>(backend_, settings(), form, events.rows(), ranks().sums(events.column_counts()),
                     models_.encoders())
        .recommend(backend_, queries, k);
  }

 private:
  B& backend_;
  const Registry<B>& models_;
  const FitJob& job_;
  std::unique_ptr<Learner<B>> learner_;
};

}  // namespace detail

/// A back end together with a registry. Its type names neither, so `train_model` and the search are ordinary
/// functions, and a program can choose the back end at run time. It serves one calling thread at a time.
class Trainer {
 public:
  /// `backend` must outlive it.
  template <Backend B>
  Trainer(B& backend, Registry<B> models)
      : bound_(std::make_shared<BoundTo<B>>(backend, std::move(models))) {}

  [[nodiscard]] const Descriptions& models() const { return bound_->models(); }

  /// The server keeps its own copy of what it needs from `model`.
  [[nodiscard]] Server serve(const TrainedModel& model) const { return bound_->serve(model); }

  /// For `train_model`, and not public API.
  [[nodiscard]] detail::Fitted fit(const detail::FitJob& job) const { return bound_->fit(job); }

 private:
  struct Bound {
    virtual ~Bound() = default;
    [[nodiscard]] virtual const Descriptions& models() const = 0;
    [[nodiscard]] virtual Server serve(const TrainedModel& model) const = 0;
    [[nodiscard]] virtual detail::Fitted fit(const detail::FitJob& job) const = 0;
  };

  template <Backend B>
  struct BoundTo final : Bound {
    BoundTo(B& own_backend, Registry<B> own_models) : backend(own_backend), registry(std::move(own_models)) {}

    [[nodiscard]] const Descriptions& models() const override { return registry; }
    [[nodiscard]] Server serve(const TrainedModel& model) const override {
      return {backend, Scorer<B>(backend, model, registry.encoders())};
    }
    [[nodiscard]] detail::Fitted fit(const detail::FitJob& job) const override {
      return detail::LearnerInTraining<B>(backend, registry, job).run();
    }

    B& backend;
    Registry<B> registry;
  };

  std::shared_ptr<const Bound> bound_;
};

}  // namespace drrec
