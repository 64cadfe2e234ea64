#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <numeric>
#include <tuple>
#include <utility>
#include <vector>

#include "drrec/data/log.hpp"

namespace drrec::detail {

/// At this limit the user-group shift takes minutes.
inline constexpr double most_similarity_updates = 1e11;

/// Keeps the user with the largest sum, with ties to the lower number, while sums rise and users leave.
class Tournament {
 public:
  Tournament(const std::vector<Index>& users, const std::vector<double>& sums) : sums_(&sums), tree_(users) {
    tree_.insert(tree_.end(), users.begin(), users.end());
    for (std::size_t node = users.size() - 1; node > 0; --node) replay(node);
  }

  /// `no_index` once all have left.
  [[nodiscard]] Index best() const { return tree_[1]; }

  /// `place` is the user's place in the list that the tournament was made from.
  void rose(Index place) {
    const Index user = tree_[leaf(place)];
    for (std::size_t node = leaf(place) / 2; node > 0 && better(user, tree_[node]) == user; node /= 2)
      tree_[node] = user;
  }

  void remove(Index place) {
    tree_[leaf(place)] = no_index;
    for (std::size_t node = leaf(place) / 2; node > 0; node /= 2) replay(node);
  }

 private:
  [[nodiscard]] std::size_t leaf(Index place) const { return tree_.size() / 2 + place; }

  [[nodiscard]] Index better(Index a, Index b) const {
    if (a == no_index || b == no_index) return std::max(a, b);
    return (*sums_)[a] != (*sums_)[b] ? ((*sums_)[a] > (*sums_)[b] ? a : b) : std::min(a, b);
  }

  void replay(std::size_t node) { tree_[node] = better(tree_[2 * node], tree_[2 * node + 1]); }

  const std::vector<double>* sums_;
  std::vector<Index> tree_;
};

/// Grows a group of users who resemble each other, by their summed Jaccard similarity to its members.
///
/// Adding a user raises the sums of all who share an item, which is quadratic in that item's users. But users
/// with the same degree and the same hubs gain the same from those hubs. So they form a class with a common
/// sum, and only a user who also shares another item gets a correction of their own. The result is exact.
class UserGroup {
 public:
  explicit UserGroup(const Log& log)
      : items_of_(Csr::from_pairs(log.user_count, log.item_count, log.users, log.items).without_repeats()),
        users_of_(Csr::from_pairs(log.item_count, log.user_count, log.items, log.users).without_repeats()),
        sums_(log.user_count),
        class_of_(log.user_count),
        place_(log.user_count),
        shared_(log.user_count) {
    choose_hubs();
    const std::vector<Key> keys = class_keys();
    std::vector<std::vector<Index>> members(keys.size());
    for (Index user = 0; user < log.user_count; ++user) {
      if (items_of_.row(user).empty()) continue;
      class_of_[user] = static_cast<Index>(std::ranges::lower_bound(keys, key_of(user)) - keys.begin());
      place_[user] = static_cast<Index>(members[class_of_[user]].size());
      members[class_of_[user]].push_back(user);
    }
    for (std::size_t c = 0; c < keys.size(); ++c)
      classes_.push_back({keys[c].first, keys[c].second, 0, {members[c], sums_}});
  }

  UserGroup(const UserGroup&) = delete;
  UserGroup& operator=(const UserGroup&) = delete;

  /// From the user `first`, keeps adding the user with the largest sum until there are `count`. Ties go to
  /// the lower number. Users with no event are never chosen.
  std::vector<bool> grow(Index first, Index count, const std::function<void(double)>& on_progress) {
    std::vector<bool> chosen(sums_.size());
    for (Index done = 0, user = first; done < count; ++done) {
      if (on_progress && done % 64 == 0) on_progress(1.0 * done / count);
      chosen[user] = true;
      classes_[class_of_[user]].members.remove(place_[user]);
      add_own_gains(user, chosen);
      user = add_common_gains(user);
    }
    return chosen;
  }

