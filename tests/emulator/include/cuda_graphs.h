#pragma once

/// Stands in for stream capture and graphs. It is a part of cuda_runtime.h.

struct CUgraphExec_st {
  CUgraph_st graph;
};
using cudaGraph_t = CUgraph_st*;
using cudaGraphExec_t = CUgraphExec_st*;

enum cudaStreamCaptureMode { cudaStreamCaptureModeGlobal, cudaStreamCaptureModeThreadLocal };
enum cudaStreamCaptureStatus { cudaStreamCaptureStatusNone, cudaStreamCaptureStatusActive };

inline cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  using namespace drrec::emulator;
  if (stream == nullptr || capture) return cudaErrorStreamCaptureUnsupported;
  capture = {stream, {}, settings.refuses_capture};
  return cudaSuccess;
}

inline cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  *status =
      drrec::emulator::is_captured(stream) ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

inline cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  using namespace drrec::emulator;
  *graph = nullptr;
  if (!capture || capture->stream != stream) return cudaErrorInvalidValue;
  if (!capture->invalidated) *graph = new CUgraph_st(std::move(capture->graph));
  capture.reset();
  return *graph != nullptr ? cudaSuccess : cudaErrorStreamCaptureUnsupported;
}

inline cudaError_t cudaGraphGetNodes(cudaGraph_t graph, void* /*nodes*/, std::size_t* count) {
  *count = graph->nodes.size();
  return cudaSuccess;
}

inline cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

inline cudaError_t cudaGraphInstantiate(cudaGraphExec_t* ready, cudaGraph_t graph,
                                        unsigned long long /*flags*/) {
  *ready = new CUgraphExec_st{*graph};
  return cudaSuccess;
}

inline cudaError_t cudaGraphExecDestroy(cudaGraphExec_t ready) {
  delete ready;
  return drrec::emulator::breaks_capture() ? cudaErrorStreamCaptureUnsupported : cudaSuccess;
}

/// The nodes keep the arguments that they were captured with.
inline cudaError_t cudaGraphLaunch(cudaGraphExec_t ready, cudaStream_t stream) {
  using namespace drrec::emulator;
  if (capture) return cudaErrorStreamCaptureUnsupported;
  ++counts.replays;
  queue_on(stream, [ready] {
    for (const auto& node : ready->graph.nodes) node();
  });
  return cudaSuccess;
}
