#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "drrec/graph/propagation.hpp"
#include "drrec/models/simple/detail/neighbours.hpp"
#include "drrec/ops/truncated_svd.hpp"

/// ChebyCF (Kim et al., 2025): a low-pass filter over the graph of users and items. docs/simple-models.md has
/// the equations.
namespace drrec {
namespace detail {

/// As in the authors' code, the response is sampled at other nodes than the polynomials are, and is rounded.
DRREC_COLD inline std::vector<double> chebyshev_coefficients(Index order, double flatness) {
  const auto rounded = [](double x) { return std::round(1000 * x) / 1000; };
  std::vector<double> coefficients(order + 1);
  for (Index j = 0; j <= order; ++j) {
    const double z = rounded(-std::cos(std::numbers::pi * j / order)),
                 angle = std::numbers::pi * (1 - (j + 0.5) / (order + 1));
    const double response = rounded(0.5 - std::copysign(std::pow(std::abs(z), flatness), z) / 2);
    for (Index k = 0; k <= order; ++k)
      coefficients[k] += (k > 0 ? 2 : 1) * response * std::cos(k * angle) / (order + 1);
  }
  return coefficients;
}

/// The leading right singular vectors of the normalised matrix.
DRREC_COLD inline Matrix<float, Cpu> leading_vectors(Cpu& cpu, const WeightedEvents& pairs, Index rank) {
  const std::vector<float> of_user = pairs.user_scales(-0.5), of_item = pairs.item_scales(-0.5);
  std::vector<float> values = pairs.weights;
  for (Index e = 0; e < std::ssize(values); ++e)
    values[e] *= of_user[pairs.users[e]] * of_item[pairs.events.columns()[e]];
  return ops::truncated_svd(cpu, ops::SparseMatrix<Cpu>(cpu, pairs.events, values), {rank, rank / 8 + 8, 6})
      .right;
}

/// Offers a column to `sum`, without most of the entries that are too small to be among the `most` largest.
inline void add_largest(Rows<const float> block, Index column, const std::vector<float>& scales, Index most,
                        RowSum& sum) {
  constexpr Index stride = 16;
  const auto add_above = [&](float least, Index step) {
    for (Size item = 0; item < block.rows(); item += step) {
      const float value = block.row(static_cast<Index>(item))[column];
      if (std::abs(value) * scales[item] > least) sum.add(static_cast<Index>(item), value);
    }
  };
  const auto clear = [&] { sum.keep_if([](Index /*item*/, float /*value*/) { return false; }); };
  add_above(0, stride);
  const float least = sum.size_at(scales.data(), 5 * most / (4 * stride) + 8);
  clear();
  add_above(least, 1);
  if (sum.size() >= most || least == 0) return;
  clear();
  add_above(0, 1);
}

/// Applies the filter to blocks of unit vectors, and keeps each one's largest entries.
inline Form fit_chebyshev(Cpu& cpu, const TrainingData& data, const Settings& settings) {
  constexpr Index width = 64;
  const std::vector<float> weights = data.weights(settings);
  const WeightedEvents pairs(data.events.without_repeats(),
                             with_mean_one(merged_repeats(data.events, weights, 0)));
  const Index items = pairs.events.cols(), most = std::min(settings["neighbours"].as<Index>(), items);
  const auto ideal = settings["ideal_pass"].as<float>();
  const Index rank =
      ideal > 0 ? std::min(settings["rank"].as<Index>(), std::min(items, pairs.events.rows()) / 8) : 0;
  data.progress(0);
  const Matrix<float, Cpu> vectors = rank > 0 ? leading_vectors(cpu, pairs, rank) : Matrix<float, Cpu>();
  const NormalizedAdjacency graph(
      cpu, WeightedCsr{pairs.events, weights.empty() ? Span<const float>() : pairs.weights});
  const std::vector<double> coefficients =
      chebyshev_coefficients(settings["degree"].as<Index>(), settings["flatness"].as<double>());
  const std::vector<float> scales = pairs.item_scales(0.4);
  const double start = rank > 0 ? 0.12 : 0;  // About the share of the time that the singular vectors take.
  Propagation propagation(cpu);
  Matrix<float, Cpu> units(cpu, items, width), block(cpu, items, width), own(cpu, width, rank);
  Neighbours rows = room_for(items, most);
  for (Index first = 0, count = 0; first < items; first += count) {
    count = std::min(width, items - first);
    for (Index n = 0; n < count; ++n) units.view().row(first + n)[n] = 1;
    propagation.chebyshev(graph, coefficients, units, block);
    for (Index n = 0; n < count; ++n) units.view().row(first + n)[n] = 0;
    if (rank > 0) {
      ops::scale(cpu, ideal, vectors.view().middle_rows(first, count), own.view().middle_rows(0, count));
      ops::multiply(cpu, vectors, own, block, {.transpose_b = true, .write = Write::add});
    }
    append_rows(
        cpu, count, scales, most, rows,
        [&](Index n, RowSum& sum) { add_largest(block, n, scales, most, sum); },
        [&](double /*done*/) { data.progress(start + (1 - start) * (first + count) / items); });
  }
  return neighbours_form(std::move(rows), {data.events, weights});
}

DRREC_COLD inline Description describe_chebyshev() {
  std::vector<Option> options{
      family_option(),
      half_life_option(),
      {.name = "flatness",
       .value = 1.5,
       .help = "A larger value passes the middle frequencies more evenly",
       .range = {0.1, 100},
       .search = {1.5, 4, 10}},
      {.name = "ideal_pass",
       .value = 0.2,
       .help = "The weight of the lowest frequencies, which pass whole",
       .range = {0, 1e3}},
      {.name = "rank",
       .value = 256,
       .help = "The number of those frequencies",
       .range = {1, 4096},
       .applies = [](const Settings& s) { return s["ideal_pass"] != 0; }},
      {.name = "degree", .value = 8, .help = "The degree of the polynomial", .range = {1, 30}},
      repeats_option(),
      neighbours_option(500)};
  options.back().search.clear();  // A fit is slow, and longer rows gain nothing.
  add_size_options(options);
  add_serving_options(options, -0.4, 0.4);
  return {.name = "chebyshev",
          .title = "Chebyshev filter",
          .help = "A low-pass filter over the graph of users and items",
          .family = std::nullopt,
          .options = std::move(options),
          .starting_points = {{}},
          .memory =
              [](const Settings& settings, const Csr& events) {
                return neighbours_memory(settings, events) +
                       sizeof(float) * 128.0 * (events.rows() + events.cols());
              },
          .alternatives = std::vector<Alternative>(1)};
}

}  // namespace detail

/// The model `chebyshev`, for a `Registry`. It is ChebyCF (Kim et al., 2025) as an item-to-item model.
template <Backend B>
using ChebyshevFilter = detail::FittedOnHost<detail::describe_chebyshev, detail::fit_chebyshev, B>;

}  // namespace drrec
