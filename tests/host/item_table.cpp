#include "drrec/data/catalogue.hpp"
#include "drrec/io/read_items.hpp"
#include "drrec/models/simple/words.hpp"
#include "drrec/text.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

namespace drrec::test::item_tables {
namespace {

std::string words_in(std::string_view text) {
  std::string all;
  split_words(text, [&](std::string_view word) { all.append(word) += ' '; });
  return all;
}

ItemTable table_in(const std::string& bytes, ItemTableOptions options = {}) {
  options.split = split_words;
  return read_items(TemporaryFolder().write("items", bytes), options);
}

std::string tokens_of(const ItemTable& table, const char* item) {
  std::string all;
  for (const Index token : table.rows().row(table.items().find(item)))
    all.append(table.tokens().id(token)) += ' ';
  return all;
}

}  // namespace

TEST_CASE("Words are split and folded in any script", "[items]") {
  CHECK(words_in("Crème BRÛLÉE™, 2 x 50ml; cre\u0300me") == "creme brulee 50ml creme ");
  CHECK(words_in("STRAẞE ΟΔΌΣ οδος Чай ＴＥＡ tea\u00ADpot") == "strasse οδοσ οδοσ чаи tea teapot ");
  CHECK(words_in("東京タワーtour 茶 ｶﾞｽ") == "東京 京タ タワ ワー tour 茶 ガス ");
  CHECK(words_in("हिंदी किताब 녹차 라떼") == "हिंदी किताब 녹차 라떼 ");
  CHECK(words_in("caf\xE9 noir") == "caf noir ");
  CHECK(words_in("<p style='red'>Tea&nbsp;pot</p> R&D; 10 < 20 > 15") == "tea pot 10 20 15 ");
}

TEST_CASE("Each kind of column gives its tokens, and a rule overrules the kind", "[items]") {
  const std::string saved =
      "sku,Title,brand,genres,tags,price,url,added\n"
      "1,Green tea,Acme Inc,Drink|Hot,\"['eco', 'new']\",2.5,http://a,2024-01-31\n"
      "2.0,NULL,,Drink,[],9,http://b,\n"
      "2,Plum jam,Acme Inc,Drink|Sweet,[],9,,\n"
      "1,Black tea,,,[],2.5,,\n"
      ",Lost,,,[],,,\n";
  std::vector<std::string> warnings;
  const ItemTable table = table_in(saved, {.warnings = &warnings});
  CHECK(tokens_of(table, "1") ==
        "green tea brand=acme inc genres=drink genres=hot tags=eco tags=new price=..9 ");
  CHECK(tokens_of(table, "2") == "plum jam brand=acme inc genres=drink genres=sweet price=9.. ");
  CHECK((table.name("2") == "Plum jam" && table.added("1") == parse_time("2024-01-31") &&
         table.added("2") < 0));
  CHECK(warnings ==
        std::vector<std::string>{"1 row with no ID left out",
                                 "1 later row of an item had another \"Title\", and the first was kept"});
  CHECK(tokens_of(table_in(saved, {{"brand=text", "4=none", "price=category"}}), "2") ==
        "plum jam acme inc price=9 ");
  CHECK_THROWS_WITH(table_in(saved, {{"price=big"}}), says("COLUMN=KIND"));
  CHECK_THROWS_WITH(table_in("id,title,added\n1,Tea,01/02/2024\n"), says("day-first or month-first"));
  CHECK(table_in("id,title,added\n1,Tea,01/02/2024\n2,Jam,13/02/2024\n").added("1") ==
        parse_time("2024-02-01"));

  const ItemTable later = table_in("sku,price,Title\n3,100,Mint tea\n1,10,White tea\n", {.earlier = &table});
  CHECK(tokens_of(later, "3") == "mint tea price=9.. ");
  CHECK(tokens_of(later, "2") == tokens_of(table, "2"));
  CHECK((later.name("1") == "White tea" && later.added("1") == table.added("1") &&
         later.tokens().find("tea") == table.tokens().find("tea")));
}

TEST_CASE("Tables as shops export them give the right tokens", "[items]") {
  const auto first = [](const std::string& bytes) { return tokens_of(table_in(bytes), "1"); };
  CHECK(first("商品ID,商品名称\n1,红茶叶\n2,绿茶\n") == "红茶 茶叶 ");
  CHECK(first("1,Red hat | Acme\n2,Blue hat | Acme\n") == "red hat acme ");
  CHECK(first(",id,title,gtin\n0,1,Tea,40001\n1,2,Jam,40002\n") == "tea gtin=40001 ");
  CHECK(first("id\ttitle\tgenres\n1\tTea\t[{'id': 7, 'name': 'Hot'}]\n") == "tea genres=7 genres=hot ");
  for (const char* dear : {"$1,200.00", "1200.00 USD", "1.200,00 €", "1,200"})
    CHECK(first(strings::sentence("id\ttitle\tprice\n1\tTea\t", dear, "\n2\tJam\t$9\n")) ==
          "tea price=1200.. ");
  CHECK(table_in("id,title,added\n1,Tea,0000-00-00\n").added("1") < 0);
  CHECK_THROWS_WITH(table_in("id,title,added\n1,Tea,47000\n"), says("is no time"));
  CHECK_THROWS_WITH(table_in("{\"id\": 1, \"title\": \"Tea\"}\n{\"id\": 2, \"title\": \"Jam\"}\n"),
                    says("JSON"));
  IdMap known;
  known.add("1");
  CHECK(table_in("ID,SKU,Name\n1,a,Tea\n2,b,Jam\n", {.catalogue = &known}).name("1") == "Tea");
}

TEST_CASE("A later table changes only what it has", "[items]") {
  const ItemTable table = table_in("item,title,price,tags\n1,Green tea,2,\n2,Plum jam,9,\n");
  const auto later = [&](const std::string& bytes, std::vector<std::string> kinds = {}) {
    const ItemTable merged = table_in(bytes, {.column_kinds = std::move(kinds), .earlier = &table});
    CHECK((merged.name("2") == "Plum jam" && tokens_of(merged, "2") == tokens_of(table, "2")));
    return strings::sentence(merged.name("1"), ": ", tokens_of(merged, "1"));
  };
  CHECK(later("item,brand,tags\n1,Acme,hot\n") == "Green tea: green tea price=..9 brand=acme tags=hot ");
  CHECK(later("item,description\n1,Very good\n") == "Green tea: green tea price=..9 very good ");
  for (const char* renamed : {"item,name\n1,Mint tea\n", "1,Mint tea\n3,Fig jam\n"})
    CHECK(later(renamed) == "Mint tea: mint tea price=..9 ");
  CHECK(later("item,sku,title\n,1,Mint tea\n", {"sku=id"}) == "Mint tea: mint tea price=..9 ");
  CHECK_THROWS_WITH(later("item,price\n1,5\n", {"price=category"}), says("another kind"));
  CHECK_THROWS_WITH(later("1,Mint tea,5\n3,Fig jam,6\n"), says("needs a header"));
}

TEST_CASE("A table joins a log, and its features are weighted by their rarity", "[items]") {
  const ItemTable table = table_in("item,title\n1,tea tea pot\n2,tea cup\n3,tea pot\n");
  Ids ids;
  for (const char* item : {"3", "9"}) ids.items.add(item);
  Log log{0, 2};
  REQUIRE(add_items(table, log, ids) == 1);
  const ItemFeatures features = features_of(table, ids.items, log.item_count);
  REQUIRE(features.tokens == Csr(2, std::vector{0, 2, 2, 4, 5}, std::vector{0, 1, 0, 1, 0}));
  const double tea = 1 + std::log(2.0), pot = 1 + std::log(4.0 / 3);
  REQUIRE(std::abs(features.weights[2] - tea / std::hypot(tea, pot)) < 1e-6);
  REQUIRE_THROWS_WITH(add_items(table_in("item,title\nx,tea\ny,jam\n"), log, ids),
                      says("none of the log's items"));
  REQUIRE_THROWS_WITH(add_items(table_in("item,title\n01,tea\n02,jam\n"), log, ids), says("leading zeros"));
}

TEST_CASE("Where many items share a token, the best products are still exact", "[items]") {
  ItemFeatures features{Csr(52), {}};
  for (Index item = 0; item < 200; ++item) {
    features.tokens.push_row(std::vector{0, 2 + item / 4});
    features.weights.insert(features.weights.end(), {0.6F, 0.8F});
  }
  for (const Index budget : {10, 1000}) {
    detail::RowSum sum(200);
    detail::SharedTokens(features, std::vector<Index>(200), budget).add_row(101, 5, sum);
    CHECK((sum.size() == 200) == (budget == 1000));
    std::vector<Index> items(5);
    std::vector<float> products(5);
    sum.take(std::vector<float>(200, 1).data(), 5, items.data(), products.data());
    CHECK(items == std::vector{100, 101, 102, 103, 0});
    CHECK((std::abs(products[0] - 1) < 1e-6 && std::abs(products[4] - 0.36) < 1e-6));
  }
}

}  // namespace drrec::test::item_tables
