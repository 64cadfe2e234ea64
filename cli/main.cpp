#include "program.hpp"

int main(int argc, char** argv) {
  return drrec::cli::run(argc, argv);
}
