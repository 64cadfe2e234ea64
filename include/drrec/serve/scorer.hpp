#pragma once

#include <optional>
#include <vector>

#include "drrec/eval/detail/catalogue.hpp"
#include "drrec/graph/fold_in.hpp"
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
  Scorer(B& backend, const TrainedModel& model) : options_(model.options), popularity_(model.histories) {
    detail::check(model);
    if (model.dim() == 0) return;
    const auto* graph = std::get_if<DrGnnOptions>(&options_);
    values_ = {backend, graph != nullptr ? model.served : model.table};
    attention_ = {backend, model.attention};
    vectors_ = {values_.view(), model.dim()};
    items_ = vectors_.middle_rows(vectors_.rows() - model.items(), model.items());
    const auto bias = popularity_.penalties<float>(graph != nullptr ? graph->popularity_penalty : 0);
    const Scoring scoring =
        graph != nullptr ? detail::scoring_of(*graph) : std::get<DesmilOptions>(options_).scoring;
    catalogue_.emplace(backend, items_, scoring, bias).pack(backend);
  }

  /// The best k items for each query. A cold query gets popular items.
  Rankings recommend(B& backend, const Queries& queries, Index k, const ItemFilter& filter = {}) const {
    detail::require_queries(queries, items());
    if (folds_into_rows(filter, queries.size())) {
      return recommend(backend, {queries.users, queries.histories, with_denied(queries.excluded, filter)}, k);
    }
    const auto only = chosen(filter);
    const std::vector<Index>* subset = only ? &*only : nullptr;
    if (!catalogue_) return popularity_.complete(nullptr, queries, k, subset);
    const auto* sequence = std::get_if<DesmilOptions>(&options_);
    const Matrix<float, B> vectors = query_vectors(backend, queries);
    Rankings lists = catalogue_->rank(
        backend, {vectors, sequence != nullptr ? sequence->interests : 1, queries.excluded, k, subset});
    return popularity_.complete(&lists, queries, k, subset);
  }

  /// For each of `items`, the k others whose served vectors have the largest cosine with its own.
  Rankings similar(B& backend, Span<const Index> items, Index k, const ItemFilter& filter = {}) const {
    require_vectors();
    Csr themselves(this->items());
    for (const Index& item : items) themselves.push_row({&item, 1});
    const Buffer<Index, B> picks(backend, items);
    const Matrix<float, B> vectors = detail::picked_rows<B, float>(backend, items_, picks);
    const auto only = chosen(filter);
    return detail::Catalogue<B, float>(backend, items_, Scoring::cosine)
        .rank(backend, {vectors, 1, themselves, k, only ? &*only : nullptr});
  }

  // The rest serves `export_vectors`, and is not public API.

  /// The vectors of the queries or of the items, scaled and widened so that their dot product is the served
  /// score.
  std::vector<float> plain_query_vectors(B& backend, const Queries& queries) const {
    const Matrix<float, B> vectors = query_vectors(backend, queries);
    return catalogue_.value().plain_queries(backend, vectors);
  }
  std::vector<float> plain_item_vectors(B& backend) const {
    require_vectors();
    return catalogue_.value().plain_items(backend);
  }

 private:
  /// A row for each query, or for each of its interests.
  Matrix<float, B> query_vectors(B& backend, const Queries& queries) const {
    require_vectors();
    if (const auto* sequence = std::get_if<DesmilOptions>(&options_)) {
      return InterestExtractor<B>(backend, detail::extractor_options(*sequence))
          .infer(queries.histories, items_, attention_);
    }
    return detail::fold_in(backend, popularity_.counts(), vectors_, queries);
  }

  [[nodiscard]] Index items() const { return static_cast<Index>(popularity_.counts().size()); }

  void require_vectors() const {
    detail::require(catalogue_.has_value(), "a popularity model has no vectors");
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

  ModelOptions options_;
  Popularity popularity_;
  Buffer<float, B> values_, attention_;
  MatrixOn<const float, B> vectors_, items_;
  std::optional<detail::Catalogue<B, float>> catalogue_;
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
