#pragma once

#include <optional>
#include <vector>

#include "drrec/models/built_in_encoders.hpp"
#include "drrec/serve/detail/sparse_ranker.hpp"
#include "drrec/serve/detail/vector_ranker.hpp"
#include "drrec/serve/trained_model.hpp"

namespace drrec {

/// Limits on the items of every list in a call, by their numbers.
struct ItemFilter {
  std::optional<std::vector<Index>> allow = {};  ///< If given, only these.
  std::vector<Index> deny = {};                  ///< Never these, even if allowed.
};

/// Ranks items for batches of queries with a `TrainedModel`, on either back end. It keeps its own copy of the
/// vectors, and no call changes it, so threads that bring a back end each can share it.
template <Backend B>
class Scorer {
 public:
  /// For a model of your own whose form is an encoder, pass your registry's `encoders()`.
  Scorer(B& backend, const TrainedModel& model, const Encoders<B>& encoders = built_in_encoders<B>())
      : Scorer(backend, model.settings(), detail::checked_form(model), model.histories, encoders) {}

  /// The best k items for each query. A cold query gets popular items.
  Rankings recommend(B& backend, const Queries& queries, Index k, const ItemFilter& filter = {}) const {
    detail::require_queries(queries, items());
    if (folds_into_rows(filter, queries.size())) {
      return recommend(backend, {queries.users, queries.histories, with_denied(queries.excluded, filter)}, k);
    }
    const auto only = chosen(filter);
    const std::vector<Index>* subset = only ? &*only : nullptr;
    if (!vectors_ && !sparse_) return popularity_.complete(nullptr, queries, k, subset);
    Rankings lists = vectors_ ? vectors_->recommend(backend, queries, popularity_.counts(), k, subset)
                              : sparse_->rank(backend, queries.histories, queries.excluded, k, subset);
    return popularity_.complete(&lists, queries, k, subset);
  }

  /// For each of `items`, the k others whose served vectors have the largest cosine with its own. For an
  /// item-to-item model, they are the best k for a history of that item alone.
  Rankings similar(B& backend, Span<const Index> items, Index k, const ItemFilter& filter = {}) const {
    Csr themselves(this->items());
    for (const Index& item : items) themselves.push_row({&item, 1});
    const auto only = chosen(filter);
    const std::vector<Index>* subset = only ? &*only : nullptr;
    if (sparse_ && sparse_->has_neighbours())
      return sparse_->rank(backend, themselves, themselves, k, subset);
    return vectors().similar(backend, themselves, k, subset);
  }

  // The rest serves training and `export_vectors`, and is not public API.

  /// `form` must have been checked against `histories`.
  DRREC_COLD Scorer(B& backend, const Settings& settings, const Form& form, const Csr& histories,
                    const Encoders<B>& encoders)
      : name_(settings["model"].text()), popularity_(histories) {
    if (form.dim() > 0) {
      vectors_.emplace(backend, settings, form, popularity_, encoders);
    } else if (!form.tensors.all().empty()) {
      sparse_.emplace(form, items());
    }
  }

  /// The vectors of the queries or of the items, scaled and widened so that their dot product is the served
  /// score.
  std::vector<float> plain_query_vectors(B& backend, const Queries& queries) const {
    const Matrix<float, B> rows = vectors().query_vectors(backend, queries, popularity_.counts());
    return vectors().catalogue().plain_queries(backend, rows);
  }
  std::vector<float> plain_item_vectors(B& backend) const {
    return vectors().catalogue().plain_items(backend);
  }

 private:
  [[nodiscard]] Index items() const { return static_cast<Index>(popularity_.counts().size()); }

  [[nodiscard]] const detail::VectorRanker<B>& vectors() const {
    if (!vectors_) detail::fail("the model ", strings::shown(name_), " has no vectors");
    return *vectors_;
  }

  /// A short deny list is cheaper as exclusions than as a copy of all the other items.
  [[nodiscard]] bool folds_into_rows(const ItemFilter& filter, Index queries) const {
    return !filter.allow && !filter.deny.empty() && std::ssize(filter.deny) * queries <= items();
  }

  static Csr with_denied(const Csr& excluded, const ItemFilter& filter) {
    Csr more(excluded.cols());
    for (Index q = 0; q < excluded.rows(); ++q) {
      std::vector<Index> row = filter.deny;
      row.insert(row.end(), excluded.row(q).begin(), excluded.row(q).end());
      more.push_row(row);
    }
    return more;
  }

  /// The items that pass, in rising order, or nothing if there is no filter.
  [[nodiscard]] std::optional<std::vector<Index>> chosen(const ItemFilter& filter) const {
    if (!filter.allow && filter.deny.empty()) return std::nullopt;
    std::vector<bool> passes(items(), !filter.allow);
    const auto mark = [&](const char* name, Span<const Index> listed, bool value) {
      detail::require_indices(name, listed, 0, items());
      for (const Index item : listed) passes[item] = value;
    };
    if (filter.allow) mark("allow", *filter.allow, true);
    mark("deny", filter.deny, false);
    std::vector<Index> only;
    for (Index item = 0; item < items(); ++item) {
      if (passes[item]) only.push_back(item);
    }
    return only;
  }

  std::string name_;
  Popularity popularity_;
  std::optional<detail::VectorRanker<B>> vectors_;
  std::optional<detail::SparseRanker> sparse_;
};

/// Adds a user of the model to `queries`, with their history.
inline void add_user(Queries& queries, const TrainedModel& model, Index user, bool keep_seen) {
  detail::require(user >= 0 && user < model.users(), "user ", user, " is outside 0 to ", model.users() - 1);
  const Span<const Index> history = model.histories.row(user), more = model.also_seen.row(user);
  std::vector<Index> seen;
  if (!keep_seen) {
    seen.assign(history.begin(), history.end());
    seen.insert(seen.end(), more.begin(), more.end());
  }
  queries.add(history.empty() ? no_index : user, history, seen);
}

/// Adds someone who was not in training, with their items, oldest first.
inline void add_history(Queries& queries, Span<const Index> history, bool keep_seen) {
  queries.add(no_index, history, keep_seen ? Span<const Index>() : history);
}

}  // namespace drrec
