#include "drrec/sequence/window_batch.hpp"

#include <numeric>
#include <set>

#include "support/sequence_reference.hpp"

namespace drrec::test::sequence_tests {

TEST_CASE("An epoch of windows has each sample once, after the items that came before it", "[window_batch]") {
  // An item's number is that of its event.
  Indices events(31);
  std::iota(events.begin(), events.end(), 0);
  const Csr sequences(31, Indices{0, 1, 1, 3, 8, 19, 31}, events);
  WindowBatcher<Tested> batcher(backend(), sequences, {.batch = 3, .history_length = 4});
  const Indices targets_of_samples = download(batcher.target_events());
  REQUIRE(targets_of_samples == download(HistoryBatcher<Tested>(backend(), sequences).target_events()));
  REQUIRE(batcher.steps_per_epoch() == 3);

  std::set<Index> starts;
  for (Index epoch = 0; epoch < 6; ++epoch) {
    Indices counts(batcher.samples());
    for (Index step = 3 * epoch; step < 3 * epoch + 3; ++step) {
      const HistoryBatch<Tested> batch = batcher.batch(step);
      const Indices offsets = download(batch.histories.offsets), items = download(batch.histories.items);
      const Indices targets = download(batch.targets), samples = download(batch.samples);
      REQUIRE(batch.histories.size() == (step % 3 == 0 ? 2 : 3));
      for (Index s = 0; s < batch.histories.size(); ++s) {
        REQUIRE((offsets[s + 1] > offsets[s] && offsets[s + 1] - offsets[s] <= 4));
        starts.insert(items[offsets[s]]);
        for (Index t = offsets[s]; t < offsets[s + 1]; ++t) {
          REQUIRE(items[t] == items[offsets[s]] + t - offsets[s]);
          REQUIRE((targets[t] == items[t] + 1 && targets[t] == targets_of_samples[samples[t]]));
          ++counts[samples[t]];
        }
      }
    }
    REQUIRE(counts == Indices(26, 1));
  }
  REQUIRE(starts.size() > 8);  // An epoch has 8 windows, so the cuts have moved.
  REQUIRE_THROWS_WITH(WindowBatcher<Tested>(backend(), Csr(3, Indices{0, 1}, Indices{2})),
                      says("no user has"));
}

}  // namespace drrec::test::sequence_tests
