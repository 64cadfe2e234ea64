#pragma once

#include <memory>
#include <string>

#include "drrec/train/trainer.hpp"

/// The library's models, compiled once for this project's own programs. This header needs neither Eigen nor
/// CUDA.
namespace drrec::compiled {

/// Where to train and to rank.
struct Machine {
  std::string device = "cpu";     ///< Or "cuda".
  std::string spmm = "cusparse";  ///< Or "own".
  int threads = 0;
  std::string replay = "on";  ///< Or "off".

  Ranks ranks = {};                    ///< Those of the job.
  int local_rank = 0, local_size = 1;  ///< Among the ranks on this machine.
};

/// A trainer that keeps its back end alive.
struct Session {
  std::shared_ptr<void> backend;
  Trainer trainer;
  Ranks ranks;  ///< The machine's, over the link that suits the back end.
};

Session open_cpu(const Machine& machine);

/// Throws `DeviceError` if there is no GPU, or the build has no CUDA.
Session open_cuda(const Machine& machine);

inline Session open(const Machine& machine) {
  return machine.device == "cuda" ? open_cuda(machine) : open_cpu(machine);
}

/// The models of this build.
const Descriptions& models();

}  // namespace drrec::compiled
