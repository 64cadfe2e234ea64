#include "drrec/cuda.cuh"

#include "compiled.hpp"
#include "drrec/models/built_in.hpp"

namespace drrec::compiled {

Session open_cuda(const Machine& machine) {
  const auto gpu = std::make_shared<Cuda>(
      CudaOptions{.spmm = machine.spmm == "own" ? SpmmKernel::own : SpmmKernel::cusparse,
                  .replay = machine.replay == "on"});
  return {gpu, Trainer(*gpu, built_in_models<Cuda>())};
}

}  // namespace drrec::compiled
