#pragma once

#include <cstdint>

#include "drrec/backend/detail/softmax.hpp"
#include "drrec/backend/detail/stepwise_random.hpp"
#include "drrec/backend/detail/unit_rows.hpp"

/// The row functors of `InterestExtractor`. A token is one item of one history. Matrices with a value for
/// each interest and token are interests x tokens, so that the softmax of a history reads adjacent values.
///
/// Tokens past the last history's end are padding, which keeps a GPU's steps of one shape. Their place is
/// `no_index` and their attention 0, so they add to no gradient.
namespace drrec::detail {

/// Looks up a token's vector, applies dropout, and adds its position's vector.
template <std::floating_point T>
struct EmbedTokens {
  Pattern histories;
  const Index* places;  ///< Where each history starts in the dropout's stream. Null: at its offset.
  Rows<const T> table;
  Rows<const T> positions;
  bool newest_first;
  Stepwise<Random> stream;
  std::uint32_t drop_below;  ///< Out of 2^32.
  T kept_scale;
  Rows<T> masks;  ///< Empty: no dropout.
  Rows<T> values;
  Rows<T> placed;  ///< May be `values`.
  Index* sample_of_token;
  Index* place_of_token;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index token) const {
    const Index* ends = histories.offsets + 1;
    const Index sample = count_at_most(histories.rows - 1, token, [ends](Index s) { return ends[s]; });
    const Index distance = newest_first ? ends[sample] - 1 - token : token - histories.offsets[sample];
    const bool is_padding = token >= ends[sample];
    const Index place = is_padding ? 0 : min(distance, positions.rows() - 1), width = table.cols();
    lanes.set(sample_of_token + token, sample);
    lanes.set(place_of_token + token, is_padding ? no_index : place);

    lanes.prefetch(table.row(histories.columns[token + min(histories.entries - 1 - token, 4)]), width);
    T* mask = masks.rows() > 0 ? masks.row(token) : nullptr;
    if (mask != nullptr) {
      const Size first =
          Size{places != nullptr ? places[sample] + (token - histories.offsets[sample]) : token} * width;
      const Random random = stream.get();
      const std::uint64_t below = drop_below;
      const T scale = kept_scale;
      lanes.each_index(width, [&](Index k) {
        // A product, since a compiler may make a choice into a branch that no CPU can predict.
        const auto kept = static_cast<Index>(random.bits(first + k) >> 32 >= below);
        mask[k] = scale * static_cast<T>(kept);
      });
    }
    const T* item = table.row(histories.columns[token]);
    lanes.each(width, [&](auto at) {
      const auto value = mask != nullptr ? at(item) * at(mask) : at(item);
      at.store(values.row(token), value);
      at.store(placed.row(token), value + at(positions.row(place)));
    });
  }
};

template <std::floating_point T>
struct TokenLogits {
  const Index* place_of_token;
  Rows<T> hidden;
  Rows<const T> heads;
  Rows<T> logits;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index token) const {
    T* h = hidden.row(token);
    lanes.each(hidden.cols(), [&](auto at) { at.store(h, tanh(at(h))); });
    for (Index j = 0; j < heads.rows(); ++j) {
      const T logit = lanes.dot(hidden.cols(), h, heads.row(j));
      lanes.set(logits.row(j) + token, place_of_token[token] != no_index ? logit : T(0));
    }
  }
};

/// A row is one interest of one history. Turns its logits into attention, and pools the values with it.
template <std::floating_point T>
struct PoolInterests {
  const Index* offsets;
  Rows<T> attention;
  Rows<const T> values;
  Rows<T> interests;
  T* scales;  ///< Null: the interests keep their length.

  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    const Index sample = row / attention.rows(), first = offsets[sample],
                length = offsets[sample + 1] - first;
    T *a = attention.row(row % attention.rows()) + first, *out = interests.row(row);
    softmax(lanes, length, a);
    lanes.each(values.cols(), [&](auto at) {
      auto sum = at.zero();
      for (Index t = 0; t < length; ++t) sum = sum + a[t] * at(values.row(first + t));
      at.store(out, sum);
    });
    if (scales != nullptr) lanes.set(scales + row, store_unit<T>(lanes, values.cols(), out, out));
  }
};

