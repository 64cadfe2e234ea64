#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <optional>
#include <vector>

#include "drrec/backend/cpu/detail/halves.hpp"
#include "drrec/backend/cpu/detail/keys.hpp"
#include "drrec/backend/cpu/detail/words.hpp"

/// Items and queries as 8-bit codes, whose products bound the true scores.
///
/// The mean m is taken off each item x, which changes all of a query's scores alike. The items are then
/// sorted by length, and cut into slabs of similar length. An item is coded as X = round(s (x - m)) with its
/// slab's scale s, and a query q as Q = round(t q). The rounding errors are e = X - s (x - m) and
/// f = Q - t q. Then
///
///   |Q . X / s - t q . (x - m)|  =  |Q . e / s + f . (x - m)|  <=  |Q| |e| / s + |f| |x - m|.
///
/// The scales keep |Q| |X| below 2^15, so Q . X fits 16 bits, and sums that wrap around on the way do no
/// harm.
namespace drrec::detail::cpu {

/// A run of panels that share a scale.
struct Slab {
  Index first_panel;
  Index panels;
  float scale;        ///< s.
  float length;       ///< The largest |x - m|.
  float error;        ///< The largest |e| / s.
  float mean_length;  ///< |m|.
};

/// A coded query. Its bounds are on t q . (x - m), where q . x is the score as `float` arithmetic gives it.
struct QueryCode {
  static constexpr float slack = 1.01F;  ///< Covers the rounding of the bounds themselves.

  std::int16_t start = 0;  ///< What a sum starts from, to cancel the 128 that is added to the items' codes.
  float length = 0;        ///< |Q|.
  float error = 0;         ///< |f|.
  float rounding = 0;      ///< Times |x|, it bounds the error of `float` arithmetic.
  float scale = 0;         ///< t.
  float mean_score = 0;    ///< q . m.

  /// Converts a score to the scale of the bounds, rounding down.
  [[nodiscard]] float at_most(float score) const {
    return scale * (score - mean_score) - 0x1p-21F * scale * (std::abs(score) + std::abs(mean_score));
  }

  /// How far Q . X / s can be off.
  [[nodiscard]] float error_in(const Slab& slab) const {
    return slack * (length * slab.error + error * slab.length + rounding * (slab.length + slab.mean_length));
  }

  /// An upper bound for all items of the slab.
  [[nodiscard]] float ceiling_in(const Slab& slab) const {
    return slack * ((length + error) * slab.length + rounding * (slab.length + slab.mean_length));
  }
};

/// A view of coded items. A panel of them has a row for each pair of columns, with each item's two bytes.
/// After the panels come the order, the places, the number of slabs, the mean and the slabs.
class Codes {
 public:
  static constexpr Index panel_items = Words::per_tile * Words::size;

  /// `memory` has `bytes()` bytes, from the start of a cache line.
  Codes(Rows<const float> items, const void* memory)
      : items_(items), memory_(static_cast<const std::uint8_t*>(memory)) {}

  [[nodiscard]] Index pairs() const { return (items_.cols() + 1) / 2; }
  [[nodiscard]] Size bytes() const { return slabs_offset() + Size{panels()} * sizeof(Slab); }

  /// The codes of a slab this long stay in the second-level cache.
  [[nodiscard]] Index most_panels() const { return (1 << 18) / (std::max(pairs(), 64) * panel_items); }

  /// There are none if the items could not be coded.
  [[nodiscard]] Span<const Slab> slabs() const {
    return {reinterpret_cast<const Slab*>(memory_ + slabs_offset()), places()[items_.rows()]};
  }
  [[nodiscard]] const std::uint8_t* panel(Index p) const { return memory_ + panel_offset(p); }

  /// The item at each place, and each item's place.
  [[nodiscard]] const Index* order() const { return reinterpret_cast<const Index*>(panel(panels())); }
  [[nodiscard]] const Index* places() const { return order() + items_.rows(); }

