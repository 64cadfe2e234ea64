#pragma once

#include <cstdint>
#include <vector>

#include "drrec/core/view.hpp"

namespace drrec::detail {

/// What a ranker learns from: lists of candidates from held-out windows, each with at least one hit.
struct RankingExamples {
  struct List {
    Index window, user;  ///< Window 0 is the latest. The user is a row of its held-out events.
    /// The user's number of truth items, and how many of those a list could hold.
    Index wanted, reachable;
    /// For each candidate, its features in units of 1 / `steps`. That halves their memory.
    std::vector<std::int16_t> features;
    std::vector<Index> hits;  ///< Their places among the candidates.
  };

  static constexpr float steps = 512;

  Index features = 0;
  std::vector<const List*> lists = {};

  [[nodiscard]] float value(const List& list, Size candidate, Size feature) const {
    return list.features[candidate * features + feature] / steps;
  }

  [[nodiscard]] Index size_of(const List& list) const {
    return static_cast<Index>(std::ssize(list.features) / features);
  }
};

}  // namespace drrec::detail
