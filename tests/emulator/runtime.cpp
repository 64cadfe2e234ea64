// What only the emulator can show: missing GPUs and old drivers, and counts of allocations and waits.

#include "backend/operands.hpp"
#include "drrec/eval/top_k.hpp"
#include "support/arrays.hpp"

namespace drrec::test::emulated {

/// Restores the emulated machine at the end of a test.
struct Machine {
  emulator::Settings saved = emulator::settings;
  ~Machine() { emulator::settings = saved; }
};

template <std::invocable Action>
void require_one_line(const Action& action, const std::string& cause) {
  REQUIRE_THROWS_AS(action(), DeviceError);
  REQUIRE_THROWS_WITH(action(), says(cause) && says("`device = cpu`") && !says("\n"));
}

TEST_CASE_METHOD(Machine, "A missing GPU gives a one-line error that suggests the CPU", "[emulator]") {
  require_one_line([] { const Cuda gpu({.device = 3}); }, "there is no GPU 3");
  REQUIRE_THROWS_AS(Cuda({.device = -1}), OptionError);
  emulator::settings.devices = 0;
  require_one_line([] { const Cuda gpu; }, "no CUDA GPU");
}

TEST_CASE_METHOD(Machine, "An old driver gives a one-line error that suggests the CPU", "[emulator]") {
  emulator::settings.old_driver = true;
  require_one_line([] { const Cuda gpu; }, "too old for CUDA 13.0");
}

/// Operands for one call of every primitive that does not wait, at sizes that take the paths with work space.
struct EveryPrimitive {
  static constexpr Index rows = 20, width = 8, count = 7000;

  explicit EveryPrimitive(Cuda& backend) : gpu(backend) {}

  void run() {
    const detail::Pattern pattern = stored.view();
    const detail::Rows<float> x = a.view(), y = b.view();
    gpu.inclusive_scan(zeros.data(), count);
    gpu.count_keys(keys, rows, offsets.data());
    gpu.group_by_key(keys, rows, offsets.data(), order.data());
    gpu.sddmm<float>(pattern, x, x, values.data(), stored.plan);
    gpu.spmm(detail::Spmm<float>{pattern, values.data(), x, y, x}, stored.plan);
    for (const Index entries : {100, count}) {
      gpu.scatter_add(detail::ScatterAdd<float>{entries, keys.data(), nullptr, x, y, keys.data()});
    }
    gpu.gemm(detail::Gemm<float>{x, x.middle_rows(0, width), y});
    gpu.top_k(detail::ScoredTopK<float>{x, 1, x, nullptr, pattern, {order.data(), rows, width}, y});
    gpu.hsic(detail::WithinSampleHsic<float>{rows / 2, 2, x, values.data(), 1, y.row(0), y.row(2)});
  }

  Cuda& gpu;
  detail::StoredPattern<Cuda> stored{
      gpu, primitives::random_pattern(std::vector<Index>(rows, 5), rows, 1).as_sets()};
  Buffer<Index, Cuda> keys{gpu, primitives::random_ids(count, rows, 2)};
  Buffer<Index, Cuda> zeros{gpu, count}, order{gpu, count}, offsets{gpu, rows + 1};
  Buffer<float, Cuda> values{gpu, count};
  Matrix<float, Cuda> a{gpu, rows, width}, b{gpu, rows, width};
};

TEST_CASE("Warm primitives neither allocate nor wait, and cuSPARSE runs only if chosen", "[emulator]") {
  const SpmmKernel kernel = GENERATE(SpmmKernel::cusparse, SpmmKernel::own);
  Cuda gpu({.spmm = kernel});
  EveryPrimitive primitives(gpu);
  primitives.run();
  const emulator::Counts before = emulator::counts;

  primitives.run();
  primitives.run();

  REQUIRE(emulator::counts.allocations == before.allocations);
  REQUIRE(emulator::counts.host_waits == before.host_waits);
  REQUIRE(emulator::counts.cusparse_calls - before.cusparse_calls == (kernel == SpmmKernel::own ? 0 : 4));
  REQUIRE_NOTHROW(gpu.synchronize());
}

TEST_CASE("A TopK that is used again allocates nothing", "[emulator]") {
  const Matrix<float, Cuda> queries(backend(), 2, 8), items(backend(), 600, 8);
  const std::vector<float> bias(600);
  TopK<Cuda> top(backend(), {.k = 3, .scoring = Scoring::cosine});
  const Rankings first = top.rank(queries, items, Csr(), bias);
  const std::int64_t before = emulator::counts.allocations;
  REQUIRE((top.rank(queries, items, Csr(), bias).items == first.items));
  REQUIRE(emulator::counts.allocations == before);
}

TEST_CASE_METHOD(Machine, "Top-k gives the same lists however the items are split", "[emulator]") {
  const Index k = GENERATE(3, 40);
  const auto queries = upload(random_matrix<float>(3, 4, 1)),
             items = upload(random_matrix<float>(1100, 4, 2));
  const auto lists_on = [&](int multiprocessors) {
    emulator::settings.multiprocessors = multiprocessors;
    Cuda gpu;
    const std::int64_t before = emulator::counts.launches;
    Rankings lists = TopK<Cuda>(gpu, {.k = k}).rank(queries, items);
    REQUIRE(emulator::counts.launches - before == 2);  // The parts, and the merge.
    return lists;
  };
  const Rankings in_two = lists_on(1), in_many = lists_on(132);
  REQUIRE((in_two.items == in_many.items));
  REQUIRE(in_two.scores == in_many.scores);
}

TEST_CASE("The caller's stream takes the work, and outlives the back end", "[emulator]") {
  CUstream_st lent;  // The stand-in for cudaStreamDestroy would crash on it.
  Cuda gpu({.stream = &lent});
  EveryPrimitive(gpu).run();
  REQUIRE(gpu.stream() == &lent);
  REQUIRE(emulator::last_stream == &lent);
  REQUIRE_NOTHROW(gpu.synchronize());
}

}  // namespace drrec::test::emulated
