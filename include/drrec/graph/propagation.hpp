#pragma once

#include "drrec/graph/adjacency.hpp"
#include "drrec/ops/elementwise.hpp"

namespace drrec {

/// The depth and the precision of a `Propagation`.
struct PropagationOptions {
  Index layers = 3;                       ///< 0 is matrix factorisation.
  Precision precision = Precision::full;  ///< `layer` and `backward_weights` always use `full`.
};

namespace detail {

/// Turns the products of a user's edges into the gradients of their weights, and adds that of the added edge.
template <std::floating_point T>
struct WeightGradient {
  Pattern edges;
  const Index* added_item;  ///< Null for the plain graph.
  EntryFactors<T> norms;
  T scale;
  Both<Rows<const T>> layers;
  Both<Rows<const T>> gradients;
  const T* to_users;
  const T* to_items;
  T* d_to_users;
  T* d_to_items;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index user) const {
    const auto store = [&](Index edge, T norm, T to_user, T to_item) {
      d_to_items[edge] = scale * norm * to_item;
      d_to_users[edge] = scale * norm * (to_user + (d_to_users == d_to_items ? to_item : T(0)));
    };
    lanes.each_index(edges.length(user), [&](Index k) {
      const Index edge = edges.offsets[user] + k;
      store(edge, norms.of(edge, user, edges.columns[edge]), to_users[edge], to_items[edge]);
    });
    if (added_item == nullptr) return;
    const Index item = added_item[user], edge = edges.entries + user, width = layers.users.cols();
    const bool used = item != no_index;
    const T to_user = used ? lanes.dot(width, gradients.users.row(user), layers.items.row(item)) : T(0);
    const T to_item = used ? lanes.dot(width, layers.users.row(user), gradients.items.row(item)) : T(0);
    lanes.each_index(1,
                     [&](Index) { store(edge, used ? norms.of(edge, user, item) : T(0), to_user, to_item); });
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
  using In = detail::Both<detail::Rows<const T>>;
  using Out = detail::Both<detail::Rows<T>>;

  template <detail::Element U>
  using Tables = detail::Both<detail::Table<U>>;

  /// The values of a matrix's entries on each side of the graph.
  struct Values {
    Buffer<T, B> by_user, by_item;
  };

 public:
  /// What `backward` needs from `forward`: the weighted matrix. Reuse it, and a step allocates nothing.
  class Context {
    friend Propagation;
    const Graph* graph_ = nullptr;
    bool grown_ = false;
    Size round_ = 0;
    bool symmetric_ = true;
    Values values_, transposed_;
    std::shared_ptr<const char> unweighted_of_;  ///< The graph's identity, while `values_` have no weights.
  };

  /// Throws `OptionError` unless `layers` is from 0 to 1,000.
  explicit Propagation(B& backend, PropagationOptions options = {})
      : backend_(&backend), layers_(options.layers), precision_(options.precision) {
    detail::require_count("layers", layers_, 0, 1000);
  }

  /// Over the plain graph with all weights 1. Overwrites `out`. The map is symmetric, so the same call on
  /// d_out gives d_table.
  void forward(const Graph& graph, NodeView<const T, B> table, NodeView<T, B> out) {
    forward(unweighted_, graph, table, out);
  }

  /// The same with a context, for a caller who runs `backward` whether or not there were weights.
  void forward(Context& context, const Graph& graph, NodeView<const T, B> table, NodeView<T, B> out) {
    build(context, graph, false, nullptr, nullptr, layers_);
    mean_of_layers(graph, context.values_, table, out);
  }

  /// Overwrites `out`. The graph must stay as it is until the last use of `context`.
  void forward(Context& context, const Graph& graph, EdgeView<const T, B> weights, NodeView<const T, B> table,
               NodeView<T, B> out) {
    build(context, graph, detail::is_grown(graph, "Propagation: weights", weights), weights.to_users.data(),
          weights.to_items.data(), layers_);
    mean_of_layers(graph, context.values_, table, out);
  }

  /// One layer over the plain graph, y = A x or y += A x, for a model that treats the layers differently. It
  /// is its own backward pass, and always in full precision.
  void layer(const Graph& graph, NodeView<const T, B> x, NodeView<T, B> y,
             detail::Write write = detail::Write::overwrite) {
    const In from = detail::split(graph, "Propagation: x", x, x.cols());
    const Out to = detail::split(graph, "Propagation: y", y, x.cols());
    detail::require_apart("Propagation: y", to, from);
    build(unweighted_, graph, false, nullptr, nullptr, 1);
    multiply(graph, unweighted_.values_, from, to, write == detail::Write::add ? In(to) : In());
  }

  /// A polynomial filter over the items of the plain graph. With R the normalised users x items matrix, and
  /// T_k the Chebyshev polynomials, it overwrites `y` with the sum over k of `coefficients[k]` T_k(I - 2 R'R)
  /// x. Both have a row for each item. It takes two sparse products for each order, of which there are at
  /// most 30.
  void chebyshev(const Graph& graph, Span<const double> coefficients, MatrixOn<const T, B> x,
                 MatrixOn<T, B> y) {
    detail::require_count("Propagation: the number of coefficients", coefficients.size(), 1, 31);
    detail::require_shape("Propagation: x", x, graph.items(), x.cols());
    detail::require_shape("Propagation: y", y, graph.items(), x.cols());
    detail::require_apart("Propagation: y", y, x);
    build(unweighted_, graph, false, nullptr, nullptr, 1);
    // T_k(I - 2 A^2) is (-1)^k T_2k(A). For w_n = (-2)^n T_n(A) x, which lie on the two sides in turn, the
    // recurrence is w_(n+1) = -4 (w_(n-1) + A w_n), and that is one product in place.
    const Out w = detail::node_rows(graph, stored_layers_, x.cols());
    ops::scale(*backend_, coefficients[0], x, y);
    double factor = 1;
    for (Size k = 1; k < coefficients.size(); ++k) {
      const detail::Rows<const T> items = k > 1 ? detail::Rows<const T>(w.items) : detail::Rows<const T>(x);
      graph.data().by_user.multiply(*backend_, unweighted_.values_.by_user, items, w.users,
                                    k > 1 ? detail::Rows<const T>(w.users) : detail::Rows<const T>(),
                                    T(k > 1 ? -4 : -2));
      graph.data().by_item.multiply(*backend_, unweighted_.values_.by_item, w.users, w.items, items, T(-4));
      ops::add_scaled(*backend_, coefficients[k] * (factor /= -4),
                      MatrixOn<const T, B>(stored_layers_.view().middle_rows(graph.users(), graph.items())),
                      y);
    }
  }

  /// Overwrites `d_table`. The weights count as constants.
  void backward(const Context& context, NodeView<const T, B> d_out, NodeView<T, B> d_table) {
    const Values& transposed = transpose(context);
    mean_of_layers(*context.graph_, transposed, d_out, d_table);
  }

  /// Overwrites `d_weights`, for callers who differentiate through the weights. One array gets the sum of
  /// both directions. Unlike the other passes, this one stores its layers, and always in full precision.
  void backward_weights(const Context& context, NodeView<const T, B> table, NodeView<const T, B> d_out,
                        EdgeView<T, B> d_weights) {
    const Values& transposed = transpose(context);
    const Graph& graph = *context.graph_;
    const auto& data = graph.data();
    const Size entries = context.grown_ ? graph.weight_count() : graph.edges();
    detail::require_size("Propagation: d_weights", d_weights.to_users, entries);
    detail::require_size("Propagation: d_weights", d_weights.to_items, entries);

    // With y_l = E + A y_(l-1) and g_(l-1) = A' g_l, dA is the sum of g_l y_(l-1)'. Side by side, the layers
    // make that one sampled product for each direction.
    const Index width = table.cols(), wide = detail::to_index("layers x width", Size{layers_} * width);
    const In first = detail::split(graph, "Propagation: table", table, width);
    const In last = detail::split(graph, "Propagation: d_out", d_out, width);
    const Out y = detail::node_rows(graph, stored_layers_, wide),
              g = detail::node_rows(graph, stored_gradients_, wide);
    const auto block = [&](Out all, Index l) {
      return Out{all.users.middle_cols(l * width, width), all.items.middle_cols(l * width, width)};
    };
    for (Index l = 0; l < layers_; ++l) {
      if (l == 0) {
        copy(first, block(y, 0));
        copy(last, block(g, layers_ - 1));
      } else {
        multiply(graph, context.values_, block(y, l - 1), block(y, l), first);
        multiply(graph, transposed, block(g, layers_ - l), block(g, layers_ - l - 1), {});
      }
    }
    const auto sample = [&](detail::Rows<const T> users, detail::Rows<const T> items,
                            Buffer<T, B>& products) {
      products.resize(graph.edges());
      backend_->sddmm(data.edges.view(), users, items, products.data(), data.edges.plan);
    };
    sample(g.users, y.items, to_users_);
    sample(y.users, g.items, to_items_);
    backend_->for_each_row(
        data.each_user(8),
        detail::WeightGradient<T>{data.edges.view(), context.grown_ ? data.added_item.data() : nullptr,
                                  data.norms(context.grown_), mean_factor(), y, g, to_users_.data(),
                                  to_items_.data(), d_weights.to_users.data(), d_weights.to_items.data()});
  }

 private:
  [[nodiscard]] T mean_factor() const { return 1 / static_cast<T>(layers_ + 1); }

  /// Null weights are all 1.
  void build(Context& context, const Graph& graph, bool grown, const T* to_users, const T* to_items,
             Index layers) {
    const auto& data = graph.data();
    context.graph_ = &graph;
    context.grown_ = grown;
    context.round_ = data.rounds;
    context.symmetric_ = to_users == to_items;
    if (layers == 0 || (to_users == nullptr && context.unweighted_of_ == data.identity)) return;
    context.unweighted_of_ = nullptr;
    const auto fill = [&](Values& values, const T* of_users, const T* of_items) {
      data.arrange(*backend_, data.by_user, grown, data.norms(grown, of_users), values.by_user);
      data.arrange(*backend_, data.by_item, grown, data.norms(grown, of_items), values.by_item);
    };
    fill(context.values_, to_users, to_items);
    if (!context.symmetric_) fill(context.transposed_, to_items, to_users);
    if (to_users == nullptr) context.unweighted_of_ = data.identity;
  }

  static const Values& transpose(const Context& context) {
    detail::require(context.graph_ != nullptr, "Propagation: call forward with this context first");
    detail::require(!context.grown_ || context.round_ == context.graph_->data().rounds,
                    "Propagation: the added edges have changed since forward; add edges after backward");
    return context.symmetric_ ? context.values_ : context.transposed_;
  }

  void copy(In from, Out to) {
    const Index width = to.users.cols();
    backend_->for_each_row(detail::Work<T>{to.users.rows(), width},
                           detail::CopyRows<T>{from.users, to.users});
    backend_->for_each_row(detail::Work<T>{to.items.rows(), width},
                           detail::CopyRows<T>{from.items, to.items});
  }

  void multiply(const Graph& graph, const Values& a, In x, Out y, In addend) {
    graph.data().by_user.multiply(*backend_, a.by_user, x.items, y.users, addend.users);
    graph.data().by_item.multiply(*backend_, a.by_item, x.users, y.items, addend.items);
  }

  void mean_of_layers(const Graph& graph, const Values& a, NodeView<const T, B> input,
                      NodeView<T, B> output) {
    const Index width = input.cols();
    const In table = detail::split(graph, "Propagation: the input", input, width);
    const Out out = detail::split(graph, "Propagation: the output", output, width);
    detail::require_apart("Propagation: the output", out, table);
    if (layers_ == 0) return copy(table, out);
    const auto& data = graph.data();
    const Tables<const T> first{data.by_user.halved(*backend_, halved_input_.users, precision_, table.users),
                                data.by_item.halved(*backend_, halved_input_.items, precision_, table.items)};
    if (data.ranks.several()) return mean_across_ranks(graph, a, first, out);
    // Users read only items and items only users, so the layers form two separate chains, and each needs one
    // matrix per side. In full precision the first chain uses the second's part of the output as work space,
    // so only the smaller side needs an extra matrix.
    const bool fewer_users = graph.users() <= graph.items();
    for (const bool ends_in_users : {fewer_users, !fewer_users}) {
      Tables<T> work{out.users, out.items};
      if (detail::is_halved<B, T>(precision_)) {
        work = {data.by_user.room(halved_work_.users, width), data.by_item.room(halved_work_.items, width)};
      } else if (ends_in_users != fewer_users) {
        spare_.resize(fewer_users ? graph.users() : graph.items(), width);
        (fewer_users ? work.users : work.items) = spare_.view();
      }
      follow_chain(graph, a, first, work, ends_in_users, ends_in_users ? out.users : out.items);
    }
  }

  /// Each product reads what the last has left in the cache.
  void follow_chain(const Graph& graph, const Values& a, Tables<const T> table, Tables<T> work,
                    bool ends_in_users, detail::Rows<T> out) {
    bool to_users = (layers_ % 2 == 1) == ends_in_users;
    detail::Table<const T> x = to_users ? table.items : table.users;
    for (Index l = 1; l <= layers_; ++l, to_users = !to_users) {
      const detail::Table<T> y = l == layers_ ? detail::Table<T>(out) : (to_users ? work.users : work.items);
      const T scale = l == layers_ ? mean_factor() : T(1);
      if (to_users) {
        graph.data().by_user.multiply(*backend_, a.by_user, x, y, table.users, scale);
      } else {
        graph.data().by_item.multiply(*backend_, a.by_item, x, y, table.items, scale);
      }
      x = y;
    }
  }

  /// An item's row is a sum over the ranks' users. It travels while the users' rows of that layer are
  /// computed.
  void mean_across_ranks(const Graph& graph, const Values& a, Tables<const T> table, Out out) {
    const auto& data = graph.data();
    const Index width = out.items.cols();
    spare_.resize(graph.items(), width);
    Tables<const T> x = table;
    for (Index l = 1; l <= layers_; ++l) {
      const T scale = l == layers_ ? mean_factor() : T(1);
      const bool halved = l < layers_ && detail::is_halved<B, T>(precision_);
      const detail::Rows<T> items = (layers_ - l) % 2 == 0 ? out.items : detail::Rows<T>(spare_.view());
      const detail::Table<T> users =
          halved ? data.by_user.room(halved_work_.users, width) : detail::Table<T>(out.users);
      data.by_item.multiply(*backend_, a.by_item, x.users, items,
                            data.ranks.leads() ? table.items : detail::Table<const T>(), scale);
      detail::Reduction<B, T> sum(*backend_, data.ranks, detail::values_of<B>(items));
      data.by_user.multiply(*backend_, a.by_user, x.items, users, table.users, scale);
      sum.wait();
      x = {users,
           data.by_item.halved(*backend_, halved_work_.items, halved ? precision_ : Precision::full, items)};
    }
  }

  B* backend_;
  Index layers_;
  Precision precision_;
  Context unweighted_;
  struct {
    detail::HalvedCopy<B, T> users, items;
  } halved_input_, halved_work_;
  Matrix<T, B> spare_, stored_layers_, stored_gradients_;
  Buffer<T, B> to_users_, to_items_;
};

}  // namespace drrec
