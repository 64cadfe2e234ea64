#pragma once

#include <algorithm>
#include <vector>

#include "drrec/nn/detail/segment_kernels.hpp"
#include "drrec/ops/detail/checks.hpp"
#include "drrec/sequence/history_batch.hpp"

namespace drrec {

/// The layout of packed histories, and the operations that work within each. A history is a segment, and each
/// of its items is a token. Three kinds of matrix take part:
///
///   values    tokens x width
///   vectors   K adjacent rows for each segment, of the same width
///   weights   tokens x K
///
/// `pool`, `match` and `spread` each compute one of them from the other two. So the backward pass of each is
/// the other two.
template <Backend B, std::floating_point T = float>
class Segments {
  using In = MatrixOn<const T, B>;
  using Out = MatrixOn<T, B>;
  using Indices = SpanOn<const Index, B>;

 public:
  /// It has no segments until `assign` is called.
  explicit Segments(B& backend) : backend_(&backend) { assign(std::vector<Index>{0}); }

  /// Segment s has the tokens from `offsets[s]` up to `offsets[s + 1]`, and may be empty. The offsets are on
  /// the host. Waits for a GPU.
  void assign(Span<const Index> offsets) {
    detail::require(!offsets.empty() && offsets[0] == 0 && std::is_sorted(offsets.begin(), offsets.end()),
                    "Segments: the offsets must rise from 0");
    size_ = detail::to_index("Segments: offsets", offsets.size()) - 1;
    tokens_ = offsets[size_];
    longest_ = 0;
    host_.resize(2 * Size{size_} + 1 + 3 * Size{tokens_});
    Index* last = std::copy(offsets.begin(), offsets.end(), host_.data());
    Index *owners = last + size_, *from_oldest = owners + tokens_, *from_newest = from_oldest + tokens_;
    for (Index s = 0; s < size_; ++s) {
      const Index first = offsets[s], end = offsets[s + 1];
      longest_ = std::max(longest_, end - first);
      last[s] = end > first ? end - 1 : no_index;
      for (Index t = first; t < end; ++t) {
        owners[t] = s;
        from_oldest[t] = t - first;
        from_newest[t] = end - 1 - t;
      }
    }
    detail::store(*backend_, host_, indices_);
  }

  /// The same with the offsets of a batch, which it copies from the back end. Waits for a GPU.
  void assign(Histories<B> histories) {
    const std::vector<Index> offsets = to_host(*backend_, histories.offsets);
    assign(offsets);
    detail::require_size("Segments: the histories' items", histories.items, tokens_);
  }

  /// The number of segments, including empty ones.
  [[nodiscard]] Index size() const { return size_; }

  /// The total length of all segments.
  [[nodiscard]] Index tokens() const { return tokens_; }

  /// The length of the longest segment, or 0 if there is none.
  [[nodiscard]] Index longest() const { return longest_; }

  /// The `size()` + 1 offsets, on the host. This and the arrays below are valid until the next `assign`.
  [[nodiscard]] Span<const Index> host_offsets() const { return {host_.data(), Size{size_} + 1}; }

  /// The same offsets, in the back end's memory.
  [[nodiscard]] Indices offsets() const { return indices_.view().subspan(0, Size{size_} + 1); }

  /// Each segment's last token, or `no_index`.
  [[nodiscard]] Indices last_tokens() const { return indices_.view().subspan(Size{size_} + 1, size_); }

  /// Each token's segment.
  [[nodiscard]] Indices owners() const { return of_tokens(0); }

  /// Each token's position in its segment, where the oldest has 0.
  [[nodiscard]] Indices from_oldest() const { return of_tokens(1); }

  /// Each token's position counted backwards, where the newest has 0.
  [[nodiscard]] Indices from_newest() const { return of_tokens(2); }

  /// Vector k of a segment is the sum over its tokens t of weights[t, k] values[t].
  void pool(In weights, In values, Out vectors, ops::Write write = ops::Write::overwrite) const {
    check(weights, values, vectors);
    detail::require_apart("Segments::pool: vectors", vectors, weights, values);
    backend_->for_each_row(detail::Work<T>{vectors.rows(), mean_length() * values.cols()},
                           detail::PoolSegment<T>{offsets().data(), weights, values, vectors, write});
  }

  /// Overwrites weights[t, k] with the dot product of values[t] and vector k of t's segment.
  void match(In values, In vectors, Out weights) const {
    check(weights, values, vectors);
    detail::require_apart("Segments::match: weights", weights, values, vectors);
    backend_->for_each_row(detail::Work<T>{tokens_, Size{weights.cols()} * values.cols()},
                           detail::MatchToken<T>{owners().data(), values, vectors, weights});
  }

  /// values[t] is the sum over k of weights[t, k] times vector k of t's segment.
  void spread(In weights, In vectors, Out values, ops::Write write = ops::Write::overwrite) const {
    check(weights, values, vectors);
    detail::require_apart("Segments::spread: values", values, weights, vectors);
    backend_->for_each_row(detail::Work<T>{tokens_, Size{weights.cols()} * values.cols()},
                           detail::SpreadToToken<T>{owners().data(), weights, vectors, values, write});
  }

  /// In place, the softmax of each column over each segment's tokens.
  void softmax(Out weights) const {
    detail::require_shape("Segments::softmax: weights", weights, tokens_, weights.cols());
    backend_->for_each_row(detail::Work<T>{size_, 64 * mean_length()},
                           detail::SegmentSoftmax<T>{offsets().data(), weights});
  }

  /// Turns `gradient` from that of `shares`, which `softmax` wrote, into that of its input.
  void softmax_backward(In shares, Out gradient) const {
    detail::require_shape("Segments::softmax_backward: shares", shares, tokens_, shares.cols());
    detail::require_shape("Segments::softmax_backward: gradient", gradient, tokens_, shares.cols());
    detail::require_apart("Segments::softmax_backward: gradient", gradient, shares);
    backend_->for_each_row(detail::Work<T>{size_, 32 * mean_length()},
                           detail::SegmentSoftmaxGradient<T>{offsets().data(), shares, gradient});
  }

 private:
  [[nodiscard]] Indices of_tokens(Size array) const {
    return indices_.view().subspan(2 * Size{size_} + 1 + array * tokens_, tokens_);
  }

  [[nodiscard]] Size mean_length() const { return tokens_ / std::max(size_, 1) + 1; }

  void check(In weights, In values, In vectors) const {
    detail::require_shape("Segments: weights", weights, tokens_, weights.cols());
    detail::require_shape("Segments: values", values, tokens_, values.cols());
    detail::require_shape("Segments: vectors", vectors, Size{size_} * weights.cols(), values.cols());
  }

  B* backend_;
  Index size_ = 0, tokens_ = 0, longest_ = 0;
  std::vector<Index> host_;  ///< The offsets, the last tokens, and three arrays with an entry for each token.
  Buffer<Index, B> indices_;
};

}  // namespace drrec
