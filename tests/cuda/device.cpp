// The back end among a caller's own streams and memory.

#include "backend/operands.hpp"
#include "drrec/data/synthetic.hpp"
#include "drrec/models/desmil/desmil.hpp"
#include "drrec/models/dr_gnn/dr_gnn.hpp"

namespace drrec::test::device {

TEST_CASE("Running out of GPU memory gives an error that suggests the CPU, and the GPU stays usable",
          "[cuda]") {
  Cuda gpu;
  const auto fill = [&] { const Buffer<float, Cuda> huge(gpu, Size{1} << 40); };
  REQUIRE_THROWS_AS(fill(), DeviceError);
  REQUIRE_THROWS_WITH(fill(), says("out of memory") && says("`device = cpu`") && !says("\n"));
  const Buffer<float, Cuda> ones(gpu, 100, 1);
  REQUIRE(gpu.sum(ones.data(), 100) == 100);
}

/// While a stream is captured, the runtime refuses an allocation, a wait, and work on the default stream.
template <std::invocable Work>
void require_capturable(cudaStream_t stream, const Work& work) {
  REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == cudaSuccess);
  CHECK_NOTHROW(work());
  cudaGraph_t graph = nullptr;
  REQUIRE(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
  const detail::cuda::Owned<cudaGraph_t, cudaGraphDestroy> owned(graph);
  std::size_t nodes = 0;
  REQUIRE(cudaGraphGetNodes(graph, nullptr, &nodes) == cudaSuccess);
  REQUIRE(nodes > 0);
}

TEST_CASE("Warm steps go to the caller's stream, and neither allocate nor wait", "[cuda]") {
  cudaStream_t stream = nullptr;
  REQUIRE(cudaStreamCreate(&stream) == cudaSuccess);
  const detail::cuda::Owned<cudaStream_t, cudaStreamDestroy> owned(stream);
  Cuda gpu({.stream = stream, .spmm = GENERATE(SpmmKernel::cusparse, SpmmKernel::own)});
  const Csr log = synthetic_log({60, 50, 8}).train;
  const auto check = [&](auto model) {
    const auto three_steps = [&] {
      for (Index step = 0; step < 3; ++step) model.step();
    };
    three_steps();
    require_capturable(stream, three_steps);
  };
  for (const GraphLossKind loss : {GraphLossKind::bpr, GraphLossKind::softmax})
    check(DrGnn<Cuda>(gpu, log, {.dim = 8, .layers = 1, .loss = loss, .negatives = 4, .add_edges_every = 2}));
  check(Desmil<Cuda>(gpu, log, paper_recipe({.dim = 8, .hidden = 8})));
}

}  // namespace drrec::test::device
