#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "drrec/core/view.hpp"

namespace drrec::detail {

/// Sums up one sparse row at a time, in time that does not depend on the number of columns.
class RowSum {
 public:
  explicit RowSum(Index cols)
      : sums_(cols), used_(cols), touched_(Size{cols} + 1), keys_(cols), sorted_(Size{cols} + 1) {}

  void add(Index column, float value) {
    touched_[count_] = column;
    count_ += used_[column] == Use::no ? 1 : 0;
    used_[column] = Use::yes;
    sums_[column] += value;
  }

  [[nodiscard]] Index size() const { return static_cast<Index>(count_); }

  /// Drops the entries for which keeps(column, sum) is false.
  template <std::predicate<Index, float> Keeps>
  void keep_if(const Keeps& keeps) {
    Size kept = 0;
    for (Size n = 0; n < count_; ++n) {
      const Index column = touched_[kept] = touched_[n];
      const bool stays = keeps(column, sums_[column]);
      kept += stays ? 1 : 0;
      used_[column] = static_cast<Use>(stays);
      sums_[column] = stays ? sums_[column] : 0;
    }
    count_ = kept;
  }

  /// Drops all but the `most` largest sums, and returns the columns that are left. No sum may be negative.
  Span<const Index> keep_largest(Index most) {
    if (count_ > most) {
      sort_first(most + 1, [](Index /*column*/) { return 1.F; });
      keep_if([last = sorted_[most]](Index column, float sum) { return key_of(sum, column) < last; });
    }
    return {touched_.data(), count_};
  }

  /// The size, as `take` compares them, that `place` entries exceed. It is 0 if there are too few.
  float size_at(const float* scale, Index place) {
    if (place >= count_) return 0;
    sort_first(place + 1, [scale](Index column) { return scale[column]; });
    return std::bit_cast<float>(~static_cast<std::uint32_t>(sorted_[place] >> 32U));
  }

  /// Writes the `most` entries whose sums, times their column's `scale`, are furthest from 0. They come
  /// largest first, unscaled. Returns how many there are, and starts a new row.
  Index take(const float* scale, Index most, Index* columns, float* sums) {
    const Index kept = std::min(most, size());
    sort_first(kept, [scale](Index column) { return scale[column]; });
    for (Index n = 0; n < kept; ++n) {
      columns[n] = static_cast<Index>(sorted_[n]);
      sums[n] = sums_[columns[n]];
    }
    for (Size n = 0; n < count_; ++n) {
      sums_[touched_[n]] = 0;
      used_[touched_[n]] = Use::no;
    }
    count_ = 0;
    return kept;
  }

 private:
  /// Unlike a store to a char, one of this type lets the compiler keep the other members in registers.
  enum class Use : std::uint8_t { no, yes };

  /// Keys rise as sizes fall, and then with the column.
  static std::uint64_t key_of(float size, Index column) {
    return std::uint64_t{~std::bit_cast<std::uint32_t>(std::abs(size))} << 32U |
           static_cast<std::uint32_t>(column);
  }

  /// Puts the smallest `wanted` keys in order at the start of `sorted_`. A counting sort by their leading
  /// bits leaves few comparisons, whose outcomes a processor cannot predict.
  template <std::invocable<Index> Scale>
  void sort_first(Index wanted, const Scale& scale_of) {
    constexpr std::uint64_t bins = 512, shift = 50;  // 32 bins for each halving of the size.
    std::uint64_t least = ~std::uint64_t{0};
    for (Size n = 0; n < count_; ++n) {
      keys_[n] = key_of(sums_[touched_[n]] * scale_of(touched_[n]), touched_[n]);
      least = std::min(least, keys_[n]);
    }
    const Span<std::uint64_t> keys(keys_.data(), count_);
    const auto bin_of = [least](std::uint64_t key) {
      return std::min((key >> shift) - (least >> shift), bins - 1);
    };
    std::array<Index, bins> places{};
    for (const std::uint64_t key : keys) ++places[bin_of(key)];
    std::uint64_t used = 0;
    for (Index total = 0; total < wanted; ++used) total += std::exchange(places[used], total);
    Size kept = 0;
    for (const std::uint64_t key : keys) {
      keys[kept] = key;
      kept += bin_of(key) < used ? 1 : 0;
    }
    for (const std::uint64_t key : keys.subspan(0, kept)) sorted_[places[bin_of(key)]++] = key;
    auto first = sorted_.begin();
    for (std::uint64_t bin = 0; bin < used; first = sorted_.begin() + places[bin++]) {
      const auto end = sorted_.begin() + std::min(places[bin], wanted);
      if (places[bin] > wanted) std::nth_element(first, end, sorted_.begin() + places[bin]);
      if (end - first > 1) std::sort(first, end);
    }
  }

  std::vector<float> sums_;
  std::vector<Use> used_;
  std::vector<Index> touched_;
  std::vector<std::uint64_t> keys_, sorted_;
  Size count_ = 0;
};

}  // namespace drrec::detail
