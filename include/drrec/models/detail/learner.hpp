#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "drrec/backend/detail/state_copy.hpp"
#include "drrec/eval/metrics.hpp"
#include "drrec/models/description.hpp"
#include "drrec/models/step.hpp"

namespace drrec::detail {

template <Backend B>
using ParameterVisitor = std::function<void(const char*, MatrixOn<float, B>)>;

template <class M>
concept HasEpochs = requires(M& model) {
  model.steps_per_epoch();
};

template <class M>
concept StartsWarm = requires(M& model, const Form& form) {
  model.start_from(form);
};

template <class M>
concept Divides = requires(M& model) {
  model.own_values("");
};

template <class M>
concept EpochHasHalves = M::epoch_has_halves;

/// Any registered model, behind one interface, so that the fit loop is compiled once for all of them.
template <Backend B>
struct Learner {
  virtual ~Learner() = default;
  virtual Form freeze() = 0;

  /// Takes the parameters from a form that has a row for each of the model's users and items.
  virtual void start_from(const Form& form) = 0;

  /// Says that no step will follow, so that the model can make room for its form.
  virtual void end_training() = 0;

  virtual Index steps_per_epoch() = 0;
  virtual StepResult<B> step(const std::function<void(Phase)>& finished) = 0;

  /// If this is true, an epoch is one step, and may be trained by the next function. That calls
  /// `before_update` with the loss while the parameters are still unchanged.
  virtual bool has_halves() = 0;
  virtual void epoch_in_halves(const std::function<void(Phase)>& finished,
                               const std::function<void(double)>& before_update) = 0;

  virtual void visit_parameters(const ParameterVisitor<B>& visit) = 0;
  virtual void visit_state(StateCopy<B>& visit) = 0;
  virtual std::optional<Size> own_values(std::string_view name) = 0;

  /// Nothing if the model ranks only through its form.
  virtual std::optional<Rankings> recommend(const Queries& queries, Index k) = 0;

  /// Their histogram. Empty if the model has none.
  virtual std::vector<Index> sample_weights() = 0;
};

template <Backend B, std::constructible_from<B&, const TrainingData&, const Settings&> M>
class LearnerOf final : public Learner<B> {
 public:
  LearnerOf(B& backend, const TrainingData& data, const Settings& settings)
      : model_(backend, data, settings) {
    // A model may derive from one that divides, and yet not hand the ranks on.
    if constexpr (HasRanks<M>) {
      require<OptionError>(model_.ranks().size() == data.ranks.size(), settings["model"].text(),
                           " trains on one rank only; run it as one process");
    }
  }

  Form freeze() override { return model_.freeze(); }

  void start_from([[maybe_unused]] const Form& form) override {
    if constexpr (StartsWarm<M>) model_.start_from(form);
  }

  void end_training() override {
    if constexpr (requires { model_.end_training(); }) model_.end_training();
  }

  Index steps_per_epoch() override {
    if constexpr (HasEpochs<M>) return model_.steps_per_epoch();
    return 0;
  }

  StepResult<B> step([[maybe_unused]] const std::function<void(Phase)>& finished) override {
    StepResult<B> result;
    if constexpr (requires { model_.step(finished); }) {
      result = model_.step(finished);
    } else if constexpr (HasEpochs<M>) {
      result = model_.step();
      finished(Phase::optimization);
    }
    return result;
  }

  bool has_halves() override { return EpochHasHalves<M>; }

  void epoch_in_halves([[maybe_unused]] const std::function<void(Phase)>& finished,
                       [[maybe_unused]] const std::function<void(double)>& before_update) override {
    if constexpr (EpochHasHalves<M>) {
      before_update(model_.gradient(finished).loss());
      model_.update(finished);
    }
  }

  void visit_parameters([[maybe_unused]] const ParameterVisitor<B>& visit) override {
    if constexpr (HasEpochs<M>) model_.visit_parameters(visit);
  }

  void visit_state([[maybe_unused]] StateCopy<B>& visit) override {
    if constexpr (HasEpochs<M>) model_.visit_state(visit);
  }

  std::optional<Size> own_values([[maybe_unused]] std::string_view name) override {
    if constexpr (Divides<M>) return model_.own_values(name);
    return std::nullopt;
  }

  std::optional<Rankings> recommend([[maybe_unused]] const Queries& queries,
                                    [[maybe_unused]] Index k) override {
    if constexpr (requires { model_.ranks_through_form; }) {
      if (model_.ranks_through_form) return std::nullopt;
    }
    if constexpr (Ranker<M>) return model_.recommend(queries, k);
    return std::nullopt;
  }

  std::vector<Index> sample_weights() override {
    if constexpr (requires { model_.sample_weights().histogram(); })
      return model_.sample_weights().histogram();
    return {};
  }

 private:
  M model_;
};

}  // namespace drrec::detail
