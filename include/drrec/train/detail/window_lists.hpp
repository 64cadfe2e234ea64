#pragma once

#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>
#include <vector>

#include "drrec/registry/ranking_examples.hpp"
#include "drrec/serve/recommender.hpp"
#include "drrec/train/fit_options.hpp"

/// Collects a ranker's candidates for held-out users, and scores a network on them without serving it.
namespace drrec::detail {

/// Appends the lists that hold a truth item. The others could teach nothing, and score 0 in any order.
DRREC_COLD inline void collect_lists(const Recommender& ranker, const Holdout& holdout, Index window,
                                     std::deque<RankingExamples::List>& lists,
                                     const std::function<void(double)>& progress) {
  constexpr Index at_once = 256;
  const Queries& queries = holdout.queries();
  const Csr excluded = queries.excluded.as_sets();
  for (Index first = 0; first < queries.size(); first += at_once) {
    progress(1.0 * first / queries.size());
    const Candidates found =
        ranker.candidates(queries.slice(first, std::min(at_once, queries.size() - first)));
    const Size width = std::ssize(found.features) / std::max(found.items.entries(), 1);
    for (Index n = 0; n < found.items.rows(); ++n) {
      const Index query = first + n;
      RankingExamples::List list{window, holdout.users()[query], holdout.truth_size(query), 0, {}, {}};
      const Span<const Index> truth = holdout.truth().row(query), items = found.items.row(n);
      for (Index c = 0; c < items.size(); ++c) {
        if (std::ranges::binary_search(truth, items[c])) list.hits.push_back(c);
      }
      if (list.hits.empty() || queries.is_cold(query)) continue;
      for (const Index item : truth)
        list.reachable += std::ranges::binary_search(excluded.row(query), item) ? 0 : 1;
      const float* values = found.features.data() + found.items.offsets()[n] * width;
      list.features.resize(items.size() * width);
      std::transform(values, values + list.features.size(), list.features.begin(), [](float value) {
        return static_cast<std::int16_t>(
            std::clamp(value * RankingExamples::steps + std::copysign(0.5F, value), -32767.F, 32767.F));
      });
      lists.push_back(std::move(list));
    }
  }
}

/// The monitored metric of a list of candidates with these scores. A tie goes to the earlier one.
inline double metric_of_hits(Span<const float> scores, const std::vector<Index>& hits, Index truth_size,
                             const FitOptions& monitor) {
  const auto gain = [&](Index rank) { return monitor.watch == Watch::ndcg ? 1 / std::log2(rank + 1.0) : 1; };
  double sum = 0, ideal = 0;
  for (const Index hit : hits) {
    Index rank = 0;
    for (Size c = 0; c <= hit; ++c) rank += scores[c] >= scores[hit] ? 1 : 0;
    for (Size c = hit + 1; c < scores.size(); ++c) rank += scores[c] > scores[hit] ? 1 : 0;
    if (rank >= 1 && rank <= monitor.k) sum += gain(rank);
  }
  if (sum == 0 || monitor.watch == Watch::recall) return sum / truth_size;
  for (Index rank = 1; rank <= std::min(truth_size, monitor.k); ++rank) ideal += gain(rank);
  return sum / ideal;
}

/// Each list's metric under a network. `held` is empty, or has for each feature a value that replaces it, or
/// NaN.
inline std::vector<double> metrics_under(const Tensors& tensors, const RankingExamples& examples,
                                         const FitOptions& monitor, const std::vector<float>& held = {}) {
  const Network network(tensors, examples.features);
  std::vector<double> each;
  each.reserve(examples.lists.size());
  for (const RankingExamples::List* list : examples.lists) {
    const std::vector<float> scores = network.score(examples.size_of(*list), [&](Size c, Index f) {
      return held.empty() || std::isnan(held[f]) ? examples.value(*list, c, f) : held[f];
    });
    each.push_back(metric_of_hits(scores, list->hits, list->wanted, monitor));
  }
  return each;
}

/// The same in the order of one part alone.
DRREC_COLD inline std::vector<double> metrics_of_part(Size part, const RankingExamples& examples,
                                                      const FitOptions& monitor) {
  std::vector<float> weights(examples.features + 1);
  weights[part * part_features + part_rank] = 1;
  Tensors network;
  network.add("network.weights", weights, {1, std::ssize(weights)});
  network.add("network.output", std::vector<float>());
  return metrics_under(network, examples, monitor);
}

}  // namespace drrec::detail
