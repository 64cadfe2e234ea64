#pragma once

#include <array>
#include <functional>
#include <limits>
#include <memory>
#include <new>
#include <numeric>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "drrec/core/communicator.hpp"

namespace drrec {
namespace detail {

/// Any communicator, behind one interface, so that a model is compiled once for all of them.
struct Link {
  virtual ~Link() = default;
  [[nodiscard]] virtual bool takes_device_memory() = 0;
  virtual void start(const cluster::AllReduce& reduction) = 0;
  virtual void finish() = 0;
  virtual void exchange(Span<const Span<const char>> to_each, Span<const Span<char>> from_each) = 0;
};

template <cluster::Communicator C>
struct LinkOf final : Link {
  explicit LinkOf(C own) : communicator(std::move(own)) {}

  bool takes_device_memory() override { return communicator.takes_device_memory(); }
  void start(const cluster::AllReduce& reduction) override { communicator.start(reduction); }
  void finish() override { communicator.finish(); }
  void exchange(Span<const Span<const char>> to_each, Span<const Span<char>> from_each) override {
    communicator.exchange(to_each, from_each);
  }

  C communicator;
};

template <class T>
concept Reducible =
    std::same_as<T, float> || std::same_as<T, double> || std::same_as<T, Index> || std::same_as<T, Size>;

template <Reducible T, Space S>
cluster::AllReduce all_reduce_of(Span<T, S> values, cluster::AllReduce::Op op) {
  using enum cluster::AllReduce::Type;
  const auto type = std::floating_point<T> ? (sizeof(T) == 4 ? f32 : f64) : (sizeof(T) == 4 ? i32 : i64);
  return {values.data(), values.size(), type, op, std::same_as<S, Device>};
}

/// The index of one rank's first element, and the total, when all ranks' elements are listed in rank order.
struct Run {
  Size first = 0, total = 0;
};

/// Unwinds a rank to `Ranks::together`, which has the cause. It is no `Error`, so nothing else catches it.
struct OtherRankFailed : std::exception {};

}  // namespace detail

/// The processes that train one model, as one of them sees them. Copies share the communicator. Whatever is
/// given several ranks is collective: all of them must make the same calls on it, in the same order.
class Ranks {
 public:
  /// One rank.
  Ranks() = default;

  /// Takes ownership of a communicator, such as `cluster::Mpi`. The last copy destroys it.
  template <cluster::Communicator C>
  explicit Ranks(C communicator)
      : rank_(communicator.rank()),
        size_(communicator.size()),
        link_(std::make_shared<detail::LinkOf<C>>(std::move(communicator))) {}

  /// This process's number, from 0 to `size()` - 1.
  [[nodiscard]] int rank() const { return rank_; }

  /// The number of processes.
  [[nodiscard]] int size() const { return size_; }

  /// Runs `work` on each rank. If it throws on any, the others stop at their next exchange, and all throw the
  /// error of the lowest rank that failed. Outside this call, a rank that throws leaves the others waiting.
  void together(const std::function<void()>& work) const {
    if (!several()) return work();
    roll_call(entering);
    try {
      work();
      roll_call(leaving);
    } catch (...) {
      fail_together();
    }
  }

  // The rest serves the library and its programs, and is not public API.

  using Op = cluster::AllReduce::Op;

  [[nodiscard]] bool several() const { return size_ > 1; }
  [[nodiscard]] bool leads() const { return rank_ == 0; }

  /// Only for several ranks.
  [[nodiscard]] detail::Link& link() const { return *link_; }

  void start(const cluster::AllReduce& reduction) const {
    roll_call(reduction.count * reduction.value_bytes());
    link_->start(reduction);
  }

  /// In place, on a vector or an array.
  template <std::ranges::contiguous_range Values>
  void reduce(Values& values, Op op = Op::sum) const {
    if (!several()) return;
    start(detail::all_reduce_of(Span<std::ranges::range_value_t<Values>>(values), op));
    link_->finish();
  }

  template <detail::Reducible T>
  [[nodiscard]] T sum(T value) const {
    return reduced(value, Op::sum);
  }

  template <detail::Reducible T>
  [[nodiscard]] T largest(T value) const {
    return reduced(value, Op::max);
  }

  template <detail::Reducible T>
  [[nodiscard]] std::vector<T> sums(std::vector<T> values) const {
    reduce(values);
    return values;
  }

  [[nodiscard]] bool any(bool own) const { return largest(Index{own}) != 0; }

  [[nodiscard]] detail::Run run_of(Size own) const {
    if (!several()) return {0, own};
    const std::vector<Size> each = gather<Size>({&own, 1});
    return {std::accumulate(each.begin(), each.begin() + rank_, Size{0}),
            std::accumulate(each.begin(), each.end(), Size{0})};
  }

