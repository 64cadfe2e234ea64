#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "drrec/data/split.hpp"
#include "drrec/registry/description.hpp"
#include "drrec/serve/trained_model.hpp"
#include "drrec/train/fit_options.hpp"

namespace drrec {

/// Why a trial of the search ended.
enum class TrialEnd {
  finished,     ///< Validation stopped improving.
  behind,       ///< It was stopped early, because it could not catch up with the trial that it varies.
  out_of_time,  ///< It would have taken more than its share of the budget.
  interrupted,  ///< The caller stopped the search.
  diverged,     ///< The loss or the parameters stopped being finite.
  unsuited      ///< The data or the memory does not allow these settings.
};

/// The ends as reports name them, in the order above.
inline constexpr std::array<const char*, 6> trial_end_names{"finished",    "behind",   "out_of_time",
                                                            "interrupted", "diverged", "unsuited"};

/// One setting, trained and validated.
struct Trial {
  Settings settings;                  ///< The name of the model, under "model", and all of its options.
  std::optional<double> figure = {};  ///< The best value of the monitored metric.
  TrialEnd end = TrialEnd::finished;  ///< Why it ended.
  Index best_epoch = 0;               ///< The epoch that was kept. 0 for a model with no epochs.
  double seconds = 0;  ///< The time that the search spent on it, validation and tuning included.
  std::vector<EpochReport> history = {};   ///< From before the options of serving were tuned.
  std::vector<Index> sample_weights = {};  ///< As in `TrainResult`.

  double training_seconds = 0;  ///< What its best model took to train, without validation and tuning.
  /// Each validation user's metric, whose mean is `figure`. Empty if the trial fell behind or failed.
  std::vector<double> each_user = {};
};

/// The best trial of one model, and what it costs to serve.
struct Finalist {
  Index trial = 0;           ///< Its index in `AutoResult::trials`.
  double query_seconds = 0;  ///< The median for one user.
  Size bytes = 0;            ///< The size of its file.
};

/// One of the models that the search chooses among at its end.
struct Choice {
  Settings settings;  ///< As in `Trial`.
  double metric = 0;  ///< On held-out users that no blend's weights and no ranker's network were fitted on.
};

/// For `auto_fit`.
struct AutoOptions {
  Family family = Family::graph;    ///< The kind of models that are searched, which also decides the metric.
  Shift shift = Shift::random;      ///< The rule that cuts validation data from the log.
  const Csr* validation = nullptr;  ///< Validation events in place of that cut, numbered as the log is.
  double budget_seconds = 600;      ///< For everything, the last training included.
  Index most_trials = 1000;  ///< At least 2. If it is reached before the budget is, the search is repeatable.
  std::optional<Index> dim = {};  ///< If given, the width is not searched.
  /// The most users that validation ranks. A short budget on a large catalogue lowers it.
  Index eval_users = 20000;
  bool keep_seen = false;  ///< Whether lists keep seen items, in validation and in the final model.
  /// Train the baseline and the best simple model on the whole log too, for a test.
  bool with_baseline = false;
  std::uint64_t seed = 1;  ///< For the split, the sample of users and every trial.
  /// Called with each trial that has ended, in the order of `AutoResult::trials`.
  std::function<void(const Trial&)> on_trial = {};
  /// Called now and then. If it returns true, the search ends with the best model so far, or throws
  /// `Interrupted` if it is still splitting the log.
  std::function<bool()> interrupted = {};

  /// The models and presets that may win. Empty: all of the family. Popularity and the baseline run anyway.
  std::vector<std::string> models = {};

  Index max_dim = 256;                                          ///< The largest width that is searched.
  double most_bytes = std::numeric_limits<double>::infinity();  ///< A trial may need half of this memory.

  /// Called now and then with the current phase, such as "the split", and the share of it or of its epoch
  /// that is done.
  std::function<void(const char* phase, double done)> on_progress = {};
  std::shared_ptr<const ItemTable> table = {};  ///< As in `TrainingSetOptions`.
  std::optional<Time> validation_end = {};      ///< As in `TrainingSetOptions`.
  EventTypes validation_types = {};             ///< As in `TrainingSetOptions`.
  std::vector<Time> validation_times = {};      ///< As in `TrainingSetOptions`.
};

/// What `auto_fit` returns.
struct AutoResult {
  /// Trial 0 is popularity, and trial `baseline` LightGCN or ComiRec-SA with its defaults.
  static constexpr Index baseline = 1;

  /// Popularity and the baseline, then the others in the order in which they ran.
  std::vector<Trial> trials;
  Index winner = 0;  ///< The best trial that may win, or a simpler one that is about as good.

  /// The data that all trials were scored on. Its users and items are numbered as in `validated`.
  Holdout validation;
  /// The winner as it was validated, that is, trained without the held-out events.
  TrainedModel validated, validated_baseline;  ///< `validated_baseline` is the same for the baseline.

  /// The winner, trained on the whole log for `epochs`. If that was interrupted, ran out of time or diverged,
  /// `whole` is false and it is `validated`.
  TrainedModel model = {};
  Index epochs = 0;    ///< The epochs that `model` was trained for; with parts, the most of any part.
  bool whole = false;  ///< Whether `model` was trained on all events of the log.
  /// With `with_baseline`, the baseline trained on the same events as `model`. Empty if its training was
  /// stopped.
  std::optional<TrainedModel> baseline_model = {};

  /// The index of the best trial of a single model with no epochs, such as EASE or popularity.
  Index simple = 0;
  TrainedModel validated_simple = {};  ///< Its model as it was validated.
  /// Its model on the same events as `model`, under the same conditions as `baseline_model`.
  std::optional<TrainedModel> simple_model = {};

  std::vector<Finalist> finalists = {};  ///< Best first.
  bool cut_short = false;                ///< Whether the budget ended the last training a little early.
  /// The best single model, any blend, and each function of any ranker. The simplest is first.
  std::vector<Choice> choices = {};
};

}  // namespace drrec
