#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>
#include <vector>

#include "drrec/core/detail/half.hpp"
#include "drrec/forms/item_to_item.hpp"

/// Making a form smaller, as the options `kept` and `storage` ask. docs/model-file.md has the method.
namespace drrec::detail {

/// Ranks all entries of an item-to-item form by how much the lists need them.
class NeighbourPruner {
 public:
  using Rank = std::function<Rankings(const Queries&, Index k)>;

  /// `events` is what the form was fitted on, and `rank` serves it.
  DRREC_COLD NeighbourPruner(const Settings& settings, Form form, const Csr& events, const Rank& rank)
      : form_(std::move(form)),
        rows_(form_.tensors, "neighbours", events.cols()),
        needs_(rows_.columns.size()) {
    constexpr Index always = 10;  // These serve the lists of similar items.
    const std::vector<Index> counts = events.column_counts();
    const SparseScorer scorer(settings, form_, events.rows(), counts);
    const Span<const float> recent = item_values(form_, "item_weights");
    mark_listed(events, rank);
    for (Index item = 0; item < events.cols(); ++item) {
      const float uses = std::sqrt(1 + (recent.empty() ? static_cast<float>(counts[item]) : recent[item]));
      for (Index e = rows_.offsets[item]; e < rows_.offsets[item + 1]; ++e) {
        const float size = std::abs(scorer.added_score(item, rows_.columns[e], rows_.weights[e]));
        needs_[e] = e - rows_.offsets[item] < always ? infinity<float> : size * uses * (1 + 7 * needs_[e]);
      }
    }
  }

  /// The form with about `kept` neighbours for each item, on average.
  [[nodiscard]] DRREC_COLD Form pruned(Index kept) const {
    const Size items = rows_.offsets.size() - 1, most = kept * items;
    if (most >= std::ssize(needs_)) return form_;
    std::vector<float> order = needs_;
    std::nth_element(order.begin(), order.begin() + most, order.end(), std::greater());
    const float least = std::min(order[most], std::numeric_limits<float>::max());
    std::vector<Index> offsets{0}, columns;
    std::vector<float> weights;
    for (Size item = 0; item < items; ++item) {
      for (Index e = rows_.offsets[item]; e < rows_.offsets[item + 1]; ++e) {
        if (needs_[e] < least) continue;
        columns.push_back(rows_.columns[e]);
        weights.push_back(rows_.weights[e]);
      }
      offsets.push_back(static_cast<Index>(columns.size()));
    }
    Form form = form_;
    form.tensors.add("neighbours.offsets", std::move(offsets));
    form.tensors.add("neighbours.items", std::move(columns));
    form.tensors.add("neighbours.weights", std::move(weights));
    return form;
  }

 private:
  /// Sets `needs_` to 1 for each entry that adds to an item near the top of some user's list.
  DRREC_COLD void mark_listed(const Csr& events, const Rank& rank) {
    constexpr Index together = 1 << 17, depth = 50;
    std::vector<Index> listed_for(events.cols(), no_index);
    for (Index first = 0, count = 0; first < events.rows(); first += count) {
      count = std::min(together, events.rows() - first);
      Queries users = Queries::over(events.cols());
      for (Index user = first; user < first + count; ++user)
        users.add(user, events.row(user), events.row(user));
      const Csr lists = rank(users, depth).items;
      for (Index user = first; user < first + count; ++user) {
        for (const Index item : lists.row(user - first)) listed_for[item] = user;
        for (const Index item : events.row(user)) {
          for (Index e = rows_.offsets[item]; e < rows_.offsets[item + 1]; ++e) {
            if (listed_for[rows_.columns[e]] == user) needs_[e] = 1;
          }
        }
      }
    }
  }

  Form form_;
  SparseRows rows_;
  std::vector<float> needs_;
};

/// Rounds the matrices and the neighbours' weights to 16 bits, which a file then stores them in. An array
/// stays as it is if a value is too large for that, or over 1% are so small that they would keep under 6
/// bits.
DRREC_COLD inline Form in_16_bits(Form form) {
  const Tensors whole = form.tensors;
  for (const Tensor& tensor : whole.all()) {
    if (tensor.dtype != dtype_of<float>() ||
        (tensor.shape.size() != 2 && tensor.name != "neighbours.weights"))
      continue;
    const Span<const float> given = elements_of<float>(tensor);
    const auto too_small = [](float value) { return value != 0 && std::abs(value) < 0x1p-18F; };
    if (100 * std::ranges::count_if(given, too_small) > given.size() ||
        std::ranges::any_of(given, [](float value) { return !(std::abs(value) <= largest_half); }))
      continue;
    std::vector<float> values(given.size());
    std::ranges::transform(given, values.begin(), [](float value) { return from_half(to_half(value)); });
    form.tensors.add(tensor.name, std::move(values), tensor.shape);
  }
  return form;
}

/// A freshly fitted form, as its settings want it kept.
DRREC_COLD inline Form compacted(const Settings& settings, Form form, const Csr& events,
                                 const std::function<Rankings(const Form&, const Queries&, Index)>& rank) {
  const auto kept = static_cast<Index>(settings.number_or("kept", 0));
  if (kept > 0 && form.kind == FormKind::item_to_item &&
      form.tensors.get<Index>("neighbours.items").size() > Size{kept} * events.cols())
    form = NeighbourPruner(settings, form, events, [&](const Queries& users, Index k) {
             return rank(form, users, k);
           }).pruned(kept);
  return has_16_bits(settings) ? in_16_bits(std::move(form)) : form;
}

}  // namespace drrec::detail
