#pragma once

#include <cstdint>
#include <numeric>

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

/// Goes round the items by a fixed stride, so that all are drawn about equally often. Each step has another
/// start and stride, since items that were always drawn together would grow alike.
struct ItemsInTurn {
  static ItemsInTurn of(const Random& random, Index items) {
    Index stride = random.below(-2, items);
    while (std::gcd(stride, items) > 1) ++stride;
    return {items, random.below(-1, items), stride};
  }

  [[nodiscard]] DRREC_HOST_DEVICE Index at(Size draw) const {
    return static_cast<Index>((start + draw % items * stride) % items);
  }
  [[nodiscard]] DRREC_HOST_DEVICE Index after(Index item) const {
    return item >= items - stride ? item - (items - stride) : item + stride;
  }

  Index items, start, stride;
};

struct DrawInTurn {
  Stepwise<ItemsInTurn> order;
  Size skipped;  ///< The draws of the ranks before this one.
  Index* drawn;
  DRREC_HOST_DEVICE void operator()(Size k) const { drawn[k] = order.get().at(skipped + k); }
};

/// Lays a run of `pool` draws along the edges, `shared_by` times over, and then the next run.
struct SpreadOverEdges {
  static constexpr Index pool = 512, chunk = 64;
  static constexpr Size cost = chunk;

  Stepwise<ItemsInTurn> order;
  Index shared_by;
  Size skipped;  ///< The edges of the ranks before this one.
  Index edges;
  Index* negatives;

  /// Chunks are counted from the start of the one that has this rank's first edge.
  DRREC_HOST_DEVICE void operator()(Size place) const {
    const Size first = (skipped / chunk + place) * chunk;
    const ItemsInTurn turns = order.get();
    Index item = turns.at(first / (Size{pool} * shared_by) * pool + first % pool);
    for (Size e = first - skipped; e < min<Size>(first - skipped + chunk, edges);
         ++e, item = turns.after(item)) {
      if (e >= 0) negatives[e] = item;
    }
  }
};

/// Replaces each negative that its user has seen with the one that `DrawUnseen` gives.
struct RedrawSeen {
  DrawUnseen own;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index user) const {
    const Picks seen = own.seen.picks(user);
    const Index first = own.seen.offsets[user], unseen = own.seen.cols - seen.count;
    Index* drawn = own.negatives + first;
    lanes.each_present(seen, seen.count, drawn, [&](Index k) {
      drawn[k] = unseen > 0 ? seen.absent(own.stream.get().below(own.skipped + first + k, unseen)) : no_index;
    });
  }
};

/// The blocks of `size` users that a graph has users of. They are counted over the users of all ranks, so a
/// rank's first and last may be partly another's.
struct UserBlocks {
  template <Backend B, std::floating_point T>
  UserBlocks(const NormalizedAdjacency<B, T>& graph, Index users_in_block)
      : size((require_count("shared_by", users_in_block, 1), users_in_block)),
        users(graph.users()),
        first(graph.data().all_users.first / size),
        lacking(static_cast<Index>(graph.data().all_users.first % size)),
        count(users > 0 ? static_cast<Index>(ceil_div(Size{lacking} + users, size)) : 0) {}

  [[nodiscard]] Index first_user(Index block) const {
    return static_cast<Index>(min<Size>(max<Size>(Size{block} * size - lacking, 0), users));
  }

  /// How many negatives each has, in an array that holds a row of them for each.
  [[nodiscard]] Index share_of(Size negatives) const {
    require(count == 0 ? negatives == 0 : negatives > 0 && negatives % count == 0,
            "negatives must hold the same number of items, at least 1, for each of the ", count,
            size > 1 ? " blocks of users" : " users", ", and holds ", negatives);
    return count == 0 ? 1 : to_index("negatives", negatives) / count;
  }

  Index size, users;
  Size first;
  Index lacking;  ///< The users of the first block that earlier ranks have.
  Index count;
};

}  // namespace detail

/// Uniform negative items. Each call is a pure function of the seed and `step`, and
/// overwrites `negatives`. A user who has every item gets `no_index`, which the losses skip.
template <Backend B>
class NegativeSampler {
 public:
  /// It keeps no state between calls, so a checkpoint needs nothing from it.
  explicit NegativeSampler(B& backend, NegativeSamplerOptions options = {})
      : backend_(&backend), seed_(options.seed) {}

  /// For each edge, an item that its user has not seen. Each is uniform over those. With `shared_by` above 1,
  /// that many edges of nearby users have the same one, so that a loss finds it in the cache.
  template <std::floating_point T>
  void per_edge(const NormalizedAdjacency<B, T>& graph, Size step, SpanOn<Index, B> negatives,
                Index shared_by = 1) const {
    using Spread = detail::SpreadOverEdges;
    detail::require_size("NegativeSampler: negatives", negatives, graph.edges());
    detail::require_count("shared_by", shared_by, 1);
    const auto& data = graph.data();
    const detail::DrawUnseen own{data.seen.view(), 0, random(step), data.all_edges.first, negatives.data()};
    if (shared_by == 1 || negatives.empty()) return backend_->for_each_row(data.each_user(16), own);
    backend_->for_each(
        detail::ceil_div(own.skipped % Spread::chunk + graph.edges(), Spread::chunk),
        Spread{in_turn(step, graph.items()), shared_by, own.skipped, graph.edges(), negatives.data()});
    backend_->for_each_row(data.each_user(16), detail::RedrawSeen{own});
  }

  /// For each user in turn, `negatives.size() / graph.users()` items that they have not seen.
  template <std::floating_point T>
  void per_user(const NormalizedAdjacency<B, T>& graph, Size step, SpanOn<Index, B> negatives) const {
    const Index count = detail::UserBlocks(graph, 1).share_of(negatives.size());
    backend_->for_each_row(detail::Work<T>{graph.users(), Size{16} * count},
                           detail::DrawUnseen{graph.data().seen.view(), count, random(step),
                                              graph.data().all_users.first * count, negatives.data()});
  }

  /// For each block of `shared_by` users in turn, an equal share of `negatives`. They are drawn from all
  /// items, seen or not, and no item is drawn twice before every item has been drawn once.
  template <std::floating_point T>
  void per_block(const NormalizedAdjacency<B, T>& graph, Index shared_by, Size step,
                 SpanOn<Index, B> negatives) const {
    const detail::UserBlocks blocks(graph, shared_by);
    const Index count = blocks.share_of(negatives.size());
    detail::require(graph.items() > 0 || negatives.empty(), "NegativeSampler: there is no item to draw");
    backend_->for_each(negatives.size(), detail::DrawInTurn{in_turn(step, graph.items()),
                                                            blocks.first * count, negatives.data()});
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

  [[nodiscard]] detail::Stepwise<detail::ItemsInTurn> in_turn(Size step, Index items) const {
    return backend_->stepwise([seed = seed_, step, items](Size later) {
      return detail::ItemsInTurn::of({seed, detail::Purpose::negatives, step + later}, items);
    });
  }

  B* backend_;
  std::uint64_t seed_;
};

}  // namespace drrec
