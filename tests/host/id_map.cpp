#include "drrec/data/id_map.hpp"

#include "drrec/data/detail/id_queue.hpp"
#include "support/graphs.hpp"

namespace drrec::test::graphs {

TEST_CASE("IDs are text, numbered as they first appear and returned as given", "[data]") {
  const std::vector<std::string> ids{
      "007", "7",  "4000000000",          "9223372036854775807", "9223372036854775806",
      "",    " 7", std::string("7\0", 2), "caf\xc3\xa9"};
  IdMap map;
  for (Index round = 0; round < 2; ++round) {
    for (Index k = 0; k < std::ssize(ids); ++k) REQUIRE(map.add(ids[k]) == k);
  }
  REQUIRE(map.find("07") == no_index);
  REQUIRE(map.size() == std::ssize(ids));

  // A copy outlives its source, and growth moves no ID.
  IdMap copy = map;
  map = {};
  for (Index k = 0; k < 1000; ++k) copy.add("more " + std::to_string(k));
  for (Index k = 0; k < std::ssize(ids); ++k) {
    REQUIRE(copy.id(k) == ids[k]);
    REQUIRE(copy.find(ids[k]) == k);
  }
  REQUIRE_THROWS(copy.id(no_index));
}

TEST_CASE("IDs that are added in batches get the numbers that they get one by one", "[data]") {
  IdMap batched, plain;
  std::vector<Index> numbers, expected;
  detail::IdQueue queue(batched, numbers);
  for (Index k = 0; k < 1001; ++k) {
    const std::string id = k % 50 == 0 ? "" : std::to_string(k * k % 601);
    queue.push(id);
    expected.push_back(plain.add(id));
  }
  queue.flush();
  REQUIRE(numbers == expected);
}

}  // namespace drrec::test::graphs