/// A row is one interest of one history of n items. With c = the sum of (attention - 1/n)^2, its penalty is
/// c^2.
template <std::floating_point T>
struct AttentionVariance {
  const Index* offsets;
  Rows<const T> attention;
  T* squares;  ///< The sum of the attention's squares, which is c + 1/n.
  T* variances;
  T* terms;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    const Index sample = row / attention.rows(), length = offsets[sample + 1] - offsets[sample];
    const T* a = attention.row(row % attention.rows()) + offsets[sample];
    const T square = lanes.dot(length, a, a), c = length > 0 ? square - 1 / static_cast<T>(length) : T(0);
    lanes.set(squares + row, square);
    lanes.set(variances + row, c);
    lanes.set(terms + row, c * c);
  }
};

/// What that penalty adds to the gradient of a logit, over the logit's attention.
template <std::floating_point T>
struct VarianceSlope {
  T scale;  ///< 0: there is no penalty.
  const T* squares;
  const T* variances;

  [[nodiscard]] DRREC_HOST_DEVICE T operator()(Index row, T attention) const {
    return scale > 0 ? 4 * scale * variances[row] * (attention - squares[row]) : T(0);
  }
};

/// The gradient of one interest before its scaling to unit length.
template <std::floating_point T>
struct PooledGradient {
  Rows<const T> interests;
  const T* scales;
  Rows<const T> d_interests;
  Rows<T> d_pooled;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    store_unit_gradient<T>(lanes, interests.cols(), scales[row], interests.row(row), d_interests.row(row),
                           d_pooled.row(row));
  }
};

/// Back through the softmax and the tanh. d_logit = a (d_pooled . value - d_pooled . pooled), and the second
/// product is 0 if the interest was scaled to unit length.
template <std::floating_point T>
struct HiddenGradient {
  const Index* sample_of_token;
  Rows<const T> attention;
  Rows<const T> values;
  Rows<const T> pooled;  ///< Empty for unit interests.
  Rows<const T> d_pooled;
  Rows<const T> hidden;
  Rows<const T> heads;
  VarianceSlope<T> variance_slope;
  Rows<T> d_logits;
  Rows<T> d_hidden;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index token) const {
    const Index first = sample_of_token[token] * heads.rows();
    const T* value = values.row(token);
    for (Index j = 0; j < heads.rows(); ++j) {
      const T slope = lanes.sum(values.cols(), [&](auto at) {
        return at(d_pooled.row(first + j)) *
               (pooled.rows() > 0 ? at(value) - at(pooled.row(first + j)) : at(value));
      });
      const T a = attention.row(j)[token];
      lanes.set(d_logits.row(j) + token, a * (slope + variance_slope(first + j, a)));
    }
    lanes.each(hidden.cols(), [&](auto at) {
      auto sum = at.zero();
      for (Index j = 0; j < heads.rows(); ++j) sum = sum + d_logits.row(j)[token] * at(heads.row(j));
      const auto h = at(hidden.row(token));
      at.store(d_hidden.row(token), sum * (T(1) - h * h));
    });
  }
};

/// Adds the path through the pooling to the one through the attention, and goes back through the dropout.
template <std::floating_point T>
struct TokenGradient {
  const Index* items;
  const Index* sample_of_token;
  const Index* place_of_token;
  Rows<const T> attention;
  Rows<const T> d_pooled;
  Rows<const T> masks;
  bool positions_in_values;
  Rows<T> d_placed;
  Index* rows;
  Rows<T> d_rows;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index token) const {
    const Index first = sample_of_token[token] * attention.rows();
    lanes.each(d_rows.cols(), [&](auto at) {
      auto sum = at(d_placed.row(token));
      for (Index j = 0; j < attention.rows(); ++j)
        sum = sum + attention.row(j)[token] * at(d_pooled.row(first + j));
      if (positions_in_values) at.store(d_placed.row(token), sum);
      at.store(d_rows.row(token), masks.rows() > 0 ? sum * at(masks.row(token)) : sum);
    });
    lanes.set(rows + token, place_of_token[token] != no_index ? items[token] : no_index);
  }
};

}  // namespace drrec::detail
