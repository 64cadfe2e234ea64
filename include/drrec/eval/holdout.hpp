#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <iterator>
#include <limits>
#include <numeric>
#include <vector>

#include "drrec/core/detail/random.hpp"
#include "drrec/core/queries.hpp"
#include "drrec/core/ranks.hpp"
#include "drrec/data/log.hpp"

namespace drrec {

/// Which users a `Holdout` ranks, and what their lists leave out. Only its constructor reads the pointers.
struct HoldoutOptions {
  bool keep_seen = false;           ///< Rank the history and the validation events too.
  const Csr* validation = nullptr;  ///< For a test set: validation events to exclude from the lists.
  Index most_users = std::numeric_limits<Index>::max();  ///< If there are more, a seeded sample is ranked.
  std::uint64_t seed = 1;                                ///< For the sample of `most_users` users.
  /// Whether a new user's first 80% of events are their history. If false, all their events are truth, which
  /// suits lists that were made without that history.
  bool cut_new_users = true;
  const Csr* disliked = nullptr;       ///< For a test set: items that a user's list never holds.
  bool validation_in_history = false;  ///< A known user's validation events follow their training events.
  const Ranks* ranks = nullptr;        ///< If ranks divide the users, counts and metrics cover all of them.
  /// If it is set, an item with no training event is ranked only if it is among these, in rising order.
  std::shared_ptr<const std::vector<Index>> on_offer = {};
  /// The training events with their types. If one is the target, only its events are truth and count as seen.
  const TimedEvents* trained = nullptr;
  /// Those of the held-out events. With none, all are of the target. A target of theirs overrules the other.
  const EventTypes* types = nullptr;
  const std::vector<Time>* times = nullptr;  ///< Those of the held-out events, for `Holdout::truth_times`.
};

namespace detail {

/// Whether two sets of held-out events are the same, comparing only the users and items that are in `train`.
inline bool same_held_out(const Csr& train, const Csr& first, const Csr& second, const Ranks& ranks = {}) {
  const auto known = [&](const Csr& events, Index user) {
    std::vector<Index> items;
    if (user < events.rows()) items.assign(events.row(user).begin(), events.row(user).end());
    std::erase_if(items, [&](Index item) { return item >= train.cols(); });
    return items;
  };
  bool any = false, differ = false;
  for (Index user = 0; user < train.rows() && !differ; ++user) {
    const std::vector<Index> items = known(first, user);
    differ = items != known(second, user);
    any = any || !items.empty();
  }
  return !ranks.any(differ) && ranks.any(any);
}

}  // namespace detail

/// Held-out events, ready for scoring. The same rule applies to all models:
///
/// - A user with training events has those as history, and the held-out events as ground truth.
/// - For any other user, the first 80% of the events, rounded down, are the history and the rest the truth.
/// - An item outside the catalogue then drops out of the history, and is a miss in the truth.
/// - Validation events are left out of the lists with the history, unless they are being scored.
/// - With a target type, the 80% are of that type's events. The others before them join the history.
/// - Only users with a truth item are ranked.
class Holdout {
 public:
  /// `events` numbers users and items as `train` does. It may have more of both, which training has not seen.
  Holdout(const Csr& train, const Csr& events, HoldoutOptions options = {})
      : ranks_(options.ranks != nullptr ? *options.ranks : Ranks()),
        queries_(Queries::over(train.cols())),
        truth_(train.cols()),
        item_counts_(ranks_.sums(train.column_counts())) {
    detail::require_count("most_users", options.most_users, 1);
    std::vector<Index> history, truth, left_out;
    const auto in_catalogue = [&](Index item) { return item < train.cols(); };
    const bool is_typed = options.trained != nullptr && !options.trained->types.names.empty();
    const EventTypes types = types_of(events, options, is_typed);
    const bool has_target = is_typed && types.target != no_index;
    const Csr targets = detail::targets_of(events, types),
              trained_targets = has_target
                                    ? detail::targets_of(options.trained->items,
                                                         {options.trained->types.of_event, {}, types.target})
                                    : Csr();
    repeats_validation_ =
        options.validation != nullptr && detail::same_held_out(train, targets, *options.validation, ranks_);
    if (repeats_validation_) options.validation = options.disliked = nullptr;
    keeps_seen_ = options.keep_seen;
    const auto is_offered = [&](Index item) {
      return in_catalogue(item) && (!options.on_offer || item_counts_[item] > 0 ||
                                    std::ranges::binary_search(*options.on_offer, item));
    };
    if (options.on_offer) {
      std::vector<Index> offered(train.cols());
      std::iota(offered.begin(), offered.end(), 0);
      if (std::erase_if(offered, std::not_fn(is_offered)) > 0)
        queries_.only = std::make_shared<const std::vector<Index>>(std::move(offered));
    }
    users_ = choose_users(targets, train.rows(), options);
    for (const Index user : users_) {
      const Span<const Index> own = targets.row(user);
      const bool known = user < train.rows() && !train.row(user).empty();
      const Size cut = known || !options.cut_new_users ? 0 : own.size() * 4 / 5;
      history.clear();
      left_out.clear();
      if (known) history.assign(train.row(user).begin(), train.row(user).end());
      for (Index e = events.offsets()[user], passed = 0; !known && options.cut_new_users; ++e) {
        if (types.is_target(e) && passed++ == cut) break;
        if (!in_catalogue(events.columns()[e])) continue;
        history.push_back(events.columns()[e]);
        if (is_typed) queries_.types.push_back(types.of_event[e]);
      }
      std::ranges::copy_if(known ? (has_target ? trained_targets : train).row(user) : own.subspan(0, cut),
                           std::back_inserter(left_out), in_catalogue);
      if (known && options.validation != nullptr && user < options.validation->rows()) {
        std::ranges::copy_if(options.validation->row(user), std::back_inserter(left_out), in_catalogue);
        if (options.validation_in_history)
          std::ranges::copy_if(options.validation->row(user), std::back_inserter(history), in_catalogue);
      }
      std::ranges::sort(left_out);
      truth.assign(own.begin() + cut, own.end());
      std::ranges::sort(truth);
      truth.erase(std::unique(truth.begin(), truth.end()), truth.end());
      truth_sizes_.push_back(static_cast<Index>(truth.size()));
      unknown_items_ += static_cast<Size>(std::erase_if(truth, std::not_fn(is_offered)));
      seen_items_ += std::ranges::count_if(
          truth, [&](Index item) { return std::ranges::binary_search(left_out, item); });

      if (options.keep_seen) left_out.clear();
      if (options.disliked != nullptr && user < options.disliked->rows())
        std::ranges::copy_if(options.disliked->row(user), std::back_inserter(left_out), in_catalogue);
      queries_.add(known ? user : no_index, history, left_out);
      if (is_typed) queries_.types.resize(queries_.histories.entries(), no_index);
      truth_.push_row(truth);
      if (options.times != nullptr && !options.times->empty()) add_times(events, user, types, *options.times);
    }
    count();
  }

