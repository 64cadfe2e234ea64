#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "drrec/core/detail/random.hpp"
#include "drrec/forms/form.hpp"

/// How a form with vectors grows to new users and items. The other forms are fitted again.
namespace drrec::detail {

/// For each item from `known` on, the known items that were picked shortly before or after it.
DRREC_COLD inline Csr neighbours_of_new_items(const Csr& events, Index known) {
  constexpr Size reach = 10;
  std::vector<Index> items, neighbours;
  for (Index user = 0; user < events.rows(); ++user) {
    const Span<const Index> row = events.row(user);
    for (Size n = 0; n < row.size(); ++n) {
      for (Size m = std::max<Size>(n - reach, 0); row[n] >= known && m < std::min(n + reach + 1, row.size());
           ++m) {
        if (row[m] >= known) continue;
        items.push_back(row[n] - known);
        neighbours.push_back(row[m]);
      }
    }
  }
  return Csr::from_pairs(events.cols() - known, known, items, neighbours);
}

/// Appends to a matrix the mean of the rows of `source` that each row of `picks` names, from `first` on. A
/// row that names none gets small random values, since a cosine has no gradient at 0.
DRREC_COLD inline void append_means(Tensors& tensors, const std::string& name, MatrixView<const float> source,
                                    const Csr& picks, Index first, std::uint64_t seed) {
  const MatrixView<const float> old = tensors.matrix(name, no_index, source.cols());
  const Size width = old.cols(), rows = Size{old.rows()} + picks.rows() - first;
  std::vector<float> values(old.data(), old.data() + old.rows() * width);
  values.resize(rows * width);
  const Random random(seed, Purpose::initial_values);
  for (Index r = first; r < picks.rows(); ++r) {
    const Size start = (Size{old.rows()} + r - first) * width;
    const auto count = static_cast<float>(picks.row(r).size());
    for (const Index pick : picks.row(r)) {
      for (Size c = 0; c < width; ++c) values[start + c] += source.row(pick)[c] / count;
    }
    for (Size c = 0; count == 0 && c < width; ++c)
      values[start + c] = static_cast<float>(0.01 * random.normal(start + c));
  }
  tensors.add(name, std::move(values), {rows, width});
}

/// The form with a row for each user and item of `events`, in each matrix named item_X and in its user_X. A
/// new item gets the mean of the items that were picked around it, and a new user the mean of their items.
DRREC_COLD inline Form grown(Form form, const Csr& events, Index known_users, Index known_items,
                             std::uint64_t seed) {
  const Csr neighbours = neighbours_of_new_items(events, known_items);
  const Tensors old = form.tensors;
  for (const Tensor& tensor : old.all()) {
    if (!tensor.name.starts_with("item_") || tensor.shape.size() != 2) continue;
    append_means(form.tensors, tensor.name, old.matrix(tensor.name, known_items), neighbours, 0, seed);
    const std::string of_users = "user_" + tensor.name.substr(5);
    if (old.contains(of_users))
      append_means(form.tensors, of_users, form.tensors.matrix(tensor.name), events, known_users, seed + 1);
  }
  return form;
}

}  // namespace drrec::detail
