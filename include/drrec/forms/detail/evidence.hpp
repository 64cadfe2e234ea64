#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "drrec/core/queries.hpp"
#include "drrec/data/detail/new_events.hpp"
#include "drrec/data/event_weights.hpp"
#include "drrec/forms/detail/score_rows.hpp"

namespace drrec::detail {

/// The events that a ranker's features are computed from. Nothing else enters them but the parts' scores.
struct PastEvents {
  const Csr& histories;
  const TimedEvents &events, &declined;  ///< Either may have no rows, as in `TrainedModel`.
};

/// Which features a ranker has. Its file keeps this.
struct EvidenceLayout {
  double period = 0;                    ///< In days. It is the unit of ages, and with 0 there are none.
  std::vector<std::string> types = {};  ///< Those that are counted apart.
};

/// Counts and ages of a candidate item, of the user and of the pair, for training and serving alike.
/// docs/ranker.md lists them. Stored networks depend on their order and their values.
class Evidence {
 public:
  /// One query's sums. Each thread has its own.
  struct Work {
    std::vector<Index> places, items;  ///< `places` has each item's place in `items`, or `no_index`.
    std::vector<float> sums, user;
    float moments = 0, popularity = 0;
  };

  DRREC_COLD Evidence(const EvidenceLayout& layout, const PastEvents& past)
      : types_(static_cast<Index>(layout.types.size())), is_timed_(layout.period > 0), starts_{0} {
    const TimedEvents untimed{past.events.items.rows() > 0 ? Csr() : past.histories};
    const TimedEvents& events = past.events.items.rows() > 0 ? past.events : untimed;
    const auto columns_of = [&](const EventTypes& types) {
      std::vector<Index> columns(types.names.size());
      for (std::size_t n = 0; n < columns.size(); ++n)
        columns[n] = static_cast<Index>(std::find(layout.types.begin(), layout.types.end(), types.names[n]) -
                                        layout.types.begin());
      return columns;
    };
    columns_ = columns_of(events.types);
    target_ = events.types.target;
    const std::vector<Index> declined_columns = columns_of(past.declined.types),
                             counts = past.histories.column_counts();
    const bool has_times = is_timed_ && !events.times.empty();
    const auto present = has_times ? static_cast<double>(present_of(events.times, layout.period)) : 0;
    const auto age_of = [&](Time time) {
      return static_cast<float>(std::max(present - static_cast<double>(time), 0.0) / one_day / layout.period);
    };
    for (Index user = 0; user < events.items.rows(); ++user) {
      for (auto [e, end] = entries_of(events.items, user); e < end; ++e) {
        events_.push_back({events.items.columns()[e],
                           columns_.empty() ? types_ : columns_[events.types.of_event[e]],
                           has_times ? age_of(events.times[e]) : 0,
                           events.types.is_target(e) ? Role::target : Role::other});
      }
      // A row is kept only if its item is ever picked, so one of an item with no event would tell of the
      // future.
      for (auto [e, end] = entries_of(past.declined.items, user); e < end; ++e) {
        if (const Index item = past.declined.items.columns()[e]; counts[item] > 0)
          events_.push_back({item, declined_columns[past.declined.types.of_event[e]], 0, Role::declined});
      }
      starts_.push_back(std::ssize(events_));
    }
    describe_items(events.items.cols());
  }

  /// What each feature is about, in their order.
  DRREC_COLD static std::vector<std::string> names(const EvidenceLayout& layout) {
    std::vector<std::string> all;
    const auto add = [&](Index count, const std::string& name) { all.insert(all.end(), count, name); };
    const auto add_types = [&](const char* owner) {
      for (const std::string& type : layout.types)
        add(1, sentence(owner, " events of the type ", strings::shown(type)));
    };
    const Index timed = layout.period > 0 ? 1 : 0;
    add(3, "the item's popularity");
    add(1, "the item's repeats");
    add(timed * std::ssize(half_lives), "the item's trend");
    add(timed * 2, "the item's age");
    add_types("the item's");
    add(3, "the user's activity");
    add(timed * 3, "the user's recency");
    add_types("the user's");
    add(2, "the user's taste for popular items");
    add(3, "the user's events on the item");
    add(timed * 5, "when the user had the item");
    add_types("the pair's");
    return all;
  }

  [[nodiscard]] DRREC_COLD Work work_for(const Queries& queries) const {
    Size longest = 0;
    for (Index q = 0; q < queries.size(); ++q) {
      const Index user = queries.users[q];
      longest = std::max(longest, (user != no_index ? starts_[user + 1] - starts_[user] : 0) +
                                      queries.histories.offsets()[q + 1] - queries.first_new(q));
    }
    Work work{std::vector<Index>(queries.histories.cols(), no_index),
              {},
              std::vector<float>(longest * sums_width()),
              std::vector<float>(user_width())};
    work.items.reserve(longest);
    return work;
  }

