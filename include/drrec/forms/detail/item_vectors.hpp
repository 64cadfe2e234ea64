#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "drrec/eval/detail/catalogue.hpp"
#include "drrec/forms/form.hpp"

/// What the two forms with item vectors share.
namespace drrec::detail {

/// What is added to each item's score, for the settings `popularity_penalty` and `trend`. It is empty if
/// nothing is. `weights` has each item's total event weight, or is empty.
template <std::floating_point T = float>
DRREC_COLD std::vector<T> item_bias(double penalty, double trend, Span<const Index> counts,
                                    Span<const float> weights) {
  require_between("popularity_penalty", penalty, -1e6, 1e6);
  require_between("trend", trend, -1e6, 1e6);
  const bool trends = trend != 0 && !weights.empty();
  std::vector<T> bias(penalty != 0 || trends ? counts.size() : 0);
  for (Size item = 0; item < std::ssize(bias); ++item) {
    bias[item] = static_cast<T>(-penalty * std::log(std::max(counts[item], 1)));
    if (trends)
      bias[item] +=
          static_cast<T>(trend * std::log((std::max(weights[item], 0.F) + 1.0) / (counts[item] + 1.0)));
  }
  return bias;
}

inline std::vector<float> item_bias(const FormPart& model, Span<const Index> counts) {
  return item_bias(model.settings.number_or("popularity_penalty", 0), model.settings.number_or("trend", 0),
                   counts, item_values(*model.form, "item_weights"));
}

inline void check_item_vectors(const Form& form, Index items) {
  require(form.tensors.matrix("item_vectors", items).cols() > 0, "the model's vectors are empty");
}

/// Ranks items by their vectors, from its own copy of them in the back end's memory. Each form derives from
/// it, and says what the queries' vectors are.
template <Backend B>
class ItemVectors {
 public:
  /// `above` has rows that are to lie just before the items'.
  DRREC_COLD ItemVectors(B& backend, const FormPart& model, Span<const Index> counts,
                         MatrixView<const float> above = {})
      : vectors_per_query_(model.form->vectors_per_query) {
    const MatrixView<const float> items = model.form->tensors.matrix("item_vectors");
    rows_.resize(above.rows() + items.rows(), items.cols());
    items_ = rows_.view().middle_rows(above.rows(), items.rows());
    const std::size_t row_bytes = items.cols() * sizeof(float);
    backend.copy(rows_.data(), above.data(), above.rows() * row_bytes);
    backend.copy(items_.data(), items.data(), items.rows() * row_bytes);
    catalogue_.assign(backend, items_, model.form->scoring, item_bias(model, counts));
    catalogue_.pack(backend);
  }

  virtual ~ItemVectors() = default;

  /// A row for each query, or for each of its interests.
  virtual Matrix<float, B> query_vectors(B& backend, const Queries& queries) const = 0;

  Rankings recommend(B& backend, const Queries& queries, Index k, const std::vector<Index>* only) const {
    const Matrix<float, B> vectors = query_vectors(backend, queries);
    return catalogue_.rank(backend, {vectors, vectors_per_query_, queries.excluded, k, only});
  }

  /// `items` has a row for each query, which holds the one item to compare with.
  DRREC_COLD Rankings similar(B& backend, const Csr& items, Index k, const std::vector<Index>* only) const {
    const Buffer<Index, B> picks(backend, items.columns());
    const Matrix<float, B> vectors = picked_rows<B, float>(backend, items_, picks);
    const Rankings all =
        Catalogue<B, float>(backend, items_, Scoring::cosine).rank(backend, {vectors, 1, items, k, only});
    // An item with no event and no token has a vector of 0, and is like no other.
    Rankings lists{Csr(items.cols()), {}};
    std::vector<Index> list;
    for (Index q = 0, e = 0; q < items.rows(); ++q, lists.items.push_row(std::exchange(list, {}))) {
      for (; e < all.items.offsets()[q + 1]; ++e) {
        if (all.scores[all.items.offsets()[q]] == 0 && all.scores[all.items.offsets()[q + 1] - 1] == 0)
          continue;
        list.push_back(all.items.columns()[e]);
        lists.scores.push_back(all.scores[e]);
      }
    }
    return lists;
  }

  [[nodiscard]] const Catalogue<B, float>& catalogue() const { return catalogue_; }
  [[nodiscard]] Index vectors_per_query() const { return vectors_per_query_; }

 protected:
  Matrix<float, B> rows_;
  MatrixOn<float, B> items_;

 private:
  Index vectors_per_query_;
  Catalogue<B, float> catalogue_;
};

/// A form's scores on the host, one at a time, for explanations.
struct VectorScores {
  MatrixView<const float> items;
  Scoring scoring;

  explicit VectorScores(const Form& form)
      : items(form.tensors.matrix("item_vectors")), scoring(form.scoring) {}

  [[nodiscard]] double score(const float* query, Index item) const {
    return scale_of(query) * scale_of(items.row(item)) * dot(query, items.row(item));
  }

  /// Divides the score of `item`. `query` is a remainder plus the sum of the amounts of `mixture` times their
  /// items' vectors.
  [[nodiscard]] ScoreShares divided(const float* query, ScoreShares mixture, Index item) const {
    const double scale = scale_of(query) * scale_of(items.row(item));
    for (ScoreShares::Share& share : mixture.of_items)
      share.amount *= scale * dot(items.row(share.item), items.row(item));
    mixture.remainder = score(query, item) - mixture.of_history();
    return mixture;
  }

 private:
  [[nodiscard]] double dot(const float* a, const float* b) const {
    return std::inner_product(a, a + items.cols(), b, 0.0);
  }

  /// What a dot product with this vector is multiplied by.
  [[nodiscard]] double scale_of(const float* vector) const {
    const double length = std::sqrt(dot(vector, vector));
    return scoring == Scoring::dot ? 1 : (length > 0 ? 1 / length : 0);
  }
};

}  // namespace drrec::detail
