#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "drrec/core/queries.hpp"
#include "drrec/forms/detail/score_rows.hpp"
#include "drrec/forms/form.hpp"

namespace drrec {

/// `neighbours` is items x items, and `weights` has a value for each of its entries. An item of the history
/// adds its row to the scores. docs/simple-models.md has the settings that change by how much.
inline Form item_to_item_form(const Csr& neighbours, std::vector<float> weights) {
  const auto copy = [](Span<const Index> values) { return std::vector<Index>(values.begin(), values.end()); };
  Form form{FormKind::item_to_item};
  form.tensors.add("neighbours.offsets", copy(neighbours.offsets()));
  form.tensors.add("neighbours.items", copy(neighbours.columns()));
  form.tensors.add("neighbours.weights", std::move(weights));
  return form;
}

namespace detail {

/// Weighted rows that lie in a form's tensors.
struct SparseRows {
  Span<const Index> offsets, columns;
  Span<const float> weights;

  DRREC_COLD SparseRows(const Tensors& tensors, const std::string& name, Size rows)
      : offsets(tensors.get<Index>(name + ".offsets", {rows + 1})),
        columns(tensors.get<Index>(name + ".items", {offsets[rows]})),
        weights(tensors.get<float>(name + ".weights", {columns.size()})) {}

  void check(Index cols) const {
    require(offsets[0] == 0 && std::is_sorted(offsets.begin(), offsets.end()),
            "the offsets of the model's sparse rows must rise from 0");
    require_indices("a sparse row of the model", columns, 0, cols);
  }
};

inline void check_item_to_item(const Form& form, Index users, Index items) {
  if (form.kind == FormKind::item_to_item) SparseRows(form.tensors, "neighbours", items).check(items);
  if (form.tensors.contains("user_histories.offsets"))
    SparseRows(form.tensors, "user_histories", users).check(items);
}

/// Scores with the forms that have no vectors: a number for each item, plus the rows of the history's items.
class SparseScorer {
 public:
  /// Each query's distinct items, with the weights of their rows.
  struct Sources {
    Csr items;
    std::vector<float> weights;
  };

  DRREC_COLD SparseScorer(const Settings& settings, const Form& form, Index users, Span<const Index> counts)
      : tensors_(form.tensors),
        recency_(settings.number_or("recency", 0)),
        repeats_(settings.number_or("repeats", 0)),
        prior_(padded_length(static_cast<Index>(counts.size()))),
        scales_(prior_.size()),
        source_scales_(counts.size()) {
    const double damping = settings.number_or("damping", 0),
                 history_damping = settings.number_or("history_damping", 0);
    const double trend = settings.number_or("trend", 0);
    require_between("trend", trend, -4, 4);
    require_between("damping", damping, -2, 2);
    require_between("history_damping", history_damping, -2, 2);
    require_between("recency", recency_, 0, 8);
    require_between("repeats", repeats_, 0, 1);
    if (form.kind == FormKind::item_to_item) neighbours_.emplace(tensors_, "neighbours", counts.size());
    if (tensors_.contains("user_histories.offsets")) histories_.emplace(tensors_, "user_histories", users);
    const Span<const float> weights = item_values(form, "item_weights");
    const Span<const float> scores = item_values(form, "item_scores");
    for (Size item = 0; item < counts.size(); ++item) {
      const auto count = static_cast<float>(counts[item]);
      const float degree = weights.empty() ? count : weights[item];
      scales_[item] = std::pow(std::max(count, 1.F), static_cast<float>(-damping)) *
                      std::pow(std::max(degree, 1.F) / std::max(count, 1.F), static_cast<float>(trend));
      source_scales_[item] = std::pow(std::max(degree, 1.F), static_cast<float>(-history_damping));
      // Among the items that no row reaches, the popular ones come first.
      prior_[item] = scores.empty() ? (neighbours_ ? 1e-30F * degree : count) : scores[item];
      largest_prior_ = std::max(largest_prior_, prior_[item]);
    }
    if (neighbours_) usual_link_ = median_best_link();
  }

  /// The usual score of an item's best neighbour. It is 0 if no row leads to another item, as in buy-again.
  [[nodiscard]] float usual_link() const { return usual_link_; }

