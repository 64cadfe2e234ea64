#pragma once

#include <algorithm>
#include <cmath>
#include <iterator>
#include <vector>

#include "drrec/forms/detail/network.hpp"

namespace drrec::detail {

/// Each query's candidates, with a row of features for each.
struct Candidates {
  Csr items;
  std::vector<float> features;
};

/// What an item that is no candidate scores, if its own score is `score`. It keeps their order, and puts them
/// all below the `lowest` candidate.
inline float below_candidates(float score, float lowest) {
  const float over = score - lowest;
  return lowest - 1 + (over < 0 ? over : over / (1 + over));
}

/// Turns the parts' scores for one query into candidates, their features, and the network's scores.
class CandidateScorer {
 public:
  /// One query's state. Each thread has its own.
  struct Work {
    std::vector<float*> rows;  ///< Each part's scores, which the caller sets.
    std::vector<Shortlist<float>::Entry> best;
    std::vector<float> firsts, lasts, ranks, x;
    std::vector<Index> places,
        items;  ///< `places` has each item's place among the candidates, or `no_index`.
    Evidence::Work evidence;
    /// The items with no event, by whether `Queries::only` has them. So it says which new items are on offer,
    /// and beyond that it changes no score.
    std::vector<Index> offered = {}, withheld = {};
  };

  DRREC_COLD CandidateScorer(const Form& form, const PastEvents& past)
      : inputs_(NetworkInputs::of(form.tensors)),
        each_(std::min(inputs_.candidates, past.histories.cols())),
        features_(inputs_.features(std::ssize(form.parts))),
        evidence_(inputs_.layout, past),
        network_(form.tensors, features_) {
    const std::vector<Index> counts = past.histories.column_counts();
    for (Index item = 0; item < past.histories.cols(); ++item) {
      if (is_new_.emplace_back(counts[item] == 0 ? 1 : 0) != 0) without_events_.push_back(item);
    }
    for (const FormPart& part : form.parts) {
      has_vectors_.push_back(part.form->has_vectors());
      knows_new_.push_back(!part.form->has_vectors() || part.form->tensors.contains("token_rows"));
    }
    for (Index rank = 1; rank <= each_; ++rank)
      rank_values_.push_back(
          std::log(2.F * static_cast<float>(inputs_.candidates) / static_cast<float>(rank)));
  }

  [[nodiscard]] Index features() const { return features_; }
  [[nodiscard]] Index most_candidates() const { return static_cast<Index>(parts()) * (each_ + each_new()); }
  [[nodiscard]] const Network& network() const { return network_; }
  [[nodiscard]] const Evidence& evidence() const { return evidence_; }

  [[nodiscard]] DRREC_COLD Work work_for(const Queries& queries) const {
    require_indices("Queries: users", Span<const Index>(queries.users), no_index, evidence_.users());
    Work work{std::vector<float*>(parts()),
              std::vector<Shortlist<float>::Entry>(each_),
              std::vector<float>(parts()),
              std::vector<float>(parts()),
              std::vector<float>(2 * parts() * most_candidates()),
              std::vector<float>(Size{features_} * score_block),
              std::vector<Index>(queries.histories.cols(), no_index),
              {},
              evidence_.work_for(queries)};
    work.items.reserve(most_candidates());
    if (!queries.only) return work;
    std::ranges::set_intersection(without_events_, *queries.only, std::back_inserter(work.offered));
    std::ranges::set_difference(without_events_, *queries.only, std::back_inserter(work.withheld));
    return work;
  }

  /// Takes each part's best items, and a fifth as many of its best that have no event. The rows' excluded
  /// items, other than `spared`, are left at minus infinity.
  void start(const Queries& queries, Index query, Work& work, Index spared = no_index) const {
    for (const Index item : work.items) work.places[item] = no_index;
    work.items.clear();
    for (Size p = 0; p < parts(); ++p) {
      float* row = work.rows[p];
      const float own = spared != no_index ? row[spared] : 0;
      for (const Index item : queries.excluded.row(query)) row[item] = -infinity<float>;
      for (const Index item : work.withheld) row[item] = -infinity<float>;
      const Index count = take_best(p, nullptr, each_, 0, work);
      work.firsts[p] = count > 0 ? work.best[0].score : 0;
      work.lasts[p] = count > 0 ? work.best[std::min(count, 20) - 1].score : 0;
      if (knows_new_[p]) take_best(p, queries.only ? &work.offered : &without_events_, each_new(), 1, work);
      if (spared != no_index) row[spared] = own;
    }
    evidence_.start(queries, query, work.evidence);
  }

