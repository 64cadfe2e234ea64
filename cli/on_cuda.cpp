#include "server.hpp"

#ifdef DRREC_WITH_CUDA
#include "drrec/cuda.cuh"
#include "drrec/search/auto_fit.hpp"
#include "train_on.hpp"
#endif

namespace drrec::cli {

#ifdef DRREC_WITH_CUDA

static std::shared_ptr<Cuda> gpu_for(const Machine& machine) {
  return std::make_shared<Cuda>(
      CudaOptions{.spmm = machine.spmm == "own" ? SpmmKernel::own : SpmmKernel::cusparse});
}

Trained train_on_cuda(const Job& job, const Csr& events) {
  return train_on(gpu_for(job.machine), job, events);
}

AutoResult search_on_cuda(const Machine& machine, const Log& log, const Ids& ids,
                          const AutoOptions& options) {
  return auto_fit(*gpu_for(machine), log, ids, options);
}

Server serve_on_cuda(const Machine& machine, const TrainedModel& model) {
  return serve_on(gpu_for(machine), model);
}

#else

constexpr const char* no_cuda =
    "this drrec was built without CUDA; pass --device cpu, or build the cuda preset";

Trained train_on_cuda(const Job& /*job*/, const Csr& /*events*/) {
  throw DeviceError(no_cuda);
}

AutoResult search_on_cuda(const Machine& /*machine*/, const Log& /*log*/, const Ids& /*ids*/,
                          const AutoOptions& /*options*/) {
  throw DeviceError(no_cuda);
}

Server serve_on_cuda(const Machine& /*machine*/, const TrainedModel& /*model*/) {
  throw DeviceError(no_cuda);
}

#endif

}  // namespace drrec::cli
