#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "drrec/data/split.hpp"

namespace drrec {

/// How far the test events' distribution over items, q, is from the training events', p.
struct ShiftSize {
  double total_variation = 0;  ///< The sum of |p - q|, halved.
  /// The sum of q log(q / p), after adding half an event to each item in both distributions.
  double kl_divergence = 0;
};

/// Measures the shift of a split, with `parts` as `split_log` returns them. Validation events are ignored.
/// Throws unless there are both training and test events.
inline ShiftSize shift_size(const Log& log, const std::vector<Part>& parts) {
  detail::require_log(log);
  detail::require(std::ssize(parts) == log.size(), "shift_size: there must be a part for each event");
  std::vector<std::array<double, 2>> counts(log.item_count);
  std::array<double, 2> totals{};
  for (Index e = 0; e < log.size(); ++e) {
    if (parts[e] == Part::valid) continue;
    const int side = parts[e] == Part::test ? 1 : 0;
    ++counts[log.items[e]][side];
    ++totals[side];
  }
  detail::require(totals[0] > 0 && totals[1] > 0,
                  "shift_size: there must be training events and test events");
  std::erase(counts, std::array<double, 2>{});
  const double added = 0.5 * static_cast<double>(counts.size());
  ShiftSize size;
  for (const auto& [train, test] : counts) {
    size.total_variation += std::abs(train / totals[0] - test / totals[1]) / 2;
    const double p = (train + 0.5) / (totals[0] + added), q = (test + 0.5) / (totals[1] + added);
    size.kl_divergence += q * std::log(q / p);
  }
  return size;
}

/// The shift due to sampling noise alone. It is measured on a random split whose parts have as many events as
/// those of `parts`, or as many users if `options` splits by user.
inline ShiftSize chance_shift_size(const Log& log, const std::vector<Part>& parts,
                                   const SplitOptions& options) {
  detail::require_log(log);
  detail::require(std::ssize(parts) == log.size(), "chance_shift_size: there must be a part for each event");
  const detail::Random random(options.seed, detail::Purpose::split, 2);
  std::vector<Part> shuffled(log.size());
  if (options.shift != Shift::user_group && !(options.shift == Shift::random && options.by_user)) {
    for (Index e = 0; e < log.size(); ++e) shuffled[e] = parts[random.permuted(e, log.size())];
    return shift_size(log, shuffled);
  }
  std::vector<Part> of_user(log.user_count);
  for (Index e = 0; e < log.size(); ++e) of_user[log.users[e]] = parts[e];
  const std::vector<Index> users = detail::users_with_events(log);
  const auto count = static_cast<Index>(users.size());
  shuffled.resize(log.user_count);
  for (Index k = 0; k < count; ++k) shuffled[users[k]] = of_user[users[random.permuted(k, count)]];
  return shift_size(log, detail::parts_of_events(shuffled, log.users));
}

}  // namespace drrec