 private:
  /// A bit for each hub of a user, and their degree. Users with no hub are one class.
  using Key = std::pair<std::uint64_t, Size>;

  struct Class {
    std::uint64_t hubs;
    Size degree;
    double sum;
    Tournament members;
  };

  [[nodiscard]] Key key_of(Index user) const {
    std::uint64_t hubs = 0;
    for (const Index item : items_of_.row(user)) hubs |= hub_bits_[item];
    return {hubs, hubs != 0 ? items_of_.row(user).size() : 0};
  }

  [[nodiscard]] std::vector<Key> class_keys() const {
    std::vector<Key> keys;
    for (Index user = 0; user < items_of_.rows(); ++user) {
      if (!items_of_.row(user).empty()) keys.push_back(key_of(user));
    }
    std::ranges::sort(keys);
    keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
    return keys;
  }

  /// The hubs are the most popular items: as many, up to 64, as leave the least work. Small logs have none.
  void choose_hubs() {
    const std::vector<Index> degrees = items_of_.column_counts();
    std::vector<Index> order(degrees.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](Index item) { return degrees[item]; });
    const auto work_with = [&](Size hubs) {
      hub_bits_.assign(degrees.size(), 0);
      double work = 0;
      for (Size n = 0; n < std::ssize(order); ++n) {
        if (n < hubs) hub_bits_[order[n]] = std::uint64_t{1} << n;
        if (n >= hubs) work += 1.0 * degrees[order[n]] * degrees[order[n]];
      }
      return work + 1.0 * items_of_.rows() * std::ssize(class_keys());
    };
    Size best = 0;
    double least = work_with(0);
    for (Size hubs = 1; hubs <= 64 && least > 200.0 * items_of_.entries(); hubs *= 2) {
      if (const double work = work_with(hubs); work < least / 2)
        std::tie(best, least) = std::pair(hubs, work);
    }
    require(work_with(best) <= most_similarity_updates, "the user-group shift would compare ", least,
            " pairs of events, past the limit of ", most_similarity_updates,
            "; use fewer users, or another `shift`");
  }

  /// The similarity of `user` to someone of this degree with whom they share `both` items.
  [[nodiscard]] double jaccard(Index user, Size degree, double both) const {
    return both / (static_cast<double>(items_of_.row(user).size() + degree) - both);
  }

  void add_own_gains(Index user, const std::vector<bool>& chosen) {
    neighbours_.clear();
    for (const Index item : items_of_.row(user)) {
      for (const Index other : hub_bits_[item] == 0 ? users_of_.row(item) : Span<const Index>()) {
        if (shared_[other]++ == 0) neighbours_.push_back(other);
      }
    }
    const std::uint64_t own = classes_[class_of_[user]].hubs;
    for (const Index other : neighbours_) {
      const Index others = std::exchange(shared_[other], 0);
      if (chosen[other]) continue;
      Class& kind = classes_[class_of_[other]];
      const int hubs = std::popcount(own & kind.hubs);
      const Size degree = items_of_.row(other).size();
      sums_[other] += jaccard(user, degree, hubs + others) - (hubs > 0 ? jaccard(user, degree, hubs) : 0);
      kind.members.rose(place_[other]);
    }
  }

  /// Returns the next user.
  Index add_common_gains(Index user) {
    const std::uint64_t own = classes_[class_of_[user]].hubs;
    std::pair<double, Index> best{-1, 0};
    for (Class& kind : classes_) {
      const Index leader = kind.members.best();
      if (leader == no_index) continue;
      if ((own & kind.hubs) != 0) kind.sum += jaccard(user, kind.degree, std::popcount(own & kind.hubs));
      best = std::max(best, {kind.sum + sums_[leader], -leader});
    }
    return -best.second;
  }

  Csr items_of_, users_of_;
  std::vector<std::uint64_t> hub_bits_;
  std::vector<double> sums_;  ///< Beyond that of the user's class.
  std::vector<Index> class_of_, place_, shared_, neighbours_;
  std::vector<Class> classes_;
};

}  // namespace drrec::detail
