#pragma once

#include <array>
#include <vector>

#include "drrec/eval/metrics.hpp"

namespace drrec::detail {

/// One model's metrics over several periods. A user who comes back is no new sample, so their periods are
/// added up, and a bootstrap draws them together.
class PooledMetrics {
 public:
  /// `user` is the same number in every period.
  void add(Index user, const UserMetrics& own) {
    if (user >= std::ssize(sums_)) sums_.resize(Size{user} + 1);
    for (const auto metric : all) sums_[user].*metric += own.*metric;
    ++lists_;
  }

  /// Each user's sums, scaled so that their mean is the mean over all lists.
  [[nodiscard]] std::vector<UserMetrics> each_user() const {
    std::vector<UserMetrics> scaled = sums_;
    for (UserMetrics& own : scaled) {
      for (const auto metric : all)
        own.*metric *= static_cast<double>(sums_.size()) / static_cast<double>(lists_);
    }
    return scaled;
  }

  /// The means over all lists, which were cut at `k`.
  [[nodiscard]] Metrics means(Index k) const {
    UserMetrics mean;
    for (const UserMetrics& own : sums_) {
      for (const auto metric : all) mean.*metric += own.*metric / static_cast<double>(lists_);
    }
    return {k, mean.ndcg, mean.recall, mean.precision, mean.hit, 0, {}, {}, {}};
  }

 private:
  static constexpr std::array all{&UserMetrics::ndcg, &UserMetrics::recall, &UserMetrics::precision,
                                  &UserMetrics::hit};

  std::vector<UserMetrics> sums_;
  Size lists_ = 0;
};

}  // namespace drrec::detail
