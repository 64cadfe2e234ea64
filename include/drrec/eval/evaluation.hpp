#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "drrec/core/named_values.hpp"
#include "drrec/core/stopwatch.hpp"
#include "drrec/eval/metrics.hpp"

namespace drrec {

/// The metrics of one model on one holdout, at several list lengths.
struct Evaluation {
  std::vector<Metrics> at_each_k;  ///< In the order of `ks`, followed by `also_k` if that is not among them.
  std::vector<std::vector<UserMetrics>> each_user;  ///< For each k.
  double seconds = 0;                               ///< For the ranking and its metrics at one k.

  /// The metrics as "ndcg@20" and so on, then the holdout's counts of users and pairs. If it has both known
  /// and new users, each group also has its own, as "known_ndcg@20" and "new_ndcg@20". A `Recommender` whose
  /// model has a table of items also gets "cold_ndcg@20" and "cold_recall@20", on `Holdout::cold`.
  NamedValues summary;

  Csr lists = {};                 ///< The lists that were scored, at the largest length.
  std::vector<Index> users = {};  ///< Whose they are, as in `Holdout::users`.
};

namespace detail {

/// Lists that are already made, in the shape of a model.
struct GivenLists {
  Csr lists;
  [[nodiscard]] Rankings recommend(const Queries& /*queries*/, Index /*k*/) const { return {lists, {}}; }
};

/// Each ranked user's row of `lists`, without the items that a model of ours could not have put in it.
DRREC_COLD inline Csr rankable(const Csr& lists, const Holdout& holdout) {
  const Csr excluded = holdout.queries().excluded.as_sets();
  Csr ranked(excluded.cols());
  for (Index q = 0; q < excluded.rows(); ++q) {
    const Span<const Index> own = lists.row(holdout.users()[q]);
    std::vector<Index> list(own.begin(), own.end());
    std::erase_if(list, [&](Index item) {
      return item >= ranked.cols() || std::ranges::binary_search(excluded.row(q), item);
    });
    ranked.push_row(list);
  }
  return ranked;
}

DRREC_COLD inline void add_metrics(NamedValues& summary, const Metrics& metrics) {
  const auto add = [&](const char* name, std::optional<double> value) {
    summary.set(sentence(name, '@', metrics.k), value ? Value(*value) : Value());
  };
  add("ndcg", metrics.ndcg);
  add("recall", metrics.recall);
  add("precision", metrics.precision);
  add("hit", metrics.hit);
  add("coverage", metrics.coverage);
  add("head_recall", metrics.head_recall);
  add("middle_recall", metrics.middle_recall);
  add("tail_recall", metrics.tail_recall);
}

/// New users are ranked from most of their held-out events, so their metrics are not comparable with others'.
DRREC_COLD inline void add_groups(NamedValues& summary, const Holdout& holdout, Index k,
                                  const std::vector<UserMetrics>& users) {
  if (holdout.new_users() == 0 || holdout.new_users() == holdout.ranked_users()) return;
  for (const bool known : {true, false}) {
    for (const auto& [name, metric] : {std::pair("ndcg", &UserMetrics::ndcg),
                                       {"recall", &UserMetrics::recall},
                                       {"precision", &UserMetrics::precision},
                                       {"hit", &UserMetrics::hit}}) {
      Mean mean;
      for (std::size_t q = 0; q < users.size(); ++q) {
        if ((holdout.queries().users[q] != no_index) == known) mean.add(users[q].*metric);
      }
      summary.set(sentence(known ? "known_" : "new_", name, '@', k), mean.value(holdout.ranks()).value_or(0));
    }
  }
}

template <Ranker M>
DRREC_COLD void add_cold_metrics(NamedValues& summary, M& model, const Holdout& cold,
                                 const std::vector<Index>& ks) {
  if (ks.empty()) return;
  const Csr lists = model.recommend(cold.queries(), *std::max_element(ks.begin(), ks.end())).items;
  for (const Index k : ks) {
    const Metrics metrics = score_lists(lists, cold, k);
    summary.set(sentence("cold_ndcg@", k), cold.ranked_users() > 0 ? Value(metrics.ndcg) : Value());
    summary.set(sentence("cold_recall@", k), cold.ranked_users() > 0 ? Value(metrics.recall) : Value());
  }
  summary.set("cold_users", cold.ranked_users());
}

}  // namespace detail

/// Ranks once, and scores the lists at each length in `ks`. `also_k`, if given, is scored too but is left out
/// of the summary. `on_progress` is told now and then what share of the users is ranked, and may throw.
template <Ranker M>
Evaluation evaluate_at(M&& model, const Holdout& holdout, const std::vector<Index>& ks, Index also_k = 0,
                       const std::function<void(double)>& on_progress = {}) {
  std::vector<Index> all = ks;
  if (also_k > 0 && std::count(ks.begin(), ks.end(), also_k) == 0) all.push_back(also_k);
  detail::require<OptionError>(!all.empty(), "`k` needs at least one length");
  const Stopwatch watch;
  Rankings lists =
      detail::rank_in_parts(model, holdout.queries(), *std::max_element(all.begin(), all.end()), on_progress);
  Evaluation result;
  for (const Index k : all) {
    result.at_each_k.push_back(score_lists(lists.items, holdout, k, &result.each_user.emplace_back()));
    if (result.seconds == 0) result.seconds = watch.seconds();
    if (result.at_each_k.size() > ks.size()) continue;
    detail::add_metrics(result.summary, result.at_each_k.back());
    detail::add_groups(result.summary, holdout, k, result.each_user.back());
  }
  if constexpr (requires { model.model().table; }) {
    if (model.model().table) detail::add_cold_metrics(result.summary, model, holdout.cold(), ks);
  }
  result.summary.set("users", holdout.ranked_users());
  result.summary.set("new_users", holdout.new_users());
  result.summary.set("unknown_item_pairs", holdout.unknown_items());
  result.summary.set("seen_pairs", holdout.seen_items());
  result.lists = std::move(lists.items);
  result.users.assign(holdout.users().begin(), holdout.users().end());
  return result;
}

}  // namespace drrec
