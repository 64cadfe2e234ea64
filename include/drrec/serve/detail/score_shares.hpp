#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <vector>

#include "drrec/backend/cpu/cpu.hpp"
#include "drrec/models/training_data.hpp"
#include "drrec/serve/detail/sparse_scorer.hpp"
#include "drrec/serve/detail/vector_ranker.hpp"
#include "drrec/serve/trained_model.hpp"

namespace drrec::detail {

/// One score, divided among the items of a history.
struct ScoreShares {
  std::map<Index, double> of_item = {};
  double remainder = 0;

  /// For an encoder with attention: the query vector that gave the score, and its attention to each item.
  std::optional<Index> interest = {};
  std::map<Index, double> attention = {};

  [[nodiscard]] double of_history() const {
    double sum = 0;
    for (const auto& [item, share] : of_item) sum += share;
    return sum;
  }

  void scale(double factor) {
    for (auto& [item, share] : of_item) share *= factor;
    remainder *= factor;
  }
};

/// Divides the scores of one form, which is no blend. It refers to the model's arrays.
class ScoreDivider {
 public:
  DRREC_COLD ScoreDivider(const TrainedModel& model, BlendPart part, const Popularity& popularity,
                          const Encoders<Cpu>& encoders)
      : part_(std::move(part)), counts_(popularity.counts().begin(), popularity.counts().end()) {
    if (!form().has_vectors()) {
      sparse_.emplace(part_.settings, form(), model.users(), counts_);
      return;
    }
    items_ = form().tensors.matrix("item_vectors");
    bias_ = item_bias(part_.settings, form(), popularity);
    if (form().kind == FormKind::encoder) {
      Cpu cpu({.threads = 1});
      encoder_ = encoders.load(cpu, part_.settings, form());
    } else if (form().tensors.contains("item_weights") && model.events.items.rows() > 0) {
      const bool as_pairs = model.histories.entries() < model.events.items.entries();
      const TrainingData data{model.histories, &model.events, as_pairs ? Family::graph : Family::sequence};
      history_weights_ = with_mean_one(data.weights(part_.settings));
      history_offsets_ = model.histories.offsets();
    }
  }

  /// Of the model's own score for `item`. `query` has one row.
  [[nodiscard]] DRREC_COLD ScoreShares own_shares(const Queries& query, Index item) const {
    if (sparse_) {
      ScoreShares shares{.remainder = sparse_->own_score(item)};
      const SparseScorer::Sources sources = sparse_->sources(query);
      for (Index s = 0; s < sources.items.entries(); ++s) {
        const Index source = sources.items.columns()[s];
        shares.of_item[source] = sources.weights[s] * sparse_->link(source, item);
      }
      return shares;
    }
    ScoreShares shares = encoder_ ? of_encoder(query.histories.row(0), item) : of_vectors(query, item);
    shares.remainder += bias_.empty() ? 0 : bias_[item];
    return shares;
  }

  /// Of what the model adds to a blend's score. A logarithm is no sum, so what it gains over its floor is
  /// divided in proportion to the shares of the model's own score.
  [[nodiscard]] DRREC_COLD ScoreShares blended_shares(const Queries& query, Index item) const {
    ScoreShares shares = own_shares(query, item);
    if (sparse_) {
      std::vector<float> scores(padded_length(static_cast<Index>(counts_.size())));
      sparse_->score(sparse_->sources(query), 0, scores.data());
      const double score = std::max(scores[item], 0.F);
      for (const Index left_out : query.excluded.row(0)) scores[left_out] = 0;
      const double best = std::max(best_score(std::ssize(scores), scores.data()), smallest<float>);
      const double sum = shares.of_history() + shares.remainder,
                   gain = std::log1p(score / best / part_.floor);
      shares.scale(sum > 0 ? gain / sum : 0);
      shares.remainder += std::log(part_.floor) + (sum > 0 ? 0 : gain);
    }
    shares.scale(part_.weight);
    return shares;
  }

 private:
  [[nodiscard]] const Form& form() const { return *part_.form; }

  [[nodiscard]] double dot(const float* a, const float* b) const {
    return std::inner_product(a, a + items_.cols(), b, 0.0);
  }

  /// What a dot product with this vector is multiplied by.
  [[nodiscard]] double scale_of(const float* vector) const {
    const double length = std::sqrt(dot(vector, vector));
    return form().scoring == Scoring::dot ? 1 : (length > 0 ? 1 / length : 0);
  }

