#pragma once

#include "drrec/backend/detail/softmax.hpp"
#include "drrec/graph/detail/side.hpp"

/// The row functors of `DroEdgeWeights`. With s = 1 / (|E| sqrt(d)) for each node, the logit g / alpha of an
/// edge is -s_u s_i (E_u . E_i) / alpha.
namespace drrec::detail {

template <std::floating_point T>
struct NodeScales {
  Rows<const T> table;
  const T* inverse_roots;
  T* scales;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index node) const {
    const T* row = table.row(node);
    lanes.set(scales + node, inverse_length(lanes.dot(table.cols(), row, row)) * inverse_roots[node]);
  }
};

/// The data about a user's edges that the forward and backward passes share.
template <std::floating_point T>
struct UserEdges {
  Pattern pattern;
  const Index* added_item;  ///< Null for the plain graph.
  T gamma;                  ///< 0 for the plain graph.
  T inverse_alpha;
  const T* user_scales;
  const T* item_scales;
  const T* event_weights;  ///< Those of the edges and then each user's mean, or null.

  /// An edge's probability under the nominal distribution, times its user's degree.
  [[nodiscard]] DRREC_HOST_DEVICE T nominal(Index user, Index edge) const {
    return event_weights != nullptr ? event_weights[edge] / event_weights[pattern.entries + user] : T(1);
  }

  [[nodiscard]] DRREC_HOST_DEVICE T degree(Index user) const {
    return static_cast<T>(max(pattern.length(user), 1));
  }

  /// With gamma 0 an added edge has no weight, and must not set the softmax's peak either.
  [[nodiscard]] DRREC_HOST_DEVICE Index added(Index user) const {
    return gamma > 0 ? added_item[user] : no_index;
  }

  /// The logit of an edge from the dot product of its ends. Each partial product stays in range.
  [[nodiscard]] DRREC_HOST_DEVICE T logit(T dot, T user_scale, Index item) const {
    return dot * item_scales[item] * user_scale * -inverse_alpha;
  }
};

template <std::floating_point T>
struct UserWeights {
  UserEdges<T> edges;
  SideView side;  ///< The users' side, whose order of rows suits the cache.
  Rows<const T> users;
  Rows<const T> items;
  Table<const T> gathered_items;
  T* weights;
  T* logits;  ///< Gets a copy of the logits, unless null.

  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    const Index user = side.node(row), coming = side.node_after(row, 3);
    lanes.prefetch(users.row(coming), users.cols());
    lanes.prefetch(weights + edges.pattern.offsets[coming], 32);
    const Picks picks = side.pattern.picks(row);
    const Index first = edges.pattern.offsets[user], added = edges.added(user);
    T* f = weights + first;
    T added_logit = added != no_index ? T(0) : -infinity<T>;
    if (edges.inverse_alpha > 0) {
      const T scale = edges.user_scales[user];
      lanes.each_index(picks.count, [&](Index k) { lanes.prefetch(edges.item_scales + picks.ids[k], 1); });
      lanes.dots(users.row(user), gathered_items, picks, f);
      lanes.each_index(picks.count, [&](Index k) { f[k] = edges.logit(f[k], scale, picks.ids[k]); });
      if (added != no_index) {
        added_logit = edges.logit(lanes.dot(users.cols(), users.row(user), items.row(added)), scale, added);
      }
    } else {
      lanes.each(picks.count, [&](auto at) { at.store(f, at.zero()); });
    }
    if (logits != nullptr) lanes.each(picks.count, [&](auto at) { at.store(logits + first, at(f)); });

    const T peak = max(peak_of<T>(lanes, picks.count, f), added_logit);
    const T added_f = added != no_index ? exp(added_logit - peak) : T(0);
    const T gamma = edges.gamma, rest = 1 - gamma, degree = edges.degree(user);
    T sum = exponentiate(lanes, picks.count, f, peak);
    if (const T* a = edges.event_weights; a != nullptr)
      sum = lanes.dot(picks.count, a + first, f) / a[edges.pattern.entries + user];
    // The floor matters only if gamma^2 underflows, and keeps the quotients below finite.
    const T total = max(rest * rest * sum + gamma * gamma * degree * added_f, degree * smallest<T>);
    rescale(lanes, picks.count, f, degree * rest / total);
    if (edges.added_item != nullptr) {
      lanes.set(weights + edges.pattern.entries + user, degree * gamma * added_f / total);
    }
  }
};

/// Turns logits in the edges' order into weights that average 1 over each item. Between its passes, ranks can
/// combine what each has found of an item.
template <std::floating_point T>
struct ItemWeights {
  enum class Pass { peaks, totals, weights };

