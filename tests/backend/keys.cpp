#include <algorithm>
#include <numeric>

#include "backend/operands.hpp"

namespace drrec::test::primitives {

TEMPLATE_TEST_CASE("sum adds in double", "[backend]", float, double) {
  const Index count = GENERATE(0, 1, 33, 257, 2049, 300001);
  Table values = random_table(1, count, 1);
  if (count > 1) values(0, 0) = 0x1p30;  // In float, the others would be lost in rounding.
  Placed<TestType> placed(values, {count, 0, 1});
  // Every partial sum is exact in double, so the order does not matter.
  REQUIRE(backend().sum(placed.data(), count) ==
          std::accumulate(values.values.begin(), values.values.end(), 0.0));
}

TEST_CASE("inclusive_scan matches a running sum", "[backend]") {
  const Index count = GENERATE(0, 1, 33, 256, 257, 2048, 2049, 600000);
  CAPTURE(count);
  std::vector<Index> values = random_ids(count + 1, 20, 2);
  auto placed = upload(values);
  backend().inclusive_scan(placed.data(), count);
  std::partial_sum(values.begin(), values.end() - 1, values.begin());
  REQUIRE(download(placed) == values);
}

TEST_CASE("Keys are counted, and grouped in a stable order", "[backend]") {
  // At 255 and 256 keys, `no_index` needs the last bit that a radix sort looks at, or one more.
  const Index count = GENERATE(0, 1, 33, 6000, 6001, 257), key_count = GENERATE(0, 1, 255, 256, 1000);
  CAPTURE(count, key_count);
  const std::vector<Index> keys = random_ids(count, key_count, 3, key_count == 0 ? 1 : 5);
  const auto placed = upload(keys);
  Buffer<Index, Tested> counts(backend(), key_count, -7), offsets(backend(), key_count + 1, -7),
      order(backend(), count, -7);

  backend().count_keys(placed, key_count, counts.data());
  backend().group_by_key(placed, key_count, offsets.data(), order.data());

  std::vector<std::vector<Index>> groups(key_count + 1);
  for (Index e = 0; e < count; ++e) groups[keys[e] == no_index ? key_count : keys[e]].push_back(e);
  std::vector<Index> expected_counts, expected_offsets, expected_order;
  for (const auto& group : groups) {
    expected_counts.push_back(static_cast<Index>(group.size()));
    expected_offsets.push_back(static_cast<Index>(expected_order.size()));
    expected_order.insert(expected_order.end(), group.begin(), group.end());
  }
  expected_counts.pop_back();
  REQUIRE(download(counts) == expected_counts);
  REQUIRE(download(offsets) == expected_offsets);
  REQUIRE(download(order) == expected_order);
}

TEST_CASE("Keys are sorted in a stable order, with no_index last", "[backend]") {
  const Index count = GENERATE(0, 1, 257, 3000),
              key_count = GENERATE(0, 1, 1023, 1024, 1 << 20, std::numeric_limits<Index>::max());
  CAPTURE(count, key_count);
  const std::vector<Index> keys = random_ids(count, key_count, 3, key_count == 0 ? 1 : 5);
  const auto placed = upload(keys);
  Buffer<Index, Tested> order(backend(), count, -7);
  backend().sort_by_key(placed, key_count, order.data());

  std::vector<Index> expected(count);
  std::iota(expected.begin(), expected.end(), 0);
  std::ranges::sort(expected, {}, [&](Index e) { return std::pair(static_cast<unsigned>(keys[e]), e); });
  REQUIRE(download(order) == expected);
}

}  // namespace drrec::test::primitives
