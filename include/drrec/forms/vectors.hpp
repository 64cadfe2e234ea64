#pragma once

#include <vector>

#include "drrec/eval/detail/fold_in.hpp"
#include "drrec/forms/detail/item_vectors.hpp"

namespace drrec {

/// The form that scores an item by the product of its vector and the user's. A new user is folded in.
template <std::floating_point T = float, Backend B>
Form vectors_form(B& backend, std::type_identity_t<MatrixOn<const T, B>> users,
                  std::type_identity_t<MatrixOn<const T, B>> items, Scoring scoring = Scoring::dot) {
  Form form{FormKind::vectors, scoring};
  form.keep<T>(backend, "user_vectors", users);
  form.keep<T>(backend, "item_vectors", items);
  return form;
}

namespace detail {

inline void check_vectors(const Form& form, Index users, Index items) {
  check_item_vectors(form, items);
  to_index("users and items", Size{users} + items);
  static_cast<void>(form.tensors.matrix("user_vectors", users, form.dim()));
}

template <Backend B>
class VectorsScorer final : public ItemVectors<B> {
 public:
  /// `counts` must outlive it.
  VectorsScorer(B& backend, const FormPart& model, Span<const Index> counts)
      : ItemVectors<B>(backend, model, counts, model.form->tensors.matrix("user_vectors")), counts_(counts) {
    const Span<const float> weights = item_values(*model.form, "item_weights");
    weights_.assign(weights.begin(), weights.end());
  }

  Matrix<float, B> query_vectors(B& backend, const Queries& queries) const override {
    return fold_in(backend, counts_, weights_, this->rows_.view(), queries);
  }

 private:
  Span<const Index> counts_;
  std::vector<float> weights_;
};

/// A user who was in training has the vector that folding in would give, plus a part of their own. `weights`
/// is empty, or has one for each item of `history`.
DRREC_COLD inline ScoreShares explain_vectors(const Form& form, Span<const Index> counts, Index user,
                                              Span<const Index> history, Span<const float> weights,
                                              Index item) {
  const VectorScores scores(form);
  const FoldedHistory folded = folded_history(history, weights, counts, item_values(form, "item_weights"));
  ScoreShares mixture;
  std::vector<float> own(scores.items.cols());
  for (std::size_t n = 0; n < folded.items.size(); ++n) {
    mixture.of_items.push_back({folded.items[n], folded.shares[n]});
    for (Index c = 0; c < scores.items.cols(); ++c)
      own[c] += static_cast<float>(folded.shares[n]) * scores.items.row(folded.items[n])[c];
  }
  if (user != no_index) return scores.divided(form.tensors.matrix("user_vectors").row(user), mixture, item);
  return {scores.divided(own.data(), mixture, item).of_items};
}

}  // namespace detail
}  // namespace drrec
