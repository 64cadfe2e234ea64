#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "drrec/forms/detail/item_vectors.hpp"

namespace drrec {

/// The form whose query vectors an `Encoder` computes from a history. Keep the encoder's parameters in its
/// tensors.
template <std::floating_point T = float, Backend B>
Form encoder_form(B& backend, std::type_identity_t<MatrixOn<const T, B>> items,
                  Scoring scoring = Scoring::dot, Index vectors_per_query = 1) {
  Form form{FormKind::encoder, scoring, vectors_per_query};
  form.keep<T>(backend, "item_vectors", items);
  return form;
}

/// Turns histories into query vectors, for a model whose form is an encoder. It is made from the saved model.
/// `encode` gives `vectors_per_query` adjacent rows for each history. Many threads may call it at once, each
/// with a back end of its own.
template <class E, class B>
concept Encoder = std::constructible_from<E, B&, const Settings&, const Form&> &&
    requires(const E& encoder, B& backend, const Csr& histories, MatrixOn<const float, B> items) {
  { encoder.encode(backend, histories, items) } -> std::same_as<Matrix<float, B>>;
};

namespace detail {

/// How a history's query vectors were pooled from the vectors of its last items. Query vector j is
/// `scales[j]` times the sum of those, weighted by row j of `weights`, plus anything that is not from the
/// items.
struct Attention {
  std::vector<float> weights, scales;
};

template <Backend B>
struct AnyEncoder {
  virtual ~AnyEncoder() = default;
  virtual Matrix<float, B> encode(B& backend, const Csr& histories, MatrixOn<const float, B> items) const = 0;

  /// Empty if the encoder has no `attend`.
  virtual std::optional<Attention> attend(B& backend, Span<const Index> history,
                                          MatrixOn<const float, B> items) const = 0;
};

template <Backend B, Encoder<B> E>
struct EncoderOf final : AnyEncoder<B> {
  EncoderOf(B& backend, const Settings& settings, const Form& form) : encoder(backend, settings, form) {}

  Matrix<float, B> encode(B& backend, const Csr& histories, MatrixOn<const float, B> items) const override {
    return encoder.encode(backend, histories, items);
  }

  std::optional<Attention> attend([[maybe_unused]] B& backend, [[maybe_unused]] Span<const Index> history,
                                  [[maybe_unused]] MatrixOn<const float, B> items) const override {
    if constexpr (requires {
                    { encoder.attend(backend, history, items) } -> std::same_as<Attention>;
                  })
      return encoder.attend(backend, history, items);
    return std::nullopt;
  }

  E encoder;
};

}  // namespace detail

/// The encoders that serving can load, by the names of their models. A `Registry` has one of these.
template <Backend B>
class Encoders {
 public:
  /// Registers the encoder of the model of this name.
  template <Encoder<B> E>
  DRREC_COLD void add(const std::string& model) {
    makers_.push_back({model, [](B& backend, const Settings& settings, const Form& form) {
                         return Owner(new detail::EncoderOf<B, E>(backend, settings, form));
                       }});
  }

  /// For serving, and not public API.
  [[nodiscard]] DRREC_COLD auto load(B& backend, const Settings& settings, const Form& form) const {
    const std::string model = settings["model"].text();
    for (const Maker& maker : makers_) {
      if (maker.model == model) return maker.make(backend, settings, form);
    }
    detail::fail("the model ", strings::shown(model),
                 " needs an encoder that is not registered; serve it with a registry that has this model");
  }

 private:
  using Owner = std::unique_ptr<const detail::AnyEncoder<B>>;

  struct Maker {
    std::string model;
    Owner (*make)(B&, const Settings&, const Form&);
  };

  std::vector<Maker> makers_;
};

namespace detail {

template <Backend B>
class EncoderScorer final : public ItemVectors<B> {
 public:
  EncoderScorer(B& backend, const FormPart& model, Span<const Index> counts, const Encoders<B>& encoders)
      : ItemVectors<B>(backend, model, counts),
        encoder_(encoders.load(backend, model.settings, *model.form)) {}

  Matrix<float, B> query_vectors(B& backend, const Queries& queries) const override {
    return encoder_->encode(backend, queries.histories, this->items_);
  }

 private:
  std::unique_ptr<const AnyEncoder<B>> encoder_;
};

/// Divides a score among the history's items by their attention. If the encoder has no `attend`, a recent
/// item's share is what the score loses without it.
template <Backend B>
DRREC_COLD ScoreShares explain_encoder(B& host, const AnyEncoder<B>& encoder, const Form& form,
                                       Span<const Index> history, Index item) {
  constexpr std::size_t most_left_out = 100;
  const VectorScores scores(form);
  Matrix<float, B> vectors;
  Index interest = 0;
  // Also sets the two above, to the query's vectors and the one that gave the score.
  const auto best_score = [&](Span<const Index> items) {
    Csr one(scores.items.rows());
    one.push_row(items);
    vectors = encoder.encode(host, one, scores.items);
    const auto score = [&](Index j) { return scores.score(vectors.view().row(j), item); };
    interest = 0;
    for (Index j = 1; j < vectors.rows(); ++j) interest = score(j) > score(interest) ? j : interest;
    return score(interest);
  };
  const double whole = best_score(history);
  ScoreShares shares;
  if (const std::optional<Attention> pooled = encoder.attend(host, history, scores.items)) {
    const Size length = std::ssize(pooled->weights) / std::ssize(pooled->scales);
    for (Size t = 0; t < length; ++t) {
      const double attention = pooled->weights[interest * length + t];
      shares.of_items.push_back(
          {history[history.size() - length + t], attention * pooled->scales[interest], attention});
    }
    shares.interest = interest;
    return scores.divided(vectors.view().row(interest), shares, item);
  }
  for (Size t = history.size() - 1; t >= 0 && shares.of_items.size() < most_left_out; --t) {
    if (std::find(history.begin() + t + 1, history.end(), history[t]) != history.end()) continue;
    std::vector<Index> others(history.begin(), history.end());
    std::erase(others, history[t]);
    shares.of_items.push_back({history[t], whole - (others.empty() ? 0 : best_score(others))});
  }
  shares.remainder = whole - shares.of_history();
  return shares;
}

}  // namespace detail

}  // namespace drrec
