#pragma once

#include <cstdint>

#include "drrec/backend/detail/stepwise_random.hpp"
#include "drrec/graph/adjacency.hpp"

namespace drrec {

/// The random stream of a `NegativeSampler`.
struct NegativeSamplerOptions {
  std::uint64_t seed = 1;  ///< Samplers with the same seed draw the same items at the same step.
};

namespace detail {

/// Draws a rank among the unseen items and finds the item that has it, which avoids rejection sampling.
struct DrawUnseen {
  Pattern seen;
  Index per_user;  ///< 0: one for each edge.
  Stepwise<Random> stream;
  Size skipped;  ///< The draws of the ranks before this one.
  Index* negatives;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index user) const {
    const Index degree = seen.length(user), unseen = seen.cols - degree;
    const Index count = per_user > 0 ? per_user : degree;
    const Size first = per_user > 0 ? Size{user} * per_user : seen.offsets[user];
    Index* drawn = negatives + first;
    if (unseen == 0) return lanes.each_index(count, [&](Index k) { drawn[k] = no_index; });
    const Random random = stream.get();
    lanes.absent(
        seen.picks(user), count, [&](Size k) { return random.below(skipped + first + k, unseen); }, drawn);
  }
};

struct DrawUniform {
  Stepwise<Random> stream;
  Index bound;
  Index* drawn;
  DRREC_HOST_DEVICE void operator()(Size k) const { drawn[k] = stream.get().below(k, bound); }
};

/// How many negatives each user has in an array that holds a row of them for each.
inline Index negatives_per_user(Size negatives, Index users) {
  require(users == 0 ? negatives == 0 : negatives > 0 && negatives % users == 0,
          "negatives must hold the same ", "number of items, at least 1, for each of the ", users,
          " users, and holds ", negatives);
  return users == 0 ? 1 : to_index("negatives", negatives) / users;
}

}  // namespace detail

/// Uniform negative items, with replacement. Each call is a pure function of the seed and `step`, and
/// overwrites `negatives`. A user who has every item gets `no_index`, which the losses skip.
template <Backend B>
class NegativeSampler {
 public:
  /// It keeps no state between calls, so a checkpoint needs nothing from it.
  explicit NegativeSampler(B& backend, NegativeSamplerOptions options = {})
      : backend_(&backend), seed_(options.seed) {}

  /// For each edge, an item that its user has not seen.
  template <std::floating_point T>
  void per_edge(const NormalizedAdjacency<B, T>& graph, Size step, SpanOn<Index, B> negatives) const {
    detail::require_size("NegativeSampler: negatives", negatives, graph.edges());
    backend_->for_each_row(graph.data().each_user(16),
                           detail::DrawUnseen{graph.data().seen.view(), 0, random(step),
                                              graph.data().all_edges.first, negatives.data()});
  }

  /// For each user in turn, `negatives.size() / graph.users()` items that they have not seen.
  template <std::floating_point T>
  void per_user(const NormalizedAdjacency<B, T>& graph, Size step, SpanOn<Index, B> negatives) const {
    const Index count = detail::negatives_per_user(negatives.size(), graph.users());
    backend_->for_each_row(detail::Work<T>{graph.users(), Size{16} * count},
                           detail::DrawUnseen{graph.data().seen.view(), count, random(step),
                                              graph.data().all_users.first * count, negatives.data()});
  }

  /// Draws from all `items` items, seen or not, for a whole batch to share.
  void shared(Index items, Size step, SpanOn<Index, B> negatives) const {
    detail::require(items > 0 || negatives.empty(), "NegativeSampler: there is no item to draw");
    backend_->for_each(negatives.size(), detail::DrawUniform{random(step), items, negatives.data()});
  }

 private:
  [[nodiscard]] detail::Stepwise<detail::Random> random(Size step) const {
    return detail::stepwise_random(*backend_, seed_, detail::Purpose::negatives, step);
  }

  B* backend_;
  std::uint64_t seed_;
};

}  // namespace drrec
