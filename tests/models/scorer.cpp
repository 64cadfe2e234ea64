#include "drrec/serve/scorer.hpp"

#include "support/graphs.hpp"
#include "support/served.hpp"

namespace drrec::test::served {

using graphs::Indices;
using graphs::listed;

/// Users of the model, someone new, and someone of whom nothing is known.
inline Queries mixed_queries() {
  const Csr& train = small_log().train;
  Queries queries = Queries::over(train.cols());
  for (const Index user : {3, 0, 23}) queries.add(user, train.row(user));
  queries.add(no_index, train.row(5));
  queries.add(no_index, {});
  return queries;
}

inline void require_same_lists(const Rankings& actual, const Rankings& expected) {
  REQUIRE(actual.items == expected.items);
  graphs::require_values(actual.scores, expected.scores, std::same_as<Tested, Cpu> ? 0 : 1e-5);
}

TEST_CASE("A frozen model gives the lists and the scores of the live one", "[serve]") {
  const Csr& train = small_log().train;
  const auto check = [&](auto model) {
    const Scorer<Tested> scorer(backend(), freeze(stepped(model), train));
    require_same_lists(scorer.recommend(backend(), mixed_queries(), 12),
                       model.recommend(mixed_queries(), 12));
  };
  DrGnnOptions graph = small_graph;
  check(DrGnn(backend(), train, graph));
  graph.loss = GraphLossKind::softmax;
  graph.popularity_penalty = 0.1;
  check(DrGnn(backend(), train, graph));
  check(Desmil(backend(), train, small_sequence));
}

TEST_CASE("The popularity penalty takes its multiple of the log degree off each score", "[serve]") {
  TrainedModel model = small_model("drgnn");
  Queries one = Queries::over(model.items());
  add_user(one, model, 2, true);
  const auto score_of_each = [&] {
    const Rankings list = Scorer<Tested>(backend(), model).recommend(backend(), one, model.items());
    graphs::Values scores(model.items());
    for (Index e = 0; e < model.items(); ++e) scores[list.items.columns()[e]] = list.scores[e];
    return scores;
  };
  graphs::Values expected = score_of_each();
  const Indices degrees = model.histories.column_counts();
  for (Index item = 0; item < model.items(); ++item)
    expected[item] -= 1.5 * std::log(std::max(degrees[item], 1));
  REQUIRE(model.set_option("popularity_penalty", 1.5));
  graphs::require_values(score_of_each(), expected, 1e-5);
}

TEST_CASE("A filtered list is the whole list without the filtered items, and has no filler", "[serve]") {
  const std::string name = GENERATE("softmax", "desmil", "popularity");
  const TrainedModel model = small_model(name);
  const Scorer<Tested> scorer(backend(), model);
  const Queries queries = mixed_queries();
  const Rankings whole = scorer.recommend(backend(), queries, 1000);
  std::vector<ItemFilter> filters(5);
  filters[0].allow = Indices{69, 4, 4, 17, 30, 0};
  filters[1].deny = listed(whole.items.row(0).subspan(0, 3));  // Few: they become exclusions.
  filters[2].deny = graphs::first_indices(64);
  filters[3].allow = filters[0].allow;
  filters[3].deny = Indices{17, 18};
  filters[4].allow = Indices();
  for (const ItemFilter& filter : filters) {
    const Rankings lists = scorer.recommend(backend(), queries, 10, filter);
    for (Index q = 0; q < queries.size(); ++q) {
      Indices expected = listed(whole.items.row(q));
      std::erase_if(expected, [&](Index item) {
        return std::ranges::count(filter.deny, item) > 0 ||
               (filter.allow && std::ranges::count(*filter.allow, item) == 0);
      });
      expected.resize(std::min<std::size_t>(expected.size(), 10));
      CAPTURE(name, &filter - filters.data(), q);
      REQUIRE(listed(lists.items.row(q)) == expected);
    }
  }
  filters[0].deny = Indices{70};
  REQUIRE_THROWS_WITH(scorer.recommend(backend(), queries, 10, filters[0]), says("deny"));
}

TEST_CASE("Similar items come by the cosine of their served vectors, without the item itself", "[serve]") {
  const TrainedModel model = small_model("softmax");
  const MatrixView<const float> items = model.form().tensors.matrix("item_vectors");
  const auto served = graphs::table_of(model.items(), {items.data(), items.row(items.rows())});
  const auto cosine = [&](Index other) { return graphs::cosine(served, 7, other); };
  Indices expected = graphs::first_indices(model.items());
  std::erase(expected, 7);
  std::ranges::stable_sort(expected, std::greater(), cosine);
  expected.resize(5);
  const Indices asked{1, 7};
  const Rankings lists = Scorer<Tested>(backend(), model).similar(backend(), asked, 5);
  REQUIRE(listed(lists.items.row(1)) == expected);
  require_close(lists.scores[5], cosine(expected[0]), 1e-5);
  REQUIRE_THROWS_WITH(Scorer<Tested>(backend(), small_model("popularity")).similar(backend(), asked, 5),
                      says("no vectors"));
}

}  // namespace drrec::test::served
