#pragma once

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "drrec/models/simple/detail/neighbours.hpp"

namespace drrec {
namespace detail {

DRREC_COLD inline Description describe_buy_again() {
  std::vector<Option> options{family_option(), half_life_option(), repeats_option(1)};
  add_serving_options(options, 0, 0);
  std::erase_if(options, [](const Option& row) { return row.name == std::string_view("history_damping"); });
  return {.name = "buy-again",
          .title = "Buy again",
          .help = "Gives each user their own items, the most often and most recently picked first",
          .family = std::nullopt,
          .options = std::move(options),
          .starting_points = {{}, {{"half_life", 60.0}}},
          .keep_seen = true};
}

/// Each item is its own only neighbour, so its score is its weight in the history. Popular items fill the
/// rest of a list, with scores below that of any event that has not decayed to almost nothing.
DRREC_COLD inline Form fit_buy_again(Cpu& /*cpu*/, const TrainingData& data, const Settings& settings) {
  const std::vector<float> weights = data.weights(settings);
  const Index items = data.events.cols();
  Neighbours own{std::vector<Index>(Size{items} + 1), std::vector<Index>(items),
                 std::vector<float>(items, 1)};
  std::iota(own.offsets.begin(), own.offsets.end(), 0);
  std::iota(own.items.begin(), own.items.end(), 0);
  Form fitted = neighbours_form(std::move(own), {data.events, weights});
  std::vector<float> popular = column_weights({data.events, weights});
  float most = 1;
  for (const float weight : popular) most = std::max(most, weight);
  for (float& weight : popular) weight *= 1e-3F / most;
  fitted.tensors.add("item_scores", std::move(popular));
  return fitted;
}

}  // namespace detail

/// The model `buy-again`, for a `Registry`. It gives each user their own items, the most often picked first,
/// and then popular ones.
template <Backend B>
using BuyAgain = detail::FittedOnHost<detail::describe_buy_again, detail::fit_buy_again, B>;

}  // namespace drrec
