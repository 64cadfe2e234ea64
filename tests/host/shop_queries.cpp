#include <cmath>

#include "drrec/io/json_queries.hpp"
#include "drrec/io/read_items.hpp"
#include "support/checks.hpp"
#include "support/shop.hpp"

namespace drrec::test::shop_days {

inline bool is_close(double a, double b) {
  return std::abs(a - b) <= 2e-4 * (1 + std::abs(b));
}

TEST_CASE("Scores, audiences, baskets and reasons agree with the lists", "[shop]") {
  const Recipe& recipe = recipes()[GENERATE(range(std::size_t{0}, recipes().size()))];
  CAPTURE(recipe.model, &recipe - recipes().data());
  const Recommender server(trained(recipe));
  const Explainer explainer(server.model());
  const Person buyer{user(2), {item(7), "unheard of", item(9)}};
  REQUIRE(server.for_person({user(2)}) == server.for_user(user(2)));
  REQUIRE(server.for_person({"nobody", buyer.history}, {.popular_for_unknown = true}) ==
          server.for_history(buyer.history));
  REQUIRE_THROWS_WITH(server.for_person({"nobody", buyer.history}), says("no user"));

  for (const Person& person : {Person{user(2)}, buyer, Person{{}, {item(4)}}, Person{}}) {
    const Recommendations list = server.for_person(person, {.k = 100});
    std::vector<std::string> wanted{item(4), "unheard of", item(4)};
    for (const ScoredItem& entry : list.items) wanted.push_back(entry.id);
    const Recommendations scored = server.score(person, wanted);
    REQUIRE((scored.items.size() == wanted.size() && scored.popular == list.popular &&
             scored.unknown_items == list.unknown_items));
    REQUIRE((std::isfinite(scored.items[0].score) && std::isnan(scored.items[1].score) &&
             scored.items[2] == scored.items[0]));
    REQUIRE(is_close(explainer.for_person(person, item(4)).score, scored.items[0].score));
    for (std::size_t n = 0; n < list.items.size(); ++n) {
      CAPTURE(n, scored.items[n + 3].score, list.items[n].score);
      REQUIRE((scored.items[n + 3].id == list.items[n].id &&
               is_close(scored.items[n + 3].score, list.items[n].score)));
    }
    REQUIRE(is_close(explainer.for_person(person, list.items[0].id).score, list.items[0].score));
  }
  REQUIRE(server.for_person(buyer, {.allow = {{item(7)}}}).items.empty() != server.model().keep_seen);

  std::vector<std::string> users;
  std::vector<double> listed;
  for (Index u = 0; u < 40; ++u) {
    for (const ScoredItem& entry : server.for_user(user(u), {.allow = {{item(6)}}}).items)
      listed.push_back(entry.score);
  }
  std::ranges::sort(listed, std::greater());
  const Recommendations audience = server.audience(item(6), {.k = 100});
  REQUIRE(audience.items.size() == listed.size());
  for (const ScoredItem& entry : audience.items) users.push_back(entry.id);
  users.emplace_back("nobody");
  const std::vector<float> pairs = server.score_pairs(users, std::vector(users.size(), item(6)));
  for (std::size_t n = 0; n < listed.size(); ++n)
    REQUIRE((is_close(audience.items[n].score, listed[n]) && is_close(pairs[n], listed[n])));
  REQUIRE(std::isnan(pairs.back()));
}

TEST_CASE("A basket draws a known user's scores towards its items' kind", "[shop]") {
  const Recommender server(trained(recipes()[GENERATE(0, 1, 4, 6, 10)]));
  const auto odd_scores = [&](const Person& person) {
    double sum = 0;
    for (Index i = 11; i < 46; i += 2) sum += server.score(person, {item(i)}).items[0].score;
    return sum;
  };
  const Person both{user(2), {item(1), item(3), item(5)}};
  REQUIRE(odd_scores(both) > odd_scores({user(2)}));
  REQUIRE(server.for_person(both) != server.for_history(both.history));
}

TEST_CASE("A blend's similarities lie between 0 and 1, and tell strong links from weak ones", "[shop]") {
  Events events = first_days();
  for (Index u = 40; u < 80; ++u) events.add(user(u), "loose", u);
  events.add(user(1), "loose", 0);
  const Recommender server(
      trained({"blend", {{"parts", "walk weight=1 + ease l2=5 weight=2 + popularity weight=1"}}}, events));
  const std::vector<ScoredItem> usual = server.similar_to(item(2)), weak = server.similar_to("loose");
  REQUIRE((usual.front().score < 1 && usual.front().score > 0.3 && usual.back().score >= 0));
  REQUIRE(weak.front().score < usual.front().score / 2);
}

inline TrainedModel with_shelves() {
  TextTable text{
      "items", {"item", "title", "category", "price", "url"}, std::vector<std::vector<std::string>>(5)};
  for (Index i = 0; i < 44; ++i) {
    const std::vector<std::string> row{item(i), "\"mug\"", i % 3 == 0 ? "Horror|Comedy" : "Drama",
                                       i == 0 ? "" : strings::sentence(i, ".50"), "/a"};
    for (std::size_t c = 0; c < row.size(); ++c) text.columns[c].push_back(row[c]);
  }
  TrainedModel model = trained(recipes()[4]);
  model.table = std::make_shared<ItemTable>(item_table(text, {.split = compiled::split_words}));
  return model;
}

TEST_CASE("Tests on the table choose the items of a list", "[shop]") {
  const Recommender server(with_shelves());
  const auto passing = [&](std::initializer_list<const char*> tests, Request request = {}) {
    request.k = 100;
    for (const char* test : tests) request.only.push_back(parse_where(test));
    std::vector<int> found;
    for (const ScoredItem& entry : server.for_history({}, request).items)
      found.push_back(std::stoi(entry.id.substr(1)));
    std::ranges::sort(found);
    return found;
  };
  REQUIRE(passing({"Category=horror", "price<=9.5"}) == std::vector{3, 6, 9});
  REQUIRE(passing({"category=Comedy,Drama", "price<3.5"}) == std::vector{1, 2});
  REQUIRE(passing({"price>41.5"}) == std::vector{42, 43});
  REQUIRE(passing({"price=2.500"}) == std::vector{2});
  REQUIRE(passing({"category!=Horror,Drama"}) == std::vector{44, 45});  // The table lacks these.
  REQUIRE(passing({"category=Horror"}, {.allow = {{"i1", "i3", "i6"}}, .deny = {"i6"}}) == std::vector{3});
  REQUIRE(passing({"category=Western"}).empty());
  REQUIRE_THROWS_WITH(passing({"colour=red"}), says("no column \"colour\"; it has \"item\""));
  REQUIRE_THROWS_WITH(passing({"url=/a"}), says("did not keep"));
  REQUIRE_THROWS_WITH(passing({"category>2"}), says("no numbers"));
  REQUIRE_THROWS_WITH(passing({"price>cheap"}), says("needs one number"));
}

TEST_CASE("A JSON query gives the recommender's list, and a faulty one names its fault", "[shop]") {
  const JsonQueries queries(Recommender(with_shelves()), built_in_encoders<Cpu>());
  const auto list = nlohmann::json::parse(queries.answer(
      "recommend", R"({"user":"u2","history":[5,"[[[[[\""],"k":3,"deny":["i44"],"allow":null})"));
  const ScoredItem best = queries.recommender().for_user("u2", {.deny = {"i44"}}).items[0];
  REQUIRE((list["items"].size() == 3 && list["items"][0]["item"] == best.id &&
           list["items"][0]["name"] == "\"mug\""));
  REQUIRE((list["items"][0]["score"].get<float>() == static_cast<float>(best.score) &&
           list["unknown_items"].size() == 2));
  for (const auto& [request, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"", "not JSON"},
           {"[]", "JSON object"},
           {"{}", "give `user`"},
           {R"({"user":[[[[1]]]]})", "nested"},
           {R"({"user":1.5})", "whole numbers"},
           {R"({"user":1,"denny":[]})", "no member \"denny\""},
           {R"({"user":1,"k":1001})", "`k`"},
           {R"({"user":1,"k":1.5})", "whole"},
           {R"({"history":"i1"})", "list"},
           {R"({"history":["i1"],"types":["a","b"]})", "one for each"},
           {R"({"user":1,"only":"price"})", "`only` needs"}})
    REQUIRE_THROWS_WITH(queries.answer("recommend", request), says(cause));
  REQUIRE_THROWS_AS(queries.answer("similar", R"({"item":"x"})"), NotFound);
}

}  // namespace drrec::test::shop_days
