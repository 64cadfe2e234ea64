#pragma once

#include "drrec/backend/deferred_sum.hpp"
#include "drrec/graph/adjacency.hpp"

namespace drrec {

struct BprOptions {
  double tau = 1;
};

/// A mini-batch for BPR: user k prefers item `positives[k]` to item `negatives[k]`.
template <Backend B>
struct Triples {
  SpanOn<const Index, B> users;
  SpanOn<const Index, B> positives;
  SpanOn<const Index, B> negatives;
};

namespace detail {

/// BPR on some pairs of one user. Stores each pair's coefficients for the items' gradient.
template <std::floating_point T>
struct BprPairs {
  Rows<const T> items;
  T inverse_tau;
  T scale;           ///< 1 / (tau pairs).
  T* pull;           ///< The gradient of each positive score.
  T* push;           ///< The gradient of each negative score.
  T* terms;          ///< The loss of each row.
  const T* weights;  ///< Of each pair, or null.

  DRREC_HOST_DEVICE void run(auto lanes, Index row, const T* user, Index first, Picks positives,
                             Picks negatives, T* d_user) const {
    T *down = pull + first, *up = push + first;
    lanes.dots(user, items, positives, down);
    lanes.dots(user, items, negatives, up);
    lanes.each_index(positives.count, [&](Index k) {
      const T margin = (up[k] - down[k]) * inverse_tau;
      up[k] = negatives.ids[k] == no_index ? -infinity<T> : margin;
    });
    const T loss = lanes.sum(positives.count, [&](auto at) {
      // softplus(x) and its slope, with no positive exponent.
      const auto x = at(up), denominator = T(1) + exp(-abs(x));
      auto slope = scale * exp(min(x, T(0))) / denominator, term = max(x, T(0)) + log(denominator);
      if (weights != nullptr) {
        slope = slope * at(weights + first);
        term = term * at(weights + first);
      }
      at.store(up, slope);
      at.store(down, -slope);
      return term;
    });
    lanes.set(terms + row, loss);
    lanes.combine(down, items, positives, d_user, Write::overwrite);
    lanes.combine(up, items, negatives, d_user, Write::add);
  }
};

template <std::floating_point T>
struct BprOfUser {
  BprPairs<T> pairs;
  Pattern pattern;
  const Index* negatives;
  Rows<const T> users;
  Rows<T> d_users;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index user) const {
    const Index first = pattern.offsets[user];
    const Picks positives = pattern.picks(user);
    pairs.run(lanes, user, users.row(user), first, positives,
              Picks{negatives + first, positives.count, positives.readable}, d_users.row(user));
  }
};

template <std::floating_point T>
struct BprOfTriple {
  BprPairs<T> pairs;
  const Index* user_ids;
  const Index* positives;
  const Index* negatives;
  Rows<const T> users;
  Rows<T> d_rows;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index k) const {
    const Size readable = d_rows.rows() - k;
    pairs.run(lanes, k, users.row(user_ids[k]), k, Picks{positives + k, 1, readable},
              Picks{negatives + k, 1, readable}, d_rows.row(k));
  }
};

}  // namespace detail

/// Bayesian personalised ranking: the mean of softplus((u . negative - u . positive) / tau). A pair whose
/// negative is `no_index` adds nothing, and still counts in the mean.
template <Backend B, std::floating_point T = float>
class BprLoss {
 public:
  explicit BprLoss(B& backend, BprOptions options = {}) : backend_(&backend), tau_(options.tau) {
    detail::require_positive("tau", tau_);
  }

