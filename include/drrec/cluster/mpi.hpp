#pragma once

// MPI's C++ bindings were removed from the standard, and would need a library of their own.
#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1
#endif
#ifndef MPICH_SKIP_MPICXX
#define MPICH_SKIP_MPICXX 1
#endif
#include <mpi.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <future>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "drrec/core/ranks.hpp"

namespace drrec::cluster {

/// Starts MPI, and ends it when it is destroyed. A program that starts MPI itself needs none.
class MpiSession {
 public:
  MpiSession() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  }
  MpiSession(const MpiSession&) = delete;
  MpiSession& operator=(const MpiSession&) = delete;
  ~MpiSession() { MPI_Finalize(); }
};

/// How an `Mpi` runs its all-reduces.
struct MpiOptions {
  /// Whether a second thread does the large all-reduces, while the first computes. By default it does if the
  /// ranks are on several machines; within one, an all-reduce is work for the same cores. It needs
  /// `MPI_THREAD_SERIALIZED`.
  std::optional<bool> overlap = {};
};

/// A `Communicator` on MPI. It has its own copy of the `MPI_Comm`, so its messages never meet the caller's. A
/// fault of MPI itself ends the job.
class Mpi {
 public:
  /// All processes of `ranks` must call this together. Throws if MPI has not been started.
  explicit Mpi(MPI_Comm ranks = MPI_COMM_WORLD, MpiOptions options = {}) {
    int started = 0, threads = 0;
    MPI_Initialized(&started);
    detail::require(started != 0, "MPI has not been started; make an MpiSession first");
    MPI_Comm_dup(ranks, &ranks_);
    MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(ranks_, &rank_);
    MPI_Comm_size(ranks_, &size_);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(ranks_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &local_rank_);
    MPI_Comm_size(machine, &local_size_);
    own_cores_ = share_of_cores(machine);
    MPI_Comm_free(&machine);
    MPI_Query_thread(&threads);
    overlaps_ = options.overlap.value_or(local_size_ < size_) && threads >= MPI_THREAD_SERIALIZED;
  }

  /// Takes over the `MPI_Comm`, and leaves `other` unusable. Do not move between `start` and `finish`.
  Mpi(Mpi&& other) noexcept
      : ranks_(std::exchange(other.ranks_, MPI_COMM_NULL)),
        rank_(other.rank_),
        size_(other.size_),
        local_rank_(other.local_rank_),
        local_size_(other.local_size_),
        own_cores_(other.own_cores_),
        overlaps_(other.overlaps_) {}

  ~Mpi() {
    int ended = 0;
    MPI_Finalized(&ended);
    if (ranks_ != MPI_COMM_NULL && ended == 0) MPI_Comm_free(&ranks_);
  }

  /// This process's number, from 0 to `size()` - 1.
  [[nodiscard]] int rank() const { return rank_; }

  /// The number of processes, on all machines.
  [[nodiscard]] int size() const { return size_; }

  /// This process's number among the ranks on this machine. Use it to share out the cores and GPUs.
  [[nodiscard]] int local_rank() const { return local_rank_; }

  /// The number of ranks on this machine.
  [[nodiscard]] int local_size() const { return local_size_; }

  /// This rank's share of the cores that it may run on. Ranks that may run on the same core divide it.
  [[nodiscard]] int own_cores() const { return own_cores_; }

  /// False: values on a GPU are copied to the host first, so MPI need not be CUDA-aware.
  static bool takes_device_memory() { return false; }

  /// Begins an all-reduce. With `overlap`, a large one runs on a second thread, and any other is done on
  /// return. `MPI_Iallreduce` would not overlap, because Open MPI moves its data only during MPI's own calls.
  void start(const AllReduce& reduction) {
    if (!overlaps_ || reduction.count * reduction.value_bytes() < least_overlapped_bytes)
      return reduce(reduction);
    // If no thread can be started, `finish` does the work.
    running_ =
        std::async(std::launch::async | std::launch::deferred, [this, reduction] { reduce(reduction); });
  }

  /// Waits for the all-reduce that `start` began. The values then hold the result.
  void finish() {
    if (running_.valid()) running_.get();
  }

  /// Sends `to_each[r]` to rank r, and fills `from_each[r]`, which must have the size of what r sends. It
  /// returns when both are done.
  void exchange(Span<const Span<const char>> to_each, Span<const Span<char>> from_each) {
    std::vector<MPI_Request> requests;
    for (int step = 0; step < size_; ++step) {
      const int from = (rank_ + size_ - step) % size_, to = (rank_ + step) % size_;
      in_pieces(from_each[from].size(), most_message_bytes, [&](Size first, int bytes) {
        MPI_Irecv(from_each[from].data() + first, bytes, MPI_BYTE, from, 0, ranks_, &requests.emplace_back());
      });
      in_pieces(to_each[to].size(), most_message_bytes, [&](Size first, int bytes) {
        MPI_Isend(to_each[to].data() + first, bytes, MPI_BYTE, to, 0, ranks_, &requests.emplace_back());
      });
    }
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  }

 private:
  static int share_of_cores(MPI_Comm machine) {
    std::vector<int> own(8192), users(own.size());
    std::fill_n(own.begin(), std::min<std::size_t>(std::thread::hardware_concurrency(), own.size()), 1);
#ifdef CPU_ISSET_S
    if (std::array<cpu_set_t, 8> masks{}; sched_getaffinity(0, sizeof masks, masks.data()) == 0) {
      for (std::size_t core = 0; core < own.size(); ++core)
        own[core] = CPU_ISSET_S(core, sizeof masks, masks.data()) ? 1 : 0;
    }
#endif
    MPI_Allreduce(own.data(), users.data(), static_cast<int>(own.size()), MPI_INT, MPI_SUM, machine);
    double share = 1e-6;
    for (std::size_t core = 0; core < own.size(); ++core) share += own[core] != 0 ? 1.0 / users[core] : 0;
    return std::max(static_cast<int>(share), 1);
  }

  static constexpr Size least_overlapped_bytes = 1 << 18, most_message_bytes = 1 << 30;

  /// For each rank. MPI takes work space of a call's size, so a large table is reduced in pieces.
  static constexpr Size piece_bytes = 1 << 20;

  template <std::invocable<Size, int> Use>
  static void in_pieces(Size count, Size piece, const Use& use) {
    for (Size first = 0; first < count; first += piece)
      use(first, static_cast<int>(std::min(piece, count - first)));
  }

  void reduce(const AllReduce& reduction) const {
    const std::array types{MPI_FLOAT, MPI_DOUBLE, MPI_INT32_T, MPI_INT64_T};
    const Size width = reduction.value_bytes();
    in_pieces(reduction.count, size_ * piece_bytes / width, [&](Size first, int count) {
      MPI_Allreduce(MPI_IN_PLACE, static_cast<char*>(reduction.values) + first * width, count,
                    types.at(static_cast<std::size_t>(reduction.type)),
                    reduction.op == AllReduce::Op::sum ? MPI_SUM : MPI_MAX, ranks_);
    });
  }

  MPI_Comm ranks_ = MPI_COMM_NULL;
  int rank_ = 0, size_ = 1, local_rank_ = 0, local_size_ = 1, own_cores_ = 1;
  bool overlaps_ = false;
  std::future<void> running_;
};

static_assert(Communicator<Mpi>);

}  // namespace drrec::cluster