  /// Sends to_each[r] to rank r. Returns what all ranks sent here, in their order, and sets `counts` to how
  /// many values each sent.
  template <detail::Element T>
  std::vector<T> exchange(const std::vector<Span<const T>>& to_each, std::vector<Size>& counts) const {
    std::vector<Span<const char>> bytes(size_);
    for (int r = 0; r < size_; ++r)
      bytes[r] = {reinterpret_cast<const char*>(to_each[r].data()), to_each[r].size() * Size{sizeof(T)}};
    counts = sizes_to_come(bytes);
    std::vector<T> received(std::accumulate(counts.begin(), counts.end(), Size{0}) / sizeof(T));
    exchange_bytes(bytes, counts, reinterpret_cast<char*>(received.data()));
    for (Size& count : counts) count /= sizeof(T);
    return received;
  }

  /// The values of all ranks, in their order, on every rank, or only on the rank `to`.
  template <detail::Element T>
  [[nodiscard]] std::vector<T> gather(Span<const T> own, int to = no_index) const {
    std::vector<Span<const T>> to_each(size_, to == no_index ? own : Span<const T>());
    if (to != no_index) to_each[to] = own;
    std::vector<Size> counts;
    return exchange(to_each, counts);
  }

  /// The values of the rank `from`, on every rank.
  template <detail::Element T>
  [[nodiscard]] std::vector<T> broadcast(Span<const T> own, int from) const {
    return gather(from == rank_ ? own : Span<const T>());
  }

 private:
  /// What a rank says at a roll call that it is about to do. An all-reduce is named by its bytes.
  static constexpr Size entering = -1, leaving = -2, exchanging = -3;
  static constexpr Size silent = std::numeric_limits<Size>::min();

  struct Roll {
    Size any_failed, any_working, highest, negated_lowest;
  };

  [[nodiscard]] Roll answer(Roll own) const {
    std::array values{own.any_failed, own.any_working, own.highest, own.negated_lowest};
    link_->start(detail::all_reduce_of(Span<Size>(values), Op::max));
    link_->finish();
    return {values[0], values[1], values[2], values[3]};
  }

  /// Checks before each exchange that all ranks are at the same call. A rank that has failed takes part too,
  /// so that the others do not hang.
  void roll_call(Size intent) const {
    const Roll roll = answer({0, 1, intent, -intent});
    if (roll.any_failed != 0) throw detail::OtherRankFailed();
    detail::require(roll.highest == -roll.negated_lowest,
                    "the ranks are out of step; give all of them the same program, options and files");
  }

  /// Call this in a handler.
  [[noreturn]] DRREC_COLD void fail_together() const {
    const std::string own = current_failure();
    while (answer({1, 0, silent, silent}).any_working != 0) continue;
    const int first = -largest(own.empty() ? -size_ : -rank_);
    const std::vector<char> bytes = broadcast<char>(own, first);
    const std::string cause(bytes.begin(), bytes.end());
    if (!any(own != cause)) throw;
    const std::string message = strings::sentence("rank ", first, ": ", cause.substr(1));
    if (cause[0] == 'O') throw OptionError(message);
    if (cause[0] == 'D') throw DeviceError(message);
    if (cause[0] == 'I') throw Interrupted(message);
    throw Error(message);
  }

  /// A letter for the exception's type, and then its message. Empty if the cause is on another rank.
  DRREC_COLD static std::string current_failure() try { throw; } catch (const detail::OtherRankFailed&) {
    return "";
  } catch (const OptionError& error) {
    return strings::sentence('O', error.what());
  } catch (const DeviceError& error) {
    return strings::sentence('D', error.what());
  } catch (const Interrupted& error) {
    return strings::sentence('I', error.what());
  } catch (const std::bad_alloc&) {
    return strings::sentence('E', "out of memory; use more machines, less data, or a lower `dim`");
  } catch (const std::exception& error) {
    return strings::sentence('E', error.what());
  } catch (...) {
    return strings::sentence('E', "an exception of an unknown type");
  }

  template <detail::Reducible T>
  [[nodiscard]] T reduced(T value, Op op) const {
    std::array values{value};
    reduce(values, op);
    return values[0];
  }

  [[nodiscard]] DRREC_COLD std::vector<Size> sizes_to_come(
      const std::vector<Span<const char>>& to_each) const {
    std::vector<Size> sent(size_), coming(size_);
    std::vector<Span<const char>> bytes(size_);
    for (int r = 0; r < size_; ++r) {
      sent[r] = to_each[r].size();
      bytes[r] = {reinterpret_cast<const char*>(&sent[r]), sizeof(Size)};
    }
    exchange_bytes(bytes, std::vector<Size>(size_, sizeof(Size)), reinterpret_cast<char*>(coming.data()));
    return coming;
  }

  DRREC_COLD void exchange_bytes(const std::vector<Span<const char>>& to_each,
                                 const std::vector<Size>& coming, char* received) const {
    std::vector<Span<char>> from_each(size_);
    for (int r = 0; r < size_; received += coming[r++]) from_each[r] = {received, coming[r]};
    if (!several()) return cluster::OneRank::exchange(to_each, from_each);
    roll_call(exchanging);
    link_->exchange(to_each, from_each);
  }

  int rank_ = 0, size_ = 1;
  std::shared_ptr<detail::Link> link_;
};

}  // namespace drrec
