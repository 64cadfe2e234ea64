// Reading and holding out on several ranks, against one process that does the same.

#include "support/reading.hpp"
#include "drrec/cluster/log_reader.hpp"
#include "drrec/train/training_set.hpp"
#include "logs.hpp"
#include "ranks.hpp"

namespace drrec::test::divided_reading {
namespace {

using Paths = std::vector<std::filesystem::path>;
using strings::sentence;

/// A line for each user from `first`, with their ID and all that is known of their events.
std::string listing(const TimedEvents& events, const Csr& disliked, const Ids& ids, Index first, Index last) {
  const Csr dislikes = disliked.as_sets();
  std::string text;
  for (Index user = first; user < last; ++user) {
    text += ids.users.id(user);
    for (Index e = events.items.offsets()[user]; e < events.items.offsets()[user + 1]; ++e) {
      text += sentence(' ', events.items.columns()[e], '=', ids.items.id(events.items.columns()[e]), '@',
                       events.times.empty() ? 0 : events.times[e], '*',
                       events.weights.empty() ? 1 : events.weights[e]);
    }
    for (const Index item : user < disliked.rows() ? dislikes.row(user) : Span<const Index>())
      text += sentence(" not ", item);
    text += '\n';
  }
  return text;
}

/// The same over all ranks: the first `known` users of each, and then the later ones.
std::string listing(const Ranks& ranks, const TimedEvents& events, const Csr& disliked, const Ids& ids,
                    Index known) {
  std::string text;
  for (const auto& [first, last] : {std::pair(0, known), {known, events.items.rows()}}) {
    const std::vector<char> all = ranks.gather<char>(listing(events, disliked, ids, first, last));
    text.append(all.begin(), all.end());
  }
  return text;
}

/// Everything that reading two logs in turn gives, or the error without its rank.
std::string outcome(const Ranks& ranks, const Paths& train, const Paths& later,
                    const ReadOptions& options) try {
  cluster::LogReader reader(ranks);
  Ids ids;
  std::string text;
  for (const Paths& paths : {train, later}) {
    if (paths.empty()) continue;
    const Index known = ids.users.size();
    const auto [log, report] = reader.read(paths, ids, options);
    text += listing(ranks, timed_histories(log), log.disliked, ids, known);
    text += sentence(report.skipped_rows, ' ', report.first_skipped_line, ' ', report.removed_by_where, ' ',
                     report.removed_by_min_rating, ' ', report.removed_by_since, ' ',
                     report.removed_by_min_count, ' ', report.files.size(), ' ', log.item_count, '\n');
  }
  return text;
} catch (const Error& error) {
  const std::string message = error.what();
  return "refused: " + (message.starts_with("rank ") ? message.substr(message.find(": ") + 2) : message);
}

/// The files are one log. `refusal` is a part of the error that they must give.
void require_as_one_process(const std::vector<std::string>& files, const ReadOptions& options = {},
                            const std::string& refusal = "", const std::string& later = "") {
  for (const int count : {2, 5}) {
    on_ranks(count, [&](const Ranks& ranks) {
      SharedFolder folder(ranks);
      Paths train;
      for (const std::string& bytes : files)
        train.push_back(folder.write(sentence("part", train.size()), bytes));
      const Paths second = later.empty() ? Paths() : Paths{folder.write("later", later)};
      const std::string alone = outcome({}, train, second, options);
      CAPTURE(alone.substr(0, 300));
      REQUIRE(alone.starts_with("refused") != refusal.empty());
      REQUIRE_THAT(alone, says(refusal));
      REQUIRE(outcome(ranks, train, second, options) == alone);
    });
  }
}

std::string with_line_ends(const std::string& text, const char* end) {
  std::string changed;
  for (const char& letter : text)
    changed += letter == '\n' ? std::string_view(end) : std::string_view(&letter, 1);
  return changed;
}

}  // namespace

TEST_CASE("ranks read a log, and a later one, as one process does") {
  const std::string table = random_table(400, 60, 1), later = random_table(90, 90, 2);
  require_as_one_process({table}, {}, "", later);
  require_as_one_process({table}, {.min_rating = 3, .min_count = 3, .weight_column = "rating"});
  require_as_one_process({table}, {.where = {{"user", {"u0", "u41"}}}, .since = 1'701'000'000'000'000});
  require_as_one_process({"\xEF\xBB\xBF" + with_line_ends(table, "\r\n")});
  require_as_one_process({with_line_ends(table, "\r")});
  require_as_one_process({"# a title\n" + table + "\n,i1,3,1700000000\n# the end"});
  require_as_one_process({"user,item\n1,2"});
}

TEST_CASE("ranks read each format, and several files, as one process does") {
  const std::string table = random_table(200, 60, 1), header = "user,item,rating,timestamp\n";
  require_as_one_process(
      {"", header, table, reading::gzipped(random_table(900, 70, 2)), header, random_table(9, 80, 3)});
  require_as_one_process({reading::gzipped(table)});
  require_as_one_process({table, random_table(300, 60, 1), table}, {.min_count = 2});
  require_as_one_process({random_rows(60, 40, 1,
                                      [](Index user, Index item, Index rating, Index) {
                                        return sentence(user, ' ', item, reading::repeated(" 7", rating),
                                                        '\n');
                                      })},
                         {.format = Format::lists});
  require_as_one_process({random_rows(60, 40, 1, [](Index user, Index item, Index, Index) {
    return sentence("{\"user\": ", user, ", \"item\": ", item, "}\n");
  })});
  require_as_one_process({"%%MatrixMarket matrix coordinate pattern general\n99 99 60\n" +
                          random_rows(60, 40, 1, [](Index user, Index item, Index, Index) {
                            return sentence(user + 1, ' ', item + 1, '\n');
                          })});
}

TEST_CASE("a share may start inside a quoted field") {
  const Index rows = GENERATE(3, 40);
  const std::string table =
      "user,item,review\n" + random_rows(rows, 9, 1, [](Index user, Index item, Index rating, Index) {
        return sentence(user, ',', item, ",\"good\n",
                        reading::repeated("77,88,\"\"not a row\"\"\n", Size{5} * rating), "\"\n");
      });
  require_as_one_process({table}, {.header = true, .delimiter = ","});
  require_as_one_process({table + "1,2,3,4,5\n"}, {.header = true, .delimiter = ","},
                         "this row has 5 fields");
}

TEST_CASE("a fault in any share is told with its line in the file") {
  const std::string table = random_table(1200, 60, 1), bad = "u1,i1,3,yesterday\n";
  require_as_one_process({table + bad}, {}, ":1202: \"yesterday\" is not a time");
  require_as_one_process({table + bad + table + bad}, {}, ":1202:");
  require_as_one_process({table + "u1,\"i1,3,5\n" + table}, {}, ":1202: a quote is not closed");
  require_as_one_process({table}, {.where = {{"user", {"nobody"}}}}, "matches no row");
  require_as_one_process({table}, {.min_count = 1000}, "no event is left");
  require_as_one_process({""}, {}, "empty");
  require_as_one_process({"", "user,item\n"}, {}, "no row has both");
}

TEST_CASE("one rank's date tells all of them the order of day and month") {
  const std::string open = "user,item,date\n" + reading::repeated("1,2,03/04/2020\n2,3,05/04/2020\n", 600);
  require_as_one_process({open + "3,4,25/04/2020\n"});
  require_as_one_process({open + "3,4,04/25/2020\n"});
  require_as_one_process({open}, {}, "may be day-first or month-first");
  on_ranks(2, [&](const Ranks& ranks) {
    SharedFolder folder(ranks);
    const std::string more = open.substr(open.find('\n') + 1);
    const auto path = folder.write("log", open + "3,4,25/04/2020\n" + more + more + "3,4,04/25/2020\n");
    REQUIRE_THAT(outcome(ranks, {path}, {}, {}), says("some dates have the day first"));
  });
}

TEST_CASE("ranks make each kind of remark once, and none that is false of the whole log") {
  on_ranks(5, [](const Ranks& ranks) {
    SharedFolder folder(ranks);
    std::string table = "user,item,timestamp\n", later = table;
    for (Index n = 0; n < 200; ++n) {
      table += sentence(n % 10 == 0 ? "" : sentence(n), ',', n % 7, ',',
                        n < 150 ? "1700000000" : "0000000000", '\n');
      later += sentence(n < 2 ? "0" : "", n, ",1,1700000000\n");
    }
    cluster::LogReader reader(ranks);
    Ids ids;
    const auto count = [](const std::vector<std::string>& lines, const char* part) {
      return std::ranges::count_if(
          lines, [&](const std::string& line) { return line.find(part) != std::string::npos; });
    };
    const ReadReport first = reader.read({folder.write("train", table)}, ids).report;
    REQUIRE(first.skipped_rows == 20);
    REQUIRE(count(first.warnings, "with no user, item or time") == 1);
    REQUIRE(count(first.warnings, "first on line 2 (in one rank's share; 4 more have the like)") == 1);
    REQUIRE(count(first.notes, "small numbers") == 0);
    REQUIRE(count(reader.read({folder.write("later", later)}, ids).report.warnings,
                  "does not match the known") == 1);
  });
}

TEST_CASE("ranks refuse what they cannot divide, and say what to do") {
  on_ranks(2, [](const Ranks& ranks) {
    SharedFolder folder(ranks);
    REQUIRE_THAT(outcome(ranks, {"-"}, {}, {}),
                 says("standard input: several ranks cannot share a stream; save"));
    const auto sessions = folder.write("log", "user,item,history\n1,5,\"3|4\"\n2,6,\"4|5\"\n");
    REQUIRE_THAT(outcome(ranks, {sessions}, {}, {.history_column = "history"}),
                 says("write a row for each event"));
    TemporaryFolder own;
    REQUIRE_THAT(outcome(ranks, {own.write("log", random_table(9 + ranks.rank(), 9, 1))}, {}, {}),
                 says("put them on a shared file system"));
  });
}

TEST_CASE("users are divided by their events, not by their count") {
  on_ranks(2, [](const Ranks& ranks) {
    std::string table = "user,item\n";
    for (Index n = 0; n < 1000; ++n) table += sentence(n % 2, ',', n, '\n');
    for (Index n = 0; n < 1000; ++n) table += sentence(2 + n / 20, ',', n, '\n');
    SharedFolder folder(ranks);
    Ids ids;
    const Log log = cluster::LogReader(ranks).read({folder.write("log", table)}, ids).log;
    REQUIRE(std::abs(log.size() - 1000) <= 100);
    REQUIRE(ids.users.size() == (ranks.leads() ? 6 : 46));
  });
}

TEST_CASE("ranks hold out, and sample for validation, what one process does") {
  const Shift shift = GENERATE(Shift::random, Shift::temporal, Shift::timeline, Shift::leave_one_out);
  const Family family = GENERATE(Family::graph, Family::sequence);
  const Index min_count = GENERATE(1, 2);
  CAPTURE(shift, family, min_count);
  on_ranks(3, [&](const Ranks& several) {
    SharedFolder folder(several);
    const auto path = folder.write("log", random_table(500, 150, 1));
    const auto held_out = [&](const Ranks& ranks, Shift rule) {
      Ids ids;
      const Log log =
          cluster::LogReader(ranks).read({path}, ids, {.min_rating = 2, .min_count = min_count}).log;
      const TrainingSet data(log, &ids,
                             {.family = family, .hold_out = rule, .eval_users = 7, .ranks = ranks});
      const TrainingSet::Stage& part = data.part();
      std::vector<Index> sample(part.events.cols());
      for (const Index item : data.validation()->truth().columns()) ++sample[item];
      return std::tuple(listing(ranks, part.timed, {}, *part.ids, part.events.rows()),
                        listing(ranks, {part.also_seen}, part.disliked, *part.ids, part.events.rows()),
                        ranks.sums(sample), data.validation()->pairs(), data.validation()->new_users());
    };
    const auto divided = held_out(several, shift), alone = held_out({}, shift);
    REQUIRE(std::get<0>(divided) == std::get<0>(alone));
    REQUIRE(std::get<1>(divided) == std::get<1>(alone));
    REQUIRE(divided == alone);
    for (const Shift whole : {Shift::popularity, Shift::user_group})
      REQUIRE_THROWS_WITH(held_out(several, whole), says("needs the whole log on one rank"));
  });
}

}  // namespace drrec::test::divided_reading
