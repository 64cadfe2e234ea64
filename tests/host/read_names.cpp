#include "drrec/io/read_items.hpp"

#include "support/catch.hpp"
#include "support/files.hpp"

namespace drrec::test {

TEST_CASE("Tables of names are read as people save them", "[names]") {
  const std::string text = GENERATE(
      as<std::string>{}, "item\tDescription\n7\tRed mug, 7\"\n8\tTea\n", "7\tRed mug, 7\"\n8\tTea",
      "\xEF\xBB\xBFid,name\r\n7,\"Red mug, 7\"\"\"\r\n\r\n8,Tea\r\n",
      "Product name;Price;SKU\nRed mug, 7\";1,5;7\nTea;2,5;8\n", "7::Red mug, 7\"::Kitchen\n8::Tea::Food\n",
      ",brand_name,item_id,title\n0,Acme,7,\n1,Acme,7,\"Red mug, 7\"\"\"\n2,Acme,8,Tea\n3,Acme,8,Other\n");
  CAPTURE(text);
  TemporaryFolder folder;
  const ItemNames names = read_names(folder.write("names", text));
  REQUIRE(names.items().size() == 2);
  REQUIRE(names.name("7") == "Red mug, 7\"");
  REQUIRE(names.name("8") == "Tea");
  REQUIRE((names.name("9").empty() && !names.has_categories()));
}

TEST_CASE("The columns of names and categories are found by the header, or given", "[names]") {
  TemporaryFolder folder;
  const std::string path =
      folder.write("names", "id,genres,name,shelf\ntea,Drinks,Green tea,top\njam,,Plum jam,low\n");
  const ItemNames found = read_names(path), given = read_names(path, {"Shelf", "3"});
  REQUIRE(found.items().size() == 2);
  REQUIRE((found.name("tea") == "Green tea" && found.category("tea") == "Drinks" &&
           found.category("jam").empty()));
  REQUIRE((given.name("jam") == "low" && given.category("jam") == "Plum jam"));
  REQUIRE(read_names(path, {.id_column = "shelf"}).name("low") == "Plum jam");
  REQUIRE_THROWS_WITH(read_names(path, {.category_column = "aisle"}),
                      says("no column \"aisle\"") && says("`category_column`"));
  REQUIRE_THROWS_WITH(read_names(folder.write("ids", "7\n8\n")), says("between its ID and its name"));
  REQUIRE_THROWS_WITH(read_names(folder.write("bare", "item,name\n")), says("no names"));
  REQUIRE_THROWS_WITH(read_names(folder.write("commas", "item,name\n6,Jam\n7,Mug, red\n8,Tea\n")),
                      says(":3: this row has more fields"));
}

}  // namespace drrec::test
