#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "drrec/core/tensors.hpp"
#include "drrec/train/fit_options.hpp"

/// What training needs from checkpoints, which belong to a later layer since they are files.
namespace drrec::detail {

/// A fit as a checkpoint sees it.
struct FitState {
  Settings settings;  ///< The model's.
  Settings defaults;  ///< For the options that are newer than a stored checkpoint.
  std::function<Tensors()> save;
  std::function<void(Tensors&)> load;

  Ranks ranks = {};

  /// How many values at the start of an array are this rank's own. Nothing if all ranks have the whole.
  std::function<std::optional<Size>(std::string_view name)> own_values = {};
};

/// The key under which a checkpoint stores the hash of the event weights. If it is absent, there were none.
inline constexpr const char* event_weights_key = "the event weights";

/// A callback of any type. A checkpoint has the last two hooks as well.
struct Hooks : FitHooks {
  std::function<void(const FitState&)> restore = {};
  std::function<void(const FitState&, bool ending)> store = {};
};

/// The outcome of the best fit so far on a part of the data, which the fit on all of it needs.
struct FirstFit {
  Index epochs = 0;
  NamedValues validation;
  std::optional<Index> trials = {};  ///< If options are tuned, the number of fits that have ended.
  Settings chosen = {};              ///< The options of the best of them.
  double metric = -1;                ///< Its monitored metric.
};

/// Keeps the state of a training, which may be several fits in turn.
struct TrainingKeeper {
  virtual ~TrainingKeeper() = default;

  /// Whether there is a stored state that is to be resumed.
  [[nodiscard]] virtual bool resumes() const = 0;

  /// Nothing unless that is the state of the second fit, or of a training that tunes options.
  [[nodiscard]] virtual std::optional<FirstFit> first_fit() const = 0;

  /// The settings of the state that is to be resumed.
  [[nodiscard]] virtual Settings settings() const = 0;

  /// Whether the state that is to be resumed was validated by recall.
  [[nodiscard]] virtual bool watches_recall() const = 0;

  /// `rule` must be the same to resume. With `anew`, the stored state is that of an earlier fit, and is
  /// ignored.
  [[nodiscard]] virtual Hooks keeper(const Csr& events, const std::map<std::string, std::string>& rule,
                                     const std::optional<FirstFit>& first, bool anew) const = 0;
};

}  // namespace drrec::detail
