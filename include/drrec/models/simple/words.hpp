#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "drrec/models/simple/detail/neighbours.hpp"

/// Links items that share tokens. docs/items.md has the equations.
namespace drrec {
namespace detail {

/// Finds the items whose features have the largest dot product with an item's, in bounded time. It goes
/// through the items of each token, rarest token first, until its budget is spent. Tokens that are left over
/// add only to the best of the items that it has met by then.
class SharedTokens {
 public:
  DRREC_COLD SharedTokens(const ItemFeatures& features, Span<const Index> counts, Index budget)
      : features_(features), budget_(budget) {
    const Csr& tokens = features.tokens;
    const std::vector<Index> lengths = tokens.column_counts();
    starts_.resize(lengths.size() + 1);
    std::partial_sum(lengths.begin(), lengths.end(), starts_.begin() + 1);
    holders_.resize(tokens.entries());
    rarest_first_.resize(tokens.entries());
    std::iota(rarest_first_.begin(), rarest_first_.end(), 0);
    std::vector<Index> next = starts_;
    for (Index item = 0; item < tokens.rows(); ++item) {
      const Index first = tokens.offsets()[item], end = tokens.offsets()[item + 1];
      for (Index e = first; e < end; ++e) holders_[next[tokens.columns()[e]]++] = {item, features.weights[e]};
      std::stable_sort(rarest_first_.begin() + first, rarest_first_.begin() + end, [&](Index a, Index b) {
        return lengths[tokens.columns()[a]] < lengths[tokens.columns()[b]];
      });
    }
    for (Index token = 0; token < tokens.cols(); ++token) {
      std::sort(holders_.begin() + starts_[token], holders_.begin() + starts_[token + 1],
                [&](Holder a, Holder b) {
                  return std::tuple(a.weight, counts[a.item], b.item) >
                         std::tuple(b.weight, counts[b.item], a.item);
                });
    }
  }

  /// Adds the products of `item` with others to `sum`, and with itself.
  void add_row(Index item, Index most, RowSum& sum) const {
    const Csr& tokens = features_.tokens;
    const Index* entry = rarest_first_.data() + tokens.offsets()[item];
    const Index* end = rarest_first_.data() + tokens.offsets()[item + 1];
    for (Index left = budget_; entry < end; ++entry) {
      const Index token = tokens.columns()[*entry], length = starts_[token + 1] - starts_[token];
      // Of a token that does not fit, the items that it says most about are met, and get its share below.
      const float weight = length <= left ? features_.weights[*entry] : 0;
      const Index met = length <= left ? length : std::clamp(2 * most - sum.size(), 0, length);
      for (const Holder *other = &holders_[starts_[token]], *last = other + met; other < last; ++other)
        sum.add(other->item, weight * other->weight);
      if ((left -= length) < 0) break;
    }
    if (entry == end) return;
    for (const Index other : sum.keep_largest(2 * most)) {
      for (Index e = tokens.offsets()[other]; e < tokens.offsets()[other + 1]; ++e) {
        for (const Index* own = entry; own < end; ++own) {
          if (tokens.columns()[*own] == tokens.columns()[e])
            sum.add(other, features_.weights[*own] * features_.weights[e]);
        }
      }
    }
  }

 private:
  struct Holder {
    Index item;
    float weight;
  };

  const ItemFeatures& features_;
  Index budget_;
  std::vector<Index> starts_, rarest_first_;
  std::vector<Holder> holders_;  ///< Each token's items, the largest weight first.
};

DRREC_COLD inline Form fit_words(Cpu& cpu, const TrainingData& data, const Settings& settings) {
  // These keep a million items to 800 MB, and to about a minute.
  constexpr Index most_entries = 100'000'000, least_budget = 2000;
  const Index items = data.events.cols();
  const Index most =
      std::min({settings["neighbours"].as<Index>(), std::max(most_entries / items, 20), items});
  const auto least = settings["least_similarity"].as<float>(), power = settings["power"].as<float>();
  const std::vector<Index> counts = data.events.column_counts();
  const SharedTokens shared(*data.features, counts, std::max(10 * (most_entries / items), least_budget));
  std::vector<float> popular_first(items);
  for (Index item = 0; item < items; ++item)
    popular_first[item] = 1 + 1e-5F * std::log1p(static_cast<float>(counts[item]));
  Neighbours rows = room_for(items, most);
  const auto fill = [&](Index item, RowSum& sum) {
    shared.add_row(item, most, sum);
    sum.keep_if([&](Index other, float product) { return other != item && product >= least; });
  };
  append_rows(cpu, items, popular_first, most, rows, fill, data.progress);
  for (float& weight : rows.weights) weight = power == 2 ? weight * weight : std::pow(weight, power);
  return neighbours_form(std::move(rows), {data.events, data.weights(settings)});
}

DRREC_COLD inline Description describe_words() {
  std::vector<Option> options{family_option(),
                              half_life_option(),
                              {.name = "power",
                               .value = 3.0,
                               .help = "Each similarity is raised to this power",
                               .range = {0.1, 8},
                               .search = {1, 1.5, 2, 3, 4}},
                              neighbours_option(500),
                              {.name = "least_similarity",
                               .value = 0.1,
                               .help = "Items that are less alike than this are not linked",
                               .range = {1e-6, 1},
                               .search = {0.03, 0.06, 0.1, 0.15, 0.25}},
                              repeats_option()};
  add_size_options(options);
  add_serving_options(options, 0, 0);
  options.back().value = 0.3;
  options.back().worth_searching = nullptr;
  return {.name = "words",
          .title = "Words",
          .help = "From the items of a history to those that share their words and categories",
          .family = std::nullopt,
          .options = std::move(options),
          .implications = {{"family", "sequence", {{"power", 2.0}, {"recency", 0.7}}}},
          .starting_points = {{}, {{"half_life", 60.0}}},
          .needs_items = true,
          .alternatives = std::vector<Alternative>(1)};
}

}  // namespace detail

/// The model `words`, for a `Registry`. It is an item-to-item model that links items by their features alone.
template <Backend B>
using SharedWords = detail::FittedOnHost<detail::describe_words, detail::fit_words, B>;

}  // namespace drrec
