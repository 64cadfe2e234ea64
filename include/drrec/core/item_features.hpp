#pragma once

#include <vector>

#include "drrec/core/csr.hpp"

namespace drrec {

/// What items are, as a sparse matrix of items x tokens. A token is a word, a category or any other feature.
struct ItemFeatures {
  Csr tokens;                  ///< A row for each item of the catalogue. It may be empty.
  std::vector<float> weights;  ///< One for each entry of `tokens`. Rows of about unit length work best.
  /// For each column, a number by which an update knows it again. They rise. Empty: the column's own number.
  std::vector<Index> keys = {};
};

}  // namespace drrec
