#pragma once

#include "drrec/backend/detail/softmax.hpp"
#include "drrec/loss/negatives.hpp"

/// The functors of `CosineSoftmaxLoss`. They work on unit vectors.
namespace drrec::detail {

/// Turns a user's cosines with the negatives into their gradients, and overwrites the user's gradient with
/// the positives' part of it. The positives enter only through their sum.
template <std::floating_point T>
struct SoftmaxOfUser {
  Pattern pattern;
  Rows<const T> users;
  Table<const T> items;
  T inverse_tau;
  T inverse_edges;
  T* pull;  ///< The gradient of each edge's cosine.
  T* terms;
  Rows<T> d_users;
  const T* event_weights;  ///< Those of the edges and then each user's mean, or null.

  /// The cosine of a negative that is left out is minus infinity.
  DRREC_HOST_DEVICE void run(auto lanes, Index user, Index count, T* cosines) const {
    const Picks positives = pattern.picks(user);
    T *down = pull + pattern.offsets[user], *d_user = d_users.row(user);
    rescale(lanes, count, cosines, inverse_tau);
    const T peak = peak_of<T>(lanes, count, cosines);
    const bool has_rivals = peak != -infinity<T>;
    const T total = exponentiate(lanes, count, cosines, has_rivals ? peak : T(0));
    const T slope = has_rivals ? inverse_tau * inverse_edges : T(0);
    const bool weighted = event_weights != nullptr;
    const T degree =
        static_cast<T>(positives.count) * (weighted ? event_weights[pattern.entries + user] : T(1));
    rescale(lanes, count, cosines, has_rivals ? slope * degree / total : T(0));
    if (weighted) {
      lanes.each(positives.count,
                 [&](auto at) { at.store(down, -slope * at(event_weights + pattern.offsets[user])); });
    } else {
      lanes.each(positives.count, [&](auto at) { at.store(down, -slope); });
    }

    lanes.combine(down, items, positives, d_user, Write::overwrite);
    const T positive_part = lanes.dot(users.cols(), users.row(user), d_user);
    const T log_mean = has_rivals ? peak + log(total / static_cast<T>(count)) : T(0);
    lanes.set(terms + user, degree * inverse_edges * log_mean + positive_part);
  }
};

/// A row is a user who has negatives of their own, which are gathered.
template <std::floating_point T>
struct OwnNegatives {
  SoftmaxOfUser<T> softmax;
  const Index* negatives;
  Rows<T> cosines;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index user) const {
    const Index count = cosines.cols();
    const Picks rivals{negatives + Size{user} * count, count, Size{cosines.rows() - user} * count};
    T* own = cosines.row(user);
    lanes.dots(softmax.users.row(user), softmax.items, rivals, own);
    lanes.each_index(count, [&](Index k) {
      const T cosine = own[k];
      own[k] = rivals.ids[k] == no_index ? -infinity<T> : cosine;
    });
    softmax.run(lanes, user, count, own);
    lanes.combine(own, softmax.items, rivals, softmax.d_users.row(user), Write::add);
  }
};

/// A row is one of the users from `first_user` on, whose cosines a dense product has given.
template <std::floating_point T>
struct SharedNegatives {
  SoftmaxOfUser<T> softmax;
  Index first_user;
  Rows<T> cosines;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    softmax.run(lanes, first_user + row, cosines.cols(), cosines.row(row));
  }
};

/// For one negative of one block, leaves it out for those of the block's users who have seen it. They are
/// adjacent on the items' side of the graph.
template <std::floating_point T>
struct LeaveOutSeen {
  static constexpr Size cost = 64;

  Pattern users_of_items;
  const Index* row_of_item;  ///< Null: the item's own number.
  const Index* negatives;
  Index first_user, block_size;
  Rows<T> cosines;

  DRREC_HOST_DEVICE void operator()(Size place) const {
    const auto k = static_cast<Index>(place % cosines.cols());
    const Index first = first_user + static_cast<Index>(place / cosines.cols()) * block_size,
                end = first + block_size, item = negatives[place];
    const auto leave_out = [&](Index user) { cosines.row(user - first_user)[k] = -infinity<T>; };
    if (item == no_index) {
      for (Index user = first; user < end; ++user) leave_out(user);
      return;
    }
    const Picks seen = users_of_items.picks(row_of_item != nullptr ? row_of_item[item] : item);
    for (Index n = count_at_most(seen.count, first - 1, [&](Index e) { return seen.ids[e]; });
         n < seen.count && seen.ids[n] < end; ++n)
      leave_out(seen.ids[n]);
  }
};

}  // namespace drrec::detail
