#pragma once

#include <array>

#include "drrec/backend/cpu/detail/hsic_series.hpp"
#include "drrec/backend/cpu/detail/team.hpp"
#include "drrec/backend/detail/hsic_sums.hpp"

namespace drrec::detail::cpu {

/// One sample from its kernel entries, a pack of columns at a time. `earlier` has room for two packs a
/// coordinate.
template <std::floating_point T>
void hsic_of_sample(const WithinSampleHsic<T>& task, Index sample, Pack<T>* earlier) {
  using P = Pack<T>;
  const Index n = task.vectors.cols();
  const P rate = -task.weights[sample] * task.weights[sample] * task.inverse_sigma_squared;
  PairSums<P> entries{T(0), T(0)}, columns{T(0), T(0)};
  std::array<T, most_interests> total_k{}, total_g{};
  each_pack<T>(n, [&](auto at) {
    PairSums<P> strip{T(0), T(0)};
    P earlier_column_k = T(0), earlier_column_g = T(0);
    for (Index j = 0; j < task.interests; ++j) {
      const T* m = task.vectors.row(sample * task.interests + j);
      const P here = at(m);
      P column_k = T(0), column_g = T(0);
      const auto over_rows = [&](auto use) {
        for (Size a = 0; a < n; ++a) {
          const P difference = here - m[a];
          const P distance = at.valid_or(difference * difference, 0);
          const P kernel = exp(rate * distance);
          const P k = kernel - T(1), g = distance * kernel;
          column_k = column_k + k;
          column_g = column_g + g;
          use(k, g, earlier[2 * a], earlier[2 * a + 1]);
        }
      };
      if (j == 0) {
        over_rows([](P k, P g, P& first_k, P& first_g) { first_k = k, first_g = g; });
      } else if (j < task.interests - 1) {
        over_rows([&](P k, P g, P& earlier_k, P& earlier_g) { strip.add(k, g, earlier_k, earlier_g); });
      } else {  // By value: nothing reads the last interest's totals.
        over_rows([&](P k, P g, P earlier_k, P earlier_g) { strip.add(k, g, earlier_k, earlier_g); });
      }
      columns.add(column_k, column_g, earlier_column_k, earlier_column_g);
      total_k[j] += column_k.sum();
      total_g[j] += column_g.sum();
    }
    entries = {entries.value + strip.value, entries.slope + strip.slope};
  });
  PairSums<T> totals{0, 0};
  T earlier_k = 0, earlier_g = 0;
  for (Index j = 0; j < task.interests; ++j) totals.add(total_k[j], total_g[j], earlier_k, earlier_g);
  finish_hsic(task, sample, {entries.value.sum(), entries.slope.sum()},
              {columns.value.sum(), columns.slope.sum()}, totals);
}

template <std::floating_point T>
void hsic(const Team& team, Scratch& scratch, const WithinSampleHsic<T>& task) {
  const Size n = task.vectors.cols();
  const Size packs = std::max(2 * n, ceil_div(HsicSeries<T>::room(task), Pack<T>::size));
  auto* rooms = scratch.get<Pack<T>>(packs * team.threads());
  team.run_ranges(task.samples, task.interests * n * n, [&](Size first, Size last, int thread) {
    Pack<T>* room = rooms + packs * thread;
    for (auto s = static_cast<Index>(first); s < last; ++s) {
      if (const HsicSeries<T> series(task, s); series.pays()) {
        series.run(reinterpret_cast<T*>(room));
      } else {
        hsic_of_sample(task, s, room);
      }
    }
  });
}

}  // namespace drrec::detail::cpu
