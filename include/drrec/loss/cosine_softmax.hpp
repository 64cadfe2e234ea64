#pragma once

#include "drrec/backend/deferred_sum.hpp"
#include "drrec/backend/detail/halved_copy.hpp"
#include "drrec/backend/detail/softmax.hpp"
#include "drrec/backend/detail/unit_rows.hpp"
#include "drrec/graph/adjacency.hpp"
#include "drrec/loss/negatives.hpp"

namespace drrec {

/// The temperature and the precision of a `CosineSoftmaxLoss`.
struct CosineSoftmaxOptions {
  double tau = 0.1;                       ///< The temperature, by which cosines are divided.
  Precision precision = Precision::full;  ///< Of the unit vectors that the loss gathers.
};

namespace detail {

/// One user's loss and gradient, on unit vectors. The positives enter only through their sum.
template <std::floating_point T>
struct SoftmaxOfUser {
  Pattern pattern;
  const Index* negatives;
  Index per_user;
  Rows<const T> users;
  Table<const T> items;
  T inverse_tau;
  T inverse_edges;
  T* pull;  ///< The gradient of each edge's cosine.
  T* push;  ///< The gradient of each negative's cosine.
  T* terms;
  Rows<T> d_users;
  const T* event_weights;  ///< Those of the edges and then each user's mean, or null.

  DRREC_HOST_DEVICE void operator()(auto lanes, Index user) const {
    const Size first = Size{user} * per_user;
    const Picks positives = pattern.picks(user);
    const Picks rivals{negatives + first, per_user, Size{pattern.rows} * per_user - first};
    T *down = pull + pattern.offsets[user], *up = push + first, *d_user = d_users.row(user);
    lanes.dots(users.row(user), items, rivals, up);
    lanes.each_index(per_user, [&](Index k) {
      const T logit = up[k] * inverse_tau;
      up[k] = rivals.ids[k] == no_index ? -infinity<T> : logit;
    });
    const T peak = peak_of<T>(lanes, per_user, up);
    const bool has_rivals = peak != -infinity<T>;
    const T total = exponentiate(lanes, per_user, up, has_rivals ? peak : T(0));
    const T slope = has_rivals ? inverse_tau * inverse_edges : T(0);
    const bool weighted = event_weights != nullptr;
    const T degree =
        static_cast<T>(positives.count) * (weighted ? event_weights[pattern.entries + user] : T(1));
    rescale(lanes, per_user, up, has_rivals ? slope * degree / total : T(0));
    if (weighted) {
      lanes.each(positives.count,
                 [&](auto at) { at.store(down, -slope * at(event_weights + pattern.offsets[user])); });
    } else {
      lanes.each(positives.count, [&](auto at) { at.store(down, -slope); });
    }

    lanes.combine(down, items, positives, d_user, Write::overwrite);
    const T positive_part = lanes.dot(users.cols(), users.row(user), d_user);
    const T log_mean = has_rivals ? peak + log(total / static_cast<T>(per_user)) : T(0);
    lanes.set(terms + user, degree * inverse_edges * log_mean + positive_part);
    lanes.combine(up, items, rivals, d_user, Write::add);
  }
};

}  // namespace detail

/// The mean over edges (u, i) of  log mean_j exp(cos(u, j) / tau) - cos(u, i) / tau,  where all edges of a
/// user share that user's negatives j. A negative of `no_index` adds 0 to the mean, and a user whose
/// negatives are all `no_index` adds no loss. The mean is weighted by the graph's event weights, if it has
/// any.
template <Backend B, std::floating_point T = float>
class CosineSoftmaxLoss {
 public:
  /// Throws `OptionError` unless `tau` is positive.
  explicit CosineSoftmaxLoss(B& backend, CosineSoftmaxOptions options = {})
      : backend_(&backend), tau_(options.tau), precision_(options.precision) {
    detail::require_positive("tau", tau_);
  }

  /// `negatives` holds the same number of items for each user, user by user. Overwrites `d_out`.
  DeferredSum<B, T> forward_backward(const NormalizedAdjacency<B, T>& graph, SpanOn<const Index, B> negatives,
                                     NodeView<const T, B> out, NodeView<T, B> d_out) {
    const Index width = out.cols(), per_user = detail::negatives_per_user(negatives.size(), graph.users());
    const auto rows = detail::split(graph, "CosineSoftmaxLoss: out", out, width);
    const auto d_rows = detail::split(graph, "CosineSoftmaxLoss: d_out", d_out, width);
    detail::require_indices("CosineSoftmaxLoss: negatives", negatives, no_index, graph.items());
    if (graph.edges() == 0) {
      backend_->for_each_row(detail::Work<T>{graph.users(), width}, detail::Fill<T>{d_rows.users, 0});
      backend_->for_each_row(detail::Work<T>{graph.items(), width}, detail::Fill<T>{d_rows.items, 0});
      return 0.0;
    }
    const auto unit = detail::node_rows(graph, unit_, width);
    scales_.resize(graph.nodes());
    pull_.resize(graph.edges());
    push_.resize(negatives.size());
    terms_.resize(graph.users());
    const detail::Work<T> each_user{graph.users(), width}, each_item{graph.items(), width};
    T *user_scales = scales_.data(), *item_scales = user_scales + graph.users();
    backend_->for_each_row(each_user, detail::UnitRows<T>{rows.users, unit.users, user_scales});
    backend_->for_each_row(each_item, detail::UnitRows<T>{rows.items, unit.items, item_scales});

    const auto& data = graph.data();
    backend_->for_each_row(
        detail::Work<T>{graph.users(), 3 * Size{width} * per_user},
        detail::SoftmaxOfUser<T>{data.edges.view(), negatives.data(), per_user, unit.users,
                                 halved_.of(*backend_, precision_, unit.items), static_cast<T>(1 / tau_),
                                 static_cast<T>(1.0 / data.all_edges.total), pull_.data(), push_.data(),
                                 terms_.data(), d_rows.users, graph.data().event_weights.data()});
    data.arrange(*backend_, data.by_item, false, {pull_.data()}, by_item_);
    const detail::Table<const T> users = halved_.of(*backend_, precision_, unit.users);
    data.by_item.multiply(*backend_, by_item_, users, d_rows.items);
    backend_->scatter_add(detail::ScatterAdd<T>{graph.users() * per_user, negatives.data(), push_.data(),
                                                users, d_rows.items, nullptr, per_user});

    backend_->for_each_row(each_user, detail::UnitRowsGradient<T>{unit.users, user_scales, d_rows.users});
    backend_->for_each_row(each_item, detail::UnitRowsGradient<T>{unit.items, item_scales, d_rows.items});
    return {*backend_, terms_, 1};
  }

 private:
  B* backend_;
  double tau_;
  Precision precision_;
  detail::HalvedCopy<B, T> halved_;
  Matrix<T, B> unit_;
  Buffer<T, B> scales_, pull_, push_, by_item_, terms_;
};

}  // namespace drrec
