#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <new>

#include "drrec/data/synthetic.hpp"
#include "drrec/eval/metrics.hpp"
#include "drrec/models/desmil/desmil.hpp"
#include "drrec/models/dr_gnn/dr_gnn.hpp"
#include "support/graphs.hpp"
#include "support/tags.hpp"

// Counting allocations and reserving address space both depend on the C library.
#ifdef __GLIBC__
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define DRREC_SANITIZER_ALLOCATES
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer) || __has_feature(memory_sanitizer)
#define DRREC_SANITIZER_ALLOCATES
#endif
#endif

namespace drrec::test::heap {

std::atomic<Size> calls = 0, bytes = 0;

void note(std::size_t size) {
  calls.fetch_add(1, std::memory_order_relaxed);
  bytes.fetch_add(static_cast<Size>(size), std::memory_order_relaxed);
}

}  // namespace drrec::test::heap

// Eigen and OpenMP call malloc and its relatives directly, so replacing operator new would miss them.
// NOLINTBEGIN: the names and signatures are the C library's and the sanitizers'.
extern "C" {
#ifdef DRREC_SANITIZER_ALLOCATES
int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void*, std::size_t),
                                              void (*)(const volatile void*));
#else
void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);
void* __libc_realloc(void*, std::size_t);
void* __libc_memalign(std::size_t, std::size_t);

void* malloc(std::size_t size) noexcept {
  drrec::test::heap::note(size);
  return __libc_malloc(size);
}
void* calloc(std::size_t count, std::size_t size) noexcept {
  drrec::test::heap::note(count * size);
  return __libc_calloc(count, size);
}
void* realloc(void* memory, std::size_t size) noexcept {
  drrec::test::heap::note(size);
  return __libc_realloc(memory, size);
}
void* memalign(std::size_t alignment, std::size_t size) noexcept {
  drrec::test::heap::note(size);
  return __libc_memalign(alignment, size);
}
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return memalign(alignment, size);
}
int posix_memalign(void** memory, std::size_t alignment, std::size_t size) noexcept {
  *memory = memalign(alignment, size);
  return *memory != nullptr ? 0 : ENOMEM;
}
#endif
}
// NOLINTEND

