#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "drrec/core/detail/random.hpp"
#include "drrec/serve/recommender.hpp"

namespace drrec::detail {

/// A quick check that an update has not ruined a model. It asks for the last item of the most recently active
/// users, from the items before it. A model that has learned those events should find them no less often than
/// one that has not.
class Probe {
 public:
  /// Only the first `items` items count, which both models have.
  DRREC_COLD Probe(const TimedEvents& events, Index items) : histories_(items) {
    constexpr Size most_users = 1000, most_history = 50;
    std::vector<Index> users(events.items.rows());
    std::iota(users.begin(), users.end(), 0);
    std::erase_if(users, [&](Index user) { return events.items.row(user).size() < 2; });
    const Random random(1, Purpose::validation_users);
    std::ranges::stable_sort(users, std::greater(), [&](Index user) {
      return events.times.empty() ? random.uniform(user)
                                  : static_cast<double>(events.times[events.items.offsets()[user + 1] - 1]);
    });
    for (auto user = users.begin(); user != users.end() && std::ssize(truth_) < most_users; ++user) {
      const Span<const Index> row = events.items.row(*user);
      const Index last = row[row.size() - 1];
      std::vector<Index> history(row.end() - std::min(row.size(), most_history), row.end());
      std::erase_if(history, [&](Index item) { return item >= items || item == last; });
      if (history.empty() || last >= items) continue;
      histories_.push_row(history);
      truth_.push_back(last);
    }
  }

  [[nodiscard]] Index users() const { return histories_.rows(); }

  /// How many of the users have their last item in a list that is short beside the catalogue.
  [[nodiscard]] DRREC_COLD Index hits(const Recommender& model) const {
    Queries queries = Queries::over(model.model().items());
    for (Index q = 0; q < users(); ++q) add_history(queries, histories_.row(q), false);
    const Csr lists = model.recommend(queries, std::clamp(histories_.cols() / 20, 1, 50)).items;
    Index found = 0;
    for (Index q = 0; q < users(); ++q) found += std::ranges::count(lists.row(q), truth_[q]) > 0 ? 1 : 0;
    return found;
  }

 private:
  Csr histories_;
  std::vector<Index> truth_;
};

}  // namespace drrec::detail