  /// Overwrites `work.x` with the features of at most `score_block` items, after `start`.
  void fill(Work& work, Span<const Index> items) const {
    float* x = work.x.data();
    for (Size p = 0; p < parts(); ++p, x += part_features * score_block) {
      std::fill_n(x, part_features * score_block, 0.F);
      for (Size c = 0; c < items.size(); ++c) {
        x[c] = work.rows[p][items[c]];
        const Index place = work.places[items[c]];
        // It only ever lowers a new item, so a network that has seen none picked still keeps their order.
        if (is_new_[items[c]] != 0) x[part_new_rank * score_block + c] = -rank_values_[0];
        if (place == no_index) continue;
        x[part_rank * score_block + c] = work.ranks[2 * (parts() * place + p)];
        x[part_new_rank * score_block + c] += work.ranks[2 * (parts() * place + p) + 1];
      }
      const float first = work.firsts[p], scale = 1 / std::max(first, 1e-20F);
      if (has_vectors_[p]) {
        for (Size c = 0; c < score_block; ++c) x[c] -= first;
      } else {
        for (Size c = 0; c < score_block; ++c) x[c] = log_share(x[c], scale, least_share);
      }
      std::fill_n(x + part_best * score_block, score_block,
                  has_vectors_[p] ? first : log_share(first, 1, 1e-6F));
      std::fill_n(x + part_spread * score_block, score_block,
                  has_vectors_[p] ? work.lasts[p] - first : log_share(work.lasts[p], scale, least_share));
    }
    evidence_.fill(work.evidence, items, x);
  }

  /// A part's features for an item, if the part did not list it and scored it low.
  [[nodiscard]] std::array<float, part_features> unlisted(Size part, const float* features,
                                                          Index item) const {
    return {has_vectors_[part] ? std::min(features[part_score], 3 * features[part_spread])
                               : std::log(least_share),
            0, features[part_best], features[part_spread], is_new_[item] != 0 ? -rank_values_[0] : 0};
  }

  /// Overwrites `total` with the candidates' scores, after `start`. Other items get a score only if the
  /// candidates in `only` are fewer than k, and otherwise minus infinity.
  void score(Work& work, Index k, const std::vector<Index>* only, float* total) const {
    const auto items = static_cast<Index>(work.places.size());
    std::fill_n(total, padded_length(items), -infinity<float>);
    const auto score_block_of = [&](Span<const Index> some) {
      fill(work, some);
      const std::array<float, score_block> scores = network_.score(work.x.data());
      for (Size c = 0; c < some.size(); ++c) total[some[c]] = scores[c];
    };
    for (Size first = 0; first < std::ssize(work.items); first += score_block)
      score_block_of(
          {work.items.data() + first, std::min<Size>(score_block, std::ssize(work.items) - first)});
    float lowest = work.items.empty() ? 0 : infinity<float>;
    Index listed = 0;
    for (const Index item : work.items) {
      lowest = std::min(lowest, total[item]);
      listed +=
          only == nullptr || listed >= k || std::binary_search(only->begin(), only->end(), item) ? 1 : 0;
    }
    std::array<Index, score_block> others{};
    for (Size n = 0, count = 0, end = only != nullptr ? std::ssize(*only) : items; listed < k && n < end;
         ++n) {
      const Index item = only != nullptr ? (*only)[n] : static_cast<Index>(n);
      if (work.places[item] == no_index && work.rows[0][item] > -infinity<float>) others.at(count++) = item;
      if (count < score_block && n + 1 < end) continue;
      score_block_of({others.data(), count});
      for (; count > 0; --count)
        total[others.at(count - 1)] = below_candidates(total[others.at(count - 1)], lowest);
    }
  }

 private:
  /// Adds a part's best items to the candidates, with their ranks of this kind. Returns how many it has.
  Index take_best(Size part, const std::vector<Index>* among, Index most, Size kind, Work& work) const {
    if (most == 0) return 0;
    select_best(static_cast<Index>(work.places.size()), work.rows[part], among, {work.best.data(), most});
    const float least = has_vectors_[part] ? -infinity<float> : 1e-20F;  // Any less only breaks ties.
    Index rank = 0;
    for (; rank < most && work.best[rank].score > least; ++rank) {
      Index& place = work.places[work.best[rank].row];
      if (place == no_index) {
        place = static_cast<Index>(work.items.size());
        work.items.push_back(work.best[rank].row);
        std::fill_n(work.ranks.data() + 2 * parts() * place, 2 * parts(), 0.F);
      }
      work.ranks[2 * (parts() * place + part) + kind] = rank_values_[rank];
    }
    return rank;
  }

  [[nodiscard]] Index each_new() const { return without_events_.empty() ? 0 : each_ / 5; }
  [[nodiscard]] Size parts() const { return std::ssize(has_vectors_); }

  NetworkInputs inputs_;
  Index each_, features_;
  Evidence evidence_;
  Network network_;
  std::vector<bool> has_vectors_,
      knows_new_;  ///< Vectors that were learned without features say nothing of a new item.
  std::vector<char> is_new_;
  std::vector<Index> without_events_;
  std::vector<float> rank_values_;
};

}  // namespace drrec::detail
