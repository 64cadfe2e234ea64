#pragma once

#include <algorithm>
#include <vector>

#include "drrec/backend/buffer.hpp"
#include "drrec/backend/detail/unit_rows.hpp"
#include "drrec/core/queries.hpp"
#include "drrec/ops/gather.hpp"

namespace drrec::detail {

/// Turns a score into a plain dot product: a cosine by scaling to unit length, and a bias by one more column.
template <std::floating_point T>
struct PrepareRows {
  Rows<const T> source;
  Scoring scoring;
  const T* last_column;  ///< Null: ones. Used if `target` is wider than `source`.
  Rows<T> target;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index i) const {
    const Index width = source.cols();
    if (scoring == Scoring::cosine) {
      store_unit<T>(lanes, width, source.row(i), target.row(i));
    } else {
      lanes.each(width, [&](auto at) { at.store(target.row(i), at(source.row(i))); });
    }
    if (target.cols() > width)
      lanes.set(target.row(i) + width, last_column != nullptr ? last_column[i] : T(1));
  }
};

template <Backend B, std::floating_point T>
Matrix<T, B> picked_rows(B& backend, Rows<const T> source, const Buffer<Index, B>& picks) {
  Matrix<T, B> rows;
  rows.resize(to_index("picked rows", picks.size()), source.cols());
  backend.for_each_row(Work<T>{rows.rows(), rows.cols()}, GatherRowsOrZeros<T>{source, picks.data(), rows});
  return rows;
}

/// What to rank for.
template <Backend B, std::floating_point T>
struct RankTask {
  MatrixOn<const T, B> queries;
  Index vectors_per_query;
  const Csr& excluded;  ///< A row for each query.
  Index k;
  const std::vector<Index>* only = nullptr;  ///< The items to choose from, in rising order. Null: all.
};

/// The memory that ranking needs. With one that has been used before, it allocates none in the back end.
template <Backend B, std::floating_point T>
struct RankSpace {
  Matrix<T, B> queries, scores;
  Matrix<Index, B> ids;
  Buffer<Index, B> excluded_offsets, excluded_columns;
};

/// Copies from the host, into memory that only grows. `values` must stay until the back end has waited.
template <Backend B, Element T>
void upload(B& backend, std::type_identity_t<Span<const T>> values, Buffer<T, B>& target) {
  target.resize(values.size());
  backend.copy(target.data(), values.data(), values.size() * sizeof(T));
}

/// Items' vectors, ready to be ranked. Ranking changes nothing, so threads with a back end each can share it.
template <Backend B, std::floating_point T>
class Catalogue {
 public:
  Catalogue() = default;
  Catalogue(B& backend, MatrixOn<const T, B> items, Scoring scoring, Span<const T> bias = {}) {
    assign(backend, items, scoring, bias);
  }

  /// `items` must outlive it. `bias`, on the host, is empty or is added to each item's score.
  void assign(B& backend, MatrixOn<const T, B> items, Scoring scoring, Span<const T> bias) {
    scoring_ = scoring;
    biased_ = !bias.empty();
    packed_ = {};
    if (biased_) {
      require_size("item_bias", bias, items.rows());
      upload(backend, bias, bias_);
    }
    items_ = prepared(backend, items, bias_.data(), own_items_);
    backend.synchronize();
  }

  /// Keeps the items in the layout that the back end's kernel reads, if it has one. That pays for many small
  /// calls.
  void pack([[maybe_unused]] B& backend) {
    if constexpr (requires { backend.packed_size(items_); }) {
      packed_.resize(backend.packed_size(items_));
      backend.pack(items_, packed_.data());
    }
  }

  Rankings rank(B& backend, const RankTask<B, T>& task) const {
    RankSpace<B, T> space;
    return rank(backend, task, space);
  }

