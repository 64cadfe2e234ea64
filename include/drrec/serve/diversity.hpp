#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string_view>
#include <vector>

#include "drrec/data/item_names.hpp"
#include "drrec/serve/trained_model.hpp"

namespace drrec {

/// Makes lists less alike, by ComiRec's greedy rule (Cen et al., 2020). The next item is the candidate i with
/// the largest
///
///   score(i) + strength x the sum, over the items j already listed, of unlike(i, j)
///
/// The candidates' scores are first scaled to run from 0 to 1, so that a strength means the same for every
/// model. With categories, unlike is 1 unless both items are of one category. Otherwise it is 1 minus the
/// cosine of their vectors.
class Diversity {
 public:
  /// `model` and `categories` must outlive it. Without categories, it takes any that the model's table has. A
  /// strength of 0 leaves lists as they are.
  DRREC_COLD Diversity(const TrainedModel& model, double strength, const ItemNames* categories = nullptr)
      : ids_(model.ids.items),
        strength_(strength),
        categories_(categories != nullptr && categories->has_categories() ? categories : nullptr) {
    if (categories_ == nullptr && model.table && model.table->has_categories())
      categories_ = model.table.get();
    detail::require_between("diversity", strength, 0, 1e3);
    if (strength == 0 || categories_ != nullptr) return;
    const Form& form = model.form();
    detail::require<OptionError>(
        form.dim() > 0,
        "this model has no item vectors, so `diversity` needs `names` with a column of categories");
    vectors_ = form.with_vectors().tensors.matrix("item_vectors");
  }

  /// How many items to rank for a list of k.
  [[nodiscard]] Index candidates(Index k) const {
    if (strength_ == 0) return k;
    detail::require_count("k", k, 1);
    detail::require<OptionError>(k <= longest, "with `diversity`, `k` must be at most ", longest, ", not ",
                                 k);
    return std::max(5 * k, 100);
  }

  /// Chooses k of each list. They keep their scores, which then need not fall.
  [[nodiscard]] DRREC_COLD Rankings choose(Rankings ranked, Index k) const {
    if (strength_ == 0) return ranked;
    Rankings lists{Csr(ranked.items.cols()), {}};
    std::vector<Index> list;
    for (Index q = 0; q < ranked.items.rows(); ++q) {
      const double* scores = ranked.scores.data() + ranked.items.offsets()[q];
      list.clear();
      for (const Index place : greedy_order(ranked.items.row(q), scores, k)) {
        list.push_back(ranked.items.row(q)[place]);
        lists.scores.push_back(scores[place]);
      }
      lists.items.push_row(list);
    }
    return lists;
  }

 private:
  static constexpr Index longest = 1000;

  [[nodiscard]] double dot(Index a, Index b) const {
    return std::transform_reduce(vectors_.row(a), vectors_.row(a) + vectors_.cols(), vectors_.row(b), 0.F);
  }

  [[nodiscard]] DRREC_COLD std::vector<Index> greedy_order(Span<const Index> items, const double* scores,
                                                           Index k) const {
    const auto count = static_cast<Index>(items.size());
    std::vector<double> gains(count), lengths(count);
    std::vector<std::string_view> kinds(count);
    for (Index n = 0; n < count; ++n) {
      const double range = scores[0] - scores[count - 1];
      gains[n] = range > 0 ? (scores[n] - scores[count - 1]) / range : 0;
      if (categories_ != nullptr) {
        kinds[n] = categories_->category(ids_.id(items[n]));
      } else {
        lengths[n] = std::sqrt(dot(items[n], items[n]) + 1e-24);
      }
    }
    const auto likeness = [&](Index a, Index b) -> double {
      if (categories_ != nullptr) return !kinds[a].empty() && kinds[a] == kinds[b] ? 1 : 0;
      return dot(items[a], items[b]) / (lengths[a] * lengths[b]);
    };
    std::vector<Index> order, left(count);
    std::iota(left.begin(), left.end(), 0);
    while (std::ssize(order) < std::min(k, count)) {
      const auto best =
          std::max_element(left.begin(), left.end(), [&](Index a, Index b) { return gains[a] < gains[b]; });
      order.push_back(*best);
      left.erase(best);
      for (const Index n : left) gains[n] += strength_ * (1 - likeness(n, order.back()));
    }
    return order;
  }

  const IdMap& ids_;
  double strength_;
  const ItemNames* categories_;
  MatrixView<const float> vectors_;
};

}  // namespace drrec
