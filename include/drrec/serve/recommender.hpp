#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "drrec/serve/detail/shared_scorer.hpp"
#include "drrec/serve/diversity.hpp"

#ifndef DRREC_COMPILED_SERVING
#include "drrec/backend/cpu/cpu.hpp"
#endif

namespace drrec {

/// An unknown ID in `allow` or `deny` does no harm.
struct Request {
  Index k = 20;
  std::optional<std::vector<std::string>> allow = {};  ///< If given, only these items.
  std::vector<std::string> deny = {};                  ///< Never these items.
  std::optional<bool> keep_seen = {};                  ///< By default as the model was saved.

  /// Give a user who was not in training the popular items, in place of throwing.
  bool popular_for_unknown = false;

  /// Above 0, lists give up some score to be less alike, as `Diversity` says. Try 0.02 to 0.3.
  double diversity = 0;
  const ItemNames* names = nullptr;  ///< If these have categories, diversity goes by them and not by vectors.

  std::optional<int> threads = {};  ///< For a batch; 0 is all. By default as the `Recommender` was made.
};

struct ScoredItem {
  std::string id;
  double score = 0;
  bool operator==(const ScoredItem&) const = default;
};

struct Recommendations {
  std::vector<ScoredItem> items = {};  ///< Best first. Fewer than k if no more are left.
  bool popular = false;                ///< Nothing was known of the user, so these are the popular items.
  std::vector<std::string> unknown_items = {};  ///< What was left out of the history.
  bool operator==(const Recommendations&) const = default;
};

/// Answers queries by ID, on the CPU. Any number of threads may call it at once, and each call runs on its
/// caller's thread unless `options` asks for more.
class Recommender {
 public:
  DRREC_COLD explicit Recommender(TrainedModel model, const CpuOptions& options = {.threads = 1})
      : model_(std::move(model)) {
#ifdef DRREC_COMPILED_SERVING
    scorer_ = detail::compiled_scorer(model_, options);
#else
    scorer_ = std::make_unique<detail::SharedScorerOn<Cpu>>(model_, options);
#endif
  }

  /// For a model of your own whose form is an encoder, pass the `encoders()` of your `Registry<Cpu>`.
  template <Backend B>
  Recommender(TrainedModel model, const CpuOptions& options, const Encoders<B>& encoders)
      : model_(std::move(model)),
        scorer_(std::make_unique<detail::SharedScorerOn<B>>(model_, options, encoders)) {}

  /// For a program that chooses its instruction set, and not public API.
  Recommender(TrainedModel model,
              std::unique_ptr<const detail::SharedScorer> (*make_scorer)(const TrainedModel&))
      : model_(std::move(model)), scorer_(make_scorer(model_)) {}

  /// Throws for a user who was not in training, unless the request says otherwise.
  [[nodiscard]] Recommendations for_user(std::string_view user, const Request& request = {}) const {
    return std::move(for_users({std::string(user)}, request).front());
  }

  [[nodiscard]] std::vector<Recommendations> for_users(const std::vector<std::string>& users,
                                                       const Request& request = {}) const {
    Queries queries = Queries::over(model_.items());
    for (const std::string& id : users) {
      const Index user = model_.ids.users.find(id);
      if (user != no_index) {
        add_user(queries, model_, user, keeps_seen(request));
      } else if (request.popular_for_unknown) {
        add_history(queries, {}, true);
      } else {
        detail::fail("the model has no user ", strings::shown(id), "; pass their items to `for_history`");
      }
    }
    return answer(queries, request, std::vector<Recommendations>(users.size()));
  }

  /// For anyone, from their items alone, oldest first.
  [[nodiscard]] Recommendations for_history(const std::vector<std::string>& history,
                                            const Request& request = {}) const {
    return std::move(for_histories({history}, request).front());
  }

  [[nodiscard]] std::vector<Recommendations> for_histories(
      const std::vector<std::vector<std::string>>& histories, const Request& request = {}) const {
    Queries queries = Queries::over(model_.items());
    std::vector<Recommendations> answers(histories.size());
    for (const auto& history : histories) {
      add_history(queries,
                  detail::numbers_of(model_.ids.items, history, &answers[queries.size()].unknown_items),
                  keeps_seen(request));
    }
    return answer(queries, request, std::move(answers));
  }

  /// The items whose vectors have the largest cosine with this one's. Throws for an unknown item.
  [[nodiscard]] std::vector<ScoredItem> similar_to(std::string_view item, const Request& request = {}) const {
    const Index number = model_.ids.items.find(item);
    if (number == no_index) detail::fail("the model has no item ", strings::shown(item));
    const Diversity diversity(model_, request.diversity, request.names);
    const Rankings ranked =
        scorer_->similar({&number, 1}, diversity.candidates(request.k), filter_of(request));
    return named(diversity.choose(ranked, request.k), 0);
  }

  /// By numbers, as `evaluate` asks.
  [[nodiscard]] Rankings recommend(const Queries& queries, Index k, const ItemFilter& filter = {}) const {
    return scorer_->recommend(queries, k, filter, {});
  }

  [[nodiscard]] const TrainedModel& model() const {
    return model_;
  }

 private:
  [[nodiscard]] bool keeps_seen(const Request& request) const {
    return request.keep_seen.value_or(model_.keep_seen);
  }

  [[nodiscard]] ItemFilter filter_of(const Request& request) const {
    return {
        request.allow ? std::optional(detail::numbers_of(model_.ids.items, *request.allow)) : std::nullopt,
        detail::numbers_of(model_.ids.items, request.deny)};
  }

  [[nodiscard]] std::vector<ScoredItem> named(const Rankings& lists, Index query) const {
    std::vector<ScoredItem> items;
    for (Index e = lists.items.offsets()[query]; e < lists.items.offsets()[query + 1]; ++e) {
      items.push_back({std::string(model_.ids.items.id(lists.items.columns()[e])), lists.scores[e]});
    }
    return items;
  }

  [[nodiscard]] std::vector<Recommendations> answer(const Queries& queries, const Request& request,
                                                    std::vector<Recommendations> answers) const {
    const Diversity diversity(model_, request.diversity, request.names);
    const Rankings lists = diversity.choose(
        scorer_->recommend(queries, diversity.candidates(request.k), filter_of(request), request.threads),
        request.k);
    for (Index q = 0; q < queries.size(); ++q) {
      answers[q].items = named(lists, q);
      answers[q].popular = queries.is_cold(q);
    }
    return answers;
  }

  TrainedModel model_;
  std::unique_ptr<const detail::SharedScorer> scorer_;
};

}  // namespace drrec
