#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "drrec/eval/metrics.hpp"
#include "drrec/registry/model.hpp"

namespace drrec::detail {

/// Any registered model in the shape that `fit` takes, so that the fit loop is compiled once for all of them.
template <Backend B>
class Learner {
 public:
  Learner(B& backend, const Ranks& ranks) : backend_(backend), ranks_(ranks) {}
  virtual ~Learner() = default;

  [[nodiscard]] B& backend() const { return backend_; }
  [[nodiscard]] const Ranks& ranks() const { return ranks_; }

  virtual Form freeze() = 0;

  /// Takes the parameters from a form that has a row for each of the model's users and items.
  virtual void start_from(const Form& form) = 0;

  /// Says that no step will follow, so that the model can make room for its form.
  virtual void end_training() = 0;
  virtual Index steps_per_epoch() = 0;
  virtual StepResult<B> step(const std::function<void(Phase)>& finished) = 0;
  virtual void visit_parameters(const ParameterVisitor<B>& visit) = 0;
  virtual void visit_state(StateCopy<B>& visit) = 0;
  virtual std::optional<Size> own_values(std::string_view name) = 0;
  virtual Rankings recommend(const Queries& queries, Index k) = 0;

  /// Their histogram. Empty if the model has none.
  virtual std::vector<Index> sample_weights() = 0;

  /// How a model with no `recommend` of its own ranks.
  std::function<Rankings(const Queries&, Index k)> rank_by_form;

 private:
  B& backend_;
  const Ranks& ranks_;
};

template <Backend B, RegisteredModel<B> M>
class LearnerOf final : public Learner<B> {
 public:
  LearnerOf(B& backend, const TrainingData& data, const Settings& settings)
      : Learner<B>(backend, data.ranks), model_(backend, data, settings) {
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
    if constexpr (EndsTraining<M>) model_.end_training();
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

  Rankings recommend(const Queries& queries, Index k) override {
    if constexpr (Ranker<M>) {
      if (!queries.only) return model_.recommend(queries, k);  // A model of one's own need not know of that.
    }
    return this->rank_by_form(queries, k);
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
