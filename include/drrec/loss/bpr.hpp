#pragma once

#include <algorithm>

#include "drrec/backend/deferred_sum.hpp"
#include "drrec/backend/detail/halved_copy.hpp"
#include "drrec/graph/adjacency.hpp"
#include "drrec/optim/row_gradient.hpp"

namespace drrec {

/// The temperature and the precision of a `BprLoss`.
struct BprOptions {
  double tau = 1;  ///< The temperature, by which score differences are divided. 1 is the usual BPR.
  Precision precision = Precision::full;  ///< Over a graph.
  /// What `NegativeSampler::per_edge` was given. It changes only the time of the loss.
  Index shared_by = 1;
};

/// A mini-batch for BPR: user k prefers item `positives[k]` to item `negatives[k]`.
template <Backend B>
struct Triples {
  SpanOn<const Index, B> users;      ///< Rows of the users' table. All three arrays have the same size.
  SpanOn<const Index, B> positives;  ///< Rows of the items' table.
  SpanOn<const Index, B> negatives;  ///< Rows of the items' table, or `no_index` to skip the triple.
};

namespace detail {

/// The pairs of one user.
template <std::floating_point T>
struct UserPairs {
  const T* user;
  Index first;
  Picks positives, negatives;
  T* d_user;
};

/// BPR on a run of rows, each of which has some pairs of one user. The arithmetic is one loop over all pairs
/// of the run, whose items are still in the cache for the gradient. It stores each pair's coefficients.
template <std::floating_point T>
struct BprPairs {
  Table<const T> items;
  const Index* negatives;
  Index rows, run;
  T inverse_tau;
  T scale;           ///< 1 / (tau pairs).
  T* pull;           ///< The gradient of each positive score.
  T* push;           ///< The gradient of each negative score.
  T* terms;          ///< The loss of each run.
  const T* weights;  ///< Of each pair, or null.

  /// The first row of a run does the work of all. `pairs_of(row)` gives the `UserPairs` of a row.
  DRREC_HOST_DEVICE void from(auto lanes, Index row, auto pairs_of) const {
    if (row % run != 0) return;
    const Index end = row + min(run, rows - row), first = pairs_of(row).first;
    Index count = 0;
    for (Index r = row; r < end; ++r) {
      const UserPairs<T> own = pairs_of(r);
      lanes.dots(own.user, items, own.positives, pull + own.first);
      lanes.dots(own.user, items, own.negatives, push + own.first);
      count += own.positives.count;
    }
    T *down = pull + first, *up = push + first;
    const Index* rivals = negatives + first;
    lanes.each_index(count, [=, factor = inverse_tau](Index k) {
      const T margin = (up[k] - down[k]) * factor;
      up[k] = rivals[k] == no_index ? -infinity<T> : margin;
    });
    const T loss = lanes.sum(count, [&](auto at) {
      // softplus(x) and its slope, with no positive exponent.
      const auto x = at(up), power = exp(-abs(x)), denominator = T(1) + power;
      auto slope = scale * if_positive(x, at.zero() + T(1), power) / denominator;
      auto term = max(x, T(0)) + log(denominator);
      if (weights != nullptr) {
        slope = slope * at(weights + first);
        term = term * at(weights + first);
      }
      at.store(up, slope);
      at.store(down, -slope);
      return term;
    });
    lanes.set(terms + row / run, loss);
    for (Index r = row; r < end; ++r) {
      const UserPairs<T> own = pairs_of(r);
      lanes.combine(pull + own.first, items, own.positives, own.d_user, Write::overwrite);
      lanes.combine(push + own.first, items, own.negatives, own.d_user, Write::add);
    }
  }
};

template <std::floating_point T>
struct BprOfUsers {
  BprPairs<T> pairs;
  Pattern pattern;
  Rows<const T> users;
  Rows<T> d_users;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    pairs.from(lanes, row, [&](Index user) {
      const Index first = pattern.offsets[user];
      const Picks positives = pattern.picks(user);
      return UserPairs<T>{users.row(user), first, positives,
                          Picks{pairs.negatives + first, positives.count, positives.readable},
                          d_users.row(user)};
    });
  }
};

template <std::floating_point T>
struct BprOfTriples {
  BprPairs<T> pairs;
  const Index* user_ids;
  const Index* positives;
  Rows<const T> users;
  Rows<T> d_rows;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    pairs.from(lanes, row, [&](Index k) {
      const Size readable = d_rows.rows() - k;
      return UserPairs<T>{users.row(user_ids[k]), k, Picks{positives + k, 1, readable},
                          Picks{pairs.negatives + k, 1, readable}, d_rows.row(k)};
    });
  }
};

