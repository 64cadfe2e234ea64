#pragma once

/// Training on several machines, over MPI. docs/cluster.md is its manual. For GPUs, add
/// drrec/cluster/nccl.cuh.

#include "drrec/cluster/log_reader.hpp"
#include "drrec/cluster/mpi.hpp"
