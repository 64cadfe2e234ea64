// The entry of each benchmark program. DRREC_BENCH is the namespace of its benchmarks.

namespace drrec::bench::DRREC_BENCH {
int run_program(int argc, char** argv);
}

int main(int argc, char** argv) {
  return drrec::bench::DRREC_BENCH::run_program(argc, argv);
}
