#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>
#include <vector>

#include "drrec/models/simple/detail/inverse.hpp"
#include "drrec/models/simple/detail/item_blocks.hpp"
#include "drrec/models/simple/walk.hpp"

/// EASE (Steck, 2019): with P = (X'X + l2 I)^-1, item i adds -P_ij / P_jj to the score of each other item j.
/// A large catalogue is solved in overlapping blocks, as in Steck's Markov random field of the same year.
namespace drrec {
namespace detail {

/// How many items are solved together. Solving all n takes n^3 operations, and blocks of b take 3 n b^2. With
/// a `block` of 0, the two cost the same where the method changes, so the time has no cliff.
inline Index ease_block(const Settings& settings, const Csr& events) {
  constexpr double least_block = 2048, most_exact = 12000, for_each_event = 1e7;
  const double items = events.cols(), root = std::numbers::sqrt3, given = settings["block"].as<double>();
  const double exact =
      given > 0 ? given
                : std::clamp(std::cbrt(for_each_event * events.entries()), root * least_block, most_exact);
  if (items <= std::max(settings["exact_items"].as<double>(), exact)) return events.cols();
  // Large blocks gain less as they cover less of the catalogue.
  return static_cast<Index>(given > 0 ? given : std::max(least_block, exact * exact / (root * items)));
}

class EaseSolver {
 public:
  DRREC_COLD EaseSolver(Cpu& cpu, const TrainingData& training, const Settings& settings)
      : cpu_(cpu),
        training_(training),
        settings_(settings),
        weights_(training.weights(settings)),
        pairs_(training.events.without_repeats(), merged_repeats(training.events, weights_, 0)),
        of_user_(pairs_.user_scales(-settings["user_damping"].as<double>())),
        l2_(pairs_.item_scales(settings["l2_power"].as<double>())) {
    // Both scales get a mean of 1, so that `l2` keeps its meaning when their powers change.
    double events = 0;
    for (const Index user : pairs_.users) events += of_user_[user];
    for (float& scale : of_user_) scale *= static_cast<float>(pairs_.events.entries() / events);
    l2_ = with_mean_one(std::move(l2_));
    for (float& l2 : l2_) l2 *= settings["l2"].as<float>();
  }

  DRREC_COLD Form fit() {
    const Index side = ease_block(settings_, training_.events);
    if (side == items_) {
      ItemBlock all{std::vector<Index>(items_), items_};
      std::iota(all.items.begin(), all.items.end(), 0);
      solve(all);
    } else {
      const auto started = [&](double /*done*/) { training_.progress(0); };
      BlockCover cover(
          first_step(cpu_, pairs_, {.neighbours = 100, .user_damping = 0.5}, training_.memo, started),
          pairs_.degrees, side);
      for (ItemBlock block = cover.next(); block.core > 0; block = cover.next()) solve(block);
    }
    Neighbours ordered = room_for(items_, most_);
    for (const Index row : row_of_) {
      for (Index e = rows_.offsets[row]; e < rows_.offsets[row + 1]; ++e) {
        ordered.items.push_back(rows_.items[e]);
        ordered.weights.push_back(rows_.weights[e] / diagonal_[rows_.items[e]]);
      }
      ordered.offsets.push_back(static_cast<Index>(ordered.items.size()));
    }
    return neighbours_form(std::move(ordered), {training_.events, weights_});
  }

 private:
  /// Overwrites the lower triangle with that of X'X + l2 I, for these items.
  void fill_gram(const std::vector<Index>& items, Rows<float> gram) {
    std::vector<Index> users, places;
    std::vector<float> values;
    for (Index place = 0; place < std::ssize(items); ++place) {
      for (const Index e : pairs_.of_item[items[place]]) {
        users.push_back(pairs_.users[e]);
        places.push_back(place);
        values.push_back(pairs_.weights[e]);
      }
    }
    const EventGroups of_user(users, pairs_.events.rows());
    on_host(cpu_, gram.rows(), [&](Index place, int /*worker*/) {
      float* row = gram.row(place);
      std::fill_n(row, gram.cols(), 0.F);
      row[place] = l2_[items[place]];
      for (const Index e : pairs_.of_item[items[place]]) {
        const float own = pairs_.weights[e] * of_user_[pairs_.users[e]];
        for (const Index other : of_user[pairs_.users[e]]) {
          if (places[other] > place) break;
          row[places[other]] += own * values[other];
        }
      }
    });
  }

