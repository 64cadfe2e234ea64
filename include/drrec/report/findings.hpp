#pragma once

#include <string>
#include <utility>
#include <vector>

#include "drrec/data/item_names.hpp"
#include "drrec/eval/comparison.hpp"
#include "drrec/eval/evaluation.hpp"
#include "drrec/search/auto_options.hpp"

namespace drrec {

/// A model's results on held-out data.
struct Contender {
  std::string name;                         ///< What the report calls the model.
  Metrics metrics = {};                     ///< Over all ranked users, at one list length.
  std::vector<UserMetrics> each_user = {};  ///< Empty if there was nothing to score it on.
  std::vector<EpochReport> history = {};    ///< For the learning curve. Empty for a model with no epochs.
  Csr lists = {};                           ///< As in `Evaluation`, or none.
  std::vector<Index> users = {};            ///< As in `Evaluation`, or none.
};

/// What a report calls the contender that lists the best sellers.
inline constexpr const char* best_sellers_name = "The best-seller list";

/// A group of held-out picks, and how many of them each contender's lists have.
struct PickGroup {
  std::string name;             ///< What the report calls the group.
  Size picks = 0;               ///< Pairs of a user and an item.
  std::vector<Size> hits = {};  ///< For each contender.
};

/// One user, as the report shows them. The items are IDs.
struct Example {
  Size items = 0;                   ///< The length of their history.
  std::vector<std::string> recent;  ///< Its end, newest first.
  std::vector<std::string> listed;  ///< The start of the first contender's list.
  std::vector<std::string> picked;  ///< Those of `listed` that the user then picked.
};

/// One period of a backtest.
struct ScoredPeriod {
  Time start = 0;                     ///< It ends where the next one starts.
  std::vector<Contender> contenders;  ///< In the order of `Findings::contenders`, or none if it had no users.
};

/// What `write_report` shows. What it points to must outlive that call.
struct Findings {
  std::string data;                     ///< The name of the training data.
  const TrainedModel* model = nullptr;  ///< The first contender.
  std::vector<Contender> contenders;    ///< The model, its baseline, then any others; on the same users.
  Watch watch = Watch::ndcg;            ///< The metric that the verdict compares.
  bool on_test = false;  ///< Whether they were scored on data that had no part in choosing them.

  const Holdout* held_out = nullptr;         ///< The data whose items are set against those of training.
  std::string held_out_name = "validation";  ///< What the report calls that data.
  /// The IDs of its items. Null: the table of the most popular items is left out.
  const IdMap* held_out_items = nullptr;

  std::vector<Trial> trials = {};          ///< Those of a search, or none.
  std::vector<Index> sample_weights = {};  ///< As in `TrainResult`.
  std::vector<std::string> cautions = {};  ///< Sentences to follow the verdict.

  /// The index of the contender that is the best simple model. If it is given, the headline compares the
  /// model with that one, and not with the baseline. 0 means that the model itself is simple.
  std::optional<std::size_t> simple = {};
  std::vector<Finalist> finalists = {};  ///< Each model's best among `trials`, for the table of costs.
  const ItemNames* names = nullptr;      ///< To show beside the items' IDs.

  Size users = 0;  ///< How many the model was trained on, if `model` holds only some of them.
  std::vector<Choice> choices = {};  ///< As in `AutoResult`.

  /// The index of the contender that lists the best sellers. If it is given, the headline starts with those.
  std::optional<std::size_t> best_sellers = {};
  std::vector<Example> examples = {};  ///< `look_closer` fills in this and the next three.
  /// By when they were picked.
  std::vector<PickGroup> by_period = {}, by_users = {};  ///< `by_users` is by whether training had the user.
  std::vector<PickGroup> by_items = {};                  ///< By the item's popularity in training.
  std::vector<ScoredPeriod> periods = {};                ///< Those of a backtest, or none.
};

/// A model's results for `Findings`, from an evaluation that has the length `k`.
inline Contender contender(std::string name, Evaluation scores, Index k,
                           std::vector<EpochReport> history = {}) {
  const auto at = std::ranges::find(scores.at_each_k, k, &Metrics::k) - scores.at_each_k.begin();
  detail::require(at < std::ssize(scores.at_each_k), "the lists were not scored at a length of ", k);
  return {std::move(name),    scores.at_each_k[at],    std::move(scores.each_user[at]),
          std::move(history), std::move(scores.lists), std::move(scores.users)};
}

/// The same, by scoring the model.
template <Ranker M>
Contender contender(std::string name, M&& model, const Holdout& holdout, Index k,
                    std::vector<EpochReport> history = {}) {
  return contender(std::move(name), evaluate_at(model, holdout, {k}), k, std::move(history));
}

/// How much better `ours` is in the monitored metric. Both must have been scored on the same users.
inline Gain gain_over(const Contender& ours, const Contender& theirs, Watch watch) {
  const auto values = [&](const Contender& one) {
    std::vector<double> each;
    each.reserve(one.each_user.size());
    for (const UserMetrics& user : one.each_user) each.push_back(monitored(user, watch));
    return each;
  };
  return paired_gain(values(ours), values(theirs));
}

/// Whether a contender has enough users for a gain's interval. With fewer than 20, a bootstrap's is too
/// narrow.
inline bool can_be_judged(const Contender& one) {
  return one.each_user.size() >= 20;
}

}  // namespace drrec
