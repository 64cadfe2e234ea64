#pragma once

#include <algorithm>
#include <iterator>
#include <memory>
#include <numeric>
#include <vector>

#include "drrec/backend/detail/host_workers.hpp"
#include "drrec/forms/detail/candidates.hpp"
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
    require(part.weight > 0 || !form.has_network(), "the parts of a ranker cannot have a weight of 0");
    total += part.weight;
  }
  require(form.parts.empty() || total > 0, "a blend needs a part with a weight above 0");
  if (form.has_network())
    static_cast<void>(
        Network(form.tensors, NetworkInputs::of(form.tensors).features(std::ssize(form.parts))));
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
  std::vector<float> plain_items = {};  ///< For a ranker, the vectors as `Catalogue::plain_items` gives them.
};

/// Ranks one batch by a network, by the sum of the parts' scores, or by one sparse part's own. Vectors are
/// multiplied on the back end, a block of queries at a time. The rest is done on the host.
template <Backend B>
class CombinedRanker {
 public:
  DRREC_COLD CombinedRanker(B& backend, const std::vector<ServedPart<B>>& parts, const Queries& queries,
                            Span<const float> bias, const CandidateScorer* network = nullptr)
      : backend_(backend),
        queries_(queries),
        network_(network),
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
        if (network == nullptr)
          block_ = static_cast<Index>(std::clamp<Size>(most_scores / std::max<Size>(scores, 1), 1, block_));
      }
    }
    if (network != nullptr) list_by_vectors();
  }

  Rankings rank(Index k, const std::vector<Index>* only) {
    return lists(k, true, [&](Index query, Index n, float* total, int worker, Shortlist<float> list) {
      if (is_one_sparse_part() && only == nullptr &&
          parts_[0].served->sparse->select_reached(parts_[0].sources, query, queries_.excluded.row(query),
                                                   total + length_, list))
        return;
      if (network_ != nullptr) {
        network_->score(work_[worker], bias_, list.size, only, total);
      } else {
        add_up(query, n, total, total + length_);
        for (Size j = 0; j < bias_.size(); ++j) total[j] += bias_[j];
      }
      select_best(items_, total, only, list);
    });
  }

  /// For parts that are all sparse, and queries of one item each. A list holds only items that a row of that
  /// item leads to. Of several parts, each counts by s / (s + its usual link), so the result is from 0 to 1
  /// and means the same for every item.
  DRREC_COLD Rankings similar(Index k, const std::vector<Index>* only) {
    float weights = 0;
    for (const Part& part : parts_)
      weights += part.served->sparse->usual_link() > 0 ? part.served->weight : 0;
    return lists(
        k, false, [&](Index query, Index /*n*/, float* total, int /*worker*/, Shortlist<float> list) {
          float* spare = total + length_;
          std::fill_n(total, length_, 0.F);
          for (const Part& part : parts_) {
            const float usual = part.served->sparse->usual_link(), share = part.served->weight / weights;
            if (usual == 0) continue;
            part.served->sparse->score(part.sources, query, parts_.size() == 1 ? total : spare);
            for (Size j = 0; parts_.size() > 1 && j < items_; ++j)
              total[j] += share * std::max(spare[j], 0.F) / (std::max(spare[j], 0.F) + usual);
          }
          for (Size j = 0; parts_.size() == 1 && j < bias_.size(); ++j) total[j] += bias_[j];
          exclude(query, total);
          std::fill_n(spare, length_, -infinity<float>);
          for (const Part& part : parts_)
            part.served->sparse->copy_reached(part.sources, query, total, spare);
          select_best(items_, spare, only, list);
        });
  }

  /// A score for each entry of `wanted`, which has a row for each query. It is the one that a list gives, and
  /// an item that lists leave out has one too.
  DRREC_COLD std::vector<float> score(const Csr& wanted) {
    std::vector<float> scores(wanted.entries());
    for (const Part& part : parts_) {
      if (part.served->vectors && network_ == nullptr) add_products(part, wanted, scores);
    }
    const auto wanted_by = [&](Index query) { return wanted.row(query); };
    each_query(false, wanted_by, [&](Index query, Index /*n*/, float* row, int worker) {
      const Span<const Index> items = wanted.row(query);
      float* own = scores.data() + wanted.offsets()[query];
      if (network_ != nullptr) {
        network_->score_also(work_[worker], bias_, items, row);
        for (Size c = 0; c < items.size(); ++c) own[c] = row[items[c]];
        return;
      }
      for (const Part& part : parts_) {
        if (!part.served->sparse) continue;
        part.served->sparse->score(part.sources, query, row);
        const float scale = parts_.size() > 1
                                ? 1 / best_listed(query, std::copy_n(row, length_, row + length_) - length_)
                                : 0;
        for (Size c = 0; c < items.size(); ++c)
          own[c] += parts_.size() > 1
                        ? part.served->weight * log_share(row[items[c]], scale, part.served->floor)
                        : row[items[c]];
      }
      for (Size c = 0; !bias_.empty() && c < items.size(); ++c) own[c] += bias_[items[c]];
    });
    return scores;
  }

  /// The network's candidates and inputs. With `also`, that item ends each list, even if it is in it already.
  DRREC_COLD Candidates candidates(Index also) {
    const Size most = network_->most_candidates() + 1, width = network_->features();
    std::vector<Index> items(queries_.size() * most, no_index);
    const auto values = uninitialised(std::ssize(items) * width);
    const auto spared = [&](Index /*query*/) { return Span<const Index>(&also, also != no_index ? 1 : 0); };
    each_query(false, spared, [&](Index query, Index /*n*/, float* /*total*/, int worker) {
      CandidateScorer::Work& work = work_[worker];
      Index* own = items.data() + query * most;
      *std::copy(work.items.begin(), work.items.end(), own) = also;
      const Size count = std::ssize(work.items) + (also != no_index ? 1 : 0);
      for (Size c = 0; c < count; ++c) {
        if (c % score_block == 0) network_->fill(work, {own + c, std::min<Size>(score_block, count - c)});
        for (Size f = 0; f < width; ++f)
          values[(query * most + c) * width + f] = work.x[f * score_block + c % score_block];
      }
    });
    Candidates found{Csr(items_), {}};
    found.features.reserve((items.size() - std::ranges::count(items, no_index)) * width);
    for (const Index* own = items.data(); found.items.rows() < queries_.size(); own += most) {
      const Size count = std::find(own, own + most, no_index) - own;
      const float* first = values.get() + (own - items.data()) * width;
      found.features.insert(found.features.end(), first, first + count * width);
      found.items.push_row({own, count});
    }
    return found;
  }

 private:
  using Entry = Shortlist<float>::Entry;

  struct Part {
    const ServedPart<B>* served = nullptr;
    SparseScorer::Sources sources;
    Matrix<float, B> vectors, products;
    std::vector<float> downloaded;
    float* scores = nullptr;  ///< Those of the block's vectors, on the host.
    Csr listed;  ///< For a network, its best items. `downloaded` then has the queries' plain vectors.
  };

  /// A block's scores should stay in the last-level cache.
  static constexpr Size most_scores = 1 << 21;

  /// The second row of each worker's space then starts as zeros.
  [[nodiscard]] bool is_one_sparse_part() const {
    return parts_.size() == 1 && parts_[0].served->sparse && network_ == nullptr && bias_.empty();
  }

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

  /// A part's scores for a query, which is the nth of its block. They are written to `spare`, or lie
  /// elsewhere.
  float* scores_of(const Part& part, Index query, Index n, float* spare) const {
    if (part.served->sparse) {
      part.served->sparse->score(part.sources, query, spare);
      return spare;
    }
    const Index each = part.served->vectors->vectors_per_query();
    float* scores = part.scores + length_ * n * each;
    for (Index v = 1; v < each; ++v) {
      for (Size j = 0; j < length_; ++j) scores[j] = std::max(scores[j], scores[length_ * v + j]);
    }
    return scores;
  }

  /// Calls body(query, its place in its block, two rows of work space, worker). Any network has then been
  /// started on the query, and has kept the scores of spared(query). With no network, the vectors are
  /// multiplied for the whole catalogue if `multiplies`.
  template <std::invocable<Index> Spared, std::invocable<Index, Index, float*, int> Body>
  void each_query(bool multiplies, const Spared& spared, const Body& body) {
    const Index count = items_ > 0 ? queries_.size() : 0;
    const Size rows = network_ != nullptr ? 1 + std::ssize(parts_) : 2,
               workers = host_workers(backend_, count);
    const auto space = uninitialised(rows * length_ * workers);
    for (Size worker = 0; is_one_sparse_part() && worker < workers; ++worker)
      std::fill_n(space.get() + (rows * worker + 1) * length_, length_, 0.F);
    while (network_ != nullptr && std::ssize(work_) < workers)
      work_.push_back(network_->work_for(queries_, offer_));
    for (Index first = 0, size = 0; first < count; first += size) {
      size = std::min(block_, count - first);
      for (std::size_t p = 0; multiplies && network_ == nullptr && p < parts_.size(); ++p)
        multiply(parts_[p], first, size);
      on_host(backend_, size, [&](Index n, int worker) {
        float* own = space.get() + rows * length_ * worker;
        if (network_ != nullptr) {
          for (Size p = 0; p + 1 < rows; ++p)
            work_[worker].parts[p] = for_network(parts_[p], first + n, own + (p + 1) * length_);
          network_->start(queries_, first + n, offer_, work_[worker], spared(first + n));
        }
        body(first + n, n, own, worker);
      });
    }
  }

  /// Calls `each_query` with a body that also takes the query's list, and fills it.
  template <std::invocable<Index, Index, float*, int, Shortlist<float>> Fill>
  Rankings lists(Index k, bool multiplies, const Fill& fill) {
    require_count("k", k, 1);
    k = std::min(k, items_);
    std::vector<Entry> entries(to_index("queries x k", Size{queries_.size()} * k));
    const auto none = [](Index /*query*/) { return Span<const Index>(); };
    each_query(multiplies, none, [&](Index query, Index n, float* total, int worker) {
      fill(query, n, total, worker, {entries.data() + Size{query} * k, k});
    });
    return lists_of(entries, k);
  }

  DRREC_COLD void add_products(const Part& part, const Csr& wanted, std::vector<float>& scores) const {
    const Catalogue<B, float>& catalogue = part.served->vectors->catalogue();
    const std::vector<float> items = catalogue.plain_items(backend_, wanted.columns()),
                             vectors = catalogue.plain_queries(backend_, part.vectors);
    const Index each = part.served->vectors->vectors_per_query(),
                width = static_cast<Index>(std::ssize(items) / wanted.entries());
    for (Index q = 0; q < wanted.rows(); ++q) {
      const PartScores products{nullptr,
                                {vectors.data() + Size{q} * each * width, each, width},
                                {items.data(), wanted.entries(), width}};
      for (Index e = wanted.offsets()[q]; e < wanted.offsets()[q + 1]; ++e)
        scores[e] += (parts_.size() > 1 ? part.served->weight : 1) * products.of(e);
    }
  }

  /// Takes the excluded items out of a sparse part's scores, and returns the best of the others.
  float best_listed(Index query, float* scores) const {
    exclude(query, scores);
    return std::max(best_score(length_, scores), smallest<float>);
  }

  /// Much of this memory is never touched, and so costs nothing.
  static auto uninitialised(Size count) {
    return std::unique_ptr<float[]>(new float[count]);
  }  // NOLINT(*-avoid-c-arrays)

  /// Finding the best items by their vectors is much quicker than scoring all of them.
  void list_by_vectors() {
    offer_ = network_->offer_in(queries_);
    std::vector<Index> all(offer_.withheld.empty() ? 0 : items_), offered;
    std::iota(all.begin(), all.end(), 0);
    std::ranges::set_difference(all, offer_.withheld, std::back_inserter(offered));
    for (Part& part : parts_) {
      if (!part.served->vectors) continue;
      const Catalogue<B, float>& catalogue = part.served->vectors->catalogue();
      part.listed =
          catalogue
              .rank(backend_, {part.vectors, part.served->vectors->vectors_per_query(), queries_.excluded,
                               network_->listed_by_each(), all.empty() ? nullptr : &offered})
              .items;
      part.downloaded = catalogue.plain_queries(backend_, part.vectors);
    }
  }

  PartScores for_network(const Part& part, Index query, float* row) const {
    if (part.served->sparse) return {scores_of(part, query, 0, row)};
    const std::vector<float>& items = part.served->plain_items;
    const Index each = part.served->vectors->vectors_per_query(),
                width = static_cast<Index>(std::ssize(items) / items_);
    return {row,
            {part.downloaded.data() + Size{query} * each * width, each, width},
            {items.data(), items_, width},
            part.listed.row(query)};
  }

  /// Overwrites `total` with the weighted sum.
  void add_up(Index query, Index n, float* total, float* spare) const {
    if (parts_.size() == 1) return exclude(query, scores_of(parts_[0], query, n, total));
    std::fill_n(total, length_, 0.F);
    for (const Part& part : parts_) {
      float* scores = scores_of(part, query, n, spare);
      if (part.served->vectors) {
        add_scores(length_, part.served->weight, scores, total);
        continue;
      }
      const float best = best_listed(query, scores);
      add_log_shares(length_, part.served->weight, scores, 1 / best, part.served->floor, total);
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
  const CandidateScorer* network_;
  Span<const float> bias_;
  Index items_, block_ = 4096;
  Size length_ = padded_length(items_);
  std::vector<Part> parts_;
  CandidateScorer::Offer offer_;
  std::vector<CandidateScorer::Work> work_;  ///< For each worker, with a network.
};

}  // namespace detail
}  // namespace drrec
