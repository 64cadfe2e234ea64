#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "drrec/core/view.hpp"

namespace drrec {

/// The distribution of degrees (events per user, or per item). Users or items with no events are ignored.
class Degrees {
 public:
  /// `owners` has the user, or the item, of each event.
  Degrees(Span<const Index> owners, Index count)
      : sorted_(std::max(count, 0)), total_(static_cast<double>(owners.size())) {
    detail::require(!owners.empty(), "Degrees: there are no events");
    detail::require_indices("Degrees: owners", owners, 0, count);
    for (const Index owner : owners) ++sorted_[owner];
    std::erase(sorted_, 0);
    std::ranges::sort(sorted_);
  }

  /// The smallest degree that a fraction `share` of the users or items do not exceed.
  [[nodiscard]] Index quantile(double share) const { return sorted_[count_of(share) - 1]; }

  /// The fraction of all events that belong to the top `share` of users or items by degree.
  [[nodiscard]] double top_share(double share) const {
    return std::accumulate(sorted_.end() - count_of(share), sorted_.end(), 0.0) / total_;
  }

  /// The Gini coefficient: 0 if all degrees are equal, and near 1 if one has nearly all the events.
  [[nodiscard]] double gini() const {
    const auto count = static_cast<double>(sorted_.size());
    double sum = 0, rank = 0;
    for (const Index degree : sorted_) sum += (2 * ++rank - count - 1) * degree;
    return sum / (count * total_);
  }

 private:
  [[nodiscard]] Size count_of(double share) const {
    detail::require_between("share", share, 0, 1);
    return std::max<Size>(1,
                          static_cast<Size>(std::ceil(share * static_cast<double>(sorted_.size()) - 1e-6)));
  }

  std::vector<Index> sorted_;
  double total_;
};

}  // namespace drrec
