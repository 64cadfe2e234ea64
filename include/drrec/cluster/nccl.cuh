#pragma once

#include <nccl.h>

#include <array>
#include <cstring>
#include <exception>
#include <memory>
#include <thread>
#include <type_traits>

#include "drrec/backend/cuda/cuda.cuh"
#include "drrec/core/ranks.hpp"

namespace drrec::cluster {

/// A `Communicator` for ranks that have a GPU each. NCCL adds up what is in device memory, on a stream of its
/// own, so that the back end computes meanwhile. Everything else goes through the host's communicator.
class Nccl {
 public:
  /// `gpu` must outlive it, and no two ranks may have the same device. `host` is usually on `Mpi`.
  Nccl(Cuda& gpu, const Ranks& host) : gpu_(&gpu), host_(host) {
    if (!host.several()) return;
    ncclUniqueId id{};
    if (host.leads()) check(ncclGetUniqueId(&id), "ncclGetUniqueId");
    cudaStream_t stream = nullptr;
    detail::cuda::check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking),
                        "cudaStreamCreateWithFlags");
    stream_.reset(stream);
    cudaEvent_t event = nullptr;
    detail::cuda::check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreateWithFlags");
    event_.reset(event);
    // As bytes, because nvcc 13.0 crashes on a vector of this type.
    std::memcpy(&id, host.broadcast<char>({reinterpret_cast<const char*>(&id), sizeof id}, 0).data(),
                sizeof id);
    ncclComm_t ranks = nullptr;
    check(ncclCommInitRank(&ranks, host.size(), id, host.rank()), "ncclCommInitRank");
    ranks_.reset(ranks);
  }

  /// This process's number, as in `host`.
  [[nodiscard]] int rank() const { return host_.rank(); }

  /// The number of processes, which is also that of the GPUs.
  [[nodiscard]] int size() const { return host_.size(); }

  /// True: NCCL reduces values in GPU memory, with no copy to the host by the caller.
  static bool takes_device_memory() { return true; }

  /// On the device, this does not make the host wait for the GPU.
  void start(const AllReduce& reduction) {
    on_device_ = reduction.on_device;
    if (!on_device_) return host_.link().start(reduction);
    constexpr std::array types{ncclFloat32, ncclFloat64, ncclInt32, ncclInt64};
    try {
      host_.together([&] {
        follow(stream_.get(), gpu_->stream());
        check(ncclAllReduce(reduction.values, reduction.values, reduction.count,
                            types.at(static_cast<std::size_t>(reduction.type)),
                            reduction.op == AllReduce::Op::sum ? ncclSum : ncclMax, ranks_.get(),
                            stream_.get()),
              "ncclAllReduce");
      });
    } catch (...) {
      // The other ranks' GPUs would wait for ever for the one that has queued nothing.
      if (ranks_ != nullptr) ncclCommAbort(ranks_.release());
      throw;
    }
  }

  /// Waits for the all-reduce. NCCL reports a network error only when asked, and its stream then never ends.
  void finish() {
    if (!on_device_) return host_.link().finish();
    ncclResult_t status = ncclSuccess;
    while (status == ncclSuccess && cudaStreamQuery(stream_.get()) == cudaErrorNotReady) {
      if (const ncclResult_t asked = ncclCommGetAsyncError(ranks_.get(), &status); asked != ncclSuccess)
        status = asked;
      std::this_thread::yield();
    }
    if (status != ncclSuccess) ncclCommAbort(ranks_.release());
    check(status, "an all-reduce");
    follow(gpu_->stream(), stream_.get());
  }

  /// Sends `to_each[r]` to rank r and fills `from_each[r]`, through the host's communicator.
  void exchange(Span<const Span<const char>> to_each, Span<const Span<char>> from_each) {
    host_.link().exchange(to_each, from_each);
  }

 private:
  /// `ncclCommDestroy` may wait for the other ranks, which cannot know yet that this one is failing. So a
  /// failing rank leaves the communicator to the end of its process.
  struct Destroy {
    void operator()(ncclComm_t ranks) const {
      if (std::uncaught_exceptions() == 0) ncclCommDestroy(ranks);
    }
  };

  static void check(ncclResult_t status, const char* call) {
    detail::require<DeviceError>(
        status == ncclSuccess, call, " failed: ", ncclGetErrorString(status),
        "; give each rank a GPU of its own, and set NCCL_DEBUG=WARN to see the cause");
  }

  /// What is queued on `later` from now on waits for what has been queued on `earlier`.
  void follow(cudaStream_t later, cudaStream_t earlier) const {
    detail::cuda::check(cudaEventRecord(event_.get(), earlier), "cudaEventRecord");
    detail::cuda::check(cudaStreamWaitEvent(later, event_.get(), 0), "cudaStreamWaitEvent");
  }

  Cuda* gpu_;
  Ranks host_;
  detail::cuda::Owned<cudaStream_t, cudaStreamDestroy> stream_;
  detail::cuda::Owned<cudaEvent_t, cudaEventDestroy> event_;
  std::unique_ptr<std::remove_pointer_t<ncclComm_t>, Destroy> ranks_;
  bool on_device_ = false;
};

static_assert(Communicator<Nccl>);

}  // namespace drrec::cluster