  /// The score of `item` for `query`, which is the sum of each of `weights` times its item's vector, and of a
  /// remainder.
  [[nodiscard]] ScoreShares of_mixture(const float* query, const std::map<Index, double>& weights,
                                       Index item) const {
    const float* target = items_.row(item);
    const double scale = scale_of(query) * scale_of(target);
    ScoreShares shares;
    for (const auto& [source, weight] : weights)
      shares.of_item[source] = weight * scale * dot(items_.row(source), target);
    shares.remainder = scale * dot(query, target) - shares.of_history();
    return shares;
  }

  /// A user who was in training has the vector that folding in would give, plus a part of their own.
  [[nodiscard]] ScoreShares of_vectors(const Queries& query, Index item) const {
    const Index user = query.users[0];
    const Span<const Index> history = query.histories.row(0);
    Span<const float> weights = query.weights;
    if (user != no_index && !history_weights_.empty())
      weights = {history_weights_.data() + history_offsets_[user], history.size()};
    const FoldedHistory folded = folded_history(history, weights, counts_, item_weights_of(form()));
    std::map<Index, double> mixture;
    std::vector<float> own(items_.cols());
    for (std::size_t n = 0; n < folded.items.size(); ++n) {
      mixture[folded.items[n]] = folded.shares[n];
      for (Index c = 0; c < items_.cols(); ++c)
        own[c] += static_cast<float>(folded.shares[n]) * items_.row(folded.items[n])[c];
    }
    if (user != no_index) return of_mixture(form().tensors.matrix("user_vectors").row(user), mixture, item);
    ScoreShares shares = of_mixture(own.data(), mixture, item);
    shares.remainder = 0;
    return shares;
  }

  struct Match {
    Index interest = 0;
    double score = -infinity<double>;
    std::vector<float> vector = {};
  };

  /// The history's query vector that scores `item` highest.
  [[nodiscard]] Match best_match(Cpu& cpu, Span<const Index> history, Index item) const {
    Csr one(items_.rows());
    one.push_row(history);
    const Matrix<float, Cpu> vectors = encoder_->encode(cpu, one, items_);
    Match best;
    for (Index j = 0; j < vectors.rows(); ++j) {
      const float* vector = vectors.view().row(j);
      const double score = scale_of(vector) * scale_of(items_.row(item)) * dot(vector, items_.row(item));
      if (j == 0 || score > best.score) best = {j, score, {vector, vector + items_.cols()}};
    }
    return best;
  }

  /// If the encoder does not tell its attention, a recent item's share is what the score loses without it.
  [[nodiscard]] ScoreShares of_encoder(Span<const Index> history, Index item) const {
    constexpr std::size_t most_left_out = 100;
    Cpu cpu({.threads = 1});
    const Match match = best_match(cpu, history, item);
    if (const std::optional<Attention> pooled = encoder_->attend(cpu, history, items_)) {
      const Size length = std::ssize(pooled->weights) / std::ssize(pooled->scales);
      std::map<Index, double> attention, mixture;
      for (Size t = 0; t < length; ++t)
        attention[history[history.size() - length + t]] += pooled->weights[match.interest * length + t];
      for (const auto& [source, weight] : attention)
        mixture[source] = weight * pooled->scales[match.interest];
      ScoreShares shares = of_mixture(match.vector.data(), mixture, item);
      shares.interest = match.interest;
      shares.attention = std::move(attention);
      return shares;
    }
    ScoreShares shares;
    for (Size t = history.size() - 1; t >= 0 && shares.of_item.size() < most_left_out; --t) {
      if (shares.of_item.contains(history[t])) continue;
      std::vector<Index> others(history.begin(), history.end());
      std::erase(others, history[t]);
      shares.of_item[history[t]] = match.score - (others.empty() ? 0 : best_match(cpu, others, item).score);
    }
    shares.remainder = match.score - shares.of_history();
    return shares;
  }

  BlendPart part_;
  std::vector<Index> counts_;
  std::optional<SparseScorer> sparse_;
  MatrixView<const float> items_;
  std::vector<float> bias_, history_weights_;
  Span<const Index> history_offsets_;
  std::unique_ptr<const AnyEncoder<Cpu>> encoder_;
};

}  // namespace drrec::detail