  /// Fills `memory`, which is that of this view.
  void encode(const Team& team, void* memory) const {
    auto* bytes = static_cast<std::uint8_t*>(memory);
    auto* order = reinterpret_cast<Index*>(bytes + panel_offset(panels()));
    auto* slabs = reinterpret_cast<Slab*>(bytes + slabs_offset());
    Index *places = order + items_.rows(), &slab_count = places[items_.rows()];
    slab_count = 0;
    store_mean(reinterpret_cast<float*>(bytes + mean_offset()));
    const std::vector<Extent> extents = measure(team);
    float longest = 0;
    for (const Extent& extent : extents) longest = std::max(longest, extent.length);
    const float mean_length = length_of(mean());
    if (!is_ordinary(longest) || !(mean_length < too_long)) return;

    sort_by_length(extents, longest, order);
    for (Index place = 0; place < items_.rows(); ++place) places[order[place]] = place;
    for (Index p = 0; p < panels(); ++p) {
      Extent most{longest / 1024, 0};
      for (const Index item : items_of(p)) {
        most = {std::max(most.length, extents[item].length), std::max(most.peak, extents[item].peak)};
      }
      Slab* slab = slabs + std::max(slab_count - 1, 0);
      if (p == 0 || slab->panels == most_panels() || most.length < shortest_share * slab->length)
        slab = new (slabs + slab_count++) Slab{p, 0, infinity<float>, 0, 0, mean_length};
      ++slab->panels;
      slab->length = std::max(slab->length, most.length);
      slab->scale = std::min({slab->scale, 127 / most.peak, coded_length / most.length});
    }
    std::fill(bytes + panel_offset(panels() - 1), bytes + panel_offset(panels()), 128);
    team.run(slab_count, [&](Index n, int /*thread*/) { encode(slabs[n], bytes); });
  }

  /// Stores each pair of the query's codes twice, in `pairs()` words. Gives nothing if there is no bound.
  std::optional<QueryCode> encode(const float* query, std::uint32_t* words) const {
    const Index width = items_.cols();
    const float length = length_of(query), most_error = std::sqrt(static_cast<float>(width)) / 2;
    if (slabs().empty() || !is_ordinary(length)) return std::nullopt;
    const auto value = [&](Index j) { return j < width ? query[j] : 0; };
    float peak = 0;  // The multiplication saturates unless the sizes of a pair's codes add up to at most 128.
    for (Index j = 0; j < width; j += 2) peak = std::max(peak, std::abs(value(j)) + std::abs(value(j + 1)));
    // Both limits leave room for the rounding of the codes: 126 of 128, and 32,700 of 2^15.
    const float scale = std::min(126 / peak, (32700 / (coded_length + most_error) - most_error) / length);
    float total = 0, squares = 0, misses = 0;
    for (Index pair = 0; pair < pairs(); ++pair) {
      std::uint32_t both = 0;
      for (Index half = 0; half < 2; ++half) {
        const float exact = scale * value(2 * pair + half), code = std::rint(exact);
        total += code;
        squares += code * code;
        misses += (code - exact) * (code - exact);
        both |= (static_cast<std::uint32_t>(static_cast<int>(code)) & 255U) << (8 * half);
      }
      words[pair] = both | both << 16U;
    }
    // A sum of n products in `float` is off by about n 2^-24 |q| |x| at most. Twice that covers q . m too.
    return QueryCode{static_cast<std::int16_t>(-128 * static_cast<int>(total)),
                     std::sqrt(squares),
                     std::sqrt(misses),
                     static_cast<float>(width + 8) * 0x1p-23F * scale * length,
                     scale,
                     dot(width, query, mean())};
  }

 private:
  static constexpr float coded_length = 181;      // The square root of 2^15.
  static constexpr float shortest_share = 0.85F;  // A panel joins a slab if it has this share of its length.
  static constexpr float too_long = 1e12F;

  /// Of x - m: its length, and the size of its largest value.
  struct Extent {
    float length;
    float peak;
  };

  /// False for NaN, and for lengths whose products could overflow or underflow.
  static bool is_ordinary(float length) { return length > 1 / too_long && length < too_long; }

