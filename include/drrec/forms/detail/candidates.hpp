#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <optional>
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

/// One part's scores for one query. A part with vectors has listed its best items, and scores others only
/// when they are asked for. Any other has scored all.
struct PartScores {
  float* row = nullptr;  ///< A padded row, which is only work space for a part with vectors.
  MatrixView<const float> query = {}, items = {};  ///< The vectors whose plain products are the scores.
  Span<const Index> listed = {};

  [[nodiscard]] bool has_vectors() const { return query.rows() > 0; }

  [[nodiscard]] float of(Index item) const {
    if (!has_vectors()) return row[item];
    constexpr Size lanes = 16;
    float best = -infinity<float>;
    for (Index v = 0; v < query.rows(); ++v) {
      const float *a = query.row(v), *b = items.row(item);
      std::array<float, lanes> sums{};
      Size c = 0;
      for (; c + lanes <= items.cols(); c += lanes) {
        for (Size j = 0; j < lanes; ++j) sums[j] += a[c + j] * b[c + j];
      }
      for (Size j = 0; j < lanes / 2; ++j) sums[j] += sums[j + lanes / 2];
      float sum = (sums[0] + sums[4] + (sums[2] + sums[6])) + (sums[1] + sums[5] + (sums[3] + sums[7]));
      for (; c < items.cols(); ++c) sum += a[c] * b[c];
      best = std::max(best, sum);
    }
    return best;
  }
};

/// Turns the parts' scores for one query into candidates, their features, and the network's scores.
class CandidateScorer {
 public:
  /// One query's state. Each thread has its own.
  struct Work {
    std::vector<PartScores> parts;  ///< The caller sets these.
    std::vector<Shortlist<float>::Entry> best;
    std::vector<float> firsts, lasts, x;
    std::vector<Index> places;  ///< Each item's place in `items`, or `no_index`, or `left_out`.
    std::vector<Index> items;   ///< The candidates.
    std::vector<float> ranks;   ///< For each of them and each part, among all items and among the new ones.
    Evidence::Work evidence;
    Span<const Index> excluded = {};
    std::vector<float> spared = {};
  };

  /// The items with no event, by whether `Queries::only` has them. So that says which new items are on offer,
  /// and beyond that it changes no score.
  struct Offer {
    std::vector<Index> offered, withheld;
  };

  DRREC_COLD CandidateScorer(const Form& form, const PastEvents& past)
      : inputs_(NetworkInputs::of(form.tensors)),
        each_(std::min(inputs_.candidates, past.histories.cols())),
        features_(inputs_.features(std::ssize(form.parts))),
        evidence_(inputs_.layout, past),
        network_(form.tensors, features_, shared_features(std::ssize(form.parts))) {
    const std::vector<Index> counts = past.histories.column_counts();
    for (Index item = 0; item < past.histories.cols(); ++item) {
      if (is_new_.emplace_back(counts[item] == 0 ? 1 : 0) != 0) new_items_.push_back(item);
    }
    for (const FormPart& part : form.parts) {
      has_vectors_.push_back(part.form->has_vectors());
      const Tensors& own = part.form->tensors;
      const bool has_rows = !new_items_.empty() && part.form->kind == FormKind::item_to_item;
      const Span<const Index> reached = has_rows ? own.get<Index>("neighbours.items") : Span<const Index>();
      knows_new_.push_back(
          own.contains("token_rows") ||
          std::any_of(reached.begin(), reached.end(), [&](Index item) { return is_new_[item] != 0; }));
    }
    for (Index rank = 1; rank <= std::max(each_, 1); ++rank)
      rank_values_.push_back(
          std::log(2.F * static_cast<float>(inputs_.candidates) / static_cast<float>(rank)));
  }

  [[nodiscard]] Index features() const { return features_; }
  [[nodiscard]] Index listed_by_each() const { return inputs_.candidates; }
  [[nodiscard]] Index most_candidates() const { return static_cast<Index>(parts()) * (each_ + each_new()); }
  [[nodiscard]] const Network& network() const { return network_; }
  [[nodiscard]] const Evidence& evidence() const { return evidence_; }

  [[nodiscard]] DRREC_COLD Offer offer_in(const Queries& queries) const {
    if (!queries.only) return {new_items_, {}};
    Offer offer;
    std::ranges::set_intersection(new_items_, *queries.only, std::back_inserter(offer.offered));
    std::ranges::set_difference(new_items_, *queries.only, std::back_inserter(offer.withheld));
    return offer;
  }

