// What ranks send each other, and how they fail.

#include <numeric>

#include "drrec/backend/cpu/cpu.hpp"
#include "drrec/cluster/detail/route.hpp"
#include "drrec/data/synthetic.hpp"
#include "drrec/models/desmil/desmil.hpp"
#include "drrec/models/dr_gnn/dr_gnn.hpp"
#include "ranks.hpp"

namespace drrec::test::exchanges {
namespace {

/// A communicator of the caller's own, which counts the bytes that it all-reduces.
struct Counting {
  Ranks inner;
  Size* bytes;

  [[nodiscard]] int rank() const { return inner.rank(); }
  [[nodiscard]] int size() const { return inner.size(); }
  static bool takes_device_memory() { return false; }
  void start(const cluster::AllReduce& reduction) const {
    *bytes += reduction.count * reduction.value_bytes();
    inner.link().start(reduction);
  }
  void finish() const { inner.link().finish(); }
  void exchange(Span<const Span<const char>> to_each, Span<const Span<char>> from_each) const {
    inner.link().exchange(to_each, from_each);
  }
};

}  // namespace

TEST_CASE("a large all-reduce is right with and without a second thread") {
  const bool overlap = GENERATE(false, true);
  const auto test = [](const Ranks& ranks) {
    std::vector<Index> values(700'001);
    std::iota(values.begin(), values.end(), ranks.rank());
    ranks.reduce(values);
    Index wrong = 0;
    for (Index n = 0; n < std::ssize(values); ++n) wrong += values[n] != 3 * n + 3 ? 1 : 0;
    REQUIRE(wrong == 0);
  };
  on_ranks(3, test, overlap);
}

TEST_CASE("OneRank needs no MPI, and gives back what it is sent") {
  const Ranks alone{cluster::OneRank()};
  REQUIRE(alone.sum(3) == 3);
  REQUIRE(alone.gather<Index>(std::vector{4, 5}) == std::vector{4, 5});
}

TEST_CASE("keys are ranked and selected across ranks") {
  on_ranks(3, [](const Ranks& ranks) {
    const std::vector<std::vector<Index>> keys{{900'000, 2}, {}, {5, 0, 70'000}};
    const std::vector<std::vector<Size>> before{{40, 10}, {}, {20, 0, 30}};
    const std::vector<Index>& own = keys[ranks.rank()];
    REQUIRE(detail::sums_before(ranks, own, std::vector<Size>(own.size(), 10)) == before[ranks.rank()]);
    const std::vector<std::vector<Size>> sorted{{-7, 4, 4}, {}, {-9, 4, 12}};
    REQUIRE(detail::smallest_with(ranks, sorted[ranks.rank()], 2) == -7);
    REQUIRE(detail::smallest_with(ranks, sorted[ranks.rank()], 3) == 4);
  });
}

TEST_CASE("a step all-reduces the bytes that the manual's cost model says") {
  on_ranks(2, [](const Ranks& host) {
    Size bytes = 0;
    const Ranks ranks(Counting{host, &bytes});
    const Index items = 5000, dim = 16, layers = 3, roll_calls = 1000;
    const Csr own = synthetic_log({.users = 50, .items = items, .seed = 1U + host.rank()}).train;
    Cpu cpu({.threads = 1});
    DrGnn<Cpu, double> graph(cpu, ranks, {own, {}}, {.dim = dim, .layers = layers});
    bytes = 0;
    graph.step();
    const Size expected = Size{items} * ((2 * layers + 1) * dim * 8 + 4);
    REQUIRE((bytes >= expected && bytes <= expected + roll_calls));
    static_assert(std::same_as<decltype(DrGnn(cpu, ranks, {own, {}})), DrGnn<Cpu, float>>);

    const DesmilOptions options{.dim = dim, .history_length = 5, .hidden = 4, .batch = 20, .negatives = 10};
    Desmil<Cpu, double> sequences(cpu, ranks, {own, {}}, options);
    bytes = 0;
    sequences.step();
    const Size rows = options.batch * (options.history_length + 1) + options.negatives;
    REQUIRE(bytes <= (rows * dim + sequences.attention().size()) * 8 + Size{options.batch} * 4 + roll_calls);
  });
}

TEST_CASE("a failure on one rank reaches all, wherever they are") {
  const int failing = GENERATE(0, 2);
  const int moment = GENERATE(0, 1, 2, 3, 4);
  CAPTURE(failing, moment);
  on_ranks(3, [&](const Ranks& ranks) {
    const auto fail_at = [&](int now) {
      if (now == moment && ranks.rank() == failing) throw OptionError("`lr` is wrong");
    };
    Cpu cpu({.threads = 1});
    std::vector<double> values(10);
    const auto work = [&] {
      fail_at(0);
      ranks.together([&] {
        fail_at(1);
        detail::Reduction<Cpu, double> pending(cpu, ranks, values);
        fail_at(2);
        pending.wait();
        static_cast<void>(ranks.gather<double>(values));
        fail_at(3);
      });
      fail_at(4);
    };
    try {
      ranks.together(work);
      FAIL("it did not throw");
    } catch (const OptionError& error) {
      REQUIRE(error.what() == strings::sentence("rank ", failing, ": `lr` is wrong"));
    }
    REQUIRE(ranks.sum(1) == 3);
  });
}

TEST_CASE("failures are told once, by the lowest rank") {
  on_ranks(3, [](const Ranks& ranks) {
    const auto message = [&](const std::function<void()>& work) {
      try {
        ranks.together(work);
      } catch (const Error& error) {
        return std::string(error.what());
      }
      return std::string();
    };
    REQUIRE(message([] { throw Error("all alike"); }) == "all alike");
    REQUIRE(message([&] { detail::require(ranks.leads(), "cause ", ranks.rank()); }) == "rank 1: cause 1");
    REQUIRE_THAT(message([&] {
                   if (ranks.rank() == 2) throw std::bad_alloc();
                 }),
                 says("rank 2: out of memory"));
    std::vector<Index> uneven(ranks.rank() + 1);
    REQUIRE_THAT(message([&] { ranks.reduce(uneven); }), says("out of step"));
  });
}

}  // namespace drrec::test::exchanges
