#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "drrec/serve/detail/bound_scorer.hpp"
#include "drrec/serve/diversity.hpp"

namespace drrec {

/// The options of one call of a `Recommender`. Unknown IDs in `allow` and `deny` are ignored.
struct Request {
  Index k = 20;                                        ///< The length of a list, at least 1.
  std::optional<std::vector<std::string>> allow = {};  ///< If given, only these items.
  std::vector<std::string> deny = {};                  ///< Never these items.
  std::optional<bool> keep_seen = {};                  ///< By default as the model was saved.

  /// Give a user who was not in training the popular items, in place of throwing.
  bool popular_for_unknown = false;

  /// Above 0, lists give up some score to be less alike, as `Diversity` says. Try 0.02 to 0.3.
  double diversity = 0;
  const ItemNames* names = nullptr;  ///< If these have categories, diversity goes by them and not by vectors.

  /// The CPU threads for this call; 0 is all. By default as the `Recommender` was made. It has no effect on
  /// similar items, or on a lent back end.
  std::optional<int> threads = {};
  /// Lists hold no unsold item that the model's table says is added after this time. By default it is the
  /// clock's.
  std::optional<Time> now = {};
};

/// One entry of a list.
struct ScoredItem {
  std::string id;    ///< The item's ID, as the training log spelled it.
  double score = 0;  ///< Higher is better. Its scale depends on the model, and it is not a probability.
  /// Compares the scores exactly.
  bool operator==(const ScoredItem&) const = default;
};

/// The answer to one query.
struct Recommendations {
  std::vector<ScoredItem> items = {};  ///< Best first. Fewer than k if no more are left.
  bool popular = false;                ///< Nothing was known of the user, so these are the popular items.
  std::vector<std::string> unknown_items = {};  ///< What was left out of the history.
  /// Compares all members, and the scores exactly.
  bool operator==(const Recommendations&) const = default;
};

/// Answers queries with a trained model. Unless it was lent a back end, any number of threads may call it at
/// once.
class Recommender {
 public:
#ifdef DRREC_COMPILED_SERVING
  explicit Recommender(TrainedModel model, const CpuOptions& options = {.threads = 1})
      : model_(std::move(model)), scorer_(detail::new_compiled_scorer(model_, options)) {}
#else
  /// On the CPU. Each call runs on its caller's thread, unless `options` asks for more. It is a template so
  /// that only a program that uses it compiles the library's encoders.
  template <std::same_as<Cpu> B = Cpu>
  explicit Recommender(TrainedModel model, const CpuOptions& options = {.threads = 1})
      : Recommender(std::move(model), options, built_in_encoders<B>()) {}
#endif

  /// For a model of your own whose form is an encoder, pass the `encoders()` of your `Registry<Cpu>`.
  template <Backend B>
  Recommender(TrainedModel model, const CpuOptions& options, const Encoders<B>& encoders)
      : model_(std::move(model)), scorer_(detail::new_scorer<B>(nullptr, options, model_, encoders)) {
    static_assert(std::same_as<typename B::Space, Host>, "to rank on a GPU, pass the back end first");
  }

  /// On your back end, which must outlive it. Like the back end, it then serves one calling thread at a time.
  template <Backend B>
  Recommender(B& backend, TrainedModel model, const Encoders<B>& encoders = built_in_encoders<B>())
      : model_(std::move(model)), scorer_(detail::new_scorer<B>(&backend, {}, model_, encoders)) {}

  /// Throws for a user who was not in training, unless the request says otherwise.
  [[nodiscard]] Recommendations for_user(std::string_view user, const Request& request = {}) const {
    return std::move(for_users({std::string(user)}, request).front());
  }

  /// The same for several users, in their order. They are ranked as one batch.
  [[nodiscard]] std::vector<Recommendations> for_users(const std::vector<std::string>& users,
                                                       const Request& request = {}) const {
    Queries queries = Queries::over(model_.items());
    for (const std::string& id : users) {
      const Index user = model_.ids.users.match(id);
      if (user != no_index) {
        add_user(queries, model_, user, keeps_seen(request));
      } else if (request.popular_for_unknown) {
        add_history(queries, {}, true);
      } else {
        detail::fail("the model has no user ", strings::shown(id), "; pass their items to `for_history`");
      }
    }
    return for_queries(queries, request);
  }

  /// For anyone, from their items alone, oldest first.
  [[nodiscard]] Recommendations for_history(const std::vector<std::string>& history,
                                            const Request& request = {}) const {
    return std::move(for_histories({history}, request).front());
  }

