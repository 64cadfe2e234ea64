// Compares each hot CPU kernel with a minimal reference loop that approximates the machine's limit.

#include <chrono>
#include <memory>

#include "drrec/data/synthetic.hpp"
#include "drrec/graph/dro_edge_weights.hpp"
#include "drrec/graph/propagation.hpp"
#include "drrec/loss/bpr.hpp"
#include "drrec/loss/cosine_softmax.hpp"
#include "drrec/sequence/interest_hsic.hpp"
#include "drrec/train.hpp"
#include "harness.hpp"

namespace drrec::bench::of_limits {
namespace {

constexpr const char* description =
    R"(Times each kernel alternately with its limit, a loop that does only the unavoidable work.
`share` is the limit's time divided by the kernel's.

  sparse kernels   The limit reads the same rows in the same order, and only adds them up. For `mixed`
                   precision, the rows are half as long.
  dense kernels    The limit is as many operations at the rate of the best large product: drrec's or Eigen's.
  hsic             The limit takes exp of each kernel entry. The series, used for small values, needs no exp.
)";

using Pack = detail::cpu::Pack<float>;
using Table = MatrixView<const float>;
constexpr Index layers = 3;

double seconds_of(const std::invocable auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// `limit` returns seconds. Each is run twice and timed the second time, so that both find their data cached.
void beside(State& state, const std::invocable auto& kernel, const std::invocable auto& limit) {
  std::vector<double> ours, least;
  while (state.KeepRunning()) {
    kernel();
    ours.push_back(seconds_of(kernel));
    limit();
    least.push_back(limit());
  }
  for (auto* times : {&ours, &least}) std::ranges::sort(*times);
  state.counters["kernel_ms"] = 1e3 * ours[ours.size() / 2];
  state.counters["limit_ms"] = 1e3 * least[least.size() / 2];
  state.counters["share"] = least[least.size() / 2] / ours[ours.size() / 2];
}

/// The seconds of body(first, last) on equal parts of [0, count).
double in_parallel(const Cpu& cpu, Size count, const std::invocable<Size, Size> auto& body) {
  constexpr Index cost = 32;
  // The back end's own helpers do the work, because a second team would compete with them for the cores.
  const Index parts = detail::cpu::Team(cpu.threads()).tasks_for(count * cost);
  return seconds_of([&] {
    cpu.for_each_row(
        detail::Work<float>{parts, detail::ceil_div(count * cost, parts)},
        [&](auto /*lanes*/, Index part) { body(count * part / parts, count * (part + 1) / parts); });
  });
}

template <Index Words>
double bare_gather(const Cpu& cpu, Table table, Span<const Index> rows) {
  return in_parallel(cpu, rows.size(), [=](Size first, Size last) {
    constexpr Index distance = detail::cpu::prefetch_distance<float>(Words);
    std::array<Pack, std::min<Index>(Words / Pack::size, 8)> sums;
    sums.fill(0.F);
    for (Size k = first; k < last; ++k) {
      detail::cpu::prefetch(table.row(rows[std::min(k + distance, last - 1)]), Words);
      DRREC_UNROLL
      for (Size p = 0; p < Words / Pack::size; ++p)
        sums[p % sums.size()] = sums[p % sums.size()] + Pack::load(table.row(rows[k]) + p * Pack::size);
    }
    for (const Pack sum : sums) benchmark::DoNotOptimize(sum.sum());
  });
}

struct Graph {
  Graph(Cpu& backend, const NormalizedAdjacency<Cpu>& edges, Index columns, Precision gathers)
      : cpu(backend),
        graph(edges),
        width(columns),
        precision(gathers),
        table(normal_matrix(cpu, graph.nodes(), width, 0)),
        out(cpu, graph.nodes(), width),
        weights(cpu, graph.edges(), 1) {}

  [[nodiscard]] double read(Index first_node, Index nodes, Span<const Index> rows) const {
    const Index words = precision == Precision::mixed ? width / 2 : width;
    const Table part(table.data() + Size{first_node} * words, nodes, words);
    const auto gather = words == 16   ? bare_gather<16>
                        : words == 32 ? bare_gather<32>
                        : words == 64 ? bare_gather<64>
                                      : bare_gather<128>;
    return gather(cpu, part, rows);
  }
  [[nodiscard]] double read_items(Span<const Index> items) const {
    return read(graph.users(), graph.items(), items);
  }
  [[nodiscard]] double read_users_items() const { return read_items(graph.data().by_user.pattern.columns); }
  [[nodiscard]] double read_both_sides() const {
    return read_users_items() + read(0, graph.users(), graph.data().by_item.pattern.columns);
  }

  Cpu& cpu;
  const NormalizedAdjacency<Cpu>& graph;
  Index width;
  Precision precision;
  Floats table, out;
  Buffer<float, Cpu> weights;
};

void propagation(State& state, Graph& g) {
  Propagation<Cpu> mean(g.cpu, {layers, g.precision});
  beside(
      state, [&] { mean.forward(g.graph, g.table, g.out); }, [&] { return layers * g.read_both_sides(); });
}

void edge_weights(State& state, Graph& g) {
  DroEdgeWeights<Cpu> dro(g.cpu, {.precision = g.precision});
  beside(
      state, [&] { dro.forward(g.graph, g.table, g.weights); }, [&] { return g.read_users_items(); });
}

/// A loss reads each edge from both ends, and each negative's row once for its score and once for its
/// gradient.
template <std::constructible_from<Cpu&> Loss>
void loss(State& state, Graph& g, const Buffer<Index, Cpu>& negatives) {
  Loss of(g.cpu, {.precision = g.precision});
  beside(
      state, [&] { of.forward_backward(g.graph, negatives, g.table, g.out); },
      [&] { return g.read_both_sides() + 2 * g.read_items(negatives); });
}

void bpr_loss(State& state, Graph& g) {
  Buffer<Index, Cpu> negatives(g.cpu, g.graph.edges());
  NegativeSampler<Cpu>(g.cpu).per_edge(g.graph, 0, negatives);
  loss<BprLoss<Cpu>>(state, g, negatives);
}

void softmax_loss(State& state, Graph& g) {
  Buffer<Index, Cpu> negatives(g.cpu, Size{g.graph.users()} * 64);
  NegativeSampler<Cpu>(g.cpu).per_user(g.graph, 0, negatives);
  loss<CosineSoftmaxLoss<Cpu>>(state, g, negatives);
}

struct Product {
  Product(Cpu& backend, Index rows, Index depth, Index cols)
      : cpu(backend),
        a(normal_matrix(cpu, rows, depth, 0)),
        b(normal_matrix(cpu, cols, depth, 1)),
        c(cpu, rows, cols) {}

  [[nodiscard]] double terms() const { return 1.0 * a.rows() * a.cols() * b.rows(); }
  void own() { cpu.gemm(detail::Gemm<float>{.a = a, .b = b, .c = c, .transpose_b = true}); }
  void eigen() {
    const auto map = [](Floats& m) { return Eigen::MatrixXf::Map(m.data(), m.cols(), m.rows()); };
    map(c).noalias() = map(b).transpose() * map(a);
  }

  Cpu& cpu;
  Floats a, b, c;
};

void beside_best_product(State& state, Cpu& cpu, double terms, const std::invocable auto& kernel) {
  Product large(cpu, 1536, 128, 512);
  beside(state, kernel, [&] {
    return terms / large.terms() *
           std::min(seconds_of([&] { large.own(); }), seconds_of([&] { large.eigen(); }));
  });
  state.counters["GFLOP/s"] = 2e-6 * terms / state.counters["kernel_ms"];
}

void top_k(State& state, Graph& g) {
  const Index users = std::min(g.graph.users(), 4096), items = g.graph.items();
  Matrix<Index, Cpu> ids(g.cpu, users, 20);
  Floats scores(g.cpu, users, 20);
  const Table table = g.table;
  beside_best_product(state, g.cpu, 1.0 * users * items * g.width, [&] {
    g.cpu.top_k(detail::ScoredTopK<float>{table.middle_rows(0, users), 1,
                                          table.middle_rows(g.graph.users(), items), nullptr,
                                          g.graph.data().seen.view(), ids, scores});
  });
}

/// The scores of a batch of DESMIL against its negatives.
void batch_scores(State& state, Cpu& cpu) {
  Product scores(cpu, 256, 64, 512);
  beside_best_product(state, cpu, scores.terms(), [&] { scores.own(); });
}

void hsic(State& state, Cpu& cpu, double deviation) {
  constexpr Index samples = 256, interests = 2, n = 64;
  const Floats vectors = normal_matrix(cpu, samples * interests, n, 0, deviation);
  Buffer<float, Cpu> weights(cpu, samples, 0.9F), values(cpu, samples), d_weights(cpu, samples);
  InterestHsic<Cpu> dependence(cpu);
  const auto bare_exp = [&](Size first, Size last) {
    Pack sum = 0.F;
    for (Size k = first; k < last; ++k) sum = sum + exp(Pack::load(vectors.data() + k % 256 * Pack::size));
    benchmark::DoNotOptimize(sum.sum());
  };
  beside(
      state, [&] { dependence.forward_backward(vectors, weights, values, d_weights); },
      [&] { return in_parallel(cpu, Size{samples} * interests * n * n / Pack::size, bare_exp); });
}

void add_benchmarks(const Session& session) {
  Ids ids;
  const SyntheticOptions generated =
      session.quick ? SyntheticOptions{300, 200, 10} : SyntheticOptions{30000, 40000, 28};
  const auto graph = std::make_shared<const NormalizedAdjacency<Cpu>>(
      session.backend(), session.graph.empty() ? synthetic_log(generated).train
                                               : histories(read_logs({session.graph}, ids, {}).log));
  for (const Index width : {32, 128}) {
    const auto add_kernel = [&](const char* name, void (*run)(State&, Graph&), Precision precision) {
      add(name + part("width", width) + (precision == Precision::mixed ? "/mixed" : ""),
          [=, &session](State& state) {
            Graph inputs(session.backend(), *graph, width, precision);
            run(state, inputs);
          });
    };
    for (const Precision precision : {Precision::full, Precision::mixed}) {
      add_kernel("propagation", propagation, precision);
      add_kernel("edge_weights", edge_weights, precision);
      add_kernel("bpr_loss", bpr_loss, precision);
      add_kernel("softmax_loss", softmax_loss, precision);
    }
    add_kernel("top_k", top_k, Precision::full);
  }
  add("batch_scores", [&session](State& state) { batch_scores(state, session.backend()); });
  add("hsic/unit_vectors", [&session](State& state) { hsic(state, session.backend(), 0.125); });
  add("hsic/wide_vectors", [&session](State& state) { hsic(state, session.backend(), 2); });
}

}  // namespace

int run_program(int argc, char** argv) {
  return run({description, true, add_benchmarks}, argc, argv);
}

}  // namespace drrec::bench::of_limits
