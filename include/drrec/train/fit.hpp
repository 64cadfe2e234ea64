#pragma once

#include <cmath>
#include <concepts>
#include <type_traits>
#include <utility>

#include "drrec/backend/detail/state_copy.hpp"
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
  Fit(M& model, const FitOptions& options)
      : model_(model),
        options_(options),
        timer_(model.backend()),
        best_(model.backend()),
        held_(model.backend()) {
    if constexpr (HasRanks<M>) ranks_ = model.ranks();
    check(options);
    require(options.validation == nullptr || options.validation->ranks().size() == ranks_.size(),
            "the model and its validation data must be on the same `ranks`");
  }

  /// `state` is needed only if one of the callbacks is a checkpoint.
  DRREC_COLD FitResult run(const std::vector<Hooks>& callbacks, const FitState& state) {
    const auto tell = [&](auto hook, const auto&... news) {
      for (const Hooks& callback : callbacks) {
        if (callback.*hook) (callback.*hook)(news...);
      }
    };
    tell(&Hooks::on_start, options_);
    tell(&Hooks::restore, state);
    result_.resumed_at = result_.epochs();
    require(result_.epochs() <= options_.epochs, "the checkpoint is at epoch ", result_.epochs(),
            ", past the ", options_.epochs, " asked for; ask for more `epochs`");
    const double earlier = result_.history.empty() ? 0 : result_.history.back().seconds;
    const Stopwatch watch;
    while (!over()) {
      result_.history.push_back(train_epoch(result_.epochs()));
      if (result_.stop == StopReason::callback) {
        result_.history.back().seconds = earlier + watch.seconds();
        break;
      }
      if (result_.epochs() % options_.eval_every == 0 || !std::isfinite(result_.history.back().loss))
        check_epoch();
      result_.history.back().seconds = earlier + watch.seconds();
      // Store before the extra evaluation of the last epoch, because a longer run would not make that one.
      tell(&Hooks::store, state, over());
      if (over()) check_epoch();
      bool going_on = true;
      for (const Hooks& callback : callbacks)
        going_on = (!callback.on_epoch || callback.on_epoch(result_.history.back())) && going_on;
      if (ranks_.any(!going_on) && !over()) {
        tell(&Hooks::store, state, true);
        result_.stop = StopReason::callback;
      }
    }
    check_epoch();
    if (result_.best_validation || result_.stop == StopReason::diverged) {
      best_.restore(model_);
      if constexpr (requires { model_.set_untrained(true); }) model_.set_untrained(result_.best_epoch == 0);
    } else {
      result_.best_epoch = result_.epochs();
    }
    timer_.report(result_);
    tell(&Hooks::on_finish, result_);
    return result_;
  }

  /// This fit, as a checkpoint sees it.
  DRREC_COLD FitState state(Settings settings, Settings defaults) {
    FitState state{std::move(settings), std::move(defaults), {}, {}, ranks_};
    if constexpr (requires { model_.own_values(""); }) {
      state.own_values = [this](std::string_view name) {
        return model_.own_values(name.substr(name.starts_with(best_prefix) ? best_prefix.size() : 0));
      };
    }
    state.save = [this] {
      Tensors tensors;
      progress_.save(tensors);
      copy_state({model_.backend(), tensors, false});
      return tensors;
    };
    state.load = [this](Tensors& tensors) {
      progress_.load(tensors);
      copy_state({model_.backend(), tensors, true});
    };
    return state;
  }

 private:
  void copy_state(StateCopy<B> copy) {
    model_.visit_state(copy);
    best_.visit_state(copy, model_);
  }

  [[nodiscard]] bool over() const {
    return result_.stop != StopReason::epochs || result_.epochs() == options_.epochs;
  }

  /// Checks and validates the model of the latest epoch, unless that has been done.
  void check_epoch() {
    EpochReport& report = result_.history.back();
    if (report.validation || result_.stop == StopReason::diverged) return;
    // Without validation, only the loss can show that finite parameters have been ruined.
    const double first = result_.history.front().loss;
    const bool has_soared = options_.validation == nullptr && over() && first > 0 && report.loss > 10 * first;
    if (!std::isfinite(report.loss) || has_soared || ranks_.any(!best_.is_finite(model_))) {
      result_.stop = StopReason::diverged;
    } else if (options_.validation != nullptr) {
      report.validation = validate(report.epoch);
    }
  }

  /// Until the first validation, the model to fall back on is the sampled one with the least loss. An epoch's
  /// loss is that of the parameters that it started from, so those are copied first. They are checked for
  /// being finite too, because a cosine loss stays small when the rows' lengths overflow.
  DRREC_COLD EpochReport train_epoch(Index done) {
    const bool holding = !result_.best_validation &&
                         (done < options_.eval_every || done % options_.eval_every == 0) &&
                         (done == 0 || !ranks_.any(!held_.is_finite(model_)));
    EpochReport report{.epoch = done + 1};
    const auto finished = [this](Phase phase) { timer_(phase); };
    if (holding) held_.save(model_);
    const auto sampled = static_cast<double>(ceil_div(model_.steps_per_epoch(), 8));
    for (Index s = 0; s < model_.steps_per_epoch() && std::isfinite(report.loss); ++s) {
      if (s % 8 == 0 && s > 0 && !tell_progress(1.0 * s / model_.steps_per_epoch())) {
        const double whole = sampled * 8 / s;  // The means are over the steps that were taken.
        report.loss *= whole;
        for (const auto& sum : NamedValues(report.metrics))
          report.set_metric(sum.name, whole * sum.value.template as<double>());
        break;
      }
      timer_.start(s % 8 == 0);
      const StepResult<B, T> step = model_.step(finished);
      if (s % 8 != 0) continue;
      report.loss += step.loss() / sampled;
      for (const auto& [name, value] : step.metrics) {
        if (name != nullptr)
          report.set_metric(name, report.metrics.number_or(name, 0) + value.value() / sampled);
      }
    }
    if (holding && (done == 0 || (std::isfinite(report.loss) && report.loss < progress_.least_loss))) {
      progress_.least_loss = report.loss;
      result_.best_epoch = done;
      std::swap(best_, held_);
    }
    return report;
  }

  /// False if the caller stops the fit.
  bool tell_progress(double share) {
    bool stopped = false;
    try {
      if (options_.on_progress) options_.on_progress(share);
    } catch (const Interrupted&) {
      stopped = true;
    }
    if (ranks_.any(stopped)) result_.stop = StopReason::callback;
    return result_.stop != StopReason::callback;
  }

  double validate(Index epoch) {
    held_ = Snapshot<B, T>(model_.backend());  // From now on, validation chooses the model.
    const double metric = monitored(evaluate(model_, *options_.validation, options_.k), options_.watch);
    if (!result_.best_validation || metric > *result_.best_validation) {
      best_.save(model_);
      result_.best_validation = metric;
      result_.best_epoch = epoch;
      progress_.without_gain = 0;
    } else if (++progress_.without_gain == options_.patience && result_.stop == StopReason::epochs) {
      result_.stop = StopReason::patience;
    }
    return metric;
  }

  M& model_;
  FitOptions options_;
  Ranks ranks_;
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
  detail::Fit<M, detail::BackendOf<M>, detail::ScalarOfModel<M>> run(model, options);
  detail::FitState state;
  if constexpr ((detail::KeepsState<Callbacks> || ...)) {
    state = run.state({}, {});
    if constexpr (requires { M::defaults(); }) state = run.state(model.settings(), M::defaults());
  }
  return run.run({detail::hooks_of(&callbacks)...}, state);
}

}  // namespace drrec