  [[nodiscard]] Work work_for(const Queries& queries, const Offer& offer) const {
    require_indices("Queries: users", Span<const Index>(queries.users), no_index, evidence_.users());
    Work work{std::vector<PartScores>(parts()),
              std::vector<Shortlist<float>::Entry>(each_),
              std::vector<float>(parts()),
              std::vector<float>(parts()),
              std::vector<float>(Size{features_} * score_block),
              std::vector<Index>(queries.histories.cols(), no_index),
              {},
              {},
              evidence_.work_for(queries)};
    work.items.reserve(most_candidates());
    work.ranks.reserve(2 * parts() * most_candidates());
    for (const Index item : offer.withheld) work.places[item] = left_out;
    return work;
  }

  /// Takes each part's best items, and a fifth as many of its best that have no event. Of the items that are
  /// left out, only those in `spared` keep their scores.
  void start(const Queries& queries, Index query, const Offer& offer, Work& work,
             Span<const Index> spared) const {
    for (const Index item : work.items) work.places[item] = no_index;
    for (const Index item : work.excluded)
      work.places[item] = std::ranges::binary_search(offer.withheld, item) ? left_out : no_index;
    work.items.clear();
    work.ranks.clear();
    for (const Index item : work.excluded = queries.excluded.row(query)) work.places[item] = left_out;
    for (Size p = 0; p < parts(); ++p) {
      const PartScores& part = work.parts[p];
      work.spared.clear();
      for (const Index item : spared) work.spared.push_back(part.of(item));
      const bool lists_new = knows_new_[p] && each_new() > 0;
      for (Size n = 0; part.has_vectors() && lists_new && n < std::ssize(offer.offered); ++n)
        part.row[offer.offered[n]] = part.of(offer.offered[n]);
      for (const Index item : work.excluded) part.row[item] = -infinity<float>;
      for (const Index item : offer.withheld) part.row[item] = -infinity<float>;
      const Index count =
          part.has_vectors() ? take_listed(part, work) : take_best(part, nullptr, each_, work);
      work.firsts[p] = count > 0 ? part.of(work.best[0].row) : 0;
      work.lasts[p] = count > 0 ? part.of(work.best[std::min(count, 20) - 1].row) : 0;
      add_candidates(count, 2 * p, work);
      if (lists_new) add_candidates(take_best(part, &offer.offered, each_new(), work), 2 * p + 1, work);
      for (Size n = 0; n < spared.size(); ++n) part.row[spared[n]] = work.spared[n];
    }
    evidence_.start(queries, query, work.evidence);
  }

