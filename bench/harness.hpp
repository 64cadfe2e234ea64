#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <charconv>
#include <concepts>
#include <functional>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "drrec/backend/buffer.hpp"
#include "drrec/backend/cpu/cpu.hpp"
#include "drrec/optim/initialize.hpp"

#ifdef DRREC_WITH_CUDA
#include "drrec/cuda.cuh"
#endif

/// What the benchmark programs share. Their source is the same for the CPU and for a GPU.
namespace drrec::bench {

#ifdef DRREC_WITH_CUDA
using Timed = Cuda;
#else
using Timed = Cpu;
#endif

using State = benchmark::State;
using Floats = Matrix<float, Timed>;

/// A back end, and what the names of its benchmarks end in.
struct Variant {
  std::string suffix;
  Timed* backend;
};

struct Session {
  std::vector<Variant> variants;  ///< On a GPU, one for each sparse product.
  int threads = 0;
  bool quick = false;
  std::string graph;

  [[nodiscard]] Timed& backend() const { return *variants.front().backend; }
};

inline Floats normal_matrix(Timed& backend, Index rows, Index cols, Index stream, double deviation = 0.1) {
  Floats matrix(backend, rows, cols);
  fill_normal(backend, matrix.view(), deviation, {.table = stream});
  return matrix;
}

/// For a benchmark's name.
inline std::string part(const char* name, Size value) {
  return std::string("/") + name + ":" + std::to_string(value);
}

inline void add(const std::string& name, const std::function<void(State&)>& body) {
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the registry owns it
  benchmark::RegisterBenchmark(name.c_str(), body)->UseRealTime()->Unit(benchmark::kMicrosecond);
}

/// Times `work` to completion, after one untimed warm-up call that does the allocations.
inline void measure(State& state, Timed& backend, const std::invocable auto& work) {
  work();
  backend.synchronize();
  while (state.KeepRunning()) {
    work();
    backend.synchronize();
    benchmark::ClobberMemory();
  }
}

/// Reports a rate per second, given the `amount` of work in one call.
inline void report_rate(State& state, const char* name, double amount) {
  state.counters[name] = benchmark::Counter(amount, benchmark::Counter::kIsIterationInvariantRate);
}

/// Checks that a baseline computes the same result as the library.
inline void require_same(const char* what, Span<const float> ours, Span<const float> theirs,
                         double tolerance) {
  double error = 0, size = 0;
  for (Size i = 0; i < theirs.size(); ++i) {
    const double expected = theirs[i], difference = ours[i] - expected;
    error += difference * difference;
    size += expected * expected;
  }
  detail::require(size > 0 && error <= tolerance * tolerance * size, what,
                  " differs between drrec and Eigen");
}

struct Program {
  const char* description;
  bool takes_graph;
  void (*add_benchmarks)(const Session&);
};

inline void print_help(const Program& program) {
  std::cout
      << program.description
      << "\n  --threads N    CPU threads, for drrec and the baselines alike (default: all)\n"
      << (program.takes_graph ? "  --graph FILE   `user item` pairs, in place of the generated graphs\n" : "")
      << "  --quick        one tiny case of everything, to see that it runs\n"
      << "Google Benchmark's options apply too, such as --benchmark_filter=REGEX, --benchmark_repetitions=N\n"
      << "and --benchmark_format=json.\n";
}

/// Takes this project's options out of `arguments`.
inline Session parse(const Program& program, std::vector<std::string>& arguments) {
  Session session;
  std::vector<std::string> others;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& name = arguments[i];
    const auto value = [&]() -> const std::string& {
      detail::require<OptionError>(++i < arguments.size(), name, " needs a value");
      return arguments[i];
    };
    if (name == "--quick") {
      session.quick = true;
    } else if (name == "--graph" && program.takes_graph) {
      session.graph = value();
    } else if (name == "--threads") {
      const std::string& text = value();
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), session.threads);
      detail::require<OptionError>(error == std::errc() && *end == 0, "--threads needs a number, not ", text);
    } else {
      others.push_back(name);
    }
  }
  arguments = std::move(others);
  return session;
}

inline int run(const Program& program, int argc, char** argv) try {
  std::vector<std::string> arguments(argv, argv + argc);
  if (std::ranges::count(arguments, "--help") > 0) return print_help(program), 0;
  Session session = parse(program, arguments);
  // It comes first, so that the caller's own value wins.
  arguments.insert(arguments.begin() + 1,
                   std::string("--benchmark_min_time=") + (session.quick ? "0.001" : "0.2"));
  std::vector<char*> pointers;
  pointers.reserve(arguments.size());
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  auto count = static_cast<int>(pointers.size());
  benchmark::Initialize(&count, pointers.data());
  if (benchmark::ReportUnrecognizedArguments(count, pointers.data())) return 2;

#ifdef DRREC_WITH_CUDA
  Cuda cusparse({.spmm = SpmmKernel::cusparse}), own({.spmm = SpmmKernel::own});
  session.variants = {{"/cusparse", &cusparse}, {"/own", &own}};
#else
  Cpu cpu({.threads = session.threads});
  session.variants = {{"", &cpu}};
  session.threads = cpu.threads();
  Eigen::setNbThreads(cpu.threads());
  benchmark::AddCustomContext("threads", std::to_string(cpu.threads()));
#endif
  program.add_benchmarks(session);
  const bool ran = benchmark::RunSpecifiedBenchmarks() > 0;
  benchmark::Shutdown();
  return ran ? 0 : 2;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return dynamic_cast<const OptionError*>(&error) != nullptr ? 2 : 1;
}

}  // namespace drrec::bench
