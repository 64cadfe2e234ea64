#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "drrec/backend/detail/stepwise_random.hpp"
#include "drrec/core/item_features.hpp"
#include "drrec/forms/form.hpp"
#include "drrec/nn/feature_embedding.hpp"
#include "drrec/ops/elementwise.hpp"
#include "drrec/ops/rows.hpp"
#include "drrec/optim/adam.hpp"
#include "drrec/optim/initialize.hpp"
#include "drrec/registry/option.hpp"

namespace drrec::detail {

/// Replaces each negative that has no event with a random item that has.
template <std::floating_point T>
struct RedrawUnsold {
  Stepwise<Random> stream;
  Size skipped;  ///< The draws of the ranks before this one.
  const T* is_sold;
  const Index* sold;
  Index count;
  Index* negatives;

  DRREC_HOST_DEVICE void operator()(Size k) const {
    if (negatives[k] != no_index && is_sold[negatives[k]] == 0)
      negatives[k] = sold[stream.get().below(skipped + k, count)];
  }
};

struct LearnedFeaturesOptions {
  double weight, deviation;
  AdamOptions for_ids, for_tokens;
  std::uint64_t seed;
};

/// The parameters behind a model's item vectors, if it has features: the ID rows, the token rows and their
/// optimisers. An item with no event has an ID row of 0 and is never a negative, so it is only what its
/// tokens say.
template <Backend B, std::floating_point T>
class LearnedFeatures {
 public:
  using Out = MatrixOn<T, B>;

  /// `counts` has each item's number of events, and `start` the first ID rows.
  DRREC_COLD LearnedFeatures(B& backend, const ItemFeatures& features, Span<const Index> counts,
                             MatrixOn<const T, B> start, const LearnedFeaturesOptions& options)
      : backend_(&backend),
        seed_(options.seed),
        embedding_(backend, features.tokens, scaled(features.weights, options.weight)),
        keys_(features.keys),
        id_adam_(backend, options.for_ids),
        token_adam_(backend, options.for_tokens),
        d_token_rows_(backend) {
    require(embedding_.items() == start.rows(), "the features have ", embedding_.items(), " rows, for ",
            start.rows(), " items");
    for (Index token = 0; features.keys.empty() && token < embedding_.tokens(); ++token)
      keys_.push_back(token);
    require_size("ItemFeatures: keys", Span<const Index>(keys_), embedding_.tokens());
    std::vector<Index> sold;
    std::vector<float> is_sold(counts.size());
    for (Index item = 0; item < counts.size(); ++item) {
      if (counts[item] > 0) is_sold[sold.emplace_back(item)] = 1;
    }
    sold_ = {backend, sold};
    is_sold_ = {backend, scaled(is_sold, 1)};
    ids_.resize(start.rows(), start.cols());
    tokens_.resize(embedding_.tokens(), start.cols());
    const Buffer<T, B> scales(backend, scaled(is_sold, options.for_ids.lr / options.for_tokens.lr));
    ops::scale_rows(backend, scales.view(), start, ids_);
    fill_normal(backend, tokens_, options.deviation, {options.seed, 7});
    backend.synchronize();
  }

  void set_lr(double for_ids, double for_tokens) {
    id_adam_.set_lr(for_ids);
    token_adam_.set_lr(for_tokens);
  }

  void make(Out vectors) const { embedding_.forward(ids_, tokens_, vectors); }
  void make(SpanOn<const Index, B> items, Out vectors, Size most = 0) {
    embedding_.forward(items, ids_, tokens_, vectors, most);
  }

  void keep_to_sold(Size step, Size skipped, SpanOn<Index, B> negatives) const {
    if (sold_.size() == ids_.rows()) return;
    backend_->for_each(
        negatives.size(),
        RedrawUnsold<T>{stepwise_random(*backend_, seed_, Purpose::unsold, step), skipped, is_sold_.data(),
                        sold_.data(), static_cast<Index>(sold_.size()), negatives.data()});
  }

