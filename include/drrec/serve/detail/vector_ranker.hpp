#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "drrec/eval/detail/catalogue.hpp"
#include "drrec/graph/fold_in.hpp"
#include "drrec/models/encoders.hpp"
#include "drrec/models/popularity.hpp"

namespace drrec::detail {

/// What is added to each item's score, for the popularity penalty and the trend. It is empty if nothing is.
DRREC_COLD inline std::vector<float> item_bias(const Settings& settings, const Form& form,
                                               const Popularity& popularity) {
  std::vector<float> bias = popularity.penalties<float>(settings.number_or("popularity_penalty", 0));
  const Span<const float> weights = item_weights_of(form);
  const double trend = settings.number_or("trend", 0);
  if (trend == 0 || weights.empty()) return bias;
  require_between("trend", trend, -1e6, 1e6);
  bias.resize(weights.size());
  for (Size item = 0; item < weights.size(); ++item) {
    const double mean_weight = (std::max(weights[item], 0.F) + 1.0) / (popularity.counts()[item] + 1.0);
    bias[item] += static_cast<float>(trend * std::log(mean_weight));
  }
  return bias;
}

/// Ranks with the forms that have item vectors, from its own copy of them in the back end's memory.
template <Backend B>
class VectorRanker {
 public:
  DRREC_COLD VectorRanker(B& backend, const Settings& settings, const Form& form,
                          const Popularity& popularity, const Encoders<B>& encoders)
      : vectors_per_query_(form.vectors_per_query) {
    const MatrixView<const float> items = form.tensors.matrix("item_vectors");
    MatrixView<const float> users;
    if (form.kind == FormKind::encoder) {
      encoder_ = encoders.load(backend, settings, form);
    } else {
      users = form.tensors.matrix("user_vectors");
    }
    const Span<const float> weights = item_weights_of(form);
    item_weights_.assign(weights.begin(), weights.end());
    vectors_.resize(users.rows() + items.rows(), items.cols());
    items_ = vectors_.view().middle_rows(users.rows(), items.rows());
    const std::size_t row_bytes = items.cols() * sizeof(float);
    backend.copy(vectors_.data(), users.data(), users.rows() * row_bytes);
    backend.copy(items_.data(), items.data(), items.rows() * row_bytes);
    catalogue_.emplace(backend, items_, form.scoring, item_bias(settings, form, popularity)).pack(backend);
  }

  /// A row for each query, or for each of its interests.
  Matrix<float, B> query_vectors(B& backend, const Queries& queries, Span<const Index> item_counts) const {
    if (encoder_) return encoder_->encode(backend, queries.histories, items_);
    return fold_in(backend, item_counts, item_weights_, vectors_.view(), queries);
  }

  Rankings recommend(B& backend, const Queries& queries, Span<const Index> item_counts, Index k,
                     const std::vector<Index>* only) const {
    const Matrix<float, B> vectors = query_vectors(backend, queries, item_counts);
    return catalogue().rank(backend, {vectors, vectors_per_query_, queries.excluded, k, only});
  }

  /// `items` has a row for each query, which holds the one item to compare with.
  Rankings similar(B& backend, const Csr& items, Index k, const std::vector<Index>* only) const {
    const Buffer<Index, B> picks(backend, items.columns());
    const Matrix<float, B> vectors = picked_rows<B, float>(backend, items_, picks);
    return Catalogue<B, float>(backend, items_, Scoring::cosine).rank(backend, {vectors, 1, items, k, only});
  }

  [[nodiscard]] const Catalogue<B, float>& catalogue() const { return catalogue_.value(); }

  [[nodiscard]] Index vectors_per_query() const { return vectors_per_query_; }

 private:
  Index vectors_per_query_;
  std::vector<float> item_weights_;
  std::unique_ptr<const AnyEncoder<B>> encoder_;
  Matrix<float, B> vectors_;  ///< Any users' rows, then the items'.
  MatrixOn<float, B> items_;
  std::optional<Catalogue<B, float>> catalogue_;
};

}  // namespace drrec::detail
