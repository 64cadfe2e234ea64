#pragma once

#include <string>

#include "compiled.hpp"
#include "drrec/train/train_model.hpp"

/// A small shop with times, and a trained model of each served form.
namespace drrec::test::shop_days {

inline constexpr Time day = 86'400'000'000, opening = 19'700 * day;

/// Events by ID, numbered as `read_log` would number them after a model's.
struct Events {
  Ids ids = {};
  Log log = {};

  void add(const std::string& user, const std::string& item, Time time) {
    log.users.push_back(ids.users.add(user));
    log.items.push_back(ids.items.add(item));
    log.times.push_back(opening + time);
    log.user_count = ids.users.size();
    log.item_count = ids.items.size();
  }

  /// No events yet, with the same numbers.
  [[nodiscard]] Events later() const { return {ids, {log.user_count, log.item_count}}; }
};

inline std::string user(Index number) {
  return "u" + std::to_string(number);
}

inline std::string item(Index number) {
  return "i" + std::to_string(number);
}

/// Forty users buy on twelve days, items of their own parity alone. Their last purchase repeats their first.
inline Events first_days() {
  Events events;
  for (Index n = 0; n < 12; ++n) {
    for (Index u = 0; u < 40; ++u)
      events.add(user(u), item(2 * ((u + 2 * (n % 11) * (1 + u % 3)) % 23) + u % 2), n * day + u);
  }
  return events;
}

inline const Trainer& trainer() {
  static const compiled::Engine session = compiled::open({.threads = 2});
  return session.trainer;
}

struct Recipe {
  const char* model;
  Settings settings = {};
  Family family = Family::graph;
};

inline const std::vector<Recipe>& recipes() {
  static const std::vector<Recipe> all{
      {"drgnn", {{"dim", 8}, {"popularity_penalty", 0.2}, {"l2", 0.01}}},
      {"drgnn", {{"dim", 8}, {"loss", "softmax"}, {"tau", 0.5}, {"half_life", 5.0}, {"trend", 0.1}}},
      {"desmil", {{"dim", 8}, {"hidden", 4}, {"history_length", 6}, {"negatives", 16}}, Family::sequence},
      {"desmil",
       {{"recipe", "paper"}, {"dim", 8}, {"hidden", 4}, {"negatives", 16}, {"lr", 0.02}},
       Family::sequence},
      {"walk", {{"half_life", 5.0}, {"repeats", 0.5}}},
      {"walk", {}, Family::sequence},
      {"ease", {{"l2", 5.0}}},
      {"buy-again"},
      {"popularity"},
      {"popularity", {{"half_life", 5.0}}},
      {"blend", {{"parts", "ease l2=5 weight=1 + drgnn dim=8 epochs=30 weight=0.3 + popularity weight=0.2"}}},
      {"blend",
       {{"parts", "walk weight=1 + desmil dim=8 hidden=4 negatives=16 epochs=3 weight=2"}},
       Family::sequence},
      {"blend", {{"parts", "walk weight=1 + drgnn dim=8 epochs=30 weight=0"}}},
      {"chebyshev", {{"half_life", 5.0}}},
      {"ranker",
       {{"parts", "walk + drgnn dim=8 epochs=30 + buy-again"},
        {"function", "network"},
        {"candidates", 8},
        {"windows", 2},
        {"steps", 40}}}};
  return all;
}

inline TrainedModel trained(const Recipe& recipe, const Events& events = first_days()) {
  const TrainingSet data(
      events.log, &events.ids,
      {.family = recipe.family,
       .hold_out = recipe.settings.contains("windows") ? std::optional(Shift::timeline) : std::nullopt});
  return train_model(trainer(), recipe.model, data, {.settings = recipe.settings, .epochs = 30}).model;
}

}  // namespace drrec::test::shop_days
