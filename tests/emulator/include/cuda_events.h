#pragma once

/// Stands in for events, by which one stream follows another. It is a part of cuda_runtime.h.

struct CUevent_st {
  std::int64_t launch = 0;
  std::vector<std::function<void()>> held;
};
using cudaEvent_t = CUevent_st*;

enum { cudaEventDisableTiming = 2 };

inline cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st;
  return cudaSuccess;
}

inline cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

inline cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  *event = {stream->latest_launch, std::exchange(stream->held, {})};
  return cudaSuccess;
}

inline cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  stream->follows_launch = std::max(stream->follows_launch, event->launch);
  for (const auto& work : std::exchange(event->held, {})) work();
  return cudaSuccess;
}
