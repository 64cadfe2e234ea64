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

enum class TrialEnd {
  finished,  ///< Validation stopped improving.
  behind,    ///< It was stopped early, because it could not catch up with the trial that it varies.
  out_of_time,
  interrupted,
  diverged,
  unsuited  ///< The data does not allow these settings.
};

/// The ends as reports name them, in the order above.
inline constexpr std::array<const char*, 6> trial_end_names{"finished",    "behind",   "out_of_time",
                                                            "interrupted", "diverged", "unsuited"};

/// One setting, trained and validated.
struct Trial {
  Settings settings;                  ///< Complete.
  std::optional<double> figure = {};  ///< The best value of the monitored metric.
  TrialEnd end = TrialEnd::finished;
  Index best_epoch = 0;
  double seconds = 0;
  std::vector<EpochReport> history = {};   ///< From before the options of serving were tuned.
  std::vector<Index> sample_weights = {};  ///< Their histogram, if the model has any.

  double training_seconds = 0;         ///< What its best model took to train, without validation and tuning.
  std::vector<double> each_user = {};  ///< The terms of `figure`. Empty if the trial fell behind or failed.
};

/// The best trial of one model, and what it costs to serve.
struct Finalist {
  Index trial = 0;
  double query_seconds = 0;  ///< The median for one user.
  Size bytes = 0;            ///< The size of its file.
};

struct AutoOptions {
  Family family = Family::graph;
  Shift shift = Shift::random;      ///< The rule that cuts validation data from the log,
  const Csr* validation = nullptr;  ///< unless there is this. It is numbered as the log is.
  double budget_seconds = 600;      ///< For everything, the last training included.
  Index most_trials = 1000;         ///< With time to spare, this makes the search repeatable.
  std::optional<Index> dim = {};    ///< If given, the width is not searched.
  Index eval_users = 20000;
  bool keep_seen = false;
  bool with_baseline =
      false;  ///< Train the baseline and the best simple model on the whole log too, for a test.
  std::uint64_t seed = 1;
  std::function<void(const Trial&)> on_trial = {};
  std::function<bool()> interrupted =
      {};  ///< Asked after each epoch. True ends the search, with the best so far.

  /// The models and presets that may win. Empty: all of the family. Popularity and the baseline run anyway.
  std::vector<std::string> models = {};

  Index max_dim = 256;                                          ///< The largest width that is searched.
  double most_bytes = std::numeric_limits<double>::infinity();  ///< A trial may need half of this memory.

  /// Told now and then what is going on, such as "the split", and what share of it or of its epoch is done.
  std::function<void(const char* phase, double done)> on_progress = {};
};

struct AutoResult {
  /// Trial 0 is popularity, and trial `baseline` LightGCN or ComiRec-SA with its defaults.
  static constexpr Index baseline = 1;

  std::vector<Trial> trials;
  Index winner = 0;

  /// The winner and the baseline as they were validated, and on what.
  Holdout validation;
  TrainedModel validated, validated_baseline;

  /// The winner, trained on the whole log for `epochs`. If that was interrupted, ran out of time or diverged,
  /// `whole` is false and it is `validated`.
  TrainedModel model = {};
  Index epochs = 0;
  bool whole = false;
  std::optional<TrainedModel> baseline_model = {};  ///< Trained on the same events as `model`.

  /// The best trial of a single model with no epochs, and its model in the baseline's two forms.
  Index simple = 0;
  TrainedModel validated_simple = {};
  std::optional<TrainedModel> simple_model = {};

  std::vector<Finalist> finalists = {};  ///< Best first.
  bool cut_short = false;                ///< Whether the budget ended the last training a little early.
};

}  // namespace drrec
