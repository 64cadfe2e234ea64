#pragma once

#include <optional>

#include "drrec/backend/concept.hpp"
#include "drrec/backend/cuda/detail/cublas.cuh"
#include "drrec/backend/cuda/detail/cusparse.cuh"
#include "drrec/backend/cuda/detail/hsic.cuh"
#include "drrec/backend/cuda/detail/reduce.cuh"
#include "drrec/backend/cuda/detail/replay.cuh"
#include "drrec/backend/cuda/detail/scatter.cuh"
#include "drrec/backend/cuda/detail/top_k.cuh"

namespace drrec {

/// The implementation of the sparse products, SpMM and SDDMM.
enum class SpmmKernel {
  cusparse,  ///< Its last bits may differ between runs.
  own,       ///< The same bits in every run.
};

/// Which GPU and stream a `Cuda` uses, and how it runs its kernels.
struct CudaOptions {
  int device = 0;  ///< The GPU's number, as `cudaSetDevice` takes it.
  /// The caller's stream on that device, which must outlive the back end. Without one, it makes its own.
  std::optional<cudaStream_t> stream = {};
  SpmmKernel spmm = SpmmKernel::cusparse;  ///< Choose `own` for results that repeat bit for bit.
  bool replay = true;  ///< Whether the models' steps are replayed as CUDA graphs. The results are the same.
};

/// The CUDA back end. Calls queue work on one stream and return; a failure is a `DeviceError`, at that call
/// or at a later one. It must outlive the components made with it, and only one thread at a time may use it
/// or them. The constructor makes its device current in the calling thread, and it must be current whenever
/// they are used.
class Cuda : public detail::cuda::DeviceMemory {
 public:
  using Space = Device;  ///< Buffers of this back end are in GPU memory. Read them with `to_host`.

  /// Throws `DeviceError` if there is no usable GPU with the number `options.device`.
  explicit Cuda(CudaOptions options = {})
      : stream_(options.device, options.stream), kernel_(options.spmm), replays_(options.replay) {}
  Cuda(const Cuda&) = delete;
  Cuda& operator=(const Cuda&) = delete;

  /// The stream that the components use. Queue your own work on it to keep it in order with theirs.
  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }

  /// Waits for all queued work.
  void synchronize() const { stream_.synchronize(); }

  // The rest serves the components, and is not public API. See the Backend concept.

  using SparsePlan = detail::cuda::SparsePlan;
  using Recording = detail::cuda::Recording;

  static constexpr Index cache_tile = 4096;

  void copy(void* target, const void* source, std::size_t bytes) const {
    stream_.copy(target, source, bytes);
  }

  template <std::invocable Step>
  void repeat(Recording& recording, Size shape, const Step& step) {
    if (!replays_) return step();
    replayer_.repeat(stream_, recording, shape, step);
  }

  [[nodiscard]] const std::string& replay_failure() const { return replayer_.failure(); }

  template <std::invocable<Size> ValueAt>
  detail::Stepwise<std::invoke_result_t<ValueAt, Size>> stepwise(const ValueAt& value_at) {
    return replayer_.stepwise(value_at);
  }

  template <std::copy_constructible F>
  void for_each(Size count, const F& functor) const {
    detail::cuda::for_each(stream_, count, functor);
  }

  template <std::floating_point T, std::copy_constructible F>
  void for_each_row(detail::Work<T> work, const F& functor) const {
    detail::cuda::for_each_row<T>(stream_, work.rows, functor);
  }

  template <std::floating_point T>
  double sum(const T* values, Size count) {
    return detail::cuda::sum(stream_, scratch_, values, count);
  }

  void inclusive_scan(Index* values, Index count) {
    detail::cuda::inclusive_scan(stream_, scratch_, values, count);
  }

  void count_keys(Span<const Index, detail::Anywhere> keys, Index key_count, Index* counts) const {
    detail::cuda::count_keys(stream_, keys, key_count, counts);
  }

  void group_by_key(Span<const Index, detail::Anywhere> keys, Index key_count, Index* offsets, Index* order) {
    detail::cuda::group_by_key(stream_, sorter_, keys, key_count, offsets, order);
  }

  void sort_by_key(Span<const Index, detail::Anywhere> keys, Index key_count, Index* order) {
    if (!keys.empty()) sorter_.sort(stream_, keys, key_count, order);
  }

  template <std::floating_point T>
  void spmm(const detail::Spmm<T>& product, SparsePlan& plan) {
    detail::require(product.targets == nullptr && !product.x.halved,
                    "Cuda: this sparse product is for the CPU");
    if (product.pattern.rows == 0 || product.y.cols() == 0) return;
    detail::Spmm<T> first = product;
    if (product.more.rows > 0) first.scale = 1;
    if (uses_cusparse<T>(product.pattern, product.values, product.y, product.x)) {
      cusparse_.spmm(stream_, first, plan);
    } else {
      own_spmm_.multiply(stream_, first);
    }
    if (product.more.rows == 0) return;
    own_spmm_.multiply(stream_, detail::Spmm<T>{product.more, product.values + product.pattern.entries,
                                                product.x, product.y, product.y, product.scale});
  }

  template <std::floating_point T>
  void sddmm(detail::Pattern pattern, detail::Rows<const T> a, detail::Rows<const T> b, T* out,
             SparsePlan& plan) {
    if (uses_cusparse<T>(pattern, out, a, b)) {
      cusparse_.sddmm(stream_, pattern, a, b, out, plan);
    } else {
      detail::cuda::for_each_row<T>(stream_, pattern.rows, detail::cuda::SddmmRow<T>{pattern, a, b, out});
    }
  }

  template <std::floating_point T>
  void scatter_add(const detail::ScatterAdd<T>& scatter) {
    scatterer_.add(stream_, sorter_, own_spmm_, scatter);
  }

  template <std::floating_point T>
  void gemm(const detail::Gemm<T>& product) {
    cublas_.gemm(stream_, product);
  }

  template <std::floating_point T>
  void top_k(const detail::ScoredTopK<T>& task) {
    ranker_.top_k(stream_, task);
  }

  template <std::floating_point T>
  void hsic(const detail::WithinSampleHsic<T>& task) const {
    detail::cuda::hsic(stream_, task);
  }

 private:
  /// The library's own kernels handle the cases that cuSPARSE cannot.
  template <std::floating_point T>
  [[nodiscard]] bool uses_cusparse(detail::Pattern pattern, const T* values, detail::Rows<const T> by_row,
                                   detail::Rows<const T> by_column) const {
    return kernel_ == SpmmKernel::cusparse &&
           detail::cuda::suits_cusparse(pattern, values, by_row, by_column);
  }

  detail::cuda::Stream stream_;
  SpmmKernel kernel_;
  bool replays_;
  detail::cuda::Replayer replayer_;
  detail::cuda::Scratch scratch_;
  detail::cuda::Ranker ranker_;
  detail::cuda::KeySorter sorter_;
  detail::cuda::OwnSpmm own_spmm_;
  detail::cuda::Scatterer scatterer_;
  detail::cuda::Cusparse cusparse_;
  detail::cuda::Cublas cublas_;
};

static_assert(Backend<Cuda>);

}  // namespace drrec
