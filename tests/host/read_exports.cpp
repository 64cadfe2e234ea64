// The quirks of published data sets, and of the programs that people export from.

#include "support/catch.hpp"
#include "support/reading.hpp"

namespace drrec::test::reading {

/// Thirty rows from ten users, with `rest` after the item.
inline std::string plain_rows(const std::string& rest = "") {
  std::string rows;
  for (int k = 0; k < 30; ++k) rows += detail::sentence(1 + k / 3, ",", 11 + k % 10, rest, "\n");
  return rows;
}

TEST_CASE("Exports with times read as the clean file", "[io]") {
  const std::string saved = GENERATE(
      "1\ta\tCafe\t40.7\tWed Jan 31 12:30:00 +0000 2024\n2\tb\tBar\t40.1\tThu Feb  1 00:00:00 +0000 2024\n",
      "user_id,video_id,date,time_ms\n1,a,20240131,1706704200000\n2,b,20240201,1706745600000\n",
      "Date,Time,Customer,Product\n31.01.2024,12:30,1,a\n01.02.2024,,2,b\n",
      "user item time\n1 a 2024-01-31 12:30:00\n2 b 2024-02-01 00:00:00\n",
      "user;item;Datum;Uhrzeit\n1;a;20240131;12:30\n2;b;20240201;0:00\n",
      "user,item,release_date,TRANSACTION_DT\n1,a,1999-01-01,1/31/2024 12:30\n2,b,1998-01-01,2/1/2024\n",
      "\"user\" \"item\" \"ts\"\n\"1\" 1 \"a\" 1706704200\n\"5\" 2 \"b\" 1706745600\n",
      "Customer,Product,\nExported,today,\nuser,item,ts\n1,a,1706704200\n2,b,1706745600\n",
      "| user | item | ts |\n|---|:--|--:|\n| 1 | a | 1706704200 |\n| 2 | b | 1706745600 |\n+---+---+---+\n",
      "\"user\",\"item\",\"ts\"\n----,----,--\n1,a,1706704200\nuser,item,ts\n2,b,1706745600\n",
      R"({"userId":{"$oid":"1"},"properties":{"product_id":"a"},"createdAt":{"$date":"2024-01-31T12:30:00Z"}})"
      "\n"
      R"({"userId":{"$oid":"2"},"properties":{"product_id":"b"},"createdAt":{"$date":"2024-02-01T00:00:00Z"}})");
  CAPTURE(saved);
  const Read read(saved);
  CHECK(read.events() == "1>a@1706704200 2>b@1706745600 ");
  CHECK(read.warnings().empty());
}

TEST_CASE("A stray quote in TSV does not merge rows, and a quoted field can still hold a line end", "[io]") {
  const std::string header = "user\titem\ttitle\tnote\n";
  for (const char* rows :
       {"1\ta\tx\t\"Heroes\n2\tb\tx\ty\n3\tc\tx\t12\"\n", "1\ta\t\"x\ty\"\n2\tb\tx\ty\n3\tc\tx\t\"y",
        "1\ta\tx\t\"two\nlines\"\n2\tb\t\"x\ty\"\tz\n3\tc\tx\t\"y\n\nz\"\n"}) {
    CAPTURE(rows);
    const Read read(header + rows);
    CHECK(read.events() == "1>a 2>b 3>c ");
    CHECK(read.warnings().empty());
  }
  CHECK(Read(header + repeated("1\ta\tx\t\"y\n" + repeated("2\tb\tx\ty\n", 6), 20'000)).log.size() ==
        140'000);
  CHECK_THAT(Read("user,item,note\n1,a,\"x\n2,b,y\"\n").warnings(),
             says("rows of their own, first on line 2"));
}

TEST_CASE("Lists may have commas between their items", "[io]") {
  for (const char* saved :
       {"1\t7,8,9\n2\t7\n3\t7\n4\t7,8\n5\t9,8,7\n", "1 7, 8, 9\n2 7\n3 7\n4 7, 8\n5 9, 8, 7\n"})
    CHECK(Read(saved).events() == "1>7 1>8 1>9 2>7 3>7 4>7 4>8 5>9 5>8 5>7 ");
}

TEST_CASE("A word such as NULL is a missing value, unless all rows are kept", "[io]") {
  const std::string saved = "user,item\n1,a\nNULL,b\n\\N,c\n2,NA\n";
  CHECK(Read(saved).events() == "1>a ");
  CHECK_THAT(Read(saved).warnings(), says("skipped 3 rows") && says("line 3"));
  CHECK(Read(saved, {.keep_all_rows = true}).log.size() == 4);
}

TEST_CASE("An odd row gets a warning", "[io]") {
  const auto [saved, warning] = GENERATE(table<std::string, std::string>({
      {plain_rows() + "Total,30\n", "\"Total\" is a word among numbers"},
      {"user,item\n1,a\n# 1 fan,b\n", "had the fields of a row, first on line 3"},
      {plain_rows(",1700000000") + "9,9,17000",
       "before 1973, as a placeholder or a cut line has, first on line 31"},

      {"user\titem\n1\t\"a\n2\tb\"\n", "holds a line end"},
  }));
  CAPTURE(saved);
  CHECK_THAT(Read(saved).warnings(), says(warning));
  CHECK(Read(plain_rows(",4,1700000000")).warnings().empty());
}

TEST_CASE("A file whose columns are in doubt is refused", "[io]") {
  const auto [saved, cause] = GENERATE(table<std::string, std::string>({
      {"0,1,2\n" + plain_rows(",5"), "log:1: this line may be an event or a header"},
      {"Kunde;Artikel\n" + repeated("Ann;Tee\nBob;Reis\n", 10), "or a header"},
      {"user,item,date\n1,a,24-01-31\n1,b,24-02-01\n", "or else come first"},
      {"1700000000,1,a\n1700000001,1,b\n", "column 1 would be read as IDs, and looks like times"},
      {"user,item,t\n1,a,1700000000\n", "\"t\" may give the order"},
      {"user,item,order_time\n1,a,31 janv. 2024\n", "\"order_time\" may give the order"},
      {repeated(repeated("1,", 30) + "1\n", 2), "if this is a matrix"},
      {repeated("2 7 8\n3 7 8 9\n4 6 7 8 9\n", 4), "its number of items"},
  }));
  CAPTURE(saved);
  CHECK_THAT(refusal(saved), says(cause));
  CHECK_THAT(refusal("item user\n1 2 3 4\n", {.format = Format::table}),
             says("log:1: this line names columns"));
}

TEST_CASE("A file that is not an event log is rejected, with the reason", "[io]") {
  CHECK_THAT(refusal("user,item\n1,a\nitem,user\nb,2\n"), says("log:3: this is a second header"));
  CHECK_THAT(refusal("user,rating\n1,5\n"), says("`item_column`"));
  CHECK_THAT(refusal("timestamp,item\n1,5\n"), says("`user_column`"));
  CHECK_THAT(refusal("\n<!DOCTYPE html>\n<html lang=\"en\">\n<p>Not found</p>\n"), says("web page"));
  CHECK_THAT(refusal("version https://git-lfs.github.com/spec/v1\noid sha256:4d\nsize 12\n"),
             says("git lfs pull"));
  CHECK_THAT(refusal("PK\3\4log.csv" + plain_rows()), says("archive"));
  CHECK_THAT(refusal("log.csv" + std::string(250, '\0') + "ustar" + repeated(plain_rows(), 100)),
             says("archive"));
  CHECK_THAT(refusal("{u'user': u'1', u'item': u'a'}\n"), says("Python's notation"));
  CHECK_THAT(refusal(R"({"user": 1, "item": 2, "price": NaN})"), says("\"price\": NaN"));
}

}  // namespace drrec::test::reading
