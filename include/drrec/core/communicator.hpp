#pragma once

#include <algorithm>
#include <concepts>

#include "drrec/core/view.hpp"

namespace drrec::cluster {

/// Replaces each rank's values with their sums, or their maxima, over all ranks.
struct AllReduce {
  /// The type of the values: `float`, `double`, or a signed integer of 32 or 64 bits.
  enum class Type { f32, f64, i32, i64 };
  /// How the ranks' values at one position are combined.
  enum class Op { sum, max };

  void* values;     ///< Overwritten with the result. They must not be touched between `start` and `finish`.
  Size count;       ///< In values, not bytes. It is the same on all ranks.
  Type type;        ///< What `values` points to.
  Op op = Op::sum;  ///< Applied to each position separately.
  bool on_device = false;  ///< Whether `values` points to GPU memory.

  /// The size of one value.
  [[nodiscard]] Size value_bytes() const { return type == Type::f32 || type == Type::i32 ? 4 : 8; }
};

/// What carries data between the processes that train one model. All ranks make the same calls in the same
/// order.
///
///   start(reduction)              begins an all-reduce, which must give every rank the same bits
///   finish()                      waits for it; no other call comes between the two
///   takes_device_memory()         whether the values may be on a GPU; if not, they are copied to the host
///   exchange(to_each, from_each)  sends to_each[r] to rank r, and fills from_each[r] with what rank r sent
template <class C>
concept Communicator = requires(C& link, const AllReduce& reduction, Span<const Span<const char>> to_each,
                                Span<const Span<char>> from_each) {
  { link.rank() } -> std::convertible_to<int>;
  { link.size() } -> std::convertible_to<int>;
  { link.takes_device_memory() } -> std::convertible_to<bool>;
  link.start(reduction);
  link.finish();
  link.exchange(to_each, from_each);
  requires std::move_constructible<C>;
};

/// The communicator of a process that trains alone.
struct OneRank {
  /// Always 0.
  static int rank() { return 0; }

  /// Always 1.
  static int size() { return 1; }

  /// True, because an all-reduce never reads the values.
  static bool takes_device_memory() { return true; }

  /// Does nothing: the values of one rank are already the result.
  static void start(const AllReduce& /*reduction*/) {}

  /// Does nothing.
  static void finish() {}

  /// Copies `to_each[0]` to `from_each[0]`, which must be large enough.
  static void exchange(Span<const Span<const char>> to_each, Span<const Span<char>> from_each) {
    std::copy(to_each[0].begin(), to_each[0].end(), from_each[0].begin());
  }
};

}  // namespace drrec::cluster
