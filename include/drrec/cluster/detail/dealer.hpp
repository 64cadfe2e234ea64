#pragma once

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "drrec/cluster/detail/route.hpp"
#include "drrec/data/id_map.hpp"
#include "drrec/data/log.hpp"

namespace drrec::detail {

/// One rank's events, each with its number in the whole log.
struct PlacedLog : Log {
  std::vector<Index> places = {};

  template <std::predicate<Index> Keeps>
  void keep(const Keeps& keeps) {
    Index kept = 0;
    for (Index e = 0; e < size(); ++e) {
      if (keeps(e)) places[kept++] = places[e];
    }
    places.resize(kept);
    keep_events(*this, keeps);
  }
};

/// Sends each event of `log`, with all its columns, to the rank `destinations[its user]`, where that user has
/// the number `numbers[its user]`.
inline void send_events(const Ranks& ranks, PlacedLog& log, const std::vector<Index>& destinations,
                        const std::vector<Index>& numbers) {
  std::vector<Index> of_events(log.users.size());
  for (Index e = 0; e < log.size(); ++e) {
    of_events[e] = destinations[log.users[e]];
    log.users[e] = numbers[log.users[e]];
  }
  Route route(ranks, of_events);
  of_events = std::vector<Index>();
  log.users = route.send(std::move(log.users));
  log.items = route.send(std::move(log.items));
  log.places = route.send(std::move(log.places));
  if (ranks.any(!log.times.empty())) log.times = route.send(std::move(log.times));
  if (ranks.any(!log.weights.empty())) log.weights = route.send(std::move(log.weights));
}

/// Numbers the users and items of divided logs as one process would, in the order of their first events, and
/// deals the users out. Of the users that a log adds, each rank gets a run with an equal share of the work.
///
/// In the logs that it takes, one rank has all of a user's events, under a number of its own that is the same
/// in each log. All ranks have the same numbers for the items.
class Dealer {
 public:
  explicit Dealer(const Ranks& ranks) : ranks_(ranks), users_of_rank_(ranks.size()) {}

  /// Returns the events of this rank's users. `users` and `items` name the numbers in `log`. `ids` gains the
  /// rank's new users and all new items, and must be the same object in each call.
  PlacedLog deal(PlacedLog log, const IdMap& users, const IdMap& items, Ids& ids) {
    require(ids.users.size() == users_of_rank_[ranks_.rank()],
            "on several ranks, start with no IDs, and pass the same ones for each log");
    number_items(log, items, ids.items);
    seat_new_users(log, users, ids.users);
    send_events(ranks_, log, owners_, seats_);
    log.user_count = ids.users.size();
    log.item_count = ids.items.size();
    log.disliked = {};
    return log;
  }

  /// A set of items for each of this rank's users, or no rows if no rank has any. `pairs` has users as `deal`
  /// takes them and items as `ids` has them, and those that have not been dealt are left out.
  Csr sets_of(PlacedLog pairs, const Ids& ids) const {
    pairs.places.resize(pairs.users.size());
    pairs.keep([&](Index e) {
      return pairs.users[e] != no_index && pairs.items[e] != no_index && owners_[pairs.users[e]] != no_index;
    });
    if (!ranks_.any(pairs.size() > 0)) return {};
    send_events(ranks_, pairs, owners_, seats_);
    return Csr::from_pairs(ids.users.size(), ids.items.size(), pairs.users, pairs.items).as_sets();
  }

 private:
  /// A user's own rows of the tables cost about as much as this many events.
  static constexpr Size events_in_a_row = 4;

  void number_items(PlacedLog& log, const IdMap& items, IdMap& known) const {
    constexpr Index unused = std::numeric_limits<Index>::min();
    std::vector<Index> earliness(items.size(), unused), order, numbers(items.size());
    for (Index e = 0; e < log.size(); ++e)
      earliness[log.items[e]] = std::max(earliness[log.items[e]], -log.places[e]);
    ranks_.reduce(earliness, Ranks::Op::max);
    for (Index item = 0; item < items.size(); ++item) {
      if (earliness[item] != unused) order.push_back(item);
    }
    std::ranges::sort(order, {}, [&](Index item) { return -earliness[item]; });
    for (const Index item : order) numbers[item] = known.add(items.id(item));
    for (Index& item : log.items) item = numbers[item];
  }

  void seat_new_users(const PlacedLog& log, const IdMap& users, IdMap& own) {
    owners_.resize(users.size(), no_index);
    seats_.resize(users.size(), no_index);
    std::vector<Index> fresh, firsts;
    std::vector<Size> costs;
    for (Index e = 0; e < log.size(); ++e) {
      const Index user = log.users[e];
      if (owners_[user] != no_index) continue;
      if (seats_[user] == no_index) {  // Temporarily, `seats_` holds the user's index in `fresh`.
        seats_[user] = static_cast<Index>(fresh.size());
        fresh.push_back(user);
        firsts.push_back(log.places[e]);
        costs.push_back(events_in_a_row);
      }
      ++costs[seats_[user]];
    }
    const Size total = ranks_.sum(std::accumulate(costs.begin(), costs.end(), Size{0}));
    costs = sums_before(ranks_, firsts, std::move(costs));
    const std::vector<Size> numbers = sums_before(ranks_, firsts, std::vector<Size>(fresh.size(), 1));

    std::vector<Index> owners(fresh.size()), seats(fresh.size()), gained(ranks_.size()),
        before(ranks_.size());
    for (std::size_t n = 0; n < fresh.size(); ++n) {
      owners[n] = owners_[fresh[n]] = static_cast<Index>(costs[n] * ranks_.size() / total);
      ++gained[owners[n]];
    }
    ranks_.reduce(gained);
    std::exclusive_scan(gained.begin(), gained.end(), before.begin(), 0);
    for (std::size_t n = 0; n < fresh.size(); ++n)
      seats[n] = seats_[fresh[n]] =
          users_of_rank_[owners[n]] + static_cast<Index>(numbers[n]) - before[owners[n]];
    for (int rank = 0; rank < ranks_.size(); ++rank) users_of_rank_[rank] += gained[rank];

    Route route(ranks_, owners);
    seats = route.send(std::move(seats));
    const std::vector<char> bytes = route.send_texts([&](Index n) { return users.id(fresh[n]); });
    std::vector<std::string_view> in_order(seats.size());
    auto seat = seats.begin();
    each_text(bytes, [&](std::string_view id) { in_order[*seat++ - own.size()] = id; });
    for (const std::string_view id : in_order) own.add(id);
  }

  Ranks ranks_;
  std::vector<Index> users_of_rank_;

  /// For each user as `deal` takes them: their rank, and their number there. `no_index` until they are dealt.
  std::vector<Index> owners_, seats_;
};

}  // namespace drrec::detail
