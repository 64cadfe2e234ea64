#include <Eigen/Core>
#include <memory>

#include "drrec/data/synthetic.hpp"
#include "drrec/models/desmil/desmil.hpp"
#include "drrec/models/dr_gnn/dr_gnn.hpp"
#include "drrec/serve/freeze.hpp"
#include "drrec/serve/recommender.hpp"
#include "harness.hpp"

namespace drrec::bench::of_serve {
namespace {

constexpr const char* description =
    "Times one top-20 query by ID on one thread, and a plain matrix-vector product of the same size.\n";

constexpr Index users = 2000;

/// Computes only the scores, with no top-k selection, no filtering of seen items and no ID look-up.
template <int Order>
void add_bare_product(const std::string& name, const TrainedModel& model) {
  add(name, [items = model.items(), dim = model.dim()](State& state) {
    const auto matrix =
        Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Order>::Random(items, dim).eval();
    const Eigen::VectorXf query = Eigen::VectorXf::Random(dim);
    Eigen::VectorXf scores(items);
    while (state.KeepRunning()) {
      scores.noalias() = matrix * query;
      benchmark::DoNotOptimize(scores.data());
      benchmark::ClobberMemory();
    }
    report_rate(state, "queries/s", 1);
  });
}

void add_model(const std::string& name, const TrainedModel& model) {
  const std::string size = part("items", model.items()) + part("width", model.dim());
  const auto recommender = std::make_shared<const Recommender>(model);
  const auto add_query = [&](const char* kind, const std::function<Recommendations(Index)>& ask) {
    add(name + kind + size, [ask](State& state) {
      for (Index user = 0; state.KeepRunning(); user = (user + 1) % users)
        benchmark::DoNotOptimize(ask(user));
      report_rate(state, "queries/s", 1);
    });
  };
  add_query("/user", [recommender](Index user) { return recommender->for_user(std::to_string(user)); });
  add_query("/history", [recommender](Index user) {
    std::vector<std::string> history;
    for (const Index item : recommender->model().histories.row(user)) history.push_back(std::to_string(item));
    return recommender->for_history(history);
  });
  add_bare_product<Eigen::RowMajor>(name + "/eigen_gemv_row_major" + size, model);
  add_bare_product<Eigen::ColMajor>(name + "/eigen_gemv_column_major" + size, model);
}

void add_benchmarks(const Session& session) {
  const Csr train = synthetic_log({.users = users, .items = session.quick ? 500 : 40981}).train;
  const auto trained = [&](auto model) {
    for (int step = 0; step < (session.quick ? 1 : 50); ++step) model.step();
    return freeze(model, train);
  };
  add_model("drgnn", trained(DrGnn(session.backend(), train)));
  add_model("desmil", trained(Desmil(session.backend(), train)));
}

}  // namespace

int run_program(int argc, char** argv) {
  return run({description, false, add_benchmarks}, argc, argv);
}

}  // namespace drrec::bench::of_serve
