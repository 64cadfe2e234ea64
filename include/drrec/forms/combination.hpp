#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "drrec/backend/detail/host_workers.hpp"
#include "drrec/forms/detail/item_vectors.hpp"
#include "drrec/forms/item_to_item.hpp"

namespace drrec {

/// The form that adds up the scores of other forms.
inline Form combination_form(std::vector<FormPart> parts) {
  return {.kind = FormKind::combination, .parts = std::move(parts)};
}

namespace detail {

inline constexpr Size most_parts = 16;

inline void check_combination(const Form& form) {
  require((form.kind == FormKind::combination) != form.parts.empty() && std::ssize(form.parts) <= most_parts,
          "only a combination has parts, and it has from 1 to ", most_parts);
  double total = 0;
  for (const FormPart& part : form.parts) {
    require(
        part.form != nullptr && part.form->kind != FormKind::combination && part.settings.contains("model"),
        "a part needs a form that is no combination, and settings that name its model");
    require_between("weight", part.weight, 0, 1e9);
    require_between("floor", part.floor, 1e-9, 1e9);
    total += part.weight;
  }
  require(form.parts.empty() || total > 0, "a blend needs a part with a weight above 0");
}

/// What a part with no vectors adds to a score, before its weight. The part adds a logarithm, which does not
/// split into terms. So its excess over log(floor) is divided among the history's items in proportion to
/// their shares of the part's own score.
DRREC_COLD inline ScoreShares explain_logarithm(const SparseScorer& part, double floor, const Queries& query,
                                                Index item) {
  ScoreShares shares = part.explain(query, item);
  std::vector<float> scores(padded_length(query.histories.cols()));
  part.score(part.sources(query), 0, scores.data());
  const double score = std::max(scores[item], 0.F);
  for (const Index left_out : query.excluded.row(0)) scores[left_out] = 0;
  const double best = std::max(best_score(std::ssize(scores), scores.data()), smallest<float>);
  const double sum = shares.of_history() + shares.remainder, gain = std::log1p(score / best / floor);
  shares.scale(sum > 0 ? gain / sum : 0);
  shares.remainder += std::log(floor) + (sum > 0 ? 0 : gain);
  return shares;
}

/// One form as it is served. It has exactly one of the two scorers.
template <Backend B>
struct ServedPart {
  std::unique_ptr<const ItemVectors<B>> vectors;
  std::unique_ptr<const SparseScorer> sparse;
  float weight = 1, floor = 1;
};

/// Ranks one batch by the sum of the parts' scores, or by one sparse part's own. Vectors are multiplied on
/// the back end, a block of queries at a time. The rest is done on the host.
template <Backend B>
class CombinedRanker {
 public:
  DRREC_COLD CombinedRanker(B& backend, const std::vector<ServedPart<B>>& parts, const Queries& queries,
                            Span<const float> bias)
      : backend_(backend),
        queries_(queries),
        bias_(bias),
        items_(queries.histories.cols()),
        parts_(parts.size()) {
    for (std::size_t n = 0; n < parts.size(); ++n) {
      Part& part = parts_[n];
      part.served = &parts[n];
      if (parts[n].sparse) {
        part.sources = parts[n].sparse->sources(queries);
      } else {
        part.vectors = parts[n].vectors->query_vectors(backend, queries);
        const Size scores = length_ * parts[n].vectors->vectors_per_query();
        block_ = static_cast<Index>(std::clamp<Size>(most_scores / std::max<Size>(scores, 1), 1, block_));
      }
    }
  }

