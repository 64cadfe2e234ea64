// `drrec demo` with no flags, as a program that is quick to build.

#include <cstdio>
#include <exception>

namespace drrec::cli {
void print_demo();
}

int main() try { drrec::cli::print_demo(); } catch (const std::exception& error) {
  std::fprintf(stderr, "drrec: %s\n", error.what());
  return 1;
}
