#include <set>

#include "drrec/graph/edge_batch.hpp"
#include "drrec/graph/edge_dropout.hpp"
#include "drrec/graph/propagation.hpp"
#include "support/graphs.hpp"

namespace drrec::test::edge_sampling {

using namespace graphs;

/// The last two users have no item and every item.
inline Csr events() {
  Csr csr(12);
  for (Index user = 0; user < 30; ++user) {
    Indices row;
    for (Index item = 11; item >= 0; --item) {
      if (random_stream(user).below(item, 3) == 0) row.push_back(item);
    }
    csr.push_row(row);
  }
  csr.push_row(Indices());
  csr.push_row(first_indices(12));
  return csr;
}

TEST_CASE("Propagation with EdgeDropout's weights is propagation over the subgraph", "[edge_dropout]") {
  const Csr all = events();
  const NormalizedAdjacency<Tested, double> graph(backend(), all);
  EdgeDropout<Tested, double> dropout(backend(), {.rate = 0.4});
  auto weights = unwritten<double>(graph.edges()), later = unwritten<double>(graph.edges());
  dropout.forward(graph, 3, weights);
  dropout.forward(graph, 4, later);
  REQUIRE(get(weights) != get(later));

  const Values drawn = get(weights);
  Csr kept(all.cols());
  for (Index user = 0, edge = 0; user < all.rows(); ++user) {
    Indices row;
    for (const Index item : all.row(user)) {
      if (drawn[edge++] != 0) row.push_back(item);
    }
    kept.push_row(row);
  }
  require_close(1.0 * kept.entries() / all.entries(), 0.6, 0.12);

  const Table x = random_table(graph.nodes(), 3, 1);
  Padded<double> table(x), out(x), expected(x);
  Propagation<Tested, double> propagation(backend(), {1});
  Propagation<Tested, double>::Context context;
  propagation.forward(context, graph, weights, table.view(), out.view());
  propagation.layer({backend(), kept}, table.view(), expected.view(), ops::Write::add);
  require_close(times(out.read(), 2), expected.read());
}

TEST_CASE("An epoch of edge batches has each edge once, with an unseen negative", "[edge_batch]") {
  const Csr all = events();
  EdgeBatcher batcher(backend(), all, {.batch = 50});
  REQUIRE(batcher.steps_per_epoch() == (all.entries() + 49) / 50);
  std::multiset<std::pair<Index, Index>> met, expected;
  for (Index user = 0; user < all.rows(); ++user) {
    for (const Index item : all.row(user)) expected.emplace(user, item);
  }
  for (Index step = 0; step < batcher.steps_per_epoch(); ++step) {
    const EdgeBatch<Tested> batch = batcher.batch(step);
    const Indices users = download(batch.users), items = download(batch.positives),
                  negatives = download(batch.negatives);
    REQUIRE(batch.size() <= 50);
    for (Index k = 0; k < batch.size(); ++k) {
      met.emplace(users[k], items[k]);
      REQUIRE_FALSE(expected.contains({users[k], negatives[k]}));
      REQUIRE((negatives[k] == no_index) == (users[k] == 31));
    }
    REQUIRE(download(batch.distinct_users) == listed(csr_of(32, {users}).without_repeats().columns()));
    REQUIRE(download(batch.distinct_positives) == listed(csr_of(12, {items}).without_repeats().columns()));
  }
  REQUIRE(met == expected);
  const Indices first = download(batcher.batch(0).users);
  REQUIRE(download(batcher.batch(batcher.steps_per_epoch()).users) != first);
  REQUIRE(download(batcher.batch(0).users) == first);
}

}  // namespace drrec::test::edge_sampling
