// The DRO microbenchmark.

#include <cstring>
#include <memory>
#include <optional>

#include "drrec/data/synthetic.hpp"
#include "drrec/models/dr_gnn/dr_gnn.hpp"
#include "drrec/train.hpp"
#include "harness.hpp"

#ifndef DRREC_WITH_CUDA
#include "eigen_propagation.hpp"
#endif

namespace drrec::bench::of_dro {
namespace {

constexpr const char* description = R"(Times the parts of DR-GNN in float, on power-law graphs or on a file.

`edges` is the graph's edges per second of one whole call. `bytes` counts a gathered row each time it is read,
so with the cache's help it can exceed the copy bandwidth. With E edges, U users, N nodes, rows of r = 4 x width
bytes, L = 3 layers and C = 1,000 candidates, a call counts

  edge_weights    E (r + 8) + (N + U) r
  aggregation     L (2 E (r + 8) + 2 N r), forward, backward and in Eigen alike
  edge_addition   (U + C) r + 40 (E + U); most of its time goes to U x C scores
  copy            the bytes read and the bytes written

`step` is the mean time of a training step, where every fifth step also adds edges.
)";

constexpr Index layers = 3, candidates = 1000, softmax_negatives = 64, ranked_users = 4096;

/// A graph that is generated only if one of its benchmarks runs.
class Source {
 public:
  explicit Source(SyntheticOptions options) : options_(options) {}
  explicit Source(const Csr& pairs) : pairs_(pairs.without_repeats()) {}

  const Csr& pairs() {
    if (!pairs_) pairs_ = synthetic_log(options_).train;
    return *pairs_;
  }

 private:
  SyntheticOptions options_;
  std::optional<Csr> pairs_;
};

/// The operands of every benchmark.
struct Problem {
  Problem(Timed& b, const Csr& interactions, Index dim)
      : backend(b),
        pairs(interactions),
        width(dim),
        graph(b, interactions),
        table(normal_matrix(b, graph.nodes(), dim, 0)),
        out(b, graph.nodes(), dim),
        weights(b, graph.edges()) {
    DroEdgeWeights<Timed>(b).forward(graph, table, weights);
  }

  [[nodiscard]] double row_bytes() const { return 4.0 * width; }
  [[nodiscard]] double aggregation_bytes() const {
    return 2.0 * layers * (graph.edges() * (row_bytes() + 8) + graph.nodes() * row_bytes());
  }

  void time(State& state, const std::invocable auto& work, double bytes = 0) const {
    measure(state, backend, work);
    report_rate(state, "edges", graph.edges());
    if (bytes > 0) report_rate(state, "bytes", bytes);
    state.SetLabel(std::to_string(graph.edges()) + " edges");
  }

