#pragma once

#include <vector>

#include "drrec/core/detail/cached.hpp"
#include "drrec/eval/detail/catalogue.hpp"

namespace drrec {

/// How `TopK` scores the items, and how many it returns.
struct TopKOptions {
  Index k = 20;                    ///< The length of a list. It is shorter if too few items are left.
  Scoring scoring = Scoring::dot;  ///< With `cosine`, the vectors need not have unit length.
  Index vectors_per_query = 1;  ///< An item's score is its best over this many adjacent rows of the queries.
};

/// The exact best k items of the whole catalogue for each query, with ties to the lower item. The full
/// queries x items matrix of scores is never stored. An item whose score is NaN is left out. Keep the object,
/// and later calls reuse its memory.
template <Backend B, std::floating_point T = float>
class TopK {
 public:
  /// Throws `OptionError` unless `k` is at least 1 and `vectors_per_query` is from 1 to 1,024.
  explicit TopK(B& backend, TopKOptions options = {}) : backend_(&backend), options_(options) {
    detail::require_count("k", options.k, 1);
    detail::require_count("vectors_per_query", options.vectors_per_query, 1, 1024);
  }

  /// `excluded` has a row of items to leave out for each query, or no rows at all. `item_bias` is empty, or
  /// is added to each item's score. With `only`, in rising order, no other item is ranked. All are on the
  /// host, as is the result.
  Rankings rank(MatrixOn<const T, B> queries, MatrixOn<const T, B> items, const Csr& excluded = Csr(),
                Span<const T> item_bias = {}, const std::vector<Index>* only = nullptr) {
    const Index count = queries.rows() / options_.vectors_per_query;
    detail::require_shape("TopK: items", items, items.rows(), items.cols());
    detail::require_shape("TopK: queries", queries, Size{count} * options_.vectors_per_query, items.cols());
    if (excluded.rows() == 0 && (count > 0 || excluded.cols() != items.rows())) {
      return rank(queries, items,
                  Csr(items.rows(), std::vector<Index>(Size{count} + 1), std::vector<Index>()), item_bias,
                  only);
    }
    detail::require(excluded.rows() == count && excluded.cols() == items.rows(), "TopK: excluded must be ",
                    count, " x ", items.rows(), ", not ", excluded.rows(), " x ", excluded.cols());
    catalogue_.assign(*backend_, items, options_.scoring, item_bias);
    return catalogue_.rank(*backend_, {queries, options_.vectors_per_query, excluded, options_.k, only},
                           space_);
  }

 private:
  B* backend_;
  TopKOptions options_;
  detail::Cached<detail::Catalogue<B, T>> catalogue_;
  detail::Cached<detail::RankSpace<B, T>> space_;
};

}  // namespace drrec
