#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "drrec/models/simple/detail/neighbours.hpp"

/// The walk from an item, through its users, to their other items. docs/simple-models.md has the equations.
namespace drrec {
namespace detail {

struct WalkOptions {
  Index neighbours = 200, window = 1000;
  double user_damping = 1, distance_decay = 0, backward = 1, power = 1, second_step = 0, third_step = 0;
};

/// Each item's largest co-occurrences. A user links only events within the window, which bounds the time for
/// a hub.
inline Neighbours co_occurrences(Cpu& cpu, const WeightedEvents& data, const WalkOptions& o,
                                 const std::function<void(double)>& progress) {
  const Index items = data.events.cols(), window = std::min(o.window, data.events.entries());
  std::vector<float> kernel(2 * Size{window} + 1, o.distance_decay == 0 ? 1.F : 0.F);
  for (Size distance = 1; distance <= window; ++distance) {
    const double weight = std::pow(static_cast<double>(distance), -o.distance_decay);
    kernel[window + distance] = static_cast<float>(weight);
    kernel[window - distance] = static_cast<float>(weight * o.backward);
  }
  const std::vector<float> of_user = data.user_scales(-o.user_damping), roots = data.item_scales(-0.5);
  const Span<const Index> offsets = data.events.offsets(), columns = data.events.columns();
  const auto count_pairs = [&](Index item, RowSum& sum) {
    const Span<const Index> events = data.of_item[item];
    const float* weights = data.weights.data();
    // An item's events lie all over the log, so they are first asked for together.
    for (const Index e : events) {
      for (Size near = std::max(e - 16, 0); near < std::min<Size>(Size{e} + 17, columns.size()); near += 16) {
        __builtin_prefetch(&columns[near]);
        __builtin_prefetch(weights + near);
      }
      __builtin_prefetch(&offsets[data.users[e]]);
      __builtin_prefetch(&of_user[data.users[e]]);
    }
    for (const Index e : events) {
      const Index user = data.users[e];
      const float own = weights[e] * of_user[user];
      const Index last = e + std::min(window, offsets[user + 1] - 1 - e);
      for (Index other = std::max(offsets[user], e - window); other <= last; ++other)
        sum.add(columns[other], own * weights[other] * kernel[Size{other} - e + window]);
    }
  };
  Neighbours rows = room_for(items, o.neighbours);
  append_rows(cpu, items, roots, o.neighbours, rows, count_pairs, progress);
  return rows;
}

/// N: the co-occurrences, normalised by both items' degrees, raised to a power, and scaled so that a step
/// keeps the total weight. Trials that have the same co-occurrences count them once.
inline Neighbours first_step(Cpu& cpu, const WeightedEvents& data, const WalkOptions& o, Memo* memo,
                             const std::function<void(double)>& progress) {
  const auto count = [&] { return co_occurrences(cpu, data, o, progress); };
  const auto key = [&] {
    std::string text = sentence("co-occurrences ", data.events.entries(), ' ',
                                std::hash<std::string_view>()(bytes_of<float>(data.weights)));
    for (const double option :
         {1.0 * o.neighbours, 1.0 * o.window, o.user_damping, o.distance_decay, o.backward})
      text += sentence(' ', Value(option).text());
    return text;
  };
  Neighbours rows = memo != nullptr ? memo->recall(key(), count) : count();
  const Index items = data.events.cols();
  const std::vector<float> roots = data.item_scales(-0.5);
  std::vector<double> totals(items);
  on_host(cpu, items, [&](Index item, int /*worker*/) {
    for (Index e = rows.offsets[item]; e < rows.offsets[item + 1]; ++e) {
      const float both = roots[item] * roots[rows.items[e]], plain = rows.weights[e] * both;
      rows.weights[e] = o.power == 1 ? plain : std::pow(plain, static_cast<float>(o.power));
      totals[item] += rows.weights[e] / both;
    }
  });
  double before = 0, after = 0;
  for (Index item = 0; item < items; ++item) {
    before += data.of_item[item].empty() ? 0 : data.degrees[item];
    after += totals[item];
  }
  const auto scale = static_cast<float>(after > 0 ? before / after : 0);
  for (float& weight : rows.weights) weight *= scale;
  return rows;
}

/// own N + further N x. Only the largest entries of each row of N lead on, since the rest add little.
inline Neighbours one_step_more(Cpu& cpu, const Neighbours& n, double own, double further,
                                const Neighbours& x, Index most,
                                const std::function<void(double)>& progress) {
  constexpr Index most_followed = 100;
  const auto add_row = [](RowSum& sum, const Neighbours& rows, Index row, double scale) {
    const auto factor = static_cast<float>(scale);
    for (Index e = rows.offsets[row]; e < rows.offsets[row + 1]; ++e)
      sum.add(rows.items[e], factor * rows.weights[e]);
  };
  const auto fill = [&](Index item, RowSum& sum) {
    add_row(sum, n, item, own);
    const Index first = n.offsets[item], count = std::min(n.offsets[item + 1] - first, most_followed);
    for (Index e = first; e < first + count; ++e) add_row(sum, x, n.items[e], further * n.weights[e]);
  };
  Neighbours rows = room_for(n.rows(), most);
  append_rows(cpu, n.rows(), std::vector<float>(n.rows(), 1), most, rows, fill, progress);
  return rows;
}

DRREC_COLD inline Form fit_walk(Cpu& cpu, const TrainingData& training, const Settings& s) {
  const WalkOptions o{s["neighbours"].as<Index>(),    s["window"].as<Index>(),
                      s["user_damping"].as<double>(), s["distance_decay"].as<double>(),
                      s["backward"].as<double>(),     s["power"].as<double>(),
                      s["second_step"].as<double>(),  s["third_step"].as<double>()};
  const WeightedEvents data(training, s);
  const int passes = o.third_step != 0 ? 3 : (o.second_step != 0 ? 2 : 1);
  const auto pass = [&](int number) {
    return [&, number](double done) { training.progress((number + done) / passes); };
  };
  Neighbours rows = first_step(cpu, data, o, training.memo, pass(0));
  if (passes == 2) rows = one_step_more(cpu, rows, 1, o.second_step, rows, o.neighbours, pass(1));
  if (passes == 3) {
    const Neighbours later =
        one_step_more(cpu, rows, o.second_step, o.third_step, rows, o.neighbours, pass(1));
    rows = one_step_more(cpu, rows, 1, 1, later, o.neighbours, pass(2));
  }
  // The normalisation is undone, because serving applies one of its own that can be tuned.
  const std::vector<float> roots = data.item_scales(0.5);
  for (Index item = 0; item < rows.rows(); ++item) {
    for (Index e = rows.offsets[item]; e < rows.offsets[item + 1]; ++e)
      rows.weights[e] *= roots[item] * roots[rows.items[e]];
  }
  return neighbours_form(std::move(rows), {data.events, data.weights});
}

DRREC_COLD inline Description describe_walk() {
  const WalkOptions usual;
  const auto has_order = [](const Settings& s) {
    return is_sequence(s) || s["half_life"].as<double>() < no_decay;
  };
  std::vector<Option> options{
      family_option(),
      half_life_option(),
      {.name = "power",
       .value = usual.power,
       .help = "Each normalised co-occurrence is raised to this power",
       .range = {0.1, 4},
       .search = {0.4, 0.55, 0.7, 0.85, 1, 1.2, 1.5, 2}},
      user_damping_option(usual.user_damping),
      {.name = "second_step",
       .value = usual.second_step,
       .help = "The weight of the neighbours of neighbours",
       .range = {-1e3, 1e3},
       .search = {-0.6, 0, 1, 3, 10, 30}},
      neighbours_option(usual.neighbours),
      repeats_option(),
      {.name = "third_step",
       .value = usual.third_step,
       .help = "The weight of the items that are three neighbours away",
       .range = {-1e3, 1e3},
       .search = {0, 3, 10, 30},
       .worth_searching = [](const Settings& s) { return s["second_step"].as<double>() > 0; }},
      {.name = "distance_decay",
       .value = usual.distance_decay,
       .help = "Two events that are n apart count n to the power of minus this",
       .range = {0, 8},
       .search = {0, 0.5, 1, 1.5},
       .worth_searching = has_order},
      {.name = "backward",
       .value = usual.backward,
       .help = "The weight of an earlier event, where a later one has 1",
       .range = {0, 1e3},
       .search = {0, 0.3, 0.6, 1},
       .worth_searching = is_sequence},
      {.name = "window",
       .value = usual.window,
       .help = "The most that two of a user's events may be apart, in events",
       .range = {1, 1 << 20},
       .search = {3, 8, 20, 60, 1000},
       .worth_searching = is_sequence}};
  add_size_options(options);
  add_serving_options(options, 0.3, 0.5);
  const Settings for_sequences{{"window", 20},        {"distance_decay", 1.0}, {"backward", 0.6},
                               {"user_damping", 0.0}, {"second_step", 3.0},    {"recency", 0.5}};
  return {.name = "walk",
          .title = "Walk",
          .help = "From the items of a history to their users, and on to those users' items",
          .family = std::nullopt,
          .options = std::move(options),
          .implications = {{"family", "sequence", for_sequences}},
          .starting_points = {{}, {{"half_life", 60.0}}},
          .memory = neighbours_memory,
          .alternatives = {{}, {.look_back = 4}}};
}

}  // namespace detail

/// The model `walk`, for a `Registry`. It is an item-to-item model: a walk from the history's items, through
/// their users, to those users' other items.
template <Backend B>
using Walk = detail::FittedOnHost<detail::describe_walk, detail::fit_walk, B>;

}  // namespace drrec
