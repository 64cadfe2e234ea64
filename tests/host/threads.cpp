#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <fstream>
#include <functional>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "drrec/backend/cpu/cpu.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

namespace drrec::test::threading {

constexpr CpuOptions constant_options{2};
static_assert(constant_options.threads == 2 && !constant_options.executor);
static_assert(std::is_aggregate_v<CpuOptions> && std::is_trivially_copyable_v<CpuOptions>);

/// A product that is large enough to be cut into several tasks.
std::vector<float> product(Cpu& cpu) {
  constexpr Index size = 96;
  std::vector<float> a(Size{size} * size), c(a.size());
  for (Size i = 0; i < std::ssize(a); ++i) a[i] = 1 / static_cast<float>(i % 97 + 1);
  cpu.gemm(detail::Gemm<float>{{a.data(), size, size}, {a.data(), size, size}, {c.data(), size, size}});
  return c;
}

std::vector<float> expected_product() {
  Cpu one({.threads = 1});
  return product(one);
}

/// Runs body() on all the back end's threads at once, and returns false if a helper never comes.
bool meet(
    const Cpu& cpu, const std::function<void()>& body = [] {}) {
  const auto give_up = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  std::atomic<int> arrived = 0, met = 0;
  cpu.for_each_row(detail::Work<float>{cpu.threads(), 1 << 16}, [&](auto /*lanes*/, Index /*row*/) {
    ++arrived;
    while (arrived < cpu.threads() && std::chrono::steady_clock::now() < give_up) std::this_thread::yield();
    if (arrived == cpu.threads()) ++met;
    body();
  });
  return met == cpu.threads();
}

/// Whether `check` holds in a forked child. A child that hangs is ended by its alarm.
bool holds_in_child(const std::function<bool()>& check) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(check() ? 0 : 1);
  }
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

/// The simplest pool: a new thread for each job.
struct Pool {
  ~Pool() { join(); }
  void submit(const std::function<void()>& job) { threads.emplace_back(job); }
  void join() {
    for (std::thread& thread : threads) thread.join();
    threads.clear();
  }
  std::vector<std::thread> threads;
};

/// Sets or clears OMP_NUM_THREADS for as long as it lives.
class ThreadsVariable {
 public:
  explicit ThreadsVariable(const char* value) {
    if (const char* old = std::getenv(name)) saved_ = old;
    set(value);
  }
  ~ThreadsVariable() { set(saved_ ? saved_->c_str() : nullptr); }

 private:
  static constexpr const char* name = "OMP_NUM_THREADS";
  static void set(const char* value) { value != nullptr ? setenv(name, value, 1) : unsetenv(name); }
  std::optional<std::string> saved_;
};

#ifdef DRREC_ONE_THREAD

TEST_CASE("DRREC_ONE_THREAD overrules the options", "[threads]") {
  REQUIRE(Cpu().threads() == 1);
  Cpu cpu({.threads = 4});
  REQUIRE(cpu.threads() == 1);
  REQUIRE(product(cpu) == expected_product());
}

#else

TEST_CASE("Each task runs once, and no two run at once under one thread number", "[threads]") {
  const int threads = GENERATE(2, 5);
  Pool pool;
  const CpuExecutor own = [&pool](const CpuJob& job) { pool.submit(job); };
  const detail::cpu::Team team(threads, GENERATE(false, true) ? own : CpuExecutor());
  std::vector<std::atomic<int> > inside(threads);
  std::atomic<int> clashes = 0;
  for (Index round = 0; round < 2000; ++round) {
    std::vector<int> runs(round % 13);
    team.run(round % 13, [&](Index task, int thread) {
      clashes += inside[thread]++;
      ++runs[task];
      if (round % 50 == 0) std::this_thread::yield();
      --inside[thread];
    });
    if (runs != std::vector<int>(runs.size(), 1)) FAIL("round " << round);
    if (round % 100 == 0) pool.join();
  }
  REQUIRE(clashes == 0);
}

TEST_CASE("Helpers wake from sleep, and so does a caller that waits for them", "[threads]") {
  const Cpu cpu({.threads = 3});
  const auto caller = std::this_thread::get_id();
  const auto nap = [] { std::this_thread::sleep_for(std::chrono::milliseconds(5)); };
  for (int round = 0; round < 3; ++round) {
    REQUIRE(meet(cpu, [&] {
      if (std::this_thread::get_id() != caller) nap();
    }));
    nap();
  }
}

#if defined(__SSE2__) || defined(__aarch64__)
TEST_CASE("Every thread flushes denormals, and the caller gets its mode back", "[threads]") {
  const auto flushes = [] {
    const volatile float tiny = detail::smallest<float>;
    return tiny / 4 == 0;
  };
  std::atomic<int> flushing = 0;
  REQUIRE(meet(Cpu({.threads = 3}), [&] { flushing += flushes() ? 1 : 0; }));
  REQUIRE(flushing == 3);
  REQUIRE(!flushes());
}
#endif

TEST_CASE("A forked child uses and destroys an inherited back end", "[threads][fork]") {
  auto cpu = std::make_unique<Cpu>(CpuOptions{.threads = 3});
  const std::vector<float> expected = expected_product();
  if (GENERATE(false, true)) REQUIRE(meet(*cpu));
  REQUIRE(holds_in_child([&] {
    cpu.reset();
    return true;
  }));
  REQUIRE(holds_in_child([&] {
    const bool works = product(*cpu) == expected && meet(*cpu);
    cpu.reset();
    return works;
  }));
  REQUIRE(product(*cpu) == expected);
  REQUIRE(meet(*cpu));
}

