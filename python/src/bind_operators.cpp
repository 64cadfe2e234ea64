#include <mutex>

#include "objects.hpp"
#include "operators.hpp"

namespace drrec::python {
namespace {

/// These refer to a tensor's own memory. The arguments are marked so that no conversion can make a copy.
template <detail::Element T, int Dimensions>
using Array = nb::ndarray<T, nb::ndim<Dimensions>, nb::c_contig, nb::device::cpu>;

template <detail::Element T>
MatrixView<T> view_of(const Array<T, 2>& array) {
  if (!array.is_valid()) return {};
  return {array.data(), detail::to_index("rows", array.shape(0)),
          detail::to_index("columns", array.shape(1))};
}

template <detail::Element T>
Span<T> view_of(const Array<T, 1>& array) {
  return array.is_valid() ? Span<T>(array.data(), static_cast<Size>(array.size())) : Span<T>();
}

/// Lets one Python thread at a time use an object, without the GIL.
template <std::destructible T>
struct Shared {
  explicit Shared(std::unique_ptr<T> made) : object(std::move(made)) {}

  auto use(const std::invocable<T&> auto& work) {
    const nb::gil_scoped_release released;
    const std::lock_guard lock(mutex);
    return work(*object);
  }

  std::unique_ptr<T> object;
  std::mutex mutex;
};

template <std::floating_point T>
void bind_operators_of(nb::module_& module, const std::string& suffix) {
  using In = const Array<const T, 2>&;
  using Out = const Array<T, 2>&;
  using Given = const Array<const T, 1>&;
  using Filled = const Array<T, 1>&;
  using Numbers = const Array<const Index, 1>&;
  using Features = Shared<FeatureOperators<T>>;
  using Graph = Shared<GraphOperators<T>>;
  using Criteria = Shared<HsicOperators<T>>;
  const auto own = nb::arg().noconvert();
  const auto optional = nb::arg().noconvert().none();
  const OperatorMakers<T>* make = &operators();

  nb::class_<Graph>(module, ("Graph" + suffix).c_str())
      .def("__init__",
           [make](Graph* self, Index users, Index items, Numbers user, Numbers item, int threads) {
             new (self)
                 Graph(make->graph(Csr::from_pairs(users, items, view_of(user), view_of(item)), threads));
           })
      .def(
          "dro_weights",
          [](Graph& graph, double alpha, In table, Filled weights) {
            graph.use([&](auto& on) { on.dro_weights(alpha, view_of(table), view_of(weights)); });
          },
          nb::arg(), own, own)
      .def(
          "dro_backward",
          [](Graph& graph, double alpha, In table, Given weights, Given d_weights, Out d_table) {
            graph.use([&](auto& on) {
              on.dro_backward(alpha, view_of(table), view_of(weights), view_of(d_weights), view_of(d_table));
            });
          },
          nb::arg(), own, own, own, own)
      .def(
          "propagate",
          [](Graph& graph, Pass pass, Given weights, In table, Out out) {
            graph.use([&](auto& on) { on.propagate(pass, view_of(weights), view_of(table), view_of(out)); });
          },
          nb::arg(), optional, own, own)
      .def(
          "propagate_backward",
          [](Graph& graph, Pass pass, Given weights, In table, In d_out, Out d_table, Filled d_weights) {
            graph.use([&](auto& on) {
              on.propagate(pass, view_of(weights), view_of(d_out), view_of(d_table));
              if (d_weights.is_valid())
                on.weights_backward(view_of(table), view_of(d_out), view_of(d_weights));
            });
          },
          nb::arg(), optional, optional, own, own, optional)
      .def(
          "softmax",
          [](Graph& graph, double tau, Index shared_by, Numbers negatives, In out, Out d_out) {
            return graph.use([&](auto& on) {
              return on.softmax(tau, shared_by, view_of(negatives), view_of(out), view_of(d_out));
            });
          },
          nb::arg(), nb::arg(), own, own, own);

  nb::class_<Features>(module, ("Features" + suffix).c_str())
      .def("__init__",
           [make](Features* self, Index items, Index tokens, Numbers item, Numbers token, Given weights,
                  int threads) {
             new (self) Features(make->features(Csr::from_pairs(items, tokens, view_of(item), view_of(token)),
                                                view_of(weights), threads));
           })
      .def(
          "forward",
          [](Features& features, In id_rows, In token_rows, Out vectors) {
            features.use(
                [&](auto& on) { on.forward(view_of(id_rows), view_of(token_rows), view_of(vectors)); });
          },
          own, own, own)
      .def(
          "backward",
          [](Features& features, In d_vectors, Out d_tokens) {
            features.use([&](auto& on) { on.backward(view_of(d_vectors), view_of(d_tokens)); });
          },
          own, own);

  nb::class_<Criteria>(module, ("Criteria" + suffix).c_str())
      .def("__init__", [make](Criteria* self, int threads) { new (self) Criteria(make->hsic(threads)); })
      .def(
          "hsic",
          [](Criteria& criteria, double sigma_x, double sigma_y, In x, In y, Out d_x, Out d_y) {
            return criteria.use([&](auto& on) {
              return on.hsic(sigma_x, sigma_y, view_of(x), view_of(y), view_of(d_x), view_of(d_y));
            });
          },
          nb::arg(), nb::arg(), own, own, optional, optional)
      .def(
          "interest_hsic",
          [](Criteria& criteria, double sigma, In interests, Given weights, Filled values, Filled d_weights,
             Out d_interests) {
            detail::require(!d_interests.is_valid() || d_interests.size() == interests.size(),
                            "d_interests has another size than interests");
            criteria.use([&](auto& on) {
              on.interest_hsic(sigma, view_of(interests), view_of(weights), view_of(values),
                               view_of(d_weights), view_of(d_interests));
            });
          },
          nb::arg(), own, own, own, own, optional);
}

}  // namespace

void bind_operators(nb::module_& module) {
  nb::class_<Pass>(module, "Pass").def(nb::init<Size, Index, bool>());
  bind_operators_of<float>(module, "32");
  bind_operators_of<double>(module, "64");
}

}  // namespace drrec::python
