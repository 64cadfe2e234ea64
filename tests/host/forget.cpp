#include "drrec/train/forget.hpp"

#include "drrec/io/store/model_file.hpp"
#include "drrec/train/update.hpp"
#include "support/checks.hpp"
#include "support/files.hpp"
#include "support/shop.hpp"

namespace drrec::test::shop_days {

/// The first days, and before them a user who alone has bought one of their items.
inline Events with_a_secret(const std::function<bool(std::string_view, std::string_view, Time)>& keeps) {
  const Events usual = first_days();
  Events events;
  const auto add = [&](std::string_view who, std::string_view what, Time time) {
    if (keeps(who, what, time)) events.add(std::string(who), std::string(what), time);
  };
  for (const char* id : {"secret item", "i3", "i8"}) add("secret user", id, 0);
  for (Index e = 0; e < usual.log.size(); ++e)
    add(usual.ids.users.id(usual.log.users[e]), usual.ids.items.id(usual.log.items[e]),
        usual.log.times[e] - opening);
  return events;
}

inline bool any_event(std::string_view /*user*/, std::string_view /*item*/, Time /*time*/) {
  return true;
}

TEST_CASE("A forgotten user leaves no ID and no row, and the others keep theirs", "[forget]") {
  const Recipe& recipe = recipes()[GENERATE(range(std::size_t{0}, recipes().size()))];
  CAPTURE(recipe.model, &recipe - recipes().data());
  const TrainedModel model = trained(recipe, with_a_secret(any_event));
  const ForgetResult result = forget(trainer(), model, {.users = {{"secret user", "never here"}}});
  REQUIRE(std::array{result.events, result.users, result.items} == std::array{3, 1, 1});
  const TemporaryFolder folder;
  save_model(folder.path() / "model", result.model);
  REQUIRE(folder.read("model").find("secret") == std::string::npos);
  const Form &before = model.form().with_vectors(), &after = result.model.form().with_vectors();
  for (const char* name :
       {"user_layer0", before.kind == FormKind::encoder ? "item_vectors" : "item_layer0"}) {
    if (!before.tensors.contains(name)) continue;
    const MatrixView<const float> old = before.tensors.matrix(name),
                                  left = after.tensors.matrix(name, old.rows() - 1);
    REQUIRE(std::equal(left.data(), left.row(left.rows()), old.row(1)));
  }
  const Recommender fewer(
      forget(trainer(), load_model(folder.path() / "model"), {.items = {{item(4)}}}).model);
  REQUIRE(fewer.for_user(user(1), {.allow = {{item(4)}}, .keep_seen = true}).items.empty());
}

TEST_CASE("A model with no epochs forgets as if it had never had the events", "[forget]") {
  const Recipe& recipe = recipes()[GENERATE(4, 5, 6, 7, 9)];
  const EventSelection selection =
      GENERATE(EventSelection{.users = {{"secret user", "u3"}}}, EventSelection{.items = {{"i3"}}},
               EventSelection{.before = opening + 2 * day},
               EventSelection{
                   .users = {{"u2", "u4"}}, .from = opening + 3 * day + 2, .before = opening + 9 * day + 4});
  const auto has = [](const auto& ids, std::string_view id) {
    return !ids || std::ranges::count(*ids, id) > 0;
  };
  const Events rest = with_a_secret([&](std::string_view who, std::string_view what, Time time) {
    return !(has(selection.users, who) && has(selection.items, what) &&
             opening + time >= selection.from.value_or(0) &&
             opening + time < selection.before.value_or(2 * opening));
  });
  const Recommender ours(forget(trainer(), trained(recipe, with_a_secret(any_event)), selection).model),
      fresh(trained(recipe, rest));
  REQUIRE(std::array{ours.model().users(), ours.model().items(), ours.model().events.items.entries()} ==
          std::array{fresh.model().users(), fresh.model().items(), rest.log.size()});
  for (const Index u : {1, 2}) {
    for (const ScoredItem& entry : fresh.for_user(user(u), {.k = 100}).items)
      REQUIRE(std::abs(ours.for_user(user(u), {.allow = {{entry.id}}}).items.at(0).score - entry.score) <=
              1e-4);
  }
}

TEST_CASE("An update drops what is past its age, and forgetting all or nothing is refused", "[forget]") {
  const TrainedModel model = trained(recipes()[4], with_a_secret(any_event));
  Events next = with_a_secret(any_event).later();
  next.add(user(1), item(1), 12 * day);
  const UpdateResult result = update_model(trainer(), model, next.log, next.ids, {.max_age = 10});
  REQUIRE((result.events == 1 && result.removed_events == 83 && result.model.users() == 40));
  Events again{result.model.ids};
  again.add("secret user", "secret item", 0);
  const UpdateResult same = update_model(trainer(), result.model, again.log, again.ids, {.max_age = 10});
  REQUIRE((same.model.events == result.model.events && same.events + same.new_users + same.new_items == 0));
  for (Index u = 0; u < 40; ++u) next.add(user(u), item(u), 25 * day);
  REQUIRE_THROWS_WITH(update_model(trainer(), model, next.log, next.ids, {.max_age = 10}),
                      says("all of the model's own"));
  REQUIRE_THROWS_WITH(forget(trainer(), model, {}), says("say what to forget"));
  REQUIRE_THROWS_WITH(forget(trainer(), model, {.from = 0}), says("every event"));
  REQUIRE(forget(trainer(), model, {.users = std::vector<std::string>()}).model.events == model.events);
}

}  // namespace drrec::test::shop_days
