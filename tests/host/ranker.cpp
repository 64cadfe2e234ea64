#include <set>

#include "drrec/io.hpp"
#include "drrec/serve/explainer.hpp"
#include "drrec/train/update.hpp"
#include "support/checks.hpp"
#include "support/files.hpp"
#include "support/funnel.hpp"
#include "support/shop.hpp"

namespace drrec::test::ranking {

using shop_days::trainer;

inline constexpr const char* parts = "walk half_life=20 + mf dim=4 epochs=5 + buy-again half_life=6";

struct Funnel {
  explicit Funnel(const std::string& rows = funnel_rows(), Ids known = {}) : ids(std::move(known)) {
    log = read_log(TemporaryFolder().write("log.csv", rows), ids, {.target = "buy"}).log;
  }

  Ids ids;
  Log log;
};

inline const TrainedModel& ranker() {
  static const TrainedModel model = [] {
    const Funnel shop;
    return train_model(
               trainer(), "ranker", TrainingSet(shop.log, &shop.ids, {.hold_out = Shift::timeline}),
               {.settings =
                    {{"parts", parts}, {"candidates", 20}, {"windows", 3}, {"steps", 100}, {"hidden", 4}}})
        .model;
  }();
  return model;
}

TEST_CASE("A ranker learns that a cart is bought, and says that it relies on that", "[ranker]") {
  const Funnel later(funnel_rows(120, 60, 66), ranker().ids);
  const Holdout test = detail::holdout_for(ranker(), timed_histories(later.log));
  const Recommender served(ranker());
  const double reachable = 1 - 1.0 * test.seen_items() / test.pairs();
  REQUIRE(evaluate(served, test, 1).recall > 0.97 * reachable);

  const std::vector<Reliance> inputs = reliance_of(ranker(), trainer().models());
  REQUIRE(std::ranges::count(inputs, true, &Reliance::is_part) == 3);
  REQUIRE(inputs.front().input == "the pair's events of the type \"cart\"");
  REQUIRE(std::ranges::count(inputs, "the pair's events of the type \"impression\"", &Reliance::input) == 1);

  // Someone new is ranked from the types of their events.
  Queries guest = Queries::over(ranker().items());
  guest.add(no_index, std::vector{3, 4, 4, 5}, {});
  const EventTypes& types = ranker().events.types;
  guest.types = {types.find("view"), types.find("view"), types.find("cart"), types.find("view")};
  REQUIRE(served.recommend(guest, 1).items.columns()[0] == 4);
  guest.types = {types.find("cart"), types.find("view"), types.find("view"), types.find("view")};
  REQUIRE(served.recommend(guest, 1).items.columns()[0] == 3);
}

TEST_CASE("Nothing at or after a window's start changes its features", "[ranker]") {
  std::vector<ItemColumn> columns{{"item", ColumnKind::id}, {"kind", ColumnKind::category}};
  for (Index item = 0; item < 230; ++item) {
    columns[0].cells.push_back(shop_days::item(item));
    columns[1].cells.push_back(std::to_string(item % 7));
  }
  const auto table = std::make_shared<const ItemTable>(columns);
  const Index depth = GENERATE(0, 1);
  const auto features = [&](const std::string& rows, Time& start) {
    Funnel shop(rows);
    add_items(*table, shop.log, shop.ids);
    const TrainingSet latest(shop.log, &shop.ids, {.hold_out = Shift::timeline, .table = table});
    const std::unique_ptr<TrainingSet> earlier = latest.earlier();
    const TrainingSet& window = depth == 0 ? latest : *earlier;
    start = std::ranges::max(window.part().timed.times) + 1;
    const Settings settings =
        trainer().models().resolve("ranker", {{"parts", std::string(parts) + " + words"}}).settings;
    const std::vector<PartRecipe> recipes = trainer().models().parts(settings);
    std::vector<Form> forms;
    forms.reserve(recipes.size());
    for (const PartRecipe& part : recipes)
      forms.push_back(
          trainer().fit({part.settings, window.training_data(window.part()), {.epochs = 5}}).form);
    const detail::NetworkInputs inputs{20, {6, {"buy", "view", "cart", "impression"}}};
    const TrainedModel model =
        detail::combined(trainer(), settings, recipes, forms, window, window.part(), inputs.tensors());
    Queries queries = Queries::over(model.items());
    for (Index user = 0; user < model.users(); ++user)
      queries.add(user, model.histories.row(user), model.seen_by(user));
    const detail::Candidates found = Recommender(model).candidates(queries);
    std::vector<std::string> items;
    for (const Index item : found.items.columns()) items.emplace_back(model.ids.items.id(item));
    return std::pair(items, found.features);
  };
  Time start = 0, same_start = 0;
  const std::string rows = funnel_rows(60);
  const auto before = features(rows, start);

  // From the start on, each row gets another user and another item. Some are new, or only in the table.
  std::string changed;
  std::istringstream lines(rows);
  Index count = 0;
  for (std::string line; std::getline(lines, line); changed.append(line) += '\n') {
    const std::size_t time = line.find(',', line.find(',') + 1);
    if (!changed.empty() && std::stoll(line.substr(time + 1)) * detail::one_second >= start) {
      ++count;
      line.replace(0, time, strings::sentence('u', count * 7 % 70, ",i", 259 - count * 11 % 260));
    }
  }
  REQUIRE(count > 300);
  REQUIRE(features(changed, same_start) == before);
  REQUIRE(same_start == start);
  changed.replace(changed.find("impression"), 10, "view");
  REQUIRE(features(changed, same_start) != before);
}

TEST_CASE("A ranker's lists are full, and an item's score depends on neither k nor a filter", "[ranker]") {
  TrainedModel model = ranker();
  model.set_option("popularity_penalty", GENERATE(0.0, 30.0));
  const Recommender served(model);
  const std::vector<ScoredItem> all = served.for_user("u7", {.k = 1000}).items;
  const std::vector<Index> seen = ranker().seen_by(ranker().ids.users.find("u7"));
  REQUIRE(std::ssize(all) == ranker().items() - std::ssize(std::set<Index>(seen.begin(), seen.end())));
  for (const Index k : {1, 20, 70})
    REQUIRE(served.for_user("u7", {.k = k}).items == std::vector(all.begin(), all.begin() + k));
  const std::vector<ScoredItem> few{all[3], all[100], all.back()};
  REQUIRE(served.for_user("u7", {.allow = {{few[2].id, few[0].id, few[1].id}}}).items == few);
  Request most{.k = 30};
  for (Index n = 0; n < 50; ++n) most.deny.push_back(all[n].id);
  REQUIRE(served.for_user("u7", most).items == std::vector(all.begin() + 50, all.begin() + 80));
  REQUIRE(served.for_users({"u1", "u7", "u8"}, {.k = 1000, .threads = 3})[1].items == all);
  for (const ScoredItem& item : few)
    require_close(Explainer(model).for_user("u7", item.id).score, item.score, 1e-4);
  const std::string first = Recommender(ranker()).for_user("u7").items[0].id;
  REQUIRE(Explainer(ranker()).for_user("u7", first).because.at(0).item == first);
}

TEST_CASE("A ranker's file keeps its lists, and an update its network", "[ranker]") {
  const TemporaryFolder folder;
  save_model(folder.path() / "model", ranker());
  const TrainedModel loaded = load_model(folder.path() / "model");
  REQUIRE(Recommender(loaded).for_user("u7", {.k = 1000}) ==
          Recommender(ranker()).for_user("u7", {.k = 1000}));
  REQUIRE((loaded.declined == ranker().declined && loaded.declined.items.entries() > 1000));

  const Funnel days(funnel_rows(126, 58, 66), loaded.ids), next(funnel_rows(126, 66, 72), days.ids);
  const TrainedModel updated = update_model(trainer(), loaded, days.log, days.ids).model;
  REQUIRE(std::ranges::equal(updated.form().tensors.get<float>("network.weights", {no_index, no_index}),
                             loaded.form().tensors.get<float>("network.weights", {no_index, no_index})));
  REQUIRE(updated.declined.items.entries() ==
          loaded.declined.items.entries() + 126 + 2);  // Two are of new users.
  const Holdout test = detail::holdout_for(updated, timed_histories(next.log));
  const Recommender served(updated);
  REQUIRE(evaluate(served, test, 1).recall > 0.97 * (1 - 1.0 * test.seen_items() / test.pairs()));
  REQUIRE_THROWS_WITH(export_vectors(folder.path() / "vectors", updated), says("has no vectors"));

  Form damaged = loaded.form();
  damaged.parts.pop_back();
  REQUIRE_THROWS_WITH(freeze(loaded.settings(), damaged, loaded.histories), says("network.weights"));
}

TEST_CASE("A ranker says what it needs", "[ranker]") {
  const Funnel shop(funnel_rows(12));
  const auto train = [&](const char* text, std::optional<Shift> shift) {
    return train_model(trainer(), "ranker", TrainingSet(shop.log, &shop.ids, {.hold_out = shift}),
                       {.settings = {{"parts", text}, {"steps", 2}}});
  };
  REQUIRE_THROWS_WITH(train("walk", {}), says("learns from held-out events"));
  REQUIRE_THROWS_WITH(train("walk weight=2", Shift::random), says("take no weight"));
  REQUIRE_THROWS_WITH(train("walk + ranker", Shift::random), says("other than the blend and the ranker"));
  REQUIRE(train("walk", Shift::random).model.form().parts.size() == 1);
}

TEST_CASE("A ranker is scored only on validation users that it has not learned from", "[ranker]") {
  const Funnel shop;
  const TrainingSet data(shop.log, &shop.ids, {.hold_out = Shift::random});
  const TrainResult result =
      train_model(trainer(), "ranker", data, {.settings = {{"parts", "walk"}, {"steps", 2}}});
  const auto third =
      std::ranges::count_if(data.validation()->users(), [](Index user) { return user % 3 == 0; });
  REQUIRE((result.validation_step == 3 && result.model.validation["users"] == third));
}

TEST_CASE("A network for other groups of users is checked on groups that it has not learned from",
          "[ranker]") {
  const Funnel shop;
  const TrainingSet data(shop.log, &shop.ids, {.family = Family::sequence, .hold_out = Shift::user_group});
  Settings settings{{"parts", "walk"}, {"steps", 2}, {"family", "sequence"}};
  const Settings usual = train_model(trainer(), "ranker", data, {.settings = settings}).model.settings();
  REQUIRE(usual["windows"] == 3);

  const std::vector<PartRecipe> walk = trainer().models().parts(usual);
  const Form form = trainer().fit({walk[0].settings, data.training_data(data.part())}).form;
  settings = usual;
  settings.set("function", "auto");
  std::vector<detail::SecondStage::Variant> variants;
  detail::SecondStage(trainer(), settings, walk, {form}, data, true, [](double /*done*/) {
  }).fit_variants(variants);
  REQUIRE((variants.size() == 1 && variants[0].settings["function"] == "linear"));
}

TEST_CASE("A long list of the best scores is exact, with ties and with left-out items", "[ranker]") {
  const Index items = 2100, k = GENERATE(5, 32, 100, 128, 300), levels = GENERATE(3, 100'000);
  std::vector<float> scores(detail::padded_length(items), 1e9F);
  std::vector<detail::Shortlist<float>::Entry> expected, found(k);
  for (Index item = 0; item < items; ++item) {
    scores[item] =
        item % 7 == 0 ? -detail::infinity<float>
                      : static_cast<float>(detail::Random(k, detail::Purpose::synthetic).below(item, levels));
    expected.push_back({scores[item], item});
  }
  std::sort(expected.begin(), expected.end());
  detail::select_best(items, scores.data(), nullptr, {found.data(), k});
  for (Index n = 0; n < k; ++n) REQUIRE(found[n].row == expected[n].row);
}

TEST_CASE("A more complex model must gain more than the standard error", "[ranker]") {
  using Values = std::vector<double>;
  REQUIRE(detail::clearly_gains(Values{1, 1, 0, 0}, Values(4)));    // The mean is 0.5, and its error 0.29.
  REQUIRE(!detail::clearly_gains(Values{1, 1, -1, 0}, Values(4)));  // 0.25 and 0.48.
  REQUIRE(!detail::clearly_gains(Values(4), Values{1, 1, 1, 1}));
  REQUIRE(!detail::clearly_gains(Values(4), Values(4)));
}

}  // namespace drrec::test::ranking
