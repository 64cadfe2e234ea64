#pragma once

/// Stands in for NCCL, between emulated GPUs that each have a process of MPI. An all-reduce checks that its
/// stream follows the work before it. Its output is poison until another stream has waited for it.

#include <cuda_runtime.h>
#include <mpi.h>

#include <array>
#include <numeric>

enum ncclResult_t { ncclSuccess, ncclInvalidArgument, ncclRemoteError };
enum ncclDataType_t { ncclInt32, ncclInt64, ncclFloat32, ncclFloat64 };
enum ncclRedOp_t { ncclSum, ncclMax };

struct ncclUniqueId {
  std::array<char, 128> internal;
};

struct ncclComm {
  MPI_Comm ranks;
};
using ncclComm_t = ncclComm*;

inline const char* ncclGetErrorString(ncclResult_t /*status*/) {
  return "invalid argument";
}

inline ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  id->internal.fill('i');
  return ncclSuccess;
}

/// The ranks must be the first ones of `MPI_COMM_WORLD`.
inline ncclResult_t ncclCommInitRank(ncclComm_t* comm, int size, ncclUniqueId id, int rank) {
  int own = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &own);
  if (id.internal.back() != 'i' || rank != own) return ncclInvalidArgument;
  std::vector<int> members(size);
  std::iota(members.begin(), members.end(), 0);
  MPI_Group world = MPI_GROUP_NULL, group = MPI_GROUP_NULL;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, size, members.data(), &group);
  *comm = new ncclComm;
  MPI_Comm_create_group(MPI_COMM_WORLD, group, 0, &(*comm)->ranks);
  MPI_Group_free(&group);
  MPI_Group_free(&world);
  return ncclSuccess;
}

inline ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  MPI_Comm_free(&comm->ranks);
  delete comm;
  return ncclSuccess;
}

inline ncclResult_t ncclCommGetAsyncError(ncclComm_t /*comm*/, ncclResult_t* status) {
  *status = streams_hang ? ncclRemoteError : ncclSuccess;
  return ncclSuccess;
}

inline ncclResult_t ncclCommAbort(ncclComm_t comm) {
  return ncclCommDestroy(comm);
}

inline ncclResult_t ncclAllReduce(const void* source, void* target, std::size_t count, ncclDataType_t type,
                                  ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  using namespace drrec::emulator;
  const std::size_t bytes = count * (type == ncclInt32 || type == ncclFloat32 ? 4 : 8);
  if (!on_device(source, bytes) || !on_device(target, bytes)) return ncclInvalidArgument;
  if (last_stream != stream && stream->follows_launch < last_stream->latest_launch)
    fault("an all-reduce that may start before its input is ready");
  const std::array types{MPI_INT32_T, MPI_INT64_T, MPI_FLOAT, MPI_DOUBLE};
  std::vector<char> result(bytes);
  MPI_Allreduce(source, result.data(), static_cast<int>(count), types.at(type),
                op == ncclSum ? MPI_SUM : MPI_MAX, comm->ranks);
  std::fill_n(static_cast<std::uint32_t*>(target), bytes / 4, poison);
  stream->held.emplace_back([=] { std::copy(result.begin(), result.end(), static_cast<char*>(target)); });
  return ncclSuccess;
}
