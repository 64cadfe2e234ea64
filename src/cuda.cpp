#include "drrec/cuda.cuh"

#include "compiled.hpp"
#include "program_models.hpp"

#ifdef DRREC_WITH_NCCL
#include "drrec/cluster/nccl.cuh"
#endif

#ifdef DRREC_BASELINES
#include "drrec/models/baselines/graph_models.hpp"
#include "drrec/models/baselines/sequence_models.hpp"
#endif

namespace drrec::compiled {

Engine open_cuda(const Machine& machine) {
  // A scheduler may show each rank only its own GPU. If the count fails, the back end says why.
  int devices = 1;
  static_cast<void>(cudaGetDeviceCount(&devices));
  const auto gpu = std::make_shared<Cuda>(
      CudaOptions{.device = machine.local_rank % std::max(devices, 1),
                  .spmm = machine.spmm == "own" ? SpmmKernel::own : SpmmKernel::cusparse,
                  .replay = machine.replay == "on"});
  Engine session{gpu, Trainer(*gpu, program_models<Cuda>()), machine.ranks};
#ifdef DRREC_WITH_NCCL
  session.ranks = Ranks(cluster::Nccl(*gpu, machine.ranks));
#endif
  return session;
}

}  // namespace drrec::compiled
