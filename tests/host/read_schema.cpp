// Schemas, columns of lists, logs of several files, and the warnings about values.

#include "drrec/io/schema.hpp"
#include "support/catch.hpp"
#include "support/reading.hpp"

namespace drrec::test::reading {

TEST_CASE("A time format reads what is not detected, and nothing else", "[io]") {
  const auto [format, text] =
      GENERATE(table<std::string, std::string>({{"%y/%m/%d", "24/01/31 12:30"},
                                                {"%Y-%d-%m %H:%M", "2024-31-01 12:30"},
                                                {"%H.%M, day %j of %Y", "12.30, day 031 of 2024"},
                                                {"%d%m%Y %H%M%S.%f%z", "31012024 143000.000+0200"},
                                                {"%I:%M %p %z %d %B %Y", "07:30 AM -0500 31 January 2024"},
                                                {"%s", "1706704200"}}));
  CAPTURE(format);
  CHECK(Read("user;item;time\n1;a;" + text, {.time_format = format}).events() == "1>a@1706704200 ");
  CHECK_THAT(refusal("user;item;time\n1;a;" + text + "\n1;b;2024-01-31 CET", {.time_format = format}),
             says("log:3:") && says("`time_format`"));
}

TEST_CASE("Dates of one file share one format", "[io]") {
  const std::string header = "user,item,date\n";
  CHECK(Read(header + "1,a,1 Sept 1970\n1,b,2 September 1970\n1,c,1970-01-02\n").events() ==
        "1>a@20995200 1>b@21081600 1>c@86400 ");
  for (const char* rows : {"1,a,\"Jan. 2, 1970\"\n1,b,\"May 1, 1970\"", "1,a,1970/01/02\n1,b,1970-05-01"})
    CHECK(Read(header + rows).events() == "1>a@86400 1>b@10368000 ");
  CHECK_THAT(refusal(header + "1,a,1/13/70\n1,b,1/2/1970"), says("log:3:") && says("%m/%d/%y"));
  CHECK_THAT(refusal(header + "1,a,13/1/2024\n1,b,14-1-2024\n"), says("log:3:") && says("%d/%m/%Y"));
  CHECK_THAT(refusal(header + "1,a,2024-01-31\n", {.time_format = "%F %Z"}), says("without %Z"));
  // The order of day and month may show only far below the rows that are sniffed.
  const Read late(header + repeated("1,a,1/2/1970\n", 2000) + "1,b,1/13/1970\n");
  CHECK(late.log.times.front() == 86'400'000'000);
  CHECK(late.report.schema.time_format == "%m/%d/%Y");
}

TEST_CASE("Columns of lists give an event for each item", "[io]") {
  const std::string saved = GENERATE(
      "user_id:token\titem_id_list:token_seq\n1\ta b c\n2\tb\n",
      "user,items\n1,\"['a', 'b', 'c']\"\n2,['b']\n", "user,item\n1,[a b c]\n2,[b]\n",
      "user,history,item\n1,[],a\n1,[a],b\n1,\"[a, b]\",c\n2,[],b\n",
      "user:token\titem_list:token_seq\titem:token\ttags:token_seq\n1\ta b\tc\tx y\n1\ta\tb\tx\n2\t\tb\tz\n",
      "user:token\titem_list:token_seq\titem:token\n1\ta\tb\n1\tb\tc\n2\t\tb\n",
      R"({"user":1,"items":["a","b","c"],"tags":["x"]})"
      "\n"
      R"({"user":2,"items":["b"]})",
      R"({"user":1,"history":["a","b"],"item":"c"})"
      "\n"
      R"({"user":2,"history":[],"item":"b"})",
      R"({"user":1,"items":[{"item_id":"a"},{"item_id":"b","x":[1]},{"item_id":"c"}]})"
      "\n"
      R"({"user":2,"items":[{"item_id":"b"}]})");
  CAPTURE(saved);
  const Read read(saved);
  CHECK(read.events() == "1>a 1>b 1>c 2>b ");
  CHECK(read.warnings().empty());
}

TEST_CASE("Lists that the file does not declare are read on request", "[io]") {
  const std::string lists = "user,item\n1,7|8|9\n2,8\n",
                    history = "user,before,item\n1,7 8 9,7\n2,8,9\n3,7 9,8\n";
  CHECK_THAT(refusal(lists), says("`list_separator = '|'`"));
  CHECK(Read(lists, {.list_separator = "|"}).events() == "1>7 1>8 1>9 2>8 ");
  CHECK(Read(lists, {.list_separator = "none"}).warnings().empty());
  CHECK_THAT(refusal(history), says("\"before\" may hold lists of items"));
  CHECK(Read(history, {.history_column = "before"}).log.size() == 9);
  CHECK(Read("user,item\n1,Toy Story 2\n2,\"Good, the Bad, the Ugly\"\n3,[REC]\n").warnings().empty());
  CHECK(Read(R"({"user":1,"item":[7,8],"ts":[5,6]})").events() == "1>7@5 1>8@6 ");
  CHECK_THAT(refusal(R"({"user":1,"item":[7,8],"ts":[5]})"), says("another length"));
  CHECK_THAT(refusal(R"({"user":1,"item":7,"ts":[5,6]})"), says("several values"));
  CHECK_THAT(refusal(repeated("9001,3,2005-03-06\n9002,5,2005-03-06\n", 5)), says("looks like ratings"));
}

TEST_CASE("Only a history is read as one, and it does not undo a filter", "[io]") {
  CHECK(Read("user:token\titem:token\tneg_item_id_list:token_seq\n1\ta\tb c\n").events() == "1>a ");
  CHECK(Read(R"({"user":1,"item":"a","recommended_item_ids":["b","c"]})").events() == "1>a ");
  const std::string rated = "user,history,item,rating\n1,[],a,5\n1,[a],b,1\n1,\"[a, b]\",c,5\n";
  CHECK(Read(rated, {.min_rating = 4}).events() == "1>a 1>c ");
  CHECK(
      Read("user,history,item\n1,7|8|9,5|6|4\n2,7,8\n", {.history_column = "history", .list_separator = "|"})
          .log.size() == 8);
  CHECK(Read("user,item\n1,\"{7,8}\"\n2,{9}\n").events() == "1>7 1>8 2>9 ");
  CHECK(Read("user,item\n1,{AB-12}\n").events() == "1>{AB-12} ");
  CHECK_THAT(Read("user,history,item,ts\n1,\"[a, b]\",c,9\n1,[a],b,5\n").warnings(), says("oldest first"));
  CHECK_THAT(refusal(R"({"user":1,"item_id":3,"history":[{"item_id":1}]})"), says("earlier items"));
  CHECK(Read(R"({"user":1,"timestamp":1700000000,"items":[{"sku":3,"updated_at":1500000000}]})").events() ==
        "1>3@1700000000 ");
}

TEST_CASE("A filter that asks for a kind of row gets it", "[io]") {
  const std::string log = "user,item,click,order_status,qty\n1,a,1,paid,1\n1,b,1,refund,NA\n1,c,1,return,2\n";
  CHECK(Read(log).events() == "1>a ");
  CHECK(Read(log, {.where = {parse_where("order_status!=refund")}}).events() == "1>a ");
  CHECK(Read(log, {.where = {parse_where("order_status=refund")}}).events() == "1>b ");
}

TEST_CASE("Rows that are no choices are left out wherever they are in the file", "[io]") {
  const auto [column, good, bad] =
      GENERATE(table<std::string, std::string, std::string>({{"is_click", "1.0", "0.0"},
                                                             {"liked", "True", "False"},
                                                             {"rating", "0", "-2"},
                                                             {"Order Qty", "3", "-3"},
                                                             {"event", "cart", "remove_from_cart"}}));
  const std::string rows = "user,item," + column + '\n' + repeated("1,a," + good + '\n', 1500);
  CHECK(Read(rows).warnings().empty());
  const Read read(rows + "1,b," + bad);
  CHECK((read.log.size() == 1500 && read.report.not_choices == 1));
  CHECK_THAT(read.warnings(), says("line 1502") && says("`keep_all_rows`"));
}

TEST_CASE("A low rating is kept as a dislike, unless it comes after the cut", "[io]") {
  const std::string log = "user,item,rating,time\n1,a,5,1\n2,b,5,1\n1,b,1,2\n2,a,1,9\n3,a,1,1\n";
  CHECK(Read(log, {.min_rating = 4}).log.disliked == Csr(2, std::vector{0, 1, 2}, std::vector{1, 0}));
  CHECK(Read(log, {.min_rating = 4, .until = parse_time("9")}).log.disliked.entries() == 1);
}

TEST_CASE("IDs that differ only in spelling are pointed out within a file, and refused across files",
          "[io]") {
  const auto [first, second, cause] = GENERATE(
      table<std::string, std::string, std::string>({{"0439785960", "439785960", "leading zeros"},
                                                    {"green tea", "green\xC2\xA0tea", "no-break space"},

                                                    {"85123A", "85123a", "letter case"},
                                                    {"'tea'", "tea", "quotes"},
                                                    {"caf\xC3\xA9", "cafe\xCC\x81", "separate accents"},
                                                    {"A7", "\xEF\xBC\xA1\xEF\xBC\x97", "full-width"},
                                                    {"caf\xC3\xA9", "caf\xE9", "Latin-1"}}));
  CHECK_THAT(Read("user,item\n1," + first + "\n2," + second).warnings(), says(cause));
  Read train("user,item\n1," + first);
  TemporaryFolder folder;
  const std::string later = folder.write("test", "user,item\n1," + second);
  CHECK_THROWS_WITH(read_log(later, train.ids), says("the known") && says(cause));
  CHECK(train.ids.items.size() == 1);
  CHECK_THAT(read_log(later, train.ids, {.keep_all_rows = true}).report.warnings.at(0), says(cause));
  CHECK(read_log(later, train.ids).report.warnings.empty());
  CHECK(Read("user,item\n1,10\n2,1\n3,1.5\n4,caf\xC3\xA8\n5,caf\xC3\xA9").warnings().empty());
}

TEST_CASE("An ID is read in its plain spelling, unless that very spelling is known", "[io]") {
  CHECK(Read("user,item\n1,tea\n1.0,tea\xE2\x80\x8B\n").events() == "1>tea 1>tea ");
  Ids ids;
  for (const char* id : {"12", "12.0", "13.0"}) ids.items.add(id);
  const TemporaryFolder folder;
  CHECK(read_log(folder.write("log", "user,item\na,12.0\na,12\na,13\n"), ids).log.items ==
        std::vector{1, 0, 2});
}

TEST_CASE("Files that overlap count once, and repeats within a file stay", "[io]") {
  const TemporaryFolder folder;
  const std::string header = "user,item,time\n", first = folder.write("1", header + "a,x,5\na,x,5\na,y,6\n");
  folder.write("2", header + "a,x,5\na,x,5\na,x,5\na,y,6\na,y,7\nb,y,6\n");
  Ids ids;
  const LogFile read = read_logs({first, folder.path()}, ids);
  CHECK(read.report.overlap == 3);
  CHECK(read.log.items == std::vector{0, 0, 1, 0, 1, 1});
}

TEST_CASE("Nothing after or around gzip data is dropped", "[io]") {
  const std::string packed = gzipped("1,a\n2,b\n");
  CHECK_THAT(refusal(packed + "3,c\n"), says("followed by something else"));
  CHECK_THAT(refusal(packed + std::string(70'000, '\0') + "3,c\n"), says("followed by something else"));
  CHECK_THAT(refusal(repeated("3,c\n", 200'000) + packed), says("gzip data inside"));
  CHECK(Read(packed + std::string(512, '\0') + packed + '\n').log.size() == 4);
}

TEST_CASE("The files of a folder are read as one log", "[io]") {
  TemporaryFolder folder;
  std::filesystem::create_directory(folder.path() / "part9");
  folder.write("part1.csv", "item,user,kind\na,1,buy\nz,1,view\n");
  folder.write("part2.csv", "b,1,buy\n");
  folder.write("part3.csv", "item,user,kind\n");
  folder.write("part9/rows.gz", gzipped("Kind;User;Item\nbuy;2;a\n"));
  folder.write("part10.jsonl", R"({"user":2,"item":"b","kind":"buy"})");
  folder.write(".part1.crc", "\1\2\3\4\5\6");
  Ids ids;
  const LogFile file = read_log(folder.path(), ids, {.where = {{"kind", {"buy"}}}, .min_count = 2});
  CHECK(file.log == Log{2, 2, {0, 0, 1, 1}, {0, 1, 0, 1}});
  CHECK(file.report.removed_by_where == 1);
  CHECK(file.report.files.size() == 4);
  CHECK(read_logs({folder.path(), folder.path() / "part2.csv"}, ids).report.files.size() == 4);
  folder.write("part99.csv", "item,user,kind,tag\na,1,buy,nice\n");
  CHECK_THAT(read_log(folder.path(), ids).report.warnings.at(0),
             says("part99.csv, the columns are not the same"));
  CHECK_THROWS_WITH(read_logs({folder.write("_a", "user,item,date\n1,a,13/2/2024"),
                               folder.write("_b", "user,item,date\n1,a,2/14/2024")},
                              ids),
                    says("the other order"));
  folder.write("part99.csv", "item,title\na,Tea\n");
  CHECK_THROWS_WITH(read_log(folder.path(), ids), says("part99.csv: there is no column \"user\""));
}

TEST_CASE("A schema is found from the first rows, and reads a file that alone would be in doubt",
          "[io][docs]") {
  TemporaryFolder folder;
  const std::string january = folder.write("january", "Sales\nDatum;Customer;SKU\n31.01.2024;1;a\n");
  const std::string february = folder.write("february", "Sales\nDatum;Customer;SKU\n01.02.2024;1;b\n");
  Ids ids;

  const drrec::ReadOptions schema = drrec::sniff_log(january);
  const drrec::Log next_month = drrec::read_log(february, ids, schema).log;

  CHECK(format_time(next_month.times.at(0)) == "2024-02-01T00:00:00Z");
  const NamedValues values = schema_values(schema);
  CHECK((values["delimiter"] == "semicolons" && values["skip_lines"] == 1 &&
         values["time_format"] == "%d.%m.%Y"));
  CHECK_THROWS_WITH(read_log(february, ids), says("`date_order"));
}

}  // namespace drrec::test::reading
