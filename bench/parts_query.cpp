// Times one top-20 query of a blend or a ranker, and of each of its parts alone, on one thread.

#include <algorithm>
#include <iostream>
#include <vector>

#include "drrec/core/stopwatch.hpp"
#include "drrec/serve.hpp"
#include "drrec/serve/freeze.hpp"

namespace {

/// The median over up to a thousand users, in microseconds.
double query_time(const drrec::Recommender& server) {
  const drrec::TrainedModel& model = server.model();
  std::vector<double> times;
  for (drrec::Index user = 0; user < model.users(); user += 1 + model.users() / 1000) {
    const drrec::Stopwatch clock;
    static_cast<void>(server.for_user(model.ids.users.id(user)));
    times.push_back(1e6 * clock.seconds());
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

}  // namespace

int main(int argc, char** argv) try {
  std::cout << "| Model file | Parts | Query, µs | Sum of its parts', µs |\n|---|--:|--:|--:|\n";
  for (int file = 1; file < argc; ++file) {
    const drrec::Recommender whole(drrec::load_model(argv[file]));
    const drrec::TrainedModel& model = whole.model();
    double parts = 0;
    for (const drrec::FormPart& part : model.form().parts) {
      const drrec::FreezeOptions same{
          .ids = &model.ids, .keep_seen = model.keep_seen, .timed = &model.events};
      parts +=
          query_time(drrec::Recommender(drrec::freeze(part.settings, *part.form, model.histories, same)));
    }
    std::cout << "| " << argv[file] << " | " << model.form().parts.size() << " | "
              << static_cast<int>(query_time(whole)) << " | " << static_cast<int>(parts) << " |\n";
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
