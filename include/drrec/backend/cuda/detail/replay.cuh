#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "drrec/backend/cuda/detail/for_each.cuh"

/// Training steps replayed as CUDA graphs, so that a step costs the host two launches and not dozens.
///
/// A graph repeats its kernels' arguments. What changes with the step's number, such as the keys of its
/// random streams, is therefore kept in device memory, and the first of the two launches stores it there. The
/// host computes those values as it would for an ordinary step, so a replay gives the same bits.
namespace drrec::detail::cuda {

struct StepValues {
  static constexpr std::size_t alignment = 8;
  alignas(alignment) unsigned char bytes[256];
};

struct StoreStepValues {
  StepValues values;
  StepValues* target;
  __device__ void operator()(Size /*only*/) const { *target = values; }
};

/// What the back end remembers of a model's latest step.
struct Recording {
  /// The step's shape, and how often the back end's work space had moved when it was done.
  std::optional<std::pair<Size, Size>> conditions;
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> graph;
  std::vector<std::function<void(Size later, StepValues&)>> writers;
  Size replays = 0;

  /// The graph is destroyed later, because doing so now would break a stream capture that the caller has
  /// begun.
  void forget() { conditions.reset(); }
};

class Replayer {
 public:
  /// The first step of a shape runs as usual, which makes its allocations. The second is captured, and later
  /// ones are replayed. A caller who is capturing the stream gets the kernels themselves.
  template <std::invocable Step>
  void repeat(Stream& stream, Recording& recording, Size shape, const Step& step) {
    if (!failure_.empty() || is_capturing(stream)) {
      recording.forget();
      return step();
    }
    if (recording.conditions != std::pair(shape, stream.moves())) {
      recording = {};
      prepare(stream);
      step();
      recording.conditions = {shape, stream.moves()};
      return;
    }
    if (recording.graph == nullptr && !record(stream, recording, step)) return step();
    StepValues values{};
    for (const auto& write : recording.writers) write(recording.replays, values);
    for_each(stream, 1, StoreStepValues{values, values_});
    check(cudaGraphLaunch(recording.graph.get(), stream.get()), "cudaGraphLaunch");
    ++recording.replays;
  }

  template <std::invocable<Size> ValueAt>
  Stepwise<std::invoke_result_t<ValueAt, Size>> stepwise(const ValueAt& value_at) {
    using Value = std::invoke_result_t<ValueAt, Size>;
    static_assert(std::is_trivially_copyable_v<Value> && alignof(Value) <= StepValues::alignment);
    if (current_ == nullptr) return {value_at(0)};
    const std::size_t place = used_;
    used_ += (sizeof(Value) + StepValues::alignment - 1) / StepValues::alignment * StepValues::alignment;
    require(used_ <= sizeof(StepValues), "Cuda: a step has too many values that change with its number");
    current_->writers.emplace_back([=](Size later, StepValues& values) {
      const Value value = value_at(later);
      std::memcpy(values.bytes + place, &value, sizeof value);
    });
    // `value_at` is not called yet, so a capture that fails has changed nothing.
    return {std::bit_cast<Value>(std::array<unsigned char, sizeof(Value)>{}),
            reinterpret_cast<const Value*>(reinterpret_cast<unsigned char*>(values_) + place)};
  }

  /// Why CUDA refused a capture, after which all steps run as usual. Empty if it has not.
  [[nodiscard]] const std::string& failure() const { return failure_; }

 private:
  static bool is_capturing(const Stream& stream) {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    check(cudaStreamIsCapturing(stream.get(), &status), "cudaStreamIsCapturing");
    return status != cudaStreamCaptureStatusNone;
  }

  /// Steps are captured on a non-blocking stream of their own. The default stream cannot be captured, and
  /// capturing a blocking one would make other threads' work on the default stream fail.
  void prepare(const Stream& stream) {
    if (side_ != nullptr) return;
    values_ = memory_.get<StepValues>(stream, 1);
    cudaStream_t created = nullptr;
    check(cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
    side_.reset(created);
  }

  template <std::invocable Step>
  bool record(Stream& stream, Recording& recording, const Step& step) try {
    check(cudaStreamBeginCapture(side_.get(), cudaStreamCaptureModeThreadLocal), "cudaStreamBeginCapture");
    cudaStream_t usual = stream.exchange(side_.get());
    current_ = &recording;
    used_ = 0;
    recording.writers.clear();
    Owned<cudaGraph_t, cudaGraphDestroy> graph;
    const auto end_capture = [&] {
      current_ = nullptr;
      stream.exchange(usual);
      cudaGraph_t captured = nullptr;
      const cudaError_t status = cudaStreamEndCapture(side_.get(), &captured);
      static_cast<void>(cudaGetLastError());
      graph.reset(captured);
      return status;
    };
    try {
      step();
    } catch (...) {
      end_capture();
      throw;
    }
    check(end_capture(), "cudaStreamEndCapture");
    cudaGraphExec_t ready = nullptr;
    check(cudaGraphInstantiate(&ready, graph.get(), 0), "cudaGraphInstantiate");
    recording.graph.reset(ready);
    return true;
  } catch (const DeviceError& error) {
    failure_ = error.what();
    return false;
  }

  std::string failure_;
  Owned<cudaStream_t, cudaStreamDestroy> side_;
  Scratch memory_;
  StepValues* values_ = nullptr;  ///< All recordings share them, since the stream runs one step at a time.
  Recording* current_ = nullptr;  ///< The one that is being captured.
  std::size_t used_ = 0;          ///< How many bytes of `values_` the current recording uses.
};

}  // namespace drrec::detail::cuda
