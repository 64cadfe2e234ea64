#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <utility>

#include "drrec/backend/cpu/detail/codes.hpp"

/// Finds the few items that can be among a vector's best k, from the products of their 8-bit codes.
///
/// Each product gives a lower and an upper bound on an item's score. The items are dealt to a few times k
/// groups. Each group's largest lower bound belongs to a different item, so the k-th largest of those is a
/// score that k items reach. An item whose upper bound falls short of it is not among the best.
namespace drrec::detail::cpu {

using Product = std::int16_t;

/// Below every true product. It marks an item that is left out.
inline constexpr Product no_product = std::numeric_limits<Product>::min();

inline constexpr Index code_tile_rows = Words::per_tile == 4 ? 6 : 5;

/// The products of `Height` coded queries with one panel of items.
template <Index Height>
void multiply_codes(const std::uint32_t* const* queries, const Product* starts, Index pairs,
                    const std::uint8_t* panel, Product* products, Size stride) {
  std::array<std::array<Words, Words::per_tile>, Height> sums;
  DRREC_UNROLL
  for (Index i = 0; i < Height; ++i) sums[i].fill(Words::all(starts[i]));
  for (Size pair = 0; pair < pairs; ++pair) {
    std::array<Words, Words::per_tile> items;
    DRREC_UNROLL
    for (Index p = 0; p < Words::per_tile; ++p)
      items[p] = Words::load(panel + (pair * Words::per_tile + p) * sizeof(Words));
    DRREC_UNROLL
    for (Index i = 0; i < Height; ++i) {
      const Words query = Words::repeated(queries[i][pair]);
      DRREC_UNROLL
      for (Index p = 0; p < Words::per_tile; ++p) sums[i][p].add_products(items[p], query);
    }
  }
  DRREC_UNROLL
  for (Index i = 0; i < Height; ++i) {
    DRREC_UNROLL
    for (Index p = 0; p < Words::per_tile; ++p)
      sums[i][p].store(products + i * stride + Size{p} * Words::size);
  }
}

/// One vector's candidates so far.
struct Screen {
  struct Candidate {
    Index place;
    float lower_bound, upper_bound;
  };

  static constexpr Index panel = Codes::panel_items;

  static Index groups_for(Index k) { return static_cast<Index>(ceil_div(3 * Size{k}, panel)) * panel; }
  static Index capacity_for(Index k) { return 32 * k + 2048; }

  Index k = 0;
  QueryCode code;
  float* peaks = nullptr;  ///< Of each group.
  Candidate* candidates = nullptr;
  bool failed = false;  ///< There is no bound, or it leaves too many candidates.
  Index count = 0;
  Index left_out = 0;                ///< How many of the query's excluded items lie in earlier slabs.
  float reached = -infinity<float>;  ///< A score that at least k items are known to reach.

  [[nodiscard]] bool needs(const Slab& slab) const { return !failed && code.ceiling_in(slab) >= reached; }

  /// Takes the products of a slab's items.
  void take(const Slab& slab, const Product* products) {
    // One more unit covers the rounding in going from products to bounds and back.
    const float unit = 1 / slab.scale, error = code.error_in(slab) + unit;
    raise_peaks(slab, products, unit, error);
    raise_reached(-code.ceiling_in(slab) - 2 * error);
    const float least = std::clamp((reached - error) * slab.scale - 1, no_product + 1.F, 32767.F);
    const Words bound = Words::all(static_cast<Index>(least));
    for (Index j = 0; j < slab.panels * panel; j += panel) {
      const auto words = [&](Index p) { return Words::load(products + j + Size{p} * Words::size); };
      Words most = words(0);
      DRREC_UNROLL
      for (Index p = 1; p < Words::per_tile; ++p) most = max(most, words(p));
      if (most.at_least(bound) == 0) continue;
      if (count + panel > capacity_for(k)) {
        drop_beaten();
        failed = 2 * count > capacity_for(k);
        if (failed) return;
      }
      for (Index p = 0; p < Words::per_tile; p += 2) {
        std::uint64_t passed = words(p).at_least(bound) | std::uint64_t{words(p + 1).at_least(bound)}
                                                              << Words::size;
        for (; passed != 0; passed &= passed - 1) {
          const Index place = j + p * Words::size + std::countr_zero(passed);
          const float score = static_cast<float>(products[place]) * unit;
          candidates[count++] = {slab.first_panel * panel + place, score - error, score + error};
        }
      }
    }
  }

  void drop_beaten() {
    Index kept = 0;
    for (Index n = 0; n < count; ++n) {
      const Candidate one = candidates[n];
      candidates[kept] = one;
      kept += one.upper_bound >= reached ? 1 : 0;
    }
    count = kept;
  }

  /// Takes out the candidates whose lower bounds pass `reached`. They stay valid until the next `take`.
  Span<const Candidate> remove_likeliest() {
    drop_beaten();
    const Index all = std::exchange(count, 0);
    for (Index n = 0; n < all; ++n) {
      const bool stays = candidates[n].lower_bound < reached;
      std::swap(candidates[n], candidates[count]);
      count += stays ? 1 : 0;
    }
    return {candidates + count, all - count};
  }

 private:
  void raise_peaks(const Slab& slab, const Product* products, float unit, float error) const {
    const Index turn = groups_for(k) / panel;
    for (Index first = 0; first < std::min(turn, slab.panels); ++first) {
      std::array<Words, Words::per_tile> most;
      most.fill(Words::all(no_product));
      for (Size j = Size{first} * panel; j < Size{slab.panels} * panel; j += Size{turn} * panel) {
        DRREC_UNROLL
        for (Index p = 0; p < Words::per_tile; ++p)
          most[p] = max(most[p], Words::load(products + j + Size{p} * Words::size));
      }
      float* own = peaks + Size{(slab.first_panel + first) % turn} * panel;
      for (Index p = 0; p < Words::per_tile; ++p)
        most[p].raise(own + Size{p} * Words::size, unit, -error, no_product);
    }
  }

  /// Raises `reached` by bisection. It starts from `lowest` if `reached` is still -infinity.
  void raise_reached(float lowest) {
    const Index groups = groups_for(k);
    const auto is_reached = [&](float score) {
      Index above = 0;
      for (Index j = 0; j < groups; j += Pack<float>::size)
        above += Pack<float>::load(peaks + j).count_above(score);
      return above >= k;
    };
    float low = reached > -infinity<float> ? reached : lowest;
    if (!is_reached(low)) return;
    Pack<float> top = low;
    for (Index j = 0; j < groups; j += Pack<float>::size) top = max(top, Pack<float>::load(peaks + j));
    float step = top.largest() - low;
    const Index rounds = reached > -infinity<float> ? 5 : 8;
    for (Index round = 0; round < rounds; ++round) {
      step /= 2;
      low += step * static_cast<float>(is_reached(low + step));
    }
    reached = low;
  }
};

}  // namespace drrec::detail::cpu