  /// Each gives the gradient of the token rows, which the `step` of the same kind then applies.
  Out backward(MatrixOn<const T, B> d_vectors) {
    d_tokens_.resize(tokens_.rows(), tokens_.cols());
    embedding_.backward(d_vectors, d_tokens_);
    return d_tokens_;
  }
  RowGradient<B, T>& backward(const RowGradient<B, T>& d_vectors) {
    d_token_rows_.clear();
    embedding_.backward(d_vectors, d_token_rows_);
    return d_token_rows_;
  }
  Out d_tokens() { return d_tokens_; }
  RowGradient<B, T>& d_token_rows() { return d_token_rows_; }

  void step(MatrixOn<const T, B> d_vectors) {
    id_adam_.step(ids_, d_vectors);
    token_adam_.step(tokens_, d_tokens_);
    // An added edge may have reached an item that has no event.
    if (sold_.size() < ids_.rows()) ops::scale_rows(*backend_, std::as_const(is_sold_).view(), ids_, ids_);
  }
  void step(const RowGradient<B, T>& d_vectors) {
    id_adam_.step(ids_, d_vectors);
    token_adam_.step(tokens_, d_token_rows_);
  }

  template <std::invocable<const char*, Out> Visitor>
  void visit_parameters(Visitor& visit) {
    visit("id_rows", ids_.view());
    visit("token_rows", tokens_.view());
  }

  template <StateVisitor<B> Visitor>
  void visit_state(Visitor& visit) {
    visit("id_rows", ids_.values());
    visit("token_rows", tokens_.values());
    id_adam_.visit_state(visit, "id_adam", ids_.values().size());
    token_adam_.visit_state(visit, "token_adam", tokens_.values().size());
  }

  void keep_in(Form& form) const {
    form.keep<T>(*backend_, "item_id_rows", ids_);
    form.keep<T>(*backend_, "token_rows", tokens_);
    form.tensors.add("token_keys", keys_);
  }

  /// A token that the form lacks starts at 0.
  DRREC_COLD void start_from(const Form& form) requires std::same_as<T, float> {
    require(form.tensors.contains("token_keys"),
            "the model was trained without the items' features, and an update is too short to learn them; "
            "train it again with `items`");
    form.restore(*backend_, "item_id_rows", ids_);
    ops::scale_rows(*backend_, std::as_const(is_sold_).view(), ids_, ids_);
    const Size width = tokens_.cols();
    std::vector<float> rows(tokens_.values().size());
    const Span<const Index> keys = form.tensors.get<Index>("token_keys");
    const MatrixView<const float> old = form.tensors.matrix("token_rows", keys.size(), width);
    for (Index n = 0; n < keys.size(); ++n) {
      const auto found = std::lower_bound(keys_.begin(), keys_.end(), keys[n]);
      if (found != keys_.end() && *found == keys[n])
        std::copy_n(old.row(n), width, rows.begin() + (found - keys_.begin()) * width);
    }
    backend_->copy(tokens_.data(), rows.data(), rows.size() * sizeof(float));
    backend_->synchronize();
  }

 private:
  static std::vector<T> scaled(const std::vector<float>& values, double factor) {
    std::vector<T> all(values.begin(), values.end());
    for (T& value : all) value *= static_cast<T>(factor);
    return all;
  }

  B* backend_;
  std::uint64_t seed_;
  FeatureEmbedding<B, T> embedding_;
  std::vector<Index> keys_;
  Adam<B, T> id_adam_, token_adam_;
  Buffer<Index, B> sold_;
  Buffer<T, B> is_sold_;
  Matrix<T, B> ids_, tokens_, d_tokens_;
  RowGradient<B, T> d_token_rows_;
};

inline bool uses(const ItemFeatures* features, double weight) {
  return features != nullptr && features->tokens.entries() > 0 && weight > 0;
}

}  // namespace drrec::detail
