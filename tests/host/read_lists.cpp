#include "drrec/io/log/read_lists.hpp"

#include "support/catch.hpp"
#include "support/files.hpp"

namespace drrec::test::lists {

inline std::string as_read(const std::string& text) {
  TemporaryFolder folder;
  Ids ids;
  const Csr lists = read_lists(folder.write("lists", text), ids);
  std::string all;
  for (const char* user : {"ann", "bo"}) {
    for (const Index item : lists.row(ids.users.find(user))) all += ids.items.id(item);
    all += ';';
  }
  return all;
}

TEST_CASE("Lists are ordered by rank or else by score, however they were saved", "[io]") {
  for (const char* text : {
           "user\trank\titem\tscore\nann\t1\tx\t0\nann\t2\ty\t9\nbo\t1\ty\t1\n",
           "\xEF\xBB\xBFUser ID;Item ID;Rank\r\nbo;y;0\r\n\r\nann;y;10\r\n\"ann\";x;9",
           ",user_id,item_id,score\n0,ann,y,-1.5\n1,bo,y,3\n2,ann,x,2e-3\n",
           "Top lists\nuser item score\nann x 1\nann y 1\nbo y 1\n",
       }) {
    CAPTURE(text);
    REQUIRE(as_read(text) == "xy;y;");
  }
}

TEST_CASE("Lists that are ambiguous are refused with the line", "[io]") {
  REQUIRE_THROWS_WITH(as_read("ann\t1\t7\nann\t2\t8\n"), says("need a header"));
  REQUIRE_THROWS_WITH(as_read("user,item\nann,7\n"), says("rank or score"));
  REQUIRE_THROWS_WITH(as_read("user,rank,item\n"), says("no lists"));
  REQUIRE_THROWS_WITH(as_read("user,rank,item\nann,1,x\nann,2,x\n"),
                      says(":3: the list of user \"ann\" has item"));
  REQUIRE_THROWS_WITH(as_read("user,rank,item\nann,1,x\nann,1,y\n"), says("this rank twice"));
  REQUIRE_THROWS_WITH(as_read("user,rank,item\nann,1,x\nbo,1,x\nann,2,\n"),
                      says(":4: this row has no \"item\""));
  REQUIRE_THROWS_WITH(as_read("user,score,item\nann,1,x\nann,nan,y\n"), says(":3: \"nan\" is not a rank"));
}

TEST_CASE("A file of IDs has one on each line", "[io]") {
  TemporaryFolder folder;
  REQUIRE(read_ids(folder.write("ids",
                                "\xEF\xBB\xBF"
                                "007\r\n\r\n a, b \r\n\"c\td\"")) ==
          std::vector<std::string>{"007", "a, b", "c\td"});
  REQUIRE_THROWS_WITH(read_ids(folder.write("ids", "a\nb\tc\n")), says(":2: this row has several columns"));
}

}  // namespace drrec::test::lists