  /// Overwrites `work.x` with the features of at most `score_block` items, after `start`.
  void fill(Work& work, Span<const Index> items) const {
    float* x = work.x.data();
    for (Size p = 0; p < parts(); ++p, x += Size{part_features} * score_block) {
      std::fill_n(x, score_block, 0.F);
      for (Size c = 0; c < items.size(); ++c) {
        const Index place = work.places[items[c]];
        const float* ranks = place >= 0 ? work.ranks.data() + 2 * (parts() * place + p) : nullptr;
        x[c] = work.parts[p].of(items[c]);
        x[Size{part_rank} * score_block + c] = ranks != nullptr ? ranks[0] : 0;
        // It only ever lowers a new item, so a network that has seen none picked still keeps their order.
        x[Size{part_new_rank} * score_block + c] =
            is_new_[items[c]] != 0 ? (ranks != nullptr ? ranks[1] : 0) - rank_values_[0] : 0;
      }
      const float first = work.firsts[p], scale = 1 / std::max(first, 1e-20F);
      if (has_vectors_[p]) {
        for (Size c = 0; c < score_block; ++c) x[c] -= first;
      } else {
        for (Size c = 0; c < score_block; ++c) x[c] = log_share(x[c], scale, least_share);
      }
      std::fill_n(x + Size{part_best} * score_block, score_block,
                  has_vectors_[p] ? first : log_share(first, 1, 1e-6F));
      std::fill_n(x + Size{part_spread} * score_block, score_block,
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

  /// Overwrites `total` with the candidates' scores plus any `bias`, after `start`. Other items get a score
  /// only if the candidates in `only` are fewer than k, and otherwise minus infinity.
  void score(Work& work, Span<const float> bias, Index k, const std::vector<Index>* only,
             float* total) const {
    const float lowest = score_candidates(work, bias, total);
    Index listed = 0;
    for (auto item = work.items.begin(); item != work.items.end() && listed < k; ++item)
      listed += only == nullptr || std::binary_search(only->begin(), only->end(), *item) ? 1 : 0;
    std::vector<Index> others;
    for (Size n = 0, end = std::ssize(only != nullptr ? *only : work.places); listed < k && n < end; ++n) {
      const Index item = only != nullptr ? (*only)[n] : static_cast<Index>(n);
      if (work.places[item] == no_index) others.push_back(item);
    }
    score_items(work, bias, others, lowest, total);
  }

  /// The same, but `wanted` get a score in any case. `start` must have spared them.
  void score_also(Work& work, Span<const float> bias, Span<const Index> wanted, float* total) const {
    const float lowest = score_candidates(work, bias, total);
    std::vector<Index> others;
    std::copy_if(wanted.begin(), wanted.end(), std::back_inserter(others),
                 [&](Index item) { return work.places[item] < 0; });
    score_items(work, bias, others, lowest, total);
  }

 private:
  static constexpr Index left_out = -2;

  /// Items that are no candidates need the `lowest` score of those.
  void score_items(Work& work, Span<const float> bias, Span<const Index> items, std::optional<float> lowest,
                   float* total) const {
    for (Size first = 0; first < items.size(); first += score_block) {
      const Span<const Index> some = items.subspan(first, std::min<Size>(score_block, items.size() - first));
      fill(work, some);
      const std::array<float, score_block> scores = network_.score(work.x.data());
      for (Size c = 0; c < some.size(); ++c) {
        const float own = scores[c] + (bias.empty() ? 0 : bias[some[c]]);
        total[some[c]] = lowest ? below_candidates(own, *lowest) : own;
      }
    }
  }

  /// Returns the lowest score.
  float score_candidates(Work& work, Span<const float> bias, float* total) const {
    std::fill_n(total, padded_length(static_cast<Index>(work.places.size())), -infinity<float>);
    score_items(work, bias, work.items, std::nullopt, total);
    float lowest = work.items.empty() ? 0 : infinity<float>;
    for (const Index item : work.items) lowest = std::min(lowest, total[item]);
    return lowest;
  }

  /// Those that are the same for all of a query's candidates.
  [[nodiscard]] DRREC_COLD std::vector<Index> shared_features(Size count) const {
    std::vector<Index> shared;
    for (Index first = 0; first < count * part_features; first += part_features)
      shared.insert(shared.end(), {first + part_best, first + part_spread});
    const auto [first, width] = evidence_.user_features();
    for (Size f = first; f < first + width; ++f)
      shared.push_back(static_cast<Index>(count * part_features + f));
    return shared;
  }

  /// These two fill `work.best`, and return how many items it has.
  static Index take_listed(const PartScores& part, Work& work) {
    for (Size n = 0; n < part.listed.size(); ++n) work.best[n].row = part.listed[n];
    return static_cast<Index>(part.listed.size());
  }

  static Index take_best(const PartScores& part, const std::vector<Index>* among, Index most, Work& work) {
    const float least = part.has_vectors() ? -infinity<float> : 1e-20F;  // Any less only breaks ties.
    select_best(static_cast<Index>(work.places.size()), part.row, among, {work.best.data(), most}, least);
    Index count = 0;
    while (count < most && work.best[count].row != no_index) ++count;
    return count;
  }

  void add_candidates(Index count, Size column, Work& work) const {
    for (Index rank = 0; rank < count; ++rank) {
      Index& place = work.places[work.best[rank].row];
      if (place == no_index) {
        place = static_cast<Index>(work.items.size());
        work.items.push_back(work.best[rank].row);
        work.ranks.resize(work.ranks.size() + 2 * parts());
      }
      work.ranks[2 * parts() * place + column] = rank_values_[rank];
    }
  }

  [[nodiscard]] Index each_new() const { return new_items_.empty() ? 0 : each_ / 5; }
  [[nodiscard]] Size parts() const { return std::ssize(has_vectors_); }

  NetworkInputs inputs_;
  Index each_, features_;
  Evidence evidence_;
  Network network_;
  /// Only a part that has learned from features can tell new items apart.
  std::vector<bool> has_vectors_, knows_new_;
  std::vector<char> is_new_;
  std::vector<Index> new_items_;
  std::vector<float> rank_values_;
};

}  // namespace drrec::detail