  /// With `only_reached`, a list holds only items that a row of the history leads to. All parts must be
  /// sparse then.
  Rankings rank(Index k, const std::vector<Index>* only, bool only_reached = false) {
    require_count("k", k, 1);
    k = std::min(k, items_);
    const Index count = queries_.size();
    std::vector<Entry> entries(to_index("queries x k", Size{count} * k));
    std::vector<float> work(2 * length_ * host_workers(backend_, count));
    for (Index first = 0, size = 0; first < count && k > 0; first += size) {
      size = std::min(block_, count - first);
      for (Part& part : parts_) multiply(part, first, size);
      on_host(backend_, size, [&](Index n, int worker) {
        float* total = work.data() + 2 * length_ * worker;
        score(first + n, n, total, total + length_);
        for (Size j = 0; j < bias_.size(); ++j) total[j] += bias_[j];
        if (only_reached) {
          std::fill_n(total + length_, length_, -infinity<float>);
          for (const Part& part : parts_)
            part.served->sparse->copy_reached(part.sources, first + n, total, total + length_);
        }
        select_best(items_, total + (only_reached ? length_ : 0), only,
                    {entries.data() + Size{first + n} * k, k});
      });
    }
    return lists_of(entries, k);
  }

 private:
  using Entry = Shortlist<float>::Entry;

  struct Part {
    const ServedPart<B>* served = nullptr;
    SparseScorer::Sources sources;
    Matrix<float, B> vectors, products;
    std::vector<float> downloaded;
    float* scores = nullptr;  ///< Those of the block's vectors, on the host.
  };

  /// A block's scores should stay in the last-level cache.
  static constexpr Size most_scores = 1 << 21;

  void multiply(Part& part, Index first, Index size) {
    if (!part.served->vectors) return;
    const Index each = part.served->vectors->vectors_per_query();
    if (part.products.rows() < size * each)
      part.products = {backend_, size * each, to_index("items", length_)};
    part.served->vectors->catalogue().score(backend_,
                                            part.vectors.view().middle_rows(first * each, size * each),
                                            {part.products.data(), size * each, items_, length_});
    if constexpr (std::same_as<typename B::Space, Host>) {
      part.scores = part.products.data();
    } else {
      part.downloaded = to_host(backend_, part.products.values());
      part.scores = part.downloaded.data();
    }
  }

  void exclude(Index query, float* scores) const {
    for (const Index item : queries_.excluded.row(query)) scores[item] = -infinity<float>;
  }

  /// Overwrites `total` for a query, which is the nth of its block.
  void score(Index query, Index n, float* total, float* spare) const {
    if (parts_.size() == 1) {
      parts_[0].served->sparse->score(parts_[0].sources, query, total);
      return exclude(query, total);
    }
    std::fill_n(total, length_, 0.F);
    for (const Part& part : parts_) {
      const ServedPart<B>& served = *part.served;
      if (served.sparse) {
        served.sparse->score(part.sources, query, spare);
        exclude(query, spare);
        const float best = std::max(best_score(length_, spare), smallest<float>);
        add_log_shares(length_, served.weight, spare, 1 / best, served.floor, total);
        continue;
      }
      const Index each = served.vectors->vectors_per_query();
      float* scores = part.scores + length_ * n * each;
      for (Index v = 1; v < each; ++v) {
        for (Size j = 0; j < length_; ++j) scores[j] = std::max(scores[j], scores[length_ * v + j]);
      }
      add_scores(length_, served.weight, scores, total);
    }
    exclude(query, total);
  }

  [[nodiscard]] DRREC_COLD Rankings lists_of(const std::vector<Entry>& entries, Index k) const {
    Rankings lists{Csr(items_), {}};
    std::vector<Index> list;
    for (Index q = 0; q < queries_.size(); ++q) {
      list.clear();
      for (Size e = Size{q} * k; e < Size{q + 1} * k && entries[e].row != no_index; ++e) {
        list.push_back(entries[e].row);
        lists.scores.push_back(entries[e].score);
      }
      lists.items.push_row(list);
    }
    return lists;
  }

  B& backend_;
  const Queries& queries_;
  Span<const float> bias_;
  Index items_, block_ = 4096;
  Size length_ = padded_length(items_);
  std::vector<Part> parts_;
};

}  // namespace detail
}  // namespace drrec
