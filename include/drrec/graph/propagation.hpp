#pragma once

#include "drrec/graph/adjacency.hpp"

namespace drrec {

struct PropagationOptions {
  Index layers = 3;  ///< 0 is matrix factorisation.
};

namespace detail {

template <std::floating_point T>
struct WeightGradient {
  const Index* edge_of_entry;
  const T* norms;
  const T* to_users;
  const T* to_items;
  T scale;
  T* d_to_users;
  T* d_to_items;

  DRREC_HOST_DEVICE void operator()(Size entry) const {
    const Size edge = edge_of_entry[entry];
    const T factor = scale * norms[entry];
    d_to_items[edge] = factor * to_items[entry];
    d_to_users[edge] = factor * (to_users[entry] + (d_to_users == d_to_items ? to_items[entry] : T(0)));
  }
};

}  // namespace detail

/// LightGCN's mean of layers, on a graph whose edges may be weighted:
///
///   out = (E + A E + ... + A^L E) / (L + 1),    A = D^-1/2 (weights) D^-1/2
///
/// It is computed as E + A (E + A (E + ...)), so no layer is stored. Inputs and outputs must not overlap.
template <Backend B, std::floating_point T = float>
class Propagation {
  using Graph = NormalizedAdjacency<B, T>;
  using Layout = typename detail::GraphData<B, T>::Layout;
  using In = detail::Both<detail::Rows<const T>>;
  using Out = detail::Both<detail::Rows<T>>;

  /// A matrix: the graph, and the values of its entries.
  struct Operator {
    const Layout& layout;
    detail::Both<const T*> values;
  };

 public:
  /// What `backward` needs from `forward`: the weighted matrix. Reuse it, and a step allocates nothing.
  class Context {
    friend Propagation;
    const Graph* graph_ = nullptr;
    const Layout* layout_ = nullptr;
    Size round_ = 0;
    bool symmetric_ = true;
    Buffer<T, B> by_user_, by_item_, transposed_by_user_, transposed_by_item_;
  };

  explicit Propagation(B& backend, PropagationOptions options = {})
      : backend_(&backend), layers_(options.layers) {
    detail::require_count("layers", layers_, 0, 1000);
  }

  /// Over the plain graph with all weights 1. Overwrites `out`. The map is symmetric, so the same call on
  /// d_out gives d_table.
  void forward(const Graph& graph, NodeView<const T, B> table, NodeView<T, B> out) {
    const Layout& plain = graph.data().plain;
    mean_of_layers(graph, {plain, {plain.by_user.norms.data(), plain.by_item.norms.data()}}, table, out);
  }

  /// Overwrites `out`. The graph must stay as it is until the last use of `context`.
  void forward(Context& context, const Graph& graph, EdgeView<const T, B> weights, NodeView<const T, B> table,
               NodeView<T, B> out) {
    const Layout& layout = detail::layout_of(graph, "Propagation: weights", weights);
    context.graph_ = &graph;
    context.layout_ = &layout;
    context.round_ = graph.data().rounds;
    context.symmetric_ = weights.symmetric();
    const auto weigh = [&](const detail::Side<B, T>& side, SpanOn<const T, B> by_edge, Buffer<T, B>& values) {
      side.arrange(*backend_, by_edge.data(), values, side.norms.data());
    };
    weigh(layout.by_user, weights.to_users, context.by_user_);
    weigh(layout.by_item, weights.to_items, context.by_item_);
    if (!context.symmetric_) {
      weigh(layout.by_user, weights.to_items, context.transposed_by_user_);
      weigh(layout.by_item, weights.to_users, context.transposed_by_item_);
    }
    mean_of_layers(graph, matrix(context), table, out);
  }

  /// Overwrites `d_table`. The weights count as constants.
  void backward(const Context& context, NodeView<const T, B> d_out, NodeView<T, B> d_table) {
    const Operator transposed = transpose(context);
    mean_of_layers(*context.graph_, transposed, d_out, d_table);
  }

