#include "drrec/sequence/history_batch.hpp"

#include <numeric>
#include <set>

#include "support/sequence_reference.hpp"

namespace drrec::test::sequence_tests {
namespace {

struct PlainSample {
  Index user;
  Indices history;
  Index target;
};

/// Users with 0 to 8 items, and one with 40.
Csr uneven_sequences(Index users) {
  Csr sequences(11);
  for (Index user = 0; user < users; ++user) {
    sequences.push_row(draws_below(user == 3 ? 40 : (user * 5 + 6) % 9, 11, user));
  }
  return sequences;
}

std::vector<PlainSample> plain_samples(const Csr& sequences, const HistoryBatchOptions& options) {
  std::vector<PlainSample> samples;
  for (Index user = 0; user < sequences.rows(); ++user) {
    const Index* items = sequences.row(user).data();
    for (Index t = options.min_history; t < sequences.row(user).size(); ++t) {
      samples.push_back(
          {user, Indices(items + std::max(t - options.history_length, 0), items + t), items[t]});
    }
  }
  return samples;
}

/// Checks a batch's contents against the samples that it names, and returns their numbers.
Indices checked_numbers(const HistoryBatch<Tested>& batch, const std::vector<PlainSample>& all) {
  Indices numbers = download(batch.samples), offsets{0}, items, targets;
  for (const Index number : numbers) {
    const PlainSample& sample = all.at(number);
    for (const Index item : sample.history) items.push_back(item);
    offsets.push_back(static_cast<Index>(items.size()));
    targets.push_back(sample.target);
  }
  REQUIRE(download(batch.histories.offsets) == offsets);
  REQUIRE(download(batch.histories.items) == items);
  REQUIRE(download(batch.targets) == targets);
  return numbers;
}

}  // namespace

TEST_CASE("A shuffled epoch has every sample once, and keeps its short last batch", "[history_batch]") {
  // The last two batches exceed the number of samples.
  const auto [users, batch, length] = GENERATE(table<Index, Index, Index>(
      {{1, 1, 3}, {1, 4, 1}, {20, 33, 35}, {80, 257, 5}, {3, 257, 20}, {3, 2147483647, 2147483647}}));
  CAPTURE(users, batch, length);
  const HistoryBatchOptions options{.batch = batch, .history_length = length};
  const Csr sequences = uneven_sequences(users);
  const auto all = plain_samples(sequences, options);
  HistoryBatcher<Tested> batcher(backend(), sequences, options);
  REQUIRE(batcher.samples() == std::ssize(all));
  const Index steps = batcher.steps_per_epoch();
  REQUIRE(steps == (std::ssize(all) + batch - 1) / batch);

  Indices everyone(all.size()), last_order;
  std::iota(everyone.begin(), everyone.end(), 0);
  for (Index epoch = 0; epoch < 2; ++epoch) {
    Indices order;
    for (Index step = 0; step < steps; ++step) {
      const Indices numbers = checked_numbers(batcher.batch(epoch * steps + step), all);
      REQUIRE(std::ssize(numbers) == std::min<Size>(batch, std::ssize(all) - std::ssize(order)));
      for (const Index number : numbers) order.push_back(number);
    }
    if (all.size() > 20) REQUIRE((order != everyone && order != last_order));
    last_order = order;
    std::sort(order.begin(), order.end());
    REQUIRE(order == everyone);
  }
}

TEST_CASE("A batch by user has distinct users, and histories of at least the minimum length",
          "[history_batch]") {
  const Index batch = GENERATE(1, 33, 257);
  const HistoryBatchOptions options{
      .batch = batch, .history_length = 6, .min_history = 4, .order = SampleOrder::by_user};
  const Csr sequences = uneven_sequences(90);
  const auto all = plain_samples(sequences, options);
  std::set<Index> eligible;
  for (const PlainSample& sample : all) eligible.insert(sample.user);
  HistoryBatcher<Tested> batcher(backend(), sequences, options);
  for (Size step = 0; step < 3; ++step) {
    const Indices numbers = checked_numbers(batcher.batch(step), all);
    std::set<Index> users;
    for (const Index number : numbers) users.insert(all[number].user);
    REQUIRE(std::ssize(numbers) == std::min<Size>(batch, std::ssize(eligible)));
    REQUIRE(users.size() == numbers.size());
  }
}

#ifndef DRREC_TEST_CUDA
TEST_CASE("A batch by user draws users evenly, and then their positions evenly", "[history_batch]") {
  Csr sequences(1);
  for (const Index length : {2, 5, 1, 3}) sequences.push_row(Indices(length));
  HistoryBatcher<Tested> batcher(backend(), sequences, {.batch = 1, .order = SampleOrder::by_user});
  constexpr Index steps = 6000;
  Dense shares = filled(1, 7);
  for (Index step = 0; step < steps; ++step) shares(0, batcher.batch(step).samples[0]) += 12.0 / steps;
  require_close(shares, shaped({4, 1, 1, 1, 1, 2, 2}, 7), 0.15);
}
#endif

TEST_CASE("A batch depends on the seed and the step alone", "[history_batch]") {
  const SampleOrder order = GENERATE(SampleOrder::shuffled, SampleOrder::by_user);
  const Csr sequences = uneven_sequences(30);
  HistoryBatcher<Tested> used(backend(), sequences, {.batch = 8, .order = order});
  HistoryBatcher<Tested> fresh(backend(), sequences, {.batch = 8, .order = order});
  HistoryBatcher<Tested> other(backend(), sequences, {.batch = 8, .order = order, .seed = 2});
  const Indices first = download(used.batch(0).samples), later = download(used.batch(Size{1} << 40).samples);
  REQUIRE(later != first);
  REQUIRE(later == download(fresh.batch(Size{1} << 40).samples));
  REQUIRE(first != download(other.batch(0).samples));
}

TEST_CASE("A pair that occurs twice is two events of a sequence", "[history_batch]") {
  Csr sequences(8);
  sequences.push_row(Indices{7, 7, 7});
  HistoryBatcher<Tested> batcher(backend(), sequences);
  REQUIRE(checked_numbers(batcher.batch(0), {{0, {7}, 7}, {0, {7, 7}, 7}}).size() == 2);
}

TEST_CASE("HistoryBatcher names what is wrong with its input", "[history_batch]") {
  const Csr sequences = uneven_sequences(1);
  const auto make = [&](HistoryBatchOptions options) {
    return HistoryBatcher(backend(), sequences, options);
  };
  REQUIRE_THROWS_WITH(make({.batch = 0}), says("`batch` must be at least 1"));
  REQUIRE_THROWS_WITH(make({.history_length = 0}), says("history_length"));
  REQUIRE_THROWS_WITH(make({.min_history = 0}), says("min_history"));
  REQUIRE_THROWS_WITH(make({.min_history = 6}), says("no user has the 7 items"));
  REQUIRE_THROWS_WITH(make({}).batch(-1), says("negative"));
  REQUIRE_THROWS_WITH(HistoryBatcher(backend(), Csr(3)), says("no user"));
}

}  // namespace drrec::test::sequence_tests