  /// The same for several histories, in their order. They are ranked as one batch.
  [[nodiscard]] std::vector<Recommendations> for_histories(
      const std::vector<std::vector<std::string>>& histories, const Request& request = {}) const {
    Queries queries = Queries::over(model_.items());
    std::vector<std::vector<std::string>> unknown(histories.size());
    for (const auto& history : histories)
      add_history(queries, detail::numbers_of(model_.ids.items, history, &unknown[queries.size()]),
                  keeps_seen(request));
    std::vector<Recommendations> answers = for_queries(queries, request);
    for (Index q = 0; q < queries.size(); ++q) answers[q].unknown_items = std::move(unknown[q]);
    return answers;
  }

  /// For queries that you have put together, such as histories with weights. They say what is left out, so
  /// `Request::keep_seen` has no effect.
  [[nodiscard]] DRREC_COLD std::vector<Recommendations> for_queries(const Queries& queries,
                                                                    const Request& request = {}) const {
    const Diversity diversity(model_, request.diversity, request.names);
    std::vector<Recommendations> answers = named(diversity.choose(
        scorer_->recommend(queries, diversity.candidates(request.k), filter_of(request), request.threads),
        request.k));
    for (Index q = 0; q < queries.size(); ++q) answers[q].popular = queries.is_cold(q);
    return answers;
  }

  /// The items whose vectors have the largest cosine with this one's. Throws for an unknown item.
  [[nodiscard]] std::vector<ScoredItem> similar_to(std::string_view item, const Request& request = {}) const {
    return std::move(similar_to_each({std::string(item)}, request).front().items);
  }

  /// The same for several items, which is much faster than one at a time.
  [[nodiscard]] std::vector<Recommendations> similar_to_each(const std::vector<std::string>& items,
                                                             const Request& request = {}) const {
    std::vector<std::string> unknown;
    const std::vector<Index> numbers = detail::numbers_of(model_.ids.items, items, &unknown);
    if (!unknown.empty()) detail::fail("the model has no item ", strings::shown(unknown.front()));
    const Diversity diversity(model_, request.diversity, request.names);
    return named(
        diversity.choose(similar(numbers, diversity.candidates(request.k), filter_of(request)), request.k));
  }

  /// Takes and gives the numbers of users and items in place of IDs, which is what `evaluate` needs.
  [[nodiscard]] Rankings recommend(const Queries& queries, Index k, const ItemFilter& filter = {}) const {
    return scorer_->recommend(queries, k, filter, {});
  }

  /// Similar items, by numbers.
  [[nodiscard]] Rankings similar(Span<const Index> items, Index k, const ItemFilter& filter = {}) const {
    return scorer_->similar(items, k, filter);
  }

  /// The model that it serves.
  [[nodiscard]] const TrainedModel& model() const {
    return model_;
  }

  // The rest serves training, and is not public API.

  [[nodiscard]] detail::Candidates candidates(const Queries& queries) const {
    return scorer_->candidates(queries);
  }

 private:
  [[nodiscard]] DRREC_COLD std::vector<std::pair<Time, Index>> launches() const {
    std::vector<std::pair<Time, Index>> all;
    for (Index item = 0; model_.table && item < model_.items(); ++item) {
      if (const Time added = model_.table->added(model_.ids.items.id(item));
          added != std::numeric_limits<Time>::min() && model_.item_counts[item] == 0)
        all.emplace_back(added, item);
    }
    std::sort(all.begin(), all.end());
    return all;
  }

  [[nodiscard]] bool keeps_seen(const Request& request) const {
    return request.keep_seen.value_or(model_.keep_seen);
  }

  [[nodiscard]] DRREC_COLD ItemFilter filter_of(const Request& request) const {
    ItemFilter filter{
        request.allow ? std::optional(detail::numbers_of(model_.ids.items, *request.allow)) : std::nullopt,
        detail::numbers_of(model_.ids.items, request.deny)};
    const Time now = request.now ? *request.now : (launches_.empty() ? 0 : detail::time_now());
    for (auto item = launches_.rbegin(); item != launches_.rend() && item->first > now; ++item)
      filter.deny.push_back(item->second);
    return filter;
  }

  [[nodiscard]] DRREC_COLD std::vector<Recommendations> named(const Rankings& lists) const {
    std::vector<Recommendations> answers(lists.items.rows());
    const double* score = lists.scores.data();
    for (Index q = 0; q < lists.items.rows(); ++q) {
      for (const Index item : lists.items.row(q))
        answers[q].items.push_back({std::string(model_.ids.items.id(item)), *score++});
    }
    return answers;
  }

  TrainedModel model_;
  std::unique_ptr<const detail::BoundScorer> scorer_;
  /// The items that have a time of addition, in its order.
  std::vector<std::pair<Time, Index>> launches_ = launches();
};

}  // namespace drrec
