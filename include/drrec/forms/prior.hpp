#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "drrec/core/queries.hpp"
#include "drrec/eval/detail/by_popularity.hpp"
#include "drrec/forms/form.hpp"

/// The form that gives each item one score. It is scored and explained as the item-to-item form with no rows.
namespace drrec {

/// A score for each item. With none, an item's score is its number of training events.
inline Form prior_form(std::vector<float> scores = {}) {
  Form form;
  if (!scores.empty()) form.tensors.add("item_scores", std::move(scores));
  return form;
}

namespace detail {

/// The items with the most training events, which every form recommends to a user with no known items.
class PopularItems {
 public:
  /// From each item's number of events, and any `scores` to rank by in place of those.
  explicit PopularItems(std::vector<Index> counts, std::vector<float> scores = {})
      : counts_(std::move(counts)),
        scores_(scores.empty() ? std::vector<float>(counts_.begin(), counts_.end()) : std::move(scores)),
        order_(by_popularity(counts_)) {
    const auto is_higher = [&](Index a, Index b) { return scores_[a] > scores_[b]; };
    if (!std::is_sorted(order_.begin(), order_.end(), is_higher))
      std::stable_sort(order_.begin(), order_.end(), is_higher);
  }

  /// `lists` with popular items for each cold query, or for every query if `lists` is null. They are taken
  /// from `only`, which is in rising order, unless that is null.
  [[nodiscard]] DRREC_COLD Rankings complete(Rankings* lists, const Queries& queries, Index k,
                                             const std::vector<Index>* only = nullptr) const {
    const auto items = static_cast<Index>(counts_.size());
    require_count("k", k, 1);
    require_queries(queries, items);
    bool is_complete = lists != nullptr;
    for (Index q = 0; q < queries.size(); ++q) is_complete = is_complete && !queries.is_cold(q);
    if (is_complete) return std::move(*lists);
    std::vector<Index> list;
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
      for (auto item = order_.begin(); item != order_.end() && std::ssize(list) < k; ++item) {
        if (std::ranges::binary_search(excluded.row(q), *item)) continue;
        if (only != nullptr && !std::ranges::binary_search(*only, *item)) continue;
        list.push_back(*item);
        all.scores.push_back(scores_[*item]);
      }
      all.items.push_row(list);
    }
    return all;
  }

  [[nodiscard]] float score(Index item) const { return scores_[item]; }
  [[nodiscard]] Span<const Index> counts() const { return counts_; }

 private:
  std::vector<Index> counts_;
  std::vector<float> scores_;
  std::vector<Index> order_;
};

}  // namespace detail
}  // namespace drrec