  Pass pass;
  SideView side;
  T* by_entry;
  T* weights;
  const T* event_weights;  ///< In the items' order, or null.
  T* peaks;
  T* totals;  ///< For each item, the weighted sum of its powers, and the sum of its event weights.

  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    const Index count = side.pattern.length(row), first = side.pattern.offsets[row], item = side.node(row);
    const Index* edge = side.edge_of_entry + first;
    T *f = by_entry + first, *total = totals + 2 * Size{item};
    if (pass == Pass::peaks) {
      lanes.each_index(count, [&](Index k) { f[k] = weights[edge[k]]; });
      lanes.set(peaks + item, peak_of<T>(lanes, count, f));
    } else if (pass == Pass::totals) {
      const T sum = exponentiate(lanes, count, f, peaks[item]);
      const T* a = event_weights != nullptr ? event_weights + first : nullptr;
      lanes.set(total, a != nullptr ? lanes.dot(count, a, f) : sum);
      lanes.set(total + 1,
                a != nullptr ? lanes.sum(count, [&](auto at) { return at(a); }) : static_cast<T>(count));
    } else {
      lanes.each_index(count, [&](Index k) { weights[edge[k]] = f[k] * (total[1] / total[0]); });
    }
  }
};

/// d_logit_k = w_k (d_w_k - mean of w d_w over the item's edges).
template <std::floating_point T>
struct ItemLogitGradient {
  Pattern pattern;
  const Index* edge_of_entry;
  const T* weights;
  const T* d_weights;
  T* by_entry;
  T* d_logits;
  const T* event_weights;  ///< In the items' order, or null.

  DRREC_HOST_DEVICE void operator()(auto lanes, Index item) const {
    const Index count = pattern.length(item);
    const Index* edge = edge_of_entry + pattern.offsets[item];
    T* products = by_entry + pattern.offsets[item];
    lanes.each_index(count, [&](Index k) { products[k] = weights[edge[k]] * d_weights[edge[k]]; });
    if (count == 0) return;
    const T* a = event_weights != nullptr ? event_weights + pattern.offsets[item] : nullptr;
    const T total = a != nullptr ? lanes.sum(count, [&](auto at) { return at(a); }) : static_cast<T>(count);
    const T mean = lanes.sum(count, [&](auto at) { return at(products); }) / total;
    lanes.each_index(count, [&](Index k) {
      d_logits[edge[k]] = products[k] - weights[edge[k]] * (a != nullptr ? mean * a[k] : mean);
    });
  }
};

/// Stores the gradient of each edge's dot product. With m the sum of w d_w over the user's edges,
/// d_logit_k = w_k (d_w_k - m (1 - gamma) / d_u), and for the added edge w (d_w - m gamma).
template <std::floating_point T>
struct UserDotGradient {
  UserEdges<T> edges;
  const T* weights;
  const T* d_weights;
  const T* more_d_weights;  ///< Added to `d_weights`, unless null.
  bool add_to_logits;       ///< `d_dots` arrives holding another part of d_logit.
  T* d_dots;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index user) const {
    const Picks picks = edges.pattern.picks(user);
    const Index first = edges.pattern.offsets[user], added = edges.added(user);
    const Index slot = edges.pattern.entries + user;
    const auto d_weight = [&](Index e) {
      return d_weights[e] + (more_d_weights != nullptr ? more_d_weights[e] : 0);
    };
    T moment = lanes.dot(picks.count, weights + first, d_weights + first);
    if (more_d_weights != nullptr) moment += lanes.dot(picks.count, weights + first, more_d_weights + first);
    if (added != no_index) moment += weights[slot] * d_weight(slot);

    const T scale = edges.user_scales[user], shift = moment * (1 - edges.gamma) / edges.degree(user);
    lanes.each_index(picks.count, [&](Index k) {
      const Index e = first + k;
      const T d_logit =
          weights[e] * (d_weight(e) - shift * edges.nominal(user, e)) + (add_to_logits ? d_dots[e] : 0);
      d_dots[e] = edges.logit(d_logit, scale, picks.ids[k]);
    });
    if (edges.added_item == nullptr) return;
    lanes.set(d_dots + slot,
              added == no_index
                  ? T(0)
                  : edges.logit(weights[slot] * (d_weight(slot) - moment * edges.gamma), scale, added));
  }
};

/// d_table += the part of `pull` that is perpendicular to the row: a cosine does not change with length.
template <std::floating_point T>
struct AddPerpendicular {
  Rows<const T> table;
  Rows<const T> pull;
  Rows<T> d_table;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index node) const {
    const T *row = table.row(node), *p = pull.row(node);
    T* d = d_table.row(node);
    const T s = inverse_length(lanes.dot(table.cols(), row, row));
    const T along = lanes.dot(table.cols(), row, p) * s * s;
    lanes.each(table.cols(), [&](auto at) { at.store(d, at(d) + at(p) - along * at(row)); });
  }
};

}  // namespace drrec::detail
