#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "drrec/backend/detail/shortlist.hpp"
#include "drrec/core/queries.hpp"
#include "drrec/models/form.hpp"

namespace drrec::detail {

/// Ranks with the forms that have no vectors: a score for each item, plus the rows of the history's items.
/// The work is on the host for either back end, and on the CPU it uses the back end's threads.
class SparseRanker {
 public:
  DRREC_COLD SparseRanker(const Form& form, Index items) : tensors_(form.tensors), items_(items) {
    if (tensors_.contains("item_scores")) prior_ = tensors_.get<float>("item_scores");
    if (form.kind == FormKind::item_to_item) neighbours_.emplace(tensors_, "neighbours", items);
  }

  [[nodiscard]] bool has_neighbours() const { return neighbours_.has_value(); }

  template <Backend B>
  Rankings rank(B& backend, const Csr& histories, const Csr& excluded, Index k,
                const std::vector<Index>* only) const {
    require_count("k", k, 1);
    k = std::min(k, items_);
    const Index count = histories.rows(), parts = std::min(count, 64);
    const Csr distinct = histories.as_sets();
    std::vector<Entry> entries(to_index("queries x k", Size{count} * k));
    std::vector<float> work(Size{parts} * items_);
    const auto rank_part = [&](auto /*lanes*/, Index part) {
      float* scores = work.data() + Size{part} * items_;
      for (Index q = part; q < count && k > 0; q += parts) {
        score(distinct.row(q), scores);
        for (const Index item : excluded.row(q)) scores[item] = -infinity<float>;
        select(scores, only, {entries.data() + Size{q} * k, k});
      }
    };
    if constexpr (std::same_as<typename B::Space, Host>) {
      backend.for_each_row(Work<float>{parts, Size{items_} * count / std::max(parts, 1)}, rank_part);
    } else {
      for (Index part = 0; part < parts; ++part) rank_part(0, part);
    }
    return lists_of(entries, count, k);
  }

 private:
  using Entry = Shortlist<float>::Entry;

  void score(Span<const Index> history, float* scores) const {
    std::fill_n(scores, items_, 0.F);
    std::copy(prior_.begin(), prior_.end(), scores);
    if (!neighbours_) return;
    for (const Index item : history) {
      for (Index e = neighbours_->offsets[item]; e < neighbours_->offsets[item + 1]; ++e) {
        scores[neighbours_->columns[e]] += neighbours_->weights[e];
      }
    }
  }

  void select(const float* scores, const std::vector<Index>* only, Shortlist<float> list) const {
    list.clear();
    const Size candidates = only != nullptr ? std::ssize(*only) : items_;
    for (Index n = 0; n < candidates; ++n) {
      const Index item = only != nullptr ? (*only)[n] : n;
      if (scores[item] > list.threshold()) list.replace_worst({scores[item], item});
    }
    list.sort();
  }

  [[nodiscard]] Rankings lists_of(const std::vector<Entry>& entries, Index count, Index k) const {
    Rankings lists{Csr(items_), {}};
    std::vector<Index> list;
    for (Index q = 0; q < count; ++q) {
      list.clear();
      for (Size e = Size{q} * k; e < Size{q + 1} * k && entries[e].row != no_index; ++e) {
        list.push_back(entries[e].row);
        lists.scores.push_back(entries[e].score);
      }
      lists.items.push_row(list);
    }
    return lists;
  }

  Tensors tensors_;  ///< Owns what the next members refer to.
  Index items_;
  Span<const float> prior_;
  std::optional<SparseRows> neighbours_;
};

}  // namespace drrec::detail
