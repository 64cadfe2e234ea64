#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "drrec/nn/detail/feature_kernels.hpp"
#include "drrec/ops/sparse.hpp"
#include "drrec/optim/row_gradient.hpp"

namespace drrec {

/// Makes each item's vector from a row of its own and the rows of its tokens, as LightFM does (Kula, 2015).
/// F is any sparse matrix of items x tokens.
///   forward:   V = V_id + F T
///   backward:  d_T = F' d_V,  and d_V_id is d_V itself
template <Backend B, std::floating_point T = float>
class FeatureEmbedding {
 public:
  using In = MatrixOn<const T, B>;  ///< A matrix that a pass reads.
  using Out = MatrixOn<T, B>;       ///< A matrix that a pass writes. It must not overlap the inputs.

  /// Copies F from the host. `weights` has a finite value for each entry of `pattern`.
  DRREC_COLD FeatureEmbedding(B& backend, const Csr& pattern, Span<const T> weights)
      : backend_(&backend), by_item_(backend, pattern), weights_(backend, weights) {
    detail::require_size("FeatureEmbedding: weights", weights, pattern.entries());
    std::vector<Index> items, entries(pattern.entries());
    std::iota(entries.begin(), entries.end(), 0);
    for (Index item = 0; item < pattern.rows(); ++item) {
      items.insert(items.end(), pattern.row(item).size(), item);
      longest_ = std::max(longest_, pattern.row(item).size());
    }
    by_token_ = {backend, Csr::from_pairs(pattern.cols(), pattern.rows(), pattern.columns(), items)};
    const Csr order = Csr::from_pairs(pattern.cols(), pattern.entries(), pattern.columns(), entries);
    std::vector<T> transposed;
    for (const Index entry : order.columns()) {
      detail::require(std::isfinite(weights[entry]), "FeatureEmbedding: the weights must be finite");
      transposed.push_back(weights[entry]);
    }
    weights_by_token_ = {backend, transposed};
  }

  /// The same from a row-major Eigen sparse matrix.
  template <detail::EigenSparse M>
  FeatureEmbedding(B& backend, const M& features)
      : FeatureEmbedding(backend, Csr(features), values_of(features)) {}

  [[nodiscard]] Index items() const { return by_item_.view().rows; }  ///< The rows of F.
  [[nodiscard]] Index tokens() const { return by_item_.cols; }        ///< Its columns.

  /// Overwrites `vectors`. It and `id_rows` are items x width, and `token_rows` is tokens x width.
  void forward(In id_rows, In token_rows, Out vectors) const {
    require_tables(id_rows, token_rows, vectors);
    backend_->spmm(detail::Spmm<T>{by_item_.view(), weights_.data(), token_rows, vectors, id_rows},
                   by_item_.plan);
  }

  /// The same for the rows that `listed` names, which may repeat or be `no_index`. The other rows stay. It
  /// makes room for a list of `most`, so that a longer one later does not allocate.
  void forward(SpanOn<const Index, B> listed, In id_rows, In token_rows, Out vectors, Size most = 0) {
    require_tables(id_rows, token_rows, vectors);
    detail::require_indices("FeatureEmbedding: listed", listed, no_index, items());
    const Index count = detail::to_index("FeatureEmbedding: listed", listed.size());
    order_.resize(std::max<Size>(count, most));
    backend_->sort_by_key(listed, items(), order_.data());
    backend_->for_each_row(detail::Work<T>{count, 8 * Size{vectors.cols()}},
                           detail::EmbedListed<T>{by_item_.view(), weights_.data(), listed.data(),
                                                  order_.data(), count, id_rows, token_rows, vectors});
  }

  /// Overwrites `d_tokens`.
  void backward(In d_vectors, Out d_tokens) const {
    detail::require_shape("FeatureEmbedding: d_vectors", d_vectors, items(), d_vectors.cols());
    detail::require_shape("FeatureEmbedding: d_tokens", d_tokens, tokens(), d_vectors.cols());
    detail::require_apart("FeatureEmbedding: d_tokens", d_tokens, d_vectors);
    backend_->spmm(detail::Spmm<T>{by_token_.view(), weights_by_token_.data(), d_vectors, d_tokens},
                   by_token_.plan);
  }

