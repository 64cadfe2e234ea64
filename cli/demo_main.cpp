// `drrec demo` with no flags, as a program that is quick to build.

#include <exception>
#include <iostream>

#include "demo.hpp"

int main() {
  try {
    const drrec::cli::CommonArguments defaults;
    std::cout << drrec::cli::run_demo(defaults).text;
  } catch (const std::exception& error) {
    std::cerr << "drrec: " << error.what() << '\n';
    return 1;
  }
}
