#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "drrec/backend/cpu/detail/team.hpp"
#include "drrec/core/detail/math.hpp"

namespace drrec::detail::cpu {

inline void count_keys(Span<const Index, Anywhere> keys, Index key_count, Index* counts) {
  std::fill_n(counts, key_count, 0);
  for (Size e = 0; e < keys.size(); ++e) {
    __builtin_prefetch(counts + std::max(keys.data()[std::min(e + 32, keys.size() - 1)], 0));
    if (keys.data()[e] != no_index) ++counts[keys.data()[e]];
  }
}

/// The same on a few threads, which each count a share of the keys.
inline void count_keys(const Team& team, Scratch& scratch, Span<const Index, Anywhere> keys, Index key_count,
                       Index* counts) {
  const auto parts =
      static_cast<Index>(std::clamp<Size>(keys.size() / (4 * Size{key_count} + 65536), 1, team.threads()));
  Index* others = scratch.get<Index>(Size{parts - 1} * key_count);
  team.run(parts, [&](Index part, int /*thread*/) {
    const Size first = keys.size() * part / parts, last = keys.size() * (part + 1) / parts;
    count_keys(keys.subspan(first, last - first), key_count,
               part == 0 ? counts : others + Size{part - 1} * key_count);
  });
  for (Size part = 0; part < parts - 1; ++part) {
    for (Index key = 0; key < key_count; ++key) counts[key] += others[part * key_count + key];
  }
}

/// A counting sort. `offsets` gets key_count + 1 values, and `order` one for each key.
inline void group_by_key(Span<const Index, Anywhere> keys, Index key_count, Index* offsets, Index* order) {
  count_keys(keys, key_count, offsets);
  offsets[key_count] = 0;
  std::partial_sum(offsets, offsets + key_count + 1, offsets);
  // Walking backwards turns each group's end into its start.
  Size skipped = keys.size();
  for (auto e = static_cast<Index>(keys.size()) - 1; e >= 0; --e) {
    const Index key = keys.data()[e];
    order[key == no_index ? --skipped : --offsets[key]] = e;
  }
}

/// A radix sort, from the lowest digit. Read as unsigned, `no_index` is above every key.
inline void sort_by_key(Scratch& scratch, Span<const Index, Anywhere> keys, Index key_count, Index* order) {
  constexpr int digit_bits = 10;
  const auto count = static_cast<Index>(keys.size());
  const auto bits = static_cast<int>(std::bit_width(static_cast<unsigned>(key_count)));
  Index *from = order, *to = scratch.get<Index>(count);
  if (ceil_div(bits, digit_bits) % 2 == 1) std::swap(from, to);
  std::iota(from, from + count, 0);
  for (int shift = 0; shift < bits; shift += digit_bits, std::swap(from, to)) {
    std::array<Index, 1 << digit_bits> ends{};
    const auto digit = [&](Index e) {
      return (static_cast<unsigned>(keys.data()[e]) >> shift) % ends.size();
    };
    for (Index e = 0; e < count; ++e) ++ends[digit(e)];
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    for (Index k = count - 1; k >= 0; --k) to[--ends[digit(from[k])]] = from[k];
  }
}

}  // namespace drrec::detail::cpu
