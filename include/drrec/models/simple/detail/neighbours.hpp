#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "drrec/backend/cpu/cpu.hpp"
#include "drrec/backend/detail/host_workers.hpp"
#include "drrec/data/log.hpp"
#include "drrec/models/simple/detail/row_sum.hpp"
#include "drrec/registry/description.hpp"

/// What the item-to-item models share: sparse rows that keep only their largest entries, and their form.
namespace drrec::detail {

/// A model with no epochs, which `Fit` computes on the host's threads. If the back end is a GPU, it makes a
/// `Cpu` for that.
template <Description (*Describe)(), Form (*Fit)(Cpu&, const TrainingData&, const Settings&), Backend B>
struct FittedOnHost {
  static Description describe() { return Describe(); }

  FittedOnHost([[maybe_unused]] B& backend, const TrainingData& data, const Settings& settings) {
    if constexpr (std::same_as<B, Cpu>) {
      form = Fit(backend, data, settings);
    } else {
      Cpu cpu;
      form = Fit(cpu, data, settings);
    }
  }

  [[nodiscard]] Form freeze() const { return form; }

  Form form;
};

struct Neighbours {
  std::vector<Index> offsets{0}, items;
  std::vector<float> weights;

  [[nodiscard]] Index rows() const { return static_cast<Index>(offsets.size()) - 1; }
};

/// Appends `count` rows to `out`. fill(row, sum) adds up a row, and only its `most` largest entries are kept.
/// `scale` has a value for each column, by which entries are compared.
inline void append_rows(Cpu& cpu, Index count, const std::vector<float>& scale, Index most, Neighbours& out,
                        const std::function<void(Index, RowSum&)>& fill,
                        const std::function<void(double)>& progress) {
  const auto cols = static_cast<Index>(scale.size());
  most = std::min(most, cols);
  const Index together = std::min(count, std::max((1 << 20) / std::max(most, 1), 1));
  std::vector<RowSum> sums(host_workers(cpu, count), RowSum(cols));
  std::vector<Index> items(Size{together} * most), lengths(together);
  std::vector<float> weights(items.size());
  for (Index first = 0, rows = 0; first < count; first += rows) {
    rows = std::min(together, count - first);
    on_host(cpu, rows, [&](Index n, int worker) {
      fill(first + n, sums[worker]);
      lengths[n] = sums[worker].take(scale.data(), most, &items[Size{n} * most], &weights[Size{n} * most]);
    });
    for (Index n = 0; n < rows; ++n) {
      const Size start = Size{n} * most;
      out.items.insert(out.items.end(), items.begin() + start, items.begin() + start + lengths[n]);
      out.weights.insert(out.weights.end(), weights.begin() + start, weights.begin() + start + lengths[n]);
      out.offsets.push_back(to_index("items x `neighbours`", std::ssize(out.items)));
    }
    progress(1.0 * (first + rows) / count);
  }
}

/// Room for full rows. Memory that shorter rows leave untouched costs nothing.
inline Neighbours room_for(Index items, Index most) {
  Neighbours rows;
  const Size entries = std::min<Size>(Size{items} * std::min(most, items), std::numeric_limits<Index>::max());
  rows.items.reserve(entries);
  rows.weights.reserve(entries);
  return rows;
}

/// Training events with their weights, found by user or by item.
struct WeightedEvents {
  DRREC_COLD WeightedEvents(const TrainingData& data, const Settings& settings)
      : WeightedEvents(data.events, data.weights(settings)) {}

  DRREC_COLD WeightedEvents(Csr own_events, std::vector<float> own_weights)
      : events(std::move(own_events)),
        weights(std::move(own_weights)),
        degrees(column_weights({events, weights})),
        of_item({events.columns().begin(), events.columns().end()}, events.cols()) {
    weights.resize(events.entries(), 1);
    for (Index user = 0; user < events.rows(); ++user) {
      users.insert(users.end(), events.row(user).size(), user);
    }
    for (float& degree : degrees) degree = std::max(degree, 1.F);
  }

  /// Each item's degree to a power.
  [[nodiscard]] DRREC_COLD std::vector<float> item_scales(double power) const {
    std::vector<float> scales = degrees;
    for (float& scale : scales) scale = static_cast<float>(std::pow(scale, power));
    return scales;
  }

