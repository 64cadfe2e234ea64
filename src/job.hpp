#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "compiled.hpp"
#include "drrec/data/id_map.hpp"
#include "drrec/io/log/read_options.hpp"

/// The processes that run one command together. A build has either mpi_job.cpp or lone_job.cpp.
namespace drrec::compiled {

struct Job {
  std::shared_ptr<void> session = {};  ///< Keeps MPI running.
  Ranks ranks = {};
  int local_rank = 0, local_size = 1;
  int threads = 0;  ///< This rank's share of its machine's cores, or 0 for the usual default.

  void describe(Machine& machine) const {
    machine.ranks = ranks;
    machine.local_rank = local_rank;
    machine.local_size = local_size;
    if (machine.threads == 0) machine.threads = threads;
  }
};

Job join_job();

using ReadLogs = std::function<LogFile(const std::vector<std::string>& paths, Ids&, const ReadOptions&)>;

/// What reads the logs of one command.
ReadLogs reader_on(const Ranks& ranks);

}  // namespace drrec::compiled
