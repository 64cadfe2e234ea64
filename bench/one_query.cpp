// Prints the mean microseconds of a query, over the first 10,000 users of a model file. python_package.py
// sets Python's beside it.

#include <algorithm>
#include <iostream>

#include "drrec/core/stopwatch.hpp"
#include "drrec/serve.hpp"

int main(int argc, char** argv) try {
  drrec::detail::require(argc == 2, "usage: bench_one_query MODEL_FILE");
  const drrec::Recommender recommender(drrec::load_model(argv[1]));
  const drrec::Index users = std::min(recommender.model().users(), 10'000);
  const drrec::Stopwatch watch;
  for (drrec::Index user = 0; user < users; ++user)
    static_cast<void>(recommender.for_user(recommender.model().ids.users.id(user)));
  std::cout << 1e6 * watch.seconds() / users << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
