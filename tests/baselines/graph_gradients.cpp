#include "drrec/models/baselines/graph_models.hpp"
#include "support/baselines.hpp"
#include "support/graphs.hpp"
#include "support/parameters.hpp"

namespace drrec::test::graph_gradients {

using namespace baselines;

/// The last user and the last item have no edge, and the degrees repeat.
inline const Csr& events() {
  static const Csr log = graphs::csr_of(6, {{0, 1, 2}, {1, 3}, {4, 0}, {2, 3, 4}, {1}, {}});
  return log;
}

inline Settings settings_for(const Description& model, const Settings& changes) {
  return test::settings_for(model, {{"dim", 3}, {"l2", 0.1}, {"batch", 6}, {"contrast", 0.7}}, changes);
}

template <std::derived_from<Backbone<Tested, double>> Model>
void require_gradients_of(const Settings& changes) {
  const TrainingData data{events()};
  Model model(backend(), data, settings_for(Model::describe(), changes));
  for (int step = 0; step < 3; ++step) model.step();
  model.gradient();
  require_gradients(model.parameters(), [&] {
    if constexpr (requires { model.gradient_with_old_weights(); })
      return model.gradient_with_old_weights().loss();
    return model.gradient().loss();
  });
}

TEST_CASE("The contrastive models' gradients match central differences", "[baselines]") {
  const auto [layers, rivals] = GENERATE(table<Index, const char*>({{1, "all"}, {3, "batch"}}));
  const Settings changes{{"layers", layers}, {"rivals", rivals}, {"edge_dropout", 0.3}, {"rank", 2}};
  CAPTURE(changes["layers"].text());
  SECTION("SGL") {
    require_gradients_of<Sgl<Tested, double>>(changes);
  }
  SECTION("XSimGCL") {
    require_gradients_of<XSimGcl<Tested, double>>(changes);
  }
  SECTION("LightGCL") {
    require_gradients_of<LightGcl<Tested, double>>(changes);
  }
}

TEST_CASE("The other graph models' gradients match central differences", "[baselines]") {
  SECTION("InvCF") {
    require_gradients_of<InvCf<Tested, double>>({{"augmentation", 0.6}, {"independence", 0.8}});
  }
  SECTION("APDA") {
    require_gradients_of<Apda<Tested, double>>(
        {{"weighting", GENERATE("exponential", "linear")}, {"dropout", 0.3}});
  }
  SECTION("GAT") {
    require_gradients_of<Gat<Tested, double>>({{"lr", 0.3}});
  }
  SECTION("GraphDA") {
    require_gradients_of<GraphDa<Tested, double>>({{"teacher_epochs", 30}, {"links", 2}});
  }
  SECTION("BOD") {
    require_gradients_of<Bod<Tested, double>>({{"alignment", 0.7}});
  }
}

TEST_CASE("The gradient of BOD's generator matches central differences", "[baselines]") {
  using Model = Bod<Tested, double>;
  const TrainingData data{events()};
  Model model(backend(), data, settings_for(Model::describe(), {{"dim", 2}, {"lr", 0.5}, {"layers", 1}}));
  for (int step = 0; step < 5; ++step) model.step();
  require_gradients(model.generator(), [&] { return model.generator_gradient(); });
}

TEST_CASE("BOD's penalty counts each node once for each of its edges", "[baselines]") {
  using Model = Bod<Tested, double>;
  const TrainingData data{events()};
  Model model(backend(), data, settings_for(Model::describe(), {{"alignment", 0}}));
  model.parameters().visit([](auto& table) { ops::fill(backend(), 2, table.values); });
  require_close(model.gradient().penalty.value(), 0.1 * 3 * 2 * 2, 1e-12);
}

TEST_CASE("The baselines' ranking loss follows the events' weights", "[baselines]") {
  using Model = Sgl<Tested, double>;
  const auto ranking = [](std::vector<float> weights) {
    const TimedEvents timed{graphs::csr_of(3, {{0, 1}, {1}}), {}, std::move(weights)};
    const TrainingData data{timed.items, &timed};
    return Model(backend(), data, settings_for(Model::describe(), {})).gradient().ranking.value();
  };
  require_close(ranking({1, 1, 1}), ranking({}), 1e-12);
  REQUIRE(std::abs(ranking({9, 1, 1}) - ranking({})) > 1e-4);
}

TEST_CASE("LightGCL ranks as LightGCN does, and at full rank its two views are one", "[baselines]") {
  using Model = LightGcl<Tested, double>;
  const TrainingData data{events()};
  const Settings settings =
      settings_for(Model::describe(), {{"rank", 6}, {"l2", 0}, {"batch", 99}, {"tau", 0.01}});
  Model model(backend(), data, settings);
  const StepResult<Tested, double> result = model.gradient();
  require_close(result.ranking.value(), Backbone<Tested, double>(backend(), data, settings).gradient().loss(),
                1e-12);

  const MatrixOn<const double, Tested> out = model.embeddings();
  auto d_first = nan_matrix<double>(12, 3), d_second = nan_matrix<double>(12, 3);
  Contrast<Tested, double> contrast(backend(), events(), settings, Scoring::dot);
  require_close(result.penalty.value(), contrast.forward_backward(0, out, out, d_first, d_second), 1e-8);
}

}  // namespace drrec::test::graph_gradients
