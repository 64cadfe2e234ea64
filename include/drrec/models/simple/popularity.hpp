#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "drrec/forms/prior.hpp"
#include "drrec/registry/description.hpp"

namespace drrec {

/// The baseline that gives everyone the items with the most training events. Those counts are its scores.
class Popularity {
 public:
  /// Counts each item's entries.
  explicit Popularity(const Csr& interactions) : items_(interactions.column_counts()) {}

  /// As a registry makes it. With event weights, its form scores an item by their sum.
  DRREC_COLD Popularity(Backend auto& /*backend*/, const TrainingData& data, const Settings& settings)
      : Popularity(data.events) {
    const std::vector<float> weights = data.weights(settings);
    if (data.ranks.any(!weights.empty()))
      scores_ = detail::column_weights({data.events, weights}, data.ranks);
  }

  /// Its name and options.
  DRREC_COLD static Description describe() {
    return {.name = "popularity",
            .title = "Popularity",
            .help = "Gives everyone the items with the most events",
            .family = std::nullopt,
            .options = {half_life_option()},
            .starting_points = {{{"half_life", 14.0}}}};
  }

  /// The k most popular items that each query does not exclude.
  [[nodiscard]] Rankings recommend(const Queries& queries, Index k) const {
    return items_.complete(nullptr, queries, k, queries.only.get());
  }

  /// What is served and saved.
  [[nodiscard]] Form freeze() const { return prior_form(scores_); }

  // The rest serves training and `freeze`, and is not public API.

  static Settings settings() { return {{"model", describe().name}}; }
  static std::optional<Size> own_values(std::string_view /*name*/) { return std::nullopt; }
  static bool is_trained() { return true; }
  [[nodiscard]] bool was_trained_on(const Csr& events) const {
    return std::ranges::equal(items_.counts(), events.column_counts());
  }

 private:
  detail::PopularItems items_;
  std::vector<float> scores_;
};

}  // namespace drrec
