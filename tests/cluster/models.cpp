// Both models on several ranks, against the same model on one. This file is for any back end.

#include "drrec/data/synthetic.hpp"
#include "drrec/models/desmil/desmil.hpp"
#include "drrec/models/dr_gnn/dr_gnn.hpp"
#include "ranks.hpp"
#include "support/backend.hpp"
#include "support/tags.hpp"

#ifdef DRREC_TEST_CUDA
#include "drrec/cluster/nccl.cuh"
#endif

namespace drrec::test::divided_models {
namespace {

/// The users of each rank lie between two of these. With 3 ranks the first has none, and with 5 a later one.
std::vector<Index> borders(int ranks) {
  if (ranks == 1) return {0, 30};
  if (ranks == 2) return {0, 11, 30};
  return ranks == 3 ? std::vector{0, 0, 17, 30} : std::vector{0, 1, 9, 9, 22, 30};
}

/// On a GPU: through NCCL, or with 3 ranks through the host.
Ranks link_for(const Ranks& host) {
#ifdef DRREC_TEST_CUDA
  if (host.size() != 3) return Ranks(cluster::Nccl(backend(), host));
#endif
  return host;
}

struct Data {
  Csr events = synthetic_log({.users = 30, .items = 40, .events_per_user = 7}).train;
  std::vector<float> weights;

