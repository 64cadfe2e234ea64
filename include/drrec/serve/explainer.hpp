#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "drrec/serve/detail/score_shares.hpp"
#include "drrec/serve/model_facts.hpp"
#include "drrec/serve/scorer.hpp"

namespace drrec {

/// What an item of the history adds to a score.
struct Reason {
  std::string item;
  double contribution = 0;
  std::optional<double> attention = {};  ///< That of `Explanation::interest`. These add up to 1.
};

/// The contributions and the remainder add up to the score.
struct Explanation {
  double score = 0;
  std::vector<Reason> because = {};    ///< The largest first. Items that add nothing are left out.
  double remainder = 0;                ///< The part that is not due to an item of the history.
  std::optional<Index> interest = {};  ///< For a model with attention, the interest that matched, from 0.

  bool left_out = false;  ///< Lists do not hold the item, because the user has seen it or rated it too low.
  bool popular = false;   ///< Nothing is known of the user, so the score is the item's number of events.
  std::vector<std::string> unknown_items = {};  ///< What was left out of the history.
};

/// Says which items of a history gave an item its score, on the CPU. Any number of threads may call it at
/// once. docs/production.md has the rule for each form.
class Explainer {
 public:
  /// `model` must outlive it. For an encoder of your own, pass the `encoders()` of your `Registry<Cpu>`.
  DRREC_COLD explicit Explainer(const TrainedModel& model,
                                const Encoders<Cpu>& encoders = built_in_encoders<Cpu>())
      : model_(model), popularity_(model.histories) {
    detail::checked_form(model);
    for (const BlendPart& part : detail::parts_of(model)) {
      if (part.weight > 0) parts_.emplace_back(model, part, popularity_, encoders);
    }
  }
  explicit Explainer(TrainedModel&&, const Encoders<Cpu>& = {}) = delete;

  /// Throws for a user or an item that was not in training.
  [[nodiscard]] Explanation for_user(std::string_view user, std::string_view item) const {
    const Index number = model_.ids.users.find(user);
    if (number == no_index)
      detail::fail("the model has no user ", strings::shown(user), "; pass their items to `for_history`");
    Queries query = Queries::over(model_.items());
    add_user(query, model_, number, model_.keep_seen);
    return explained(query, item);
  }

  /// For anyone, from their items alone, oldest first.
  [[nodiscard]] Explanation for_history(const std::vector<std::string>& history,
                                        std::string_view item) const {
    std::vector<std::string> unknown;
    Queries query = Queries::over(model_.items());
    add_history(query, detail::numbers_of(model_.ids.items, history, &unknown), model_.keep_seen);
    Explanation explanation = explained(query, item);
    explanation.unknown_items = std::move(unknown);
    return explanation;
  }

 private:
  [[nodiscard]] DRREC_COLD Explanation explained(const Queries& query, std::string_view id) const {
    const Index item = model_.ids.items.find(id);
    if (item == no_index) detail::fail("the model has no item ", strings::shown(id));
    Explanation result{.left_out = std::ranges::count(query.excluded.row(0), item) > 0,
                       .popular = query.is_cold(0)};
    detail::ScoreShares all{.remainder = result.popular ? 1.0 * popularity_.counts()[item] : 0};
    for (std::size_t n = 0; n < parts_.size() && !result.popular; ++n) {
      const detail::ScoreShares own =
          parts_.size() == 1 ? parts_[n].own_shares(query, item) : parts_[n].blended_shares(query, item);
      for (const auto& [source, share] : own.of_item) all.of_item[source] += share;
      all.remainder += own.remainder;
      if (all.interest) continue;
      all.interest = own.interest;
      all.attention = own.attention;
    }
    for (const auto& [source, share] : all.of_item) {
      const auto attention = all.attention.find(source);
      if (share == 0 && attention == all.attention.end()) continue;
      result.because.push_back({std::string(model_.ids.items.id(source)), share});
      if (attention != all.attention.end()) result.because.back().attention = attention->second;
    }
    std::ranges::stable_sort(result.because, std::greater(), &Reason::contribution);
    result.score = all.of_history() + all.remainder;
    result.remainder = all.remainder;
    result.interest = all.interest;
    return result;
  }

  const TrainedModel& model_;
  Popularity popularity_;
  std::vector<detail::ScoreDivider> parts_;
};

}  // namespace drrec