  /// The same task among the cold items alone: those of the catalogue that have no training event. It ranks
  /// the users who picked one.
  [[nodiscard]] DRREC_COLD Holdout cold() const {
    Holdout part = without_users();
    std::vector<Index> items, truth;
    for (Index item = 0; item < truth_.cols(); ++item) {
      if (item_counts_[item] == 0 && (!queries_.only || std::ranges::binary_search(*queries_.only, item)))
        items.push_back(item);
    }
    for (Index q = 0; q < queries_.size(); ++q) {
      truth.assign(truth_.row(q).begin(), truth_.row(q).end());
      std::erase_if(truth, [&](Index item) { return item_counts_[item] > 0; });
      if (!truth.empty()) part.add_user_of(*this, q, truth, static_cast<Index>(truth.size()));
    }
    part.queries_.only = std::make_shared<const std::vector<Index>>(std::move(items));
    part.count();
    return part;
  }

  /// The same task for the users whose row in the held-out events is a multiple of `step`.
  [[nodiscard]] DRREC_COLD Holdout every_nth_user(Index step) const {
    detail::require_count("step", step, 1);
    Holdout part = without_users();
    for (Index q = 0; q < queries_.size(); ++q) {
      if (users_[q] % step == 0) part.add_user_of(*this, q, truth_.row(q), truth_sizes_[q]);
    }
    part.count();
    return part;
  }

  /// With several ranks, these are of this rank's users, and so is whatever has a row for each query.
  [[nodiscard]] const Queries& queries() const { return queries_; }

  /// The ranks that divide the users. It is one rank unless the options gave others.
  [[nodiscard]] const Ranks& ranks() const { return ranks_; }

  /// The number of queries on all ranks.
  [[nodiscard]] Size ranked_users() const { return ranked_users_; }

  /// Each query's row in the held-out events.
  [[nodiscard]] Span<const Index> users() const { return users_; }

  /// Whether the events are the same as the validation events, and so are not an independent test.
  [[nodiscard]] bool repeats_validation() const { return repeats_validation_; }

  /// Each query's truth items that are in the catalogue, in ascending order.
  [[nodiscard]] const Csr& truth() const { return truth_; }

  /// For each entry of `truth`, the time of its first event. It is empty if the options gave no times.
  [[nodiscard]] Span<const Time> truth_times() const { return truth_times_; }

  /// A query's number of distinct truth items, including those outside the catalogue.
  [[nodiscard]] Index truth_size(Index query) const { return truth_sizes_[query]; }

  /// Each item's number of training events.
  [[nodiscard]] Span<const Index> item_counts() const { return item_counts_; }

  /// Each item's number of truth pairs.
  [[nodiscard]] Span<const Index> truth_counts() const { return truth_counts_; }

  /// Ranked users who were not in training.
  [[nodiscard]] Size new_users() const { return new_users_; }

  /// Truth pairs whose item is outside the catalogue, or not on offer.
  [[nodiscard]] Size unknown_items() const { return unknown_items_; }

  /// Truth pairs that the user has seen before. They are misses, unless seen items are kept.
  [[nodiscard]] Size seen_items() const { return seen_items_; }

