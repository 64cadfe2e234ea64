#pragma once

#include <algorithm>
#include <concepts>

#include "drrec/core/view.hpp"

namespace drrec::cluster {

/// Replaces each rank's values with their sums, or their maxima, over all ranks.
struct AllReduce {
  enum class Type { f32, f64, i32, i64 };
  enum class Op { sum, max };

  void* values;
  Size count;
  Type type;
  Op op = Op::sum;
  bool on_device = false;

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
  static int rank() { return 0; }
  static int size() { return 1; }
  static bool takes_device_memory() { return true; }
  static void start(const AllReduce& /*reduction*/) {}
  static void finish() {}
  static void exchange(Span<const Span<const char>> to_each, Span<const Span<char>> from_each) {
    std::copy(to_each[0].begin(), to_each[0].end(), from_each[0].begin());
  }
};

}  // namespace drrec::cluster
