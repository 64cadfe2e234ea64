#include <Eigen/Cholesky>

#include "cpu_models.hpp"
#include "drrec/io/store/model_file.hpp"
#include "drrec/train/train_model.hpp"
#include "support/checks.hpp"
#include "support/files.hpp"
#include "support/forms.hpp"
#include "support/served.hpp"

namespace drrec::test::simple {

using Dense = HostMatrix<double>;

inline const Csr& sample_log() {
  static const Csr log =
      synthetic_log({.users = 150, .items = 210, .events_per_user = 20}).train.without_repeats();
  return log;
}

inline Dense dense_of(const Csr& log) {
  Dense x = Dense::Zero(log.rows(), log.cols());
  for (Index user = 0; user < log.rows(); ++user) {
    for (const Index item : log.row(user)) x(user, item) = 1;
  }
  return x;
}

inline const Trainer& trainer() {
  static const Trainer shared(backend(), built_in_models<Cpu>());
  return shared;
}

inline TrainedModel trained(const char* name, const Settings& settings, const Csr& log = sample_log(),
                            Family family = Family::graph) {
  return train_model(trainer(), name, TrainingSet(log, nullptr, {family}), {.settings = settings}).model;
}

/// Every score of every user.
inline Dense scores_of(const TrainedModel& model) {
  Queries queries = Queries::over(model.items());
  for (Index user = 0; user < model.users(); ++user) add_user(queries, model, user, true);
  const Rankings lists = trainer().serve(model).recommend(queries, model.items());
  REQUIRE(lists.items.entries() == model.users() * model.items());
  Dense scores(model.users(), model.items());
  for (Index e = 0; e < lists.items.entries(); ++e)
    scores(e / model.items(), lists.items.columns()[e]) = lists.scores[e];
  return scores;
}

TEST_CASE("The walk equals its matrix formula", "[simple]") {
  const Dense x = dense_of(sample_log());
  const Eigen::ArrayXd degrees = x.colwise().sum().cwiseMax(1).transpose();
  const Dense counts = x.transpose() * x.rowwise().sum().cwiseMax(1).cwiseInverse().asDiagonal() * x;
  require_close(
      scores_of(trained("walk", {{"neighbours", 210}, {"damping", 0.7}, {"history_damping", 0.2}})),
      Dense(x * degrees.pow(-0.2).matrix().asDiagonal() * counts * degrees.pow(-0.7).matrix().asDiagonal()),
      rounding<float>);
}

TEST_CASE("The walk's further steps are a polynomial, and a sequence's pairs fade with distance",
          "[simple]") {
  const Csr log(4, std::vector{0, 4}, std::vector{0, 1, 2, 3});
  const Dense counts{{0, 1, 0.5, 0}, {0.6, 0, 1, 0.5}, {0.3, 0.6, 0, 1}, {0, 0.3, 0.6, 0}};
  const Dense n = counts * 4 / counts.sum(), history{{0.25, 1.0 / 3, 0.5, 1}};
  const Settings settings{{"window", 2}, {"second_step", 3}, {"third_step", 2}, {"recency", 1}};
  require_close(scores_of(trained("walk", settings, log, Family::sequence)),
                Dense(history * (n + 3 * n * n + 2 * n * n * n)), rounding<float>);
}

TEST_CASE("EASE equals its closed form, and its blocks come close", "[simple]") {
  const Dense x = dense_of(sample_log()), identity = Dense::Identity(210, 210);
  const Dense p = (x.transpose() * x + 20 * identity).llt().solve(identity);
  const Dense expected = x * (identity - p * p.diagonal().cwiseInverse().asDiagonal());
  require_close(scores_of(trained("ease", {{"l2", 20}})), expected, 1e-4);
  const Dense in_blocks = scores_of(trained("ease", {{"l2", 20}, {"exact_items", 0}, {"block", 150}}));
  REQUIRE(in_blocks.reshaped().normalized().dot(expected.reshaped().normalized()) > 0.95);
  REQUIRE((in_blocks - expected).norm() > 1e-2);
}

TEST_CASE("The Chebyshev filter equals its formula, and keeps each row's largest entries", "[simple]") {
  // The authors' rule, worked by hand: the response is 1, 1/2 and 0, and the nodes are 0 and +-sqrt(3)/2.
  const std::vector<double> two = detail::chebyshev_coefficients(2, 1.5);
  require_close(Dense{{two[0], two[1], two[2]}}, Dense{{0.5, -1 / std::sqrt(3.0), 0}}, 1e-12);

  const Dense x = dense_of(sample_log()), identity = Dense::Identity(210, 210);
  const Eigen::ArrayXd degrees = x.colwise().sum().cwiseMax(1).transpose();
  const Dense r = x.rowwise().sum().cwiseMax(1).array().rsqrt().matrix().asDiagonal() * x *
                  degrees.rsqrt().matrix().asDiagonal();
  const Dense m = identity - 2 * r.transpose() * r;
  Dense before = m, term = identity, filter = Dense::Zero(210, 210);
  for (const double coefficient : detail::chebyshev_coefficients(8, 1.5)) {
    filter += coefficient * term;
    before = std::exchange(term, Dense(2 * m * term - before));
  }
  const auto served = [&](const Dense& rows) {
    return Dense(x * degrees.pow(-0.4).matrix().asDiagonal() * rows * degrees.pow(0.4).matrix().asDiagonal());
  };
  require_close(scores_of(trained("chebyshev", {{"ideal_pass", 0}})), served(filter), 1e-4);

  // The leading singular vector of a connected graph is known: the roots of the degrees.
  const Eigen::VectorXd leading = x.colwise().sum().array().sqrt().matrix().normalized().transpose();
  require_close(scores_of(trained("chebyshev", {{"ideal_pass", 0.3}, {"rank", 1}})),
                served(filter + 0.3 * leading * leading.transpose()), 2e-3);

  Dense pruned = filter;
  for (Index item = 0; item < 210; ++item) {
    Eigen::ArrayXd sizes = filter.row(item).transpose().array().abs() * degrees.pow(0.4), sorted = sizes;
    std::sort(sorted.begin(), sorted.end(), std::greater());
    pruned.row(item) = (sizes >= sorted[4]).select(filter.row(item).transpose().array(), 0).transpose();
  }
  const Dense few = scores_of(trained("chebyshev", {{"ideal_pass", 0}, {"neighbours", 5}}));
  REQUIRE((few - served(pruned)).norm() < 0.02 * few.norm());  // Items with the same users tie.
}

TEST_CASE("The simple models keep to their neighbour limit, and give the same bits on any threads",
          "[simple]") {
  const char* name = GENERATE("walk", "ease", "chebyshev");
  const Settings settings{{"neighbours", 7}, {"block", 60}, {"exact_items", 0}, {"second_step", 1}};
  const TrainedModel model = trained(name, settings);
  REQUIRE(model.form().tensors.get<Index>("neighbours.items").size() <= Size{7} * 210);
  Cpu many({.threads = 5});
  const TrainingSet data(sample_log(), nullptr);
  REQUIRE(scores_of(
              train_model(Trainer(many, built_in_models<Cpu>()), name, data, {.settings = settings}).model) ==
          scores_of(model));
  REQUIRE_THROWS_AS(train_model(trainer(), name, data, {.interrupted = [] { return true; }}), Interrupted);
}

TEST_CASE("Buy-again and popularity count decayed events, which the file keeps", "[simple]") {
  constexpr Time day = 86'400'000'000;
  const Log log{2, 3, {0, 0, 0, 1}, {0, 0, 1, 2}, {0, day, 2 * day, 0}};
  const TemporaryFolder folder;
  const auto stored = [&](const char* name, const Settings& settings) {
    save_model(folder.path() / name,
               train_model(trainer(), name, TrainingSet(log, nullptr), {.settings = settings}).model);
    return load_model(folder.path() / name);
  };
  require_close(scores_of(stored("buy-again", {})), Dense{{2, 1, 0}, {0, 0, 1}}, 2e-3);
  require_close(scores_of(stored("buy-again", {{"half_life", "24h"}})), Dense{{0.75, 1, 0}, {0, 0, 0.25}},
                2e-3);
  const TrainedModel recent = stored("popularity", {{"half_life", 1}});
  require_close(scores_of(recent), Dense{{0.5, 1, 0.25}, {0.5, 1, 0.25}});
  REQUIRE(recent.events == timed_histories(log));
  REQUIRE_THROWS_WITH(stored("walk", {{"half_life", "3m"}}), says("such as 30d"));
}

TEST_CASE("A blend's score is the weighted sum of its parts' terms, under any filter", "[simple]") {
  const bool sequence = GENERATE(false, true);
  const Family family = sequence ? Family::sequence : Family::graph;
  const char* name = sequence ? "desmil" : "drgnn";
  const std::string parts = std::string("walk weight=0.5 floor=0.1 + ") + name + " dim=8 epochs=2 weight=3";
  const TemporaryFolder folder;
  save_model(folder.path() / "blend", trained("blend", {{"parts", parts}}, sample_log(), family));
  const TrainedModel blend = load_model(folder.path() / "blend");
  const TrainedModel vectors = train_model(trainer(), name, TrainingSet(sample_log(), nullptr, {family}),
                                           {.settings = {{"dim", 8}}, .epochs = 2})
                                   .model;
  const Dense walk = scores_of(trained("walk", {}, sample_log(), family));
  const Dense shares = walk.rowwise().maxCoeff().cwiseInverse().asDiagonal() * walk;
  require_close(scores_of(blend), Dense(0.5 * (shares.array() + 0.1).log().matrix() + 3 * scores_of(vectors)),
                rounding<float>);
  REQUIRE(tensors_of(blend.form().with_vectors()) == tensors_of(vectors.form()));

  const Recommender server = trainer().serve(blend);
  Queries guest = Queries::over(210);
  add_history(guest, std::vector{3, 5}, false);
  const Rankings all = server.recommend(guest, 3);
  const Span<const Index> best = all.items.row(0);
  REQUIRE(server.recommend(guest, 2, {.deny = {best[0]}}).scores ==
          std::vector{all.scores[1], all.scores[2]});
  REQUIRE(server.recommend(guest, 2, {.allow = {{best[2], 3}}}).scores == std::vector{all.scores[2]});
  REQUIRE(server.similar(best, 4).items == trainer().serve(vectors).similar(best, 4).items);
}

TEST_CASE("Validation data chooses what a blend's parts leave open", "[simple][docs]") {
  const SyntheticLog log = synthetic_log({.users = 300, .items = 200, .events_per_user = 15});
  const TrainingSet data(log.train, nullptr, {.validation = &log.valid});
  const Trainer& trainer = simple::trainer();

  const drrec::TrainResult walk = drrec::train_model(trainer, "walk", data, {.settings = {{"damping", 0.5}}});
  const drrec::TrainResult blend =
      drrec::train_model(trainer, "blend", data, {.settings = {{"parts", "walk + mf dim=4 + popularity"}}});

  const auto ndcg = [](const TrainResult& result) { return result.model.validation["ndcg@20"].as<double>(); };
  REQUIRE(ndcg(walk) > ndcg(train_model(trainer, "popularity", data)));
  REQUIRE(ndcg(blend) >= ndcg(train_model(trainer, "walk", data)));
  REQUIRE(scores_of(trained("blend", blend.model.settings(), log.train)) == scores_of(blend.model));
  for (const auto& [parts, message] : {std::pair("walk + ", "joined by plus signs"),
                                       {"walk l2=1", "no option"},
                                       {"walk + ease", "without validation data"},
                                       {"walk weight=0", "above 0"}}) {
    REQUIRE_THROWS_WITH(trained("blend", {{"parts", parts}}), says(message));
  }
}

}  // namespace drrec::test::simple