  /// Overwrites `d_weights`, for callers who differentiate through the weights. One array gets the sum of
  /// both directions. Unlike the other passes, this one stores its layers.
  void backward_weights(const Context& context, NodeView<const T, B> table, NodeView<const T, B> d_out,
                        EdgeView<T, B> d_weights) {
    const Operator transposed = transpose(context);
    const Graph& graph = *context.graph_;
    const detail::Side<B, T>& side = context.layout_->by_item;
    const Size entries = side.norms.size();
    detail::require_size("Propagation: d_weights", d_weights.to_users, entries);
    detail::require_size("Propagation: d_weights", d_weights.to_items, entries);

    // With y_l = E + A y_(l-1) and g_(l-1) = A' g_l, dA is the sum of g_l y_(l-1)'. Side by side, the layers
    // make that one sampled product for each direction.
    const Index width = table.cols(), wide = detail::to_index("layers x width", Size{layers_} * width);
    const In first = detail::split(graph, "Propagation: table", table, width);
    const In last = detail::split(graph, "Propagation: d_out", d_out, width);
    const Out y = detail::node_rows(graph, stored_layers_, wide),
              g = detail::node_rows(graph, stored_gradients_, wide);
    const auto layer = [&](Out all, Index l) {
      const auto columns = [&](detail::Rows<T> m) {
        return detail::Rows<T>(m.data() + Size{l} * width, m.rows(), width, wide);
      };
      return Out{columns(all.users), columns(all.items)};
    };
    for (Index l = 0; l < layers_; ++l) {
      if (l == 0) {
        copy(first, layer(y, 0));
        copy(last, layer(g, layers_ - 1));
      } else {
        multiply(matrix(context), layer(y, l - 1), layer(y, l), first);
        multiply(transposed, layer(g, layers_ - l), layer(g, layers_ - l - 1), {});
      }
    }
    to_users_.resize(entries);
    to_items_.resize(entries);
    const auto sample = [&](detail::Rows<const T> users, detail::Rows<const T> items,
                            Buffer<T, B>& products) {
      backend_->sddmm(side.pattern.view(), items, users, products.data(), side.pattern.plan);
    };
    sample(g.users, y.items, to_users_);
    sample(y.users, g.items, to_items_);
    backend_->for_each(
        entries, detail::WeightGradient<T>{side.edge_of_entry.data(), side.norms.data(), to_users_.data(),
                                           to_items_.data(), mean_factor(), d_weights.to_users.data(),
                                           d_weights.to_items.data()});
  }

 private:
  [[nodiscard]] T mean_factor() const { return 1 / static_cast<T>(layers_ + 1); }

  static Operator matrix(const Context& context) {
    return {*context.layout_, {context.by_user_.data(), context.by_item_.data()}};
  }

  static Operator transpose(const Context& context) {
    detail::require(context.layout_ != nullptr, "Propagation: call forward with this context first");
    const auto& data = context.graph_->data();
    detail::require(context.layout_ == &data.plain || context.round_ == data.rounds,
                    "Propagation: the added edges have changed since forward; add edges after backward");
    if (context.symmetric_) return matrix(context);
    return {*context.layout_, {context.transposed_by_user_.data(), context.transposed_by_item_.data()}};
  }

  void copy(In from, Out to) {
    const Index width = to.users.cols();
    backend_->for_each_row(detail::Work<T>{to.users.rows(), width},
                           detail::CopyRows<T>{from.users, to.users});
    backend_->for_each_row(detail::Work<T>{to.items.rows(), width},
                           detail::CopyRows<T>{from.items, to.items});
  }

  void multiply(const Operator& a, In x, Out y, In addend) {
    a.layout.by_user.multiply(*backend_, a.values.users, x.items, y.users, addend.users);
    a.layout.by_item.multiply(*backend_, a.values.items, x.users, y.items, addend.items);
  }

  void mean_of_layers(const Graph& graph, const Operator& a, NodeView<const T, B> input,
                      NodeView<T, B> output) {
    const Index width = input.cols();
    const In table = detail::split(graph, "Propagation: the input", input, width);
    const Out out = detail::split(graph, "Propagation: the output", output, width);
    detail::require_apart("Propagation: the output", out, table);
    if (layers_ == 0) return copy(table, out);
    // Users read only items and items only users, so the layers form two separate chains, and each needs one
    // matrix per side. The first chain uses the second's part of the output as work space, so only the
    // smaller side needs an extra matrix.
    const bool fewer_users = graph.users() <= graph.items();
    spare_.resize(fewer_users ? graph.users() : graph.items(), width);
    follow_chain(a, table, out, fewer_users);
    follow_chain(a, table, fewer_users ? Out{spare_, out.items} : Out{out.users, spare_}, !fewer_users);
  }

  /// Leaves the mean of layers in one side of `work`. Each product reads what the last has left in the cache.
  void follow_chain(const Operator& a, In table, Out work, bool ends_in_users) {
    for (Index l = 1; l <= layers_; ++l) {
      const In previous = l == 1 ? table : In(work);
      const T scale = l == layers_ ? mean_factor() : T(1);
      if (((layers_ - l) % 2 == 0) == ends_in_users) {
        a.layout.by_user.multiply(*backend_, a.values.users, previous.items, work.users, table.users, scale);
      } else {
        a.layout.by_item.multiply(*backend_, a.values.items, previous.users, work.items, table.items, scale);
      }
    }
  }

  B* backend_;
  Index layers_;
  Matrix<T, B> spare_, stored_layers_, stored_gradients_;
  Buffer<T, B> to_users_, to_items_;
};

}  // namespace drrec
