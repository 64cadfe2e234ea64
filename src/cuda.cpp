#include "drrec/cuda.cuh"

#include "compiled.hpp"
#include "program_models.hpp"

#ifdef DRREC_BASELINES
#include "../examples/baselines/graph_models.hpp"
#include "../examples/baselines/sequence_models.hpp"
#endif

namespace drrec::compiled {

Session open_cuda(const Machine& machine) {
  const auto gpu = std::make_shared<Cuda>(
      CudaOptions{.spmm = machine.spmm == "own" ? SpmmKernel::own : SpmmKernel::cusparse,
                  .replay = machine.replay == "on"});
  return {gpu, Trainer(*gpu, program_models<Cuda>())};
}

}  // namespace drrec::compiled
