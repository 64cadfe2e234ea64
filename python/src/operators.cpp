#include "operators.hpp"

#include <optional>
#include <utility>
#include <vector>

#include "drrec/backend/cpu/cpu.hpp"
#include "drrec/graph/dro_edge_weights.hpp"
#include "drrec/graph/propagation.hpp"
#include "drrec/loss/cosine_softmax.hpp"
#include "drrec/nn/feature_embedding.hpp"
#include "drrec/sequence/hsic.hpp"
#include "drrec/sequence/interest_hsic.hpp"

#ifndef DRREC_CPU_BUILD
#define DRREC_CPU_BUILD drrec_plain_operators
#endif

namespace drrec::python {
namespace {

/// A component that is made anew only when its options change, so that it keeps its work space.
template <std::move_constructible Component, std::equality_comparable Key>
class Kept {
 public:
  Component& get(const Key& key, const std::invocable auto& make) {
    if (!component_ || key != key_) component_.emplace(make());
    key_ = key;
    return *component_;
  }

 private:
  std::optional<Component> component_;
  Key key_{};
};

template <std::floating_point T>
class GraphOnCpu final : public GraphOperators<T> {
  using In = MatrixView<const T>;
  using Out = MatrixView<T>;

 public:
  GraphOnCpu(const Csr& edges, int threads) : cpu_({threads}), graph_(cpu_, edges) {}

  void dro_weights(double alpha, In table, Span<T> weights) override {
    dro(alpha).forward(graph_, table, weights);
  }

  void dro_backward(double alpha, In table, Span<const T> weights, Span<const T> d_weights,
                    Out d_table) override {
    dro(alpha).backward(graph_, table, weights, d_weights, d_table);
  }

  void propagate(Pass pass, Span<const T> weights, In table, Out out) override {
    // The context still has the weighted matrix, unless another pass has come between.
    if (std::exchange(pass_, pass) == pass) return propagation().backward(context_, table, out);
    if (weights.empty()) return propagation().forward(context_, graph_, table, out);
    propagation().forward(context_, graph_, weights, table, out);
  }

  void weights_backward(In table, In d_out, Span<T> d_weights) override {
    propagation().backward_weights(context_, table, d_out, d_weights);
  }

  double softmax(double tau, Index shared_by, Span<const Index> negatives, In out, Out d_out) override {
    CosineSoftmaxLoss<Cpu, T>& loss = softmax_.get({tau, shared_by}, [&] {
      return CosineSoftmaxLoss<Cpu, T>(cpu_, {.tau = tau, .shared_by = shared_by});
    });
    return loss.forward_backward(graph_, negatives, out, d_out).value();
  }

 private:
  DroEdgeWeights<Cpu, T>& dro(double alpha) {
    return dro_.get(alpha, [&] { return DroEdgeWeights<Cpu, T>(cpu_, {.alpha = alpha}); });
  }

  Propagation<Cpu, T>& propagation() {
    return propagation_.get({pass_.layers, pass_.mixed}, [&] {
      return Propagation<Cpu, T>(cpu_, {pass_.layers, pass_.mixed ? Precision::mixed : Precision::full});
    });
  }

  Cpu cpu_;
  NormalizedAdjacency<Cpu, T> graph_;
  Kept<DroEdgeWeights<Cpu, T>, double> dro_;
  Kept<Propagation<Cpu, T>, std::pair<Index, bool>> propagation_;
  typename Propagation<Cpu, T>::Context context_;
  Kept<CosineSoftmaxLoss<Cpu, T>, std::pair<double, Index>> softmax_;
  Pass pass_;
};

template <std::floating_point T>
class FeaturesOnCpu final : public FeatureOperators<T> {
  using In = MatrixView<const T>;
  using Out = MatrixView<T>;

 public:
  FeaturesOnCpu(const Csr& tokens, Span<const T> weights, int threads)
      : cpu_({threads}), embedding_(cpu_, tokens, weights) {}

  void forward(In id_rows, In token_rows, Out vectors) override {
    embedding_.forward(id_rows, token_rows, vectors);
  }
  void backward(In d_vectors, Out d_tokens) override { embedding_.backward(d_vectors, d_tokens); }

 private:
  Cpu cpu_;
  FeatureEmbedding<Cpu, T> embedding_;
};

template <std::floating_point T>
class HsicOnCpu final : public HsicOperators<T> {
  using In = MatrixView<const T>;
  using Out = MatrixView<T>;

 public:
  explicit HsicOnCpu(int threads) : cpu_({threads}) {}

  double hsic(double sigma_x, double sigma_y, In x, In y, Out d_x, Out d_y) override {
    Hsic<Cpu, T>& criterion = hsic_.get({sigma_x, sigma_y}, [&] {
      return Hsic<Cpu, T>(cpu_, {sigma_x, sigma_y});
    });
    return (d_x.data() != nullptr ? criterion.forward_backward(x, y, d_x, d_y) : criterion.forward(x, y))
        .value();
  }

  void interest_hsic(double sigma, In interests, Span<const T> weights, Span<T> values, Span<T> d_weights,
                     Out d_interests) override {
    InterestHsic<Cpu, T>(cpu_, {sigma}).forward_backward(interests, weights, values, d_weights);
    if (d_interests.data() == nullptr || weights.empty()) return;
    // DESMIL holds the interests fixed, so the fused kernel has no such gradient. This takes each pair alone.
    const Index each = interests.rows() / static_cast<Index>(weights.size()), width = interests.cols();
    std::vector<T> space(4 * Size{width});
    const auto column = [&](Size n) { return Out(space.data() + n * width, width, 1); };
    for (Index j = 0; j < interests.rows(); ++j) {
      const T weight = weights[j / each];
      std::fill_n(d_interests.row(j), width, T(0));
      for (Index k = j / each * each; k < j; ++k) {
        for (Index c = 0; c < width; ++c) {
          space[c] = weight * interests.row(j)[c];
          space[width + c] = weight * interests.row(k)[c];
        }
        hsic(sigma, sigma, column(0), column(1), column(2), column(3));
        for (Index c = 0; c < width; ++c) {
          d_interests.row(j)[c] += weight * column(2).data()[c];
          d_interests.row(k)[c] += weight * column(3).data()[c];
        }
      }
    }
  }

 private:
  Cpu cpu_;
  Kept<Hsic<Cpu, T>, std::pair<double, double>> hsic_;
};

template <std::floating_point T>
constexpr OperatorMakers<T> makers{
    [](const Csr& edges, int threads) -> std::unique_ptr<GraphOperators<T>> {
      return std::make_unique<GraphOnCpu<T>>(edges, threads);
    },
    [](int threads) -> std::unique_ptr<HsicOperators<T>> { return std::make_unique<HsicOnCpu<T>>(threads); },
    [](const Csr& tokens, Span<const T> weights, int threads) -> std::unique_ptr<FeatureOperators<T>> {
      return std::make_unique<FeaturesOnCpu<T>>(tokens, weights, threads);
    }};

}  // namespace
}  // namespace drrec::python

constinit const drrec::python::Operators DRREC_CPU_BUILD{drrec::python::makers<float>,
                                                         drrec::python::makers<double>};
