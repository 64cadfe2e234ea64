#include <drrec/cluster.hpp>
#include <drrec/cluster/nccl.cuh>
#include <drrec/drrec.hpp>

using namespace drrec;

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const cluster::MpiSession session;
  cluster::Mpi mpi;
  Cuda gpu({.device = mpi.local_rank()});
  const Ranks ranks{cluster::Nccl(gpu, Ranks(std::move(mpi)))};
  ranks.together([&] {
    Ids ids;
    const Csr own = histories(cluster::LogReader(ranks).read({argv[1]}, ids).log);
    DrGnn model(gpu, ranks, {own, {}}, {.dim = 64});
    for (int epoch = 0; epoch < 100; ++epoch) model.step();
  });
}
