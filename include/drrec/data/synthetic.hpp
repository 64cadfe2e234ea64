#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "drrec/core/csr.hpp"
#include "drrec/core/detail/random.hpp"
#include "drrec/data/item_table.hpp"

namespace drrec {

/// The size and the seed of a `synthetic_log`.
struct SyntheticOptions {
  Index users = 3000;          ///< The number of rows of each period.
  Index items = 2000;          ///< The size of the catalogue. Some items may have no event.
  Index events_per_user = 24;  ///< In training, on average. The numbers follow a power law.
  std::uint64_t seed = 1;      ///< The same options and seed give the same log.
};

/// Each user's items in three periods.
struct SyntheticLog {
  Csr train;  ///< Biased toward popular items. No user has an item twice, in one period or across them.
  Csr valid;  ///< Up to 3 items for each user, picked whatever their popularity.
  Csr test;   ///< Up to 6 more, picked in the same way.
  std::vector<Index> topics = {};  ///< Each item's.
};

/// Generates a log with a popularity shift. Each user likes two topics of about 100 items. In training they
/// mostly pick the popular items of those topics, and otherwise the most popular items of any topic.
/// Afterwards they pick unseen items of their own topics, whatever the popularity.
inline SyntheticLog synthetic_log(SyntheticOptions options = {}) {
  detail::require_count("users", options.users, 1);
  detail::require_count("items", options.items, 1);
  detail::require_count("events_per_user", options.events_per_user, 1);
  detail::to_index("users x events_per_user", Size{options.users} * options.events_per_user);
  const Index items = options.items, topics = std::max(items / 100, 1), per_topic = items / topics;
  const detail::Random labels(options.seed, detail::Purpose::synthetic, -1);
  std::vector<Index> item_of_rank(items), last_user(items, no_index), picked;
  for (Index rank = 0; rank < items; ++rank) item_of_rank[rank] = labels.permuted(rank, items);

  SyntheticLog log{Csr(items), Csr(items), Csr(items)};
  log.topics.resize(items);
  for (Index rank = 0; rank < items; ++rank) log.topics[item_of_rank[rank]] = rank % topics;
  for (Index user = 0; user < options.users; ++user) {
    const detail::Random random(options.seed, detail::Purpose::synthetic, user);
    Size draws = 0;
    const auto uniform = [&] { return random.uniform(draws++); };
    const auto below = [&](Index bound) { return random.below(draws++, bound); };
    const auto zipf = [&](Index bound) { return static_cast<Index>(std::pow(bound + 1.0, uniform())) - 1; };
    const Index first_topic = below(topics), second_topic = below(topics);
    const auto liked = [&](Index place) {
      return place * topics + (uniform() < 0.6 ? first_topic : second_topic);
    };
    const auto period = [&](Csr& events, Size count, const auto& draw_rank) {
      picked.clear();
      for (Size tries = 0; std::ssize(picked) < count && tries < 8 * count; ++tries) {
        const Index item = item_of_rank[std::min(draw_rank(), items - 1)];
        if (std::exchange(last_user[item], user) != user) picked.push_back(item);
      }
      events.push_row(picked);
    };
    // Pareto with index 2, whose mean is twice its least value.
    const double activity = std::min(0.5 * options.events_per_user / std::sqrt(1 - uniform()), 0.25 * items);
    period(log.train, std::max<Size>(std::llround(activity), 1),
           [&] { return uniform() < 0.7 ? liked(zipf(per_topic)) : zipf(items); });
    period(log.valid, 3, [&] { return liked(below(per_topic)); });
    period(log.test, 6, [&] { return liked(below(per_topic)); });
  }
  return log;
}

/// A table for the items of such a log, whose IDs are their numbers. Each has four tags, and a tag is one of
/// its topic's five with a chance of 0.4. The others are any topic's.
DRREC_COLD inline ItemTable synthetic_items(const SyntheticLog& log, std::uint64_t seed = 1) {
  const detail::Random random(seed, detail::Purpose::synthetic, -2);
  const Index topics = std::max(log.train.cols() / 100, 1);
  ItemColumn ids{"item", ColumnKind::id}, tags{"tag", ColumnKind::list};
  Size draws = 0;
  for (const Index topic : log.topics) {
    ids.cells.push_back(std::to_string(ids.cells.size()));
    std::string& cell = tags.cells.emplace_back();
    for (int n = 0; n < 4; ++n, draws += 3) {
      const Index tag = 5 * (random.uniform(draws) < 0.4 ? topic : random.below(draws + 1, topics)) +
                        random.below(draws + 2, 5);
      cell.append(n > 0 ? 1 : 0, ItemColumn::mark).append(std::to_string(tag));
    }
  }
  return ItemTable({std::move(ids), std::move(tags)});
}

}  // namespace drrec
