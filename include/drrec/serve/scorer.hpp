#pragma once

#include <optional>
#include <vector>

#include "drrec/forms/prior.hpp"
#include "drrec/models/built_in_encoders.hpp"
#include "drrec/serve/person.hpp"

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
      : Scorer(backend, model.settings(), (detail::check(model), model.form()), model.users(),
               model.item_counts, encoders, model.popularity) {
    if (model.form().has_network())
      network_ = std::make_unique<detail::CandidateScorer>(
          model.form(), detail::PastEvents{model.histories, model.events, model.declined});
  }

  /// The best k items for each query. A cold query gets popular items.
  Rankings recommend(B& backend, const Queries& queries, Index k, const ItemFilter& filter = {}) const {
    detail::require_queries(queries, items());
    if (!queries.only && folds_into_rows(filter, queries.size())) {
      Queries fewer = queries;
      fewer.excluded = with_denied(queries.excluded, filter);
      return recommend(backend, fewer, k);
    }
    auto only = chosen(filter);
    if (only && queries.only)
      std::erase_if(*only, [&](Index item) { return !std::ranges::binary_search(*queries.only, item); });
    const std::vector<Index>* subset = only ? &*only : queries.only.get();
    if (parts_.empty()) return popularity_.complete(nullptr, queries, k, subset);
    Rankings lists =
        is_lone_vectors()
            ? parts_[0].vectors->recommend(backend, queries, k, subset)
            : detail::CombinedRanker<B>(backend, parts_, queries, bias_, network_.get()).rank(k, subset);
    return popularity_.complete(&lists, queries, k, subset);
  }

  /// For each of `items`, the k others whose served vectors have the largest cosine with its own. If the
  /// model ranks with item-to-item rows and no vectors, they are the k that its rows link it to most
  /// strongly.
  DRREC_COLD Rankings similar(B& backend, Span<const Index> items, Index k,
                              const ItemFilter& filter = {}) const {
    Queries alone = Queries::over(this->items());
    for (const Index& item : items) alone.add(no_index, {&item, 1});
    bool has_vectors = false, has_rows = false;
    for (const Part& part : parts_) {
      has_vectors = has_vectors || part.vectors;
      has_rows = has_rows || (part.sparse && part.sparse->usual_link() > 0);
    }
    const auto only = chosen(filter);
    if (has_rows && !has_vectors)
      return detail::CombinedRanker<B>(backend, parts_, alone, bias_).similar(k, only ? &*only : nullptr);
    return vectors().similar(backend, alone.histories, k, only ? &*only : nullptr);
  }

  /// A score for each entry of `wanted`, which has a row of items for each query. It is the score that a list
  /// gives, up to rounding. Items that a query excludes have one too.
  DRREC_COLD std::vector<float> score(B& backend, const Queries& queries, const Csr& wanted) const {
    detail::require_queries(queries, items());
    detail::require(wanted.rows() == queries.size() && wanted.cols() == items(),
                    "Scorer: wanted must have a row for each query, and a column for each item");
    std::vector<float> scores(wanted.entries());
    if (!parts_.empty() && !scores.empty())
      scores = detail::CombinedRanker<B>(backend, parts_, queries,
                                         is_lone_vectors() ? Span<const float>() : bias_, network_.get())
                   .score(wanted);
    for (Index q = 0; q < queries.size(); ++q) {
      for (Index e = wanted.offsets()[q];
           (parts_.empty() || queries.is_cold(q)) && e < wanted.offsets()[q + 1]; ++e)
        scores[e] = popularity_.score(wanted.columns()[e]);
    }
    return scores;
  }

  // The rest serves training and `export_model`, and is not public API.

  /// `form` must have been checked against the users and the items.
  DRREC_COLD Scorer(B& backend, const Settings& settings, const Form& form, Index users,
                    std::vector<Index> item_counts, const Encoders<B>& encoders,
                    std::vector<float> popularity = {})
      : name_(settings["model"].text()), popularity_(std::move(item_counts), std::move(popularity)) {
    if (!form.parts.empty())
      bias_ = detail::item_bias(settings.number_or("popularity_penalty", 0), 0, popularity_.counts(), {});
    for (const FormPart& part : detail::parts_of(settings, form)) {
      if (part.weight == 0 || (form.parts.empty() && form.tensors.all().empty())) continue;
      Part& served =
          parts_.emplace_back(Part{{}, {}, static_cast<float>(part.weight), static_cast<float>(part.floor)});
      if (part.form->kind == FormKind::vectors) {
        served.vectors.reset(new detail::VectorsScorer<B>(backend, part, popularity_.counts()));
      } else if (part.form->kind == FormKind::encoder) {
        served.vectors.reset(new detail::EncoderScorer<B>(backend, part, popularity_.counts(), encoders));
      } else {
        served.sparse =
            std::make_unique<detail::SparseScorer>(part.settings, *part.form, users, popularity_.counts());
      }
      if (served.vectors && form.has_network())
        served.plain_items = served.vectors->catalogue().plain_items(backend);
    }
  }

  /// For a ranker, as in `CombinedRanker`.
  DRREC_COLD detail::Candidates candidates(B& backend, const Queries& queries, Index also = no_index) const {
    detail::require(network_ != nullptr, "only a ranker has candidates");
    detail::require_queries(queries, items());
    return detail::CombinedRanker<B>(backend, parts_, queries, {}, network_.get()).candidates(also);
  }

  [[nodiscard]] const detail::CandidateScorer& network() const { return *network_; }

  /// Those of the first part that has any. Throws if none has.
  [[nodiscard]] const detail::ItemVectors<B>& vectors() const {
    for (const Part& part : parts_) {
      if (part.vectors) return *part.vectors;
    }
    detail::fail("the model ", strings::shown(name_), " has no vectors; train one that has a `dim`");
  }

 private:
  using Part = detail::ServedPart<B>;

  [[nodiscard]] Index items() const { return static_cast<Index>(popularity_.counts().size()); }

  [[nodiscard]] bool is_one_model() const { return parts_.size() <= 1 && !network_; }
  [[nodiscard]] bool is_lone_vectors() const { return is_one_model() && parts_[0].vectors; }

  /// A short deny list is cheaper as exclusions than as a copy of all the other items. In a combination,
  /// exclusions would change the scores.
  [[nodiscard]] bool folds_into_rows(const ItemFilter& filter, Index queries) const {
    return is_one_model() && !filter.allow && !filter.deny.empty() &&
           std::ssize(filter.deny) * queries <= items();
  }

  DRREC_COLD static Csr with_denied(const Csr& excluded, const ItemFilter& filter) {
    Csr more(excluded.cols());
    for (Index q = 0; q < excluded.rows(); ++q) {
      std::vector<Index> row = filter.deny;
      row.insert(row.end(), excluded.row(q).begin(), excluded.row(q).end());
      more.push_row(row);
    }
    return more;
  }

  /// The items that pass, in rising order, or nothing if there is no filter.
  [[nodiscard]] DRREC_COLD std::optional<std::vector<Index>> chosen(const ItemFilter& filter) const {
    if (!filter.allow && filter.deny.empty()) return std::nullopt;
    std::vector<char> passes(items(), !filter.allow);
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
  detail::PopularItems popularity_;
  std::vector<Part> parts_;  ///< Those that have a weight. Empty if items are ranked by their counts.
  std::vector<float> bias_;  ///< A combination's own popularity penalty, or empty.
  std::unique_ptr<const detail::CandidateScorer> network_;
};

}  // namespace drrec
