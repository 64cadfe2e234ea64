#pragma once

#include <algorithm>
#include <limits>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "drrec/serve/detail/bound_scorer.hpp"
#include "drrec/serve/detail/item_tests.hpp"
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
  /// Only the items that pass all of these tests on the model's table. Text is compared without regard to
  /// case, and an item with several values passes `equal` if one of them does.
  std::vector<Where> only = {};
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
    return for_queries(queries_of(users, request), request);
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

  /// For a user together with what they have picked since, such as today's basket. With
  /// `Request::popular_for_unknown`, an unknown user is served from that history alone.
  [[nodiscard]] Recommendations for_person(const Person& person, const Request& request = {}) const {
    detail::PersonQuery made =
        detail::query_of(model_, person, keeps_seen(request), request.popular_for_unknown);
    Recommendations answer = std::move(for_queries(made.query, request).front());
    answer.unknown_items = std::move(made.unknown_items);
    return answer;
  }

  /// Each of `items` with its score, in their order, also if a list would leave it out. An unknown item's
  /// score is NaN. The request's `k`, filters and diversity have no effect.
  [[nodiscard]] DRREC_COLD Recommendations score(const Person& person, const std::vector<std::string>& items,
                                                 const Request& request = {}) const {
    detail::PersonQuery made =
        detail::query_of(model_, person, keeps_seen(request), request.popular_for_unknown);
    Csr wanted(model_.items());
    wanted.push_row(detail::numbers_of(model_.ids.items, items));
    const std::vector<float> scores = scorer_->score(made.query, wanted, request.threads);
    Recommendations answer{{}, made.query.is_cold(0), std::move(made.unknown_items)};
    auto next = scores.begin();
    for (const std::string& id : items)
      answer.items.push_back({id, model_.ids.items.match(id) != no_index ? *next++ : no_score});
    return answer;
  }

  /// The same for pairs of a user and an item. An unknown user's score is NaN too, or with
  /// `Request::popular_for_unknown` the item's popularity.
  [[nodiscard]] DRREC_COLD std::vector<float> score_pairs(const std::vector<std::string>& users,
                                                          const std::vector<std::string>& items,
                                                          const Request& request = {}) const {
    detail::require(users.size() == items.size(), "the users and the items of pairs must be equally many");
    std::vector<Pair> pairs;
    for (Size n = 0; n < std::ssize(users); ++n) {
      const Pair pair{model_.ids.users.match(users[n]), model_.ids.items.match(items[n]), n};
      if (pair.item != no_index && (pair.user != no_index || request.popular_for_unknown))
        pairs.push_back(pair);
    }
    std::stable_sort(pairs.begin(), pairs.end(),
                     [](const Pair& a, const Pair& b) { return a.user < b.user; });
    return scores_of(pairs, std::ssize(users), request);
  }

  /// The k users of the model with the highest scores for an item, among those whose lists could hold it. The
  /// answer's IDs are the users'. It scores every user. Throws for an unknown item.
  [[nodiscard]] DRREC_COLD Recommendations audience(std::string_view id, const Request& request = {}) const {
    const Index item = model_.ids.items.match(id);
    if (item == no_index) detail::fail("the model has no item ", strings::shown(id));
    detail::require_count("k", request.k, 1);
    std::vector<Pair> pairs;
    for (Index user = 0; user < model_.users(); ++user) {
      Queries own = Queries::over(model_.items());
      add(own, user, request);
      if (!own.is_cold(0) && std::ranges::count(own.excluded.columns(), item) == 0)
        pairs.push_back({user, item, user});
    }
    const std::vector<float> scores = scores_of(pairs, model_.users(), request);
    std::stable_sort(pairs.begin(), pairs.end(),
                     [&](const Pair& a, const Pair& b) { return scores[a.user] > scores[b.user]; });
    Recommendations answer;
    for (Size n = 0; n < std::min<Size>(request.k, std::ssize(pairs)); ++n)
      answer.items.push_back({std::string(model_.ids.users.id(pairs[n].user)), scores[pairs[n].user]});
    return answer;
  }

  /// For queries that you have put together, such as histories with weights. They say what is left out, so
  /// `Request::keep_seen` has no effect.
  [[nodiscard]] DRREC_COLD std::vector<Recommendations> for_queries(const Queries& queries,
                                                                    const Request& request = {}) const {
    std::vector<Recommendations> answers = named(rank(queries, request));
    for (Index q = 0; q < queries.size(); ++q) answers[q].popular = queries.is_cold(q);
    return answers;
  }

  /// The same lists by the items' numbers, which costs no text for each entry.
  [[nodiscard]] DRREC_COLD Rankings rank(const Queries& queries, const Request& request) const {
    const Diversity diversity(model_, request.diversity, request.names);
    return diversity.choose(
        scorer_->recommend(queries, diversity.candidates(request.k), filter_of(request), request.threads),
        request.k);
  }

  /// The queries of `for_users`.
  [[nodiscard]] Queries queries_of(const std::vector<std::string>& users, const Request& request = {}) const {
    Queries queries = Queries::over(model_.items());
    for (const std::string& id : users)
      add(queries, detail::user_number(model_, id, request.popular_for_unknown), request);
    return queries;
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
  static constexpr float no_score = std::numeric_limits<float>::quiet_NaN();

  struct Pair {
    Index user, item;
    Size place;  ///< Among the scores.
  };

  void add(Queries& queries, Index user, const Request& request) const {
    user != no_index ? add_user(queries, model_, user, keeps_seen(request)) : add_history(queries, {}, true);
  }

  /// A user's pairs must be adjacent. They are scored some thousands at a time, so that memory stays small.
  [[nodiscard]] DRREC_COLD std::vector<float> scores_of(const std::vector<Pair>& pairs, Size places,
                                                        const Request& request) const {
    std::vector<float> scores(places, no_score);
    for (Size first = 0, end = 0; first < std::ssize(pairs); first = end) {
      end = std::min(first + 8192, std::ssize(pairs));
      Queries queries = Queries::over(model_.items());
      Csr wanted(model_.items());
      std::vector<Index> row;
      for (Size n = first; n < end; ++n) {
        row.push_back(pairs[n].item);
        if (n + 1 < end && pairs[n + 1].user == pairs[n].user) continue;
        add(queries, pairs[n].user, request);
        wanted.push_row(std::exchange(row, {}));
      }
      const std::vector<float> some = scorer_->score(queries, wanted, request.threads);
      for (Size n = first; n < end; ++n) scores[pairs[n].place] = some[n - first];
    }
    return scores;
  }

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
    if (!request.only.empty()) {
      std::vector<char> passes(model_.items(), 1);
      for (const Where& where : request.only) tests_.apply(model_, where, passes);
      if (!filter.allow) {
        std::vector<Index>& all = filter.allow.emplace(model_.items());
        std::iota(all.begin(), all.end(), 0);
      }
      std::erase_if(*filter.allow, [&](Index item) { return passes[item] == 0; });
    }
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
  detail::ItemTests tests_{model_};
};

}  // namespace drrec
