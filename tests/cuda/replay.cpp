// Steps that are replayed as CUDA graphs must give the bits of steps that are not.

#include "cuda/training.hpp"
#include "drrec/data/synthetic.hpp"
#include "support/tags.hpp"

namespace drrec::test::replay {

/// Two GPUs that differ only in whether they replay.
struct Pair {
  Cuda replaying{{.spmm = SpmmKernel::own}}, plain{{.spmm = SpmmKernel::own, .replay = false}};
  Csr log = synthetic_log({.users = 30, .items = 40, .events_per_user = 8}).train;
};

template <Steps M>
void require_same_steps(M& replayed, M& plain, Index steps) {
  for (Index step = 0; step < steps; ++step) REQUIRE(replayed.step().loss() == plain.step().loss());
  REQUIRE(parameters_of(replayed) == parameters_of(plain));
  INFO(replayed.backend().replay_failure());
  REQUIRE(replayed.backend().replay_failure().empty());
}

inline std::vector<float> served_by(DrGnn<Cuda>& model) {
  const auto served = model.embeddings();
  return to_host(model.backend(),
                 Span<const float, Device>(served.data(), Size{served.rows()} * served.cols()));
}

inline DesmilOptions small(DesmilOptions options = {}) {
  options.dim = 8;
  options.history_length = 6;
  options.hidden = 8;
  options.batch = 32;
  options.negatives = 5;
  return options;
}

TEST_CASE_METHOD(Pair, "DR-GNN's replays draw new negatives, and follow the schedule and the added edges",
                 "[cuda]") {
  DrGnnOptions options =
      GENERATE(DrGnnOptions{.shared_by = 4}, DrGnnOptions{.loss = GraphLossKind::softmax, .shared_by = 16},
               DrGnnOptions{.add_edges_every = 4, .lr_half_life = 3},
               light_gcn({.loss = GraphLossKind::softmax, .negatives = 3}));
  options.dim = 8;
  options.layers = 1;
  DrGnn<Cuda> replayed(replaying, log, options), unreplayed(plain, log, options);
  require_same_steps(replayed, unreplayed, 10);
  for (Index round = 0; round < 2; ++round) {
    REQUIRE(served_by(replayed) == served_by(unreplayed));
    require_same_steps(replayed, unreplayed, 3);
  }
}

TEST_CASE_METHOD(Pair, "DESMIL's replays draw new samples, across the short batch that ends an epoch",
                 "[cuda]") {
  const DesmilOptions options =
      small(GENERATE(DesmilOptions{}, DesmilOptions{.item_optimizer = ItemOptimizer::rms_prop},
                     paper_recipe({.lazy_adam = true}),
                     DesmilOptions{.variance_penalty = 1,
                                   .hard_negatives = 1,
                                   .max_over_interests = true,
                                   .mean_one = true,
                                   .group_dro = 1}));
  Desmil<Cuda> replayed(replaying, log, options), unreplayed(plain, log, options);
  require_same_steps(replayed, unreplayed, replayed.steps_per_epoch() + 4);
}

TEST_CASE_METHOD(Pair, "Steps with features are replayed too", "[cuda]") {
  const Csr events = with_unsold(log, 9);
  const DrGnnOptions options{.dim = 8, .layers = 1, .add_edges_every = 4};
  DrGnn<Cuda> graph(replaying, events, tags_for(49), options),
      plain_graph(plain, events, tags_for(49), options);
  require_same_steps(graph, plain_graph, 10);
  Desmil<Cuda> replayed(replaying, events, tags_for(49), small()),
      unreplayed(plain, events, tags_for(49), small());
  for (int round = 0; round < 2; ++round) {
    require_same_steps(replayed, unreplayed, replayed.steps_per_epoch() + 2);
    REQUIRE(replayed.table().rows() == 49);
  }
}

TEST_CASE_METHOD(Pair, "A replay survives whatever comes between two steps", "[cuda]") {
  const DesmilOptions options = small(paper_recipe());
  Desmil<Cuda> first(replaying, log, options), unreplayed(plain, log, options);
  require_same_steps(first, unreplayed, 4);
  SECTION("a step is taken in halves") {
    for (auto* model : {&first, &unreplayed}) {
      model->gradient();
      model->update();
    }
    require_same_steps(first, unreplayed, 3);
  }
  SECTION("another model takes its steps in turn") {
    DrGnn<Cuda> other(replaying, log, {.dim = 8, .layers = 1});
    for (Index step = 0; step < 4; ++step) {
      other.step();
      require_same_steps(first, unreplayed, 1);
    }
  }
  SECTION("the model moves") {
    Desmil<Cuda> moved = std::move(first);
    require_same_steps(moved, unreplayed, 4);
  }
}

TEST_CASE_METHOD(Pair, "A step is recorded again once the back end's work space has moved", "[cuda]") {
  const DrGnnOptions options = light_gcn({.dim = 8, .layers = 1});
  DrGnn<Cuda> replayed(replaying, log, options), unreplayed(plain, log, options);
  require_same_steps(replayed, unreplayed, 4);
  const Csr hub(1, std::vector<Index>{0, 3000}, std::vector<Index>(3000));
  const detail::StoredPattern<Cuda> stored(replaying, hub);
  const Buffer<float, Cuda> values(replaying, hub.entries(), 1);
  Matrix<float, Cuda> x(replaying, 1, 1024), y(replaying, 1, 1024);
  replaying.spmm(detail::Spmm<float>{stored.view(), values.data(), x.view(), y.view()}, stored.plan);
#ifdef DRREC_EMULATED
  const emulator::Counts before = emulator::counts;
  require_same_steps(replayed, unreplayed, 1);
  REQUIRE(emulator::counts.replays == before.replays);
#endif
  require_same_steps(replayed, unreplayed, 3);
}

#ifdef DRREC_EMULATED
TEST_CASE_METHOD(Pair, "A replayed step is two launches, with either sparse product", "[emulator]") {
  const auto launches_of = [](auto model) {
    for (Index step = 0; step < 2; ++step) model.step();
    const std::int64_t before = emulator::counts.launches;
    model.step();
    return emulator::counts.launches - before;
  };
  DesmilOptions unweighted = small();
  unweighted.lambda = 0;
  REQUIRE(launches_of(Desmil<Cuda>(replaying, log, unweighted)) == 2);
  REQUIRE(launches_of(Desmil<Cuda>(plain, log, unweighted)) > 20);
  REQUIRE(launches_of(DrGnn<Cuda>(backend(), log, {.dim = 8})) == 2);
}

TEST_CASE_METHOD(Pair, "If CUDA refuses a capture, training goes on without replays", "[emulator]") {
  Desmil<Cuda> refused(replaying, log, small()), unreplayed(plain, log, small());
  emulator::settings.refuses_capture = true;
  for (Index step = 0; step < 4; ++step) CHECK(refused.step().loss() == unreplayed.step().loss());
  emulator::settings.refuses_capture = false;
  REQUIRE(parameters_of(refused) == parameters_of(unreplayed));
  REQUIRE_THAT(replaying.replay_failure(), says("cudaStreamEndCapture"));
}
#endif

}  // namespace drrec::test::replay