  [[nodiscard]] Sources sources(const Queries& queries) const {
    Csr events(queries.histories.cols());
    std::vector<Index> items, slots, distinct, offsets{0}, places;
    std::vector<float> weights;
    Size longest = 0;
    for (Index q = 0; q < queries.size() && neighbours_; ++q) {
      const Size begin = std::ssize(weights);
      Index first = queries.histories.offsets()[q];
      items.clear();
      if (const Index user = queries.users[q]; histories_ && user != no_index) {
        require_indices("Queries: users", Span<const Index>(&user, 1), 0,
                        static_cast<Index>(histories_->offsets.size() - 1));
        const Index from = histories_->offsets[user], to = histories_->offsets[user + 1];
        items.assign(histories_->columns.data() + from, histories_->columns.data() + to);
        weights.insert(weights.end(), histories_->weights.data() + from, histories_->weights.data() + to);
        first = queries.first_new(q);
      }
      for (Index e = first; e < queries.histories.offsets()[q + 1]; ++e) {
        items.push_back(queries.histories.columns()[e]);
        weights.push_back(queries.weights.empty() ? 1 : queries.weights[e]);
      }
      number_distinct(items, slots, distinct, places);
      events.push_row(distinct);
      offsets.push_back(to_index("the histories' items", std::ssize(places)));
      longest = std::max(longest, std::ssize(distinct));
      for (Size n = 0; n < std::ssize(items); ++n) {
        const float fading =
            recency_ == 0 ? 1 : static_cast<float>(std::pow(std::ssize(items) - n, -recency_));
        weights[begin + n] = weights[begin + n] * fading * source_scales_[items[n]];
      }
    }
    if (events.entries() < std::ssize(weights))
      weights = merged_repeats({longest, offsets, places}, weights, repeats_);
    return {std::move(events), std::move(weights)};
  }

  /// What an entry of the rows adds to a score, for a history that has its row's item once.
  [[nodiscard]] float added_score(Index row, Index column, float weight) const {
    return source_scales_[row] * weight * scales_[column];
  }

  /// Overwrites a padded row.
  void score(const Sources& sources, Index query, float* scores) const {
    std::fill_n(scores, prior_.size(), 0.F);
    if (neighbours_) add_rows(sources, query, scores);
    finish_scores(std::ssize(prior_), scales_.data(), prior_.data(), scores);
  }

  /// Gives the list that `score` would, in a time that does not grow with the catalogue. It returns false if
  /// that would be slower, or if the query's rows reach too few items. `zeros` is a row that stays so.
  bool select_reached(const Sources& sources, Index query, Span<const Index> excluded, float* zeros,
                      Shortlist<float> list) const {
    if (!neighbours_) return false;
    const Index *offsets = neighbours_->offsets.data(), *columns = neighbours_->columns.data();
    Size entries = 0;
    for (const Index item : sources.items.row(query)) entries += offsets[item + 1] - offsets[item];
    if (entries < list.size || 3 * entries > std::ssize(prior_)) return false;
    add_rows(sources, query, zeros);
    for (const Index item : excluded) zeros[item] = 0;
    // An item that is excluded, or has been offered already, has only its prior, and so beats none of these.
    const float unreached = largest_prior_, *scales = scales_.data();
    std::fill_n(list.entries, list.size, Shortlist<float>::Entry{unreached, no_index});
    float least = unreached;
    for (const Index item : sources.items.row(query)) {
      for (const Index *column = columns + offsets[item], *end = columns + offsets[item + 1]; column < end;
           ++column) {
        const float sum = std::exchange(zeros[*column], 0.F);
        if (sum * scales[*column] + unreached < least) continue;
        const Shortlist<float>::Entry entry{sum * scales[*column] + prior_[*column], *column};
        if (entry < list.entries[0]) list.replace_worst(entry);
        least = list.threshold();
      }
    }
    list.sort();
    return list.entries[list.size - 1].row != no_index;
  }

