#pragma once

#include <cstdint>
#include <optional>

#include "drrec/core/detail/random.hpp"
#include "drrec/ops/elementwise.hpp"

namespace drrec {

/// The probability that a value is dropped, and the random stream that decides.
struct DropoutOptions {
  double rate = 0.5;       ///< It is rounded down to a multiple of 1 / 65,536.
  std::uint64_t seed = 1;  ///< The mask depends on this, `stream` and the step.
  Index stream = 0;        ///< Give each dropout of a model its own number.
};

namespace detail {

/// Which values a dropout keeps. Sixteen bits decide for each, so one random number serves four.
template <std::floating_point T>
struct DropoutMask {
  Random random;
  std::uint32_t drop_below;
  T kept_scale;

  DropoutMask(const DropoutOptions& options, Size step)
      : random(Random(options.seed, Purpose::layer_dropout, options.stream).bits(0), Purpose::layer_dropout,
               step),
        drop_below(static_cast<std::uint32_t>(options.rate * 0x1p16)),
        kept_scale(static_cast<T>(1 / (1 - drop_below * 0x1p-16))) {}

  /// y = mask x, for the `count` values of row number `row`. No row may have more than `width`.
  DRREC_HOST_DEVICE void apply(auto lanes, Size row, Index width, Index count, const T* x, T* y) const {
    const Size first = row * ceil_div(width, 4);
    lanes.each_index((count + 3) / 4, [&](Index group) {
      const std::uint64_t bits = random.bits(first + group);
      const auto mask = [&](Index n) {
        const auto kept = static_cast<Index>((bits >> (16 * n) & 0xffff) >= drop_below);
        y[4 * group + n] = x[4 * group + n] * (kept_scale * static_cast<T>(kept));
      };
      if (4 * group + 4 <= count) {
        for (Index n = 0; n < 4; ++n) mask(n);
      } else {
        for (Index n = 0; 4 * group + n < count; ++n) mask(n);
      }
    });
  }
};

template <std::floating_point T>
struct DropValues {
  DropoutMask<T> mask;
  Rows<const T> x;
  Rows<T> y;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index i) const {
    mask.apply(lanes, i, x.cols(), x.cols(), x.row(i), y.row(i));
  }
};

}  // namespace detail

/// Sets each value to 0 with probability `rate`, and scales the others so that the mean stays. The mask is a
/// function of the step alone, so none is stored.
template <Backend B, std::floating_point T = float>
class Dropout {
 public:
  /// Throws `OptionError` unless `rate` is in [0, 1).
  explicit Dropout(B& backend, DropoutOptions options = {}) : backend_(&backend), options_(options) {
    detail::require_fraction("dropout", options.rate);
  }

  /// Overwrites `y`, which may be `x`. With no `training_step`, it is a copy. The same call on the gradient
  /// is the backward pass.
  void apply(std::optional<Size> training_step, MatrixOn<const T, B> x, MatrixOn<T, B> y) const {
    if (!training_step || options_.rate == 0) return ops::copy(*backend_, x, y);
    detail::require_well_formed("Dropout: y", y);
    detail::require_alike("Dropout: x", x, y);
    backend_->for_each_row(detail::Work<T>{x.rows(), 4 * Size{x.cols()}},
                           detail::DropValues<T>{{options_, *training_step}, x, y});
  }

 private:
  B* backend_;
  DropoutOptions options_;
};

}  // namespace drrec