  explicit Data(bool weighted) {
    for (Index e = 0; weighted && e < events.entries(); ++e) weights.push_back(static_cast<float>(1 + e % 4));
  }
};

/// The losses and metrics of ten steps, and then the lists' scores of the users from `first`.
template <std::move_constructible Model>
std::vector<double> outcome(Model model, const Csr& all, Index first, Index last, Index skipped) {
  std::vector<double> numbers;
  for (int step = 0; step < 10; ++step) {
    const auto result = model.step();
    numbers.push_back(result.loss());
    if (const auto hsic = result.metric("hsic")) numbers.push_back(*hsic);
  }
  Queries queries = Queries::over(all.cols());
  for (Index user = first; user < last; ++user) queries.add(user - skipped, all.row(user));
  queries.add(no_index, all.row(0));
  queries.add(no_index, {});
  const Rankings lists = model.recommend(queries, 3);
  numbers.insert(numbers.end(), lists.scores.begin(), lists.scores.end());
  return numbers;
}

template <std::move_constructible Model, std::copyable Options>
void require_same_on_any_ranks(const Options& options, bool weighted) {
  const Data data(weighted);
#ifdef DRREC_EMULATED
  const std::vector counts{weighted ? 3 : 5};
#else
  const std::vector counts{1, 2, 3, 5};
#endif
  for (const int count : counts) {
    on_ranks(count, [&](const Ranks& host) {
      const Index first = borders(count)[host.rank()], last = borders(count)[host.rank() + 1];
      const Csr own = rows_of(data.events, first, last);
      Span<const float> weights;
      if (weighted) weights = {data.weights.data() + data.events.offsets()[first], own.entries()};
      const std::vector<double> divided =
          outcome(Model(backend(), link_for(host), {own, weights}, options), data.events, first, last, first);
      const std::vector<double> whole = outcome(
          Model(backend(), WeightedCsr{data.events, data.weights}, options), data.events, first, last, 0);
      REQUIRE(divided.size() == whole.size());
      for (std::size_t n = 0; n < whole.size(); ++n) {
        CAPTURE(n, divided[n], whole[n]);
        REQUIRE(std::abs(divided[n] - whole[n]) <= 1e-9);
      }
    });
  }
}

}  // namespace

TEST_CASE("DR-GNN's steps and lists do not depend on the ranks") {
  const DrGnnOptions usual{.dim = 7, .lr = 0.03, .l2 = 0.01, .candidates = 9, .add_edges_every = 3};
  DrGnnOptions softmax = usual, every_row = usual, start = light_gcn(usual);
  softmax.loss = GraphLossKind::softmax;
  softmax.negatives = 5;
  softmax.layers = 2;
  every_row.gamma = 0;
  every_row.normalization = Normalization::every_row;
  start.spectral_rounds = 2;
  start.popularity_penalty = 0.3;
  DrGnnOptions shared = usual, blocks = softmax;
  shared.shared_by = blocks.shared_by = 4;
  blocks.negatives = 30;
  const std::vector all{usual, softmax, every_row, start, matrix_factorization(usual), shared, blocks};
  const std::size_t variant = GENERATE(0, 1, 2, 3, 4, 5, 6);
  const bool weighted = GENERATE(false, true);
  CAPTURE(variant, weighted);
  require_same_on_any_ranks<DrGnn<Tested, double>>(all[variant], weighted);
}

TEST_CASE("DESMIL's steps and lists do not depend on the ranks") {
  const DesmilOptions usual{
      .dim = 6, .history_length = 4, .lambda = 20, .hidden = 5, .batch = 48, .lr = 0.02, .negatives = 9};
  DesmilOptions paper = paper_recipe(usual), lazy = usual;
  paper.hidden = 5;
  paper.batch = 6;
  paper.negatives = 9;
  lazy.lazy_adam = lazy.mean_one = lazy.max_over_interests = true;
  lazy.variance_penalty = 2;
  DesmilOptions quick = usual;
  quick.item_optimizer = ItemOptimizer::rms_prop;
  const std::vector all{usual, paper, lazy, quick};
  const std::size_t variant = GENERATE(0, 1, 2, 3);
  const bool weighted = GENERATE(false, true);
  CAPTURE(variant, weighted);
  require_same_on_any_ranks<Desmil<Tested, double>>(all[variant], weighted);
}

template <std::move_constructible Model>
void require_same_with_features(const Settings& settings) {
  const Csr events = with_unsold(Data(false).events, 9);
  const ItemFeatures features = tags_for(49);
  on_ranks(3, [&](const Ranks& host) {
    const Index first = borders(3)[host.rank()], last = borders(3)[host.rank() + 1];
    const Csr own = rows_of(events, first, last);
    const auto divided =
        outcome(Model(backend(), {.events = own, .ranks = link_for(host), .features = &features}, settings),
                events, first, last, first);
    const auto whole = outcome(Model(backend(), {.events = events, .features = &features}, settings), events,
                               first, last, 0);
    for (std::size_t n = 0; n < whole.size(); ++n) REQUIRE(std::abs(divided.at(n) - whole[n]) <= 1e-9);
  });
}

TEST_CASE("steps with features do not depend on the ranks") {
  require_same_with_features<DrGnn<Tested, double>>({{"dim", 7}, {"lr", 0.03}, {"add_edges_every", 3}});
  require_same_with_features<Desmil<Tested, double>>(
      {{"dim", 6}, {"hidden", 5}, {"batch", 48}, {"negatives", 9}});
}

TEST_CASE("DESMIL refuses group_dro on several ranks") {
  on_ranks(2, [](const Ranks& ranks) {
    const Data data(false);
    REQUIRE_THROWS_WITH((Desmil<Tested, double>(backend(), ranks, {data.events, {}}, {.group_dro = 1})),
                        says("`group_dro` clusters the users of the whole log"));
  });
}

#if defined(DRREC_TEST_CUDA) && !defined(__CUDACC__)
TEST_CASE("an error of NCCL's network ends an all-reduce") {
  on_ranks(2, [](const Ranks& host) {
    cluster::Nccl link(backend(), host);
    Buffer<float, Tested> values(backend(), 2, 1.F);
    link.start(
        {.values = values.data(), .count = 2, .type = cluster::AllReduce::Type::f32, .on_device = true});
    streams_hang = true;
    CHECK_THROWS_WITH(link.finish(), says("an all-reduce"));
    streams_hang = false;
  });
}
#endif

}  // namespace drrec::test::divided_models
