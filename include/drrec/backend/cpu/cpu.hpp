#pragma once

#include <cstring>
#include <numeric>

#include "drrec/backend/concept.hpp"
#include "drrec/backend/cpu/detail/gemm.hpp"
#include "drrec/backend/cpu/detail/hsic.hpp"
#include "drrec/backend/cpu/detail/keys.hpp"
#include "drrec/backend/cpu/detail/lanes.hpp"
#include "drrec/backend/cpu/detail/scatter.hpp"
#include "drrec/backend/cpu/detail/sparse.hpp"
#include "drrec/backend/cpu/detail/team.hpp"
#include "drrec/backend/cpu/detail/top_k.hpp"
#include "drrec/backend/cpu/options.hpp"

namespace drrec {

/// The CPU back end. Results are the same bits at any thread count. It must outlive the components made with
/// it, and it and they serve one calling thread at a time. A forked child may go on using it.
class Cpu : public detail::cpu::AlignedMemory {
 public:
  using Space = Host;  ///< Buffers of this back end are in ordinary memory.

  /// No thread starts until a kernel needs it. Throws `OptionError` unless `threads` is from 0 to 1,024.
  explicit Cpu(CpuOptions options = {}) : team_(options.threads, options.executor) {}
  Cpu(const Cpu&) = delete;
  Cpu& operator=(const Cpu&) = delete;

  /// The most threads that a kernel uses, including the calling one. It is never 0.
  [[nodiscard]] int threads() const { return team_.threads(); }

  /// Does nothing: every call has finished when it returns.
  void synchronize() const {}

  // The rest serves the components, and is not public API. See the Backend concept.

  struct SparsePlan {};
  struct Recording {
    void forget() {}
  };

  static constexpr Index cache_tile = 384;

  void copy(void* target, const void* source, std::size_t bytes) const {
    if (bytes > 0) std::memcpy(target, source, bytes);
  }

  template <std::invocable Step>
  void repeat(Recording& /*recording*/, Size /*shape*/, const Step& step) const {
    step();
  }

  template <std::invocable<Size> ValueAt>
  detail::Stepwise<std::invoke_result_t<ValueAt, Size>> stepwise(const ValueAt& value_at) const {
    return {value_at(0)};
  }

  template <std::invocable<Size> F>
  void for_each(Size count, const F& functor) const {
    Size cost = 4;
    if constexpr (requires { F::cost; }) cost = F::cost;
    team_.run_ranges(count, cost, [&functor](Size first, Size last, int /*thread*/) {
      const F local = functor;  // A copy that the functor's own stores cannot alias.
      for (Size i = first; i < last; ++i) local(i);
    });
  }

  template <std::floating_point T, std::copy_constructible F>
  void for_each_row([[maybe_unused]] detail::Work<T> work, [[maybe_unused]] const F& functor) const {
#ifndef __CUDA_ARCH__  // nvcc's device pass must not meet the functor with SIMD types.
    team_.run_rows(work, [&functor](Index first, Index last) {
      const F local = functor;
      for (Index row = first; row < last; ++row) local(detail::cpu::Lanes<T>{}, row);
    });
#endif
  }

  template <std::floating_point T>
  double sum(const T* values, Size count) const {
    return std::accumulate(values, values + count, 0.0);
  }

  void inclusive_scan(Index* values, Index count) const {
    std::partial_sum(values, values + count, values);
  }

  void count_keys(Span<const Index, detail::Anywhere> keys, Index key_count, Index* counts) {
    detail::cpu::count_keys(team_, lists_, keys, key_count, counts);
  }

  void group_by_key(Span<const Index, detail::Anywhere> keys, Index key_count, Index* offsets,
                    Index* order) const {
    detail::cpu::group_by_key(keys, key_count, offsets, order);
  }

  void sort_by_key(Span<const Index, detail::Anywhere> keys, Index key_count, Index* order) {
    detail::cpu::sort_by_key(lists_, keys, key_count, order);
  }

  template <std::floating_point T>
  void spmm(const detail::Spmm<T>& product, SparsePlan& /*plan*/) const {
    detail::cpu::spmm(team_, product);
  }

  template <std::floating_point T>
  void sddmm(detail::Pattern pattern, detail::Rows<const T> a, detail::Rows<const T> b, T* out,
             SparsePlan& /*plan*/) const {
    detail::cpu::sddmm(team_, pattern, a, b, out);
  }

  template <std::floating_point T>
  void scatter_add(const detail::ScatterAdd<T>& scatter) {
    detail::cpu::scatter_add(team_, lists_, tiles_, scatter);
  }

  static constexpr Index halved_words(Index width) {
    return detail::cpu::words_in_row<true>(width);
  }

  void halve(detail::Rows<const float> rows, const Index* order, detail::Table<float> halves) const {
    detail::cpu::halve(team_, rows, order, halves);
  }

  template <std::floating_point T>
  void gemm(const detail::Gemm<T>& product) {
    detail::cpu::gemm(team_, panels_, product);
  }

  template <std::floating_point T>
  void top_k(const detail::ScoredTopK<T>& task) {
    detail::cpu::top_k(team_, panels_, lists_, tiles_, task);
  }

  /// Items in the layout that `top_k` would otherwise copy them to at each call.
  template <std::floating_point T>
  [[nodiscard]] Size packed_size(detail::Rows<const T> items) const {
    return detail::cpu::packed_size(items);
  }

  template <std::floating_point T>
  void pack(detail::Rows<const T> items, T* packed) const {
    detail::cpu::pack_items(team_, items, packed);
  }

  template <std::floating_point T>
  void hsic([[maybe_unused]] const detail::WithinSampleHsic<T>& task) {
#ifndef __CUDA_ARCH__
    detail::cpu::hsic(team_, tiles_, task);
#endif
  }

 private:
  detail::cpu::Team team_;
  detail::cpu::Scratch panels_, lists_, tiles_;
};

static_assert(Backend<Cpu>);

}  // namespace drrec
