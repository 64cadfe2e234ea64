// Many threads query one model, and must get one thread's answers. Built with ThreadSanitizer and no OpenMP.

#include <atomic>
#include <iostream>
#include <thread>

#include "drrec/io/store/model_file.hpp"
#include "drrec/serve/recommender.hpp"

namespace {

std::vector<drrec::Recommendations> answers(const drrec::Recommender& recommender) {
  auto all = recommender.for_users({"ann", "007", "li"}, {.deny = {"oat"}});
  all.push_back(recommender.for_user("bo", {.allow = {{"oil", "nut", "bun"}}}));
  all.push_back(recommender.for_history({"tea", "unknown", "fig"}));
  all.push_back(recommender.for_history({}));
  if (recommender.model().dim() > 0) all.push_back({recommender.similar_to("jam")});
  return all;
}

}  // namespace

int main(int argc, char** argv) try {
  std::atomic<int> wrong = 0;
  for (int n = 1; n < argc; ++n) {
    // The threads get a recommender that has not been called, so that nothing lazy could be warm.
    const auto expected = answers(drrec::Recommender(drrec::load_model(argv[n])));
    const drrec::Recommender shared(drrec::load_model(argv[n]));
    std::vector<std::jthread> threads(8);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int round = 0; round < 50; ++round) wrong += answers(shared) == expected ? 0 : 1;
      });
    }
  }
  std::cout << wrong << " wrong answers from " << argc - 1 << " models\n";
  return argc > 1 && wrong == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