  Timed& backend;
  const Csr& pairs;
  Index width;
  NormalizedAdjacency<Timed> graph;
  Floats table, out;
  Buffer<float, Timed> weights;
};

void edge_weights(State& state, Problem& p) {
  DroEdgeWeights<Timed> dro(p.backend);
  const double bytes =
      p.graph.edges() * (p.row_bytes() + 8) + (p.graph.nodes() + p.graph.users()) * p.row_bytes();
  p.time(
      state, [&] { dro.forward(p.graph, p.table, p.weights); }, bytes);
}

void aggregation_forward(State& state, Problem& p) {
  Propagation<Timed> propagation(p.backend, {layers});
  Propagation<Timed>::Context context;
  p.time(
      state, [&] { propagation.forward(context, p.graph, p.weights, p.table, p.out); },
      p.aggregation_bytes());
}

void aggregation_backward(State& state, Problem& p) {
  Propagation<Timed> propagation(p.backend, {layers});
  Propagation<Timed>::Context context;
  propagation.forward(context, p.graph, p.weights, p.table, p.out);
  p.time(
      state, [&] { propagation.backward(context, p.out, p.table); }, p.aggregation_bytes());
}

#ifndef DRREC_WITH_CUDA
/// Its matrix is built beforehand, so it does the work of `aggregation_backward`.
void aggregation_eigen(State& state, Problem& p) {
  using Dense = EigenPropagation::Dense;
  EigenPropagation eigen(p.pairs, layers);
  const Dense table = Eigen::Map<const Dense>(p.table.data(), p.table.rows(), p.width);
  Propagation<Timed>(p.backend, {layers}).forward(p.graph, p.table, p.out);
  require_same("the mean of layers", p.out.values(), eigen.forward(table), 1e-4);
  p.time(
      state, [&] { eigen.forward(table); }, p.aggregation_bytes());
}
#endif

void edge_addition(State& state, Problem& p) {
  EdgeAddition<Timed> addition(p.backend, {candidates});
  const double users = p.graph.users(), drawn = std::min(candidates, p.graph.items());
  Size round = 0;
  p.time(
      state, [&] { addition.add_edges(p.graph, p.table, round++); },
      (users + drawn) * p.row_bytes() + 40 * (p.graph.edges() + users));
  report_rate(state, "scores", users * drawn);
}

void negative_sampler(State& state, Problem& p) {
  const NegativeSampler<Timed> sampler(p.backend);
  Buffer<Index, Timed> negatives(p.backend, p.graph.edges());
  Size round = 0;
  p.time(state, [&] { sampler.per_edge(p.graph, round++, negatives); });
}

void bpr_loss(State& state, Problem& p) {
  BprLoss<Timed> loss(p.backend);
  Buffer<Index, Timed> negatives(p.backend, p.graph.edges());
  NegativeSampler<Timed>(p.backend).per_edge(p.graph, 0, negatives);
  p.time(state, [&] { loss.forward_backward(p.graph, negatives, p.table, p.out); });
}

void softmax_loss(State& state, Problem& p) {
  CosineSoftmaxLoss<Timed> loss(p.backend);
  Buffer<Index, Timed> negatives(p.backend, Size{p.graph.users()} * softmax_negatives);
  NegativeSampler<Timed>(p.backend).per_user(p.graph, 0, negatives);
  p.time(state, [&] { loss.forward_backward(p.graph, negatives, p.table, p.out); });
}

/// The best 20 unseen items of the first users, including the copy of the lists to the host.
void top_k(State& state, Problem& p) {
  Csr seen(p.graph.items());
  while (seen.rows() < std::min(p.graph.users(), ranked_users)) seen.push_row(p.pairs.row(seen.rows()));
  const auto users = p.table.view().middle_rows(0, seen.rows());
  const auto items = p.table.view().middle_rows(p.graph.users(), p.graph.items());
  TopK<Timed> top(p.backend);
  measure(state, p.backend, [&] { top.rank(users, items, seen); });
  report_rate(state, "users", users.rows());
  report_rate(state, "scores", static_cast<double>(users.rows()) * items.rows());
}

template <GraphLossKind Loss>
void step(State& state, Problem& p) {
  DrGnn<Timed> model(p.backend, p.pairs, {.dim = p.width, .loss = Loss});
  for (Index warm = 0; warm < model.options().add_edges_every; ++warm) model.step();
  p.time(state, [&] { model.step(); });
}

void copy(State& state, const Session& session, Size bytes) {
  Timed& backend = session.backend();
  const Buffer<char, Timed> from(backend, bytes, 1);
  Buffer<char, Timed> to(backend, bytes);
  measure(state, backend, [&] {
#ifdef DRREC_WITH_CUDA
    backend.copy(to.data(), from.data(), bytes);
#else
    backend.for_each_row(detail::Work<float>{session.threads, bytes}, [&](auto /*lanes*/, Index share) {
      const Size first = bytes * share / session.threads, last = bytes * (share + 1) / session.threads;
      std::memcpy(to.data() + first, from.data() + first, last - first);
    });
#endif
  });
  report_rate(state, "bytes", 2 * static_cast<double>(bytes));
}

struct Operation {
  const char* name;
  void (*run)(State&, Problem&);
  bool headline;  ///< Runs at every size and width.
  bool sparse;    ///< Runs on each of a GPU's sparse products.
};

constexpr Operation operations[] = {
    {"edge_weights", edge_weights, true, false},
    {"aggregation_forward", aggregation_forward, true, true},
    {"aggregation_backward", aggregation_backward, true, true},
#ifndef DRREC_WITH_CUDA
    {"aggregation_eigen", aggregation_eigen, true, false},
#endif
    {"edge_addition", edge_addition, true, false},
    {"negative_sampler", negative_sampler, false, false},
    {"bpr_loss", bpr_loss, false, false},
    {"softmax_loss", softmax_loss, false, false},
    {"top_k", top_k, false, false},
    {"step_bpr", step<GraphLossKind::bpr>, false, true},
    {"step_softmax", step<GraphLossKind::softmax>, false, true},
};

enum class Scope { headline, everything };

/// Operations that are not marked `headline` run only at the first width.
void add_graph(const Session& session, const std::string& name, Source graph,
               const std::vector<Index>& widths, Scope scope) {
  const auto source = std::make_shared<Source>(std::move(graph));
  for (const Index width : widths) {
    const std::string size = std::string("/").append(name).append(part("width", width));
    for (const Operation& operation : operations) {
      if (!operation.headline && (scope == Scope::headline || width != widths.front())) continue;
      for (const Variant& variant : session.variants) {
        std::string title = operation.name + size;
        if (operation.sparse) title += variant.suffix;
        add(title, [=](State& state) {
          Problem problem(*variant.backend, source->pairs(), width);
          operation.run(state, problem);
        });
        if (!operation.sparse) break;
      }
    }
  }
}

void add_benchmarks(const Session& session) {
  for (const Size mebibytes : session.quick ? std::vector<Size>{1} : std::vector<Size>{8, 256}) {
    add("copy" + part("MiB", mebibytes),
        [&session, mebibytes](State& state) { copy(state, session, mebibytes << 20); });
  }
  const auto widths = session.quick ? std::vector<Index>{32} : std::vector<Index>{32, 50, 64, 128};
  if (!session.graph.empty()) {
    Ids ids;
    add_graph(session, "file", Source(histories(read_logs({session.graph}, ids, {}).log)), widths,
              Scope::everything);
  } else if (session.quick) {
    add_graph(session, "tiny", Source(SyntheticOptions{300, 200, 10}), widths, Scope::everything);
  } else {
    add_graph(session, "small", Source(SyntheticOptions{3000, 2000, 24}), {32, 128}, Scope::everything);
    add_graph(session, "medium", Source(SyntheticOptions{30000, 40000, 28}), widths, Scope::everything);
    add_graph(session, "large", Source(SyntheticOptions{200000, 100000, 20}), {32}, Scope::headline);
  }
}

}  // namespace

int run_program(int argc, char** argv) {
  return run({description, true, add_benchmarks}, argc, argv);
}

}  // namespace drrec::bench::of_dro
