#include "drrec/models/baselines/sequence_models.hpp"
#include "support/baselines.hpp"
#include "support/parameters.hpp"
#include "support/sequence_reference.hpp"

namespace drrec::test::sequence_gradients {

using namespace baselines;
using namespace sequence_tests;

inline const TrainingData& data() {
  static const Csr log(6, Indices{0, 5, 5, 6, 9}, Indices{0, 1, 2, 3, 4, 5, 4, 2, 5});
  static const TrainingData training{log, nullptr, Family::sequence};
  return training;
}

inline Settings small(const Description& model, const Settings& changes) {
  return settings_for(
      model,
      {{"dim", 3}, {"history_length", 3}, {"negatives", 4}, {"tau", 0.5}, {"lr", 0.1}, {"dropout", 0.1}},
      changes);
}

template <std::constructible_from<Tested&, const TrainingData&, const Settings&> Model>
void require_gradients_of(const Settings& changes) {
  Model model(backend(), data(), small(Model::describe(), changes));
  for (int step = 0; step < 2; ++step) model.step();
  model.gradient();
  require_gradients(model.parameters(), [&] { return model.gradient().loss(); });
}

// Routing's couplings count as constants, which they are only with one round.
TEST_CASE("The sequence models' gradients match central differences", "[baselines]") {
  SECTION("GRU4Rec") {
    require_gradients_of<Gru4Rec<Tested, double>>({});
  }
  SECTION("GRU with IPS") {
    require_gradients_of<GruIps<Tested, double>>({{"clip", 0.2}, {"dim", 2}});
  }
  SECTION("SASRec") {
    require_gradients_of<SasRec<Tested, double>>(
        {{"dim", 4}, {"heads", 2}, {"negatives", 0}, {"scoring", "dot"}});
  }
  SECTION("MIND") {
    require_gradients_of<Mind<Tested, double>>({{"rounds", 1}, {"interests", 2}, {"lambda", 3}, {"dim", 5}});
  }
  SECTION("SINE") {
    require_gradients_of<Sine<Tested, double>>({{"prototypes", 3}});
  }
  SECTION("MGNM") {
    require_gradients_of<Mgnm<Tested, double>>({{"rounds", 1}, {"levels", 3}, {"dim", 2}});
  }
  SECTION("CauseRec") {
    require_gradients_of<CauseRec<Tested, double>>({{"dim", 2}, {"contrast", 0.7}});
  }
  SECTION("ComiRec with PW, whose weights count as constants") {
    require_gradients_of<ComiRecPw<Tested, double>>({{"odds_power", 0}, {"scoring", "dot"}});
  }
}

TEST_CASE("Routing raises the coupling of a vote with the capsule that agrees with it", "[baselines]") {
  const Dense first = draws(4, 3, 1), later = draws(4, 3, 2);
  Dense logits(4, 2), v = filled(2, 3);
  for (Index k = 0; k < 8; ++k) logits(3 - k / 2, k % 2) = ops::RandomStream(1, 0, 5).normal(k);
  for (const Dense* u : {&first, &later, &later}) {
    Dense m = filled(2, 3);
    for (Index t = 0; t < 4; ++t) {
      for (Index k = 0; k < 6; ++k)
        m(k / 3, k % 3) += (*u)(t, k % 3) / (1 + std::exp(logits(t, 1 - k / 3) - logits(t, k / 3)));
    }
    for (Index k = 0; k < 6; ++k) {
      const double square = row_dot(m, k / 3, m, k / 3);
      v(k / 3, k % 3) = m(k / 3, k % 3) * std::sqrt(square) / (1 + square);
    }
    for (Index k = 0; k < 8; ++k) logits(k / 2, k % 2) += row_dot(*u, k / 2, v, k % 2);
  }
  Segments<Tested, double> history(backend());
  history.assign(Indices{0, 4});
  auto out = nan_matrix<double>(2, 3);
  Routing<Tested, double>(backend(), {{"seed", 1}, {"interests", 2}, {"rounds", 3}}, 0)
      .forward({history, {}, 5}, upload(first), upload(later), out);
  require_close(download(out), v, 1e-9);
}

TEST_CASE("Permutation weights favour the samples whose interests do not go together", "[baselines]") {
  // The two interests are equal, but for the first sample, where they are opposite.
  Dense interests(48, 2);
  for (Index k = 0; k < 96; ++k) interests.data()[k] = (k / 4 % 2 == 0) != (k / 2 == 1) ? 0.7 : -0.7;
  const auto stored = upload(interests);
  PermutationWeights<Tested, double> permutation(backend(), 2, 1);
  require_gradients(permutation.parameters(), [&] { return permutation.classify(stored, 2, 0).value(); });
  permutation.parameters().set_lr(0.2);
  for (Size step = 0; step < 20; ++step) {
    permutation.classify(stored, 2, step);
    permutation.parameters().update();
  }
  const Values weights = download(permutation.weights(1));
  require_close(inner(as_row(weights), filled(1, 24, 1)), 24, 1e-9);
  REQUIRE(weights[0] > 3 * weights[1]);
}

TEST_CASE("Propensities below their quantile are clipped", "[baselines]") {
  const Values losses{-std::log(0.4), -std::log(0.01), -std::log(0.1), -std::log(0.8), -std::log(0.05)};
  require_close(as_row(GruIps<Tested, double>::clipped_weights(losses, 0.5)),
                shaped({0.25, 1, 1, 0.125, 1}, 5));
}

TEST_CASE("A propensity that rounds to 1 beside the others still leaves a weight", "[baselines]") {
  using Model = GruIps<Tested, double>;
  Model model(backend(), data(),
              small(Model::describe(), {{"tau", 1e-3}, {"clip", 0}, {"teacher_epochs", 1}}));
  REQUIRE(std::isfinite(model.step().loss()));
}

TEST_CASE("DESMIL's sample weights work with another extractor", "[baselines]") {
  using Model = Mind<Tested, double>;
  const auto second_loss = [](double lambda) {
    Model model(backend(), data(), small(Model::describe(), {{"lambda", lambda}, {"dim", 8}}));
    REQUIRE(model.step().metric("hsic").has_value() == (lambda > 0));
    return model.step().loss();
  };
  REQUIRE(second_loss(5) < 0.99 * second_loss(0));
}

TEST_CASE("CauseRec replaces the essential items in its negatives, and the others in its positive",
          "[baselines]") {
  const Indices observed{10, 11, 12, 13, 14};
  const auto offsets = upload(Indices{0, 5}), owners = upload(Indices(5)), items = upload(observed);
  const auto scores = upload(Values{3, 0, 2, 2, 1}), unit = upload(Values(5, 1));
  Indices changes(15);
  for (Size step = 0; step < 8; ++step) {
    auto drawn = upload(Indices(15));
    ops::for_each(backend(), 5,
                  DrawCounterfactuals<double>{offsets.data(),
                                              owners.data(),
                                              items.data(),
                                              scores.data(),
                                              unit.data(),
                                              5,
                                              1,
                                              3,
                                              {1, 0, step},
                                              drawn.data()});
    const Indices copies = download(drawn);
    for (Index k = 0; k < 15; ++k) changes[k] |= copies[k] != observed[k % 5] ? 1 : 0;
  }
  REQUIRE(changes == Indices{0, 0, 0, 0, 0, 0, 1, 0, 0, 1, 1, 0, 1, 1, 0});
}

}  // namespace drrec::test::sequence_gradients
