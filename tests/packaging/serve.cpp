#include <drrec/serve.hpp>
#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  const drrec::Recommender recommender(drrec::load_model(argv[1]));
  for (const auto& item : recommender.for_user(argv[2], {.k = 10}).items) std::cout << item.id << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
