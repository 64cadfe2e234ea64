// Where a training step's time goes, kernel by kernel.

#include <cxxabi.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <thread>
#include <typeinfo>

#include "drrec/core/stopwatch.hpp"
#include "drrec/data/synthetic.hpp"
#include "drrec/models/desmil/desmil.hpp"
#include "drrec/models/dr_gnn/dr_gnn.hpp"
#include "drrec/train.hpp"
#include "harness.hpp"

namespace drrec::bench::of_kernels {
namespace {

constexpr const char* description =
    R"(Trains each model for some steps, and reports the microseconds that a step spends in each kernel.
A kernel's name ends in how often a step calls it. On a GPU each call is timed alone, between two events, so the
times include no gaps between launches, and `empty` is what timing adds to a call.
)";

struct Spent {
  double seconds = 0;
  Size calls = 0;
};

#ifdef DRREC_WITH_CUDA
class Clock {
 public:
  double seconds_of(const Cuda& gpu, const std::invocable auto& work) {
    using detail::cuda::check;
    // The stream waits while the host queues the work, so the events leave out the time that launching takes.
    check(cudaLaunchHostFunc(gpu.stream(), pause, nullptr), "cudaLaunchHostFunc");
    check(cudaEventRecord(start_.get(), gpu.stream()), "cudaEventRecord");
    work();
    check(cudaEventRecord(stop_.get(), gpu.stream()), "cudaEventRecord");
    gpu.synchronize();
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start_.get(), stop_.get()), "cudaEventElapsedTime");
    return milliseconds / 1e3;
  }

 private:
  using Event = detail::cuda::Owned<cudaEvent_t, cudaEventDestroy>;

  static void pause(void* /*unused*/) { std::this_thread::sleep_for(std::chrono::microseconds(200)); }

  static Event created() {
    cudaEvent_t event = nullptr;
    detail::cuda::check(cudaEventCreate(&event), "cudaEventCreate");
    return Event(event);
  }

  Event start_ = created(), stop_ = created();
};
#else
struct Clock {
  static double seconds_of(const Cpu& /*cpu*/, const std::invocable auto& work) {
    const Stopwatch watch;
    work();
    return watch.seconds();
  }
};
#endif

/// The name of a functor's type, without its namespaces and template arguments.
std::string short_name(const std::type_info& type) {
  const std::unique_ptr<char, void (*)(void*)> full(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
  const std::string name(full.get(), std::strcspn(full.get(), "<"));
  return name.substr(name.rfind(':') + 1);
}

/// A back end that times each of its primitives.
class Profiler : public Timed {
 public:
  using Timed::Timed;

  std::map<std::string, Spent> spent;

  void time(const std::string& name, const std::invocable auto& work) {
    spent[name].seconds += clock_.seconds_of(*this, work);
    ++spent[name].calls;
  }

  void repeat(Recording& /*recording*/, Size /*shape*/, const std::invocable auto& step) { step(); }

  template <std::copy_constructible F>
  void for_each(Size count, const F& functor) {
    time(short_name(typeid(F)), [&] { Timed::for_each(count, functor); });
  }

  template <std::copy_constructible F>
  void for_each_row(detail::Work<float> work, const F& functor) {
    time(short_name(typeid(F)), [&] { Timed::for_each_row(work, functor); });
  }

  void inclusive_scan(Index* values, Index count) {
    time("inclusive_scan", [&] { Timed::inclusive_scan(values, count); });
  }
  void count_keys(Span<const Index, detail::Anywhere> keys, Index key_count, Index* counts) {
    time("count_keys", [&] { Timed::count_keys(keys, key_count, counts); });
  }
  void group_by_key(Span<const Index, detail::Anywhere> keys, Index key_count, Index* offsets, Index* order) {
    time("group_by_key", [&] { Timed::group_by_key(keys, key_count, offsets, order); });
  }
  void spmm(const detail::Spmm<float>& product, SparsePlan& plan) {
    time("spmm", [&] { Timed::spmm(product, plan); });
  }
  void scatter_add(const detail::ScatterAdd<float>& scatter) {
    time("scatter_add", [&] { Timed::scatter_add(scatter); });
  }
  void gemm(const detail::Gemm<float>& product) {
    const std::string form = std::string(product.transpose_a ? "T" : "N") + (product.transpose_b ? "T" : "N");
    time("gemm_" + form, [&] { Timed::gemm(product); });
  }
  void top_k(const detail::ScoredTopK<float>& task) {
    time("top_k", [&] { Timed::top_k(task); });
  }
  void hsic(const detail::WithinSampleHsic<float>& task) {
    time("hsic", [&] { Timed::hsic(task); });
  }

 private:
  Clock clock_;
};

template <class M>
requires requires(M& model) {
  model.step();
}
void profile(State& state, Profiler& backend, M model, bool quick) {
  constexpr Index steps_at_once = 5;  // One round of edge addition.
  for (Index step = 0; step < (quick ? 1 : 2 * steps_at_once); ++step) model.step();
  backend.spent.clear();
  while (state.KeepRunningBatch(steps_at_once)) {
    for (Index step = 0; step < steps_at_once; ++step) {
      model.step();
      backend.time("empty", [] {});
    }
  }
  const auto steps = static_cast<double>(state.iterations());
  for (const auto& [name, spent] : backend.spent)
    state.counters[detail::sentence(name, " x", static_cast<double>(spent.calls) / steps)] =
        1e6 * spent.seconds / steps;
}

Csr events_of(const std::string& path, const SyntheticOptions& otherwise) {
  Ids ids;
  return path.empty() ? synthetic_log(otherwise).train : histories(read_logs({path}, ids, {}).log);
}

void add_benchmarks(const Session& session) {
  const SyntheticOptions tiny{300, 200, 10};
  const auto graph = std::make_shared<Csr>(
      events_of(session.graph, session.quick ? tiny : SyntheticOptions{30000, 40000, 28}));
  const auto sequences =
      std::make_shared<Csr>(events_of("", session.quick ? tiny : SyntheticOptions{18000, 12000, 9}));
  for (const Variant& variant : session.variants) {
#ifdef DRREC_WITH_CUDA
    const CudaOptions machine{.spmm = variant.suffix == "/own" ? SpmmKernel::own : SpmmKernel::cusparse};
#else
    const CpuOptions machine{.threads = session.threads};
#endif
    for (const GraphLossKind loss : {GraphLossKind::bpr, GraphLossKind::softmax}) {
      add((loss == GraphLossKind::bpr ? "drgnn/bpr" : "drgnn/softmax") + variant.suffix,
          [=, &session](State& state) {
            Profiler backend(machine);
            profile(state, backend, DrGnn<Profiler>(backend, *graph, {.loss = loss}), session.quick);
          });
    }
    if (&variant != session.variants.data()) continue;
    add("desmil", [=, &session](State& state) {
      Profiler backend(machine);
      profile(state, backend, Desmil<Profiler>(backend, *sequences), session.quick);
    });
  }
}

}  // namespace

int run_program(int argc, char** argv) {
  return run({description, true, add_benchmarks}, argc, argv);
}

}  // namespace drrec::bench::of_kernels
