#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "drrec/core/csr.hpp"
#include "drrec/core/detail/random.hpp"

namespace drrec::detail {

inline constexpr Index user_cluster_count = 16;

/// Each user's cluster, by spherical k-means on their items, from a random start.
DRREC_COLD inline std::vector<Index> user_clusters(const Csr& events, std::uint64_t seed) {
  using Scores = std::array<float, user_cluster_count>;
  const Random random(seed, Purpose::user_clusters);
  std::vector<Index> clusters(events.rows());
  for (Index user = 0; user < events.rows(); ++user) clusters[user] = random.below(user, user_cluster_count);
  std::vector<Scores> centres;  // By item. They hold counts, whose sums are exact on every machine.
  for (int round = 0; round < 20; ++round) {
    centres.assign(events.cols(), {});
    for (Index user = 0; user < events.rows(); ++user) {
      for (const Index item : events.row(user)) ++centres[item][clusters[user]];
    }
    std::array<double, user_cluster_count> squares{};
    for (const Scores& counts : centres) {
      for (Index c = 0; c < user_cluster_count; ++c) squares[c] += double{counts[c]} * counts[c];
    }
    for (Index user = 0; user < events.rows(); ++user) {
      std::array<double, user_cluster_count> scores{};
      for (const Index item : events.row(user)) {
        for (Index c = 0; c < user_cluster_count; ++c) scores[c] += centres[item][c];
        --scores[clusters[user]];  // Leave out the user's own event, which favours the present cluster.
      }
      for (Index c = 0; c < user_cluster_count; ++c) scores[c] /= std::sqrt(std::max(squares[c], 1.0));
      clusters[user] = static_cast<Index>(std::ranges::max_element(scores) - scores.begin());
    }
  }
  return clusters;
}

/// The cluster of the user of each of some entries of `events`, which are in rising order.
DRREC_COLD inline std::vector<Index> clusters_of_events(const Csr& events, std::vector<Index> entries,
                                                        std::uint64_t seed) {
  const std::vector<Index> clusters = user_clusters(events, seed);
  Index user = 0;
  for (Index& entry : entries) {
    while (entry >= events.offsets()[user + 1]) ++user;
    entry = clusters[user];
  }
  return entries;
}

}  // namespace drrec::detail
