// `drrec serve` alone, so that ThreadSanitizer needs none of the code for training. Each flag has one value.

#include <algorithm>
#include <csignal>
#include <iostream>

#include "drrec/workflow/summaries.hpp"
#include "serve.hpp"

int main(int argc, char** argv) try {
  using namespace drrec;
  std::signal(SIGPIPE, SIG_IGN);
  Settings flags;
  for (int n = 3; n + 1 < argc; n += 2) {
    std::string name = argv[n] + 2;
    std::ranges::replace(name, '-', '_');
    flags.set(name, detail::value_in(argv[n + 1]));
  }
  const Descriptions none;
  server::serve(argv[2], detail::options_of(flags, server::ServeRequest{.threads = 2}),
                {{[](TrainedModel model) { return Recommender(std::move(model)); }, built_in_encoders<Cpu>()},
                 [&](const TrainedModel& model) { return workflow::summary_of(model, none).dump(); },
                 [](const std::string& line) { return line; }});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
