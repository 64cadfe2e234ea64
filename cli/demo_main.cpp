// `drrec demo` with no flags, as a program that is quick to build.

#include <exception>
#include <iostream>

#include "demo.hpp"

int main() {
  try {
    std::cout << drrec::cli::run_demo(drrec::compiled::open({}).trainer, {}).text;
  } catch (const std::exception& error) {
    std::cerr << "drrec: " << error.what() << '\n';
    return 1;
  }
}