  /// Each user's degree to a power.
  [[nodiscard]] DRREC_COLD std::vector<float> user_scales(double power) const {
    std::vector<float> scales(events.rows());
    for (Index e = 0; e < events.entries(); ++e) scales[users[e]] += weights[e];
    for (float& scale : scales) scale = static_cast<float>(std::pow(std::max(scale, 1.F), power));
    return scales;
  }

  Csr events;
  std::vector<float> weights;
  std::vector<float> degrees;  ///< Each item's total weight, and at least 1.
  std::vector<Index> users;    ///< Of each event.
  EventGroups of_item;
};

DRREC_COLD inline void add_rows(Tensors& tensors, const std::string& name, Neighbours rows) {
  tensors.add(name + ".offsets", std::move(rows.offsets));
  tensors.add(name + ".items", std::move(rows.items));
  tensors.add(name + ".weights", std::move(rows.weights));
}

/// The form of a model with these rows. If the events have weights, it keeps them for the users' histories.
DRREC_COLD inline Form neighbours_form(Neighbours rows, WeightedCsr data) {
  Form form{FormKind::item_to_item};
  add_rows(form.tensors, "neighbours", std::move(rows));
  if (std::all_of(data.weights.begin(), data.weights.end(), [](float weight) { return weight == 1; }))
    return form;
  const Span<const Index> offsets = data.events.offsets(), items = data.events.columns();
  add_rows(form.tensors, "user_histories",
           {{offsets.begin(), offsets.end()},
            {items.begin(), items.end()},
            {data.weights.begin(), data.weights.end()}});
  form.tensors.add("item_weights", column_weights(data));
  return form;
}

inline bool is_sequence(const Settings& settings) {
  return family_in(settings) == Family::sequence;
}

DRREC_COLD inline Option neighbours_option(Index usual) {
  return {.name = "neighbours",
          .value = usual,
          .help = "The most items that are kept as one item's neighbours",
          .range = {1},
          .search = {50, 100, 200, 500, 1000}};
}

DRREC_COLD inline Option user_damping_option(double usual) {
  return {.name = "user_damping",
          .value = usual,
          .help = "A user's pairs of items count their degree to the power of minus this",
          .range = {0, 2},
          .search = {0, 0.3, 0.6, 1, 1.3}};
}

/// The options by which training makes the form smaller.
DRREC_COLD inline void add_size_options(std::vector<Option>& options) {
  options.push_back(
      {.name = "kept",
       .value = 0,
       .help =
           "Keep only the neighbours that lists need most, this many for an item on average; 0 keeps all"});
  options.push_back(storage_option());
}

/// The options that the item-to-item form reads when it serves.
DRREC_COLD inline void add_serving_options(std::vector<Option>& options, double damping,
                                           double history_damping) {
  options.push_back({.name = "damping",
                     .value = damping,
                     .help = "Each item's score is divided by its number of events to this power",
                     .range = {-2, 2},
                     .serving_step = [](const Settings&) { return 0.15; }});
  options.push_back({.name = "trend",
                     .value = 0.0,
                     .help = "Each item's score is multiplied by its events' mean weight to this power",
                     .range = {-4, 4},
                     .applies = [](const Settings& s) { return s["half_life"] != no_decay; },
                     .serving_step = [](const Settings&) { return 0.2; }});
  options.push_back({.name = "history_damping",
                     .value = history_damping,
                     .help = "Each item of the history counts its degree to the power of minus this",
                     .range = {-2, 2},
                     .serving_step = [](const Settings&) { return 0.2; }});
  options.push_back({.name = "recency",
                     .value = 0.0,
                     .help = "The nth item from the end of a sequence counts n to the power of minus this",
                     .range = {0, 8},
                     .worth_searching = is_sequence,
                     .serving_step = [](const Settings&) { return 0.3; }});
}

/// The bytes of the rows, if they are as long as the events allow.
inline double neighbours_memory(const Settings& settings, const Csr& events) {
  const double items = events.cols(), pairs = 1.0 * events.entries() * events.entries() / events.rows();
  return 24.0 * events.entries() +
         8 * std::min(items * std::min(items, settings["neighbours"].as<double>()), pairs);
}

}  // namespace drrec::detail