/// The gradient of one item of each triple: its coefficient times the user's row.
template <std::floating_point T>
struct BprItemRows {
  const T* coefficients;
  const Index* user_ids;
  Rows<const T> users;
  Rows<T> d_rows;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index k) const {
    const T *user = users.row(user_ids[k]), coefficient = coefficients[k];
    lanes.each(users.cols(), [&](auto at) { at.store(d_rows.row(k), coefficient * at(user)); });
  }
};

}  // namespace detail

/// Bayesian personalised ranking: the mean of softplus((u . negative - u . positive) / tau). A pair whose
/// negative is `no_index` adds nothing, and still counts in the mean.
template <Backend B, std::floating_point T = float>
class BprLoss {
 public:
  /// Throws `OptionError` unless `tau` is positive.
  explicit BprLoss(B& backend, BprOptions options = {})
      : backend_(&backend), tau_(options.tau), precision_(options.precision), shared_(options.shared_by > 1) {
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
    const auto& data = graph.data();
    backend_->for_each_row(
        data.each_user(4 * Size{out.cols()}),
        detail::BprOfUsers<T>{prepare(halved_.of(*backend_, precision_, rows.items), negatives,
                                      data.all_edges.total, graph.users(), data.event_weights.data()),
                              data.edges.view(), rows.users, d_rows.users});
    // A pair's two coefficients are opposite, so `pull_` can be reused for `push_` in the items' order.
    data.arrange(*backend_, data.by_item, false, {push_.data()}, pull_);
    const detail::Table<const T> users = halved_.of(*backend_, precision_, rows.users);
    data.by_item.multiply(*backend_, pull_, users, d_rows.items, {}, -1);
    backend_->scatter_add(detail::ScatterAdd<T>{graph.edges(), negatives.data(), push_.data(), users,
                                                d_rows.items, graph.edge_users().data(), 1, shared_});
    return {*backend_, terms_, mean_factor(data.all_edges.total)};
  }

  /// Over a mini-batch, with no graph. Overwrites `d_users` and `d_items`, whose shapes are those of the
  /// tables.
  DeferredSum<B, T> forward_backward(Triples<B> triples, MatrixOn<const T, B> users,
                                     MatrixOn<const T, B> items, MatrixOn<T, B> d_users,
                                     MatrixOn<T, B> d_items) {
    const Index count = checked_count(triples, users, items), width = users.cols();
    detail::require_shape("BprLoss: d_users", d_users, users.rows(), width);
    detail::require_shape("BprLoss: d_items", d_items, items.rows(), width);
    detail::require_apart("BprLoss: d_users", d_users, users, items);
    detail::require_apart("BprLoss: d_items", d_items, users, items, d_users);
    d_rows_.resize(count, width);
    score(triples, users, items, d_rows_);
    const Index* ids = triples.users.data();
    detail::zero_rows(*backend_, d_users);
    detail::zero_rows(*backend_, d_items);
    using Scatter = detail::ScatterAdd<T>;
    backend_->scatter_add(Scatter{count, ids, nullptr, d_rows_.view(), d_users});
    backend_->scatter_add(Scatter{count, triples.positives.data(), pull_.data(), users, d_items, ids});
    backend_->scatter_add(Scatter{count, triples.negatives.data(), push_.data(), users, d_items, ids});
    return {*backend_, terms_, mean_factor(count)};
  }

