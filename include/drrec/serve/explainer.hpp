#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "drrec/backend/cpu/cpu.hpp"
#include "drrec/data/event_weights.hpp"
#include "drrec/serve/scorer.hpp"

namespace drrec {

/// What an item of the history adds to a score.
struct Reason {
  std::string item;         ///< The ID of the item of the history.
  double contribution = 0;  ///< In the units of the score. It may be negative.
  /// The item's attention weight in `Explanation::interest`, if any. These weights add up to 1.
  std::optional<double> attention = {};
  /// If the model has a table, up to five tokens that this item and the scored one share, the rarest first.
  std::vector<std::string> shared = {};
};

/// Why an item has its score. The contributions and the remainder add up to it.
struct Explanation {
  double score = 0;                    ///< The score that a list gives the item, up to rounding.
  std::vector<Reason> because = {};    ///< The largest first. Items that add nothing are left out.
  double remainder = 0;                ///< The part that is not due to an item of the history.
  std::optional<Index> interest = {};  ///< For a model with attention, the interest that matched, from 0.

  bool left_out = false;  ///< Lists do not hold the item, because the user has seen it or rated it too low.
  bool popular = false;   ///< Nothing is known of the user, so the score is the item's number of events.
  std::vector<std::string> unknown_items = {};  ///< What was left out of the history.
};

/// Says which items of a history gave an item its score, on the CPU. Any number of threads may call it at
/// once. docs/serving.md has the rule for each form.
class Explainer {
 public:
  /// `model` must outlive it. For an encoder of your own, pass the `encoders()` of your `Registry<Cpu>`.
  DRREC_COLD explicit Explainer(const TrainedModel& model,
                                const Encoders<Cpu>& encoders = built_in_encoders<Cpu>())
      : model_(model) {
    detail::check(model);
    if (model.table) holders_ = model.table->rows().column_counts();
    Cpu cpu({.threads = 1});
    if (model.form().has_network()) ranker_.emplace(cpu, model, encoders);
    for (const FormPart& own : detail::parts_of(model.settings(), model.form())) {
      if (own.weight == 0) continue;
      Part& part = parts_.emplace_back(Part{own});
      if (own.form->has_vectors()) {
        part.bias = detail::item_bias(own, model.item_counts);
      } else {
        part.sparse.emplace(own.settings, *own.form, model.users(), model.item_counts);
      }
      if (own.form->kind == FormKind::encoder) part.encoder = encoders.load(cpu, own.settings, *own.form);
      if (own.form->kind == FormKind::vectors && own.form->tensors.contains("item_weights") &&
          model.events.items.rows() > 0) {
        const EventWeightOptions options{own.settings.number_or("half_life", no_decay),
                                         own.settings.number_or("repeats", 0)};
        part.history_weights = detail::with_mean_one(detail::history_weights(model, options));
      }
    }
  }

  explicit Explainer(TrainedModel&&, const Encoders<Cpu>& = {}) = delete;

  /// Throws for a user or an item that was not in training.
  [[nodiscard]] Explanation for_user(std::string_view user, std::string_view item) const {
    return for_person({std::string(user)}, item);
  }

  /// For anyone, from their items alone, oldest first.
  [[nodiscard]] Explanation for_history(const std::vector<std::string>& history,
                                        std::string_view item) const {
    return for_person({.history = history}, item);
  }

  /// For a user together with what they have picked since. An unknown user throws, unless `may_be_unknown`.
  [[nodiscard]] Explanation for_person(const Person& person, std::string_view item,
                                       bool may_be_unknown = false) const {
    detail::PersonQuery made = detail::query_of(model_, person, model_.keep_seen, may_be_unknown);
    Explanation explanation = explained(made.query, item);
    explanation.unknown_items = std::move(made.unknown_items);
    return explanation;
  }

 private:
  struct Part : FormPart {
    std::optional<detail::SparseScorer> sparse = {};
    std::unique_ptr<const detail::AnyEncoder<Cpu>> encoder = {};
    std::vector<float> bias = {};
    std::vector<float> history_weights = {};  ///< For each entry of the model's histories, or empty.
  };

  /// What a part adds to the score, before its weight. `query` has one row.
  [[nodiscard]] DRREC_COLD detail::ScoreShares shares_of(const Part& part, const Queries& query,
                                                         Index item) const {
    if (part.sparse)
      return parts_.size() == 1 || ranker_ ? part.sparse->explain(query, item)
                                           : detail::explain_logarithm(*part.sparse, part.floor, query, item);
    const Index user = query.users[0];
    const Span<const Index> history = query.histories.row(0);
    Span<const float> weights;
    if (user != no_index && !part.history_weights.empty())
      weights = {part.history_weights.data() + model_.histories.offsets()[user], query.first_new(0)};
    Cpu cpu({.threads = 1});
    detail::ScoreShares shares =
        part.encoder ? detail::explain_encoder(cpu, *part.encoder, *part.form, history, item)
                     : detail::explain_vectors(*part.form, model_.item_counts, query, weights, item);
    shares.remainder += part.bias.empty() ? 0 : part.bias[item];
    return shares;
  }