  [[nodiscard]] Index users() const { return static_cast<Index>(starts_.size()) - 1; }

  /// Adds up a query's events. Those that are new to the model are taken to be from the present.
  void start(const Queries& queries, Index query, Work& work) const {
    const Index user = queries.users[query], first = queries.first_new(query),
                end = queries.histories.offsets()[query + 1];
    user != no_index ? sum_up(user, work) : clear(work);
    if (user == no_index || first < end) ++work.moments;
    for (Index e = first; e < end; ++e) {
      const Index type = queries.types.empty() || queries.types[e] < 0 ? target_ : queries.types[e];
      add({queries.histories.columns()[e], type >= 0 && type < std::ssize(columns_) ? columns_[type] : types_,
           0, target_ == no_index || type == target_ ? Role::target : Role::other},
          work);
    }
    describe_user(work);
  }

  /// Overwrites a row of `score_block` values for each feature, after `start`.
  void fill(const Work& work, Span<const Index> items, float* x) const {
    const Size own = item_width(), first_of_pair = own + user_width() + 1;
    for (Size f = 0; f < user_width(); ++f)
      std::fill_n(x + (own + f) * score_block, score_block, work.user[f]);
    std::fill_n(x + first_of_pair * score_block, pair_width() * score_block, 0.F);
    for (Size c = 0; c < items.size(); ++c) {
      const float* row = items_.data() + items[c] * own;
      for (Size f = 0; f < own; ++f) x[f * score_block + c] = row[f];
      x[(first_of_pair - 1) * score_block + c] = std::abs(row[0] - work.popularity);
      if (const Index place = work.places[items[c]]; place != no_index)
        describe_pair(work.sums.data() + place * sums_width(), work, x + first_of_pair * score_block + c);
    }
  }

  /// The place of the first feature of the user alone, and their number.
  [[nodiscard]] std::pair<Size, Size> user_features() const { return {item_width(), user_width()}; }

  /// The number of features of the pair, which are the last.
  [[nodiscard]] Size pair_width() const { return 3 + (is_timed_ ? 5 : 0) + types_; }

 private:
  enum class Role : char { target, other, declined };
  struct Event {
    Index item, type;  ///< The type is its place in the layout, or the size of that.
    float age;         ///< In periods.
    Role role;
  };

  /// What is added up for a pair. The counts of the types follow.
  enum Sum { count, targets, moments, first_age, last_age, target_age, recent, moments_before, of_types };

  static constexpr std::array half_lives{1 / 16.F, 1 / 4.F, 1.F, 4.F};  // In periods.

  static float log_one(float x) { return log_share(x, 1, 1); }

  /// From about 7 for the present to 0 for an age of many periods.
  static float freshness(float age) { return log_one(32 / (age + 1 / 32.F)); }

  [[nodiscard]] Size sums_width() const { return Size{of_types} + types_ + 1; }
  [[nodiscard]] Size item_width() const { return 4 + (is_timed_ ? std::ssize(half_lives) + 2 : 0) + types_; }
  [[nodiscard]] Size user_width() const { return 4 + (is_timed_ ? 3 : 0) + types_; }

  static void clear(Work& work) {
    for (const Index item : work.items) work.places[item] = no_index;
    work.items.clear();
    work.moments = 0;
  }

  /// Events come oldest first.
  void add(const Event& event, Work& work) const {
    Index& place = work.places[event.item];
    if (place == no_index) {
      place = static_cast<Index>(work.items.size());
      work.items.push_back(event.item);
      std::fill_n(work.sums.data() + place * sums_width(), sums_width(), 0.F);
    }
    float* sums = work.sums.data() + place * sums_width();
    ++sums[Size{of_types} + event.type];
    if (event.role == Role::declined) return;
    if (sums[count]++ == 0) {
      sums[first_age] = event.age;
      sums[moments_before] = std::max(work.moments - 1, 0.F);
    }
    if (sums[count] == 1 || event.age != sums[last_age]) {
      ++sums[moments];
      sums[recent] += 1 / (1 + event.age * event.age);
    }
    sums[last_age] = event.age;
    if (event.role != Role::target) return;
    ++sums[targets];
    sums[target_age] = event.age;
  }

  void sum_up(Index user, Work& work) const {
    clear(work);
    for (Size e = starts_[user]; e < starts_[user + 1]; ++e) {
      if (events_[e].role != Role::declined && (e == starts_[user] || events_[e].age != events_[e - 1].age))
        ++work.moments;
      add(events_[e], work);
    }
  }

