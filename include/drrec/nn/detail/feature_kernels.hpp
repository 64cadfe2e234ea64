#pragma once

#include "drrec/backend/concept.hpp"

/// The kernels with which `FeatureEmbedding` works on some of the items.
namespace drrec::detail {

/// Runs once for each listed item, in sorted order. The first mention of an item writes its row.
template <std::floating_point T>
struct EmbedListed {
  Pattern features;
  const T* weights;
  const Index *items, *order;
  Index count;
  Rows<const T> ids, tokens;
  Rows<T> vectors;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index place) const {
    const Index item = items[order[place]], next = items[order[min(place + 1, count - 1)]],
                width = ids.cols();
    if (next != no_index && next != item) {
      lanes.prefetch(ids.row(next), width);
      lanes.prefetch(vectors.row(next), width);
      for (Index e = features.offsets[next]; e < features.offsets[next + 1]; ++e)
        lanes.prefetch(tokens.row(features.columns[e]), width);
    }
    if (item == no_index || (place > 0 && items[order[place - 1]] == item)) return;
    lanes.each(width, [&](auto at) { at.store(vectors.row(item), at(ids.row(item))); });
    const Picks own{features.columns + features.offsets[item], features.length(item), 0};
    if (own.count > 0)
      lanes.combine(weights + features.offsets[item], tokens, own, vectors.row(item), Write::add);
  }
};

/// Writes how many tokens each row's item has, ready for a scan.
struct CountTokens {
  Pattern features;
  const Index* items;
  Index* ends;

  DRREC_HOST_DEVICE void operator()(Size row) const {
    ends[row] = items[row] != no_index ? features.length(items[row]) : 0;
  }
};

/// A term is one token of one row of the gradient.
template <std::floating_point T>
struct TokenTerms {
  Index *tokens, *rows;
  T* weights;
};

template <std::floating_point T>
struct ListTerms {
  Pattern features;
  const T* weights;
  const Index *items, *ends;
  TokenTerms<T> terms;

  DRREC_HOST_DEVICE void operator()(Size row) const {
    if (items[row] == no_index) return;
    const Index first = features.offsets[items[row]], count = features.length(items[row]);
    for (Index k = 0, term = ends[row] - count; k < count; ++k, ++term) {
      terms.tokens[term] = features.columns[first + k];
      terms.rows[term] = static_cast<Index>(row);
      terms.weights[term] = weights[first + k];
    }
  }
};

template <std::floating_point T>
struct SortTerms {
  const Index* order;
  TokenTerms<T> from, to;

  DRREC_HOST_DEVICE void operator()(Size k) const {
    if (from.tokens[order[k]] == no_index) return;
    to.rows[k] = from.rows[order[k]];
    to.weights[k] = from.weights[order[k]];
  }
};

struct MarkUsed {
  const Index* offsets;
  Index* marks;

  DRREC_HOST_DEVICE void operator()(Size token) const {
    marks[token] = offsets[token + 1] > offsets[token] ? 1 : 0;
  }
};

/// Adds up each token's terms. `places` counts the used tokens up to and with each one.
template <std::floating_point T>
struct SumTerms {
  Pattern terms;
  const T* weights;
  const Index* places;
  Rows<const T> d_vectors;
  Index* rows;
  Rows<T> d_tokens;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index token) const {
    if (terms.length(token) == 0) return;
    Picks picks = terms.picks(token);
    picks.readable = terms.offsets[terms.rows] - terms.offsets[token];
    lanes.set(rows + places[token] - 1, token);
    lanes.combine(weights + terms.offsets[token], d_vectors, picks, d_tokens.row(places[token] - 1),
                  Write::overwrite);
  }
};

}  // namespace drrec::detail
