#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "drrec/core/weighted_csr.hpp"

namespace drrec {

/// A batch of users to rank items for. Each member has one row per query.
struct Queries {
  std::vector<Index> users;  ///< The user's index in training, or `no_index` for a new user.
  Csr histories;             ///< Their items, oldest first.
  Csr excluded;              ///< The items to leave out of their list.

  /// Empty, or a positive weight for each entry of `histories`. A user who was in training has the weights
  /// that the model keeps, and an encoder reads none.
  std::vector<float> weights = {};
  /// If it is set, lists hold only these items, which are in rising order.
  std::shared_ptr<const std::vector<Index>> only = {};
  /// Empty, or for each entry of `histories`, its index among the model's types of events. A ranker reads
  /// them for a new user. With none, or with `no_index`, an event is of the type that the model predicts.
  std::vector<Index> types = {};
  /// For a user who was in training, how many items at the end of their history are new to the model. Those
  /// take their weights and types from the members above. It may end early, and the other queries have none.
  std::vector<Index> added = {};

  /// The number of queries.
  [[nodiscard]] Index size() const { return static_cast<Index>(users.size()); }

  /// Whether this is a new user with no history. Such a user gets the most popular items.
  [[nodiscard]] bool is_cold(Index query) const {
    return users[query] == no_index && histories.row(query).empty();
  }

  /// The first entry of `histories` that is new to the model, in a query's row. For a new user, all are.
  [[nodiscard]] Index first_new(Index query) const {
    if (users[query] == no_index) return histories.offsets()[query];
    return histories.offsets()[query + 1] - (query < std::ssize(added) ? added[query] : 0);
  }

  /// Adds a query that excludes the items of its own history from the results.
  void add(Index user, Span<const Index> history) { add(user, history, history); }

  /// Adds a query whose list excludes `left_out`, and not its history. It does not extend `weights` or
  /// `types`.
  void add(Index user, Span<const Index> history, Span<const Index> left_out) {
    detail::require_indices("Queries: left_out", left_out, 0, excluded.cols());
    const std::vector<Index> copy(left_out.begin(),
                                  left_out.end());  // It may point into `histories`, which grows.
    histories.push_row(history);
    excluded.push_row(copy);
    users.push_back(user);
  }

  /// `count` of the queries, from `first`.
  [[nodiscard]] Queries slice(Index first, Index count) const {
    Queries part = over(histories.cols());
    part.only = only;
    for (Index q = first; q < first + count; ++q) part.add(users[q], histories.row(q), excluded.row(q));
    const Index begin = histories.offsets()[first], end = histories.offsets()[first + count];
    if (!weights.empty()) part.weights.assign(weights.begin() + begin, weights.begin() + end);
    if (!types.empty()) part.types.assign(types.begin() + begin, types.begin() + end);
    for (Index q = first; q < std::min<Size>(first + count, std::ssize(added)); ++q)
      part.added.push_back(added[q]);
    return part;
  }

  /// An empty batch, for a catalogue of `items` items.
  static Queries over(Index items) { return {{}, Csr(items), Csr(items)}; }
};

/// A list of items for each query, best first. A list is short when too few items are left to fill it.
struct Rankings {
  Csr items;                   ///< A row for each query, and a column for each item of the catalogue.
  std::vector<double> scores;  ///< One for each entry of `items`.
};

namespace detail {

inline void require_queries(const Queries& queries, Index items) {
  require(queries.histories.rows() == queries.size() && queries.excluded.rows() == queries.size(),
          "Queries: users, histories and excluded must have the same number of rows");
  require(queries.histories.cols() == items && queries.excluded.cols() == items,
          "Queries: histories and excluded must have a column for each of the model's ", items, " items");
  require_weights("Queries: weights", queries.weights, queries.histories.entries());
  if (!queries.types.empty())
    require_size("Queries: types", Span<const Index>(queries.types), queries.histories.entries());
  for (Index q = 0; q < std::ssize(queries.added); ++q) {
    require(
        q < queries.size() && queries.added[q] >= 0 && queries.added[q] <= queries.histories.row(q).size(),
        "Queries: added must count items of each query's history");
  }
  if (queries.only) require_indices("Queries: only", Span<const Index>(*queries.only), 0, items);
}

}  // namespace detail
}  // namespace drrec
