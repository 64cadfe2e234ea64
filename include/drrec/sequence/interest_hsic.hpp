#pragma once

#include "drrec/backend/concept.hpp"

namespace drrec {

/// The Gaussian kernel of an `InterestHsic`.
struct InterestHsicOptions {
  double sigma = 1;  ///< The bandwidth, in the units of an interest's coordinates.
};

/// How much the interests of each sample depend on each other. With w the sample's weight and m_j its
/// interests,
///
///   C(w) = the sum over j < k of HSIC(w m_j, w m_k),    HSIC(x, y) = tr(K_x P K_y P) / (n - 1)^2
///
/// where the n coordinates are the observations, K_x[a,b] = exp(-(x_a - x_b)^2 / sigma^2), and P centres. No
/// kernel matrix is stored.
template <Backend B, std::floating_point T = float>
class InterestHsic {
 public:
  /// Throws `OptionError` unless `sigma` is from 1e-15 to 1e15.
  explicit InterestHsic(B& backend, InterestHsicOptions options = {})
      : backend_(&backend), sigma_(options.sigma) {
    detail::require_bandwidth("sigma", sigma_);
  }

  /// `interests` has the same number of adjacent rows, at most 16, for each weight. Overwrites `values` with
  /// C and `d_weights` with dC/dw.
  void forward_backward(MatrixOn<const T, B> interests, SpanOn<const T, B> weights, SpanOn<T, B> values,
                        SpanOn<T, B> d_weights) const {
    const Index samples = detail::to_index("InterestHsic: weights", weights.size());
    const Index per_sample = detail::max(interests.rows() / detail::max(samples, 1), 1);
    detail::require_shape("InterestHsic: interests", interests, Size{samples} * per_sample, interests.cols());
    detail::require(per_sample <= detail::most_interests && interests.cols() > 0,
                    "InterestHsic: a sample needs 1 to ", detail::most_interests,
                    " interests of at least one value, not ", per_sample, " x ", interests.cols());
    detail::require_size("InterestHsic: values", values, samples);
    detail::require_size("InterestHsic: d_weights", d_weights, samples);
    detail::require_apart("InterestHsic: values", values, interests, weights);
    detail::require_apart("InterestHsic: d_weights", d_weights, interests, weights, values);
    backend_->hsic(detail::WithinSampleHsic<T>{samples, per_sample, interests, weights.data(),
                                               static_cast<T>(1 / (sigma_ * sigma_)), values.data(),
                                               d_weights.data()});
  }

 private:
  B* backend_;
  double sigma_;
};

}  // namespace drrec
