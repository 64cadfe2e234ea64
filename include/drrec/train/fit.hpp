#pragma once

#include <cmath>
#include <concepts>
#include <type_traits>
#include <utility>

#include "drrec/train/callbacks.hpp"
#include "drrec/train/detail/fit_progress.hpp"
#include "drrec/train/detail/snapshot.hpp"
#include "drrec/train/detail/step_timer.hpp"

namespace drrec {

namespace detail {

template <Backend B, std::floating_point T>
T scalar_of(const StepResult<B, T>& result);

template <Ranker M>
using BackendOf = std::remove_reference_t<decltype(std::declval<M&>().backend())>;

template <Ranker M>
using ScalarOfModel = decltype(scalar_of(std::declval<M&>().step(IgnorePhases{})));

}  // namespace detail

/// What `fit` needs from a model: `recommend`, `backend`, `steps_per_epoch`, a `step` that returns a
/// `StepResult`, and `visit_parameters`. `DrGnn` and `Desmil` show each.
template <class M>
concept Trainable = Ranker<M> && requires(M& model) {
  requires Backend<detail::BackendOf<M>>;
  requires detail::HasParameters<M, detail::BackendOf<M>, detail::ScalarOfModel<M>>;
  { model.steps_per_epoch() } -> std::convertible_to<Index>;
};

namespace detail {

/// One fit: the epochs, and the choice of the model to end with.
template <Trainable M, Backend B, std::floating_point T>
class Fit {
 public:
  using Engine = B;

  Fit(M& model, const FitOptions& options)
      : model_(model),
        options_(options),
        timer_(model.backend()),
        best_(model.backend()),
        held_(model.backend()) {}

  template <FitCallback... Callbacks>
  FitResult run(Callbacks&... callbacks) {
    (tell_start(callbacks, options_), ...);
    (offer_restore(callbacks, *this), ...);
    require(result_.epochs() <= options_.epochs, "the checkpoint is at epoch ", result_.epochs(),
            ", past the ", options_.epochs, " asked for; ask for more epochs");
    const double earlier = result_.history.empty() ? 0 : result_.history.back().seconds;
    const Stopwatch watch;
    while (!over()) {
      result_.history.push_back(train_epoch(result_.epochs()));
      if (result_.epochs() % options_.eval_every == 0 || !std::isfinite(result_.history.back().loss))
        judge_epoch();
      result_.history.back().seconds = earlier + watch.seconds();
      // The state is stored before an evaluation out of turn, which a longer run would not have made.
      (offer_store(callbacks, *this, over()), ...);
      if (over()) judge_epoch();
      bool going_on = true;
      ((going_on = goes_on(callbacks, result_.history.back()) && going_on), ...);
      if (!going_on && !over()) {
        (offer_store(callbacks, *this, true), ...);
        result_.stop = StopReason::callback;
      }
    }
    judge_epoch();
    if (result_.best_validation || result_.stop == StopReason::diverged) {
      best_.restore(model_);
    } else {
      result_.best_epoch = result_.epochs();
    }
    result_.step_seconds = timer_.median_step();
    result_.hsic_seconds = timer_.median(Phase::weight_update);
    result_.edge_addition_seconds = timer_.median(Phase::edge_addition);
    (tell_finish(callbacks, result_), ...);
    return result_;
  }

  [[nodiscard]] M& model() const { return model_; }
  [[nodiscard]] Index epochs() const { return result_.epochs(); }

  template <StateVisitor<B> Visitor>
  void visit_state(Visitor& visit) {
    progress_.template visit_state<B>(visit);
    model_.visit_state(visit);
    best_.visit_state(visit, model_);
  }

 private:
  [[nodiscard]] bool over() const {
    return result_.stop != StopReason::epochs || result_.epochs() == options_.epochs;
  }

  /// Checks and validates the model of the latest epoch, unless that has been done.
  void judge_epoch() {
    EpochReport& report = result_.history.back();
    if (report.validation || result_.stop == StopReason::diverged) return;
    if (!std::isfinite(report.loss) || !best_.is_finite(model_)) {
      result_.stop = StopReason::diverged;
    } else if (options_.validation != nullptr) {
      report.validation = validate(report.epoch);
    }
  }

  /// Until there is a validation figure, the model to fall back on is the one with the least loss among those
  /// sampled. An epoch's loss vouches for the model that it started from, but not for its being finite: a
  /// cosine loss stays small when the rows' lengths overflow.
  EpochReport train_epoch(Index done) {
    const bool holding = !result_.best_validation &&
                         (done < options_.eval_every || done % options_.eval_every == 0) &&
                         (done == 0 || held_.is_finite(model_));
    if (holding) held_.save(model_);
    EpochReport report{.epoch = done + 1};
    const auto sampled = static_cast<double>(ceil_div(model_.steps_per_epoch(), 8));
    for (Index s = 0; s < model_.steps_per_epoch() && std::isfinite(report.loss); ++s) {
      timer_.start(s % 8 == 0);
      const StepResult<B, T> step = model_.step(timer_);
      if (s % 8 != 0) continue;
      report.loss += step.loss() / sampled;
      if (step.hsic) report.hsic = report.hsic.value_or(0) + step.hsic->value() / sampled;
    }
    if (holding && (done == 0 || (std::isfinite(report.loss) && report.loss < progress_.least_loss))) {
      std::swap(best_, held_);
      progress_.least_loss = report.loss;
      result_.best_epoch = done;
    }
    return report;
  }

  double validate(Index epoch) {
    const double figure = watched(evaluate(model_, *options_.validation, options_.k), options_.watch);
    if (!result_.best_validation || figure > *result_.best_validation) {
      best_.save(model_);
      result_.best_validation = figure;
      result_.best_epoch = epoch;
      progress_.without_gain = 0;
    } else if (++progress_.without_gain == options_.patience && result_.stop == StopReason::epochs) {
      result_.stop = StopReason::patience;
    }
    return figure;
  }

  M& model_;
  FitOptions options_;
  FitProgress progress_;
  FitResult& result_ = progress_.result;
  StepTimer<B> timer_;
  Snapshot<B, T> best_, held_;
};

}  // namespace detail

/// Trains `model`. With validation data it stops early and ends with the best parameters. If training
/// diverges it stops, and ends with the best finite ones.
template <Trainable M, FitCallback... Callbacks>
FitResult fit(M& model, const FitOptions& options, Callbacks&&... callbacks) {
  detail::check(options);
  return detail::Fit<M, detail::BackendOf<M>, detail::ScalarOfModel<M>>(model, options).run(callbacks...);
}

}  // namespace drrec
