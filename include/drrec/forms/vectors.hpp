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

/// A user who was in training has the vector that folding in would give, plus a part of their own. `query`
/// has one row. `weights` is empty, or has one for each item that the user had in training.
DRREC_COLD inline ScoreShares explain_vectors(const Form& form, Span<const Index> counts,
                                              const Queries& query, Span<const float> weights, Index item) {
  const VectorScores scores(form);
  const Span<const float> totals = item_values(form, "item_weights");
  const FoldedHistory added = folded_query(query, 0, counts, totals),
                      known = folded_history(query.histories.row(0).subspan(0, query.first_new(0)), weights,
                                             counts, totals);
  ScoreShares mixture;
  std::vector<float> served(scores.items.cols());
  const auto add = [&](double share, const float* row) {
    for (std::size_t c = 0; c < served.size(); ++c) served[c] += static_cast<float>(share) * row[c];
  };
  for (std::size_t n = 0; n < known.items.size(); ++n)
    mixture.of_items.push_back({known.items[n], added.own * known.shares[n]});
  for (std::size_t n = 0; n < added.items.size(); ++n) {
    mixture.of_items.push_back({added.items[n], added.shares[n]});
    add(added.shares[n], scores.items.row(added.items[n]));
  }
  if (query.users[0] == no_index) return {scores.divided(served.data(), mixture, item).of_items};
  add(added.own, form.tensors.matrix("user_vectors").row(query.users[0]));
  return scores.divided(served.data(), mixture, item);
}

}  // namespace detail
}  // namespace drrec
