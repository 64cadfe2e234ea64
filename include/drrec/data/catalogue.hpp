#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "drrec/core/item_features.hpp"
#include "drrec/data/event_weights.hpp"
#include "drrec/data/item_table.hpp"
#include "drrec/data/similar_ids.hpp"

/// Joins a table of items to a log. docs/items.md has the rules.
namespace drrec {

/// Adds the table's items to the catalogue, after those of the log. Call it before you read any later log
/// into `ids`. Returns how many of the log's items the table lacks. Throws if the two do not name items
/// alike. `earlier` is any table that this one has added to.
DRREC_COLD inline Index add_items(const ItemTable& table, Log& log, Ids& ids,
                                  const ItemTable* earlier = nullptr) {
  detail::require(ids.items.size() == log.item_count, "add the table's items before you read a later log");
  IdMap grown = ids.items;
  std::vector<Index> listed(table.items().size());
  for (Index row = 0; row < table.items().size(); ++row)
    listed[row] = detail::match_or_add(grown, table.items().id(row));
  const std::vector<Index> latest(listed.begin() + (earlier != nullptr ? earlier->items().size() : 0),
                                  listed.end());
  if (const auto fault = detail::broken_join(grown, log.item_count, latest, "item"))
    detail::fail("in the table of items, ", *fault);
  const Index joined = table.items().size() - (grown.size() - log.item_count),
              lacking = log.item_count - joined;
  if (joined == 0 && lacking > 0 && !listed.empty())
    detail::fail("the table has none of the log's items: its IDs are such as ",
                 strings::shown(table.items().id(0)), ", and the log's such as ",
                 strings::shown(ids.items.id(0)), "; choose their column with `column_kinds = NAME=id`");
  ids.items = std::move(grown);
  log.item_count = ids.items.size();
  return lacking;
}

/// The features of the first `count` of `ids`. A token that only one item of the table has is left out. The
/// others weigh (1 + log count) x idf, an item keeps its 64 heaviest, and its row has unit length.
DRREC_COLD inline ItemFeatures features_of(const ItemTable& table, const IdMap& ids, Index count) {
  constexpr Size most_tokens = 64;
  const std::vector<Index> holders = table.rows().without_repeats().column_counts();
  ItemFeatures features;
  std::vector<Index> columns(holders.size(), no_index), own;
  for (Index token = 0; token < std::ssize(holders); ++token) {
    if (holders[token] < 2) continue;
    columns[token] = static_cast<Index>(features.keys.size());
    features.keys.push_back(token);
  }
  features.tokens = Csr(static_cast<Index>(features.keys.size()));
  std::vector<std::pair<float, Index>> weighted;
  for (Index item = 0; item < count; ++item) {
    own.clear();
    weighted.clear();
    if (const Index row = table.items().match(ids.id(item)); row != no_index)
      own.assign(table.rows().row(row).begin(), table.rows().row(row).end());
    std::sort(own.begin(), own.end());
    for (auto token = own.begin(), end = token; token != own.end(); token = end) {
      end = std::upper_bound(token, own.end(), *token);
      const double idf = 1 + std::log((1.0 + table.items().size()) / (1.0 + holders[*token]));
      if (columns[*token] != no_index)
        weighted.emplace_back((1 + std::log(end - token)) * idf, columns[*token]);
    }
    std::sort(weighted.begin(), weighted.end(), std::greater());
    weighted.resize(std::min(std::ssize(weighted), most_tokens));
    std::ranges::sort(weighted, {}, &std::pair<float, Index>::second);
    float squares = 0;
    for (const auto& entry : weighted) squares += entry.first * entry.first;
    own.clear();
    for (const auto& [weight, column] : weighted) {
      own.push_back(column);
      features.weights.push_back(weight / std::sqrt(squares));
    }
    features.tokens.push_row(own);
  }
  return features;
}

namespace detail {

/// As `ItemTable::on_offer`. With no table, all items are.
inline std::shared_ptr<const std::vector<Index>> on_offer(const std::shared_ptr<const ItemTable>& table,
                                                          const IdMap& ids, Index count, Time at) {
  return table ? table->on_offer(ids, count, at) : nullptr;
}

/// The time up to which a test or a window runs. One with no times is taken to be now.
inline Time end_of(const std::vector<Time>& times, const Ranks& ranks = {}) {
  return ranks.any(!times.empty()) ? present_of(times, 90, ranks) : ranks.largest(time_now());
}

}  // namespace detail
}  // namespace drrec