  /// Over all edges of the plain graph, with one negative for each, and weighted by any event weights.
  /// Overwrites `d_out`.
  DeferredSum<B, T> forward_backward(const NormalizedAdjacency<B, T>& graph, SpanOn<const Index, B> negatives,
                                     NodeView<const T, B> out, NodeView<T, B> d_out) {
    const auto rows = detail::split(graph, "BprLoss: out", out, out.cols());
    const auto d_rows = detail::split(graph, "BprLoss: d_out", d_out, out.cols());
    detail::require_apart("BprLoss: d_out", d_rows, rows);
    detail::require_size("BprLoss: negatives", negatives, graph.edges());
    detail::require_indices("BprLoss: negatives", negatives, no_index, graph.items());
    const auto& plain = graph.data().plain;
    backend_->for_each_row(
        plain.by_user.work(4 * Size{out.cols()}),
        detail::BprOfUser<T>{
            prepare(rows.items, graph.edges(), graph.users(), graph.data().event_weights.data()),
            plain.by_user.pattern.view(), negatives.data(), rows.users, d_rows.users});
    // A pair's two coefficients are opposite, so `pull_` can be reused for `push_` in the items' order.
    plain.by_item.arrange(*backend_, push_.data(), pull_);
    plain.by_item.multiply(*backend_, pull_.data(), rows.users, d_rows.items, {}, -1);
    backend_->scatter_add(detail::ScatterAdd<T>{graph.edges(), negatives.data(), push_.data(), rows.users,
                                                d_rows.items, graph.edge_users().data()});
    return {*backend_, terms_, mean_factor(graph.edges())};
  }

  /// Over a mini-batch, with no graph. Overwrites `d_users` and `d_items`, whose shapes are those of the
  /// tables.
  DeferredSum<B, T> forward_backward(Triples<B> triples, MatrixOn<const T, B> users,
                                     MatrixOn<const T, B> items, MatrixOn<T, B> d_users,
                                     MatrixOn<T, B> d_items) {
    const Index count = detail::to_index("BprLoss: triples", triples.users.size()), width = users.cols();
    detail::require_size("BprLoss: positives", triples.positives, count);
    detail::require_size("BprLoss: negatives", triples.negatives, count);
    detail::require_shape("BprLoss: users", users, users.rows(), width);
    detail::require_shape("BprLoss: items", items, items.rows(), width);
    detail::require_shape("BprLoss: d_users", d_users, users.rows(), width);
    detail::require_shape("BprLoss: d_items", d_items, items.rows(), width);
    detail::require_apart("BprLoss: d_users", d_users, users, items);
    detail::require_apart("BprLoss: d_items", d_items, users, items, d_users);
    detail::require_indices("BprLoss: users", triples.users, 0, users.rows());
    detail::require_indices("BprLoss: positives", triples.positives, 0, items.rows());
    detail::require_indices("BprLoss: negatives", triples.negatives, no_index, items.rows());
    d_rows_.resize(count, width);
    const Index* ids = triples.users.data();
    backend_->for_each_row(detail::Work<T>{count, 4 * Size{width}},
                           detail::BprOfTriple<T>{prepare(items, count, count), ids, triples.positives.data(),
                                                  triples.negatives.data(), users, d_rows_});
    detail::zero_rows(*backend_, d_users);
    detail::zero_rows(*backend_, d_items);
    using Scatter = detail::ScatterAdd<T>;
    backend_->scatter_add(Scatter{count, ids, nullptr, d_rows_, d_users});
    backend_->scatter_add(Scatter{count, triples.positives.data(), pull_.data(), users, d_items, ids});
    backend_->scatter_add(Scatter{count, triples.negatives.data(), push_.data(), users, d_items, ids});
    return {*backend_, terms_, mean_factor(count)};
  }

 private:
  static double mean_factor(Index pairs) { return 1.0 / detail::max(pairs, 1); }

  detail::BprPairs<T> prepare(detail::Rows<const T> items, Index pairs, Index rows,
                              const T* weights = nullptr) {
    pull_.resize(pairs);
    push_.resize(pairs);
    terms_.resize(rows);
    return {items,
            static_cast<T>(1 / tau_),
            static_cast<T>(mean_factor(pairs) / tau_),
            pull_.data(),
            push_.data(),
            terms_.data(),
            weights};
  }

  B* backend_;
  double tau_;
  Buffer<T, B> pull_, push_, terms_;
  Matrix<T, B> d_rows_;
};

}  // namespace drrec
