#pragma once

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

#include "drrec/data/catalogue.hpp"
#include "drrec/io/log/times.hpp"
#include "drrec/report/findings.hpp"

namespace drrec {
namespace detail {

/// A time as briefly as it can be told from others that are `step` apart.
inline std::string moment_text(Time time, Time step) {
  if (time >= 0 && time < least_likely_time) return sentence(time / one_second);
  std::string text = format_time(time).substr(0, step >= one_day ? 10 : (step >= 60 * one_second ? 16 : 19));
  std::ranges::replace(text, 'T', ' ');
  return text;
}

/// The row of a user's list, or `no_index`.
inline Index list_of(const Contender& one, Index user) {
  const auto found = std::ranges::lower_bound(one.users, user);
  return found != one.users.end() && *found == user ? static_cast<Index>(found - one.users.begin())
                                                    : no_index;
}

/// The starts of up to four periods of equal length, which cover the truth's times.
DRREC_COLD inline std::vector<Time> period_starts(const Holdout& holdout) {
  const Ranks& ranks = holdout.ranks();
  const std::vector<Time> times(holdout.truth_times().begin(), holdout.truth_times().end());
  if (!ranks.any(!times.empty())) return {};
  Time first = -ranks.largest(times.empty() ? -std::numeric_limits<Time>::max() : -std::ranges::min(times));
  const Time last = end_of(times, ranks), unit = last - first >= 4 * one_day ? one_day : one_second;
  first -= (first % unit + unit) % unit;
  std::vector<Time> starts;
  for (const Time step = ((last - first) / 4 / unit + 1) * unit; first <= last; first += step)
    starts.push_back(first);
  return starts.size() > 1 ? starts : std::vector<Time>();
}

/// They are spread evenly over this rank's users, whatever their lists are worth.
DRREC_COLD inline std::vector<Example> examples_of(const Contender& ours, const Holdout& holdout,
                                                   const IdMap& items) {
  constexpr Size most_users = 4, most_items = 5;
  const Queries& queries = holdout.queries();
  std::vector<Index> some;
  for (Index q = 0; q < queries.size(); ++q) {
    if (!queries.histories.row(q).empty() && list_of(ours, holdout.users()[q]) != no_index) some.push_back(q);
  }
  std::vector<Example> examples(std::min(std::ssize(some), most_users));
  for (Size n = 0; n < std::ssize(examples); ++n) {
    const Index q = some[(2 * n + 1) * std::ssize(some) / (2 * std::ssize(examples))];
    const Span<const Index> history = queries.histories.row(q),
                            list = ours.lists.row(list_of(ours, holdout.users()[q]));
    Example& example = examples[n];
    example.items = history.size();
    for (Size back = 1; back <= std::min(history.size(), most_items); ++back)
      example.recent.emplace_back(items.id(history[history.size() - back]));
    for (const Index item : list.subspan(0, std::min(list.size(), most_items))) {
      example.listed.emplace_back(items.id(item));
      if (std::ranges::binary_search(holdout.truth().row(q), item))
        example.picked.emplace_back(items.id(item));
    }
  }
  return examples;
}

}  // namespace detail

/// Adds some users' lists to the findings, and the hits by period, by users and by items. `contenders` were
/// scored on `holdout`, the first perhaps on only some of its users, and `items` has its IDs. A further call
/// adds to the hits by users and by items, and replaces the rest. Several ranks must call it together.
DRREC_COLD inline void look_closer(Findings& findings, const std::vector<Contender>& contenders,
                                   const Holdout& holdout, const IdMap& items) {
  findings.examples = detail::examples_of(contenders.at(0), holdout, items);
  const std::vector<Time> starts = detail::period_starts(holdout);
  std::vector<PickGroup> groups{{"known"}, {"new"}, {"popular"}, {"middling"}, {"rare"}, {"new"}};
  constexpr Size first_of_items = 2, new_items = 5, first_of_periods = 6;
  for (const Time start : starts) groups.push_back({detail::moment_text(start, starts[1] - starts[0])});
  for (PickGroup& group : groups) group.hits.resize(contenders.size());

  const auto popularity = detail::popularity_groups(holdout.item_counts());
  const Csr& truth = holdout.truth();
  for (Index q = 0; q < truth.rows(); ++q) {
    const Index user = holdout.users()[q];
    if (detail::list_of(contenders[0], user) == no_index) continue;
    const Span<const Index> picks = truth.row(q);
    const Size of_user = holdout.queries().users[q] != no_index ? 0 : 1;
    const auto groups_of = [&](Size place) {
      const Index item = picks[place];
      std::vector<Size> own{of_user,
                            holdout.item_counts()[item] > 0 ? first_of_items + popularity[item] : new_items};
      if (starts.empty()) return own;
      const Time time = holdout.truth_times()[truth.offsets()[q] + place];
      own.push_back(first_of_periods + (std::ranges::upper_bound(starts, time) - starts.begin()) - 1);
      return own;
    };
    for (const Size group : {of_user, new_items}) groups[group].picks += holdout.truth_size(q) - picks.size();
    for (Size place = 0; place < picks.size(); ++place) {
      for (const Size group : groups_of(place)) ++groups[group].picks;
    }
    for (std::size_t n = 0; n < contenders.size(); ++n) {
      const Span<const Index> list = contenders[n].lists.row(detail::list_of(contenders[n], user));
      for (const Index item : list.subspan(0, std::min<Size>(list.size(), contenders[n].metrics.k))) {
        const Size place = std::ranges::lower_bound(picks, item) - picks.begin();
        if (place == picks.size() || picks[place] != item) continue;
        for (const Size group : groups_of(place)) ++groups[group].hits[n];
      }
    }
  }

  findings.by_period.clear();
  for (Size n = 0; n < std::ssize(groups); ++n) {
    std::vector<PickGroup>& all = n < first_of_items
                                      ? findings.by_users
                                      : (n < first_of_periods ? findings.by_items : findings.by_period);
    auto own = std::ranges::find(all, groups[n].name, &PickGroup::name);
    if (own == all.end()) own = all.insert(own, {groups[n].name, 0, std::vector<Size>(contenders.size())});
    own->picks += holdout.ranks().sum(groups[n].picks);
    holdout.ranks().reduce(groups[n].hits);
    std::ranges::transform(own->hits, groups[n].hits, own->hits.begin(), std::plus());
  }
}

}  // namespace drrec