  Rankings rank(B& backend, const RankTask<B, T>& task, RankSpace<B, T>& space) const {
    const Index count = task.excluded.rows();
    require_count("k", task.k, 1);
    require_shape("the queries' vectors", task.queries, Size{count} * task.vectors_per_query,
                  items_.cols() - (biased_ ? 1 : 0));
    require(task.excluded.cols() == items_.rows(), "excluded must have a column for each of the ",
            items_.rows(), " items, not ", task.excluded.cols());
    Rows<const T> items = items_;
    Buffer<Index, B> only;
    Matrix<T, B> chosen;
    if (task.only != nullptr) {
      only = {backend, *task.only};
      items = chosen = picked_rows(backend, items, only);
    }
    const Index k = std::min(task.k, items.rows());
    to_index("queries x k", Size{count} * k);
    space.ids.resize(count, k);
    space.scores.resize(count, k);
    const Csr sets = task.excluded.as_sets();
    upload(backend, sets.offsets(), space.excluded_offsets);
    upload(backend, sets.columns(), space.excluded_columns);
    const Pattern left_out{count, sets.cols(), sets.entries(), space.excluded_offsets.data(),
                           space.excluded_columns.data()};
    if (count > 0 && k > 0) {
      backend.top_k(ScoredTopK<T>{prepared(backend, task.queries, nullptr, space.queries),
                                  task.vectors_per_query, items, only.data(), left_out, space.ids,
                                  space.scores, task.only == nullptr ? packed_.data() : nullptr});
    }
    return without_filler(count, k, to_host(backend, space.ids.values()),
                          to_host(backend, space.scores.values()));
  }

  /// Overwrites `scores` with those of every item, for each row of `queries`.
  void score(B& backend, Rows<const T> queries, Rows<T> scores) const {
    Matrix<T, B> store;
    backend.gemm(Gemm<T>{prepared(backend, queries, nullptr, store), items_, scores, false, true,
                         Write::overwrite, packed_.data()});
    backend.synchronize();
  }

  /// The rows whose plain dot products are the scores, on the host. `queries` must have no gaps.
  std::vector<T> plain_items(B& backend) const { return rows_on_host(backend, items_); }
  std::vector<T> plain_items(B& backend, Span<const Index> picks) const {
    const Buffer<Index, B> own(backend, picks);
    const Matrix<T, B> rows = picked_rows(backend, items_, own);
    return rows_on_host(backend, rows);
  }
  std::vector<T> plain_queries(B& backend, Rows<const T> queries) const {
    Matrix<T, B> store;
    return rows_on_host(backend, prepared(backend, queries, nullptr, store));
  }

 private:
  static std::vector<T> rows_on_host(B& backend, Rows<const T> rows) {
    return to_host(backend, SpanOn<const T, B>(rows.data(), Size{rows.rows()} * rows.cols()));
  }

  Rows<const T> prepared(B& backend, Rows<const T> rows, const T* last_column, Matrix<T, B>& store) const {
    if (scoring_ == Scoring::dot && !biased_) return rows;
    store.resize(rows.rows(), rows.cols() + (biased_ ? 1 : 0));
    backend.for_each_row(Work<T>{rows.rows(), rows.cols()},
                         PrepareRows<T>{rows, scoring_, last_column, store});
    return store;
  }

  [[nodiscard]] Rankings without_filler(Index count, Index k, const std::vector<Index>& ids,
                                        const std::vector<T>& scores) const {
    Rankings rankings{Csr(items_.rows()), {}};
    for (Index q = 0; q < count; ++q) {
      const Size first = Size{q} * k;
      const Size length =
          std::find(ids.begin() + first, ids.begin() + first + k, no_index) - ids.begin() - first;
      rankings.items.push_row({ids.data() + first, length});
      rankings.scores.insert(rankings.scores.end(), scores.begin() + first, scores.begin() + first + length);
    }
    return rankings;
  }

  Scoring scoring_ = Scoring::dot;
  bool biased_ = false;
  Buffer<T, B> bias_;
  Matrix<T, B> own_items_;
  Rows<const T> items_;
  Buffer<T, B> packed_;
};

}  // namespace drrec::detail
