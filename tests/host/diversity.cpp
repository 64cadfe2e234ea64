#include "drrec/serve/recommender.hpp"
#include "support/catch.hpp"

namespace drrec::test::diverse {

using IdList = std::vector<std::string>;

/// User 0 scores the items 1, 0.95, 0.9, 0.6 and 0. The first three point nearly the same way.
inline TrainedModel five_items() {
  Cpu cpu({.threads = 1});
  const std::vector<float> users{1, 0}, items{1, 0, 0.95F, 0, 0.9F, 0.1F, 0.6F, 2, 0, -1};
  TrainedModel model =
      freeze({{"model", "given"}}, vectors_form(cpu, {users.data(), 1, 2}, {items.data(), 5, 2}),
             Csr::from_pairs(1, 5, std::vector{0}, std::vector{4}));
  model.keep_seen = true;
  return model;
}

inline IdList ids_in(const std::vector<ScoredItem>& list) {
  IdList ids;
  for (const ScoredItem& entry : list) ids.push_back(entry.id);
  return ids;
}

TEST_CASE("Diversity trades score for unlike vectors, or for other categories", "[diversity]") {
  const Recommender served(five_items());
  const auto list = [&](const Request& request) { return ids_in(served.for_user("0", request).items); };
  REQUIRE(list({.k = 3}) == IdList{"0", "1", "2"});
  REQUIRE(list({.k = 3, .diversity = 0.2}) == IdList{"0", "1", "2"});
  REQUIRE(list({.k = 3, .diversity = 0.3}) == IdList{"0", "1", "3"});
  REQUIRE(list({.k = 3, .diversity = 0.6}) == IdList{"0", "3", "4"});
  REQUIRE(list({.k = 9, .deny = {"3", "4"}, .diversity = 0.6}).size() == 3);
  REQUIRE(served.for_user("0", {.k = 2, .diversity = 0.6}).items[1].score == 0.6F);
  REQUIRE(ids_in(served.similar_to("0", {.k = 2, .diversity = 5})) == IdList{"1", "4"});

  ItemNames names;
  for (const char* id : {"0", "1", "3"}) names.add(id, "", "tea");
  REQUIRE(list({.k = 3, .diversity = 0.2, .names = &names}) == IdList{"0", "2", "1"});
  REQUIRE(list({.k = 3, .diversity = 2, .names = &names}) == IdList{"0", "2", "4"});

  REQUIRE_THROWS_WITH(list({.diversity = -1}), says("`diversity` must be"));
  REQUIRE_THROWS_WITH(list({.k = 1001, .diversity = 1}), says("at most 1000"));
  const Csr events = served.model().histories;
  REQUIRE_THROWS_WITH(Recommender(freeze(Popularity(events), events)).for_user("0", {.diversity = 1}),
                      says("categories"));
}

TEST_CASE("On request, an unknown user of a batch gets the popular items, labelled so", "[serving]") {
  const Recommender served(five_items());
  REQUIRE_THROWS_WITH(served.for_users({"0", "who"}), says("no user \"who\""));
  const auto lists = served.for_users({"0", "who"}, {.popular_for_unknown = true});
  REQUIRE(lists[0] == served.for_user("0"));
  REQUIRE((lists[1].popular && lists[1].items.at(0) == ScoredItem{"4", 1}));
}

}  // namespace drrec::test::diverse