  DRREC_COLD void describe_items(Index items) {
    const Size width = item_width(), decays = is_timed_ ? std::ssize(half_lives) : 0, ages = 4 + decays,
               types = width - types_;
    std::vector<double> all(items * width), totals(width);
    Size longest = 0;
    for (Index user = 0; user < users(); ++user)
      longest = std::max(longest, starts_[user + 1] - starts_[user]);
    Work work{std::vector<Index>(items, no_index), {}, std::vector<float>(longest * sums_width()), {}};
    for (Index user = 0; user < users(); ++user) {
      sum_up(user, work);
      const float activity = log_one(static_cast<float>(work.items.size()));
      for (const Index item : work.items) {
        const float* sums = work.sums.data() + work.places[item] * sums_width();
        double* row = all.data() + item * width;
        for (Index t = 0; t < types_; ++t) row[types + t] += sums[Size{of_types} + t] > 0 ? 1 : 0;
        if (sums[count] == 0) continue;
        if (is_timed_) {
          row[ages] = std::max<double>(row[ages], freshness(sums[last_age]));
          row[ages + 1] = std::min<double>(row[0] > 0 ? row[ages + 1] : 1e9, freshness(sums[first_age]));
        }
        row[0] += 1;
        row[2] += activity;
        row[3] += is_timed_ ? sums[moments] : sums[count];
        for (Size h = 0; h < decays; ++h) row[4 + h] += std::exp2(-sums[last_age] / half_lives.at(h));
      }
    }
    for (Size n = 0; n < items * width; ++n) totals[n % width] += all[n];
    items_.resize(all.size());
    for (Size n = 0; n < items * width; ++n) {
      const Size f = n % width;
      const double pairs = all[n - f];
      double value = f == 0 || f >= types ? std::log1p(all[n]) : all[n];
      if (f == 1) value = 1 / (1 + pairs);
      if (f == 2) value = all[n] / std::max(pairs, 1.0);
      if (f == 3) value = std::log((1 + all[n]) / (1 + pairs));
      if (f >= 4 && f < ages) value = std::log1p(1e5 * all[n] / std::max(totals[f], 1e-30));
      items_[n] = static_cast<float>(value);
    }
  }

  void describe_user(Work& work) const {
    float pairs = 0, events = 0, popularity = 0, newest = 1e9F, oldest = 0, lately = 0;
    float* types = work.user.data() + user_width() - 1 - types_;
    std::fill_n(types, types_, 0.F);
    for (std::size_t n = 0; n < work.items.size(); ++n) {
      const float* sums = work.sums.data() + n * sums_width();
      for (Index t = 0; t < types_; ++t) types[t] += sums[Size{of_types} + t];
      if (sums[count] == 0) continue;
      ++pairs;
      events += sums[count];
      popularity += items_[work.items[n] * item_width()];
      newest = std::min(newest, sums[last_age]);
      oldest = std::max(oldest, sums[first_age]);
      lately += sums[recent];
    }
    for (Index t = 0; t < types_; ++t) types[t] = log_one(types[t]);
    work.user.back() = work.popularity = popularity / std::max(pairs, 1.F);
    work.user[0] = log_one(pairs);
    work.user[1] = log_one(events) - log_one(pairs);
    work.user[2] = log_one(work.moments);
    if (!is_timed_) return;
    work.user[3] = freshness(newest);
    work.user[4] = freshness(oldest);
    work.user[5] = log_one(lately);
  }

  void describe_pair(const float* sums, const Work& work, float* x) const {
    const auto put = [&](float value) { *std::exchange(x, x + score_block) = value; };
    const float had = sums[count] > 0 ? 1 : 0;
    put(had);
    put(log_one(sums[count]));
    put(sums[moments] / (work.moments - sums[moments_before] + 1));
    if (is_timed_) {
      put(log_one(sums[moments]));
      put(log_one(4 * sums[recent]));
      put(had * freshness(sums[first_age]));
      put(had * freshness(sums[last_age]));
      put(sums[targets] > 0 ? freshness(sums[target_age]) : 0);
    }
    for (Index t = 0; t < types_; ++t) put(log_one(sums[Size{of_types} + t]));
  }

  Index types_, target_ = no_index;
  bool is_timed_;
  std::vector<Index> columns_;  ///< The place of each of the model's types in the layout.
  std::vector<Size> starts_;    ///< Of each user's events.
  std::vector<Event> events_;
  std::vector<float> items_;  ///< Each item's features.
};

}  // namespace drrec::detail
