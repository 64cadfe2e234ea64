#include "drrec/io/log/read_log.hpp"

#include "drrec/core/detail/random.hpp"
#include "drrec/io/log/write_log.hpp"
#include "support/catch.hpp"
#include "support/reading.hpp"

namespace drrec::test::reading {

TEST_CASE("Pairs saved in many different ways give the same events", "[io]") {
  const std::string bom(detail::byte_order_mark);
  for (const std::string& saved :
       std::vector<std::string>{"1 a\n2 b\n1 c\n",
                                "1 a\r\n2 b\r\n1 c",
                                "1 a\r2 b\r1 c\r",
                                bom + "1\ta  \n\n 2 b\n1 c\n\n",
                                "1::a\n2::b\n1::c",
                                "1|a\n2|b\n1|c",
                                "1 a\n% more\n2 b\n// more\n1 c\n",
                                "user_id,ItemID\n1,a\n,\n2, b,\n1,c\n",
                                "# log, of 2024\n\"1\";\"a\"\n2;b\n# and\n1;c\n",
                                "sep=;\nSales of the year;\n;\nProduct ID;Customer No.\na;1\nb;2\nc;1\n",
                                "Exported,2024-01-01\nRows,3\n\nuser,item\n1,a\n2,b\n1,c\n",
                                "My log of the week\n\n1 a\n2 b\n1 c\n",
                                "# user item\n1 a\n2 b\n1 c\n",
                                "//userID\tartistID\n1\ta\n2\tb\n1\tc\n",
                                "user_id:token\titem_id:token\n1\ta\n2\tb\n1\tc\n",
                                ",user,item,note\n0,1,a,\"x,\"\"\ny\"\n1,2,b,7\" tall\n2,1,c,\"A\" side\n",
                                "user,item\n1,a\n" + bom + "user,item\n2,b\n1,c\n",
                                "customer,title\n1,a\n2,b\n1,c\n",
                                "1;a;4,5\n2;b;3,5\n1;c;1,5\n",
                                "user item rating\n1 a 4,5\n2 b 3,5\n1 c 1,5\n",
                                gzipped("1,a\n2,b\n") + gzipped("1,c\n"),
                                R"({"user":1,"asin":"a","x":[{"user":9}]})" + std::string("\n\n") +
                                    R"({"asin":"b","user":"2"})" + "\r\n" + R"({"user":1,"asin":"\u0063"})",
                                bom + "{\"user\":{\"id\":1},\"i\":\"a\"}\n{\"user\":{\"id\":2},\"i\":\"b\"}"
                                      "\n{\"user\":{\"id\":1},\"i\":\"c\"}\n"}) {
    CAPTURE(saved);
    const Read read(saved);
    CHECK(read.events() == "1>a 2>b 1>c ");
    CHECK(read.warnings().empty());
  }
}

TEST_CASE("IDs are text, and repeats are kept", "[io]") {
  CHECK(Read("007 1\n7 1\n4000000000 9223372036854775809\n7 1\n").events() ==
        "007>1 7>1 4000000000>9223372036854775809 7>1 ");
  CHECK(Read("{\"user\":1.50,\"item\":123456789012345678901234567890}").events() ==
        "1.50>123456789012345678901234567890 ");
  CHECK(Read("#1,caf\xE9\n#2,\" a \"\n").events() == "#1>caf\xE9 #2>a ");
  CHECK(Read("ann,i1\nu2,i2\nu3,i3\n").events() == "ann>i1 u2>i2 u3>i3 ");
  CHECK(Read("ann,pear\nbob,plum\n").events() == "ann>pear bob>plum ");
  CHECK(Read("user\titem\n{\"a\":1}\tb\n").events() == "{\"a\":1}>b ");
  CHECK(Read("151.603.712;a\n").events() == "151.603.712>a ");
  CHECK(Read("auth0|1,a\nauth0|2,b\n").events() == "auth0|1>a auth0|2>b ");
  CHECK_THAT(refusal("user,item\n1,9.78E+12\n"), says("rounded"));
}

TEST_CASE("Lists keep their order, and are distinguished from tables", "[io]") {
  for (const char* saved : {"0\n1 c a b\n2 \n3 b a\n", "user items\n1 c a b\n3 b a\n"}) {
    CHECK(Read(saved, {.format = Format::lists}).events() == "1>c 1>a 1>b 3>b 3>a ");
    CHECK(Read(saved).events() == "1>c 1>a 1>b 3>b 3>a ");
  }
  CHECK(Read("1\t7 8 9\n2\t7 8\n").events() == "1>7 1>8 1>9 2>7 2>8 ");
  CHECK(Read("u1\tB7 B8 9X\nu2\tB7 B8\n").events() == "u1>B7 u1>B8 u1>9X u2>B7 u2>B8 ");
  CHECK(Read("1\tFallout 4\n2\t7 Days\n").events() == "1>Fallout 4 2>7 Days ");
  CHECK(Read("1,a,b,c,d\n2,a,,,\n3,b,c,,\n").log.size() == 7);
  CHECK(Read("1 a b\n2 b c\n", {.prefer_lists = true}).events() == "1>a 1>b 2>b 2>c ");
  CHECK_THAT(refusal("1 a b\n2 b c\n"), says("`format = lists`"));
  CHECK_THAT(refusal("1 a 5\n1 b 4\n", {.prefer_lists = true}), says("`format = table`"));
  CHECK(Read("1 a 4,5\n1 b 3,5\n", {.format = Format::table, .min_rating = 4.2}).events() == "1>a ");
  CHECK_THAT(refusal("1 a\n2 b c\n3 d\n"), says("log:2: this row has 3 fields"));
  CHECK_THAT(refusal("1 a\n\n1 b c\n3 d\n"), says("log:3: this row has 3 fields"));
  CHECK_THAT(refusal("1 a b\n2 c\n", {.format = Format::lists, .min_rating = 1}), says("no columns"));
}

TEST_CASE("Columns are found by name, by position or by the caller", "[io]") {
  for (const char* saved :
       {"1,a,5,1700000000", "1,a,1700000000", "1,a,2023-11-14 22:13:20,5", "1,a,9,buy,1700000000000",
        "Date,play time,MOVIEID,user name,userId\n2023-11-14T23:13:20+01:00,9,a,Al,1",
        R"({"reviewTime":"11 14, 2023","unixReviewTime":1700000000,"reviewerID":1,"asin":"a"})"}) {
    CHECK(Read(saved).events() == "1>a@1700000000 ");
  }
  CHECK(Read("a,1,5,7\n", {.user_column = "2"}).events() == "1>a@7 ");
  CHECK(Read("Who,What,date\n1,a,soon\n", {.user_column = "who", .item_column = "2", .time_column = "none"})
            .events() == "1>a ");
  CHECK(Read("ann,pear\n1,2\n", {.header = false}).log.size() == 2);
  CHECK(Read("who,what\nann,pear\n", {.header = true, .user_column = "1"}).events() == "ann>pear ");
  CHECK_THAT(refusal("who,what\n1,2\n"), says("1 \"who\", 2 \"what\"; choose with `user_column`"));
  CHECK_THAT(refusal("user_id,customer_id,item\n1,2,3\n"), says("may both be the user"));
  CHECK_THAT(refusal("user,item\n1,2\n", {.item_column = "3"}), says("no column \"3\""));
  CHECK_THAT(refusal("1,2\n", {.user_column = "1", .item_column = "1"}), says("two roles"));
  CHECK_THAT(refusal("1,2020-01-01,a\n"), says("dates stand where"));
}

TEST_CASE("Times read alike in every form", "[io]") {
  for (const char* text : {"1706704200",
                           "1706704200.0",
                           "1.7067042e9",
                           "1706704200000",
                           "1706704200000000",
                           "1706704200000000000",
                           "2024-01-31T12:30:00Z",
                           "2024-01-31 12:30",
                           "2024/1/31 14:30:00 +0200",
                           "2024-01-31 07:30:00.000-05",
                           "2024-01-31 12:30:00 UTC",
                           "31/01/2024 12:30",
                           "1/31/24 12:30 PM",
                           "31.01.2024, 12:30:00",
                           "31-Jan-24 12:30",
                           "January 31, 2024 12:30",
                           "20240131123000",
                           "20240131T123000Z",
                           "202401311230",
                           "1,706,704,200",
                           "1.706.704.200.000",
                           "Wed Jan 31 12:30:00 +0000 2024",
                           "Wed Jan 31 12:30:00 2024",
                           "Wed, 31 Jan 2024 12:30:00 GMT",
                           "Wednesday, January 31, 2024 12:30 PM",
                           "Wed Jan 31 2024 13:30:00 GMT+0100 (Central European Standard Time)",
                           "31/Jan/2024:12:30:00 +0000",
                           "2024-01-31 12:30:00 +0000 UTC",
                           "31.1.2024 12.30.00",
                           "31-JAN-24 12.30.00.000000 PM"}) {
    CAPTURE(text);
    CHECK(format_time(parse_time(text)) == "2024-01-31T12:30:00Z");
    CHECK(Read(detail::sentence("user;item;time\n1;a;", text)).events() == "1>a@1706704200 ");
  }
  for (const char* text : {"2024-01-31 09", "1/31/2024 9 AM", "2024013109", "2024013109.0"})
    CHECK(Read(detail::sentence("user;item;time\n1;a;", text)).events() == "1>a@1706691600 ");
  CHECK(format_time(parse_time("2012030213.0213")) == "2033-10-04T09:16:53.0213Z");
  CHECK(format_time(parse_time("4102444800001")) == "2100-01-01T00:00:00.001Z");
  CHECK(format_time(parse_time("1/31/1969 12:05 am")) == "1969-01-31T00:05:00Z");
  for (const char* text :
       {"", "soon", "2023-02-29", "2024-01-31 25:00", "2024-01-31 12:30 CET", "1e400", "13/13/2024",
        "01/02/2024", "1.2.3", "2024-01-3112", "1,70,6704", "Wed", "Jan 31 12:30:00"}) {
    CHECK_THROWS_AS(parse_time(text), OptionError);
  }
}

TEST_CASE("The order of day and month comes from the file or the caller, never from a guess", "[io]") {
  const std::string doubtful = "user,item,date\n1,a,01/02/1970\n";
  CHECK(Read(doubtful + "1,b,1/13/1970\n").events() == "1>a@86400 1>b@1036800 ");
  CHECK(Read(doubtful + "1,b,13/1/1970\n").events() == "1>a@2678400 1>b@1036800 ");
  CHECK(Read(doubtful, {.date_order = DateOrder::month_first}).events() == "1>a@86400 ");
  CHECK_THAT(refusal(doubtful),
             says("log:2:") && says("`date_order = day_first` or `date_order = month_first`"));
  CHECK_THAT(refusal(doubtful + "1,b,13/1/1970\n1,c,1/13/1970\n"), says("log:4:") && says("line 3"));
  CHECK_THAT(refusal(doubtful + "1,b,\n"), says("log:3: the time is missing"));
}

TEST_CASE("Filters say what they removed, and leave no ID behind", "[io]") {
  const std::string log =
      "user,item,event,rating,time\n9,z,view,5,9\n8,y,buy,\"3,5\",9\n7,x,cart,5,1\n6,a,buy,4,9\n6,a,buy,4,9\n"
      "1,a,buy,4,5\n1,b,cart,4.5,6\n,b,buy,5,9\n2,a,buy,5,7\n2,b,buy,5,8\n5,w,buy,,9\n3\n";
  const Read read(log, {.where = {{"event", {"buy", "cart", "wish"}}},
                        .min_rating = 4,
                        .since = parse_time("5"),
                        .min_count = 2});
  CHECK(read.events() == "1>a@5 1>b@6 2>a@7 2>b@8 ");
  const ReadReport& r = read.report;
  CHECK(std::vector<Size>{r.removed_by_where, r.removed_by_min_rating, r.removed_by_since,
                          r.removed_by_min_count} == std::vector<Size>{1, 2, 1, 2});
  CHECK(std::vector{read.ids.users.size(), read.ids.items.size()} == std::vector{2, 2});
  CHECK_THAT(read.warnings(), says("skipped 2 rows with no user, item or time, first on line 9") &&
                                  says("\"wish\"") && says("1 row with no rating"));
  CHECK_THAT(refusal(log, {.min_rating = 6}), says("no event is left: `min_rating` removed 10 rows"));
  CHECK_THAT(refusal("1,a,good\n", {.rating_column = "3", .min_rating = 1}),
             says("log:1: the rating \"good\""));
  CHECK_THAT(Read("1;a;1,234\n1;b;7\n", {.min_rating = 5}).warnings(), says("not as thousands"));
  CHECK(Read("1;a;1.234\n1;b;7.5\n", {.min_rating = 5}).warnings().empty());
  CHECK_THAT(refusal(log, {.where = {{"event", {"Buy"}}}}), says("has values such as \"view\""));
  CHECK_THAT(refusal("1,a,1700000000\n", {.since = parse_time("2024")}),
             says("`since = 2024`") && says("2024-01-01"));
  CHECK_THAT(refusal("1,a\n", {.since = 0}), says("`since` needs times"));
}

TEST_CASE("An error names the option to set, whatever backticks the file and its name contain", "[io]") {
  TemporaryFolder folder;
  const auto named_option = [&](const std::string& name, const std::string& bytes) {
    try {
      Ids ids;
      read_log(folder.write(name, bytes), ids);
    } catch (const Error& error) {
      return std::string(error.option());
    }
    return std::string("no error");
  };
  CHECK(named_option("`shift`.csv", "`seed`,item,time\n1,2,3\n") == "user_column");
  CHECK(named_option("log", "user,item_id,product_id\n1,2,3\n") == "item_column");
  CHECK(named_option("`shift`.csv", "user,item,date\n1,a,2024-01-31\n1,b,`soon`\n") == "time_format");
}

TEST_CASE("A later file's new IDs come after the known ones, and a refused file adds none", "[io]") {
  TemporaryFolder folder;
  Ids ids;
  read_log(folder.write("train", "1 a\n2 b\n"), ids);
  CHECK_THROWS(read_log(folder.write("bad", "4 d\n4 \"e\n"), ids));
  CHECK(read_log(folder.write("test", "3 b\n1 c\n"), ids).log == Log{3, 3, {2, 0}, {1, 2}});
}

TEST_CASE("A MatrixMarket file is checked against its declared sizes", "[io]") {
  const std::string banner = "%%MatrixMarket matrix coordinate real general\n% users x items\n";
  CHECK(Read(banner + "4000000000 3 3\n1 3 5\n02 1 4e0\n2 2 1\n", {.min_rating = 4}).events() == "1>3 2>1 ");
  CHECK(
      Read("%%MatrixMarket matrix coordinate pattern general\n2 3 1\n1 3\n", {.user_column = "2"}).events() ==
      "3>1 ");
  CHECK_THAT(refusal(banner + "2 3 2\n1 3 5\n"), says("declares 2 entries and has 1"));
  CHECK_THAT(refusal(banner + "2 3 1\n0 3 5\n"), says("log:4: \"0\" is not a row"));
  CHECK_THAT(refusal("%%MatrixMarket matrix coordinate real symmetric\n"), says("general"));
}

TEST_CASE("A malformed or ambiguous file gives a message with the line and the cause", "[io]") {
  CHECK_THAT(refusal("user,item\r\n1,\"a\nb\"\r\n2,Tea, green\r\n"), says("log:4: this row has 3 fields"));
  CHECK_THAT(refusal("1,a\n1,\"b\n2,\"c\"\n"), says("log:2: a quote is not closed"));
  CHECK_THAT(refusal(std::string("\xFF\xFEu\0,\0i\0", 8)), says("UTF-16"));
  CHECK_THAT(refusal(gzipped("1,a\n2,b\n").substr(0, 22)), says("cut short"));
  CHECK_THAT(refusal("{\"user\":1,\"item\":2}\n{\"user\":1,"), says("log:2: this is not valid JSON"));
  CHECK_THAT(refusal("[\n[1,2]\n]"), says("an array of objects"));
  CHECK_THAT(refusal("{\"user\":1,\"item\":[[2,3]]}"), says("several values"));
  CHECK_THAT(refusal("```\n{\"user\":1,\"item\":2}\n```"), says("log:1: this is not a JSON object"));
  CHECK_THAT(refusal("user,item,date\n1,a,45322\n"), says("day numbers"));
  CHECK_THAT(refusal("user,item,when\n1,a,2024-01-31\n"), says("\"when\" may give the order"));
  CHECK_THAT(refusal("who,what\n"), says("a header, and no rows"));
  CHECK_THAT(refusal("1\n2\n"), says("no row has both"));
  CHECK_THAT(Read("user,item,a,b\n1,2,3,4\n1,3,4\n").warnings(), says("too few fields") && says("line 3"));
}

TEST_CASE("Input past a limit is refused", "[io]") {
  CHECK_THAT(refusal(std::string(detail::most_line_bytes + 1, 'x')), says("16 MiB"));
  CHECK_THAT(refusal("1,a\n2," + std::string(detail::most_id_bytes + 1, 'x')),
             says("log:2: an ID is past the limit"));
  CHECK_THAT(refusal(repeated("1,", detail::most_columns + 1), {.user_column = "1"}), says("10000 columns"));
  CHECK_THAT(refusal("{\"user\":" + std::string(100'000, '[')), says("nesting"));
}

TEST_CASE("Any IDs and times survive TSV and JSON, also across the reader's blocks", "[io]") {
  const std::vector<std::string> pieces{"a",
                                        "7",
                                        "0",
                                        " ",
                                        "\t",
                                        "\n",
                                        "\r",
                                        "\"",
                                        ",",
                                        ";",
                                        "::",
                                        "# ",
                                        "{",
                                        "\\",
                                        "user",
                                        "item",
                                        "--",
                                        "% ",
                                        "NA",
                                        ".0",
                                        "\xE9",
                                        "\xC3\xA9",
                                        "\xEE\xBE\x80",
                                        "\xED\xA0\x80",
                                        "\xEF\xBB\xBF",
                                        std::string("nul\0 inside a longer text of more bytes", 38)};
  TemporaryFolder folder;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    const detail::Random random(seed, detail::Purpose::synthetic);
    Size draws = 0;
    const auto any_id = [&] {
      std::string id;
      for (Index n = random.below(draws++, 3); n >= 0; --n)
        id += pieces[random.below(draws++, static_cast<Index>(pieces.size()))];
      return id;
    };
    Ids ids;
    Log log;
    for (Index e = seed < 2 ? 60'000 : random.below(draws++, 20); e >= 0; --e) {
      log.users.push_back(ids.users.add(any_id()));
      log.items.push_back(ids.items.add(any_id()));
      const auto time = static_cast<Time>(std::pow(2.5e17, random.uniform(draws++))) - 1'000'000'000;
      if (seed % 2 == 0) log.times.push_back(seed % 4 == 0 ? time : time / 1'000'000 * 1'000'000);
    }
    log.user_count = ids.users.size();
    log.item_count = ids.items.size();
    write_log(folder.path() / "log", log, ids);
    REQUIRE(read_log(folder.path() / "log", ids, {.keep_all_rows = true}).log == log);
    REQUIRE(read_log(folder.write("log.gz", gzipped(folder.read("log"))), ids, {.keep_all_rows = true}).log ==
            log);
    const std::string id = any_id(), json = nlohmann::json(detail::json_text(id)).dump();
    REQUIRE(detail::bytes_of_json_text(nlohmann::json::parse(json).get<std::string>()) == id);
  }
  CHECK(detail::json_text("caf\xC3\xA9") == "caf\xC3\xA9");
  CHECK(detail::tsv_field("7\" frame, red") == "7\" frame, red");
}

TEST_CASE("Line numbers stay right wherever a block ends", "[io]") {
  for (std::size_t shift = 0; shift < 5; ++shift) {
    const std::string rows = "1," + std::string(shift + 1, 'a') + "\r\n" + repeated("1,a\r\n", 110'000);
    CHECK_THAT(refusal(rows + "1,a,b\r\n"), says("log:110002:"));
  }
}

TEST_CASE("A table of any columns can be read row by row", "[io]") {
  TemporaryFolder folder;
  detail::Input input(folder.write("lists", "user\trank\titem\tscore\nann\t1\t\"a\tb\"\t0.5\n"));
  const detail::TableShape shape = detail::find_table(input);
  CHECK(detail::Columns(input, shape.names, shape.sample).find("Rank", "`rank`") == 1);
  input.pass(shape.bytes_above, shape.lines_above);
  detail::TextRows rows(input, shape.delimiter, shape.header);
  REQUIRE(rows.next());
  CHECK(rows.fields() == detail::Fields{"ann", "1", "a\tb", "0.5"});
  CHECK(rows.line() == 2);
  CHECK_FALSE(rows.next());
}

}  // namespace drrec::test::reading