TEST_CASE("A forked child does not call an inherited executor", "[threads][fork]") {
  int calls = 0;
  Cpu cpu({.threads = 2, .executor = [&calls](const CpuJob& /*dropped*/) { ++calls; }});
  if (GENERATE(false, true)) product(cpu);
  calls = 0;
  REQUIRE(holds_in_child([&] { return product(cpu) == expected_product() && calls == 0; }));
}

TEST_CASE("The caller's executor supplies the helpers, and gets its threads back", "[threads]") {
  Pool pool;
  Cpu cpu({.threads = 4, .executor = [&pool](const CpuJob& job) { pool.submit(job); }});
  REQUIRE(pool.threads.empty());
  for (int round = 0; round < 2; ++round) {
    REQUIRE(meet(cpu));
    REQUIRE(pool.threads.size() == 3);
    REQUIRE(product(cpu) == expected_product());
    pool.join();
  }
}

TEST_CASE("Jobs may wait for ever, or run after the back end is gone", "[threads]") {
  std::vector<CpuJob> queue;
  {
    Cpu cpu({.threads = 3, .executor = [&queue](const CpuJob& job) { queue.push_back(job); }});
    for (int round = 0; round < 3; ++round) REQUIRE(product(cpu) == expected_product());
  }
  REQUIRE(queue.size() == 2);
  queue[0]();
  queue[0]();
}

TEST_CASE("An executor may drop a job, refuse it or run it at once", "[threads]") {
  enum class Reaction { drop, refuse, run };
  const Reaction reaction = GENERATE(Reaction::drop, Reaction::refuse, Reaction::run);
  int calls = 0;
  Cpu cpu({.threads = 2, .executor = [&](const CpuJob& job) {
             ++calls;
             if (reaction == Reaction::refuse) throw std::runtime_error("the pool has stopped");
             if (reaction == Reaction::run) job();
           }});
  for (int round = 0; round < 2; ++round) {
    calls = 0;
    REQUIRE(product(cpu) == expected_product());
    REQUIRE(calls > 0);
  }
}

#ifndef _OPENMP  // OpenMP reads the variable once, when the program starts.
TEST_CASE("OMP_NUM_THREADS sets the default count", "[threads]") {
  const auto count_with = [](const char* value) {
    const ThreadsVariable variable(value);
    return Cpu().threads();
  };
  REQUIRE(count_with("1") == 1);
  REQUIRE(count_with("37,2") == 37);
  REQUIRE(count_with("99999999999999999999") == 1024);
  for (const char* unusable : {"", "0", "-3", "many"}) REQUIRE(count_with(unusable) == count_with(nullptr));
}
#else
TEST_CASE("OpenMP sets the default count", "[threads]") {
  const int before = omp_get_max_threads(), asked = omp_get_num_procs() + 3;
  omp_set_num_threads(asked);
  const int count = Cpu().threads();
  omp_set_num_threads(before);
  REQUIRE(count == asked);
}
#endif

#if defined(__linux__) && !defined(_OPENMP)
TEST_CASE("The affinity mask limits the default count", "[threads]") {
  const ThreadsVariable unset(nullptr);
  int count = 0;
  std::thread([&] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (sched_setaffinity(0, sizeof one, &one) == 0) count = Cpu().threads();
  }).join();
  REQUIRE(count == 1);
}
#endif

#endif

TEST_CASE("The tightest quota of a cgroup and its ancestors counts", "[threads]") {
  const TemporaryFolder temporary;
  const std::filesystem::path& folder = temporary.path();
  const auto write = [&](const char* name, const char* text) {
    std::filesystem::create_directories((folder / name).parent_path());
    std::ofstream(folder / name) << text;
  };
  const auto cores = [&](const char* membership) {
    write("membership", membership);
    return detail::cpu::cores_in_quota((folder / "membership").c_str(), (folder / "mount").c_str());
  };
  constexpr int unlimited = detail::cpu::most_threads;
  write("mount/a/cpu.max", "250000 100000\n");
  write("mount/a/b/cpu.max", "max 100000\n");
  write("mount/a/c/cpu.max", "1000 100000\n");
  write("mount/cpu/cpu.cfs_quota_us", "-1\n");
  write("mount/cpu/cpu.cfs_period_us", "100000\n");
  write("mount/cpu/d/cpu.cfs_quota_us", "200000\n");
  write("mount/cpu/d/cpu.cfs_period_us", "50000\n");
  REQUIRE(cores("0::/\n") == unlimited);
  REQUIRE(cores("0::/a/b\n") == 3);
  REQUIRE(cores("0::/a/c\n") == 1);
  REQUIRE(cores("3:cpuset:/d\n2:cpu,cpuacct:/\n") == unlimited);
  REQUIRE(cores("2:cpuacct,cpu:/d\n0::/\n") == 4);
  REQUIRE(cores("\nnonsense\n1:\n") == unlimited);
  write("mount/cpu.max", "200000 100000\n");
  REQUIRE(cores("0::/not/in/this/container\n") == 2);

  const auto bytes = [&](const char* membership) {
    write("membership", membership);
    return detail::bytes_in_cgroups((folder / "membership").c_str(), (folder / "mount").c_str());
  };
  write("mount/a/memory.max", "5000\n");
  write("mount/a/b/memory.max", "max\n");
  write("mount/memory/job/memory.limit_in_bytes", "7000\n");
  REQUIRE(bytes("0::/\n") == 0);
  REQUIRE(bytes("0::/a/b\n") == 5000);
  REQUIRE(bytes("4:memory:/job/step\n") == 7000);
}

}  // namespace drrec::test::threading
