// Every rank runs every test. Under the emulator, the ranks' link is NCCL's stand-in.

#define CATCH_CONFIG_RUNNER
#include "support/catch.hpp"

#include "cuda/session.hpp"
#include "drrec/cluster/mpi.hpp"

int main(int argc, char** argv) {
  const drrec::cluster::MpiSession session;
#ifdef DRREC_TEST_CUDA
  drrec::test::open_backend({});
#endif
  Catch::Session tests;
  tests.configData().abortAfter = 1;
  // The other ranks may be waiting for this one.
  if (tests.run(argc, argv) != 0) MPI_Abort(MPI_COMM_WORLD, 1);
#ifdef DRREC_TEST_CUDA
  drrec::test::close_backend();
#endif
}
