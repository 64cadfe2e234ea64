#pragma once

#include <array>
#include <concepts>
#include <optional>
#include <string_view>

#include "drrec/backend/deferred_sum.hpp"
#include "drrec/core/ranks.hpp"

namespace drrec {

/// What a model's training step computed. The sums are valid until its next step.
template <Backend B, std::floating_point T = float>
struct StepResult {
  DeferredSum<B, T> ranking;       ///< The ranking loss, such as BPR or the softmax loss.
  DeferredSum<B, T> penalty = {};  ///< All other terms of the loss, such as the L2 penalty. By default 0.

  /// A number that a step reports beside its loss.
  struct Metric {
    const char* name = nullptr;    ///< Null if this slot of `metrics` is free.
    DeferredSum<B, T> value = {};  ///< Reading it waits for a GPU.
  };
  std::array<Metric, 8> metrics = {};  ///< What `report` has added. The others have no name.

  /// Adds a metric, whose mean `fit` gives for each epoch. The name must outlive the result, as a literal
  /// does.
  void report(const char* name, DeferredSum<B, T> value) {
    detail::require(metrics.back().name == nullptr, "a step can report at most ", metrics.size(), " metrics");
    *std::ranges::find(metrics, nullptr, &Metric::name) = {name, value};
  }

  /// The value that `report` was given for this name, if any. Waits for a GPU.
  [[nodiscard]] std::optional<double> metric(std::string_view name) const {
    for (const Metric& one : metrics) {
      if (one.name != nullptr && one.name == name) return one.value.value();
    }
    return std::nullopt;
  }

  /// The loss before the step. Waits for a GPU.
  [[nodiscard]] double loss() const { return ranking.value() + penalty.value(); }
};

/// The parts of a step. A model calls its observer after it has queued the work of each, which is how `fit`
/// times them.
enum class Phase { edge_addition, optimization, weight_update };

/// In place of a plug-in: use the library's own part.
struct BuiltIn {};

namespace detail {

struct IgnorePhases {
  void operator()(Phase /*finished*/) const {}
};

template <class M>
concept HasRanks = requires(M& model) {
  { model.ranks() } -> std::convertible_to<Ranks>;
};

/// Replaces each total with the sum over the ranks of `share` times theirs. With several, it waits for a GPU.
template <Backend B, std::floating_point T, std::same_as<DeferredSum<B, T>>... More>
void add_up(const Ranks& ranks, double share, DeferredSum<B, T>& total, More&... more) {
  if (!ranks.several()) return;
  std::array values{share * total.value(), share * more.value()...};
  ranks.reduce(values);
  const double* next = values.data();
  total = *next;
  ((more = *++next), ...);
}

}  // namespace detail
}  // namespace drrec