  /// What a combination's own popularity penalty adds.
  [[nodiscard]] float bias_of(Index item) const {
    return static_cast<float>(-model_.settings().number_or("popularity_penalty", 0) *
                              std::log(std::max(model_.item_counts[item], 1)));
  }

  /// A ranker's score does not split into terms. What it loses without a part is divided among the history's
  /// items as that part's own score is, and what it loses without the user's events on the item goes to that.
  [[nodiscard]] DRREC_COLD std::vector<detail::ScoreShares> ranker_shares(const Queries& query,
                                                                          Index item) const {
    Cpu cpu({.threads = 1});
    const detail::Candidates found = ranker_->candidates(cpu, query, item);
    const detail::CandidateScorer& scorer = ranker_->network();
    const Size width = scorer.features(), count = found.items.entries() - 1, parts = std::ssize(parts_);
    const float* own = found.features.data() + count * width;
    const std::vector<float> scores =
        scorer.network().score(count + 1, [&](Size c, Index f) { return found.features[c * width + f]; });
    const std::vector<float> without = scorer.network().score(parts + 1, [&](Size part, Index f) {
      if (part == parts) return f < width - scorer.evidence().pair_width() ? own[f] : 0;
      const Size place = f - part * detail::part_features;
      return place >= 0 && place < detail::part_features
                 ? scorer.unlisted(part, own + f - place, item).at(place)
                 : own[f];
    });
    float lowest = count > 0 ? detail::infinity<float> : 0;
    for (Size c = 0; c < count; ++c) lowest = std::min(lowest, scores[c] + bias_of(found.items.columns()[c]));
    std::vector<detail::ScoreShares> all{{{{item, scores.back() - without.back()}}}};
    double rest = std::ranges::count(found.items.columns(), item) > 1
                      ? scores.back()
                      : detail::below_candidates(scores.back() + bias_of(item), lowest) - bias_of(item);
    for (Size part = 0; part < parts; ++part) {
      detail::ScoreShares& shares = all.emplace_back(shares_of(parts_[part], query, item));
      double size = std::abs(shares.remainder);
      for (const detail::ScoreShares::Share& share : shares.of_items) size += std::abs(share.amount);
      shares.scale(size > 0 ? (scores.back() - without[part]) / size : 0);
    }
    for (const detail::ScoreShares& shares : all) rest -= shares.of_history() + shares.remainder;
    all.front().remainder = rest;
    return all;
  }

  [[nodiscard]] DRREC_COLD std::vector<std::string> shared_tokens(std::string_view one,
                                                                  std::string_view other) const {
    const ItemTable& table = *model_.table;
    const Index first = table.items().match(one), second = table.items().match(other);
    if (first == no_index || second == no_index) return {};
    std::set<std::pair<Index, Index>> both;
    for (const Index token : table.rows().row(first)) {
      if (std::ranges::count(table.rows().row(second), token) > 0) both.emplace(holders_[token], token);
    }
    std::vector<std::string> words;
    for (auto token = both.begin(); token != both.end() && words.size() < 5; ++token)
      words.emplace_back(table.tokens().id(token->second));
    return words;
  }

  [[nodiscard]] DRREC_COLD Explanation explained(const Queries& query, std::string_view id) const {
    const Index item = model_.ids.items.match(id);
    if (item == no_index) detail::fail("the model has no item ", strings::shown(id));
    Explanation result{.left_out = std::ranges::count(query.excluded.row(0), item) > 0,
                       .popular = query.is_cold(0)};
    if (result.popular)
      result.score = result.remainder =
          model_.popularity.empty() ? model_.item_counts[item] : model_.popularity[item];
    if (!result.popular && !model_.form().parts.empty()) result.score = result.remainder = bias_of(item);
    std::map<Index, Reason> reasons;
    std::vector<detail::ScoreShares> terms;
    if (ranker_ && !result.popular) terms = ranker_shares(query, item);
    for (std::size_t n = 0; n < parts_.size() && !result.popular && !ranker_; ++n)
      terms.emplace_back(shares_of(parts_[n], query, item)).scale(parts_.size() == 1 ? 1 : parts_[n].weight);
    for (const detail::ScoreShares& shares : terms) {
      for (const auto& [source, amount, attention] : shares.of_items) {
        Reason& reason = reasons[source];
        reason.contribution += amount;
        if (attention && !result.interest) reason.attention = reason.attention.value_or(0) + *attention;
      }
      result.score += shares.of_history() + shares.remainder;
      result.remainder += shares.remainder;
      if (!result.interest) result.interest = shares.interest;
    }
    for (auto& [source, reason] : reasons) {
      reason.item = model_.ids.items.id(source);
      if (model_.table) reason.shared = shared_tokens(reason.item, id);
      if (reason.contribution != 0 || reason.attention) result.because.push_back(std::move(reason));
    }
    std::ranges::stable_sort(result.because, std::greater(), &Reason::contribution);
    return result;
  }

  const TrainedModel& model_;
  std::vector<Part> parts_;
  std::optional<Scorer<Cpu>> ranker_;
  std::vector<Index> holders_;  ///< How often each of the table's tokens occurs.
};

}  // namespace drrec
