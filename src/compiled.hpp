#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "drrec/io/log/read_options.hpp"
#include "drrec/train/trainer.hpp"

/// The library's models, compiled once for this project's own programs.
namespace drrec::compiled {

/// Where to train and to rank.
struct Machine {
  std::string device = "cpu";     ///< Or "cuda".
  std::string spmm = "cusparse";  ///< Or "own".
  std::string replay = "on";      ///< Or "off".
  int threads = 0;

  std::shared_ptr<void> job = {};      ///< Keeps MPI running.
  Ranks ranks = {};                    ///< Those of the job.
  int local_rank = 0, local_size = 1;  ///< Among the ranks on this machine.
  std::function<LogFile(const std::vector<std::string>& paths, Ids&, const ReadOptions&)> read_files = {};
};

/// This process, as one of those that a launcher has started, if any has. A build has either mpi_job.cpp or
/// lone_job.cpp.
Machine join_job();

/// A trainer that keeps its back end alive.
struct Engine {
  std::shared_ptr<void> backend;
  Trainer trainer;
  Ranks ranks;  ///< The machine's, over the link that suits the back end.
};

/// Throws `DeviceError` if there is no GPU, or the build has no CUDA.
Engine open_cuda(const Machine& machine);

Engine open(const Machine& machine);

/// The models of this build.
const Descriptions& models();

/// `drrec::split_words`, so that only this library needs utf8proc's header.
void split_words(std::string_view text, const std::function<void(std::string_view)>& take);

}  // namespace drrec::compiled