namespace drrec::test::graphs {
namespace memory {

struct Use {
  Size calls;
  Size bytes;
};

/// What all threads allocate while `work` runs.
inline Use allocated_by(const std::function<void()>& work) {
#ifdef DRREC_SANITIZER_ALLOCATES
  [[maybe_unused]] static const int installed = __sanitizer_install_malloc_and_free_hooks(
      [](const volatile void* /*memory*/, std::size_t size) { heap::note(size); },
      [](const volatile void* /*memory*/) {});
#endif
  const Use before{heap::calls, heap::bytes};
  work();
  return {heap::calls - before.calls, heap::bytes - before.bytes};
}

template <Ranker M>
void require_no_allocation(M&& model, Index warming_steps, Index counted_steps) {
  double loss = 0;
  const auto run = [&](Index steps) {
    for (Index step = 0; step < steps; ++step) loss += model.step().loss();
  };
  run(warming_steps);
  const Size calls = allocated_by([&] { run(counted_steps); }).calls;
  REQUIRE(calls == 0);
  REQUIRE(std::isfinite(loss));
}

}  // namespace memory

TEST_CASE("The allocation count sees new, malloc and their relatives", "[memory]") {
  const memory::Use use = memory::allocated_by([] {
    void* volatile block = std::malloc(1);
    block = std::realloc(block, 100000);
    std::free(block);
    block = std::calloc(2, 5);
    std::free(block);
    block = std::aligned_alloc(64, 64);
    std::free(block);
    block = ::operator new(1000);
    ::operator delete(block);
    block = Cpu::allocate(6400);
    Cpu::deallocate(block);
  });
  REQUIRE(use.calls == 6);
  REQUIRE(use.bytes == 1 + 100000 + 10 + 64 + 1000 + 6400);
}

TEST_CASE("A warm step allocates nothing", "[memory]") {
  Cpu cpu({GENERATE(1, 2)});
  CAPTURE(cpu.threads());
  const Csr log = synthetic_log({.users = 200, .items = 300, .events_per_user = 8}).train;
  SECTION("DrGnn, over later rounds of edge addition") {
    for (const DrGnnOptions& options : {DrGnnOptions{.candidates = 50},
                                        {.dim = 19, .loss = GraphLossKind::softmax, .l2 = 0.1},
                                        {.gamma = 0, .normalization = Normalization::every_row},
                                        {.precision = Precision::mixed, .lr_half_life = 5},
                                        {.loss = GraphLossKind::softmax, .precision = Precision::mixed},
                                        {.loss = GraphLossKind::softmax, .shared_by = 9},
                                        {.shared_by = 9},
                                        light_gcn(),
                                        matrix_factorization()}) {
      CAPTURE(options.dim, options.layers, options.alpha, options.gamma);
      memory::require_no_allocation(DrGnn(cpu, log, options), options.gamma > 0 ? 6 : 1, 10);
    }
  }
  SECTION("with features") {
    memory::require_no_allocation(DrGnn(cpu, with_unsold(log, 9), tags_for(309), {.candidates = 50}), 6, 10);
    memory::require_no_allocation(Desmil(cpu, with_unsold(log, 9), tags_for(309), {.negatives = 40}), 1, 10);
  }
  SECTION("Desmil, over batches of other lengths and an epoch's short last one") {
    for (DesmilOptions options : {DesmilOptions{}, paper_recipe({.dim = 19}), comirec({.lazy_adam = true}),
                                  comirec({.item_optimizer = ItemOptimizer::rms_prop}),
                                  DesmilOptions{.variance_penalty = 1,
                                  .hard_negatives = 1,
                                  .max_over_interests = true,
                                  .mean_one = true,
                                  .group_dro = 1}}) {
      options.negatives = 40;
      CAPTURE(options.dim, options.lambda);
      memory::require_no_allocation(Desmil(cpu, log, options), 1, 10);
    }
  }
}

TEST_CASE("A million users and a million items take memory in proportion to their sum", "[memory]") {
  constexpr Index million = 1000000;
  Indices items(million);
  for (Index user = 0; user < million; ++user) items[user] = million - 1 - user;
  const Csr train = Csr::from_pairs(million, million, first_indices(million), items);
  double loss = not_a_number<double>;
  Metrics metrics;
  const memory::Use use = memory::allocated_by([&] {
    DrGnn model(backend(), train, {.dim = 2, .layers = 1, .candidates = 2, .add_edges_every = 1});
    for (Index step = 0; step < 2; ++step) loss = model.step().loss();
    const Csr events = Csr::from_pairs(million, million, Indices{million - 1}, Indices{million - 1});
    metrics = evaluate(model, Holdout(train, events), 20);
  });
  REQUIRE(use.bytes < Size{400} * million);
  REQUIRE(loss < std::log(2.0));
  require_close(metrics.coverage * million, 20, 1e-9);
}

TEST_CASE("Rows that lie more than 2^32 values apart train and rank like adjacent ones", "[memory]") {
  const Index width = GENERATE(7, 32);
  const Shape shape{4, 4, width};
  // Three matrices lie side by side. Only the pages that hold their rows are ever backed by memory.
  constexpr Size far = (Size{1} << 31) - 1024, size = 7 * far * sizeof(float) + 4096;
  void* space = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  REQUIRE(space != MAP_FAILED);
  const std::shared_ptr<void> release(space, [](void* start) { munmap(start, size); });
  const Size page = sysconf(_SC_PAGESIZE);
  for (Index row = 0; row < shape.nodes(); ++row) {
    REQUIRE(mprotect(static_cast<char*>(space) + row * far * 4 / page * page, page, PROT_READ | PROT_WRITE) ==
            0);
  }

  const auto run = [&](float* start, Size stride) {
    const auto matrix = [&](Size which) {
      return MatrixView<float>(start + which * width, 8, width, stride);
    };
    const MatrixView<float> table = matrix(0), out = matrix(1), d_out = matrix(2);
    Cpu& cpu = backend();
    NormalizedAdjacency graph(cpu, csr_of(4, {{3}, {2, 3}, {0}, {1, 2}}));
    const Indices negatives{2, 0, 1, 3, 3, 0};
    std::vector<float> weights(10);
    Propagation propagation(cpu);
    Propagation<Cpu>::Context context;
    fill_normal(cpu, table, 0.5);
    EdgeAddition(cpu).add_edges(graph, table, 0);
    DroEdgeWeights(cpu).forward(graph, table, weights);
    propagation.forward(context, graph, weights, table, out);
    Values results{CosineSoftmaxLoss(cpu).forward_backward(graph, Indices{2, 1, 3, 3}, out, d_out).value()};
    results.push_back(BprLoss(cpu).forward_backward(graph, negatives, out, d_out).value());
    propagation.backward(context, d_out, out);
    results.push_back(L2Penalty(cpu).forward_backward(graph, negatives, table, out).value());
    Adam(cpu).step(table, out);
    for (const double score : TopK(cpu).rank(table, out).scores) results.push_back(score);
    return results;
  };
  std::vector<float> adjacent(Size{8} * 3 * width);
  require_values(run(static_cast<float*>(space), far), run(adjacent.data(), Size{3} * width), 0);
}

}  // namespace drrec::test::graphs
#endif