  /// Appends the rows of -P for the block's core.
  DRREC_COLD void solve(const ItemBlock& block) {
    const auto size = static_cast<Index>(block.items.size());
    const Index before = rows_.rows();
    // With an odd number of cache lines in a row, the entries of a column do not compete for one cache set.
    matrix_.resize(size, static_cast<Index>(16 * (ceil_div(size, 16) | 1)));
    const Rows<float> p(matrix_.data(), size, size, matrix_.stride());
    fill_gram(block.items, p);
    const auto progress = [&](double done) { training_.progress((before + done * block.core) / items_); };
    require(negated_inverse(cpu_, p, progress), "EASE's matrix is too close to singular; raise `l2`");
    for (Index n = 0; n < size; ++n) {
      const Index item = block.items[n];
      scales_[item] = -1 / (p.row(n)[n] * std::sqrt(pairs_.degrees[item]));
      if (n >= block.core) continue;
      diagonal_[item] = -p.row(n)[n];
      row_of_[item] = before + n;
    }
    const auto copy_row = [&](Index n, RowSum& sum) {
      for (Index other = 0; other < size; ++other) {
        if (other != n && p.row(n)[other] != 0) sum.add(block.items[other], p.row(n)[other]);
      }
    };
    append_rows(cpu_, block.core, scales_, most_, rows_, copy_row, [&](double /*done*/) { progress(1); });
  }

  Cpu& cpu_;
  const TrainingData& training_;
  const Settings& settings_;
  std::vector<float> weights_;
  WeightedEvents pairs_;
  std::vector<float> of_user_, l2_;
  Index items_ = pairs_.events.cols(), most_ = settings_["neighbours"].as<Index>();
  Matrix<float, Cpu> matrix_;
  Neighbours rows_ = room_for(items_, most_);  ///< In the order of the blocks.
  std::vector<Index> row_of_ = std::vector<Index>(items_);
  std::vector<float> diagonal_ = std::vector<float>(items_), scales_ = diagonal_;
};

inline Form fit_ease(Cpu& cpu, const TrainingData& training, const Settings& settings) {
  return EaseSolver(cpu, training, settings).fit();
}

inline double ease_memory(const Settings& settings, const Csr& events) {
  const double side = ease_block(settings, events);
  return neighbours_memory(settings, events) + sizeof(float) * side * side;
}

DRREC_COLD inline Description describe_ease() {
  std::vector<Option> options{
      family_option(),
      half_life_option(),
      {.name = "l2",
       .value = 200.0,
       .help = "The strength of the L2 penalty",
       .range = {1e-3, 1e12},
       .search = {2, 6, 20, 60, 200, 600, 2e3, 6e3, 2e4}},
      {.name = "l2_power",
       .value = 0.0,
       .help = "Each item's L2 penalty grows as its degree to this power",
       .range = {0, 2},
       .search = {0, 0.35, 0.7, 1}},
      user_damping_option(0),
      neighbours_option(500),
      repeats_option(),
      {.name = "exact_items",
       .value = 20000,
       .help =
           "A catalogue up to this size is always solved exactly, which takes 4 bytes for each pair of items",
       .search = {4096, 20000}},
      {.name = "block",
       .value = 2048,
       .help = "The number of items that are solved together in a larger catalogue; 0 goes by the size of "
               "the log",
       .range = {0, 1 << 20},
       .search = {2048, 4096},
       .worth_searching = [](const Settings& s) { return s["exact_items"].as<Index>() < 20000; }}};
  add_size_options(options);
  add_serving_options(options, 0, 0);
  return {.name = "ease",
          .title = "EASE",
          .help = "A linear model that predicts each item of a history from the others",
          .family = std::nullopt,
          .options = std::move(options),
          .starting_points = {{{"exact_items", 4096}, {"block", 2048}},
                              {{"exact_items", 4096}, {"block", 2048}, {"half_life", 60.0}}},
          .for_speed = {{"exact_items", 0}, {"block", 0}},
          .memory = ease_memory,
          .alternatives = {{}, {.changes = {{"l2", 2000.0}, {"l2_power", 0.7}, {"user_damping", 0.3}}}}};
}

}  // namespace detail

/// The model `ease`, for a `Registry`. It is EASE (Steck, 2019), a linear item-to-item model in closed form.
template <Backend B>
using Ease = detail::FittedOnHost<detail::describe_ease, detail::fit_ease, B>;

}  // namespace drrec
