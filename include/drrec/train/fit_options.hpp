#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "drrec/core/named_values.hpp"
#include "drrec/eval/metrics.hpp"

namespace drrec {

/// The metric that early stopping monitors.
enum class Watch { ndcg, recall };

/// The defaults suit graph models. `sequence_fit` has those for sequence models.
struct FitOptions {
  Index epochs = 2000;                  ///< Exactly this many without validation data, and at most with it.
  const Holdout* validation = nullptr;  ///< Stop early, and end with the model that scores best on it.
  Index eval_every = 20;                ///< In epochs. The last epoch is always evaluated.
  Index patience = 5;                   ///< Stop after this many evaluations in a row with no gain.
  Watch watch = Watch::ndcg;            ///< The validation metric that chooses the best epoch.
  Index k = 20;                         ///< The list length at which that metric is computed.

  /// Called now and then with the share of the epoch that is done. If it throws `Interrupted`, the epoch ends
  /// there, and the fit stops as for a callback. That epoch is not stored in a checkpoint.
  std::function<void(double)> on_progress = {};
};

/// The defaults for sequence models: at most 100 epochs, Recall@50 after each, and a patience of 8.
inline FitOptions sequence_fit(const Holdout* validation = nullptr) {
  return {.epochs = 100,
          .validation = validation,
          .eval_every = 1,
          .patience = 8,
          .watch = Watch::recall,
          .k = 50};
}

/// One epoch. `loss` and the metrics are means over its first step and every eighth after it, so that a GPU
/// is seldom waited for.
struct EpochReport {
  Index epoch = 0;                  ///< From 1.
  double loss = 0;                  ///< The training loss, penalties included.
  std::optional<double> hsic = {};  ///< The dependence between interests, if the model learns sample weights.
  std::optional<double> validation = {};  ///< The monitored metric, if this epoch was evaluated.
  double seconds = 0;                     ///< Since the fit began.
  NamedValues metrics = {};               ///< All that the steps reported, `hsic` included.

  /// Sets one of `metrics`, and the member of the same name if there is one.
  void set_metric(std::string_view name, double value) {
    metrics.set(name, value);
    if (name == "hsic") hsic = value;
  }
};

/// Why a fit ended.
enum class StopReason {
  epochs,    ///< It ran them all.
  patience,  ///< Validation stopped improving.
  callback,  ///< `on_epoch` returned false, or `on_progress` threw `Interrupted`.
  diverged   ///< The loss or the parameters stopped being finite.
};

/// What `fit` returns.
struct FitResult {
  StopReason stop = StopReason::epochs;  ///< Why it ended.
  Index best_epoch = 0;                  ///< The model is left as it was after this epoch. 0 is untrained.
  std::optional<double> best_validation = {};  ///< The monitored metric at `best_epoch`, if it was validated.
  std::vector<EpochReport> history = {};  ///< A report for each epoch, those before a checkpoint included.

  /// The median time of a step, with its sampling, edge weights and sample-weight update, but without edge
  /// addition. Only the first step of an epoch and every eighth after it are timed.
  std::optional<double> step_seconds = {};
  /// The median time of an update of the sample weights. Empty if none was timed.
  std::optional<double> hsic_seconds = {};
  /// The median time of a round of edge addition. Empty if none was timed.
  std::optional<double> edge_addition_seconds = {};

  Index resumed_at = 0;  ///< The epoch that a checkpoint went on from, or 0.

  /// The number of epochs that were run, those before a checkpoint included.
  [[nodiscard]] Index epochs() const { return static_cast<Index>(history.size()); }
};

/// The hooks of a `FitCallback`, as functions. Any may be empty.
struct FitHooks {
  std::function<void(const FitOptions&)> on_start = {};   ///< Before the first epoch.
  std::function<bool(const EpochReport&)> on_epoch = {};  ///< After each epoch. False stops the fit.
  std::function<void(const FitResult&)> on_finish = {};   ///< After the best parameters are back.
};

/// The monitored one of a model's `Metrics`, or of a user's.
template <class M>
requires std::same_as<M, Metrics> || std::same_as<M, UserMetrics>
double monitored(const M& metrics, Watch watch) {
  return watch == Watch::ndcg ? metrics.ndcg : metrics.recall;
}

namespace detail {

inline void check(const FitOptions& options) {
  require_count("epochs", options.epochs, 1);
  require_count("eval_every", options.eval_every, 1);
  require_count("patience", options.patience, 1);
  require_count("k", options.k, 1);
  require(options.validation == nullptr || options.validation->ranked_users() > 0,
          "the validation data has no events");
}

}  // namespace detail
}  // namespace drrec
