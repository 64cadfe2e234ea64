#include "drrec/train/update.hpp"

#include "drrec/serve/recommender.hpp"
#include "support/checks.hpp"
#include "support/forms.hpp"
#include "support/shop.hpp"

namespace drrec::test::shop_days {

/// A new user and some old ones, all even, buy a new item. One event is from the first day again.
inline Events next_day(const Events& first) {
  Events next = first.later();
  next.add(user(0), item(0), 0);
  for (const Index u : {0, 2, 4, 6, 8}) next.add(user(u), "new", 12 * day + u);
  for (const Index i : {0, 2, 4, 6}) next.add("guest", item(i), 12 * day + 100 + i);
  return next;
}

inline bool is_even(const ScoredItem& entry) {
  return entry.id == "new" || std::stoi(entry.id.substr(1)) % 2 == 0;
}

TEST_CASE("An update keeps the numbers and settings, serves newcomers, and counts no event twice",
          "[update]") {
  const Recipe& recipe = recipes()[GENERATE(range(std::size_t{0}, recipes().size()))];
  CAPTURE(recipe.model, &recipe - recipes().data());
  const Events first = first_days(), next = next_day(first);
  TrainedModel model = trained(recipe);
  model.validation = {{"ndcg@20", 0.5}};
  const UpdateResult result = update_model(trainer(), model, next.log, next.ids);
  REQUIRE(std::array{result.events, result.duplicates, result.new_users, result.new_items} ==
          std::array{9, 1, 1, 1});
  REQUIRE(result.model.settings() == model.settings());
  REQUIRE(result.model.validation == model.validation);
  REQUIRE(result.model.events.items.entries() == first.log.size() + 9);
  REQUIRE(result.model.ids.items.find("new") == model.items());
  for (Index n = 0; n < model.items(); ++n) REQUIRE(result.model.ids.items.id(n) == model.ids.items.id(n));

  const Recommender served(result.model);
  REQUIRE(served.for_user(user(10), {.allow = {{"new"}}}).items.size() == 1);
  REQUIRE(served.for_user(user(2), {.allow = {{"new"}}}).items.empty() != model.keep_seen);
  if (recipe.model != std::string("popularity") && recipe.model != std::string("buy-again")) {
    REQUIRE(std::ranges::all_of(served.for_user("guest", {.k = 3}).items, is_even));
    REQUIRE(std::ranges::all_of(served.similar_to("new", {.k = 3}), is_even));
  }

  const UpdateResult again = update_model(trainer(), result.model, next.log, next.ids);
  REQUIRE(std::array{again.events, again.duplicates, again.new_users, again.epochs} ==
          std::array{0, 10, 0, 0});
  REQUIRE(Recommender(again.model).for_user("guest") == served.for_user("guest"));
}

TEST_CASE("A model with no epochs is updated to what training on all events gives", "[update]") {
  const Recipe& recipe = recipes()[GENERATE(4, 5, 6, 7, 9)];
  Events all = first_days(), next = all.later();
  for (Events* events : {&all, &next}) {
    events->add(user(3), item(8), 14 * day);
    events->add(user(3), item(10), 2 * day);  // It came late.
    events->add("guest", "new", 13 * day);
  }
  const TrainedModel updated = update_model(trainer(), trained(recipe), next.log, next.ids).model,
                     whole = trained(recipe, all);
  REQUIRE(updated.events == whole.events);
  for (const Index u : {2, 3})
    REQUIRE(Recommender(updated).for_user(user(u)) == Recommender(whole).for_user(user(u)));
}

TEST_CASE("A warm training starts from the model, and new rows from their neighbours", "[update]") {
  const TrainedModel model = trained(recipes()[GENERATE(0, 2)]);
  Events next = first_days().later();
  for (const char* id : {"i0", "i2", "new"}) next.add("guest", id, 12 * day);
  next.add("loner", "odd one", 12 * day);
  const TrainedModel updated =
      update_model(trainer(), model, next.log, next.ids, {.epochs = 1, .lr = 1e-20}).model;
  const Form before = model.form(), after = updated.form();
  const bool graph = before.kind == FormKind::vectors;
  const char* name = graph ? "item_layer0" : "item_vectors";
  const MatrixView<const float> old = before.tensors.matrix(name), now = after.tensors.matrix(name);
  REQUIRE(std::equal(old.data(), old.row(old.rows()), now.data()));
  REQUIRE(tensors_of(after, "attention") == tensors_of(before, "attention"));
  for (Index c = 0; c < old.cols(); ++c) {
    const double mean = (old.row(next.ids.items.find("i0"))[c] + old.row(next.ids.items.find("i2"))[c]) / 2;
    require_close(now.row(model.items())[c], mean, 1e-6);
    if (graph) require_close(after.tensors.matrix("user_layer0").row(model.users())[c], mean, 1e-6);
    REQUIRE(now.row(model.items() + 1)[c] != 0);
  }
  REQUIRE(tensors_of(update_model(trainer(), model, next.log, next.ids).model.form(), name) !=
          tensors_of(after, name));
}

TEST_CASE("Duplicates go by time where there is one, and without, repeats stay", "[update]") {
  Events first = first_days(), next = first.later();
  for (const Time time : {Time{0}, Time{0}, 20 * day}) next.add(user(0), item(0), time);
  next.add(user(0), item(1), 20 * day);
  const auto added = [&] {
    return update_model(trainer(), trained(recipes()[5], first), next.log, next.ids);
  };
  REQUIRE(added().events == 3);
  SECTION("the model has no times") {
    first.log.times.clear();
    REQUIRE(added().events == 4);
    REQUIRE(added().model.events.times.empty());
  }
  SECTION("the events have none") {
    next.log.times.clear();
    REQUIRE(added().events == 4);
    REQUIRE(added().model.events.times.at(12) == opening + 11 * day + 39);
  }
}

TEST_CASE("An update keeps weights and dislikes, and refuses events that do not fit", "[update]") {
  Events first = first_days(), next = next_day(first);
  const TrainedModel plain = trained(recipes()[0]);
  first.log.weights.assign(first.log.size(), 2);
  first.log.disliked = Csr::from_pairs(40, first.log.item_count, std::vector{1}, std::vector{4});
  const TrainedModel weighted = trained(recipes()[0], first);
  const auto update = [&](const TrainedModel& model, const UpdateOptions& options = {}) {
    return update_model(trainer(), model, next.log, next.ids, options).model;
  };
  REQUIRE_THROWS_WITH(update(weighted), says("give `weight_column`"));
  REQUIRE_THROWS_WITH(update(plain, {.lr = 1e30}), says("diverged"));
  REQUIRE_THROWS_AS(update(plain, {.on_progress = [](double) { throw Interrupted("stop"); }}), Interrupted);
  next.log.weights.assign(next.log.size(), 7);
  next.log.disliked = Csr::from_pairs(40, first.log.item_count, std::vector{1}, std::vector{2});
  REQUIRE_THROWS_WITH(update(plain), says("leave out `weight_column`"));
  const TrainedModel updated = update(weighted);
  REQUIRE(std::ranges::count(updated.events.weights, 7.F) == 9);
  REQUIRE(std::ranges::equal(updated.disliked.row(1), std::vector{2, 4}));

  Events late = first_days().later();
  late.add(user(1), item(1), 400 * day);
  REQUIRE_THROWS_WITH(update_model(trainer(), trained(recipes()[4]), late.log, late.ids),
                      says("jump by 389 days"));

  Events other;
  for (Index n = 0; n < 60; ++n) other.add(user(60 - n), item(n), 0);
  REQUIRE_THROWS_WITH(update_model(trainer(), plain, other.log, other.ids), says("a copy of its ids"));
}

}  // namespace drrec::test::shop_days
