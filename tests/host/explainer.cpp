#include "drrec/serve/explainer.hpp"

#include <set>

#include "drrec/serve/recommender.hpp"
#include "support/checks.hpp"
#include "support/shop.hpp"

namespace drrec::test::shop_days {

inline double sum_of(const Explanation& explanation) {
  double sum = explanation.remainder;
  for (const Reason& reason : explanation.because) sum += reason.contribution;
  return sum;
}

TEST_CASE("An explanation's parts add up to the served score, for each form", "[explain]") {
  const Recipe& recipe = recipes()[GENERATE(range(std::size_t{0}, recipes().size()))];
  CAPTURE(recipe.model, &recipe - recipes().data());
  TrainedModel model = trained(recipe);
  model.keep_seen = GENERATE(false, true);
  const Recommender served(model);
  const Explainer explainer(model);
  const std::vector<std::string> history{"i2", "i4", "what", "i9", "i2"};
  for (const ScoredItem& entry : served.for_user("u4", {.k = 100}).items)
    require_close(sum_of(explainer.for_user("u4", entry.id)), entry.score, 5e-5);
  for (const ScoredItem& entry : served.for_history(history, {.k = 100}).items) {
    const Explanation explanation = explainer.for_history(history, entry.id);
    require_close(sum_of(explanation), entry.score, 5e-5);
    require_close(explanation.score, entry.score, 5e-5);
    REQUIRE(std::ranges::is_sorted(explanation.because, std::greater(), &Reason::contribution));
    for (const Reason& reason : explanation.because) REQUIRE(std::ranges::count(history, reason.item) > 0);
    REQUIRE(explanation.unknown_items == std::vector<std::string>{"what"});
  }
  REQUIRE(explainer.for_history(history, "i2").left_out == !model.keep_seen);
  const ScoredItem popular = served.for_history({"what"}).items.at(0);
  const Explanation cold = explainer.for_history({"what"}, popular.id);
  REQUIRE((cold.popular && cold.because.empty() && cold.remainder == popular.score));
  REQUIRE_THROWS_WITH(explainer.for_user("who", "i2"), says("no user \"who\""));
  REQUIRE_THROWS_WITH(explainer.for_user("u4", "what"), says("no item \"what\""));
}

TEST_CASE("An item-to-item score has no remainder, and loses just an item's contribution without it",
          "[explain]") {
  const TrainedModel model = trained(recipes()[GENERATE(4, 6)]);
  const Explainer explainer(model);
  const Explanation both = explainer.for_history({"i2", "i4"}, "i6");
  REQUIRE(both.remainder == 0);
  REQUIRE(explainer.for_user("u4", "i1").remainder == 0);
  REQUIRE(both.because.size() == 2);
  for (const Reason& reason : both.because)
    require_close(explainer.for_history({reason.item}, "i6").score, reason.contribution, 1e-6);
}

TEST_CASE(
    "A graph model's remainder is its penalty, and what a known user has beyond their folded-in history",
    "[explain]") {
  const TrainedModel model = trained(recipes()[0]);
  const Explainer explainer(model);
  std::vector<std::string> history;
  for (const Index n : model.histories.row(4)) history.emplace_back(model.ids.items.id(n));
  const Explanation known = explainer.for_user("u4", "i6"), guest = explainer.for_history(history, "i6");
  require_close(guest.remainder, -0.2 * std::log(model.histories.column_counts()[model.ids.items.find("i6")]),
                1e-6);
  REQUIRE(known.because.size() == history.size());
  for (std::size_t n = 0; n < history.size(); ++n)
    require_close(known.because[n].contribution, guest.because[n].contribution, 1e-6);
}

TEST_CASE("DESMIL's explanation has the attention of the interest that matched", "[explain]") {
  const TrainedModel model = trained(recipes()[2]);
  const Explainer explainer(model);
  std::set<Index> interests;
  for (Index target = 0; target < 46; ++target) {
    const Explanation explanation =
        explainer.for_history({"i0", "i2", "i3", "i4", "i5", "i7", "i4"}, item(target));
    interests.insert(explanation.interest.value());
    REQUIRE(explanation.because.size() == 5);  // The oldest is past the history's length.
    double attention = 0;
    for (const Reason& reason : explanation.because) attention += reason.attention.value();
    require_close(attention, 1, 1e-5);
    require_close(explanation.remainder, 0, 1e-5);
  }
  REQUIRE(interests == std::set<Index>{0, 1});
}

/// Its query is the vector of the history's last item.
struct LastVector {
  LastVector(Cpu& /*backend*/, const Settings& /*settings*/, const Form& /*form*/) {}
  Matrix<float, Cpu> encode(Cpu& cpu, const Csr& histories, MatrixView<const float> items) const {
    Matrix<float, Cpu> query(cpu, 1, items.cols());
    std::copy_n(items.row(histories.columns()[histories.entries() - 1]), items.cols(), query.data());
    return query;
  }
};

TEST_CASE("Without attention, a contribution is what the score loses without the item", "[explain]") {
  Cpu cpu({.threads = 1});
  const std::vector<float> vectors{2, 3, 5};
  const TrainedModel model = freeze({{"model", "last"}}, encoder_form(cpu, {vectors.data(), 3, 1}),
                                    Csr::from_pairs(1, 3, std::vector{0}, std::vector{0}));
  Encoders<Cpu> encoders;
  encoders.add<LastVector>("last");
  const Explanation explanation = Explainer(model, encoders).for_history({"0", "1"}, "2");
  REQUIRE(explanation.because.size() == 1);
  REQUIRE((explanation.because[0].item == "1" && explanation.because[0].contribution == 5));
  REQUIRE((explanation.score == 15 && explanation.remainder == 10 && !explanation.interest));
}

}  // namespace drrec::test::shop_days
