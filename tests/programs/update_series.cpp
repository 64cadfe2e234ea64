#include <algorithm>
#include <future>
#include <map>
#include <random>

#include "drrec/io/store/load_model.hpp"
#include "programs/run.hpp"

namespace drrec::test::series {
namespace {

using Rows = std::vector<std::string>;

/// The rows that a model holds, sorted. They have times if it has.
Rows rows_in(const TrainedModel& model) {
  const Csr& events = model.events.items.rows() > 0 ? model.events.items : model.histories;
  Rows rows;
  for (Index user = 0; user < events.rows(); ++user) {
    for (Index e = events.offsets()[user]; e < events.offsets()[user + 1]; ++e) {
      rows.push_back(
          strings::sentence(model.ids.users.id(user), ',', model.ids.items.id(events.columns()[e])));
      if (!model.events.times.empty())
        rows.back() += strings::sentence(',', model.events.times[e] / 1'000'000);
    }
  }
  std::ranges::sort(rows);
  return rows;
}

}  // namespace

// A file is a run of whole days. Without times, it starts where it did before, since only then can it be
// recognised.
TEST_CASE("a model ends with the events of the batches that it accepted, however they were sent") {
  const bool timed = GENERATE(true, false);
  const int seed = GENERATE(1, 2, 3);
  CAPTURE(timed, seed);
  std::mt19937 random(seed);
  const auto below = [&](int count) { return static_cast<int>(random() % count); };
  constexpr int days = 25;
  std::vector<Rows> of_day(days);
  for (int day = 0; day < days; ++day) {
    for (int n = 0; n < (day == 0 ? 200 : 30); ++n) {
      const std::string row = strings::sentence(
          'u', below(12), ",i", below(15), timed ? strings::sentence(',', 1'700'000'000 + 86'400 * day) : "");
      of_day[day].insert(of_day[day].end(), 1 + below(2), row);  // Some are real repeats.
    }
  }
  const TemporaryFolder folder;
  int files = 0;
  const auto file_of = [&](int first, int end, bool damaged = false) {
    std::string text = timed ? "user,item,timestamp\n" : "user,item\n";
    for (int day = first; day < end; ++day) {
      for (const std::string& row : of_day[day]) text += row + '\n';
    }
    return folder.write(strings::sentence(files++, ".csv"), text + (damaged ? "a,b,c,d,e\n" : ""));
  };
  const std::string model = folder.path() / "model";
  run_json({"train", "buy-again", "--train", file_of(0, 1), "--out", model});

  std::vector<bool> accepted(days);
  accepted[0] = true;
  for (int round = 0; round < 8; ++round) {
    std::vector<std::future<Outcome>> calls;
    std::vector<int> statuses;
    for (int call = below(3); call < 3; ++call) {
      const bool damaged = below(6) == 0;
      Words words{"update", model, "--out", model, "--events"};
      for (int file = below(2); file < 2; ++file) {
        const int first = timed ? below(days - 3) : 1 + 3 * below(days / 3), end = first + 1 + below(3);
        // A growing file was sent at each of its lengths.
        for (int until = timed ? end : first + 1; until <= end; ++until)
          words.push_back(file_of(first, until, damaged));
        if (!damaged) std::fill(accepted.begin() + first, accepted.begin() + end, true);
      }
      calls.push_back(std::async(std::launch::async, [words] { return run("drrec", words); }));
      statuses.push_back(damaged ? 1 : 0);
    }
    for (std::size_t call = 0; call < calls.size(); ++call) {
      const Outcome outcome = calls[call].get();
      CAPTURE(outcome.err);
      REQUIRE(outcome.status == statuses[call]);
    }
    Rows expected;
    for (int day = 0; day < days; ++day) {
      if (accepted[day]) expected.insert(expected.end(), of_day[day].begin(), of_day[day].end());
    }
    std::ranges::sort(expected);
    REQUIRE(rows_in(load_model(model)) == expected);
  }
}

}  // namespace drrec::test::series