  [[nodiscard]] float length_of(const float* row) const { return std::sqrt(dot(items_.cols(), row, row)); }
  [[nodiscard]] Index panels() const { return static_cast<Index>(ceil_div(items_.rows(), panel_items)); }
  [[nodiscard]] Size panel_offset(Index p) const { return Size{p} * pairs() * 2 * panel_items; }
  [[nodiscard]] Size mean_offset() const {
    return panel_offset(panels()) + 4 * (2 * Size{items_.rows()} + 1);
  }
  [[nodiscard]] Size slabs_offset() const { return mean_offset() + Size{4} * items_.cols(); }
  [[nodiscard]] const float* mean() const { return reinterpret_cast<const float*>(memory_ + mean_offset()); }
  [[nodiscard]] Span<const Index> items_of(Index p) const {
    return {order() + Size{p} * panel_items, std::min(panel_items, items_.rows() - p * panel_items)};
  }

  /// Any m gives true bounds, so the mean of a sample serves.
  void store_mean(float* mean) const {
    constexpr Size samples = 256;
    std::fill_n(mean, items_.cols(), 0.F);
    for (Size k = 0; k < samples; ++k) {
      const float* row = items_.row(static_cast<Index>(k * items_.rows() / samples));
      for (Index j = 0; j < items_.cols(); ++j) mean[j] += row[j] / samples;
    }
  }

  /// A length of NaN is given as infinity.
  [[nodiscard]] std::vector<Extent> measure(const Team& team) const {
    std::vector<Extent> extents(items_.rows());
    const float* centre = mean();
    team.run_rows(Work<float>{items_.rows(), items_.cols()}, [&](Index first, Index last) {
      for (Index item = first; item < last; ++item) {
        Pack<float> peaks = 0.F, squares = 0.F;
        each_pack<float>(items_.cols(), [&](auto at) {
          const Pack<float> centred = at(items_.row(item)) - at(centre);
          peaks = max(peaks, abs(centred));
          squares = madd(centred, centred, squares);
        });
        extents[item] = {std::fmin(std::sqrt(squares.sum()), infinity<float>), peaks.largest()};
      }
    });
    return extents;
  }

  /// Longest first, in steps of about a fifth: a float's exponent and first two bits of mantissa. Finer steps
  /// would put like items together, and a query would meet its best ones later.
  static void sort_by_length(const std::vector<Extent>& extents, float longest, Index* order) {
    constexpr Index steps = 40;
    std::vector<Index> keys(extents.size());
    std::ranges::transform(extents, keys.begin(), [&](const Extent& extent) {
      return std::min((std::bit_cast<Index>(longest) - std::bit_cast<Index>(extent.length)) >> 21, steps - 1);
    });
    std::array<Index, steps + 1> offsets;
    group_by_key(Span<const Index>(keys), steps, offsets.data(), order);
  }

  void encode(Slab& slab, std::uint8_t* bytes) const {
    constexpr float offset = 12582912.F + 128;  // Adding 1.5 x 2^23 leaves a whole number in the low bits.
    const Index width = items_.cols();
    const Pack<float> scale = slab.scale;
    const float* centre = mean();
    float worst = 0;
    for (Index p = slab.first_panel; p < slab.first_panel + slab.panels; ++p) {
      std::uint8_t* place = bytes + panel_offset(p);
      for (const Index& item : items_of(p)) {
        prefetch(items_.row(*std::min(&item + 4, places() - 1)), width);
        Pack<float> squares = 0.F;
        each_pack<float>(width, [&](auto at) {
          const Pack<float> exact = scale * (at(items_.row(item)) - at(centre));
          const Pack<float> code = rint(exact), miss = code - exact;
          squares = madd(miss, miss, squares);
          const PackBits codes = bits_of(code + offset);
          for (Index j = 0; j < std::min(Pack<float>::size, width - at.first); j += 2) {
            const auto both = static_cast<std::uint16_t>((codes[j] & 255U) | codes[j + 1] << 8U);
            std::memcpy(place + Size{at.first + j} * panel_items, &both, sizeof both);
          }
        });
        worst = std::max(worst, squares.sum());
        place += 2;
      }
    }
    slab.error = std::sqrt(worst) / slab.scale;
  }

  Rows<const float> items_;
  const std::uint8_t* memory_;
};

}  // namespace drrec::detail::cpu
