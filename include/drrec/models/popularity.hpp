#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "drrec/core/queries.hpp"
#include "drrec/eval/metrics.hpp"

namespace drrec {
namespace detail {
inline constexpr const char* popularity_name = "popularity";
}

/// The baseline that gives everyone the items with the most training events. Those counts are its scores. The
/// other models fall back on it for someone of whom they know nothing.
class Popularity {
 public:
  explicit Popularity(const Csr& interactions) : Popularity(interactions.column_counts()) {}

  /// From each item's number of events.
  explicit Popularity(std::vector<Index> counts)
      : counts_(std::move(counts)), order_(detail::by_popularity(counts_)) {}

  [[nodiscard]] Rankings recommend(const Queries& queries, Index k) const {
    return complete(nullptr, queries, k);
  }

  // The rest serves the models, and is not public API.

  /// `lists` with popular items for each cold query, or for every query if `lists` is null. They are taken
  /// from `only`, which is in rising order, unless that is null.
  [[nodiscard]] Rankings complete(Rankings* lists, const Queries& queries, Index k,
                                  const std::vector<Index>* only = nullptr) const {
    const auto items = static_cast<Index>(counts_.size());
    detail::require_count("k", k, 1);
    detail::require_queries(queries, items);
    if (lists != nullptr && queries.cold_count() == 0) return std::move(*lists);
    std::vector<Index> allowed, list;
    if (only != nullptr) {
      allowed = *only;
      std::ranges::stable_sort(allowed, std::greater(), [&](Index item) { return counts_[item]; });
    }
    const std::vector<Index>& order = only != nullptr ? allowed : order_;
    const Csr excluded = queries.excluded.as_sets();
    Rankings all{Csr(items), {}};
    for (Index q = 0; q < queries.size(); ++q) {
      if (lists != nullptr && !queries.is_cold(q)) {
        const auto scores = lists->scores.begin() + lists->items.offsets()[q];
        all.items.push_row(lists->items.row(q));
        all.scores.insert(all.scores.end(), scores, scores + lists->items.row(q).size());
        continue;
      }
      list.clear();
      for (auto item = order.begin(); item != order.end() && std::ssize(list) < k; ++item) {
        if (std::ranges::binary_search(excluded.row(q), *item)) continue;
        list.push_back(*item);
        all.scores.push_back(counts_[*item]);
      }
      all.items.push_row(list);
    }
    return all;
  }

  /// -strength log(count) for each item, or nothing for a strength of 0.
  template <std::floating_point T>
  [[nodiscard]] std::vector<T> penalties(double strength) const {
    std::vector<T> bias;
    if (strength == 0) return bias;
    bias.reserve(counts_.size());
    for (const Index count : counts_)
      bias.push_back(static_cast<T>(-strength * std::log(std::max(count, 1))));
    return bias;
  }

  [[nodiscard]] Span<const Index> counts() const { return counts_; }

 private:
  std::vector<Index> counts_;
  std::vector<Index> order_;
};

}  // namespace drrec
