#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <functional>
#include <numeric>
#include <optional>
#include <vector>

#include "drrec/eval/detail/by_popularity.hpp"
#include "drrec/eval/holdout.hpp"

namespace drrec {

/// The quality of lists cut at k, as fractions. All but `coverage` are means over users.
struct Metrics {
  Index k = 0;           ///< The length at which the lists were cut.
  double ndcg = 0;       ///< The ideal list has min(k, truth) hits.
  double recall = 0;     ///< Hits / truth.
  double precision = 0;  ///< Hits / k.
  double hit = 0;        ///< 1 for a list with a hit.
  double coverage = 0;   ///< The share of the catalogue that is in some list.

  /// Recall within the most popular items, which hold a third of the training events. It is a mean over the
  /// users with a truth item in that group, and empty if there are none.
  std::optional<double> head_recall;
  /// The same for the moderately popular items, which hold the next third.
  std::optional<double> middle_recall;
  std::optional<double> tail_recall;  ///< The same for the least popular items, which hold the last third.
};

/// The terms of the means in `Metrics`, for one user.
struct UserMetrics {
  double ndcg = 0;       ///< The list's DCG over that of an ideal list.
  double recall = 0;     ///< Hits / the user's truth items.
  double precision = 0;  ///< Hits / k.
  double hit = 0;        ///< 1 if the list has a hit, and otherwise 0.
};

/// Anything that makes lists: the models of this library, or an adapter to another.
template <class M>
concept Ranker = requires(M& model, const Queries& queries, Index k) {
  { model.recommend(queries, k) } -> std::same_as<Rankings>;
};

namespace detail {

/// With `on_progress`, a large batch is ranked in parts of some 4 billion scores, which take seconds each.
template <Ranker M>
Rankings rank_in_parts(M& model, const Queries& queries, Index k,
                       const std::function<void(double)>& on_progress) {
  const Size at_once = std::max<Size>(1024, (Size{1} << 32) / std::max(queries.histories.cols(), 1));
  if (!on_progress || queries.size() <= at_once) return model.recommend(queries, k);
  Rankings all{Csr(queries.histories.cols()), {}};
  for (Index first = 0; first < queries.size(); first = all.items.rows()) {
    on_progress(1.0 * first / queries.size());
    const Rankings part = model.recommend(
        queries.slice(first, static_cast<Index>(std::min<Size>(at_once, queries.size() - first))), k);
    for (Index q = 0; q < part.items.rows(); ++q) all.items.push_row(part.items.row(q));
    all.scores.insert(all.scores.end(), part.scores.begin(), part.scores.end());
  }
  return all;
}

/// Each item's group: 0 (head), 1 (middle) or 2 (tail). With all events sorted by falling item popularity, it
/// is the third in which the item's first event lies.
inline std::vector<std::uint8_t> popularity_groups(Span<const Index> counts) {
  const Size total = std::accumulate(counts.begin(), counts.end(), Size{0});
  std::vector<std::uint8_t> groups(counts.size());
  Size before = 0;
  for (const Index item : by_popularity(counts)) {
    groups[item] = static_cast<std::uint8_t>(before < total ? 3 * before / total : 2);
    before += counts[item];
  }
  return groups;
}

/// A mean that is bitwise independent of the order of its terms, so that renumbering users changes nothing.
class Mean {
 public:
  void add(double term) {
    ++count_;
    if (term != 0) terms_.push_back(term);
  }

  /// Over the terms of all `ranks`.
  [[nodiscard]] std::optional<double> value(const Ranks& ranks = {}) {
    std::ranges::sort(terms_);
    std::array totals{std::accumulate(terms_.begin(), terms_.end(), 0.0), static_cast<double>(count_)};
    ranks.reduce(totals);
    return totals[1] > 0 ? std::optional(totals[0] / totals[1]) : std::nullopt;
  }

 private:
  std::vector<double> terms_;
  Size count_ = 0;
};

}  // namespace detail

/// Scores the first k items of each list. `lists` has a row for each of the holdout's queries, without
/// repeats. `each_user`, if given, receives each user's metrics.
inline Metrics score_lists(const Csr& lists, const Holdout& holdout, Index k,
                           std::vector<UserMetrics>* each_user = nullptr) {
  const Csr& truth = holdout.truth();
  detail::require_count("k", k, 1);
  detail::require(lists.rows() == truth.rows() && lists.cols() == truth.cols(), "score_lists: lists must be ",
                  truth.rows(), " x ", truth.cols(), ", not ", lists.rows(), " x ", lists.cols());
  if (each_user != nullptr) each_user->clear();
  const auto groups = detail::popularity_groups(holdout.item_counts());
  const auto gain = [](Size place) { return 1 / std::log2(static_cast<double>(place) + 2); };
  std::vector<double> ideal{0};
  std::vector<Index> last_listed(truth.cols(), no_index);
  detail::Mean ndcg, recall, precision, hit;
  std::array<detail::Mean, 3> group_recall;
  for (Index q = 0; q < lists.rows(); ++q) {
    std::array<double, 3> found{}, wanted{};
    double discounted = 0;
    for (Size place = 0; place < std::min<Size>(k, lists.row(q).size()); ++place) {
      const Index item = lists.row(q)[place];
      detail::require(last_listed[item] != q, "score_lists: list ", q, " holds item ", item, " twice");
      last_listed[item] = q;
      if (!std::ranges::binary_search(truth.row(q), item)) continue;
      ++found[groups[item]];
      discounted += gain(place);
    }
    const Index best = std::min(k, holdout.truth_size(q));
    while (std::ssize(ideal) <= best) ideal.push_back(ideal.back() + gain(std::ssize(ideal) - 1));
    const double hits = found[0] + found[1] + found[2];
    const UserMetrics own{discounted / ideal[best], hits / holdout.truth_size(q), hits / k,
                          hits > 0 ? 1.0 : 0.0};
    ndcg.add(own.ndcg);
    recall.add(own.recall);
    precision.add(own.precision);
    hit.add(own.hit);
    if (each_user != nullptr) each_user->push_back(own);
    for (const Index item : truth.row(q)) ++wanted[groups[item]];
    for (std::size_t g = 0; g < 3; ++g) {
      if (wanted[g] > 0) group_recall[g].add(found[g] / wanted[g]);
    }
  }
  const Ranks& ranks = holdout.ranks();
  ranks.reduce(last_listed, Ranks::Op::max);
  const auto listed = static_cast<double>(truth.cols() - std::ranges::count(last_listed, no_index));
  return {k,
          ndcg.value(ranks).value_or(0),
          recall.value(ranks).value_or(0),
          precision.value(ranks).value_or(0),
          hit.value(ranks).value_or(0),
          listed / std::max(truth.cols(), 1),
          group_recall[0].value(ranks),
          group_recall[1].value(ranks),
          group_recall[2].value(ranks)};
}

/// Ranks the whole catalogue for the holdout's users, and scores the lists.
template <Ranker M>
Metrics evaluate(M& model, const Holdout& holdout, Index k) {
  return score_lists(model.recommend(holdout.queries(), k).items, holdout, k);
}

}  // namespace drrec
