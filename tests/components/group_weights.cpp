#include "drrec/sequence/group_weights.hpp"

#include "drrec/sequence/detail/user_clusters.hpp"
#include "support/sequence_reference.hpp"

namespace drrec::test::sequence_tests {

TEST_CASE("GroupWeights rise with a group's running loss, and keep a mean of 1", "[group_weights]") {
  GroupWeights<Tested, double> weights(backend(), {0, 2, 2, 2}, {.strength = 2, .memory = 0.5});
  const auto all = upload(Indices{0, 1, 2, 3});
  REQUIRE(download(weights.gather(all)) == Values(4, 1));

  weights.update(all, upload(Values{4, 1, 2, 3}));
  weights.update(upload(Indices{0}), upload(Values{1.75}));
  const double ratio = std::exp(2 * (2.5 - 2)), low = 4 / (ratio + 3);
  require_close(as_row(download(weights.gather(all))), shaped({ratio * low, low, low, low}, 4));
  require_close(as_row(download(weights.gather(upload(Indices{3, 0}), upload(Values{3, 0})))),
                shaped({3 * low, 0}, 2));
  REQUIRE_THROWS_WITH(GroupWeights<Tested>(backend(), {0, -1}), says("groups holds -1"));
}

TEST_CASE("No cluster has users of two tastes that share no item", "[group_weights]") {
  Csr events(30);
  for (Index user = 0; user < 300; ++user) {
    Indices items = draws_below(6, 10, user);
    for (Index& item : items) item += 10 * (user % 3);
    events.push_row(items);
  }
  const Indices clusters = detail::user_clusters(events, 1);
  Indices tastes(detail::user_cluster_count, no_index);
  for (Index user = 0; user < 300; ++user) {
    if (tastes[clusters[user]] == no_index) tastes[clusters[user]] = user % 3;
    REQUIRE(tastes[clusters[user]] == user % 3);
  }
  REQUIRE(detail::clusters_of_events(events, {5, 6, 1799}, 1) ==
          Indices{clusters[0], clusters[1], clusters[299]});
}

}  // namespace drrec::test::sequence_tests