  /// The same with sparse gradients, whose time does not grow with the tables. It appends a row to `d_users`
  /// and two to `d_items` for each triple. The row of a missing negative is numbered `no_index`.
  DeferredSum<B, T> forward_backward(Triples<B> triples, MatrixOn<const T, B> users,
                                     MatrixOn<const T, B> items, RowGradient<B, T>& d_users,
                                     RowGradient<B, T>& d_items) {
    const Index count = checked_count(triples, users, items), width = users.cols();
    const auto append = [&](RowGradient<B, T>& gradient, SpanOn<const Index, B> ids) {
      const auto block = gradient.append(count, width);
      backend_->copy(block.rows.data(), ids.data(), count * sizeof(Index));
      return block.values;
    };
    const auto append_items = [&](SpanOn<const Index, B> ids, const Buffer<T, B>& coefficients) {
      backend_->for_each_row(
          detail::Work<T>{count, width},
          detail::BprItemRows<T>{coefficients.data(), triples.users.data(), users, append(d_items, ids)});
    };
    score(triples, users, items, append(d_users, triples.users));
    append_items(triples.positives, pull_);
    append_items(triples.negatives, push_);
    return {*backend_, terms_, mean_factor(count)};
  }

 private:
  static Index checked_count(Triples<B> triples, MatrixOn<const T, B> users, MatrixOn<const T, B> items) {
    const Index count = detail::to_index("BprLoss: triples", triples.users.size());
    detail::require_size("BprLoss: positives", triples.positives, count);
    detail::require_size("BprLoss: negatives", triples.negatives, count);
    detail::require_shape("BprLoss: users", users, users.rows(), users.cols());
    detail::require_shape("BprLoss: items", items, items.rows(), users.cols());
    detail::require_indices("BprLoss: users", triples.users, 0, users.rows());
    detail::require_indices("BprLoss: positives", triples.positives, 0, items.rows());
    detail::require_indices("BprLoss: negatives", triples.negatives, no_index, items.rows());
    return count;
  }

  /// Stores each triple's loss and coefficients, and its user's gradient in a row of `d_rows`.
  void score(Triples<B> triples, detail::Rows<const T> users, detail::Rows<const T> items,
             detail::Rows<T> d_rows) {
    backend_->for_each_row(
        detail::Work<T>{d_rows.rows(), 4 * Size{users.cols()}},
        detail::BprOfTriples<T>{prepare(items, triples.negatives, d_rows.rows(), d_rows.rows()),
                                triples.users.data(), triples.positives.data(), users, d_rows});
  }

  static double mean_factor(Size pairs) { return 1.0 / detail::max<Size>(pairs, 1); }

  /// The mean is over `all_pairs`, which counts those of the other ranks too.
  detail::BprPairs<T> prepare(detail::Table<const T> items, SpanOn<const Index, B> negatives, Size all_pairs,
                              Index rows, const T* weights = nullptr) {
    // On the CPU, a run's items fill about the first-level cache. A GPU needs a warp for each row.
    const Size values = std::max<Size>(negatives.size() / std::max(rows, 1), 1) * std::max(items.cols(), 1);
    const auto run = static_cast<Index>(std::same_as<typename B::Space, Host> ? 1 + 4096 / values : 1);
    pull_.resize(negatives.size());
    push_.resize(negatives.size());
    terms_.resize(detail::ceil_div(rows, run));
    return {items,
            negatives.data(),
            rows,
            run,
            static_cast<T>(1 / tau_),
            static_cast<T>(mean_factor(all_pairs) / tau_),
            pull_.data(),
            push_.data(),
            terms_.data(),
            weights};
  }

  B* backend_;
  double tau_;
  Precision precision_;
  bool shared_;
  detail::HalvedCopy<B, T> halved_;
  Buffer<T, B> pull_, push_, terms_;
  Matrix<T, B> d_rows_;
};

}  // namespace drrec