  /// Appends to `d_tokens` one row for each token of the items in `d_vectors`.
  void backward(const RowGradient<B, T>& d_vectors, RowGradient<B, T>& d_tokens) {
    const SpanOn<const Index, B> listed = d_vectors.rows();
    detail::require_indices("FeatureEmbedding: d_vectors", listed, no_index, items());
    detail::require(&d_vectors != &d_tokens, "FeatureEmbedding: d_tokens must not be d_vectors");
    if (listed.empty() || longest_ == 0) return;
    const Index room = detail::to_index("FeatureEmbedding: rows x tokens", d_vectors.capacity() * longest_);
    for (auto* array : {&order_, &term_tokens_, &term_rows_, &sorted_rows_}) array->resize(room);
    for (auto* array : {&term_weights_, &sorted_weights_}) array->resize(room);
    for (auto* array : {&offsets_, &places_}) array->resize(Size{tokens()} + 1);
    ends_.resize(d_vectors.capacity());

    const auto rows = static_cast<Index>(listed.size());
    backend_->for_each(rows, detail::CountTokens{by_item_.view(), listed.data(), ends_.data()});
    backend_->inclusive_scan(ends_.data(), rows);
    const Index count = count_or_bound(ends_.data() + rows - 1, rows * longest_, term_tokens_.data());
    const detail::TokenTerms<T> terms{term_tokens_.data(), term_rows_.data(), term_weights_.data()};
    backend_->for_each(
        rows, detail::ListTerms<T>{by_item_.view(), weights_.data(), listed.data(), ends_.data(), terms});
    backend_->group_by_key(term_tokens_.view().subspan(0, count), tokens(), offsets_.data(), order_.data());
    backend_->for_each(
        count,
        detail::SortTerms<T>{order_.data(), terms, {nullptr, sorted_rows_.data(), sorted_weights_.data()}});

    backend_->for_each(tokens(), detail::MarkUsed{offsets_.data(), places_.data()});
    backend_->inclusive_scan(places_.data(), tokens());
    const Index width = d_vectors.values().cols();
    const auto block =
        d_tokens.append(count_or_bound(places_.data() + tokens() - 1, std::min(count, tokens())), width,
                        std::min(room, tokens()));
    if constexpr (!on_host)
      backend_->for_each(block.rows.size(), detail::FillArray<Index>{block.rows.data(), no_index});
    backend_->for_each_row(detail::Work<T>{tokens(), width, offsets_.data()},
                           detail::SumTerms<T>{{tokens(), rows, count, offsets_.data(), sorted_rows_.data()},
                                               sorted_weights_.data(),
                                               places_.data(),
                                               d_vectors.values(),
                                               block.rows.data(),
                                               block.values});
  }

 private:
  static constexpr bool on_host = std::same_as<typename B::Space, Host>;

  template <detail::EigenSparse M>
  static std::vector<T> values_of(const M& matrix) {
    std::vector<T> values;
    for (Size row = 0; row < matrix.outerSize(); ++row) {
      for (typename M::InnerIterator entry(matrix, row); entry; ++entry)
        values.push_back(static_cast<T>(entry.value()));
    }
    return values;
  }

  void require_tables(In id_rows, In token_rows, Out vectors) const {
    detail::require_shape("FeatureEmbedding: id_rows", id_rows, items(), id_rows.cols());
    detail::require_shape("FeatureEmbedding: token_rows", token_rows, tokens(), id_rows.cols());
    detail::require_shape("FeatureEmbedding: vectors", vectors, items(), id_rows.cols());
    detail::require_apart("FeatureEmbedding: vectors", vectors, id_rows, token_rows);
  }

  /// Reading a count would wait for a GPU. There, work is sized by its bound, and any `keys` start as
  /// `no_index`.
  Index count_or_bound([[maybe_unused]] const Index* count, [[maybe_unused]] Size bound,
                       [[maybe_unused]] Index* keys = nullptr) {
    if constexpr (on_host) {
      return *count;
    } else {
      if (keys != nullptr) backend_->for_each(bound, detail::FillArray<Index>{keys, no_index});
      return static_cast<Index>(bound);
    }
  }

  B* backend_;
  detail::StoredPattern<B> by_item_, by_token_;
  Buffer<T, B> weights_, weights_by_token_;
  Size longest_ = 0;  ///< The most tokens of any item.
  Buffer<Index, B> order_, ends_, term_tokens_, term_rows_, sorted_rows_, offsets_, places_;
  Buffer<T, B> term_weights_, sorted_weights_;
};

}  // namespace drrec
