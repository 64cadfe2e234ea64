#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "compiled.hpp"
#include "drrec/backend/cpu/detail/thread_count.hpp"
#include "drrec/cluster.hpp"

namespace drrec::compiled {

Machine join_job() {
  // Launchers set one of these. Without a launcher, starting MPI would only cost time.
  if (std::getenv("PMIX_RANK") == nullptr && std::getenv("PMI_RANK") == nullptr) return {};
  Machine job{.job = std::make_shared<cluster::MpiSession>()};
  cluster::MpiOptions options;
  if (const char* overlap = std::getenv("DRREC_OVERLAP")) options.overlap = std::string_view(overlap) != "0";
  cluster::Mpi mpi(MPI_COMM_WORLD, options);
  job.local_rank = mpi.local_rank();
  job.local_size = mpi.local_size();
  const int cores = std::min(mpi.own_cores(), detail::cpu::cores_in_quota() / job.local_size);
  if (std::getenv("OMP_NUM_THREADS") == nullptr) job.threads = std::max(cores, 1);
  job.ranks = Ranks(std::move(mpi));
  job.read_files = [reader = std::make_shared<cluster::LogReader>(job.ranks)](
                       const std::vector<std::string>& paths, Ids& ids, const ReadOptions& reading) {
    return reader->read({paths.begin(), paths.end()}, ids, reading);
  };
  return job;
}

}  // namespace drrec::compiled
