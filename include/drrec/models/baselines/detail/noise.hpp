#pragma once

#include "drrec/ops.hpp"
#include "drrec/registry/option.hpp"

namespace drrec::baselines {

inline Option noise_option(double usual) {
  return {.name = "noise",
          .value = usual,
          .help = "The length of the noise that training adds to a node in each layer",
          .search = {0, 0.05, 0.1, 0.2, 0.5}};
}

template <std::floating_point T>
struct AddAwayFromZero {
  T length;
  DRREC_HOST_DEVICE auto operator()(auto x, auto noise) const {
    return ops::math::if_positive(x, x + length * noise, ops::math::if_positive(-x, x - length * noise, x));
  }
};

/// SimGCL's noise (Yu et al., 2022): x += length sign(x) r / |r| for each row, with r uniform on [0, 1). It
/// does not change the gradient.
template <Backend B, std::floating_point T>
class SignedNoise {
 public:
  SignedNoise(B& backend, const Settings& settings)
      : backend_(backend), length_(settings["noise"].as<T>()), seed_(settings["seed"].as<std::uint64_t>()) {}

  void add(Size step, Index layer, MatrixOn<T, B> x) {
    if (length_ == 0) return;
    constexpr Index block = 2048;  // The noise of so many rows is still in the cache when it is added.
    for (Index first = 0; first < x.rows(); first += block) {
      const MatrixOn<T, B> rows = x.middle_rows(first, std::min(block, x.rows() - first));
      noise_.resize(rows.rows(), rows.cols());
      scales_.resize(rows.rows());
      ops::draw_uniform(backend_, ops::RandomStream(seed_, layer, step * x.rows() + first), noise_);
      ops::unit_rows(backend_, noise_, noise_, scales_);
      ops::map<ops::Mapping::simd>(backend_, AddAwayFromZero<T>{length_}, rows, rows, noise_);
    }
  }

 private:
  B& backend_;
  T length_;
  std::uint64_t seed_;
  Matrix<T, B> noise_;
  Buffer<T, B> scales_;
};

}  // namespace drrec::baselines
