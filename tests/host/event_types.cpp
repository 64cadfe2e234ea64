#include "drrec/io.hpp"
#include "drrec/train/update.hpp"
#include "support/checks.hpp"
#include "support/files.hpp"
#include "support/funnel.hpp"
#include "support/shop.hpp"

namespace drrec::test::typed {

using Names = std::vector<std::string>;
using Numbers = std::vector<Index>;

struct Read {
  explicit Read(const std::string& rows, const ReadOptions& options = {}, Ids known = {})
      : ids(std::move(known)) {
    log = read_log(TemporaryFolder().write("log.csv", rows), ids, options).log;
  }

  [[nodiscard]] TrainedModel trained(const char* model = "walk") const {
    return train_model(shop_days::trainer(), model, TrainingSet(log, &ids)).model;
  }

  Ids ids;
  Log log;
};

inline constexpr const char* small =
    "user,item,time,Event Type\n"
    "ann,tea,1700000001,View\nann,jam,1700000002,view\nann,tea,1700000003,BUY "
    "\nbob,tea,1700000004,impression\n"
    "bob,jam,1700000005,buy\nbob,rye,1700000006,view\nann,fig,1700000007,impression\nann,jam,1700000008,"
    "refund\n";

TEST_CASE("A log keeps its events' types, and apart from them the rows that are no choice", "[types]") {
  const Log log = Read(small, {.target = "Buy", .event_weights = "buy=10, view = 0.5"}).log;
  REQUIRE(log.types == EventTypes{{0, 0, 1, 1, 0}, {"view", "buy"}, 1, {0.5, 10}});
  REQUIRE((log.declined->users == Numbers{1, 0} && log.declined->items == Numbers{0, 1}));
  REQUIRE(log.declined->types == EventTypes{{0, 1}, {"impression", "refund"}});
  REQUIRE(log.declined->times[1] == 1'700'000'008 * detail::one_second);
  const std::vector<float> weights = event_weights(timed_histories(log));
  require_close(weights[2] / weights[0], 20.0, 1e-5);

  REQUIRE(Read(small, {.event_column = "none"}).log.types == EventTypes());
  REQUIRE(Read(small, {.until = 1'700'000'008 * detail::one_second}).log.declined->size() == 1);
  REQUIRE(Read("user,item,click\nann,tea,1\nbob,jam,1\nann,jam,0\n").log.declined->types.names ==
          Names{"impression"});
  REQUIRE(Read("user,item,type\nann,tea,buy\nbob,jam,view\n", {.target = "buy"}).log.types.target == 0);
  REQUIRE(Read("user,item,code\nann,tea,4.0\nbob,jam,1\n", {.event_column = "code", .target = "4"})
              .log.types.target == 0);

  REQUIRE_THROWS_WITH(Read(small, {.target = "purchase"}), says("the types are \"view\", \"buy\""));
  REQUIRE_THROWS_WITH(Read(small, {.event_weights = "by=3"}), says("no event is of the type \"by\""));
  REQUIRE_THROWS_WITH(Read("user,item\nann,tea\n", {.target = "buy"}), says("`event_column`"));
  REQUIRE_THROWS_WITH(Read("user,item,event,action\nann,tea,buy,a\n", {.target = "buy"}),
                      says("may both be"));
  REQUIRE_THROWS_WITH(Read(small, {.event_column = "item"}), says("two roles"));
  const char* wrong = GENERATE("buy", "buy=", "buy=-1", "buy=1,buy=2", "buy=x", "buy=1e7");
  REQUIRE_THROWS_AS(Read(small, {.event_weights = wrong}), OptionError);
}

TEST_CASE("A declined row's date is read in the order that a later event settles", "[types]") {
  const Log log =
      Read(
          "user,item,date,event\nann,tea,01/02/2024,view\nann,tea,03/04/2024,skip\nann,jam,01/13/2024,view\n")
          .log;
  REQUIRE(log.declined->times == std::vector{parse_time("2024-03-04")});
}

TEST_CASE("Files of logs and of models keep the types", "[types]") {
  const Read read(small, {.target = "buy", .event_weights = "buy=3"});
  const TemporaryFolder folder;
  write_log(folder.path() / "log", read.log, read.ids);
  const Log again = Read(folder.read("log"), {.target = "buy", .event_weights = "buy=3"}).log;
  REQUIRE((again == read.log && *again.declined == *read.log.declined));
  save_model(folder.path() / "model", read.trained());
  REQUIRE(load_model(folder.path() / "model").events == timed_histories(read.log));
}

TEST_CASE("Only the target type counts as seen and as truth", "[types]") {
  const Read read(small, {.target = "buy"});
  const TrainedModel model = read.trained();
  Names listed;
  for (const ScoredItem& item : Recommender(model).for_user("ann").items) listed.push_back(item.id);
  REQUIRE(listed == Names{"jam", "rye"});

  // The test names its types in another order, and has a new user with two purchases.
  const Read test(
      "user,item,event\nann,jam,buy\nann,rye,view\ncy,rye,view\ncy,jam,buy\ncy,tea,cart\ncy,tea,buy\ncy,jam,"
      "view\nbob,tea,view\n",
      {}, read.ids);
  const Holdout holdout = detail::holdout_for(model, timed_histories(test.log));
  REQUIRE(holdout.queries().users == Numbers{0, no_index});
  REQUIRE(holdout.truth() == Csr(3, Numbers{0, 1, 2}, Numbers{1, 0}));
  REQUIRE(holdout.queries().histories == Csr(3, Numbers{0, 2, 5}, Numbers{0, 1, 2, 1, 0}));
  REQUIRE(holdout.queries().excluded == Csr(3, Numbers{0, 1, 2}, Numbers{0, 1}));
  REQUIRE(holdout.queries().types == Numbers{no_index, no_index, 0, 1, 2});

  const Read untyped("user,item\nann,jam\nann,rye\n", {.target = "buy"}, read.ids);
  REQUIRE(detail::holdout_for(model, timed_histories(untyped.log)).pairs() == 2);
  const Read views("user,item,event\nann,jam,buy\nann,rye,view\n", {.target = "view"}, read.ids);
  REQUIRE(detail::holdout_for(Read(small, {.event_column = "none"}).trained(), timed_histories(views.log))
              .truth()
              .columns()[0] == 2);
}

TEST_CASE("A split divides the target's events, and training has nothing from after a held-out one",
          "[types]") {
  const Log log = Read(funnel_rows(30), {.target = "buy"}).log, all = detail::with_declined(log);
  const Shift shift = GENERATE(Shift::random, Shift::popularity, Shift::temporal, Shift::timeline,
                               Shift::user_group, Shift::leave_one_out);
  CAPTURE(name_of(shift));
  Log purchases = log;
  detail::keep_events(purchases, [&](Index e) { return log.types.is_target(e); });
  purchases.types = {};
  purchases.declined = nullptr;
  const std::vector<Part> parts = detail::split_parts(log, {shift}, true),
                          expected = split_log(purchases, {shift});
  std::vector<Time> first_held(log.user_count, std::numeric_limits<Time>::max());
  for (Index e = 0, next = 0; e < log.size(); ++e) {
    if (!log.types.is_target(e)) continue;
    REQUIRE(parts[e] == expected[next++]);
    if (parts[e] != Part::train)
      first_held[log.users[e]] =
          std::min(first_held[log.users[e]], shift == Shift::user_group ? 0 : log.times[e]);
  }
  if (shift == Shift::timeline) first_held.assign(log.user_count, std::ranges::min(first_held));
  for (Index e = 0; e < all.size(); ++e) {
    if (all.types.is_target(e)) continue;
    bool is_held = all.times[e] >= first_held[all.users[e]];
    if (shift == Shift::random || shift == Shift::popularity) {
      is_held = false;
      for (Index other = 0; other < log.size(); ++other) {
        is_held = is_held || (log.types.is_target(other) && parts[other] != Part::train &&
                              log.users[other] == all.users[e] && log.items[other] == all.items[e] &&
                              (e >= log.size() || log.times[other] <= all.times[e]));
      }
    }
    REQUIRE((parts[e] != Part::train) == is_held);
  }
}

TEST_CASE("With no times, a declined row is held out with its pair, and only then", "[types]") {
  std::string rows = "user,item,event\n";
  for (Index n = 0; n < 100; ++n)
    rows += strings::sentence('u', n % 10, ",i", n / 10 + n % 10, ",buy\nu", n % 10, ",i", n / 10 + n % 10,
                              ",refund\n");
  const Log log = Read(rows).log;
  const std::vector<Part> parts =
      detail::split_parts(log, {GENERATE(Shift::random, Shift::temporal, Shift::leave_one_out)}, true);
  REQUIRE(std::equal(parts.begin(), parts.begin() + 100, parts.begin() + 100, parts.end()));
}

TEST_CASE("A clicked impression is still an event in a file that drrec has written", "[types]") {
  const Read read(
      "user,item,event,clicked\nann,tea,impression,1\nbob,jam,impression,1\nann,jam,impression,0\n");
  const TemporaryFolder folder;
  write_log(folder.path() / "log", read.log, read.ids);
  const Log again = Read(folder.read("log")).log;
  REQUIRE((again == read.log && again.size() == 2 && *again.declined == *read.log.declined));
}

TEST_CASE("A column with too many values gives no types, unless they are needed", "[types]") {
  std::string rows = "user,item,event\n";
  for (Index n = 0; n < 3000; ++n)
    rows += strings::sentence('u', n % 50, ",i", n % 70, ",e", std::max(n - 1500, 0), '\n');
  REQUIRE(Read(rows).log.types == EventTypes());
  REQUIRE_THROWS_WITH(Read(rows, {.target = "e0"}), says("limit of 1000 types"));
  REQUIRE(Read("ann,tea,4,1700000000\nbob,jam,1,1700000001\n", {.event_column = "3", .target = "4"})
              .log.types.target == 0);
}

TEST_CASE("An event of another type is no duplicate", "[types]") {
  const Read read(small, {.target = "buy"});
  const std::string header = "user,item,time,event\n",
                    rows = "ann,jam,1700000002,buy\nann,jam,1700000002,view\n";
  const Read later(header + rows, {}, read.ids);
  const UpdateResult result = update_model(shop_days::trainer(), read.trained(), later.log, later.ids);
  REQUIRE((result.events == 1 && result.duplicates == 1));
  REQUIRE(result.model.seen_by(0) == Numbers{1, 0});

  const TemporaryFolder folder;
  Ids ids;
  const LogFile two = read_logs(
      {folder.write("a", header + "ann,jam,1700000002,view\n"), folder.write("b", header + rows)}, ids);
  REQUIRE((two.report.overlap == 1 && two.log.types.of_event == Numbers{0, 1}));

  const Read viewed("user,item,event\nann,tea,view\nbob,jam,view\n"),
      bought("user,item,event\nann,tea,buy\nbob,jam,buy\n", {}, viewed.ids);
  REQUIRE(update_model(shop_days::trainer(), viewed.trained(), bought.log, bought.ids).events == 2);
  REQUIRE(update_model(shop_days::trainer(), viewed.trained(), viewed.log, viewed.ids).events == 0);
  REQUIRE(update_model(shop_days::trainer(), Read("user,item\nann,tea\nbob,jam\n").trained(), viewed.log,
                       viewed.ids)
              .events == 0);

  const Read untyped("user,item,time\nann,rye,1700000009\n", {}, read.ids),
      other(header + rows, {.target = "view"}, read.ids);
  REQUIRE_THROWS_WITH(update_model(shop_days::trainer(), read.trained(), untyped.log, untyped.ids),
                      says("have no types"));
  REQUIRE_THROWS_WITH(update_model(shop_days::trainer(), read.trained(), other.log, other.ids),
                      says("train it anew"));
}

}  // namespace drrec::test::typed
