#include "drrec/io/journal/journal.hpp"

#include "drrec/serve/detail/recent_events.hpp"
#include "support/checks.hpp"
#include "support/files.hpp"
#include "support/shop.hpp"

namespace drrec::test::shop_days {

struct Journalled {
  /// The users of the events, and then the position.
  [[nodiscard]] std::string read(Size after = 0) const {
    std::string users;
    const Size position = read_journal(folder.path(), after, [&](const JournalEvent& event) {
      users += event.user + ' ';
      return true;
    });
    return strings::sentence(users, position);
  }

  TemporaryFolder folder;
  std::string first = "events-000000000000001.jsonl";
};

TEST_CASE_METHOD(Journalled, "A journal numbers on after a crash, a purge and a deletion", "[journal]") {
  Journal(folder.path()).append({{"a", "x"}, {"a", "x"}, {"\xFF\n", "y", opening + 1, "view", 2.5}});
  folder.write(first, folder.read(first) + R"({"seq":4,"user":"tor)");
  REQUIRE(read() == "a a \xFF\n 3");
  Journal journal(folder.path());
  REQUIRE_THROWS_WITH(Journal(folder.path()), says("another server"));
  journal.append({{"b", "x"}});
  REQUIRE(read(2) == "\xFF\n b 4");
  REQUIRE(purge_journal(folder.path(), {.users = {{"b", "\xFF\n"}}}) == 2);
  journal.append({{"c", "x"}});
  REQUIRE(read() == "a a c 5");
  std::filesystem::remove(folder.path() / first);
  journal.append({{"d", "x"}});
  REQUIRE(read() == "d 6");
}

TEST_CASE_METHOD(Journalled, "A journal goes on in new files, and refuses what it did not write",
                 "[journal]") {
  Journal(folder.path()).append({{"a", std::string(8 << 20, 'x')}, {"b", "x"}});
  REQUIRE(purge_journal(folder.path(), {.users = {{"b"}}}) == 1);
  Journal(folder.path()).append({{"c", "x"}});
  REQUIRE((read() == "a c 3" && read(2) == "c 3" && read(9) == "9"));
  REQUIRE(purge_journal(folder.path(), {.users = {{"a"}}}) == 1);
  REQUIRE(!std::filesystem::exists(folder.path() / first));
  folder.write(first, "{\"seq\":1,\"user\":7}\n");
  REQUIRE_THROWS_WITH(read(), says(first + ":1: this line"));
  folder.write("sales.csv", "");
  REQUIRE_THROWS_WITH(read(), says("sales.csv"));
  std::filesystem::remove(folder.path() / "_journal");
  REQUIRE_THROWS_WITH(Journal(folder.path()), says("other files"));
}

TEST_CASE("Recent events stay within their limits, and the longest idle users go first", "[journal]") {
  const TrainedModel model = trained(recipes()[8]);
  detail::RecentEvents recent(model, {.of_user = 3, .events = 5, .users = 3});
  const auto history = [&](const char* who) {
    Person person{who, {"last"}};
    recent.complete(person);
    return std::accumulate(person.history.begin(), person.history.end(), std::string());
  };
  for (const char* id : {"i1", "i2", "unknown", "i3", "i4"}) recent.add("a", id, "");
  REQUIRE(history("a") == "i2i3i4last");
  for (const char* who : {"b", "c", "a", "c"}) recent.add(who, "i5", "");
  REQUIRE((history("b") == "last" && history("a") == "i3i4i5last" && recent.size() == 5));
  for (const char* who : {"d", "e", "f"}) recent.add(who, "i5", "");
  REQUIRE((history("c") == "last" && recent.size() == 3));
}

}  // namespace drrec::test::shop_days
