#pragma once

#include <cstdint>

#include "drrec/models/baselines/detail/network.hpp"

namespace drrec::baselines {

inline Option rounds_option() {
  return {"rounds", 3, "The number of rounds of routing", {1, 100}};
}

/// With q = |m|^2, the factor by which a capsule is squashed.
template <std::floating_point T>
struct SquashFactor {
  DRREC_HOST_DEVICE T operator()(T q) const { return ops::math::sqrt(q + T(1e-12)) / (1 + q); }
};

/// Twice that factor's derivative by q, times m . d_v.
template <std::floating_point T>
struct SquashSlope {
  DRREC_HOST_DEVICE T operator()(T q, T along) const {
    return along * (1 - q) / (ops::math::sqrt(q + T(1e-12)) * (1 + q) * (1 + q));
  }
};

/// Dynamic routing (Sabour et al., 2017) of each token's vote u to a history's capsules. A round is:
///
///   c = softmax over the capsules of the logits,   m = the sum of c u,   v = m |m| / (1 + |m|^2)
///
/// and each but the last adds u . v to the logits. The gradient passes through the last round's votes alone.
template <Backend B, std::floating_point T>
class Routing {
  using In = MatrixOn<const T, B>;
  using Out = MatrixOn<T, B>;

 public:
  Routing(B& backend, const Settings& settings, Index stream)
      : backend_(&backend),
        seed_(settings["seed"].as<std::uint64_t>()),
        stream_(stream),
        capsules_(settings["interests"].as<Index>()),
        rounds_(settings["rounds"].as<Index>()) {}

  [[nodiscard]] Index capsules() const { return capsules_; }

  /// Overwrites `v`. If there are several rounds, the first takes `first_votes`. The first logits are normal,
  /// and the same for the same position from the newest. They are drawn anew in each training step.
  void forward(const Pass<B, T>& pass, In first_votes, In votes, Out v) {
    const Segments<B, T>& histories = pass.histories;
    const ops::RandomStream random(seed_, stream_, pass.step.value_or(-1));
    ops::draw_normal(*backend_, random, sized(drawn_, histories.longest(), capsules_));
    ops::gather_rows(*backend_, drawn_, histories.from_newest(), sized(logits_, votes.rows(), capsules_));
    for (auto* array : {&squares_, &factors_}) array->resize(v.rows());
    for (Index round = 1; round <= rounds_; ++round) {
      const In u = round == 1 && round < rounds_ ? first_votes : votes;
      ops::copy(*backend_, logits_, sized_like(couplings_, logits_));
      ops::softmax_rows(*backend_, couplings_);
      histories.pool(couplings_, u, sized_like(sums_, v));
      ops::row_dots(*backend_, sums_, sums_, squares_);
      ops::map(*backend_, SquashFactor<T>{}, factors_, squares_);
      ops::scale_rows(*backend_, factors_, sums_, v);
      if (round == rounds_) break;
      histories.match(u, v, couplings_);
      ops::add_scaled(*backend_, 1, couplings_, logits_);
    }
  }

  /// Overwrites `d_v` and `d_votes`.
  void backward(const Segments<B, T>& histories, Out d_v, Out d_votes) {
    slopes_.resize(d_v.rows());
    ops::row_dots(*backend_, sums_, d_v, slopes_);
    ops::map(*backend_, SquashSlope<T>{}, slopes_, squares_, slopes_);
    ops::scale_rows(*backend_, slopes_, sums_, sized_like(d_sums_, sums_));
    ops::scale_rows(*backend_, factors_, d_v, d_v);
    ops::add_scaled(*backend_, 1, d_v, d_sums_);
    histories.spread(couplings_, d_sums_, d_votes);
  }

 private:
  B* backend_;
  std::uint64_t seed_;
  std::uint32_t stream_;
  Index capsules_, rounds_;
  Matrix<T, B> drawn_, logits_, couplings_, sums_, d_sums_;
  Buffer<T, B> squares_, factors_, slopes_;
};

}  // namespace drrec::baselines
