#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "drrec/cluster/mpi.hpp"
#include "drrec/core/csr.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

namespace drrec::test {

/// Runs `test` on the first `count` processes, which get an `MPI_Comm` of their own.
inline void on_ranks(int count, const std::function<void(const Ranks&)>& test, bool overlap = false) {
  int rank = 0, size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  REQUIRE(count <= size);
  MPI_Comm some = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank < count ? 0 : MPI_UNDEFINED, rank, &some);
  if (some == MPI_COMM_NULL) return;
  CAPTURE(count, rank);
  test(Ranks(cluster::Mpi(some, {overlap})));
  MPI_Comm_free(&some);
}

/// A folder that rank 0 makes, and all ranks read.
class SharedFolder {
 public:
  explicit SharedFolder(const Ranks& ranks) : ranks_(ranks) {
    const std::vector<char> name = ranks.broadcast<char>(own_.path().native(), 0);
    path_ = std::string(name.begin(), name.end());
  }

  /// A rank that reads from the folder must be done before the folder goes.
  ~SharedFolder() {
    try {
      if (std::uncaught_exceptions() == 0) wait();
    } catch (...) {  // The test has failed already.
    }
  }

  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

  std::filesystem::path write(const std::string& name, const std::string& bytes) {
    wait();
    if (ranks_.leads()) own_.write(name, bytes);
    wait();
    return *this / name;
  }

  void wait() const { static_cast<void>(ranks_.any(false)); }

 private:
  Ranks ranks_;
  TemporaryFolder own_;
  std::filesystem::path path_;
};

inline Csr rows_of(const Csr& all, Index first, Index last) {
  Csr some(all.cols());
  for (Index row = first; row < last; ++row) some.push_row(all.row(row));
  return some;
}

}  // namespace drrec::test
