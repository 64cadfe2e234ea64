#pragma once

#include <memory>

#include "drrec/core/csr.hpp"

/// The components behind `drrec.torch`, on the caller's memory. This header hides the back end, so that
/// operators.cpp can be compiled for each instruction set. An object serves one calling thread at a time.
namespace drrec::python {

/// One forward pass and its backward pass.
struct Pass {
  Size number = -1;  ///< No two forward passes have the same.
  Index layers = 0;
  bool mixed = false;

  bool operator==(const Pass&) const = default;
};

template <std::floating_point T>
struct GraphOperators {
  using In = MatrixView<const T>;
  using Out = MatrixView<T>;

  virtual ~GraphOperators() = default;
  virtual void dro_weights(double alpha, In table, Span<T> weights) = 0;

  /// Adds to `d_table`.
  virtual void dro_backward(double alpha, In table, Span<const T> weights, Span<const T> d_weights,
                            Out d_table) = 0;

  /// With no weights, all are 1. The map is symmetric, so this also gives the table's gradient.
  virtual void propagate(Pass pass, Span<const T> weights, In table, Out out) = 0;

  /// For the pass of the latest `propagate`.
  virtual void weights_backward(In table, In d_out, Span<T> d_weights) = 0;

  /// Overwrites `d_out`.
  virtual double softmax(double tau, Index shared_by, Span<const Index> negatives, In out, Out d_out) = 0;
};

template <std::floating_point T>
struct FeatureOperators {
  using In = MatrixView<const T>;
  using Out = MatrixView<T>;

  virtual ~FeatureOperators() = default;
  virtual void forward(In id_rows, In token_rows, Out vectors) = 0;
  virtual void backward(In d_vectors, Out d_tokens) = 0;
};

template <std::floating_point T>
struct HsicOperators {
  using In = MatrixView<const T>;
  using Out = MatrixView<T>;

  virtual ~HsicOperators() = default;

  /// Gradients that are null are not computed.
  virtual double hsic(double sigma_x, double sigma_y, In x, In y, Out d_x, Out d_y) = 0;

  /// Each sample's value and its derivatives. `d_interests` may be null.
  virtual void interest_hsic(double sigma, In interests, Span<const T> weights, Span<T> values,
                             Span<T> d_weights, Out d_interests) = 0;
};

template <std::floating_point T>
struct OperatorMakers {
  std::unique_ptr<GraphOperators<T>> (*graph)(const Csr& edges, int threads);
  std::unique_ptr<HsicOperators<T>> (*hsic)(int threads);
  std::unique_ptr<FeatureOperators<T>> (*features)(const Csr& tokens, Span<const T> weights, int threads);
};

struct Operators : OperatorMakers<float>, OperatorMakers<double> {};

/// Those of the widest instruction set that this CPU has.
const Operators& operators();

}  // namespace drrec::python

extern "C" const drrec::python::Operators drrec_plain_operators, drrec_avx2_operators, drrec_avx512_operators;
