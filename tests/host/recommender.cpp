#include "drrec/serve/recommender.hpp"

#include "support/catch.hpp"
#include "support/served.hpp"

namespace drrec::test::served {

using Names = std::vector<std::string>;

inline Names names_in(const Recommendations& answer) {
  Names names;
  for (const ScoredItem& item : answer.items) names.push_back(item.id);
  return names;
}

TEST_CASE("A single query gives exactly the results of a batch, without seen or validation items",
          "[serve]") {
  const Recommender recommender(small_model(GENERATE("drgnn", "softmax", "desmil", "popularity")));
  Names users;
  for (Index user = 0; user < 24; ++user) users.push_back(std::to_string(user));
  const auto batch = recommender.for_users(users, {.k = 100});
  for (Index user = 0; user < 24; ++user) {
    REQUIRE(recommender.for_user(users[user], {.k = 100}) == batch[user]);
    std::vector<bool> listed(70), unseen(70, true);
    for (const ScoredItem& item : batch[user].items) listed[std::stoi(item.id)] = true;
    for (const Csr* seen : {&small_log().train, &small_log().valid}) {
      for (const Index item : seen->row(user)) unseen[item] = false;
    }
    REQUIRE(listed == unseen);
  }
  REQUIRE(recommender.for_user("3", {.k = 100, .keep_seen = true}).items.size() == 70);
}

TEST_CASE("Unknown users and items are named, and popular items are labelled", "[serve]") {
  const Recommender recommender(small_model(GENERATE("drgnn", "desmil")));
  REQUIRE_THROWS_WITH(recommender.for_user("03"), says("no user \"03\""));
  REQUIRE_THROWS_WITH(recommender.similar_to("x"), says("no item \"x\""));

  const Recommendations partly = recommender.for_history({"5", "x", "9"});
  REQUIRE(partly.unknown_items == Names{"x"});
  REQUIRE_FALSE(partly.popular);
  REQUIRE(partly.items == recommender.for_history({"5", "9"}).items);

  const Recommendations cold = recommender.for_history({"x"});
  REQUIRE(cold.popular);
  REQUIRE(cold.items == Recommender(small_model("popularity")).for_history({}).items);
  REQUIRE(names_in(recommender.for_history(
              {"5"}, {.allow = Names{"5", "6", "7", "x"}, .deny = {"7", "y"}})) == Names{"6"});
}

TEST_CASE("freeze refuses events that the model was not trained on", "[serve]") {
  const Csr& train = small_log().train;
  const Csr& other = small_log().valid;
  DrGnn model(backend(), train, small_graph);
  fit(model, {.epochs = 1});
  CHECK_THROWS_WITH(freeze(model, other), says("trained on"));
  CHECK_THROWS_WITH(freeze(Popularity(train), other), says("trained on"));
}

}  // namespace drrec::test::served
