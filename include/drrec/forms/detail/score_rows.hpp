#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

#include "drrec/backend/detail/shortlist.hpp"

/// Passes over one query's scores for the whole catalogue, on the host. A row is padded to whole blocks, so
/// that compilers vectorise these loops without the CPU back end's SIMD types, which a GPU build may lack.
namespace drrec::detail {

inline constexpr Index score_block = 64;

inline Size padded_length(Index items) {
  return ceil_div(items, score_block) * score_block;
}

/// scores = scores x scales + prior.
inline void finish_scores(Size length, const float* __restrict scales, const float* __restrict prior,
                          float* __restrict scores) {
  for (Size first = 0; first < length; first += score_block) {
    for (Size j = 0; j < score_block; ++j)
      scores[first + j] = scores[first + j] * scales[first + j] + prior[first + j];
  }
}

/// The largest score, or 0 if none is positive. Floats that are not negative compare as their bits do.
inline float best_score(Size length, const float* scores) {
  std::int32_t best = 0;
  for (Size first = 0; first < length; first += score_block) {
    for (Size j = 0; j < score_block; ++j) {
      std::int32_t bits = 0;
      std::memcpy(&bits, scores + first + j, sizeof bits);
      best = std::max(best, bits);
    }
  }
  float value = 0;
  std::memcpy(&value, &best, sizeof value);
  return value;
}

/// log(max(score, 0) x scale + floor), for a positive floor. It is within 2e-6 of the true value.
inline float log_share(float score, float scale, float floor) {
  std::int32_t bits = 0;
  std::memcpy(&bits, &score, sizeof bits);
  bits = std::max(bits, 0);
  std::memcpy(&score, &bits, sizeof bits);
  float x = score * scale + floor;
  std::memcpy(&bits, &x, sizeof bits);
  const std::int32_t exponent = (bits - 0x3F3504F3) >> 23;  // This leaves x between sqrt(1/2) and sqrt(2).
  bits -= exponent * (1 << 23);
  std::memcpy(&x, &bits, sizeof bits);
  const float z = (x - 1) / (x + 1), zz = z * z;
  return static_cast<float>(exponent) * 0.69314718F + z * (2 + zz * (0.66666667F + zz * 0.4087F));
}

/// total += weight x log_share(scores).
inline void add_log_shares(Size length, float weight, const float* __restrict scores, float scale,
                           float floor, float* __restrict total) {
  for (Size first = 0; first < length; first += score_block) {
    for (Size j = 0; j < score_block; ++j)
      total[first + j] += weight * log_share(scores[first + j], scale, floor);
  }
}

inline void add_scores(Size length, float weight, const float* __restrict scores, float* __restrict total) {
  for (Size first = 0; first < length; first += score_block) {
    for (Size j = 0; j < score_block; ++j) total[first + j] += weight * scores[first + j];
  }
}

/// A score just below the kth best of several sets of items, so that at least k items are above it. It saves
/// a long list most of its replacements. Minus infinity if there is no such gain.
inline float score_to_beat(Index items, const float* scores, Index k) {
  constexpr Size sets = Size{4} * score_block;
  if (k < 32 || k > sets / 2 || items < 4 * sets) return -infinity<float>;
  std::array<float, sets> peaks;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  peaks.fill(-infinity<float>);
  for (Size first = 0; first + sets <= items; first += sets) {
    for (Size j = 0; j < sets; ++j) peaks[j] = scores[first + j] > peaks[j] ? scores[first + j] : peaks[j];
  }
  std::nth_element(peaks.begin(), peaks.end() - k, peaks.end());
  return std::nextafter(peaks[sets - k], -infinity<float>);
}

/// Fills `list` with the best of the items, or of those in `only`. Only a score above `least` is taken.
inline void select_best(Index items, const float* scores, const std::vector<Index>* only,
                        Shortlist<float> list, float least = -infinity<float>) {
  if (only == nullptr) least = std::max(least, score_to_beat(items, scores, list.size));
  // The first items that pass need no heap yet.
  Index count = 0;
  const auto offer = [&](Index item) {
    if (!(scores[item] > least)) return;
    if (count == list.size) {
      list.replace_worst({scores[item], item});
    } else {
      list.entries[count++] = {scores[item], item};
      if (count < list.size) return;
      std::make_heap(list.entries, list.entries + count);
    }
    least = list.threshold();
  };
  if (only != nullptr) std::for_each(only->begin(), only->end(), offer);
  for (Size first = 0; only == nullptr && first < items; first += score_block) {
    int any = 0;
    for (Size j = 0; j < score_block; ++j) any += scores[first + j] > least ? 1 : 0;
    if (any == 0) continue;
    std::array<Index, score_block> passed;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    Size found = 0;
    for (Size j = first; j < std::min<Size>(first + score_block, items); ++j) {
      passed[found] = static_cast<Index>(j);
      found += scores[j] > least ? 1 : 0;
    }
    std::for_each(passed.begin(), passed.begin() + found, offer);
  }
  std::sort(list.entries, list.entries + count);
  std::fill(list.entries + count, list.entries + list.size,
            Shortlist<float>::Entry{-infinity<float>, no_index});
}

}  // namespace drrec::detail
