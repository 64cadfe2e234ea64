#include <fstream>
#include <string>
#include <thread>

#include "drrec/data/synthetic.hpp"
#include "drrec/eval/metrics.hpp"
#include "drrec/models/desmil/desmil.hpp"
#include "drrec/models/dr_gnn/dr_gnn.hpp"

#include "support/graphs.hpp"

namespace drrec::test::graphs {

namespace repeatable {

/// Large enough that the kernels cut their work into more tasks than there are threads.
inline Csr log() {
  return synthetic_log({.users = 1500, .items = 700, .events_per_user = 12}).train;
}

/// The bytes of everything that some steps and a ranking give.
template <Ranker M>
std::string outcome(M&& model, const Csr& train, Index steps) {
  std::string bytes;
  const auto keep = [&](const auto* values, Size count) {
    bytes.append(reinterpret_cast<const char*>(values), count * sizeof(*values));
  };
  for (Index step = 0; step < steps; ++step) {
    const double loss = model.step().loss();
    REQUIRE(std::isfinite(loss));
    keep(&loss, 1);
  }
  model.visit_parameters([&](const char* /*name*/, MatrixView<float> values) {
    keep(values.data(), Size{values.rows()} * values.cols());
  });
  Queries queries = Queries::over(train.cols());
  for (Index user = 0; user < 700; ++user) queries.add(user % 2 == 0 ? user : no_index, train.row(user));
  const Rankings rankings = model.recommend(queries, 10);
  keep(rankings.items.columns().data(), rankings.items.entries());
  keep(rankings.scores.data(), std::ssize(rankings.scores));
  return bytes;
}

inline void require_same_bits(const std::function<std::string(Cpu&, std::uint64_t)>& run) {
  Cpu one({.threads = 1});
  const std::string expected = run(one, 1);
  for (const int threads : {2, 7}) {
    CAPTURE(threads);
    Cpu cpu({threads});
    REQUIRE((run(cpu, 1) == expected));
  }
  REQUIRE((run(one, 2) != expected));
}

}  // namespace repeatable

TEST_CASE("DrGnn gives the same bits on 1, 2 and 7 threads", "[repeatable]") {
  const Csr log = repeatable::log();
  for (DrGnnOptions options :
       {DrGnnOptions{.add_edges_every = 2},
        {.loss = GraphLossKind::softmax, .negatives = 16, .add_edges_every = 2},
        {.dim = 96, .add_edges_every = 2, .precision = Precision::mixed, .spectral_rounds = 1},
        {.loss = GraphLossKind::softmax, .negatives = 16, .precision = Precision::mixed},
        {.dim = 40, .precision = Precision::mixed, .shared_by = 8},
        {.loss = GraphLossKind::softmax, .shared_by = 50},
        {.dim = 19, .gamma = 0, .normalization = Normalization::every_row}}) {
    CAPTURE(options.dim, options.loss);
    repeatable::require_same_bits([&](Cpu& cpu, std::uint64_t seed) {
      options.seed = seed;
      return repeatable::outcome(DrGnn(cpu, log, options), log, 4);
    });
  }
}

TEST_CASE("Desmil gives the same bits on 1, 2 and 7 threads", "[repeatable]") {
  const Csr log = repeatable::log();
  for (DesmilOptions options :
       {DesmilOptions{}, DesmilOptions{.lazy_adam = true},
        DesmilOptions{.item_optimizer = ItemOptimizer::rms_prop}, paper_recipe({.dim = 19, .interests = 3}),
        DesmilOptions{.variance_penalty = 1,
        .hard_negatives = 1,
        .max_over_interests = true,
        .mean_one = true,
        .group_dro = 1}}) {
    CAPTURE(options.dim);
    repeatable::require_same_bits([&](Cpu& cpu, std::uint64_t seed) {
      options.seed = seed;
      return repeatable::outcome(Desmil(cpu, log, options), log, 3);
    });
  }
}

#ifdef __linux__
TEST_CASE("With one thread, the CPU back end starts none", "[repeatable]") {
  const auto threads_alive = [] {
    std::ifstream status("/proc/self/status");
    std::string word;
    while (status >> word && word != "Threads:") {
    }
    int count = 0;
    status >> count;
    return count;
  };
  const Csr log = repeatable::log();
  std::vector<std::thread::id> workers(100000);
  const std::thread::id caller = std::this_thread::get_id();
  const int before = threads_alive();
  Cpu cpu({.threads = 1});
  DrGnn graph_model(cpu, log, {.add_edges_every = 1});
  for (Index step = 0; step < 2; ++step) graph_model.step();
  Desmil(cpu, log).step();
  cpu.for_each(std::ssize(workers), [&](Size i) { workers[i] = std::this_thread::get_id(); });
  const int after = threads_alive();
  REQUIRE(after > 0);
  REQUIRE(after <= before);
  REQUIRE(std::count(workers.begin(), workers.end(), caller) == std::ssize(workers));
}
#endif

}  // namespace drrec::test::graphs
