#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

#include "drrec/backend/concept.hpp"

namespace drrec {
namespace detail {

/// A pair of values, one for the users and one for the items.
template <std::copyable Part>
struct Both {
  Part users;
  Part items;

  template <std::constructible_from<Part> Other>
  operator Both<Other>() const {
    return {users, items};
  }
};

template <std::convertible_to<Footprint> First, std::convertible_to<Footprint> Second>
bool overlap(Both<First> a, Both<Second> b) {
  return overlap(a.users, b.users) || overlap(a.users, b.items) || overlap(a.items, b.users) ||
         overlap(a.items, b.items);
}

template <class U, class T>
concept MutableOf = std::same_as<const U, T> && !std::is_const_v<U>;

struct NodeParts;

}  // namespace detail

/// A vector for each node of a graph: one matrix with the users' rows above the items', or `{users, items}`.
template <detail::Element T, Backend B>
class NodeView {
  using View = MatrixOn<T, B>;

 public:
  /// Views one matrix of (users + items) x width, without a copy.
  template <std::convertible_to<View> Source>
  NodeView(Source&& stacked)  // NOLINT(bugprone-forwarding-reference-overload): a NodeView is no matrix
      : first_(std::forward<Source>(stacked)), stacked_(true) {}

  /// Views two matrices of the same width. As an output, they must not overlap.
  NodeView(View users, View items) : first_(users), items_(items) {}

  /// An output may be passed on as an input.
  template <detail::MutableOf<T> U>
  NodeView(NodeView<U, B> other) : first_(other.first_), items_(other.items_), stacked_(other.stacked_) {}

  /// The width of a node's vector.
  [[nodiscard]] Index cols() const { return first_.cols(); }

 private:
  template <detail::Element, Backend>
  friend class NodeView;
  friend detail::NodeParts;

  View first_;
  View items_;
  bool stacked_ = false;
};

/// A value for each edge of a graph: one array for both directions, or `{to_users, to_items}`.
template <detail::Element T, Backend B>
struct EdgeView {
  using View = SpanOn<T, B>;  ///< An array with a value for each edge, in the graph's order of edges.

  /// Views one array, which serves both directions.
  template <std::convertible_to<View> Source>
  EdgeView(Source&& both)  // NOLINT(bugprone-forwarding-reference-overload): an EdgeView is no array
      : to_users(std::forward<Source>(both)), to_items(to_users) {}

  /// Views two arrays of the same size, as `to_users` and `to_items`.
  EdgeView(View users, View items) : to_users(users), to_items(items) {}

  /// An output may be passed on as an input.
  template <detail::MutableOf<T> U>
  EdgeView(EdgeView<U, B> other) : to_users(other.to_users), to_items(other.to_items) {}

  /// Whether both directions are the same array. It compares addresses, not values.
  [[nodiscard]] bool symmetric() const { return to_users.data() == to_items.data(); }

  View to_users;  ///< Scales what a user gathers from an item.
  View to_items;  ///< Scales what an item gathers from a user.
};

/// Gives the components access to the parts of a `NodeView`.
struct detail::NodeParts {
  template <Element T, Backend B>
  static Both<MatrixOn<T, B>> of(const char* name, NodeView<T, B> nodes, Index users, Index items,
                                 Index cols) {
    require_shape(name, nodes.first_, nodes.stacked_ ? Size{users} + items : users, cols);
    if (nodes.stacked_) return {nodes.first_.middle_rows(0, users), nodes.first_.middle_rows(users, items)};
    require_shape(name, nodes.items_, items, cols);
    if constexpr (!std::is_const_v<T>) require_apart(name, nodes.first_, nodes.items_);
    return {nodes.first_, nodes.items_};
  }
};

}  // namespace drrec