  /// The number of truth pairs, on all ranks.
  [[nodiscard]] Size pairs() const { return pairs_; }

  /// The truth pairs that no list can hold: those of unknown items and, without `keep_seen`, those of seen
  /// ones.
  [[nodiscard]] Size unreachable_pairs() const { return unknown_items_ + (keeps_seen_ ? 0 : seen_items_); }

  /// Text for a message: why most of the `unreachable_pairs` are out of reach, and what to do about it.
  [[nodiscard]] const char* why_unreachable() const {
    return 2 * unknown_items_ > unreachable_pairs()
               ? "of items that training does not have, or that are added later; check that both name items "
                 "alike"
               : "repeats, and lists leave out what a user has picked before; pass `keep_seen` to recommend "
                 "repeats";
  }

 private:
  [[nodiscard]] Holdout without_users() const {
    Holdout part(Csr(truth_.cols()), Csr(), {.keep_seen = keeps_seen_, .ranks = &ranks_});
    part.item_counts_ = item_counts_;
    part.queries_.only = queries_.only;
    return part;
  }

  void add_user_of(const Holdout& whole, Index query, Span<const Index> truth, Index truth_size) {
    const Queries& all = whole.queries_;
    queries_.add(all.users[query], all.histories.row(query), all.excluded.row(query));
    for (Index e = all.histories.offsets()[query];
         !all.types.empty() && e < all.histories.offsets()[query + 1]; ++e)
      queries_.types.push_back(all.types[e]);
    users_.push_back(whole.users_[query]);
    truth_.push_row(truth);
    truth_sizes_.push_back(truth_size);
    unknown_items_ += truth_size - truth.size();
    const Csr seen = all.slice(query, 1).excluded.as_sets();
    for (const Index item : truth) seen_items_ += std::ranges::binary_search(seen.columns(), item) ? 1 : 0;
  }

  /// For the latest row of the truth, which is that of `user`.
  void add_times(const Csr& events, Index user, const EventTypes& types, const std::vector<Time>& times) {
    detail::require_size("Holdout: times", Span<const Time>(times), events.entries());
    const Span<const Index> truth = truth_.row(truth_.rows() - 1);
    const Size first = std::ssize(truth_times_);
    truth_times_.resize(truth_.entries());
    for (Index e = events.offsets()[user + 1]; e-- > events.offsets()[user];) {
      const Size place = std::ranges::lower_bound(truth, events.columns()[e]) - truth.begin();
      if (types.is_target(e) && place < truth.size() && truth[place] == events.columns()[e])
        truth_times_[first + place] = times[e];
    }
  }

  /// Numbered as those of training, if that has any.
  static EventTypes types_of(const Csr& events, const HoldoutOptions& options, bool is_typed) {
    const EventTypes none, &own = options.types != nullptr ? *options.types : none;
    detail::require_types(events.entries(), own);
    EventTypes types = is_typed ? detail::typed_like(options.trained->types, own, events.entries()) : own;
    if (own.target != no_index) types.target = types.find(own.names[own.target]);
    return types;
  }

  void count() {
    ranked_users_ = queries_.size();
    new_users_ = std::ranges::count(queries_.users, no_index);
    pairs_ = truth_.entries() + unknown_items_;
    for (Size* total : {&ranked_users_, &new_users_, &pairs_, &unknown_items_, &seen_items_})
      *total = ranks_.sum(*total);
    truth_counts_ = ranks_.sums(truth_.column_counts());
  }

  /// Over all ranks, the first `trained` users of each come before any rank's later ones.
  [[nodiscard]] std::vector<Index> choose_users(const Csr& events, Index trained,
                                                const HoldoutOptions& options) const {
    std::vector<Index> users;
    for (Index user = 0; user < events.rows(); ++user) {
      if (!events.row(user).empty()) users.push_back(user);
    }
    const Size own = std::ssize(users), own_early = std::ranges::lower_bound(users, trained) - users.begin();
    const detail::Run early = ranks_.run_of(own_early), late = ranks_.run_of(own - own_early);
    const Index count = detail::to_index("held-out users", early.total + late.total);
    if (count <= options.most_users) return users;
    const detail::Random random(options.seed, detail::Purpose::validation_users);
    std::vector<Index> sample;
    for (Index k = 0; k < options.most_users; ++k) {
      const Size place = random.permuted(k, count), as_early = place - early.first;
      const Size as_late = place - early.total - late.first + own_early;
      if (as_early >= 0 && as_early < own_early) sample.push_back(users[as_early]);
      if (as_late >= own_early && as_late < own) sample.push_back(users[as_late]);
    }
    std::ranges::sort(sample);
    return sample;
  }

  Ranks ranks_;
  Queries queries_;
  std::vector<Index> users_;
  bool repeats_validation_ = false, keeps_seen_ = false;
  Csr truth_;
  std::vector<Index> truth_sizes_;
  std::vector<Time> truth_times_;
  std::vector<Index> item_counts_, truth_counts_;
  Size ranked_users_ = 0, new_users_ = 0, pairs_ = 0, unknown_items_ = 0, seen_items_ = 0;
};

}  // namespace drrec
