#pragma once

#include <functional>
#include <vector>

#include "drrec/core/item_features.hpp"
#include "drrec/data/event_weights.hpp"
#include "drrec/forms/form.hpp"
#include "drrec/registry/detail/memo.hpp"
#include "drrec/registry/option.hpp"
#include "drrec/registry/ranking_examples.hpp"

namespace drrec {

/// How a model reads a log. A graph model has each pair of a user and an item once, and is judged by NDCG@20.
/// A sequence model keeps the repeats, and is judged by Recall@50.
enum class Family { graph, sequence };

/// "graph" or "sequence", as options and files spell it.
inline const char* name_of(Family family) {
  return family == Family::graph ? "graph" : "sequence";
}

/// Each user's events, as a model of this family reads them.
inline Csr for_family(Family family, const Csr& events) {
  return family == Family::sequence ? events : events.without_repeats();
}

/// What a model is made from. It outlives the model.
struct TrainingData {
  const Csr& events;                   ///< Each user's items, oldest first, as the family reads them.
  const TimedEvents* timed = nullptr;  ///< All events, repeats included. Null: `events`, with no times.
  Family family = Family::graph;  ///< With `graph`, `events` has no repeats. With `sequence` it keeps them.

  /// A model with no epochs calls this now and then, on its own thread, with the share of its work that is
  /// done. It may throw `Interrupted`.
  std::function<void(double)> progress = [](double /*done*/) {};

  Ranks ranks = {};                  ///< If there are several, the events are those of this rank's users.
  std::vector<FormPart> parts = {};  ///< For a model that combines others: those, fitted on the same events.
  /// A row for each column of `events`. It is null if there is no table of items.
  const ItemFeatures* features = nullptr;
  /// If `events` is only a sample of the log, each item's number of events in all of it. Otherwise empty.
  Span<const Index> item_counts = {};
  Span<const float> item_weights =
      {};  ///< The same for the total weight of its events, if they have weights.
  /// For a ranker: the tensors of its network so far, and any lists to learn its weights from. This is not
  /// public API.
  Tensors network = {};
  const detail::RankingExamples* examples = nullptr;  ///< The same.
  detail::Memo* memo = nullptr;  ///< What earlier fits on these events have left, or null. Nor is this.

  /// A weight for each entry of `events`, by the log's weights and by the settings `half_life` and `repeats`,
  /// where the model has those. It is empty if they would all be 1.
  [[nodiscard]] DRREC_COLD std::vector<float> weights(const Settings& settings) const {
    const EventWeightOptions options{settings.number_or("half_life", no_decay),
                                     settings.number_or("repeats", 0)};
    const TimedEvents untimed{timed != nullptr ? Csr() : events};
    const TimedEvents& all = timed != nullptr ? *timed : untimed;
    return family == Family::graph ? pair_weights(all, options, ranks) : event_weights(all, options, ranks);
  }
};

/// The option `half_life`, in days, for a model that calls `TrainingData::weights`. By default no event
/// decays.
DRREC_COLD inline Option half_life_option() {
  return {.name = "half_life",
          .value = no_decay,
          .help = "The age at which an event has half its weight, such as 30d, 12h or 2w; a number is days",
          .range = {1e-9, no_decay},
          .search = {1, 3, 7, 14, 30, 60, 120, 240, 730, no_decay},
          .needs = Option::Needs::times,
          .is_duration = true};
}

/// The option `trend`, for a model with vectors and a half-life. Serving applies it, from the tensor
/// "item_weights" of the model's form.
DRREC_COLD inline Option trend_option(double (*first_step)(const Settings&)) {
  return {.name = "trend",
          .value = 0.0,
          .help = "Each item's score is raised by this times the log of its events' mean weight",
          .range = {-1e6, 1e6},
          .applies = [](const Settings& s) { return s["half_life"] != no_decay; },
          .serving_step = first_step};
}

/// The option `repeats`, for a model that calls `TrainingData::weights`: a pair that occurs n times has the
/// weight n^repeats. `usual` is its default.
DRREC_COLD inline Option repeats_option(double usual = 0) {
  return {.name = "repeats",
          .value = usual,
          .help = "A pair that occurs n times has n to this power as its weight",
          .range = {0, 1},
          .search = {0, 0.25, 0.5, 1},
          .needs = Option::Needs::repeats};
}

/// The value of the option `family`, which `settings` must have.
inline Family family_in(const Settings& settings) {
  return settings["family"] == "sequence" ? Family::sequence : Family::graph;
}

/// The row of a model that serves both families and must know which. Training fills it in.
DRREC_COLD inline Option family_option() {
  return {.name = "family",
          .value = "graph",
          .help = "Whether a history is a set or a sequence",
          .choices = {"graph", "sequence"}};
}

}  // namespace drrec
