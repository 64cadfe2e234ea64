#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <limits>
#include <vector>

#include "drrec/core/detail/random.hpp"
#include "drrec/core/queries.hpp"

namespace drrec {

struct HoldoutOptions {
  bool keep_seen = false;           ///< Rank the history and the validation events too.
  const Csr* validation = nullptr;  ///< For a test set: validation events to exclude from the lists.
  Index most_users = std::numeric_limits<Index>::max();  ///< If there are more, a seeded sample is ranked.
  std::uint64_t seed = 1;
  bool cut_new_users =
      true;  ///< False: all their events are truth, for lists made with no history from here.
  const Csr* disliked = nullptr;       ///< For a test set: items that a user's list never holds.
  bool validation_in_history = false;  ///< A known user's validation events follow their training events.
};

namespace detail {

/// Whether two sets of held-out events are the same, comparing only the users and items that are in `train`.
inline bool same_held_out(const Csr& train, const Csr& first, const Csr& second) {
  const auto known = [&](const Csr& events, Index user) {
    std::vector<Index> items;
    if (user < events.rows()) items.assign(events.row(user).begin(), events.row(user).end());
    std::erase_if(items, [&](Index item) { return item >= train.cols(); });
    return items;
  };
  bool any = false;
  for (Index user = 0; user < train.rows(); ++user) {
    const std::vector<Index> items = known(first, user);
    if (items != known(second, user)) return false;
    any = any || !items.empty();
  }
  return any;
}

}  // namespace detail

/// Held-out events, ready for scoring. The same rule applies to all models:
///
/// - A user with training events has those as history, and the held-out events as ground truth.
/// - For any other user, the first 80% of the events, rounded down, are the history and the rest the truth.
/// - An item outside the catalogue then drops out of the history, and is a miss in the truth.
/// - Validation events are left out of the lists with the history, unless they are being scored.
/// - Only users with a truth item are ranked.
class Holdout {
 public:
  /// `events` numbers users and items as `train` does. It may have more of both, which training has not seen.
  Holdout(const Csr& train, const Csr& events, HoldoutOptions options = {})
      : queries_(Queries::over(train.cols())), truth_(train.cols()), item_counts_(train.column_counts()) {
    detail::require_count("most_users", options.most_users, 1);
    std::vector<Index> history, truth, left_out;
    const auto in_catalogue = [&](Index item) { return item < train.cols(); };
    repeats_validation_ =
        options.validation != nullptr && detail::same_held_out(train, events, *options.validation);
    if (repeats_validation_) options.validation = options.disliked = nullptr;
    keeps_seen_ = options.keep_seen;
    users_ = choose_users(events, options);
    for (const Index user : users_) {
      const Span<const Index> own = events.row(user);
      const bool known = user < train.rows() && !train.row(user).empty();
      const Size cut = known || !options.cut_new_users ? 0 : own.size() * 4 / 5;
      history.clear();
      std::ranges::copy_if(known ? train.row(user) : own.subspan(0, cut), std::back_inserter(history),
                           in_catalogue);

      left_out = history;
      if (known && options.validation != nullptr && user < options.validation->rows()) {
        std::ranges::copy_if(options.validation->row(user), std::back_inserter(left_out), in_catalogue);
        if (options.validation_in_history) history = left_out;
      }
      std::ranges::sort(left_out);
      truth.assign(own.begin() + cut, own.end());
      std::ranges::sort(truth);
      truth.erase(std::unique(truth.begin(), truth.end()), truth.end());
      truth_sizes_.push_back(static_cast<Index>(truth.size()));
      unknown_items_ +=
          static_cast<Size>(std::erase_if(truth, [&](Index item) { return !in_catalogue(item); }));
      seen_items_ += std::ranges::count_if(
          truth, [&](Index item) { return std::ranges::binary_search(left_out, item); });

      if (options.keep_seen) left_out.clear();
      if (options.disliked != nullptr && user < options.disliked->rows())
        std::ranges::copy_if(options.disliked->row(user), std::back_inserter(left_out), in_catalogue);
      queries_.add(known ? user : no_index, history, left_out);
      truth_.push_row(truth);
    }
  }

  [[nodiscard]] const Queries& queries() const { return queries_; }

  /// Each query's row in the held-out events.
  [[nodiscard]] Span<const Index> users() const { return users_; }

  /// Whether the events are the same as the validation events, and so are not an independent test.
  [[nodiscard]] bool repeats_validation() const { return repeats_validation_; }

  /// Each query's truth items that are in the catalogue, in ascending order, and how many it has in all.
  [[nodiscard]] const Csr& truth() const { return truth_; }
  [[nodiscard]] Index truth_size(Index query) const { return truth_sizes_[query]; }

  /// Each item's number of training events.
  [[nodiscard]] Span<const Index> item_counts() const { return item_counts_; }

  /// Ranked users who were not in training.
  [[nodiscard]] Size new_users() const { return std::ranges::count(queries_.users, no_index); }

  /// Truth pairs whose item is outside the catalogue.
  [[nodiscard]] Size unknown_items() const { return unknown_items_; }

  /// Truth pairs that the user has seen before. They are misses, unless seen items are kept.
  [[nodiscard]] Size seen_items() const { return seen_items_; }

  /// All truth pairs, and those of them that no list can hold.
  [[nodiscard]] Size pairs() const { return truth_.entries() + unknown_items_; }
  [[nodiscard]] Size unreachable_pairs() const { return unknown_items_ + (keeps_seen_ ? 0 : seen_items_); }

  /// Why most of those are out of reach, and what to do about it.
  [[nodiscard]] const char* why_unreachable() const {
    return 2 * unknown_items_ > unreachable_pairs()
               ? "of items that training does not have; check that both name items alike"
               : "repeats, and lists leave out what a user has picked before; pass `keep_seen` to recommend "
                 "repeats";
  }

 private:
  static std::vector<Index> choose_users(const Csr& events, const HoldoutOptions& options) {
    std::vector<Index> users;
    for (Index user = 0; user < events.rows(); ++user) {
      if (!events.row(user).empty()) users.push_back(user);
    }
    const auto count = static_cast<Index>(users.size());
    if (count <= options.most_users) return users;
    const detail::Random random(options.seed, detail::Purpose::validation_users);
    std::vector<Index> sample(options.most_users);
    for (Index k = 0; k < options.most_users; ++k) sample[k] = users[random.permuted(k, count)];
    std::ranges::sort(sample);
    return sample;
  }

  Queries queries_;
  std::vector<Index> users_;
  bool repeats_validation_ = false, keeps_seen_ = false;
  Csr truth_;
  std::vector<Index> truth_sizes_;
  std::vector<Index> item_counts_;
  Size unknown_items_ = 0;
  Size seen_items_ = 0;
};

}  // namespace drrec
