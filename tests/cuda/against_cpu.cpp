#include "cuda/training.hpp"

namespace drrec::test::against_cpu {

struct DrawRandom {
  detail::Random random;
  Index* draws;
  double* normals;
  DRREC_HOST_DEVICE void operator()(Size i) const {
    draws[2 * i] = random.below(i, 1000003);
    draws[2 * i + 1] = random.permuted(static_cast<Index>(i), 1000);
    normals[i] = random.normal(i);
  }
};

TEST_CASE("The GPU draws the CPU's random numbers", "[cuda]") {
  const Index count = 1000;
  std::vector<Index> draws(2 * Size{count});
  primitives::Table normals(1, count);
  auto placed_draws = upload(draws);
  primitives::Placed<double> placed_normals(normals);

  backend().for_each(count, DrawRandom{random_stream(5), placed_draws.data(), placed_normals.data()});
  Cpu().for_each(count, DrawRandom{random_stream(5), draws.data(), normals.values.data()});

  REQUIRE(download(placed_draws) == draws);
  placed_normals.require(normals);
}

inline Csr small_log() {
  std::vector<Index> lengths(33);
  for (Index user = 0; user < 33; ++user) lengths[user] = user == 4 ? 70 : user % 11;
  return primitives::random_pattern(lengths, 47, 1);
}

inline Queries some_queries(const Csr& log) {
  Queries queries = Queries::over(log.cols());
  for (const Index user : {3, 4, 10}) queries.add(user, log.row(user));
  queries.add(no_index, log.row(9));
  return queries;
}

inline void require_alike(const std::vector<double>& on_gpu, const std::vector<double>& on_cpu,
                          double tolerance) {
  REQUIRE(on_gpu.size() == on_cpu.size());
  for (std::size_t i = 0; i < on_cpu.size(); ++i) {
    if (!(std::abs(on_gpu[i] - on_cpu[i]) <= tolerance))
      FAIL("value " << i << " is " << on_gpu[i] << ", not " << on_cpu[i]);
  }
}

/// Trains both from one seed. The later steps, of which some add edges, must neither allocate nor wait.
template <Steps OnGpu, Steps OnCpu>
void require_same_training(OnGpu& on_gpu, OnCpu& on_cpu, const Queries& queries) {
  for (Index step = 0; step < 7; ++step) {
    CAPTURE(step);
#ifdef DRREC_EMULATED
    const emulator::Counts before = emulator::counts;
#endif
    const auto result = on_gpu.step();
#ifdef DRREC_EMULATED
    if (step > 2) {
      REQUIRE(emulator::counts.allocations == before.allocations);
      REQUIRE(emulator::counts.host_waits == before.host_waits);
    }
#endif
    require_alike({result.loss()}, {on_cpu.step().loss()}, 1e-4);
  }
  INFO(backend().replay_failure());
  REQUIRE(backend().replay_failure().empty());
  // Adam divides by the gradient's size, which magnifies the rounding of a gradient near zero.
  require_alike(parameters_of(on_gpu), parameters_of(on_cpu), 1e-3);
  const Rankings from_gpu = on_gpu.recommend(queries, 5), from_cpu = on_cpu.recommend(queries, 5);
  require_alike(from_gpu.scores, from_cpu.scores, 1e-3);
  REQUIRE((from_gpu.items == from_cpu.items));
}

TEST_CASE("DR-GNN trains on the GPU as on the CPU", "[cuda]") {
  DrGnnOptions options{.lr = 0.01, .negatives = 5, .alpha = 0.3, .candidates = 9, .add_edges_every = 2};
  options.dim = GENERATE(7, 32);
  options.loss = GENERATE(GraphLossKind::bpr, GraphLossKind::softmax);
  CAPTURE(options.dim, options.loss);
  const Csr log = small_log();
  Cpu cpu({.threads = 1});
  DrGnn<Cuda> on_gpu(backend(), log, options);
  DrGnn<Cpu> on_cpu(cpu, log, options);

  require_same_training(on_gpu, on_cpu, some_queries(log));
  REQUIRE(download(on_gpu.graph().added_items()) == to_host(cpu, on_cpu.graph().added_items()));
}

TEST_CASE("DESMIL trains on the GPU as on the CPU", "[cuda]") {
  DesmilOptions options =
      GENERATE(DesmilOptions{.dim = 16}, paper_recipe({.dim = 7, .interests = 3, .lazy_adam = true}));
  options.history_length = 6;
  options.hidden = 12;
  options.batch = 33;
  options.negatives = 20;
  CAPTURE(options.dim);
  const Csr log = small_log();
  Cpu cpu({.threads = 1});
  Desmil<Cuda> on_gpu(backend(), log, options);
  Desmil<Cpu> on_cpu(cpu, log, options);

  require_same_training(on_gpu, on_cpu, some_queries(log));
}

}  // namespace drrec::test::against_cpu
