#pragma once

#include "drrec/backend/deferred_sum.hpp"
#include "drrec/backend/detail/halved_copy.hpp"
#include "drrec/graph/adjacency.hpp"
#include "drrec/optim/row_gradient.hpp"

namespace drrec {

/// The temperature and the precision of a `BprLoss`.
struct BprOptions {
  double tau = 1;  ///< The temperature, by which score differences are divided. 1 is the usual BPR.
  Precision precision = Precision::full;  ///< Over a graph.
};

/// A mini-batch for BPR: user k prefers item `positives[k]` to item `negatives[k]`.
template <Backend B>
struct Triples {
  SpanOn<const Index, B> users;      ///< Rows of the users' table. All three arrays have the same size.
  SpanOn<const Index, B> positives;  ///< Rows of the items' table.
  SpanOn<const Index, B> negatives;  ///< Rows of the items' table, or `no_index` to skip the triple.
};

namespace detail {

/// BPR on some pairs of one user. Stores each pair's coefficients for the items' gradient.
template <std::floating_point T>
struct BprPairs {
  Table<const T> items;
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
      : backend_(&backend), tau_(options.tau), precision_(options.precision) {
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
        detail::BprOfUser<T>{prepare(halved_.of(*backend_, precision_, rows.items), graph.edges(),
                                     data.all_edges.total, graph.users(), data.event_weights.data()),
                             data.edges.view(), negatives.data(), rows.users, d_rows.users});
    // A pair's two coefficients are opposite, so `pull_` can be reused for `push_` in the items' order.
    data.arrange(*backend_, data.by_item, false, {push_.data()}, pull_);
    const detail::Table<const T> users = halved_.of(*backend_, precision_, rows.users);
    data.by_item.multiply(*backend_, pull_, users, d_rows.items, {}, -1);
    backend_->scatter_add(detail::ScatterAdd<T>{graph.edges(), negatives.data(), push_.data(), users,
                                                d_rows.items, graph.edge_users().data()});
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
    backend_->for_each_row(detail::Work<T>{d_rows.rows(), 4 * Size{users.cols()}},
                           detail::BprOfTriple<T>{prepare(items, d_rows.rows(), d_rows.rows(), d_rows.rows()),
                                                  triples.users.data(), triples.positives.data(),
                                                  triples.negatives.data(), users, d_rows});
  }

  static double mean_factor(Size pairs) { return 1.0 / detail::max<Size>(pairs, 1); }

  /// The mean is over `all_pairs`, which counts those of the other ranks too.
  detail::BprPairs<T> prepare(detail::Table<const T> items, Index pairs, Size all_pairs, Index rows,
                              const T* weights = nullptr) {
    pull_.resize(pairs);
    push_.resize(pairs);
    terms_.resize(rows);
    return {items,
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
  detail::HalvedCopy<B, T> halved_;
  Buffer<T, B> pull_, push_, terms_;
  Matrix<T, B> d_rows_;
};

}  // namespace drrec