  /// Copies the scores of the items to which the query's rows give a positive weight.
  void copy_reached(const Sources& sources, Index query, const float* from, float* to) const {
    if (!neighbours_) return;
    for (const Index item : sources.items.row(query)) {
      for (Index e = neighbours_->offsets[item]; e < neighbours_->offsets[item + 1]; ++e) {
        if (neighbours_->weights[e] > 0) to[neighbours_->columns[e]] = from[neighbours_->columns[e]];
      }
    }
  }

  /// `query` has one row. The remainder leaves out the amount that only breaks ties.
  [[nodiscard]] DRREC_COLD ScoreShares explain(const Queries& query, Index item) const {
    if (!neighbours_) return {.remainder = prior_[item]};
    ScoreShares shares{.remainder = tensors_.contains("item_scores") ? prior_[item] : 0};
    const Sources from = sources(query);
    for (Index s = 0; s < from.items.entries(); ++s) {
      const Index source = from.items.columns()[s];
      double link = 0;
      for (Index e = neighbours_->offsets[source]; e < neighbours_->offsets[source + 1]; ++e)
        link += neighbours_->columns[e] == item ? neighbours_->weights[e] : 0;
      shares.of_items.push_back({source, from.weights[s] * link * scales_[item]});
    }
    return shares;
  }

 private:
  /// Overwrites `distinct`, and appends each item's place there to `places`. It hashes them in `slots`, since
  /// clearing an array over the catalogue would take longer than the rest of a query.
  static void number_distinct(const std::vector<Index>& items, std::vector<Index>& slots,
                              std::vector<Index>& distinct, std::vector<Index>& places) {
    slots.assign(std::bit_ceil(4 * items.size()), no_index);
    distinct.clear();
    distinct.reserve(items.size());
    for (const Index item : items) {
      std::size_t slot = (item * std::uint64_t{0x9E3779B97F4A7C15} >> 32) & (slots.size() - 1);
      while (slots[slot] != no_index && distinct[slots[slot]] != item) slot = (slot + 1) & (slots.size() - 1);
      if (slots[slot] == no_index) {
        slots[slot] = static_cast<Index>(distinct.size());
        distinct.push_back(item);
      }
      places.push_back(slots[slot]);
    }
  }

  /// Over a few hundred of the rows that have a link, evenly spaced.
  [[nodiscard]] DRREC_COLD float median_best_link() const {
    const Size items = std::ssize(source_scales_), step = items / 256 + 1;
    std::vector<float> links;
    for (Size item = 0; item < items; ++item) {
      float best = 0;
      for (Index e = neighbours_->offsets[item]; e < neighbours_->offsets[item + 1]; ++e) {
        if (const Index other = neighbours_->columns[e]; other != item)
          best = std::max(best, added_score(static_cast<Index>(item), other, neighbours_->weights[e]));
      }
      if (best == 0) continue;
      links.push_back(best);
      item += step - 1;
    }
    std::sort(links.begin(), links.end());
    return links.empty() ? 0 : links[links.size() / 2];
  }

  void add_rows(const Sources& sources, Index query, float* scores) const {
    const Index *offsets = neighbours_->offsets.data(), *columns = neighbours_->columns.data();
    const float* weights = neighbours_->weights.data();
    for (Index s = sources.items.offsets()[query]; s < sources.items.offsets()[query + 1]; ++s) {
      const Index item = sources.items.columns()[s], last = offsets[item + 1];
      const float weight = sources.weights[s];
      // Rows lie far apart, and are too short for the processor to see them coming.
      const Index next = sources.items.columns()[std::min(s + 2, sources.items.entries() - 1)];
      for (Size e = offsets[next]; e < std::min<Size>(offsets[next + 1], Size{offsets[next]} + 128);
           e += 16) {
        __builtin_prefetch(columns + e);
        __builtin_prefetch(weights + e);
      }
      for (Index e = offsets[item]; e < last; ++e) scores[columns[e]] += weight * weights[e];
    }
  }

  Tensors tensors_;  ///< Owns what the sparse rows refer to.
  double recency_, repeats_;
  float largest_prior_ = 0, usual_link_ = 0;
  std::vector<float> prior_, scales_, source_scales_;
  std::optional<SparseRows> neighbours_, histories_;
};

}  // namespace detail
}  // namespace drrec
