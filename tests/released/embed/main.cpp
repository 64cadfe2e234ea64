// Two ways to meet drrec halfway: its DRO operator in a recommender of your own, and your loss in its model.

#include <drrec/drrec.hpp>
#include <iostream>

#include "own_recommender.hpp"

namespace {

constexpr int epochs = 40;

void train_plainly(OwnRecommender& own) {
  for (int epoch = 0; epoch < epochs; ++epoch) own.step(own.plain);
}

/// The operator reads the recommender's own table, and writes into its own sparse matrix.
void train_robustly(drrec::Cpu& cpu, OwnRecommender& own) {
  const drrec::NormalizedAdjacency graph(cpu, own.plain);
  drrec::DroEdgeWeights dro(cpu, {.alpha = 0.04});
  Sparse weighted = own.plain;
  for (int epoch = 0; epoch < epochs; ++epoch) {
    dro.forward(graph, own.table, weighted.coeffs());
    weighted.coeffs() *= own.plain.coeffs();
    own.step(weighted);
  }
}

/// The recommender's loss, as drrec::DrGnn calls one.
struct HingeLoss {
  static double forward_backward(const drrec::NormalizedAdjacency<drrec::Cpu>& graph,
                                 drrec::Span<const drrec::Index> negatives,
                                 drrec::MatrixView<const float> out, drrec::MatrixView<float> d_out) {
    const Eigen::Map<const Table> rows(out.data(), out.rows(), out.cols());
    Eigen::Map<Table> d_rows(d_out.data(), out.rows(), out.cols());
    d_rows.setZero();
    double loss = 0;
    for (drrec::Index e = 0; e < graph.edges(); ++e) {
      if (negatives[e] == drrec::no_index) continue;
      loss += hinge(rows, graph.edge_users()[e], graph.users() + graph.edge_items()[e],
                    graph.users() + negatives[e], 1.0F / graph.edges(), d_rows);
    }
    return loss;
  }
};

Sparse as_sparse(const drrec::Csr& events) {
  std::vector<Eigen::Triplet<float>> entries;
  for (drrec::Index user = 0; user < events.rows(); ++user) {
    for (const drrec::Index item : events.row(user)) entries.emplace_back(user, item, 1);
  }
  Sparse matrix(events.rows(), events.cols());
  matrix.setFromTriplets(entries.begin(), entries.end());
  return matrix;
}

double ndcg_of(drrec::Cpu& cpu, const OwnRecommender& own, const drrec::Holdout& test) {
  const Table out = OwnRecommender::propagate(own.plain, own.table);  // The weights serve training only.
  const Table users = out(test.queries().users, Eigen::indexing::all);
  const auto lists = drrec::TopK(cpu).rank(users, out.bottomRows(own.plain.cols()), test.queries().excluded);
  return drrec::score_lists(lists.items, test, 20).ndcg;
}

}  // namespace

int main() try {
  const drrec::SyntheticLog log = drrec::synthetic_log();
  const drrec::Holdout test(log.train, log.test);
  const Sparse clicks = as_sparse(log.train);
  drrec::Cpu cpu;

  OwnRecommender plain(clicks), robust(clicks);
  train_plainly(plain);
  train_robustly(cpu, robust);
  drrec::DrGnn model(cpu, clicks, {}, HingeLoss{});
  drrec::fit(model, {.epochs = epochs});

  const double before = ndcg_of(cpu, plain, test), after = ndcg_of(cpu, robust, test);
  std::cout << "NDCG@20 on a synthetic log with a popularity shift, on " << cpu.threads() << " threads\n"
            << "own recommender:          " << before << "\nwith the DRO operator:    " << after
            << "\nDR-GNN with its own loss: " << drrec::evaluate(model, test, 20).ndcg << '\n';
  return after > before ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
